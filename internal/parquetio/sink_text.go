package parquetio

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/types"
)

// shortText is the block that is copied whole for any value that fits it, as a wordTable does.
const shortText = 64

type textSink struct {
	typ     *types.Type
	width   int // of every value, or 0 if each gives its length
	offsets []int32
	data    []byte
	// perValue is the size that values have had so far, in sixteenths of a byte.
	perValue int

	dictionary columnar.Text
	words      wordTable // the dictionary again, if its values are short
	longest    int
}

func (s *textSink) start(slots int, lease *columnar.Lease) {
	s.offsets = append(columnar.Borrow[int32](lease, slots+1), 0)
	room := min(slots*s.perValue/16*33/32, 4*columnar.BatchBytes) + shortText
	if s.words != nil { // the last block of indices needs room for whole slots
		room += min(slots, indexBlock) * s.words.slotSize()
	}
	s.data = columnar.Borrow[byte](lease, room)
}

func (s *textSink) bytesPerValue() int { return 4 + s.perValue/16 }

func (s *textSink) setDictionary(plain []byte, count int) error {
	words := textSink{width: s.width, offsets: make([]int32, 1, count+1), data: make([]byte, 0, len(plain)+shortText)}
	if _, err := words.appendPlain(plain, count); err != nil {
		return err
	}
	s.dictionary, s.longest = columnar.Text{Offsets: words.offsets, Data: words.data}, 0
	s.perValue = 16 * len(words.data) / max(1, count)
	for i := range count {
		s.longest = max(s.longest, len(s.dictionary.At(i)))
	}
	s.words = newWordTable(s.dictionary, s.longest)
	return nil
}

// newEnds makes room for n more offsets.
func (s *textSink) newEnds(n int) []int32 {
	s.offsets = slices.Grow(s.offsets, n)[:len(s.offsets)+n]
	return s.offsets[len(s.offsets)-n:]
}

// roomFor returns all of the data buffer, grown to hold n bytes and a block beyond the first used.
func roomFor(data []byte, used, n int) []byte {
	data = slices.Grow(data[:used], n+shortText)
	return data[:cap(data)]
}

func (s *textSink) keep(data []byte, used int) error {
	if s.data = data[:used]; used > columnar.MaxOffset {
		return columnar.ErrTooLarge
	}
	return nil
}

func (s *textSink) appendPlain(page []byte, n int) ([]byte, error) {
	if n > len(page)/max(s.width, 1) {
		return nil, errShortPage
	}
	ends, data, used, at := s.newEnds(n), s.data[:cap(s.data)], len(s.data), 0
	if s.width > 0 {
		for i := range ends {
			ends[i] = int32(used + (i+1)*s.width)
		}
		return page[n*s.width:], s.keep(append(s.data, page[:n*s.width]...), used+n*s.width)
	}
	for len(ends) > 0 {
		var done int
		if done, at, used = copyShortValues(data, page, ends, at, used); done == len(ends) {
			break
		}
		value, _, err := cutSized(page[at:])
		if err != nil {
			return nil, err
		}
		data = roomFor(data, used, len(value))
		at, used = at+4+len(value), used+copy(data[used:], value)
		ends[done] = int32(used)
		ends = ends[done+1:]
	}
	return page[at:], s.keep(data, used)
}

// copyShortValues takes PLAIN values from page[at:] to data[used:], up to a long one or the last block of either.
func copyShortValues(data, page []byte, ends []int32, at, used int) (done, nextAt, nextUsed int) {
	from, to := unsafe.Pointer(unsafe.SliceData(page)), unsafe.Pointer(unsafe.SliceData(data))
	lastAt, lastUsed := len(page)-4-shortText, len(data)-shortText
	for i := range ends {
		if at > lastAt || used > lastUsed {
			return i, at, used
		}
		size := int(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(from, at))[:]))
		if size > shortText {
			return i, at, used
		}
		copyBlock((*[shortText]byte)(unsafe.Add(to, used)), (*[shortText]byte)(unsafe.Add(from, at+4)))
		at, used = at+4+size, used+size
		ends[i] = int32(used)
	}
	return len(ends), at, used
}

// copyBlock moves sixteen bytes at a time, which the compiler does inline.
func copyBlock(dst, src *[shortText]byte) {
	*(*[16]byte)(dst[0:]) = *(*[16]byte)(src[0:])
	*(*[16]byte)(dst[16:]) = *(*[16]byte)(src[16:])
	*(*[16]byte)(dst[32:]) = *(*[16]byte)(src[32:])
	*(*[16]byte)(dst[48:]) = *(*[16]byte)(src[48:])
}

func (s *textSink) appendIndexed(indices []int32) error {
	ends, data, used := s.newEnds(len(indices))[:len(indices)], s.data[:cap(s.data)], len(s.data)
	if s.words != nil {
		data = roomFor(data, used, len(indices)*s.words.slotSize())
		if used = s.words.expand(data, used, ends, indices); used < 0 {
			return errBadIndex
		}
		return s.keep(data, used)
	}
	for i, index := range indices {
		if index < 0 || int(index) >= len(s.dictionary.Offsets)-1 {
			return errBadIndex
		}
		word := s.dictionary.At(int(index))
		if used+len(word) > columnar.MaxOffset {
			return columnar.ErrTooLarge
		}
		if len(data)-used < len(word) {
			data = roomFor(data, used, len(word))
		}
		used += copy(data[used:], word)
		ends[i] = int32(used)
	}
	return s.keep(data, used)
}

func (s *textSink) finish(valid columnar.Validity) arrow.Array {
	if from := len(s.offsets) - 1; from < len(valid) {
		s.newEnds(len(valid) - from)
		for offsets, i := s.offsets, len(valid); i > from; i-- {
			offsets[i] = offsets[from]
			if valid[i-1] {
				from--
			}
		}
	}
	s.perValue = 16*len(s.data)/max(1, len(s.offsets)-1) + 1
	return columnar.FromText(s.typ, columnar.Text{Offsets: s.offsets, Data: s.data}, valid)
}
