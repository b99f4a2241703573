// Package variant reads and builds values in Parquet's Variant binary encoding.
package variant

import (
	"math"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// MaxDepth is how deeply objects and arrays may nest.
const MaxDepth = 1000

// A key is stored once, but JSON spells it out at each use. The uses may take
// baseKeyBytes, and keyBytesPerByte for each byte of the variant.
const baseKeyBytes, keyBytesPerByte = 16 << 20, 64

// The low two bits of a value's first byte.
const (
	primitiveBasic = iota
	shortStringBasic
	objectBasic
	arrayBasic
)

// Kind is the encoding's number for a primitive type, or Object or Array.
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	True
	False
	Int8
	Int16
	Int32
	Int64
	Double
	Decimal4
	Decimal8
	Decimal16
	Date
	Timestamp
	TimestampNTZ
	Float
	Binary
	String
	Time
	TimestampNanos
	TimestampNTZNanos
	UUID
	Object
	Array
)

// payloadSizes counts the bytes behind a primitive's first. Those of text give its length.
var payloadSizes = [Object]int{
	Int8: 1, Int16: 2, Int32: 4, Int64: 8, Double: 8, Decimal4: 5, Decimal8: 9, Decimal16: 17, Date: 4, Timestamp: 8,
	TimestampNTZ: 8, Float: 4, Binary: 4, String: 4, Time: 8, TimestampNanos: 8, TimestampNTZNanos: 8, UUID: 16,
}

// Value is a variant, or a part of one, that Open has checked.
type Value struct {
	keys dictionary
	data string // from the value's first byte, and maybe beyond its last
}

func unsigned(s string) (n uint64) {
	for i := range len(s) {
		n |= uint64(s[i]) << (8 * i)
	}
	return n
}

func signed(s string) int64 {
	unused := 64 - 8*len(s)
	return int64(unsigned(s)) << unused >> unused
}

// Kind returns what v is.
func (v Value) Kind() Kind {
	return [...]Kind{primitiveBasic: Kind(v.data[0] >> 2), shortStringBasic: String, objectBasic: Object, arrayBasic: Array}[v.data[0]&3]
}

// container is the header of an object or array: where its ids, offsets and values start.
type container struct{ count, idSize, offsetSize, ids, offsets, values int }

func (v Value) container() (c container, ok bool) {
	header := int(v.data[0] >> 2)
	large := header >> 2 & 1
	if c.offsetSize = header&3 + 1; v.Kind() == Object {
		c.idSize, large = header>>2&3+1, header>>4&1
	}
	if c.ids = 2 + 3*large; c.ids > len(v.data) {
		return c, false
	}
	c.count = int(min(unsigned(v.data[1:c.ids]), uint64(len(v.data))))
	c.offsets = c.ids + c.count*c.idSize
	c.values = c.offsets + (c.count+1)*c.offsetSize
	return c, c.values <= len(v.data)
}

func (v Value) offset(c container, i int) int {
	return c.values + int(unsigned(v.data[c.offsets+i*c.offsetSize:][:c.offsetSize]))
}

func (v Value) keyID(c container, i int) int {
	return int(unsigned(v.data[c.ids+i*c.idSize:][:c.idSize]))
}

// size returns the length of v's bytes, or -1 if they are cut short or of no known kind.
func (v Value) size() (n int) {
	if v.data == "" {
		return -1
	}
	switch basic, k := v.data[0]&3, v.Kind(); {
	case basic == shortStringBasic:
		n = 1 + int(v.data[0]>>2)
	case basic != primitiveBasic:
		c, ok := v.container()
		if !ok {
			return -1
		}
		n = v.offset(c, c.count)
	case k >= Object:
		return -1
	default:
		if n = 1 + payloadSizes[k]; (k == Binary || k == String) && n <= len(v.data) {
			n += int(unsigned(v.data[1:n]))
		}
	}
	if n > len(v.data) {
		return -1
	}
	return n
}

// Encoded returns v as a variant of its own.
func (v Value) Encoded() (metadata, value string) { return v.keys.encoded, v.data[:v.size()] }

// Len counts the members of an object or the elements of an array.
func (v Value) Len() int {
	c, _ := v.container()
	return c.count
}

// At returns a member of an object, with its name, or an element of an array.
func (v Value) At(i int) (name string, item Value) {
	c, _ := v.container()
	if c.idSize > 0 {
		name = v.keys.at(v.keyID(c, i))
	}
	return name, Value{v.keys, v.data[v.offset(c, i):]}
}

// Member finds a member of an object. Engines sort keys differently, so it tries them all.
func (v Value) Member(name string) (Value, bool) {
	for i := range v.Len() {
		if key, item := v.At(i); key == name {
			return item, true
		}
	}
	return Value{}, false
}

func (v Value) payload() string {
	if k := v.Kind(); v.data[0]&3 == primitiveBasic && (k == Binary || k == String) {
		return v.data[5:v.size()]
	}
	return v.data[1:v.size()]
}

var deltaKinds = map[Kind]types.Kind{
	Int8: types.Byte, Int16: types.Short, Int32: types.Integer, Int64: types.Long,
	Date: types.Date, Timestamp: types.Timestamp, TimestampNTZ: types.TimestampNTZ,
}

// Scalar returns v as one of Delta's values. The type is nil for objects, arrays and the kinds that Delta lacks.
func (v Value) Scalar() (*types.Type, types.Value) {
	switch k := v.Kind(); k {
	case Null:
		return types.Of(types.Void), types.Value{}
	case True, False:
		return types.Of(types.Boolean), types.BoolValue(k == True)
	case Int8, Int16, Int32, Int64, Date, Timestamp, TimestampNTZ:
		return types.Of(deltaKinds[k]), types.IntValue(signed(v.payload()))
	case Float:
		return types.Of(types.Float), types.FloatValue(float64(math.Float32frombits(uint32(unsigned(v.payload())))))
	case Double:
		return types.Of(types.Double), types.FloatValue(math.Float64frombits(unsigned(v.payload())))
	case Decimal4, Decimal8, Decimal16:
		scale, digits := int(v.payload()[0]), v.payload()[1:]
		if k == Decimal16 {
			return types.DecimalOf(types.MaxPrecision, scale), types.DecimalValue(decimal128.New(signed(digits[8:]), unsigned(digits[:8])))
		}
		return types.DecimalOf(types.MaxPrecision, scale), types.DecimalValue(decimal128.FromI64(signed(digits)))
	case String:
		return types.Of(types.String), types.TextValue(v.payload())
	case Binary:
		return types.Of(types.Binary), types.TextValue(v.payload())
	default:
		return nil, types.Value{}
	}
}

var (
	errMalformed = errs.New(errs.ErrCorrupt, "a variant's bytes are malformed")
	errTooDeep   = errs.New(errs.ErrUnsupported, "a variant nests more than %d deep", MaxDepth)
	errLongKeys  = errs.New(errs.ErrUnsupported, "a variant repeats long keys so often that its JSON would be too large")
)

// Open checks all of a variant, so that no method of its Value can fail.
func Open(metadata, value string) (Value, error) {
	keys, err := parseDictionary(metadata)
	if err != nil {
		return Value{}, err
	}
	v := Value{keys, value}
	return v, v.check(0, &budget{len(value), baseKeyBytes + keyBytesPerByte*(len(metadata)+len(value))})
}

// CheckAll is Open for the live rows of an array. Those that Tarn reads from files, and those that it stores, have passed it.
func CheckAll(a arrow.Array, live columnar.Validity) error {
	view := columnar.ViewOf(types.Of(types.Variant), a)
	for row := range a.Len() {
		if live.At(row) && view.Valid.At(row) {
			if _, err := Open(view.Variant(row)); err != nil {
				return err
			}
		}
	}
	return nil
}

// budget is what the parts of a variant have not yet claimed.
type budget struct{ bytes, keyBytes int }

// check charges every part for its bytes. Parts that overlap could make a few bytes stand for gigabytes.
func (v Value) check(depth int, left *budget) error {
	size := v.size()
	if size < 0 {
		return errMalformed
	}
	if v.Kind() < Object {
		t, scalar := v.Scalar()
		badDecimal := t != nil && t.Kind == types.Decimal && (t.Scale > t.Precision || !fitsDigits(scalar.Decimal, t.Precision))
		if left.bytes -= size; left.bytes < 0 || badDecimal || v.Kind() == String && !utf8.ValidString(scalar.Text) {
			return errMalformed
		}
		return nil
	}
	if depth == MaxDepth {
		return errTooDeep
	}
	c, _ := v.container()
	if left.bytes -= c.values; left.bytes < 0 {
		return errMalformed
	}
	for i := range c.count {
		start := v.offset(c, i)
		if start > size || c.idSize > 0 && v.keyID(c, i) >= v.keys.count {
			return errMalformed
		}
		if c.idSize > 0 {
			if left.keyBytes -= len(v.keys.at(v.keyID(c, i))); left.keyBytes < 0 {
				return errLongKeys
			}
		}
		if err := (Value{v.keys, v.data[start:size]}).check(depth+1, left); err != nil {
			return err
		}
	}
	return nil
}

func fitsDigits(v decimal128.Num, digits int) bool {
	limit := decimal128.GetScaleMultiplier(digits)
	return v.Less(limit) && limit.Negate().Less(v)
}
