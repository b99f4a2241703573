package expr

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

func bindFromJSON(b *binder, args []*node) (*node, error) {
	if len(args) > 2 {
		return nil, errs.New(errs.ErrUnsupported, "from_json is not supported with options")
	}
	if args[1].op != opConstant || args[1].typ.Kind != aString || !args[1].value.Valid {
		return nil, errors.New("the schema of from_json must be a constant string")
	}
	t, err := jsonSchema(args[1].value.Text)
	if err != nil {
		return nil, err
	}
	zone, width := b.zone(), partsOf(t)
	return perCell(1, t, args[:1], func(args []cell, out output) error {
		r := jsonReader{newJSONInput(args[0].value().Text), zone, out.allowance}
		if strings.Trim(r.text, " \t\r\n") == "" {
			return out.null()
		}
		result, err := r.document(t)
		if err != nil {
			return err
		}
		result.appendTo(out.Builder)
		return out.spend(8 * width)
	}), nil
}

// jsonSchema reads a type or a list of columns.
func jsonSchema(ddl string) (*types.Type, error) {
	if strings.HasPrefix(strings.TrimSpace(ddl), "{") {
		return nil, errs.New(errs.ErrUnsupported, "from_json is not supported with a schema in JSON; write it as in 'a INT, b STRING'")
	}
	t, err := parseType(ddl)
	if err != nil {
		p, lexErr := newParser(ddl, Env{})
		if lexErr != nil {
			return nil, lexErr
		}
		if t = p.fields(); p.peek().kind != endToken {
			p.unexpected("a comma")
		}
		if p.err != nil {
			return nil, p.err
		}
	}
	for _, kind := range []types.Kind{aBinary, types.Variant, types.Void} {
		if t.Contains(kind) {
			return nil, errs.New(errs.ErrUnsupported, "from_json is not supported for a %s", types.Of(kind))
		}
	}
	if !t.Kind.IsContainer() || !hasTextKeys(t) || !isPlain(t) {
		return nil, errors.New("from_json reads a struct, an array or a map with STRING keys, without CHAR, VARCHAR or supplied values")
	}
	return t.AsNullable(), nil
}

func isPlain(t *types.Type) bool {
	return t.Length == 0 && !slices.ContainsFunc(t.Fields, func(f types.Field) bool { return protocol.SuppliesValues(f) || !isPlain(f.Type) })
}

// parsed is a value that is kept aside, since a later part may still make it NULL.
type parsed struct {
	types.Value
	parts []parsed // fields, elements, or keys and values in turn
}

func (p parsed) appendTo(out *columnar.Builder) {
	switch {
	case !p.Valid:
		out.AppendNull()
	case !out.Type.Kind.IsNested():
		out.Append(p.Value)
	default:
		for i, part := range p.parts {
			part.appendTo(out.Children[i%len(out.Children)])
		}
		out.EndNested()
	}
}

type jsonReader struct {
	jsonInput
	zone *time.Location
	*allowance
}

// document gives a struct of NULLs, or a NULL array or map, for text that is malformed or does not fit.
func (r jsonReader) document(t *types.Type) (result parsed, err error) {
	var fits bool
	if t.Kind == types.Array && t.Fields[0].Type.Kind == types.Struct && r.PeekKind() == '{' {
		result, fits, err = r.read(t.Fields[0].Type)
		result = parsed{result.Value, []parsed{result}}
	} else {
		result, fits, err = r.read(t)
	}
	switch {
	case r.failsAtNonNumber(err):
		return result, errs.New(errs.ErrUnsupported, "from_json is not supported for NaN or Infinity without quotes, as in %s", literal.Quote(r.text))
	case err != nil && !isMalformed(err):
		return result, err
	case err != nil || !fits || !result.Valid:
		return parsed{Value: types.Value{Valid: t.Kind == types.Struct}}, nil
	}
	return result, nil
}

// read takes one value. If that does not fit, neither do the arrays and maps around it, up to the nearest struct.
func (r jsonReader) read(t *types.Type) (result parsed, fits bool, err error) {
	if err := cmp.Or(r.spend(16), r.work(64)); err != nil {
		return result, false, err
	}
	switch kind := r.PeekKind(); {
	case kind == '{' && t.Kind == types.Struct:
		return r.readStruct(t)
	case kind == '{' && t.Kind == types.Map, kind == '[' && t.Kind == types.Array:
		return r.readCollection(t)
	case kind != 'n' && kind != '"' && t.Kind == aString:
		result.Value, err = copyJSON(r.Decoder)
		return result, true, cmp.Or(err, r.spend(len(result.Text)))
	case kind == '{' || kind == '[':
		return result, false, r.SkipValue()
	}
	token, err := r.ReadToken()
	if err != nil || token.Kind() == 'n' {
		return result, true, err
	}
	result.Value, fits = jsonScalar(token.Kind(), token.String(), t, r.zone)
	return result, fits, r.spend(len(result.Text))
}

func (r jsonReader) readStruct(t *types.Type) (result parsed, fits bool, err error) {
	if err := r.spend(8 * partsOf(t)); err != nil {
		return result, false, err
	}
	result.Valid, result.parts = true, make([]parsed, len(t.Fields))
	return result, true, r.each(func(name string) error {
		if err := r.work(len(t.Fields)); err != nil {
			return err
		}
		for i, f := range slices.Backward(t.Fields) {
			if f.Name == name {
				opening := r.PeekKind()
				value, fits, err := r.read(f.Type)
				if (opening == '{' || opening == '[') && isMalformed(err) && !errors.Is(err, io.ErrUnexpectedEOF) && !r.failsAtNonNumber(err) {
					// What Spark saves of such a text depends on where its reader happens to pick up again.
					return errs.New(errs.ErrUnsupported, "from_json is not supported for text that is malformed within a nested field, as %s is", literal.Quote(r.text))
				}
				if fits {
					result.parts[i] = value
				}
				return err
			}
		}
		return r.SkipValue()
	})
}

func (r jsonReader) readCollection(t *types.Type) (result parsed, fits bool, err error) {
	result.Valid, fits = true, true
	seen, element := map[string]bool{}, t.Fields[len(t.Fields)-1].Type
	width := partsOf(element)
	err = r.each(func(name string) error {
		if t.Kind == types.Map {
			if seen[name] {
				return errs.New(errs.ErrUnsupported, "from_json is not supported for a map that has the key %s twice", literal.Quote(name))
			}
			seen[name], result.parts = true, append(result.parts, parsed{Value: types.TextValue(name)})
		}
		value, valueFits, err := r.read(element)
		result.parts, fits = append(result.parts, value), fits && valueFits
		return cmp.Or(err, r.spend(len(name)+64+8*width))
	})
	return result, fits, err
}

var quotedFloats = []string{"NaN", "Infinity", "+Infinity", "-Infinity", "+INF", "-INF"}

func jsonScalar(kind jsontext.Kind, text string, t *types.Type, zone *time.Location) (types.Value, bool) {
	isNumber, isText := kind == '0', kind == '"'
	if text == "-0" && isNumber {
		text = "0"
	}
	switch k := t.Kind; {
	case k == aString:
		return types.TextValue(text), true
	case k == aBool:
		return types.BoolValue(kind == 't'), kind == 't' || kind == 'f'
	case k == types.Byte && isNumber: // Spark's reader takes unsigned bytes, too
		n, err := strconv.Atoi(text)
		return types.IntValue(int64(int8(n))), err == nil && n >= -128 && n <= 255
	case k.IsNumeric() && isNumber, k.IsFloat() && slices.Contains(quotedFloats, text):
		return fromText(text, t, zone)
	case k == types.Decimal && isText:
		return fromText(strings.ReplaceAll(text, ",", ""), t, zone)
	case k == aTimestamp && isNumber:
		seconds, err := strconv.ParseInt(text, 10, 64)
		return types.IntValue(seconds * microsPerSecond), err == nil
	case k.IsTemporal() && isText:
		if m, _ := literal.ParseMoment(strings.TrimSpace(text)); k == types.TimestampNTZ && m.Zone != nil {
			break
		}
		v, err := valueCast(types.Of(aString), t, zone)(types.TextValue(text))
		if days, daysErr := strconv.ParseInt(text, 10, 32); err != nil && daysErr == nil && k == aDate {
			return types.IntValue(fromHybridDays(days)), true
		}
		return v, err == nil
	}
	return types.Value{}, false
}

// fromHybridDays reads a count of days as early Spark wrote it: in the Julian calendar before October 1582.
func fromHybridDays(days int64) int64 {
	if days >= daysOf(1582, time.October, 15) {
		return days
	}
	// The two calendars agree on the 1st of March 200, and every four Julian years are like the four from March 2000.
	const cycle = 4*365 + 1
	since := days - daysOf(200, time.March, 1)
	cycles := literal.FloorDiv(since, cycle)
	year, month, day := literal.DateOf(daysOf(2000, time.March, 1) + since - cycles*cycle).Date()
	return daysOf(year-1800+4*int(cycles), month, day)
}
