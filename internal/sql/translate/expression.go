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
	if v = s.translate(e); s.block.isKey(v) {
		v.ungrouped = nil
	}
	if s.memo == nil {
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
		return s.call(extra)
	case *syntax.Subquery:
		if _, known := s.block.subqueries[extra]; !known { // a second translation would have other names
			s.block.subqueries[extra] = s.subquery(extra, e.At())
		}
		return s.within(extra, s.block.subqueries[extra], e.At())
	case *syntax.Star:
		s.fail(errs.ErrInvalid, e.At(), "* can only stand for the columns of SELECT, count or struct")
	}
	if path := e.Path(); len(path) == 1 || len(path) == 2 {
		if v, found := s.column(path, e.At()); found {
			return v
		}
		if len(path) == 2 {
			s.checkQualifier(e, path[0], path[1])
		} else if !strings.EqualFold(path[0], "current_date") && !strings.EqualFold(path[0], "current_timestamp") {
			s.unknownColumn(path[0], e.At(), slices.Concat(s.visible(""), s.aliases))
		}
	}
	switch e.Function() {
	case "and", "or":
		return s.chain(e, false)
	case "named_struct":
		e = s.withoutStars(e)
	case "cast", "try_cast":
		if v := s.operand(e.Args()[0]); v.probe != "" && e.CastType().Kind == types.String {
			return format(text, "CAST(%s AS VARCHAR)", v)
		}
	}
	return s.step(e)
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
	plain := true
	step, err := expr.BindStep(e, s.script, s.Env, func(part syntax.Expr) (expr.Operand, error) {
		v := s.operand(part)
		switch plain = plain && v.unusable == nil; {
		case v.constant != nil:
			return expr.Operand{Expr: v.constant}, nil
		case v.unusable == errInterval && v.probe == "": //nolint:errorlint // it is never wrapped
			return expr.Operand{}, nil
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

// withoutStars spells out struct(*).
func (s *scope) withoutStars(e syntax.Expr) syntax.Expr {
	var args []syntax.Expr
	for i, arg := range e.Args() {
		star, isStar := arg.Extra().(*syntax.Star)
		if !isStar || i%2 == 0 {
			args = append(args, arg)
			continue
		}
		args = args[:len(args)-1]
		for _, c := range s.expand(star, arg.At()) {
			args = append(args, wrap(s.literal(c.name, arg.At()), arg.At()), wrap(c.value, arg.At()))
		}
	}
	return expr.NewCall("named_struct", e.At(), args...)
}

// expand returns the columns or fields that a star stands for.
func (s *scope) expand(star *syntax.Star, at int) (columns []column) {
	var path []string
	if star.Qualifier != nil {
		path = star.Qualifier.Path()
	}
	switch {
	case star.Qualifier == nil:
		if columns = matching(s.columns, "", ""); len(columns) == 0 {
			s.fail(errs.ErrInvalid, at, "* needs a FROM")
		}
	case len(path) == 1 && len(matching(s.columns, path[0], "")) > 0:
		columns = matching(s.columns, path[0], "")
	case len(path) == 1 && len(matching(s.visible(""), "", path[0])) == 0:
		s.unknownTable(path[0], star.Qualifier.At())
	default:
		whole := s.value(star.Qualifier)
		if whole.typ.Kind != types.Struct {
			s.fail(errs.ErrInvalid, at, "a %s has no fields", whole.typ)
		}
		for i, f := range whole.typ.Fields {
			columns = append(columns, column{name: f.Name, value: fieldOf(whole, i)})
		}
	}
	for _, name := range star.Except {
		if len(matching(columns, "", name.Text)) == 0 {
			s.unknownColumn(name.Text, name.At, columns)
		}
		columns = slices.DeleteFunc(columns, func(c column) bool { return strings.EqualFold(c.name, name.Text) })
	}
	for i, c := range columns {
		v := c.read()
		if len(c.relations) > 0 && c.ungrouped == nil && !s.block.isKey(v) && (star.Qualifier == nil || c.table != "") {
			v.ungrouped = &syntax.Name{Text: c.name, At: at}
		}
		columns[i] = column{name: c.name, value: v}
	}
	return columns
}

func (s *scope) subquery(sub *syntax.Subquery, at int) relation {
	r := s.query(sub.Query)
	if wanted := max(1, len(sub.In)); !sub.Exists && len(r.columns) != wanted {
		s.fail(errs.ErrInvalid, at, "the subquery must give %d of its columns, but has %d", wanted, len(r.columns))
	}
	return r
}

// within makes a value of a subquery's rows.
func (s *scope) within(sub *syntax.Subquery, r relation, at int) (v value) {
	switch {
	case sub.Exists:
		v = value{sql: "(EXISTS (" + r.sql + "))", typ: boolean}
	case sub.In == nil:
		v = value{sql: "(" + r.sql + ")", typ: r.columns[0].typ}
	default:
		left, right := s.values(sub.In), make([]value, len(sub.In))
		for i, c := range r.columns {
			t := s.commonType(at, left[i].typ, c.typ)
			s.checkComparable(t, at)
			left[i], right[i] = s.cast(left[i], t, at), s.cast(c.value, t, at)
		}
		v = derive(fmt.Sprintf("((%s) IN (SELECT %s FROM (%s)))", commas(each(left, exact)), commas(sqlOf(right)), r.sql), boolean, left...)
	}
	v.hasSubquery = true
	return v
}

func (s *scope) commonType(at int, a, b *types.Type) *types.Type {
	t := expr.WiderType(a, b)
	if t == nil {
		s.fail(errs.ErrInvalid, at, "%s and %s do not mix; cast one of them", a, b)
	}
	return t
}

func (s *scope) checkComparable(t *types.Type, at int) {
	if t.Contains(types.Map) || t.Contains(types.Variant) {
		s.fail(errs.ErrUnsupported, at, "values of type %s cannot be compared, sorted or grouped", t)
	}
}
