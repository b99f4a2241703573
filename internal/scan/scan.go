// Package scan turns a table's data files into logical rows, skipping what a filter rules out.
package scan

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/parquetio"
	"github.com/tarn/tarn/internal/protocol"
)

// Scanner reads files as rows of one table.
type Scanner struct {
	Env   *env.Env
	Table *protocol.Definition
}

// Treatment is what a scan does with a row group.
type Treatment uint8

// The treatments.
const (
	Decode Treatment = iota
	Skip
	Copy
)

// Request describes a scan.
type Request struct {
	Files []*protocol.Add
	// Columns are positions in the table's schema.
	Columns []int
	// Prune, if set, rules out row groups. It drops no single rows.
	Prune *expr.Expr
	// Treat, if set, decides on each row group that is left.
	Treat func(at Place, file *parquetio.File) Treatment
}

// Place is a row group, by the position of its file in the request.
type Place struct{ File, Group int }

// Piece is consecutive rows of one row group.
type Piece struct {
	Place
	// FirstRow counts from the start of the row group.
	FirstRow int64
	// Batch has the table's schema. Columns that were not asked for are nil.
	columnar.Batch
	// Copied is set instead for a row group that is treated so.
	Copied *parquetio.RowGroup
}

// Each runs work on every piece, on all cores, and yields the results in the order of the files and their rows.
func Each[T any](ctx context.Context, s Scanner, r Request, work func(Piece) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var h handles
		defer h.closeAll()
		tasks := func(yield func(parallel.Task[T], error) bool) {
			for f, err := range s.openAll(ctx, r.Files, r.Prune, &h) {
				if err != nil {
					yield(nil, err)
					return
				}
				for _, group := range f.groups {
					treatment := Decode
					if r.Treat != nil {
						treatment = r.Treat(Place{f.index, group}, f.parquet)
					}
					if treatment == Skip {
						continue
					}
					f.users.Add(1)
					if !yield(groupTask(s, f, group, r.Columns, treatment, &h, work), nil) {
						return
					}
				}
				h.release(f)
			}
		}
		parallel.Ordered(ctx, parquetio.GroupsAtOnce(s.Env.Pool, s.Env.Memory), parquetio.BatchesAhead, tasks)(yield)
	}
}

func groupTask[T any](s Scanner, f *openFile, group int, columns []int, treatment Treatment, h *handles, work func(Piece) (T, error)) parallel.Task[T] {
	return func(ctx context.Context, emit func(T) error) error {
		defer h.release(f)
		var workErr error // not the file's fault
		err := s.readGroup(ctx, f, group, columns, treatment, func(p Piece) error {
			var result T
			workErr = s.Env.Pool.Do(func() (err error) {
				result, err = work(p)
				return err
			})
			if workErr == nil {
				workErr = emit(result)
			}
			return workErr
		})
		if workErr != nil {
			return workErr
		}
		return f.describe(err)
	}
}

func (s Scanner) readGroup(ctx context.Context, f *openFile, group int, columns []int, treatment Treatment, emit func(Piece) error) (err error) {
	piece := Piece{Place: Place{f.index, group}}
	if treatment == Copy {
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
	repeated := make([]arrow.Array, len(constant))
	return f.parquet.ReadGroup(ctx, s.Env.Pool, group, s.Table.Schema.Select(stored), func(b columnar.Batch) error {
		piece.FirstRow += int64(piece.Rows)
		piece.Batch = columnar.Batch{Rows: b.Rows, Columns: make([]arrow.Array, len(s.Table.Schema.Fields)), Lease: b.Lease}
		for i, c := range stored {
			piece.Columns[c] = b.Columns[i]
		}
		for i, c := range constant {
			if column := s.Table.Schema.Fields[c]; repeated[i] == nil || repeated[i].Len() < b.Rows {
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
		return emit(piece)
	})
}

// Rows streams some columns of the rows that match a filter, which may be nil.
func (s Scanner) Rows(ctx context.Context, files []*protocol.Add, columns []int, filter *expr.Expr) columnar.Stream {
	schema := s.Table.Schema.Select(columns)
	request := Request{Files: files, Columns: slices.Clone(columns), Prune: filter}
	if filter != nil {
		request.Columns = append(request.Columns, filter.Columns()...)
		slices.Sort(request.Columns)
		request.Columns = slices.Compact(request.Columns)
	}
	return columnar.Stream{Schema: schema, Batches: Each(ctx, s, request, func(p Piece) (rows columnar.Batch, err error) {
		if rows = p.Select(columns); filter != nil {
			var matches []bool
			if matches, err = filter.Matches(p.Batch); err == nil {
				rows, err = rows.Filter(schema, matches, true)
			}
		}
		if rows.Rows == p.Rows {
			rows.Lease = p.Lease
		} else if err == nil {
			p.Recycle() // the rows that match are a copy
		}
		return rows, err
	})}
}
