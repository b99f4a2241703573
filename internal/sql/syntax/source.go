package syntax

import (
	"maps"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/expr"
)

func (p *parser) startsSource() bool {
	t, next := p.Peek(0), p.Peek(1)
	return t.Is("read_files", "cloud_files", "read_kafka", "read_kinesis") && next.Is("(") || t.Is("stream") && (next.Is("(") || next.IsName() || next.Kind == expr.StringToken)
}

// source reads STREAM t, STREAM(t), read_kafka(...), read_kinesis(...), read_files(...) and the older cloud_files(...), which is always a stream.
func (p *parser) source() Relation {
	at := p.at()
	s := &Source{Stream: p.Accept("stream")}
	inBrackets := s.Stream && p.Accept("(")
	var t *Table
	if function := p.Peek(0); function.Is("read_files", "cloud_files") && p.Peek(1).Is("(") {
		p.Next()
		p.Next()
		s.Files, s.Stream = true, s.Stream || function.Is("cloud_files")
		t = &Table{Kind: Quoted, Name: Name{p.text(), function.At}}
		if p.Accept(",") {
			p.sourceOptions(s)
		}
		p.Expect(")")
	} else if function.Is("read_kafka", "read_kinesis") && p.Peek(1).Is("(") {
		p.Next()
		p.Next()
		s.Broker, t = true, &Table{Kind: Quoted, Name: Name{strings.ToLower(function.Text), function.At}}
		p.sourceOptions(s)
		p.Expect(")")
	} else {
		t = p.tableName()
	}
	if t.Source = s; inBrackets {
		p.Expect(")")
	}
	p.withOptions(s)
	p.note(t).Span.At = at
	r := p.aliased(t)
	at = p.Peek(-1).End
	p.withOptions(s)
	p.places = append(p.places, Place{Span: p.spanSince(at)})
	return r
}

func (p *parser) withOptions(s *Source) {
	if p.Peek(1).Is("(") && p.Accept("with") {
		at := p.at()
		options := p.properties(nil)
		for _, name := range slices.Sorted(maps.Keys(options)) {
			s.add(Name{name, at}, options[name])
		}
	}
}

func (s *Source) add(name Name, value string) {
	name.Text = strings.TrimPrefix(strings.ToLower(name.Text), "cloudfiles.")
	s.Options = append(s.Options, Option{name, value})
}

func (p *parser) sourceOptions(s *Source) {
	for more := true; more; more = p.Accept(",") {
		switch at := p.at(); {
		case p.Peek(0).Kind == expr.StringToken:
			s.add(Name{"format", at}, p.text())
		case p.Accept("map", "("):
			list(p, func() bool {
				name := Name{At: p.at(), Text: p.text()}
				p.Expect(",")
				s.add(name, p.text())
				return true
			})
			p.Expect(")")
		default:
			name := p.name()
			if p.Expect("=", ">"); p.Peek(0).Kind == expr.NumberToken || p.Peek(0).Is("true", "false") {
				s.add(name, strings.ToLower(p.Next().Text))
			} else {
				s.add(name, p.text())
			}
		}
	}
}
