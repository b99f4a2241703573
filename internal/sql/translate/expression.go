package translate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

// value translates an expression that must have one of Delta's types.
func (s *scope) value(e syntax.Expr) value {
	v := s.operand(e)
	s.check(e.At(), v.unusable)
	return v
}

func (s *scope) values(all []syntax.Expr) []value { return each(all, s.value) }

func (s *scope) condition(e syntax.Expr) value {
	v := s.value(e)
	if v.typ.Kind != types.Boolean && v.typ.Kind != types.Void {
		s.fail(errs.ErrInvalid, e.At(), "this is a %s, not a condition", v.typ)
	}
	return s.cast(v, boolean, e.At())
}

func (s *scope) operand(e syntax.Expr) value {
	v, known := s.memo[e]
	if known {
		return v
	}
	if v = s.asKey(s.translate(e)); s.memo == nil {
		s.memo = map[syntax.Expr]value{}
	}
	s.memo[e] = v
	return v
}

func (s *scope) translate(e syntax.Expr) value {
	switch extra := e.Extra().(type) {
	case value:
		return extra
	case *syntax.Call:
		return unpadded(s.call(extra))
	case *syntax.Subquery:
		if _, known := s.block.subqueries[extra]; !known { // a second translation would have other names
			s.block.subqueries[extra] = s.subquery(extra, e.At())
		}
		return unpadded(s.within(extra, s.block.subqueries[extra], e.At()))
	case *syntax.Star:
		s.fail(errs.ErrInvalid, e.At(), "* can only stand for the items of SELECT, or the arguments of a function")
	}
	if path := e.Path(); path != nil {
		if v, found := s.column(path, e.At()); found {
			return v
		}
	}
	if path := e.Path(); len(path) == 1 || len(path) == 2 {
		if len(path) == 2 {
			s.checkQualifier(e, path[0], path[1])
		} else if strings.EqualFold(path[0], "grouping__id") {
			return s.call(&syntax.Call{Name: syntax.Name{Text: "grouping_id", At: e.At()}})
		} else if !strings.EqualFold(path[0], "current_date") && !strings.EqualFold(path[0], "current_timestamp") {
			s.unknownColumn(path[0], e.At(), slices.Concat(s.visible(""), s.aliases))
		}
	}
	switch e.Function() {
	case "and", "or":
		return s.chain(e, false)
	case "not":
		s.place(e, place{})
	case "cast", "try_cast":
		if v := s.operand(e.Args()[0]); v.probe != "" && e.CastType().Kind == types.String {
			return format(text, "CAST(%s AS VARCHAR)", v)
		}
	default:
		if name := e.Function(); name != "" && !notInID.MatchString(name) && slices.ContainsFunc(e.Args(), isStar) {
			e = s.withoutStars(e)
		}
	}
	return unpadded(s.step(e))
}

// wrap lets a value that has been translated stand in an expression.
func wrap(v value, at int) syntax.Expr { return expr.NewExtra(v, at) }

// apply translates a call of a row function.
func (s *scope) apply(function string, at int, args ...value) value {
	return s.value(expr.NewCall(function, at, each(args, func(v value) syntax.Expr { return wrap(v, at) })...))
}

func (s *scope) cast(v value, to *types.Type, at int) value {
	if v.typ.AsNullable().Equal(to.AsNullable()) {
		return v
	}
	return s.value(expr.NewCast(wrap(v, at), to.AsNullable(), at))
}

func (s *scope) literal(of any, at int) value {
	e, err := expr.NewArgument(of, at)
	s.check(at, err)
	return s.value(e)
}

var errInterval = errs.New(errs.ErrUnsupported, "this is an interval, which no column can hold; use datediff or timestampdiff to get a number")

// step translates an operation that expr knows.
func (s *scope) step(e syntax.Expr) value {
	plain, hasLambda := true, slices.ContainsFunc(e.Args(), syntax.Expr.IsLambda)
	step, err := expr.BindStep(e, s.script, s.Env, func(part syntax.Expr) (expr.Operand, error) {
		v := s.operand(part)
		switch plain = plain && v.unusable == nil; {
		case v.constant != nil:
			return expr.Operand{Expr: v.constant}, nil
		case v.unusable == errInterval && v.probe == "": //nolint:errorlint // it is never wrapped
			return expr.Operand{}, nil
		case hasLambda && v.mayFail() && part.Function() != "" && !slices.Contains(e.Args(), part) && !s.block.isKey(v):
			return expr.Operand{}, nil // a lambda computes it only if there are elements
		}
		return expr.Operand{Type: s.value(part).typ}, nil
	})
	s.check(e.At(), err)
	var v value
	isInterval, inMonths := step.Interval()
	if step.Constant() != nil {
		v = s.constant(step.Expr, e.At())
	} else if plain && !isInterval {
		v = s.operator(e, step.Type())
	}
	if v.sql == "" {
		v = s.computed(step.Shape, e.At(), Function{Result: step.Type(), Volatile: step.IsRandom(), Compute: step.Eval}, s.values(step.Inputs)...)
	}
	if isInterval {
		v.sql, v.unusable = fmt.Sprintf([]string{"to_microseconds(%s)", "to_months(CAST(%s AS INTEGER))"}[one(inMonths)], v.sql), errInterval
	}
	return v
}

func (s *scope) commonType(at int, a, b *types.Type) *types.Type {
	t := expr.WiderType(a, b)
	if t == nil {
		s.fail(errs.ErrInvalid, at, "%s and %s do not mix; cast one of them", a, b)
	}
	return t
}

// columnType is commonType for the columns of two queries, where structs of the same types need not have the same names.
func (s *scope) columnType(at int, a, b *types.Type) *types.Type {
	if expr.WiderType(a, b) == nil && types.SameLayout(a, b) {
		return a
	}
	return s.commonType(at, a, b)
}

func (s *scope) checkComparable(t *types.Type, at int) {
	if t.Contains(types.Map) || t.Contains(types.Variant) {
		s.fail(errs.ErrUnsupported, at, "values of type %s cannot be compared, sorted or grouped", t)
	}
}
