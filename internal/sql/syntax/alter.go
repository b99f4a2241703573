package syntax

import (
	"maps"
	"slices"
	"strings"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/types"
)

func (a *Alter) add(change tarn.Alteration) {
	a.Changes = append(a.Changes, Change{Alteration: change})
}

func (p *parser) alter() any {
	p.Expect("table")
	a := &Alter{Table: p.table()}
	switch at := p.at(); p.keyword("add", "drop", "alter", "change", "rename", "set", "unset", "cluster") {
	case "add":
		p.alterAdd(a)
	case "drop":
		p.alterDrop(a)
	case "alter", "change":
		p.Accept("column")
		list(p, func() bool { p.alterColumn(a); return true })
	case "rename":
		if !p.Accept("column") {
			p.refuse(at, "only a COLUMN can be renamed; to give a table another name or path, CLONE it")
		}
		column := p.column()
		p.Expect("to")
		a.add(tarn.RenameColumn(column, p.name().Text))
	case "set":
		p.Expect("tblproperties")
		properties := p.properties(nil)
		for _, key := range slices.Sorted(maps.Keys(properties)) {
			a.add(tarn.SetProperty(key, properties[key]))
		}
	case "unset":
		p.Expect("tblproperties")
		p.Accept("if", "exists") // which Spark always assumes
		for _, key := range bracketed(p, p.propertyKey) {
			a.Changes = append(a.Changes, Change{Alteration: tarn.UnsetProperty(key), IfProperty: key})
		}
	case "cluster":
		if p.Expect("by"); p.Accept("none") {
			a.add(tarn.ClusterBy())
		} else {
			a.add(tarn.ClusterBy(bracketed(p, p.column)...))
		}
	}
	return a
}

func (p *parser) alterAdd(a *Alter) {
	if p.keyword("columns", "column", "constraint") == "constraint" {
		name := p.name().Text
		p.Expect("check", "(")
		a.ReadsRows = true
		a.add(tarn.AddConstraint(name, p.ddl(func() { p.fragment() })))
		p.Expect(")")
		return
	}
	perhapsBracketed(p, func() bool {
		column := p.column()
		a.add(tarn.AddColumn(column, p.ddl(func() { p.Column("") })))
		return p.position(a, column)
	})
}

func (p *parser) position(a *Alter, column string) bool {
	switch {
	case p.Accept("first"):
		a.add(tarn.MoveColumn(column, ""))
	case p.Accept("after"):
		a.add(tarn.MoveColumn(column, p.name().Text))
	default:
		return false
	}
	return true
}

func (p *parser) alterDrop(a *Alter) {
	what, ifExists := p.keyword("columns", "column", "constraint", "feature"), p.Accept("if", "exists")
	switch what {
	case "feature":
		a.DropFeature = p.propertyKey()
	case "constraint":
		name := p.name().Text
		if a.add(tarn.DropConstraint(name)); ifExists {
			a.Changes[0].IfProperty = "delta.constraints." + strings.ToLower(name)
		}
	default:
		for i, path := range perhapsBracketed(p, p.path) {
			if a.add(tarn.DropColumn(types.QuotePath(path))); ifExists {
				a.Changes[i].IfColumn = path
			}
		}
	}
}

func (p *parser) alterColumn(a *Alter) {
	switch column, at := p.column(), p.at(); {
	case p.position(a, column):
	case p.Accept("type"):
		a.add(tarn.WidenColumn(column, p.ddl(func() { p.Type() })))
	case p.Accept("comment"):
		a.add(tarn.CommentColumn(column, p.text()))
	case p.Accept("set", "default"):
		a.add(tarn.SetDefault(column, p.ddl(func() { p.fragment() })))
	case p.Accept("drop", "default"):
		a.add(tarn.SetDefault(column, ""))
	case p.Accept("drop", "not", "null"):
		a.add(tarn.DropNotNull(column))
	case p.Accept("set", "not", "null"):
		p.refuse(at, "a column cannot become NOT NULL; add a constraint that checks it instead")
	default:
		p.Unexpected("TYPE, COMMENT, FIRST, AFTER, SET DEFAULT, DROP DEFAULT or DROP NOT NULL")
	}
}

func (p *parser) commentOn() any {
	p.Expect("on", "table")
	a, comment := &Alter{Table: p.table()}, ""
	if p.Expect("is"); !p.Accept("null") {
		comment = p.text()
	}
	a.add(tarn.CommentTable(comment))
	return a
}
