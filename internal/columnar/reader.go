package columnar

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/types"
)

var errStopped = errors.New("the consumer stopped")

// reader presents a Stream as an Arrow RecordReader.
type reader struct {
	stream  Stream
	pulled  Stream // the same rows, as Next sees them
	schema  *arrow.Schema
	next    func() (Batch, error, bool)
	stop    func()
	current arrow.RecordBatch
	err     error
	spent   bool // the rows have been handed over, or read to their end
	holders atomic.Int64
}

// NewReader returns a RecordReader whose last Release stops the stream.
func NewReader(stream Stream) array.RecordReader {
	r := &reader{stream: stream, pulled: stream, schema: stream.Schema.ArrowSchema()}
	r.holders.Store(1)
	return r
}

// NewRecyclingReader is NewReader with each batch recycled by the next call to
// Next. FromReader bypasses that, since its consumers hold several batches.
func NewRecyclingReader(stream Stream) array.RecordReader {
	r := NewReader(stream).(*reader)
	r.pulled = stream.Recycling()
	return r
}

// FailedReader returns a RecordReader that has only an error.
func FailedReader(err error) array.RecordReader {
	return &reader{schema: arrow.NewSchema(nil, nil), err: err, spent: true}
}

func (r *reader) Schema() *arrow.Schema          { return r.schema }
func (r *reader) RecordBatch() arrow.RecordBatch { return r.current }
func (r *reader) Record() arrow.RecordBatch      { return r.current }
func (r *reader) Err() error                     { return r.err }
func (r *reader) Retain()                        { r.holders.Add(1) }

func (r *reader) Release() {
	if r.holders.Add(-1) == 0 && r.stop != nil {
		r.stop()
	}
}

func (r *reader) Next() bool {
	if r.next == nil && !r.spent {
		r.next, r.stop = iter.Pull2(r.pulled.Batches)
	}
	r.current = nil
	for r.next != nil && r.err == nil {
		b, err, ok := r.next()
		if !ok || err != nil {
			r.err, r.spent = err, true
			r.stop()
			return false
		}
		if b.Rows > 0 {
			r.current = b.Record(r.schema)
			return true
		}
	}
	return false
}

// take hands over the rows without a copy. A second taker must not mistake them
// for an empty input, as a retry after a conflict would.
func (r *reader) take(yield func(Batch, error) bool) {
	if r.spent {
		yield(Batch{}, errs.New(errs.ErrInvalid, "these rows have already been read; make a new reader for each attempt"))
		return
	}
	r.spent = true
	r.stream.Batches(yield)
}

// Record returns the batch as Arrow's own type.
func (b Batch) Record(schema *arrow.Schema) arrow.RecordBatch {
	return array.NewRecordBatch(schema, b.Columns, int64(b.Rows))
}

// FromReader returns a reader's rows as a stream. It does not release the reader.
func FromReader(source array.RecordReader, pool *parallel.Pool) (Stream, error) {
	if source == nil {
		return Stream{}, errs.New(errs.ErrInvalid, "the rows are nil")
	}
	if err := source.Err(); err != nil {
		return Stream{}, err
	}
	if own, ok := source.(*reader); ok && (own.next == nil || own.spent) {
		return Stream{Schema: own.stream.Schema, Batches: own.take}, nil
	}
	schema, err := types.FromArrowSchema(source.Schema())
	if err != nil {
		return Stream{}, err
	}
	schema = schema.AsNullable() // Arrow does not enforce its flags, so they promise nothing
	return Produce(schema, func(emit func(Batch) error) error {
		for source.Next() {
			if err := ImportRecord(schema, source.RecordBatch(), pool, emit); err != nil {
				return err
			}
		}
		if err := source.Err(); !errors.Is(err, io.EOF) || errors.Unwrap(err) != nil {
			return err
		}
		return nil
	}), nil
}

// ImportRecord copies a record batch of any size into batches of a usual one.
func ImportRecord(schema *types.Type, record arrow.RecordBatch, pool *parallel.Pool, emit func(Batch) error) error {
	if err := checkRecord(schema, record); err != nil {
		return err
	}
	total := int(record.NumRows())
	// The first piece is small, and shows how wide the rows are.
	for from, step := 0, 1024; from < total; {
		to := min(total, from+step)
		b := Batch{Rows: to - from, Columns: make([]arrow.Array, len(schema.Fields))}
		leases := make([]Lease, len(b.Columns))
		err := pool.Each(len(b.Columns), func(i int) (err error) {
			if b.Columns[i], err = leases[i].importRows(schema.Fields[i].Type, record.Column(i), from, to); err != nil {
				return fmt.Errorf("column %q: %w", schema.Fields[i].Name, err)
			}
			return nil
		})
		if b.Lease = slices.Concat(leases...); err == nil {
			from, step, err = to, RowsPerBatch(b.Size(), int64(b.Rows)), emit(b)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func checkRecord(schema *types.Type, record arrow.RecordBatch) error {
	actual, err := types.FromArrowSchema(record.Schema())
	if err == nil && !actual.AsNullable().Equal(schema.AsNullable()) {
		return errs.New(errs.ErrSchema, "a batch has the columns %s, but its reader announced %s", actual, schema)
	}
	return err
}
