package expr

import (
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// maxNesting bounds the depth of brackets, prefixes and calls.
const maxNesting = 500

type form uint8

const (
	callForm     form = iota // an operator or function, called name
	columnForm               // name
	fieldForm                // args[0].name
	constantForm             // value
	argumentForm             // the ? numbered index
	lambdaForm               // variables -> args[0]
	castForm                 // args[0] to typ; name is "cast" or "try_cast"
	extraForm                // what a Grammar has added
)

// syntax is an expression before its names and types are resolved.
type syntax struct {
	form      form
	name      string
	args      []*syntax
	value     *node
	typ       *types.Type
	index     int
	variables []string
	extra     any
	at        int
}

// parser is a recursive descent. After the first fault it sees only the end of the text.
type parser struct {
	source    source
	tokens    []token
	env       Env
	grammar   Grammar // nil outside a statement
	depth     int
	arguments int
	err       error
}

func newParser(text string, env Env) (*parser, error) {
	p := &parser{source: source(text), tokens: source(text).scan(), env: env}
	if i := slices.IndexFunc(p.tokens, func(t token) bool { return t.misfit() != "" }); i >= 0 {
		p.fail(p.tokens[i].at, "%s", p.tokens[i].misfit())
	}
	return p, p.err
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) advance() token {
	t := p.tokens[0]
	if t.kind != endToken {
		p.tokens = p.tokens[1:]
	}
	return t
}

func (p *parser) fail(at int, format string, args ...any) {
	if p.err == nil {
		p.err = p.source.errorAt(errs.ErrInvalid, at, format, args...)
	}
	p.tokens = p.tokens[len(p.tokens)-1:]
}

func (p *parser) unexpected(wanted string) {
	if t := p.peek(); t.kind == endToken {
		p.fail(t.at, "expected %s, but the text ends", wanted)
	} else if misfit := t.misfit(); misfit != "" {
		p.fail(t.at, "%s", misfit)
	} else {
		p.fail(t.at, "expected %s, but found %s", wanted, literal.Quote(t.text))
	}
}

// accept consumes these keywords or symbols if they all come next.
func (p *parser) accept(texts ...string) bool {
	for i, text := range texts {
		if t := p.tokens[i]; t.kind != wordToken && t.kind != symbolToken || !strings.EqualFold(t.text, text) {
			return false
		}
	}
	p.tokens = p.tokens[len(texts):]
	return true
}

// acceptAny consumes one of the choices and returns it, or "".
func (p *parser) acceptAny(choices ...string) string {
	if i := slices.IndexFunc(choices, func(text string) bool { return p.accept(text) }); i >= 0 {
		return choices[i]
	}
	return ""
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected(strings.ToUpper(text))
	}
}

func (p *parser) name() string {
	if k := p.peek().kind; k != wordToken && k != quotedNameToken {
		p.unexpected("a name")
	}
	return p.advance().text
}

// nest counts a level until the result is called.
func (p *parser) nest(limit int) (leave func()) {
	if p.depth++; p.depth > limit {
		p.fail(p.peek().at, "it nests more than %d deep", limit)
	}
	return func() { p.depth-- }
}

func call(name string, at int, args ...*syntax) *syntax {
	return &syntax{form: callForm, name: name, args: args, at: at}
}

// binary parses a left-associative chain.
func (p *parser) binary(operand func() *syntax, operators ...string) *syntax {
	left := operand()
	for {
		at := p.peek().at
		operator := p.acceptAny(operators...)
		if operator == "" {
			return left
		}
		left = call(operator, at, left, operand())
	}
}

func (p *parser) expression() *syntax { return p.binary(p.conjunction, "or") }

func (p *parser) conjunction() *syntax { return p.binary(p.negation, "and") }

func (p *parser) negation() *syntax {
	defer p.nest(maxNesting)()
	if at := p.peek().at; p.acceptAny("not", "!") != "" {
		return call("not", at, p.negation())
	}
	return p.predicate()
}

func (p *parser) comparison() *syntax {
	return p.binary(p.bitOr, "<=>", "<=", ">=", "<>", "!=", "==", "<", ">", "=", "!<", "!>")
}

func (p *parser) bitOr() *syntax { return p.binary(p.bitXor, "|") }

func (p *parser) bitXor() *syntax { return p.binary(p.bitAnd, "^") }

func (p *parser) bitAnd() *syntax { return p.binary(p.shift, "&") }

// shift puts its operators together from single brackets, since >> also closes two types.
func (p *parser) shift() *syntax {
	left := p.sum()
	for {
		switch at := p.peek().at; {
		case p.accept("<", "<"):
			left = call("shiftleft", at, left, p.sum())
		case p.accept(">", ">", ">"):
			left = call("shiftrightunsigned", at, left, p.sum())
		case p.accept(">", ">"):
			left = call("shiftright", at, left, p.sum())
		default:
			return left
		}
	}
}

func (p *parser) sum() *syntax { return p.binary(p.product, "+", "-", "||") }

func (p *parser) product() *syntax { return p.binary(p.signed, "*", "/", "%", "div") }

func (p *parser) predicate() *syntax {
	value := p.comparison()
	at := p.peek().at
	var test *syntax
	is := p.accept("is")
	negated := p.accept("not")
	switch {
	case is && p.accept("distinct", "from"):
		test, negated = call("<=>", at, value, p.comparison()), !negated
	case is && p.acceptAny("null", "unknown") != "":
		test = call("isnull", at, value)
	case is && p.accept("true"):
		test = call("<=>", at, value, constantSyntax(boolConstant(true), at))
	case is && p.accept("false"):
		test = call("<=>", at, value, constantSyntax(boolConstant(false), at))
	case is:
		p.unexpected("NULL, TRUE, FALSE or DISTINCT FROM")
	case p.accept("between"):
		low := p.comparison()
		p.expect("and")
		test = call("between", at, value, low, p.comparison())
	case p.accept("in"):
		p.expect("(")
		if p.grammar != nil {
			test = p.grammar.In(value, at)
		}
		if test == nil {
			test = call("in", at, append([]*syntax{value}, p.list()...)...)
		}
	case p.acceptAny("rlike", "regexp") != "":
		test = call("rlike", at, value, p.comparison())
	default:
		operator := p.acceptAny("like", "ilike")
		if operator == "" && negated {
			p.unexpected("IN, BETWEEN, LIKE or RLIKE")
		}
		if operator == "" {
			return value
		}
		if all := p.accept("all", "("); all || p.accept("any", "(") || p.accept("some", "(") {
			name := map[bool]string{true: "not "}[negated] + operator + map[bool]string{true: " all", false: " any"}[all]
			return call(name, at, append([]*syntax{value}, p.list()...)...)
		}
		if test = call(operator, at, value, p.comparison()); p.accept("escape") {
			test.args = append(test.args, p.primary())
		}
	}
	if negated {
		return call("not", at, test)
	}
	return test
}

// list parses expressions and the closing bracket.
func (p *parser) list() []*syntax {
	items := []*syntax{p.expression()}
	for p.accept(",") {
		items = append(items, p.expression())
	}
	p.expect(")")
	return items
}
