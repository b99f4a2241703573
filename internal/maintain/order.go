package maintain

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/curve"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/scan"
	"github.com/tarn/tarn/internal/spill"
	"github.com/tarn/tarn/internal/types"
)

// ordering is the columns that rows are arranged by.
type ordering struct {
	// paths lead to them in the schema, and names are what a cube's tags call them.
	paths [][]string
	names []string
	// liquid says that they are the table's clustering columns.
	liquid bool
}

// orderingOf returns that of some columns or else the table's own, or nil if there is none.
func orderingOf(s *deltalog.Snapshot, zOrderBy []string) (*ordering, error) {
	stored, err := s.Clustering()
	if err != nil {
		return nil, err
	}
	o := &ordering{liquid: s.Protocol.Has(protocol.Clustering)}
	switch {
	case o.liquid && len(zOrderBy) > 0:
		return nil, errs.New(errs.ErrInvalid, "the table is clustered, so it is optimized by its clustering columns and cannot be Z-ordered")
	case len(zOrderBy) > curve.MaxColumns:
		return nil, errs.New(errs.ErrInvalid, "rows can be ordered by at most %d columns", curve.MaxColumns)
	}
	for _, name := range zOrderBy {
		path, err := zOrderPath(s.Definition, name)
		if err != nil {
			return nil, err
		}
		stored = append(stored, path)
	}
	for _, path := range stored {
		fields := s.AlongStored(path)
		if fields == nil || fields[len(fields)-1].Type.Kind.IsNested() {
			return nil, errs.New(errs.ErrSchema, "rows cannot be ordered by %s, which is missing or is nested", types.QuotePath(path))
		}
		name := types.QuotePath(protocol.LogicalPath(fields))
		if slices.Contains(o.names, name) {
			return nil, errs.New(errs.ErrInvalid, "column %s is listed twice", name)
		}
		o.paths, o.names = append(o.paths, protocol.LogicalPath(fields)), append(o.names, name)
	}
	if len(stored) == 0 {
		return nil, nil
	}
	return o, nil
}

func zOrderPath(table *protocol.Definition, name string) ([]string, error) {
	paths := [][]string{{name}}
	if parsed, err := types.ParsePaths(name); table.Schema.Index(name) < 0 && err == nil && len(parsed) == 1 {
		paths = parsed
	}
	fields, err := table.Stored.Along(paths[0])
	if err != nil {
		return nil, err
	}
	path := protocol.StoredPath(fields)
	if !slices.ContainsFunc(table.IndexedColumns(nil), func(c protocol.ColumnRef) bool {
		return slices.Equal(c.Path, path) && !c.Type.Kind.IsNested() && c.Type.Kind != types.Binary
	}) {
		return nil, errs.New(errs.ErrInvalid, "ordering by %s would skip no files, since it is a partition column or has no minimum and maximum in the statistics", name)
	}
	return path, nil
}

// keys returns the ordering's columns of some rows of a table, and their schema.
func (o *ordering) keys(table *types.Type, rows columnar.Batch) (columnar.Batch, *types.Type) {
	keys, parts := columnar.Batch{Rows: rows.Rows}, make([]*types.Type, len(o.paths))
	for i, path := range o.paths {
		a, t := fieldAt(table, rows, path)
		keys.Columns, parts[i] = append(keys.Columns, a), t
	}
	return keys, types.Tuple(parts...)
}

// fieldAt returns the values of a column, or of a field within structs, and their type.
func fieldAt(table *types.Type, rows columnar.Batch, path []string) (arrow.Array, *types.Type) {
	column := table.Index(path[0])
	a, t := rows.Columns[column], table.Fields[column].Type
	for _, name := range path[1:] {
		a, t = columnar.Field(t, a, t.Index(name)), t.Fields[t.Index(name)].Type
	}
	return a, t
}

// sample returns the keys of about so many rows, from all over some files.
func (r rewriter) sample(ctx context.Context, b bin, wanted, rows int64) (columnar.Batch, *types.Type, error) {
	var columns []int
	for _, path := range b.order.paths {
		columns = append(columns, r.Table.Schema.Index(path[0]))
	}
	slices.Sort(columns)
	none, _ := columnar.Concat(r.Table.Schema, nil)
	_, schema := b.order.keys(r.Table.Schema, none)
	var turn atomic.Uint64
	parts, err := columnar.Stream{Schema: schema, Batches: scan.Each(ctx, r.Scanner, scan.Request{Files: b.files, Columns: slices.Compact(columns)}, func(p scan.Piece) (columnar.Batch, error) {
		defer p.Recycle()
		// Uneven gaps, since an even stride could fall in step with a pattern in the rows.
		var runs columnar.Runs
		random, gap := rand.New(rand.NewPCG(turn.Add(1), 0)), max(1, 2*rows/wanted-1)
		for row := random.Int64N(gap); row < int64(p.Rows); row += 1 + random.Int64N(gap) {
			runs = runs.Add(0, int(row), 1)
		}
		keys, _ := b.order.keys(r.Table.Schema, p.Batch)
		return columnar.GatherBatch(schema, []columnar.Batch{keys}, runs)
	})}.Collect()
	if err != nil {
		return none, nil, err
	}
	sample, err := columnar.Concat(schema, parts)
	return sample, schema, err
}

// reorder writes a bin's rows along a curve. Statistics describe whole row groups, so the order within one
// does not matter, and the rows need only be dealt into stretches of the curve that are a fraction of a row group each.
func (r rewriter) reorder(ctx context.Context, b bin, series int) error {
	const compression, stretchesPerGroup, samplesPerStretch = 6, 6, 64
	rows, err := r.CountRows(ctx, b.files)
	if err != nil || rows == 0 {
		return err
	}
	stretches := int(min(rows, max(64, min(1<<13, stretchesPerGroup*compression*sizeOf(b.files)/r.writer.GroupBytes()))))
	sample, keys, err := r.sample(ctx, b, min(max(1<<16, samplesPerStretch*int64(stretches)), r.Env.Memory/1024), rows)
	if err != nil {
		return err
	}
	line := curve.New(keys, sample, b.order.liquid)
	places, starts := slices.Sorted(slices.Values(line.Places(sample))), []int64(nil)
	for i := 1; i < stretches && len(places) > 0; i++ {
		starts = append(starts, places[i*len(places)/stretches])
	}
	type dealt struct {
		rows      columnar.Batch
		stretches []int32
	}
	schema := r.Table.Schema
	regrouped := spill.NewPartitioner(schema, r.Env.Pool, r.Env.Memory/8, r.Env.TempDir)
	defer regrouped.Close()
	for d, err := range scan.Each(ctx, r.Scanner, scan.Request{Files: b.files, Columns: schema.All()}, func(p scan.Piece) (d dealt, err error) {
		keys, _ := b.order.keys(schema, p.Batch)
		d.rows, d.stretches, err = spill.Cluster(schema, p.Batch, curve.CountUpTo(starts, line.Places(keys)))
		return d, err
	}) {
		if err == nil {
			err = regrouped.Put(d.rows, d.stretches)
		}
		if err != nil {
			return err
		}
	}
	return regrouped.Finish(func(_ int, rows columnar.Stream) error {
		return rows.Each(func(b columnar.Batch) error { return cmp.Or(ctx.Err(), r.writer.Keep(series, b, nil)) })
	})
}
