package columnar

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/types"
)

// Pack appends a batch in a form that only this process reads back. Whole numbers and lengths take
// no more bytes than the largest needs, which about halves typical rows for the price of a copy.
func Pack(dst []byte, schema *types.Type, b Batch) []byte {
	dst = binary.NativeEndian.AppendUint64(dst, uint64(b.Rows))
	for i, column := range b.Columns {
		dst = packArray(dst, schema.Fields[i].Type, column)
	}
	return dst
}

// Unpack is the inverse of Pack. It keeps nothing of the data.
func Unpack(schema *types.Type, data []byte) Batch {
	u := unpacker(data)
	b := Batch{Rows: u.number(), Columns: make([]arrow.Array, len(schema.Fields))}
	for i, f := range schema.Fields {
		b.Columns[i] = u.array(f.Type, b.Rows)
	}
	return b
}

type integer interface{ int8 | int16 | int32 | int64 }

// section appends a length and room for that many bytes, which it also returns. All is padded to keep words aligned.
func section(dst []byte, length int) (whole, room []byte) {
	dst = binary.NativeEndian.AppendUint64(dst, uint64(length))
	padded := (length + 7) &^ 7
	whole = slices.Grow(dst, padded)[:len(dst)+padded]
	return whole, whole[len(dst):][:length]
}

func packBytes(dst, data []byte) []byte {
	dst, room := section(dst, len(data))
	copy(room, data)
	return dst
}

func packArray(dst []byte, t *types.Type, a arrow.Array) []byte {
	if t.Kind == types.Void || a.Len() == 0 {
		return dst
	}
	bitmap, _ := ValidityOf(a).pack()
	switch dst = packBytes(dst, bitmap); {
	case t.Kind == types.Boolean:
		return packBytes(dst, PackBits(Bools(a)))
	case t.Kind.IsText():
		text := TextOf(a)
		return packBytes(packLengths(dst, text.Offsets), text.Data[text.Offsets[0]:text.Offsets[a.Len()]])
	case t.Kind.IsNested():
		children, offsets, _ := Inside(a, nil)
		if offsets != nil {
			dst = packLengths(dst, offsets)
		}
		for i, child := range children {
			dst = packArray(dst, t.Fields[i].Type, child)
		}
		return dst
	case t.Kind == types.Decimal:
		return packDecimals(dst, Reinterpret[int64](BytesOfValues(t, a)))
	case widthOf(t.Kind) == 8:
		return packIntegers(dst, Values[int64](a), 1)
	case widthOf(t.Kind) == 4:
		return packIntegers(dst, Values[int32](a), 1)
	}
	return packBytes(dst, BytesOfValues(t, a))
}

func packLengths(dst []byte, offsets []int32) []byte {
	var lease Lease
	lengths := Borrow[int32](&lease, len(offsets))[:len(offsets)-1]
	defer lease.Recycle()
	for i := range lengths {
		lengths[i] = offsets[i+1] - offsets[i]
	}
	return packIntegers(dst, lengths, 1)
}

// packDecimals takes low and high words in turn.
func packDecimals(dst []byte, words []int64) []byte {
	for i := 0; i < len(words); i += 2 {
		if words[i+1] != words[i]>>63 {
			return packBytes(dst, Reinterpret[byte](words))
		}
	}
	return packIntegers(dst, words, 2)
}

func packIntegers[T integer](dst []byte, values []T, step int) []byte {
	var magnitudes int64
	for i := 0; i < len(values); i += step {
		magnitudes |= int64(values[i]) ^ int64(values[i])>>63
	}
	switch {
	case magnitudes <= math.MaxInt8:
		return packAs[int8](dst, values, step, 1)
	case magnitudes <= math.MaxInt16:
		return packAs[int16](dst, values, step, 2)
	case magnitudes <= math.MaxInt32:
		return packAs[int32](dst, values, step, 4)
	}
	return packAs[int64](dst, values, step, 8)
}

func packAs[To, From integer](dst []byte, values []From, step, width int) []byte {
	dst, room := section(dst, len(values)/step*width)
	narrow := Reinterpret[To](room)
	for i := range narrow {
		narrow[i] = To(values[i*step])
	}
	return dst
}

type unpacker []byte

func (u *unpacker) number() int {
	n := binary.NativeEndian.Uint64(*u)
	*u = (*u)[8:]
	return int(n)
}

func (u *unpacker) section() []byte {
	length := u.number()
	data := (*u)[:length]
	*u = (*u)[(length+7)&^7:]
	return data
}

func (u *unpacker) array(t *types.Type, n int) arrow.Array {
	if t.Kind == types.Void || n == 0 {
		return Nulls(t, n)
	}
	var valid Validity
	if bitmap := u.section(); len(bitmap) > 0 {
		valid = UnpackBits(bitmap, n)
	}
	switch {
	case t.Kind == types.Boolean:
		return FromBools(UnpackBits(u.section(), n), valid)
	case t.Kind.IsText():
		return FromText(t, Text{u.offsets(n), slices.Clone(u.section())}, valid)
	case t.Kind.IsNested():
		return u.nested(t, n, valid)
	}
	return assemble(t.Arrow(), n, valid, nil, unpackValues(u.section(), n, widthOf(t.Kind)))
}

func (u *unpacker) nested(t *types.Type, n int, valid Validity) arrow.Array {
	var offsets []int32
	inner, children := n, make([]arrow.Array, len(t.Fields))
	if !t.Kind.HasRowFields() {
		offsets = u.offsets(n)
		inner = int(offsets[n])
	}
	for i, f := range t.Fields {
		children[i] = u.array(f.Type, inner)
	}
	return FromChildren(t, n, offsets, children, valid)
}

func (u *unpacker) offsets(n int) []int32 {
	offsets := make([]int32, n+1)
	unpackIntegers(offsets[1:], u.section(), 1)
	for i := range n {
		offsets[i+1] += offsets[i]
	}
	return offsets
}

func unpackValues(data []byte, n, width int) []byte {
	if len(data) == n*width {
		return slices.Clone(data)
	}
	var unreturned Lease
	values := Borrow[byte](&unreturned, n*width)[:n*width]
	if width == 4 {
		unpackIntegers(Reinterpret[int32](values), data, 1)
	} else {
		unpackIntegers(Reinterpret[int64](values), data, width/8)
	}
	return values
}

// unpackIntegers fills words with one value each or, with a step of 2, with each value and its sign.
func unpackIntegers[T integer](words []T, data []byte, step int) {
	switch len(data) * step / len(words) {
	case 1:
		extend(words, Reinterpret[int8](data), step)
	case 2:
		extend(words, Reinterpret[int16](data), step)
	case 4:
		extend(words, Reinterpret[int32](data), step)
	default:
		extend(words, Reinterpret[int64](data), step)
	}
}

func extend[To, From integer](words []To, values []From, step int) {
	for i, v := range values {
		words[i*step+step-1] = To(int64(v) >> 63)
		words[i*step] = To(v)
	}
}
