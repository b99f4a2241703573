package flow

import (
	"context"
	"fmt"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/sql/engine"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/stream"
)

// bind opens all that a flow reads whole, at the versions that the record has. It records those that it lacks.
func (b *batch) bind(ctx context.Context, f *Flow) (c *queryCatalog, err error) {
	c = b.graph.newCatalog()
	for name, r := range f.reads {
		if r != nil && name != f.streamed {
			if c.tables[name], err = b.openWhole(ctx, r); err != nil {
				return nil, err
			}
		}
	}
	return c, nil
}

// look returns what there is to read now: a table's version, or else a span of all the files.
func (r *read) look(ctx context.Context) (mark stream.Mark, s *deltalog.Snapshot, span *stream.Span, err error) {
	if r.folder != nil {
		if span, err = r.folder.Next(ctx, stream.Position{}, true); span != nil {
			mark.ID = strconv.FormatUint(xxhash.Sum64(fmt.Append(nil, span.Files)), 16)
		}
	} else if s, err = r.table.Current(ctx); s != nil {
		mark = stream.MarkOf(s)
	}
	switch {
	case err != nil || mark.ID != "":
	case r.owner != nil:
		err = errWaiting
	case r.folder != nil:
		err = errs.New(errs.ErrNotFound, "there are no files at %s", r.folder.Name)
	default:
		err = errs.New(errs.ErrNotFound, "there is no Delta table at %s", r.table)
	}
	return mark, s, span, err
}

func (b *batch) openWhole(ctx context.Context, r *read) (*engine.Table, error) {
	mark, s, span, err := r.look(ctx)
	if err != nil {
		return nil, err
	}
	if recorded, has := b.Inputs[r.key]; has && r.folder == nil {
		if s, err = r.table.At(ctx, recorded, s); err != nil {
			return nil, err
		}
	} else if has && recorded != mark && b.Kind == syntax.StreamingTable && b.Taken("") == b.Number {
		return nil, fmt.Errorf("%s %w", r.folder.Name, stream.ErrFileChanged)
	} else if b.Inputs != nil {
		b.Inputs[r.key] = mark
	}
	if s != nil {
		return b.rowsOf(ctx, r.table, s)
	}
	folder := new(*r.folder)
	b.OnClose(folder.Close)
	rows, err := b.open(ctx, folder, span)
	if err != nil {
		return nil, err
	}
	return rows.Table, nil
}
