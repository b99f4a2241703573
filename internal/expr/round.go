package expr

import (
	"errors"
	"math"
	"math/big"
	"strconv"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

var roundingFunctions = library{
	"round":         function{2, 2, halfUp.bind}.optional(intConstant(0)),
	"bround":        function{2, 2, halfEven.bind}.optional(intConstant(0)),
	"floor":         function{1, 1, down.bindWhole}.orWith(function{2, 2, down.bindAsDecimal}),
	"ceil, ceiling": function{1, 1, up.bindWhole}.orWith(function{2, 2, up.bindAsDecimal}),
}

type rounding uint8

const (
	halfUp rounding = iota
	halfEven
	down
	up
)

// maxPlaces is beyond the digits of every double.
const maxPlaces = 400

// drop returns digits without their last few, rounded.
func (mode rounding) drop(digits *big.Int, count int) *big.Int {
	unit := literal.PowerOfTen(count)
	kept, rest := new(big.Int).QuoRem(digits, unit, new(big.Int))
	sign := rest.Sign()
	half := rest.Lsh(rest, 1).CmpAbs(unit)
	if mode == halfUp && half >= 0 || mode == halfEven && (half > 0 || half == 0 && kept.Bit(0) == 1) || mode == down && sign < 0 || mode == up && sign > 0 {
		kept.Add(kept, big.NewInt(int64(sign)))
	}
	return kept
}

// to rounds digits of one scale to so many places, and returns them with their new scale.
func (mode rounding) to(digits *big.Int, scale, places int) (*big.Int, int) {
	if places >= scale {
		return digits, scale
	}
	return mode.drop(digits, scale-places), places
}

func (mode rounding) bind(b *binder, args []*node) (*node, error) {
	value, err := b.expectNumber(args[0])
	if err != nil {
		return nil, err
	}
	count, err := b.expect(args[1], anInt)
	if err != nil {
		return nil, err
	}
	if count.op != opConstant {
		return nil, errors.New("the number of places must be a constant")
	}
	from, t, places := value.typ, value.typ, int(count.value.Int)
	if places < -maxPlaces || places > maxPlaces {
		return nil, errs.New(errs.ErrUnsupported, "rounding to more than %d places is not supported", maxPlaces)
	}
	if t.Kind == types.Decimal {
		scale := max(0, min(t.Scale, places))
		t = types.DecimalOf(min(max(t.Precision-t.Scale+1+scale, 1-places), types.MaxPrecision), scale)
	}
	if count.isNullConstant() {
		return nullConstant(t), nil
	}
	return perValue(t, value, func(v types.Value) (types.Value, error) { return mode.round(v, from, t, places) }), nil
}

func (mode rounding) round(v types.Value, from, to *types.Type, places int) (types.Value, error) {
	switch {
	case from.Kind.IsFloat():
		// Spark rounds the shortest numeral of the double, not its exact value.
		n, finite := literal.FloatToNumber(math.Abs(v.Float), 64)
		if !finite {
			return v, nil
		}
		digits, _ := new(big.Int).SetString(n.Whole+n.Fraction, 10)
		if v.Float < 0 {
			digits.Neg(digits)
		}
		digits, scale := mode.to(digits, len(n.Fraction)-n.Exponent, places)
		f, _ := strconv.ParseFloat(digits.String()+"e"+strconv.Itoa(-scale), literal.FloatBits(to.Kind)) // too large is infinite
		return okFloat(f)
	case from.Kind == types.Decimal:
		digits, scale := mode.to(v.Decimal.BigInt(), from.Scale, places)
		if result, _, fits := literal.RescaleBig(digits, scale, to); fits {
			return types.DecimalValue(result), nil
		}
	case places >= 0:
		return v, nil
	default:
		digits := mode.drop(big.NewInt(v.Int), -places)
		digits.Mul(digits, literal.PowerOfTen(-places))
		if lowest, highest := types.IntRange(to.Kind); digits.IsInt64() && digits.Int64() >= lowest && digits.Int64() <= highest {
			return okInt(digits.Int64())
		}
	}
	return v, errOverflow(to)
}

// bindWhole makes floor or ceil, which give a BIGINT for all but decimals.
func (mode rounding) bindWhole(b *binder, args []*node) (*node, error) {
	switch t := args[0].typ; {
	case t.Kind == aLong || t.Kind == types.Decimal && t.Scale == 0:
		return args[0], nil
	case t.Kind == types.Decimal:
		return mode.bind(b, []*node{args[0], intConstant(0)})
	}
	return scalar(takes{aDouble}, aLong, func(r row) (types.Value, error) {
		whole := math.Floor(r.float(0))
		if mode == up {
			whole = math.Ceil(r.float(0))
		}
		switch { // as Java converts
		case math.IsNaN(whole):
			return okInt(0)
		case whole >= 1<<63:
			return okInt(int64(math.MaxInt64))
		}
		return okInt(int64(max(whole, -1<<63)))
	}).bind(b, args)
}

// bindAsDecimal makes floor or ceil to a number of places.
func (mode rounding) bindAsDecimal(b *binder, args []*node) (_ *node, err error) {
	t := asDecimal(args[0].typ)
	switch t.Kind {
	case types.Decimal:
	case types.Float:
		t = types.DecimalOf(14, 7)
	case types.Double:
		t = types.DecimalOf(30, 15)
	case types.String, types.Void:
		t = types.DecimalOf(38, 18)
	default:
		return nil, errNot("a number", args[0])
	}
	if args[1].typ.Kind != anInt || args[1].isNullConstant() {
		return nil, errors.New("the number of places must be a constant INT")
	}
	if args[0], err = b.cast(args[0], t, false); err != nil {
		return nil, err
	}
	return mode.bind(b, args)
}
