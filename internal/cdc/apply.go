package cdc

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/scan"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/internal/write"
)

// Table is one as it was before a batch.
type Table struct {
	scan.Scanner
	Files []*protocol.Add
}

// Apply emits the changes to the target and to the state. Either table may be nil, and so may toTarget if that change
// is not wanted. Each change has a last column that marks a delete.
func (a *Applier) Apply(ctx context.Context, target, state *Table, toTarget, toState func(columnar.Batch) error) error {
	f := newFolder(&a.Spec, &a.gaps, toTarget, toState)
	if state != nil {
		stored, err := a.storedTruncations(ctx, state)
		if err != nil {
			return err
		}
		a.truncations = append(stored, a.truncations...)
	}
	if err := f.takeTruncations(columnar.StreamOf(a.eventSchema(), a.truncations...)); err != nil {
		return err
	}
	truncates := slices.ContainsFunc(f.truncations, f.isGiven)
	if state != nil {
		if err := a.addStored(ctx, state, truncates); err != nil {
			return err
		}
	}
	if target != nil && toTarget != nil && a.isThin() {
		if err := a.addRows(ctx, target, truncates && a.Adopts); err != nil {
			return err
		}
	}
	return f.foldAll(a.events.Sorted(ctx))
}

// asEvents returns rows of the state in the schema of events.
func (a *Applier) asEvents(rows columnar.Stream) (columnar.Stream, error) {
	return write.Convert(rows, a.eventSchema(), a.env.Zone)
}

// wanted leaves out the state's columns that the target has dropped.
func (a *Applier) wanted(state *Table) []int {
	schema, events := state.Table.Schema, a.eventSchema()
	return slices.DeleteFunc(schema.All(), func(c int) bool { return events.Index(schema.Fields[c].Name) < 0 })
}

func (a *Applier) storedTruncations(ctx context.Context, state *Table) ([]columnar.Batch, error) {
	truncates, err := expr.Condition(fmt.Sprint(kindColumn, " = ", Truncate), state.Table.Schema, expr.Env{})
	if err != nil {
		return nil, err
	}
	pruned, err := state.Prune(state.Files, truncates)
	if err != nil {
		return nil, err
	}
	rows, err := a.asEvents(state.Rows(ctx, pruned.Files, a.wanted(state), truncates))
	if err != nil {
		return nil, err
	}
	return rows.Collect()
}

// keySet returns an empty one of a table's keys.
func (a *Applier) keySet(t *Table, count int64) (*scan.KeySet, error) {
	columns, err := t.Table.Schema.FindAll(a.Values.Select(a.Keys).Names())
	var keys []*expr.Expr
	for _, c := range columns {
		keys = append(keys, expr.Column(t.Table.Schema, c))
	}
	return t.NewKeySet(keys, count), cmp.Or(err, a.CheckKey(t.Table.Schema))
}

// CheckKey refuses a table that does not have the key as it is.
func (s *Spec) CheckKey(table *types.Type) error {
	columns, err := table.FindAll(s.Values.Select(s.Keys).Names())
	if err == nil && !table.Select(columns).Bare().AsNullable().Equal(s.Values.Select(s.Keys)) {
		err = errs.New(errs.ErrSchema, "the key has other types in the table than in its state; change them in both")
	}
	return err
}

// addStored takes in the stored events of the batch's keys, or of all.
func (a *Applier) addStored(ctx context.Context, state *Table, all bool) error {
	columns := a.wanted(state)
	if all {
		return a.addEvents(state.Rows(ctx, state.Files, columns, nil))
	}
	set, err := a.keySet(state, a.count)
	for i := 0; err == nil && i < a.keys.Len(); i++ {
		var keys columnar.Batch
		if keys, err = a.keys.Read(i, a.Values.Select(a.Keys).All()); err == nil {
			set.Add(keys)
		}
	}
	if err != nil {
		return err
	}
	return a.addEvents(state.RowsWith(ctx, state.Files, columns, set, true))
}

// addRows takes in the target's rows that may have to fill a gap, or all, as upserts without a sequence.
func (a *Applier) addRows(ctx context.Context, target *Table, all bool) error {
	needed, schema := a.gaps.needed(), target.Table.Schema
	if !all && len(needed) == 0 {
		return nil
	}
	columns := slices.DeleteFunc(schema.All(), func(c int) bool { return a.Values.Index(schema.Fields[c].Name) < 0 })
	rows := target.Rows(ctx, target.Files, columns, nil)
	if !all {
		keys := columnar.NewBuilder(a.Values.Select(a.Keys))
		for _, key := range needed {
			keys.AppendRow(key)
		}
		set, err := a.keySet(target, int64(len(needed)))
		if err == nil {
			err = keys.Emit(func(b columnar.Batch) error { set.Add(b); return nil })
		}
		if err != nil {
			return err
		}
		rows = target.RowsWith(ctx, target.Files, columns, set, true)
	}
	kind := a.eventSchema().Fields[len(a.Values.Fields)+kindField]
	return a.addEvents(rows.Map(types.StructOf(append(slices.Clip(rows.Schema.Fields), kind)...), func(b columnar.Batch) (columnar.Batch, error) {
		return b.With(columnar.FromValues(kind.Type, slices.Repeat([]Kind{Upsert}, b.Rows), nil)), nil
	}))
}

func (a *Applier) addEvents(stored columnar.Stream) error {
	stored, err := a.asEvents(stored)
	if err != nil {
		return err
	}
	return stored.Each(func(b columnar.Batch) error {
		b.Lease = nil
		return a.events.Add(b)
	})
}
