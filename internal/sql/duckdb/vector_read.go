//go:build cgo

package duckdb

import (
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	duck "github.com/duckdb/duckdb-go-bindings"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// readChunk copies the columns from the first on, which must have the twins of these types.
func readChunk(chunk duck.DataChunk, first int, columns []*types.Type) (b columnar.Batch, err error) {
	b = columnar.Batch{Rows: int(duck.DataChunkGetSize(chunk)), Columns: make([]arrow.Array, len(columns))}
	for i := 0; err == nil && i < len(columns); i++ {
		b.Columns[i], err = readVector(duck.DataChunkGetVector(chunk, duck.IdxT(first+i)), columns[i], b.Rows, nil)
	}
	return b, err
}

// readVector looks only at the rows within, since any other may hold anything, a stale address included.
func readVector(v duck.Vector, t *types.Type, n int, within columnar.Validity) (arrow.Array, error) {
	if n == 0 || t.Kind == types.Void {
		return columnar.Nulls(t, n), nil
	}
	valid := within
	if mask := duck.VectorGetValidity(v); mask != nil {
		valid = columnar.Validity(columnar.UnpackBits(unsafe.Slice((*byte)(mask), (n+7)/8), n)).And(within)
	}
	switch t.Kind {
	case types.Boolean:
		return columnar.FromBools(valuesOf[bool](v, n, valid), valid), nil
	case types.Byte:
		return columnar.FromValues(t, valuesOf[int8](v, n, valid), valid), nil
	case types.Short:
		return columnar.FromValues(t, valuesOf[int16](v, n, valid), valid), nil
	case types.Integer, types.Date, types.Float:
		return columnar.FromValues(t, valuesOf[int32](v, n, valid), valid), nil
	case types.Decimal:
		return readDecimals(v, t, n, valid)
	case types.String, types.Binary:
		return readText(v, t, n, valid)
	case types.Struct, types.Variant:
		return readStruct(v, t, n, valid)
	case types.Array, types.Map:
		return readList(v, t, n, valid)
	}
	return columnar.FromValues(t, valuesOf[int64](v, n, valid), valid), nil
}

func valuesOf[T any](v duck.Vector, n int, valid columnar.Validity) []T {
	values := slices.Clone(dataOf[T](v, n))
	for i, present := range valid {
		if !present {
			values[i] = *new(T)
		}
	}
	return values
}

func widened[T int16 | int32 | int64](v duck.Vector, n int, valid columnar.Validity) []decimal128.Num {
	wide := make([]decimal128.Num, n)
	for i, value := range valuesOf[T](v, n, valid) {
		wide[i] = decimal128.FromI64(int64(value))
	}
	return wide
}

func readDecimals(v duck.Vector, t *types.Type, n int, valid columnar.Validity) (arrow.Array, error) {
	read := map[int]func(duck.Vector, int, columnar.Validity) []decimal128.Num{2: widened[int16], 4: widened[int32], 8: widened[int64], 16: valuesOf[decimal128.Num]}
	values := read[decimalWidth(t)](v, n, valid)
	if t.Precision == types.MaxPrecision && slices.ContainsFunc(values, func(d decimal128.Num) bool { return !d.FitsInPrecision(types.MaxPrecision) }) {
		return nil, errs.New(errs.ErrInvalid, "a result overflows %s", t) // DuckDB lets a sum have a 39th digit
	}
	return columnar.FromValues(t, values, valid), nil
}

func readText(v duck.Vector, t *types.Type, n int, valid columnar.Validity) (arrow.Array, error) {
	slots, size := dataOf[slot](v, n), 0
	for i, s := range slots {
		if valid.At(i) {
			size += int(uint32(s.head))
		}
	}
	if size > columnar.MaxOffset {
		return nil, columnar.ErrTooLarge
	}
	text := columnar.Text{Offsets: make([]int32, n+1), Data: make([]byte, 0, size)}
	for i := range slots {
		if start, length := unsafe.Add(unsafe.Pointer(&slots[i]), 4), uint32(slots[i].head); valid.At(i) {
			if length > inlineBytes {
				start = *(*unsafe.Pointer)(unsafe.Pointer(&slots[i].tail))
			}
			text.Data = append(text.Data, unsafe.Slice((*byte)(start), length)...)
		}
		text.Offsets[i+1] = int32(len(text.Data))
	}
	return columnar.FromText(t, text, valid), nil
}

func readStruct(v duck.Vector, t *types.Type, n int, valid columnar.Validity) (_ arrow.Array, err error) {
	children := make([]arrow.Array, len(t.Fields))
	for i, f := range t.Fields {
		if children[i], err = readVector(duck.StructVectorGetChild(v, duck.IdxT(i)), f.Type, n, valid); err != nil {
			return nil, err
		}
		if t.Kind == types.Variant { // its parts are never null
			children[i] = columnar.WithValidity(f.Type, children[i], nil)
		}
	}
	return columnar.FromChildren(t, n, nil, children, valid), nil
}

// readList gathers the elements, since DuckDB's lists may share them or lie in any order.
func readList(v duck.Vector, t *types.Type, n int, valid columnar.Validity) (_ arrow.Array, err error) {
	var runs columnar.Runs
	offsets, used, total := make([]int32, n+1), make(columnar.Validity, duck.ListVectorGetSize(v)), 0
	for i, s := range valuesOf[span](v, n, valid) {
		if total += int(s.length); total > columnar.MaxOffset || len(used) > columnar.MaxOffset {
			return nil, columnar.ErrTooLarge
		}
		if offsets[i+1] = int32(total); s.length > 0 {
			runs = runs.Add(0, int(s.offset), int(s.length))
			columnar.Fill(used[s.offset:][:s.length], true)
		}
	}
	children := make([]arrow.Array, len(t.Fields))
	for i, f := range t.Fields {
		if children[i], err = readVector(listPart(v, t, i), f.Type, len(used), used); err == nil {
			children[i], err = columnar.Gather(f.Type, children[i:i+1], runs)
		}
		if err != nil {
			return nil, err
		}
	}
	return columnar.FromChildren(t, n, offsets, children, valid), nil
}
