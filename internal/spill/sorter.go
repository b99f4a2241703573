package spill

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/types"
)

// Sorter orders rows by some columns, as View.Compare does. Equal rows keep their order.
//
// Each time that its memory is full, the rows are sorted and spilled as one run of blocks. Merging holds one
// block of each run, so runs beyond what fits are first merged into longer ones.
type Sorter struct {
	schema  *types.Type
	by      []int
	pool    *parallel.Pool
	limit   int64
	tempDir string

	batches []columnar.Batch
	bytes   int64
	file    *file
	runs    [][]extent
}

// NewSorter returns a sorter that holds about limit bytes. It must be closed.
func NewSorter(schema *types.Type, by []int, pool *parallel.Pool, limit int64, tempDir string) *Sorter {
	return &Sorter{schema: schema, by: by, pool: pool, limit: limit, tempDir: tempDir}
}

// Add takes rows.
func (s *Sorter) Add(b columnar.Batch) error {
	const bytesToSortARow = 32
	if b.Rows == 0 {
		return nil
	}
	if s.batches, s.bytes = append(s.batches, b), s.bytes+b.Footprint()+bytesToSortARow*int64(b.Rows); s.bytes < s.limit {
		return nil
	}
	return s.spill(s.sortBuffered())
}

// sortKeys are a batch's columns to sort by. A prefix settles most comparisons without a look at them.
type sortKeys struct {
	view     *columnar.View
	prefixes []int64
}

func (s *Sorter) keysOf(b columnar.Batch) sortKeys {
	k := sortKeys{b.Select(s.by).View(s.schema.Select(s.by)), make([]int64, b.Rows)}
	first := k.view.Children[0]
	for row := 0; row < b.Rows && !first.Type.Kind.IsNested(); row++ {
		switch v := first.Value(row); {
		case !v.Valid:
			k.prefixes[row] = math.MinInt64
		case first.Type.Kind.IsText():
			var start [8]byte
			copy(start[:], v.Text)
			k.prefixes[row] = int64(binary.BigEndian.Uint64(start[:]) ^ 1<<63)
		default:
			k.prefixes[row] = v.Int
		}
	}
	return k
}

func (s *Sorter) sortBuffered() columnar.Stream {
	type entry struct {
		prefix     int64
		batch, row int32
	}
	batches, bytes := s.batches, s.bytes
	s.batches, s.bytes = nil, 0
	var entries []entry
	views := make([]*columnar.View, len(batches))
	for i, b := range batches {
		keys := s.keysOf(b)
		for row, prefix := range keys.prefixes {
			entries = append(entries, entry{prefix, int32(i), int32(row)})
		}
		views[i] = keys.view
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		return cmp.Or(views[a.batch].Compare(int(a.row), views[b.batch], int(b.row)), int(a.batch-b.batch), int(a.row-b.row))
	})
	return columnar.Produce(s.schema, func(emit func(columnar.Batch) error) error {
		for chunk := range slices.Chunk(entries, int(max(1, blockBytes*int64(len(entries))/max(1, bytes)))) {
			var runs columnar.Runs
			for _, e := range chunk {
				runs = runs.Add(int(e.batch), int(e.row), 1)
			}
			if err := s.emitGathered(batches, runs, emit); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Sorter) emitGathered(batches []columnar.Batch, runs columnar.Runs, emit func(columnar.Batch) error) error {
	b, err := columnar.GatherOn(s.pool, s.schema, batches, runs)
	if err != nil {
		return err
	}
	return emit(b)
}

func (s *Sorter) spill(sorted columnar.Stream) (err error) {
	if s.file == nil {
		if s.file, err = createFile(s.tempDir); err != nil {
			return err
		}
	}
	var run []extent
	err = sorted.Each(func(b columnar.Batch) error {
		at, err := s.file.append(s.schema, b)
		run = append(run, at)
		return err
	})
	if run != nil {
		s.runs = append(s.runs, run)
	}
	return err
}

// Sorted ends the adding, and returns all the rows.
func (s *Sorter) Sorted(ctx context.Context) columnar.Stream {
	if s.file == nil {
		return s.sortBuffered()
	}
	return columnar.Produce(s.schema, func(emit func(columnar.Batch) error) error {
		err := s.spill(s.sortBuffered())
		for width := int(max(2, s.limit/(2*blockBytes))); err == nil && len(s.runs) > width; {
			shorter := s.runs
			s.runs = nil
			for runs := range slices.Chunk(shorter, width) {
				if err = s.spill(s.merge(ctx, runs)); err != nil {
					break
				}
			}
		}
		if err != nil {
			return err
		}
		return s.merge(ctx, s.runs).Each(emit)
	})
}

// Close frees the rows and the temporary file.
func (s *Sorter) Close() {
	if s.batches = nil; s.file != nil {
		s.file.close()
	}
}
