package expr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

var arrayFunctions = library{
	"array":        {0, many, bindArray},
	"array_size":   arrayOrNull(function{1, 1, bindSize}),
	"array_min":    extremeElement(-1),
	"array_max":    extremeElement(+1),
	"array_join":   {2, 3, bindArrayJoin},
	"sort_array":   arrayOrNull(function{2, 2, bindSortArray}).optional(boolConstant(true)),
	"slice":        arrayOrNull(function{3, 3, bindSlice}),
	"sequence":     {2, 3, bindSequence},
	"array_repeat": {2, 2, bindArrayRepeat},
	"arrays_zip":   {1, many, nil}, // see binder.resolve
	"flatten":      exactlyArray(function{1, 1, bindFlatten}),

	"array_compact": rearranging(func(elements []cell) []cell { return slices.DeleteFunc(elements, cell.isNull) }),
	"array_append":  growing(func(elements []cell, added cell) []cell { return append(elements, added) }),
	"array_prepend": growing(func(elements []cell, added cell) []cell { return slices.Insert(elements, 0, added) }),

	"array_contains": seeking(boolean, func(elements []cell, wanted cell, out output) error {
		found := indexOf(elements, wanted) >= 0
		if !found && slices.ContainsFunc(elements, cell.isNull) {
			return out.null()
		}
		return out.put(types.BoolValue(found))
	}),
	"array_position": tightly(seeking(types.Of(aLong), func(elements []cell, wanted cell, out output) error {
		return out.put(types.IntValue(int64(indexOf(elements, wanted) + 1)))
	})),
	"array_remove": tightly(seeking(nil, func(elements []cell, unwanted cell, out output) error {
		return out.array(slices.DeleteFunc(elements, func(c cell) bool { return c.compare(unwanted) == 0 }))
	})),

	"array_distinct":  onSets(1, nil, func(a, _ []cell, out output) error { return out.array(distinct(a)) }),
	"array_union":     onSets(2, nil, func(a, b []cell, out output) error { return out.array(distinct(append(a, b...))) }),
	"array_intersect": onSets(2, nil, func(a, b []cell, out output) error { return out.array(among(a, b, true)) }),
	"array_except":    onSets(2, nil, func(a, b []cell, out output) error { return out.array(among(a, b, false)) }),
	"arrays_overlap":  onSets(2, boolean, putOverlap),
}

func elementType(list *node) *types.Type { return list.typ.Fields[0].Type }

func exactlyArray(f function) function {
	return function{f.least, f.most, func(b *binder, args []*node) (*node, error) {
		if args[0].typ.Kind != types.Array {
			return nil, errNot("an array", args[0])
		}
		return f.bind(b, args)
	}}
}

// arrayOrNull takes a bare NULL as an array, too.
func arrayOrNull(f function) function {
	return function{f.least, f.most, func(b *binder, args []*node) (*node, error) {
		if args[0].typ.Kind == types.Void {
			args[0] = nullConstant(types.ArrayOf(args[0].typ, true))
		}
		return exactlyArray(f).bind(b, args)
	}}
}

func bindArray(b *binder, args []*node) (*node, error) {
	args, t, err := b.unify(args)
	if err != nil {
		return nil, err
	}
	return perCell(0, types.ArrayOf(t, true), args, func(args []cell, out output) error { return out.array(args) }), nil
}

func rearranging(f func(elements []cell) []cell) function {
	return arrayOrNull(function{1, 1, func(_ *binder, args []*node) (*node, error) {
		return perCell(1, args[0].typ, args, func(args []cell, out output) error { return out.array(f(args[0].parts(0))) }), nil
	}})
}

func extremeElement(sign int) function {
	return arrayOrNull(function{1, 1, func(_ *binder, args []*node) (*node, error) {
		t := elementType(args[0])
		return perCell(1, t, args, func(args []cell, out output) error { return putExtreme(args[0].parts(0), sign, out) }), checkOrdered(t)
	}})
}

// withElement converts an array's elements, or a map's keys, and a value to the type in which they meet.
func (b *binder) withElement(container, value *node) ([]*node, error) {
	args, t, err := b.unifyWithoutText([]*node{value, nullConstant(elementType(container))})
	if err != nil {
		return nil, err
	}
	wider := types.ArrayOf(t, true)
	if container.typ.Kind == types.Map {
		wider = types.MapOf(t, container.typ.Fields[1].Type, true)
	}
	container, err = b.cast(container, wider, false)
	return []*node{container, args[0]}, err
}

// tightly refuses a value that meets the elements only in a new decimal type or by making a decimal a double.
func tightly(f function) function {
	return exactlyArray(function{f.least, f.most, func(b *binder, args []*node) (*node, error) {
		element, value := elementType(args[0]), args[1].typ
		if met := widerType(element, value); met != nil && (element.Kind == types.Decimal || value.Kind == types.Decimal) &&
			(met.Kind != types.Decimal || !met.Equal(element) && !met.Equal(value) || element.Kind == value.Kind && !element.Equal(value)) {
			return nil, fmt.Errorf("%s and %s do not mix here; cast one of them", element, value)
		}
		return f.bind(b, args)
	}})
}

func growing(f func(elements []cell, added cell) []cell) function {
	return tightly(function{2, 2, func(b *binder, args []*node) (*node, error) {
		args, err := b.withElement(args[0], args[1])
		if err != nil {
			return nil, err
		}
		return perCell(1, args[0].typ, args, func(args []cell, out output) error { return out.array(f(args[0].parts(0), args[1])) }), nil
	}})
}

// seeking makes a function that looks for a value in an array. A nil result type means the array's.
func seeking(result *types.Type, f func(elements []cell, wanted cell, out output) error) function {
	return exactlyArray(function{2, 2, func(b *binder, args []*node) (*node, error) {
		if args[1].typ.Kind == types.Void {
			return nil, errors.New("the value to look for needs a type; cast the NULL")
		}
		args, err := b.withElement(args[0], args[1])
		if err != nil {
			return nil, err
		}
		return perCell(2, cmp.Or(result, args[0].typ), args, func(args []cell, out output) error {
			return f(args[0].parts(0), args[1], out)
		}), checkOrdered(args[1].typ)
	}})
}

func indexOf(elements []cell, wanted cell) int {
	return slices.IndexFunc(elements, func(c cell) bool { return c.compare(wanted) == 0 })
}

func (b *binder) expectTextArray(arg *node) (*node, error) {
	if k := arg.typ.Kind; k != types.Void && (k != types.Array || elementType(arg).Kind.IsContainer()) {
		return nil, errNot("an array of strings", arg)
	}
	return b.cast(arg, textArray, false)
}

func bindArrayJoin(b *binder, args []*node) (*node, error) {
	list, err := b.expectTextArray(args[0])
	if err != nil {
		return nil, err
	}
	if k := args[len(args)-1].typ.Kind; len(args) == 3 && k != aString && k != types.Void {
		return nil, errNot("a STRING", args[2])
	}
	if args, err = b.expectAll(args[1:], aString); err != nil {
		return nil, err
	}
	return perCell(len(args)+1, types.Of(aString), append([]*node{list}, args...), func(args []cell, out output) error {
		var standIn types.Value
		if len(args) > 2 {
			standIn = args[2].value()
		}
		return putJoined(args[0].parts(0), args[1].value().Text, standIn, out)
	}), nil
}

func bindSortArray(b *binder, args []*node) (*node, error) {
	if args[1].op != opConstant || args[1].typ.Kind != aBool || !args[1].value.Valid {
		return nil, errors.New("the direction of a sort must be TRUE or FALSE")
	}
	sign := int(2*args[1].value.Int - 1)
	n, err := rearranging(func(elements []cell) []cell {
		slices.SortStableFunc(elements, func(a, b cell) int { return sign * a.compare(b) })
		return elements
	}).bind(b, args[:1])
	return n, errors.Join(err, checkOrdered(args[0].typ))
}

func bindSlice(b *binder, args []*node) (*node, error) {
	bounds, err := b.expectAll(args[1:], anInt)
	if err != nil {
		return nil, err
	}
	return perCell(3, args[0].typ, append(args[:1], bounds...), func(args []cell, out output) error {
		elements, start, length := args[0].parts(0), int(args[1].value().Int), int(args[2].value().Int)
		if start == 0 || length < 0 {
			return errs.New(errs.ErrInvalid, "a slice cannot start at %d and have %d elements; the first is 1", start, length)
		}
		if start--; start < 0 {
			start += len(elements) + 1
		}
		if start < 0 || start >= len(elements) {
			return out.array(nil)
		}
		return out.array(elements[start:min(start+length, len(elements))])
	}), nil
}

func bindFlatten(_ *binder, args []*node) (*node, error) {
	if elementType(args[0]).Kind != types.Array {
		return nil, errNot("an array of arrays", args[0])
	}
	return perCell(1, elementType(args[0]), args, func(args []cell, out output) error { return putConcatenated(args[0].parts(0), out) }), nil
}

func bindConcatArrays(b *binder, args []*node) (*node, error) {
	if i := slices.IndexFunc(args, func(arg *node) bool { return arg.typ.Kind != types.Array }); i >= 0 {
		return nil, errNot("an array", args[i])
	}
	args, t, err := b.unify(args)
	if err != nil {
		return nil, err
	}
	return perCell(len(args), t, args, putConcatenated), nil
}

func putConcatenated(lists []cell, out output) error {
	if slices.ContainsFunc(lists, cell.isNull) {
		return out.null()
	}
	defer out.EndNested()
	for _, list := range lists {
		if err := out.child(0).copy(list.parts(0)...); err != nil {
			return err
		}
	}
	return nil
}
