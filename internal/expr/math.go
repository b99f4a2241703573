package expr

import (
	"fmt"
	"math"

	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

var mathFunctions = library{
	"negative": {1, 1, bindSign(func(bool) bool { return true })},
	"positive": {1, 1, bindSign(func(bool) bool { return false })},
	"abs":      {1, 1, bindSign(func(negative bool) bool { return negative })},
	"sign, signum": onDouble(func(x float64) float64 {
		if x == 0 || math.IsNaN(x) {
			return x
		}
		return math.Copysign(1, x)
	}),

	"pi":         scalar(nil, aDouble, func(row) (types.Value, error) { return okFloat(math.Pi) }),
	"e":          scalar(nil, aDouble, func(row) (types.Value, error) { return okFloat(math.E) }),
	"rint":       onDouble(math.RoundToEven),
	"sqrt":       onDouble(math.Sqrt),
	"cbrt":       onDouble(math.Cbrt),
	"exp":        onDouble(exp),
	"expm1":      onDouble(math.Expm1),
	"pow, power": onDoubles(pow),
	"hypot":      onDoubles(math.Hypot),
	"ln":         logarithm(0, ln),
	"log2":       logarithm(0, func(x float64) float64 { return ln(x) / math.Ln2 }),
	"log10":      logarithm(0, log10),
	"log1p":      logarithm(-1, math.Log1p),
	"log": logarithm(0, ln).orWith(scalar(takes{aDouble, aDouble}, aDouble, func(r row) (types.Value, error) {
		if r.float(0) <= 0 || r.float(1) <= 0 {
			return okNull()
		}
		return okFloat(ln(r.float(1)) / ln(r.float(0)))
	})),

	"sin":     onDouble(sin),
	"cos":     onDouble(cos),
	"tan":     onDouble(tan),
	"cot":     onDouble(func(x float64) float64 { return 1 / tan(x) }),
	"asin":    onDouble(func(x float64) float64 { return math.Atan2(x, math.Sqrt((1-x)*(1+x))) }), // Go's own loses digits near 1
	"acos":    onDouble(func(x float64) float64 { return math.Atan2(math.Sqrt((1-x)*(1+x)), x) }),
	"atan":    onDouble(math.Atan),
	"atan2":   onDoubles(func(y, x float64) float64 { return math.Atan2(y+0, x+0) }), // adding 0 drops the sign of -0
	"sinh":    onDouble(math.Sinh),
	"cosh":    onDouble(math.Cosh),
	"tanh":    onDouble(math.Tanh),
	"asinh":   onDouble(asinh),
	"acosh":   onDouble(acosh),
	"atanh":   onDouble(func(x float64) float64 { return (math.Log1p(x) - math.Log1p(-x)) / 2 }),
	"degrees": onDouble(func(x float64) float64 { return x * (180 / math.Pi) }),
	"radians": onDouble(func(x float64) float64 { return x * (math.Pi / 180) }),

	"factorial":    scalar(takes{anInt}, aLong, factorial),
	"width_bucket": scalar(takes{aDouble, aDouble, aDouble, aLong}, aLong, widthBucket),
}

func onDouble(f func(float64) float64) function {
	return scalar(takes{aDouble}, aDouble, func(r row) (types.Value, error) { return okFloat(f(r.float(0))) })
}

func onDoubles(f func(a, b float64) float64) function {
	return scalar(takes{aDouble, aDouble}, aDouble, func(r row) (types.Value, error) { return okFloat(f(r.float(0), r.float(1))) })
}

// logarithm is NULL at and below its asymptote.
func logarithm(asymptote float64, f func(float64) float64) function {
	return scalar(takes{aDouble}, aDouble, func(r row) (types.Value, error) {
		if r.float(0) <= asymptote {
			return okNull()
		}
		return okFloat(f(r.float(0)))
	})
}

// bindSign makes negation, abs or unary plus: it flips the sign of the values that flips chooses.
func bindSign(flips func(negative bool) bool) bindFunc {
	return func(b *binder, args []*node) (_ *node, err error) {
		if !args[0].typ.Kind.IsNumeric() {
			if args, err = b.expectAll(args, types.Double); err != nil {
				return nil, err
			}
		}
		t := args[0].typ
		lowest, _ := types.IntRange(t.Kind)
		return perValue(t, args[0], func(v types.Value) (types.Value, error) {
			if !flips(v.Int < 0 || math.Signbit(v.Float) || v.Decimal.Sign() < 0) {
				return v, nil
			}
			if v.Int == lowest {
				return v, fmt.Errorf("negating %s: %w", literal.Show(v, t), errOverflow(t))
			}
			return types.Value{Valid: true, Int: -v.Int, Float: -v.Float, Decimal: v.Decimal.Negate()}, nil
		}), nil
	}
}

// asinh uses the textbook formula wherever the square fits, as Spark does, and so loses the same digits.
func asinh(x float64) float64 {
	if math.IsInf(x*x, 0) {
		return math.Copysign(ln(math.Abs(x))+math.Ln2, x)
	}
	return ln(x + math.Sqrt(float64(x*x)+1))
}

func acosh(x float64) float64 {
	switch {
	case x < 1:
		return math.NaN()
	case math.IsInf(x*x, 0):
		return ln(x) + math.Ln2
	}
	return ln(x + math.Sqrt(float64(x*x)-1))
}

func factorial(r row) (types.Value, error) {
	if r.long(0) < 0 || r.long(0) > 20 {
		return okNull()
	}
	product := int64(1)
	for n := range r.long(0) {
		product *= n + 1
	}
	return okInt(product)
}

// widthBucket counts buckets from 1, with 0 before the range and one more after it. The range may run downwards.
func widthBucket(r row) (types.Value, error) {
	x, from, to, count := r.float(0), r.float(1), r.float(2), r.long(3)
	if from > to {
		x, from, to = -x, -from, -to
	}
	switch {
	case count <= 0 || count == math.MaxInt64 || math.IsNaN(x) || !(from < to) || math.IsInf(from, 0) || math.IsInf(to, 0):
		return okNull()
	case x < from:
		return okInt(0)
	case x >= to:
		return okInt(count + 1)
	}
	switch before := float64(count) * (x - from) / (to - from); { // converted as Java does, if that overflows
	case math.IsNaN(before):
		return okInt(1)
	case before >= 1<<63:
		return okInt(int64(math.MinInt64))
	default:
		return okInt(int64(before) + 1)
	}
}
