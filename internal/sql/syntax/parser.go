package syntax

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/types"
)

// Params are the values of a script's markers: ? in order, and :name.
type Params struct {
	Ordered []any
	Named   map[string]any
}

// Script parses each statement only when it is due, so that a fault stops none before it.
type Script struct {
	statements []expr.Parser
	params     Params
	next, used int
}

// NewScript cuts a text at its semicolons.
func NewScript(text string, params Params) (*Script, error) {
	statements, _ := expr.Statements(text)
	markers := 0
	for _, p := range statements {
		for i := 0; p.Peek(i).Kind != expr.EndToken; i++ {
			if p.Peek(i).Is("?") {
				markers++
			}
		}
	}
	if markers < len(params.Ordered) {
		return nil, errs.New(errs.ErrInvalid, "there are %d ? markers, but %d arguments were given", markers, len(params.Ordered))
	}
	return &Script{statements: statements, params: params}, nil
}

// Left counts the statements that Next has not returned.
func (s *Script) Left() int { return len(s.statements) - s.next }

// Next parses a statement. Even with an error, it says where that is.
func (s *Script) Next(zone *time.Location) (*Statement, error) {
	p := &parser{Parser: s.statements[s.next], params: s.params, used: s.used}
	p.Start(p, zone)
	statement := &Statement{Script: p.Script(), At: p.at()}
	if s.next++; len(s.statements) > 1 {
		statement.Number = s.next
	}
	statement.Body = p.statement()
	p.end()
	statement.Fragments, statement.Places, statement.End, s.used = p.fragments, p.places, p.spanSince(statement.At).End, p.used
	return statement, p.Err()
}

// parser is a recursive descent. A copy of it is a place to go back to.
type parser struct {
	expr.Parser
	params     Params
	used       int // of the ordered ones
	markers    []marker
	subqueries []int
	fragments  []*Fragment
	places     []Place
	// common has the names of the common tables that are in scope.
	common     []string
	inPipeline bool
}

type marker struct {
	at, end int
	value   any
}

func (p *parser) at() int { return p.Peek(0).At }

func (p *parser) textSince(at int) string { return p.Script()[at:max(at, p.Peek(-1).End)] }

func (p *parser) end() {
	if p.Peek(0).Kind != expr.EndToken {
		p.Unexpected("the end of the statement")
	}
}

func (p *parser) refuse(at int, format string, args ...any) {
	p.Fail(errs.ErrUnsupported, at, format, args...)
}

// keyword reads one of the choices, or fails with the nearest.
func (p *parser) keyword(choices ...string) string {
	word := p.AcceptAny(choices...)
	if t := p.Peek(0); word != "" {
		return word
	} else if near := errs.Nearest(t.Text, choices); near != "" && t.Kind == expr.WordToken {
		p.Fail(errs.ErrInvalid, t.At, "unexpected %q; did you mean %s?", t.Text, strings.ToUpper(near))
	}
	p.Unexpected(strings.ToUpper(strings.Join(choices[:len(choices)-1], ", ")) + " or " + strings.ToUpper(choices[len(choices)-1]))
	return ""
}

func (p *parser) name() Name {
	if !p.Peek(0).IsName() {
		p.Unexpected("a name")
	}
	t := p.Next()
	return Name{t.Text, t.At}
}

func (p *parser) path() []string {
	path := []string{p.name().Text}
	for p.Accept(".") {
		path = append(path, p.name().Text)
	}
	return path
}

// column reads a path, and spells it for the library.
func (p *parser) column() string { return types.QuotePath(p.path()) }

// text reads a string, or a marker that stands for one.
func (p *parser) text() string {
	at := p.at()
	if value, isMarker := p.marker(); isMarker {
		text, isText := value.(string)
		if !isText {
			p.Fail(errs.ErrInvalid, at, "this must be a string")
		}
		return text
	}
	if p.Peek(0).Kind != expr.StringToken {
		p.Unexpected("text in quotes")
	}
	return p.Next().Text
}

func (p *parser) marker() (value any, isMarker bool) {
	var known bool
	at := p.at()
	switch {
	case p.Accept("?"):
		if known = p.used < len(p.params.Ordered); known {
			value, p.used = p.params.Ordered[p.used], p.used+1
		}
	case p.Peek(0).Is(":") && p.Peek(1).IsName():
		p.Next()
		value, known = p.params.Named[p.Next().Text]
	default:
		return nil, false
	}
	if name := p.textSince(at); !known {
		var names []string
		for name := range p.params.Named {
			names = append(names, ":"+name)
		}
		slices.Sort(names)
		hint := errs.Nearest(name, names)
		if hint != "" {
			hint = "; did you mean " + hint + "?"
		}
		p.Fail(errs.ErrNotFound, at, "no value was given for %s%s", name, hint)
	}
	p.markers = append(p.markers, marker{at, p.Peek(-1).End, value})
	p.places = append(p.places, Place{Span: p.spanSince(at), Value: &value})
	return value, true
}

// list reads one or more, between commas.
func list[T any](p *parser, read func() T) []T {
	items := []T{read()}
	for p.Accept(",") {
		items = append(items, read())
	}
	return items
}

func bracketed[T any](p *parser, read func() T) []T {
	p.Expect("(")
	defer p.Expect(")")
	return list(p, read)
}

// perhapsBracketed is list, in brackets or not.
func perhapsBracketed[T any](p *parser, read func() T) []T {
	if p.Peek(0).Is("(") {
		return bracketed(p, read)
	}
	return list(p, read)
}

// after reads an expression if these keywords come next.
func (p *parser) after(keywords ...string) Expr {
	if p.Accept(keywords...) {
		return p.Expression()
	}
	return nil
}

func (p *parser) fragment() *Fragment {
	f, markers, subqueries := &Fragment{At: p.at()}, len(p.markers), len(p.subqueries)
	if f.Expr = p.Expression(); p.Err() != nil {
		return f
	}
	text := []byte(p.textSince(f.At))
	for _, m := range p.markers[markers:] {
		copy(text[m.at-f.At:], "?"+strings.Repeat(" ", m.end-m.at-1))
		f.Args = append(f.Args, m.value)
	}
	f.Text, f.Subquery, p.fragments = string(text), cmp.Or(p.subqueries[subqueries:]...), append(p.fragments, f)
	return f
}

// fragmentAfter is after for a fragment.
func (p *parser) fragmentAfter(keywords ...string) *Fragment {
	if p.Accept(keywords...) {
		return p.fragment()
	}
	return nil
}

// plain refuses a fragment, which may be nil, that has a subquery.
func (p *parser) plain(f *Fragment) *Fragment {
	if f != nil && f.Subquery > 0 {
		p.refuse(f.Subquery, "a subquery cannot be used here; only queries, UPDATE and DELETE take one")
	}
	return f
}
