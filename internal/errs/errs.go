// Package errs classes errors by the caller's next move.
package errs

import (
	"errors"
	"fmt"
	"strings"
)

// The classes. The root package re-exports and documents them.
var (
	ErrNotFound       = errors.New("not found")
	ErrExists         = errors.New("already exists")
	ErrConflict       = errors.New("conflict with a concurrent writer")
	ErrSchema         = errors.New("schema mismatch")
	ErrConstraint     = errors.New("constraint violated")
	ErrUnsupported    = errors.New("unsupported")
	ErrCorrupt        = errors.New("corrupt")
	ErrOutcomeUnknown = errors.New("outcome unknown")
	ErrInvalid        = errors.New("invalid argument")
)

type classed struct {
	class error
	cause error
}

func (e *classed) Error() string   { return e.cause.Error() }
func (e *classed) Unwrap() []error { return []error{e.class, e.cause} }

// New formats an error, as fmt.Errorf does, that errors.Is matches to class.
// The class adds nothing to the text.
func New(class error, format string, args ...any) error {
	return &classed{class: class, cause: fmt.Errorf(format, args...)}
}

// Recover, when deferred, turns a panic into *err, so that data which trips a
// decoder fails one operation instead of the program that embeds Tarn.
func Recover(err *error) {
	if r := recover(); r != nil {
		*err = fmt.Errorf("internal error: %v", r)
	}
}

// ColumnError says which column a value or a type does not fit. That adds nothing to the text.
type ColumnError struct {
	Column string
	error
}

// InColumn marks an error as one column's.
func InColumn(name string, err error) error { return &ColumnError{name, err} }

// Unwrap returns the cause.
func (e *ColumnError) Unwrap() error { return e.error }

// WithoutProcessOutput returns the message of the AWS SDK's error, short of what a credential process has printed, which is the keys themselves.
func WithoutProcessOutput(err error) string {
	if before, _, quotes := strings.Cut(err.Error(), "process output:"); quotes {
		return before + "process output"
	}
	return err.Error()
}
