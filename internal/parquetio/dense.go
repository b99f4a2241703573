package parquetio

import (
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// dense holds the non-null values of one chunk in their stored form, end to end.
type dense struct {
	leaf    *leafLayout
	data    []byte
	offsets []int32 // if the leaf's width varies
	// Wide decimals are stored big-endian, so they are compared on the way in.
	lowest, highest decimal128.Num
}

func (d *dense) reset(leaf *leafLayout) {
	*d = dense{leaf: leaf, data: d.data[:0], offsets: append(d.offsets[:0], 0)}
}

func (d *dense) count() int {
	if width := d.leaf.width(); width > 0 {
		return len(d.data) / width
	}
	return len(d.offsets) - 1
}

func (d *dense) text() columnar.Text { return columnar.Text{Offsets: d.offsets, Data: d.data} }

// grow makes room for n more values of type T.
func grow[T any](d *dense, n int) []T {
	start, size := len(d.data), n*d.leaf.width()
	d.data = slices.Grow(d.data, size)[:start+size]
	return columnar.Reinterpret[T](d.data[start:])
}

func (d *dense) add(a arrow.Array, runs columnar.Runs) error {
	switch d.leaf.typ().Kind {
	case types.String, types.Binary:
		return d.addText(columnar.TextOf(a), runs)
	case types.Decimal:
		return d.addDecimals(columnar.Decimals(a), runs)
	case types.Boolean:
		addSame(d, columnar.Bools(a), runs)
	case types.Byte:
		addWidened(d, columnar.Values[int8](a), runs)
	case types.Short:
		addWidened(d, columnar.Values[int16](a), runs)
	case types.Integer, types.Date, types.Float:
		addSame(d, columnar.Values[int32](a), runs)
	default:
		addSame(d, columnar.Values[int64](a), runs)
	}
	return nil
}

func addSame[T any](d *dense, values []T, runs columnar.Runs) {
	dst := grow[T](d, runs.Rows())
	for _, run := range runs {
		dst = dst[copy(dst, values[run.Start:][:run.Count]):]
	}
}

func addWidened[T int8 | int16](d *dense, values []T, runs columnar.Runs) {
	dst := grow[int32](d, runs.Rows())[:0]
	for _, run := range runs {
		for _, v := range values[run.Start:][:run.Count] {
			dst = append(dst, int32(v))
		}
	}
}

func (d *dense) addText(text columnar.Text, runs columnar.Runs) error {
	for _, run := range runs {
		from := text.Offsets[run.Start:][:run.Count+1]
		shift := int32(len(d.data)) - from[0]
		if d.data = append(d.data, text.Data[from[0]:from[run.Count]]...); len(d.data) > columnar.MaxOffset {
			return columnar.ErrTooLarge
		}
		at := len(d.offsets)
		d.offsets = append(d.offsets, from[1:]...)
		for i := range d.offsets[at:] {
			d.offsets[at+i] += shift
		}
	}
	return nil
}

func (d *dense) addDecimals(values []decimal128.Num, runs columnar.Runs) error {
	t, width := d.leaf.typ(), d.leaf.width()
	for _, run := range runs {
		values, bad := values[run.Start:][:run.Count], -1
		switch d.leaf.element.Type.V {
		case format.Int32:
			bad = narrowDecimals(grow[int32](d, len(values)), values, t)
		case format.Int64:
			bad = narrowDecimals(grow[int64](d, len(values)), values, t)
		default:
			if len(d.data) == 0 {
				d.lowest, d.highest = values[0], values[0]
			}
			d.addWideDecimals(values, width)
			if limit := decimal128.GetScaleMultiplier(t.Precision); !d.highest.Less(limit) || !limit.Negate().Less(d.lowest) {
				bad = slices.IndexFunc(values, func(v decimal128.Num) bool { return !v.Less(limit) || !limit.Negate().Less(v) })
			}
		}
		if bad >= 0 {
			return errs.New(errs.ErrSchema, "%s: %s does not fit %s", describeSteps(d.leaf.steps), literal.Show(types.DecimalValue(values[bad]), t), t)
		}
	}
	return nil
}

// addWideDecimals writes each value's first eight bytes and its last eight, which may overlap.
func (d *dense) addWideDecimals(values []decimal128.Num, width int) {
	out, overlap, lowest, highest := grow[byte](d, len(values)), uint(8*(16-width))&63, d.lowest, d.highest
	for i, v := range values {
		stored := out[i*width:][:width]
		binary.BigEndian.PutUint64(stored, uint64(v.HighBits())<<overlap)
		binary.BigEndian.PutUint64(stored[width-8:], v.LowBits())
		if v.Less(lowest) {
			lowest = v
		} else if highest.Less(v) {
			highest = v
		}
	}
	d.lowest, d.highest = lowest, highest
}

// narrowDecimals returns the position of a value that has too many digits, or -1.
func narrowDecimals[T int32 | int64](dst []T, values []decimal128.Num, t *types.Type) int {
	highest := decimal128.GetScaleMultiplier(t.Precision).LowBits() - 1
	dst = dst[:len(values)]
	for i, v := range values {
		if !literal.FitsInt64(v) || v.LowBits()+highest > 2*highest {
			return i
		}
		dst[i] = T(v.LowBits())
	}
	return -1
}

func appendBigEndian(out []byte, v decimal128.Num, width int) []byte {
	var full [16]byte
	binary.BigEndian.PutUint64(full[:], uint64(v.HighBits()))
	binary.BigEndian.PutUint64(full[8:], v.LowBits())
	return append(out, full[len(full)-width:]...)
}

// appendPlain writes values from to to in the PLAIN encoding.
func (d *dense) appendPlain(out []byte, from, to int) []byte {
	if d.leaf.typ().Kind == types.Boolean {
		return append(out, columnar.PackBits(columnar.Reinterpret[bool](d.data[from:to]))...)
	}
	if width := d.leaf.width(); width > 0 {
		return append(out, d.data[from*width:to*width]...)
	}
	used, offsets := len(out), d.offsets[from:to+1]
	out, data := roomFor(out, used, 4*(to-from)+int(offsets[to-from]-offsets[0])), d.data[:cap(d.data)]
	for i, end := range offsets[1:] {
		start := int(offsets[i])
		size := int(end) - start
		binary.LittleEndian.PutUint32(out[used:], uint32(size))
		if size <= shortText && len(data)-start >= shortText {
			copyBlock((*[shortText]byte)(out[used+4:]), (*[shortText]byte)(data[start:]))
		} else {
			copy(out[used+4:], data[start:end])
		}
		used += 4 + size
	}
	return out[:used]
}

// checkUTF8 refuses strings that other engines would fail to read.
func (d *dense) checkUTF8() error {
	if d.leaf.typ().Kind != types.String {
		return nil
	}
	if i := columnar.FirstInvalidUTF8(d.text(), nil); i >= 0 {
		return errs.New(errs.ErrSchema, "%s: %s is not UTF-8 text; store it as BINARY", describeSteps(d.leaf.steps), literal.Quote(d.text().At(i)))
	}
	return nil
}

// footerBoundRunes is how much of a string the footer's bounds keep.
const footerBoundRunes = 64

// setBounds records the least and greatest value, of which there must be one.
func (d *dense) setBounds(stats *statistics) {
	var lowest, highest []byte
	switch t := d.leaf.typ(); d.leaf.element.Type.V {
	case format.Boolean:
		lowest, highest = extremes[byte](d.data)
	case format.Int32:
		lowest, highest = extremes[int32](d.data)
	case format.Int64:
		lowest, highest = extremes[int64](d.data)
	case format.Float:
		lowest, highest = floatExtremes[float32](d.data)
	case format.Double:
		lowest, highest = floatExtremes[float64](d.data)
	case format.FixedLenByteArray:
		lowest, highest = appendBigEndian(nil, d.lowest, d.leaf.width()), appendBigEndian(nil, d.highest, d.leaf.width())
	default:
		low, high := textExtremes(d.text())
		stats.Min, stats.MinExact = cutTextBound(low, t, false)
		stats.Max, stats.MaxExact = cutTextBound(high, t, true)
	}
	if lowest != nil {
		stats.Min, stats.Max = thrift.New(string(lowest)), thrift.New(string(highest))
	}
}

func rangeOf[T byte | int32 | int64 | float32 | float64](values []T) (lowest, highest T) {
	lowest, highest = values[0], values[0]
	for _, v := range values {
		lowest, highest = min(lowest, v), max(highest, v)
	}
	return lowest, highest
}

func extremes[T byte | int32 | int64](data []byte) (lowest, highest []byte) {
	low, high := rangeOf(columnar.Reinterpret[T](data))
	return columnar.Reinterpret[byte]([]T{low}), columnar.Reinterpret[byte]([]T{high})
}

// floatExtremes returns nil if a value is NaN, which readers would place differently.
func floatExtremes[T float32 | float64](data []byte) (lowest, highest []byte) {
	low, high := rangeOf(columnar.Reinterpret[T](data))
	if math.IsNaN(float64(low)) {
		return nil, nil
	}
	// The format wants bounds that cover both zeros.
	if low == 0 {
		low = T(math.Copysign(0, -1))
	}
	if high == 0 {
		high = 0
	}
	return columnar.Reinterpret[byte]([]T{low}), columnar.Reinterpret[byte]([]T{high})
}

func textExtremes(text columnar.Text) (lowest, highest string) {
	lowest, highest = text.At(0), text.At(0)
	for i := range len(text.Offsets) - 1 {
		v := text.At(i)
		// The first byte settles most comparisons.
		if v != "" && lowest != "" && v[0] > lowest[0] && v[0] < highest[0] {
			continue
		}
		lowest, highest = min(lowest, v), max(highest, v)
	}
	return lowest, highest
}

func cutTextBound(v string, t *types.Type, upper bool) (bound thrift.Null[string], exact thrift.Null[bool]) {
	cut, ok := v, len(v) <= footerBoundRunes
	if t.Kind == types.String || utf8.ValidString(v) {
		cut, ok = protocol.CutBound(v, footerBoundRunes, upper)
	}
	if !ok {
		return bound, exact
	}
	return thrift.New(strings.Clone(cut)), thrift.New(cut == v)
}
