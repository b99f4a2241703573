// Package literal converts single values to and from text.
package literal

import (
	"bytes"
	"encoding/base64"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/types"
)

// Parse reads text as a value of t, which must not be nested. It refuses text
// that t cannot hold, and rounds only floats. Text is taken as binary unchanged.
// A timestamp without a zone is in the given one.
func Parse(s string, t *types.Type, zone *time.Location) (types.Value, bool) {
	switch k := t.Kind; {
	case k.IsText():
		return types.TextValue(s), true
	case k == types.Boolean:
		isTrue := strings.EqualFold(s, "true")
		return types.BoolValue(isTrue), isTrue || strings.EqualFold(s, "false")
	case k.IsInteger():
		v, ok := parseInteger(s)
		lowest, highest := types.IntRange(k)
		return types.IntValue(v), ok && v >= lowest && v <= highest
	case k.IsFloat():
		v, err := ParseFloat(s, FloatBits(k))
		return types.FloatValue(v), err == nil
	case k == types.Decimal:
		n, ok := ParseNumber(s)
		v, exact, fits := n.Decimal(t.Precision, t.Scale)
		return types.DecimalValue(v), ok && exact && fits
	case k.IsTemporal():
		v, ok := parseTemporal(s, k, zone)
		return types.IntValue(v), ok
	}
	return types.Value{}, false
}

// parseInteger also takes 3.0 and 1e3, as tools that hold integers in floats write them.
func parseInteger(s string) (int64, bool) {
	if v, err := strconv.ParseInt(s, 10, 64); err == nil {
		return v, true
	}
	n, ok := ParseNumber(s)
	v, exact, fits := n.Decimal(types.MaxPrecision, 0)
	return int64(v.LowBits()), ok && exact && fits && FitsInt64(v)
}

func parseTemporal(s string, k types.Kind, zone *time.Location) (int64, bool) {
	m, ok := ParseMoment(s)
	switch {
	case !ok || !m.FullDate || m.SubMicros:
		return 0, false
	case k == types.Timestamp:
		return m.Instant(zone)
	case m.Zone != nil:
		return 0, false
	case k == types.TimestampNTZ:
		return m.Wall()
	}
	return m.Days, m.Micros == 0 && m.Days == int64(int32(m.Days))
}

// FloatBits returns the width of a float kind.
func FloatBits(k types.Kind) int {
	if k == types.Float {
		return 32
	}
	return 64
}

// ParseFloat is strconv.ParseFloat without Go's hexadecimal forms and digit separators.
func ParseFloat(s string, bitSize int) (float64, error) {
	if strings.ContainsAny(s, "xX_") {
		return 0, strconv.ErrSyntax
	}
	return strconv.ParseFloat(s, bitSize)
}

// AppendFloat writes the shortest text that reads back as f, always looking like a float.
func AppendFloat(dst []byte, f float64, bitSize int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e16):
		return strconv.AppendFloat(dst, f, 'e', -1, bitSize)
	}
	start := len(dst)
	if dst = strconv.AppendFloat(dst, f, 'f', -1, bitSize); bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}

// AppendSparkFloat writes f as Spark casts it to a string: 1.0E7 rather than 10000000.0.
func AppendSparkFloat(dst []byte, f float64, bitSize int) []byte {
	n, finite := FloatToNumber(f, bitSize)
	if !finite || f == 0 || n.Exponent >= -3 && n.Exponent < 7 {
		return AppendFloat(dst, f, bitSize)
	}
	if n.Fraction == "" { // two digits are the least, and the nearest two are meant
		n, _ = ParseNumber(strconv.FormatFloat(f, 'e', 1, bitSize))
	}
	if n.Negative {
		dst = append(dst, '-')
	}
	dst = append(dst, n.Whole+"."+n.Fraction+"E"...)
	return strconv.AppendInt(dst, int64(n.Exponent), 10)
}

// Append writes a non-null value as text that Parse reads back, except that binary is base64.
func Append(dst []byte, v types.Value, t *types.Type, zone *time.Location) []byte {
	switch t.Kind {
	case types.Boolean:
		return strconv.AppendBool(dst, v.Int != 0)
	case types.Float, types.Double:
		return AppendFloat(dst, v.Float, FloatBits(t.Kind))
	case types.Decimal:
		return AppendDecimal(dst, v.Decimal, t.Scale)
	case types.String:
		return append(dst, v.Text...)
	case types.Binary:
		return base64.StdEncoding.AppendEncode(dst, []byte(v.Text))
	case types.Date:
		return AppendDate(dst, v.Int)
	case types.Timestamp:
		return appendInstant(dst, v.Int, zone)
	case types.TimestampNTZ:
		return AppendWall(dst, v.Int, 'T', ShortestFraction)
	default:
		return strconv.AppendInt(dst, v.Int, 10)
	}
}

// Show returns a value for an error message.
func Show(v types.Value, t *types.Type) string {
	switch {
	case !v.Valid:
		return "NULL"
	case t.Kind.IsText():
		return Quote(v.Text)
	}
	return string(Append(nil, v, t, time.UTC))
}

// Quote returns users' text for an error message: escaped, and cut if it is long.
func Quote(s string) string {
	const limit = 80
	if len(s) > limit {
		return strconv.Quote(strings.ToValidUTF8(s[:limit], "")) + "..."
	}
	return strconv.Quote(s)
}

// NullRow starts a row of CSV whose columns are all text and all NULL, which would otherwise pass for a blank one.
const NullRow = `\N`
