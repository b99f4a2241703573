package expr

import (
	"regexp"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// startsAmount reports whether an interval's number is so many tokens ahead. Without a unit, interval - 1 is a subtraction.
func (p *parser) startsAmount(ahead int) bool {
	t := p.tokens[ahead]
	if t.kind == symbolToken && (t.text == "-" || t.text == "+") {
		ahead++
	} else if t.kind == stringToken {
		return true
	}
	if k := p.tokens[ahead].kind; k != numberToken && k != stringToken {
		return false
	}
	_, isUnit := intervalUnit(p.tokens[ahead+1].text)
	return isUnit && p.tokens[ahead+1].kind == wordToken
}

func intervalUnit(word string) (timeUnit, bool) {
	name := strings.TrimSuffix(strings.ToLower(word), "s")
	u, known := timeUnits[name]
	return u, known && name != "quarter"
}

// interval reads INTERVAL 1 DAY 2 HOURS, INTERVAL '1' DAY or INTERVAL '1 day 2 hours'.
func (p *parser) interval() *syntax {
	at := p.advance().at
	var words []string
	if _, hasUnit := intervalUnit(p.tokens[1].text); p.peek().kind == stringToken && (!hasUnit || p.tokens[1].kind != wordToken) {
		words = strings.Fields(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(p.advance().text)), "interval "))
	} else {
		for p.startsAmount(0) {
			sign, amount := p.acceptAny("-", "+"), strings.TrimSpace(p.advance().text)
			words = append(words, strings.TrimPrefix(sign+amount, "--"), p.advance().text)
		}
	}
	if p.accept("to") && p.err == nil {
		p.err = p.source.errorAt(errs.ErrUnsupported, at, "intervals with TO are not supported; write each unit, as in INTERVAL 1 DAY 2 HOURS")
	}
	total, kind, ok := sumInterval(words)
	if !ok {
		p.fail(at, "this is not a valid interval; it takes whole numbers, of either years and months or smaller units")
	}
	return constantSyntax(asInterval(kind, valueConstant(types.Of(aLong), types.IntValue(total))), at)
}

var amountForm = regexp.MustCompile(`^[-+]?\d+(\.\d{1,6})?$`)

// sumInterval takes amounts and units in turn.
func sumInterval(words []string) (total int64, kind intervalKind, ok bool) {
	for ; len(words) >= 2; words = words[2:] {
		u, known := intervalUnit(words[1])
		size, scale, next := u.months+u.micros, 0, timeInterval
		switch {
		case u.months > 0:
			next = monthInterval
		case u.micros >= microsPerDay:
			next = dayInterval
		case u.micros == microsPerSecond:
			size, scale = 1, 6
		}
		n, _ := literal.ParseNumber(words[0])
		digits, _, fits := n.Decimal(18, scale)
		amount, multiplied := multiply.ints(int64(digits.LowBits()), size)
		mixed := kind != notInterval && (kind == monthInterval) != (next == monthInterval)
		if total, ok = add.ints(total, amount); !ok || !known || !fits || !multiplied || mixed || !amountForm.MatchString(words[0]) || len(n.Fraction) > scale {
			return 0, kind, false
		}
		kind = max(kind, next)
	}
	return total, kind, ok && len(words) == 0 && (kind != monthInterval || total == int64(int32(total)))
}
