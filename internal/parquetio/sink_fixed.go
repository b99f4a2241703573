package parquetio

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/types"
)

// sink gathers a leaf's non-null values, already in their Arrow form.
type sink interface {
	// start begins an array of about this many slots.
	start(slots int, lease *columnar.Lease)
	setDictionary(plain []byte, count int) error
	// appendPlain takes n values from the front of a page and returns the rest.
	appendPlain(page []byte, n int) ([]byte, error)
	appendIndexed(indices []int32) error
	// bytesPerValue estimates a value's size in the array.
	bytesPerValue() int
	// finish spreads the values over the valid slots.
	finish(valid columnar.Validity) arrow.Array
}

var errBadIndex = damaged("a dictionary index is out of range")

// converter fills dst from the front of a PLAIN page and returns the rest.
type converter[T any] func(dst []T, page []byte) ([]byte, error)

type fixedSink[T any] struct {
	typ             *types.Type
	convert         converter[T]
	dictionary, out []T
}

func (s *fixedSink[T]) start(slots int, lease *columnar.Lease) {
	s.out = columnar.Borrow[T](lease, slots)
}

func (s *fixedSink[T]) bytesPerValue() int { return len(columnar.Reinterpret[byte](make([]T, 1))) }

func (s *fixedSink[T]) grow(n int) []T {
	s.out = slices.Grow(s.out, n)[:len(s.out)+n]
	return s.out[len(s.out)-n:]
}

func (s *fixedSink[T]) setDictionary(plain []byte, count int) error {
	s.dictionary = make([]T, count)
	_, err := s.convert(s.dictionary, plain)
	return err
}

func (s *fixedSink[T]) appendPlain(page []byte, n int) ([]byte, error) {
	return s.convert(s.grow(n), page)
}

func (s *fixedSink[T]) appendIndexed(indices []int32) error {
	if !lookUp(s.grow(len(indices)), s.dictionary, indices) {
		return errBadIndex
	}
	return nil
}

func (s *fixedSink[T]) finish(valid columnar.Validity) arrow.Array {
	if from := len(s.out); from < len(valid) {
		s.grow(len(valid) - from)
		var zero T
		// Going backwards, no value is overwritten before it has moved.
		for out, i := s.out, len(valid)-1; i >= from; i-- {
			if valid[i] {
				from--
				out[i] = out[from]
			} else {
				out[i] = zero
			}
		}
	}
	if s.typ.Kind == types.Boolean {
		return columnar.FromBools(columnar.Reinterpret[bool](s.out), valid)
	}
	return columnar.FromValues(s.typ, s.out, valid)
}
