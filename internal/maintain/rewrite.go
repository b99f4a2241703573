package maintain

import (
	"context"
	"slices"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/scan"
	"github.com/tarn/tarn/internal/write"
)

// rewriter turns bins into new files.
type rewriter struct {
	scan.Scanner
	writer *write.Writer
}

// rewrite returns the new files, having checked that they hold as many rows as the old ones.
func (r rewriter) rewrite(ctx context.Context, bins []bin) ([]*protocol.Add, error) {
	var all, inOrder []*protocol.Add
	var seriesOf []int // of each file that is in order
	for _, b := range bins {
		series, err := r.writer.Series(b.files[0], b.cube, b.provider)
		if all = append(all, b.files...); err == nil && b.order != nil {
			err = r.reorder(ctx, b, series)
		} else {
			inOrder, seriesOf = append(inOrder, b.files...), append(seriesOf, slices.Repeat([]int{series}, len(b.files))...)
		}
		if err != nil {
			return nil, err
		}
	}
	// One scan for all keeps the cores busy, however small the bins.
	request := scan.Request{Files: inOrder, Columns: r.Table.Schema.All(), CopyTo: r.writer.Layout()}
	for p, err := range scan.Each(ctx, r.Scanner, request, func(p scan.Piece) (scan.Piece, error) { return p, nil }) {
		if err == nil {
			err = r.writer.Keep(seriesOf[p.File], p.Batch, p.Copied)
		}
		if err != nil {
			return nil, err
		}
	}
	written, err := r.writer.Close()
	if err != nil {
		return nil, err
	}
	rows, err := r.CountRows(ctx, all)
	if err == nil && rows != rowsOf(written) {
		err = errs.New(errs.ErrCorrupt, "the files that were to be rewritten gave %d rows, but the log says that they have %d", rowsOf(written), rows)
	}
	return written, err
}
