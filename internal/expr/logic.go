package expr

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/types"
)

// rowsEqualTo marks the rows where a condition has this value, and so is not NULL.
func rowsEqualTo(condition arrow.Array, rows int, want bool) []bool {
	values, valid := columnar.Bools(condition), columnar.ValidityOf(condition)
	if !want || valid != nil {
		for i, v := range values {
			values[i] = v == want && valid.At(i)
		}
	}
	if len(values) == rows {
		return values
	}
	return slices.Repeat(values, rows)
}

func inverted(flags []bool) []bool {
	out := make([]bool, len(flags))
	for i, flag := range flags {
		out[i] = !flag
	}
	return out
}

// logical makes AND or OR. The right side counts only for rows that the left leaves open.
func logical(which op, left, right *node) *node {
	decisive := which == opOr
	return fold(&node{op: which, typ: boolean, args: []*node{left, right}, eval: func(s scope) (arrow.Array, error) {
		l, err := left.eval(s)
		if err != nil {
			return nil, err
		}
		decided := rowsEqualTo(l, s.Rows, decisive)
		r, err := right.eval(s.only(inverted(decided)))
		if err != nil {
			return nil, err
		}
		values := rowsEqualTo(r, s.Rows, decisive)
		valid := validityOf(l, s.Rows).And(validityOf(r, s.Rows))
		for i := range values {
			settled := decided[i] || values[i]
			if values[i] = settled == decisive; settled && valid != nil {
				valid[i] = true
			}
		}
		return columnar.FromBools(values, valid), nil
	}})
}

func bindLogical(which op) bindFunc {
	return func(b *binder, args []*node) (*node, error) {
		args, err := b.expectAll(args, types.Boolean)
		if err != nil {
			return nil, err
		}
		if which == opNot {
			return not(args[0]), nil
		}
		return logical(which, args[0], args[1]), nil
	}
}

func not(arg *node) *node {
	return strict(boolean, []*node{arg}, func(o operands) (arrow.Array, error) {
		return columnar.FromBools(rowsEqualTo(o.args[0], o.rows, false), o.valid), nil
	}).marked(opNot, nil)
}

func isNull(arg *node) *node {
	return fold(&node{op: opIsNull, typ: boolean, args: []*node{arg}, eval: func(s scope) (arrow.Array, error) {
		a, err := arg.eval(s)
		if err != nil {
			return nil, err
		}
		return columnar.FromBools(inverted(columnar.ValidityOf(a).Filled(a.Len())), nil), nil
	}})
}

// choose makes a node whose rows each come from the first branch that claims
// them. A branch is given the rows still open, and returns its values and claim.
func choose(t *types.Type, args []*node, branches int, branch func(i int, open scope) (arrow.Array, columnar.Validity, error)) *node {
	return fold(&node{typ: t, args: args, eval: func(s scope) (arrow.Array, error) {
		open, source := s.live.Filled(s.Rows), make([]int32, s.Rows)
		results := []arrow.Array{columnar.Nulls(t, 1)}
		for i := 0; i < branches && slices.Contains(open, true); i++ {
			s.live = open
			values, claimed, err := branch(i, s)
			if err != nil {
				return nil, err
			}
			used := false
			for row := range open {
				if open[row] && claimed.At(row) {
					open[row], source[row], used = false, int32(len(results)), true
				}
			}
			if !used {
				continue
			}
			if results = append(results, values); values.Len() == 1 && !t.Kind.IsNumeric() {
				// The gather below repeats it.
				err = s.spend(s.Rows * max(0, int(columnar.SizeOf(values))-foldAllowance/4))
			} else if len(results) > manyArguments {
				err = s.spend(values.Len())
			}
			if err != nil {
				return nil, err
			}
		}
		var runs columnar.Runs
		for row, from := range source {
			runs = runs.Add(int(from), row&stride(results[from].Len()), 1)
		}
		return columnar.Gather(t, results, runs)
	}})
}

// bindCase takes pairs of conditions and results, and then the default.
func bindCase(b *binder, args []*node) (*node, error) {
	var conditions, results []*node
	for pair := range slices.Chunk(args, 2) {
		conditions, results = append(conditions, pair[:len(pair)-1]...), append(results, pair[len(pair)-1])
	}
	if i := slices.IndexFunc(conditions, func(c *node) bool { return c.typ.Kind == types.String }); i >= 0 {
		return nil, errNot("a BOOLEAN", conditions[i])
	}
	conditions, err := b.expectAll(conditions, types.Boolean)
	if err != nil {
		return nil, err
	}
	results, t, err := b.unify(results)
	if err != nil {
		return nil, err
	}
	return choose(t, slices.Concat(conditions, results), len(results), func(i int, open scope) (arrow.Array, columnar.Validity, error) {
		var claimed columnar.Validity
		if i < len(conditions) {
			condition, err := conditions[i].eval(open)
			if err != nil {
				return nil, nil, err
			}
			claimed = rowsEqualTo(condition, open.Rows, true)
		}
		values, err := results[i].eval(open.only(claimed))
		return values, claimed, err
	}), nil
}

// bindCaseWhen is bindCase as written with WHEN, which takes no bare NULL for a condition.
func bindCaseWhen(b *binder, args []*node) (*node, error) {
	for i := 0; i+1 < len(args); i += 2 {
		if args[i].typ.Kind == types.Void {
			return nil, errNot("a BOOLEAN", args[i])
		}
	}
	return bindCase(b, args)
}

func bindCoalesce(b *binder, args []*node) (*node, error) {
	args, t, err := b.unify(args)
	if err != nil {
		return nil, err
	}
	return choose(t, args, len(args), func(i int, open scope) (arrow.Array, columnar.Validity, error) {
		values, err := args[i].eval(open)
		if err != nil {
			return nil, nil, err
		}
		return values, validityOf(values, open.Rows), nil
	}), nil
}

func bindNullIf(b *binder, args []*node) (*node, error) {
	same, err := bindComparison(equal)(b, args)
	if err != nil {
		return nil, err
	}
	return bindCase(b, []*node{same, nullConstant(args[0].typ), args[0]})
}

func bindNvl2(b *binder, args []*node) (*node, error) {
	return bindCase(b, []*node{not(isNull(args[0])), args[1], args[2]})
}

// bindNanvl replaces NaN, and evaluates the replacement only there.
func bindNanvl(b *binder, args []*node) (_ *node, err error) {
	for i, arg := range args {
		if args[i], err = b.expectOneOf(arg, types.Double, types.Float); err != nil {
			return nil, err
		}
	}
	isNaN, err := bindIsNaN(b, args[:1])
	if err != nil {
		return nil, err
	}
	return bindCase(b, []*node{isNaN, args[1], args[0]})
}

// bindIsNaN is false for NULL.
func bindIsNaN(b *binder, args []*node) (*node, error) {
	value, err := b.expect(args[0], types.Double)
	if err != nil {
		return nil, err
	}
	return bindNullSafeEqual(b, []*node{value, valueConstant(value.typ, types.FloatValue(math.NaN()))})
}
