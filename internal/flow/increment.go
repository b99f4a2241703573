package flow

import (
	"context"
	"errors"
	"strings"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/scan"
	"github.com/tarn/tarn/internal/sql/engine"
	"github.com/tarn/tarn/internal/stream"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/internal/write"
)

// A view is computed in full if its table has more changed rows than mostChanges, or more than a few and over a share of all.
const mostChanges, fewChanges, largestShare = 2_000_000, 10_000, 4

var errTooMany = errors.New("a large part of its table has changed")

// touched returns the keys of the rows that have changed since a version: as a set to find rows by, and each once.
func (b *batch) touched(ctx context.Context, table *stream.Table, s *deltalog.Snapshot, since int64) (*scan.KeySet, columnar.Stream, error) {
	plan, env, none := b.incremental, b.graph.exprEnv(b.Time), columnar.Stream{}
	env.Relations = []expr.Relation{{Names: plan.names, Schema: s.Schema}}
	keys, schema := make([]*expr.Expr, len(plan.key)), types.StructOf()
	for i, text := range plan.values {
		var err error
		if keys[i], err = expr.Compile(text, s.Schema, env); err != nil {
			return nil, none, err
		}
		schema.Fields = append(schema.Fields, types.Column(plan.key[i], keys[i].Type().Bare().AsNullable()))
	}
	changes, err := table.Changes(ctx, since+1, s.Version)
	if err != nil {
		return nil, none, err
	}
	planned, _ := changes.Plan(engine.Request{}) // which never fails
	files, err := s.Files(ctx)
	var all int64
	if err == nil {
		all, err = table.Scanner(s).CountRows(ctx, files)
	}
	if err != nil {
		return nil, none, err
	}
	most := min(mostChanges, max(fewChanges, all/largestShare))
	set, seen, distinct := table.Scanner(s).NewKeySet(keys, min(most, max(planned.Rows, 1000))), map[string]bool{}, columnar.NewBuilder(schema)
	var kept []columnar.Batch
	keep := func(some columnar.Batch) error {
		set.Add(some)
		kept = append(kept, some)
		return nil
	}
	var key []byte
	err = planned.Read(ctx, set.Columns()).Each(func(rows columnar.Batch) error {
		if most -= int64(rows.Rows); most < 0 {
			return errTooMany
		}
		some, err := set.Of(rows.Spread(set.Columns(), len(s.Schema.Fields)))
		if err != nil {
			return err
		}
		for row, view := 0, some.View(schema); row < some.Rows; row++ {
			if key = view.AppendKey(key[:0], row, columnar.SQLEqual); !seen[string(key)] {
				seen[string(key)] = true
				distinct.AppendFrom(view, row)
			}
		}
		return distinct.EmitIfFull(keep)
	})
	if err == nil {
		err = distinct.Emit(keep)
	}
	return set, columnar.StreamOf(schema, kept...), err
}

// computeIncrement gives the changes that bring the view from one version of its table to that of the record.
func (b *batch) computeIncrement(ctx context.Context, since stream.Mark) error {
	f, plan := b.Flows[0], b.incremental
	r := f.reads[plan.name]
	s, err := r.table.Current(ctx)
	if err == nil {
		s, err = r.table.At(ctx, b.Inputs[r.key], s)
	}
	if err != nil {
		return err
	}
	if b.spark != nil {
		return b.incrementOnSpark(ctx, r.table, s, since.Version)
	}
	set, keys, err := b.touched(ctx, r.table, s, since.Version)
	if err != nil {
		return err
	}
	files, _ := s.Files(ctx) // they have been read
	c := b.graph.newCatalog()
	c.tables[plan.name] = &engine.Table{Schema: s.Schema, Plan: func(engine.Request) (*engine.Scan, error) {
		return &engine.Scan{Rows: fewChanges, Read: func(ctx context.Context, columns []int) columnar.Stream {
			return r.table.Scanner(s).RowsWith(ctx, files, columns, set, !plan.grouped)
		}}, nil
	}}
	fd, _, err := b.newFeed(ctx, f, c)
	if err != nil {
		return err
	}
	b.key = plan.key
	if err = b.compute(ctx, []*feed{fd}); err == nil {
		err = b.checkQuarantine(ctx)
	}
	for _, change := range b.Changes {
		if err == nil {
			err = b.deleteOthers(change, keys)
		}
	}
	return err
}

// checkQuarantine refuses a key that is to be replaced and has several rows there, each of which would become a copy of the new one.
func (b *batch) checkQuarantine(ctx context.Context) error {
	s, c := b.Stored[stream.QuarantineSuffix], b.Changes[stream.QuarantineSuffix]
	if s == nil || c == nil || c.Rows == 0 {
		return nil
	}
	replaced, _, err := keysOf(c.Spool, c.Key)
	if err != nil {
		return err
	}
	columns, err := s.Schema.FindAll(c.Key)
	if err != nil {
		return err
	}
	stored, err := b.Tables[stream.QuarantineSuffix].Rows(ctx, s)
	if err != nil {
		return err
	}
	planned, err := stored.Plan(engine.Request{Columns: columns})
	if err != nil {
		return err
	}
	met := map[string]bool{}
	return planned.Read(ctx, columns).Each(func(some columnar.Batch) error {
		for row, view := 0, some.View(s.Schema.Select(columns)); row < some.Rows; row++ {
			if key := string(view.AppendKey(nil, row, columnar.SQLEqual)); met[key] {
				return errRepeatedKey(c.Key, view.Show(row))
			} else if replaced[key] {
				met[key] = true
			}
		}
		return nil
	})
}

// deleteOthers adds a delete for each of some keys that a change has no row for. It refuses a key that has two.
func (b *batch) deleteOthers(c *stream.Change, keys columnar.Stream) error {
	present, columns, err := keysOf(c.Spool, c.Key)
	if err != nil {
		return err
	}
	keySchema, own := c.Schema.Select(columns), types.StructOf(c.Schema.Fields[:len(c.Schema.Fields)-1]...)
	if keys, err = write.Convert(keys, keySchema, b.graph.Options.TimeZone); err != nil {
		return err
	}
	absent, err := write.Convert(keys.Map(keySchema, func(some columnar.Batch) (columnar.Batch, error) {
		has, view := make([]bool, some.Rows), some.View(keySchema)
		for row := range has {
			has[row] = present[string(view.AppendKey(nil, row, columnar.SQLEqual))]
		}
		return some.Filter(keySchema, has, false)
	}), own, b.graph.Options.TimeZone)
	if err != nil {
		return err
	}
	return absent.Each(func(some columnar.Batch) error { return c.Add(stream.Flagged(some, true)) })
}

func errRepeatedKey(key []string, value string) error {
	return errs.New(errs.ErrConstraint, "its key (%s) is %s in more than one row", strings.Join(key, ", "), value)
}

func keysOf(rows *stream.Spool, key []string) (present map[string]bool, columns []int, err error) {
	if columns, err = rows.Schema.FindAll(key); err != nil {
		return nil, nil, err
	}
	present = map[string]bool{}
	return present, columns, rows.Stream().Each(func(b columnar.Batch) error {
		for row, view := 0, b.Select(columns).View(rows.Schema.Select(columns)); row < b.Rows; row++ {
			text := string(view.AppendKey(nil, row, columnar.SQLEqual))
			if present[text] {
				return errRepeatedKey(key, view.Show(row))
			}
			present[text] = true
		}
		return nil
	})
}
