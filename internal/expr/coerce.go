package expr

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// asDecimal returns the decimal type that holds an integer type.
func asDecimal(t *types.Type) *types.Type {
	digits := map[types.Kind]int{types.Byte: 3, types.Short: 5, types.Integer: 10, types.Long: 20}[t.Kind]
	if digits == 0 {
		return t
	}
	return types.DecimalOf(digits, 0)
}

// widerType returns the type in which two types meet under Spark's ANSI rules, or nil.
func widerType(a, b *types.Type) *types.Type {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a.Kind == types.Void:
		return b
	case b.Kind == types.Variant:
		if a.Kind == b.Kind || a.Kind == types.String {
			return b
		}
	case b.Kind.IsContainer():
		return widerNested(a, b)
	case b.Kind == types.Decimal && a.Kind.IsNumeric():
		a = asDecimal(a)
		whole := max(a.Precision-a.Scale, b.Precision-b.Scale)
		scale := min(max(a.Scale, b.Scale), types.MaxPrecision-whole)
		return types.DecimalOf(whole+scale, scale)
	case a.Kind == b.Kind:
		return a
	case a.Kind.IsInteger() && b.Kind.IsInteger():
		return b
	case a.Kind.IsInteger() && b.Kind == types.String:
		return types.Of(types.Long)
	case a.Kind.IsNumeric() && (b.Kind.IsFloat() || b.Kind == types.String):
		return types.Of(types.Double)
	case a.Kind == types.Boolean && b.Kind == types.String:
		return a
	case a.Kind == types.String, a.Kind == types.Date && b.Kind.IsTemporal():
		return b
	case a.Kind == types.Timestamp:
		return a
	}
	return nil
}

func widerNested(a, b *types.Type) *types.Type {
	if a.Kind != b.Kind || len(a.Fields) != len(b.Fields) {
		return nil
	}
	fields := slices.Clone(a.Fields)
	for i, other := range b.Fields {
		f := &fields[i]
		if f.Type, f.Nullable = widerType(f.Type, other.Type), f.Nullable || other.Nullable; f.Type == nil || !strings.EqualFold(f.Name, other.Name) {
			return nil
		}
	}
	return &types.Type{Kind: a.Kind, Fields: fields}
}

// unify casts the arguments to the type in which they all meet.
func (b *binder) unify(args []*node) (out []*node, t *types.Type, err error) {
	t = types.Of(types.Void)
	for _, arg := range args {
		wider := widerType(t, arg.typ)
		if wider == nil {
			return nil, nil, fmt.Errorf("%s and %s do not mix; cast one of them", t, arg.typ)
		}
		t = wider
	}
	out = make([]*node, len(args))
	for i, arg := range args {
		if out[i], err = b.cast(arg, t, false); err != nil {
			return nil, nil, err
		}
	}
	return out, t, nil
}

// unifyWithoutText is unify for the functions in which text meets only text.
func (b *binder) unifyWithoutText(args []*node) ([]*node, *types.Type, error) {
	out, t, err := b.unify(args)
	for i := 0; err == nil && i < len(args); i++ {
		if convertsText(args[i].typ, t) {
			err = fmt.Errorf("%s and %s do not mix here; cast one of them", args[i].typ, t)
		}
	}
	return out, t, err
}

// convertsText reports whether widening a type would turn text into something else.
func convertsText(from, to *types.Type) bool {
	for i, f := range from.Fields {
		if convertsText(f.Type, to.Fields[i].Type) {
			return true
		}
	}
	return from.Kind == types.String && to.Kind != types.String
}

// exactNumerals keeps text from meeting a decimal as a double, which could make
// two long ids equal. A bound argument, which is how Go's big numbers arrive,
// becomes a decimal. A quoted literal means a double in Spark, so a long one is refused.
func exactNumerals(args []*node) ([]*node, error) {
	if !slices.ContainsFunc(args, func(arg *node) bool { return arg.typ.Kind == types.Decimal }) {
		return args, nil
	}
	args = slices.Clone(args)
	for i, arg := range args {
		n, ok := literal.ParseNumber(strings.TrimSpace(arg.value.Text))
		if arg.op != opConstant || arg.typ.Kind != types.String || !ok {
			continue
		}
		whole, scale := n.Shape()
		t, err := types.NewDecimal(max(1, whole+scale), scale)
		if arg.isArgument && err == nil {
			digits, _, _ := n.Decimal(t.Precision, t.Scale)
			args[i] = valueConstant(t, types.DecimalValue(digits))
		} else if max(whole, n.SignificantDigits()) > literal.ExactDoubleDigits {
			return nil, fmt.Errorf("beside a decimal, the text %s would be rounded to a DOUBLE; write it without quotes, or cast it", literal.Quote(arg.value.Text))
		}
	}
	return args, nil
}

// narrowLiterals gives an integer constant beside a decimal only the digits that it has.
func narrowLiterals(args []*node) []*node {
	args = slices.Clone(args)
	for i, arg := range args {
		if arg.isLiteral && arg.value.Valid && arg.typ.Kind.IsInteger() && arg.typ.Kind != types.Byte && args[1-i].typ.Kind == types.Decimal {
			digits := len(strings.TrimPrefix(strconv.FormatInt(arg.value.Int, 10), "-"))
			args[i] = valueConstant(types.DecimalOf(digits, 0), types.DecimalValue(decimal128.FromI64(arg.value.Int)))
		}
	}
	return args
}

// expect converts a function's argument where Spark does so implicitly.
func (b *binder) expect(arg *node, kind types.Kind) (*node, error) {
	from := arg.typ.Kind
	implicit := from == kind || from == types.Void || !from.IsContainer() && (from == types.String || kind == types.String) ||
		from.IsNumeric() && kind.IsNumeric() || from.IsTemporal() && kind.IsTemporal()
	if !implicit {
		return nil, fmt.Errorf("expected a %s, but this is a %s", types.Of(kind), arg.typ)
	}
	return b.cast(arg, types.Of(kind), false)
}

// expectOneOf leaves an argument of one of the kinds alone, and converts another to the first that it can become.
func (b *binder) expectOneOf(arg *node, kinds ...types.Kind) (n *node, err error) {
	if slices.Contains(kinds, arg.typ.Kind) {
		return arg, nil
	}
	for _, kind := range kinds {
		if n, err = b.expect(arg, kind); err == nil {
			break
		}
	}
	return n, err
}

// expectNumber takes text and NULL as doubles.
func (b *binder) expectNumber(arg *node) (*node, error) {
	if arg.typ.Kind.IsNumeric() {
		return arg, nil
	}
	return b.expect(arg, types.Double)
}

// expectAll is expect for each argument. The last kind serves for any further ones.
func (b *binder) expectAll(args []*node, kinds ...types.Kind) (out []*node, err error) {
	out = make([]*node, len(args))
	for i, arg := range args {
		if out[i], err = b.expect(arg, kinds[min(i, len(kinds)-1)]); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// checkKinds is for the arguments that Spark does not convert, unless they are a bare NULL.
func checkKinds(kind types.Kind, args ...*node) error {
	for _, arg := range args {
		if k := arg.typ.Kind; k != kind && k != types.Void {
			return errNot("a "+types.Of(kind).String(), arg)
		}
	}
	return nil
}
