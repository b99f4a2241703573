package expr

import (
	"strings"

	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// ParseColumn reads what follows a column's name in DDL: its type, and options such as NOT NULL.
func ParseColumn(name, ddl string) (types.Field, error) {
	schema, err := parseWhole(ddl, "the end", func(p *parser) *types.Type { return types.StructOf(p.column(name)) })
	if err != nil {
		return types.Field{}, err
	}
	return schema.Fields[0], nil
}

func (p *parser) column(name string) types.Field {
	f := types.Column(name, p.dataType())
	for {
		at, supplied := p.peek().at, protocol.SuppliesValues(f)
		switch {
		case p.accept("not", "null"):
			f.Nullable = false
			continue
		case p.accept("comment"):
			if p.peek().kind != stringToken {
				p.unexpected("a comment in quotes")
			}
			f = f.With(protocol.CommentKey, p.advance().text)
			continue
		case p.accept("default"):
			f = f.With(protocol.DefaultKey, p.textOf(p.sum))
		case p.accept("generated", "always", "as", "identity"):
			f = p.identity(false).Record(f)
		case p.accept("generated", "by", "default", "as", "identity"):
			f = p.identity(true).Record(f)
		case p.accept("generated", "always", "as", "("):
			f = f.With(protocol.GenerationKey, p.textOf(p.expression))
			p.expect(")")
		default:
			return f
		}
		if supplied || p.depth > 0 {
			p.fail(at, "only a top-level column can have a default or be generated, and only in one way")
		}
	}
}

// textOf returns the source of what a rule parses.
func (p *parser) textOf(rule func() *syntax) string {
	start := p.peek().at
	rule()
	return strings.TrimSpace(string(p.source[start:p.peek().at]))
}

func (p *parser) identity(allowsGiven bool) *protocol.Identity {
	id := &protocol.Identity{Start: 1, Step: 1, AllowsGiven: allowsGiven}
	if !p.accept("(") {
		return id
	}
	for p.err == nil && !p.accept(")") {
		switch {
		case p.accept("start", "with"):
			id.Start = p.integer()
		case p.accept("increment", "by"):
			id.Step = p.integer()
		default:
			p.unexpected("START WITH or INCREMENT BY")
		}
	}
	return id
}
