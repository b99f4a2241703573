package translate

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/sql/syntax"
)

// terms takes a chain of one operator apart.
func terms(e syntax.Expr, operator string) (all []syntax.Expr) {
	for ; e.Function() == operator && len(e.Args()) == 2; e = e.Args()[0] {
		all = append(all, e.Args()[1])
	}
	all = append(all, e)
	slices.Reverse(all)
	return all
}

// These bound the earlier terms that one term waits for, since each is repeated.
const maxGuards, maxGuardBytes = 32, 16 << 10

func canRepeat(v value) bool { return !v.volatile && !v.hasSubquery && len(v.sql) < maxGuardBytes }

// chain translates AND or OR. DuckDB computes their terms in any order and for any row, so one that can fail is made
// to wait for those before it. The terms of a filter are left as they are where a join could use them.
func (s *scope) chain(e syntax.Expr, filters bool) value {
	operator, settled := "and", "WHEN NOT %s THEN false"
	if e.Function() == "or" {
		operator, settled, filters = "or", "WHEN %s THEN true", false
	} else if filters {
		settled = "WHEN %s IS NOT TRUE THEN false"
	}
	parts := terms(e, operator)
	plain := each(parts, s.condition)
	guarded := slices.Clone(plain)
	for i, term := range plain {
		if filters && (term.hasSubquery || len(term.relations) > 1 && comparisons[parts[i].Function()] != "") {
			continue
		}
		if filters && term.hidesFailure {
			term = s.pinned(term, parts[i].At())
			guarded[i] = term
		}
		if !term.fallible && (filters || !term.overflows) {
			continue
		}
		var guards []string
		for _, earlier := range plain[:min(i, maxGuards)] {
			if elsewhere := filters && len(union(term.relations, earlier.relations)) > len(term.relations); canRepeat(earlier) && !elsewhere {
				guards = append(guards, format(boolean, settled, earlier).sql)
			}
		}
		if guards != nil {
			guarded[i].sql = "(CASE " + strings.Join(guards, " ") + " ELSE " + term.sql + " END)"
		}
	}
	return derive("("+strings.Join(sqlOf(guarded), " "+operator+" ")+")", boolean, guarded...)
}

// pinned shows DuckDB that a condition may fail, so that it stays above the filters of the subquery that it reads.
func (s *scope) pinned(v value, at int) value {
	return s.computed("same", at, Function{Result: v.typ, Compute: func(b columnar.Batch) (arrow.Array, error) { return b.Columns[0], nil }}, v)
}

// coalesce guards the operands that can fail, which DuckDB might compute for every row.
func (o operation) coalesce() value {
	args := o.castAll(o.result)
	parts := each(args, exact)
	for i, arg := range args {
		if before := derive("coalesce("+commas(each(args[:i], exact))+")", nil, args[:i]...); i > 0 && arg.mayFail() && canRepeat(before) {
			parts[i] = "(CASE WHEN " + before.sql + " IS NULL THEN " + parts[i] + " END)"
		}
	}
	return derive("coalesce("+commas(parts)+")", o.result, args...)
}

// filter translates a condition that drops rows, and lets the scans below skip by it.
func (s *scope) filter(e syntax.Expr) value {
	s.place(e, place{filters: true})
	v := s.chain(e, true)
	for _, term := range terms(e, "and") {
		s.pushDown(term)
	}
	return v
}
