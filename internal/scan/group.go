package scan

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// readGroup emits a row group's live rows, with its file's partition values and row ids filled in.
func (s Scanner) readGroup(ctx context.Context, f *openFile, group int, columns []int, treatment Treatment, emit func(Piece) error) (err error) {
	piece, position := Piece{Place: Place{f.index, group}}, f.firstRows[group]
	if rows := f.parquet.GroupRows(group); treatment == Copy && f.liveWithin(position, rows) == rows && !s.Table.TracksRows() {
		if piece.Copied, err = f.parquet.CopyGroup(group); err != nil {
			return err
		}
		return emit(piece)
	}
	var stored, constant []int
	for _, c := range columns {
		if slices.Contains(s.Table.PartitionColumns, c) {
			constant = append(constant, c)
		} else {
			stored = append(stored, c)
		}
	}
	schema, repeated := s.Table.Stored.Select(stored), make([]arrow.Array, len(constant))
	return f.parquet.ReadGroup(ctx, s.Env.Pool, group, schema, func(b columnar.Batch) (err error) {
		first := position
		position += int64(b.Rows)
		if err := s.fillRowTracking(b, stored, f.add, first); err != nil {
			return err
		}
		if b, err = s.keepLive(f, schema, b, first); err != nil || b.Rows == 0 {
			return err
		}
		piece.FirstRow += int64(piece.Rows)
		piece.Batch = columnar.Batch{Rows: b.Rows, Columns: make([]arrow.Array, len(s.Table.Schema.Fields)), Lease: b.Lease}
		for i, c := range stored {
			piece.Columns[c] = b.Columns[i]
		}
		for i, c := range constant {
			if column := s.Table.Stored.Fields[c]; repeated[i] == nil || repeated[i].Len() < b.Rows {
				v, err := f.add.PartitionValues.Get(column, s.Env.Zone)
				if err != nil {
					return err
				}
				if repeated[i], err = columnar.Repeat(column.Type, columnar.Single(column.Type, v), b.Rows); err != nil {
					return err
				}
			}
			piece.Columns[c] = columnar.Slice(repeated[i], 0, b.Rows)
		}
		if err := s.padChars(piece.Batch); err != nil {
			return err
		}
		return emit(piece)
	})
}

// keepLive drops the deleted ones from a batch of rows, which start at a position in their file.
func (s Scanner) keepLive(f *openFile, schema *types.Type, b columnar.Batch, first int64) (live columnar.Batch, err error) {
	if f.liveWithin(first, int64(b.Rows)) == int64(b.Rows) {
		return b, nil
	}
	defer b.Recycle() // the live rows are a copy
	err = s.Env.Pool.Do(func() (err error) {
		listed := make([]bool, b.Rows)
		cmp.Or(f.only, f.deleted).Mark(listed, first, true)
		live, err = b.Filter(schema, listed, f.only != nil)
		return err
	})
	return live, err
}

// fillRowTracking gives their file's ids and commit version to the rows that carry none of their own.
func (s Scanner) fillRowTracking(b columnar.Batch, columns []int, file *protocol.Add, first int64) error {
	idColumn, versionColumn := s.Table.RowTrackingColumns()
	for i, c := range columns {
		if c != idColumn && c != versionColumn {
			continue
		}
		if file.BaseRowID == nil || file.DefaultRowCommitVersion == nil {
			return errs.New(errs.ErrCorrupt, "the table tracks rows, but the log has no ids for those of this file")
		}
		next, step := *file.DefaultRowCommitVersion, int64(0)
		if c == idColumn {
			next, step = *file.BaseRowID+first, 1
		}
		values := slices.Clone(columnar.Ints(b.Columns[i]))
		for row, valid := range columnar.ValidityOf(b.Columns[i]) {
			if !valid {
				values[row] = next + step*int64(row)
			}
		}
		b.Columns[i] = columnar.FromInts(types.Of(types.Long), values, nil)
	}
	return nil
}
