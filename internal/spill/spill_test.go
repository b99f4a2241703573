package spill

import (
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/parallel"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/types"
)

func TestSortingEqualsAStableSortInMemory(t *testing.T) {
	Property(t, 40, func(t *testing.T, r Random) {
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

func TestRowsComeBackFromAFileUnlessItIsDamaged(t *testing.T) {
	Property(t, 300, func(t *testing.T, r Random) {
		f, schema := Must(createFile(t.TempDir())), types.Tuple(r.Type(0), r.Type(3))
		defer f.close()
		rows := 1 + r.IntN(1<<r.IntN(7))
		b := columnar.Batch{Rows: rows, Columns: r.Record(schema, rows).Columns()}.Slice(r.IntN(rows), rows)
		at := Must(f.append(schema, b))
		SameLines(t, Lines(Must(f.read(schema, at)).Columns), Lines(b.Columns))
		Must(f.handle.WriteAt([]byte("damage"), r.Int64N(at.length)))
		if _, err := f.read(schema, at); err == nil {
			t.Error("damage went unnoticed")
		}
	})
}

func TestNumbersAtTheEdgeOfAWidthSurviveASpill(t *testing.T) {
	f, schema := Must(createFile(t.TempDir())), types.Tuple(types.Of(types.Long), types.DecimalOf(38, 0))
	defer f.close()
	for bit := range 64 {
		for _, v := range []int64{1<<bit - 1, 1 << bit, -1 << bit, -1<<bit - 1} {
			wide := []decimal128.Num{decimal128.FromI64(v), decimal128.FromU64(uint64(v))}
			b := columnar.Batch{Rows: 2}.With(columnar.Longs([]int64{0, v}), columnar.FromValues(schema.Fields[1].Type, wide, nil))
			SameLines(t, Lines(Must(f.read(schema, Must(f.append(schema, b)))).Columns), Lines(b.Columns))
		}
	}
}
