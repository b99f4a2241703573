package scan

import (
	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/dv"
)

// liveRows are those of only or, if that is nil, all but those of deleted.
type liveRows struct {
	only, deleted *dv.Vector
	// start is where in the file the rows of Next and Among are counted from.
	start int64
}

// count counts the live ones among n of the file's rows, from first on.
func (l liveRows) count(first, n int64) int64 {
	if l.only != nil {
		return l.only.CountWithin(first, n)
	}
	return n - l.deleted.CountWithin(first, n)
}

func (l liveRows) Next(row int64) int64 {
	if l.only != nil {
		return l.only.Next(l.start+row) - l.start
	}
	for window := 1; ; window = min(8*window, columnar.BatchRows) {
		if live := l.Among(row, window); len(live) > 0 {
			return row + int64(live[0].Start)
		}
		row += int64(window)
	}
}

func (l liveRows) Among(first int64, n int) (live columnar.Runs) {
	if l.only != nil {
		return l.only.Among(l.start+first, n)
	}
	next := 0
	for _, hole := range l.deleted.Among(l.start+first, n) {
		live, next = live.Add(0, next, int(hole.Start)-next), int(hole.Start+hole.Count)
	}
	return live.Add(0, next, n-next)
}
