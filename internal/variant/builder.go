package variant

import (
	"math"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// Builder makes one variant at a time, in the shortest forms, as Spark does. The zero Builder is ready.
type Builder struct {
	keys []string
	ids  map[string]int
	// metadata is the encoded form of keys, or empty if they have changed since.
	metadata string
	out      []byte
	items    []item // of the containers that are open
}

type item struct{ key, start int }

// Reset starts another variant, with no keys.
func (b *Builder) Reset() {
	b.keys, b.metadata, b.out, b.items = b.keys[:0], "", b.out[:0], b.items[:0]
	clear(b.ids)
}

// ResetTo starts another variant with the keys of some metadata, so that values encoded for that can be appended.
func (b *Builder) ResetTo(metadata string) error {
	if b.out, b.items = b.out[:0], b.items[:0]; metadata == b.metadata && metadata != "" {
		return nil
	}
	b.Reset()
	keys, err := parseDictionary(strings.Clone(metadata))
	for i := 0; err == nil && i < keys.count; i++ {
		b.addKey(keys.at(i))
	}
	if err == nil {
		b.metadata = keys.encoded
	}
	return err
}

func (b *Builder) addKey(name string) int {
	if b.ids == nil {
		b.ids = map[string]int{}
	}
	b.ids[name], b.keys, b.metadata = len(b.keys), append(b.keys, name), ""
	return len(b.keys) - 1
}

// Finish returns the variant.
func (b *Builder) Finish() (metadata, value string) {
	if b.metadata == "" {
		b.metadata = encodeDictionary(b.keys)
	}
	return b.metadata, string(b.out)
}

// AppendEncoded adds a value whose objects use the builder's keys.
func (b *Builder) AppendEncoded(value string) { b.out = append(b.out, value...) }

// AppendValue adds a part of another variant, and only those of its keys that the part uses.
func (b *Builder) AppendValue(v Value) error {
	k := v.Kind()
	if k < Object {
		b.AppendEncoded(v.data[:v.size()])
		return nil
	}
	mark := b.Begin()
	for i := range v.Len() {
		name, item := v.At(i)
		if k == Object {
			b.Member(name)
		} else {
			b.Element()
		}
		if err := b.AppendValue(item); err != nil {
			return err
		}
	}
	if k == Object {
		return b.EndObject(mark)
	}
	b.EndArray(mark)
	return nil
}

// AppendPrimitive adds a primitive of a fixed size, given its little-endian bytes.
func (b *Builder) AppendPrimitive(k Kind, payload string) {
	b.out = append(append(b.out, byte(k)<<2), payload...)
}

// AppendNumber adds a primitive that is one integer of up to eight bytes.
func (b *Builder) AppendNumber(k Kind, n int64) {
	b.out = appendNumber(append(b.out, byte(k)<<2), uint64(n), payloadSizes[k])
}

// AppendScalar adds a value of a type that is not nested. NULL becomes the variant null.
func (b *Builder) AppendScalar(t *types.Type, v types.Value) {
	switch k := t.Kind; {
	case !v.Valid:
		b.AppendNumber(Null, 0)
	case k == types.Boolean:
		b.AppendNumber(False-Kind(v.Int), 0)
	case k.IsInteger():
		narrowest := Int8
		for narrowest < Int64 && v.Int>>(8*payloadSizes[narrowest]-1) != v.Int>>63 {
			narrowest++
		}
		b.AppendNumber(narrowest, v.Int)
	case k == types.Float:
		b.AppendNumber(Float, int64(math.Float32bits(float32(v.Float))))
	case k == types.Double:
		b.AppendNumber(Double, int64(math.Float64bits(v.Float)))
	case k == types.Decimal:
		b.appendDecimal(v, t.Scale)
	case k.IsTemporal():
		b.AppendNumber(Date+Kind(k-types.Date), v.Int)
	case k == types.String && len(v.Text) < 64:
		b.out = append(append(b.out, byte(len(v.Text))<<2|shortStringBasic), v.Text...)
	case k == types.String:
		b.AppendNumber(String, int64(len(v.Text)))
		b.AppendEncoded(v.Text)
	default:
		b.AppendNumber(Binary, int64(len(v.Text)))
		b.AppendEncoded(v.Text)
	}
}

func (b *Builder) appendDecimal(v types.Value, scale int) {
	k := Decimal4
	for _, digits := range []int{9, 18} {
		if scale > digits || !fitsDigits(v.Decimal, digits) {
			k++
		}
	}
	b.out = appendNumber(append(b.out, byte(k)<<2, byte(scale)), v.Decimal.LowBits(), min(8, payloadSizes[k]-1))
	if k == Decimal16 {
		b.out = appendNumber(b.out, uint64(v.Decimal.HighBits()), 8)
	}
}

// Mark is where a container began.
type Mark struct{ item, start int }

// Begin opens an object or array.
func (b *Builder) Begin() Mark { return Mark{len(b.items), len(b.out)} }

// Element announces an array's next value.
func (b *Builder) Element() { b.items = append(b.items, item{start: len(b.out)}) }

// Member announces an object's next value.
func (b *Builder) Member(name string) {
	id, known := b.ids[name]
	if !known {
		id = b.addKey(strings.Clone(name))
	}
	b.items = append(b.items, item{id, len(b.out)})
}

// EndArray closes an array.
func (b *Builder) EndArray(m Mark) { b.end(m, 0) }

// EndObject closes an object, and refuses one that has a key twice.
func (b *Builder) EndObject(m Mark) error {
	members, highest := b.items[m.item:], 0
	slices.SortFunc(members, func(x, y item) int { return strings.Compare(b.keys[x.key], b.keys[y.key]) })
	for i, member := range members {
		if highest = max(highest, member.key); i > 0 && b.keys[member.key] == b.keys[members[i-1].key] {
			return errs.New(errs.ErrInvalid, "an object has the key %s twice", literal.Quote(b.keys[member.key]))
		}
	}
	b.end(m, bytesFor(highest))
	return nil
}

// end puts a container's header in front of its values. An array has no ids.
func (b *Builder) end(m Mark, idSize int) {
	items, total := b.items[m.item:], len(b.out)-m.start
	offsetSize, large := bytesFor(total), 0
	if len(items) > math.MaxUint8 {
		large = 1
	}
	first := large<<4 | (offsetSize-1)<<2 | arrayBasic
	if idSize > 0 {
		first = large<<6 | (idSize-1)<<4 | (offsetSize-1)<<2 | objectBasic
	}
	header := appendNumber([]byte{byte(first)}, uint64(len(items)), 1+3*large)
	for _, it := range items {
		header = appendNumber(header, uint64(it.key), idSize)
	}
	for _, it := range items {
		header = appendNumber(header, uint64(it.start-m.start), offsetSize)
	}
	b.out, b.items = slices.Insert(b.out, m.start, appendNumber(header, uint64(total), offsetSize)...), b.items[:m.item]
}
