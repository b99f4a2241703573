package spark

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/tarn/tarn/internal/input"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/sparksql"
	"github.com/tarn/tarn/internal/types"
)

// Spark's own readers of CSV and JSON differ from Tarn's in many quiet ways. So it reads lines, and first
// checks that each is spelt so plainly that there is one way to read it, and that it changes no column's type.

// lineReading is SQL over a line, which is the column value.
type lineReading struct {
	// parsed is computed first. The others read it by the name parsedColumn.
	parsed, isRow, isPlain string
	values                 []string
	// ofFile are aggregates that must hold of each file's lines, whose order within a block is place.
	ofFile []string
}

const parsedColumn = sparksql.Own + "parsed"

// readText returns "" unless every line is plain.
func (s *Session) readText(ctx context.Context, l *input.Layout, paths []string) (string, error) {
	files, err := s.files(ctx, "text", "", paths, pathOfRow, "_metadata.file_block_start AS "+blockColumn)
	if err != nil {
		return "", err
	}
	r := readJSON(l.Columns, l.Keys)
	if l.Format == "csv" {
		r = readCSV(l.Columns, l.Delimiter)
	}
	// A generator keeps Spark from parsing the line again for each column.
	lines := fmt.Sprintf("(SELECT *, explode(array(IF(is_valid_utf8(value), %s, NULL))) AS %s FROM %s)", r.parsed, parsedColumn, files)
	isPlain := sparksql.All(append(r.ofFile, fmt.Sprintf("count_if(%s AND (%s) IS NOT TRUE) = 0", r.isRow, r.isPlain))...)
	each := fmt.Sprintf("(SELECT %s AS is_plain FROM (SELECT *, monotonically_increasing_id() AS place FROM %s) GROUP BY %s)", isPlain, lines, fileColumn)
	counts, err := s.Aggregate(ctx, each, "count_if(is_plain IS NOT TRUE)", "count(*)")
	if err != nil || counts[0].Int > 0 || l.Format == "csv" && counts[1].Int != int64(len(paths)) {
		return "", err
	}
	return fmt.Sprintf("(SELECT %s, %s FROM %s WHERE %s)", sparksql.As(r.values, l.Columns.Names()), fileColumn, lines, r.isRow), nil
}

func matches(text, pattern string) string {
	return text + " RLIKE " + sparksql.Text(`\A(?:`+pattern+`)\z`)
}

// isPlainValue holds of text that both engines read as the same value of a type.
func isPlainValue(text string, t *types.Type) string {
	const whole, date = `-?(0|[1-9][0-9]*)`, `[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}`
	const clock = `[T ]([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]{1,6})?`
	var pattern string
	switch k := t.Kind; {
	case k == types.String:
		return "true"
	case k == types.Boolean:
		pattern = "true|false"
	case k.IsInteger(), k == types.Decimal && t.Scale == 0:
		pattern = whole
	case k == types.Decimal: // a type is inferred with room to spare, so a number that nearly fills it would have had another
		pattern = fmt.Sprintf(`(?!-?[0-9]{%d})%s(\.[0-9]{1,%d})?`, map[bool]int{true: 21, false: 39}[t.Equal(types.DecimalOf(28, 4))], whole, t.Scale)
	case k.IsFloat(): // with no more digits than it keeps, and no zero that has a sign
		pattern = fmt.Sprintf(`(?!-[0.]*\z)(?!-?[0-9.]{%d})%s(\.[0-9]+)?`, map[bool]int{true: literal.ExactDoubleDigits, false: 6}[k == types.Double]+1, whole)
	case k == types.Date:
		pattern = date
	case k == types.Timestamp:
		pattern = date + clock + `(Z|[+-](0[0-9]|1[0-4]):[0-5][0-9])?`
	case k == types.TimestampNTZ:
		pattern = date + clock
	default:
		return "false"
	}
	return fmt.Sprintf("%s AND try_cast(%s AS %s) IS NOT NULL", matches(text, pattern), text, sparksql.Type(t))
}

func fromText(text string, t *types.Type) string {
	if t.Kind == types.Void || t.Kind.IsNested() {
		return sparksql.Null(t)
	}
	return fmt.Sprintf("try_cast(%s AS %s)", text, sparksql.Type(t))
}

// readCSV takes one row from a line. Its header must be the same in each file, and only on the first line.
func readCSV(columns *types.Type, delimiter byte) lineReading {
	separator := fmt.Sprintf(`\x%02x`, delimiter)
	field := `"(?:[^"]++|"")*+"|[^"` + separator + `]*+`
	var names, plain []string
	r := lineReading{parsed: fmt.Sprintf("regexp_extract_all(concat(%s, value), %s, 1)", sparksql.Text(string(rune(delimiter))), sparksql.Text(separator+"("+field+")"))}
	for i, f := range columns.Fields {
		raw := fmt.Sprintf("get(%s, %d)", parsedColumn, i)
		text := fmt.Sprintf(`IF(startswith(%s, '"'), replace(substring(%[1]s, 2, length(%[1]s) - 2), '""', '"'), nullif(%[1]s, ''))`, raw)
		if f.Type.Kind != types.String {
			text, plain = fromText(raw, f.Type), append(plain, raw+" = '' OR "+isPlainValue(raw, f.Type))
		}
		names, r.values = append(names, fmt.Sprintf(`(?:%s|"%[1]s")`, regexp.QuoteMeta(f.Name))), append(r.values, text)
	}
	// Tarn leaves out a row that is only separators, and in a file with semicolons a point may be between thousands.
	plain = append(plain, fmt.Sprintf("size(%s) = %d AND array_join(%[1]s, %[3]s) = value", parsedColumn, len(names), sparksql.Text(string(rune(delimiter)))),
		"value RLIKE "+sparksql.Text(`[^\s\p{Z}"`+separator+"]"), "NOT value RLIKE "+sparksql.Text(`[\x00\x1a\ufeff]`))
	if delimiter == ';' {
		plain = append(plain, "NOT value RLIKE "+sparksql.Text(`[0-9]\.[0-9]{3}(;|\z)`))
	}
	r.isRow, r.isPlain = "value <> '' AND NOT "+matches("value", "(?i)"+strings.Join(names, separator)), sparksql.All(plain...)
	isHeader := "NOT (" + r.isRow + ") AND value <> ''"
	r.ofFile = []string{"count_if(" + isHeader + ") = 1", fmt.Sprintf("min_by(%s, struct(%s, place))", isHeader, blockColumn)}
	return r
}

const inferredDecimal = "DECIMAL(28,4)"

// readJSON takes one object from a line. It is put in an array, since Spark passes over what follows a value.
func readJSON(columns *types.Type, keys []string) lineReading {
	const loneSurrogate = `(?i)\\ud[89ab]..(?!\\ud[c-f])|(?<!\\ud[89ab]..)\\ud[c-f]`
	// The text of a number is not kept, so its exponent or its sign could be lost.
	odd := `-0(\.0+)?|-?[0-9.]+[eE][+-]?[0-9]+`
	if strings.Contains(sparksql.Type(columns), inferredDecimal) { // and so could a fifth decimal, which would make the column a DOUBLE
		odd += `|-?[0-9]+\.[0-9]{4,}0`
	}
	oddNumber := `[:,\[]\s*(` + odd + `)\s*[,\]}]`
	row := "get(" + parsedColumn + ", 0)"
	r := lineReading{parsed: "try_cast(try_parse_json(concat('[', value, ']')) AS ARRAY<VARIANT>)", isRow: "value <> ''"}
	r.isPlain = sparksql.All("size("+parsedColumn+") = 1", "NOT is_variant_null("+row+")", "endswith(rtrim(value), '}')", "NOT value RLIKE "+sparksql.Text(loneSurrogate+"|"+oddNumber), isPlainJSON(row, columns, 0))
	for _, f := range columns.Fields {
		r.values = append(r.values, fromJSON(member(row, f.Name), f.Type, 0))
	}
	for _, key := range keys {
		r.ofFile = append(r.ofFile, "count("+member(row, key)+") > 0")
	}
	return r
}

func member(object, name string) string {
	if strings.ContainsAny(name, `'"?\`) || name == "" { // which a path cannot have
		return fmt.Sprintf("try_element_at(try_cast(%s AS MAP<STRING, VARIANT>), %s)", object, sparksql.Text(name))
	}
	return fmt.Sprintf("try_variant_get(%s, %s)", object, sparksql.Text("$['"+name+"']"))
}

func isPlainJSON(v string, t *types.Type, depth int) string {
	kind, x := "schema_of_variant("+v+")", fmt.Sprint(sparksql.Own, "j", depth)
	var plain []string
	switch k := t.Kind; {
	case k == types.Struct:
		var names []string
		for _, f := range t.Fields {
			names, plain = append(names, sparksql.Text(f.Name)), append(plain, isPlainJSON(member(v, f.Name), f.Type, depth))
		}
		plain = append(plain, fmt.Sprintf("size(array_except(map_keys(try_cast(%s AS MAP<STRING, VARIANT>)), array(%s))) = 0", v, sparksql.List(names)))
	case k == types.Array:
		plain = []string{fmt.Sprintf("forall(try_cast(%s AS ARRAY<VARIANT>), %s -> %s)", v, x, isPlainJSON(x, t.Fields[0].Type, depth+1))}
	case k.IsNumeric():
		plain = []string{kind + map[bool]string{true: " = 'BIGINT'", false: " RLIKE '^(BIGINT|DECIMAL)'"}[k.IsInteger()], isPlainValue("try_cast("+v+" AS STRING)", t)}
	default:
		plain = []string{kind + map[bool]string{true: " = 'BOOLEAN'", false: " = 'STRING'"}[k == types.Boolean], isPlainValue("try_cast("+v+" AS STRING)", t)}
	}
	return fmt.Sprintf("(%s IS NULL OR is_variant_null(%[1]s) OR %s IS TRUE)", v, sparksql.All(plain...))
}

func fromJSON(v string, t *types.Type, depth int) string {
	switch x := fmt.Sprint(sparksql.Own, "j", depth); t.Kind {
	case types.Struct:
		var fields []string
		for _, f := range t.Fields {
			fields = append(fields, fromJSON(member(v, f.Name), f.Type, depth))
		}
		return fmt.Sprintf("IF(%s IS NULL OR is_variant_null(%[1]s), NULL, %s)", v, sparksql.Struct(fields, t.Names()))
	case types.Array:
		return fmt.Sprintf("transform(try_cast(%s AS ARRAY<VARIANT>), %s -> %s)", v, x, fromJSON(x, t.Fields[0].Type, depth+1))
	}
	return fromText("try_cast("+v+" AS STRING)", t)
}
