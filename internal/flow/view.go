package flow

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/join"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/stream"
)

// clockPeriod is how often a continuous run computes a view that reads the clock.
const clockPeriod = time.Minute

// staleness compares a view's inputs with those that it was computed from, and notes them in the record.
// It says why the view must be computed in full, if it must, and whether any rows have changed.
func (b *batch) staleness(ctx context.Context) (why string, changed bool, err error) {
	last := b.Journal.Last
	switch b.Inputs = map[string]stream.Mark{}; {
	case last == nil:
		why = "it is new"
	case b.Replaces:
		why = "full refresh"
	case last.Definition != b.Definition:
		why = "its definition has changed"
	}
	for _, r := range b.Flows[0].reads {
		if r == nil {
			continue
		}
		mark, s, _, err := r.look(ctx)
		if err != nil {
			return "", false, err
		}
		if b.Inputs[r.key] = mark; why != "" || mark == last.Inputs[r.key] {
			continue
		}
		if s == nil {
			why = "its files have changed"
			continue
		}
		commits, err := r.table.Since(ctx, last.Inputs[r.key], s)
		switch {
		case errors.Is(err, stream.ErrBroken):
			why = err.Error()
		case err != nil:
			return "", false, err
		case slices.ContainsFunc(commits, func(c *deltalog.Commit) bool {
			return slices.ContainsFunc(c.Actions, func(a protocol.Action) bool { return a.Metadata != nil })
		}) && !b.hasSameColumns(ctx, r, s):
			why = "the columns of " + r.key + " have changed"
		}
		changed = changed || slices.ContainsFunc(commits, stream.ChangesRows)
	}
	return why, changed || why != "", nil
}

func (b *batch) hasSameColumns(ctx context.Context, r *read, s *deltalog.Snapshot) bool {
	before, err := r.table.At(ctx, b.Journal.Last.Inputs[r.key], s)
	return err == nil && before.Metadata.SchemaString == s.Metadata.SchemaString
}

// computeView reports whether there is anything to record.
func (b *batch) computeView(ctx context.Context, r *Run) (bool, error) {
	last, f := b.Journal.Last, b.Flows[0]
	why, changed, err := b.staleness(ctx)
	switch {
	case err != nil:
		return false, err
	case !changed && b.readsClock() && (last.Time.Before(r.begun) || time.Since(last.Time) > clockPeriod):
	case !changed:
		return !maps.Equal(last.Inputs, b.Inputs), nil
	}
	if why == "" {
		if err := b.replan(ctx); err != nil {
			return false, err
		}
	}
	if why == "" && b.incremental != nil {
		// Whatever goes wrong, the full computation is right, and has the error that matters.
		err := b.computeIncrement(ctx, last.Inputs[f.reads[b.incremental.name].key])
		if b.event.Message = "incremental"; err == nil || ctx.Err() != nil {
			return true, err
		}
		b.Close()
		why, b.key, b.event = err.Error(), nil, Event{}
	}
	b.Replaces, b.event.Message = true, "in full: "+cmp.Or(why, b.Reason)
	c, err := b.bind(ctx, f)
	if err != nil {
		return false, err
	}
	fd, _, err := b.newFeed(ctx, f, c)
	if err == nil {
		err = b.compute(ctx, []*feed{fd})
	}
	if err == nil && b.Key != nil {
		err = b.checkKey(ctx)
	}
	return true, err
}

// replan decides on the tables as they are, whose columns may be newer than those that the run was checked with.
func (b *batch) replan(ctx context.Context) error {
	f := b.Flows[0]
	if _, name, _ := overOneTable(f.query); f.reads[name] == nil || f.reads[name].table == nil || len(f.reads) > 1 {
		b.incremental, b.Reason = nil, notOverOneTable
		return nil
	}
	c, err := b.bind(ctx, f)
	if err != nil {
		return err
	}
	p, err := b.graph.prepare(ctx, f, c, b.Time)
	if err != nil {
		return err
	}
	defer p.Close()
	b.incremental, b.Reason = b.planIncrement(c, f.walk(b.graph, p), p.Schema)
	return nil
}

// checkKey refuses a result in which the declared key does not tell the rows apart.
func (b *batch) checkKey(ctx context.Context) error {
	if b.spark != nil {
		return b.checkKeyOnSpark(ctx, b.Key)
	}
	rows, e := b.Changes[""].Spool, b.table.DML.Env
	columns, err := rows.Schema.FindAll(b.Key)
	if err != nil {
		return err
	}
	// Only the keys that a filter has seemed to meet before need a second look.
	schema, met, suspects := rows.Schema.Select(columns), join.NewFilter(rows.Rows, e.Memory/8), map[uint64][]string{}
	keys := rows.Stream().Map(schema, func(some columnar.Batch) (columnar.Batch, error) { return some.Select(columns), ctx.Err() })
	err = keys.Each(func(some columnar.Batch) error {
		for _, hash := range some.Hashes(schema, columnar.SQLEqual) {
			if met.Add(hash) {
				suspects[hash] = nil
			}
		}
		return nil
	})
	if err != nil || len(suspects) == 0 {
		return err
	}
	return keys.Each(func(some columnar.Batch) error {
		view := some.View(schema)
		for row, hash := range some.Hashes(schema, columnar.SQLEqual) {
			if earlier, suspect := suspects[hash]; suspect {
				key := string(view.AppendKey(nil, row, columnar.SQLEqual))
				if suspects[hash] = append(earlier, key); slices.Contains(earlier, key) {
					return errRepeatedKey(b.Key, view.Show(row))
				}
			}
		}
		return nil
	})
}
