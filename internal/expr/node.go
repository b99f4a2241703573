package expr

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/types"
)

// op tells apart the nodes that skipping understands.
type op uint8

const (
	opOther op = iota
	opConstant
	opColumn   // or a field of one, inside nothing but structs
	opVariable // of a lambda; column is its place in scope.variables
	opLambda   // whose one argument is its body
	opAnd
	opOr
	opNot
	opIsNull
	opCompare
	opNullSafeEqual
	opIn
	opPrefix   // true only of strings that start with value
	opMonotone // keeps order and nulls, and maps single values with apply
)

// node is a typed expression.
type node struct {
	op   op
	typ  *types.Type
	args []*node
	// eval returns a value for each row or, if they are all the same, just one.
	eval func(scope) (arrow.Array, error)

	isArgument bool
	isLiteral  bool // written as a constant, rather than computed from some
	isRandom   bool
	interval   intervalKind
	total      tally
	column     int
	path       []string
	value      types.Value
	accepts    orders
	set        valueSet
	apply      valueFunc
}

// scope is the rows being evaluated.
type scope struct {
	columnar.Batch
	// live marks the rows whose result matters. Others, such as those that took
	// another branch of a CASE, may get any value and must raise no error.
	live      columnar.Validity
	variables []arrow.Array
	*allowance
}

func (s scope) only(rows columnar.Validity) scope {
	s.live = s.live.And(rows)
	return s
}

func (s scope) anyLive() bool { return s.live == nil || slices.Contains(s.live, true) }

var boolean = types.Of(types.Boolean)

// evalRows is eval with a value for each row.
func (n *node) evalRows(s scope) (arrow.Array, error) {
	a, err := n.eval(s)
	if err != nil || a.Len() == s.Rows {
		return a, err
	}
	if n.typ.Kind.IsText() || n.typ.Kind.IsNested() {
		if err := s.spend(s.Rows * int(columnar.SizeOf(a))); err != nil {
			return nil, err
		}
	}
	return columnar.Repeat(n.typ, a, s.Rows)
}

// stride is what an index is masked with to read an array that may hold just one value.
func stride(length int) int {
	if length == 1 {
		return 0
	}
	return -1
}

func validityOf(a arrow.Array, rows int) columnar.Validity {
	valid := columnar.ValidityOf(a)
	if valid != nil && len(valid) < rows {
		return make(columnar.Validity, rows)
	}
	return valid
}

func arrayConstant(t *types.Type, a arrow.Array) *node {
	n := &node{op: opConstant, typ: t, eval: func(scope) (arrow.Array, error) { return a, nil }}
	if n.value.Valid = columnar.NullCount(a) == 0; !t.Kind.IsNested() {
		n.value = columnar.ViewOf(t, a).Value(0)
	}
	return n
}

func valueConstant(t *types.Type, v types.Value) *node {
	return arrayConstant(t, columnar.Single(t, v))
}
func nullConstant(t *types.Type) *node { return valueConstant(t, types.Value{}) }
func textConstant(s string) *node      { return valueConstant(types.Of(types.String), types.TextValue(s)) }
func intConstant(v int64) *node        { return valueConstant(types.Of(types.Integer), types.IntValue(v)) }
func boolConstant(v bool) *node        { return valueConstant(boolean, types.BoolValue(v)) }

func (n *node) isNullConstant() bool { return n.op == opConstant && !n.value.Valid }

func columnNode(schema *types.Type, column int) *node {
	f := schema.Fields[column]
	return &node{op: opColumn, typ: f.Type, column: column, path: []string{f.Name}, eval: func(s scope) (arrow.Array, error) {
		return s.Columns[column], nil
	}}
}

// fold computes at once a node whose arguments are all constant. If that fails,
// the error waits for a row that really reaches the node.
func fold(n *node) *node {
	if slices.ContainsFunc(n.args, func(arg *node) bool { return arg.op != opConstant }) {
		return n
	}
	value, err := n.eval(scope{Batch: columnar.Batch{Rows: 1}, allowance: &allowance{left: foldAllowance + 64*len(n.args)}})
	if errors.Is(err, errTooCostly) {
		return n
	}
	if err == nil {
		return arrayConstant(n.typ, value)
	}
	return &node{typ: n.typ, eval: func(s scope) (arrow.Array, error) {
		if s.anyLive() {
			return nil, err
		}
		return columnar.Nulls(n.typ, 1), nil
	}}
}

// marked tells skipping what a node means, unless it has been folded away.
func (n *node) marked(as op, describe func(*node)) *node {
	if len(n.args) > 0 {
		if n.op = as; describe != nil {
			describe(n)
		}
	}
	return n
}
