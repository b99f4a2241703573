package columnar

import (
	"iter"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/types"
)

// Batches are cut at whichever of these comes first: large enough to hide the
// cost of handling one, and small enough to stay in the processor's cache.
const (
	BatchRows  = 64 << 10
	BatchBytes = 8 << 20
)

// Batch is some rows, column by column. Their schema is kept elsewhere.
type Batch struct {
	Rows    int
	Columns []arrow.Array
	// Lease is set only on a batch whose arrays nothing else refers to. No method passes it on.
	Lease
}

// Stream is a schema and rows, which can be read once. The rows end at the first error.
type Stream struct {
	Schema  *types.Type
	Batches iter.Seq2[Batch, error]
}

// StreamOf returns a stream over batches in memory.
func StreamOf(schema *types.Type, batches ...Batch) Stream {
	return Stream{Schema: schema, Batches: func(yield func(Batch, error) bool) {
		for _, b := range batches {
			if !yield(b, nil) {
				return
			}
		}
	}}
}

// Produce makes a stream from a function that emits batches. The emit function
// returns an error when the consumer has stopped, which produce must pass on.
func Produce(schema *types.Type, produce func(emit func(Batch) error) error) Stream {
	return Stream{Schema: schema, Batches: func(yield func(Batch, error) bool) {
		stopped := false
		err := produce(func(b Batch) error {
			if stopped = stopped || !yield(b, nil); stopped {
				return errStopped
			}
			return nil
		})
		if err != nil && !stopped {
			yield(Batch{}, err)
		}
	}}
}

// Each calls visit on every batch, up to the first error.
func (s Stream) Each(visit func(Batch) error) error {
	for b, err := range s.Batches {
		if err == nil {
			err = visit(b)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Map returns the stream of changed batches.
func (s Stream) Map(schema *types.Type, change func(Batch) (Batch, error)) Stream {
	return Produce(schema, func(emit func(Batch) error) error {
		return s.Each(func(b Batch) error {
			changed, err := change(b)
			if err != nil {
				return err
			}
			return emit(changed)
		})
	})
}

// Collect reads the whole stream into memory.
func (s Stream) Collect() ([]Batch, error) {
	var batches []Batch
	err := s.Each(func(b Batch) error {
		batches = append(batches, b)
		return nil
	})
	return batches, err
}

// Select returns the columns at these positions.
func (b Batch) Select(positions []int) Batch {
	columns := make([]arrow.Array, len(positions))
	for i, p := range positions {
		columns[i] = b.Columns[p]
	}
	return Batch{Rows: b.Rows, Columns: columns}
}

// Slice returns rows from to to, sharing b's memory.
func (b Batch) Slice(from, to int) Batch {
	return Batch{Rows: to - from, Columns: each(b.Columns, func(a arrow.Array) arrow.Array { return Slice(a, from, to) })}
}

// Size estimates the bytes that the rows take.
func (b Batch) Size() int64 {
	var size int64
	for _, column := range b.Columns {
		if column != nil {
			size += SizeOf(column)
		}
	}
	return size
}

// Filter returns the rows whose flag equals want.
func (b Batch) Filter(schema *types.Type, flags []bool, want bool) (Batch, error) {
	runs := RunsWhere(flags, want)
	if runs.Rows() == b.Rows {
		return Batch{Rows: b.Rows, Columns: b.Columns}, nil
	}
	return GatherBatch(schema, []Batch{b}, runs)
}

// columnOf returns one column of each batch.
func columnOf(batches []Batch, column int) []arrow.Array {
	arrays := make([]arrow.Array, len(batches))
	for i, b := range batches {
		arrays[i] = b.Columns[column]
	}
	return arrays
}

// GatherBatch is Gather for every column. One that is nil in the first source stays so.
func GatherBatch(schema *types.Type, sources []Batch, runs Runs) (Batch, error) {
	return gatherColumns(nil, schema, sources, runs, false)
}

// GatherOn is GatherBatch with the columns side by side.
func GatherOn(pool *parallel.Pool, schema *types.Type, sources []Batch, runs Runs) (Batch, error) {
	return gatherColumns(pool, schema, sources, runs, false)
}

// GatherLeased is GatherOn for a batch that will be recycled. The pool may be nil.
func GatherLeased(pool *parallel.Pool, schema *types.Type, sources []Batch, runs Runs) (Batch, error) {
	return gatherColumns(pool, schema, sources, runs, true)
}

func gatherColumns(pool *parallel.Pool, schema *types.Type, sources []Batch, runs Runs, leased bool) (out Batch, err error) {
	out = Batch{Rows: runs.Rows(), Columns: make([]arrow.Array, len(schema.Fields))}
	leases := make([]Lease, len(out.Columns))
	column := func(i int) (err error) {
		var lease *Lease
		if leased {
			lease = &leases[i]
		}
		if len(sources) == 0 || sources[0].Columns[i] != nil {
			out.Columns[i], err = gather(lease, schema.Fields[i].Type, columnOf(sources, i), runs, out.Rows)
		}
		return err
	}
	if pool != nil {
		err = pool.Each(len(out.Columns), column)
	}
	for i := 0; pool == nil && err == nil && i < len(out.Columns); i++ {
		err = column(i)
	}
	out.Lease = slices.Concat(leases...)
	return out, err
}

// Concat joins batches into one.
func Concat(schema *types.Type, batches []Batch) (Batch, error) {
	var runs Runs
	for i, b := range batches {
		runs = runs.Add(i, 0, b.Rows)
	}
	return GatherBatch(schema, batches, runs)
}

// RowsPerBatch returns how many rows fill a batch, given the size of some.
func RowsPerBatch(bytes, rows int64) int {
	perRow := math.Max(1, float64(bytes)/float64(max(1, rows)))
	return max(1, int(math.Min(BatchRows, BatchBytes/perRow)))
}

// Footprint is Size plus what the arrays themselves cost, which is most of a tiny batch.
func (b Batch) Footprint() int64 { return b.Size() + 512*int64(len(b.Columns)) }

// Limit returns at most the first n rows, and reads no further than it must.
func (s Stream) Limit(n int64) Stream {
	return Stream{Schema: s.Schema, Batches: func(yield func(Batch, error) bool) {
		if n == 0 {
			return
		}
		left := n
		for b, err := range s.Batches {
			if left < int64(b.Rows) {
				b = b.Slice(0, int(left))
			}
			if left -= int64(b.Rows); !yield(b, err) || left == 0 {
				return
			}
		}
	}}
}

// MapError returns the stream with its error, if it has one, changed.
func (s Stream) MapError(change func(error) error) Stream {
	return Stream{Schema: s.Schema, Batches: func(yield func(Batch, error) bool) {
		for b, err := range s.Batches {
			if err != nil {
				err = change(err)
			}
			if !yield(b, err) {
				return
			}
		}
	}}
}

// With returns the batch with more columns.
func (b Batch) With(columns ...arrow.Array) Batch {
	return Batch{Rows: b.Rows, Columns: slices.Concat(b.Columns, columns)}
}

// Spread is the inverse of Select for the first of b's columns. The others of the result, which has this many, are nil.
func (b Batch) Spread(positions []int, width int) Batch {
	out := Batch{Rows: b.Rows, Columns: make([]arrow.Array, width)}
	for i, c := range positions {
		out.Columns[c] = b.Columns[i]
	}
	return out
}

// Longs makes a BIGINT array without nulls.
func Longs[T int64 | uint64](values []T) arrow.Array {
	return FromValues(types.Of(types.Long), values, nil)
}

// Parts yields the batches, about limit bytes at a time.
func (s Stream) Parts(limit int64) iter.Seq2[[]Batch, error] {
	return func(yield func([]Batch, error) bool) {
		var part []Batch
		var bytes int64
		for b, err := range s.Batches {
			if part, bytes = append(part, b), bytes+b.Footprint(); err == nil && bytes < limit {
				continue
			}
			if !yield(part, err) || err != nil {
				return
			}
			part, bytes = nil, 0
		}
		if part != nil {
			yield(part, nil)
		}
	}
}
