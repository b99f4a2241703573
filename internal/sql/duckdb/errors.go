//go:build cgo

package duckdb

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/sql/translate"
)

var errClosed = errors.New("DuckDB has been closed")

// raise returns the text that stands for a callback's error on its way through DuckDB, which may also drop it.
func (q *query) raise(err error) string {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.raised == nil {
		q.raised = map[string]error{}
	}
	token := fmt.Sprintf("<tarn error %d>", len(q.raised))
	q.raised[token] = err
	return token
}

var (
	raisedToken = regexp.MustCompile(`<tarn error \d+>`)
	suggestion  = regexp.MustCompile(`(?s)Function with name (\w+) .*Did you mean "(\w+)"`)
	wideInteger = regexp.MustCompile(`INT128 with value (\S+) can't be cast`)
)

// explainError turns DuckDB's message, which may be empty, into an error. It leaves out the quotation of SQL that the user never wrote.
func (q *query) explainError(message string) error {
	if message == "" {
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if err := q.raised[raisedToken.FindString(message)]; err != nil {
		return err
	}
	first, _, _ := strings.Cut(message, "\n")
	kind, detail, _ := strings.Cut(first, " Error: ")
	switch near, wide := suggestion.FindStringSubmatch(message), wideInteger.FindStringSubmatch(detail); {
	case q.ctx.Err() != nil:
		return q.ctx.Err()
	case kind == "Parser":
		return fmt.Errorf("%w: %s", translate.ErrSyntax, detail)
	case kind == "Catalog" && near != nil && errs.Nearest(near[1], near[2:]) != "": // DuckDB suggests one however far it is
		return errs.New(errs.ErrNotFound, "%s; DuckDB has %s", strings.TrimSuffix(detail, "!"), near[2])
	case kind == "Catalog":
		return errs.New(errs.ErrNotFound, "%s", strings.TrimSuffix(detail, "!"))
	case wide != nil:
		return errs.New(errs.ErrInvalid, "the result %s overflows BIGINT; cast to DECIMAL(38,0) before summing", wide[1])
	case strings.HasPrefix(detail, "More than one row returned by a subquery"):
		return errs.New(errs.ErrInvalid, "a subquery that stands for one value gave more than one row")
	case kind == "Out of Memory":
		return fmt.Errorf("the query needs more than the memory limit: %s", detail)
	case kind == "Not implemented":
		return errs.New(errs.ErrUnsupported, "DuckDB cannot run this: %s", detail)
	case kind == "Binder" || kind == "Conversion" || kind == "Out of Range" || kind == "Invalid Input":
		return errs.New(errs.ErrInvalid, "%s", detail)
	}
	return fmt.Errorf("DuckDB: %s", first)
}
