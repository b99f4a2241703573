package columnar

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/types"
)

// TextBlock is how many bytes PutText may write beyond a value.
const TextBlock = 48

// PutText copies the first size bytes of from. Most values are short, and moving
// a fixed block costs less than a call to copy, which branches on the size.
func PutText(to, from []byte, size int) {
	if size > TextBlock || len(from) < TextBlock || len(to) < TextBlock {
		copy(to, from[:size])
		return
	}
	*(*[16]byte)(to[0:]) = [16]byte(from[0:])
	*(*[16]byte)(to[16:]) = [16]byte(from[16:])
	*(*[16]byte)(to[32:]) = [16]byte(from[32:])
}

func gatherText(lease *Lease, t *types.Type, sources []arrow.Array, runs Runs, n int, valid Validity) (arrow.Array, error) {
	var scratch Lease
	defer func() { scratch.Recycle() }()
	// Each run's start is noted, so that scattered offsets are fetched only once.
	texts, offsets, starts := each(sources, TextOf), room[int32](lease, n+1), Borrow[int32](&scratch, len(runs))[:len(runs)]
	at, total := 1, 0
	offsets[0] = 0
	for i, run := range runs {
		from := texts[run.Source].Offsets[run.Start:][:run.Count+1]
		shift := int32(total) - from[0]
		if starts[i], total = from[0], total+int(from[run.Count]-from[0]); total > MaxOffset {
			return nil, ErrTooLarge
		}
		for _, offset := range from[1:] {
			offsets[at] = offset + shift
			at++
		}
	}
	data, row := room[byte](lease, total+TextBlock), int32(0)
	for i, run := range runs {
		to, from, size := data[offsets[row]:], texts[run.Source].Data[starts[i]:], int(offsets[row+run.Count]-offsets[row])
		if row += run.Count; size <= 16 && len(from) >= 16 { // which spares a flag or a code a second cache line
			*(*[16]byte)(to) = [16]byte(from)
		} else {
			PutText(to, from, size)
		}
	}
	return FromText(t, Text{Offsets: offsets, Data: data[:total]}, valid), nil
}
