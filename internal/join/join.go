// Package join matches rows by key, within the memory budget.
package join

import (
	"context"
	"iter"
	"sync"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/spill"
	"github.com/tarn/tarn/internal/types"
)

// Join pairs the rows of two sides that have equal keys. NULL equals NULL.
//
// A row is its keys, the columns that Accept needs, and a BIGINT id. The build side comes first, and is indexed in
// memory if it fits. Otherwise both sides go to buckets on disk, by hash. A bucket that skew has made too large is
// indexed a part at a time.
type Join struct {
	Env          *env.Env
	Build, Probe *types.Type
	Keys         int
	// BuildRows is above every id of the build side, which count from 0.
	BuildRows int64
	// Accept, if set, says which of some pairs with equal keys match. It gets their other columns, row for row.
	Accept func(probe, build columnar.Batch) ([]bool, error)

	// Matched holds the ids of the build rows that are known to have a match.
	Matched Marks

	filter         Filter
	buffered       []columnar.Batch
	rows, bytes    int64
	index          *index
	buckets        int
	builds, probes *spill.Partitioner
}

// A small build side gets a sparser filter, which lets fewer rows through in vain and still fits the processor's cache.
const sparseness, cachedHashes = 4, 1 << 17

// Start makes a join ready for Add. It must be closed.
func (j *Join) Start() {
	j.Matched, j.filter = NewMarks(j.BuildRows), NewFilter(max(j.BuildRows, min(sparseness*j.BuildRows, cachedHashes)), j.Env.Memory/32)
}

func idsOf(b columnar.Batch) []int64 { return columnar.Values[int64](b.Columns[len(b.Columns)-1]) }

func (j *Join) keysOf(schema *types.Type, b columnar.Batch) *columnar.View {
	keys := schema.All()[:j.Keys]
	return b.Select(keys).View(schema.Select(keys))
}

func (j *Join) hashesOf(schema *types.Type, b columnar.Batch) []uint64 {
	return b.Hashes(schema.Select(schema.All()[:j.Keys]), columnar.SQLEqual)
}

// indexBytes is about what some rows take once they are indexed.
func indexBytes(b columnar.Batch) int64 { return b.Footprint() + 24*int64(b.Rows) }

// limit is the most bytes of one index, whose columns must each fit one array.
func (j *Join) limit() int64 { return min(j.Env.Memory/8, columnar.MaxOffset/2) }

// Add takes rows of the build side.
func (j *Join) Add(b columnar.Batch) error {
	hashes := j.hashesOf(j.Build, b)
	for _, hash := range hashes {
		j.filter.Add(hash)
	}
	if j.builds != nil {
		return j.addToBuckets(b, hashes)
	}
	if j.buffered, j.rows, j.bytes = append(j.buffered, b), j.rows+int64(b.Rows), j.bytes+indexBytes(b); j.bytes <= j.limit() {
		return nil
	}
	const cached = 4 << 20
	j.buckets = spill.Buckets(j.bytes/max(1, j.rows)*j.BuildRows, min(cached, j.limit()/8))
	j.builds = spill.NewPartitioner(j.Build, j.Env.Pool, j.Env.Memory/16, j.Env.TempDir)
	j.probes = spill.NewPartitioner(j.Probe, j.Env.Pool, j.Env.Memory/16, j.Env.TempDir)
	for i, b := range j.buffered {
		j.buffered[i] = columnar.Batch{}
		if err := j.addToBuckets(b, j.hashesOf(j.Build, b)); err != nil {
			return err
		}
	}
	return nil
}

func (j *Join) addToBuckets(b columnar.Batch, hashes []uint64) error {
	b, buckets, err := spill.Cluster(j.Build, b, spill.BucketsOf(hashes, j.buckets))
	if err != nil {
		return err
	}
	return j.builds.Put(b, buckets)
}

// Seal ends the build side.
func (j *Join) Seal() (err error) {
	if j.builds != nil {
		_, err = j.builds.Seal()
	} else {
		j.index, err = j.newIndex(j.buffered)
	}
	j.buffered = nil
	return err
}

// Found is the outcome of Look: pairs, or rows that must wait for their bucket.
type Found struct {
	Pairs
	waiting columnar.Batch
	buckets []int32
}

// Look takes rows of the probe side, and keeps nothing of them. It is safe for concurrent use. The result must go to Keep.
func (j *Join) Look(ctx context.Context, b columnar.Batch) (f Found, err error) {
	var lease columnar.Lease
	hashes := b.HashesIn(columnar.Borrow[uint64](&lease, b.Rows), j.Probe.Select(j.Probe.All()[:j.Keys]), columnar.SQLEqual)
	defer lease.Recycle()
	runs := j.filter.Among(hashes)
	if len(runs) == 0 {
		return f, nil
	}
	switch b, err = columnar.GatherBatch(j.Probe, []columnar.Batch{b}, runs); {
	case err != nil:
	case j.index != nil:
		f.Pairs, err = j.match(ctx, j.index, b, columnar.Pick(hashes, runs))
	default:
		f.waiting, f.buckets, err = spill.Cluster(j.Probe, b, spill.BucketsOf(columnar.Pick(hashes, runs), j.buckets))
	}
	return f, err
}

// Keep stores the rows that wait for Rest.
func (j *Join) Keep(f Found) error {
	if f.waiting.Rows == 0 {
		return nil
	}
	return j.probes.Put(f.waiting, f.buckets)
}

// Rest ends the probe side, and yields the pairs that Look could not.
func (j *Join) Rest(ctx context.Context) iter.Seq2[Pairs, error] {
	return parallel.Ordered(ctx, min(j.Env.Pool.Size()+1, 8), 1, func(yield func(parallel.Task[Pairs], error) bool) {
		if j.probes == nil {
			return
		}
		buckets, err := j.probes.Seal()
		if err != nil {
			yield(nil, err)
			return
		}
		for bucket := range buckets {
			for part, err := range j.builds.Rows(bucket).Parts(j.limit() / 8) {
				if err != nil {
					yield(nil, err)
					return
				}
				index := sync.OnceValues(func() (*index, error) { return j.newIndex(part) })
				for probes, err := range j.probes.Rows(bucket).Parts(min(columnar.BatchBytes/2, j.limit()/16)) {
					if !yield(j.matchTask(index, probes), err) || err != nil {
						return
					}
				}
			}
		}
	})
}

func (j *Join) matchTask(index func() (*index, error), probes []columnar.Batch) parallel.Task[Pairs] {
	return func(ctx context.Context, emit func(Pairs) error) error {
		var pairs Pairs
		err := j.Env.Pool.Do(func() error {
			x, err := index()
			if err != nil {
				return err
			}
			b, err := columnar.Concat(j.Probe, probes)
			if err != nil {
				return err
			}
			pairs, err = j.match(ctx, x, b, j.hashesOf(j.Probe, b))
			return err
		})
		if err != nil {
			return err
		}
		return emit(pairs)
	}
}

// Close frees all but Matched.
func (j *Join) Close() {
	if j.filter, j.index = nil, nil; j.builds != nil {
		j.builds.Close()
		j.probes.Close()
	}
}
