package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/types"
)

var lambdaFunctions = library{
	"transform": overElements(false, func(_, body *node) *types.Type { return types.ArrayOf(body.typ, true) }, func(_, results cell, out output) error {
		return out.copy(results)
	}),
	"filter": overElements(true, func(list, _ *node) *types.Type { return list.typ }, func(list, results cell, out output) error {
		var kept []cell
		for i, result := range results.parts(0) {
			if result.value().Int != 0 {
				kept = append(kept, list.part(0, i))
			}
		}
		return out.array(kept)
	}),
	"exists": quantifier(true),
	"forall": quantifier(false),
}

type variable struct {
	name string
	node *node
}

// lambda binds a body whose variables are an element of the list and, if there is a second, its index.
func (b *binder) lambda(s *syntax, list *node, function string) (*node, error) {
	switch most := 1 + one(function == "transform" || function == "filter"); {
	case list.typ.Kind != types.Array:
		return nil, b.errorAt(s, errNot("an array before the lambda", list))
	case len(s.variables) > most || len(s.variables) == 2 && strings.EqualFold(s.variables[0], s.variables[1]):
		return nil, b.errorAt(s, fmt.Errorf("the lambda of %s cannot take the variables %s", function, strings.Join(s.variables, " and ")))
	}
	outer := b.variables
	defer func() { b.variables = outer }()
	for i, name := range s.variables {
		place, t := len(b.variables), []*types.Type{elementType(list), types.Of(anInt)}[i]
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

// closure evaluates a lambda's body with each element as a row.
type closure struct {
	list, body *node
	outer      int     // how many variables the lambdas around it have
	captured   []*node // the columns and outer variables that the body reads
}

func (b *binder) closure(args []*node, isTest bool) (c closure, err error) {
	if args[1].op != opLambda {
		return c, errNot("a lambda, such as x -> x > 0", args[1])
	}
	c = closure{list: args[0], body: args[1].args[0], outer: args[1].column}
	if isTest {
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
	inner = scope{
		Batch: columnar.Batch{Rows: count, Columns: make([]arrow.Array, len(s.Columns))}, live: live, allowance: s.allowance,
		variables: append(make([]arrow.Array, c.outer), children[0], columnar.FromValues(types.Of(anInt), indexes, nil)),
	}
	for _, input := range c.captured {
		from, to := s.Columns, inner.Columns
		if input.op == opVariable {
			from, to = s.variables, inner.variables
		}
		view := columnar.ViewOf(input.typ, from[input.column])
		for row := range s.Rows {
			if err := s.spend(view.SizeOfRows(row, row+1) * int(offsets[row+1]-offsets[row])); err != nil {
				return inner, nil, err
			}
		}
		if to[input.column], err = columnar.Gather(input.typ, from[input.column:][:1], owners); err != nil {
			return inner, nil, err
		}
	}
	return inner, offsets, nil
}

type elementsFunc func(inner scope, offsets []int32) (arrow.Array, error)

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

func overElements(isTest bool, result func(list, body *node) *types.Type, combine func(list, results cell, out output) error) function {
	return function{2, 2, func(b *binder, args []*node) (*node, error) {
		c, err := b.closure(args, isTest)
		if err != nil {
			return nil, err
		}
		return c.node(result(c.list, c.body), func(inner scope, _ []int32) (arrow.Array, error) { return c.body.evalRows(inner) }, combine), nil
	}}
}

// quantifier makes exists or forall, whose answer is the decisive value once an element gives that.
func quantifier(decisive bool) function {
	want := types.BoolValue(decisive)
	return function{2, 2, func(b *binder, args []*node) (*node, error) {
		c, err := b.closure(args, true)
		if err != nil {
			return nil, err
		}
		return c.node(boolean, c.until(decisive), func(_, results cell, out output) error {
			answer := types.BoolValue(!decisive)
			for _, result := range results.parts(0) {
				if result.value() == want {
					return out.put(want)
				} else if result.isNull() {
					answer = types.Value{}
				}
			}
			return out.put(answer)
		}), nil
	}}
}

// until raises no error from an element after a decisive one. It tries them all
// at once, and only if that fails goes through them one position at a time.
func (c closure) until(decisive bool) elementsFunc {
	return func(inner scope, offsets []int32) (arrow.Array, error) {
		if results, err := c.body.evalRows(inner); err == nil {
			return results, nil
		}
		values, valid := make([]bool, inner.Rows), make(columnar.Validity, inner.Rows)
		turn := make(columnar.Validity, inner.Rows)
		for row, start := range offsets[:len(offsets)-1] {
			if start < offsets[row+1] {
				turn[start] = inner.live.At(int(start))
			}
		}
		indexes := columnar.Values[int32](inner.variables[c.outer+1])
		for slices.Contains(turn, true) {
			if err := inner.spend((inner.Rows + 256) * (1 + c.body.tally().operations)); err != nil {
				return nil, err
			}
			results, err := c.body.evalRows(inner.only(turn))
			if err != nil {
				return nil, err
			}
			view, next := columnar.ViewOf(boolean, results), make(columnar.Validity, inner.Rows)
			for at := range turn {
				if v := view.Value(at); turn[at] {
					values[at], valid[at] = v.Int != 0, v.Valid
					if at+1 < inner.Rows && indexes[at+1] > 0 {
						next[at+1] = v != types.BoolValue(decisive)
					}
				}
			}
			turn = next
		}
		return columnar.FromBools(values, valid), nil
	}
}
