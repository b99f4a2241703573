package dml

import (
	"cmp"
	"slices"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/types"
)

// The columns of a version that is to be written.
const (
	versionOrigin = iota
	versionBase
	versionValues
	versionStart
	versionEnd
	versionSequence
)

// versionWriter gathers versions into batches. A row of its scope is a version's base, and then its values.
type versionWriter struct {
	*historian
	// A version is stored already, or else follows one that is, or else is the first of its key.
	stored, following, first pendingVersions
}

type pendingVersions struct {
	step *step
	rows *columnar.Builder
}

func newVersionWriter(h *historian) *versionWriter {
	row := h.schema.Fields[eventRow].Type
	scope, schema := types.Tuple(slices.Concat(row.Parts(), row.Parts())...), types.Tuple(long, row, row, h.time, h.time, h.time)
	given, inherited := make([]*setter, len(h.set)), make([]*setter, len(h.set))
	for c, s := range h.set {
		t := row.Fields[c].Type
		switch {
		case slices.Contains(h.rules.Generated(), c):
		case s != nil || c == h.start || c == h.end:
			if given[c] = (&setter{typ: t, value: expr.Column(scope, len(row.Fields)+c)}); s != nil {
				given[c].given = s.given
			}
			inherited[c] = given[c]
		case !slices.Contains(h.rules.Identities(), c):
			inherited[c] = &setter{typ: t, value: expr.Column(scope, c)}
		}
	}
	pending := func(action Action, set []*setter) pendingVersions {
		return pendingVersions{&step{action: action, set: set}, columnar.NewBuilder(schema)}
	}
	return &versionWriter{h, pending(Update, given), pending(Insert, inherited), pending(Insert, given)}
}

func (w *versionWriter) add(v *version, end columnar.Row) error {
	var base columnar.Row
	pending, sequence := w.first, v.last.Field(eventTime)
	if exists(v.base) {
		pending, base = w.following, v.base.Field(eventRow)
	}
	if exists(v.stored) {
		pending = w.stored
	}
	if v.last.Int(eventKind) == started {
		sequence = v.last.Field(eventSequence)
	}
	for i, value := range []columnar.Row{cmp.Or(v.stored, v.first).Field(eventOrigin), base, v.values.Field(eventRow), v.first.Field(eventTime), end, sequence} {
		pending.rows.Children[i].AppendRow(value)
	}
	pending.rows.EndNested()
	return pending.rows.EmitIfFull(func(b columnar.Batch) error { return w.write(pending.step, b) })
}

func (w *versionWriter) flush() error {
	for _, pending := range []pendingVersions{w.stored, w.following, w.first} {
		if err := pending.rows.Emit(func(b columnar.Batch) error { return w.write(pending.step, b) }); err != nil {
			return err
		}
	}
	return nil
}

func (w *versionWriter) write(st *step, b columnar.Batch) error {
	values := columnar.Children(b.Columns[versionValues])
	values[w.start], values[w.end] = b.Columns[versionStart], b.Columns[versionEnd]
	for i, c := range w.sequence {
		if values[c] = b.Columns[versionSequence]; len(w.sequence) > 1 {
			values[c] = columnar.Field(w.time, values[c], i)
		}
	}
	rows := columnar.Batch{Rows: b.Rows, Columns: columnar.Children(b.Columns[versionBase])}.With(values...)
	e, err := w.fire(st, rowSet{Batch: rows, ids: columnar.Values[int64](b.Columns[versionOrigin])})
	if err != nil {
		return err
	}
	return w.recordOne(e)
}
