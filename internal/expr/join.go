package expr

import "slices"

// Join is a condition on pairs of rows, taken apart. Any of its conditions may be nil, which is true.
type Join struct {
	Keys []Key
	// Left and Right each read one side only, and Rest reads both.
	Left, Right, Rest *Expr
}

// Key is a value of each side, which must be equal. The two have one layout.
type Key struct {
	Left, Right *Expr
	NullSafe    bool
}

// AsJoin takes a condition apart. The columns before a position are those of the left side.
func (e *Expr) AsJoin(firstRight int) (j Join) {
	const left, right, both = 1, 2, 3
	sideOf := func(n *node) (side int) {
		for _, c := range newExpr("", n).columns {
			side |= left << one(c >= firstRight)
		}
		return side | both*one(n.tally().randomDraws > 0)
	}
	var terms [both + 1][]*node
	for _, term := range conjuncts(e.root) {
		a, b, nullSafe := equality(term)
		if a != nil && sideOf(a) == right {
			a, b = b, a
		}
		if side := max(left, sideOf(term)); a != nil && sideOf(a) == left && sideOf(b) == right {
			j.Keys = append(j.Keys, Key{newExpr(e.text, a), newExpr(e.text, b), nullSafe})
		} else {
			terms[side] = append(terms[side], term)
		}
	}
	all := func(terms []*node) *Expr {
		if terms == nil {
			return nil
		}
		return newExpr(e.text, joined(opAnd, terms))
	}
	j.Left, j.Right, j.Rest = all(terms[left]), all(terms[right]), all(terms[both])
	return j
}

func conjuncts(n *node) []*node {
	if n.op == opAnd {
		return append(conjuncts(n.args[0]), conjuncts(n.args[1])...)
	}
	return []*node{n}
}

// equality returns the sides of a = b, a <=> b, or a = b OR a IS NULL AND b IS NULL. They are nil for anything else.
func equality(n *node) (a, b *node, nullSafe bool) {
	if n.op == opNullSafeEqual || n.op == opCompare && n.accepts == equal {
		return n.args[0], n.args[1], n.op == opNullSafeEqual
	}
	for i := 0; n.op == opOr && i < 2; i++ {
		a, b, _ := equality(n.args[i])
		tests := conjuncts(n.args[1-i])
		isTested := func(c *node) bool {
			return slices.ContainsFunc(tests, func(test *node) bool { return test.op == opIsNull && sameColumn(test.args[0], c) })
		}
		if a != nil && len(tests) == 2 && isTested(a) && isTested(b) {
			return a, b, true
		}
	}
	return nil, nil, false
}

// sameColumn sees through a cast of the second that keeps nulls.
func sameColumn(a, b *node) bool {
	if b.op == opMonotone {
		b = b.args[0]
	}
	return a.op == opColumn && b.op == opColumn && a.column == b.column && slices.Equal(a.path, b.path)
}
