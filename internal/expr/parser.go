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
	castForm                 // args[0] to typ; name is "cast" or "try_cast"
)

// syntax is an expression before its names and types are resolved.
type syntax struct {
	form  form
	name  string
	args  []*syntax
	value *node
	typ   *types.Type
	index int
	at    int
}

// parser is a recursive descent. After the first fault it sees only the end of the text.
type parser struct {
	source    source
	tokens    []token
	env       Env
	depth     int
	arguments int
	err       error
}

func newParser(text string, env Env) (*parser, error) {
	tokens, err := source(text).tokens()
	return &parser{source: source(text), tokens: tokens, env: env}, err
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
	return p.binary(p.sum, "<=>", "<=", ">=", "<>", "!=", "==", "<", ">", "=")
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
		test = call("in", at, append([]*syntax{value}, p.list()...)...)
	default:
		operator := p.acceptAny("like", "ilike")
		if operator == "" && negated {
			p.unexpected("IN, BETWEEN or LIKE")
		}
		if operator == "" {
			return value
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

func (p *parser) signed() *syntax {
	at := p.peek().at
	sign := p.acceptAny("-", "+")
	if sign == "" {
		return p.postfix(p.primary())
	}
	if sign == "-" && p.peek().kind == numberToken { // so that the least integer is one literal
		return p.postfix(p.number("-"+p.advance().text, at))
	}
	defer p.nest(maxNesting)()
	return call(map[string]string{"-": "negative", "+": "positive"}[sign], at, p.signed())
}

func (p *parser) postfix(value *syntax) *syntax {
	for {
		switch at := p.peek().at; p.acceptAny(".", "[", "::") {
		case ".":
			value = &syntax{form: fieldForm, at: p.peek().at, name: p.name(), args: []*syntax{value}}
		case "[":
			value = call("[]", at, value, p.expression())
			p.expect("]")
		case "::":
			value = &syntax{form: castForm, name: "cast", typ: p.dataType(), args: []*syntax{value}, at: at}
		default:
			return value
		}
	}
}

func (p *parser) primary() *syntax {
	t := p.peek()
	if value := p.constant(); value != nil {
		return value
	}
	switch {
	case p.accept("?"):
		p.arguments++
		return &syntax{form: argumentForm, index: p.arguments - 1, at: t.at}
	case p.accept("("):
		inner := p.expression()
		p.expect(")")
		return inner
	case p.accept("case"):
		return p.caseWhen(t.at)
	case p.accept("cast", "("), p.accept("try_cast", "("):
		value := p.expression()
		p.expect("as")
		cast := &syntax{form: castForm, name: strings.ToLower(t.text), typ: p.dataType(), args: []*syntax{value}, at: t.at}
		p.expect(")")
		return cast
	case t.kind == wordToken && p.accept(t.text, "(", ")"):
		return call(strings.ToLower(t.text), t.at)
	case t.kind == wordToken && p.accept(t.text, "("):
		return call(strings.ToLower(t.text), t.at, p.list()...)
	case t.kind != wordToken && t.kind != quotedNameToken:
		p.unexpected("a value or column")
	}
	return &syntax{form: columnForm, name: p.advance().text, at: t.at}
}

// caseWhen yields pairs of conditions and results, and then the default.
func (p *parser) caseWhen(at int) *syntax {
	var subject *syntax
	if !p.accept("when") {
		subject = p.expression()
		p.expect("when")
	}
	result := call("case", at)
	for more := true; more; more = p.accept("when") {
		at := p.peek().at
		condition := p.expression()
		if subject != nil {
			condition = call("=", at, subject, condition)
		}
		p.expect("then")
		result.args = append(result.args, condition, p.expression())
	}
	otherwise := constantSyntax(nullConstant(types.Of(types.Void)), at)
	if p.accept("else") {
		otherwise = p.expression()
	}
	p.expect("end")
	result.args = append(result.args, otherwise)
	return result
}
