package expr

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// bindFunc checks the types of a call and makes its node. It may change args.
type bindFunc func(b *binder, args []*node) (*node, error)

type function struct {
	least, most int // arguments
	bind        bindFunc
}

const many = math.MaxInt

// library holds functions under their names in lower case. A key lists all the names of one function, between commas.
type library map[string]function

func merged(libraries ...library) map[string]function {
	all := map[string]function{}
	for _, part := range libraries {
		for names, f := range part {
			for name := range strings.SplitSeq(names, ", ") {
				all[name] = f
			}
		}
	}
	return all
}

// functions holds every operator and function.
var functions = merged(
	operators, castFunctions(), textFunctions, searchFunctions, encodingFunctions, regexFunctions, mathFunctions, roundingFunctions, bitFunctions,
	dateFunctions, timestampFunctions, patternFunctions, hashFunctions, arrayFunctions, mapFunctions, lambdaFunctions, jsonFunctions, variantFunctions,
	checkFunctions,
)

// FunctionNames returns the names that can be called, in order.
func FunctionNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(functions)), func(name string) bool { return wordLength(name) < len(name) || name == IdentityFunction })
}

var operators = library{
	"and": {2, 2, bindLogical(opAnd)},
	"or":  {2, 2, bindLogical(opOr)},
	"not": {1, 1, bindLogical(opNot)},

	"=, ==":           {2, 2, bindComparison(equal)},
	"<>, !=":          {2, 2, bindComparison(less | greater)},
	"<":               {2, 2, bindComparison(less)},
	"<=, !>":          {2, 2, bindComparison(less | equal)},
	">":               {2, 2, bindComparison(greater)},
	">=, !<":          {2, 2, bindComparison(greater | equal)},
	"<=>, equal_null": {2, 2, bindNullSafeEqual},
	"between":         {3, 3, bindBetween},
	"in":              {2, many, bindIn},
	"greatest":        {2, many, bindExtreme(+1)},
	"least":           {2, many, bindExtreme(-1)},

	"like":          {2, 3, bindLike},
	"like any":      likeEach(bindLike, opOr, false),
	"like all":      likeEach(bindLike, opAnd, false),
	"not like any":  likeEach(bindLike, opOr, true),
	"not like all":  likeEach(bindLike, opAnd, true),
	"ilike":         {2, 3, bindILike},
	"ilike any":     likeEach(bindILike, opOr, false),
	"ilike all":     likeEach(bindILike, opAnd, false),
	"not ilike any": likeEach(bindILike, opOr, true),
	"not ilike all": likeEach(bindILike, opAnd, true),

	"+":            {2, 2, add.bind},
	"-":            {2, 2, subtract.bind},
	"*":            {2, 2, multiply.bind},
	"/":            {2, 2, divide.bind},
	"%, mod":       {2, 2, remainder.bind},
	"div":          {2, 2, quotient.bind},
	"pmod":         {2, 2, modulus.bind},
	"try_add":      {2, 2, add.tried().bind},
	"try_subtract": {2, 2, subtract.tried().bind},
	"try_multiply": {2, 2, multiply.tried().bind},
	"try_divide":   {2, 2, divide.tried().bind},
	"try_mod":      {2, 2, remainder.tried().bind},

	"case":        {3, many, bindCaseWhen},
	"if":          {3, 3, bindCase},
	"elt":         {2, many, bindElt},
	"coalesce":    {1, many, bindCoalesce},
	"nvl, ifnull": {2, 2, bindCoalesce},
	"nvl2":        {3, 3, bindNvl2},
	"nullif":      {2, 2, bindNullIf},
	"nullifzero":  withZero(bindNullIf),
	"zeroifnull":  withZero(bindCoalesce),
	"nanvl":       {2, 2, bindNanvl},
	"isnan":       {1, 1, bindIsNaN},
	"isnull":      {1, 1, func(_ *binder, args []*node) (*node, error) { return isNull(args[0]), nil }},
	"isnotnull":   {1, 1, func(_ *binder, args []*node) (*node, error) { return not(isNull(args[0])), nil }},

	IdentityFunction: {1, 1, bindIdentity},

	"[]":                {2, 2, bindSubscript},
	"get":               {2, 2, bindElementAt(0, true)},
	"element_at":        {2, 2, bindElementAt(1, false)},
	"try_element_at":    {2, 2, bindElementAt(1, true)},
	"size, cardinality": {1, 1, bindSize},
	"named_struct":      {2, many, bindNamedStruct},
}

func withZero(bind bindFunc) function {
	return function{1, 1, func(b *binder, args []*node) (*node, error) {
		zero := intConstant(0)
		zero.isLiteral = true
		return bind(b, append(args, zero))
	}}
}

func castFunctions() library {
	casts := library{"decimal": castTo(types.DecimalOf(10, 0), false)}
	for name := range strings.FieldsSeq("boolean tinyint smallint int bigint float double string binary date timestamp") {
		casts[name] = castTo(types.Of(kindsByName[name]), false)
	}
	return casts
}

func castTo(t *types.Type, nullOnFailure bool) function {
	return function{1, 1, func(b *binder, args []*node) (*node, error) { return b.cast(args[0], t, nullOnFailure) }}
}

// Kinds, as they read in a signature.
const (
	aBool      = types.Boolean
	anInt      = types.Integer
	aLong      = types.Long
	aDouble    = types.Double
	aString    = types.String
	aBinary    = types.Binary
	aDate      = types.Date
	aTimestamp = types.Timestamp
)

type takes []types.Kind

// scalar makes a function of single values, which is NULL if any of them is.
func scalar(parameters takes, result types.Kind, f rowFunc) function {
	return function{len(parameters), len(parameters), func(b *binder, args []*node) (*node, error) {
		args, err := b.expectAll(args, parameters...)
		if err != nil {
			return nil, err
		}
		return b.rowwise(types.Of(result), args, f), nil
	}}
}

// optional gives the last parameters defaults.
func (f function) optional(defaults ...*node) function {
	return function{f.most - len(defaults), f.most, func(b *binder, args []*node) (*node, error) {
		return f.bind(b, slices.Concat(args, defaults[len(defaults)-(f.most-len(args)):]))
	}}
}

// orIfBinary uses another function when the first few arguments are all binary.
func (f function) orIfBinary(count int, onBytes function) function {
	return function{f.least, f.most, func(b *binder, args []*node) (*node, error) {
		if slices.ContainsFunc(args[:min(count, len(args))], func(arg *node) bool { return arg.typ.Kind != types.Binary }) {
			return f.bind(b, args)
		}
		return onBytes.bind(b, args)
	}}
}

// orWith uses another function when there are more arguments than this one takes.
func (f function) orWith(longer function) function {
	return function{f.least, longer.most, func(b *binder, args []*node) (*node, error) {
		if len(args) > f.most {
			return longer.bind(b, args)
		}
		return f.bind(b, args)
	}}
}

func errNot(wanted string, arg *node) error {
	return fmt.Errorf("expected %s, but this is a %s", wanted, arg.typ)
}

// invalid is the error of a row's value.
func invalid(format string, args ...any) (types.Value, error) {
	return types.Value{}, errs.New(errs.ErrInvalid, format, args...)
}

// compileCost is the allowance that each byte of a pattern takes to compile.
const compileCost = 64

// remembering keeps the last thing that it compiled, since rows mostly share their pattern.
func remembering[T any](compile func(string) (T, error)) func(string, *allowance) (T, error) {
	type entry struct {
		text   string
		result T
		err    error
	}
	var last atomic.Pointer[entry]
	return func(text string, a *allowance) (T, error) {
		e := last.Load()
		if e == nil || e.text != text {
			e = &entry{text: strings.Clone(text)}
			if err := a.work(compileCost * len(text)); err != nil {
				return e.result, err
			}
			e.result, e.err = compile(e.text)
			last.Store(e)
			if sized, ok := any(e.result).(interface{ Size() int }); ok && e.err == nil {
				return e.result, a.work(compileCost * sized.Size())
			}
		}
		return e.result, e.err
	}
}

// prepared is remembering for the pattern that a node gives. A constant one is
// compiled at once, so that what cannot be honoured is refused before any row is read.
func prepared[T any](b *binder, pattern *node, compile func(string) (T, error)) (func(string, *allowance) (T, error), error) {
	get := remembering(compile)
	if pattern.op != opConstant || !pattern.value.Valid {
		return get, nil
	}
	a := &allowance{left: baseAllowance - b.compiled}
	_, err := get(pattern.value.Text, a)
	b.compiled = baseAllowance - a.left
	return get, err
}
