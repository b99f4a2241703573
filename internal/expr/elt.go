package expr

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// bindElt evaluates only the chosen text. It is no CASE, so that its index may be random.
func bindElt(b *binder, args []*node) (*node, error) {
	kind := aBinary
	if slices.ContainsFunc(args[1:], func(arg *node) bool { return arg.typ.Kind != aBinary }) {
		kind = aString
	}
	args, err := b.expectAll(args, anInt, kind)
	if err != nil {
		return nil, err
	}
	t := types.Of(kind)
	return fold(&node{typ: t, args: args, eval: func(s scope) (arrow.Array, error) {
		index, err := args[0].evalRows(s)
		if err != nil {
			return nil, err
		}
		s = s.only(columnar.ValidityOf(index))
		indexes, chosen := columnar.Ints(index), make([]cell, s.Rows)
		for row, i := range indexes {
			if !s.live.At(row) || chosen[row].View != nil {
				continue
			}
			if i < 1 || int(i) >= len(args) {
				return nil, errs.New(errs.ErrInvalid, "elt has no choice %d among %d; the first is 1", i, len(args)-1)
			}
			alike := make(columnar.Validity, s.Rows)
			for other := range alike {
				alike[other] = indexes[other] == i
			}
			texts, err := args[i].eval(s.only(alike))
			if err != nil {
				return nil, err
			}
			view := columnar.ViewOf(t, texts)
			for other := range alike {
				if alike[other] && s.live.At(other) {
					chosen[other] = cell{view, other & stride(texts.Len())}
				}
			}
		}
		return collect(t, chosen, s.allowance)
	}}), nil
}
