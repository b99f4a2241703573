package expr

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/types"
)

// Step is the outermost operation of an expression, whose operands another engine may compute.
type Step struct {
	// Expr reads a column for each of the inputs.
	*Expr
	Inputs []*Syntax
	// Shape is the same for steps that do the same to their inputs.
	Shape string
}

// Operand says what is known of a part of an expression. If nothing is, the part belongs to the step.
type Operand struct {
	// Type is set for an input.
	Type *types.Type
	// Expr is set for a constant, or for anything else that has been compiled.
	Expr *Expr
}

// BindStep types an operation in a text. Within a lambda it asks only about the parts that use none of its variables.
func BindStep(s *Syntax, text string, env Env, know func(*Syntax) (Operand, error)) (*Step, error) {
	step, inputs, given := &Step{}, types.StructOf(), map[*syntax]*node{}
	b := &binder{source: source(text), schema: types.StructOf(), env: env, bound: map[*syntax]*node{}}
	b.outside = func(part *syntax) (*node, error) {
		if part.form == lambdaForm || len(b.variables) > 0 && b.usesVariable(part) {
			return nil, nil
		}
		operand, err := know(part)
		if operand.Expr != nil {
			given[part] = operand.Expr.root
		} else if operand.Type != nil {
			step.Inputs, inputs.Fields = append(step.Inputs, part), append(inputs.Fields, types.Column(strconv.Itoa(len(step.Inputs)), operand.Type))
			given[part] = columnNode(inputs, len(inputs.Fields)-1)
		}
		return given[part], err
	}
	root, err := b.bind(s)
	if err != nil {
		return nil, err
	}
	if step.Expr = newExpr("", root); root.op != opConstant {
		step.Shape = string(appendShape([]byte(root.typ.String()), s, given))
	}
	return step, nil
}

func (b *binder) usesVariable(s *syntax) bool {
	return s.form == columnForm && b.variable(s.name) != nil || slices.ContainsFunc(s.args, b.usesVariable)
}

func appendShape(dst []byte, s *syntax, given map[*syntax]*node) []byte {
	n := cmp.Or(given[s], s.value)
	switch {
	case n == nil:
		dst = fmt.Appendf(dst, "%d%q%q(", s.form, strings.ToLower(s.name), s.variables)
		for _, arg := range s.args {
			dst = append(appendShape(dst, arg, given), ',')
		}
		if s.typ != nil {
			dst = append(dst, s.typ.String()...)
		}
		return append(dst, ')')
	case n.op == opConstant:
		value, _ := n.eval(scope{})
		return fmt.Appendf(dst, "%s %v %d %q", n.typ, n.isLiteral, n.interval, columnar.ViewOf(n.typ, value).AppendKey(nil, 0, columnar.Identical))
	}
	return fmt.Appendf(dst, "$%d %s", n.column, n.typ)
}

// Constant returns the one value of an expression that has been computed already, or nil.
func (e *Expr) Constant() arrow.Array {
	if e.root.op != opConstant {
		return nil
	}
	value, _ := e.root.eval(scope{})
	return value
}

// Interval reports whether a step's BIGINT stands for an interval, and whether it counts months rather than microseconds.
func (e *Expr) Interval() (is, months bool) {
	return e.root.isInterval(), e.root.interval == monthInterval
}

// Evaluate computes an expression that reads no column.
func Evaluate(s *Syntax, text string, env Env) (*types.Type, arrow.Array, error) {
	b := &binder{source: source(text), schema: types.StructOf(), env: env, bound: map[*syntax]*node{}}
	root, err := b.bind(s)
	if err != nil {
		return nil, nil, err
	}
	value, err := newExpr("", root).Eval(columnar.Batch{Rows: 1})
	if err != nil {
		return nil, nil, b.errorAt(s, err)
	}
	return root.typ, value, nil
}
