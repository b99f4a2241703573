// Package columnar holds the Arrow operations that Tarn is built on.
//
// Inside Tarn every array has the layout that types.Type.Arrow names, belongs to
// the garbage collector, and never changes. So arrays are shared freely between
// goroutines and are never released. FromReader brings other arrays into that
// state. The one exception is a consumer that recycles a batch: see Lease.
package columnar

import (
	"encoding/binary"
	"math"
	"unicode/utf8"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// MaxOffset is the most bytes of text, or list elements, that one array holds.
const MaxOffset = math.MaxInt32

// ErrTooLarge reports an array that would pass MaxOffset.
var ErrTooLarge = errs.New(errs.ErrUnsupported, "a column holds more than 2 GiB within one batch of rows")

// Reinterpret views a slice's memory as elements of another type.
func Reinterpret[To, From any](s []From) []To {
	var to To
	var from From
	count := uintptr(len(s)) * unsafe.Sizeof(from) / unsafe.Sizeof(to)
	if count == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), count)
}

// AsString views bytes that will not change as a string.
func AsString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func bufferOf(a arrow.Array, i int) []byte {
	if buffers := a.Data().Buffers(); i < len(buffers) && buffers[i] != nil {
		return buffers[i].Bytes()
	}
	return nil
}

// Values returns the values of a fixed-width array. T must have their width.
func Values[T any](a arrow.Array) []T {
	if a.Len() == 0 {
		return nil
	}
	return Reinterpret[T](bufferOf(a, 1))[a.Data().Offset():][:a.Len()]
}

// Offsets returns the Len+1 offsets of a string, binary, list or map array.
func Offsets(a arrow.Array) []int32 {
	if a.Len() == 0 {
		return []int32{0}
	}
	return Reinterpret[int32](bufferOf(a, 1))[a.Data().Offset():][:a.Len()+1]
}

// Text is the content of a string or binary array.
type Text struct {
	Offsets []int32
	Data    []byte
}

// TextOf returns the content of a string or binary array.
func TextOf(a arrow.Array) Text { return Text{Offsets: Offsets(a), Data: bufferOf(a, 2)} }

// At returns one value, sharing the array's memory.
func (t Text) At(i int) string { return AsString(t.Data[t.Offsets[i]:t.Offsets[i+1]]) }

// Children returns a struct's fields, row for row, or the arrays that a list's
// or map's offsets point into.
func Children(a arrow.Array) []arrow.Array {
	switch a := a.(type) {
	case *array.Map:
		return Children(a.ListValues())
	case *array.List:
		return []arrow.Array{a.ListValues()}
	case *array.Struct:
		fields := make([]arrow.Array, a.NumField())
		for i := range fields {
			fields[i] = a.Field(i)
		}
		return fields
	}
	return nil
}

// Field returns one field of a struct array, null wherever the struct is. Its own array may hold anything there.
func Field(t *types.Type, a arrow.Array, index int) arrow.Array {
	child, valid := Children(a)[index], ValidityOf(a)
	if valid == nil {
		return child
	}
	return WithValidity(t.Fields[index].Type, child, valid.And(ValidityOf(child)))
}

func convert[To, From int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | float32 | float64](values []From) []To {
	out := make([]To, len(values))
	for i, v := range values {
		out[i] = To(v)
	}
	return out
}

// Ints returns the values of a boolean, integer, date or timestamp array.
func Ints(a arrow.Array) []int64 {
	switch a.DataType().ID() {
	case arrow.BOOL:
		return convert[int64](Reinterpret[int8](Bools(a)))
	case arrow.INT8:
		return convert[int64](Values[int8](a))
	case arrow.INT16:
		return convert[int64](Values[int16](a))
	case arrow.INT32, arrow.DATE32:
		return convert[int64](Values[int32](a))
	default:
		return Values[int64](a)
	}
}

// Floats returns the values of a float or double array.
func Floats(a arrow.Array) []float64 {
	if a.DataType().ID() == arrow.FLOAT32 {
		return convert[float64](Values[float32](a))
	}
	return Values[float64](a)
}

// Decimals returns the unscaled values of a decimal array.
func Decimals(a arrow.Array) []decimal128.Num { return Values[decimal128.Num](a) }

// Bools returns the values of a boolean array, in a new slice.
func Bools(a arrow.Array) []bool { return unpackBits(bufferOf(a, 1), a.Data().Offset(), a.Len()) }

// Slice returns rows from to to, sharing a's memory.
func Slice(a arrow.Array, from, to int) arrow.Array {
	if from == 0 && to == a.Len() {
		return a
	}
	return array.NewSlice(a, int64(from), int64(to))
}

// SizeOf estimates the bytes that a's rows take, leaving out rows that were sliced off.
func SizeOf(a arrow.Array) int64 { return sizeOfRows(a, 0, a.Len()) }

func sizeOfRows(a arrow.Array, from, to int) int64 {
	n := int64(to - from)
	switch dt := a.DataType().(type) {
	case *arrow.NullType:
		return 0
	case *arrow.StringType, *arrow.BinaryType:
		offsets := Offsets(a)
		return 4*n + int64(offsets[to]-offsets[from])
	case arrow.FixedWidthDataType:
		return n * int64(max(8, dt.BitWidth())) / 8
	case arrow.ListLikeType:
		offsets := Offsets(a)
		from, to, n = int(offsets[from]), int(offsets[to]), 4*n
	}
	for _, child := range Children(a) {
		n += sizeOfRows(child, from, to)
	}
	return n
}

// FirstInvalidUTF8 returns the position of a valid row that is not UTF-8, or -1.
func FirstInvalidUTF8(text Text, valid Validity) int {
	rows := len(text.Offsets) - 1
	if isASCII(text.Data[text.Offsets[0]:text.Offsets[rows]]) {
		return -1
	}
	for i := range rows {
		if valid.At(i) && !utf8.ValidString(text.At(i)) {
			return i
		}
	}
	return -1
}

func isASCII(data []byte) bool {
	var seen uint64
	for ; len(data) >= 16; data = data[16:] {
		seen |= binary.LittleEndian.Uint64(data) | binary.LittleEndian.Uint64(data[8:])
	}
	for _, b := range data {
		seen |= uint64(b)
	}
	return seen&0x8080808080808080 == 0
}

// Inside returns a nested array's children cut to the part that its rows use,
// its offsets into them if it has any, and which of their rows lie within the
// chosen rows of a.
func Inside(a arrow.Array, chosen Validity) (children []arrow.Array, offsets []int32, within Validity) {
	children = Children(a)
	if a.DataType().ID() == arrow.STRUCT {
		return children, nil, chosen
	}
	original := Offsets(a)
	first, last := original[0], original[a.Len()]
	for i, child := range children {
		children[i] = Slice(child, int(first), int(last))
	}
	offsets = make([]int32, len(original))
	for i, offset := range original {
		offsets[i] = offset - first
	}
	if chosen != nil {
		within = make(Validity, last-first)
		for row, flag := range chosen {
			Fill(within[offsets[row]:offsets[row+1]], flag)
		}
	}
	return children, offsets, within
}
