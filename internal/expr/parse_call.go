package expr

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/types"
)

// unitFunctions may start with a bare unit, as in timestampadd(DAY, 1, t).
var unitFunctions = map[string]string{
	"timestampadd": "timestampadd", "dateadd": "timestampadd", "date_add": "timestampadd",
	"timestampdiff": "timestampdiff", "datediff": "timestampdiff", "date_diff": "timestampdiff", "timediff": "timestampdiff",
}

// functionCall reads what follows a function's opening bracket, including SQL's forms with keywords.
func (p *parser) functionCall(name string, at int) *syntax {
	if p.accept(")") {
		return call(name, at)
	}
	first := p.peek()
	switch {
	case name == "struct":
		return structOf(at, p.namedList())
	case name == "trim":
		return p.trim(at)
	case name == "extract" && first.kind == wordToken && strings.EqualFold(p.tokens[1].text, "from"):
		p.tokens = p.tokens[2:]
		return call(name, at, append([]*syntax{constantSyntax(textConstant(first.text), first.at)}, p.list()...)...)
	case name == "position":
		if needle := p.comparison(); p.accept("in") || p.accept(",") {
			return call(name, at, append([]*syntax{needle}, p.list()...)...)
		}
		p.unexpected("IN or a comma")
	}
	args := []*syntax{p.argument()}
	for _, keyword := range map[string][]string{"substring": {"from", "for"}, "substr": {"from", "for"}, "overlay": {"placing", "from", "for"}}[name] {
		if !p.accept(keyword) {
			break
		}
		args = append(args, p.expression())
	}
	for p.accept(",") {
		args = append(args, p.argument())
	}
	p.expect(")")
	if target := unitFunctions[name]; target != "" && len(args) == 3 {
		if args[0] == nil || args[0].form != columnForm {
			p.fail(first.at, "%s takes a unit without quotes, such as DAY", name)
			return nil
		}
		name, args[0] = target, constantSyntax(textConstant(args[0].name), first.at)
	}
	return call(name, at, args...)
}

func (p *parser) trim(at int) *syntax {
	side := p.acceptAny("both", "leading", "trailing")
	name := map[string]string{"": "trim", "both": "trim", "leading": "ltrim", "trailing": "rtrim"}[side]
	if side != "" && p.accept("from") {
		return call(name, at, p.list()...)
	}
	first := p.expression()
	if p.accept("from") || side == "" && p.accept(",") {
		return call(name, at, append([]*syntax{first}, p.list()...)...)
	}
	if side != "" {
		p.unexpected("FROM")
	}
	p.expect(")")
	return call(name, at, first)
}

// argument reads an expression or a lambda.
func (p *parser) argument() *syntax {
	start, at := p.tokens, p.peek().at
	var variables []string
	bracketed := p.accept("(")
	for more := true; more && (p.peek().kind == wordToken || p.peek().kind == quotedNameToken); more = bracketed && p.accept(",") {
		variables = append(variables, p.advance().text)
	}
	if len(variables) == 0 || bracketed && !p.accept(")") || !p.accept("->") {
		p.tokens = start
		return p.expression()
	}
	return &syntax{form: lambdaForm, variables: variables, args: []*syntax{p.expression()}, at: at}
}

type namedSyntax struct {
	value *syntax
	alias string
}

// namedList reads expressions that may have AS names, and the closing bracket.
func (p *parser) namedList() (items []namedSyntax) {
	for more := true; more; more = p.accept(",") {
		item := namedSyntax{value: p.expression()}
		if p.accept("as") {
			item.alias = p.name()
		}
		items = append(items, item)
	}
	p.expect(")")
	return items
}

// bracketed reads an expression in brackets, or a tuple, which is a struct.
func (p *parser) bracketed(at int) *syntax {
	items := p.namedList()
	if len(items) == 1 && items[0].alias == "" {
		return items[0].value
	}
	return structOf(at, items)
}

// structOf names each field after its alias, its column or field, or else its position.
func structOf(at int, items []namedSyntax) *syntax {
	result := call("named_struct", at)
	for i, item := range items {
		name := cmp.Or(item.alias, item.value.impliedName(), fmt.Sprint("col", i+1))
		result.args = append(result.args, constantSyntax(textConstant(name), at), item.value)
	}
	return result
}

// impliedName returns the name of a column, a field or a constant key, or "".
func (s *syntax) impliedName() string {
	switch {
	case s == nil:
	case slices.Contains([]form{columnForm, fieldForm}, s.form):
		return s.name
	case s.name == "[]" && s.args[1] != nil && s.args[1].form == constantForm && s.args[1].value.typ.Kind == types.String:
		return s.args[1].value.value.Text
	}
	return ""
}
