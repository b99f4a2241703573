package types

import (
	"slices"

	"github.com/tarn/tarn/internal/errs"
)

// Along returns the fields on a path, outermost first. Arrays and maps have the fields element, key and value.
func (t *Type) Along(path []string) ([]Field, error) {
	fields := make([]Field, len(path))
	for i, name := range path {
		if !t.Kind.IsContainer() {
			return nil, errs.New(errs.ErrSchema, "unknown column %s: %s is a %s", QuotePath(path), QuotePath(path[:i]), t)
		}
		at := t.Index(name)
		if at < 0 {
			return nil, errs.New(errs.ErrSchema, "unknown column %s%s", QuotePath(path[:i+1]), errs.Suggest(name, t.Names()))
		}
		fields[i], t = t.Fields[at], t.Fields[at].Type
	}
	return fields, nil
}

// Replace returns t with another type at a path, which must exist.
func (t *Type) Replace(path []string, with *Type) *Type {
	if len(path) == 0 {
		return with
	}
	fields, at := slices.Clone(t.Fields), t.Index(path[0])
	fields[at].Type = fields[at].Type.Replace(path[1:], with)
	return &Type{Kind: t.Kind, Fields: fields}
}

// MapFields returns t with every field of every struct in it changed, parents first.
func (t *Type) MapFields(change func(Field) Field) *Type {
	if !t.Kind.IsContainer() {
		return t
	}
	fields := slices.Clone(t.Fields)
	for i, f := range fields {
		if t.Kind == Struct {
			f = change(f)
		}
		f.Type = f.Type.MapFields(change)
		fields[i] = f
	}
	return &Type{Kind: t.Kind, Fields: fields}
}

// Bare returns t without what belongs to one table: its fields' metadata and mapping, and its strings' lengths.
func (t *Type) Bare() *Type {
	if t.Length > 0 {
		return Of(String)
	}
	if !t.Kind.IsContainer() {
		return t
	}
	fields := make([]Field, len(t.Fields))
	for i, f := range t.Fields {
		fields[i] = Field{Name: f.Name, Type: f.Type.Bare(), Nullable: f.Nullable}
	}
	return &Type{Kind: t.Kind, Fields: fields}
}

// WidensTo reports whether the protocol's type widening leads from t to another type.
func (t *Type) WidensTo(wide *Type) bool {
	switch from, to := t.Kind, wide.Kind; {
	case from.IsInteger() && to.IsInteger():
		return from < to
	case to == Double:
		return from == Float || from.IsInteger() && from != Long
	case to == Decimal && from == Long:
		return wide.Precision-wide.Scale >= 20
	case to == Decimal && from.IsInteger():
		return wide.Precision-wide.Scale >= 10
	case to == Decimal && from == Decimal:
		return !t.Equal(wide) && wide.Scale >= t.Scale && wide.Precision-wide.Scale >= t.Precision-t.Scale
	default:
		return from == Date && to == TimestampNTZ
	}
}
