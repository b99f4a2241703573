// Package sparksql writes Spark SQL. Names and values reach a statement only through its quoting.
package sparksql

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// Own starts the names of the columns, views and variables that Tarn makes up.
const Own = "__tarn_"

// Name quotes one part of a name.
func Name(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// Field returns a field of a struct or a relation or, for "", a bare column.
func Field(of, name string) string {
	if of == "" {
		return Name(name)
	}
	return of + "." + Name(name)
}

// Fields is Field for each of some names.
func Fields(of string, names []string) (fields []string) {
	for _, name := range names {
		fields = append(fields, Field(of, name))
	}
	return fields
}

// List puts commas between all the items.
func List(items ...[]string) string {
	var all []string
	for _, some := range items {
		all = append(all, some...)
	}
	return strings.Join(all, ", ")
}

// Names quotes a list of columns.
func Names(names []string) string { return List(Fields("", names)) }

// Paths quotes a list of columns or fields, which are spelt as the library takes them.
func Paths(columns []string) (string, error) {
	quoted := make([]string, len(columns))
	for i, column := range columns {
		path, err := types.ParsePath(column)
		if err != nil {
			return "", err
		}
		for _, name := range path {
			quoted[i] = Field(quoted[i], name)
		}
	}
	return List(quoted), nil
}

// All is true if each condition is.
func All(conditions ...string) string { return join(conditions, " AND ", "true") }

// Any is true if one condition is.
func Any(conditions ...string) string { return join(conditions, " OR ", "false") }

func join(conditions []string, operator, empty string) string {
	switch n := len(conditions); n {
	case 0:
		return empty
	case 1:
		if !strings.Contains(conditions[0], " ") { // Spark would take WHERE (name) for an alias and its column
			return conditions[0]
		}
		return "(" + conditions[0] + ")"
	default: // halves keep the tree of a wide table shallow
		return "(" + join(conditions[:n/2], operator, empty) + operator + join(conditions[n/2:], operator, empty) + ")"
	}
}

var escapes = strings.NewReplacer(`\`, `\\`, "'", `\'`, "\n", `\n`, "\r", `\r`, "\x00", `\u0000`)

// Text quotes a string.
func Text(text string) string {
	if !utf8.ValidString(text) {
		return fmt.Sprintf("CAST(X'%x' AS STRING)", text)
	}
	return "'" + escapes.Replace(text) + "'"
}

// Value writes one that is not nested.
func Value(v types.Value, t *types.Type) string {
	switch {
	case !v.Valid:
		return Null(t)
	case t.Kind == types.String:
		return Text(v.Text)
	case t.Kind == types.Binary:
		return fmt.Sprintf("X'%x'", v.Text)
	case t.Kind == types.Timestamp:
		return fmt.Sprintf("timestamp_micros(%d)", v.Int)
	case t.Kind == types.Date:
		return fmt.Sprintf("date_from_unix_date(%d)", v.Int)
	}
	return Cast(Text(string(literal.Append(nil, v, t, nil))), t)
}

// Null is that of a type.
func Null(t *types.Type) string { return Cast("NULL", t) }

// Cast is Spark's, which may round.
func Cast(value string, t *types.Type) string { return "CAST(" + value + " AS " + Type(t) + ")" }

// Type leaves out NOT NULL and the lengths of text.
func Type(t *types.Type) string {
	switch t.Kind {
	case types.Struct:
		return "STRUCT<" + Columns(t) + ">"
	case types.Array:
		return "ARRAY<" + Type(t.Fields[0].Type) + ">"
	case types.Map:
		return "MAP<" + Type(t.Fields[0].Type) + ", " + Type(t.Fields[1].Type) + ">"
	case types.String:
		return "STRING"
	}
	return t.String()
}

// Columns is the DDL of a schema.
func Columns(schema *types.Type) string {
	var columns []string
	for _, f := range schema.Fields {
		columns = append(columns, Name(f.Name)+" "+Type(f.Type))
	}
	return List(columns)
}

// Nothing is a query with some columns and no rows.
func Nothing(schema *types.Type) string {
	var columns []string
	for _, f := range schema.Fields {
		columns = append(columns, Null(f.Type))
	}
	return "SELECT " + As(columns, schema.Names()) + " WHERE false"
}

// As names each of some values.
func As(values, names []string) string {
	var items []string
	for i, value := range values {
		if value != Name(names[i]) {
			value += " AS " + Name(names[i])
		}
		items = append(items, value)
	}
	return List(items)
}

// Struct makes one of some values.
func Struct(values, names []string) string {
	var parts []string
	for i, value := range values {
		parts = append(parts, Text(names[i]), value)
	}
	return "named_struct(" + List(parts) + ")"
}

// Fail is a value whose computing fails, with a message that ends in some values.
func Fail(message string, values ...string) string {
	shown := []string{"', '"}
	for _, value := range values {
		shown = append(shown, "coalesce(CAST("+value+" AS STRING), 'NULL')")
	}
	return "raise_error(concat(" + Text(message) + ", concat_ws(" + List(shown) + ")))"
}
