package expr

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/datepattern"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

var jsonFunctions = library{
	"to_json":           {1, 2, bindToJSON},
	"get_json_object":   {2, 2, bindGetJSONObject},
	"from_json":         exactly(aString, function{2, 3, bindFromJSON}),
	"json_array_length": listingJSON('[', types.Of(anInt), putCount),
	"json_object_keys":  listingJSON('{', textArray, putTexts),
}

var (
	jsonInstant, _ = datepattern.ForFormatting("yyyy-MM-dd'T'HH:mm:ss.SSSXXXXX")
	jsonWall, _    = datepattern.ForFormatting("yyyy-MM-dd'T'HH:mm:ss.SSS")
)

func bindToJSON(b *binder, args []*node) (*node, error) {
	switch {
	case !args[0].typ.Kind.IsNested() && args[0].typ.Kind != types.Void:
		return nil, errNot("a struct, array, map or variant", args[0])
	case len(args) > 1 || !hasTextKeys(args[0].typ):
		return nil, errs.New(errs.ErrUnsupported, "to_json is not supported with options, nor for maps whose keys are not strings")
	}
	zone := b.zone()
	return perCell(1, types.Of(aString), args, func(args []cell, out output) error {
		text, err := appendJSON(nil, args[0], zone, out.allowance)
		if err != nil {
			return err
		}
		return out.put(types.TextValue(string(text)))
	}), nil
}

func hasTextKeys(t *types.Type) bool {
	return (t.Kind != types.Map || t.Fields[0].Type.Kind == aString) && !slices.ContainsFunc(t.Fields, func(f types.Field) bool { return !hasTextKeys(f.Type) })
}

// appendJSON leaves out the fields of a struct that are NULL.
func appendJSON(dst []byte, c cell, zone *time.Location, a *allowance) (_ []byte, err error) {
	switch k := c.Type.Kind; {
	case c.isNull():
		return append(dst, "null"...), nil
	case k == types.Variant:
		v, err := c.variant()
		if err != nil {
			return nil, err
		}
		return v.AppendJSON(dst, zone), nil
	case !k.IsContainer():
		return appendScalarJSON(dst, c.value(), c.Type, zone), nil
	}
	brackets := "{}"
	if c.Type.Kind == types.Array {
		brackets = "[]"
	}
	dst = append(dst, brackets[0])
	start := len(dst)
	for i := range c.length() {
		for child, f := range c.Type.Fields {
			part := c.part(child, i)
			switch k := c.Type.Kind; {
			case k == types.Struct && part.isNull():
				continue
			case k == types.Map && child == 1:
				dst = append(dst, ':')
			case len(dst) > start:
				dst = append(dst, ',')
			}
			if c.Type.Kind == types.Struct {
				if dst = append(appendJSONString(dst, f.Name), ':'); a.spend(len(f.Name)) != nil {
					return nil, errTooCostly
				}
			}
			if dst, err = appendJSON(dst, part, zone, a); err != nil {
				return nil, err
			}
		}
	}
	return append(dst, brackets[1]), nil
}

func appendScalarJSON(dst []byte, v types.Value, t *types.Type, zone *time.Location) []byte {
	switch k := t.Kind; {
	case k == aTimestamp:
		return append(jsonInstant.Append(append(dst, '"'), time.UnixMicro(v.Int).In(zone)), '"')
	case k == types.TimestampNTZ:
		return append(jsonWall.Append(append(dst, '"'), time.UnixMicro(v.Int).UTC()), '"')
	case k == types.Decimal:
		return appendJavaDecimal(dst, v, t.Scale)
	case k >= aString || math.IsNaN(v.Float) || math.IsInf(v.Float, 0):
		return appendJSONString(dst, sparkText(v, t, zone))
	}
	return append(dst, sparkText(v, t, zone)...)
}

// appendJavaDecimal uses an exponent below one millionth.
func appendJavaDecimal(dst []byte, v types.Value, scale int) []byte {
	digits, negative := bytes.CutPrefix(literal.AppendDecimal(nil, v.Decimal, 0), []byte("-"))
	exponent := len(digits) - 1 - scale
	if exponent >= -6 {
		return literal.AppendDecimal(dst, v.Decimal, scale)
	}
	if negative {
		dst = append(dst, '-')
	}
	return strconv.AppendInt(append(append(dst, bytes.TrimSuffix(slices.Insert(digits, 1, '.'), []byte("."))...), 'E'), int64(exponent), 10)
}

func appendJSONString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for _, c := range []byte(s) {
		if i := strings.IndexByte("\"\\\b\t\n\f\r", c); i >= 0 {
			dst = append(dst, '\\', `"\btnfr`[i])
		} else if c < ' ' {
			dst = fmt.Appendf(dst, `\u%04X`, c)
		} else {
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
