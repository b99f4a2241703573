package cdc

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/sparksql"
	"github.com/tarn/tarn/internal/spill"
	"github.com/tarn/tarn/internal/types"
)

// Applier takes a batch's events, and then gives the changes that they make. It must be closed.
type Applier struct {
	Spec
	env         *env.Env
	events      *spill.Sorter
	keys        *spill.Store
	count       int64
	hash        *expr.Expr
	gaps        gaps
	truncations []columnar.Batch
}

// New returns one without events.
func New(spec Spec, e *env.Env) *Applier {
	n := len(spec.Values.Fields)
	order := append(slices.Clone(spec.Keys), n+sequenceField, n+tieField, n+kindField, n+hashField)
	return &Applier{
		Spec: spec, env: e, events: spill.NewSorter(spec.eventSchema(), order, e.Pool, e.Memory/4, e.TempDir),
		keys: spill.NewStore(spec.Values.Select(spec.Keys), e.Pool, e.Memory/16, e.TempDir), gaps: gaps{sources: map[int64]columnar.Row{}},
	}
}

// Close frees the events.
func (a *Applier) Close() {
	a.events.Close()
	a.keys.Close()
}

// Events say what some rows do.
type Events struct {
	Sequence arrow.Array
	Kinds    []Kind
	// Ties, if set, are BIGINTs that order the events of one sequence, and which no history shows.
	Ties arrow.Array
	// Gaps has one for each, or none.
	Gaps []Gap
}

// Add takes events. Of a delete only the key counts, and of a truncation not even that.
func (a *Applier) Add(values columnar.Batch, e Events) (err error) {
	sequence, kinds := e.Sequence, e.Kinds
	if e.Ties == nil {
		e.Ties = columnar.Nulls(types.Of(types.Long), values.Rows)
	}
	isUpsert, hasKey, truncates := make(columnar.Validity, values.Rows), make(columnar.Validity, values.Rows), make([]bool, values.Rows)
	for i, kind := range kinds {
		isUpsert[i], hasKey[i], truncates[i] = kind == Upsert, kind != Truncate, kind == Truncate
	}
	if columnar.NullCount(sequence) > 0 {
		return errs.New(errs.ErrConstraint, "an event's SEQUENCE BY is NULL; drop or quarantine such rows by an expectation")
	}
	values.Columns, values.Lease = slices.Clone(values.Columns), nil
	for c, f := range a.Values.Fields {
		kept := isUpsert
		if slices.Contains(a.Keys, c) {
			kept = hasKey
		}
		if slices.Contains(kept, false) {
			values.Columns[c] = columnar.WithValidity(f.Type, values.Columns[c], kept.And(columnar.ValidityOf(values.Columns[c])))
		}
	}
	if err := a.checkKeys(values, hasKey); err != nil {
		return err
	}
	hashes, err := a.hashes(values)
	if err != nil {
		return err
	}
	given := a.gaps.add(values.Select(a.Keys), a.Values.Select(a.Keys), kinds, e.Gaps)
	events := values.With(sequence, e.Ties, columnar.FromValues(types.Of(types.Byte), kinds, nil), hashes, columnar.Longs(given))
	if slices.Contains(truncates, true) {
		some, err := events.Filter(a.eventSchema(), truncates, true)
		if a.truncations = append(a.truncations, some); err == nil {
			events, err = events.Filter(a.eventSchema(), truncates, false)
		}
		if err != nil {
			return err
		}
	}
	if a.count += int64(events.Rows); events.Rows == 0 {
		return nil
	}
	return cmp.Or(a.keys.Add(events.Select(a.Keys)), a.events.Add(events))
}

// checkKeys refuses a key that is NULL throughout, under which the state keeps the last truncation.
func (a *Applier) checkKeys(values columnar.Batch, hasKey columnar.Validity) error {
	if slices.ContainsFunc(a.Keys, func(c int) bool { return columnar.NullCount(values.Columns[c]) == 0 }) {
		return nil
	}
	for row, has := range hasKey {
		if has && !slices.ContainsFunc(a.Keys, func(c int) bool { return values.Columns[c].IsValid(row) }) {
			return errs.New(errs.ErrConstraint, "an event's key is NULL; drop or quarantine such rows by an expectation")
		}
	}
	return nil
}

// hashes are by SQL, so that every engine finds the same. They do not change when the table gains a column that is NULL in them.
func (a *Applier) hashes(values columnar.Batch) (_ arrow.Array, err error) {
	if a.hash == nil {
		if a.hash, err = expr.Compile(sparksql.RowHash("", a.Values), a.Values, expr.Env{}); err != nil {
			return nil, err
		}
	}
	return a.hash.Eval(values)
}
