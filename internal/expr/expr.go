// Package expr compiles Spark SQL row expressions, with Spark's meaning in ANSI
// mode. One typed tree both evaluates on Arrow batches and decides which files
// and row groups cannot match.
package expr

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// Env is what an expression depends on besides its rows.
type Env struct {
	// Zone is the session's time zone. Nil is UTC.
	Zone *time.Location
	// Args are the values of the ? markers, in order.
	Args []any
	// Now is what current_timestamp and its kin return, for the life of the expression. Zero is the time of Compile.
	Now time.Time
	// Relations, if set, divide the schema's columns among tables whose names may qualify them.
	Relations []Relation
}

// Expr is a compiled expression. It is safe for concurrent use.
type Expr struct {
	text    string
	root    *node
	columns []int
	refs    []protocol.ColumnRef
	// slots gives each node that reads a column its place in refs.
	slots      map[*node]int
	readsClock bool
}

// Compile parses and types an expression over a schema.
func Compile(text string, schema *types.Type, env Env) (*Expr, error) {
	p, err := newParser(text, env)
	if err != nil {
		return nil, err
	}
	tree := p.expression()
	if p.peek().kind != endToken {
		p.unexpected("an operator")
	}
	if p.err != nil {
		return nil, p.err
	}
	if p.arguments != len(env.Args) {
		return nil, errs.New(errs.ErrInvalid, "%q has %d ? markers, but %d arguments were given", text, p.arguments, len(env.Args))
	}
	b := binder{source: p.source, schema: schema, env: env, bound: map[*syntax]*node{}}
	root, err := b.bind(tree)
	if err != nil {
		return nil, err
	}
	e := newExpr(text, root)
	e.readsClock = b.readsClock
	return e, nil
}

// Condition compiles an expression that must be a boolean.
func Condition(text string, schema *types.Type, env Env) (*Expr, error) {
	e, err := Compile(text, schema, env)
	if err != nil {
		return nil, err
	}
	switch t := e.Type(); t.Kind {
	case types.Boolean:
		return e, nil
	case types.Void:
		return newExpr(text, nullConstant(boolean)), nil
	default:
		return nil, errs.New(errs.ErrInvalid, "%q is a %s, not a condition", text, t)
	}
}

func newExpr(text string, root *node) *Expr {
	e := &Expr{text: text, root: root, slots: map[*node]int{}}
	root.tally() // now, so that later calls only read
	seen := map[*node]bool{}
	var visit func(n *node)
	visit = func(n *node) {
		if seen[n] {
			return
		}
		if seen[n] = true; n.op != opColumn {
			for _, arg := range n.args {
				visit(arg)
			}
			return
		}
		slot := slices.IndexFunc(e.refs, func(ref protocol.ColumnRef) bool { return slices.Equal(ref.Path, n.path) })
		if slot < 0 {
			slot, e.refs = len(e.refs), append(e.refs, protocol.ColumnRef{Path: n.path, Type: n.typ})
		}
		if e.slots[n] = slot; !slices.Contains(e.columns, n.column) {
			e.columns = append(e.columns, n.column)
		}
	}
	visit(root)
	return e
}

func (e *Expr) String() string { return e.text }

// Type is the type of the result.
func (e *Expr) Type() *types.Type { return e.root.typ }

// Deterministic reports whether equal rows always give equal results, which random values and the current time rule out.
func (e *Expr) Deterministic() bool { return !e.readsClock && !e.IsRandom() }

// IsRandom reports whether it draws a value for each row.
func (e *Expr) IsRandom() bool { return e.root.tally().randomDraws > 0 }

// Columns returns the positions in the schema of the columns that e, which may be nil, reads.
func (e *Expr) Columns() []int {
	if e == nil {
		return nil
	}
	return slices.Clip(e.columns)
}

// Eval returns a value for each row. The batch has the schema's columns, of which those that e does not read may be nil.
func (e *Expr) Eval(b columnar.Batch) (arrow.Array, error) {
	if b.Rows == 0 {
		return columnar.Nulls(e.Type(), 0), nil
	}
	result, err := e.root.evalRows(scope{Batch: b, allowance: allowanceFor(b, e.columns)})
	if err != nil && e.text != "" {
		return nil, fmt.Errorf("evaluating %q: %w", e.text, err)
	}
	return result, err
}

// Matches reports for each row whether a condition is true, rather than false or NULL. A nil one always is.
func (e *Expr) Matches(b columnar.Batch) ([]bool, error) {
	if e == nil {
		return columnar.Validity(nil).Filled(b.Rows), nil
	}
	result, err := e.Eval(b)
	if err != nil {
		return nil, err
	}
	return rowsEqualTo(result, b.Rows, true), nil
}

// Within returns the part of a condition that reads only these columns and that
// every matching row satisfies, or nil if there is none.
func (e *Expr) Within(columns []int) *Expr {
	var kept func(n *node) *node
	kept = func(n *node) *node {
		if n.op == opAnd {
			left, right := kept(n.args[0]), kept(n.args[1])
			if left == nil || right == nil {
				return cmp.Or(left, right)
			}
			return logical(opAnd, left, right)
		}
		if n.tally().randomDraws > 0 || slices.ContainsFunc(newExpr("", n).columns, func(c int) bool { return !slices.Contains(columns, c) }) {
			return nil
		}
		return n
	}
	if root := kept(e.root); root != nil {
		return newExpr(e.text, root)
	}
	return nil
}
