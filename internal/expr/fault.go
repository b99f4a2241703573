package expr

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
)

// Fault is an error at a place in some SQL.
type Fault struct {
	Text string
	// At is a byte offset.
	At  int
	Err error
}

// Position returns the line and column of an offset, counted from 1.
func Position(text string, at int) (line, column int) {
	return strings.Count(text[:at], "\n") + 1, utf8.RuneCountInString(text[strings.LastIndexByte(text[:at], '\n')+1:at]) + 1
}

func (f *Fault) Error() string {
	line, column := Position(f.Text, f.At)
	place := fmt.Sprintf("column %d", column)
	if strings.Contains(f.Text, "\n") {
		place = fmt.Sprintf("line %d, %s", line, place)
	}
	return fmt.Sprintf("in %s at %s: %v", literal.Quote(f.Text), place, f.Err)
}

func (f *Fault) Unwrap() error { return f.Err }

// source is the text being compiled, for pointing at faults in it.
type source string

func (s source) errorAt(class error, at int, format string, args ...any) error {
	return &Fault{string(s), at, errs.New(class, format, args...)}
}

// Placed gives an error, which may be nil, a place unless it has one.
func Placed(err error, text string, at int) error {
	if _, has := errors.AsType[*Fault](err); has || err == nil {
		return err
	}
	return &Fault{text, at, err}
}
