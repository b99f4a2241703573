package translate

import (
	"slices"
	"strings"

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

// maxGuards bounds the earlier terms that one term waits for, since each is repeated.
const maxGuards = 32

// chain translates AND or OR. DuckDB computes their terms in any order and for any row, so one
// that can fail is made to wait for those before it, unless that would hide a key from a join.
func (s *scope) chain(e syntax.Expr, filters bool) value {
	operator, settled := "and", "WHEN NOT %s THEN false"
	if e.Function() == "or" {
		operator, settled = "or", "WHEN %s THEN true"
	}
	parts := terms(e, operator)
	plain := each(parts, s.condition)
	guarded := slices.Clone(plain)
	for i, term := range plain {
		isKey := filters && operator == "and" && len(term.relations) > 1 && comparisons[parts[i].Function()] != ""
		if !term.fallible || term.hasSubquery || isKey {
			continue
		}
		var guards []string
		for _, earlier := range plain[:min(i, maxGuards)] {
			elsewhere := filters && operator == "and" && len(union(term.relations, earlier.relations)) > len(term.relations)
			if !earlier.volatile && !earlier.hasSubquery && !elsewhere {
				guards = append(guards, format(boolean, settled, earlier).sql)
			}
		}
		if guards != nil {
			guarded[i].sql = "(CASE " + strings.Join(guards, " ") + " ELSE " + term.sql + " END)"
		}
	}
	return derive("("+strings.Join(sqlOf(guarded), " "+operator+" ")+")", boolean, guarded...)
}

// filter translates a condition that drops rows, and lets the scans below skip by it.
func (s *scope) filter(e syntax.Expr) value {
	v := s.chain(e, true)
	for _, term := range terms(e, "and") {
		s.pushDown(term)
	}
	return v
}
