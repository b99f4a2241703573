package tarn

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/structs"
)

// FromStructs returns structs, or pointers to them, as rows to write. If T cannot
// be stored, the call that is given the rows returns the error.
//
// Each exported field is a column, named by its tarn tag, its json tag or its own
// name; "-" leaves it out, and an embedded struct contributes its fields. Nil
// pointers, slices and maps, and invalid database/sql Null values, are NULL.
//
//	bool, int8 to int64, float32, float64    BOOLEAN, TINYINT to BIGINT, FLOAT, DOUBLE
//	int, unsigned integers                   BIGINT; the next wider type, or DECIMAL(20,0)
//	string, []byte                           STRING, BINARY
//	time.Time                                TIMESTAMP, cut to microseconds
//	time.Time `tarn:",date"`                 DATE, by the time's own zone
//	time.Time `tarn:",timestamp_ntz"`        TIMESTAMP_NTZ, likewise
//	string or number `tarn:",decimal(9,2)"`  DECIMAL(9,2), exactly or not at all
//	encoding.TextMarshaler                   STRING, or DECIMAL if tagged so
//	slices, maps, structs                    ARRAY, MAP, STRUCT
func FromStructs[T any](rows []T) array.RecordReader { return FromSeq(slices.Values(rows)) }

// FromSeq is [FromStructs] for rows that are produced as they are written.
func FromSeq[T any](rows iter.Seq[T]) array.RecordReader {
	stream, err := structs.Encode(rows)
	if err != nil {
		return columnar.FailedReader(err)
	}
	return columnar.NewReader(stream)
}

var errStopped = errors.New("the loop has ended")

// Rows streams a snapshot as structs, whose fields map to columns as in
// [FromStructs]. It reads only their columns, or those that the options name.
// A VARIANT is read as JSON, into a string or bytes.
// NULL needs a field that can hold it, such as a pointer. Times are in UTC. The
// sequence ends after an error.
func Rows[T any](ctx context.Context, s *Snapshot, options *ScanOptions) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		o := *orDefault(options)
		var rows columnar.Stream
		var err error
		if len(o.Columns) == 0 {
			o.Columns, err = structs.Columns[T]()
		}
		if err == nil {
			rows, err = s.stream(ctx, &o)
		}
		if err == nil {
			err = structs.Decode(rows.Recycling(), structs.NullIsError, func(row T) error {
				if !yield(row, nil) {
					return errStopped
				}
				return nil
			})
		}
		if err != nil && !errors.Is(err, errStopped) {
			var none T
			yield(none, s.failScan(err))
		}
	}
}
