package syntax

import (
	"strings"
	"time"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/types"
)

// ParsePipeline returns the declarations of a script, each a *Dataset or a *Flow.
func ParsePipeline(script string, zone *time.Location) (declarations []any, err error) {
	statements, _ := expr.Statements(script)
	for _, statement := range statements {
		p := &parser{Parser: statement, inPipeline: true}
		p.Start(p, zone)
		declarations = append(declarations, p.declaration())
		if p.end(); p.Err() != nil {
			return nil, p.Err()
		}
	}
	return declarations, nil
}

// ParsePipelineQuery reads one that stands alone.
func ParsePipelineQuery(text string, zone *time.Location) (*Query, error) {
	statements, _ := expr.Statements(text)
	if len(statements) != 1 {
		return nil, errs.New(errs.ErrInvalid, "it must be one query")
	}
	p := &parser{Parser: statements[0], inPipeline: true}
	p.Start(p, zone)
	q := p.wholeQuery()
	p.end()
	return q, p.Err()
}

func (p *parser) declaration() any {
	if p.Accept("apply", "changes", "into") {
		return p.cdcFlow(&Flow{Name: Name{At: p.at()}})
	}
	if !p.Accept("create") {
		p.Unexpected("CREATE, since a pipeline only declares tables, views and flows")
	}
	if p.Accept("flow") {
		return p.flow()
	}
	_ = p.Accept("or", "refresh") || p.Accept("or", "replace")
	p.AcceptAny("temporary", "temp", "private")
	d, at := &Dataset{}, p.at()
	streaming, materialized, live := p.AcceptAny("streaming", "incremental") != "", p.Accept("materialized"), p.Accept("live")
	switch isView := p.keyword("table", "view") == "view"; {
	case isView && !materialized:
		d.Kind = PipelineView
	case !streaming && (isView || live && !materialized):
		d.Kind = MaterializedView
	case !streaming || materialized:
		p.Fail(errs.ErrInvalid, at, "a pipeline's table is a STREAMING TABLE or a MATERIALIZED VIEW")
	}
	d.Name = p.datasetName()
	p.datasetDefinition(d)
	if p.Accept("as") || p.startsQuery(0) || d.Kind != StreamingTable {
		d.Query, d.QueryText = p.queryWithText()
	}
	return d
}

func (p *parser) queryWithText() (*Query, string) {
	at := p.at()
	q := p.wholeQuery()
	return q, p.textSince(at)
}

func (p *parser) datasetName() Name {
	p.Accept("live", ".")
	name := p.name()
	if p.Peek(0).Is(".") {
		p.refuse(name.At, "a dataset's name has one part; to list the pipeline's tables in a catalog, put a line like `schema: lake.marts` in pipeline.yml")
	}
	return name
}

func (p *parser) datasetDefinition(d *Dataset) {
	var columns []string
	if p.Peek(0).Is("(") && !p.startsQuery(1) {
		bracketed(p, func() bool {
			if !p.datasetRule(d) {
				name := p.name()
				columns = append(columns, types.QuoteName(name.Text)+" "+p.ddl(func() { p.Column("") }))
				if p.Accept("primary", "key") {
					d.Key = []string{name.Text}
				}
			}
			return true
		})
	}
	c, at := &Create{}, p.at()
	for p.tableClause(c, &columns) {
	}
	if c.Location != "" {
		p.refuse(at, "a dataset has no LOCATION; it is kept under the pipeline's storage")
	}
	d.Columns, d.Comment, d.PartitionBy, d.ClusterBy, d.Properties = strings.Join(columns, ", "), c.Comment, c.PartitionBy, c.ClusterBy, c.Properties
}

// datasetRule reads an expectation or a key, if one comes next.
func (p *parser) datasetRule(d *Dataset) bool {
	var name Name
	if p.Peek(0).Is("constraint") && p.Peek(1).IsName() && !p.Peek(2).Is(",", ")") {
		p.Next()
		name = p.name()
	}
	if p.Accept("primary", "key") {
		d.Key = bracketed(p, func() string { return p.name().Text })
		p.AcceptAny("rely", "norely")
		return true
	}
	if name.Text == "" {
		return false
	}
	p.Expect("expect", "(")
	e := Expectation{Name: name, Condition: p.plain(p.fragment())}
	if p.Expect(")"); p.Accept("on", "violation") {
		e.OnViolation = map[string]Violation{"warn": Warn, "drop": DropRow, "quarantine": Quarantine, "fail": FailUpdate}[p.keyword("warn", "drop", "quarantine", "fail")]
		p.AcceptAny("row", "update")
	}
	d.Expectations = append(d.Expectations, e)
	return true
}

func (p *parser) flow() *Flow {
	f := &Flow{Name: p.name()}
	if p.Accept("comment") {
		p.text()
	}
	if p.Expect("as"); p.Accept("auto", "cdc", "into") || p.Accept("apply", "changes", "into") {
		return p.cdcFlow(f)
	}
	if !p.Accept("insert", "into") {
		p.Unexpected("INSERT INTO or AUTO CDC INTO")
	}
	f.Into = p.datasetName()
	p.Expect("by", "name")
	f.Query, f.QueryText = p.queryWithText()
	return f
}

func (p *parser) cdcFlow(f *Flow) *Flow {
	f.Into, f.CDC = p.datasetName(), &CDC{}
	p.Expect("from")
	at, places := p.at(), len(p.places)
	p.places = append(p.places, Place{Span: Span{at, at}, Text: "SELECT * FROM "})
	f.Query = SelectAll(p.Script(), at, p.relation())
	keys := p.Peek(-1).End
	p.Expect("keys")
	f.CDC.Keys = bracketed(p, p.name)
	p.places = append(p.places, Place{Span: p.spanSince(keys)})
	p.where(f.Query.Body.(*Select))
	for p.conclude(f.Query, places); p.cdcClause(f.CDC); {
	}
	if f.QueryText = p.textSince(at); f.CDC.SequenceBy == nil {
		p.Unexpected("SEQUENCE BY")
	}
	return f
}

func (p *parser) cdcClause(c *CDC) bool {
	condition := func() *Fragment { return p.plain(p.fragment()) }
	switch {
	case p.Accept("ignore", "null", "updates"):
		c.IgnoreNulls = true
	case p.Accept("apply", "as", "delete", "when"):
		c.DeleteWhen = condition()
	case p.Accept("apply", "as", "truncate", "when"):
		c.Truncate = condition()
	case p.Accept("sequence", "by"):
		c.SequenceBy = list(p, condition)
	case p.Accept("columns"):
		c.Columns = p.columnChoice()
	case p.Accept("track", "history", "on"):
		c.Tracked = p.columnChoice()
	case p.Accept("stored", "as", "scd", "type"):
		if t := p.Peek(0); t.Kind != expr.NumberToken || t.Text != "1" && t.Text != "2" {
			p.Unexpected("1 or 2")
		}
		c.History = p.Next().Text == "2"
	default:
		return false
	}
	return true
}

func (p *parser) columnChoice() (c ColumnChoice) {
	if c.Except = p.Accept("*"); !c.Except || p.Accept("except") {
		c.Names = perhapsBracketed(p, p.name)
	}
	return c
}
