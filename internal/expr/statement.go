package expr

import (
	"slices"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/types"
)

// Grammar is what the expressions of a statement have besides those of a row. Each rule may return nil, having read nothing.
type Grammar interface {
	// Operand is tried before any other.
	Operand() *Syntax
	// In is tried after IN and its opening bracket.
	In(value *Syntax, at int) *Syntax
	// Star is called after a dot and an asterisk.
	Star(qualifier *Syntax, at int) *Syntax
}

// Token is a word, quoted name, string, number or symbol. Its text has quotes and escapes resolved.
type Token struct {
	Kind    TokenKind
	Text    string
	At, End int
}

// TokenKind tells tokens apart.
type TokenKind = tokenKind

// The kinds.
const (
	EndToken        = endToken
	WordToken       = wordToken
	QuotedNameToken = quotedNameToken
	StringToken     = stringToken
	NumberToken     = numberToken
	SymbolToken     = symbolToken
	BrokenToken     = brokenToken
)

// Is reports whether a token is one of some keywords or symbols.
func (t Token) Is(choices ...string) bool {
	return (t.Kind == wordToken || t.Kind == symbolToken) && slices.ContainsFunc(choices, func(text string) bool { return strings.EqualFold(text, t.Text) })
}

// IsName reports whether a token is a word or a quoted name.
func (t Token) IsName() bool { return t.Kind == wordToken || t.Kind == quotedNameToken }

// Parser reads the expressions and types within a statement, and lends its tokens to the rules for the rest.
// After the first fault it sees only the end. A copy of it is a place to go back to.
type Parser struct {
	p   parser
	all []token
}

// Statements cuts a script at its semicolons, leaving out what is empty. It reports whether the last one is closed.
func Statements(script string) (statements []Parser, closed bool) {
	tokens, closed := source(script).scan(), true
	for len(tokens) > 1 {
		end := slices.IndexFunc(tokens, func(t token) bool { return t.kind == endToken || t.kind == symbolToken && t.text == ";" })
		if closed = tokens[end].kind != endToken; end > 0 {
			tokens[end] = token{at: tokens[end-1].end, end: tokens[end-1].end}
			statements = append(statements, Parser{parser{source: source(script), tokens: tokens[:end+1]}, tokens[:end+1]})
		}
		tokens = tokens[end+1:]
	}
	return statements, closed
}

// Start gives the parser its grammar, and the zone of timestamp literals.
func (p *Parser) Start(grammar Grammar, zone *time.Location) {
	p.p.grammar, p.p.env.Zone = grammar, zone
}

// Script returns the text that offsets are in.
func (p *Parser) Script() string { return string(p.p.source) }

// Err returns the first fault.
func (p *Parser) Err() error { return p.p.err }

// Peek returns the token that is so many ahead. Of those behind, -1 is the last that was read.
func (p *Parser) Peek(ahead int) Token {
	t := p.all[max(0, min(len(p.all)-1, len(p.all)-len(p.p.tokens)+ahead))]
	return Token{t.kind, t.text, t.at, t.end}
}

// Next reads a token.
func (p *Parser) Next() Token {
	defer p.p.advance()
	return p.Peek(0)
}

// Accept reads these keywords or symbols if they all come next.
func (p *Parser) Accept(texts ...string) bool { return p.p.accept(texts...) }

// AcceptAny reads one of the choices and returns it, or "".
func (p *Parser) AcceptAny(choices ...string) string { return p.p.acceptAny(choices...) }

// Expect reads these keywords or symbols, or fails.
func (p *Parser) Expect(texts ...string) {
	for _, text := range texts {
		p.p.expect(text)
	}
}

// Unexpected fails at the next token.
func (p *Parser) Unexpected(wanted string) { p.p.unexpected(wanted) }

// Fail records a fault, unless there is one.
func (p *Parser) Fail(class error, at int, format string, args ...any) {
	if p.p.err == nil {
		p.p.err = p.p.source.errorAt(class, at, format, args...)
	}
	p.p.fail(at, "")
}

// Nest counts a level of recursion until the result is called.
func (p *Parser) Nest() (leave func()) { return p.p.nest(maxNesting) }

// Expression reads one.
func (p *Parser) Expression() *Syntax { return p.p.expression() }

// Sum reads an expression without comparisons or logic.
func (p *Parser) Sum() *Syntax { return p.p.sum() }

// Type reads one.
func (p *Parser) Type() *types.Type { return p.p.dataType() }

// Column reads what follows a column's name in DDL.
func (p *Parser) Column(name string) types.Field {
	defer func(depth int) { p.p.depth = depth }(p.p.depth)
	p.p.depth = 0 // which tells a column from a field
	return p.p.column(name)
}

// Tokens returns those of all of a text's statements, as far as it can be read.
func Tokens(text string) (tokens []Token) {
	statements, _ := Statements(text)
	for _, p := range statements {
		for p.Peek(0).Kind != EndToken {
			tokens = append(tokens, p.Next())
		}
	}
	return tokens
}
