package expr

import "math"

// Go's Pow drifts by many units in the last place, and its Log10(1000) is not 3.
// So these work with about 100 bits, and round once.

// wide is the sum of two doubles, of which lo is too small to change hi.
type wide struct{ hi, lo float64 }

var (
	wideLn2  = wide{math.Ln2, 2.3190468138462996e-17}
	wideLn10 = wide{math.Ln10, -2.1707562233822494e-16}
)

func exactSum(a, b float64) wide {
	sum := a + b
	fromB := sum - a
	return wide{sum, (a - (sum - fromB)) + (b - fromB)}
}

func (a wide) plus(b wide) wide {
	sum := exactSum(a.hi, b.hi)
	return exactSum(sum.hi, sum.lo+a.lo+b.lo)
}

func (a wide) times(b wide) wide {
	product := float64(a.hi * b.hi) // the conversion keeps the compiler from fusing it
	return exactSum(product, math.FMA(a.hi, b.hi, -product)+a.hi*b.lo+a.lo*b.hi)
}

func (a wide) over(b wide) wide {
	quotient := a.hi / b.hi
	return exactSum(quotient, a.plus(b.times(wide{hi: -quotient})).hi/b.hi)
}

// wideLog takes a positive, finite number.
func wideLog(x float64) wide {
	fraction, exponent := math.Frexp(x)
	if fraction < math.Sqrt2/2 {
		fraction, exponent = 2*fraction, exponent-1
	}
	// The logarithm is 2(s + s³/3 + s⁵/5 + ...), whose late terms need only doubles.
	s := wide{hi: fraction - 1}.over(exactSum(fraction, 1))
	square, series := s.times(s), wide{}
	for n := 31.0; n > 9; n -= 2 {
		series.hi = series.hi*square.hi + 1/n
	}
	for n := 9.0; n > 0; n -= 2 {
		series = series.times(square).plus(wide{hi: 1}.over(wide{hi: n}))
	}
	return series.times(wide{2 * s.hi, 2 * s.lo}).plus(wideLn2.times(wide{hi: float64(exponent)}))
}

func wideExp(x wide) float64 {
	if !(math.Abs(x.hi) < 750) {
		return math.Exp(x.hi)
	}
	twos := math.Round(x.hi / math.Ln2)
	x = x.plus(wideLn2.times(wide{hi: -twos}))
	series := wide{hi: 1}
	for n := 20.0; n > 6; n-- {
		series.hi = 1 + series.hi*x.hi/n
	}
	for n := 6.0; n > 0; n-- {
		series = series.times(x).over(wide{hi: n}).plus(wide{hi: 1})
	}
	return math.Ldexp(series.hi, int(twos))
}

func isOrdinary(x float64) bool { return x != 0 && math.Abs(x) <= math.MaxFloat64 }

func exp(x float64) float64 { return wideExp(wide{hi: x}) }

func ln(x float64) float64 {
	if !isOrdinary(x) {
		return math.Log(x)
	}
	return wideLog(x).hi
}

func log10(x float64) float64 {
	if !isOrdinary(x) {
		return math.Log(x)
	}
	return wideLog(x).over(wideLn10).hi
}

func pow(x, y float64) float64 {
	switch {
	case math.IsNaN(y) || math.Abs(x) == 1 && math.IsInf(y, 0): // Java's rule, where Go says 1
		return math.NaN()
	case y == 2:
		return x * x
	case !isOrdinary(x) || !isOrdinary(y):
		return math.Pow(x, y)
	case x < 0 && y != math.Trunc(y):
		return math.NaN()
	}
	logarithm := wideLog(math.Abs(x))
	result := math.Exp(logarithm.hi * y)
	if math.Abs(logarithm.hi*y) < 750 {
		result = wideExp(logarithm.times(wide{hi: y}))
	}
	if x < 0 && math.Mod(y, 2) != 0 {
		return -result
	}
	return result
}
