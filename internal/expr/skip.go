package expr

import (
	"math"
	"strings"

	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// Refs returns the columns and fields whose ranges MayMatch wants.
func (e *Expr) Refs() []protocol.ColumnRef { return e.refs }

// MayMatch reports whether a condition could be true of a row within these
// ranges, which follow Refs. It errs only towards true.
func (e *Expr) MayMatch(ranges []types.Range) bool {
	return prover{slots: e.slots, ranges: ranges}.outcomes(e.root).maybeTrue
}

// outcomes says what a condition might be, besides NULL. NOT needs both halves.
type outcomes struct{ maybeTrue, maybeFalse bool }

type prover struct {
	slots  map[*node]int
	ranges []types.Range
}

func (p prover) outcomes(n *node) outcomes {
	switch n.op {
	case opAnd:
		a, b := p.outcomes(n.args[0]), p.outcomes(n.args[1])
		return outcomes{a.maybeTrue && b.maybeTrue, a.maybeFalse || b.maybeFalse}
	case opOr:
		a, b := p.outcomes(n.args[0]), p.outcomes(n.args[1])
		return outcomes{a.maybeTrue || b.maybeTrue, a.maybeFalse && b.maybeFalse}
	case opNot:
		a := p.outcomes(n.args[0])
		return outcomes{a.maybeFalse, a.maybeTrue}
	case opIsNull:
		r := p.rangeOf(n.args[0])
		return outcomes{!r.NoNulls, !r.AllNull}
	case opCompare:
		possible := possibleOrders(n.args[0].typ.Kind, p.rangeOf(n.args[0]), p.rangeOf(n.args[1]))
		return outcomes{possible&n.accepts != 0, possible&^n.accepts != 0}
	case opNullSafeEqual:
		a, b := p.rangeOf(n.args[0]), p.rangeOf(n.args[1])
		possible := possibleOrders(n.args[0].typ.Kind, a, b)
		return outcomes{possible&equal != 0 || !a.NoNulls && !b.NoNulls, possible&^equal != 0 || !a.NoNulls && !b.AllNull || !a.AllNull && !b.NoNulls}
	case opIn:
		r := p.rangeOf(n.args[0])
		return outcomes{!r.AllNull && n.set.meets(r), !r.AllNull && !n.set.hasNull}
	case opPrefix:
		r, prefix := p.rangeOf(n.args[0]), n.value.Text
		below := r.Max.Valid && r.Max.Text < prefix
		above := r.Min.Valid && r.Min.Text > prefix && !strings.HasPrefix(r.Min.Text, prefix)
		return outcomes{!r.AllNull && !below && !above, !r.AllNull}
	default:
		possible := possibleOrders(types.Boolean, p.rangeOf(n), types.Exactly(types.BoolValue(true)))
		return outcomes{possible&equal != 0, possible&less != 0}
	}
}

func (p prover) rangeOf(n *node) (r types.Range) {
	switch n.op {
	case opConstant:
		r = types.Exactly(n.value)
	case opColumn:
		if r = p.ranges[p.slots[n]]; n.typ.Padded && r.Max.Valid {
			r.Max.Text = paddedMax(n.typ, r.Max.Text)
		}
	case opMonotone:
		r = p.rangeOf(n.args[0])
		for _, bound := range []*types.Value{&r.Min, &r.Max} {
			if bound.Valid {
				*bound, _ = n.apply(*bound) // a failed cast leaves the bound unknown
			}
		}
	}
	if n.typ.Kind.IsNested() {
		r.Min, r.Max = types.Value{}, types.Value{}
	}
	return r
}

var notANumber = types.Exactly(types.FloatValue(math.NaN()))

// possibleOrders returns how a value from one range might stand to a value from another.
func possibleOrders(k types.Kind, a, b types.Range) (possible orders) {
	switch {
	case a.AllNull || b.AllNull:
		return 0
	case a.NaNAboveMax:
		a.NaNAboveMax = false
		return possibleOrders(k, a, b) | possibleOrders(k, notANumber, b)
	case b.NaNAboveMax:
		b.NaNAboveMax = false
		return possibleOrders(k, a, b) | possibleOrders(k, a, notANumber)
	}
	// Each is negative unless the bounds show otherwise.
	aMinToBMax, bMinToAMax := -1, -1
	if a.Min.Valid && b.Max.Valid {
		aMinToBMax = types.Compare(k, a.Min, b.Max)
	}
	if b.Min.Valid && a.Max.Valid {
		bMinToAMax = types.Compare(k, b.Min, a.Max)
	}
	if aMinToBMax < 0 {
		possible |= less
	}
	if bMinToAMax < 0 {
		possible |= greater
	}
	if aMinToBMax <= 0 && bMinToAMax <= 0 {
		possible |= equal
	}
	return possible
}

// meets reports whether a member could lie within a range.
func (s *valueSet) meets(r types.Range) bool {
	if r.NaNAboveMax && s.meets(notANumber) {
		return true
	}
	next := s.atLeast(r.Min)
	return next.Valid && (!r.Max.Valid || types.Compare(s.typ.Kind, next, r.Max) <= 0)
}
