package syntax

import (
	"cmp"
	"strings"

	"github.com/tarn/tarn/internal/errs"
)

func (p *parser) insert() any {
	overwrite := p.keyword("into", "overwrite") == "overwrite"
	p.Accept("table")
	s := &Insert{Overwrite: overwrite, Table: p.table()}
	if p.Accept("partition") {
		for _, a := range bracketed(p, func() Assignment {
			return Assignment{At: p.at(), Path: []string{p.name().Text}, Value: p.plain(p.fragmentAfter("="))}
		}) {
			if s.Named = append(s.Named, Name{a.Path[0], a.At}); a.Value != nil {
				s.Partition = append(s.Partition, a)
			}
		}
	}
	if s.ByName = p.Accept("by", "name"); !s.ByName && p.Peek(0).Is("(") && !p.startsQuery(1) && !p.Peek(1).Is("(") {
		s.Columns = bracketed(p, p.name)
	}
	if at := p.at(); p.Accept("replace", "where") {
		if s.ReplaceWhere = p.plain(p.fragment()); s.Overwrite || s.Named != nil {
			p.Fail(errs.ErrInvalid, at, "REPLACE WHERE goes with INSERT INTO, and without PARTITION")
		}
	}
	s.Query = p.wholeQuery()
	return s
}

// target reads a table and its alias, which by default is the last part of its name.
func (p *parser) target() (*Table, string) {
	table := p.table()
	alias := p.alias().Text
	table.LacksAlias = alias == ""
	return table, cmp.Or(alias, table.Qualifier())
}

func (p *parser) assignment() Assignment {
	a := Assignment{At: p.at(), Path: p.path()}
	p.Expect("=")
	a.Value = p.fragment()
	return a
}

func (p *parser) update() any {
	e := &Edit{}
	e.Table, e.Alias = p.target()
	p.Expect("set")
	e.Set, e.Where = list(p, p.assignment), p.fragmentAfter("where")
	return e
}

func (p *parser) delete() any {
	p.Expect("from")
	e := &Edit{}
	e.Table, e.Alias = p.target()
	e.Where = p.fragmentAfter("where")
	return e
}

func (p *parser) truncate() any {
	p.Accept("table")
	return &Edit{Table: p.table()}
}

func (p *parser) merge() any {
	m := &Merge{Evolve: p.Accept("with", "schema", "evolution")}
	p.Expect("into")
	m.Table, m.Alias = p.target()
	p.Expect("using")
	at := p.at()
	var source Relation
	if p.Peek(0).Is("(") && p.startsBracketedQuery(1) {
		p.Next()
		source = &Derived{p.wholeQuery()}
		p.Expect(")")
		source = p.aliased(source)
	} else {
		source = p.relation()
	}
	if a, isAliased := source.(*Aliased); isAliased {
		m.SourceAlias = a.Name.Text
	} else if t, isTable := source.(*Table); isTable {
		m.SourceAlias = t.Qualifier()
	}
	if m.Alias != "" && strings.EqualFold(m.Alias, m.SourceAlias) {
		p.Fail(errs.ErrInvalid, at, "the target and the source are both called %s; give one of them another alias", m.Alias)
	}
	p.Expect("on")
	m.Source, m.On = SelectAll(p.Script(), at, source), p.plain(p.fragment())
	for p.Expect("when"); p.Err() == nil; {
		if m.Clauses = append(m.Clauses, p.clause()); !p.Accept("when") {
			break
		}
	}
	return m
}

func (p *parser) clause() (c Clause) {
	c.Matched = !p.Accept("not")
	if p.Expect("matched"); !c.Matched && p.Accept("by") {
		c.BySource = p.keyword("source", "target") == "source"
	}
	c.Condition = p.plain(p.fragmentAfter("and"))
	p.Expect("then")
	switch {
	case !c.Matched && !c.BySource:
		if p.Expect("insert"); !p.Accept("*") {
			c.Set = p.insertedValues()
		}
	case p.keyword("update", "delete") == "delete":
		c.Delete = true
	default:
		if p.Expect("set"); !c.Matched || !p.Accept("*") {
			c.Set = list(p, p.assignment)
		}
	}
	for _, a := range c.Set {
		p.plain(a.Value)
	}
	return c
}

func (p *parser) insertedValues() []Assignment {
	set := bracketed(p, func() Assignment { return Assignment{At: p.at(), Path: p.path()} })
	p.Expect("values")
	at, values := p.at(), bracketed(p, p.fragment)
	if len(values) != len(set) {
		p.Fail(errs.ErrSchema, at, "there are %d values for %d columns", len(values), len(set))
		return nil
	}
	for i, value := range values {
		set[i].Value = value
	}
	return set
}
