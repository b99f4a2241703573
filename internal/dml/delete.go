package dml

import (
	"context"
	"slices"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/protocol"
)

// deleteFiles removes whole files, reading none of their rows.
func (op *operation) deleteFiles(ctx context.Context, covers func([]*protocol.Add) ([]*protocol.Add, error)) (err error) {
	if op.txn.Removes, err = op.readCovered(ctx, covers); err != nil {
		return err
	}
	op.result.RowsDeleted, err = op.scanner.CountRows(ctx, op.txn.Removes)
	return err
}

func keepFlagged(files []*protocol.Add, flags []bool) (kept []*protocol.Add) {
	for i, flag := range flags {
		if flag {
			kept = append(kept, files[i])
		}
	}
	return kept
}

// deletePartitionsOf removes the old files of the partitions that these new ones are in.
func (op *operation) deletePartitionsOf(ctx context.Context, written []*protocol.Add) error {
	table := op.txn.Definition
	// Values are compared parsed, since writers spell one timestamp in several ways.
	keysOf := func(files []*protocol.Add) ([]string, error) {
		rows, err := op.scanner.PartitionRows(files)
		if err != nil {
			return nil, err
		}
		view, keys := rows.Select(table.PartitionColumns).View(table.PartitionSchema()), make([]string, len(files))
		for i := range keys {
			keys[i] = string(view.AppendKey(nil, i, columnar.SQLEqual))
		}
		return keys, nil
	}
	replaced, err := keysOf(written)
	if err != nil {
		return err
	}
	slices.Sort(replaced)
	return op.deleteFiles(ctx, func(files []*protocol.Add) ([]*protocol.Add, error) {
		keys, err := keysOf(files)
		flags := make([]bool, len(keys))
		for i, key := range keys {
			_, flags[i] = slices.BinarySearch(replaced, key)
		}
		return keepFlagged(files, flags), err
	})
}

// readsData reports whether a condition, which may be nil, needs more than partition values.
func (op *operation) readsData(condition *expr.Expr) bool {
	isData := func(c int) bool { return slices.Contains(op.txn.Definition.DataColumns, c) }
	return condition != nil && (condition.IsRandom() || slices.ContainsFunc(condition.Columns(), isData))
}

// deleteWhere removes the rows for which a condition, which may be nil, is true.
func (op *operation) deleteWhere(ctx context.Context, condition *expr.Expr) error {
	if op.readsData(condition) {
		return op.editWhere(ctx, &step{action: Delete, condition: condition})
	}
	return op.deleteFiles(ctx, func(files []*protocol.Add) ([]*protocol.Add, error) {
		rows, err := op.scanner.PartitionRows(files)
		if err != nil {
			return nil, err
		}
		matches, err := condition.Matches(rows)
		return keepFlagged(files, matches), err
	})
}
