package scan

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/parquetio"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// leastCopiedRows keeps small row groups from being copied for ever. Decoded, they merge with their neighbours.
const leastCopiedRows = 8192

// readLive emits a row group's live rows, or a group that is made of them if that is wanted.
func (s Scanner) readLive(ctx context.Context, f *openFile, group int, r Request, emit func(Piece) error) (err error) {
	live, rows := f.live, f.parquet.GroupRows(group)
	live.start = f.firstRows[group]
	left, piece := live.count(live.start, rows), Piece{File: f.index}
	// Rows that move need their ids written out.
	mayCopy := r.CopyTo != nil && !s.Table.TracksRows() && left >= max(leastCopiedRows, rows/4*3) && rows <= 2*parquetio.GroupRows && r.CopyTo.CanCopy(f.parquet)
	switch {
	case !mayCopy && left == rows:
		return s.readGroup(ctx, f, group, r.Columns, nil, emit)
	case !mayCopy:
		return s.readGroup(ctx, f, group, r.Columns, live, emit)
	case left == rows:
		piece.Copied, err = f.parquet.CopyGroup(group)
	default:
		piece.Copied, err = r.CopyTo.Thin(s.Env.Pool, f.parquet, group, live.Among(0, int(rows)))
	}
	if err != nil {
		return err
	}
	return emit(piece)
}

// readGroup emits the chosen rows of a row group, with their file's partition values and row ids filled in.
func (s Scanner) readGroup(ctx context.Context, f *openFile, group int, columns []int, chosen parquetio.Selection, emit func(Piece) error) error {
	var stored, constant []int
	for _, c := range columns {
		if slices.Contains(s.Table.PartitionColumns, c) {
			constant = append(constant, c)
		} else {
			stored = append(stored, c)
		}
	}
	schema, repeated := s.Table.Stored.Select(stored), make([]arrow.Array, len(constant))
	return f.parquet.ReadRows(ctx, s.Env.Pool, group, schema, chosen, func(b columnar.Batch, first int64, at columnar.Runs) error {
		piece := Piece{File: f.index, first: f.firstRows[group] + first, at: at}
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
		if err := cmp.Or(s.padChars(piece.Batch), s.fillRowTracking(piece, f.add)); err != nil {
			return err
		}
		return emit(piece)
	})
}

// fillRowTracking gives their file's ids and commit version to the rows that carry none of their own.
func (s Scanner) fillRowTracking(p Piece, file *protocol.Add) error {
	idColumn, versionColumn := s.Table.RowTrackingColumns()
	for _, c := range []int{idColumn, versionColumn} {
		if c < 0 || p.Columns[c] == nil {
			continue
		}
		if file.BaseRowID == nil || file.DefaultRowCommitVersion == nil {
			return errs.New(errs.ErrCorrupt, "the table tracks rows, but the log has no ids for those of this file")
		}
		values, defaults := slices.Clone(columnar.Ints(p.Columns[c])), p.Positions(*file.BaseRowID)
		if c == versionColumn {
			columnar.Fill(defaults, *file.DefaultRowCommitVersion)
		}
		for row, valid := range columnar.ValidityOf(p.Columns[c]) {
			if !valid {
				values[row] = defaults[row]
			}
		}
		p.Columns[c] = columnar.FromInts(types.Of(types.Long), values, nil)
	}
	return nil
}
