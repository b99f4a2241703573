package scan

import (
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/types"
)

// padChars replaces those of a batch's columns that hold a short CHAR, as a writer that knows no lengths leaves them.
// The batch has the table's schema.
func (s Scanner) padChars(b columnar.Batch) (err error) {
	for c := 0; err == nil && c < len(b.Columns); c++ {
		if b.Columns[c] != nil {
			b.Columns[c], err = padded(s.Table.Schema.Fields[c].Type, b.Columns[c])
		}
	}
	return err
}

// padded returns a itself if nothing in it is short.
func padded(t *types.Type, a arrow.Array) (arrow.Array, error) {
	switch {
	case t.Padded:
		return paddedText(t, a)
	case !t.HasChars():
		return a, nil
	}
	children, offsets, _ := columnar.Inside(a, nil)
	parts, changed := make([]arrow.Array, len(children)), false
	for i, child := range children {
		part, err := padded(t.Fields[i].Type, child)
		if err != nil {
			return nil, err
		}
		parts[i], changed = part, changed || part != child
	}
	if !changed {
		return a, nil
	}
	return columnar.FromChildren(t, a.Len(), offsets, parts, columnar.ValidityOf(a)), nil
}

// paddedText leaves a value that is too long as it is, as Spark does.
func paddedText(t *types.Type, a arrow.Array) (arrow.Array, error) {
	text, valid := columnar.TextOf(a), columnar.ValidityOf(a)
	missing := func(row int) int {
		if !valid.At(row) {
			return 0
		}
		return max(0, t.Length-utf8.RuneCountInString(text.At(row)))
	}
	size := 0
	for row := range a.Len() {
		size += missing(row)
	}
	if size == 0 {
		return a, nil
	}
	if size += int(text.Offsets[a.Len()] - text.Offsets[0]); size > columnar.MaxOffset {
		return nil, columnar.ErrTooLarge
	}
	out, spaces := columnar.Text{Offsets: make([]int32, a.Len()+1), Data: make([]byte, 0, size)}, strings.Repeat(" ", t.Length)
	for row := range a.Len() {
		out.Data = append(append(out.Data, text.At(row)...), spaces[:missing(row)]...)
		out.Offsets[row+1] = int32(len(out.Data))
	}
	return columnar.FromText(t, out, valid), nil
}
