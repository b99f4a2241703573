package parquetio

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

func mismatch(stored, wanted *types.Type) error {
	return damaged("it holds %s where the schema has %s", stored, wanted)
}

// newSink returns what turns a leaf's stored values into values of type t.
func (f *File) newSink(leaf *node, t *types.Type) (sink, error) {
	m, err := leaf.meaning()
	if err != nil {
		return nil, err
	}
	if !readableAs(m.typ, t) {
		return nil, mismatch(m.typ, t)
	}
	switch t.Kind {
	case types.String, types.Binary:
		return &textSink{typ: t, width: leaf.width()}, nil
	case types.Boolean:
		return &fixedSink[byte]{typ: t, convert: copyValues[byte]}, nil
	case types.Byte:
		return &fixedSink[int8]{typ: t, convert: integers[int8](leaf, m, t)}, nil
	case types.Short:
		return &fixedSink[int16]{typ: t, convert: integers[int16](leaf, m, t)}, nil
	case types.Integer:
		return &fixedSink[int32]{typ: t, convert: integers[int32](leaf, m, t)}, nil
	case types.Long:
		return &fixedSink[int64]{typ: t, convert: integers[int64](leaf, m, t)}, nil
	case types.Float:
		return &fixedSink[float32]{typ: t, convert: copyValues[float32]}, nil
	case types.Double:
		return &fixedSink[float64]{typ: t, convert: copyValues[float64]}, nil
	case types.Decimal:
		return &fixedSink[decimal128.Num]{typ: t, convert: decimals(leaf, m)}, nil
	case types.Date:
		return &fixedSink[int32]{typ: t, convert: refuseJulian(copyValues[int32], f.julianDates, firstGregorianDay)}, nil
	default:
		return &fixedSink[int64]{typ: t, convert: f.timestamps(leaf, m)}, nil
	}
}

func copyValues[T any](dst []T, page []byte) ([]byte, error) {
	raw := columnar.Reinterpret[byte](dst)
	if len(page) < len(raw) {
		return nil, errShortPage
	}
	return page[copy(raw, page):], nil
}

// eachValue makes a converter from a function of one stored value. A width of 0 varies.
func eachValue[T any](width int, one func(stored []byte) (T, error)) converter[T] {
	return func(dst []T, page []byte) (_ []byte, err error) {
		if len(page) < len(dst)*width {
			return nil, errShortPage
		}
		for i := range dst {
			stored := page[:width]
			if page = page[width:]; width == 0 {
				if stored, page, err = cutSized(page); err != nil {
					return nil, err
				}
			}
			if dst[i], err = one(stored); err != nil {
				return nil, err
			}
		}
		return page, nil
	}
}

func integers[T int8 | int16 | int32 | int64](leaf *node, m meaning, t *types.Type) converter[T] {
	if !m.unsigned && bareKinds[leaf.element.Type.V] == t.Kind {
		return copyValues[T]
	}
	return eachValue(leaf.width(), func(stored []byte) (T, error) {
		v := int64(binary.LittleEndian.Uint32(stored))
		if len(stored) == 8 {
			v = int64(binary.LittleEndian.Uint64(stored))
		} else if !m.unsigned {
			v = int64(int32(v))
		}
		if int64(T(v)) != v {
			return 0, damaged("it holds %d, which is no %s", v, t)
		}
		return T(v), nil
	})
}

func decimals(leaf *node, m meaning) converter[decimal128.Num] {
	switch physical := leaf.element.Type.V; {
	case m.unsigned:
		return eachValue(8, func(stored []byte) (decimal128.Num, error) {
			return decimal128.FromU64(binary.LittleEndian.Uint64(stored)), nil
		})
	case physical == format.Int32:
		return widenDecimals[int32]
	case physical == format.Int64:
		return widenDecimals[int64]
	}
	each := eachValue(leaf.width(), func(stored []byte) (decimal128.Num, error) {
		var full [16]byte
		if len(stored) > 0 && stored[0] >= 0x80 {
			columnar.Fill(full[:], 0xff)
		}
		for ; len(stored) > len(full); stored = stored[1:] {
			if stored[0] != full[0] || stored[0]&0x80 != stored[1]&0x80 {
				return decimal128.Num{}, damaged("it holds a decimal of more than %d digits", types.MaxPrecision)
			}
		}
		copy(full[len(full)-len(stored):], stored)
		return decimal128.New(int64(binary.BigEndian.Uint64(full[:])), binary.BigEndian.Uint64(full[8:])), nil
	})
	if width := leaf.width(); width > 8 && width <= 16 {
		return func(dst []decimal128.Num, page []byte) ([]byte, error) { return wideDecimals(dst, page, width) }
	}
	return each
}

// wideDecimals reads each value's first eight bytes and its last eight, which may overlap.
func wideDecimals(dst []decimal128.Num, page []byte, width int) ([]byte, error) {
	if len(page) < len(dst)*width {
		return nil, errShortPage
	}
	overlap := uint(8*(16-width)) & 63
	for i := range dst {
		stored := page[i*width:][:width]
		dst[i] = decimal128.New(int64(binary.BigEndian.Uint64(stored))>>overlap, binary.BigEndian.Uint64(stored[width-8:]))
	}
	return page[len(dst)*width:], nil
}

func widenDecimals[T int32 | int64](dst []decimal128.Num, page []byte) ([]byte, error) {
	stored := columnar.Reinterpret[T](page)
	if len(stored) < len(dst) {
		return nil, errShortPage
	}
	stored = stored[:len(dst)]
	for i, v := range stored {
		dst[i] = decimal128.New(int64(v)>>63, uint64(v))
	}
	return page[len(columnar.Reinterpret[byte](stored)):], nil
}

const (
	julianDayOf1970   = 2_440_588
	firstGregorianDay = -141_427 // 1582-10-15
	// Before 1900 Spark's legacy calendar also differs in zones' offsets.
	firstSafeMicros = -25_567 * literal.MicrosPerDay
)

func (f *File) timestamps(leaf *node, m meaning) converter[int64] {
	if leaf.element.Type.V == format.Int96 {
		return refuseJulian(eachValue(12, f.fromInt96), f.julianInt96, firstSafeMicros)
	}
	convert := copyValues[int64]
	if m.nanosPerUnit != 1000 {
		convert = eachValue(8, func(stored []byte) (int64, error) {
			v := int64(binary.LittleEndian.Uint64(stored))
			micros, exact := columnar.ToMicros(v, m.nanosPerUnit)
			if !exact {
				return 0, errNotMicros
			}
			return micros, nil
		})
	}
	return refuseJulian(convert, f.julianDates && m.typ.Kind == types.Timestamp, firstSafeMicros)
}

var errNotMicros = errs.New(errs.ErrUnsupported, "a timestamp does not fit Delta's microseconds without loss; round the column to microseconds first")

// fromInt96 never passes through 64-bit nanoseconds, which end in 2262.
func (f *File) fromInt96(stored []byte) (int64, error) {
	nanos, day := int64(binary.LittleEndian.Uint64(stored)), int64(int32(binary.LittleEndian.Uint32(stored[8:])))-julianDayOf1970
	if limit := int64(math.MaxInt64 / literal.MicrosPerDay); day > limit || day < -limit {
		return 0, damaged("it holds a timestamp that is out of range")
	}
	if nanos%1000 != 0 && !f.CutInt96 {
		return 0, errNotMicros
	}
	return day*literal.MicrosPerDay + literal.FloorDiv(nanos, 1000), nil
}

func refuseJulian[T int32 | int64](convert converter[T], julian bool, firstSafe T) converter[T] {
	if !julian {
		return convert
	}
	return func(dst []T, page []byte) ([]byte, error) {
		rest, err := convert(dst, page)
		for _, v := range dst {
			if err == nil && v < firstSafe {
				err = errs.New(errs.ErrUnsupported, "it holds a date before 1582 or a time before 1900 in Spark's legacy calendar; rewrite the file with Spark in CORRECTED rebase mode")
			}
		}
		return rest, err
	}
}
