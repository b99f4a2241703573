package columnar

import (
	"bytes"
	"hash/maphash"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/types"
)

var (
	hashSeed = maphash.MakeSeed()
	// nullMark is mixed in for a NULL. Some callers take equal hashes for equal rows, so no value may be known to stand for it.
	nullMark = maphash.String(maphash.MakeSeed(), "")
)

func mix(hash, value uint64) uint64 {
	high, low := bits.Mul64(hash^value^0xd6e8feb86659fd93, 0x9e3779b97f4a7c15)
	return high ^ low
}

// Hashes returns a hash of each row, which is equal for rows that AppendKey finds the same. It holds only within a process.
func (b Batch) Hashes(schema *types.Type, same Sameness) []uint64 {
	return b.HashesIn(make([]uint64, b.Rows), schema, same)
}

// HashesIn is Hashes in a given slice, which has room for them.
func (b Batch) HashesIn(room []uint64, schema *types.Type, same Sameness) []uint64 {
	hashes := room[:b.Rows]
	Fill(hashes, maphash.String(hashSeed, ""))
	for i, f := range schema.Fields {
		hashColumn(hashes, f.Type, b.Columns[i], same)
	}
	return hashes
}

func hashColumn(hashes []uint64, t *types.Type, a arrow.Array, same Sameness) {
	valid := ValidityOf(a)
	switch k := t.Kind; {
	case k == types.Integer, k == types.Date:
		hashNumbers(hashes, Values[int32](a), valid)
	case k == types.Boolean, k.IsInteger(), k.IsTemporal():
		hashNumbers(hashes, Ints(a), valid)
	case k == types.Decimal:
		for i, v := range Decimals(a) {
			if valid.At(i) {
				hashes[i] = mix(mix(hashes[i], v.LowBits()), uint64(v.HighBits()))
			} else {
				hashes[i] = mix(hashes[i], nullMark)
			}
		}
	case k.IsText():
		text := TextOf(a)
		for i, hash := range hashes {
			if valid.At(i) {
				hashes[i] = mix(hash, maphash.String(hashSeed, text.At(i)))
			} else {
				hashes[i] = mix(hash, nullMark)
			}
		}
	default:
		view := ViewOf(t, a)
		var key []byte
		for i, hash := range hashes {
			key = view.AppendKey(key[:0], i, same)
			hashes[i] = mix(hash, maphash.Bytes(hashSeed, key))
		}
	}
}

func hashNumbers[T int32 | int64](hashes []uint64, values []T, valid Validity) {
	hashes = hashes[:len(values)]
	if valid == nil {
		for i, v := range values {
			hashes[i] = mix(hashes[i], uint64(v))
		}
		return
	}
	for i, v := range values {
		if valid[i] {
			hashes[i] = mix(hashes[i], uint64(v))
		} else {
			hashes[i] = mix(hashes[i], nullMark)
		}
	}
}

// Differing marks the rows in which two arrays of one type and length are not Identical.
func Differing(t *types.Type, a, b arrow.Array) []bool {
	differs := make([]bool, a.Len())
	x, y := ViewOf(t, a), ViewOf(t, b)
	var left, right []byte
	for i := range differs {
		if !t.Kind.IsNested() && !t.Kind.IsFloat() {
			differs[i] = !x.Equal(i, y, i)
			continue
		}
		left, right = x.AppendKey(left[:0], i, Identical), y.AppendKey(right[:0], i, Identical)
		differs[i] = !bytes.Equal(left, right)
	}
	return differs
}
