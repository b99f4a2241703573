package expr

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/structs"
	"github.com/tarn/tarn/internal/types"
)

// Syntax is an expression before its names and types are resolved.
type Syntax = syntax

// At returns its offset, which for an operator is that of the symbol.
func (s *Syntax) At() int { return s.at }

// Args returns its operands.
func (s *Syntax) Args() []*Syntax { return s.args }

// Function returns the name of its operator or function in lower case, or "".
func (s *Syntax) Function() string {
	if s.form == callForm || s.form == castForm {
		return s.name
	}
	return ""
}

// Field returns the name that follows a dot, or "".
func (s *Syntax) Field() string {
	if s.form == fieldForm {
		return s.name
	}
	return ""
}

// Path returns the names of a.b.c, or nil if it is anything else.
func (s *Syntax) Path() (names []string) {
	for ; s.form == fieldForm; s = s.args[0] {
		names = append(names, s.name)
	}
	if s.form != columnForm {
		return nil
	}
	names = append(names, s.name)
	slices.Reverse(names)
	return names
}

// Ordinal returns the value of an INT literal.
func (s *Syntax) Ordinal() (int, bool) {
	if s.form != constantForm || s.value.isArgument || s.value.typ.Kind != anInt {
		return 0, false
	}
	return int(s.value.value.Int), true
}

// CastType returns what a cast is to, or nil.
func (s *Syntax) CastType() *types.Type { return s.typ }

// IsLambda reports whether it is one.
func (s *Syntax) IsLambda() bool { return s.form == lambdaForm }

// Binds reports whether a lambda has a variable of this name.
func (s *Syntax) Binds(name string) bool {
	return slices.ContainsFunc(s.variables, func(v string) bool { return strings.EqualFold(v, name) })
}

// Extra returns what NewExtra was given, or nil.
func (s *Syntax) Extra() any { return s.extra }

// NewExtra wraps a part that only the statement's own rules know.
func NewExtra(extra any, at int) *Syntax { return &syntax{form: extraForm, extra: extra, at: at} }

// NewCall makes the call of an operator or function.
func NewCall(name string, at int, args ...*Syntax) *Syntax { return call(name, at, args...) }

// NewCast makes a CAST.
func NewCast(value *Syntax, to *types.Type, at int) *Syntax {
	return &syntax{form: castForm, name: "cast", typ: to, args: []*syntax{value}, at: at}
}

// NewName makes the name of a column.
func NewName(name string, at int) *Syntax { return &syntax{form: columnForm, name: name, at: at} }

// NewField makes value.name.
func NewField(value *Syntax, name string, at int) *Syntax {
	return &syntax{form: fieldForm, name: name, args: []*syntax{value}, at: at}
}

// NewArgument makes a constant of a Go value.
func NewArgument(value any, at int) (*Syntax, error) {
	t, a, err := structs.EncodeValue(value)
	if err != nil {
		return nil, err
	}
	n := arrayConstant(t, a)
	n.isArgument = true
	return constantSyntax(n, at), nil
}

// NewConstant makes a constant of an array with one value.
func NewConstant(t *types.Type, value arrow.Array, at int) *Syntax {
	return constantSyntax(arrayConstant(t, value), at)
}

// IsFunction reports whether a name in lower case can be called.
func IsFunction(name string) bool {
	_, known := functions[name]
	return known || name == "struct" || name == "cast" || name == "try_cast"
}

// WiderType returns the type in which two types meet under Spark's ANSI rules, or nil.
func WiderType(a, b *types.Type) *types.Type { return widerType(a, b) }
