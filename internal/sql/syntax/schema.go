package syntax

import (
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
)

var schemaWords = []string{"schema", "database", "namespace"}

func (p *parser) dottedName() Name { return Name{At: p.at(), Text: strings.Join(p.path(), ".")} }

func (p *parser) createSchema() *Schema {
	s := &Schema{IfNeeded: p.ifMissing(false), Name: p.dottedName()}
	for {
		switch at := p.at(); {
		case p.Accept("comment"):
			s.Comment = p.text()
		case p.Accept("location"), p.Accept("managed", "location"):
			if s.Location = p.text(); s.Location == "" {
				p.Fail(errs.ErrInvalid, at, "the location is empty")
			}
		default:
			return s
		}
	}
}

func (p *parser) dropSchema() *Schema {
	return &Schema{Drop: true, IfNeeded: p.Accept("if", "exists"), Name: p.dottedName(), Cascade: p.AcceptAny("cascade", "restrict") == "cascade"}
}

func (p *parser) use() any {
	u := &Use{}
	if p.Peek(1).IsName() {
		u.What = p.keyword(append([]string{"catalog"}, schemaWords...)...)
	}
	u.Name = p.dottedName()
	return u
}

// showNames reads the rest of a SHOW that lists some.
func (p *parser) showNames(s *Show) {
	if s.What != "catalogs" && s.What != "views" && p.AcceptAny("in", "from") != "" {
		s.In = p.dottedName().Text
	}
	if p.Accept("like") || p.Peek(0).Kind == expr.StringToken {
		s.Like = p.text()
	}
}
