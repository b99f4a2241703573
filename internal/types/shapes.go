package types

import "slices"

// SameLayout reports whether two types differ at most in names and nullability.
func SameLayout(a, b *Type) bool {
	return a.Kind == b.Kind && a.Precision == b.Precision && a.Scale == b.Scale &&
		slices.EqualFunc(a.Fields, b.Fields, func(f, g Field) bool { return SameLayout(f.Type, g.Type) })
}

// LacksFields reports whether a struct that is given has only some of the fields of a stored one.
func LacksFields(given, stored *Type) bool {
	return stored.Kind == Struct && given.Kind == Struct && slices.ContainsFunc(stored.Fields, func(f Field) bool {
		i := given.Index(f.Name)
		return i < 0 || LacksFields(given.Fields[i].Type, f.Type)
	})
}
