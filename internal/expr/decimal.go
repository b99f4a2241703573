package expr

import (
	"math/big"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// leastAdjustedScale is how many digits after the point Spark keeps when a result needs more than 38.
const leastAdjustedScale = 6

// idealDigits returns the precision and scale that Spark wants for a result, before it limits them.
func (f *operator) idealDigits(a, b *types.Type) (precision, scale int) {
	wholeA, wholeB := a.Precision-a.Scale, b.Precision-b.Scale
	switch scale = max(a.Scale, b.Scale); f.plain() {
	case multiply:
		return a.Precision + b.Precision + 1, a.Scale + b.Scale
	case divide:
		scale = max(leastAdjustedScale, a.Scale+b.Precision+1)
		return wholeA + b.Scale + scale, scale
	case remainder, modulus:
		return min(wholeA, wholeB) + scale, scale
	default:
		return max(wholeA, wholeB) + scale + 1, scale
	}
}

func (f *operator) onDecimals(args []*node) *node {
	a, b := args[0].typ, args[1].typ
	precision, scale := f.idealDigits(a, b)
	t := types.DecimalOf(precision, scale)
	if precision > types.MaxPrecision {
		t = types.DecimalOf(types.MaxPrecision, max(types.MaxPrecision-(precision-scale), min(scale, leastAdjustedScale)))
	}
	if f == quotient {
		return f.wholeQuotient(args)
	}
	apply := func(x, y decimal128.Num) (decimal128.Num, error) {
		if f.plain() == divide {
			if q, ok := smallQuotient(x, y, t.Scale+b.Scale-a.Scale); ok && q.FitsInPrecision(int32(t.Precision)) {
				return q, nil
			}
		}
		digits, scale, err := f.exactly(x, y, a, b, t)
		if err != nil {
			return x, err
		}
		result, _, fits := literal.RescaleBig(digits, scale, t)
		if !fits {
			return x, errOverflow(t)
		}
		return result, nil
	}
	// When the ideal type exists, no result can overflow it or need rounding.
	if precision <= types.MaxPrecision && f.plain() == multiply {
		apply = func(x, y decimal128.Num) (decimal128.Num, error) { return x.Mul(y), nil }
	} else if precision <= types.MaxPrecision && !f.divides {
		up, upOther := decimal128.GetScaleMultiplier(scale-a.Scale), decimal128.GetScaleMultiplier(scale-b.Scale)
		if f.plain() == subtract {
			upOther = upOther.Negate()
		}
		apply = func(x, y decimal128.Num) (decimal128.Num, error) { return x.Mul(up).Add(y.Mul(upOther)), nil }
	}
	return f.node(t, args, func(o operands) (arrow.Array, error) {
		out, err := pairwise(&o, f.tries != nil, columnar.Decimals(o.args[0]), columnar.Decimals(o.args[1]), apply)
		if err != nil {
			return nil, err
		}
		return columnar.FromValues(t, out, o.valid), nil
	})
}

// smallQuotient returns x times a power of ten over y, rounded half up, if that needs no big integers.
func smallQuotient(x, y decimal128.Num, power int) (q decimal128.Num, ok bool) {
	const mostPower = 38
	top, bottom := x.Abs(), y.Abs()
	if top.HighBits() != 0 || bottom.HighBits() != 0 || bottom.LowBits() == 0 || power < 0 || power > mostPower {
		return q, false
	}
	factor, divisor := decimal128.GetScaleMultiplier(power), bottom.LowBits()
	if bits.Len64(top.LowBits())+bits.Len64(uint64(factor.HighBits())) > 63 {
		return q, false
	}
	scaled := top.Mul(factor)
	high := uint64(scaled.HighBits())
	low, rest := bits.Div64(high%divisor, scaled.LowBits(), divisor)
	if q = decimal128.New(int64(high/divisor), low); rest >= divisor-rest {
		q = q.Add(decimal128.FromU64(1))
	}
	if x.Sign() != y.Sign() {
		q = q.Negate()
	}
	return q, true
}

func (f *operator) wholeQuotient(args []*node) *node {
	t := types.Of(types.Long)
	return f.node(t, args, func(o operands) (arrow.Array, error) {
		out, err := pairwise(&o, false, columnar.Decimals(o.args[0]), columnar.Decimals(o.args[1]), func(x, y decimal128.Num) (int64, error) {
			digits, _, err := f.exactly(x, y, args[0].typ, args[1].typ, t)
			if err != nil {
				return 0, err
			}
			if !digits.IsInt64() {
				return 0, errs.New(errs.ErrInvalid, "the whole quotient of two decimals overflows BIGINT")
			}
			return digits.Int64(), nil
		})
		if err != nil {
			return nil, err
		}
		return columnar.FromInts(t, out, o.valid), nil
	})
}

// exactly computes in big integers, and returns the digits with their scale. Only a division rounds, to t's scale.
func (f *operator) exactly(left, right decimal128.Num, a, b, t *types.Type) (digits *big.Int, scale int, err error) {
	x, y := left.BigInt(), right.BigInt()
	if f.divides && y.Sign() == 0 {
		return nil, 0, errDivideByZero
	}
	if f.plain() == multiply {
		return x.Mul(x, y), a.Scale + b.Scale, nil
	}
	scale = max(a.Scale, b.Scale)
	x.Mul(x, literal.PowerOfTen(scale-a.Scale))
	y.Mul(y, literal.PowerOfTen(scale-b.Scale))
	switch f.plain() {
	case add:
		return x.Add(x, y), scale, nil
	case subtract:
		return x.Sub(x, y), scale, nil
	case remainder:
		return x.Rem(x, y), scale, nil
	case modulus:
		if x.Rem(x, y); x.Sign() < 0 {
			x.Rem(x.Add(x, y), y)
		}
		return x, scale, nil
	case quotient:
		return x.Quo(x, y), 0, nil
	default:
		digits, _ = literal.DivideHalfUp(x.Mul(x, literal.PowerOfTen(t.Scale)), y)
		return digits, t.Scale, nil
	}
}
