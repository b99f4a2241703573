package expr

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

var errDivideByZero = errs.New(errs.ErrInvalid, "division by zero")

func errOverflow(t *types.Type) error {
	if t.Kind == types.Date {
		return errOutOfTime
	}
	return errs.New(errs.ErrInvalid, "the result overflows %s; cast to a wider type first", t)
}

// operator is one arithmetic operation on each family of numbers.
type operator struct {
	symbol  string
	divides bool
	ints    func(a, b int64) (result int64, ok bool)
	floats  func(a, b float64) float64
	// tries is the operator that this one copies, giving NULL where that fails.
	tries *operator
}

func (f *operator) tried() *operator {
	lenient := *f
	lenient.tries = f
	return &lenient
}

func (f *operator) plain() *operator { return cmp.Or(f.tries, f) }

var (
	add = &operator{
		symbol: "+", floats: func(a, b float64) float64 { return a + b },
		ints: func(a, b int64) (int64, bool) { return a + b, (a+b > a) == (b > 0) },
	}
	subtract = &operator{
		symbol: "-", floats: func(a, b float64) float64 { return a - b },
		ints: func(a, b int64) (int64, bool) { return a - b, (a-b < a) == (b > 0) },
	}
	multiply = &operator{
		symbol: "*", floats: func(a, b float64) float64 { return a * b },
		ints: func(a, b int64) (int64, bool) {
			small := uint64(a+1<<31)|uint64(b+1<<31) < 1<<32
			return a * b, small || a == 0 || a*b/a == b && (a != -1 || b != math.MinInt64)
		},
	}
	divide    = &operator{symbol: "/", divides: true, floats: func(a, b float64) float64 { return a / b }}
	remainder = &operator{symbol: "%", divides: true, floats: math.Mod, ints: func(a, b int64) (int64, bool) { return a % b, true }}
	modulus   = &operator{
		symbol: "pmod", divides: true,
		ints: func(a, b int64) (int64, bool) { return (a%b + b*int64(one(a%b < 0))) % b, true },
		floats: func(a, b float64) float64 {
			if a = math.Mod(a, b); a < 0 {
				return math.Mod(a+b, b)
			}
			return a
		},
	}
	quotient = &operator{symbol: "DIV", divides: true, ints: func(a, b int64) (int64, bool) { return a / b, a != math.MinInt64 || b != -1 }}
)

func (f *operator) bind(b *binder, args []*node) (*node, error) {
	left, right := args[0].typ.Kind, args[1].typ.Kind
	isMoment := func(k types.Kind) bool { return k.IsTemporal() || k == types.String || k == types.Void }
	isDays := func(k types.Kind) bool { return k == types.Void || k.IsInteger() && k != types.Long }
	switch {
	case f.tries != nil && (!left.IsNumeric() && left != types.Void || !right.IsNumeric() && right != types.Void):
		return nil, errs.New(errs.ErrUnsupported, "the try_ form of %s is supported only for numbers", f.symbol)
	case f == subtract && (left.IsTemporal() && isMoment(right) && (left != types.Date || right != types.Void) || isMoment(left) && right.IsTemporal()):
		return b.difference(args)
	case f == add && left.IsTemporal() && right == types.Void: // Spark takes the NULL for an interval
		return nullConstant(types.Of(max(left, types.Timestamp))), nil
	case left == types.Date && isDays(right) && (f == add || f == subtract):
		return f.onInts(args[0].typ, args), nil
	case right == types.Date && isDays(left) && f == add:
		return f.onInts(args[1].typ, args), nil
	}
	args, err := exactNumerals(narrowLiterals(args))
	if err != nil {
		return nil, err
	}
	t := widerType(args[0].typ, args[1].typ)
	if t != nil && f.plain() == divide && t.Kind == types.Long && (left == types.String || right == types.String) {
		if args, _, err = b.unify(args); err != nil { // the text must be an integer, though the quotient is not
			return nil, err
		}
	}
	if f.plain() == divide && left == types.Void && right == types.Decimal {
		t = types.Of(types.Double)
	}
	if t != nil && (f.plain() == divide && t.Kind != types.Decimal && t.Kind.IsNumeric() || t.Kind == types.Void && f != quotient) {
		t = types.Of(types.Double)
	}
	if t != nil && f == quotient && (t.Kind.IsInteger() || t.Kind == types.Void) {
		t = types.Of(types.Long)
	}
	if t == nil || !t.Kind.IsNumeric() || t.Kind.IsFloat() && f == quotient {
		return nil, fmt.Errorf("%s does not apply to %s and %s", f.symbol, args[0].typ, args[1].typ)
	}
	for i, arg := range args {
		target := t
		if t.Kind == types.Decimal && arg.typ.Kind != types.Void {
			target = asDecimal(arg.typ) // each side keeps its own digits
		}
		if args[i], err = b.cast(arg, target, false); err != nil {
			return nil, err
		}
	}
	switch {
	case t.Kind == types.Decimal:
		return f.onDecimals(args), nil
	case t.Kind.IsFloat():
		return f.onFloats(t, args), nil
	}
	return f.onInts(t, args), nil
}

// pairwise applies f to the live rows of two operands.
func pairwise[In, Out any](o *operands, lenient bool, left, right []In, f func(a, b In) (Out, error)) (_ []Out, err error) {
	out, ls, rs := make([]Out, o.rows), stride(len(left)), stride(len(right))
	if lenient {
		o.valid = o.valid.Filled(o.rows)
	}
	for i := range out {
		if !o.live.At(i) {
			continue
		}
		if out[i], err = f(left[i&ls], right[i&rs]); err != nil && lenient {
			o.valid[i] = false
		} else if err != nil {
			return nil, err
		}
	}
	return out, nil
}

// node is strict, except that a divisor is evaluated first, as in Spark.
func (f *operator) node(t *types.Type, args []*node, compute kernel) *node {
	if !f.divides {
		return strict(t, args, compute)
	}
	return strict(t, []*node{args[1], args[0]}, func(o operands) (arrow.Array, error) {
		slices.Reverse(o.args)
		return compute(o)
	})
}

func (f *operator) onInts(t *types.Type, args []*node) *node {
	lowest, highest := types.IntRange(t.Kind)
	return f.node(t, args, func(o operands) (arrow.Array, error) {
		out, err := pairwise(&o, f.tries != nil, columnar.Ints(o.args[0]), columnar.Ints(o.args[1]), func(a, b int64) (int64, error) {
			if f.divides && b == 0 {
				return 0, errDivideByZero
			}
			result, ok := f.ints(a, b)
			if f == modulus && t.Kind == types.Integer && result < 0 {
				result = int64(int32(a%b+b)) % b // Spark's sum wraps around
			}
			if !ok || result < lowest || result > highest {
				return 0, fmt.Errorf("%d %s %d: %w", a, f.symbol, b, errOverflow(t))
			}
			return result, nil
		})
		if err != nil {
			return nil, err
		}
		return columnar.FromInts(t, out, o.valid), nil
	})
}

// onFloats works in doubles. Rounding that result to a float equals working in floats.
func (f *operator) onFloats(t *types.Type, args []*node) *node {
	return f.node(t, args, func(o operands) (arrow.Array, error) {
		out, err := pairwise(&o, f.tries != nil, columnar.Floats(o.args[0]), columnar.Floats(o.args[1]), func(a, b float64) (float64, error) {
			if f.divides && b == 0 {
				return 0, errDivideByZero
			}
			if f == modulus && t.Kind == types.Float && math.Mod(a, b) < 0 { // two steps, each rounded
				return math.Mod(float64(float32(math.Mod(a, b)+b)), b), nil
			}
			return f.floats(a, b), nil
		})
		if err != nil {
			return nil, err
		}
		return columnar.FromFloats(t, out, o.valid), nil
	})
}
