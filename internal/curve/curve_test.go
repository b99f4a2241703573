package curve

import (
	"slices"
	"testing"

	"github.com/tarn/tarn/internal/columnar"
	. "github.com/tarn/tarn/internal/testkit"
)

func TestAHilbertCurveVisitsEveryCellByStepsToANeighbour(t *testing.T) {
	const bits = 3
	for columns := 2; columns <= 4; columns++ {
		cells := make([][]uint32, 1<<(bits*columns))
		for n := range cells {
			cell := make([]uint32, columns)
			for i := range cell {
				cell[i] = uint32(n>>(bits*i)) % (1 << bits)
			}
			point := slices.Clone(cell)
			toHilbert(point, bits)
			cells[interleave(point, spreadBits(bits, columns))] = cell
		}
		for place := 1; place < len(cells); place++ {
			distance := 0
			for i, coordinate := range cells[place] {
				distance += int(max(coordinate, cells[place-1][i]) - min(coordinate, cells[place-1][i]))
			}
			Equal(t, distance, 1)
		}
	}
}

func TestRanksKeepTheOrderOfEveryType(t *testing.T) {
	Property(t, 100, func(t *testing.T, r Random) {
		schema := r.Schema(1, 0)
		sample, rows := r.Record(schema, r.IntN(200)), r.Record(schema, 100)
		b := columnar.Batch{Rows: 100, Columns: rows.Columns()}
		places, view := New(schema, columnar.Batch{Rows: int(sample.NumRows()), Columns: sample.Columns()}, false).Places(b), b.View(schema)
		for i := range places {
			for j := range places {
				if view.Compare(i, view, j) <= 0 && places[i] > places[j] {
					t.Fatalf("%s comes after %s", view.Show(i), view.Show(j))
				}
			}
		}
	})
}
