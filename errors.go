package tarn

import (
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
)

// The classes of errors, by the caller's next move. Test for them with [errors.Is].
// Failures of the store and of the context are passed on, wrapped.
var (
	// ErrNotFound means that there is no such table or version.
	ErrNotFound = errs.ErrNotFound
	// ErrExists means that a table that was to be created is already there.
	ErrExists = errs.ErrExists
	// ErrConflict means that a concurrent writer won. Nothing was committed, and it
	// is safe to run again, with a new reader of the rows: the old one has been read.
	ErrConflict = errs.ErrConflict
	// ErrSchema means that a column is unknown, or that a type or value does not fit its column.
	ErrSchema = errs.ErrSchema
	// ErrConstraint means that rows break a rule, such as NOT NULL or the uniqueness of an upsert's keys.
	ErrConstraint = errs.ErrConstraint
	// ErrUnsupported means that Tarn lacks a feature, type or function, which the message names.
	ErrUnsupported = errs.ErrUnsupported
	// ErrCorrupt means that a file is damaged or missing. The message names it.
	ErrCorrupt = errs.ErrCorrupt
	// ErrOutcomeUnknown means that a commit may or may not have happened. Running
	// again is safe only with a [Txn]; otherwise look at the history first.
	ErrOutcomeUnknown = errs.ErrOutcomeUnknown
	// ErrInvalid means that an option or expression is wrong, or fails on a row.
	ErrInvalid = errs.ErrInvalid
)

// Error says which operation failed on which table. Get it with [errors.As].
type Error struct {
	Op    string // such as "write" or "scan"
	Table string // the table's location
	Err   error
}

func (e *Error) Error() string { return e.Op + " " + e.Table + ": " + e.Err.Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

func (t *Table) fail(op string, err error) error {
	if err == nil {
		return nil
	}
	return &Error{Op: op, Table: t.dml.Env.Label(env.Redact(t.location)), Err: err}
}
