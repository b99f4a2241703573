package expr

import (
	"cmp"
	"iter"
	"math"
	"unicode/utf8"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/javaregex"
	"github.com/tarn/tarn/internal/types"
)

var textArray = types.ArrayOf(types.Of(aString), true)

var regexFunctions = library{
	"rlike, regexp, regexp_like": searching(javaregex.Existence, nil, boolean, func(s search, out output) error {
		return out.put(types.BoolValue(s.matcher(s.text(0)).Find()))
	}),
	"regexp_count": searching(javaregex.Positions, nil, types.Of(anInt), func(s search, out output) error {
		count := int64(0)
		for m := s.matcher(s.text(0)); m.Find(); {
			count++
		}
		return out.put(types.IntValue(count))
	}),
	"regexp_substr": searching(javaregex.Positions, nil, types.Of(aString), func(s search, out output) error {
		if m := s.matcher(s.text(0)); m.Find() && m.Group(0) != "" {
			return out.put(types.TextValue(m.Group(0)))
		}
		return out.null()
	}),
	"regexp_instr": searching(javaregex.Positions, takes{anInt}, types.Of(anInt), func(s search, out output) error {
		if m := s.matcher(s.text(0)); m.Find() { // Spark ignores the group
			from, _ := m.Span()
			return out.put(types.IntValue(int64(utf8.RuneCountInString(s.text(0)[:from]) + 1)))
		}
		return out.put(types.IntValue(0))
	}).optional(intConstant(0)),
	"regexp_extract":     searching(javaregex.Positions, takes{anInt}, types.Of(aString), extractFirst).optional(intConstant(1)),
	"regexp_extract_all": searching(javaregex.Positions, takes{anInt}, textArray, extractAll).optional(intConstant(1)),
	"regexp_replace":     searching(javaregex.Positions, takes{aString, anInt}, types.Of(aString), replaceMatches).optional(intConstant(1)),
	"split":              searching(javaregex.Positions, takes{anInt}, textArray, splitText).optional(intConstant(-1)),
}

// search is a row whose first two arguments are a text and a regular expression.
type search struct {
	row
	regex     *javaregex.Regexp
	stepsLeft *int
}

func (s search) matcher(text string) *javaregex.Matcher { return s.regex.Matcher(text, s.stepsLeft) }

func searching(use javaregex.Use, further takes, result *types.Type, f func(search, output) error) function {
	parameters := append(takes{aString, aString}, further...)
	return function{len(parameters), len(parameters), func(b *binder, args []*node) (*node, error) {
		args, err := b.expectAll(args, parameters...)
		if err != nil {
			return nil, err
		}
		return b.search(use, result, args, f)
	}}
}

// search makes a strict node whose second argument is a regular expression.
func (b *binder) search(use javaregex.Use, result *types.Type, args []*node, f func(search, output) error) (*node, error) {
	compile, err := prepared(b, args[1], func(pattern string) (*javaregex.Regexp, error) { return javaregex.Compile(pattern, use) })
	if err != nil {
		return nil, err
	}
	return perCell(len(args), result, args, func(args []cell, out output) error {
		regex, err := compile(args[1].value().Text, out.allowance)
		if err != nil {
			return err
		}
		// One search's steps also bound the memory that it backtracks with.
		limit := min(baseAllowance, out.left+out.steps)
		steps := limit
		if err = f(search{row{cells: args}, regex, &steps}, out); steps < 0 {
			return errTooCostly
		}
		return cmp.Or(err, out.work(limit-steps))
	}), nil
}

func (s search) putGroup(m *javaregex.Matcher, out output) error {
	if s.int(2) < 0 || s.int(2) > s.regex.Groups() {
		return errs.New(errs.ErrInvalid, "there is no group %d in a regular expression of %d groups; 0 is the whole match", s.int(2), s.regex.Groups())
	}
	return out.put(types.TextValue(m.Group(s.int(2))))
}

func extractFirst(s search, out output) error {
	if m := s.matcher(s.text(0)); m.Find() {
		return s.putGroup(m, out)
	}
	return out.put(types.TextValue(""))
}

func extractAll(s search, out output) error {
	defer out.EndNested()
	for m := s.matcher(s.text(0)); m.Find(); {
		if err := s.putGroup(m, out.child(0)); err != nil {
			return err
		}
	}
	return nil
}

func replaceMatches(s search, out output) (err error) {
	text, position := s.text(0), s.int(3)
	if position < 1 {
		return errs.New(errs.ErrInvalid, "regexp_replace counts positions from 1, not %d", position)
	}
	// Java counts this position in UTF-16 units.
	start := 0
	for units := position - 1; units > 0 && start < len(text); {
		c, size := utf8.DecodeRuneInString(text[start:])
		start, units = start+size, units-1-one(c > math.MaxUint16)
	}
	if start == len(text) && position > 1 {
		return out.put(types.TextValue(text))
	}
	result, text, done := []byte(text[:start]), text[start:], 0
	for m := s.matcher(text); m.Find(); {
		from, to := m.Span()
		if result, err = m.Expand(append(result, text[done:from]...), s.text(2)); err != nil {
			return err
		}
		done = to
	}
	return out.put(types.TextValue(string(result) + text[done:]))
}

// pieces makes at most limit, if that is positive. An empty match at the start makes none.
func (s search) pieces(text string, limit int) iter.Seq[string] {
	return func(yield func(string) bool) {
		done := 0
		for m := s.matcher(text); limit != 1 && m.Find(); {
			from, to := m.Span()
			if to == 0 || from == len(text) && s.text(1) == "" {
				continue
			}
			if !yield(text[done:from]) {
				return
			}
			done, limit = to, limit-1
		}
		yield(text[done:])
	}
}

func splitText(s search, out output) error {
	defer out.EndNested()
	for piece := range s.pieces(s.text(0), s.int(2)) {
		if err := out.child(0).put(types.TextValue(piece)); err != nil {
			return err
		}
	}
	return nil
}
