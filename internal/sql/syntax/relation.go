package syntax

import (
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
)

// from reads left to right: unlike the standard, Spark binds a comma as tightly as JOIN.
func (p *parser) from() Relation {
	p.Accept("lateral")
	return p.extensions(p.relation())
}

func (p *parser) extensions(left Relation) Relation {
	for {
		switch {
		case p.Peek(0).Is(","):
			left = &Join{Kind: "INNER", At: p.Next().At, Lateral: p.Accept("lateral"), Left: left, Right: p.relation()}
		case p.Accept("lateral", "view"):
			left = p.lateralView(left)
		case p.Accept("pivot", "("):
			left = p.aliased(p.pivot(left))
		case p.Accept("unpivot"):
			left = p.aliased(p.unpivot(left))
		case p.Peek(0).Is("join", "inner", "cross", "left", "right", "full", "semi", "anti", "natural"):
			left = p.join(left)
		default:
			return left
		}
		defer p.Nest()()
	}
}

func (p *parser) lateralView(r Relation) *LateralView {
	view := &LateralView{Relation: r, Outer: p.Accept("outer"), Generator: p.call()}
	if !p.Peek(0).Is("as") {
		view.Name = p.alias()
	}
	if p.Accept("as") || p.Peek(0).IsName() && !p.startsClause() {
		view.Columns = list(p, p.name)
	}
	return view
}

func (p *parser) join(left Relation) *Join {
	j := &Join{Kind: "INNER", Left: left, At: p.at(), Natural: p.Accept("natural")}
	for word := "outer"; word != ""; word = p.AcceptAny("inner", "cross", "left", "right", "full", "semi", "anti", "outer") {
		if word != "outer" && word != "cross" {
			j.Kind = strings.ToUpper(word)
		}
	}
	p.Expect("join")
	j.Lateral, j.Right = p.Accept("lateral"), p.relation()
	if j.On = p.after("on"); j.On == nil && p.Peek(1).Is("(") && p.Accept("using") {
		j.Using = bracketed(p, p.name)
	}
	return j
}

func (p *parser) relation() (r Relation) {
	defer p.Nest()()
	switch t := p.Peek(0); {
	case p.inPipeline && p.startsSource():
		r = p.source()
	case t.Is("(") && p.startsBracketedQuery(1):
		p.Next()
		r = &Derived{p.query()}
		p.Expect(")")
	case p.Accept("("):
		r = p.from()
		p.Expect(")")
	case p.Accept("values"):
		r = &Derived{&Query{Script: p.Script(), At: t.At, Body: p.values()}}
	case t.Kind == expr.WordToken && p.Peek(1).Is("(") && !t.Is("identifier"):
		r = p.tableFunction()
	default:
		r = p.travel(p.table())
	}
	if p.Accept("tablesample", "(") {
		r = p.sample(r)
	}
	return p.aliased(r)
}

func (p *parser) aliased(r Relation) Relation {
	a := &Aliased{Relation: r, Name: p.alias()}
	if t, isTable := r.(*Table); isTable {
		t.LacksAlias = a.Name.Text == ""
	}
	if a.Name.Text == "" {
		return r
	}
	if p.Peek(0).Is("(") {
		a.Columns = bracketed(p, p.name)
	}
	return a
}

func (p *parser) table() *Table { return p.note(p.tableName()) }

func (p *parser) tableName() *Table {
	t := p.Peek(0)
	switch {
	case t.Kind == expr.StringToken || t.Is("?", ":"):
		return &Table{Kind: Quoted, Name: Name{p.text(), t.At}}
	case p.Accept("identifier", "("):
		defer p.Expect(")")
		return NamedTable(p.text(), t.At)
	case p.startsClause() || !t.IsName():
		p.Unexpected("a table, such as delta.`lake/sales` or 'sales.csv'")
	}
	path := p.path()
	if len(path) == 2 && t.Is("csv", "json", "text", "orc", "avro", "binaryfile") {
		p.refuse(t.At, "%s.`path` is not supported; write 'path' for a CSV, JSON, Parquet or Arrow file", t.Text)
	}
	if p.inPipeline && len(path) == 2 && t.Is("live") {
		return &Table{Name: Name{path[1], t.At}, Source: &Source{}}
	}
	return tableOf(path, t.At)
}

func tableOf(path []string, at int) *Table {
	if kind := map[string]TableKind{"delta": Delta, "parquet": Parquet}[strings.ToLower(path[0])]; kind != Named && len(path) == 2 {
		return &Table{Kind: kind, Name: Name{path[1], at}}
	}
	return &Table{Name: Name{strings.Join(path, "."), at}}
}

// NamedTable reads a table's name from a value. What is no name is taken for a path.
func NamedTable(text string, at int) *Table {
	if statements, closed := expr.Statements(text); len(statements) == 1 && !closed {
		p := &parser{Parser: statements[0]}
		path := p.path()
		if p.end(); p.Err() == nil && p.Peek(0).At == len(text) {
			return tableOf(path, at)
		}
	}
	return &Table{Kind: Quoted, Name: Name{text, at}}
}

func (p *parser) travel(t *Table) *Table {
	if p.Peek(0).Is("for") && p.Peek(2).Is("as") {
		p.Next()
	}
	switch {
	case p.Accept("version", "as", "of"), p.Accept("system_version", "as", "of"):
		t.Version = p.Sum()
	case p.Accept("timestamp", "as", "of"), p.Accept("system_time", "as", "of"):
		t.Time = p.Sum()
	}
	t.Span = p.spanSince(t.At)
	return t
}

func (p *parser) sample(r Relation) *Sample {
	if p.Peek(0).Is("bucket") {
		p.refuse(p.at(), "samples by bucket are not supported")
	}
	s := &Sample{Relation: r, Amount: p.Sum(), Percent: p.keyword("percent", "rows") == "percent"}
	p.Expect(")")
	if s.Seed = p.after("repeatable", "("); s.Seed != nil {
		p.Expect(")")
	}
	return s
}

func (p *parser) pivot(r Relation) *Pivot {
	pivot := &Pivot{Relation: r, Aggregates: list(p, p.item)}
	p.Expect("for")
	pivot.Column = p.Sum()
	p.Expect("in")
	pivot.Values = bracketed(p, p.item)
	p.Expect(")")
	return pivot
}

func (p *parser) unpivot(r Relation) *Unpivot {
	u := &Unpivot{Relation: r, KeepNulls: !p.Accept("exclude", "nulls") && p.Accept("include", "nulls")}
	if p.Expect("("); p.Peek(0).Is("(") {
		p.Fail(errs.ErrUnsupported, p.at(), "UNPIVOT into several columns of values is not supported")
	}
	u.Value = p.name()
	p.Expect("for")
	u.Name = p.name()
	p.Expect("in")
	u.Columns = bracketed(p, p.item)
	p.Expect(")")
	return u
}
