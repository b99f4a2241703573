package parquetio

import (
	"math"
	"sort"

	"github.com/tarn/tarn/internal/columnar"
)

// Selection chooses rows of a row group.
type Selection interface {
	// Next returns the first chosen row from one on, or any beyond the group.
	Next(row int64) int64
	// Among returns the chosen ones of n rows from first on, counted from first.
	Among(first int64, n int) columnar.Runs
}

// Listed selects the rows at some positions, which are in order. The row group starts at Start.
type Listed struct {
	Positions []uint32
	Start     int64
}

func (l Listed) from(row int64) []uint32 {
	return l.Positions[sort.Search(len(l.Positions), func(i int) bool { return int64(l.Positions[i]) >= l.Start+row }):]
}

func (l Listed) Next(row int64) int64 {
	if rest := l.from(row); len(rest) > 0 {
		return int64(rest[0]) - l.Start
	}
	return math.MaxInt64
}

func (l Listed) Among(first int64, n int) (runs columnar.Runs) {
	for _, position := range l.from(first) {
		at := int64(position) - l.Start - first
		if at >= int64(n) {
			break
		}
		runs = runs.Add(0, int(at), 1)
	}
	return runs
}
