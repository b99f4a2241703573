// Package snappy compresses and decompresses Snappy blocks.
//
// Parquet pages decode into runs of a few bytes, each a literal or a copy at
// random. The usual decoders branch on which, and spend most of a table scan on
// the mispredictions, so on amd64 this package has one that does not.
package snappy

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/klauspost/compress/s2"
)

// ErrCorrupt reports a block that is invalid, or not of the expected length.
var ErrCorrupt = errors.New("the block is invalid")

// window keeps every offset within two bytes, as in the reference encoder. Decoders are fastest on those.
const window = 1<<16 - 1

// Append adds the compressed form of src to dst.
func Append(dst, src []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(src)))
	for piece := range slices.Chunk(src, window) {
		dst = slices.Grow(dst, s2.MaxEncodedLen(len(piece)))
		encoded := s2.EncodeSnappy(dst[len(dst):cap(dst)], piece)
		_, header := binary.Uvarint(encoded)
		dst = append(dst, encoded[header:]...)
	}
	return dst
}

// Decode fills all of dst from one block.
func Decode(dst, src []byte) error {
	length, header := binary.Uvarint(src)
	if header <= 0 || length != uint64(len(dst)) {
		return ErrCorrupt
	}
	return decode(dst, src, header)
}
