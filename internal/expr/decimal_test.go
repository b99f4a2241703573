package expr

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarn/tarn/internal/literal"
)

func TestASmallQuotientIsThatOfBigIntegers(t *testing.T) {
	r, small := rand.New(rand.NewPCG(1, 2)), 0
	number := func() decimal128.Num {
		return decimal128.FromU64(r.Uint64() >> r.IntN(64)).Mul(decimal128.FromI64(int64(1 - 2*r.IntN(2))))
	}
	for range 100_000 {
		x, y, power := number(), number(), r.IntN(40)
		if got, ok := smallQuotient(x, y, power); ok {
			want, _ := literal.DivideHalfUp(new(big.Int).Mul(x.BigInt(), literal.PowerOfTen(power)), y.BigInt())
			if small++; got.BigInt().Cmp(want) != 0 {
				t.Fatalf("%v e%d / %v: got %v, want %v", x.BigInt(), power, y.BigInt(), got.BigInt(), want)
			}
		}
	}
	if small < 50_000 {
		t.Errorf("only %d were small", small)
	}
}
