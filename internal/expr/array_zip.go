package expr

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

func bindArrayRepeat(_ *binder, args []*node) (*node, error) {
	count := args[1]
	if err := checkKinds(anInt, count); err != nil {
		return nil, err
	}
	return perCell(1, types.ArrayOf(args[0].typ, true), []*node{count, args[0]}, func(args []cell, out output) error {
		times := max(0, int(args[0].value().Int))
		if err := out.spend(times * args[1].size()); err != nil {
			return err
		}
		for range times {
			out.Children[0].AppendFrom(args[1].View, args[1].at)
		}
		out.EndNested()
		return nil
	}), nil
}

// zipNames returns the names that arrays_zip gives its fields: those of columns and fields, or else positions.
func zipNames(args []*syntax) []string {
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = cmp.Or(arg.impliedName(), strconv.Itoa(i))
	}
	return names
}

// zipped makes an array of structs that is as long as the longest of the lists.
func zipped(lists []*node, names []string) (*node, error) {
	element := types.StructOf()
	for i, list := range lists {
		if list.typ.Kind == types.Void {
			list = nullConstant(types.ArrayOf(list.typ, true))
		} else if list.typ.Kind != types.Array {
			return nil, errNot("an array", list)
		}
		element.Fields = append(element.Fields, types.Column(names[i], elementType(list)))
	}
	if len(lists) == 0 {
		return nil, errs.New(errs.ErrUnsupported, "arrays_zip is not supported without an array")
	}
	width := partsOf(element)
	return perCell(len(lists), types.ArrayOf(element, true), lists, func(lists []cell, out output) error {
		defer out.EndNested()
		longest := slices.MaxFunc(lists, func(a, b cell) int { return a.length() - b.length() }).length()
		if err := out.spend(8 * width * longest); err != nil {
			return err
		}
		for i := range longest {
			for field, list := range lists {
				if i >= list.length() {
					continue
				}
				if err := out.child(0).child(field).copy(list.part(0, i)); err != nil {
					return err
				}
			}
			out.child(0).EndNested()
		}
		return nil
	}), nil
}
