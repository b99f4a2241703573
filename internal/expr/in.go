package expr

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/types"
)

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
	return perValue(boolean, subject, func(v types.Value) (types.Value, error) {
		next := set.atLeast(v)
		found := next.Valid && types.Compare(set.typ.Kind, next, v) == 0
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
	return joined(opOr, tests), nil
}

// joined is AND or OR of any number of conditions, as a tree of little depth.
func joined(which op, tests []*node) *node {
	if half := len(tests) / 2; half > 0 {
		return logical(which, joined(which, tests[:half]), joined(which, tests[half:]))
	}
	return tests[0]
}
