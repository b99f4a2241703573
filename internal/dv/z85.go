package dv

import (
	"encoding/binary"
	"slices"
	"strings"
)

const z85Digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"

// decodeZ85 reads groups of five characters as four bytes each. Spark pads the
// last group with zeros. Rust's writers start it with a # for each byte that it lacks.
func decodeZ85(text string) (data []byte, ok bool) {
	for ; len(text) >= 5; text = text[5:] {
		digits := text[:5]
		if len(text) == 5 {
			digits = strings.TrimLeft(digits, "#")
		}
		size, word := len(digits)-1, uint64(0)
		for i := range len(digits) {
			digit := strings.IndexByte(z85Digits, digits[i])
			if word = word*85 + uint64(digit); digit < 0 {
				return nil, false
			}
		}
		if size < 1 || word>>(8*size) != 0 {
			return nil, false
		}
		data = append(data, binary.BigEndian.AppendUint32(nil, uint32(word))[4-size:]...)
	}
	return data, text == ""
}

// encodeZ85 takes a multiple of four bytes.
func encodeZ85(data []byte) string {
	var text []byte
	for group := range slices.Chunk(data, 4) {
		word := binary.BigEndian.Uint32(group)
		for place := uint32(85 * 85 * 85 * 85); place > 0; place /= 85 {
			text = append(text, z85Digits[word/place%85])
		}
	}
	return string(text)
}
