package variant

import (
	"bytes"
	"errors"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// FromJSON encodes one JSON value.
func (b *Builder) FromJSON(text string) (metadata, value string, err error) {
	b.Reset()
	in := jsontext.NewDecoder(strings.NewReader(text))
	if err = b.AppendJSON(in); err == nil {
		if _, err = in.ReadToken(); errors.Is(err, io.EOF) {
			metadata, value = b.Finish()
			return metadata, value, nil
		}
		err = errors.New("more follows its value")
	}
	return "", "", errs.New(errs.ErrInvalid, "%s is not the JSON of a variant: %s", literal.Quote(text), strings.TrimPrefix(err.Error(), "jsontext: "))
}

// AppendJSON adds a decoder's next value. As in Spark, a number is an integer or
// a decimal if it has no exponent and one can hold it, and a double otherwise.
func (b *Builder) AppendJSON(in *jsontext.Decoder) error {
	token, err := in.ReadToken()
	if err != nil {
		return err
	}
	switch kind := token.Kind(); kind {
	case '{', '[':
		return b.appendJSONContainer(in, kind == '{')
	case '"':
		b.AppendScalar(types.Of(types.String), types.TextValue(token.String()))
	case '0':
		return b.appendJSONNumber(token.String())
	case 'n':
		b.AppendNumber(Null, 0)
	default:
		b.AppendScalar(types.Of(types.Boolean), types.BoolValue(token.Bool()))
	}
	return nil
}

func (b *Builder) appendJSONContainer(in *jsontext.Decoder, isObject bool) error {
	if in.StackDepth() > MaxDepth {
		return errTooDeep
	}
	mark := b.Begin()
	for kind := in.PeekKind(); kind != '}' && kind != ']'; kind = in.PeekKind() {
		if isObject {
			name, err := in.ReadToken()
			if err != nil {
				return err
			}
			b.Member(name.String())
		} else {
			b.Element()
		}
		if err := b.AppendJSON(in); err != nil {
			return err
		}
	}
	_, err := in.ReadToken()
	if err == nil && isObject {
		return b.EndObject(mark)
	}
	b.EndArray(mark)
	return err
}

func (b *Builder) appendJSONNumber(text string) error {
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		b.AppendScalar(types.Of(types.Long), types.IntValue(whole))
		return nil
	}
	if n, ok := literal.ParseNumber(text); ok && !n.Scientific && len(n.Fraction) <= types.MaxPrecision {
		if digits, _, fits := n.Decimal(types.MaxPrecision, len(n.Fraction)); fits {
			b.appendDecimal(types.DecimalValue(digits), len(n.Fraction))
			return nil
		}
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return errs.New(errs.ErrInvalid, "the number %s is out of range", literal.Quote(text))
	}
	b.AppendScalar(types.Of(types.Double), types.FloatValue(f))
	return nil
}

// AppendJSON writes v as Spark's to_json does. Timestamps are shown in the zone.
func (v Value) AppendJSON(dst []byte, zone *time.Location) []byte {
	k := v.Kind()
	if k < Object {
		return v.appendPrimitiveJSON(dst, zone)
	}
	brackets := map[bool]string{true: "{}", false: "[]"}[k == Object]
	dst = append(dst, brackets[0])
	for i := range v.Len() {
		if i > 0 {
			dst = append(dst, ',')
		}
		name, item := v.At(i)
		if k == Object {
			dst, _ = jsontext.AppendQuote(dst, name) // Open has checked that it is UTF-8
			dst = append(dst, ':')
		}
		dst = item.AppendJSON(dst, zone)
	}
	return append(dst, brackets[1])
}

func (v Value) appendPrimitiveJSON(dst []byte, zone *time.Location) []byte {
	t, scalar := v.Scalar()
	switch k := v.Kind(); {
	case k == Null:
		return append(dst, "null"...)
	case k == String:
		dst, _ = jsontext.AppendQuote(dst, scalar.Text)
		return dst
	case t == nil || t.Kind == types.Binary || t.Kind.IsTemporal() || math.IsNaN(scalar.Float) || math.IsInf(scalar.Float, 0):
		return append(v.appendQuotedPrimitive(append(dst, '"'), zone), '"')
	case t.Kind.IsFloat():
		return literal.AppendSparkFloat(dst, scalar.Float, literal.FloatBits(t.Kind))
	case t.Scale > 0:
		return bytes.TrimSuffix(bytes.TrimRight(literal.Append(dst, scalar, t, zone), "0"), []byte("."))
	}
	return literal.Append(dst, scalar, t, zone)
}

func (v Value) appendQuotedPrimitive(dst []byte, zone *time.Location) []byte {
	const wall, offset = "2006-01-02 15:04:05.999999999", "-07:00"
	if zone == nil {
		zone = time.UTC
	}
	switch payload := v.payload(); v.Kind() {
	case UUID:
		return append(dst, uuid.UUID([]byte(payload)).String()...)
	case Time:
		return time.UnixMicro(signed(payload)).UTC().AppendFormat(dst, "15:04:05.999999")
	case Timestamp:
		return time.UnixMicro(signed(payload)).In(zone).AppendFormat(dst, wall+offset)
	case TimestampNTZ:
		return time.UnixMicro(signed(payload)).UTC().AppendFormat(dst, wall)
	case TimestampNanos:
		return time.Unix(0, signed(payload)).In(zone).AppendFormat(dst, wall+offset)
	case TimestampNTZNanos:
		return time.Unix(0, signed(payload)).UTC().AppendFormat(dst, wall)
	default:
		t, scalar := v.Scalar()
		return literal.Append(dst, scalar, t, zone)
	}
}
