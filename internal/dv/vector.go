// Package dv reads deletion vectors: the sets of a data file's rows that are no longer in the table.
package dv

import (
	"encoding/binary"
	"math"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarn/tarn/internal/errs"
)

// Vector is a set of rows, numbered from 0 within their file. Nil is the empty set.
// It never changes, and is safe for concurrent use.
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

// Mark sets the flags of the rows in the set to a value. The first flag is that of the row first.
func (v *Vector) Mark(flags []bool, first int64, value bool) {
	if v == nil || first > math.MaxUint32 {
		return
	}
	rows := v.rows.Iterator()
	for rows.AdvanceIfNeeded(uint32(first)); rows.HasNext(); {
		at := int64(rows.Next()) - first
		if at >= int64(len(flags)) {
			return
		}
		flags[at] = value
	}
}

// Without returns the rows of v that are not in another set.
func (v *Vector) Without(other *Vector) *Vector {
	if v == nil || other == nil {
		return v
	}
	return &Vector{roaring.AndNot(v.rows, other.rows)}
}
