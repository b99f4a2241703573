package parquetio

import (
	"unsafe"

	"github.com/tarn/tarn/internal/columnar"
)

// wordTable is a dictionary of short strings, each in a slot of one size. Copying
// a whole slot and then stepping by the true length beats a copy of that length,
// which branches on it unpredictably.
type wordTable interface {
	// expand writes the indexed words at data[used:], which must have room for a
	// slot each, and their ends. It returns the last end, or -1 for a bad index.
	expand(data []byte, used int, ends, indices []int32) int
	slotSize() int
}

// newWordTable returns nil if the words are too long for one.
func newWordTable(dictionary columnar.Text, longest int) wordTable {
	count := len(dictionary.Offsets) - 1
	switch {
	case longest == 1 && len(dictionary.Data) == count:
		return letters(dictionary.Data)
	case longest <= 8:
		return fillSlots[[8]byte](dictionary)
	case longest <= 16:
		return fillSlots[[16]byte](dictionary)
	case longest <= 32:
		return fillSlots[[2][16]byte](dictionary)
	}
	return nil
}

// letters is a dictionary of one-byte codes.
type letters []byte

func (letters) slotSize() int { return 1 }

func (l letters) expand(data []byte, used int, ends, indices []int32) int {
	if !lookUp(data[used:], l, indices) {
		return -1
	}
	countFrom(ends, int32(used+1))
	return used + len(indices)
}

func countFrom(dst []int32, first int32) {
	for ; len(dst) >= 4; dst, first = dst[4:], first+4 {
		dst[0], dst[1], dst[2], dst[3] = first, first+1, first+2, first+3
	}
	for i := range dst {
		dst[i] = first + int32(i)
	}
}

type slot[Block any] struct {
	text   Block
	length int
}

type slots[Block any] []slot[Block]

func fillSlots[Block any](dictionary columnar.Text) wordTable {
	table, block := make(slots[Block], len(dictionary.Offsets)-1), make([]Block, 1)
	for i := range table {
		length := copy(columnar.Reinterpret[byte](block), dictionary.At(i))
		table[i] = slot[Block]{block[0], length}
	}
	return table
}

func (s slots[Block]) slotSize() int { return int(unsafe.Sizeof(s[0].text)) }

func (s slots[Block]) expand(data []byte, used int, ends, indices []int32) int {
	start := unsafe.Pointer(unsafe.SliceData(data[:used+len(indices)*s.slotSize()]))
	ends = ends[:len(indices)]
	for i, index := range indices {
		if uint(index) >= uint(len(s)) {
			return -1
		}
		word := &s[index]
		*(*Block)(unsafe.Add(start, used)) = word.text
		used += word.length
		ends[i] = int32(used)
	}
	return used
}

// lookUp fills dst from a dictionary, and reports whether every index was in it.
func lookUp[T any](dst, dictionary []T, indices []int32) bool {
	size, done := uint(len(dictionary)), 0
	dst = dst[:len(indices)]
	for ; done+4 <= len(indices); done += 4 {
		in, out := (*[4]int32)(indices[done:done+4]), (*[4]T)(dst[done:done+4])
		a, b, c, d := uint(in[0]), uint(in[1]), uint(in[2]), uint(in[3])
		if a >= size || b >= size || c >= size || d >= size {
			return false
		}
		out[0] = dictionary[a]
		out[1] = dictionary[b]
		out[2] = dictionary[c]
		out[3] = dictionary[d]
	}
	for i := done; i < len(indices); i++ {
		if uint(indices[i]) >= size {
			return false
		}
		dst[i] = dictionary[indices[i]]
	}
	return true
}
