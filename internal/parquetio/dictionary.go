package parquetio

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tarn/tarn/internal/columnar"
)

const (
	// A chunk with fewer values gains less from a dictionary than its page costs.
	leastDictionaryValues = 64
	maxDictionaryBytes    = 1 << 20
)

// dictionary finds a chunk's distinct values. Its tables are reused between chunks.
type dictionary struct {
	words   dense
	indices []int32
	table   []int32 // open addressing; an entry is an index plus one
	keys    []textKey
}

// build reports whether a dictionary pays for these values. If so, words and indices are set.
func (d *dictionary) build(values *dense) bool {
	n := values.count()
	if n < leastDictionaryValues {
		return false
	}
	d.words.reset(values.leaf)
	d.words.lowest, d.words.highest = values.lowest, values.highest
	d.indices = sized(d.indices, n)
	switch values.leaf.element.Type.V {
	case format.Boolean:
		return false
	case format.Int32, format.Float:
		return indexNumbers(d, columnar.Reinterpret[int32](values.data))
	case format.Int64, format.Double:
		return indexNumbers(d, columnar.Reinterpret[int64](values.data))
	case format.FixedLenByteArray:
		for i := range n {
			values.offsets = append(values.offsets, int32((i+1)*values.leaf.width()))
		}
	}
	if text := values.text(); allShort(text.Offsets) {
		return d.indexShortText(text)
	}
	return d.indexText(values.text())
}

// allShort reports whether every value fits one word together with its length.
func allShort(offsets []int32) bool {
	for i, end := range offsets[1:] {
		if end-offsets[i] > 7 {
			return false
		}
	}
	return true
}

// indexShortText is indexText for codes and flags, which are several times cheaper as numbers.
func (d *dictionary) indexShortText(text columnar.Text) bool {
	limit := min(len(d.indices)/3, maxDictionaryBytes/8)
	table, shift := d.newTable(limit)
	data, indices, ends := roomFor(text.Data, len(text.Data), 8), d.indices, text.Offsets[1:][:len(d.indices)]
	var keys []uint64
	start := text.Offsets[0]
	for i, end := range ends {
		// The value fills the high bytes, and its length the lowest.
		length := uint64(end - start)
		key := binary.LittleEndian.Uint64(data[start:])<<((63-8*length)&63)<<1 | length
		at := int((key ^ key>>32) * hashFactor >> (shift & 63))
		entry := table[at]
		for entry != 0 && keys[entry-1] != key {
			at = (at + 1) & (len(table) - 1)
			entry = table[at]
		}
		if entry == 0 {
			if hopeless(len(keys), i, limit) {
				return false
			}
			d.words.data = append(d.words.data, data[start:end]...)
			keys, d.words.offsets = append(keys, key), append(d.words.offsets, int32(len(d.words.data)))
			entry = int32(len(keys))
			table[at] = entry
		}
		indices[i], start = entry-1, end
	}
	return true
}

// newTable returns an empty table for limit entries, and the shift that turns a hash into a place in it.
func (d *dictionary) newTable(limit int) (table []int32, shift uint) {
	size := bits.Len(uint(2 * limit))
	d.table = sized(d.table, 1<<size)
	clear(d.table)
	return d.table, uint(64 - size)
}

// hopeless gives up early on values whose first ones are nearly all different.
func hopeless(distinct, seen, limit int) bool {
	return distinct >= limit || seen >= min(4096, max(1024, limit/10)) && distinct > seen-seen/100
}

const hashFactor = 0x9e3779b97f4a7c15

func indexNumbers[T int32 | int64](d *dictionary, values []T) bool {
	// Plain numbers compress well, so a dictionary must be small to beat them.
	limit := min(len(values)/6, maxDictionaryBytes/8)
	table, shift := d.newTable(limit)
	words, indices := grow[T](&d.words, limit)[:0], d.indices[:len(values)]
	for i, v := range values {
		at := int(uint64(v) * hashFactor >> (shift & 63))
		entry := table[at]
		for entry != 0 && words[entry-1] != v {
			at = (at + 1) & (len(table) - 1)
			entry = table[at]
		}
		if entry == 0 {
			if hopeless(len(words), i, limit) {
				return false
			}
			words = append(words, v)
			entry = int32(len(words))
			table[at] = entry
		}
		indices[i] = entry - 1
	}
	d.words.data = columnar.Reinterpret[byte](words)[:len(words)*d.words.leaf.width()]
	return true
}

// textKey is all of a short value, and a digest of a longer one.
type textKey struct {
	first, second, third uint64
	length               int
}

const keyBytes = 24

// lowBytes[n] masks the first n bytes of a key.
var lowBytes = func() (masks [keyBytes + 1][3]uint64) {
	for n := range masks {
		for word := range masks[n] {
			masks[n][word] = 1<<(8*min(8, max(0, n-8*word))) - 1
		}
	}
	return masks
}()

func (d *dictionary) indexText(text columnar.Text) bool {
	limit := min(len(d.indices)/3, maxDictionaryBytes/8)
	table, shift := d.newTable(limit)
	keys, seed := slices.Grow(d.keys[:0], min(limit, 1100)), maphash.MakeSeed()
	d.keys = keys
	data := roomFor(text.Data, len(text.Data), keyBytes)
	for i := range d.indices {
		start, end := int(text.Offsets[i]), int(text.Offsets[i+1])
		key := textKey{length: end - start}
		if uint(key.length) <= keyBytes {
			block, mask := (*[keyBytes]byte)(data[start:]), &lowBytes[key.length]
			key.first = binary.LittleEndian.Uint64(block[0:]) & mask[0]
			key.second = binary.LittleEndian.Uint64(block[8:]) & mask[1]
			key.third = binary.LittleEndian.Uint64(block[16:]) & mask[2]
		} else {
			key.first = maphash.Bytes(seed, data[start:end])
		}
		high, low := bits.Mul64(key.first^hashFactor+key.third*31, key.second^0xd6e8feb86659fd93+uint64(key.length))
		at := int((high ^ low) * hashFactor >> (shift & 63))
		entry := table[at]
		for ; entry != 0; entry = table[at] {
			known := &keys[entry-1]
			differ := known.first ^ key.first | (known.second ^ key.second) | (known.third ^ key.third) | uint64(known.length^key.length)
			if differ == 0 && (key.length <= keyBytes || d.words.text().At(int(entry-1)) == text.At(i)) {
				break
			}
			at = (at + 1) & (len(table) - 1)
		}
		if entry == 0 {
			if hopeless(len(keys), i, limit) || len(d.words.data)+key.length > maxDictionaryBytes {
				return false
			}
			d.words.data = append(d.words.data, data[start:end]...)
			d.words.offsets = append(d.words.offsets, int32(len(d.words.data)))
			keys = append(keys, key)
			d.keys, entry = keys, int32(len(keys))
			table[at] = entry
		}
		d.indices[i] = entry - 1
	}
	return true
}
