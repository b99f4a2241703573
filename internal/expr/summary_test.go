package expr_test

import (
	"slices"
	"testing"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/expr"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/types"
)

func TestASummaryHoldsItsNumbersWhileTheyFitAndThenTheirRange(t *testing.T) {
	Property(t, 200, func(t *testing.T, r Random) {
		typ, room := types.Of(Pick(r, types.Short, types.Integer, types.Long, types.Date, types.Timestamp)), 1+r.IntN(60)
		summary, given, hasNull := expr.NewSummary(typ, int64(128*room)), []int64(nil), false
		for range r.IntN(5) {
			values, valid := make([]int64, r.IntN(Pick(r, 3, 50))), columnar.Validity{}
			for i := range values {
				values[i] = r.Int64N(Pick[int64](r, 4, 600)) - Pick[int64](r, 0, 256, 300)
				if valid = append(valid, r.IntN(30) > 0); valid[i] {
					given = append(given, values[i])
				}
			}
			hasNull = hasNull || slices.Contains(valid, false)
			summary.Add(columnar.FromInts(typ, values, valid))
		}
		given = slices.Compact(slices.Sorted(slices.Values(given)))
		probes, valid := make([]int64, 1000), append(slices.Repeat(columnar.Validity{true}, 999), false)
		for i := range probes {
			probes[i] = int64(i) - 350
		}
		condition := Must(summary.Condition(expr.Key{Left: expr.Column(types.Tuple(typ), 0), NullSafe: true}))
		matches := Must(condition.Matches(columnar.Batch{Rows: len(probes)}.With(columnar.FromInts(typ, probes, valid))))
		for i, v := range probes[:999] {
			Equal(t, matches[i], slices.Contains(given, v) || len(given) > room && v >= given[0] && v <= given[len(given)-1])
		}
		Equal(t, matches[999], hasNull)
	})
}
