package translate

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

// value is a translated expression. Its SQL needs no brackets, and has the DuckDB twin
// of its type, except that a decimal's precision may differ and a literal may adapt.
type value struct {
	sql string
	typ *types.Type
	// constant is set if it has been computed already.
	constant *expr.Expr
	// unusable, if set, says why it can be no more than an operand, as an interval or one of DuckDB's own types.
	unusable error
	// probe, for one of DuckDB's own types, is an expression of that type that reads no column.
	probe string
	// origins are the scanned columns whose values it is, and by which a condition on it may skip files.
	origins []origin
	traits
}

// traits pass from operands to their result.
type traits struct {
	// relations number those whose columns it reads.
	relations []int
	scans     []*scan
	// ungrouped is a column that is neither within a key of GROUP BY nor within an aggregate.
	ungrouped                                   *syntax.Name
	volatile, hasSubquery, aggregated, windowed bool
	// fallible is for a call back into expr, and overflows for DuckDB's own arithmetic.
	// hidesFailure is for a column that a subquery computes in either way.
	fallible, overflows, hidesFailure bool
}

func (t traits) mayFail() bool { return t.fallible || t.overflows }

var (
	boolean = types.Of(types.Boolean)
	integer = types.Of(types.Integer)
	long    = types.Of(types.Long)
	double  = types.Of(types.Double)
	text    = types.Of(types.String)
)

func union[T comparable](a, b []T) []T {
	for _, item := range b {
		if !slices.Contains(a, item) {
			a = append(slices.Clip(a), item)
		}
	}
	return a
}

func derive(sql string, t *types.Type, operands ...value) value {
	v := value{sql: sql, typ: t}
	for _, o := range operands {
		v.traits = traits{
			union(v.relations, o.relations), union(v.scans, o.scans), cmp.Or(v.ungrouped, o.ungrouped),
			v.volatile || o.volatile, v.hasSubquery || o.hasSubquery, v.aggregated || o.aggregated, v.windowed || o.windowed,
			v.fallible || o.fallible, v.overflows || o.overflows, v.hidesFailure || o.hidesFailure,
		}
	}
	return v
}

// format puts the operands' SQL into a template.
func format(t *types.Type, template string, operands ...value) value {
	return derive(fmt.Sprintf(template, each(operands, func(v value) any { return v.sql })...), t, operands...)
}

func sqlOf(values []value) []string { return each(values, func(v value) string { return v.sql }) }

// exact returns SQL of just the twin of the value's type.
func exact(v value) string { return "CAST(" + v.sql + " AS " + TypeSQL(v.typ) + ")" }

// unpadded makes plain text of a CHAR, which Spark pads in comparisons only where it is a column.
func unpadded(v value) value {
	if v.typ.Padded {
		v.typ = text
	}
	return v
}

// normalized turns -0.0 into 0.0, as Spark does to keys. DuckDB keeps whichever it meets first.
func normalized(v value) value {
	if !v.typ.Kind.IsFloat() {
		return v
	}
	return format(v.typ, "(%s + "+exact(value{sql: "0", typ: v.typ})+")", v)
}

// scalar returns a constant's value.
func (v value) scalar() (_ types.Value, isKnown bool) {
	if v.constant == nil || v.typ.Kind.IsNested() {
		return types.Value{}, false
	}
	found := columnar.ViewOf(v.typ, v.constant.Constant()).Value(0)
	return found, found.Valid
}

var typeNames = map[types.Kind]string{
	types.Void: "INTEGER", types.Boolean: "BOOLEAN", types.Byte: "TINYINT", types.Short: "SMALLINT", types.Integer: "INTEGER", types.Long: "BIGINT",
	types.Float: "FLOAT", types.Double: "DOUBLE", types.String: "VARCHAR", types.Binary: "BLOB",
	types.Date: "DATE", types.Timestamp: "TIMESTAMPTZ", types.TimestampNTZ: "TIMESTAMP",
}

// FieldName is what DuckDB calls a struct's field. It has no NUL, which would end the query.
func FieldName(f types.Field) string { return strings.ReplaceAll(f.Name, "\x00", "\uFFFD") }

// TypeSQL spells the DuckDB twin of a type.
func TypeSQL(t *types.Type) string {
	switch t.Kind {
	case types.Decimal:
		return t.String()
	case types.Array:
		return TypeSQL(t.Fields[0].Type) + "[]"
	case types.Map:
		return "MAP(" + commas(each(t.Parts(), TypeSQL)) + ")"
	case types.Struct, types.Variant:
		return "STRUCT(" + commas(each(t.Fields, func(f types.Field) string { return syntax.QuoteName(FieldName(f)) + " " + TypeSQL(f.Type) })) + ")"
	}
	return typeNames[t.Kind]
}

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

// isQuotable reports whether DuckDB's lexer is sure to give back a text as it is.
func isQuotable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) })
}

// spell returns a literal, or "" for a value that has no safe one.
func spell(t *types.Type, a arrow.Array) string {
	if columnar.NullCount(a) > 0 {
		return exact(value{sql: "NULL", typ: t})
	}
	if t.Kind.IsNested() {
		return ""
	}
	switch v := columnar.ViewOf(t, a).Value(0); {
	case t.Kind == types.Boolean:
		return strconv.FormatBool(v.Int != 0)
	case t.Kind == types.Integer && v.Int >= 0:
		return strconv.FormatInt(v.Int, 10)
	case t.Kind == types.String && isQuotable(v.Text):
		return quote(v.Text)
	case t.Kind.IsNumeric() && !math.IsNaN(v.Float) && !math.IsInf(v.Float, 0), t.Kind == types.Date && v.Int > -700_000 && v.Int < 2_000_000:
		return exact(value{sql: quote(string(literal.Append(nil, v, t, nil))), typ: t})
	}
	return ""
}

func (s *scope) constant(e *expr.Expr, at int) value {
	t, a := e.Type(), e.Constant()
	sql := spell(t, a)
	if sql == "" {
		shape := string(columnar.ViewOf(t, a).AppendKey([]byte(t.String()), 0, columnar.Identical))
		sql = s.computed(shape, at, Function{Result: t, Compute: func(b columnar.Batch) (arrow.Array, error) { return columnar.Repeat(t, a, b.Rows) }}).sql
	}
	return value{sql: sql, typ: t, constant: e}
}

// computed has DuckDB call a function. Those of one shape get the same SQL, by which DuckDB matches the keys of GROUP BY.
func (s *scope) computed(shape string, at int, f Function, inputs ...value) value {
	for _, input := range inputs {
		f.Inputs, shape = append(f.Inputs, input.typ), shape+","+input.typ.String()
	}
	if f.Volatile {
		shape += fmt.Sprint("@", at)
	}
	if s.functions[shape] == "" {
		compute, script := f.Compute, s.script
		f.Compute = func(b columnar.Batch) (arrow.Array, error) {
			result, err := compute(b)
			return result, expr.Placed(err, script, at)
		}
		start, err := s.Host.Function(f)
		s.check(at, err)
		s.functions[shape] = start
	}
	v := derive(commas(append([]string{s.functions[shape]}, each(inputs, exact)...))+")", f.Result, inputs...)
	v.fallible, v.volatile = len(inputs) > 0 || !f.Volatile, v.volatile || f.Volatile
	return v
}
