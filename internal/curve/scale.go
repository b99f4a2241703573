package curve

import (
	"math"
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// scale returns the rank of each of a column's values. NULL is below all others.
type scale func(arrow.Array) []uint32

// newScale divides the ranks, which have so many bits, evenly among the rows of a sample.
func newScale[T int64 | string](sample arrow.Array, keysOf func(arrow.Array) []T, bits int) scale {
	sorted := slices.Clone(keysOf(sample))
	if valid := columnar.ValidityOf(sample); valid != nil {
		sorted = columnar.Pick(sorted, columnar.RunsWhere(valid, true))
	}
	slices.Sort(sorted)
	nulls, total := sample.Len()-len(sorted), max(1, sample.Len())
	// A value that fills many ranks takes the middle one, so that the curve's first cuts fall where they divide the rows best.
	rankOf := func(from, to int) uint32 { return uint32(min((from+to)<<bits/(2*total), 1<<bits-1)) }
	var starts []T
	nullRank := rankOf(0, nulls)
	ranks := []uint32{nullRank}
	for from := 0; from < len(sorted); {
		to := from + sort.Search(len(sorted)-from, func(i int) bool { return sorted[from+i] > sorted[from] })
		if rank := rankOf(nulls+from, nulls+to); starts == nil || rank > ranks[len(ranks)-1] {
			starts, ranks = append(starts, sorted[from]), append(ranks, rank)
		}
		from = to
	}
	if len(starts) > 0 {
		ranks[0] = ranks[1] // of values below the whole sample
	}
	return func(a arrow.Array) []uint32 {
		out, valid := make([]uint32, a.Len()), columnar.ValidityOf(a)
		for row, count := range CountUpTo(starts, keysOf(a)) {
			if out[row] = nullRank; valid.At(row) {
				out[row] = ranks[count]
			}
		}
		return out
	}
}

// CountUpTo counts for each key the sorted values that are not above it. It takes each step
// of the search for many keys in turn, and without a branch, so that the processor can overlap them.
func CountUpTo[T int64 | string](sorted, keys []T) []int32 {
	const block = 512
	all := make([]int32, len(keys))
	for first := 0; first < len(keys); first += block {
		some := keys[first:min(first+block, len(keys))]
		counts := all[first:][:len(some)]
		for left := int32(len(sorted) + 1); left > 1; left -= left / 2 {
			half := left / 2
			for i, key := range some {
				var taken int32
				if sorted[counts[i]+half-1] <= key {
					taken = 1
				}
				counts[i] += half & -taken
			}
		}
	}
	return all
}

func texts(a arrow.Array) []string {
	text, keys := columnar.TextOf(a), make([]string, a.Len())
	for i := range keys {
		keys[i] = text.At(i)
	}
	return keys
}

// numbers returns integers in the order of a column's values. Decimals that differ only beyond 15 digits may get the same.
func numbers(t *types.Type, a arrow.Array) []int64 {
	var floats []float64
	switch {
	case t.Kind == types.Decimal:
		for _, v := range columnar.Decimals(a) {
			if literal.FitsInt64(v) {
				floats = append(floats, float64(int64(v.LowBits())))
			} else {
				floats = append(floats, v.ToFloat64(0))
			}
		}
	case t.Kind.IsFloat():
		floats = columnar.Floats(a)
	default:
		return columnar.Ints(a)
	}
	keys := make([]int64, len(floats))
	for i, v := range floats {
		if keys[i] = int64(math.Float64bits(math.Abs(v))); v < 0 { // NaN comes out above all
			keys[i] = -keys[i]
		}
	}
	return keys
}
