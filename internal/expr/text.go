package expr

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/tarn/tarn/internal/types"
)

var textFunctions = library{
	"||":           {2, 2, bindConcat},
	"concat":       {0, many, bindConcat},
	"concat_ws":    {1, many, bindConcatWs},
	"lower, lcase": lowerCase,
	"upper, ucase": onText(toUpper),
	"initcap":      onText(initcap),
	"trim":         trimming(strings.Trim),
	"ltrim":        trimming(strings.TrimLeft),
	"rtrim":        trimming(strings.TrimRight),
	"btrim":        scalar(takes{aString, aString}, aString, func(r row) (types.Value, error) { return okText(strings.Trim(r.text(0), r.text(1))) }).optional(textConstant(" ")),

	"length, len, char_length, character_length": measure(utf8.RuneCountInString).orIfBinary(1, scalar(takes{aBinary}, anInt, byteLength(1))),

	"octet_length": scalar(takes{aString}, anInt, byteLength(1)).orIfBinary(1, scalar(takes{aBinary}, anInt, byteLength(1))),
	"bit_length":   scalar(takes{aString}, anInt, byteLength(8)).orIfBinary(1, scalar(takes{aBinary}, anInt, byteLength(8))),

	"substring, substr": inChars.substringFunction().orIfBinary(1, inBytes.substringFunction()),
	"left":              scalar(takes{aString, anInt}, aString, inChars.left).orIfBinary(1, scalar(takes{aBinary, anInt}, aBinary, inBytes.left)),
	"right": scalar(takes{aString, anInt}, aString, func(r row) (types.Value, error) {
		return okText(inChars.substring(r.text(0), -r.int(1), math.MaxInt32*one(r.int(1) > 0)))
	}),
	"overlay": {3, 4, bindOverlay},
	"lpad":    padding(true),
	"rpad":    padding(false),
	"repeat":  scalar(takes{aString, anInt}, aString, func(r row) (types.Value, error) { return repeated(r, r.text(0), r.int(1)) }),
	"space":   scalar(takes{anInt}, aString, func(r row) (types.Value, error) { return repeated(r, " ", r.int(0)) }),
	"reverse": {1, 1, bindReverse},
}

func onText(f func(string) string) function {
	return scalar(takes{aString}, aString, func(r row) (types.Value, error) { return okText(f(r.text(0))) })
}

func measure(f func(string) int) function {
	return scalar(takes{aString}, anInt, func(r row) (types.Value, error) { return okInt(f(r.text(0))) })
}

func byteLength(factor int) rowFunc {
	return func(r row) (types.Value, error) { return okInt(factor * len(r.text(0))) }
}

var (
	toLower   = changeCase(strings.ToLower, cases.Lower)
	toUpper   = changeCase(strings.ToUpper, cases.Upper)
	toTitle   = changeCase(strings.ToUpper, cases.Title)
	lowerCase = onText(toLower)
)

// changeCase follows Unicode's full rules beyond ASCII, where ß becomes SS.
func changeCase(ascii func(string) string, full func(language.Tag, ...cases.Option) cases.Caser) func(string) string {
	return func(s string) string {
		if utf8.RuneCountInString(s) == len(s) {
			return ascii(s)
		}
		return full(language.Und).String(s)
	}
}

// initcap starts words only after spaces.
func initcap(s string) string {
	var out strings.Builder
	for word := range strings.SplitAfterSeq(s, " ") {
		first := word[:inChars.offset(word, 1)]
		out.WriteString(toTitle(first))
		out.WriteString(strings.TrimPrefix(toLower(word), toLower(first)))
	}
	return out.String()
}

// trimming takes the characters to remove, if any, before the text.
func trimming(trim func(s, characters string) string) function {
	return onText(func(s string) string { return trim(s, " ") }).orWith(
		scalar(takes{aString, aString}, aString, func(r row) (types.Value, error) { return okText(trim(r.text(1), r.text(0))) }))
}

// unit is what positions count: the characters of a string or the bytes of a binary.
type unit types.Kind

const inChars, inBytes = unit(aString), unit(aBinary)

func (u unit) count(s string) int {
	if u == inBytes {
		return len(s)
	}
	return utf8.RuneCountInString(s)
}

// offset returns the bytes that the first n units take.
func (u unit) offset(s string, n int) int {
	if u == inBytes {
		return max(0, min(n, len(s)))
	}
	for at := range s {
		if n--; n < 0 {
			return at
		}
	}
	return len(s)
}

// substring counts from 1, or from the end for a negative position.
func (u unit) substring(s string, position, length int) string {
	start := max(0, position-1)
	if position < 0 {
		start = u.count(s) + position
	}
	s = s[u.offset(s, start):]
	return s[:u.offset(s, length+min(0, start))]
}

func (u unit) substringFunction() function {
	return scalar(takes{types.Kind(u), anInt, anInt}, types.Kind(u), func(r row) (types.Value, error) {
		return okText(u.substring(r.text(0), r.int(1), r.int(2)))
	}).optional(intConstant(math.MaxInt32))
}

func (u unit) left(r row) (types.Value, error) { return okText(u.substring(r.text(0), 1, r.int(1))) }

func (u unit) overlayFunction() function {
	return scalar(takes{types.Kind(u), types.Kind(u), anInt, anInt}, types.Kind(u), func(r row) (types.Value, error) {
		s, position, length := r.text(0), int32(r.int(2)), int32(r.int(3)) // Spark's sums wrap around
		if length < 0 {
			length = int32(u.count(r.text(1)))
		}
		return okText(u.substring(s, 1, int(position-1)) + r.text(1) + u.substring(s, int(position+length), math.MaxInt32))
	}).optional(intConstant(-1))
}

func bindOverlay(b *binder, args []*node) (*node, error) {
	if (args[0].typ.Kind == aBinary) != (args[1].typ.Kind == aBinary) {
		return nil, errNot("a "+args[0].typ.String(), args[1])
	}
	return inChars.overlayFunction().orIfBinary(2, inBytes.overlayFunction()).bind(b, args)
}

func padding(onLeft bool) function {
	in := func(u unit, standard string) function {
		return scalar(takes{types.Kind(u), anInt, types.Kind(u)}, types.Kind(u), func(r row) (types.Value, error) {
			s, pad := r.text(0), r.text(2)
			missing := r.int(1) - u.count(s)
			if missing <= 0 || pad == "" {
				return okText(s[:u.offset(s, r.int(1))])
			}
			whole, err := repeated(r, pad, missing/u.count(pad))
			if pad = whole.Text + pad[:u.offset(pad, missing%u.count(pad))]; onLeft {
				return types.TextValue(pad + s), err
			}
			return types.TextValue(s + pad), err
		}).optional(valueConstant(types.Of(types.Kind(u)), types.TextValue(standard)))
	}
	chars, bytes := in(inChars, " "), in(inBytes, "\x00")
	return function{2, 3, func(b *binder, args []*node) (*node, error) {
		if args[0].typ.Kind == aBinary && (len(args) == 2 || args[2].typ.Kind == aBinary) {
			return bytes.bind(b, args)
		}
		return chars.bind(b, args)
	}}
}

func repeated(r row, s string, times int) (types.Value, error) {
	if err := r.spend(len(s) * max(0, times)); err != nil {
		return types.Value{}, err
	}
	return okText(strings.Repeat(s, max(0, times)))
}

func bindReverse(b *binder, args []*node) (*node, error) {
	if args[0].typ.Kind == types.Array {
		return rearranging(func(elements []cell) []cell { slices.Reverse(elements); return elements }).bind(b, args)
	}
	return onText(func(s string) string {
		chars := []rune(s)
		slices.Reverse(chars)
		return string(chars)
	}).bind(b, args)
}

func bindConcat(b *binder, args []*node) (*node, error) {
	if slices.ContainsFunc(args, func(arg *node) bool { return arg.typ.Kind == types.Array }) {
		return bindConcatArrays(b, args)
	}
	kind := aBinary
	if len(args) == 0 || slices.ContainsFunc(args, func(arg *node) bool { return arg.typ.Kind != aBinary }) {
		kind = aString
	}
	args, err := b.expectAll(args, kind)
	if err != nil {
		return nil, err
	}
	return perCell(len(args), types.Of(kind), args, func(args []cell, out output) error { return putJoined(args, "", types.Value{}, out) }), nil
}

// bindConcatWs joins text and arrays of text, and leaves out NULL.
func bindConcatWs(b *binder, args []*node) (_ *node, err error) {
	for i, arg := range args {
		if i > 0 && arg.typ.Kind == types.Array {
			args[i], err = b.expectTextArray(arg)
		} else {
			args[i], err = b.expect(arg, aString)
		}
		if err != nil {
			return nil, err
		}
	}
	return perCell(1, types.Of(aString), args, func(args []cell, out output) error {
		pieces := make([]cell, 0, len(args))
		for _, arg := range args[1:] {
			if arg.Type.Kind == aString {
				pieces = append(pieces, arg)
			} else if !arg.isNull() {
				if err := out.spend(16 * arg.length()); err != nil {
					return err
				}
				pieces = append(pieces, arg.parts(0)...)
			}
		}
		return putJoined(pieces, args[0].value().Text, types.Value{}, out)
	}), nil
}

// putJoined leaves out the pieces that are NULL, unless there is a stand-in for them.
func putJoined(pieces []cell, separator string, standIn types.Value, out output) error {
	var joined strings.Builder
	before := ""
	for _, piece := range pieces {
		v := piece.value()
		if !v.Valid {
			v = standIn
		}
		if !v.Valid {
			continue
		}
		if err := out.spend(len(before) + len(v.Text)); err != nil {
			return err
		}
		joined.WriteString(before)
		joined.WriteString(v.Text)
		before = separator
	}
	out.Append(types.TextValue(joined.String()))
	return nil
}
