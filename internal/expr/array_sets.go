package expr

import (
	"cmp"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/types"
)

// onSets makes a function of one or two arrays that ignores repeats. A nil result type means the arrays'.
func onSets(count int, result *types.Type, f func(a, b []cell, out output) error) function {
	return arrayOrNull(function{count, count, func(b *binder, args []*node) (*node, error) {
		if last := args[count-1]; last.typ.Kind != types.Array || count == 2 && args[0].isNullConstant() && elementType(args[0]).Kind == types.Void {
			return nil, errors.New("expected two arrays")
		}
		args, t, err := b.unifyWithoutText(args)
		if err != nil {
			return nil, err
		}
		for i, arg := range args {
			args[i] = withOneZero(arg)
		}
		return perCell(count, cmp.Or(result, t), args, func(args []cell, out output) error {
			return f(args[0].parts(0), args[count-1].parts(0), out)
		}), checkOrdered(t)
	}})
}

// withOneZero turns -0.0 into 0.0 at any depth, as Spark does in sets and in the keys of most maps.
func withOneZero(n *node) *node {
	if !n.typ.Contains(types.Float) && !n.typ.Contains(types.Double) {
		return n
	}
	convert := oneZero(n.typ)
	return strict(n.typ, []*node{n}, func(o operands) (arrow.Array, error) { return convert(o.args[0], nil) })
}

func oneZero(t *types.Type) ArrayFunc {
	if t.Kind.IsFloat() {
		return eachValue(t, t, func(v types.Value) (types.Value, error) { return okFloat(v.Float + 0) })
	}
	if !t.Kind.IsContainer() {
		return widening(t, t)
	}
	parts := make([]Part, len(t.Fields))
	for i, f := range t.Fields {
		parts[i] = Part{i, oneZero(f.Type)}
	}
	return Rebuild(t, parts)
}

// cellSet holds values, among which NULL equals NULL.
type cellSet map[string]bool

func (c cell) key() string { return string(c.AppendKey(nil, c.at, columnar.SQLEqual)) }

// add reports whether the value is new.
func (s cellSet) add(c cell) bool {
	before := len(s)
	s[c.key()] = true
	return len(s) > before
}

func distinct(elements []cell) []cell {
	seen := cellSet{}
	return slices.DeleteFunc(elements, func(c cell) bool { return !seen.add(c) })
}

// among returns the distinct elements that are, or else are not, also among the others.
func among(elements, others []cell, want bool) []cell {
	set := cellSet{}
	for _, c := range others {
		set.add(c)
	}
	return slices.DeleteFunc(distinct(elements), func(c cell) bool { return set[c.key()] != want })
}

func putOverlap(a, b []cell, out output) error {
	unsure := len(a) > 0 && len(b) > 0 && (slices.ContainsFunc(a, cell.isNull) || slices.ContainsFunc(b, cell.isNull))
	shared := len(among(slices.DeleteFunc(a, cell.isNull), b, true)) > 0
	if !shared && unsure {
		return out.null()
	}
	return out.put(types.BoolValue(shared))
}

// bindArraySort puts NULL last, where sort_array puts it first.
func bindArraySort(b *binder, args []*node) (*node, error) {
	if len(args) > 1 {
		return nil, errNot("a lambda", args[1])
	}
	n, err := exactlyArray(rearranging(func(elements []cell) []cell {
		slices.SortStableFunc(elements, func(a, b cell) int { return cmp.Or(one(a.isNull())-one(b.isNull()), a.compare(b)) })
		return elements
	})).bind(b, args)
	return n, errors.Join(err, checkOrdered(args[0].typ))
}
