package expr

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// Expressions come from tables that others wrote, so their size and their work are bounded.
const (
	// maxDepth bounds a chain of operators, and with it all recursion over the tree.
	maxDepth = 5_000
	// maxOperations counts a shared part, such as the subject of BETWEEN, at each use.
	maxOperations = 100_000
	// maxTypeParts bounds the fields of a type that an expression builds.
	maxTypeParts = 10_000

	// One batch may use baseAllowance, and allowancePerByte for each byte of the columns read.
	baseAllowance    = 256 << 20
	allowancePerByte = 128
	// stepsPerByte is further room for searching, which holds no memory: a pattern may try hundreds of words at each byte.
	stepsPerByte = 10_000
	// foldAllowance is small because constants are kept. What needs more is computed with each batch.
	foldAllowance = 4 << 10
)

var (
	errTooDeep    = errs.New(errs.ErrUnsupported, "the expression chains more than %d operators", maxDepth)
	errTooComplex = errs.New(errs.ErrUnsupported, "the expression is too complex: it takes more than %d operations", maxOperations)
	errTypeTooBig = errs.New(errs.ErrUnsupported, "the type nests more than %d deep or has more than %d parts", types.MaxDepth, maxTypeParts)
	errTooCostly  = errs.New(errs.ErrUnsupported, "the expression needs too much memory or time for one batch of rows")
)

// allowance is what an evaluation may still use: bytes of text and of nested values, and steps of searching.
type allowance struct{ left, steps int }

func allowanceFor(b columnar.Batch, columns []int) *allowance {
	a := &allowance{left: baseAllowance}
	for _, c := range columns {
		size := int(columnar.SizeOf(b.Columns[c]))
		a.left, a.steps = a.left+allowancePerByte*size, a.steps+stepsPerByte*size
	}
	return a
}

// spend is called before the work wherever that can be far larger than its input.
func (a *allowance) spend(n int) error {
	if a.left -= n; a.left < 0 {
		return errTooCostly
	}
	return nil
}

// work is spend for time alone.
func (a *allowance) work(steps int) error {
	covered := min(steps, a.steps)
	a.steps -= covered
	return a.spend(steps - covered)
}

// spendOn charges for a result whose size is not fixed.
func (a *allowance) spendOn(t *types.Type, result arrow.Array) error {
	if !t.Kind.IsText() && !t.Kind.IsNested() {
		return nil
	}
	return a.spend(int(columnar.SizeOf(result)) - 4*result.Len())
}

// tally is what one evaluation of a node does.
type tally struct{ operations, randomDraws int }

func (n *node) tally() tally {
	if n.op != opConstant && n.total.operations == 0 {
		n.total = tally{1, one(n.isRandom)}
		for _, arg := range n.args {
			t := arg.tally()
			n.total = tally{n.total.operations + t.operations, n.total.randomDraws + t.randomDraws}
		}
	}
	return n.total
}

// partsLeft takes a type's parts from a limit. It gives up, with a negative result, on one that is too large.
func partsLeft(t *types.Type, limit, depth int) int {
	if depth > types.MaxDepth {
		return -1
	}
	for i := 0; i < len(t.Fields) && limit >= 0; i++ {
		limit = partsLeft(t.Fields[i].Type, limit-1, depth+1)
	}
	return limit
}

// partsOf counts the values that one NULL of a type takes, at most.
func partsOf(t *types.Type) int { return 1 + maxTypeParts - partsLeft(t, maxTypeParts, 0) }

func checkSize(n *node) error {
	switch {
	case n.tally().operations > maxOperations:
		return errTooComplex
	case n.op != opColumn && partsLeft(n.typ, maxTypeParts, 0) < 0:
		return errTypeTooBig
	}
	return nil
}
