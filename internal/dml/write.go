package dml

import (
	"context"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/txn"
	"github.com/tarn/tarn/internal/write"
)

// Mode says what a write does to a table that exists.
type Mode int

// The modes.
const (
	ErrorIfExists Mode = iota
	Append
	Overwrite
	Ignore
)

var modeNames = []string{"ErrorIfExists", "Append", "Overwrite", "Ignore"}

// ErrEmptyInput is within the error for an overwrite that would only delete.
var ErrEmptyInput = errs.New(errs.ErrInvalid, "the input has no rows")

// Write describes a write.
type Write struct {
	Input
	Mode              Mode
	OverwriteSchema   bool
	ReplaceWhere      string
	Args              []any
	DynamicPartitions bool
	Force             bool
	Positions         []protocol.Txn
	// Filled, if set, returns more files for the commit, which another engine has written for the table's definition.
	Filled func(*protocol.Definition) ([]*protocol.Add, error)
}

// Validate refuses options that contradict each other.
func (w *Write) Validate() error {
	partial := w.ReplaceWhere != "" || w.DynamicPartitions
	var problem string
	switch {
	case w.Mode < ErrorIfExists || w.Mode > Ignore:
		problem = "the mode is unknown"
	case (partial || w.OverwriteSchema) && w.Mode != Overwrite:
		problem = "replacing rows, partitions or the schema needs the overwrite mode"
	case w.ReplaceWhere != "" && w.DynamicPartitions:
		problem = "rows can be replaced by a condition or by partition, but not by both"
	case w.OverwriteSchema && w.MergeSchema:
		problem = "the schema can be merged or overwritten, but not both"
	case w.OverwriteSchema && partial:
		problem = "the schema can be overwritten only together with all the rows"
	case w.ReplaceWhere == "" && len(w.Args) > 0:
		problem = "there are arguments, but no condition to use them"
	default:
		return nil
	}
	return errs.New(errs.ErrInvalid, "%s", problem)
}

func (w *Write) reach() reach {
	switch {
	case w.OverwriteSchema:
		return replacesSchema
	case w.ReplaceWhere != "":
		return rewritesFiles
	case w.Mode == Overwrite && !w.DynamicPartitions:
		return replacesRows
	}
	return addsOrDropsFiles
}

// Write stores rows, creating the table if there is none.
func (t Table) Write(ctx context.Context, w Write) (Result, error) {
	if err := w.Validate(); err != nil {
		return Result{}, err
	}
	if known := t.Log.Known(); t.Env.Remote && known != nil && w.Mode == Append && !w.DryRun && t.Pinned == nil {
		return t.appendAhead(ctx, known, w)
	}
	result, err := t.run(ctx, w.Input, func(op *operation) error { return op.write(ctx, &w) })
	if w.Mode == Ignore && errors.Is(err, txn.ErrTableExists) {
		existing, err := t.Log.Latest(ctx)
		if err != nil {
			return Result{}, err
		}
		return t.acknowledge(ctx, w.Input, Result{Outcome: txn.Outcome{Version: existing.Version}})
	}
	return result, err
}

func (op *operation) write(ctx context.Context, w *Write) error {
	op.txn.MustCreate, op.txn.Positions = w.Mode == ErrorIfExists || w.Mode == Ignore, w.Positions
	if op.txn.MustCreate && op.txn.Read != nil {
		return txn.ErrTableExists
	}
	rows, err := op.declare(w.Input, w.OverwriteSchema)
	if err == nil {
		err = op.begin(ctx, w.Input, rows.Schema, w.reach())
	}
	if err == nil {
		rows, err = op.rules.Conform(rows)
	}
	if err != nil {
		return err
	}
	table := op.txn.Definition
	if w.DynamicPartitions && len(table.PartitionColumns) == 0 {
		return errs.New(errs.ErrInvalid, "the table has no partitions to replace")
	}
	var replaced *expr.Expr
	if w.ReplaceWhere != "" {
		if replaced, err = expr.Condition(w.ReplaceWhere, table.Schema, expr.Env{Zone: op.Env.Zone, Args: w.Args, Now: op.now}); err != nil {
			return err
		}
	}
	if replaced != nil && op.readsData(replaced) {
		if err := op.recordChanges(ctx); err != nil {
			return err
		}
	}
	err = rows.Each(func(b columnar.Batch) (err error) {
		if b, err = op.rules.Complete(b); err == nil {
			err = op.checkReplacing(b, replaced)
		}
		if err != nil {
			return err
		}
		return op.insert(b)
	})
	if err == nil && w.Filled != nil {
		err = op.takeFiles(w.Filled)
	}
	if err == nil && w.Mode == Overwrite {
		err = op.removeReplaced(ctx, w, replaced)
	}
	if err == nil && !w.DynamicPartitions {
		err = op.closeFiles(ctx)
	}
	if err != nil {
		return err
	}
	return op.commitWrite(ctx, w)
}

func (op *operation) takeFiles(filled func(*protocol.Definition) ([]*protocol.Add, error)) error {
	if len(op.rules.Identities()) > 0 {
		return errs.New(errs.ErrUnsupported, "another engine cannot fill a table with an identity column while it is defined anew")
	}
	files, err := filled(op.txn.Definition)
	for _, file := range files {
		op.txn.Adds, op.result.RowsInserted = append(op.txn.Adds, file), op.result.RowsInserted+max(0, file.Rows())
		op.result.FilesAdded, op.result.BytesWritten = op.result.FilesAdded+1, op.result.BytesWritten+file.Size
	}
	return err
}

// checkReplacing refuses new rows outside the condition, which a second run would not replace.
func (op *operation) checkReplacing(b columnar.Batch, replaced *expr.Expr) error {
	if replaced == nil {
		return nil
	}
	matches, err := replaced.Matches(b)
	if row := slices.Index(matches, false); row >= 0 {
		return errs.New(errs.ErrConstraint, "row %d of the input (%s) does not match %q, the condition for the rows that it replaces",
			op.result.RowsInserted+int64(row)+1, write.DescribeRow(op.txn.Definition.Schema, b, replaced.Columns(), row), replaced)
	}
	return err
}

func (op *operation) removeReplaced(ctx context.Context, w *Write, replaced *expr.Expr) (err error) {
	switch {
	case replaced != nil:
		err = op.deleteWhere(ctx, replaced)
	case w.DynamicPartitions:
		if err = op.closeFiles(ctx); err == nil { // the new files name the partitions
			err = op.deletePartitionsOf(ctx, op.txn.Adds)
		}
	default:
		err = op.deleteFiles(ctx, txn.Everything)
	}
	if err == nil && op.result.RowsInserted == 0 && op.result.RowsDeleted > 0 && !w.Force {
		return errs.New(errs.ErrInvalid, "%w, so this would only delete %d of the table's", ErrEmptyInput, op.result.RowsDeleted)
	}
	return err
}

func (op *operation) commitWrite(ctx context.Context, w *Write) error {
	partitionBy, err := json.Marshal(op.txn.Definition.Metadata.PartitionColumns)
	if err != nil {
		return err
	}
	r := &op.result
	parameters := map[string]string{"mode": modeNames[w.Mode], "partitionBy": string(partitionBy)}
	metrics := map[string]int64{"numFiles": int64(r.FilesAdded), "numOutputRows": r.RowsInserted, "numOutputBytes": r.BytesWritten}
	if w.Mode == Overwrite {
		metrics["numDeletedRows"], metrics["numRemovedFiles"] = r.RowsDeleted, int64(len(op.txn.Removes)-r.FilesMarked)
	}
	if w.ReplaceWhere != "" {
		parameters["predicate"] = w.ReplaceWhere
	}
	if w.DynamicPartitions {
		parameters["partitionOverwriteMode"] = "dynamic"
	}
	name := "WRITE"
	if w.Creation != nil {
		if name = map[bool]string{false: "CREATE TABLE", true: "CREATE OR REPLACE TABLE"}[w.Mode == Overwrite]; r.FilesAdded > 0 {
			name += " AS SELECT"
		}
		delete(parameters, "mode")
	}
	return op.commit(ctx, name, parameters, metrics)
}
