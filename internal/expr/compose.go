package expr

import (
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// CastTo returns the expression with its result cast to the type of the column that it is for.
func (e *Expr) CastTo(t *types.Type, zone *time.Location) (*Expr, error) {
	root, err := (&binder{env: Env{Zone: zone}}).cast(e.root, t.AsNullable(), false)
	if err != nil {
		return nil, errs.New(errs.ErrSchema, "%q: %w", e.text, err)
	}
	cast := *e
	cast.root = root
	return &cast, nil
}

// Column returns the expression that reads a column.
func Column(schema *types.Type, column int) *Expr {
	return newExpr(types.QuoteName(schema.Fields[column].Name), columnNode(schema, column))
}

// Then returns the expression with its result converted.
func (e *Expr) Then(t *types.Type, convert ArrayFunc) *Expr {
	converted := *e
	converted.root = &node{typ: t, args: []*node{e.root}, eval: func(s scope) (arrow.Array, error) {
		a, err := e.root.evalRows(s)
		if err != nil {
			return nil, err
		}
		return convert(a, s.live)
	}}
	converted.root.tally()
	return &converted
}

// Cast returns what CAST does to an array, or nil if there is no such cast.
func Cast(from, to *types.Type, zone *time.Location) ArrayFunc {
	return arrayCast(from, to, zone, false)
}

// And returns the conjunction of some conditions. Nil stands for one that is always true.
func And(conditions ...*Expr) *Expr {
	return combined(opAnd, " AND ", slices.DeleteFunc(slices.Clone(conditions), func(c *Expr) bool { return c == nil }))
}

// Or is And for the disjunction of one or more.
func Or(conditions ...*Expr) *Expr {
	if slices.Contains(conditions, nil) {
		return nil
	}
	return combined(opOr, " OR ", conditions)
}

func combined(which op, word string, conditions []*Expr) *Expr {
	var terms []*node
	var texts []string
	for _, c := range conditions {
		terms, texts = append(terms, c.root), append(texts, c.text)
	}
	if terms == nil {
		return nil
	}
	return newExpr(strings.Join(slices.Compact(texts), word), joined(which, terms))
}
