package spill

import (
	"math"
	"slices"
	"testing"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/parallel"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/types"
)

func TestSortingEqualsAStableSortInMemory(t *testing.T) {
	defer func(usual int64) { compressFrom = usual }(compressFrom)
	Property(t, 40, func(t *testing.T, r Random) {
		compressFrom = Pick(r, 0, 20_000, int64(math.MaxInt64))
		schema := types.Tuple(r.Type(0), r.Type(0), r.Type(2))
		sorter := NewSorter(schema, []int{0, 1}, parallel.NewPool(2), Pick(r, 1, 20_000, int64(1<<30)), t.TempDir())
		defer sorter.Close()
		type row struct {
			columnar.Row
			text string
		}
		var all []row
		for range r.IntN(12) {
			record := r.Record(schema, r.IntN(200))
			b := columnar.Batch{Rows: int(record.NumRows()), Columns: record.Columns()}
			keys := b.Select([]int{0, 1}).View(schema.Select([]int{0, 1}))
			for i, text := range Lines(b.Columns) {
				all = append(all, row{columnar.Row{View: keys, Index: i}, text})
			}
			Check(sorter.Add(b))
		}
		slices.SortStableFunc(all, func(a, b row) int { return a.View.Compare(a.Index, b.View, b.Index) })
		var want []string
		for _, row := range all {
			want = append(want, row.text)
		}
		SameLines(t, Must(ReadLines(columnar.NewReader(sorter.Sorted(t.Context())))), want)
	})
}
