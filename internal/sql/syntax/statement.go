package syntax

import (
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
)

// Verbs are the words that start a statement.
var Verbs = strings.Fields("select with values table from insert merge update delete truncate create replace drop alter comment " +
	"optimize reorg vacuum restore convert describe desc show explain set use")

func (p *parser) statement() any {
	defer p.Nest()()
	t := p.Peek(0)
	switch {
	case t.Is("with"):
		return p.afterWith()
	case p.startsQuery(0) || t.Is("(", "summarize", "pivot", "unpivot"):
		return p.wholeQuery()
	case t.Is("begin", "start", "commit", "rollback"):
		p.refuse(t.At, "transactions are not supported; each statement is one of its own")
	case !t.Is(Verbs...) && errs.Nearest(t.Text, Verbs) == "":
		p.Unexpected("a statement, such as SELECT, INSERT, MERGE or CREATE TABLE")
	}
	rule := map[string]func() any{
		"insert": p.insert, "merge": p.merge, "update": p.update, "delete": p.delete, "truncate": p.truncate,
		"create": p.create, "replace": p.replace, "drop": p.drop, "alter": p.alter, "comment": p.commentOn,
		"optimize": p.optimize, "reorg": p.reorg, "vacuum": p.vacuum, "restore": p.restore, "convert": p.convert,
		"describe": p.describe, "desc": p.describe, "show": p.show, "explain": p.explain, "set": p.set, "use": p.use,
	}[p.keyword(Verbs...)]
	if rule == nil {
		p.Unexpected("a table or row")
		return nil
	}
	return rule()
}

// afterWith reads a query, or a change whose queries share some common tables.
func (p *parser) afterWith() any {
	start := *p
	tables, recursive := p.with()
	if !p.Peek(0).Is("insert", "merge", "update", "delete") {
		*p = start
		return p.wholeQuery()
	}
	within := func(q *Query) *Query {
		return &Query{Script: q.Script, At: q.At, With: tables, Recursive: recursive, Body: q}
	}
	body := p.statement()
	switch s := body.(type) {
	case *Insert:
		s.Query = within(s.Query)
	case *Merge:
		s.Source = within(s.Source)
	case *Edit:
		s.With = tables
	}
	return body
}

func (p *parser) optimize() any {
	o := &Optimize{Table: p.table(), Full: p.Accept("full"), Where: p.plain(p.fragmentAfter("where"))}
	if p.Accept("zorder", "by") {
		o.ZOrderBy = perhapsBracketed(p, p.column)
	}
	return o
}

func (p *parser) reorg() any {
	p.Expect("table")
	defer p.Expect("apply", "(", "purge", ")")
	return &Optimize{Table: p.table(), Where: p.plain(p.fragmentAfter("where")), Purge: true}
}

func (p *parser) vacuum() any {
	v := &Vacuum{Table: p.table()}
	for {
		switch {
		case p.AcceptAny("full", "lite") != "":
		case p.Accept("dry", "run"):
			v.DryRun = true
		case p.Accept("retain"):
			v.Hours = p.Sum()
			p.Expect("hours")
		default:
			return v
		}
	}
}

func (p *parser) restore() any {
	p.Accept("table")
	t := p.table()
	if p.Accept("to"); p.travel(t).Version == nil && t.Time == nil {
		p.Unexpected("VERSION AS OF or TIMESTAMP AS OF")
	}
	return &Restore{t}
}

func (p *parser) convert() any {
	p.Expect("to", "delta")
	c := &Convert{Table: p.table()}
	if p.Accept("no", "statistics"); p.Accept("partitioned", "by") {
		c.PartitionBy = strings.Join(bracketed(p, p.columnDefinition), ", ")
	}
	return c
}

func (p *parser) describe() any {
	isLast := p.Peek(1).Kind == expr.EndToken
	switch {
	case !isLast && p.Accept("history"):
		return &Show{What: "history", Table: p.table(), Limit: p.after("limit")}
	case !isLast && p.Accept("detail"):
		return &Show{What: "detail", Table: p.table()}
	case p.Peek(0).Is(schemaWords...) && p.Peek(1).IsName() && !p.Peek(2).Is("as") && !p.Peek(1).Is("for"):
		p.refuse(p.at(), "a schema cannot be described; SHOW TABLES IN lists its tables")
	case !isLast && p.Accept("query"), p.startsQuery(0) && !p.Peek(0).Is("table"):
		return &Show{What: "query", Query: p.wholeQuery()}
	}
	p.Accept("table")
	p.AcceptAny("extended", "formatted")
	return &Show{What: "table", Table: p.travel(p.table())}
}

func (p *parser) show() any {
	s := &Show{What: p.keyword("tblproperties", "columns", "tables", "views", "schemas", "databases", "namespaces", "catalogs")}
	switch s.What {
	case "columns":
		p.keyword("in", "from")
		s.Table = p.table()
	case "tblproperties":
		if s.Table = p.table(); p.Accept("(") {
			s.Key = p.propertyKey()
			p.Expect(")")
		}
	default:
		p.showNames(s)
	}
	return s
}

func (p *parser) explain() any {
	p.AcceptAny("extended", "formatted", "cost")
	return &Explain{p.statement()}
}

func (p *parser) set() any {
	s := &Set{Key: Name{"spark.sql.session.timeZone", p.at()}}
	if !p.Accept("time", "zone") {
		s.Key.Text = strings.Join(p.path(), ".")
		p.Expect("=")
	}
	if s.Value.At = p.at(); p.Peek(0).Kind == expr.StringToken {
		s.Value.Text = p.text()
		return s
	}
	for p.Peek(0).Kind != expr.EndToken {
		p.Next()
	}
	s.Value.Text = p.textSince(s.Value.At)
	return s
}
