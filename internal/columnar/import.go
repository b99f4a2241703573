package columnar

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// importRows copies rows of an array of any layout and owner. t is what types.FromArrow gives for it.
func (l *Lease) importRows(t *types.Type, a arrow.Array, from, to int) (_ arrow.Array, err error) {
	if from == to || t.Kind == types.Void {
		return Nulls(t, to-from), nil
	}
	defer func() { // offsets and indices are the caller's
		if r := recover(); r != nil {
			err = errs.New(errs.ErrCorrupt, "its Arrow array is malformed: %v", r)
		}
	}()
	slice := array.NewSlice(a, int64(from), int64(to))
	defer slice.Release()
	switch a := slice.(type) {
	case array.ExtensionArray:
		return l.importRows(t, a.Storage(), 0, a.Len())
	case *array.Dictionary:
		return l.importDictionary(t, a)
	case *array.Struct:
		children := make([]arrow.Array, len(t.Fields))
		for i, f := range t.Fields {
			at := i
			if t.Kind == types.Variant { // its two fields come in either order
				at, _ = a.DataType().(*arrow.StructType).FieldIdx(f.Name)
			}
			if children[i], err = l.importRows(f.Type, a.Field(at), 0, a.Len()); err != nil {
				return nil, err
			}
		}
		return FromChildren(t, a.Len(), nil, children, ValidityOf(a)), nil
	case array.ListLike:
		return l.importList(t, a)
	}
	if arrow.TypeEqual(slice.DataType(), t.Arrow()) && (t.Kind != types.Decimal || allFit(Decimals(slice), t.Precision)) {
		return l.importSame(t, slice)
	}
	return l.importValues(t, slice)
}

// importSame copies an array that has the right layout already.
func (l *Lease) importSame(t *types.Type, a arrow.Array) (arrow.Array, error) {
	switch valid := ValidityOf(a); {
	case t.Kind == types.Boolean:
		return FromBools(Bools(a), valid), nil
	case !t.Kind.IsText():
		return assemble(t.Arrow(), a.Len(), valid, nil, Clone(l, BytesOfValues(t, a))), nil
	default:
		text := TextOf(a)
		offsets, first := Clone(l, text.Offsets), text.Offsets[0]
		for i := range offsets {
			offsets[i] -= first
		}
		return FromText(t, Text{Offsets: offsets, Data: Clone(l, text.Data[first:text.Offsets[a.Len()]])}, valid), nil
	}
}

func (l *Lease) importDictionary(t *types.Type, a *array.Dictionary) (arrow.Array, error) {
	lowest, highest := a.Dictionary().Len(), 0
	for i := range a.Len() {
		if a.IsValid(i) {
			lowest, highest = min(lowest, a.GetValueIndex(i)), max(highest, a.GetValueIndex(i)+1)
		}
	}
	words, err := l.importRows(t, a.Dictionary(), min(lowest, highest), highest)
	if err != nil {
		return nil, err
	}
	runs := make(Runs, 0, a.Len())
	for i := range a.Len() {
		if a.IsValid(i) {
			runs = runs.Add(0, a.GetValueIndex(i)-lowest, 1)
		} else {
			runs = runs.Add(1, 0, 1)
		}
	}
	return Gather(t, []arrow.Array{words, Nulls(t, 1)}, runs)
}

func (l *Lease) importList(t *types.Type, a array.ListLike) (arrow.Array, error) {
	lowest, highest := int64(math.MaxInt64), int64(0)
	for i := range a.Len() {
		if start, end := a.ValueOffsets(i); a.IsValid(i) && start < end {
			lowest, highest = min(lowest, start), max(highest, end)
		}
	}
	lowest = min(lowest, highest)
	offsets, runs, total := make([]int32, a.Len()+1), Runs(nil), int64(0)
	for i := range a.Len() {
		if start, end := a.ValueOffsets(i); a.IsValid(i) && start < end {
			runs, total = runs.Add(0, int(start-lowest), int(end-start)), total+end-start
		}
		offsets[i+1] = int32(total)
	}
	if max(total, highest-lowest) > MaxOffset {
		return nil, ErrTooLarge
	}
	children := []arrow.Array{a.ListValues()}
	if t.Kind == types.Map {
		children = Children(a.ListValues())
	}
	for i, f := range t.Fields {
		child, err := l.importRows(f.Type, children[i], int(lowest), int(highest))
		if err == nil && len(runs) > 1 {
			child, err = Gather(f.Type, []arrow.Array{child}, runs)
		}
		if err != nil {
			return nil, err
		}
		children[i] = child
	}
	return FromChildren(t, a.Len(), offsets, children, ValidityOf(a)), nil
}

func (l *Lease) importValues(t *types.Type, a arrow.Array) (arrow.Array, error) {
	valid := ValidityOf(a)
	switch a := a.(type) {
	case *array.Uint8:
		return FromValues(t, convert[int16](a.Uint8Values()), valid), nil
	case *array.Uint16:
		return FromValues(t, convert[int32](a.Uint16Values()), valid), nil
	case *array.Uint32:
		return FromValues(t, convert[int64](a.Uint32Values()), valid), nil
	case *array.Float16:
		return importEach(t, a, valid, func(i int) (float32, bool) { return a.Value(i).Float32(), true })
	case *array.Date64:
		return importEach(t, a, valid, func(i int) (int32, bool) {
			const millisPerDay = 1000 * literal.SecondsPerDay
			days := int32(a.Value(i) / millisPerDay)
			return days, int64(days)*millisPerDay == int64(a.Value(i))
		})
	case *array.Timestamp:
		nanosPerUnit := int64(a.DataType().(*arrow.TimestampType).Unit.Multiplier())
		return importEach(t, a, valid, func(i int) (int64, bool) { return ToMicros(int64(a.Value(i)), nanosPerUnit) })
	case array.ViewLike:
		return l.importViews(t, a, valid)
	case interface{ Value(int) string }:
		return importText(t, a.(arrow.Array).Len(), valid, a.Value)
	case interface{ Value(int) []byte }:
		return importText(t, a.(arrow.Array).Len(), valid, func(i int) string { return AsString(a.Value(i)) })
	}
	return importDecimals(t, a, valid)
}

// ToMicros converts a count of some unit of time, and reports whether nothing was lost.
func ToMicros(v, nanosPerUnit int64) (int64, bool) {
	if nanosPerUnit < 1000 {
		return v / 1000, v%1000 == 0
	}
	factor := nanosPerUnit / 1000
	return v * factor, v*factor/factor == v
}

func importDecimals(t *types.Type, a arrow.Array, valid Validity) (arrow.Array, error) {
	var get func(i int) (decimal128.Num, bool)
	switch a := a.(type) {
	case *array.Uint64:
		get = func(i int) (decimal128.Num, bool) { return decimal128.FromU64(a.Value(i)), true }
	case *array.Decimal32:
		get = func(i int) (decimal128.Num, bool) { return decimal128.FromI64(int64(a.Value(i))), true }
	case *array.Decimal64:
		get = func(i int) (decimal128.Num, bool) { return decimal128.FromI64(int64(a.Value(i))), true }
	case *array.Decimal128:
		get = func(i int) (decimal128.Num, bool) { return a.Value(i), true }
	case *array.Decimal256:
		get = func(i int) (decimal128.Num, bool) {
			words := a.Value(i).Array()
			sign := uint64(int64(words[1]) >> 63)
			return decimal128.New(int64(words[1]), words[0]), words[2] == sign && words[3] == sign
		}
	default:
		return nil, errs.New(errs.ErrUnsupported, "Delta has no type for Arrow's %s", a.DataType())
	}
	// Arrow does not hold values to their declared precision, and narrow decimals are stored in fewer bytes.
	limit := decimal128.GetScaleMultiplier(t.Precision)
	floor := limit.Negate()
	return importEach(t, a, valid, func(i int) (decimal128.Num, bool) {
		v, ok := get(i)
		return v, ok && v.Less(limit) && floor.Less(v)
	})
}

func importEach[T any](t *types.Type, a arrow.Array, valid Validity, get func(int) (T, bool)) (arrow.Array, error) {
	out := make([]T, a.Len())
	for i := range out {
		if !valid.At(i) {
			continue
		}
		var ok bool
		if out[i], ok = get(i); !ok {
			return nil, errs.New(errs.ErrSchema, "the %s value %s cannot be stored as %s without loss", a.DataType(), a.ValueStr(i), t)
		}
	}
	return FromValues(t, out, valid), nil
}

func importText(t *types.Type, n int, valid Validity, get func(int) string) (arrow.Array, error) {
	offsets, total := make([]int32, n+1), 0
	for i := range n {
		if valid.At(i) {
			total += len(get(i))
		}
		offsets[i+1] = int32(total)
	}
	if total > MaxOffset {
		return nil, ErrTooLarge
	}
	data := make([]byte, total)
	for i := range n {
		if valid.At(i) {
			copy(data[offsets[i]:], get(i))
		}
	}
	return FromText(t, Text{Offsets: offsets, Data: data}, valid), nil
}

// importViews is importText for the layout that Polars and DataFusion use, which is too common to go value by value.
func (l *Lease) importViews(t *types.Type, a arrow.Array, valid Validity) (arrow.Array, error) {
	const inlineSize = 12
	type view struct {
		size   uint32
		inline [inlineSize]byte // or a prefix, a buffer's number and an offset in it
	}
	views, total := Values[view](a), 0
	for i := range views {
		if valid.At(i) {
			total += int(views[i].size)
		}
	}
	if total > MaxOffset {
		return nil, ErrTooLarge
	}
	offsets, data, used := append(Borrow[int32](l, len(views)+1), 0)[:len(views)+1], Borrow[byte](l, total+inlineSize)[:total+inlineSize], 0
	buffers := a.Data().Buffers()[2:]
	for i := range views {
		switch v := &views[i]; {
		case !valid.At(i):
		case v.size <= inlineSize:
			*(*[inlineSize]byte)(data[used:]) = v.inline
			used += int(v.size)
		default:
			buffer, offset := binary.LittleEndian.Uint32(v.inline[4:]), binary.LittleEndian.Uint32(v.inline[8:])
			used += copy(data[used:], buffers[buffer].Bytes()[offset:][:v.size])
		}
		offsets[i+1] = int32(used)
	}
	return FromText(t, Text{Offsets: offsets, Data: data[:total]}, valid), nil
}

// allFit reports whether every value has at most this many digits.
func allFit(values []decimal128.Num, precision int) bool {
	limit := decimal128.GetScaleMultiplier(precision)
	floor := limit.Negate()
	for _, v := range values {
		if !v.Less(limit) || !floor.Less(v) {
			return false
		}
	}
	return true
}
