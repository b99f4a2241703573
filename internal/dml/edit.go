package dml

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/scan"
	"github.com/tarn/tarn/internal/types"
)

// Edit describes an UPDATE or a DELETE.
type Edit struct {
	Clause
	Once   *protocol.Txn
	DryRun bool
}

// Edit updates or deletes the rows that meet a condition.
func (t Table) Edit(ctx context.Context, e Edit) (Result, error) {
	in := Input{Once: e.Once, DryRun: e.DryRun}
	return t.runUntilWon(ctx, in, func(op *operation) error {
		if err := op.beginEdit(ctx, in, nil); err != nil {
			return err
		}
		st, err := op.compile(op.newScope(types.StructOf()), e.Clause)
		if err == nil && (e.Action == Update || op.readsData(st.condition)) {
			err = op.recordChanges(ctx)
		}
		switch {
		case err != nil:
		case e.Action == Delete:
			err = op.deleteWhere(ctx, st.condition)
		default:
			err = op.editWhere(ctx, st)
		}
		if err == nil {
			err = op.closeFiles(ctx)
		}
		if err != nil {
			return err
		}
		r := &op.result
		metrics := map[string]int64{
			"numCopiedRows": r.RowsCopied, "numAddedFiles": int64(r.FilesAdded), "numRemovedFiles": int64(len(op.txn.Removes) - r.FilesMarked),
			"numAddedBytes": r.BytesWritten, "numDeletionVectorsAdded": int64(r.FilesMarked), "numAddedChangeFiles": int64(len(op.txn.ChangeFiles)),
		}
		metrics[map[Action]string{Update: "numUpdatedRows", Delete: "numDeletedRows"}[e.Action]] = r.RowsUpdated + r.RowsDeleted
		return op.commit(ctx, strings.ToUpper(string(e.Action)), map[string]string{"predicate": cmp.Or(e.Condition.Text, "true")}, metrics)
	})
}

func (op *operation) editWhere(ctx context.Context, st *step) error {
	if err := op.readMatching(ctx, st.condition); err != nil {
		return err
	}
	return op.editRows(ctx, []*step{st}, make(rowMarks, len(op.removed)))
}

func anyCondition(steps []*step) *expr.Expr {
	conditions := make([]*expr.Expr, len(steps))
	for i, st := range steps {
		conditions[i] = st.condition
	}
	return expr.Or(conditions...)
}

// editRows applies steps that read only the table to all but some of its rows. It reads the columns of their
// conditions first, and then any others only for the rows that met one.
func (op *operation) editRows(ctx context.Context, steps []*step, except rowMarks) error {
	chosen, err := op.chooseRows(ctx, steps, except)
	for i := 0; err == nil && i < len(steps); i++ {
		err = op.fireOn(ctx, steps[i], chosen[i])
	}
	return err
}

// chooseRows returns for each step the rows that meet its condition and no earlier one.
func (op *operation) chooseRows(ctx context.Context, steps []*step, except rowMarks) ([]rowMarks, error) {
	filter := anyCondition(steps)
	files, err := op.filesFor(filter)
	if err != nil {
		return nil, err
	}
	chosen := make([]rowMarks, len(steps))
	for i := range chosen {
		chosen[i] = make(rowMarks, len(op.removed))
	}
	request := scan.Request{Columns: slices.Compact(slices.Sorted(slices.Values(conditionColumns(steps)))), Prune: filter, Except: pick(except, files)}
	return chosen, drain(eachPiece(ctx, op, files, request, func(p scan.Piece, ids []int64) (byStep [][]int64, err error) {
		defer p.Recycle()
		all, err := rowSet{Batch: p.Batch, schema: op.scanner.Table.Schema}.choose(steps)
		for _, runs := range all {
			byStep = append(byStep, columnar.Pick(ids, runs))
		}
		return byStep, err
	}), func(byStep [][]int64) error {
		for i, ids := range byStep {
			for _, id := range ids {
				chosen[i].add(id)
			}
		}
		return nil
	})
}

// fireOn applies a step that reads only the table to some of its rows.
func (op *operation) fireOn(ctx context.Context, st *step, rows rowMarks) error {
	if st.action == Delete && op.changes == nil {
		for file, v := range rows {
			op.removed[file], op.result.RowsDeleted = op.removed[file].Union(v), op.result.RowsDeleted+v.Count()
		}
		return nil
	}
	return drain(eachMarked(ctx, op, rows, op.reads(st), func(p scan.Piece, ids []int64) (effect, error) {
		return op.fire(st, rowSet{Batch: p.Batch, ids: ids})
	}), op.recordOne)
}
