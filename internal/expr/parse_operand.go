package expr

import (
	"strconv"
	"strings"

	"github.com/tarn/tarn/internal/types"
)

func (p *parser) signed() *syntax {
	at := p.peek().at
	sign := p.acceptAny("-", "+", "~")
	if sign == "" {
		return p.postfix(p.primary())
	}
	if sign == "-" && p.peek().kind == numberToken { // so that the least integer is one literal
		return p.postfix(p.number("-"+p.advance().text, at))
	}
	defer p.nest(maxNesting)()
	return call(map[string]string{"-": "negative", "+": "positive", "~": "~"}[sign], at, p.signed())
}

func (p *parser) postfix(value *syntax) *syntax {
	for {
		if at := p.peek().at; p.grammar != nil && p.accept(".", "*") {
			return p.grammar.Star(value, at)
		}
		switch at := p.peek().at; p.acceptAny(".", "[", "::", ":") {
		case ".":
			value = &syntax{form: fieldForm, at: p.peek().at, name: p.name(), args: []*syntax{value}}
		case "[":
			value = call("[]", at, value, p.expression())
			p.expect("]")
		case "::":
			value = &syntax{form: castForm, name: "cast", typ: p.dataType(), args: []*syntax{value}, at: at}
		case ":":
			value = call(":", at, value, constantSyntax(textConstant(p.variantPath()), at))
		default:
			return value
		}
	}
}

func (p *parser) primary() *syntax {
	t := p.peek()
	if p.grammar != nil {
		if value := p.grammar.Operand(); value != nil {
			return value
		}
	}
	if value := p.constant(); value != nil {
		return value
	}
	switch {
	case p.accept("?"):
		p.arguments++
		return &syntax{form: argumentForm, index: p.arguments - 1, at: t.at}
	case p.accept("("):
		return p.bracketed(t.at)
	case p.accept("case"):
		return p.caseWhen(t.at)
	case p.accept("cast", "("), p.accept("try_cast", "("):
		value := p.expression()
		p.expect("as")
		cast := &syntax{form: castForm, name: strings.ToLower(t.text), typ: p.dataType(), args: []*syntax{value}, at: t.at}
		p.expect(")")
		return cast
	case t.kind != wordToken && t.kind != quotedNameToken:
		p.unexpected("a value or column")
	}
	name := p.advance()
	if t.kind == wordToken && p.accept("(") {
		return p.functionCall(strings.ToLower(name.text), t.at)
	}
	return &syntax{form: columnForm, name: name.text, at: t.at}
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

// variantPath reads what follows the colon of v:a.b[0], and returns it as variant_get spells it.
func (p *parser) variantPath() string {
	path := []byte("$")
	key := func(name string) {
		if strings.ContainsAny(name, "'?") {
			p.fail(p.peek().at, "a path cannot hold the key %q", name)
		}
		path = append(path, "['"+name+"']"...)
	}
	if k := p.peek().kind; k != symbolToken {
		key(p.name())
	}
	for {
		switch {
		case len(path) > 1 && p.accept("."):
			key(p.name())
		case p.accept("["):
			if _, err := strconv.ParseUint(p.peek().text, 10, 31); p.peek().kind == stringToken {
				key(p.advance().text)
			} else if err == nil {
				path = append(path, "["+p.advance().text+"]"...)
			} else {
				p.unexpected("a key or an index")
			}
			p.expect("]")
		case len(path) == 1:
			p.unexpected("a path")
			return ""
		default:
			return string(path)
		}
	}
}
