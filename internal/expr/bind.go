package expr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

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

	// outside, if set, may give the node of a part, which is then not looked into.
	outside func(*syntax) (*node, error)

	depth       int
	variables   []variable // of the lambdas being bound, outermost first
	randomDraws int
	readsClock  bool
	compiled    int // what the constant patterns so far have cost
}

func (b *binder) zone() *time.Location { return cmp.Or(b.env.Zone, time.UTC) }

func (b *binder) bind(s *syntax) (n *node, err error) {
	if n = b.bound[s]; n != nil {
		return n, nil
	}
	if b.outside != nil && b.depth > 0 {
		if n, err = b.outside(s); n != nil || err != nil {
			b.bound[s] = n
			return n, err
		}
	}
	b.depth++
	defer func() { b.depth-- }()
	if b.depth > maxDepth {
		return nil, b.errorAt(s, errTooDeep)
	}
	if _, known := functions[s.name]; s.form == callForm && !known {
		return nil, b.errorAt(s, errUnknownFunction(s.name))
	}
	if r := b.qualifier(s); r != nil {
		if n, err = b.columnOf([]Relation{*r}, s.name); err != nil {
			return nil, b.errorAt(s, err)
		}
		return n, nil
	}
	args, drawsBefore := make([]*node, len(s.args)), b.randomDraws
	for i, arg := range s.args {
		if arg.form == lambdaForm && i > 0 && lambdaFunctions[s.name].bind != nil {
			args[i], err = b.lambda(arg, args[:i], s.name)
		} else {
			args[i], err = b.bind(arg)
		}
		if err != nil {
			return nil, err
		}
	}
	if n, err = b.resolve(s, args); err == nil {
		err = b.check(n, b.randomDraws-drawsBefore)
	}
	if err != nil {
		return nil, b.errorAt(s, err)
	}
	if n.isLiteral && s.form != constantForm && s.form != argumentForm { // such as CAST(1 AS INT)
		computed := *n
		computed.isLiteral, n = false, &computed
	}
	b.bound[s] = n
	return n, nil
}

func (b *binder) errorAt(s *syntax, err error) error {
	class := errs.ErrInvalid
	if errors.Is(err, errs.ErrSchema) || errors.Is(err, errs.ErrUnsupported) {
		class = err
	}
	return b.source.errorAt(class, s.at, "%w", err)
}

func (b *binder) check(n *node, randomCalls int) error {
	switch err := checkSize(n); {
	case err != nil:
		return err
	case b.depth == 1 && n.isInterval() && b.outside == nil:
		return errIntervalUse
	case n.tally().randomDraws > randomCalls:
		return errs.New(errs.ErrUnsupported, "a random value cannot be used here, since it would be drawn twice")
	}
	return nil
}

func (b *binder) resolve(s *syntax, args []*node) (*node, error) {
	if slices.ContainsFunc(args, (*node).isInterval) && (s.form != callForm || s.name != "sequence") {
		return b.onIntervals(s, args)
	}
	switch s.form {
	case constantForm:
		s.value.isLiteral = true
		return s.value, nil
	case argumentForm:
		t, value, err := structs.EncodeValue(b.env.Args[s.index])
		if err != nil {
			return nil, fmt.Errorf("argument %d: %w", s.index+1, err)
		}
		n := arrayConstant(t, value)
		n.isArgument, n.isLiteral = true, true
		return n, nil
	case columnForm:
		return b.column(s.name)
	case fieldForm:
		return b.field(args[0], s.name)
	case castForm:
		return b.cast(args[0], s.typ, s.name == "try_cast")
	case extraForm:
		return nil, errs.New(errs.ErrUnsupported, "only plain values and functions can be used here")
	case lambdaForm:
		return nil, errs.New(errs.ErrUnsupported, "a lambda is not supported here")
	}
	if s.name == "arrays_zip" { // which alone needs to know how its arguments are written
		return zipped(args, zipNames(s.args))
	}
	return b.call(s.name, args...)
}

func (b *binder) variable(name string) *node {
	for _, v := range slices.Backward(b.variables) {
		if strings.EqualFold(v.name, name) {
			return v.node
		}
	}
	return nil
}

func (b *binder) column(name string) (*node, error) {
	if v := b.variable(name); v != nil {
		return v, nil
	}
	if lower := strings.ToLower(name); b.schema.Index(name) < 0 && (lower == "current_date" || lower == "current_timestamp") {
		return b.call(lower)
	}
	if b.env.Relations == nil {
		return b.columnOf([]Relation{{Schema: b.schema}}, name)
	}
	return b.columnOf(b.env.Relations, name)
}

func (b *binder) call(name string, args ...*node) (*node, error) {
	f, known := functions[name]
	if !known {
		return nil, errUnknownFunction(name)
	}
	if len(args) < f.least || len(args) > f.most {
		return nil, fmt.Errorf("%s cannot take %d arguments", name, len(args))
	}
	return f.bind(b, args)
}

func errUnknownFunction(name string) error {
	hint := ""
	if near := errs.Nearest(name, FunctionNames()); near != "" {
		hint = errs.Suggest(name, []string{near})
	}
	return errs.New(errs.ErrUnsupported, "the function %s is not supported%s", name, hint)
}
