package expr

import (
	"math"
	"math/big"
	"sync"
)

// Go's sine loses digits near multiples of π, so angles are reduced here first.

// piBits covers the exponent of every double, with digits to spare.
const piBits = 1280

// halfPi is π/2 times 2 to the piBits, by Machin's formula.
var halfPi = sync.OnceValue(func() *big.Int {
	arccot := func(x, factor int64) *big.Int {
		sum, power := new(big.Int), new(big.Int).Lsh(big.NewInt(factor*x), piBits)
		for n := int64(1); power.Sign() != 0; n += 2 {
			power.Quo(power, big.NewInt(x*x))
			sum.Add(sum, new(big.Int).Quo(power, big.NewInt(n)))
			power.Neg(power)
		}
		return sum
	}
	return new(big.Int).Sub(arccot(5, 8), arccot(239, 2))
})

// quadrant splits an angle into quarter turns and a rest of at most π/4.
func quadrant(x float64) (turns int, rest float64) {
	if !isOrdinary(x) || math.Abs(x) <= math.Pi/4 {
		return 0, x
	}
	if math.Abs(x) < 1<<30 {
		k := math.Round(x / (math.Pi / 2))
		sum := wide{hi: x}
		for _, part := range []float64{math.Pi / 2, 6.123233995736766e-17, -1.4973849048591698e-33} {
			sum = sum.plus(wide{hi: -k}.times(wide{hi: part}))
		}
		return int(k) & 3, sum.hi
	}
	scaled, _ := new(big.Float).SetMantExp(big.NewFloat(x), piBits).Int(nil)
	eighth := new(big.Int).Rsh(halfPi(), 1)
	k, remainder := new(big.Int).DivMod(scaled.Add(scaled, eighth), halfPi(), new(big.Int))
	rest, _ = new(big.Float).SetMantExp(new(big.Float).SetInt(remainder.Sub(remainder, eighth)), -piBits).Float64()
	return int(k.Bit(0) + 2*k.Bit(1)), rest
}

func sineOf(turns int, rest float64) float64 {
	result := math.Sin(rest)
	if turns&1 != 0 {
		result = math.Cos(rest)
	}
	if turns&2 != 0 {
		return -result
	}
	return result
}

func sin(x float64) float64 { return sineOf(quadrant(x)) }

func cos(x float64) float64 {
	turns, rest := quadrant(x)
	return sineOf(turns+1, rest)
}

func tan(x float64) float64 {
	turns, rest := quadrant(x)
	result := math.Tan(rest)
	if math.Abs(rest) < 1e-6 { // where Go drops the second term too soon
		result = rest + rest*rest*rest/3
	}
	if turns&1 != 0 {
		return -1 / result
	}
	return result
}
