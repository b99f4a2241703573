package spill

import (
	"cmp"
	"context"

	"github.com/tarn/tarn/internal/columnar"
)

// cursor is the next row of a sorted run.
type cursor struct {
	run  int
	rest []extent
	// block is the run's rows in memory, and source their place among those that are being gathered from.
	block       columnar.Batch
	keys        sortKeys
	row, source int
}

// cursors is a heap, with the least row first.
type cursors []*cursor

func (h cursors) less(i, j int) bool {
	a, b := h[i], h[j]
	if x, y := a.keys.prefixes[a.row], b.keys.prefixes[b.row]; x != y {
		return x < y
	}
	return cmp.Or(a.keys.view.Compare(a.row, b.keys.view, b.row), a.run-b.run) < 0
}

func (h cursors) siftDown(i int) {
	for child := 2*i + 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && h.less(child+1, child) {
			child++
		}
		if !h.less(child, i) {
			return
		}
		h[i], h[child] = h[child], h[i]
	}
}

// merge interleaves sorted runs, none of which is empty.
func (s *Sorter) merge(ctx context.Context, runs [][]extent) columnar.Stream {
	return columnar.Produce(s.schema, func(emit func(columnar.Batch) error) error {
		var sources []columnar.Batch
		load := func(c *cursor) (err error) {
			if c.block, err = s.file.read(s.schema, c.rest[0]); err == nil {
				c.rest, c.keys, c.row, c.source, sources = c.rest[1:], s.keysOf(c.block), 0, len(sources), append(sources, c.block)
			}
			return cmp.Or(err, ctx.Err())
		}
		heap := make(cursors, len(runs))
		for i := len(runs) - 1; i >= 0; i-- {
			heap[i] = &cursor{run: i, rest: runs[i]}
			if err := load(heap[i]); err != nil {
				return err
			}
			heap.siftDown(i)
		}
		var taken columnar.Runs
		for share := 0.0; len(heap) > 0; {
			c := heap[0]
			taken, share = taken.Add(c.source, c.row, 1), share+1/float64(c.block.Rows)
			if c.row++; c.row == c.block.Rows && len(c.rest) == 0 {
				heap[0], heap = heap[len(heap)-1], heap[:len(heap)-1]
			} else if c.row == c.block.Rows {
				if err := load(c); err != nil {
					return err
				}
			}
			if heap.siftDown(0); share < 1 && len(heap) > 0 { // less than a block's worth
				continue
			}
			if err := s.emitGathered(sources, taken, emit); err != nil {
				return err
			}
			sources, taken, share = nil, nil, 0
			for _, c := range heap {
				c.source, sources = len(sources), append(sources, c.block)
			}
		}
		return nil
	})
}
