package parquetio

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/types"
)

// Most strings are short. Copying a fixed block and then stepping by the true
// length beats a copy of that length, which branches on it unpredictably.
const (
	shortWord = 32
	shortText = 64
)

type textSink struct {
	typ     *types.Type
	width   int // of every value, or 0 if each gives its length
	offsets []int32
	data    []byte
	// perValue is the size that values have had so far, in sixteenths of a byte.
	perValue int

	dictionary columnar.Text
	// words holds the dictionary again if all its values are short. The last byte is the length.
	words   [][shortWord]byte
	longest int
}

func (s *textSink) start(slots int) {
	s.offsets = make([]int32, 1, slots+1)
	s.data = make([]byte, 0, min(slots*s.perValue/16*33/32, 4*columnar.BatchBytes)+shortText)
}

func (s *textSink) bytesPerValue() int { return 4 + s.perValue/16 }

func (s *textSink) setDictionary(plain []byte, count int) error {
	words := textSink{width: s.width, offsets: make([]int32, 1, count+1), data: make([]byte, 0, len(plain)+shortText)}
	if _, err := words.appendPlain(plain, count); err != nil {
		return err
	}
	s.dictionary, s.words, s.longest = columnar.Text{Offsets: words.offsets, Data: words.data}, nil, 0
	s.perValue = 16 * len(words.data) / max(1, count)
	for i := range count {
		s.longest = max(s.longest, len(s.dictionary.At(i)))
	}
	if s.longest < shortWord {
		s.words = make([][shortWord]byte, count)
		for i := range s.words {
			s.words[i][shortWord-1] = byte(copy(s.words[i][:], s.dictionary.At(i)))
		}
	}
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
	for i := range ends {
		if len(page)-at >= 4+shortText && len(data)-used >= shortText {
			from := (*[4 + shortText]byte)(page[at:])
			if size := int(binary.LittleEndian.Uint32(from[:])); size <= shortText {
				copyBlock((*[shortText]byte)(data[used:]), (*[shortText]byte)(from[4:]))
				at, used = at+4+size, used+size
				ends[i] = int32(used)
				continue
			}
		}
		value, _, err := cutSized(page[at:])
		if err != nil {
			return nil, err
		}
		data = roomFor(data, used, len(value))
		at, used = at+4+len(value), used+copy(data[used:], value)
		ends[i] = int32(used)
	}
	return page[at:], s.keep(data, used)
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
	if words := s.words; words != nil {
		for i, index := range indices {
			if uint(index) >= uint(len(words)) {
				return errBadIndex
			}
			if len(data)-used < shortWord {
				data = roomFor(data, used, shortWord)
			}
			word, dst := &words[index], (*[shortWord]byte)(data[used:])
			*(*[16]byte)(dst[0:]) = *(*[16]byte)(word[0:])
			*(*[16]byte)(dst[16:]) = *(*[16]byte)(word[16:])
			used += int(word[shortWord-1])
			ends[i] = int32(used)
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
		data = roomFor(data, used, len(word))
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
