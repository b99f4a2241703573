package syntax

import (
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
)

// clauseWords end an item or relation, rather than name it.
var clauseWords = strings.Fields(`from where group having window qualify order sort cluster distribute limit offset union intersect except minus
	select join inner left right full cross natural semi anti lateral on using pivot unpivot tablesample when collate`)

// startsClause reports whether the next word is a keyword here. Spark reserves none, and
// those that DuckDB does not reserve either must be read as names where they can be.
func (p *parser) startsClause() bool {
	switch t, next := p.Peek(0), p.Peek(1); {
	case p.inPipeline && t.Is("keys", "with") && next.Is("("):
		return true
	case t.Is("sort", "cluster", "distribute"):
		return next.Is("by")
	case t.Is("asof", "positional"):
		return next.Is("join", "inner", "left", "right", "full", "semi", "anti")
	case t.Is("set"):
		first := p.Peek(-len(p.Script()))
		return first.Is("update") || p.Peek(2).Is("=") || next.Kind != expr.EndToken && !next.Is(",", ")", "from", "where", "join", "on")
	default:
		return t.Is(clauseWords...)
	}
}

func (p *parser) query() *Query {
	defer p.Nest()()
	q, places, common := &Query{Script: p.Script(), At: p.at()}, len(p.places), p.common
	q.With, q.Recursive = p.with()
	q.Body = p.setOperation(func() any { return p.setOperation(p.queryOperand, "intersect") }, "union", "except", "minus")
	q.OrderBy = p.orderBy("order")
	if p.Accept("cluster", "by") { // on one machine these only sort
		for _, key := range list(p, p.Expression) {
			q.OrderBy = append(q.OrderBy, Order{Expr: key, NullsFirst: true})
		}
	}
	if p.Accept("distribute", "by") {
		list(p, p.Expression)
	}
	q.OrderBy = append(q.OrderBy, p.orderBy("sort")...)
	if s, isSelect := q.Body.(*Select); isSelect {
		p.windows(s)
	}
	if !p.Accept("limit", "all") {
		q.Limit = p.after("limit")
	}
	if q.Offset = p.after("offset"); p.Peek(0).Is("|") {
		p.refuse(p.at(), "the pipe syntax is not supported")
	}
	p.common = common
	return p.conclude(q, places)
}

func (p *parser) with() (tables []CommonTable, recursive bool) {
	if !p.Accept("with") {
		return nil, false
	}
	recursive = !p.Peek(1).Is("as", "(") && p.Accept("recursive")
	return list(p, func() CommonTable {
		c := CommonTable{Name: p.name()}
		if p.Peek(0).Is("(") && !p.startsQuery(1) {
			c.Columns = bracketed(p, p.name)
		}
		if p.Peek(0).Is("max") {
			p.refuse(p.at(), "MAX RECURSION LEVEL is not supported; end the recursion with WHERE")
		}
		p.Accept("as")
		p.Expect("(")
		defer p.Expect(")")
		within := append(slices.Clip(p.common), c.Name.Text)
		if recursive {
			p.common = within
		}
		c.Query, p.common = p.query(), within
		return c
	}), recursive
}

func (p *parser) setOperation(operand func() any, operators ...string) any {
	left := operand()
	for p.Peek(0).Is(operators...) {
		defer p.Nest()()
		t := p.Next()
		operator := strings.Replace(strings.ToUpper(t.Text), "MINUS", "EXCEPT", 1)
		left = &SetOperation{Operator: operator, All: p.AcceptAny("all", "distinct") == "all", Left: left, Right: operand(), At: t.At}
	}
	return left
}

func (p *parser) queryOperand() any {
	switch at := p.at(); p.keyword("select", "values", "table", "from", "(") {
	case "(":
		defer p.Expect(")")
		return p.query()
	case "values":
		values := &Derived{&Query{Script: p.Script(), At: at, Body: p.values()}}
		if aliased := p.aliased(values); aliased != Relation(values) {
			return SelectAll(p.Script(), at, aliased)
		}
		return values.Body
	case "table":
		return SelectAll(p.Script(), at, p.table())
	case "from":
		s := SelectAll(p.Script(), at, p.from()).Body.(*Select)
		if p.Accept("select") {
			p.selectList(s)
		}
		return p.clauses(s)
	}
	s := &Select{}
	if p.selectList(s); p.Accept("from") {
		s.From = p.from()
	} else if p.Peek(0).Is("lateral") {
		s.From = p.extensions(nil)
	}
	return p.clauses(s)
}

func (p *parser) values() *Values {
	v := &Values{}
	for more := true; more; more = p.Peek(0).Is(",") && !p.Peek(1).Is("values", "lateral") && p.Accept(",") {
		at := p.at()
		row := p.parts(p.Expression())
		if v.Rows = append(v.Rows, row); len(row) != len(v.Rows[0]) {
			p.Fail(errs.ErrSchema, at, "this row has %d values, but the first has %d", len(row), len(v.Rows[0]))
		}
	}
	return v
}

func (p *parser) selectList(s *Select) {
	s.Distinct, s.Items = !p.Peek(1).Is("from", ",") && p.AcceptAny("distinct", "all") == "distinct", nil
	if s.Distinct && p.Peek(0).Is("on") {
		p.Unexpected("a value or column")
	}
	for more := true; more; more = p.Accept(",") && !p.Peek(0).Is("from") {
		s.Items = append(s.Items, p.item())
	}
}

func (p *parser) item() Item {
	at := p.at()
	item := Item{Expr: p.Expression(), Text: p.textSince(at)}
	if t := p.Peek(0); t.Is("(") || t.Is("as") && p.Peek(1).Is("(") {
		p.Accept("as")
		item.Aliases = bracketed(p, p.name)
	} else if t.IsName() && (p.Peek(1).Is(",") || p.Peek(1).Is("from") && !t.Is("as", "union", "intersect", "except", "minus")) && !t.Is("from") {
		item.Aliases = []Name{p.name()}
	} else if alias := p.alias(); alias.Text != "" {
		item.Aliases = []Name{alias}
	}
	return item
}

// alias returns an empty name if there is none.
func (p *parser) alias() Name {
	as := p.Accept("as")
	switch t := p.Peek(0); {
	case as && t.Kind == expr.StringToken:
		return Name{p.Next().Text, t.At}
	case as || t.IsName() && !p.startsClause() && (!t.Is("for") || p.Peek(1).Kind == expr.EndToken):
		return p.name()
	case t.Is("collate"):
		p.refuse(t.At, noCollations)
	}
	return Name{}
}

func (p *parser) where(s *Select) {
	if p.Accept("where") {
		at := p.at()
		s.Where = p.Expression()
		s.WhereText = p.textSince(at)
	}
}

func (p *parser) clauses(s *Select) *Select {
	p.where(s)
	if p.Accept("group", "by") {
		p.groupBy(s)
	}
	s.Having = p.after("having")
	p.windows(s)
	s.Qualify = p.after("qualify")
	return s
}

func (p *parser) windows(s *Select) {
	if !p.Accept("window") {
		return
	}
	s.Windows = map[string]*Window{}
	list(p, func() bool {
		name := p.name()
		p.Expect("as")
		s.Windows[strings.ToLower(name.Text)] = p.window()
		return true
	})
}

func (p *parser) groupBy(s *Select) {
	if s.GroupAll = p.Accept("all"); s.GroupAll {
		return
	}
	s.GroupBy = list(p, func() Grouping { return p.grouping(false) })
	if p.Accept("with") {
		s.GroupBy = []Grouping{{Kind: strings.ToUpper(p.keyword("rollup", "cube")), Parts: s.GroupBy}}
	} else if p.Peek(0).Is("grouping") {
		s.GroupBy = []Grouping{{Kind: "GROUPING SETS", Parts: p.grouping(false).Parts, Keys: s.GroupBy}}
	}
}

func (p *parser) grouping(inner bool) (g Grouping) {
	defer p.Nest()()
	switch {
	case p.Accept("(", ")"):
		return Grouping{Kind: "("}
	case p.Accept("grouping", "sets"):
		g.Kind = "GROUPING SETS"
	case p.Peek(0).Is("rollup", "cube") && p.Peek(1).Is("("):
		g.Kind = strings.ToUpper(p.Next().Text)
	case p.Peek(0).Is("(") && inner && p.Peek(p.closing(0)+1).Is(",", ")"):
		g.Kind = "("
	default:
		at := p.at()
		return Grouping{Expr: p.Expression(), Text: p.textSince(at)}
	}
	g.Parts = bracketed(p, func() Grouping { return p.grouping(g.Kind != "(") })
	return g
}
