package expr

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/internal/variant"
)

var variantType = types.Of(types.Variant)

var variantFunctions = library{
	"parse_json":     parsingJSON(false),
	"try_parse_json": parsingJSON(true),
	":": {2, 2, func(b *binder, args []*node) (*node, error) {
		if args[0].typ.Kind != types.Variant {
			return nil, errNot("a VARIANT", args[0])
		}
		return gettingVariant(false).bind(b, args)
	}},
	"variant_get":     gettingVariant(false),
	"try_variant_get": gettingVariant(true),
	"is_variant_null": exactly(types.Variant, function{1, 1, func(_ *binder, args []*node) (*node, error) {
		return perCell(0, boolean, args, func(args []cell, out output) error {
			if args[0].isNull() {
				return out.put(types.BoolValue(false))
			}
			v, err := args[0].variant()
			return errors.Join(err, out.put(types.BoolValue(err == nil && v.Kind() == variant.Null)))
		}), nil
	}}),
}

func (c cell) variant() (variant.Value, error) {
	return variant.Open(c.part(0, 0).value().Text, c.part(1, 0).value().Text)
}

func appendVariant(out *columnar.Builder, metadata, value string) {
	out.Children[0].Append(types.TextValue(metadata))
	out.Children[1].Append(types.TextValue(value))
	out.EndNested()
}

func parsingJSON(nullOnFailure bool) function {
	return exactly(aString, function{1, 1, func(_ *binder, args []*node) (*node, error) {
		return perCell(1, variantType, args, func(args []cell, out output) error {
			metadata, value, err := new(variant.Builder).FromJSON(args[0].value().Text)
			if err != nil && nullOnFailure {
				return out.null()
			}
			if err != nil {
				return err
			}
			appendVariant(out.Builder, metadata, value)
			return out.spend(len(metadata) + len(value))
		}), nil
	}})
}

func gettingVariant(nullOnFailure bool) function {
	return exactly(types.Variant, function{3, 3, func(b *binder, args []*node) (*node, error) {
		if args[2].op != opConstant || args[1].typ.Kind != aString && args[1].typ.Kind != types.Void {
			return nil, errors.New("expected a path and a constant type, both as strings")
		}
		t, err := parseType(args[2].value.Text)
		if err != nil {
			return nil, err
		}
		if variantCast(variantType, t, nil, false) == nil {
			return nil, errors.New("a VARIANT cannot be cast to " + t.String())
		}
		compile, err := prepared(b, args[1], parsePath)
		if err != nil {
			return nil, err
		}
		reader := variantReader{b.zone(), nullOnFailure}
		return perCell(2, t, args[:2], func(args []cell, out output) error {
			steps, pathErr := compile(args[1].value().Text, out.allowance)
			v, err := args[0].variant()
			if err = errors.Join(pathErr, err, out.spend(args[0].size()/8)); err != nil {
				return err
			}
			if v, found := follow(v, steps); found {
				return reader.read(v, out.Builder)
			}
			return out.null()
		}), nil
	}}).optional(textConstant("variant"))
}

func parseType(ddl string) (*types.Type, error) {
	p, err := newParser(ddl, Env{})
	if err != nil {
		return nil, err
	}
	t := p.dataType()
	if p.peek().kind != endToken {
		p.unexpected("the end of the type")
	}
	return t, p.err
}

func follow(v variant.Value, steps []pathStep) (_ variant.Value, found bool) {
	for _, step := range steps {
		if found = v.Kind() == variant.Array && step.index >= 0 && step.index < v.Len(); found {
			_, v = v.At(step.index)
		} else if v.Kind() == variant.Object && step.index < 0 {
			v, found = v.Member(step.key)
		}
		if !found {
			return v, false
		}
	}
	return v, true
}

// variantCast converts to or from a variant. It is nil if Spark has no such cast.
func variantCast(from, to *types.Type, zone *time.Location, nullOnFailure bool) ArrayFunc {
	if from.Kind == types.Variant {
		if !hasTextKeys(to) || to.Contains(types.Void) {
			return nil
		}
		return eachCell(from, to, func(c cell, out *columnar.Builder) error {
			v, err := c.variant()
			if err != nil {
				return err
			}
			return variantReader{zone, nullOnFailure}.read(v, out)
		})
	}
	if from.Contains(types.Struct) || from.Contains(types.Map) || from.Contains(types.Variant) || from.Contains(types.Void) {
		return nil
	}
	return eachCell(from, to, func(c cell, out *columnar.Builder) error {
		var b variant.Builder
		encodeVariant(c, &b)
		metadata, value := b.Finish()
		appendVariant(out, metadata, value)
		return nil
	})
}

func encodeVariant(c cell, b *variant.Builder) {
	if c.isNull() || c.Type.Kind != types.Array {
		b.AppendScalar(c.Type, c.value())
		return
	}
	mark := b.Begin()
	for _, element := range c.parts(0) {
		b.Element()
		encodeVariant(element, b)
	}
	b.EndArray(mark)
}

type variantReader struct {
	zone          *time.Location
	nullOnFailure bool
}

// read adds a variant to out, as a value of out's type.
func (r variantReader) read(v variant.Value, out *columnar.Builder) error {
	switch to, kind := out.Type, v.Kind(); {
	case to.Kind == types.Variant:
		// With the dictionary of the whole, the parts of a wide object would take its size squared.
		var b variant.Builder
		if err := b.AppendValue(v); err != nil {
			return err
		}
		metadata, value := b.Finish()
		appendVariant(out, metadata, value)
		return nil
	case kind == variant.Null:
		out.AppendNull()
		return nil
	case !to.Kind.IsContainer():
		if result, ok := r.scalar(v, to); ok {
			out.Append(result)
			return nil
		}
	case kind == variant.Array && to.Kind == types.Array, kind == variant.Object && to.Kind != types.Array:
		return r.readParts(v, out)
	}
	if out.AppendNull(); r.nullOnFailure {
		return nil
	}
	return errs.New(errs.ErrInvalid, "the VARIANT %s cannot be cast to %s", literal.Quote(string(v.AppendJSON(nil, r.zone))), out.Type)
}

func (r variantReader) readParts(v variant.Value, out *columnar.Builder) error {
	defer out.EndNested()
	for i := range v.Len() {
		name, item := v.At(i)
		child := 0
		switch out.Type.Kind {
		case types.Map:
			out.Children[0].Append(types.TextValue(name))
			child = 1
		case types.Struct:
			child = slices.IndexFunc(out.Type.Fields, func(f types.Field) bool { return f.Name == name })
			if child < 0 || out.Children[child].Len() > out.Len() {
				continue
			}
		}
		if err := r.read(item, out.Children[child]); err != nil {
			return err
		}
	}
	return nil
}

func (r variantReader) scalar(v variant.Value, to *types.Type) (types.Value, bool) {
	from, value := v.Scalar()
	if from == nil || from.Kind == types.Decimal && to.Kind == aString { // JSON drops a decimal's last zeros, as Spark does
		return types.TextValue(strings.Trim(string(v.AppendJSON(nil, r.zone)), `"`)), to.Kind == aString
	}
	convert := valueCast(from, to, r.zone)
	if convert == nil {
		return value, false
	}
	result, err := convert(value)
	return result, err == nil && result.Valid
}
