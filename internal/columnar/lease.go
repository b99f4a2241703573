package columnar

import (
	"math/bits"
	"strings"
	"sync"
	"unsafe"
)

// Lease lists the buffers behind a batch, so that whoever holds the last
// reference to its arrays can hand them on to a later batch. Those are then
// still in the processor's cache, and cost no collection. A lease that is
// simply dropped is harmless: its buffers are collected like any others.
type Lease []*[]byte

// spare holds recycled buffers by size class.
var spare [8 * bits.UintSize]sync.Pool

// classOf rounds a size up to one of eight steps between powers of two.
func classOf(size int) (class, rounded int) {
	shift := max(bits.Len(uint(size)), 7) - 4
	steps := (max(size, 64) + 1<<shift - 1) >> shift
	return 8*shift + steps - 8, steps << shift
}

// Borrow returns an empty slice with room for n values that hold no pointers. The
// room is not cleared, so all of it that is ever used must be written first.
func Borrow[T any](from *Lease, n int) []T {
	var zero T
	class, size := classOf(n * int(unsafe.Sizeof(zero)))
	buffer, _ := spare[class].Get().(*[]byte)
	if buffer == nil {
		var memory strings.Builder // the standard library's one way to memory that is not cleared
		memory.Grow(size)
		memory.WriteByte(0)
		buffer = new(unsafe.Slice(unsafe.StringData(memory.String()), size))
	}
	*from = append(*from, buffer)
	return Reinterpret[T](*buffer)[:0]
}

// Clone copies values into a borrowed buffer.
func Clone[T any](from *Lease, values []T) []T {
	return append(Borrow[T](from, len(values)), values...)
}

// Recycle ends the life of the buffers, and of every array, slice and string over them. Call it at most once.
func (l Lease) Recycle() {
	for _, buffer := range l {
		class, _ := classOf(len(*buffer))
		spare[class].Put(buffer)
	}
}

// Recycling returns the stream for a consumer that keeps nothing of a batch once it asks for the next.
func (s Stream) Recycling() Stream {
	return Stream{Schema: s.Schema, Batches: func(yield func(Batch, error) bool) {
		for b, err := range s.Batches {
			lent := b
			if lent.Lease = nil; !yield(lent, err) {
				return
			}
			b.Recycle()
		}
	}}
}
