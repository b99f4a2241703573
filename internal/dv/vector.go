// Package dv reads and writes deletion vectors: the sets of a data file's rows that are no longer in the table.
package dv

import (
	"cmp"
	"encoding/binary"
	"iter"
	"math"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
)

// Vector is a set of rows, numbered from 0 within their file. Nil is the empty set.
// It is safe for concurrent use, except for Add.
type Vector struct{ rows *roaring.Bitmap }

// The numbers that start the two forms of a vector. Only Spark's early releases wrote the second.
const (
	portableMagic = 1681511377
	nativeMagic   = 1681511376
)

func damaged(format string, args ...any) error { return errs.New(errs.ErrCorrupt, format, args...) }

var errShort = damaged("it has been cut short")

// Decode reads a serialized vector, and keeps data.
func Decode(data []byte) (*Vector, error) {
	if len(data) < 8 {
		return nil, errShort
	}
	var order binary.ByteOrder = binary.LittleEndian
	if binary.BigEndian.Uint32(data) == nativeMagic { // as in the protocol's own example
		order = binary.BigEndian
	}
	magic, buckets, data := order.Uint32(data), uint64(order.Uint32(data[4:])), data[8:]
	switch {
	case magic == portableMagic && len(data) >= 4:
		buckets, data = buckets|uint64(order.Uint32(data))<<32, data[4:]
	case magic != nativeMagic:
		return nil, damaged("it is in no known format")
	}
	v := &Vector{roaring.New()}
	for bucket := range buckets {
		if len(data) < 4 {
			return nil, errShort
		}
		// A portable bucket starts with the high half of its rows, and a native one with its size.
		high := bucket
		if magic == portableMagic {
			high = uint64(order.Uint32(data))
		}
		rows, size, err := decodeBucket(data[4:])
		switch {
		case err != nil:
			return nil, damaged("its bitmap cannot be read: %s", err.Error())
		case high == 0 && bucket == 0:
			v.rows = rows
		case !rows.IsEmpty():
			return nil, errs.New(errs.ErrUnsupported, "it names a row beyond the first %d of its file", uint64(math.MaxUint32)+1)
		}
		data = data[4+size:]
	}
	return v, nil
}

func decodeBucket(data []byte) (rows *roaring.Bitmap, size int64, err error) {
	defer errs.Recover(&err)
	rows = roaring.New()
	if size, err = rows.FromUnsafeBytes(data); err != nil {
		return nil, 0, err
	}
	return rows, size, rows.Validate()
}

// Encode is the inverse of Decode.
func (v *Vector) Encode() ([]byte, error) {
	compact := v.rows.Clone()
	compact.RunOptimize()
	bucket, err := compact.ToBytes()
	header := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(nil, portableMagic), 1)
	return append(binary.LittleEndian.AppendUint32(header, 0), bucket...), err
}

// Count returns the number of rows.
func (v *Vector) Count() int64 {
	if v == nil {
		return 0
	}
	return int64(v.rows.GetCardinality())
}

// CountWithin returns how many of n rows from first on are in the set.
func (v *Vector) CountWithin(first, n int64) int64 {
	below := func(row int64) int64 {
		if v == nil || row == 0 {
			return 0
		}
		return int64(v.rows.Rank(uint32(min(row-1, math.MaxUint32))))
	}
	return below(first+n) - below(first)
}

// New returns an empty set.
func New() *Vector { return &Vector{roaring.New()} }

// Add puts a row in the set, and reports whether it was not there yet.
func (v *Vector) Add(row uint32) bool { return v.rows.CheckedAdd(row) }

// Rows yields the rows in order, in slices of up to n that the caller may keep.
func (v *Vector) Rows(n int) iter.Seq[[]uint32] {
	return func(yield func([]uint32) bool) {
		for left, rows := v.Count(), cmp.Or(v, New()).rows.ManyIterator(); left > 0; left -= int64(n) {
			some := make([]uint32, min(left, int64(n)))
			if rows.NextMany(some); !yield(some) {
				return
			}
		}
	}
}

// Next returns the first row from one on that is in the set, or else the greatest int64.
func (v *Vector) Next(row int64) int64 {
	if v != nil && row <= math.MaxUint32 {
		if rows := v.from(row); rows.HasNext() {
			return int64(rows.Next())
		}
	}
	return math.MaxInt64
}

func (v *Vector) from(row int64) roaring.IntPeekable {
	rows := v.rows.Iterator()
	rows.AdvanceIfNeeded(uint32(row))
	return rows
}

// Among returns those of n rows from first on that are in the set, counted from first.
func (v *Vector) Among(first int64, n int) (runs columnar.Runs) {
	if v == nil || first > math.MaxUint32 {
		return nil
	}
	for rows := v.from(first); rows.HasNext(); {
		at := int64(rows.Next()) - first
		if at >= int64(n) {
			break
		}
		runs = runs.Add(0, int(at), 1)
	}
	return runs
}

// Union returns the rows of either set. It may be one of the two.
func (v *Vector) Union(other *Vector) *Vector {
	if v == nil || other == nil {
		return cmp.Or(v, other)
	}
	return &Vector{roaring.Or(v.rows, other.rows)}
}

// Without returns the rows of v that are not in another set.
func (v *Vector) Without(other *Vector) *Vector {
	if v == nil || other == nil {
		return v
	}
	return &Vector{roaring.AndNot(v.rows, other.rows)}
}
