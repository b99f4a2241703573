package parquetio

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/internal/variant"
)

// shredding is one level of a stored variant: a value's bytes, its typed form, or for an object some of each.
type shredding struct {
	// The positions of the two among the group's fields, or -1.
	value, typed int
	// raw is the kind of a typed primitive that Delta has no type for, or variant.Null.
	raw variant.Kind
	// inner has an entry for each shredded member of an object, or one for an array's elements.
	inner []shredding
}

var errBadShredding = damaged("a shredded variant is malformed")

// planVariant reads a variant's group as the struct that it is, to put its values together afterwards.
func (r *groupReader) planVariant(n *node) (*assembler, error) {
	group, s, err := parseShredding(n)
	if err != nil {
		return nil, err
	}
	stored, err := group.structType()
	if err != nil {
		return nil, err
	}
	metadata, t := stored.Index("metadata"), types.Of(types.Variant)
	if metadata < 0 || !stored.Fields[metadata].Type.Kind.IsText() {
		return nil, mismatch(stored, t)
	}
	a, err := r.plan(stored, group)
	if err != nil {
		return nil, err
	}
	a.convert = func(rows arrow.Array) (variants arrow.Array, err error) {
		parts, valid := columnar.Children(rows), columnar.ValidityOf(rows)
		if s.typed < 0 && isWhole(valid, parts[metadata]) && isWhole(valid, parts[s.value]) {
			binary := func(a arrow.Array) arrow.Array {
				return columnar.FromText(types.Of(types.Binary), columnar.TextOf(a), nil)
			}
			variants = columnar.FromChildren(t, rows.Len(), nil, []arrow.Array{binary(parts[metadata]), binary(parts[s.value])}, valid)
		} else if variants, err = s.unshred(columnar.ViewOf(stored, rows), metadata, rows.Len()); err != nil {
			return nil, err
		}
		return variants, variant.CheckAll(variants, nil)
	}
	return a, nil
}

// isWhole reports whether a field has a value wherever its struct has.
func isWhole(parent columnar.Validity, field arrow.Array) bool {
	for row, valid := range columnar.ValidityOf(field) {
		if !valid && parent.At(row) {
			return false
		}
	}
	return true
}

// parseShredding also returns a copy of the group in which the primitives that Delta lacks are bare.
func parseShredding(n *node) (_ *node, s shredding, err error) {
	group := *n
	group.children, s.value, s.typed = nil, -1, -1
	for _, child := range n.children {
		switch child.name {
		case "value":
			s.value = len(group.children)
			if t, err := child.deltaType(); err != nil || !t.Kind.IsText() {
				return nil, s, errBadShredding
			}
		case "typed_value":
			s.typed = len(group.children)
			if child, err = s.parseTyped(child); err != nil {
				return nil, s, err
			}
		case "metadata":
		default:
			continue
		}
		group.children = append(group.children, child)
	}
	if n.kind != types.Struct || s.value < 0 && s.typed < 0 {
		return nil, s, damaged("it holds no variant where the schema has one")
	}
	return &group, s, nil
}

func (s *shredding) parseTyped(n *node) (*node, error) {
	typed := *n
	if n.isLeaf() {
		if s.raw = rawKind(n); s.raw != variant.Null {
			typed.element = &format.SchemaElement{Type: n.element.Type, TypeLength: n.element.TypeLength, Name: n.element.Name}
		}
		return &typed, nil
	}
	if typed.children = nil; n.kind == types.Map {
		return nil, errBadShredding
	}
	for _, child := range n.children {
		group, inner, err := parseShredding(child)
		if err != nil {
			return nil, err
		}
		typed.children, s.inner = append(typed.children, group), append(s.inner, inner)
	}
	return &typed, nil
}

func rawKind(leaf *node) variant.Kind {
	isLong := leaf.element.Type.V == format.Int64
	switch logical := annotation(leaf.element).(type) {
	case *format.UUIDType:
		if leaf.width() == 16 {
			return variant.UUID
		}
	case *format.TimeType:
		if _, micros := logical.Unit.Value.(*format.MicroSeconds); micros && isLong {
			return variant.Time
		}
	case *format.TimestampType:
		if _, nanos := logical.Unit.Value.(*format.NanoSeconds); nanos && isLong {
			return map[bool]variant.Kind{true: variant.TimestampNanos, false: variant.TimestampNTZNanos}[logical.IsAdjustedToUTC]
		}
	}
	return variant.Null
}

func (s *shredding) unshred(groups *columnar.View, metadataField, rows int) (arrow.Array, error) {
	out := columnar.NewBuilder(types.Of(types.Variant))
	var b variant.Builder
	for row := range rows {
		if !groups.Valid.At(row) {
			out.AppendNull()
			continue
		}
		metadata := groups.Children[metadataField].Value(row).Text
		if err := b.ResetTo(metadata); err != nil {
			return nil, err
		}
		if err := s.appendValue(&b, metadata, groups, row); err != nil {
			return nil, err
		}
		out.AppendVariant(b.Finish())
	}
	return out.Finish()
}

func has(group *columnar.View, field, row int) bool {
	return field >= 0 && group.Valid.At(row) && group.Children[field].Valid.At(row)
}

func (s *shredding) appendValue(b *variant.Builder, metadata string, group *columnar.View, row int) error {
	hasValue := has(group, s.value, row)
	if !has(group, s.typed, row) {
		if hasValue {
			b.AppendEncoded(group.Children[s.value].Value(row).Text)
		} else {
			b.AppendNumber(variant.Null, 0)
		}
		return nil
	}
	switch typed := group.Children[s.typed]; {
	case typed.Type.Kind == types.Struct:
		return s.appendObject(b, metadata, group, row)
	case hasValue || typed.Type.Kind == types.Variant:
		return errBadShredding
	case typed.Type.Kind == types.Array:
		mark := b.Begin()
		for at, end := typed.Span(row); at < end; at++ {
			b.Element()
			if err := s.inner[0].appendValue(b, metadata, typed.Children[0], at); err != nil {
				return err
			}
		}
		b.EndArray(mark)
	case s.raw == variant.UUID:
		b.AppendPrimitive(s.raw, typed.Value(row).Text)
	case s.raw != variant.Null:
		b.AppendNumber(s.raw, typed.Value(row).Int)
	default:
		b.AppendScalar(typed.Type, typed.Value(row))
	}
	return nil
}

func (s *shredding) appendObject(b *variant.Builder, metadata string, group *columnar.View, row int) error {
	typed, mark := group.Children[s.typed], b.Begin()
	for i, member := range typed.Children {
		if inner := &s.inner[i]; has(member, inner.value, row) || has(member, inner.typed, row) {
			b.Member(typed.Type.Fields[i].Name)
			if err := inner.appendValue(b, metadata, member, row); err != nil {
				return err
			}
		}
	}
	if has(group, s.value, row) { // the members that were not shredded
		others, err := variant.Open(metadata, group.Children[s.value].Value(row).Text)
		if err != nil || others.Kind() != variant.Object {
			return errBadShredding
		}
		for i := range others.Len() {
			name, member := others.At(i)
			_, encoded := member.Encoded()
			b.Member(name)
			b.AppendEncoded(encoded)
		}
	}
	if b.EndObject(mark) != nil {
		return errBadShredding
	}
	return nil
}
