package maintain

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/scan"
)

// The layout of a table with few files costs nothing, however poor.
const (
	leastSmallFiles = 10
	leastPartitions = 100
	// A partition below tinyPartition costs more to list and open than to read.
	tinyPartition = 8 << 20
)

func (e *examination) checkLayout(context.Context) error {
	e.Sizes = sizeClasses(e.files)
	partitions, err := partitionsOf(scan.Scanner{Env: e.Env, Table: e.s.Definition}, e.files)
	if err != nil {
		return err
	}
	e.checkSmallFiles(partitions)
	if len(partitions) > 1 {
		e.checkPartitions(partitions)
	}
	return nil
}

// checkSmallFiles counts only those that have another in their partition to be merged with.
func (e *examination) checkSmallFiles(partitions [][]*protocol.Add) {
	var mergeable []*protocol.Add
	surplus, target := 0, e.s.TargetFileSize()
	for _, files := range partitions {
		if small := slices.DeleteFunc(slices.Clone(files), func(file *protocol.Add) bool { return !isSmall(file, target) || file.ClusteringProvider != nil }); len(small) > 1 {
			mergeable, surplus = append(mergeable, small...), surplus+len(small)-1
		}
	}
	if surplus >= leastSmallFiles {
		e.find("small_files", Warning, "tarn optimize TABLE", "%s of %s on average could be merged; the target size is %s",
			literal.Count(len(mergeable), "small file"), literal.ByteSize(sizeOf(mergeable)/int64(len(mergeable))), literal.ByteSize(target))
	}
}

func (e *examination) checkPartitions(partitions [][]*protocol.Add) {
	slices.SortStableFunc(partitions, func(a, b []*protocol.Add) int { return cmp.Compare(sizeOf(a), sizeOf(b)) })
	median, largest, columns := sizeOf(partitions[(len(partitions)-1)/2]), partitions[len(partitions)-1], e.s.Metadata.PartitionColumns
	// Into a new table, since overwriting a schema drops what the input cannot tell, such as defaults.
	fix := "tarn write NEW_LOCATION TABLE"
	if fewer := columns[:len(columns)-1]; len(fewer) > 0 {
		fix += " --partition-by " + shellWord(strings.Join(fewer, ","))
	}
	if len(partitions) >= leastPartitions && median < tinyPartition {
		e.find("over_partitioned", Warning, fix, "there are %s by %s, of %s at the median, and no file can span two", literal.Count(len(partitions), "partition"), strings.Join(columns, ", "), literal.ByteSize(median))
	}
	const lopsided = 10
	if bytes := sizeOf(largest); bytes >= lopsided*median && 2*bytes > sizeOf(e.files) {
		e.find("skew", Warning, fix, "the partition %s holds %d%% of the table, so a condition on it skips little", partitionName(e.s.Definition, largest[0]), 100*bytes/max(1, sizeOf(e.files)))
	}
}
