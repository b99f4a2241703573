// Package dml holds the operations that change a table's rows.
package dml

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/scan"
	"github.com/tarn/tarn/internal/txn"
	"github.com/tarn/tarn/internal/write"
)

// Table is a table, which need not exist yet, and the means to change it.
type Table struct {
	Env   *env.Env
	Log   *deltalog.Log
	Hooks []txn.Hook
}

// Input is rows to be stored, and what they may do to the table's definition.
type Input struct {
	Rows columnar.Stream
	// Declared is DDL that gives types to some of the rows' columns.
	Declared    string
	PartitionBy []string
	Properties  map[string]string
	MergeSchema bool
	// Once makes the operation idempotent.
	Once *protocol.Txn
	// TableID, if set, is the only table that the rows may go to.
	TableID string
}

// Result is what an operation did.
type Result struct {
	txn.Outcome
	RowsInserted, RowsUpdated, RowsDeleted int64
	FilesAdded, FilesRemoved               int
	BytesWritten                           int64
}

// operation is the state that every change goes through: read, write files, commit.
type operation struct {
	Table
	txn     txn.Txn
	scanner scan.Scanner
	rules   *write.Rules
	writer  *write.Writer
	changes *write.ChangeWriter // nil unless the change writes change files
	result  Result
	// keepFiles is set while a commit that names the new files may stand.
	keepFiles bool
}

// run plans a change on the newest version. Unless that ends in a commit that may stand, its files are deleted.
func (t Table) run(ctx context.Context, once *protocol.Txn, plan func(*operation) error) (Result, error) {
	read, err := t.Log.Latest(ctx)
	if err != nil && !errors.Is(err, deltalog.ErrNoTable) {
		return Result{}, err
	}
	if once != nil && once.AppID == "" {
		return Result{}, errs.New(errs.ErrInvalid, "a transaction needs the name of its application")
	}
	if outcome, skipped := txn.Skipped(read, once); skipped {
		return Result{Outcome: outcome}, nil
	}
	op := &operation{Table: t, txn: txn.Txn{Store: t.Env.Store, Log: t.Log, Read: read, Once: once, Hooks: t.Hooks}}
	defer func() { // also if the caller's rows panic
		if op.writer != nil && !op.keepFiles {
			op.writer.Discard()
		}
		if !op.keepFiles {
			op.discardChanges()
		}
	}()
	if err := plan(op); err != nil {
		return Result{}, err
	}
	return op.result, nil
}

func (op *operation) discardChanges() {
	if op.changes != nil {
		op.changes.Discard()
		op.changes = nil
	}
}

func (op *operation) warn(message string) {
	if !slices.Contains(op.result.Warnings, message) {
		op.result.Warnings = append(op.result.Warnings, message)
	}
}

// files returns the files of the version that was read.
func (op *operation) files(ctx context.Context) ([]*protocol.Add, error) {
	if op.txn.Read == nil {
		return nil, nil
	}
	return op.txn.Read.Files(ctx)
}

// readMatching returns the files that may hold a matching row, and makes the change depend on all such files.
func (op *operation) readMatching(ctx context.Context, filter *expr.Expr) ([]*protocol.Add, error) {
	return op.readCovered(ctx, func(files []*protocol.Add) ([]*protocol.Add, error) {
		pruned, err := op.scanner.Prune(files, filter)
		return pruned.Files, err
	})
}

func (op *operation) readCovered(ctx context.Context, covers func([]*protocol.Add) ([]*protocol.Add, error)) ([]*protocol.Add, error) {
	files, err := op.files(ctx)
	if err == nil {
		files, err = covers(files)
	}
	op.txn.Reads = &txn.ReadSet{Files: files, Covers: covers}
	return files, err
}

// closeFiles finishes the new files, if that is not done yet.
func (op *operation) closeFiles() (err error) {
	if op.txn.Adds == nil {
		op.txn.Adds, err = op.writer.Close()
		op.txn.Adds = append([]*protocol.Add{}, op.txn.Adds...)
		if err == nil && op.changes != nil {
			op.txn.ChangeFiles, err = op.changes.Close()
		}
	}
	op.result.FilesAdded, op.result.FilesRemoved, op.result.BytesWritten = len(op.txn.Adds), len(op.txn.Removes), 0
	for _, file := range op.txn.Adds {
		op.result.BytesWritten += file.Size
	}
	return err
}

// commit publishes the change, unless it would change nothing.
func (op *operation) commit(ctx context.Context, name string, parameters map[string]string, metrics map[string]int64) (err error) {
	t := &op.txn
	if t.Definition, err = op.rules.Numbered(); err != nil {
		return err
	}
	newPosition := slices.ContainsFunc(t.Positions, func(p protocol.Txn) bool { _, reached := txn.Reached(t.Read, &p); return !reached })
	if t.Read != nil && t.Read.Same(t.Definition) && len(t.Adds)+len(t.Removes) == 0 && t.Once == nil && !newPosition {
		op.result.Version = t.Read.Version
		return nil
	}
	t.Operation, t.Parameters, t.Metrics = name, parameters, map[string]string{}
	for metric, value := range metrics {
		t.Metrics[metric] = fmt.Sprint(value)
	}
	op.keepFiles = true
	outcome, err := t.Commit(ctx)
	if op.keepFiles = outcome.Committed || errors.Is(err, errs.ErrOutcomeUnknown); !outcome.Committed {
		op.result = Result{}
	}
	outcome.Warnings = append(op.result.Warnings, outcome.Warnings...)
	op.result.Outcome = outcome
	return err
}
