package expr

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

var lambdaFunctions = library{
	"transform": overElements(false, func(_, body *node) *types.Type { return types.ArrayOf(body.typ, true) }, func(_, results cell, out output) error {
		return out.copy(results)
	}),
	"filter": overElements(true, func(list, _ *node) *types.Type { return list.typ }, putKept),
	"exists": quantifier(true),
	"forall": quantifier(false),

	"array_sort":       {1, 2, bindArraySort},
	"aggregate":        {3, 4, bindAggregate},
	"reduce":           {3, 4, bindAggregate},
	"zip_with":         {3, 3, bindZipWith},
	"map_filter":       overElements(true, func(entries, _ *node) *types.Type { return entries.typ }, putKept),
	"transform_keys":   {2, 2, bindTransformKeys},
	"transform_values": overElements(false, func(entries, body *node) *types.Type { return types.MapOf(elementType(entries), body.typ, true) }, putWithValues),
}

// lambdaVariables returns the types of the variables of a lambda that follows some arguments, and how many of them it must name.
func lambdaVariables(function string, before []*node) (variables []*types.Type, least int, err error) {
	kind, containers, place := types.Array, 1, 1
	switch function {
	case "array_sort":
		return nil, 0, errs.New(errs.ErrUnsupported, "array_sort is not supported with a comparator")
	case "map_filter", "transform_keys", "transform_values":
		kind = types.Map
	case "zip_with":
		containers, place = 2, 2
	case "aggregate", "reduce":
		place = max(2, len(before))
	}
	if len(before) != place || before[containers-1].op == opLambda {
		return nil, 0, errors.New(function + " takes no lambda here")
	}
	for _, container := range before[:containers] {
		if container.typ.Kind != kind {
			return nil, 0, errNot(map[types.Kind]string{types.Array: "an array", types.Map: "a map"}[kind]+" before the lambda", container)
		}
		for _, f := range container.typ.Fields {
			variables = append(variables, f.Type)
		}
	}
	switch function {
	case "transform", "filter":
		return append(variables, types.Of(anInt)), 1, nil
	case "aggregate", "reduce": // whose second lambda takes only the total
		variables = []*types.Type{before[1].typ.AsNullable(), variables[0]}[:1+one(place == 2)]
	}
	return variables, len(variables), nil
}

// putKept filters an array or a map.
func putKept(container, results cell, out output) error {
	defer out.EndNested()
	for i, result := range results.parts(0) {
		for child := range len(out.Children) * one(result.value().Int != 0) {
			if err := out.child(child).copy(container.part(child, i)); err != nil {
				return err
			}
		}
	}
	return nil
}

func putWithValues(entries, results cell, out output) error {
	defer out.EndNested()
	return errors.Join(out.child(0).copy(entries.parts(0)...), out.child(1).copy(results.parts(0)...))
}

func bindTransformKeys(b *binder, args []*node) (*node, error) {
	c, err := b.closure(args[0], args[1], false)
	if err != nil {
		return nil, err
	}
	return c.node(types.MapOf(c.body.typ, c.list.typ.Fields[1].Type, true), c.all, func(entries, results cell, out output) error {
		return putMap(results.parts(0), entries.parts(1), out)
	}), checkOrdered(c.body.typ)
}

func bindZipWith(b *binder, args []*node) (*node, error) {
	pairs, err := zipped(args[:2], []string{"left", "right"})
	if err != nil {
		return nil, err
	}
	c, err := b.closure(pairs, args[2], false)
	if err != nil {
		return nil, err
	}
	c.takesFields = true
	return c.node(types.ArrayOf(c.body.typ, true), c.all, func(_, results cell, out output) error { return out.copy(results) }), nil
}

func overElements(isTest bool, result func(list, body *node) *types.Type, combine func(list, results cell, out output) error) function {
	return function{2, 2, func(b *binder, args []*node) (*node, error) {
		c, err := b.closure(args[0], args[1], isTest)
		if err != nil {
			return nil, err
		}
		return c.node(result(c.list, c.body), c.all, combine), nil
	}}
}

// quantifier makes exists or forall, whose answer is the decisive value once an element gives that.
func quantifier(decisive bool) function {
	want := types.BoolValue(decisive)
	return function{2, 2, func(b *binder, args []*node) (*node, error) {
		c, err := b.closure(args[0], args[1], true)
		if err != nil {
			return nil, err
		}
		return c.node(boolean, c.until(decisive), func(_, results cell, out output) error {
			answer := types.BoolValue(!decisive)
			for _, result := range results.parts(0) {
				if result.value() == want {
					return out.put(want)
				} else if result.isNull() {
					answer = types.Value{}
				}
			}
			return out.put(answer)
		}), nil
	}}
}

// until raises no error from an element after a decisive one. It tries them all
// at once, and only if that fails goes through them one position at a time.
func (c closure) until(decisive bool) elementsFunc {
	return func(inner scope, offsets []int32) (arrow.Array, error) {
		if results, err := c.body.evalRows(inner); err == nil {
			return results, nil
		}
		values, valid := make([]bool, inner.Rows), make(columnar.Validity, inner.Rows)
		turn := make(columnar.Validity, inner.Rows)
		for row, start := range offsets[:len(offsets)-1] {
			if start < offsets[row+1] {
				turn[start] = inner.live.At(int(start))
			}
		}
		indexes := columnar.Values[int32](inner.variables[c.outer+1])
		for slices.Contains(turn, true) {
			if err := inner.spend((inner.Rows + 256) * (1 + c.body.tally().operations)); err != nil {
				return nil, err
			}
			results, err := c.body.evalRows(inner.only(turn))
			if err != nil {
				return nil, err
			}
			view, next := columnar.ViewOf(boolean, results), make(columnar.Validity, inner.Rows)
			for at := range turn {
				if v := view.Value(at); turn[at] {
					values[at], valid[at] = v.Int != 0, v.Valid
					if at+1 < inner.Rows && indexes[at+1] > 0 {
						next[at+1] = v != types.BoolValue(decisive)
					}
				}
			}
			turn = next
		}
		return columnar.FromBools(values, valid), nil
	}
}
