package expr

import (
	"errors"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/tarn/tarn/internal/types"
)

var searchFunctions = library{
	"startswith":       testText(strings.HasPrefix),
	"endswith":         testText(strings.HasSuffix),
	"contains":         testText(strings.Contains),
	"instr":            scalar(takes{aString, aString}, anInt, func(r row) (types.Value, error) { return okInt(locate(r.text(0), r.text(1), 1)) }),
	"locate, position": function{3, 3, bindLocate}.optional(intConstant(1)),
	"replace":          scalar(takes{aString, aString, aString}, aString, replaceText).optional(textConstant("")),
	"translate":        scalar(takes{aString, aString, aString}, aString, translate),
	"split_part":       scalar(takes{aString, aString, anInt}, aString, splitPart),
	"substring_index":  scalar(takes{aString, aString, anInt}, aString, substringIndex),
	"find_in_set":      scalar(takes{aString, aString}, anInt, findInSet),
	"levenshtein":      scalar(takes{aString, aString, anInt}, anInt, levenshtein).optional(intConstant(math.MaxInt32)),
}

func testText(f func(s, part string) bool) function {
	return scalar(takes{aString, aString}, aBool, func(r row) (types.Value, error) { return okBool(f(r.text(0), r.text(1))) })
}

// locate counts characters from 1, and returns 0 if the part is not there.
func locate(s, part string, start int) int {
	if start < 1 || part == "" {
		return one(start >= 1)
	}
	s = s[inChars.offset(s, start-1):]
	if at := strings.Index(s, part); at >= 0 {
		return start + utf8.RuneCountInString(s[:at])
	}
	return 0
}

// bindLocate gives 0, not NULL, for a start that is NULL.
func bindLocate(b *binder, args []*node) (*node, error) {
	args, err := b.expectAll(args, aString, aString, anInt)
	if err != nil {
		return nil, err
	}
	found := b.rowwise(types.Of(anInt), args, func(r row) (types.Value, error) { return okInt(locate(r.text(1), r.text(0), r.int(2))) })
	if args[2].op == opConstant && args[2].value.Valid {
		return found, nil
	}
	return bindCase(b, []*node{isNull(args[2]), intConstant(0), found})
}

func findInSet(r row) (types.Value, error) {
	position, wanted := 0, r.text(0)
	for item := range strings.SplitSeq(r.text(1), ",") {
		if position++; item == wanted {
			return okInt(position)
		}
	}
	return okInt(0)
}

func replaceText(r row) (types.Value, error) {
	s, old, replacement := r.text(0), r.text(1), r.text(2)
	if old == "" {
		return okText(s)
	}
	if err := r.spend(strings.Count(s, old) * len(replacement)); err != nil {
		return types.Value{}, err
	}
	return okText(strings.ReplaceAll(s, old, replacement))
}

func translate(r row) (types.Value, error) {
	s, from, to := r.text(0), r.text(1), []rune(r.text(2))
	if err := r.work(len(s) * (len(from) / 16)); err != nil {
		return types.Value{}, err
	}
	return okText(strings.Map(func(c rune) rune {
		at := strings.IndexRune(from, c)
		if at < 0 {
			return c
		}
		if at = utf8.RuneCountInString(from[:at]); at >= len(to) || to[at] == 0 {
			return -1
		}
		return to[at]
	}, s))
}

func splitPart(r row) (types.Value, error) {
	s, separator, n := r.text(0), r.text(1), r.int(2)
	switch {
	case n == 0:
		return invalid("split_part counts parts from 1, so there is no part 0")
	case separator == "" && n != 1 && n != -1:
		return okText("")
	case separator == "":
		return okText(s)
	case n < 0:
		n += strings.Count(s, separator) + 2
	}
	for part := range strings.SplitSeq(s, separator) {
		if n--; n == 0 {
			return okText(part)
		}
	}
	return okText("")
}

// substringIndex counts separators that overlap, too.
func substringIndex(r row) (types.Value, error) {
	s, separator, n := r.text(0), r.text(1), r.int(2)
	if separator == "" || n == 0 {
		return okText("")
	}
	for from, to := 0, len(s); ; {
		var at int
		if n > 0 {
			at = strings.Index(s[from:], separator)
		} else {
			at = strings.LastIndex(s[:to], separator)
		}
		switch err := r.work(len(separator)); {
		case at < 0 || err != nil:
			return types.TextValue(s), err
		case n == 1:
			return okText(s[:from+at])
		case n == -1:
			return okText(s[at+len(separator):])
		case n > 0:
			from, n = from+at+1, n-1
		default:
			to, n = at+len(separator)-1, n+1
		}
	}
}

// levenshtein is -1 above the threshold.
func levenshtein(r row) (types.Value, error) {
	if err := errors.Join(r.spend(12*len(r.text(1))), r.work(len(r.text(0))*len(r.text(1)))); err != nil {
		return types.Value{}, err
	}
	other := []rune(r.text(1))
	distances := make([]int, len(other)+1)
	for j := range distances {
		distances[j] = j
	}
	for _, c := range r.text(0) {
		diagonal := distances[0]
		distances[0]++
		for j := range other {
			diagonal, distances[j+1] = distances[j+1], min(diagonal+one(c != other[j]), distances[j]+1, distances[j+1]+1)
		}
	}
	if distances[len(other)] > r.int(2) {
		return okInt(-1)
	}
	return okInt(distances[len(other)])
}
