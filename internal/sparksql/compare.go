package sparksql

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/types"
)

// RowHash sums up the fields of a relation or a struct. It means the same in Spark and in Tarn's own expressions,
// and it does not depend on the fields' order, nor on those that are NULL.
func RowHash(of string, schema *types.Type) string { return hash(fieldTerms(of, schema, "", 0)) }

func hash(terms []string) string { return "xxhash64(" + List([]string{"0"}, terms) + ")" }

// Spark's hash passes over NULLs and lengths, so each value comes after a mark of its place.
func markedTerms(value string, t *types.Type, path string, depth int) []string {
	return append([]string{fmt.Sprintf("IF(%s IS NULL, NULL, %dL)", value, crc32.ChecksumIEEE([]byte(path)))}, terms(value, t, path, depth)...)
}

func fieldTerms(of string, t *types.Type, path string, depth int) (all []string) {
	byName := func(a, b types.Field) int { return cmp.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name)) }
	for _, f := range slices.SortedFunc(slices.Values(t.Fields), byName) {
		all = append(all, markedTerms(Field(of, f.Name), f.Type, path+"."+strings.ToLower(f.Name), depth)...)
	}
	return all
}

func terms(value string, t *types.Type, path string, depth int) []string {
	each := func(array string, element *types.Type) string {
		x := fmt.Sprint(Own, "h", depth)
		return fmt.Sprintf("transform(%s, %s -> %s)", array, x, hash(markedTerms(x, element, "", depth+1)))
	}
	switch k := t.Kind; {
	case k == types.Void:
		return nil
	case k.IsInteger() && k != types.Long:
		return []string{Cast(value, types.Of(types.Long))}
	case k.IsFloat(): // only its text tells the sign of a zero
		return []string{Cast(value, types.Of(types.Double)), fmt.Sprintf("IF(%s = 0, CAST(%[1]s AS STRING), NULL)", value)}
	case k == types.Struct:
		return fieldTerms(value, t, path, depth)
	case k == types.Array:
		return []string{each(value, t.Fields[0].Type)}
	case k == types.Map:
		return []string{each("map_keys("+value+")", t.Fields[0].Type), each("map_values("+value+")", t.Fields[1].Type)}
	case k == types.Variant:
		return []string{"to_json(" + value + ")"}
	}
	return []string{value}
}

// Equal compares two values of a type, with NULL equal to itself.
func Equal(a, b string, t *types.Type) string {
	return ordered(a, t, 0) + " <=> " + ordered(b, t, 0)
}

// Identical is Equal, but tells 0 from -0.
func Identical(a, b string, t *types.Type) string {
	if !t.Contains(types.Float) && !t.Contains(types.Double) {
		return Equal(a, b, t)
	}
	return All(Equal(a, b, t), hash(terms(a, t, "", 0))+" = "+hash(terms(b, t, "", 0)))
}

// ordered replaces the maps and variants in a value, which Spark does not compare.
func ordered(value string, t *types.Type, depth int) string {
	switch x := fmt.Sprint(Own, "c", depth); {
	case !t.Contains(types.Map) && !t.Contains(types.Variant):
		return value
	case t.Kind == types.Variant:
		return "to_json(" + value + ")"
	case t.Kind == types.Map:
		return ordered("map_entries("+value+")", types.ArrayOf(types.StructOf(t.Fields...), true), depth)
	case t.Kind == types.Array:
		return fmt.Sprintf("transform(%s, %s -> %s)", value, x, ordered(x, t.Fields[0].Type, depth+1))
	}
	var fields []string
	for _, f := range t.Fields {
		fields = append(fields, ordered(Field(value, f.Name), f.Type, depth))
	}
	return unlessNull(value, Struct(fields, t.Names()))
}

func unlessNull(value, result string) string {
	return "IF(" + value + " IS NULL, NULL, " + result + ")"
}

// SameKey joins two relations on some columns.
func SameKey(a, b string, key []string) string {
	var terms []string
	for _, name := range key {
		terms = append(terms, Field(a, name)+" <=> "+Field(b, name))
	}
	return strings.Join(terms, " AND ")
}
