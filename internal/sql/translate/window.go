package translate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

func (s *scope) window(w *syntax.Window, at int) (sql string, operands []value) {
	for depth := 0; w.Base.Text != ""; depth++ {
		base, isDefined := s.block.windows[strings.ToLower(w.Base.Text)]
		if !isDefined || depth > len(s.block.windows) {
			s.fail(errs.ErrInvalid, w.Base.At, "no WINDOW clause defines %q", w.Base.Text)
		}
		merged := *cmp.Or(map[bool]*syntax.Window{true: w}[w.Unit != ""], base)
		merged.Base, merged.PartitionBy, merged.OrderBy = base.Base, slices.Concat(base.PartitionBy, w.PartitionBy), slices.Concat(base.OrderBy, w.OrderBy)
		w = &merged
	}
	if operands = s.values(w.PartitionBy); len(operands) > 0 {
		sql = "PARTITION BY " + commas(each(operands, func(v value) string { return exact(s.sortable(v, at)) }))
	}
	order, keys := s.sortKeys(w.OrderBy, at)
	if sql += order; w.Unit != "" {
		step := integer
		if w.Unit == "RANGE" && len(keys) == 1 && keys[0].typ.Kind.IsNumeric() {
			step = keys[0].typ
		}
		sql += " " + w.Unit + " BETWEEN " + s.bound(w.From, step) + " AND " + s.bound(w.To, step)
	}
	return " OVER (" + sql + ")", append(operands, keys...)
}

// bound gives a number the type that Spark measures the frame in.
func (s *scope) bound(b syntax.Bound, step *types.Type) string {
	if b.Amount == nil {
		return b.Words
	}
	amount := s.operand(b.Amount)
	if amount.constant == nil {
		s.fail(errs.ErrInvalid, b.Amount.At(), "the bound of a frame must be a constant")
	}
	if at := b.Amount.At(); amount.unusable == nil {
		amount = s.cast(amount, step, at)
		if isNegative, _ := s.apply("<", at, amount, s.literal(0, at)).scalar(); isNegative.Int != 0 { // DuckDB takes none
			amount, b.Words = s.apply("negative", at, amount), map[string]string{"PRECEDING": "FOLLOWING", "FOLLOWING": "PRECEDING"}[b.Words]
		}
	}
	return amount.sql + " " + b.Words
}

func rank(t *types.Type, arguments int) aggregator {
	return aggregator{arguments, arguments, func(a aggregation) value { return a.unfiltered().as(t, a.Name.Text, a.args...) }}
}

// windowFunctions is a function, as aggregates is, because a variable could not refer to itself.
func windowFunctions() map[string]aggregator {
	return byEachName(map[string]aggregator{
		"row_number rank dense_rank": rank(integer, 0),
		"percent_rank cume_dist":     rank(double, 0),
		"ntile":                      rank(integer, 1),
		"nth_value":                  {2, 2, func(a aggregation) value { return a.unfiltered().as(a.args[0].typ, "nth_value", a.args...) }},
		"lag lead": {1, 3, func(a aggregation) value {
			if len(a.args) == 3 {
				a.args[2] = a.cast(a.args[2], a.args[0].typ, a.at)
			}
			return a.unfiltered().as(a.args[0].typ, a.Name.Text, a.args...)
		}},
	})
}

func (a aggregation) unfiltered() aggregation {
	if a.Distinct || a.Filter != nil {
		a.fail(errs.ErrInvalid, a.at, "%s takes no DISTINCT or FILTER", a.Name.Text)
	}
	return a
}
