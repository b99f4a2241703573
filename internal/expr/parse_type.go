package expr

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// ParseSchema reads Spark's DDL for columns, such as "id BIGINT NOT NULL, tags ARRAY<STRING>".
func ParseSchema(ddl string) (*types.Type, error) {
	return parseWhole(ddl, "a comma", (*parser).fields)
}

// ParseType reads one type in Spark's DDL.
func ParseType(ddl string) (*types.Type, error) {
	return parseWhole(ddl, "the end", (*parser).dataType)
}

func parseWhole(ddl, otherwise string, parse func(*parser) *types.Type) (*types.Type, error) {
	p, err := newParser(ddl, Env{})
	if err != nil {
		return nil, err
	}
	t := parse(p)
	if p.peek().kind != endToken {
		p.unexpected(otherwise)
	}
	if p.err != nil {
		return nil, p.err
	}
	return t, t.CheckNames()
}

func (p *parser) fields() *types.Type {
	var fields []types.Field
	for more := true; more; more = p.accept(",") {
		name := p.name()
		p.accept(":")
		fields = append(fields, p.column(name))
	}
	return types.StructOf(fields...)
}

var kindsByName = map[string]types.Kind{
	"boolean": types.Boolean, "tinyint": types.Byte, "byte": types.Byte, "smallint": types.Short, "short": types.Short,
	"int": types.Integer, "integer": types.Integer, "bigint": types.Long, "long": types.Long,
	"float": types.Float, "real": types.Float, "double": types.Double,
	"decimal": types.Decimal, "dec": types.Decimal, "numeric": types.Decimal,
	"string": types.String, "char": types.String, "character": types.String, "varchar": types.String,
	"binary": types.Binary, "date": types.Date,
	"timestamp": types.Timestamp, "timestamp_ltz": types.Timestamp, "timestamp_ntz": types.TimestampNTZ,
	"struct": types.Struct, "array": types.Array, "map": types.Map, "variant": types.Variant, "void": types.Void,
}

func (p *parser) dataType() *types.Type {
	defer p.nest(maxNesting)()
	word := p.peek()
	if word.kind != wordToken {
		p.unexpected("a type")
	}
	kind, known := kindsByName[strings.ToLower(p.advance().text)]
	if !known {
		hint := "; text is STRING, and the others are as in Spark SQL"
		if near := errs.Nearest(word.text, slices.Sorted(maps.Keys(kindsByName))); near != "" {
			hint = "; did you mean " + strings.ToUpper(near) + "?"
		}
		p.fail(word.at, "unknown type %q%s", word.text, hint)
	}
	if kind == types.Decimal {
		return p.decimalType(word.at)
	}
	if kind == types.String && !strings.EqualFold(word.text, "string") {
		return p.lengthType(word)
	}
	if !kind.IsContainer() {
		return types.Of(kind)
	}
	p.expect("<")
	defer p.expect(">")
	switch kind {
	case types.Array:
		return types.ArrayOf(p.dataType(), true)
	case types.Map:
		key := p.dataType()
		p.expect(",")
		return types.MapOf(key, p.dataType(), true)
	default:
		return p.fields()
	}
}

func (p *parser) lengthType(word token) *types.Type {
	if !p.accept("(") {
		p.fail(word.at, "%s needs a length; text of any length is STRING", strings.ToUpper(word.text))
	}
	length, padded, longest := p.integer(), !strings.EqualFold(word.text, "varchar"), int64(math.MaxInt32)
	if padded {
		longest = types.MaxCharLength
	}
	if p.expect(")"); length < 1 || length > longest {
		p.fail(word.at, "the length of a %s must be at least 1 and at most %d; text of any length is STRING", strings.ToUpper(word.text), longest)
	}
	return &types.Type{Kind: types.String, Length: int(length), Padded: padded}
}

func (p *parser) integer() int64 {
	sign := p.acceptAny("-", "+")
	n, err := strconv.ParseInt(sign+p.peek().text, 10, 64)
	if err != nil || p.peek().kind != numberToken {
		p.unexpected("a whole number")
	}
	p.advance()
	return n
}

func (p *parser) decimalType(at int) *types.Type {
	precision, scale := 10, 0
	if p.accept("(") {
		if precision = int(p.integer()); p.accept(",") {
			scale = int(p.integer())
		}
		p.expect(")")
	}
	t, err := types.NewDecimal(precision, scale)
	if err != nil {
		p.fail(at, "%s", err.Error())
	}
	return t
}
