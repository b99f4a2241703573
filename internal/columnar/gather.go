package columnar

import (
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarn/tarn/internal/types"
)

// Run names consecutive rows of one of several arrays.
type Run struct {
	Source, Start, Count int32
}

// Runs selects rows, in order. Filtering, concatenating, reordering and
// interleaving are all a Gather of the right runs.
type Runs []Run

// Add appends rows, joining them to the last run where they continue it.
func (r Runs) Add(source, start, count int) Runs {
	if count == 0 {
		return r
	}
	if n := len(r); n > 0 {
		if last := &r[n-1]; int(last.Source) == source && int(last.Start+last.Count) == start {
			last.Count += int32(count)
			return r
		}
	}
	return append(r, Run{int32(source), int32(start), int32(count)})
}

// Rows counts the selected rows.
func (r Runs) Rows() int {
	n := 0
	for _, run := range r {
		n += int(run.Count)
	}
	return n
}

// Chunks cuts the selection into pieces of this many rows, and then the rest.
// A piece is valid until the next one.
func (r Runs) Chunks(rows int) iter.Seq[Runs] {
	return func(yield func(Runs) bool) {
		var piece Runs
		room := int32(rows)
		for _, run := range r {
			for run.Count > 0 {
				n := min(room, run.Count)
				piece = append(piece, Run{run.Source, run.Start, n})
				if run.Start, run.Count, room = run.Start+n, run.Count-n, room-n; room == 0 {
					if !yield(piece) {
						return
					}
					piece, room = piece[:0], int32(rows)
				}
			}
		}
		if len(piece) > 0 {
			yield(piece)
		}
	}
}

// RunsAt selects these rows of source 0.
func RunsAt(rows []int32) Runs {
	var runs Runs
	for _, row := range rows {
		runs = runs.Add(0, int(row), 1)
	}
	return runs
}

// Pick returns the values at the selected rows, which must all be of source 0.
func Pick[T any](values []T, runs Runs) []T {
	out := make([]T, 0, runs.Rows())
	for _, run := range runs {
		out = append(out, values[run.Start:][:run.Count]...)
	}
	return out
}

// RunsWhere selects the rows of source 0 whose flag equals want.
func RunsWhere(flags []bool, want bool) Runs {
	var runs Runs
	for i := 0; i < len(flags); i++ {
		start := i
		for i < len(flags) && flags[i] == want {
			i++
		}
		runs = runs.Add(0, start, i-start)
	}
	return runs
}

// Gather copies the selected rows of arrays of type t into a new array.
func Gather(t *types.Type, sources []arrow.Array, runs Runs) (arrow.Array, error) {
	return gather(nil, t, sources, runs, runs.Rows())
}

// room returns n values that are all to be written: borrowed ones, unless the lease is nil.
func room[T any](lease *Lease, n int) []T {
	if lease == nil {
		return make([]T, n)
	}
	return Borrow[T](lease, n)[:n]
}

func gather(lease *Lease, t *types.Type, sources []arrow.Array, runs Runs, n int) (arrow.Array, error) {
	if n == 0 || t.Kind == types.Void {
		return Nulls(t, n), nil
	}
	valid := gatherValidity(sources, runs, n)
	switch {
	case t.Kind.IsNested():
		return gatherNested(t, sources, runs, n, valid)
	case t.Kind.IsText():
		return gatherText(lease, t, sources, runs, n, valid)
	case t.Kind == types.Boolean:
		return FromBools(gatherBits(sources, 1, runs, n), valid), nil
	}
	switch widthOf(t.Kind) {
	case 1:
		return FromValues(t, gatherValues[int8](lease, sources, runs, n), valid), nil
	case 2:
		return FromValues(t, gatherValues[int16](lease, sources, runs, n), valid), nil
	case 4:
		return FromValues(t, gatherValues[int32](lease, sources, runs, n), valid), nil
	case 8:
		return FromValues(t, gatherValues[int64](lease, sources, runs, n), valid), nil
	}
	return FromValues(t, gatherValues[decimal128.Num](lease, sources, runs, n), valid), nil
}

func each[T any](sources []arrow.Array, part func(arrow.Array) T) []T {
	parts := make([]T, len(sources))
	for i, source := range sources {
		parts[i] = part(source)
	}
	return parts
}

func gatherValues[T any](lease *Lease, sources []arrow.Array, runs Runs, n int) []T {
	values, out, at := each(sources, Values[T]), room[T](lease, n), 0
	for _, run := range runs {
		if from := values[run.Source][run.Start:]; run.Count == 1 {
			out[at] = from[0]
		} else {
			copy(out[at:], from[:run.Count])
		}
		at += int(run.Count)
	}
	return out
}

func gatherValidity(sources []arrow.Array, runs Runs, n int) Validity {
	for _, source := range sources {
		if source.Data().NullN() != 0 && len(bufferOf(source, 0)) > 0 {
			return gatherBits(sources, 0, runs, n)
		}
	}
	return nil
}

// gatherBits reads one of the sources' bitmaps. An absent bitmap is all ones.
func gatherBits(sources []arrow.Array, buffer int, runs Runs, n int) []bool {
	bitmaps := each(sources, func(a arrow.Array) []byte { return bufferOf(a, buffer) })
	offsets := each(sources, func(a arrow.Array) int { return a.Data().Offset() })
	out, at := make([]bool, n), 0
	for _, run := range runs {
		bitmap, from := bitmaps[run.Source], offsets[run.Source]+int(run.Start)
		for i := from; i < from+int(run.Count); i++ {
			out[at] = len(bitmap) == 0 || bitmap[i>>3]>>(i&7)&1 != 0
			at++
		}
	}
	return out
}

// gatherOffsets returns the new offsets, and the runs that they cover in what the old ones point into.
func gatherOffsets(sources []arrow.Array, runs Runs, n int) ([]int32, Runs, error) {
	offsets := each(sources, Offsets)
	out, inner := make([]int32, n+1), make(Runs, 0, len(runs))
	at, total := 1, 0
	for _, run := range runs {
		from := offsets[run.Source][run.Start:][:run.Count+1]
		shift, length := int32(total)-from[0], int(from[run.Count]-from[0])
		if total += length; total > MaxOffset {
			return nil, nil, ErrTooLarge
		}
		for _, offset := range from[1:] {
			out[at] = offset + shift
			at++
		}
		inner = inner.Add(int(run.Source), int(from[0]), length)
	}
	return out, inner, nil
}

func gatherNested(t *types.Type, sources []arrow.Array, runs Runs, n int, valid Validity) (_ arrow.Array, err error) {
	var offsets []int32
	if !t.Kind.HasRowFields() {
		if offsets, runs, err = gatherOffsets(sources, runs, n); err != nil {
			return nil, err
		}
	}
	parts := each(sources, Children)
	children, column := make([]arrow.Array, len(t.Fields)), make([]arrow.Array, len(sources))
	for i, f := range t.Fields {
		for s := range sources {
			column[s] = parts[s][i]
		}
		if children[i], err = Gather(f.Type, column, runs); err != nil {
			return nil, err
		}
	}
	return FromChildren(t, n, offsets, children, valid), nil
}

// Repeat returns n copies of a's first row.
func Repeat(t *types.Type, a arrow.Array, n int) (arrow.Array, error) {
	// Copying a block is far cheaper than copying its rows one by one.
	const blockRows = 64
	block, size := a, 1
	if n > blockRows {
		var err error
		if block, err = Repeat(t, a, blockRows); err != nil {
			return nil, err
		}
		size = blockRows
	}
	runs := make(Runs, 0, n/size+1)
	for ; n > 0; n -= size {
		runs = append(runs, Run{Count: int32(min(n, size))})
	}
	return Gather(t, []arrow.Array{block}, runs)
}
