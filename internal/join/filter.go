package join

import (
	"math/bits"
	"sync/atomic"

	"github.com/tarn/tarn/internal/columnar"
)

// Filter is a set of hashes that may err towards holding one. It is a Bloom filter with two bits in one word.
type Filter []uint64

// NewFilter returns an empty filter for so many hashes, which takes at most limit bytes.
func NewFilter(hashes, limit int64) Filter {
	return make(Filter, 1<<(bits.Len64(uint64(min(hashes/2, limit/8))|1)-1))
}

func (f Filter) place(hash uint64) (word *uint64, mask uint64) {
	return &f[hash>>12&uint64(len(f)-1)], 1<<(hash&63) | 1<<(hash>>6&63)
}

// Add puts a hash in, and reports whether it seemed to be there already.
func (f Filter) Add(hash uint64) bool {
	word, mask := f.place(hash)
	had := *word&mask == mask
	*word |= mask
	return had
}

// Has reports whether a hash may be there.
func (f Filter) Has(hash uint64) bool {
	word, mask := f.place(hash)
	return *word&mask == mask
}

// Among returns the rows whose hash may be there.
func (f Filter) Among(hashes []uint64) (rows columnar.Runs) {
	for row, hash := range hashes {
		if f.Has(hash) {
			rows = rows.Add(0, row, 1)
		}
	}
	return rows
}

// Marks is a set of rows, numbered from 0. It is safe for concurrent use.
type Marks []atomic.Uint64

// NewMarks returns an empty set of so many rows.
func NewMarks(rows int64) Marks { return make(Marks, rows/64+1) }

// Add puts a row in, and reports whether it is new.
func (m Marks) Add(row int64) bool {
	return !m.Has(row) && m[row/64].Or(1<<(row%64))&(1<<(row%64)) == 0
}

// Has reports whether a row is there.
func (m Marks) Has(row int64) bool { return m[row/64].Load()&(1<<(row%64)) != 0 }
