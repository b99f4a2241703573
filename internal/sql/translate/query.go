package translate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/sql/engine"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

type commonTable struct {
	name, id string
	columns  []column
	uses     int
}

// query translates one that may read the scope's columns.
func (s *scope) query(q *syntax.Query) (r relation) {
	s, q = s.child(), unbracketed(q)
	s.script = q.Script
	definitions := each(q.With, func(c syntax.CommonTable) string { return s.define(c, q.Recursive) })
	if block, isSelect := q.Body.(*syntax.Select); isSelect {
		r = s.child().selection(block, q.OrderBy)
	} else if r = s.body(q.Body, q.At); q.OrderBy != nil || q.Limit != nil || q.Offset != nil || q.With != nil {
		sorted := s.child()
		sorted.columns = r.columns
		r = relation{sql: "SELECT * FROM (" + r.sql + ")" + sorted.orderBy(q.OrderBy, r.columns, r.columns), columns: r.columns}
	}
	for i, amount := range []syntax.Expr{q.Limit, q.Offset} {
		if amount != nil {
			r.sql, r.columns = r.sql+fmt.Sprint([]string{" LIMIT ", " OFFSET "}[i], s.known(amount, types.Long).Int), opaque(r.columns)
		}
	}
	r.sql = withClause(q, definitions) + r.sql
	return r
}

func withClause(q *syntax.Query, definitions []string) string {
	if q.With == nil {
		return ""
	}
	return []string{"WITH ", "WITH RECURSIVE "}[one(q.Recursive)] + commas(definitions) + " "
}

func isUnordered(q *syntax.Query) bool { return q.OrderBy == nil && q.Limit == nil && q.Offset == nil }

// unbracketed drops brackets that would hide a body from ORDER BY, or from recursion.
func unbracketed(q *syntax.Query) *syntax.Query {
	for {
		inner, isQuery := q.Body.(*syntax.Query)
		if !isQuery || inner.With != nil || !isUnordered(inner) || inner.Script != q.Script {
			return q
		}
		q = new(*q)
		q.Body = inner.Body
	}
}

// known computes an expression that must be a constant.
func (s *scope) known(e syntax.Expr, kind types.Kind) types.Value {
	v, err := engine.Constant(e, kind, s.script, s.Env)
	s.check(e.At(), err)
	return v
}

func (s *scope) body(body any, at int) relation {
	switch body := body.(type) {
	case *syntax.Select:
		return s.child().selection(body, nil)
	case *syntax.SetOperation:
		return s.combine(body, s.body(body.Left, at), s.body(body.Right, at), false)
	case *syntax.Values:
		return s.inline(body, at)
	case *syntax.Native:
		return s.native(body, at)
	}
	return s.query(body.(*syntax.Query))
}

func (s *scope) define(c syntax.CommonTable, recursive bool) string {
	table, q := &commonTable{name: c.Name.Text, id: s.id(c.Name.Text)}, unbracketed(c.Query)
	var r relation
	if op, isSet := q.Body.(*syntax.SetOperation); recursive && isSet && op.Operator == "UNION" && isUnordered(q) {
		inner := s.child()
		definitions := each(q.With, func(c syntax.CommonTable) string { return inner.define(c, q.Recursive) })
		anchor := inner.body(op.Left, q.At)
		table.columns = opaque(s.renamed(anchor, c.Name, c.Columns).columns)
		inner.tables = slices.Insert(slices.Clip(inner.tables), len(s.tables), table)
		step := inner.body(op.Right, q.At)
		r = s.combine(op, anchor, step, table.uses > 0)
		r.sql = withClause(q, definitions) + r.sql
	} else {
		r = s.query(q)
	}
	if table.columns = s.renamed(r, c.Name, c.Columns).columns; table.uses > 0 {
		table.columns = opaque(table.columns)
	}
	s.tables = append(slices.Clip(s.tables), table)
	return table.id + " AS (" + r.sql + ")"
}

func (s *scope) readCommon(table *commonTable) relation {
	table.uses++
	return s.enclosed(s.project(each(table.columns, func(c column) column {
		c.origins = each(c.origins, func(o origin) origin {
			o.through = append(slices.Clip(o.through), table)
			return o
		})
		return c
	}), "FROM "+table.id))
}

// combine translates a set operation. A recursive one keeps the types of its left side.
func (s *scope) combine(op *syntax.SetOperation, left, right relation, recursive bool) relation {
	if len(left.columns) != len(right.columns) {
		s.fail(errs.ErrSchema, op.At, "%s has %d columns on its left, and %d on its right", op.Operator, len(left.columns), len(right.columns))
	}
	keepsAll, common := op.All && op.Operator == "UNION", make([]*types.Type, len(left.columns))
	for i, c := range left.columns {
		if common[i] = s.columnType(op.At, c.typ, right.columns[i].typ); !keepsAll {
			s.checkComparable(common[i], op.At)
		}
		if recursive && !common[i].AsNullable().Equal(c.typ.AsNullable()) {
			s.fail(errs.ErrSchema, op.At, "the recursion would turn the %s in column %d into a %s; cast its first row", c.typ, i+1, common[i])
		}
	}
	left, right = s.conformed(left, common, !keepsAll, op.At), s.conformed(right, common, !keepsAll, op.At)
	r := relation{sql: "(" + left.sql + ") " + op.Operator + []string{" (", " ALL ("}[one(op.All)] + right.sql + ")", columns: opaque(left.columns)}
	for i, c := range r.columns {
		if r.columns[i].typ = common[i]; keepsAll {
			r.columns[i].value = newColumn(c.sql, common[i], c.relations[0], slices.Concat(left.columns[i].origins, right.columns[i].origins))
		}
		if c.typ.Length != right.columns[i].typ.Length { // only one side is a CHAR
			r.columns[i].value = newColumn(c.sql, text, c.relations[0], nil)
		}
	}
	return r
}

// conformed casts a query's columns. DuckDB would match the fields of structs by their exact names.
func (s *scope) conformed(r relation, to []*types.Type, areKeys bool, at int) relation {
	columns := slices.Clone(r.columns)
	for i, c := range columns {
		columns[i].value = s.cast(c.value, to[i], at)
	}
	if areKeys {
		columns = asKeys(columns)
	}
	if slices.EqualFunc(columns, r.columns, func(a, b column) bool { return a.sql == b.sql }) {
		return r
	}
	return s.project(columns, "FROM ("+r.sql+")")
}

func (s *scope) inline(v *syntax.Values, at int) relation {
	isLocal := func(e syntax.Expr) bool { return s.value(e).constant != nil }
	if len(s.visible("")) == 0 || !slices.ContainsFunc(v.Rows, func(row []syntax.Expr) bool { return slices.Contains(each(row, isLocal), false) }) {
		table, err := engine.Inline(v, s.script, s.Env)
		if s.check(at, err); table != nil {
			r := s.scanOf(table, "", at)
			return s.project(opaque(r.columns), "FROM "+r.sql)
		}
	}
	rows, columns := each(v.Rows, s.values), make([]column, len(v.Rows[0]))
	for c := range columns {
		t := types.Of(types.Void)
		for i, row := range rows {
			t = s.commonType(v.Rows[i][c].At(), t, row[c].typ)
		}
		for _, row := range rows {
			row[c] = s.cast(row[c], t, at)
		}
		columns[c] = column{name: fmt.Sprint("col", c+1), value: value{sql: fmt.Sprint("col", c), typ: t}}
	}
	return s.project(columns, "FROM (VALUES ("+strings.Join(each(rows, func(row []value) string { return commas(each(row, exact)) }), "), (")+"))")
}
