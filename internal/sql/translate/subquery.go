package translate

import (
	"fmt"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/sql/syntax"
)

// place is where an IN stands among AND, OR and NOT.
type place struct{ negated, filters bool }

// place records those in a condition. The outermost caller knows best.
func (s *scope) place(e syntax.Expr, p place) {
	if sub, isSubquery := e.Extra().(*syntax.Subquery); isSubquery {
		if _, known := s.places[sub]; !known {
			s.places[sub] = p
		}
	}
	if name := e.Function(); name == "and" || name == "or" || name == "not" {
		p.negated = p.negated != (name == "not")
		for _, arg := range e.Args() {
			s.place(arg, p)
		}
	}
}

func (s *scope) subquery(sub *syntax.Subquery, at int) relation {
	before := s.outerReads
	r := s.query(sub.Query)
	r.correlated = s.outerReads > before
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
		v = s.membership(s.values(sub.In), r, s.places[sub], at)
	}
	v.hasSubquery = true
	return v
}

// membership translates IN. Spark makes a join of it, so where the standard says NULL, both IN and NOT IN are false.
func (s *scope) membership(left []value, r relation, p place, at int) value {
	right, tests := make([]value, len(left)), make([]string, len(left))
	for i, c := range r.columns {
		t := s.columnType(at, left[i].typ, c.typ)
		s.checkComparable(t, at)
		left[i], right[i] = s.cast(left[i], t, at), s.cast(c.value, t, at)
		tests[i] = exact(left[i]) + " = " + right[i].sql
	}
	if len(left) > 1 && r.correlated { // DuckDB has no such IN
		test := "(" + strings.Join(tests, " AND ") + ")" + []string{"", " IS NOT FALSE"}[one(p.negated)]
		return derive("(EXISTS (SELECT 1 FROM ("+r.sql+") WHERE "+test+"))", boolean, left...)
	}
	sql := fmt.Sprintf("((%s) IN (SELECT %s FROM (%s)))", commas(each(left, exact)), commas(sqlOf(right)), r.sql)
	if !p.filters {
		sql = fmt.Sprintf("coalesce(%s, %t)", sql, p.negated)
	}
	return derive(sql, boolean, left...)
}
