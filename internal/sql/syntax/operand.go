package syntax

import (
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
)

// startsQuery reports whether one begins so many tokens ahead.
func (p *parser) startsQuery(ahead int) bool {
	t := p.Peek(ahead)
	return t.Is("select", "with", "from") || t.Is("values", "table") && !p.Peek(ahead+1).Is(")", ",", ".")
}

// startsBracketedQuery is startsQuery for one whose first operand may be in brackets.
func (p *parser) startsBracketedQuery(ahead int) bool {
	if !p.Peek(ahead).Is("(") {
		return p.startsQuery(ahead)
	}
	first := ahead
	for p.Peek(first).Is("(") {
		first++
	}
	return p.startsQuery(first) && p.Peek(p.closing(ahead)+1).Is("union", "intersect", "except", "minus", "order", "sort", "cluster", "distribute", "limit", "offset", ")")
}

// closing returns how far ahead the partner of an opening bracket is, or else the end.
func (p *parser) closing(ahead int) int {
	for depth := 0; ; ahead++ {
		t := p.Peek(ahead)
		if t.Is("(") {
			depth++
		} else if t.Is(")") {
			depth--
		}
		if depth <= 0 || t.Kind == expr.EndToken {
			return ahead
		}
	}
}

// subquery reads a query and its closing bracket.
func (p *parser) subquery(s *Subquery, at int) Expr {
	p.subqueries, s.Query = append(p.subqueries, at), p.query()
	p.Expect(")")
	return expr.NewExtra(s, at)
}

// In implements expr.Grammar.
func (p *parser) In(value Expr, at int) Expr {
	if !p.startsBracketedQuery(0) || p.Peek(0).Is("(") && p.Peek(p.closing(0)+1).Is(")") { // the latter is a list of one scalar subquery
		return nil
	}
	return p.subquery(&Subquery{In: p.parts(value)}, at)
}

// parts returns those of (a, b) or struct(a, b). Anything else is one value, even a call of named_struct.
func (p *parser) parts(row Expr) (parts []Expr) {
	if p.Err() != nil || row.Function() != "named_struct" || len(row.Args()) == 0 || strings.EqualFold(p.Script()[row.At():][:1], "n") {
		return []Expr{row}
	}
	for i := 1; i < len(row.Args()); i += 2 {
		parts = append(parts, row.Args()[i])
	}
	return parts
}

// Star implements expr.Grammar.
func (p *parser) Star(qualifier Expr, at int) Expr {
	star := &Star{Qualifier: qualifier, End: p.Peek(-1).End}
	if p.Peek(0).Is("except") && p.Peek(1).Is("(") && !p.startsQuery(2) || p.Peek(0).Is("exclude") && !p.Peek(1).Is(",", "from") {
		if p.Next(); p.Peek(0).Is("(") {
			star.Except = bracketed(p, p.exceptedName)
		} else {
			star.Except = []Name{p.name()}
		}
	}
	return expr.NewExtra(star, at)
}

func (p *parser) exceptedName() Name {
	name := p.name()
	if p.Peek(0).Is(".") {
		p.refuse(name.At, "only whole columns can be left out, by their plain names")
	}
	return name
}

// Operand implements expr.Grammar.
func (p *parser) Operand() Expr {
	t, next := p.Peek(0), p.Peek(1)
	if value, isMarker := p.marker(); isMarker {
		constant, err := expr.NewArgument(value, t.At)
		if err != nil {
			p.Fail(errs.ErrInvalid, t.At, "%w", err)
			return expr.NewName("", t.At)
		}
		return constant
	}
	switch name := strings.ToLower(t.Text); {
	case p.Accept("*"):
		return p.Star(nil, t.At)
	case t.Is("(") && p.startsBracketedQuery(1):
		p.Next()
		return p.subquery(&Subquery{}, t.At)
	case t.Is("exists") && next.Is("(") && p.startsBracketedQuery(2):
		p.Accept("exists", "(")
		return p.subquery(&Subquery{Exists: true}, t.At)
	case p.Accept("[", "]"):
		return expr.NewCall("array", t.At)
	case p.Accept("["):
		defer p.Expect("]")
		return expr.NewCall("array", t.At, list(p, p.Expression)...)
	case t.Is("select", "from", "where", "having", "union", "join", "when", "then", "else") || t.Is("group", "order") && next.Is("by") || t.Is("columns") && next.Is("("):
		p.Unexpected("a value or column")
	case t.Is("time") && next.Kind == expr.StringToken:
		p.refuse(t.At, "the type TIME is not supported")
	case !t.IsName() || !next.Is("(") || t.Is("case"):
	case !expr.IsFunction(name):
		return expr.NewExtra(p.call(), t.At)
	case t.Kind == expr.QuotedNameToken || p.Peek(2).Is("all") && p.Peek(3).Kind != expr.SymbolToken:
		p.Next()
		p.Next()
		p.Accept("all")
		defer p.Expect(")")
		return expr.NewCall(name, t.At, list(p, p.Expression)...)
	}
	return nil
}

func (p *parser) call() *Call {
	c := &Call{Name: p.name()}
	c.Name.Text = strings.ToLower(c.Name.Text)
	if p.Expect("("); !p.Peek(0).Is(")") {
		c.Distinct = p.AcceptAny("distinct", "all") == "distinct"
		c.Args = list(p, func() Expr {
			if c.Labels = append(c.Labels, ""); p.Peek(0).IsName() && (p.Peek(1).Is("=") && p.Peek(2).Is(">") || p.Peek(1).Is(":") && p.Peek(2).Is("=")) {
				c.Labels[len(c.Labels)-1], _, _ = p.Next().Text, p.Next(), p.Next()
			}
			return p.Expression()
		})
		p.nullTreatment(c)
		c.OrderBy = p.orderBy("order")
	}
	if p.Expect(")"); p.Accept("within", "group", "(") {
		c.OrderBy = p.orderBy("order")
		p.Expect(")")
	}
	if c.Filter = p.after("filter", "(", "where"); c.Filter != nil {
		p.Expect(")")
	}
	if p.nullTreatment(c); p.Accept("over") {
		c.Over = p.window()
	}
	return c
}

func (p *parser) nullTreatment(c *Call) {
	c.IgnoreNulls = !p.Accept("respect", "nulls") && p.Accept("ignore", "nulls") || c.IgnoreNulls
}

func (p *parser) window() *Window {
	if !p.Accept("(") {
		return &Window{Base: p.name()}
	}
	defer p.Expect(")")
	w := &Window{}
	if t := p.Peek(0); t.IsName() && !t.Is("partition", "distribute", "cluster", "order", "sort", "rows", "range") {
		w.Base = p.name()
	}
	if p.Accept("partition", "by") || p.Accept("distribute", "by") || p.Accept("cluster", "by") {
		w.PartitionBy = list(p, p.Expression)
	}
	w.OrderBy = append(p.orderBy("order"), p.orderBy("sort")...)
	if w.Unit = strings.ToUpper(p.AcceptAny("rows", "range")); w.Unit == "" {
		return w
	}
	between := p.Accept("between")
	if w.From, w.To = p.bound(), (Bound{Words: "CURRENT ROW"}); between {
		p.Expect("and")
		w.To = p.bound()
	}
	return w
}

func (p *parser) bound() (b Bound) {
	switch {
	case p.Accept("current", "row"):
		return Bound{Words: "CURRENT ROW"}
	case p.Accept("unbounded"):
		b.Words = "UNBOUNDED "
	default:
		b.Amount = p.Sum()
	}
	b.Words += strings.ToUpper(p.keyword("preceding", "following"))
	return b
}

func (p *parser) orderBy(keyword string) []Order {
	if !p.Accept(keyword, "by") {
		return nil
	}
	return list(p, func() (o Order) {
		if next := p.Peek(1); next.Kind == expr.SymbolToken && !next.Is(",", ")") || !p.Accept("all") {
			o.Expr = p.Expression()
		}
		o.Descending = p.AcceptAny("asc", "desc") == "desc"
		if o.NullsFirst = !o.Descending; p.Accept("nulls") {
			o.NullsFirst = p.keyword("first", "last") == "first"
		}
		return o
	})
}
