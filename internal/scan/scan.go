// Package scan turns a table's data files into logical rows, skipping what a filter rules out.
package scan

import (
	"context"
	"iter"
	"slices"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/dv"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/parquetio"
	"github.com/tarn/tarn/internal/progress"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// Scanner reads files as rows of one table.
type Scanner struct {
	Env   *env.Env
	Table *protocol.Definition
}

// Request describes a scan.
type Request struct {
	Files []*protocol.Add
	// Columns are positions in the table's schema.
	Columns []int
	// Prune, if set, rules out row groups. It drops no single rows.
	Prune *expr.Expr
	// Except, if set, has for each file some rows to leave out, as if they were deleted.
	// Only, if set, has for each file the live rows to read.
	Except, Only []*dv.Vector
	// CopyTo, if set, lets row groups come encoded for a file of this layout, where that is cheaper than decoding them.
	CopyTo *parquetio.Layout
	// within, if set, narrows each file that it has a vector for to the rows listed there.
	within []*protocol.DeletionVector
	sieve  *sieve
}

// Piece is some live rows of one row group.
type Piece struct {
	// File is a position in the request.
	File int
	// Batch has the table's schema. Columns that were not asked for are nil.
	columnar.Batch
	// Copied is set instead for a row group that comes as bytes.
	Copied *parquetio.RowGroup

	first int64
	at    columnar.Runs
	// sifted says that all its rows are known to match the filter.
	sifted bool
}

// Positions returns where each row is in its file, counting deleted rows too, and from a base.
// They are recycled with the piece.
func (p *Piece) Positions(base int64) []int64 {
	positions, rest := columnar.Borrow[int64](&p.Lease, p.Rows)[:p.Rows], 0
	for _, run := range p.at {
		first, some := base+p.first+int64(run.Start), positions[rest:][:run.Count]
		for i := range some {
			some[i] = first + int64(i)
		}
		rest += int(run.Count)
	}
	return positions
}

// Each runs work on every piece, on all cores, and yields the results in the order of the files and their rows.
func Each[T any](ctx context.Context, s Scanner, r Request, work func(Piece) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var h handles
		defer h.closeAll()
		// A scan that ends early must not wait for what is being fetched ahead.
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		task := progress.Begin(ctx, "Reading the table", sizeOf(r.Files))
		defer task.End()
		tasks := func(yield func(parallel.Task[T], error) bool) {
			for g, err := range s.fetchGroups(ctx, r, &h, task) {
				if !yield(groupTask(s, g, r, work), err) || err != nil {
					return
				}
			}
		}
		width := parquetio.GroupsAtOnce(s.Env.Pool, s.Env.Memory)
		if r.CopyTo != nil && width > 1 { // a copy comes in one piece, so cores would idle while its heaviest column ends
			width++
		}
		for result, err := range parallel.Ordered(ctx, width, parquetio.BatchesAhead, tasks) {
			if !yield(result, err) || err != nil {
				cancel()
				return
			}
		}
	}
}

func sizeOf(files []*protocol.Add) (bytes int64) {
	for _, file := range files {
		bytes += file.Size
	}
	return bytes
}

func groupTask[T any](s Scanner, g *fetchedGroup, r Request, work func(Piece) (T, error)) parallel.Task[T] {
	return func(ctx context.Context, emit func(T) error) error {
		defer g.release()
		var workErr error // not the file's fault
		err := s.readLive(ctx, g, r, func(p Piece) error {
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
		return g.describe(err)
	}
}

// Rows streams some columns of the rows that match a filter, which may be nil.
func (s Scanner) Rows(ctx context.Context, files []*protocol.Add, columns []int, filter *expr.Expr) columnar.Stream {
	schema := s.Table.Schema.Select(columns).Bare()
	request := Request{Files: files, Columns: withFilterColumns(columns, filter), Prune: filter, sieve: s.newSieve(columns, filter)}
	return columnar.Stream{Schema: schema, Batches: Each(ctx, s, request, func(p Piece) (columnar.Batch, error) { return p.matching(schema, columns, filter) })}
}

func withFilterColumns(columns []int, filter *expr.Expr) []int {
	if filter == nil {
		return slices.Clone(columns)
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(columns, filter.Columns()))))
}

// matching returns some columns, which have this schema, of the rows that match a filter. The piece is spent afterwards.
func (p Piece) matching(schema *types.Type, columns []int, filter *expr.Expr) (rows columnar.Batch, err error) {
	if rows = p.Select(columns); filter != nil && !p.sifted {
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
}
