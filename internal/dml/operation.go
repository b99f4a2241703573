// Package dml holds the operations that change a table's rows.
package dml

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/scan"
	"github.com/tarn/tarn/internal/txn"
	"github.com/tarn/tarn/internal/write"
	"github.com/tarn/tarn/storage"
)

// Table is a table, which need not exist yet, and the means to change it.
type Table struct {
	Env   *env.Env
	Log   *deltalog.Log
	Hooks []txn.Hook
	// Pinned, if set, is the version that every change starts from, and of which it is taken to have read all the rows.
	Pinned *deltalog.Snapshot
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
	// Creation, if set, is the rest of a definition that takes the place of any that the table has.
	Creation *Creation
	// DryRun does all the work, but stores nothing.
	DryRun bool
}

// Result is what an operation did.
type Result struct {
	txn.Outcome
	RowsInserted, RowsUpdated, RowsDeleted int64
	RowsCopied                             int64
	FilesAdded, FilesRemoved, FilesMarked  int
	BytesWritten                           int64
	// Definition is the table's after the change, also in a dry run. It is nil if the transaction was skipped.
	Definition *protocol.Definition
}

// operation is the state that every change goes through: read, write files, commit.
type operation struct {
	Table
	txn     txn.Txn
	scanner scan.Scanner
	rules   *write.Rules
	writer  *write.Writer
	changes *write.ChangeWriter // nil unless the change writes change files
	removed rowMarks            // of txn.Reads.Files
	dryRun  bool
	// confirm, if set, has the last word before the commit.
	confirm func() error
	// now is the one time that the operation's expressions see.
	now time.Time

	warnings sync.Mutex
	result   Result
	// undo deletes the new files. It is dropped while a commit that names them may stand.
	undo []func()
}

// run plans a change on the newest version. Unless that ends in a commit that may stand, its files are deleted.
func (t Table) run(ctx context.Context, in Input, plan func(*operation) error) (Result, error) {
	read, err := t.latest(ctx, in)
	if err != nil {
		return Result{}, err
	}
	return t.runOn(ctx, cmp.Or(t.Pinned, read), in, plan)
}

// latest returns nil if there is no table. Before rows are uploaded, it also makes sure that they can be committed.
func (t Table) latest(ctx context.Context, in Input) (read *deltalog.Snapshot, err error) {
	err = t.Env.Together(func() (err error) {
		if read, err = t.Log.Latest(ctx); errors.Is(err, deltalog.ErrNoTable) {
			return nil
		}
		return err
	}, func() error {
		if remote, is := t.Env.Store.(storage.Remote); is && in.Rows.Schema != nil && !in.DryRun {
			return remote.CheckCommits(ctx)
		}
		return nil
	})
	return read, err
}

func (t Table) runOn(ctx context.Context, read *deltalog.Snapshot, in Input, plan func(*operation) error) (Result, error) {
	if in.Once != nil && in.Once.AppID == "" {
		return Result{}, errs.New(errs.ErrInvalid, "a transaction needs the name of its application")
	}
	if outcome, skipped := txn.Skipped(read, in.Once); skipped {
		return t.acknowledge(ctx, in, Result{Outcome: outcome})
	}
	if in.DryRun {
		t.Env = new(*t.Env)
		t.Env.Store = forgetfulStore{t.Env.Store}
	}
	op := &operation{Table: t, dryRun: in.DryRun, now: time.Now(), txn: txn.Txn{Env: t.Env, Log: t.Log, Read: read, Begun: time.Now(), Once: in.Once, Hooks: t.Hooks}}
	defer func() { // also if the caller's rows panic
		for _, undo := range op.undo {
			undo()
		}
	}()
	if err := plan(op); err != nil {
		return Result{}, err
	}
	return t.acknowledge(ctx, in, op.result)
}

// acknowledge returns a result once it is durable. One without a commit rests on those of others.
func (t Table) acknowledge(ctx context.Context, in Input, result Result) (Result, error) {
	if result.Committed || in.DryRun {
		return result, nil
	}
	return result, t.Log.Sync(ctx)
}

// runUntilWon is run for a plan that can start again from a newer version.
func (t Table) runUntilWon(ctx context.Context, in Input, plan func(*operation) error) (result Result, err error) {
	if t.Pinned != nil {
		return t.run(ctx, in, plan)
	}
	var spent error // a source cannot be read again, whatever its error says
	err = txn.UntilWon(ctx, func() (err error) {
		if result, err = t.run(ctx, in, plan); errors.As(err, new(sourceError)) {
			spent, err = err, nil
		}
		return err
	})
	return result, cmp.Or(spent, err)
}

// recordChanges starts change files if the table has the feed on. Without them its readers would take
// the rows that a rewrite only copies for changes, and an update for a delete and an insert.
func (op *operation) recordChanges(ctx context.Context) (err error) {
	if op.txn.Read != nil && op.txn.Definition.ChangeFeed() {
		op.changes, err = write.NewChangeWriter(ctx, op.Env, op.txn.Definition)
		op.undo = append(op.undo, op.discardChanges)
	}
	return err
}

func (op *operation) discardChanges() {
	if op.changes != nil {
		op.changes.Discard()
		op.changes = nil
	}
}

func (op *operation) warn(message string) {
	op.warnings.Lock()
	defer op.warnings.Unlock()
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

// readMatching makes the change depend on all the files that may hold a row that matches a filter, which may be nil.
func (op *operation) readMatching(ctx context.Context, filter *expr.Expr) (err error) {
	var found scan.Pruned
	if op.txn.Read != nil {
		found, err = op.scanner.Plan(ctx, op.txn.Read, filter)
	}
	op.removed, op.txn.Reads = make(rowMarks, len(found.Files)), &txn.ReadSet{Files: found.Files, Covers: func(files []*protocol.Add) ([]*protocol.Add, error) {
		pruned, err := op.scanner.Prune(files, filter)
		return pruned.Files, err
	}}
	return err
}

func (op *operation) readCovered(ctx context.Context, covers func([]*protocol.Add) ([]*protocol.Add, error)) ([]*protocol.Add, error) {
	files, err := op.files(ctx)
	if err == nil {
		files, err = covers(files)
	}
	op.txn.Reads = &txn.ReadSet{Files: files, Covers: covers}
	return files, err
}

// closeFiles carries out the removal of rows, and finishes the new files.
func (op *operation) closeFiles(ctx context.Context) error {
	if len(op.txn.Removes) == 0 && op.removed.count() == 0 { // the adds say it all
		op.discardChanges()
	} else if err := op.txn.CheckRemoval(); err != nil {
		return err
	}
	rewritten, err := op.markRows(ctx)
	if err == nil {
		err = op.rewrite(ctx, rewritten)
	}
	if err == nil && op.changes != nil {
		op.txn.ChangeFiles, err = op.changes.Close()
	}
	for _, file := range op.txn.ChangeFiles {
		op.result.BytesWritten += file.Size
	}
	return err
}

// closeWriter adds a writer's files to the change.
func (op *operation) closeWriter(w *write.Writer) error {
	files, err := w.Close()
	for _, file := range files {
		op.txn.Adds, op.result.FilesAdded, op.result.BytesWritten = append(op.txn.Adds, file), op.result.FilesAdded+1, op.result.BytesWritten+file.Size
	}
	return err
}

// commit publishes the change, unless it would change nothing.
func (op *operation) commit(ctx context.Context, name string, parameters map[string]string, metrics map[string]int64) (err error) {
	t := &op.txn
	if op.result.FilesRemoved = len(t.Removes) - op.result.FilesMarked; len(t.Removes) > 0 {
		if err := t.CheckRemoval(); err != nil {
			return err
		}
	}
	if t.Definition, err = op.rules.Numbered(); err == nil && op.confirm != nil {
		err = op.confirm()
	}
	if err != nil {
		return err
	}
	op.result.Definition = t.Definition
	newPosition := slices.ContainsFunc(t.Positions, func(p protocol.Txn) bool { _, reached := txn.Reached(t.Read, &p); return !reached })
	if op.dryRun || t.Read != nil && t.Read.Same(t.Definition) && len(t.Adds)+len(t.Removes)+len(t.Domains) == 0 && t.Once == nil && !newPosition {
		if op.result.Version = -1; t.Read != nil {
			op.result.Version = t.Read.Version
		}
		return nil
	}
	if op.Pinned != nil {
		t.Reads = cmp.Or(t.Reads, &txn.ReadSet{Covers: txn.Nothing})
		t.Reads.AllRows = true
	}
	t.Operation, t.Parameters, t.Metrics = name, parameters, map[string]string{}
	for metric, value := range metrics {
		t.Metrics[metric] = fmt.Sprint(value)
	}
	undo := op.undo
	op.undo = nil
	outcome, err := t.Commit(ctx)
	if !outcome.Committed {
		if op.result = (Result{}); !errors.Is(err, errs.ErrOutcomeUnknown) {
			op.undo = undo
		}
	}
	outcome.Warnings = append(op.result.Warnings, outcome.Warnings...)
	op.result.Outcome = outcome
	return err
}
