package write

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/internal/variant"
)

// settler returns what gives a column's values the form in which a table holds them, or nil if they have it already.
// It pads CHARs, holds text to its length, and refuses malformed variants.
func settler(t *types.Type, path []string) expr.ArrayFunc {
	switch {
	case t.Length > 0:
		return func(a arrow.Array, live columnar.Validity) (arrow.Array, error) { return fitLength(t, path, a, live) }
	case t.Kind == types.Variant:
		return func(a arrow.Array, live columnar.Validity) (arrow.Array, error) {
			return a, checkVariants(path, a, live)
		}
	case !t.HasLengths() && !t.Contains(types.Variant):
		return nil
	}
	parts := make([]expr.Part, len(t.Fields))
	for i, f := range t.Fields {
		if parts[i] = (expr.Part{Source: i, Convert: settler(f.Type, append(slices.Clip(path), f.Name))}); parts[i].Convert == nil {
			parts[i].Convert = func(a arrow.Array, _ columnar.Validity) (arrow.Array, error) { return a, nil }
		}
	}
	return expr.Rebuild(t, parts)
}

// fitLength drops spaces beyond the length, as Spark does.
func fitLength(t *types.Type, path []string, a arrow.Array, live columnar.Validity) (arrow.Array, error) {
	view, out := columnar.ViewOf(t, a), columnar.NewBuilder(t)
	for row := range a.Len() {
		v := view.Value(row)
		switch excess := utf8.RuneCountInString(v.Text) - t.Length; {
		case !v.Valid || !live.At(row):
		case excess > len(v.Text)-len(strings.TrimRight(v.Text, " ")):
			return nil, errs.New(errs.ErrConstraint, "column %s is a %s, so %s is too long for it", types.QuotePath(path), t, literal.Quote(v.Text))
		case excess > 0:
			v.Text = v.Text[:len(v.Text)-excess]
		case t.Padded && out.Size()-excess > columnar.MaxOffset:
			return nil, columnar.ErrTooLarge
		case t.Padded:
			v.Text += strings.Repeat(" ", -excess)
		}
		out.Append(v)
	}
	return out.Finish()
}

func checkVariants(path []string, a arrow.Array, live columnar.Validity) error {
	if err := variant.CheckAll(a, live); err != nil {
		return errs.New(errs.ErrSchema, "column %s: %s", types.QuotePath(path), err.Error())
	}
	return nil
}

// emptyAsNull reports whether it has changed anything.
func emptyAsNull(t *types.Type, a arrow.Array) (arrow.Array, bool) {
	offsets, valid, changed := columnar.Offsets(a), columnar.ValidityOf(a).Filled(a.Len()), false
	for i := range valid {
		if valid[i] && offsets[i] == offsets[i+1] {
			valid[i], changed = false, true
		}
	}
	if !changed {
		return a, false
	}
	return columnar.WithValidity(t, a, valid), true
}
