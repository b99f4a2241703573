package variant

import (
	"math/bits"
	"unicode/utf8"
)

const encodingVersion = 1

// dictionary is a variant's metadata: the keys that its objects name by number.
type dictionary struct {
	encoded           string
	count, offsetSize int
}

func parseDictionary(metadata string) (dictionary, error) {
	if metadata == "" || metadata[0]&15 != encodingVersion {
		return dictionary{}, errMalformed
	}
	d := dictionary{encoded: metadata, offsetSize: int(metadata[0]>>6) + 1}
	if len(metadata) < 1+d.offsetSize {
		return d, errMalformed
	}
	d.count = d.number(0)
	if d.count == 0 { // some writers leave out the one offset of no keys
		return d, nil
	}
	if d.textStart() > len(metadata) {
		return d, errMalformed
	}
	for i := range d.count {
		if from, to := d.number(i+1), d.number(i+2); from > to || to > len(metadata)-d.textStart() || !utf8.ValidString(d.at(i)) {
			return d, errMalformed
		}
	}
	return d, nil
}

// number returns the count, for 0, or one of the offsets that follow it.
func (d dictionary) number(i int) int {
	return int(unsigned(d.encoded[1+i*d.offsetSize:][:d.offsetSize]))
}

func (d dictionary) textStart() int { return 1 + (d.count+2)*d.offsetSize }

func (d dictionary) at(i int) string { return d.encoded[d.textStart():][d.number(i+1):d.number(i+2)] }

// bytesFor returns how many bytes hold a number.
func bytesFor(n int) int { return max(1, (bits.Len(uint(n))+7)/8) }

func appendNumber(dst []byte, n uint64, size int) []byte {
	for i := range size {
		dst = append(dst, byte(n>>(8*i)))
	}
	return dst
}

func encodeDictionary(keys []string) string {
	total := 0
	for _, key := range keys {
		total += len(key)
	}
	size := bytesFor(max(total, len(keys)))
	out := appendNumber([]byte{encodingVersion | byte(size-1)<<6}, uint64(len(keys)), size)
	out, total = appendNumber(out, 0, size), 0
	for _, key := range keys {
		total += len(key)
		out = appendNumber(out, uint64(total), size)
	}
	for _, key := range keys {
		out = append(out, key...)
	}
	return string(out)
}
