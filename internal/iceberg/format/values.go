package format

import (
	"encoding/binary"
	"math"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarn/tarn/internal/types"
)

// encodeValue returns the form in which bounds are kept.
func encodeValue(v types.Value, t *types.Type) []byte {
	switch t.Kind {
	case types.Boolean:
		return []byte{byte(v.Int)}
	case types.Integer, types.Date:
		return binary.LittleEndian.AppendUint32(nil, uint32(v.Int))
	case types.Float:
		return binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(v.Float)))
	case types.Double:
		return binary.LittleEndian.AppendUint64(nil, math.Float64bits(v.Float))
	case types.String, types.Binary:
		return []byte(v.Text)
	case types.Decimal:
		bytes := decimalBytes(v.Decimal)
		for len(bytes) > 1 && bytes[0] == byte(int8(bytes[1])>>7) { // it only repeats the sign
			bytes = bytes[1:]
		}
		return bytes
	}
	return binary.LittleEndian.AppendUint64(nil, uint64(v.Int))
}

func decimalBytes(n decimal128.Num) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(n.HighBits())), n.LowBits())
}

func decimalOf(bytes []byte) decimal128.Num {
	var high, low uint64
	if len(bytes) > 0 && int8(bytes[0]) < 0 {
		high, low = math.MaxUint64, math.MaxUint64
	}
	for _, b := range bytes {
		high, low = high<<8|low>>56, low<<8|uint64(b)
	}
	return decimal128.New(int64(high), low)
}

// boundRunes is where a bound's text is cut.
const boundRunes = 32

// LowerBound returns nil if there is none to be had.
func LowerBound(v types.Value, t *types.Type) []byte {
	switch {
	case !v.Valid || t.Kind == types.Binary:
		return nil
	case t.Kind == types.String:
		v.Text = wholeRunes(v.Text)
	case v.Float == 0: // Iceberg puts it before the other zero
		v.Float = math.Copysign(0, -1)
	}
	return encodeValue(v, t)
}

// UpperBound is the other.
func UpperBound(v types.Value, t *types.Type) []byte {
	if !v.Valid || t.Kind == types.Binary {
		return nil
	}
	if v.Float == 0 {
		v.Float = 0
	}
	prefix := wholeRunes(v.Text)
	if prefix == v.Text {
		return encodeValue(v, t)
	}
	for prefix != "" {
		last, size := utf8.DecodeLastRuneInString(prefix)
		if prefix = prefix[:len(prefix)-size]; utf8.ValidRune(last + 1) {
			return utf8.AppendRune([]byte(prefix), last+1)
		}
	}
	return nil
}

// wholeRunes returns the start of a text, as far as that is UTF-8 and short.
func wholeRunes(text string) string {
	end := 0
	for range boundRunes {
		r, size := utf8.DecodeRuneInString(text[end:])
		if r == utf8.RuneError && size <= 1 {
			break
		}
		end += size
	}
	return text[:end]
}
