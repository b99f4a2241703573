package maintain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/scan"
)

const (
	// The files are looked at after one commit in so many, so that most appends need not list them.
	lookEvery = 16
	// A partition is compacted once it has so many small files, as in Spark.
	manyFiles = 50
	// A merged file is at least so many times the largest that went into it, which bounds how often a row is rewritten.
	leastGrowth = 4
	// maxAutoFiles bounds the time that a commit waits.
	maxAutoFiles = 2000
)

// isHeavy reports whether so much of a file is deleted that reading it is wasteful.
func isHeavy(file *protocol.Add) bool {
	return file.DeletedRows() >= 1000 && 10*file.DeletedRows() >= 3*file.Rows()
}

// AutoCompact is the hook that merges small files and purges heavy deletion vectors, if the table wants that.
func (t Table) AutoCompact(ctx context.Context, s *deltalog.Snapshot) error {
	// Listing the files of a very large table costs more, and is done less often.
	period := int64(lookEvery) << min(6, bits.Len64(uint64(s.CheckpointBytes()>>20)))
	if !s.AutoCompacts() || s.Version == 0 || s.Version%period != 0 {
		return nil
	}
	if permits, err := t.Env.Permits(ctx, env.Reorganizing); !permits {
		return err
	}
	o := &optimizer{Table: t, parameters: map[string]string{"auto": "true"}, written: map[protocol.FileKey]bool{}}
	bins, err := o.planAuto(ctx, s)
	if err == nil && len(bins) > 0 {
		err = o.commitStep(ctx, s, bins, s.TargetFileSize())
	}
	if err == nil && len(o.result.Warnings) > 0 {
		err = errors.New(o.result.Warnings[0])
	}
	if err != nil && !errors.Is(err, errs.ErrConflict) { // which only means that someone else has the files in hand
		return fmt.Errorf("compacting: %s", err.Error())
	}
	return nil
}

func (o *optimizer) planAuto(ctx context.Context, s *deltalog.Snapshot) (bins []bin, err error) {
	files, err := s.Files(ctx)
	if err != nil {
		return nil, err
	}
	target := s.TargetFileSize()
	var small []*protocol.Add
	for _, file := range files {
		if isHeavy(file) {
			bins = append(bins, purgeBin(file))
		} else if file.Size < target/8 && !isOrdered(file) {
			small = append(small, file)
		}
	}
	partitions, err := partitionsOf(scan.Scanner{Env: o.Env, Table: s.Definition}, small)
	slices.SortStableFunc(partitions, func(a, b []*protocol.Add) int { return len(b) - len(a) })
	for _, files := range partitions {
		if len(files) < manyFiles {
			break
		}
		if tier := lowestTier(files, target); tier != nil {
			bins = append(bins, bin{files: tier})
		}
	}
	// The rest waits for a later commit.
	n := 0
	for bytes, count := int64(0), 0; n < len(bins) && bytes < 2*target && count < maxAutoFiles; n++ {
		bytes, count = bytes+sizeOf(bins[n].files), count+len(bins[n].files)
	}
	return bins[:n], err
}

// lowestTier returns as many of the smallest files as make one far larger than any of them, in their own order.
func lowestTier(files []*protocol.Add, target int64) []*protocol.Add {
	// Rows tell more than bytes, most of which are the footer in a tiny file.
	weights, known := map[*protocol.Add]int64{}, !slices.ContainsFunc(files, func(file *protocol.Add) bool { return file.LiveRows() < 0 })
	for _, file := range files {
		if weights[file] = file.Size; known {
			weights[file] = file.LiveRows()
		}
	}
	ascending := slices.SortedStableFunc(slices.Values(files), func(a, b *protocol.Add) int { return cmp.Compare(weights[a], weights[b]) })
	var total, bytes int64
	taken := 0
	for i := 0; i < min(len(ascending), maxAutoFiles) && bytes < target; i++ {
		if total, bytes = total+weights[ascending[i]], bytes+ascending[i].Size; i > 0 && total >= leastGrowth*weights[ascending[i]] {
			taken = i + 1
		}
	}
	for _, file := range ascending[taken:] {
		delete(weights, file)
	}
	if taken == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(files), func(file *protocol.Add) bool { _, isTaken := weights[file]; return !isTaken })
}
