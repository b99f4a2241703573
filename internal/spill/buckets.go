package spill

import (
	"slices"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/types"
)

// Cluster puts a batch's rows in the order of their partitions, if they are scattered. A Partitioner takes them far
// more cheaply so, and this part of its work can be done side by side. It may recycle the batch.
func Cluster(schema *types.Type, b columnar.Batch, partitions []int32) (columnar.Batch, []int32, error) {
	order := byPartition(partitions)
	if order == nil {
		return b, partitions, nil
	}
	sorted, err := columnar.GatherLeased(nil, schema, []columnar.Batch{b}, order)
	b.Recycle()
	return sorted, columnar.Pick(partitions, order), err
}

// byPartition returns the rows in the order of their partitions, or nil if they are together well enough.
func byPartition(partitions []int32) columnar.Runs {
	breaks := 0
	for i := 1; i < len(partitions); i++ {
		if partitions[i] != partitions[i-1] {
			breaks++
		}
	}
	if breaks*16 <= len(partitions) {
		return nil
	}
	lowest := slices.Min(partitions)
	starts := make([]int32, slices.Max(partitions)-lowest+2)
	for _, id := range partitions {
		starts[id-lowest+1]++
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	order := make(columnar.Runs, len(partitions))
	for row, id := range partitions {
		order[starts[id-lowest]] = columnar.Run{Start: int32(row), Count: 1}
		starts[id-lowest]++
	}
	return order
}

// Buckets returns how many partitions of about this size some bytes make.
func Buckets(bytes, size int64) int { return int(min(1<<16, 1+bytes/size)) }

// BucketsOf spreads hashes over partitions by their high bits, which leaves the low ones to hash tables.
func BucketsOf(hashes []uint64, buckets int) []int32 {
	ids := make([]int32, len(hashes))
	for i, hash := range hashes {
		ids[i] = int32(hash >> 32 * uint64(buckets) >> 32)
	}
	return ids
}
