package expr

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// checkFunctions look into an expression's types and values rather than compute with them.
var checkFunctions = library{
	"typeof":      {1, 1, func(_ *binder, args []*node) (*node, error) { return textConstant(typeName(args[0].typ)), nil }},
	"raise_error": {1, 2, bindRaiseError},
	"assert_true": function{2, 2, bindAssertTrue}.optional(textConstant("the condition of assert_true is not true")),
}

// typeName spells a type as Spark's catalog does.
func typeName(t *types.Type) string {
	if !t.Kind.IsContainer() {
		return strings.ToLower((&types.Type{Kind: t.Kind, Precision: t.Precision, Scale: t.Scale}).String())
	}
	parts := make([]string, len(t.Fields))
	for i, f := range t.Fields {
		if parts[i] = typeName(f.Type); t.Kind == types.Struct {
			parts[i] = f.Name + ":" + parts[i]
		}
	}
	return fmt.Sprintf("%s<%s>", map[types.Kind]string{types.Struct: "struct", types.Array: "array", types.Map: "map"}[t.Kind], strings.Join(parts, ","))
}

func bindRaiseError(b *binder, args []*node) (*node, error) {
	if len(args) > 1 {
		return nil, errs.New(errs.ErrUnsupported, "raise_error is not supported with an error class and parameters; give it a message")
	}
	args, err := b.expectAll(args, aString)
	if err != nil {
		return nil, err
	}
	return perCell(0, types.Of(types.Void), args, func(args []cell, _ output) error {
		return errs.New(errs.ErrInvalid, "%s", cmp.Or(args[0].value().Text, "an error was raised without a message"))
	}), nil
}

func bindAssertTrue(b *binder, args []*node) (*node, error) {
	failure, err := bindRaiseError(b, args[1:])
	if err != nil {
		return nil, err
	}
	return bindCase(b, []*node{args[0], nullConstant(failure.typ), failure})
}
