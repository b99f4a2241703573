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
	args, err := exactNumerals(args)
	if err != nil {
		return nil, nil, err
	}
	args, t, err := b.unify(args)
	if err == nil && t.Contains(types.Map) {
		err = fmt.Errorf("values of type %s cannot be compared", t)
	}
	return args, t, err
}

func bindComparison(accepts orders) bindFunc {
	return func(b *binder, args []*node) (*node, error) {
		args, t, err := b.comparable(narrowLiterals(args))
		if err != nil {
			return nil, err
		}
		return strict(boolean, args, func(o operands) (arrow.Array, error) {
			return columnar.FromBools(compareRows(t, o.args[0], o.args[1], o.rows, accepts), o.valid), nil
		}).marked(opCompare, func(n *node) { n.accepts = accepts }), nil
	}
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

// valueSet is the constants of an IN list.
type valueSet struct {
	typ     *types.Type
	values  *columnar.View
	order   []int32 // the values that are not null, ascending
	hasNull bool
}

func newValueSet(t *types.Type, values arrow.Array) valueSet {
	view := columnar.ViewOf(t, values)
	set := valueSet{typ: t, values: view, order: make([]int32, 0, values.Len())}
	for i := range values.Len() {
		if view.Valid.At(i) {
			set.order = append(set.order, int32(i))
		}
	}
	set.hasNull = len(set.order) < values.Len()
	slices.SortFunc(set.order, func(i, j int32) int { return view.Compare(int(i), view, int(j)) })
	return set
}

// atLeast returns the least member that is not below v, or NULL. All members are above NULL.
func (s *valueSet) atLeast(v types.Value) types.Value {
	at := 0
	if v.Valid {
		at, _ = slices.BinarySearchFunc(s.order, v, func(i int32, v types.Value) int { return types.Compare(s.typ.Kind, s.values.Value(int(i)), v) })
	}
	if at == len(s.order) {
		return types.Value{}
	}
	return s.values.Value(int(s.order[at]))
}

func memberOf(subject *node, set valueSet) *node {
	return perRow(boolean, []*node{subject}, func(args []types.Value) (types.Value, error) {
		next := set.atLeast(args[0])
		found := next.Valid && types.Compare(set.typ.Kind, next, args[0]) == 0
		if !found && set.hasNull {
			return types.Value{}, nil
		}
		return types.BoolValue(found), nil
	}).marked(opIn, func(n *node) { n.set = set })
}

func bindIn(b *binder, args []*node) (*node, error) {
	args, t, err := b.comparable(args)
	if err != nil {
		return nil, err
	}
	constants := columnar.NewBuilder(t)
	var tests []*node
	for _, item := range args[1:] {
		if item.op == opConstant && !t.Kind.IsNested() {
			constants.Append(item.value)
			continue
		}
		test, err := bindComparison(equal)(b, []*node{args[0], item})
		if err != nil {
			return nil, err
		}
		tests = append(tests, test)
	}
	if constants.Len() > 0 {
		values, err := constants.Finish()
		if err != nil {
			return nil, err
		}
		tests = slices.Insert(tests, 0, memberOf(args[0], newValueSet(t, values)))
	}
	result := tests[0]
	for _, test := range tests[1:] {
		result = logical(opOr, result, test)
	}
	return result, nil
}
