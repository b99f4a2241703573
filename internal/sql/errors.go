package sql

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/sql/syntax"
)

// Error is a failure at a place in a script.
type Error struct {
	// Statement counts from 1, and is 0 if the script has no other.
	Statement, Line, Column int
	// Before and After are the line's text on each side of the place.
	Before, After string

	message string
	cause   error
}

func (e *Error) Error() string {
	place := fmt.Sprintf("line %d, column %d", e.Line, e.Column)
	if e.Statement > 0 {
		place = fmt.Sprintf("statement %d, %s", e.Statement, place)
	}
	return place + ": " + e.message
}

func (e *Error) Unwrap() error { return e.cause }

// unknownColumn is how the library says so, of a name that it got without a place.
var unknownColumn = regexp.MustCompile(`unknown column "?([^";]+?)"?(;| \(|$)`)

// locate finds the place in the user's own text that an error is about. Failing that, it is the start of the statement.
func locate(s *syntax.Statement, err error) error {
	if _, isLocated := errors.AsType[*Error](err); isLocated {
		return err
	}
	at, message := s.At, err.Error()
	fault, isPlaced := errors.AsType[*expr.Fault](err)
	if isPlaced && fault.Text == s.Script {
		at, message = fault.At, fault.Err.Error()
	}
	for _, f := range s.Fragments {
		if isPlaced && fault.Text == f.Text {
			at, message = f.At+fault.At, fault.Err.Error()
			break
		}
		if !isPlaced && f.Text != "" && at == s.At && strings.Contains(message, fmt.Sprintf("%q", f.Text)) {
			at = f.At
		}
	}
	if unknown := unknownColumn.FindStringSubmatch(message); unknown != nil && at == s.At {
		tokens := expr.Tokens(s.Script[at:])
		if i := slices.IndexFunc(tokens, func(t expr.Token) bool { return t.IsName() && t.Text == unknown[1] }); i >= 0 {
			at += tokens[i].At
		}
	}
	e := &Error{Statement: s.Number, Before: s.Script[strings.LastIndexByte(s.Script[:at], '\n')+1 : at], message: message, cause: err}
	e.Line, e.Column = expr.Position(s.Script, at)
	e.After, _, _ = strings.Cut(s.Script[at:], "\n")
	return e
}
