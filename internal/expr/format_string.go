package expr

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// specifier is one part of a format of Java's: plain text, or a conversion of an argument.
type specifier struct {
	written, flags   string
	conversion       byte // 0 for plain text
	argument         int  // from 1
	width, precision int  // -1 if not given
}

var specifierForm = regexp.MustCompile(`^%(?:(\d+)\$)?([-#+ 0,(<]*)(\d+)?(?:\.(\d+))?([a-zA-Z%])`)

// flagsOf lists the conversions, and the flags that Java lets each have.
var flagsOf = map[byte]string{'s': "-", 'S': "-", 'd': "-+ 0,(", 'f': "-+ 0,(", 'x': "-0+ (", 'X': "-0+ (", 'o': "-0+ ("}

func parseFormat(format string) (parts []specifier, err error) {
	for next := 1; format != ""; {
		plain, _, _ := strings.Cut(format, "%")
		found := specifierForm.FindStringSubmatch(format)
		switch {
		case plain != "":
			parts, format = append(parts, specifier{written: plain}), format[len(plain):]
			continue
		case found == nil:
			return nil, errs.New(errs.ErrInvalid, "%s is not a valid format; write %%%% for a percent sign", literal.Quote(format))
		case found[0] == "%%":
			parts = append(parts, specifier{written: "%"})
		case found[0] == "%n":
			parts = append(parts, specifier{written: "\n"})
		default:
			s, err := parseSpecifier(found)
			if err != nil {
				return nil, err
			}
			if s.argument < 0 {
				s.argument, next = next, next+1
			}
			parts = append(parts, s)
		}
		format = format[len(found[0]):]
	}
	return parts, nil
}

func parseSpecifier(found []string) (specifier, error) {
	valid := true
	number := func(digits string) int {
		if digits == "" {
			return -1
		}
		n, err := strconv.ParseInt(digits, 10, 32)
		valid = valid && err == nil
		return int(n)
	}
	s := specifier{written: found[0], flags: found[2], conversion: found[5][0], argument: number(found[1]), width: number(found[3]), precision: number(found[4])}
	allowed, known := flagsOf[s.conversion]
	if !known || s.has("#<") {
		return s, errs.New(errs.ErrUnsupported, "%s is not supported in a format; the conversions are s, S, d, x, X, o and f, without the flags # and <", s.written)
	}
	for _, flag := range s.flags {
		valid = valid && strings.ContainsRune(allowed, flag) && strings.Count(s.flags, string(flag)) == 1
	}
	if !valid || s.argument == 0 || s.has("-0") && s.width < 0 || s.has("-") && s.has("0") || s.has("+") && s.has(" ") || s.precision >= 0 && s.takesInteger() {
		return s, errs.New(errs.ErrInvalid, "%s is not valid in a format", literal.Quote(s.written))
	}
	return s, nil
}

func (s specifier) has(anyFlag string) bool { return strings.ContainsAny(s.flags, anyFlag) }
func (s specifier) takesInteger() bool      { return strings.IndexByte("dxXo", s.conversion) >= 0 }

func bindFormatString(b *binder, args []*node) (_ *node, err error) {
	if args[0], err = b.expect(args[0], aString); err != nil {
		return nil, err
	}
	for _, arg := range args[1:] {
		if arg.typ.Kind > aString { // Spark would print how it holds one, such as a date's count of days
			return nil, errs.New(errs.ErrUnsupported, "format_string and printf are not supported for a %s; cast it to STRING", arg.typ)
		}
	}
	compile, err := prepared(b, args[0], parseFormat)
	if err != nil {
		return nil, err
	}
	return perCell(1, types.Of(aString), args, func(args []cell, out output) error {
		parts, err := compile(args[0].value().Text, out.allowance)
		if err != nil {
			return err
		}
		var result strings.Builder
		for _, s := range parts {
			text := s.written
			if s.argument >= len(args) {
				return errs.New(errs.ErrInvalid, "the format has no argument for %s", s.written)
			}
			if err := out.spend(len(text) + max(0, s.width) + max(0, s.precision)*one(s.conversion == 'f') + args[s.argument].size()*one(s.argument > 0)); err != nil {
				return err
			}
			if s.conversion != 0 {
				if text, err = s.format(args[s.argument]); err != nil {
					return err
				}
			}
			result.WriteString(text)
		}
		return out.put(types.TextValue(result.String()))
	}), nil
}

// format counts widths in UTF-16 units, as Java does.
func (s specifier) format(c cell) (text string, err error) {
	switch v, k := c.value(), c.Type.Kind; {
	case !v.Valid:
		text = s.cut("null")
	case s.conversion|0x20 == 's' && k == types.Decimal:
		text = s.cut(string(appendJavaDecimal(nil, v, c.Type.Scale)))
	case s.conversion|0x20 == 's':
		text = s.cut(sparkText(v, c.Type, nil))
	case s.conversion == 'f' && k.IsFloat():
		text = s.float(v.Float)
	case s.conversion == 'd' && k.IsInteger():
		text = s.signed(numeralOf(strconv.FormatInt(v.Int, 10)).text(s.has(",")), v.Int < 0, true)
	case s.takesInteger() && k.IsInteger() && !s.has("+ ("):
		_, highest := types.IntRange(k)
		text = s.signed(strconv.FormatUint(uint64(v.Int)&(uint64(highest)<<1|1), 16-8*one(s.conversion == 'o')), false, true)
	default:
		return "", errs.New(errs.ErrInvalid, "%s cannot format a %s; %%d and %%x take integers, and %%f a FLOAT or DOUBLE", s.written, c.Type)
	}
	if s.conversion < 'a' {
		text = toUpper(text)
	}
	padding := strings.Repeat(" ", max(0, s.width-utf16Length(text)))
	if s.has("-") {
		return text + padding, nil
	}
	return padding + text, nil
}

func utf16Length(s string) (units int) {
	for _, c := range s {
		units += utf16.RuneLen(c)
	}
	return units
}

// cut keeps as much of a text as the precision allows. Half a character becomes a question mark.
func (s specifier) cut(text string) string {
	units := 0
	for at, c := range text {
		if units += utf16.RuneLen(c); s.precision >= 0 && units > s.precision {
			return text[:at] + strings.Repeat("?", s.precision-(units-utf16.RuneLen(c)))
		}
	}
	return text
}

// float rounds the shortest digits, not the exact value, so 0.15 goes up.
func (s specifier) float(f float64) string {
	switch {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 0):
		return s.signed("Infinity", f < 0, false)
	case s.precision < 0:
		s.precision = 6
	}
	return s.signed(shortestNumeral(f).rounded(s.precision, true).text(s.has(",")), math.Signbit(f), true)
}

func (s specifier) signed(digits string, negative, takesZeros bool) string {
	var before, after string
	switch {
	case negative && s.has("("):
		before, after = "(", ")"
	case negative:
		before = "-"
	case s.has("+"):
		before = "+"
	case s.has(" "):
		before = " "
	}
	zeros := max(0, s.width-len(before+digits+after)) * one(takesZeros && s.has("0"))
	return before + strings.Repeat("0", zeros) + digits + after
}
