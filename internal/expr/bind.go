package expr

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"unicode"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/structs"
	"github.com/tarn/tarn/internal/types"
)

// binder resolves names and types.
type binder struct {
	source source
	schema *types.Type
	env    Env
	bound  map[*syntax]*node // the subject of a CASE appears in every branch
}

func (b *binder) bind(s *syntax) (n *node, err error) {
	if n = b.bound[s]; n != nil {
		return n, nil
	}
	args := make([]*node, len(s.args))
	for i, arg := range s.args {
		if args[i], err = b.bind(arg); err != nil {
			return nil, err
		}
	}
	if n, err = b.resolve(s, args); err != nil {
		class := errs.ErrInvalid
		if errors.Is(err, errs.ErrSchema) || errors.Is(err, errs.ErrUnsupported) {
			class = err
		}
		return nil, b.source.errorAt(class, s.at, "%w", err)
	}
	b.bound[s] = n
	return n, nil
}

func (b *binder) resolve(s *syntax, args []*node) (*node, error) {
	switch s.form {
	case constantForm:
		return s.value, nil
	case argumentForm:
		t, value, err := structs.EncodeValue(b.env.Args[s.index])
		if err != nil {
			return nil, fmt.Errorf("argument %d: %w", s.index+1, err)
		}
		n := arrayConstant(t, value)
		n.isArgument = true
		return n, nil
	case columnForm:
		column, err := b.schema.Find(s.name)
		if err != nil {
			return nil, err
		}
		return columnNode(b.schema, column), nil
	case fieldForm:
		return b.field(args[0], s.name)
	case castForm:
		return b.cast(args[0], s.typ, s.name == "try_cast")
	}
	f, known := functions[s.name]
	if !known {
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(functions)), func(name string) bool { return !unicode.IsLetter(rune(name[0])) })
		hint := ""
		if near := errs.Nearest(s.name, names); near != "" {
			hint = errs.Suggest(s.name, []string{near})
		}
		return nil, errs.New(errs.ErrUnsupported, "the function %s is not supported%s", s.name, hint)
	}
	if len(args) < f.least || len(args) > f.most {
		return nil, fmt.Errorf("%s cannot take %d arguments", s.name, len(args))
	}
	return f.bind(b, args)
}
