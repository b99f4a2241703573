package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/types"
)

type variable struct {
	name string
	node *node
}

// lambda binds a body that follows some arguments of a function.
func (b *binder) lambda(s *syntax, before []*node, function string) (*node, error) {
	variables, least, err := lambdaVariables(function, before)
	if err != nil {
		return nil, b.errorAt(s, err)
	}
	if count := len(s.variables); count < least || count > len(variables) || count == 2 && strings.EqualFold(s.variables[0], s.variables[1]) {
		return nil, b.errorAt(s, fmt.Errorf("the lambda of %s cannot take the variables %s", function, strings.Join(s.variables, " and ")))
	}
	outer := b.variables
	defer func() { b.variables = outer }()
	for i, name := range s.variables {
		place, t := len(b.variables), variables[i]
		b.variables = append(b.variables, variable{name, &node{op: opVariable, typ: t, column: place, eval: func(s scope) (arrow.Array, error) {
			return s.variables[place], nil
		}}})
	}
	body, err := b.bind(s.args[0])
	if err != nil {
		return nil, err
	}
	if body.isInterval() {
		return nil, b.errorAt(s, errIntervalUse)
	}
	return &node{op: opLambda, typ: body.typ, args: []*node{body}, column: len(outer)}, nil
}

// closure evaluates a lambda's body with each element of an array, or entry of a map, as a row.
type closure struct {
	list, body  *node
	outer       int     // how many variables the lambdas around it have
	captured    []*node // the columns and outer variables that the body reads
	takesFields bool    // the variables are the fields of each element
}

func (b *binder) closure(list, lambda *node, isTest bool) (c closure, err error) {
	if lambda.op != opLambda {
		return c, errNot("a lambda, such as x -> x > 0", lambda)
	}
	c = closure{list: list, body: lambda.args[0], outer: lambda.column}
	if isTest {
		if err := checkKinds(aBool, c.body); err != nil {
			return c, err
		}
		if c.body, err = b.expect(c.body, aBool); err != nil {
			return c, err
		}
	}
	seen := map[*node]bool{}
	var visit func(n *node)
	visit = func(n *node) {
		if seen[n] {
			return
		}
		seen[n] = true
		isInput := n.op == opColumn && len(n.args) == 0 || n.op == opVariable && n.column < c.outer
		if isInput && !slices.ContainsFunc(c.captured, func(other *node) bool { return other.op == n.op && other.column == n.column }) {
			c.captured = append(c.captured, n)
		}
		for _, arg := range n.args {
			visit(arg)
		}
	}
	visit(c.body)
	return c, nil
}

// enter returns the scope of a list's elements, and the offsets of each row's among them.
func (c closure) enter(s scope, list arrow.Array) (inner scope, offsets []int32, err error) {
	children, offsets, live := columnar.Inside(list, s.live.And(columnar.ValidityOf(list)))
	count := children[0].Len()
	if err := s.spend(count * (32 + c.body.tally().operations)); err != nil {
		return inner, nil, err
	}
	indexes, owners := make([]int32, count), make(columnar.Runs, count)
	for row := range s.Rows {
		for at := offsets[row]; at < offsets[row+1]; at++ {
			indexes[at], owners[at] = at-offsets[row], columnar.Run{Start: int32(row), Count: 1}
		}
	}
	if element := elementType(c.list); c.takesFields {
		children = []arrow.Array{columnar.Field(element, children[0], 0), columnar.Field(element, children[0], 1)}
	}
	inner, err = c.pick(s, owners)
	inner.live, inner.variables = live, append(append(inner.variables, children...), columnar.FromValues(types.Of(anInt), indexes, nil))
	return inner, offsets, err
}

// pick returns a scope of some rows, which may repeat, with what the body captures but not yet its own variables.
func (c closure) pick(s scope, rows columnar.Runs) (inner scope, err error) {
	inner = scope{
		Batch: columnar.Batch{Rows: rows.Rows(), Columns: make([]arrow.Array, len(s.Columns))}, allowance: s.allowance,
		variables: make([]arrow.Array, c.outer),
	}
	for _, input := range c.captured {
		from, to := s.Columns, inner.Columns
		if input.op == opVariable {
			from, to = s.variables, inner.variables
		}
		if to[input.column], err = gather(input.typ, from[input.column], rows, s.allowance); err != nil {
			return inner, err
		}
	}
	return inner, nil
}

func gather(t *types.Type, values arrow.Array, rows columnar.Runs, a *allowance) (arrow.Array, error) {
	view := columnar.ViewOf(t, values)
	for _, run := range rows {
		if err := a.spend(view.SizeOfRows(int(run.Start), int(run.Start+run.Count))); err != nil {
			return nil, err
		}
	}
	return columnar.Gather(t, []arrow.Array{values}, rows)
}

type elementsFunc func(inner scope, offsets []int32) (arrow.Array, error)

func (c closure) all(inner scope, _ []int32) (arrow.Array, error) { return c.body.evalRows(inner) }

// node applies the body with each, and then combines a row's list with the list of its results.
func (c closure) node(t *types.Type, each elementsFunc, combine func(list, results cell, out output) error) *node {
	resultsType := types.ArrayOf(c.body.typ, true)
	return &node{typ: t, args: []*node{c.list, c.body}, eval: func(s scope) (arrow.Array, error) {
		list, err := c.list.evalRows(s)
		if err != nil {
			return nil, err
		}
		inner, offsets, err := c.enter(s, list)
		results := columnar.Nulls(c.body.typ, 0)
		if err == nil && inner.Rows > 0 {
			results, err = each(inner, offsets)
		}
		if err != nil {
			return nil, err
		}
		lists := columnar.ViewOf(c.list.typ, list)
		grouped := columnar.ViewOf(resultsType, columnar.FromChildren(resultsType, s.Rows, offsets, []arrow.Array{results}, nil))
		out := output{columnar.NewBuilder(t), s.allowance}
		for row := range s.Rows {
			if !s.live.At(row) || !lists.Valid.At(row) {
				out.AppendNull()
			} else if err := combine(cell{lists, row}, cell{grouped, row}, out); err != nil {
				return nil, err
			}
		}
		return out.Finish()
	}}
}
