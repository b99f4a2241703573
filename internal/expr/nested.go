package expr

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// field makes parent.name, for a struct or a map.
func (b *binder) field(parent *node, name string) (*node, error) {
	if parent.typ.Kind == types.Map {
		return b.lookUp(parent, textConstant(name))
	}
	if parent.typ.Kind == types.Array && parent.typ.Fields[0].Type.Kind == types.Struct {
		return fieldOfEach(parent, name)
	}
	if parent.typ.Kind != types.Struct {
		return nil, fmt.Errorf("a %s has no field %q", parent.typ, name)
	}
	index, err := findField(parent.typ, name)
	if err != nil {
		return nil, err
	}
	f := parent.typ.Fields[index]
	n := strict(f.Type, []*node{parent}, func(o operands) (arrow.Array, error) {
		return columnar.Field(parent.typ, o.args[0], index), nil
	})
	if parent.op == opColumn {
		n.op, n.column, n.path = opColumn, parent.column, append(slices.Clip(parent.path), f.Name)
	}
	return n, nil
}

func bindSubscript(b *binder, args []*node) (*node, error) {
	switch container, key := args[0], args[1]; {
	case container.typ.Kind == types.Map:
		return b.lookUp(container, key)
	case container.typ.Kind == types.Array && (key.typ.Kind.IsInteger() || key.typ.Kind == types.Void):
		return elementAt(container, key, 0, false), nil
	case key.op == opConstant && key.typ.Kind == types.String:
		return b.field(container, key.value.Text)
	}
	return nil, fmt.Errorf("a %s cannot be indexed by a %s", args[0].typ, args[1].typ)
}

func (b *binder) lookUp(container, key *node) (*node, error) {
	keyType := container.typ.Fields[0].Type
	if widerType(keyType, key.typ) == nil {
		return nil, fmt.Errorf("a %s cannot be indexed by a %s", container.typ, key.typ)
	}
	key, err := b.cast(key, keyType, false)
	if err != nil {
		return nil, err
	}
	return perCell(2, container.typ.Fields[1].Type, []*node{container, key}, func(args []cell, out output) error {
		for i := range args[0].length() {
			if args[0].part(0, i).compare(args[1]) == 0 {
				return out.copy(args[0].part(1, i))
			}
		}
		return out.null()
	}), checkOrdered(keyType)
}

// elementAt indexes an array from first, which is 0 or 1. From 1, negative indexes count from the end.
func elementAt(list, index *node, first int64, nullOutside bool) *node {
	return perCell(2, list.typ.Fields[0].Type, []*node{list, index}, func(args []cell, out output) error {
		written, length := args[1].value().Int, int64(args[0].length())
		i := written - first
		if first == 1 && written < 0 {
			i = length + written
		}
		switch {
		case i >= 0 && i < length:
			return out.copy(args[0].part(0, int(i)))
		case nullOutside && (first == 0 || written != 0):
			return out.null()
		}
		return errs.New(errs.ErrInvalid, "index %d is outside an array of %d elements; the first is %d", written, length, first)
	})
}

func bindElementAt(first int64, nullOutside bool) bindFunc {
	return func(b *binder, args []*node) (*node, error) {
		if args[0].typ.Kind == types.Map && first == 1 {
			args, err := b.withElement(args[0], args[1])
			if err != nil {
				return nil, err
			}
			return b.lookUp(args[0], args[1])
		}
		if first == 1 && (args[1].typ.Kind < types.Byte || args[1].typ.Kind > types.Integer) {
			return nil, errNot("an INT", args[1])
		}
		index, err := b.expect(args[1], types.Integer)
		if err != nil {
			return nil, err
		}
		if args[0].typ.Kind != types.Array {
			return nil, errNot("an array", args[0])
		}
		return elementAt(args[0], index, first, nullOutside), nil
	}
}

// findField refuses a name that a struct made by an expression has twice.
func findField(t *types.Type, name string) (int, error) {
	i, err := t.Find(name)
	if err == nil && types.StructOf(t.Fields[i+1:]...).Index(name) >= 0 {
		err = fmt.Errorf("%s has two fields named %q", t, name)
	}
	return i, err
}

// fieldOfEach makes the array of one field of an array of structs.
func fieldOfEach(list *node, name string) (*node, error) {
	element := list.typ.Fields[0].Type
	index, err := findField(element, name)
	if err != nil {
		return nil, err
	}
	t := types.ArrayOf(element.Fields[index].Type, true)
	return strict(t, []*node{list}, func(o operands) (arrow.Array, error) {
		a := o.args[0]
		fields := columnar.Field(element, columnar.Children(a)[0], index)
		return columnar.FromChildren(t, a.Len(), columnar.Offsets(a), []arrow.Array{fields}, columnar.ValidityOf(a)), nil
	}), nil
}

// bindNamedStruct takes names and values in turn.
func bindNamedStruct(_ *binder, args []*node) (*node, error) {
	t, values := types.StructOf(), []*node{}
	for pair := range slices.Chunk(args, 2) {
		if len(pair) < 2 || pair[0].typ.Kind != types.String || pair[0].op != opConstant || !pair[0].value.Valid {
			return nil, errors.New("named_struct takes a constant name before each value")
		}
		t.Fields, values = append(t.Fields, types.Column(pair[0].value.Text, pair[1].typ)), append(values, pair[1])
	}
	return perCell(0, t, values, func(args []cell, out output) error {
		for i, field := range args {
			if err := out.child(i).copy(field); err != nil {
				return err
			}
		}
		out.EndNested()
		return nil
	}), nil
}

func bindSize(_ *binder, args []*node) (*node, error) {
	if args[0].typ.Kind == types.Void {
		return nullConstant(types.Of(types.Integer)), nil
	}
	if k := args[0].typ.Kind; k != types.Array && k != types.Map {
		return nil, fmt.Errorf("a %s has no size", args[0].typ)
	}
	t := types.Of(types.Integer)
	return strict(t, args, func(o operands) (arrow.Array, error) {
		offsets, sizes := columnar.Offsets(o.args[0]), make([]int32, o.args[0].Len())
		for i := range sizes {
			sizes[i] = offsets[i+1] - offsets[i]
		}
		return columnar.FromValues(t, sizes, columnar.ValidityOf(o.args[0])), nil
	}), nil
}
