package translate

import (
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

func (b *block) isKey(v value) bool {
	return b != nil && slices.ContainsFunc(b.keys, func(key value) bool { return key.sql == v.sql })
}

func (s *scope) checkGrouped(v value) value {
	if name := v.ungrouped; name != nil && s.block.grouped {
		s.fail(errs.ErrInvalid, name.At, "column %s must be in GROUP BY, or within an aggregate such as max or any_value", types.QuoteName(name.Text))
	}
	return v
}

// asKey returns a value as the clauses after GROUP BY see it.
func (s *scope) asKey(v value) value {
	if !s.block.isKey(v) {
		return v
	}
	v.ungrouped = nil
	// DuckDB finds keys by their text, so one within another must keep it.
	isWithin := func(key value) bool { return key.sql != v.sql && strings.Contains(key.sql, v.sql) }
	if s.noAggregates != "" || v.constant != nil || slices.ContainsFunc(s.block.keys, isWithin) {
		return v
	}
	return normalized(v)
}

// columnCalledAll returns the name if there is such a column, which then wins over the keyword.
func columnCalledAll(columns []column, at int) syntax.Expr {
	if len(matching(columns, "", "all")) == 0 {
		return nil
	}
	return expr.NewName("all", at)
}

func (s *scope) key(e syntax.Expr, items []column) value {
	if item, isNumber := s.numbered(e, items); isNumber {
		return item.value
	}
	if path := e.Path(); len(path) == 1 && len(matching(s.columns, "", path[0])) == 0 && len(matching(items, "", path[0])) > 0 {
		return s.only(matching(items, "", path[0]), e.At()).value
	}
	return s.rowwise("GROUP BY").with(func(s *scope) { s.aliases = items }).value(e)
}

func (s *scope) groupBy(q *syntax.Select, items []column) string {
	b, keys, first := s.block, []value(nil), q.Items[0].Expr.At()
	b.hasSets = slices.ContainsFunc(q.GroupBy, func(g syntax.Grouping) bool { return g.Expr == nil && g.Kind != "(" })
	add := func(v value, at int) string {
		if s.checkComparable(v.typ, at); v.aggregated || v.windowed {
			s.fail(errs.ErrInvalid, at, "an aggregate or window function cannot be used in GROUP BY")
		}
		if keys, b.reads = append(keys, v), b.reads || v.volatile; v.constant == nil {
			return v.sql
		}
		if b.hasSets {
			s.fail(errs.ErrUnsupported, at, "a constant cannot be a key beside grouping sets; select it in a subquery, or leave it out")
		}
		return exact(v) // a bare number would count items
	}
	var spell func(syntax.Grouping) string
	spell = func(g syntax.Grouping) string {
		if g.Expr != nil {
			return add(s.key(g.Expr, items), g.Expr.At())
		}
		each(g.Keys, spell) // their order is that of grouping_id
		listed := len(keys)
		sql := strings.TrimSuffix(g.Kind, "(") + "(" + commas(each(g.Parts, spell)) + ")"
		for i, key := range g.Keys {
			if key.Expr == nil || !slices.Contains(sqlOf(keys[listed:]), keys[i].sql) {
				s.fail(errs.ErrUnsupported, first, "each key before GROUPING SETS must be in one of the sets")
			}
		}
		return sql
	}
	parts := each(q.GroupBy, spell)
	if all := columnCalledAll(s.columns, first); q.GroupAll && all != nil {
		parts = append(parts, add(s.key(all, items), first))
	} else if q.GroupAll {
		for _, item := range items {
			if !item.aggregated && !item.windowed {
				parts = append(parts, add(item.value, first))
			}
		}
	}
	if b.keys, b.grouped = keys, b.grouped || len(parts) > 0; len(parts) == 0 {
		return "()"
	}
	return commas(parts)
}

func asKeys(columns []column) []column {
	return each(columns, func(c column) column {
		c.value = normalized(c.value)
		return c
	})
}
