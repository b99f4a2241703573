// Package stream has the sources of a flow, and the journal and the sink by which each of their rows lands once.
package stream

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/dml"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/inside"
	"github.com/tarn/tarn/internal/scan"
	"github.com/tarn/tarn/storage"
)

// Table is one that a stream reads or writes. It need not exist.
type Table struct {
	*tarn.Table
	DML dml.Table
}

// NewTable makes no request.
func NewTable(public *tarn.Table) *Table { return &Table{public, inside.Table(public)} }

// Current returns nil if there is no table.
func (t *Table) Current(ctx context.Context) (*deltalog.Snapshot, error) {
	s, err := t.DML.Log.Latest(ctx)
	if errors.Is(err, deltalog.ErrNoTable) {
		return nil, nil
	}
	return s, t.blame(err)
}

func (t *Table) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", t, err)
}

func (t *Table) String() string { return t.DML.Env.Label(env.Redact(t.Location())) }

// Scanner reads the table as a version defines it.
func (t *Table) Scanner(s *deltalog.Snapshot) scan.Scanner {
	return scan.Scanner{Env: t.DML.Env, Table: s.Definition}
}

// Mark is a version of one table, and of no other at the same place.
type Mark struct {
	ID      string `json:"id"`
	Version int64  `json:"version"`
}

// MarkOf returns that of a snapshot.
func MarkOf(s *deltalog.Snapshot) Mark { return Mark{s.Metadata.ID, s.Version} }

// At returns a marked version, given the newest or nil.
func (t *Table) At(ctx context.Context, m Mark, newest *deltalog.Snapshot) (*deltalog.Snapshot, error) {
	if err := t.checkSame(m, newest); err != nil || newest.Version == m.Version {
		return newest, err
	}
	s, err := t.DML.Log.At(ctx, m.Version)
	return s, t.expired(err)
}

// ErrBroken is within the error for a stream that only a full refresh can start again.
var ErrBroken = errs.New(errs.ErrInvalid, "the stream cannot go on")

// Broken says why.
func Broken(format string, args ...any) error { return errs.New(ErrBroken, format, args...) }

func (t *Table) checkSame(m Mark, newest *deltalog.Snapshot) error {
	if newest == nil || newest.Metadata.ID != m.ID || newest.Version < m.Version {
		return Broken("%s has been deleted or replaced since its version %d was read", t, m.Version)
	}
	return nil
}

// expired explains a version or a file that is missing.
func (t *Table) expired(err error) error {
	if errors.Is(err, storage.ErrNotFound) || errors.Is(err, errs.ErrNotFound) || errors.Is(err, env.ErrFileMissing) {
		return Broken("the history of %s that has not been read is no longer there (%s)", t, err.Error())
	}
	return t.blame(err)
}

// Since returns the commits after a version, up to a snapshot's.
func (t *Table) Since(ctx context.Context, m Mark, newest *deltalog.Snapshot) ([]*deltalog.Commit, error) {
	if err := t.checkSame(m, newest); err != nil || newest.Version == m.Version {
		return nil, err
	}
	commits, err := t.DML.Log.CommitsFrom(ctx, m.Version+1, newest)
	return commits, t.expired(err)
}

// Effect reports whether a commit adds rows to the table, and whether it takes any away.
func Effect(c *deltalog.Commit) (adds, removes bool) {
	for _, action := range c.Actions {
		adds, removes = adds || action.Add != nil && action.Add.DataChange, removes || action.Remove != nil && action.Remove.DataChange
	}
	return adds, removes
}

// ChangesRows reports whether a commit does either.
func ChangesRows(c *deltalog.Commit) bool {
	adds, removes := Effect(c)
	return adds || removes
}
