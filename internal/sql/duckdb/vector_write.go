//go:build cgo

package duckdb

import (
	"encoding/binary"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	duck "github.com/duckdb/duckdb-go-bindings"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// A slot is DuckDB's string: a length in 4 bytes, and then up to 12 bytes, or else the first 4 and the address of all.
type slot struct{ head, tail uint64 }

const inlineBytes = 12

// span is DuckDB's list: a run of its child's rows.
type span struct{ offset, length uint64 }

func dataOf[T any](v duck.Vector, n int) []T { return unsafe.Slice((*T)(duck.VectorGetData(v)), n) }

// decimalWidth is how many bytes DuckDB gives a decimal.
func decimalWidth(t *types.Type) int {
	for i, digits := range []int{4, 9, 18} {
		if t.Precision <= digits {
			return 2 << i
		}
	}
	return 16
}

// writeVector copies an array into a fresh vector of its type's twin.
func writeVector(v duck.Vector, t *types.Type, a arrow.Array) error {
	n, valid := a.Len(), columnar.ValidityOf(a)
	if n == 0 {
		return nil
	}
	if valid != nil {
		duck.VectorEnsureValidityWritable(v)
		copy(unsafe.Slice((*byte)(duck.VectorGetValidity(v)), (n+7)/8), columnar.PackBits(valid))
	}
	switch k := t.Kind; {
	case k == types.Void:
	case k == types.Boolean:
		copy(dataOf[bool](v, n), columnar.Bools(a))
	case k.IsText():
		text := columnar.TextOf(a)
		if k == types.String && columnar.FirstInvalidUTF8(text, valid) >= 0 {
			return errs.New(errs.ErrUnsupported, "a query cannot take a STRING that is not UTF-8")
		}
		writeText(v, text)
	case k.HasRowFields():
		for i, f := range t.Fields {
			if err := writeVector(duck.StructVectorGetChild(v, duck.IdxT(i)), f.Type, columnar.Field(t, a, i)); err != nil {
				return err
			}
		}
	case k.IsNested():
		return writeList(v, t, a)
	case k == types.Decimal && decimalWidth(t) < 16:
		[]func(duck.Vector, arrow.Array){narrow[int16], narrow[int32], narrow[int64]}[decimalWidth(t)/4](v, a)
	default:
		values := columnar.BytesOfValues(t, a)
		copy(dataOf[byte](v, len(values)), values)
	}
	return nil
}

func narrow[T int16 | int32 | int64](v duck.Vector, a arrow.Array) {
	out := dataOf[T](v, a.Len())
	for i, d := range columnar.Decimals(a) {
		out[i] = T(d.LowBits())
	}
}

// writeText has the vector keep all the bytes as one string, and then points each slot into that.
func writeText(v duck.Vector, text columnar.Text) {
	n, first := len(text.Offsets)-1, text.Offsets[0]
	slots, base := dataOf[slot](v, n), uint64(0)
	for i := range slots {
		from, to := text.Offsets[i], text.Offsets[i+1]
		length := uint64(to - from)
		if length > inlineBytes && base == 0 {
			duck.UnsafeVectorAssignStringElementLen(v, duck.IdxT(i), text.Data[from:text.Offsets[n]])
			base, first = slots[i].tail, from
		}
		bytes := text.Data[from:]
		if len(bytes) < inlineBytes {
			bytes = append(make([]byte, 0, inlineBytes), bytes...)[:inlineBytes]
		}
		prefix := uint64(binary.LittleEndian.Uint32(bytes))
		switch {
		case length > inlineBytes:
			slots[i] = slot{length | prefix<<32, base + uint64(from-first)}
		case length >= 4:
			slots[i] = slot{length | prefix<<32, binary.LittleEndian.Uint64(bytes[4:]) & (1<<(8*(length-4)) - 1)}
		default:
			slots[i] = slot{head: length | (prefix&(1<<(8*length)-1))<<32}
		}
	}
}

func writeList(v duck.Vector, t *types.Type, a arrow.Array) error {
	children, offsets, _ := columnar.Inside(a, nil)
	size := duck.IdxT(offsets[a.Len()])
	if duck.ListVectorReserve(v, size) != duck.StateSuccess || duck.ListVectorSetSize(v, size) != duck.StateSuccess {
		return columnar.ErrTooLarge
	}
	spans := dataOf[span](v, a.Len())
	for i := range spans {
		spans[i] = span{uint64(offsets[i]), uint64(offsets[i+1] - offsets[i])}
	}
	for i, child := range children {
		if err := writeVector(listPart(v, t, i), t.Fields[i].Type, child); err != nil {
			return err
		}
	}
	return nil
}

// listPart returns an array's elements, or a map's keys or values.
func listPart(v duck.Vector, t *types.Type, i int) duck.Vector {
	if t.Kind == types.Map {
		return duck.StructVectorGetChild(duck.ListVectorGetChild(v), duck.IdxT(i))
	}
	return duck.ListVectorGetChild(v)
}
