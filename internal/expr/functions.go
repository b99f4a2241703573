package expr

import (
	"math"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// bindFunc checks the types of a call and makes its node. It may change args.
type bindFunc func(b *binder, args []*node) (*node, error)

type function struct {
	least, most int // arguments
	bind        bindFunc
}

const many = math.MaxInt

// functions holds every operator and function, under its name in lower case.
var functions = map[string]function{
	"and": {2, 2, bindLogical(opAnd)},
	"or":  {2, 2, bindLogical(opOr)},
	"not": {1, 1, bindLogical(opNot)},

	"=":       {2, 2, bindComparison(equal)},
	"==":      {2, 2, bindComparison(equal)},
	"<>":      {2, 2, bindComparison(less | greater)},
	"!=":      {2, 2, bindComparison(less | greater)},
	"<":       {2, 2, bindComparison(less)},
	"<=":      {2, 2, bindComparison(less | equal)},
	">":       {2, 2, bindComparison(greater)},
	">=":      {2, 2, bindComparison(greater | equal)},
	"<=>":     {2, 2, bindNullSafeEqual},
	"between": {3, 3, bindBetween},
	"in":      {2, many, bindIn},
	"like":    {2, 3, bindLike},
	"ilike":   {2, 3, bindILike},

	"+":        {2, 2, add.bind},
	"-":        {2, 2, subtract.bind},
	"*":        {2, 2, multiply.bind},
	"/":        {2, 2, divide.bind},
	"%":        {2, 2, remainder.bind},
	"mod":      {2, 2, remainder.bind},
	"div":      {2, 2, quotient.bind},
	"negative": {1, 1, bindSign(func(bool) bool { return true })},
	"positive": {1, 1, bindSign(func(bool) bool { return false })},
	"abs":      {1, 1, bindSign(func(negative bool) bool { return negative })},
	"isnan":    {1, 1, bindIsNaN},

	"case":      {3, many, bindCase},
	"if":        {3, 3, bindCase},
	"coalesce":  {1, many, bindCoalesce},
	"nvl":       {2, 2, bindCoalesce},
	"ifnull":    {2, 2, bindCoalesce},
	"nullif":    {2, 2, bindNullIf},
	"isnull":    {1, 1, func(_ *binder, args []*node) (*node, error) { return isNull(args[0]), nil }},
	"isnotnull": {1, 1, func(_ *binder, args []*node) (*node, error) { return not(isNull(args[0])), nil }},

	"[]":   {2, 2, bindSubscript},
	"size": {1, 1, bindSize},

	"||":         {2, 2, bindConcat},
	"concat":     {1, many, bindConcat},
	"lower":      {1, 1, bindLower},
	"upper":      {1, 1, changeCase(strings.ToUpper, cases.Upper)},
	"trim":       {1, 1, onText(func(s string) string { return strings.Trim(s, " ") })},
	"length":     {1, 1, bindLength},
	"startswith": {2, 2, testText(strings.HasPrefix)},
	"endswith":   {2, 2, testText(strings.HasSuffix)},
	"contains":   {2, 2, testText(strings.Contains)},

	"year":  {1, 1, datePart(time.Time.Year)},
	"month": {1, 1, datePart(func(t time.Time) int { return int(t.Month()) })},
	"day":   {1, 1, datePart(time.Time.Day)},
}

// simple makes a function that cannot fail, of arguments that are all of one kind.
func simple(parameter, result types.Kind, f func(args []types.Value) types.Value) bindFunc {
	return func(b *binder, args []*node) (*node, error) {
		args, err := b.expectAll(args, parameter)
		if err != nil {
			return nil, err
		}
		return perRow(types.Of(result), args, func(args []types.Value) (types.Value, error) { return f(args), nil }), nil
	}
}

func onText(f func(string) string) bindFunc {
	return simple(types.String, types.String, func(args []types.Value) types.Value { return types.TextValue(f(args[0].Text)) })
}

func testText(f func(s, part string) bool) bindFunc {
	return simple(types.String, types.Boolean, func(args []types.Value) types.Value { return types.BoolValue(f(args[0].Text, args[1].Text)) })
}

func datePart(f func(time.Time) int) bindFunc {
	return simple(types.Date, types.Integer, func(args []types.Value) types.Value { return types.IntValue(int64(f(literal.DateOf(args[0].Int)))) })
}

var bindLower = changeCase(strings.ToLower, cases.Lower)

// changeCase follows Unicode's full rules beyond ASCII, where ß becomes SS.
func changeCase(ascii func(string) string, full func(language.Tag, ...cases.Option) cases.Caser) bindFunc {
	return onText(func(s string) string {
		if utf8.RuneCountInString(s) == len(s) {
			return ascii(s)
		}
		return full(language.Und).String(s)
	})
}

func bindLength(b *binder, args []*node) (*node, error) {
	kind, count := types.String, utf8.RuneCountInString
	if args[0].typ.Kind == types.Binary {
		kind, count = types.Binary, func(s string) int { return len(s) }
	}
	return simple(kind, types.Integer, func(args []types.Value) types.Value { return types.IntValue(int64(count(args[0].Text))) })(b, args)
}

func bindConcat(b *binder, args []*node) (*node, error) {
	kind := types.Binary
	if slices.ContainsFunc(args, func(arg *node) bool { return arg.typ.Kind != types.Binary }) {
		kind = types.String
	}
	return simple(kind, kind, func(args []types.Value) types.Value {
		var joined strings.Builder
		for _, arg := range args {
			joined.WriteString(arg.Text)
		}
		return types.TextValue(joined.String())
	})(b, args)
}

// bindIsNaN is false for NULL.
func bindIsNaN(b *binder, args []*node) (*node, error) {
	value, err := b.expect(args[0], types.Double)
	if err != nil {
		return nil, err
	}
	return bindNullSafeEqual(b, []*node{value, valueConstant(value.typ, types.FloatValue(math.NaN()))})
}
