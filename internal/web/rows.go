package web

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/inside"
	"github.com/tarn/tarn/internal/output"
	"github.com/tarn/tarn/internal/parallel"
)

const shownRows = 100

type heading struct {
	Name, Type string
	IsNumber   bool
}

type cell struct {
	Text             string
	IsNull, IsNumber bool
	// IsChanged marks what differs between the two rows of an update.
	IsChanged bool
}

type gridRow struct {
	Cells []cell
	// Change is the _change_type of a diff's row.
	Change string
}

// grid is some rows of a result.
type grid struct {
	Columns []heading
	Rows    []gridRow
	HasMore bool
}

// gridOf releases the reader.
func gridOf(reader array.RecordReader, limit int, zone *time.Location) (*grid, error) {
	defer reader.Release()
	rows, err := columnar.FromReader(reader, parallel.NewPool(1))
	if err != nil {
		return nil, err
	}
	return fillGrid(rows, limit, zone)
}

func fillGrid(rows columnar.Stream, limit int, zone *time.Location) (*grid, error) {
	g := &grid{}
	for _, f := range rows.Schema.Fields {
		g.Columns = append(g.Columns, heading{f.Name, f.Type.String(), f.Type.Kind.IsNumeric()})
	}
	err := rows.Limit(int64(limit) + 1).Each(func(b columnar.Batch) error {
		view := b.View(rows.Schema)
		for row := range b.Rows {
			cells := make([]cell, len(view.Children))
			for i, column := range view.Children {
				if cells[i] = (cell{IsNull: !column.Valid.At(row), IsNumber: g.Columns[i].IsNumber}); !cells[i].IsNull {
					cells[i].Text = string(output.AppendPlain(nil, column, row, zone))
				}
			}
			g.Rows = append(g.Rows, gridRow{Cells: cells})
		}
		return nil
	})
	g.Rows, g.HasMore = g.Rows[:min(limit, len(g.Rows))], len(g.Rows) > limit
	return g, err
}

// lastRows takes the end of the newest files, since a compacted file starts with old rows.
func lastRows(ctx context.Context, snapshot *tarn.Snapshot, limit int, zone *time.Location) (*grid, error) {
	scanner, log := inside.Snapshot(snapshot)
	files, err := log.Files(ctx)
	if err != nil {
		return nil, err
	}
	first, surplus := len(files), -limit
	for ; first > 0 && surplus < 0; first-- {
		rows, err := scanner.CountRows(ctx, files[first-1:first])
		if err != nil {
			return nil, err
		}
		surplus += int(rows)
	}
	hasMore, rows := first > 0 || surplus > 0, scanner.Rows(ctx, files[first:], scanner.Table.Schema.All(), nil)
	g, err := fillGrid(rows.Map(rows.Schema, func(b columnar.Batch) (columnar.Batch, error) {
		skipped := min(max(surplus, 0), b.Rows)
		surplus -= skipped
		return b.Slice(skipped, b.Rows), nil
	}), limit, zone)
	g.HasMore = hasMore
	return g, err
}

func preview(ctx context.Context, v visit) (any, error) {
	snapshot, err := v.version(ctx, "version", v.Latest)
	if err != nil {
		return nil, err
	}
	reader, err := snapshot.Scan(ctx, &tarn.ScanOptions{Where: strings.TrimSpace(v.Query.Get("where")), Limit: shownRows + 1})
	if err != nil {
		return nil, err
	}
	return gridOf(reader, shownRows, v.Zone)
}

func difference(ctx context.Context, v visit) (any, error) {
	to, err := v.version(ctx, "to", v.Latest)
	if err != nil {
		return nil, err
	}
	from, err := v.version(ctx, "from", max(0, to.Version()-1))
	if err != nil {
		return nil, err
	}
	o := &tarn.DiffOptions{Where: strings.TrimSpace(v.Query.Get("where"))}
	for name := range strings.SplitSeq(v.Query.Get("key"), ",") {
		if name = strings.TrimSpace(name); name != "" {
			o.Key = append(o.Key, name)
		}
	}
	reader, err := from.Diff(ctx, to, o)
	if err != nil {
		return nil, err
	}
	g, err := gridOf(reader, shownRows, v.Zone)
	if err == nil {
		g.markChanges()
	}
	return g, err
}

// markChanges takes the last column for the type of change.
func (g *grid) markChanges() {
	last := len(g.Columns) - 1
	g.Columns = g.Columns[:last]
	for i := range g.Rows {
		row := &g.Rows[i]
		if row.Change, row.Cells = row.Cells[last].Text, row.Cells[:last]; row.Change != "update_postimage" {
			continue
		}
		for j := range row.Cells {
			before, after := &g.Rows[i-1].Cells[j], &row.Cells[j]
			differs := *before != *after
			before.IsChanged, after.IsChanged = differs, differs
		}
	}
	if n := len(g.Rows); n > 0 && g.Rows[n-1].Change == "update_preimage" { // the limit has cut off its other half
		g.Rows = slices.Delete(g.Rows, n-1, n)
	}
}
