package spill

import (
	"context"
	"iter"
	"slices"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/types"
)

// blockBytes is the unit of spilling. Reading back holds one block of each round.
const blockBytes = 256 << 10

// Partitioner groups rows by a partition number.
//
// Rows gather in memory. Each time that is full, the caller takes out the large
// partitions, and the rest are sorted and spilled as one round of blocks. At the
// end every round is read once, side by side, so each partition comes out whole.
type Partitioner struct {
	schema  *types.Type
	pool    *parallel.Pool
	limit   int64
	tempDir string

	batches     []columnar.Batch
	rows, bytes int64
	partitions  []partition
	buffered    []int // the partitions that have rows in memory

	file    *file
	blocks  []block
	rounds  int
	current []int // the block that each spilled round has in memory
}

type partition struct {
	runs   columnar.Runs // in batches
	pieces columnar.Runs // in blocks
}

type block struct {
	at    extent
	round int
	rows  *columnar.Batch // while it is in memory
}

// NewPartitioner returns a partitioner that holds about limit bytes of rows. It must be closed.
func NewPartitioner(schema *types.Type, pool *parallel.Pool, limit int64, tempDir string) *Partitioner {
	return &Partitioner{schema: schema, pool: pool, limit: limit, tempDir: tempDir}
}

// Add takes a batch and the partition of each row. Partitions are numbered from 0. It may recycle the batch.
func (p *Partitioner) Add(b columnar.Batch, partitions []int32) {
	const bytesPerRun = 24 // with the spare room of a growing slice
	for row := 0; row < b.Rows; {
		start, id := row, int(partitions[row])
		for row < b.Rows && int(partitions[row]) == id {
			row++
		}
		if id >= len(p.partitions) {
			p.partitions = append(p.partitions, make([]partition, id+1-len(p.partitions))...)
		}
		target := &p.partitions[id]
		if len(target.runs) == 0 {
			p.buffered = append(p.buffered, id)
		}
		target.runs, p.bytes = target.runs.Add(len(p.batches), start, row-start), p.bytes+bytesPerRun
	}
	p.batches, p.rows, p.bytes = append(p.batches, b), p.rows+int64(b.Rows), p.bytes+b.Footprint()
}

// Put is Add for a caller that takes nothing out before the end.
func (p *Partitioner) Put(b columnar.Batch, partitions []int32) error {
	if p.Add(b, partitions); p.Full() {
		return p.Drain(nil)
	}
	return nil
}

// Full reports whether it is time to Drain.
func (p *Partitioner) Full() bool { return p.bytes >= p.limit }

// Drain empties the memory. It offers each partition's rows, with their
// estimated size, and spills those that are not taken. Without an offer it spills all.
func (p *Partitioner) Drain(offer func(id int, bytes int64, rows columnar.Stream) (taken bool, err error)) (err error) {
	perRow := float64(p.bytes) / float64(max(1, p.rows))
	for _, id := range p.buffered {
		if offer == nil {
			break
		}
		runs := p.partitions[id].runs
		rows := columnar.Produce(p.schema, func(emit func(columnar.Batch) error) error {
			for b, err := range p.gather(runs, columnar.RowsPerBatch(p.bytes, p.rows), inMemory) {
				if err == nil {
					err = emit(*b.rows)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
		taken, err := offer(id, int64(perRow*float64(runs.Rows())), rows)
		if err != nil {
			return err
		}
		if taken {
			p.partitions[id].runs = nil
		}
	}
	if p.file == nil && slices.ContainsFunc(p.buffered, func(id int) bool { return p.partitions[id].runs != nil }) {
		if p.file, err = createFile(p.tempDir); err != nil {
			return err
		}
	}
	return p.sortRound(func(b columnar.Batch) (block, error) {
		defer b.Recycle()
		at, err := p.file.append(p.schema, b)
		return block{at: at}, err
	})
}

func inMemory(b columnar.Batch) (block, error) { return block{rows: &b}, nil }

// sortRound turns the buffered rows into blocks, in the order of their partitions.
func (p *Partitioner) sortRound(keep func(columnar.Batch) (block, error)) error {
	blockRows := int(max(1, blockBytes*p.rows/max(1, p.bytes)))
	var sorted columnar.Runs
	position := 0
	slices.Sort(p.buffered)
	for _, id := range p.buffered {
		target := &p.partitions[id]
		for left := target.runs.Rows(); left > 0; {
			count := min(left, blockRows-position%blockRows)
			target.pieces = target.pieces.Add(len(p.blocks)+position/blockRows, position%blockRows, count)
			position, left = position+count, left-count
		}
		sorted, target.runs = append(sorted, target.runs...), nil
	}
	for kept, err := range p.gather(sorted, blockRows, keep) {
		if err != nil {
			return err
		}
		kept.round = p.rounds
		p.blocks = append(p.blocks, kept)
	}
	for _, b := range p.batches {
		b.Recycle()
	}
	p.batches, p.buffered, p.rows, p.bytes, p.rounds = nil, nil, 0, 0, p.rounds+1
	return nil
}

// gather makes blocks of exactly so many buffered rows, and then the rest, side by side.
func (p *Partitioner) gather(runs columnar.Runs, rows int, keep func(columnar.Batch) (block, error)) iter.Seq2[block, error] {
	width := int(max(1, min(int64(p.pool.Size()+1), 4, p.limit/columnar.BatchBytes)))
	return parallel.Ordered(context.Background(), width, 1, func(yield func(parallel.Task[block], error) bool) {
		for piece := range runs.Chunks(rows) {
			piece := slices.Clone(piece)
			task := func(_ context.Context, emit func(block) error) error {
				var kept block
				err := p.pool.Do(func() error {
					b, err := columnar.GatherLeased(nil, p.schema, p.batches, piece)
					if err == nil {
						kept, err = keep(b)
					}
					return err
				})
				if err != nil {
					return err
				}
				return emit(kept)
			}
			if !yield(task, nil) {
				return
			}
		}
	})
}

// Seal ends the adding, and returns the number of partitions.
func (p *Partitioner) Seal() (int, error) {
	p.current = make([]int, p.rounds)
	return len(p.partitions), p.sortRound(inMemory)
}

// Rows returns what is left of a partition, in the order in which it was added. Reading is cheapest in the order
// of the partitions' numbers, and is not safe for concurrent use.
func (p *Partitioner) Rows(id int) columnar.Stream {
	return columnar.Produce(p.schema, func(emit func(columnar.Batch) error) error {
		if id >= len(p.partitions) {
			return nil
		}
		for _, piece := range p.partitions[id].pieces {
			b, err := p.load(int(piece.Source))
			if err == nil {
				err = emit(b.Slice(int(piece.Start), int(piece.Start+piece.Count)))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Finish seals the partitioner, and passes on each partition's rows.
func (p *Partitioner) Finish(visit func(id int, rows columnar.Stream) error) error {
	count, err := p.Seal()
	for id := 0; err == nil && id < count; id++ {
		err = visit(id, p.Rows(id))
	}
	return err
}

// load returns a block, which replaces the last one of its round in memory.
func (p *Partitioner) load(index int) (columnar.Batch, error) {
	wanted := &p.blocks[index]
	if wanted.round == len(p.current) { // the last round was never spilled
		return *wanted.rows, nil
	}
	if previous := &p.blocks[p.current[wanted.round]]; previous != wanted && previous.round == wanted.round {
		previous.rows = nil
	}
	if p.current[wanted.round] = index; wanted.rows != nil {
		return *wanted.rows, nil
	}
	b, err := p.file.read(p.schema, wanted.at)
	// With too many rounds to hold a block of each, the rest are read again and again.
	if int64(wanted.round)*blockBytes < p.limit {
		wanted.rows = &b
	}
	return b, err
}

// Close frees the rows and the temporary file.
func (p *Partitioner) Close() {
	p.batches, p.blocks, p.partitions = nil, nil, nil
	if p.file != nil {
		p.file.close()
		p.file = nil
	}
}
