package literal

import (
	"bytes"
	"math/big"
	"math/bits"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarn/tarn/internal/types"
)

// maxExponent is beyond every decimal and double, and keeps arithmetic on exponents in range.
const maxExponent = 1 << 20

// ExactDoubleDigits is how many decimal digits always survive a double.
const ExactDoubleDigits = 15

// Number is a parsed decimal numeral: its digits times ten to the Exponent.
type Number struct {
	Negative        bool
	Whole, Fraction string // the digits on either side of the point, as written
	Exponent        int
	Scientific      bool
}

func leadingDigits(s string) (digits, rest string) {
	i := 0
	for i < len(s) && s[i]-'0' <= 9 {
		i++
	}
	return s[:i], s[i:]
}

func cutSign(s string) (rest string, negative bool) {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[1:], s[0] == '-'
	}
	return s, false
}

// ParseNumber reads a numeral with an optional sign, point and exponent.
func ParseNumber(s string) (n Number, ok bool) {
	s, n.Negative = cutSign(s)
	n.Whole, s = leadingDigits(s)
	if s != "" && s[0] == '.' {
		n.Fraction, s = leadingDigits(s[1:])
	}
	if s != "" && s[0]|0x20 == 'e' {
		exponent, err := strconv.Atoi(s[1:])
		if err != nil || exponent > maxExponent || exponent < -maxExponent {
			return n, false
		}
		n.Exponent, n.Scientific, s = exponent, true, ""
	}
	return n, s == "" && len(n.Whole)+len(n.Fraction) > 0
}

func (n Number) digit(i int) byte {
	switch {
	case i < 0 || i >= len(n.Whole)+len(n.Fraction):
		return 0
	case i < len(n.Whole):
		return n.Whole[i] - '0'
	}
	return n.Fraction[i-len(n.Whole)] - '0'
}

// significant returns the span of digits between the leading and trailing zeros.
func (n Number) significant() (from, to int) {
	to = len(n.Whole) + len(n.Fraction)
	for from < to && n.digit(from) == 0 {
		from++
	}
	for to > from && n.digit(to-1) == 0 {
		to--
	}
	return from, to
}

// SignificantDigits counts the digits between the leading and trailing zeros.
func (n Number) SignificantDigits() int {
	from, to := n.significant()
	return to - from
}

// Shape returns how many digits the number needs before the point, and how many are written after it.
func (n Number) Shape() (whole, scale int) {
	if from, to := n.significant(); from < to {
		whole = max(0, len(n.Whole)+n.Exponent-from)
	}
	return whole, max(0, len(n.Fraction)-n.Exponent)
}

// Decimal returns the number's unscaled digits in a decimal type, rounded half
// away from zero, and whether that was exact and whether it fits.
func (n Number) Decimal(precision, scale int) (v decimal128.Num, exact, fits bool) {
	from, to := n.significant()
	if from == to {
		return v, true, true
	}
	kept := len(n.Whole) + n.Exponent + scale
	if kept-from > precision {
		return v, false, false
	}
	var hi, lo uint64
	for i := from; i < kept; i++ {
		over, low := bits.Mul64(lo, 10)
		low, carry := bits.Add64(low, uint64(n.digit(i)), 0)
		hi, lo = hi*10+over+carry, low
	}
	v = decimal128.New(int64(hi), lo)
	if n.digit(kept) >= 5 {
		v = v.Add(decimal128.FromU64(1))
	}
	fits = v.FitsInPrecision(int32(precision))
	if n.Negative {
		v = v.Negate()
	}
	return v, kept >= to, fits
}

// FitsInt64 reports whether v.LowBits holds all of v.
func FitsInt64(v decimal128.Num) bool { return v.HighBits() == int64(v.LowBits())>>63 }

// AppendDecimal writes plain signed digits with exactly scale of them after the point.
func AppendDecimal(dst []byte, v decimal128.Num, scale int) []byte {
	var scratch [types.MaxPrecision + 3]byte
	var digits []byte
	if FitsInt64(v) {
		digits = strconv.AppendInt(scratch[:0], int64(v.LowBits()), 10)
	} else {
		digits = v.BigInt().Append(scratch[:0], 10)
	}
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	whole := len(digits) - scale
	switch {
	case scale == 0:
		return append(dst, digits...)
	case whole > 0:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	}
	dst = append(append(dst, "0."...), bytes.Repeat([]byte{'0'}, -whole)...)
	return append(dst, digits...)
}

// DecimalToFloat returns the float of the given width that is nearest to a decimal.
func DecimalToFloat(v decimal128.Num, scale, bitSize int) float64 {
	// Both operands are exact doubles here, so their quotient is correctly rounded.
	if low := int64(v.LowBits()); bitSize == 64 && FitsInt64(v) && low < 1<<53 && low > -1<<53 && scale <= 18 {
		return float64(low) / float64(decimal128.GetScaleMultiplier(scale).LowBits())
	}
	f, _ := strconv.ParseFloat(string(AppendDecimal(nil, v, scale)), bitSize) // every decimal is in range
	return f
}

// FloatToNumber returns the shortest numeral that reads back as f, unless f is NaN or infinite.
func FloatToNumber(f float64, bitSize int) (Number, bool) {
	return ParseNumber(strconv.FormatFloat(f, 'e', -1, bitSize))
}

// PowerOfTen returns ten to the n.
func PowerOfTen(n int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

// DivideHalfUp returns a/b rounded half away from zero, and whether it was exact.
func DivideHalfUp(a, b *big.Int) (quotient *big.Int, exact bool) {
	quotient, rest := new(big.Int).QuoRem(a, b, new(big.Int))
	exact = rest.Sign() == 0
	if rest.Lsh(rest, 1).CmpAbs(b) >= 0 {
		quotient.Add(quotient, big.NewInt(int64(a.Sign()*b.Sign())))
	}
	return quotient, exact
}

// RescaleBig moves unscaled digits from one scale into a decimal type, as Number.Decimal does.
func RescaleBig(digits *big.Int, from int, to *types.Type) (v decimal128.Num, exact, fits bool) {
	exact = true
	if to.Scale > from {
		digits = new(big.Int).Mul(digits, PowerOfTen(to.Scale-from))
	} else if to.Scale < from {
		digits, exact = DivideHalfUp(digits, PowerOfTen(from-to.Scale))
	}
	if digits.BitLen() > 127 {
		return v, exact, false
	}
	v = decimal128.FromBigInt(digits)
	return v, exact, v.FitsInPrecision(int32(to.Precision))
}

// Rescale is RescaleBig for a decimal, without big numbers in the usual cases.
func Rescale(v decimal128.Num, from int, to *types.Type) (out decimal128.Num, exact, fits bool) {
	if up := to.Scale - from; up >= 0 && up < to.Precision {
		return v.Mul(decimal128.GetScaleMultiplier(up)), true, v.FitsInPrecision(int32(to.Precision - up))
	}
	return RescaleBig(v.BigInt(), from, to)
}
