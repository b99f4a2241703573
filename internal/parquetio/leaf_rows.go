package parquetio

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/tarn/tarn/internal/columnar"
)

// read decodes some of the next rows, of which there are span, into r.levels and r.values.
func (r *leafReader) read(wanted columnar.Runs, span int) error {
	r.levels = levels{def: r.def[:0], rep: r.rep[:0]}
	if r.values != nil {
		r.lease = r.lease[:0]
		r.values.start(wanted.Rows(), &r.lease)
	}
	end := 0
	for _, run := range wanted {
		r.unwanted, end = r.unwanted+int64(int(run.Start)-end), int(run.Start+run.Count)
		if err := r.catchUp(); err != nil {
			return err
		}
		if err := r.readRows(int(run.Count)); err != nil {
			return err
		}
	}
	r.unwanted += int64(span - end)
	return nil
}

func (r *leafReader) readRows(rows int) error {
	if r.leaf.rep > 0 {
		return r.readRepeated(rows, true)
	}
	for rows > 0 {
		if err := r.loadPage(); err != nil {
			return err
		}
		n := int(min(int64(rows), r.pageLeft))
		if err := r.take(n); err != nil {
			return err
		}
		rows -= n
	}
	return nil
}

// catchUp passes over the unwanted rows. At least one row must follow them.
func (r *leafReader) catchUp() error {
	if rows := int(r.unwanted); r.leaf.rep > 0 && rows > 0 {
		r.unwanted = 0
		return r.readRepeated(rows, false)
	}
	for r.unwanted > 0 {
		if err := r.loadPage(); err != nil {
			return err
		}
		n := min(r.unwanted, r.pageLeft)
		if r.unwanted -= n; n == r.pageLeft {
			r.pageLeft = 0
		} else if err := r.pass(int(n)); err != nil {
			return err
		}
	}
	return nil
}

// pass is take for entries that are not wanted.
func (r *leafReader) pass(n int) (err error) {
	present, highest := n, r.leaf.def
	if r.pageLeft -= int64(n); highest > 0 && n > 0 && !r.defs.skipRepeats(highest, n) {
		for ; n > 0; n -= indexBlock {
			block := r.pages.indices[:min(n, indexBlock)]
			if err := r.defs.read(block); err != nil {
				return err
			}
			for _, level := range block {
				if level != highest {
					present--
				}
			}
		}
	}
	switch width := r.leaf.width(); {
	case r.values == nil:
	case r.indexed:
		err = r.indices.skip(present)
	case present*width > len(r.plain):
		err = errShortPage
	case width > 0:
		r.plain = r.plain[present*width:]
	default:
		r.plain, err = skipSized(r.plain, present)
	}
	return err
}

// skipSized is cutSized for n sections that are not wanted.
func skipSized(page []byte, n int) ([]byte, error) {
	start, at, last := unsafe.Pointer(unsafe.SliceData(page)), int64(0), int64(len(page))-4
	for ; n > 0 && at <= last; n-- {
		at += 4 + int64(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(start, at))[:]))
	}
	if n > 0 || at > int64(len(page)) {
		return nil, errShortPage
	}
	return page[at:], nil
}

// readRepeated reads, or passes over, all up to the entry that would start one row too many. A row may span pages.
func (r *leafReader) readRepeated(rows int, keep bool) error {
	for rows > 0 || r.pageLeft+r.chunkLeft > 0 {
		if len(r.repsAhead) == 0 {
			if err := r.loadPage(); err != nil {
				return err
			}
			r.repsBlock = sized(r.repsBlock, int(min(r.pageLeft, 4096)))
			if err := r.reps.read(r.repsBlock); err != nil {
				return err
			}
			r.repsAhead = r.repsBlock
		}
		n := 0
		for ; n < len(r.repsAhead) && (r.repsAhead[n] != 0 || rows > 0); n++ {
			if r.repsAhead[n] == 0 {
				rows--
			}
		}
		consume := r.pass
		if keep {
			r.rep, consume = append(r.rep, r.repsAhead[:n]...), r.take
		}
		r.repsAhead = r.repsAhead[n:]
		if err := consume(n); err != nil || len(r.repsAhead) > 0 {
			return err
		}
	}
	return nil
}

// take decodes n entries of the current page.
func (r *leafReader) take(n int) error {
	present := n
	if highest := r.leaf.def; highest > 0 && n > 0 && (len(r.def) > 0 || !r.defs.skipRepeats(highest, n)) {
		known := len(r.def)
		r.def = slices.Grow(r.def, r.count+n-known)[:r.count+n]
		columnar.Fill(r.def[known:r.count], highest)
		if err := r.defs.read(r.def[r.count:]); err != nil {
			return err
		}
		present = 0
		for _, level := range r.def[r.count:] {
			if level == highest {
				present++
			} else if level > highest {
				return damaged("a definition level is out of range")
			}
		}
	}
	r.count, r.pageLeft = r.count+n, r.pageLeft-int64(n)
	if r.count > maxEntries {
		return errTooManyEntries
	}
	return r.takeValues(present)
}

func (r *leafReader) takeValues(n int) (err error) {
	if r.values == nil || n == 0 {
		return nil
	}
	if !r.indexed {
		r.plain, err = r.values.appendPlain(r.plain, n)
		return err
	}
	for ; n > 0 && err == nil; n -= indexBlock {
		block := r.pages.indices[:min(n, indexBlock)]
		if err = r.indices.read(block); err == nil {
			err = r.values.appendIndexed(block)
		}
	}
	return err
}
