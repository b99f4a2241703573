package expr

import (
	"math"
	"strconv"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// maxFormatPlaces is where Java stops writing a double's zeros.
const maxFormatPlaces = 340

// numeral is the digits of a number without its sign.
type numeral struct{ whole, fraction string }

func numeralOf(plain string) numeral {
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(plain, "-"), ".")
	return numeral{whole, fraction}
}

func shortestNumeral(f float64) numeral { return numeralOf(strconv.FormatFloat(f, 'f', -1, 64)) }

// rounded has exactly so many places. A tie goes up, or else to the even digit.
func (n numeral) rounded(places int, tiesUp bool) numeral {
	if places >= len(n.fraction) {
		return numeral{n.whole, n.fraction + strings.Repeat("0", places-len(n.fraction))}
	}
	kept, dropped := []byte("0"+n.whole+n.fraction[:places]), strings.TrimRight(n.fraction[places:], "0")
	if last := len(kept) - 1; dropped > "5" || dropped == "5" && (tiesUp || kept[last]%2 == 1) {
		for ; kept[last] == '9'; last-- {
			kept[last] = '0'
		}
		kept[last]++
	}
	point := len(kept) - places
	return numeral{strings.TrimPrefix(string(kept[:point]), "0"), string(kept[point:])}
}

func (n numeral) text(grouped bool) string {
	var out []byte
	for i := range len(n.whole) {
		if grouped && i > 0 && (len(n.whole)-i)%3 == 0 {
			out = append(out, ',')
		}
		out = append(out, n.whole[i])
	}
	return strings.TrimSuffix(string(out)+"."+n.fraction, ".")
}

func bindFormatNumber(b *binder, args []*node) (*node, error) {
	if args[1].typ.Kind == aString {
		return nil, errs.New(errs.ErrUnsupported, "format_number is not supported with a pattern; give it a number of places")
	}
	t := args[0].typ
	if !t.Kind.IsNumeric() && t.Kind != types.Void {
		return nil, errNot("a number", args[0])
	}
	if err := checkKinds(anInt, args[1]); err != nil {
		return nil, err
	}
	return b.rowwise(types.Of(aString), args, func(r row) (types.Value, error) {
		if r.int(1) < 0 {
			return okNull()
		}
		if r.int(1) > maxFormatPlaces {
			return types.Value{}, errs.New(errs.ErrUnsupported, "format_number is not supported with more than %d places", maxFormatPlaces)
		}
		return okText(formatNumber(r.cells[0].value(), t, r.int(1)))
	}), nil
}

// formatNumber keeps the sign of a negative number that rounds to zero.
func formatNumber(v types.Value, t *types.Type, places int) string {
	sign := strings.Repeat("-", one(v.Int < 0 || math.Signbit(v.Float) || v.Decimal.Sign() < 0))
	var n numeral
	switch {
	case math.IsNaN(v.Float):
		return "NaN"
	case math.IsInf(v.Float, 0):
		return sign + "∞"
	case !t.Kind.IsFloat():
		n = numeralOf(string(literal.Append(nil, v, t, nil)))
	default:
		// What looks like a tie in the shortest digits is settled by the exact value, except in Java's reading of 5.0E-4 and below.
		if n = shortestNumeral(v.Float); len(n.fraction) > places && (places < 3 || strings.TrimLeft(n.whole+n.fraction, "0") != "5") {
			n = numeralOf(strconv.FormatFloat(v.Float, 'f', places, 64))
		}
	}
	return sign + n.rounded(places, false).text(true)
}
