package expr

import (
	"errors"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// valueFunc converts one value that is not null.
type valueFunc func(types.Value) (types.Value, error)

var errBadCast = errors.New("invalid cast")

func checked(v types.Value, ok bool) (types.Value, error) {
	if !ok {
		return types.Value{}, errBadCast
	}
	return v, nil
}

// secondsType reads a timestamp's microseconds as the seconds that casts mean.
var secondsType = types.DecimalOf(19, 6)

// valueCast returns Spark's cast between two types that are not nested, or nil if it has none.
func valueCast(from, to *types.Type, zone *time.Location) valueFunc {
	a, b := from.Kind, to.Kind
	switch {
	case from.Equal(to), a.IsText() && b.IsText():
		return func(v types.Value) (types.Value, error) { return v, nil }
	case b == types.String:
		return func(v types.Value) (types.Value, error) { return types.TextValue(sparkText(v, from, zone)), nil }
	case a == types.String:
		return func(v types.Value) (types.Value, error) {
			return checked(fromText(strings.TrimFunc(v.Text, func(r rune) bool { return r <= ' ' || r == 0x7f }), to, zone))
		}
	case a.IsNumeric() && b == types.Boolean:
		return func(v types.Value) (types.Value, error) {
			return types.BoolValue(types.Compare(a, v, types.Value{}) != 0), nil
		}
	case (a.IsNumeric() || a == types.Boolean) && b.IsNumeric():
		return func(v types.Value) (types.Value, error) { return checked(toNumber(v, from, to)) }
	case a.IsTemporal() && b.IsTemporal():
		return func(v types.Value) (types.Value, error) { return checked(toTemporal(v.Int, a, b, zone)) }
	case a == types.Timestamp && b.IsNumeric():
		return func(v types.Value) (types.Value, error) {
			if b.IsInteger() {
				return checked(toNumber(types.IntValue(literal.FloorDiv(v.Int, literal.MicrosPerSecond)), types.Of(types.Long), to))
			}
			return checked(toNumber(types.DecimalValue(decimal128.FromI64(v.Int)), secondsType, to))
		}
	case a.IsNumeric() && b == types.Timestamp:
		return func(v types.Value) (types.Value, error) { return checked(secondsToTimestamp(v, from)) }
	}
	return nil
}

func sparkText(v types.Value, t *types.Type, zone *time.Location) string {
	switch t.Kind {
	case types.Float, types.Double:
		return string(literal.AppendSparkFloat(nil, v.Float, literal.FloatBits(t.Kind)))
	case types.Timestamp:
		c := clockAt(v.Int, zone) // whose day may lie beyond the range of timestamps
		clock := literal.AppendWall(nil, c.micros, ' ', literal.ShortestFraction)
		return string(append(literal.AppendDate(nil, c.days), clock[len("1970-01-01"):]...))
	case types.TimestampNTZ:
		return string(literal.AppendWall(nil, v.Int, ' ', literal.ShortestFraction))
	default:
		return string(literal.Append(nil, v, t, zone))
	}
}

// appendText writes a value of any type as a cast to STRING does.
func appendText(dst []byte, c cell, zone *time.Location) []byte {
	switch k := c.Type.Kind; {
	case c.isNull():
		return append(dst, "null"...)
	case k.IsText():
		return append(dst, c.value().Text...)
	case !k.IsContainer():
		return append(dst, sparkText(c.value(), c.Type, zone)...)
	}
	brackets := "{}"
	if c.Type.Kind == types.Array {
		brackets = "[]"
	}
	dst = append(dst, brackets[0])
	for i := range c.length() {
		for child := range c.Children {
			if child > 0 && c.Type.Kind == types.Map {
				dst = append(dst, " -> "...)
			} else if i+child > 0 {
				dst = append(dst, ", "...)
			}
			dst = appendText(dst, c.part(child, i), zone)
		}
	}
	return append(dst, brackets[1])
}

func fromText(s string, to *types.Type, zone *time.Location) (types.Value, bool) {
	switch k := to.Kind; {
	case k == types.Boolean:
		i := slices.Index([]string{"f", "false", "n", "no", "0", "t", "true", "y", "yes", "1"}, strings.ToLower(s))
		return types.BoolValue(i >= 5), i >= 0
	case k.IsInteger():
		v, err := strconv.ParseInt(s, 10, 64)
		result, fits := toNumber(types.IntValue(v), types.Of(types.Long), to)
		return result, fits && err == nil
	case k.IsFloat():
		if n := len(s) - 1; n > 0 && strings.ContainsRune("dDfF", rune(s[n])) && (isDigit(s, n-1) || s[n-1] == '.') {
			s = s[:n] // Java's type suffix
		}
		v, err := literal.ParseFloat(s, literal.FloatBits(k))
		return types.FloatValue(v), err == nil || errors.Is(err, strconv.ErrRange)
	case k == types.Decimal:
		n, ok := literal.ParseNumber(s)
		v, _, fits := n.Decimal(to.Precision, to.Scale)
		return types.DecimalValue(v), ok && fits
	case k == types.Date:
		date, cut := s, strings.IndexAny(s, " T")
		if cut >= 0 {
			date = s[:cut]
		}
		m, ok := literal.ParseMoment(date)
		return types.IntValue(m.Days), ok && (cut < 0 || m.FullDate)
	}
	m, ok := literal.ParseMoment(s)
	micros, fits := m.Wall()
	if to.Kind == types.Timestamp {
		micros, fits = m.Instant(zone)
	}
	return types.IntValue(micros), ok && fits
}

func toNumber(v types.Value, from, to *types.Type) (types.Value, bool) {
	switch {
	case to.Kind.IsFloat():
		return types.FloatValue(toFloat(v, from, literal.FloatBits(to.Kind))), true
	case to.Kind == types.Decimal && from.Kind.IsFloat():
		n, finite := literal.FloatToNumber(v.Float, 64)
		if !finite {
			return types.Value{}, true
		}
		digits, _, fits := n.Decimal(to.Precision, to.Scale)
		return types.DecimalValue(digits), fits
	case to.Kind == types.Decimal:
		if from.Kind != types.Decimal {
			v.Decimal = decimal128.FromI64(v.Int)
		}
		digits, _, fits := literal.Rescale(v.Decimal, from.Scale, to)
		return types.DecimalValue(digits), fits
	}
	whole, ok := truncate(v, from)
	lowest, highest := types.IntRange(to.Kind)
	return types.IntValue(whole), ok && whole >= lowest && whole <= highest
}

func toFloat(v types.Value, from *types.Type, bitSize int) float64 {
	switch {
	case from.Kind == types.Decimal:
		return literal.DecimalToFloat(v.Decimal, from.Scale, bitSize)
	case from.Kind.IsFloat() && bitSize == 32:
		return float64(float32(v.Float))
	case from.Kind.IsFloat():
		return v.Float
	case bitSize == 32:
		return float64(float32(v.Int))
	}
	return float64(v.Int)
}

// truncate drops a number's fraction.
func truncate(v types.Value, from *types.Type) (int64, bool) {
	switch {
	case from.Kind == types.Decimal:
		whole := new(big.Int).Quo(v.Decimal.BigInt(), literal.PowerOfTen(from.Scale))
		return whole.Int64(), whole.IsInt64()
	case from.Kind.IsFloat() && v.Float == 1<<63: // the greatest long, as a double
		return math.MaxInt64, true
	case from.Kind.IsFloat():
		return int64(v.Float), v.Float >= -1<<63 && v.Float < 1<<63
	}
	return v.Int, true
}

func secondsToTimestamp(v types.Value, from *types.Type) (types.Value, bool) {
	if from.Kind.IsFloat() {
		micros, ok := truncate(types.FloatValue(v.Float*literal.MicrosPerSecond), from)
		return types.IntValue(micros), ok
	}
	digits := big.NewInt(v.Int)
	if from.Kind == types.Decimal {
		digits = v.Decimal.BigInt()
	}
	digits.Quo(digits.Mul(digits, big.NewInt(literal.MicrosPerSecond)), literal.PowerOfTen(from.Scale))
	return types.IntValue(digits.Int64()), digits.IsInt64()
}

func toTemporal(v int64, from, to types.Kind, zone *time.Location) (types.Value, bool) {
	wall, ok := v, true
	switch from {
	case types.Date:
		wall, ok = literal.Moment{Days: v}.Wall()
	case types.Timestamp:
		if to == types.Date {
			return types.IntValue(clockAt(v, zone).days), true
		}
		wall, ok = add.ints(v, literal.InstantToWall(v, zone)-v)
	}
	switch to {
	case types.Date:
		return types.IntValue(literal.FloorDiv(wall, literal.MicrosPerDay)), ok
	case types.Timestamp:
		instant, fits := add.ints(wall, literal.WallToInstant(wall, zone)-wall)
		return types.IntValue(instant), ok && fits
	default:
		return types.IntValue(wall), ok
	}
}
