package dml

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/join"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/parquetio"
	"github.com/tarn/tarn/internal/spill"
	"github.com/tarn/tarn/internal/write"
)

// source holds the rows of a merge, so that it can read them more than once, and run again.
type source struct {
	*spill.Store
	unread *columnar.Stream
}

// newSource returns one that must be closed.
func (t Table) newSource(rows columnar.Stream) (*source, error) {
	return &source{spill.NewStore(rows.Schema, t.Env.Pool, t.Env.Memory/8, t.Env.TempDir), &rows}, rows.Schema.CheckNames()
}

// load reads the rows, unless that is done.
func (s *source) load(ctx context.Context) error {
	rows := s.unread
	if s.unread = nil; rows == nil {
		return nil
	}
	if err := rows.Each(func(b columnar.Batch) error { return cmp.Or(ctx.Err(), s.Add(b)) }); err != nil {
		return sourceError{err}
	}
	return nil
}

// sourceError ends a change even if it is a conflict, since another attempt would have only part of the rows.
type sourceError struct{ error }

func (e sourceError) Unwrap() error { return e.error }

// readSource returns a batch of the source in the scope's schema, with only some of the source's columns.
func (m *merger) readSource(batch int, columns []int) (columnar.Batch, error) {
	own := slices.Clone(columns)
	for i := range own {
		own[i] -= m.scope.source.First
	}
	b, err := m.source.Read(batch, own)
	return b.Select(own).Spread(columns, len(m.scope.schema.Fields)), err
}

// eachSource runs work on some columns of the source, on all cores, and yields the results in order.
// It passes each row's number, counted from 0, and leaves out the rows in any of some sets, which may be nil.
func eachSource[T any](ctx context.Context, m *merger, columns []int, except []join.Marks, work func(rows rowSet) (T, error)) iter.Seq2[T, error] {
	_, columns = m.scope.sides(columns)
	except = slices.DeleteFunc(except, func(set join.Marks) bool { return set == nil })
	return parallel.Ordered(ctx, m.atOnce(), 1, func(yield func(parallel.Task[T], error) bool) {
		for batch := range m.source.Len() {
			task := func(_ context.Context, emit func(T) error) error {
				rows, err := m.sourceRows(batch, columns, except)
				if err != nil || rows.Rows == 0 {
					return err
				}
				result, err := work(rows)
				if err != nil {
					return err
				}
				return emit(result)
			}
			if !yield(task, nil) {
				return
			}
		}
	})
}

func (m *merger) atOnce() int { return parquetio.GroupsAtOnce(m.Env.Pool, m.Env.Memory) }

func (m *merger) sourceRows(batch int, columns []int, except []join.Marks) (rows rowSet, err error) {
	first, n := m.source.Span(batch)
	rows = rowSet{schema: m.scope.schema, ids: make([]int64, n)}
	var wanted columnar.Runs
	for i := range n {
		if rows.ids[i] = first + int64(i); !slices.ContainsFunc(except, func(set join.Marks) bool { return set.Has(rows.ids[i]) }) {
			wanted = wanted.Add(0, i, 1)
		}
	}
	if wanted == nil {
		return rows, nil
	}
	if rows.Batch, err = m.readSource(batch, columns); err != nil {
		return rows, err
	}
	return rows.at(wanted)
}

// describeSource shows some columns of one row of the source, for an error.
func (m *merger) describeSource(row int64, columns []int) string {
	batch := m.source.BatchOf(row)
	first, _ := m.source.Span(batch)
	_, columns = m.scope.sides(columns)
	b, err := m.readSource(batch, columns)
	if err != nil {
		return err.Error()
	}
	return write.DescribeRow(m.scope.schema, b, columns, int(row-first))
}
