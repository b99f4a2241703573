package columnar

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarn/tarn/internal/types"
)

func assemble(dt arrow.DataType, n int, valid Validity, children []arrow.ArrayData, buffers ...[]byte) arrow.Array {
	bitmap, nulls := valid.pack()
	all := make([]*memory.Buffer, 1, 3)
	if nulls > 0 {
		all[0] = memory.NewBufferBytes(bitmap)
	}
	for _, b := range buffers {
		all = append(all, memory.NewBufferBytes(b))
	}
	return array.MakeFromData(array.NewData(dt, n, all, children, nulls, 0))
}

// FromValues wraps values that have the width of t.
func FromValues[T any](t *types.Type, values []T, valid Validity) arrow.Array {
	return assemble(t.Arrow(), len(values), valid, nil, Reinterpret[byte](values))
}

// FromBools makes a boolean array.
func FromBools(values []bool, valid Validity) arrow.Array {
	bitmap, _ := packBits(values)
	return assemble(arrow.FixedWidthTypes.Boolean, len(values), valid, nil, bitmap)
}

// FromInts is the inverse of Ints. The values must be in range.
func FromInts(t *types.Type, values []int64, valid Validity) arrow.Array {
	switch t.Kind {
	case types.Boolean:
		return FromBools(Reinterpret[bool](convert[int8](values)), valid)
	case types.Byte:
		return FromValues(t, convert[int8](values), valid)
	case types.Short:
		return FromValues(t, convert[int16](values), valid)
	case types.Integer, types.Date:
		return FromValues(t, convert[int32](values), valid)
	default:
		return FromValues(t, values, valid)
	}
}

// FromFloats is the inverse of Floats.
func FromFloats(t *types.Type, values []float64, valid Validity) arrow.Array {
	if t.Kind == types.Float {
		return FromValues(t, convert[float32](values), valid)
	}
	return FromValues(t, values, valid)
}

// FromText is the inverse of TextOf.
func FromText(t *types.Type, text Text, valid Validity) arrow.Array {
	return assemble(t.Arrow(), len(text.Offsets)-1, valid, nil, Reinterpret[byte](text.Offsets), text.Data)
}

// FromChildren is the inverse of Children. A struct has no offsets, and a map no null keys.
func FromChildren(t *types.Type, n int, offsets []int32, children []arrow.Array, valid Validity) arrow.Array {
	data := make([]arrow.ArrayData, len(children))
	for i, child := range children {
		data[i] = child.Data()
	}
	dt := t.Arrow()
	if t.Kind.HasRowFields() {
		return assemble(dt, n, valid, data)
	}
	if m, ok := dt.(*arrow.MapType); ok {
		data = []arrow.ArrayData{assemble(m.Elem(), children[0].Len(), nil, data).Data()}
	}
	return assemble(dt, n, valid, data, Reinterpret[byte](offsets))
}

// WithValidity returns a's values under other nulls.
func WithValidity(t *types.Type, a arrow.Array, valid Validity) arrow.Array {
	switch {
	case t.Kind == types.Void:
		return a
	case t.Kind == types.Boolean:
		return FromBools(Bools(a), valid)
	case t.Kind.IsText():
		return FromText(t, TextOf(a), valid)
	case t.Kind.HasRowFields():
		return FromChildren(t, a.Len(), nil, Children(a), valid)
	case t.Kind.IsNested():
		return FromChildren(t, a.Len(), Offsets(a), Children(a), valid)
	}
	return assemble(t.Arrow(), a.Len(), valid, nil, BytesOfValues(t, a))
}

// BytesOfValues returns the memory of a fixed-width array.
func BytesOfValues(t *types.Type, a arrow.Array) []byte {
	width := widthOf(t.Kind)
	return bufferOf(a, 1)[a.Data().Offset()*width:][:a.Len()*width]
}

// widthOf returns the bytes per value of a fixed-width kind.
func widthOf(k types.Kind) int {
	switch k {
	case types.Boolean, types.Byte:
		return 1
	case types.Short:
		return 2
	case types.Integer, types.Date, types.Float:
		return 4
	case types.Decimal:
		return 16
	default:
		return 8
	}
}

// Nulls returns n nulls.
func Nulls(t *types.Type, n int) arrow.Array {
	none := make(Validity, n)
	switch {
	case t.Kind == types.Void:
		return array.NewNull(n)
	case t.Kind.IsText():
		return FromText(t, Text{Offsets: make([]int32, n+1)}, none)
	case !t.Kind.IsNested():
		return assemble(t.Arrow(), n, none, nil, make([]byte, n*widthOf(t.Kind)))
	}
	offsets, inner := make([]int32, n+1), 0
	if t.Kind.HasRowFields() {
		offsets, inner = nil, n
	}
	children := make([]arrow.Array, len(t.Fields))
	for i, f := range t.Fields {
		if children[i] = Nulls(f.Type, inner); t.Kind == types.Variant { // its parts are never null
			children[i] = WithValidity(f.Type, children[i], nil)
		}
	}
	return FromChildren(t, n, offsets, children, none)
}
