package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/input"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/sql/engine"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/internal/write"
	"github.com/tarn/tarn/storage"
)

// Folder is the files that arrive in one, each read once.
type Folder struct {
	// Name is as the user wrote it, and Location is a path or URL. Either may end in a pattern.
	Name, Location string
	Options        input.Options
	// Quarantines keeps the rows that cannot be read, which otherwise fail the batch.
	Quarantines bool
	MostFiles   int
	MostBytes   int64

	// opened is the last input, which a check and then a batch may both want.
	opened *input.Input
	key    string
	bad    input.Quarantine
}

// A batch takes no more files than these allow, and at least one.
const mostFiles, mostBytes = 1000, 1 << 30

func (f *Folder) String() string { return "the files in " + PlainPath(f.Name) }

// Close frees the last input.
func (f *Folder) Close() {
	if f.bad.Close(); f.opened != nil {
		f.opened.Close()
	}
	f.opened = nil
}

// Next implements Source.
func (f *Folder) Next(ctx context.Context, after Position, all bool) (*Span, error) {
	fresh, changed, _, err := f.survey(ctx, after)
	if len(changed) > 0 && f.Options.Warn != nil {
		f.Options.Warn(f.describeChanged(changed))
	}
	if err == nil && len(fresh) == 0 && after.Span == nil && f.Options.Warn != nil { // the name may be misspelt
		f.Options.Warn("there are no files at " + f.Name + " yet")
	}
	if err != nil || len(fresh) == 0 {
		return nil, err
	}
	n, bytes := 1, fresh[0].Size
	for ; n < len(fresh) && (all || n < cmp.Or(f.MostFiles, mostFiles) && bytes+fresh[n].Size <= cmp.Or(f.MostBytes, mostBytes)); n++ {
		bytes += fresh[n].Size
	}
	span := &Span{Source: f.String(), Files: fresh[:n], Partial: n < len(fresh)}
	if after.Span != nil {
		span.Schema = after.Schema
	}
	return span, nil
}

func (s *Span) columns() (*types.Type, error) {
	if s == nil || s.Schema == "" {
		return types.StructOf(), nil
	}
	return types.ParseSchema(s.Schema)
}

// Open parses the columns of earlier files as the types that they had then, and notes those that are new.
func (f *Folder) Open(ctx context.Context, span *Span) (*Rows, error) {
	err := f.openSpan(ctx, span)
	if err == nil {
		err = f.opened.InspectAll(ctx)
	}
	if err != nil {
		return nil, err
	}
	return f.rowsOf(span)
}

func (f *Folder) openSpan(ctx context.Context, span *Span) (err error) {
	o := f.Options
	if o.Table, err = span.columns(); err != nil {
		return err
	}
	if f.Quarantines {
		o.OnBadRow = f.bad.Add
	}
	if key := fmt.Sprint(span.Files, span.Schema); f.opened == nil || key != f.key {
		f.Close()
		if f.opened, err = f.open(ctx, span.Files, o); err != nil {
			return err
		}
		f.key = key
	}
	return nil
}

// rowsOf returns those of the span that has been opened.
func (f *Folder) rowsOf(span *Span) (_ *Rows, err error) {
	o := f.Options
	if o.Table, err = span.columns(); err != nil {
		return nil, err
	}
	own := f.opened.Schema
	if o.Metadata {
		own = types.StructOf(own.Fields[:len(own.Fields)-1]...)
	}
	found := withDeclared(protocol.MergeSchemas(o.Table, own), o.Declared)
	f.warnOfUntyped(found)
	known := protocol.StorableType(found)
	if span.Schema, err = known.JSON(); err != nil {
		return nil, err
	}
	rows, err := write.Convert(f.opened.Stream, f.withMetadata(known), o.Zone)
	const guessedRowBytes = 50
	return &Rows{Bad: f.badRows, Table: engine.Streamed(columnar.Produce(rows.Schema, func(emit func(columnar.Batch) error) error {
		f.bad.Close() // an engine may read them twice
		return rows.Each(emit)
	}), f.opened.Bytes/guessedRowBytes+1, "")}, err
}

func (f *Folder) badRows() (columnar.Stream, int64, error) {
	rows, err := f.bad.Stream()
	return rows, f.bad.Rows, err
}

// warnOfUntyped names the new columns that have had only NULLs, since numbers that come later would be compared as text.
func (f *Folder) warnOfUntyped(found *types.Type) {
	untyped := types.StructOf(slices.DeleteFunc(slices.Clone(found.Fields), func(c types.Field) bool { return !c.Type.Contains(types.Void) })...)
	if len(untyped.Fields) > 0 && f.Options.Warn != nil {
		f.Options.Warn(fmt.Sprintf("%s has no values yet for %s, so the type is STRING from now on; declare another with schemaHints", f.Name, strings.Join(untyped.Names(), ", ")))
	}
}

// withDeclared gives columns their declared types. Hints for some of them leave the order as it is.
func withDeclared(found, declared *types.Type) *types.Type {
	if declared == nil {
		return found
	}
	all := protocol.MergeSchemas(declared.Bare().AsNullable(), found)
	if len(all.Fields) == len(declared.Fields) {
		return all
	}
	order, _ := all.FindAll(protocol.MergeSchemas(found, declared).Names()) // it has them all
	return all.Select(order)
}

func (f *Folder) withMetadata(schema *types.Type) *types.Type {
	if !f.Options.Metadata {
		return schema
	}
	return types.StructOf(append(slices.Clip(schema.Fields), input.MetadataColumn)...)
}

func (f *Folder) open(ctx context.Context, files []File, o input.Options) (*input.Input, error) {
	folder, store, _, err := f.root()
	if err != nil {
		return nil, err
	}
	infos := make([]storage.Info, len(files))
	err = parallel.NewPool(env.Requests).Each(len(files), func(i int) error {
		now, err := store.Stat(ctx, files[i].Name)
		infos[i] = files[i].info()
		infos[i].ModTime = infos[i].ModTime.Add(now.ModTime.Sub(now.ModTime.Truncate(time.Microsecond))) // a span has no nanoseconds
		if errors.Is(err, storage.ErrNotFound) || err == nil && !now.Same(infos[i]) {
			return fmt.Errorf("%s/%s %w", f.Name, files[i].Name, ErrFileChanged)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return input.OpenListed(ctx, folder, store, infos, o)
}

// ErrFileChanged is within the error for one of a span's.
var ErrFileChanged = errors.New("has changed or gone since its batch began")

// Schema implements Source.
func (f *Folder) Schema(ctx context.Context, after Position) (*types.Type, error) {
	span, err := f.Next(ctx, after, false)
	if span != nil {
		var rows *Rows
		if err = f.openSpan(ctx, span); err == nil {
			rows, err = f.rowsOf(span)
		}
		if err == nil {
			return rows.Schema, nil
		}
	}
	if err != nil || after.Span == nil {
		return nil, err
	}
	known, err := after.columns()
	if err != nil {
		return nil, err
	}
	return f.withMetadata(known), nil
}

// Backlog implements Source.
func (f *Folder) Backlog(ctx context.Context, after Position) (Backlog, error) {
	fresh, changed, _, err := f.survey(ctx, after)
	b := Backlog{Warning: f.describeChanged(changed)}
	if len(fresh) > 0 {
		b.Since = time.UnixMicro(fresh[0].Micros)
	}
	return b, err
}

// Loss implements Source.
func (f *Folder) Loss(ctx context.Context, after Position) (string, error) {
	_, changed, gone, err := f.survey(ctx, after)
	if gone+len(changed) == 0 {
		return "", err
	}
	return fmt.Sprintf("%s no longer has %s as loaded", f.Name, literal.Count(gone+len(changed), "file")), err
}
