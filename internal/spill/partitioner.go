package spill

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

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
	schema      *types.Type
	arrowSchema *arrow.Schema
	pool        *parallel.Pool
	limit       int64
	tempDir     string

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
	return &Partitioner{schema: schema, arrowSchema: schema.ArrowSchema(), pool: pool, limit: limit, tempDir: tempDir}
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
func (p *Partitioner) Drain(offer func(id int, bytes int64, rows columnar.Stream) (taken bool, err error)) error {
	perRow := float64(p.bytes) / float64(max(1, p.rows))
	for _, id := range p.buffered {
		if offer == nil {
			break
		}
		runs := p.partitions[id].runs
		rows := columnar.Produce(p.schema, func(emit func(columnar.Batch) error) error {
			return p.gather(runs, columnar.RowsPerBatch(p.bytes, p.rows), emit)
		})
		taken, err := offer(id, int64(perRow*float64(runs.Rows())), rows)
		if err != nil {
			return err
		}
		if taken {
			p.partitions[id].runs = nil
		}
	}
	return p.sortRound(func(b columnar.Batch) (_ block, err error) {
		if p.file == nil {
			if p.file, err = createFile(p.tempDir); err != nil {
				return block{}, err
			}
		}
		at, err := p.file.append(p.arrowSchema, b)
		b.Recycle()
		return block{at: at}, err
	})
}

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
	err := p.gather(sorted, blockRows, func(b columnar.Batch) error {
		kept, err := keep(b)
		kept.round = p.rounds
		p.blocks = append(p.blocks, kept)
		return err
	})
	for _, b := range p.batches {
		b.Recycle()
	}
	p.batches, p.buffered, p.rows, p.bytes, p.rounds = nil, nil, 0, 0, p.rounds+1
	return err
}

// gather emits buffered rows in batches of exactly this many, and then the rest.
func (p *Partitioner) gather(runs columnar.Runs, batchRows int, emit func(columnar.Batch) error) error {
	// Whole batches side by side, so that the next are gathered while one is written.
	tasks := func(yield func(parallel.Task[columnar.Batch], error) bool) {
		for piece := range runs.Chunks(batchRows) {
			piece := slices.Clone(piece)
			task := func(_ context.Context, emit func(columnar.Batch) error) error {
				var b columnar.Batch
				if err := p.pool.Do(func() (err error) {
					b, err = columnar.GatherLeased(nil, p.schema, p.batches, piece)
					return err
				}); err != nil {
					return err
				}
				return emit(b)
			}
			if !yield(task, nil) {
				return
			}
		}
	}
	width := int(max(1, min(int64(p.pool.Size()), 4, p.limit/columnar.BatchBytes)))
	return columnar.Stream{Batches: parallel.Ordered(context.Background(), width, 1, tasks)}.Each(emit)
}

// Seal ends the adding, and returns the number of partitions.
func (p *Partitioner) Seal() (int, error) {
	p.current = make([]int, p.rounds)
	return len(p.partitions), p.sortRound(func(b columnar.Batch) (block, error) { return block{rows: &b}, nil })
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
	b, err := p.file.read(wanted.at)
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
