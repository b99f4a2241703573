package parquetio

import (
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// node is a field of a file's schema, with the wrapper groups of lists and maps folded away.
type node struct {
	name     string
	path     []string // in the file, wrappers included
	element  *format.SchemaElement
	kind     types.Kind // Struct, Array or Map; Void for a leaf
	children []*node
	column   int // a leaf's position among the chunks

	// An entry of a leaf below this node opens a slot in the node's array if its
	// repetition level is at most rep and its definition level at least slotDef.
	// The slot is not null if the definition level reaches def.
	rep, slotDef, def int32
}

func (n *node) isLeaf() bool { return !n.kind.IsNested() }

// child finds a field by its exact name, or else in any letter case.
func (n *node) child(name string) *node {
	i := slices.IndexFunc(n.children, func(c *node) bool { return c.name == name })
	if i < 0 {
		i = slices.IndexFunc(n.children, func(c *node) bool { return strings.EqualFold(c.name, name) })
	}
	if i < 0 {
		return nil
	}
	return n.children[i]
}

// find returns the child that holds a field, or nil.
func (n *node) find(f types.Field) (*node, error) {
	if f.Mapping == nil || !f.Mapping.ByID || f.Mapping.ID == 0 { // a file cannot tell the id 0 from none
		return n.child(f.StoredName()), nil
	}
	if i := slices.IndexFunc(n.children, func(c *node) bool { return c.element.FieldID == f.Mapping.ID }); i >= 0 {
		return n.children[i], nil
	}
	if !slices.ContainsFunc(n.children, func(c *node) bool { return c.element.FieldID != 0 }) {
		return nil, damaged("it has no field ids, by which the table finds its columns")
	}
	return nil, nil
}

func (n *node) firstLeaf() *node {
	if n.isLeaf() {
		return n
	}
	for _, child := range n.children {
		if leaf := child.firstLeaf(); leaf != nil {
			return leaf
		}
	}
	return nil
}

// width is the size of a leaf's PLAIN values, or 0 if that varies. Booleans count as toPlain leaves them.
func (n *node) width() int {
	switch n.element.Type.V {
	case format.Boolean:
		return 1
	case format.Int32, format.Float:
		return 4
	case format.Int64, format.Double:
		return 8
	case format.Int96:
		return 12
	case format.FixedLenByteArray:
		return int(n.element.TypeLength.V)
	default:
		return 0
	}
}

// schemaParser turns the flattened schema into nodes.
type schemaParser struct {
	elements []format.SchemaElement
	leaves   []*node
}

func parseSchema(elements []format.SchemaElement) (root *node, leaves []*node, err error) {
	if len(elements) == 0 {
		return nil, nil, damaged("the schema is empty")
	}
	p := schemaParser{elements: elements[1:]}
	root = &node{element: &elements[0], kind: types.Struct}
	if err := p.fillStruct(root); err != nil {
		return nil, nil, err
	}
	return root, p.leaves, nil
}

var errBadSchema = damaged("the schema is malformed")

func (p *schemaParser) fillStruct(n *node) error {
	for range n.element.NumChildren.V {
		child, err := p.field(*n)
		if err != nil {
			return err
		}
		n.children = append(n.children, child)
	}
	return nil
}

// next takes an element, placed at its parent's levels.
func (p *schemaParser) next(parent node) (*node, error) {
	if len(p.elements) == 0 {
		return nil, errBadSchema
	}
	if len(parent.path) > 2*types.MaxDepth {
		return nil, errs.New(errs.ErrUnsupported, "types nest more than %d deep", types.MaxDepth)
	}
	element := &p.elements[0]
	p.elements = p.elements[1:]
	return &node{
		name: element.Name, path: append(slices.Clip(parent.path), element.Name), element: element,
		rep: parent.rep, slotDef: parent.slotDef, def: parent.def,
	}, nil
}

// repeated returns n as one of the repetitions of itself.
func (n node) repeated() *node {
	n.rep, n.def = n.rep+1, n.def+1
	n.slotDef = n.def
	return &n
}

func (p *schemaParser) field(parent node) (*node, error) {
	n, err := p.next(parent)
	if err != nil {
		return nil, err
	}
	switch n.element.RepetitionType.V {
	case format.Optional:
		n.def++
	case format.Repeated: // outside a list's wrappers, it is a list by itself
		item := n.repeated()
		n.kind, n.children = types.Array, []*node{item}
		return n, p.fill(item)
	}
	return n, p.fill(n)
}

func (p *schemaParser) fill(n *node) error {
	element := n.element
	if element.Type.Valid && element.NumChildren.V == 0 {
		if t := element.Type.V; t < format.Boolean || t > format.FixedLenByteArray || t == format.FixedLenByteArray && n.width() <= 0 {
			return errBadSchema
		}
		n.column, p.leaves = len(p.leaves), append(p.leaves, n)
		return nil
	}
	_, isList := element.LogicalType.Value.(*format.ListType)
	_, isMap := element.LogicalType.Value.(*format.MapType)
	if converted, ok := element.ConvertedType.Get(); ok {
		isList, isMap = isList || converted == deprecated.List, isMap || converted == deprecated.Map || converted == deprecated.MapKeyValue
	}
	if !isList && !isMap {
		n.kind = types.Struct
		return p.fillStruct(n)
	}
	wrapper, err := p.next(*n)
	if err != nil {
		return err
	}
	if element.NumChildren.V != 1 || wrapper.element.RepetitionType.V != format.Repeated {
		return errBadSchema
	}
	wrapper = wrapper.repeated()
	if n.kind = types.Array; isMap && wrapper.element.NumChildren.V == 2 {
		n.kind = types.Map
	} else if p.isOwnElement(n, wrapper) {
		n.children = []*node{wrapper}
		return p.fill(wrapper)
	}
	err = p.fillStruct(wrapper)
	n.children = wrapper.children
	return err
}

// isOwnElement applies the format's rules for older two-level lists, whose repeated field is the element.
func (p *schemaParser) isOwnElement(list, wrapper *node) bool {
	return wrapper.element.NumChildren.V != 1 || wrapper.name == "array" || wrapper.name == list.name+"_tuple" ||
		len(p.elements) > 0 && p.elements[0].RepetitionType.V == format.Repeated
}

// deltaType returns the type that holds a node's values without loss.
func (n *node) deltaType() (*types.Type, error) {
	if n.isLeaf() {
		meaning, err := n.meaning()
		return meaning.typ, err
	}
	if _, ok := n.element.LogicalType.Value.(*format.VariantType); ok && n.kind == types.Struct {
		return types.Of(types.Variant), nil
	}
	return n.structType()
}

// structType is deltaType for a group, whatever it is annotated as.
func (n *node) structType() (*types.Type, error) {
	fields := make([]types.Field, len(n.children))
	for i, child := range n.children {
		t, err := child.deltaType()
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", child.name, err)
		}
		fields[i] = types.Column(child.name, t)
	}
	switch n.kind {
	case types.Array:
		return types.ArrayOf(fields[0].Type, true), nil
	case types.Map:
		return types.MapOf(fields[0].Type, fields[1].Type, true), nil
	default:
		return types.StructOf(fields...), nil
	}
}
