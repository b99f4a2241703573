package metastore

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tarn/tarn/internal/types"
)

// The most bytes that every server takes.
const longestType, longestComment, longestColumnComment = 4000, 2048, 255

var plainName = regexp.MustCompile(`^\w{1,128}$`)

// columnsOf returns the columns that an entry shows to those who browse the catalog. Engines read
// the table's own metadata, but fail on an entry that Hive cannot parse, so such columns are left out.
func columnsOf(schema *types.Type, partitionKeys []string) (columns []Column) {
	for _, f := range schema.Fields {
		name := strings.ToLower(f.Name)
		kind, ok := hiveType(f.Type)
		isKey := slices.ContainsFunc(partitionKeys, func(key string) bool { return strings.EqualFold(key, name) })
		if ok && len(kind) <= longestType && plainName.MatchString(f.Name) && !isKey {
			comment, _ := f.Text("comment")
			columns = append(columns, Column{name, kind, oneLine(comment, longestColumnComment)})
		}
	}
	if columns == nil { // Hive needs one, and this is Spark's
		return []Column{{"col", "array<string>", "from deserializer"}}
	}
	return columns
}

func hiveType(t *types.Type) (string, bool) {
	switch t.Kind {
	case types.Void:
		return "", false
	case types.String:
		return "string", true
	case types.TimestampNTZ:
		return "timestamp", true
	case types.Variant:
		return "struct<metadata:binary,value:binary>", true
	}
	if !t.Kind.IsContainer() {
		return strings.ToLower(t.String()), true
	}
	var parts []string
	for _, f := range t.Fields {
		part, ok := hiveType(f.Type)
		if !ok || !plainName.MatchString(f.Name) {
			return "", false
		}
		if t.Kind == types.Struct {
			part = f.Name + ":" + part
		}
		parts = append(parts, part)
	}
	word := map[types.Kind]string{types.Struct: "struct", types.Array: "array", types.Map: "map"}[t.Kind]
	return word + "<" + strings.Join(parts, ",") + ">", parts != nil
}

// oneLine fits a text to a server's limits.
func oneLine(text string, longest int) string {
	text = strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
	return strings.ToValidUTF8(text[:min(len(text), longest)], "")
}
