package columnar

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// Widen converts an array to a type that its own widens to.
func Widen(from, to *types.Type, a arrow.Array) (arrow.Array, error) {
	valid := ValidityOf(a)
	switch {
	case from.Kind == types.Float:
		return FromFloats(to, Floats(a), valid), nil
	case to.Kind == types.Double:
		return FromFloats(to, convert[float64](Ints(a)), valid), nil
	case to.Kind == types.Decimal:
		out, factor := make([]decimal128.Num, a.Len()), decimal128.GetScaleMultiplier(to.Scale-from.Scale)
		if from.Kind == types.Decimal {
			copy(out, Decimals(a))
		} else {
			for i, v := range Ints(a) {
				out[i] = decimal128.FromI64(v)
			}
		}
		for i, v := range out {
			out[i] = v.Mul(factor)
		}
		return FromValues(to, out, valid), nil
	case from.Kind == types.Date:
		micros := Ints(a)
		for i, days := range micros {
			var fits bool
			if micros[i], fits = (literal.Moment{Days: days}).Wall(); !fits && valid.At(i) {
				return nil, errs.New(errs.ErrCorrupt, "the date %s is beyond every %s", literal.AppendDate(nil, days), to)
			}
		}
		return FromInts(to, micros, valid), nil
	}
	return FromInts(to, Ints(a), valid), nil
}
