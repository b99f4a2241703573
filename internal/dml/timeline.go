package dml

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// event is a row of the historian's schema.
type event = columnar.Row

// version is a span of time in which a key had the same values.
type version struct {
	// first and last gave those values, and values is one that holds them.
	first, last, values event
	// stored is the start of the row that the version is stored as, if any, and base has the columns that the source lacks.
	stored, base event
}

// instant is the events of one key at one time.
type instant struct{ end, stored, given event }

// timeline replays sorted events, and holds only those of one instant and the version that is open.
type timeline struct {
	*historian
	open *version
	// sawSource says that the source has had a row for the current key.
	sawSource bool
	// compared are the columns whose change starts a version. If they are all there is, a stored row is like a given one.
	compared []int
	complete bool
	versions *versionWriter
	a, b     []byte
}

func newTimeline(h *historian) *timeline {
	t := &timeline{historian: h, complete: true, versions: newVersionWriter(h)}
	for c, s := range h.set {
		switch {
		case c == h.start || c == h.end || slices.Contains(h.sequence, c) || slices.Contains(h.rules.Generated(), c):
		case s != nil:
			t.compared, t.complete = append(t.compared, c), t.complete && !s.keepsSome()
		case !slices.Contains(h.rules.Identities(), c):
			t.complete = false
		}
	}
	return t
}

func exists(e event) bool { return e.View != nil }

func (t *timeline) replay(events columnar.Stream) error {
	var now instant
	var last event
	err := events.EachRow(func(e event) (err error) {
		if sameKey := exists(last) && e.Equal(eventKey, last); !sameKey || !e.Equal(eventTime, last) {
			if err, now = t.apply(now), (instant{}); err == nil && !sameKey {
				err = t.endKey()
			}
		}
		last = e
		return cmp.Or(err, t.gather(&now, e))
	})
	if err == nil {
		err = t.apply(now)
	}
	if err == nil {
		err = t.endKey()
	}
	if err != nil {
		return err
	}
	return t.versions.flush()
}

func (t *timeline) gather(now *instant, e event) error {
	switch kind := e.Int(eventKind); {
	case kind == ended:
		now.end = e
	case kind < upserted && exists(now.stored):
		return errs.New(errs.ErrConstraint, "the table has two versions of one key at one time (%s)", t.describe(e))
	case kind < upserted && t.sawSource && len(t.sequence) == 0:
		return errs.New(errs.ErrConstraint, "the clock is behind the start of the current version (%s)", t.describe(e))
	case kind < upserted:
		now.stored = e
	case exists(now.given) && (kind != now.given.Int(eventKind) || kind == upserted && (!t.same(now.given, e) || !t.same(e, now.given))):
		return t.refuseTie([]int64{now.given.Int(eventOrigin), e.Int(eventOrigin)})
	case exists(now.stored) && (kind == removed || !t.same(now.stored, e)), !exists(now.stored) && exists(now.end) && kind == upserted:
		return errs.New(errs.ErrConstraint, "row %d of the input differs from what the table has for the same key and sequence (%s), so it is unclear which is newer",
			e.Int(eventOrigin)+1, t.describe(e))
	default:
		now.given, t.sawSource = e, true
	}
	return nil
}

func (t *timeline) describe(e event) string {
	return e.Field(eventKey).View.Show(e.Index) + " at " + e.Field(eventTime).View.Show(e.Index)
}

// same reports whether a newer event would leave an older one's values as they are.
func (t *timeline) same(older, newer event) bool {
	return !slices.ContainsFunc(t.compared, func(c int) bool {
		return t.alters(t.set[c].given, older.Field(eventRow).Field(c), newer.Field(eventRow).Field(c))
	})
}

// alters reports whether overlay would change a value. The newer one is the zero Row within a NULL struct.
func (t *timeline) alters(given *types.Type, older, newer columnar.Row) bool {
	had, has := older.View.Valid.At(older.Index), exists(newer) && newer.View.Valid.At(newer.Index)
	if typ := older.View.Type; had && types.LacksFields(given, typ) {
		return slices.ContainsFunc(given.Fields, func(f types.Field) bool {
			var field columnar.Row
			if has {
				field = newer.Field(typ.Index(f.Name))
			}
			return t.alters(f.Type, older.Field(typ.Index(f.Name)), field)
		})
	}
	if !had || !has {
		return had != has
	}
	t.a, t.b = older.View.AppendKey(t.a[:0], older.Index, columnar.Identical), newer.View.AppendKey(t.b[:0], newer.Index, columnar.Identical)
	return !bytes.Equal(t.a, t.b)
}

func (t *timeline) apply(now instant) error {
	e := cmp.Or(now.stored, now.given, now.end)
	if !exists(e) {
		return nil
	}
	open, next := t.open, &version{first: e, last: e, values: e, base: e}
	switch kind := e.Int(eventKind); kind {
	case ended, removed:
		next = nil
	case upserted:
		if next.base = (event{}); open == nil {
			break
		}
		if next.base = open.base; t.same(open.values, e) {
			if len(t.sequence) > 0 {
				open.last = e
			}
			return nil
		}
	case confirmed:
		if open != nil && (exists(open.stored) && open.stored.Equal(eventOrigin, e) || t.complete && t.same(open.values, e)) {
			open.last = e
			return nil
		}
	default:
		if next.stored = e; open != nil && !exists(open.stored) && t.complete && t.same(open.values, e) { // it began earlier than was known
			next.first, t.open = open.first, nil
		}
	}
	err := t.close(e.Field(eventTime))
	t.open = next
	return err
}

func (t *timeline) endKey() error {
	var end columnar.Row
	if t.spec.DeleteMissing && !t.sawSource && t.open != nil {
		end = columnar.Row{View: columnar.ViewOf(t.time, t.clock)}
		if start := t.open.first.Field(eventTime); start.View.Compare(start.Index, end.View, 0) >= 0 {
			return errs.New(errs.ErrConstraint, "the clock is behind the start of the current version (%s)", t.describe(t.open.first))
		}
	}
	t.sawSource = false
	return t.close(end)
}

// close stores the open version with an end, or none, unless it is stored so already.
func (t *timeline) close(end columnar.Row) error {
	v := t.open
	if t.open = nil; v == nil {
		return nil
	}
	if s := v.stored; s == v.first && v.last.Int(eventKind) < upserted && v.last.Int(eventKind) != startedAndConfirmed && s.Equal(eventOrigin, v.last) {
		if old := s.Field(eventRow).Field(t.end); !exists(end) && !old.View.Valid.At(old.Index) || exists(end) && old.View.Equal(old.Index, end.View, end.Index) {
			return nil
		}
	}
	return t.versions.add(v, end)
}
