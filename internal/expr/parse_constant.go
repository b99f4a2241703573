package expr

import (
	"encoding/hex"
	"strings"

	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

func constantSyntax(value *node, at int) *syntax {
	return &syntax{form: constantForm, value: value, at: at}
}

var literalPrefixes = map[string]types.Kind{
	"date": types.Date, "timestamp": types.Timestamp, "timestamp_ltz": types.Timestamp, "timestamp_ntz": types.TimestampNTZ, "x": types.Binary,
}

// constant parses a literal, or returns nil if none comes next.
func (p *parser) constant() *syntax {
	t := p.peek()
	switch kind, typed := literalPrefixes[strings.ToLower(t.text)]; {
	case t.kind == numberToken:
		return p.number(p.advance().text, t.at)
	case t.kind == stringToken:
		var text strings.Builder
		for p.peek().kind == stringToken { // adjacent strings are one
			text.WriteString(p.advance().text)
		}
		return constantSyntax(valueConstant(types.Of(types.String), types.TextValue(text.String())), t.at)
	case p.accept("null"):
		return constantSyntax(nullConstant(types.Of(types.Void)), t.at)
	case p.acceptAny("true", "false") != "":
		return constantSyntax(boolConstant(strings.EqualFold(t.text, "true")), t.at)
	case t.kind == wordToken && typed && p.tokens[1].kind == stringToken:
		p.advance()
		return p.typedString(types.Of(kind), p.advance())
	case t.kind == wordToken && strings.EqualFold(t.text, "interval") && p.startsAmount(1):
		return p.interval()
	}
	return nil
}

func (p *parser) typedString(t *types.Type, text token) *syntax {
	var value types.Value
	var err error
	if t.Kind == types.Binary {
		var decoded []byte
		decoded, err = hex.DecodeString(strings.Repeat("0", len(text.text)%2) + text.text)
		value = types.TextValue(string(decoded))
	} else {
		value, err = valueCast(types.Of(types.String), t, p.env.Zone)(types.TextValue(text.text))
	}
	if err != nil {
		p.fail(text.at, "%s is not a valid %s", literal.Quote(text.text), t)
	}
	return constantSyntax(valueConstant(t, value), text.at)
}

var numberSuffixes = map[string]types.Kind{"Y": types.Byte, "S": types.Short, "L": types.Long, "F": types.Float, "D": types.Double, "BD": types.Decimal}

// number gives a numeral the first type, in Spark's order, that holds it.
func (p *parser) number(text string, at int) *syntax {
	digits := strings.TrimRight(text, "YSLFDByslfdb")
	n, _ := literal.ParseNumber(digits)
	whole := !n.Scientific && !strings.Contains(digits, ".")
	kinds := []types.Kind{types.Decimal}
	switch kind, suffixed := numberSuffixes[strings.ToUpper(text[len(digits):])]; {
	case suffixed && (whole || !kind.IsInteger()):
		kinds = []types.Kind{kind}
	case suffixed:
		kinds = nil
	case n.Scientific:
		kinds = []types.Kind{types.Double}
	case whole:
		kinds = []types.Kind{types.Integer, types.Long, types.Decimal}
	}
	for _, kind := range kinds {
		t := types.Of(kind)
		if kind == types.Decimal {
			before, scale := n.Shape()
			var err error
			if t, err = types.NewDecimal(max(1, before+scale), scale); err != nil {
				break
			}
		}
		if value, ok := literal.Parse(digits, t, nil); ok {
			return constantSyntax(valueConstant(t, value), at)
		}
	}
	p.fail(at, "the number %s is out of range", text)
	return nil
}
