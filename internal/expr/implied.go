package expr

import (
	"slices"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// ThroughGenerated reports which partitions may hold a row that matches a condition on the
// columns that their values were generated from. It is nil if the condition says nothing about them.
// The batch has a row of the table's schema for each partition.
func (e *Expr) ThroughGenerated(table *protocol.Definition, partitions columnar.Batch) (possible []bool) {
	for _, d := range derivationsOf(table) {
		test := d.implied(e.root, true)
		if test == nil {
			continue
		}
		views, values := make([]*columnar.View, len(d.parts)), make([]types.Value, len(d.parts))
		for i, part := range d.parts {
			views[i] = columnar.ViewOf(part.value.Type(), partitions.Columns[part.column])
		}
		possible = columnar.Validity(possible).Filled(partitions.Rows)
		for row := range possible {
			for i, view := range views {
				values[i] = view.Value(row)
			}
			// Empty text is logged as NULL, and a formatted year with a sign sorts out of place.
			unclear := slices.ContainsFunc(values, func(v types.Value) bool { return !v.Valid || d.formatted && v.Text < "0" })
			possible[row] = possible[row] && (unclear || test(values))
		}
	}
	return possible
}

// partitionTest reports whether rows with these values in a derivation's columns might match. Nil says that any might.
type partitionTest func(values []types.Value) bool

func both(a, b partitionTest) partitionTest {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return func(values []types.Value) bool { return a(values) && b(values) }
}

func either(a, b partitionTest) partitionTest {
	if a == nil || b == nil {
		return nil
	}
	return func(values []types.Value) bool { return a(values) || b(values) }
}

// implied returns what follows for the partition values from a condition being true, or from it being false.
func (d *derivation) implied(n *node, truth bool) partitionTest {
	isSource := func(n *node) bool { return n.op == opColumn && slices.Equal(n.path, d.source.Path) }
	switch n.op {
	case opNot:
		return d.implied(n.args[0], !truth)
	case opAnd, opOr:
		if (n.op == opAnd) == truth {
			return both(d.implied(n.args[0], truth), d.implied(n.args[1], truth))
		}
		return either(d.implied(n.args[0], truth), d.implied(n.args[1], truth))
	case opIn:
		if truth && isSource(n.args[0]) && len(n.set.order) > 0 {
			members := make([]types.Value, len(n.set.order))
			for i, at := range n.set.order {
				members[i] = n.set.values.Value(int(at))
			}
			return d.among(members)
		}
	case opCompare, opNullSafeEqual:
		column, constant, accepts := n.args[0], n.args[1], n.accepts
		if n.op == opNullSafeEqual {
			accepts = equal
		}
		if isSource(constant) {
			column, constant, accepts = constant, column, accepts&equal|accepts&less<<2|accepts&greater>>2
		}
		if !truth {
			accepts = (less | equal | greater) &^ accepts
		}
		switch {
		case !isSource(column) || constant.op != opConstant || !constant.value.Valid:
		case accepts == equal:
			return d.among([]types.Value{constant.value})
		case accepts&less == 0:
			return d.beyond(constant.value, 1)
		case accepts&greater == 0:
			return d.beyond(constant.value, -1)
		}
	}
	return nil
}

// among tests for a source that is one of some values, which are in order.
func (d *derivation) among(sources []types.Value) partitionTest {
	if d.zoned {
		return both(d.beyond(sources[0], 1), d.beyond(sources[len(sources)-1], -1))
	}
	derived := d.apply(sources)
	if derived == nil {
		return nil
	}
	slices.SortFunc(derived, d.compare)
	return func(values []types.Value) bool {
		_, found := slices.BinarySearchFunc(derived, values, d.compare)
		return found
	}
}

// farthestZone bounds how far the clocks of the table's writers, which nothing records, were from UTC.
const farthestZone = 18 * 3600 * literal.MicrosPerSecond

// beyond tests for a source that is at least a value, for a direction of 1, or at most, for -1.
func (d *derivation) beyond(source types.Value, direction int64) partitionTest {
	if !d.ordered {
		return nil
	}
	if days := source.Int; d.source.Type.Kind.IsTemporal() {
		slack := int64(1)
		if d.source.Type.Kind != types.Date {
			days, slack = days/literal.MicrosPerDay, farthestZone
		}
		if year := literal.DateOf(days).Year(); year < 2 || year > 9998 {
			return nil
		}
		if d.zoned {
			source.Int -= direction * slack
		}
	}
	derived := d.apply([]types.Value{source})
	if derived == nil || slices.Contains(derived[0], types.Value{}) {
		return nil
	}
	if d.zoned && d.parts[0].value.Type().Kind == types.Timestamp {
		derived[0][0].Int -= direction * farthestZone
	}
	return func(values []types.Value) bool { return int64(d.compare(values, derived[0]))*direction >= 0 }
}
