package join

import (
	"cmp"
	"context"
	"math/bits"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/types"
)

// index finds build rows by their key. Its rows count from 1, so that 0 is none.
type index struct {
	rows   columnar.Batch
	keys   *columnar.View
	hashes []uint64
	ids    []int64
	// slots hold a row of each key, and next links it to the others of that key.
	slots, next []int32
	// done holds the rows in slots whose whole chain is known to be matched.
	done Marks
}

func (j *Join) newIndex(batches []columnar.Batch) (*index, error) {
	rows, err := columnar.Concat(j.Build, batches)
	if err != nil {
		return nil, err
	}
	x := &index{rows: rows, ids: idsOf(rows), next: make([]int32, rows.Rows+1), done: NewMarks(int64(rows.Rows) + 1)}
	x.keys, x.hashes, x.slots = j.keysOf(j.Build, rows), j.hashesOf(j.Build, rows), make([]int32, 2<<bits.Len(uint(rows.Rows)))
	for row := rows.Rows - 1; row >= 0; row-- {
		slot := x.slot(x.hashes[row], x.keys, row)
		x.next[row+1], *slot = *slot, int32(row+1)
	}
	return x, nil
}

// slot returns where a key is, or belongs.
func (x *index) slot(hash uint64, keys *columnar.View, row int) *int32 {
	for at := hash; ; at++ {
		slot := &x.slots[at&uint64(len(x.slots)-1)]
		if *slot == 0 || x.hashes[*slot-1] == hash && x.keys.Equal(int(*slot-1), keys, row) {
			return slot
		}
	}
}

// Pairs are the ids of rows that match. A probe row is in at most two of a set of pairs, which is enough to tell that it has several matches.
type Pairs struct{ Probe, Build []int64 }

func (p *Pairs) add(probe, build int64) {
	if n := len(p.Probe); n < 2 || p.Probe[n-2] != probe {
		p.Probe, p.Build = append(p.Probe, probe), append(p.Build, build)
	}
}

// match looks a batch's rows up.
func (j *Join) match(ctx context.Context, x *index, b columnar.Batch, hashes []uint64) (pairs Pairs, err error) {
	keys, ids := j.keysOf(j.Probe, b), idsOf(b)
	var probeRows, buildRows []int32 // with equal keys, waiting for Accept
	limit := columnar.RowsPerBatch(x.rows.Size()/int64(max(1, x.rows.Rows))+b.Size()/int64(max(1, b.Rows)), 1)
	settle := func() error {
		accepted, err := j.accept(b, probeRows, x.rows, buildRows)
		for i, yes := range accepted {
			if yes {
				j.Matched.Add(x.ids[buildRows[i]])
				pairs.add(ids[probeRows[i]], x.ids[buildRows[i]])
			}
		}
		probeRows, buildRows = probeRows[:0], buildRows[:0]
		return cmp.Or(err, ctx.Err())
	}
	for row := range int32(b.Rows) {
		first := *x.slot(hashes[row], keys, int(row))
		if j.Accept == nil {
			whole := first != 0 && x.done.Add(int64(first))
			for at, n := first, 0; at != 0 && (whole || n < 2); at, n = x.next[at], n+1 {
				j.Matched.Add(x.ids[at-1])
				pairs.add(ids[row], x.ids[at-1])
			}
			continue
		}
		for at := first; at != 0; at = x.next[at] {
			if probeRows, buildRows = append(probeRows, row), append(buildRows, at-1); len(probeRows) == limit {
				if err := settle(); err != nil {
					return pairs, err
				}
			}
		}
	}
	if len(probeRows) > 0 {
		err = settle()
	}
	return pairs, err
}

func (j *Join) accept(probe columnar.Batch, probeRows []int32, build columnar.Batch, buildRows []int32) ([]bool, error) {
	gather := func(schema *types.Type, b columnar.Batch, rows []int32) (columnar.Batch, error) {
		others := schema.All()[j.Keys : len(schema.Fields)-1]
		return columnar.GatherBatch(schema.Select(others), []columnar.Batch{b.Select(others)}, columnar.RunsAt(rows))
	}
	probe, err := gather(j.Probe, probe, probeRows)
	if err == nil {
		build, err = gather(j.Build, build, buildRows)
	}
	if err != nil {
		return nil, err
	}
	return j.Accept(probe, build)
}
