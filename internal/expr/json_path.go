package expr

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// pathStep is a key or, if index is not negative, a place in an array.
type pathStep struct {
	key   string
	index int
}

var stepForm = regexp.MustCompile(`^(?:\.([^.\[\s][^.\[]*)|\['([^'?\s][^'?]*)'\]|\["([^"?\s][^"?]*)"\]|\[(\d{1,9})\])`)

// parsePath reads $.key['key'][0].
func parsePath(path string) (steps []pathStep, err error) {
	rest, ok := strings.CutPrefix(path, "$")
	for ok && rest != "" {
		found := stepForm.FindStringSubmatch(rest)
		if ok = found != nil; ok {
			step := pathStep{key: found[1] + found[2] + found[3], index: -1}
			if found[4] != "" {
				step.index, _ = strconv.Atoi(found[4])
			}
			steps, rest, ok = append(steps, step), rest[len(found[0]):], !strings.HasPrefix(step.key, "*")
		}
	}
	if !ok {
		return nil, errs.New(errs.ErrUnsupported, "the path %s is not supported; one starts with $ and goes on with .key, ['key'] or [0]", literal.Quote(path))
	}
	return steps, nil
}

func bindGetJSONObject(b *binder, args []*node) (*node, error) {
	if err := checkKinds(aString, args...); err != nil {
		return nil, err
	}
	compile, err := prepared(b, args[1], func(path string) ([]pathStep, error) {
		if strings.Contains(path, `["`) {
			return nil, errs.New(errs.ErrUnsupported, "get_json_object takes keys in single quotes only")
		}
		return parsePath(path)
	})
	if err != nil {
		return nil, err
	}
	return b.rowwise(types.Of(aString), args, func(r row) (types.Value, error) {
		steps, err := compile(r.text(1), r.allowance)
		if err != nil {
			return types.Value{}, err
		}
		if found, err := findJSON(newJSONInput(r.text(0)).Decoder, steps); err == nil {
			return found, nil
		}
		return okNull()
	}), nil
}

// standardJSON rewrites what Spark also takes: strings in single quotes, and control characters in strings.
func standardJSON(s string) string {
	out := make([]byte, 0, len(s))
	for i, quote := 0, byte(0); i < len(s); i++ {
		switch c := s[i]; {
		case c == quote && c != 0, quote == 0 && (c == '"' || c == '\''):
			out, quote = append(out, '"'), quote^c
		case quote != 0 && c == '\\' && i+1 < len(s):
			if i++; s[i] != '\'' {
				out = append(out, c)
			}
			out = append(out, s[i])
		case quote != 0 && (c < ' ' || c == '"'):
			out = fmt.Appendf(out, `\u%04x`, c)
		default:
			out = append(out, c)
		}
	}
	return string(out)
}

// findJSON reads one value, and returns the first thing in it at the path.
func findJSON(in *jsontext.Decoder, steps []pathStep) (found types.Value, err error) {
	kind := in.PeekKind()
	switch {
	case len(steps) == 0 && kind == '"':
		token, err := in.ReadToken()
		return types.TextValue(token.String()), err
	case len(steps) == 0:
		return copyJSON(in)
	case kind != '{' && kind != '[':
		return found, in.SkipValue()
	}
	_, err = in.ReadToken()
	for i := 0; err == nil && in.PeekKind() != '}' && in.PeekKind() != ']'; i++ {
		wanted := i == steps[0].index
		if kind == '{' {
			name, err := in.ReadToken()
			if err != nil {
				return found, err
			}
			wanted = steps[0].index < 0 && name.String() == steps[0].key && in.PeekKind() != 'n'
		}
		if wanted && !found.Valid {
			found, err = findJSON(in, steps[1:])
		} else {
			err = in.SkipValue()
		}
	}
	if err == nil {
		_, err = in.ReadToken()
	}
	return found, err
}

// copyJSON writes a value again, as Spark does: without spaces, and with fractions as doubles.
func copyJSON(in *jsontext.Decoder) (types.Value, error) {
	var out []byte
	for depth := in.StackDepth(); out == nil || in.StackDepth() > depth; {
		container, count := in.StackIndex(in.StackDepth())
		token, err := in.ReadToken()
		if err != nil {
			return types.Value{}, err
		}
		kind, text := token.Kind(), token.String()
		if out != nil && container == '{' && count%2 == 1 {
			out = append(out, ':')
		} else if out != nil && count > 0 && kind != '}' && kind != ']' {
			out = append(out, ',')
		}
		switch {
		case kind == '"':
			out = appendInUTF16(out, string(appendJSONString(nil, text)))
		case kind == '0' && strings.ContainsAny(text, ".eE"):
			f, _ := strconv.ParseFloat(text, 64) // too large is infinite
			out = appendScalarJSON(out, types.FloatValue(f), types.Of(aDouble), nil)
		case text == "-0":
			out = append(out, '0')
		default:
			out = append(out, text...)
		}
	}
	return okText(string(out))
}

// appendInUTF16 escapes the characters that take two units there.
func appendInUTF16(dst []byte, s string) []byte {
	for _, c := range s {
		if high, low := utf16.EncodeRune(c); c > math.MaxUint16 {
			dst = fmt.Appendf(dst, `\u%04X\u%04X`, high, low)
		} else {
			dst = append(dst, string(c)...)
		}
	}
	return dst
}
