package dml

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/join"
	"github.com/tarn/tarn/internal/scan"
	"github.com/tarn/tarn/internal/spill"
	"github.com/tarn/tarn/internal/types"
)

// matches is the outcome of a merge's ON condition.
type matches struct {
	targets rowMarks
	sources join.Marks
	// pairs, if set, gets a row of pairSchema for each match, by the batch of the source.
	pairs *spill.Partitioner
}

var (
	long = types.Of(types.Long)
	// pairSchema is the id of a row of the table, and the number of one of the source.
	pairSchema = types.Tuple(long, long)
)

// side makes the rows that the table or the source brings to a join.
type side struct {
	filter *expr.Expr
	keys   []*expr.Expr
	// others are the columns that the rest of the condition reads.
	others []int
}

func (s side) columns() []int {
	columns := slices.Concat(s.filter.Columns(), s.others)
	for _, key := range s.keys {
		columns = append(columns, key.Columns()...)
	}
	return slices.Compact(slices.Sorted(slices.Values(columns)))
}

func (s side) schema(scope *types.Type) *types.Type {
	var parts []*types.Type
	for _, key := range s.keys {
		parts = append(parts, key.Type())
	}
	return types.Tuple(slices.Concat(parts, scope.Select(s.others).Parts(), []*types.Type{long})...)
}

func (s side) rows(rows rowSet) (b columnar.Batch, err error) {
	if s.filter != nil {
		chosen, err := rows.choose([]*step{{condition: s.filter}})
		if err == nil {
			rows, err = rows.at(chosen[0])
		}
		if err != nil {
			return b, err
		}
	}
	b = columnar.Batch{Rows: rows.Rows, Columns: make([]arrow.Array, len(s.keys))}
	for i, key := range s.keys {
		if b.Columns[i], err = key.Eval(rows.Batch); err != nil {
			return b, err
		}
	}
	return b.With(rows.Select(s.others).Columns...).With(columnar.Longs(rows.ids)), nil
}

func (m *merger) sides() (target, source side) {
	target.filter, source.filter = m.on.Left, m.on.Right
	target.others, source.others = m.scope.sides(m.on.Rest.Columns())
	for _, key := range m.on.Keys {
		target.keys, source.keys = append(target.keys, key.Left), append(source.keys, key.Right)
	}
	return target, source
}

// match joins the source to the table, of which it reads only the columns of the condition, and only where the source's keys may be.
func (m *merger) match(ctx context.Context, found *matches) error {
	if m.txn.Read == nil || m.txn.Read.HasNoFiles() {
		return m.readMatching(ctx, nil)
	}
	target, source := m.sides()
	j := &join.Join{Env: m.Env, Build: source.schema(m.scope.schema), Probe: target.schema(m.scope.schema), Keys: len(m.on.Keys), BuildRows: m.source.Rows}
	if m.on.Rest != nil {
		j.Accept = func(probe, build columnar.Batch) ([]bool, error) {
			return m.on.Rest.Matches(probe.With(build.Columns...).Spread(slices.Concat(target.others, source.others), len(m.scope.schema.Fields)))
		}
	}
	j.Start()
	defer j.Close()
	filter, err := m.index(ctx, j, source)
	if err != nil {
		return err
	}
	read := filter
	if len(m.missing) > 0 {
		read = expr.Or(filter, anyCondition(m.missing))
	}
	if err := m.readMatching(ctx, read); err != nil {
		return err
	}
	files, err := m.filesFor(filter)
	if err != nil {
		return err
	}
	found.targets, found.sources = make(rowMarks, len(m.removed)), j.Matched
	take := func(pairs join.Pairs) error { return m.take(found, pairs, source) }
	err = drain(eachPiece(ctx, m.operation, files, scan.Request{Columns: target.columns(), Prune: filter}, func(p scan.Piece, ids []int64) (join.Found, error) {
		defer p.Recycle()
		b, err := target.rows(rowSet{Batch: p.Batch, schema: m.scanner.Table.Schema, ids: ids})
		if err != nil {
			return join.Found{}, err
		}
		return j.Look(ctx, b)
	}), func(f join.Found) error { return cmp.Or(j.Keep(f), take(f.Pairs)) })
	if err != nil {
		return err
	}
	return drain(j.Rest(ctx), take)
}

// index gives the source to a join, and returns a condition that every row of the table with a match meets.
func (m *merger) index(ctx context.Context, j *join.Join, source side) (*expr.Expr, error) {
	summaries := make([]*expr.Summary, len(m.on.Keys))
	for i, key := range m.on.Keys {
		summaries[i] = expr.NewSummary(key.Right.Type(), min(m.Env.Memory/16/int64(len(summaries)), 16<<20))
	}
	err := drain(eachSource(ctx, m, source.columns(), []join.Marks{m.ignored}, func(rows rowSet) (columnar.Batch, error) {
		b, err := source.rows(rows)
		for i, key := range m.on.Keys {
			if err == nil && !key.NullSafe && columnar.NullCount(b.Columns[i]) > 0 {
				b, err = b.Filter(j.Build, columnar.ValidityOf(b.Columns[i]), true)
			}
		}
		return b, err
	}), func(b columnar.Batch) error {
		return m.Env.Pool.Each(1+len(summaries), func(i int) error {
			if i == 0 {
				return j.Add(b)
			}
			summaries[i-1].Add(b.Columns[i-1])
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	conditions := make([]*expr.Expr, 1+len(summaries))
	err = m.Env.Pool.Each(len(conditions), func(i int) (err error) {
		if i == 0 {
			conditions[0] = m.on.Left
			return j.Seal()
		}
		conditions[i], err = summaries[i-1].Condition(m.on.Keys[i-1])
		return err
	})
	return expr.And(conditions...), err
}

func (m *merger) take(found *matches, pairs join.Pairs, source side) error {
	for i, id := range pairs.Probe {
		if !found.targets.add(id) && !m.allowsMany {
			return errs.New(errs.ErrConstraint, "several rows of the source match one row of the table, so it is unclear which should change it; one is row %d, with %s",
				pairs.Build[i]+1, m.describeSource(pairs.Build[i], source.columns()))
		}
	}
	if found.pairs == nil || len(pairs.Probe) == 0 {
		return nil
	}
	batches := make([]int32, len(pairs.Build))
	for i, row := range pairs.Build {
		batches[i] = int32(m.source.BatchOf(row))
	}
	b, batches, err := spill.Cluster(pairSchema, columnar.Batch{Rows: len(batches)}.With(columnar.Longs(pairs.Probe), columnar.Longs(pairs.Build)), batches)
	if err != nil {
		return err
	}
	return found.pairs.Put(b, batches)
}
