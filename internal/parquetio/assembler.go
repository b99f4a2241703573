package parquetio

import (
	"cmp"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/types"
)

// assembler builds one array of the wanted schema from the leaves below it.
type assembler struct {
	typ      *types.Type
	node     *node       // nil if the file lacks the field, which is then null
	shape    *leafReader // any leaf at or below the node
	children []*assembler
	// convert, if set, turns the array that the file holds, which is of typ, into the wanted one.
	convert func(arrow.Array) (arrow.Array, error)
}

func (r *groupReader) planField(parent *node, field types.Field) (*assembler, error) {
	n, err := parent.find(field)
	if err != nil {
		return nil, err
	}
	return r.plan(field.Type, n)
}

func (r *groupReader) planLeaf(t *types.Type, n *node) (*assembler, error) {
	a := &assembler{typ: t, node: n}
	switch m, err := n.meaning(); {
	case err != nil:
		return nil, err
	case m.typ.Kind == types.Void:
		return &assembler{typ: t}, nil
	case needsWidening(m.typ, t):
		a.typ, a.convert = m.typ, func(narrow arrow.Array) (arrow.Array, error) { return columnar.Widen(m.typ, t, narrow) }
	}
	values, err := r.file.newSink(n, a.typ)
	if err != nil {
		return nil, err
	}
	a.shape = r.openLeaf(n, values)
	return a, nil
}

func (r *groupReader) plan(t *types.Type, n *node) (*assembler, error) {
	if n == nil || t.Kind == types.Void || n.firstLeaf() == nil {
		return &assembler{typ: t}, nil
	}
	if n.isLeaf() {
		return r.planLeaf(t, n)
	}
	if t.Kind == types.Variant {
		return r.planVariant(n)
	}
	if n.kind != t.Kind {
		stored, err := n.deltaType()
		if err != nil {
			return nil, err
		}
		return nil, mismatch(stored, t)
	}
	a := &assembler{typ: t, node: n}
	for i, field := range t.Fields {
		var child *assembler
		var err error
		if t.Kind == types.Struct {
			child, err = r.planField(n, field)
		} else {
			child, err = r.plan(field.Type, n.children[i])
		}
		if err != nil {
			return nil, fmt.Errorf("field %q: %w", field.Name, err)
		}
		a.children, a.shape = append(a.children, child), cmp.Or(a.shape, child.shape)
	}
	if a.shape == nil { // none of the wanted fields is stored, yet the nulls and lengths are
		a.shape = r.openLeaf(n.firstLeaf(), nil)
	}
	return a, nil
}

var errLevelsDisagree = damaged("its nested values do not line up")

// build returns the array for the rows just read, which must have this length.
func (a *assembler) build(length int) (arrow.Array, error) {
	stored, err := a.buildStored(length)
	if err != nil || a.convert == nil {
		return stored, err
	}
	return a.convert(stored)
}

func (a *assembler) buildStored(length int) (arrow.Array, error) {
	if a.node == nil {
		return columnar.Nulls(a.typ, length), nil
	}
	count, valid, offsets := a.shape.slots(a.node)
	if count != length || len(offsets) > 0 && offsets[0] != 0 {
		return nil, errLevelsDisagree
	}
	if a.node.isLeaf() {
		return a.shape.values.finish(valid), nil
	}
	inner := length
	if offsets != nil {
		inner = int(offsets[length])
	}
	children := make([]arrow.Array, len(a.children))
	for i, child := range a.children {
		var err error
		if children[i], err = child.build(inner); err != nil {
			return nil, err
		}
	}
	if a.typ.Kind == types.Map && columnar.NullCount(children[0]) > 0 {
		return nil, damaged("a map has a null key")
	}
	return columnar.FromChildren(a.typ, length, offsets, children, valid), nil
}
