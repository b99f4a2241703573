package syntax

import (
	"slices"
	"strings"
)

// Span is the offsets of some of a script.
type Span struct{ At, End int }

// Place is text that another engine cannot take as it stands. One of its fields is set, or none if the text is to go.
type Place struct {
	Span
	// Table has a span of its own.
	Table *Table
	// Changes is a call of table_changes.
	Changes *Call
	// Value is that of a marker.
	Value *any
	Text  string
}

func (p *parser) spanSince(at int) Span { return Span{at, max(at, p.Peek(-1).End)} }

// note records a table that has just been read.
func (p *parser) note(t *Table) *Table {
	t.Span = p.spanSince(t.At)
	t.IsCommon = t.Kind == Named && slices.ContainsFunc(p.common, func(name string) bool { return strings.EqualFold(name, t.Text) })
	p.places = append(p.places, Place{Table: t})
	return t
}

func (p *parser) tableFunction() *TableFunction {
	c := p.call()
	if c.Name.Text == "table_changes" || c.Name.Text == "table_changes_by_path" {
		p.places = append(p.places, Place{Span: p.spanSince(c.Name.At), Changes: c})
	}
	return &TableFunction{c}
}

// conclude gives a query its end, and the places that have been met since there were so many.
func (p *parser) conclude(q *Query, places int) *Query {
	q.End, q.Places = p.spanSince(q.At).End, slices.Clone(p.places[places:])
	return q
}
