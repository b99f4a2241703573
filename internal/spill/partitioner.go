package spill

import (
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
	schema  *types.Type
	pool    *parallel.Pool
	limit   int64
	tempDir string

	batches     []columnar.Batch
	rows, bytes int64
	partitions  []partition
	buffered    []int // the partitions that have rows in memory

	file   *file
	blocks []block
	rounds int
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

// Add takes a batch and the partition of each row. Partitions are numbered from 0.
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

// Full reports whether it is time to Drain.
func (p *Partitioner) Full() bool { return p.bytes >= p.limit }

// Drain empties the memory. It offers each partition's rows, with their
// estimated size, and spills those that are not taken.
func (p *Partitioner) Drain(offer func(id int, bytes int64, rows columnar.Stream) (taken bool, err error)) error {
	perRow := float64(p.bytes) / float64(max(1, p.rows))
	for _, id := range p.buffered {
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
			if p.file, err = createFile(p.tempDir, p.schema.ArrowSchema()); err != nil {
				return block{}, err
			}
		}
		at, err := p.file.append(b)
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
	p.batches, p.buffered, p.rows, p.bytes, p.rounds = nil, nil, 0, 0, p.rounds+1
	return err
}

// gather emits buffered rows in batches of exactly this many, and then the rest.
func (p *Partitioner) gather(runs columnar.Runs, batchRows int, emit func(columnar.Batch) error) error {
	for piece := range runs.Chunks(batchRows) {
		b := columnar.Batch{Rows: piece.Rows(), Columns: make([]arrow.Array, len(p.schema.Fields))}
		err := p.pool.Each(len(b.Columns), func(i int) (err error) {
			b.Columns[i], err = columnar.Gather(p.schema.Fields[i].Type, columnar.ColumnOf(p.batches, i), piece)
			return err
		})
		if err == nil {
			err = emit(b)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Finish passes on all the rows that are left of each partition, in the order of their numbers.
func (p *Partitioner) Finish(visit func(id int, rows columnar.Stream) error) error {
	if err := p.sortRound(func(b columnar.Batch) (block, error) { return block{rows: &b}, nil }); err != nil {
		return err
	}
	current := make([]int, p.rounds) // the block that each round has in memory
	for id := range p.partitions {
		rows := columnar.Produce(p.schema, func(emit func(columnar.Batch) error) error {
			for _, piece := range p.partitions[id].pieces {
				b, err := p.load(int(piece.Source), current)
				if err == nil {
					err = emit(b.Slice(int(piece.Start), int(piece.Start+piece.Count)))
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
		if err := visit(id, rows); err != nil {
			return err
		}
	}
	return nil
}

// load returns a block, which replaces the last one of its round in memory.
func (p *Partitioner) load(index int, current []int) (columnar.Batch, error) {
	wanted := &p.blocks[index]
	if previous := &p.blocks[current[wanted.round]]; previous != wanted && previous.round == wanted.round {
		previous.rows = nil
	}
	if current[wanted.round] = index; wanted.rows != nil {
		return *wanted.rows, nil
	}
	b, err := p.file.read(wanted.at)
	// With too many rounds to hold a block of each, the rest are read again and again.
	if int64(wanted.round)*blockBytes < p.limit {
		wanted.rows = &b
	}
	return b, err
}

// Close frees the temporary file.
func (p *Partitioner) Close() {
	if p.file != nil {
		p.file.close()
		p.file = nil
	}
}
