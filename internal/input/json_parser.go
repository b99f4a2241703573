package input

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/internal/variant"
)

// jsonParser turns JSON values into values of known types.
type jsonParser struct {
	in       jsontext.Decoder
	zone     *time.Location
	fields   map[fieldKey]int
	variants variant.Builder
}

type fieldKey struct {
	in   *types.Type
	name string
}

func newJSONParser(zone *time.Location) *jsonParser {
	return &jsonParser{zone: zone, fields: map[fieldKey]int{}}
}

func (p *jsonParser) appendValue(b *columnar.Builder) (err error) {
	switch kind, t := p.in.PeekKind(), b.Type; {
	case kind == 'n':
		b.AppendNull()
		return p.in.SkipValue()
	case t.Kind == types.Variant:
		return p.appendVariant(b)
	case kind == '{' && t.Kind == types.Struct:
		err = eachItem(&p.in, func(name string) error { return p.appendField(b, name) })
	case kind == '{' && t.Kind == types.Map:
		err = eachItem(&p.in, func(key string) error { return p.appendEntry(b, key) })
	case kind == '[' && t.Kind == types.Array:
		err = eachItem(&p.in, func(string) error { return p.appendValue(b.Children[0]) })
	default:
		return p.appendScalar(b)
	}
	b.EndNested()
	return err
}

func (p *jsonParser) appendVariant(b *columnar.Builder) error {
	p.variants.Reset()
	err := p.variants.AppendJSON(&p.in)
	b.AppendVariant(p.variants.Finish())
	return err
}

func (p *jsonParser) appendField(b *columnar.Builder, name string) (err error) {
	i, known := p.fields[fieldKey{b.Type, name}]
	if !known {
		if i, err = b.Type.Find(name); err != nil && len(b.Type.Fields) > maxKeys {
			return errs.New(errs.ErrUnsupported, "objects have more than %d different keys; declare their column as a MAP", maxKeys)
		}
		if err != nil {
			return err
		}
		p.fields[fieldKey{b.Type, name}] = i
	}
	if b.Children[i].Len() > b.Len() {
		return errs.New(errs.ErrSchema, "the key %q appears twice; Delta ignores letter case", name)
	}
	if err := p.appendValue(b.Children[i]); err != nil {
		return fmt.Errorf("%q: %w", name, err)
	}
	return nil
}

func (p *jsonParser) appendEntry(b *columnar.Builder, key string) error {
	if err := appendText(b.Children[0], key, p.zone); err != nil {
		return fmt.Errorf("a map's key: %w", err)
	}
	return p.appendValue(b.Children[1])
}

// appendScalar keeps any other value as its JSON text if the column is a string.
func (p *jsonParser) appendScalar(b *columnar.Builder) error {
	raw, err := p.in.ReadValue()
	if err != nil {
		return err
	}
	switch kind := raw.Kind(); {
	case b.Type.Kind.IsNested(), b.Type.Kind == types.Binary && kind != '"':
		return errs.New(errs.ErrSchema, "%s is not a valid %s", literal.Quote(string(raw)), b.Type)
	case kind == '"':
		raw, err = jsontext.AppendUnquote(nil, raw)
	case kind == '{', kind == '[':
		raw = raw.Clone()
		err = raw.Compact()
	}
	if err != nil {
		return err
	}
	return appendText(b, columnar.AsString(raw), p.zone)
}
