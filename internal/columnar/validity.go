package columnar

import (
	"encoding/binary"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
)

// Validity says which rows are not null. Nil means all of them.
type Validity []bool

// NullCount counts a's nulls. Unlike Arrow's NullN it stores nothing, so goroutines may share a.
func NullCount(a arrow.Array) int {
	data, bitmap := a.Data(), bufferOf(a, 0)
	switch {
	case a.DataType().ID() == arrow.NULL:
		return a.Len()
	case len(bitmap) == 0 || data.NullN() == 0:
		return 0
	}
	return a.Len() - bitutil.CountSetBits(bitmap, data.Offset(), a.Len())
}

// ValidityOf returns a's validity, in a new slice unless a has no nulls.
func ValidityOf(a arrow.Array) Validity {
	switch NullCount(a) {
	case 0:
		return nil
	case a.Len():
		return make(Validity, a.Len())
	}
	return unpackBits(bufferOf(a, 0), a.Data().Offset(), a.Len())
}

// At reports whether row i is valid.
func (v Validity) At(i int) bool { return v == nil || v[i] }

// And returns the rows that are valid in both. It may return either operand.
func (v Validity) And(w Validity) Validity {
	if v == nil {
		return w
	}
	if w == nil {
		return v
	}
	both := make(Validity, len(v))
	for i := range both {
		both[i] = v[i] && w[i]
	}
	return both
}

// Filled returns a copy with an entry for each of n rows.
func (v Validity) Filled(n int) Validity {
	out := make(Validity, n)
	if v != nil {
		copy(out, v)
		return out
	}
	Fill(out, true)
	return out
}

// Fill sets every element.
func Fill[T any](s []T, value T) {
	if len(s) == 0 {
		return
	}
	s[0] = value
	for done := 1; done < len(s); done *= 2 {
		copy(s[done:], s[:done])
	}
}

func (v Validity) pack() (bitmap []byte, nulls int) {
	if v == nil {
		return nil, 0
	}
	bitmap, set := packBits(v)
	return bitmap, len(v) - set
}

// PackBits returns a bitmap, least significant bit first.
func PackBits(flags []bool) []byte {
	bitmap, _ := packBits(flags)
	return bitmap
}

func packBits(flags []bool) (bitmap []byte, set int) {
	bitmap = make([]byte, (len(flags)+7)/8)
	raw := Reinterpret[byte](flags)
	for i := range len(raw) / 8 {
		// The product gathers the low bit of each of eight bytes into its top byte.
		bitmap[i] = byte(binary.LittleEndian.Uint64(raw[8*i:]) * 0x0102040810204080 >> 56)
	}
	for i := len(raw) &^ 7; i < len(raw); i++ {
		bitmap[i/8] |= raw[i] << (i % 8)
	}
	for _, b := range bitmap {
		set += bits.OnesCount8(b)
	}
	return bitmap, set
}

// UnpackBits is the inverse of PackBits.
func UnpackBits(bitmap []byte, n int) []bool { return unpackBits(bitmap, 0, n) }

func unpackBits(bitmap []byte, offset, n int) []bool {
	raw := make([]byte, n)
	for i := range raw {
		raw[i] = bitmap[(offset+i)>>3] >> ((offset + i) & 7) & 1
	}
	return Reinterpret[bool](raw)
}
