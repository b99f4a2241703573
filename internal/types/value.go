package types

import (
	"cmp"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
)

// Value is one value of a type that is not nested. The zero Value is NULL.
// The type, which is kept elsewhere, says which field holds it.
type Value struct {
	Valid   bool
	Int     int64 // booleans, integers, days and microseconds since 1970
	Float   float64
	Decimal decimal128.Num // unscaled
	Text    string         // strings and binary
}

// IntValue returns a boolean, integer, date or timestamp.
func IntValue(v int64) Value { return Value{Valid: true, Int: v} }

// BoolValue returns a boolean.
func BoolValue(v bool) Value {
	if v {
		return IntValue(1)
	}
	return IntValue(0)
}

// FloatValue returns a float or double.
func FloatValue(v float64) Value { return Value{Valid: true, Float: v} }

// DecimalValue returns a decimal, given its unscaled digits.
func DecimalValue(v decimal128.Num) Value { return Value{Valid: true, Decimal: v} }

// TextValue returns a string or binary value.
func TextValue(v string) Value { return Value{Valid: true, Text: v} }

// Compare orders two non-null values of one type as Spark does.
func Compare(k Kind, a, b Value) int {
	switch {
	case k.IsFloat():
		return CompareFloats(a.Float, b.Float)
	case k.IsText():
		return strings.Compare(a.Text, b.Text)
	case k == Decimal:
		return a.Decimal.Cmp(b.Decimal)
	}
	return cmp.Compare(a.Int, b.Int)
}

// CompareFloats puts NaN above every number and equal to itself. The two zeros are equal.
func CompareFloats(a, b float64) int {
	switch {
	case a < b:
		return -1
	case a > b:
		return 1
	case a == b:
		return 0
	case !math.IsNaN(a):
		return -1
	case !math.IsNaN(b):
		return 1
	}
	return 0
}

// IntRange returns the least and greatest value of a kind that Value.Int holds.
func IntRange(k Kind) (lowest, highest int64) {
	switch k {
	case Boolean:
		return 0, 1
	case Byte:
		return math.MinInt8, math.MaxInt8
	case Short:
		return math.MinInt16, math.MaxInt16
	case Integer, Date:
		return math.MinInt32, math.MaxInt32
	default:
		return math.MinInt64, math.MaxInt64
	}
}

// Range is what is known of a column's values in a file or row group.
// The zero Range knows nothing.
type Range struct {
	// Min and Max bound the non-null values. An invalid one is unknown.
	Min, Max Value
	// NoNulls and AllNull are set only when certain.
	NoNulls, AllNull bool
	// NaNAboveMax is set when Max comes from a writer that may have left NaN out.
	NaNAboveMax bool
}

// Exactly returns the range of a column that has v in every row.
func Exactly(v Value) Range { return Range{Min: v, Max: v, NoNulls: v.Valid, AllNull: !v.Valid} }
