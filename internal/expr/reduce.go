package expr

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/types"
)

// reduction folds each row's array into a total.
type reduction struct {
	closure
	start *node
}

func bindAggregate(b *binder, args []*node) (*node, error) {
	c, err := b.closure(args[0], args[2], false)
	if err != nil {
		return nil, err
	}
	t := args[1].typ.AsNullable()
	if c.body.typ.Kind != types.Void && !types.SameLayout(t, c.body.typ) {
		return nil, fmt.Errorf("the total starts as a %s, but the lambda gives a %s; cast one of them", t, c.body.typ)
	}
	r := reduction{closure: c}
	if r.start, err = b.cast(args[1], t, false); err != nil {
		return nil, err
	}
	if r.body, err = b.cast(c.body, t, false); err != nil {
		return nil, err
	}
	n := &node{typ: t, args: []*node{r.list, r.start, r.body}, eval: func(s scope) (arrow.Array, error) {
		totals, _, err := r.totals(s)
		return totals, err
	}}
	if len(args) == 3 {
		return n, nil
	}
	finish, err := b.closure(args[0], args[3], false)
	if err != nil {
		return nil, err
	}
	return &node{typ: finish.body.typ, args: append(n.args, finish.body), eval: func(s scope) (arrow.Array, error) {
		totals, live, err := r.totals(s)
		if err != nil {
			return nil, err
		}
		s.live, s.variables = live, append(slices.Clip(s.variables[:c.outer]), totals)
		results, err := finish.body.evalRows(s)
		if err != nil {
			return nil, err
		}
		return eachCell(finish.body.typ, finish.body.typ, func(c cell, out *columnar.Builder) error {
			return output{out, s.allowance}.copy(c)
		})(results, live)
	}}, nil
}

// totals also returns the rows that matter and have an array.
func (r reduction) totals(s scope) (arrow.Array, columnar.Validity, error) {
	list, err := r.list.evalRows(s)
	if err != nil {
		return nil, nil, err
	}
	s = s.only(columnar.ValidityOf(list))
	starts, err := r.start.evalRows(s)
	if err != nil {
		return nil, nil, err
	}
	finals, err := r.run(s, list, starts)
	if err != nil {
		return nil, nil, err
	}
	totals, err := collect(r.start.typ, finals, s.allowance)
	return totals, s.live, err
}

// run takes one position of all the arrays at a time. A row leaves when its array ends, so a long one does not hold up the others.
func (r reduction) run(s scope, list, totals arrow.Array) (finals []cell, err error) {
	finals, elements, offsets := make([]cell, s.Rows), columnar.Children(list), columnar.Offsets(list)
	rows := make([]int, s.Rows) // of the batch, for each row of s
	for i := range rows {
		rows[i] = i
	}
	for position := int32(0); ; position++ {
		var staying, next columnar.Runs
		view, kept := columnar.ViewOf(r.start.typ, totals), rows[:0]
		for i, row := range rows {
			switch at := offsets[row] + position; {
			case !s.live.At(i):
			case at < offsets[row+1]:
				kept, staying, next = append(kept, row), staying.Add(0, i, 1), next.Add(0, int(at), 1)
			default:
				finals[row] = cell{view, i}
			}
		}
		if rows = kept; len(rows) == 0 {
			return finals, nil
		}
		if position == 0 || len(rows) < s.Rows {
			if s, err = r.pick(s, staying); err != nil {
				return nil, err
			}
			if totals, err = gather(r.start.typ, totals, staying, s.allowance); err != nil {
				return nil, err
			}
		}
		element, err := columnar.Gather(elementType(r.list), elements, next)
		if err != nil {
			return nil, err
		}
		s.variables = append(s.variables[:r.outer], totals, element)
		if err := s.work(r.cost(s)); err != nil {
			return nil, err
		}
		if totals, err = r.body.evalRows(s); err != nil {
			return nil, err
		}
	}
}

// cost is the steps of one position. The body may search all that it can see.
func (r reduction) cost(s scope) int {
	steps := (s.Rows + 64) * (1 + r.body.tally().operations)
	for _, a := range slices.Concat(s.Columns, s.variables) {
		if a != nil {
			steps += 4 * int(columnar.SizeOf(a))
		}
	}
	return steps
}
