package sparksql

import (
	"fmt"

	"github.com/tarn/tarn/internal/types"
)

// Convert gives a value a type that a write could give it. Fields match by name, those that it lacks are NULL, and a value that would change fails.
func Convert(value string, from, to *types.Type) string { return convert(value, from, to.Bare(), 0) }

// ConvertRow is Convert for each field of a relation or a struct.
func ConvertRow(of string, from, to *types.Type) []string {
	return convertFields(of, from, to.Bare(), 0)
}

// StoreRow is ConvertRow, and also pads or cuts text to its length as a table holds it. What is too long is left for Spark to refuse.
func StoreRow(of string, from, to *types.Type) []string { return convertFields(of, from, to, 0) }

func convertFields(of string, from, to *types.Type, depth int) (values []string) {
	for _, f := range to.Fields {
		if i := from.Index(f.Name); i >= 0 {
			values = append(values, convert(Field(of, from.Fields[i].Name), from.Fields[i].Type, f.Type, depth))
		} else {
			values = append(values, Null(f.Type))
		}
	}
	return values
}

func convert(value string, from, to *types.Type, depth int) string {
	x, y := fmt.Sprint(Own, "x", depth), fmt.Sprint(Own, "y", depth)
	switch {
	case from.Kind == types.Void || to.Kind == types.Void:
		return Null(to)
	case to.Length > 0:
		fit := map[bool]string{false: "left", true: "rpad"}[to.Padded]
		return fmt.Sprintf("IF(length(rtrim(%s)) <= %d, %s(%[1]s, %[2]d), %[1]s)", convert(value, from, to.Bare(), depth), to.Length, fit)
	case Type(from) == Type(to) && !to.HasLengths():
		return value
	case to.Kind == types.Variant && from.Kind == types.String:
		return "parse_json(" + value + ")"
	case to.Kind == types.Struct:
		return unlessNull(value, Struct(convertFields(value, from, to, depth), to.Names()))
	case to.Kind == types.Array:
		return fmt.Sprintf("transform(%s, %s -> %s)", value, x, convert(x, from.Fields[0].Type, to.Fields[0].Type, depth+1))
	case to.Kind == types.Map:
		return fmt.Sprintf("transform_values(transform_keys(%s, (%s, %s) -> %s), (%[2]s, %[3]s) -> %[5]s)", value, x, y,
			convert(x, from.Fields[0].Type, to.Fields[0].Type, depth+1), convert(y, from.Fields[1].Type, to.Fields[1].Type, depth+1))
	case from.WidensTo(to):
		return Cast(value, to)
	}
	there := fmt.Sprintf("try_cast(%s AS %s)", value, Type(to))
	exact := fmt.Sprintf("try_cast(%s AS %s) <=> %s", there, Type(from), value)
	// Java casts the double 2^63 to the greatest long, which would hide that loss.
	if from.Kind.IsFloat() && to.Kind.IsInteger() || from.Kind.IsInteger() && to.Kind.IsFloat() {
		exact += fmt.Sprintf(" AND try_cast(%s AS DOUBLE) IS DISTINCT FROM pow(2, 63)", value)
	}
	return fmt.Sprintf("IF(%s, %s, %s)", exact, there, Fail(fmt.Sprintf("this %s cannot be stored as %s without loss: ", from, to), value))
}

// Overlay returns a newer value with the older one's fields for those that were not given. Both have the stored type.
func Overlay(older, newer string, given, stored *types.Type) string {
	if !types.LacksFields(given, stored) {
		return newer
	}
	var fields []string
	for _, f := range stored.Fields {
		value := Field(older, f.Name)
		if i := given.Index(f.Name); i >= 0 {
			value = Overlay(value, Field(newer, f.Name), given.Fields[i].Type, f.Type)
		}
		fields = append(fields, value)
	}
	return fmt.Sprintf("IF(%s IS NULL, %s, %s)", older, newer, Struct(fields, stored.Names()))
}
