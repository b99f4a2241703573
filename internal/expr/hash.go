package expr

import (
	"crypto"
	_ "crypto/md5" // for crypto.Hash
	_ "crypto/sha1"
	_ "crypto/sha256"
	_ "crypto/sha512"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/cespare/xxhash/v2"
	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

var hashFunctions = library{
	"md5":       scalar(takes{aBinary}, aString, func(r row) (types.Value, error) { return digest(crypto.MD5, r.text(0)) }),
	"sha1, sha": scalar(takes{aBinary}, aString, func(r row) (types.Value, error) { return digest(crypto.SHA1, r.text(0)) }),
	"sha2": scalar(takes{aBinary, anInt}, aString, func(r row) (types.Value, error) {
		if h, ok := sha2ByBits[r.int(1)]; ok {
			return digest(h, r.text(0))
		}
		return okNull()
	}),
	"crc32":    scalar(takes{aBinary}, aLong, func(r row) (types.Value, error) { return okInt(int64(crc32.ChecksumIEEE([]byte(r.text(0))))) }),
	"hash":     hasher(murmur3).function(anInt),
	"xxhash64": hasher(xxHash64).function(aLong),

	"uuid":         random(aString, func() types.Value { return types.TextValue(uuid.NewString()) }),
	"rand, random": random(aDouble, func() types.Value { return types.FloatValue(rand.Float64()) }),
}

var sha2ByBits = map[int]crypto.Hash{0: crypto.SHA256, 224: crypto.SHA224, 256: crypto.SHA256, 384: crypto.SHA384, 512: crypto.SHA512}

func digest(algorithm crypto.Hash, data string) (types.Value, error) {
	h := algorithm.New()
	_, err := io.WriteString(h, data)
	return types.TextValue(hex.EncodeToString(h.Sum(nil))), err
}

func random(kind types.Kind, draw func() types.Value) function {
	return function{0, 1, func(b *binder, args []*node) (*node, error) {
		if len(args) > 0 {
			return nil, errs.New(errs.ErrUnsupported, "a seed is not supported, since Spark's sequence depends on how it divides the rows")
		}
		b.randomDraws++
		return &node{typ: types.Of(kind), isRandom: true, eval: func(s scope) (arrow.Array, error) {
			out := output{columnar.NewBuilder(types.Of(kind)), s.allowance}
			for range s.Rows {
				if err := out.put(draw()); err != nil {
					return nil, err
				}
			}
			return out.Finish()
		}}, nil
	}}
}

// hasher hashes some bytes. Spark chains values by making each one's hash the next one's seed.
type hasher func(data []byte, seed int64) int64

const firstSeed = 42

func (h hasher) function(result types.Kind) function {
	return function{1, many, func(_ *binder, args []*node) (*node, error) {
		for _, arg := range args {
			if checkOrdered(arg.typ) != nil {
				return nil, fmt.Errorf("values of type %s cannot be hashed", arg.typ)
			}
		}
		return perCell(0, types.Of(result), args, func(args []cell, out output) error {
			seed, scratch := int64(firstSeed), make([]byte, 0, 32)
			for _, arg := range args {
				seed = h.add(arg, seed, scratch)
			}
			return out.put(types.IntValue(seed))
		}), nil
	}}
}

func (h hasher) add(c cell, seed int64, scratch []byte) int64 {
	if c.isNull() {
		return seed
	}
	if !c.Type.Kind.IsNested() {
		return h(appendHashed(scratch, c.value(), c.Type), seed)
	}
	for i := range c.length() {
		for child := range c.Children {
			seed = h.add(c.part(child, i), seed, scratch)
		}
	}
	return seed
}

// appendHashed writes the bytes that stand for a value. There is one NaN, and one zero.
func appendHashed(dst []byte, v types.Value, t *types.Type) []byte {
	const maxLongDigits, floatNaN, doubleNaN = 18, 0x7fc00000, 0x7ff8 << 48
	word, long := binary.LittleEndian.AppendUint32, binary.LittleEndian.AppendUint64
	switch k := t.Kind; {
	case k.IsText():
		return append(dst, v.Text...)
	case k == types.Float && math.IsNaN(v.Float):
		return word(dst, floatNaN)
	case k == types.Float:
		return word(dst, math.Float32bits(float32(v.Float+0)))
	case k == types.Double && math.IsNaN(v.Float):
		return long(dst, doubleNaN)
	case k == types.Double:
		return long(dst, math.Float64bits(v.Float+0))
	case k == types.Decimal && t.Precision <= maxLongDigits:
		return long(dst, v.Decimal.LowBits())
	case k == types.Decimal: // the shortest two's complement, high byte first
		magnitude := v.Decimal.BigInt()
		if magnitude.Sign() < 0 {
			magnitude.Not(magnitude)
		}
		length := magnitude.BitLen()/8 + 1
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(v.Decimal.HighBits())), v.Decimal.LowBits())[16-length:]
	case k <= types.Integer || k == types.Date:
		return word(dst, uint32(v.Int))
	}
	return long(dst, uint64(v.Int))
}

// murmur3 is Spark's variant, which mixes each byte of the tail as a word of its own.
func murmur3(data []byte, seed int64) int64 {
	h := uint32(seed)
	mix := func(word uint32) {
		h = bits.RotateLeft32(h^bits.RotateLeft32(word*0xcc9e2d51, 15)*0x1b873593, 13)*5 + 0xe6546b64
	}
	rest := data
	for ; len(rest) >= 4; rest = rest[4:] {
		mix(binary.LittleEndian.Uint32(rest))
	}
	for _, b := range rest {
		mix(uint32(int8(b)))
	}
	h ^= uint32(len(data))
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	return int64(int32(h ^ h>>16))
}

func xxHash64(data []byte, seed int64) int64 {
	var d xxhash.Digest
	d.ResetWithSeed(uint64(seed))
	_, _ = d.Write(data) // it cannot fail
	return int64(d.Sum64())
}
