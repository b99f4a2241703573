package scan

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// Pruned is the files that a filter leaves, and how many it ruled out.
type Pruned struct {
	Files                []*protocol.Add
	ByPartition, ByStats int
}

// Plan is Prune for all the files of a snapshot. It never holds those of a large checkpoint that it rules out.
func (s Scanner) Plan(ctx context.Context, snapshot *deltalog.Snapshot, filter *expr.Expr) (Pruned, error) {
	var sieve *deltalog.Sieve
	if filter != nil {
		inFiles := slices.DeleteFunc(slices.Clone(filter.Refs()), func(ref protocol.ColumnRef) bool {
			return slices.Contains(s.Table.PartitionColumns, s.Table.Schema.Index(ref.Path[0]))
		})
		sieve = &deltalog.Sieve{Columns: s.Table.StatsReader(inFiles).Columns(), Keep: func(files []*protocol.Add) ([]*protocol.Add, int, error) {
			pruned, err := s.Prune(files, filter)
			return pruned.Files, pruned.ByPartition, err
		}}
	}
	sifted, err := snapshot.Sift(ctx, sieve)
	if err != nil {
		return Pruned{}, err
	}
	pruned, err := s.Prune(sifted.Files, filter)
	pruned.ByPartition, pruned.ByStats = pruned.ByPartition+sifted.ByPartition, pruned.ByStats+sifted.Dropped-sifted.ByPartition
	return pruned, err
}

// Prune drops the files that cannot hold a row for which the filter, which may be nil, is true.
func (s Scanner) Prune(files []*protocol.Add, filter *expr.Expr) (Pruned, error) {
	if filter == nil || len(files) == 0 {
		return Pruned{Files: files}, nil
	}
	partitions, err := s.PartitionRows(files)
	if err != nil {
		return Pruned{}, err
	}
	var inPartition []bool
	if condition := filter.Within(s.Table.PartitionColumns); condition != nil && len(s.Table.PartitionColumns) > 0 {
		// On an error every file stays. The scan then raises it, if a row really gets that far.
		inPartition, _ = condition.Matches(partitions)
	}
	generated := filter.ThroughGenerated(s.Table, partitions)
	known, stats := s.newKnownRanges(filter), s.Table.StatsReader(filter.Refs())
	var pruned Pruned
	for i, file := range files {
		if inPartition != nil && !inPartition[i] || generated != nil && !generated[i] {
			pruned.ByPartition++
			continue
		}
		stats.Read(file, known.ranges)
		if err := known.setPartition(file); err != nil {
			return Pruned{}, err
		}
		if filter.MayMatch(known.ranges) {
			pruned.Files = append(pruned.Files, file)
		} else {
			pruned.ByStats++
		}
	}
	return pruned, nil
}

// PartitionRows returns a row for each file, in the table's schema, of which only the partition columns are there.
func (s Scanner) PartitionRows(files []*protocol.Add) (_ columnar.Batch, err error) {
	rows := columnar.Batch{Rows: len(files), Columns: make([]arrow.Array, len(s.Table.Schema.Fields))}
	for _, c := range s.Table.PartitionColumns {
		column := s.Table.Stored.Fields[c]
		values := columnar.NewBuilder(column.Type)
		for _, file := range files {
			v, err := partitionValue(file, column, s.Env.Zone)
			if err != nil {
				return rows, err
			}
			values.Append(v)
		}
		if rows.Columns[c], err = values.Finish(); err != nil {
			return rows, err
		}
	}
	return rows, nil
}

func partitionValue(file *protocol.Add, column types.Field, zone *time.Location) (types.Value, error) {
	v, err := file.PartitionValues.Get(column, zone)
	if err != nil {
		return v, fmt.Errorf("the log's entry for %s: %w", file.Key().Path, err)
	}
	if v.Valid {
		v.Text = column.Type.Pad(v.Text)
	}
	return v, nil
}

// knownRanges holds the ranges of a filter's columns for one file or row group at a time.
type knownRanges struct {
	ranges    []types.Range
	paths     [][]types.Field     // as they are stored
	partition map[int]types.Field // the partition columns among them
	zone      *time.Location
}

func (s Scanner) newKnownRanges(filter *expr.Expr) *knownRanges {
	k := &knownRanges{ranges: make([]types.Range, len(filter.Refs())), partition: map[int]types.Field{}, zone: s.Env.Zone}
	for i, ref := range filter.Refs() {
		path, _ := s.Table.Stored.Along(ref.Path) // the filter was compiled for this table
		if k.paths = append(k.paths, path); slices.Contains(s.Table.PartitionColumns, s.Table.Schema.Index(ref.Path[0])) {
			k.partition[i] = path[0]
		}
	}
	return k
}

func (k *knownRanges) setPartition(file *protocol.Add) error {
	for i, column := range k.partition {
		v, err := partitionValue(file, column, k.zone)
		if err != nil {
			return err
		}
		k.ranges[i] = types.Exactly(v)
	}
	return nil
}
