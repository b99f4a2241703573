package expr

import (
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
		return b.lookUp(parent, valueConstant(types.Of(types.String), types.TextValue(name)))
	}
	if parent.typ.Kind != types.Struct {
		return nil, fmt.Errorf("a %s has no field %q", parent.typ, name)
	}
	index, err := parent.typ.Find(name)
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
	case container.typ.Kind == types.Array && (key.typ.Kind.IsInteger() || key.isNullConstant()):
		return pickElement(container, key, 0, func(list, index *columnar.View, row, indexRow int) (int, error) {
			from, to := list.Span(row)
			i := index.Value(indexRow).Int
			if i < 0 || i >= int64(to-from) {
				return 0, errs.New(errs.ErrInvalid, "index %d is outside an array of %d elements; the first is 0", i, to-from)
			}
			return from + int(i), nil
		}), nil
	case container.typ.Kind == types.Struct && key.op == opConstant && key.typ.Kind == types.String:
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
	return pickElement(container, key, 1, func(entries, wanted *columnar.View, row, wantedRow int) (int, error) {
		for at, end := entries.Span(row); at < end; at++ {
			if entries.Children[0].Compare(at, wanted, wantedRow) == 0 {
				return at, nil
			}
		}
		return -1, nil
	}), nil
}

// pickElement takes from one child of a list or map the row that find returns, or NULL for -1.
func pickElement(container, key *node, child int, find func(container, key *columnar.View, row, keyRow int) (int, error)) *node {
	t := container.typ.Fields[child].Type
	return strict(t, []*node{container, key}, func(o operands) (_ arrow.Array, err error) {
		containers, keys := columnar.ViewOf(container.typ, o.args[0]), columnar.ViewOf(key.typ, o.args[1])
		var runs columnar.Runs
		for row := range o.rows {
			at := -1
			if o.live.At(row) {
				if at, err = find(containers, keys, row&stride(o.args[0].Len()), row&stride(o.args[1].Len())); err != nil {
					return nil, err
				}
			}
			runs = runs.Add(one(at < 0), max(at, 0), 1)
		}
		return columnar.Gather(t, []arrow.Array{columnar.Children(o.args[0])[child], columnar.Nulls(t, 1)}, runs)
	})
}

func bindSize(_ *binder, args []*node) (*node, error) {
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
