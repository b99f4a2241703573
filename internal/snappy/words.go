package snappy

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"
)

// The kinds of element, which are the low two bits of its tag.
const (
	literal = iota
	copyShort
	copyMedium
	copyLong
)

const (
	wordSize = 8
	// longestCopy is that of one element, and shortReach bounds the offset of a short one.
	longestCopy, shortReach = 64, 1 << 11
)

func literalTag(length int) uint64 { return uint64(length-1)<<2 + literal }

func wordAt(b []byte, at int) uint64 { return binary.LittleEndian.Uint64(b[at:]) }

// AppendWords is Append for data that ends in 64-bit numbers.
//
// Numbers that lie close together differ only in their low bytes. So each becomes a pair of elements: those bytes
// as a literal, and a copy of the others from an earlier number.
func AppendWords(dst, src []byte) []byte {
	const sample = 512 * wordSize
	if len(src) < sample {
		return Append(dst, src)
	}
	if low := lowBytesOf(src[len(src)-sample:]); low > 0 {
		if out := appendPairs(dst, src, low); out != nil {
			return out
		}
	}
	return Append(dst, src)
}

// SuitsWords reports whether AppendWords makes the end of some data about as small as Append, which also finds repeated sequences.
func SuitsWords(src []byte) bool {
	sample := src[max(0, len(src)-window/wordSize*wordSize):]
	paired := AppendWords(nil, sample)
	size := len(paired)
	return size <= len(Append(paired[:0], sample))*11/10
}

// lowBytesOf returns how many bytes to spell out so that the others have mostly been seen lately, or 0 if numbers are too far apart.
func lowBytesOf(sample []byte) int {
	least, most := int64(wordAt(sample, 0)), int64(wordAt(sample, 0))
	for at := 0; at < len(sample); at += wordSize {
		least, most = min(least, int64(wordAt(sample, at))), max(most, int64(wordAt(sample, at)))
	}
	switch spread := bits.Len64(uint64(most - least)); {
	case spread <= 20:
		return 1
	case spread <= 25:
		return 2
	}
	return 0
}

// pairEncoder works on numbers of which the first is written already.
type pairEncoder struct {
	words      []uint64
	out        []byte
	next, used int
	low        uint
	// seen has where some high bytes last were.
	seen [1 << 12]uint16
}

// appendPairs returns nil if too many numbers are not like the sample's.
func appendPairs(dst, src []byte, low int) []byte {
	head, count := len(src)%wordSize, len(src)/wordSize
	dst = append(append(binary.AppendUvarint(dst, uint64(len(src))), byte(literalTag(head+wordSize))), src[:head+wordSize]...)
	misfits := 16 + count/32
	out := slices.Grow(dst, len(src)+misfits+wordSize)
	e := pairEncoder{words: unsafe.Slice((*uint64)(unsafe.Pointer(&src[head])), count), out: out[:cap(out)], next: 1, used: len(dst), low: uint(low)}
	for e.next < count {
		if e.putSeen(); e.next == count || e.putNear() {
			continue
		}
		if misfits--; misfits < 0 {
			return nil
		}
		e.out[e.used] = byte(literalTag(wordSize))
		binary.LittleEndian.PutUint64(e.out[e.used+1:], e.words[e.next])
		e.next, e.used = e.next+1, e.used+1+wordSize
	}
	return e.out[:e.used]
}

// putSeen writes numbers for as long as their high bytes have been seen within reach, and they do not repeat.
func (e *pairEncoder) putSeen() {
	shift := 8 * e.low & 63
	// These hold all of a pair but the number's low bytes and the offset.
	tags := literalTag(int(e.low))
	short, medium := uint64(wordSize-e.low-4)<<2|copyShort, uint64(wordSize-e.low-1)<<2|copyMedium
	words, out, i, used := e.words, e.out, e.next, e.used
	for ; i < len(words); i++ {
		v := words[i]
		slot := &e.seen[v>>shift%uint64(len(e.seen))]
		back := uint64(uint16(i) - *slot)
		*slot = uint16(i)
		if back-1 >= window/wordSize || words[i-int(back)]>>shift != v>>shift || v == words[min(i+1, len(words)-1)] {
			break
		}
		element, size := medium|back<<11, 4
		if near := short | back&31<<11 | back>>5<<5; back < shortReach/wordSize {
			element, size = near, 3
		}
		binary.LittleEndian.PutUint64(out[used:], tags|(v^v>>shift<<shift|element<<shift)<<8)
		used += size + int(shift>>3)
	}
	e.next, e.used = i, used
}

// putNear writes one number and its repeats by the number before, and reports whether they were close enough.
func (e *pairEncoder) putNear() bool {
	v := e.words[e.next]
	spelt := max(1, (bits.Len64(v^e.words[e.next-1])+7)/8)
	if spelt > 4 {
		return false
	}
	length := wordSize - spelt
	for e.next++; e.next < len(e.words) && e.words[e.next] == v && length <= longestCopy-wordSize; e.next++ {
		length += wordSize
	}
	element, size := uint64(length-1)<<2|copyMedium|wordSize<<8, 3
	if length < wordSize {
		element, size = uint64(length-4)<<2|copyShort|wordSize<<8, 2
	}
	shift := uint(8*spelt) & 63
	binary.LittleEndian.PutUint64(e.out[e.used:], literalTag(spelt)|(v&(1<<shift-1)|element<<shift)<<8)
	e.used += 1 + spelt + size
	return true
}
