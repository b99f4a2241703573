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

// mayCopy reports whether a row group is wanted as bytes, and can be. Rows that move need their ids written out.
func (s Scanner) mayCopy(f *openFile, group int, r Request) bool {
	rows := f.parquet.GroupRows(group)
	return r.CopyTo != nil && !s.Table.TracksRows() && f.live.count(f.firstRows[group], rows) >= max(leastCopiedRows, rows/4*3) &&
		rows <= 2*parquetio.GroupRows && r.CopyTo.CanCopy(f.parquet)
}

// readLive emits a row group's live rows, or a group that is made of them if that is wanted.
func (s Scanner) readLive(ctx context.Context, g *fetchedGroup, r Request, emit func(Piece) error) (err error) {
	live, rows := g.live, g.chunks.GroupRows(g.group)
	live.start = g.firstRows[g.group]
	left, piece := live.count(live.start, rows), Piece{File: g.index}
	switch {
	case !g.copied && left == rows:
		return s.readSieved(ctx, g, r, nil, emit)
	case !g.copied:
		return s.readSieved(ctx, g, r, live, emit)
	case left == rows:
		piece.Copied, err = g.chunks.CopyGroup(g.group)
	default:
		piece.Copied, err = r.CopyTo.Thin(s.Env.Pool, g.chunks, g.group, live.Among(0, int(rows)))
	}
	if err != nil {
		return err
	}
	return emit(piece)
}

// storedAmong leaves out the partition columns.
func (s Scanner) storedAmong(columns []int) []int {
	return slices.DeleteFunc(slices.Clone(columns), func(c int) bool { return slices.Contains(s.Table.PartitionColumns, c) })
}

// readGroup emits the chosen rows of a row group, with their file's partition values and row ids filled in.
func (s Scanner) readGroup(ctx context.Context, f *fetchedGroup, columns []int, chosen parquetio.Selection, emit func(Piece) error) error {
	stored := s.storedAmong(columns)
	constant := slices.DeleteFunc(slices.Clone(columns), func(c int) bool { return !slices.Contains(s.Table.PartitionColumns, c) })
	schema, repeated := s.Table.Stored.Select(stored), make([]arrow.Array, len(constant))
	return f.chunks.ReadRows(ctx, s.Env.Pool, f.group, schema, chosen, func(b columnar.Batch, first int64, at columnar.Runs) error {
		piece := Piece{File: f.index, first: f.firstRows[f.group] + first, at: at}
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
