package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/types"
)

// orders is a set of ways in which two values can stand to each other.
type orders uint8

const (
	less orders = 1 << iota
	equal
	greater
)

// compareRows marks the rows where the two sides stand in one of the accepted orders.
func compareRows(t *types.Type, left, right arrow.Array, rows int, accepts orders) []bool {
	out := make([]bool, rows)
	result := [3]bool{accepts&less != 0, accepts&equal != 0, accepts&greater != 0}
	ls, rs := stride(left.Len()), stride(right.Len())
	switch {
	case t.Kind == types.Void:
	case t.Kind.IsNested():
		l, r := columnar.ViewOf(t, left), columnar.ViewOf(t, right)
		for i := range out {
			out[i] = result[1+max(-1, min(1, l.Compare(i&ls, r, i&rs)))]
		}
	case t.Kind.IsText():
		l, r := columnar.TextOf(left), columnar.TextOf(right)
		for i := range out {
			out[i] = result[1+strings.Compare(l.At(i&ls), r.At(i&rs))]
		}
	case t.Kind.IsFloat():
		l, r := columnar.Floats(left), columnar.Floats(right)
		for i := range out {
			out[i] = result[1+types.CompareFloats(l[i&ls], r[i&rs])]
		}
	case t.Kind == types.Decimal:
		l, r := columnar.Decimals(left), columnar.Decimals(right)
		for i := range out {
			out[i] = result[1+l[i&ls].Cmp(r[i&rs])]
		}
	default:
		l, r := columnar.Ints(left), columnar.Ints(right)
		for i := range out {
			a, b := l[i&ls], r[i&rs]
			out[i] = result[one(a >= b)+one(a > b)]
		}
	}
	return out
}

// one compiles to no branch.
func one(flag bool) int {
	if flag {
		return 1
	}
	return 0
}

// comparable unifies arguments that must have an order.
func (b *binder) comparable(args []*node) ([]*node, *types.Type, error) {
	args, err := exactNumerals(padChars(args))
	if err != nil {
		return nil, nil, err
	}
	if first := args[0].typ; first.Kind.IsContainer() && !slices.ContainsFunc(args, func(arg *node) bool { return !types.SameLayout(arg.typ, first) }) {
		return args, first, checkOrdered(first) // the names of fields do not matter
	}
	args, t, err := b.unify(args)
	if err != nil {
		return nil, nil, err
	}
	return args, t, checkOrdered(t)
}

func checkOrdered(t *types.Type) error {
	if t.Contains(types.Map) || t.Contains(types.Variant) {
		return fmt.Errorf("values of type %s cannot be compared", t)
	}
	return nil
}

// bindExtreme makes greatest or least, which pass over NULL.
func bindExtreme(sign int) bindFunc {
	return func(b *binder, args []*node) (*node, error) {
		args, t, err := b.unifyWithoutText(args)
		if err != nil {
			return nil, err
		}
		return perCell(0, t, args, func(args []cell, out output) error { return putExtreme(args, sign, out) }), checkOrdered(t)
	}
}

func putExtreme(values []cell, sign int, out output) error {
	if len(values) == 0 {
		return out.null()
	}
	best := values[0]
	for _, c := range values[1:] {
		if !c.isNull() && (best.isNull() || c.compare(best)*sign > 0) {
			best = c
		}
	}
	return out.copy(best)
}

func bindComparison(accepts orders) bindFunc {
	return func(b *binder, args []*node) (*node, error) {
		args, t, err := b.comparable(narrowLiterals(args))
		if err != nil {
			return nil, err
		}
		return comparison(t, args, accepts), nil
	}
}

func comparison(t *types.Type, args []*node, accepts orders) *node {
	return strict(boolean, args, func(o operands) (arrow.Array, error) {
		return columnar.FromBools(compareRows(t, o.args[0], o.args[1], o.rows, accepts), o.valid), nil
	}).marked(opCompare, func(n *node) { n.accepts = accepts })
}

func bindNullSafeEqual(b *binder, args []*node) (*node, error) {
	args, t, err := b.comparable(narrowLiterals(args))
	if err != nil {
		return nil, err
	}
	return fold(&node{op: opNullSafeEqual, typ: boolean, args: args, eval: func(s scope) (arrow.Array, error) {
		left, err := args[0].eval(s)
		if err != nil {
			return nil, err
		}
		right, err := args[1].eval(s)
		if err != nil {
			return nil, err
		}
		same := compareRows(t, left, right, s.Rows, equal)
		l, r := validityOf(left, s.Rows), validityOf(right, s.Rows)
		for i := range same {
			same[i] = l.At(i) == r.At(i) && (same[i] || !l.At(i))
		}
		return columnar.FromBools(same, nil), nil
	}}), nil
}

func bindBetween(b *binder, args []*node) (*node, error) {
	above, err := bindComparison(greater|equal)(b, args[:2])
	if err != nil {
		return nil, err
	}
	below, err := bindComparison(less|equal)(b, []*node{args[0], args[2]})
	if err != nil {
		return nil, err
	}
	return logical(opAnd, above, below), nil
}

// IdentityFunction gives bytes that are equal only for the very same value, of any type. It is for Tarn's own use.
const IdentityFunction = "_identity_of"

func bindIdentity(_ *binder, args []*node) (*node, error) {
	return perCell(1, types.Of(aBinary), args, func(args []cell, out output) error {
		return out.put(types.TextValue(columnar.AsString(args[0].AppendKey(nil, args[0].at, columnar.Identical))))
	}), nil
}
