package translate

import (
	"slices"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

// watched returns a scope over a relation's columns, and a way to those that it has not read.
func (s *scope) watched(r relation, place string) (inner *scope, others func() []column) {
	columns, used := opaque(r.columns), make([]bool, len(r.columns))
	for i, c := range columns {
		columns[i].value, columns[i].used = c.read(), &used[i]
	}
	return s.over(columns, place), func() []column {
		return slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return *c.used || c.hidden })
	}
}

func labelOf(item syntax.Item, otherwise string) string {
	if len(item.Aliases) == 1 {
		return item.Aliases[0].Text
	}
	return otherwise
}

func (s *scope) pivot(p *syntax.Pivot) relation {
	r := s.relation(p.Relation)
	inner, others := s.watched(r, "PIVOT")
	subject := inner.value(p.Column)
	var cells []column
	var conditions []value
	for _, item := range p.Values {
		at := item.Expr.At()
		wanted := inner.value(item.Expr)
		if wanted.constant == nil {
			s.fail(errs.ErrInvalid, at, "the values of PIVOT must be constants")
		}
		label, isKnown := inner.cast(wanted, text, at).scalar()
		if !isKnown {
			label.Text = "null"
		}
		chosen := inner.apply("<=>", at, subject, inner.cast(wanted, subject.typ, at))
		within := inner.with(func(s *scope) { s.noAggregates, s.block.filter = "", &chosen })
		for _, aggregate := range p.Aggregates {
			cell := column{name: labelOf(item, label.Text), value: within.value(aggregate.Expr)}
			if !cell.aggregated || cell.ungrouped != nil {
				s.fail(errs.ErrInvalid, aggregate.Expr.At(), "PIVOT takes aggregates")
			}
			if len(p.Aggregates) > 1 {
				cell.name += "_" + labelOf(aggregate, nameOf(aggregate))
			}
			cells, conditions = append(cells, cell), append(conditions, chosen)
		}
	}
	// Spark has two plans. In the one for numbers and booleans a cell without rows is NULL, even for count.
	if !slices.ContainsFunc(cells, func(c column) bool { return !c.typ.Kind.IsNumeric() && c.typ.Kind != types.Boolean }) {
		for i, cell := range cells {
			cells[i].value = format(cell.typ, "(CASE WHEN bool_or(%s) THEN %s END)", conditions[i], cell.value)
		}
	}
	keys := others()
	for _, key := range keys {
		s.checkComparable(key.typ, p.Column.At())
	}
	return s.enclosed(s.project(append(asKeys(keys), cells...), "FROM "+r.sql+" GROUP BY ("+commas(sqlOf(each(keys, column.read)))+")"))
}

func (s *scope) unpivot(u *syntax.Unpivot) relation {
	r := s.relation(u.Relation)
	inner, others := s.watched(r, "UNPIVOT")
	t := types.Of(types.Void)
	var labels, values []string
	for _, item := range u.Columns {
		t = s.commonType(item.Expr.At(), t, inner.value(item.Expr).typ)
	}
	for _, item := range u.Columns {
		at := item.Expr.At()
		labels, values = append(labels, inner.literal(labelOf(item, nameOf(item)), at).sql), append(values, exact(inner.cast(inner.value(item.Expr), t, at)))
	}
	r = s.enclosed(s.project(append(others(),
		column{name: u.Name.Text, value: value{sql: "unnest([" + commas(labels) + "])", typ: text}},
		column{name: u.Value.Text, value: value{sql: "unnest([" + commas(values) + "])", typ: t}}), "FROM "+r.sql))
	if u.KeepNulls {
		return r
	}
	return s.extended(r, nil, " WHERE "+r.columns[len(r.columns)-1].sql+" IS NOT NULL")
}
