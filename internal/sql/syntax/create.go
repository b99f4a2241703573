package syntax

import (
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/types"
)

func (p *parser) create() any {
	if p.AcceptAny(schemaWords...) != "" {
		return p.createSchema()
	}
	replace := p.Accept("or", "replace")
	at, temporary := p.at(), p.AcceptAny("temporary", "temp") != ""
	isExternal := p.Accept("external")
	switch isView := p.keyword("table", "view") == "view"; {
	case isView != temporary:
		p.refuse(at, "views are always TEMPORARY, and tables never")
	case isView:
		return p.view(replace)
	}
	c := p.tableDefinition(&Create{Replace: replace})
	if isExternal && c.Location == "" && c.Table.Kind == Named {
		p.Fail(errs.ErrInvalid, at, "an EXTERNAL table needs a LOCATION; without one, DROP would delete its files")
	}
	return c
}

func (p *parser) replace() any {
	p.Expect("table")
	return p.tableDefinition(&Create{Replace: true, MustExist: true})
}

func (p *parser) ifMissing(replace bool) bool {
	at, found := p.at(), p.Accept("if", "not", "exists")
	if found && replace {
		p.Fail(errs.ErrInvalid, at, "IF NOT EXISTS contradicts REPLACE")
	}
	return found
}

func (p *parser) view(replace bool) *CreateView {
	v := &CreateView{Replace: replace, IfMissing: p.ifMissing(replace)}
	if v.Name = p.name(); p.Peek(0).Is("(") {
		v.Columns = bracketed(p, p.name)
	}
	p.Expect("as")
	v.Query = p.wholeQuery()
	return v
}

func (p *parser) drop() any {
	if p.AcceptAny(schemaWords...) != "" {
		return p.dropSchema()
	}
	d := &Drop{IsView: p.keyword("view", "table") == "view", IfExists: p.Accept("if", "exists"), Table: p.table()}
	if !d.IsView {
		p.Accept("purge") // which in Spark only passes over the trash, and Tarn has none
	}
	return d
}

func (p *parser) tableDefinition(c *Create) *Create {
	c.IfMissing, c.Table = p.ifMissing(c.Replace), p.table()
	var columns []string
	if at := p.at(); p.Peek(0).Is("(") && !p.startsQuery(1) {
		columns = bracketed(p, p.columnDefinition)
	} else if p.Accept("like") {
		p.refuse(at, "CREATE TABLE LIKE is not supported; use AS SELECT * FROM ... LIMIT 0, or CLONE")
	} else if kind := p.AcceptAny("shallow", "deep"); kind != "" || p.Peek(0).Is("clone") {
		p.Expect("clone")
		c.Shallow, c.Clone = kind == "shallow", p.travel(p.table())
	}
	for p.tableClause(c, &columns) {
	}
	c.Columns = strings.Join(columns, ", ")
	if at := p.at(); c.Clone == nil && (p.Accept("as") || p.startsQuery(0)) {
		if c.Query = p.wholeQuery(); columns != nil {
			p.Fail(errs.ErrInvalid, at, "a table takes its columns from a list or from a query, but not from both")
		}
	}
	return c
}

func (p *parser) tableClause(c *Create, columns *[]string) bool {
	switch at := p.at(); {
	case p.Accept("using"):
		if format := p.name(); !strings.EqualFold(format.Text, "delta") {
			p.refuse(format.At, "Tarn makes only Delta tables")
		}
	case p.Accept("tblproperties"):
		c.Properties = p.properties(c.Properties)
	case p.Accept("location"):
		if c.Location = p.text(); c.Location == "" {
			p.Fail(errs.ErrInvalid, at, "the location is empty")
		}
	case c.Clone != nil:
		return false
	case p.Accept("comment"):
		c.Comment = p.text()
	case p.Accept("cluster", "by"):
		c.ClusterBy = bracketed(p, p.column)
	case p.Accept("partitioned", "by"):
		c.PartitionBy = bracketed(p, func() string {
			name := p.Peek(0).Text
			if p.Peek(1).Is(",", ")") {
				p.name()
			} else {
				*columns = append(*columns, p.columnDefinition())
			}
			return name
		})
	default:
		return false
	}
	return true
}

// columnDefinition returns the DDL of a name, a type and its options.
func (p *parser) columnDefinition() string {
	if t := p.Peek(0); t.Is("constraint") && p.Peek(2).Is("check") || t.Is("primary", "foreign") && p.Peek(1).Is("key") {
		p.refuse(t.At, "keys are not supported, and a CHECK is added by ALTER TABLE ... ADD CONSTRAINT")
	}
	return types.QuoteName(p.name().Text) + " " + p.ddl(func() { p.Column("") })
}

// ddl returns the text that a rule reads, which is to be stored and so can have no markers.
func (p *parser) ddl(rule func()) string {
	at, markers, subqueries := p.at(), len(p.markers), len(p.subqueries)
	if rule(); len(p.markers) > markers || len(p.subqueries) > subqueries {
		p.refuse(at, "what a table stores can have no parameter or subquery")
	}
	return p.textSince(at)
}

func (p *parser) propertyKey() string {
	if p.Peek(0).IsName() {
		return strings.Join(p.path(), ".")
	}
	return p.text()
}

func (p *parser) properties(into map[string]string) map[string]string {
	if into == nil {
		into = map[string]string{}
	}
	bracketed(p, func() bool {
		at, key := p.at(), p.propertyKey()
		if _, repeated := into[key]; repeated {
			p.Fail(errs.ErrInvalid, at, "the property %s is given twice", key)
		}
		if p.Accept("="); p.Peek(0).Kind == expr.NumberToken || p.Peek(0).Is("true", "false") {
			into[key] = strings.ToLower(p.Next().Text)
		} else if p.Peek(1).Kind == expr.NumberToken && p.Accept("-") {
			into[key] = "-" + p.Next().Text
		} else {
			into[key] = p.text()
		}
		return true
	})
	return into
}
