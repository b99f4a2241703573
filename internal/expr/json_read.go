package expr

import (
	"errors"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// jsonInput reads JSON as leniently as Spark does.
type jsonInput struct {
	*jsontext.Decoder
	text string
}

func newJSONInput(text string) jsonInput {
	text = standardJSON(text)
	return jsonInput{jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)), text}
}

// each reads an array or an object. visit must read one value; in an array, it is given no name.
func (in jsonInput) each(visit func(name string) error) error {
	isObject := in.PeekKind() == '{'
	_, err := in.ReadToken()
	for err == nil && in.PeekKind() != '}' && in.PeekKind() != ']' {
		name := ""
		if isObject {
			token, err := in.ReadToken()
			if err != nil {
				return err
			}
			name = token.String()
		}
		err = visit(name)
	}
	if err == nil {
		_, err = in.ReadToken()
	}
	return err
}

var bareNonNumber = regexp.MustCompile(`^[-+]?(NaN|Infinity|INF)`)

// failsAtNonNumber reports whether an error is at a word such as NaN, which from_json takes in Spark.
func (in jsonInput) failsAtNonNumber(err error) bool {
	syntactic, ok := errors.AsType[*jsontext.SyntacticError](err)
	return ok && bareNonNumber.MatchString(in.text[min(int(syntactic.ByteOffset), len(in.text)):])
}

func isMalformed(err error) bool { return err != nil && !errors.Is(err, errs.ErrUnsupported) }

// listingJSON makes a function of the members of an array or object, which is NULL for any other text.
func listingJSON(opening jsontext.Kind, result *types.Type, put func(names []string, out output) error) function {
	return exactly(aString, function{1, 1, func(_ *binder, args []*node) (*node, error) {
		return perCell(1, result, args, func(args []cell, out output) error {
			var names []string
			in := newJSONInput(args[0].value().Text)
			if err := out.work(8 * len(in.text)); err != nil {
				return err
			}
			if in.PeekKind() != opening || in.each(func(name string) error { names = append(names, name); return in.SkipValue() }) != nil {
				return out.null()
			}
			return put(names, out)
		}), nil
	}})
}

func putCount(names []string, out output) error { return out.put(types.IntValue(int64(len(names)))) }

func putTexts(texts []string, out output) error {
	defer out.EndNested()
	for _, text := range texts {
		out.child(0).Append(types.TextValue(text))
		if err := out.spend(8 + len(text)); err != nil {
			return err
		}
	}
	return nil
}
