package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/sql/engine"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/stream"
	"github.com/tarn/tarn/internal/types"
)

// Check types every query, expectation and change, and writes nothing. Datasets in replaced are checked as if they had no rows yet.
func (g *Graph) Check(ctx context.Context, replaced map[*Dataset]bool) error {
	for _, d := range g.Datasets {
		err := d.check(ctx, replaced[d])
		if errors.Is(err, errStaysLocal) {
			err = d.check(ctx, replaced[d])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func emptyTable(schema *types.Type) *engine.Table {
	return engine.Streamed(columnar.StreamOf(schema), 1, "")
}

// schemaOf returns nil if a flow's input has none yet, or cannot be read now. That is for its own update to report, so that others go on.
func (d *Dataset) schemaOf(ctx context.Context, f *Flow, name *syntax.Table, anew bool) (*types.Type, error) {
	r, source := f.reads[name], f.Source
	if source == nil && r.topic != nil { // a view's, which its readers check
		return nil, nil
	}
	if source == nil && name == f.streamed && r.folder == nil { // a view's, whose options may add columns
		var err error
		if source, err = r.source(name); err != nil {
			return nil, f.Locate(err, name.At)
		}
	}
	delta, isDelta := source.(*stream.Delta)
	switch {
	case r.folder != nil, r.topic != nil:
		var after stream.Position
		if name != f.streamed || source == nil {
			source = new(*r.folder)
			defer source.Close()
		} else if !anew {
			after = d.sink.Journal.Position(f.Name)
		}
		schema, err := source.Schema(ctx, after)
		if err != nil {
			d.Reason = "its input cannot be read: " + asOptions(err.Error())
		}
		return schema, ctx.Err()
	case r.owner != nil && r.owner.schemas[r.suffix] != nil:
		if schema := r.owner.schemas[r.suffix]; name == f.streamed && isDelta && delta.Feed {
			return stream.WithChangeColumns(schema), nil
		}
		return r.owner.schemas[r.suffix], nil
	case name != f.streamed || source == nil:
		source = &stream.Delta{Table: r.table}
	}
	schema, err := source.Schema(ctx, stream.Position{})
	if schema == nil && err == nil && r.owner == nil && (d.sink == nil || d.sink.Journal.Last == nil) {
		err = errs.New(errs.ErrNotFound, "there is no Delta table at %s", r.table)
	}
	return schema, f.Locate(err, name.At)
}

func (d *Dataset) check(ctx context.Context, anew bool) (err error) {
	b := d.newBatch(&stream.Record{Time: time.Now(), Replaces: anew || d.Kind != syntax.StreamingTable})
	defer b.Close()
	if d.table != nil { // a view is checked with its readers
		b.useSpark(func(string) {})
	}
	if b.spark != nil {
		b.spark.Rehearses = true
	}
	if d.schemas = map[string]*types.Type{}; d.table != nil {
		if err := b.Look(ctx); err != nil {
			return fmt.Errorf("%s: %w", d.Text, err)
		}
	}
	var feeds []*feed
flows:
	for _, f := range d.Flows {
		c := d.graph.newCatalog()
		for name, r := range f.reads {
			if r == nil {
				continue
			}
			schema, err := d.schemaOf(ctx, f, name, anew)
			if err != nil {
				return err
			}
			if schema == nil || d.Kind == syntax.PipelineView && name == f.streamed && r.folder != nil { // a reader checks such a view, with its own position
				d.Reason = cmp.Or(d.Reason, "its input has no files or rows that can be read yet")
				continue flows
			}
			if c.tables[name], err = b.standIn(ctx, f, name, schema); err != nil {
				return err
			}
		}
		fd, prepared, err := b.newFeed(ctx, f, c)
		if err != nil {
			return f.blameView(err)
		}
		if feeds = append(feeds, fd); d.Kind == syntax.MaterializedView {
			d.incremental, d.Reason = d.planIncrement(c, f.walk(d.graph, prepared), fd.rows.Schema)
			d.checkFeed(ctx)
		}
	}
	if len(feeds) == 0 || d.table == nil {
		return nil
	}
	routes, applier, err := b.plan(feeds)
	if err != nil {
		return d.advise(ctx, d.Locate(err, d.At))
	}
	if err := b.rehearse(ctx); err != nil || b.spark == nil {
		return err
	}
	return d.Locate(b.rehearseOnSpark(ctx, routes, applier), d.At)
}

// blameView moves an error to the file of the view that it is in.
func (f *Flow) blameView(err error) error {
	if fault, isPlaced := errors.AsType[*expr.Fault](err); isPlaced && fault.Text != f.query.Script {
		for _, view := range f.views {
			if view.Script == fault.Text {
				return view.Locate(fault, view.At)
			}
		}
	}
	return err
}

// rehearse has the tables' definitions checked, and notes the columns that they will have.
func (b *batch) rehearse(ctx context.Context) error {
	for suffix, c := range b.Changes {
		schema := c.Schema
		if c.Key != nil {
			schema = types.StructOf(schema.Fields[:len(schema.Fields)-1]...)
		}
		if b.schemas[suffix] = schema; suffix == "" && b.Columns != "" {
			declared, _ := expr.ParseSchema(b.Columns) // it has been parsed before
			b.schemas[suffix] = protocol.MergeSchemas(schema, declared)
		}
		if suffix == "" && len(b.Kept("").Fields) > 0 {
			b.schemas[suffix] = protocol.MergeSchemas(b.Kept(""), b.schemas[suffix])
		}
		if b.Journal.Last != nil && b.Journal.Last.Definition == b.definition() {
			continue
		}
		if err := b.Tables[suffix].Rehearse(ctx, c, schema, b.Replaces); err != nil {
			return b.advise(ctx, b.Locate(err, b.At))
		}
	}
	return nil
}

// checkFeed gives up on increments if the table is another's, and does not record its changes.
func (d *Dataset) checkFeed(ctx context.Context) {
	if d.incremental == nil {
		return
	}
	r := d.Flows[0].reads[d.incremental.name]
	if s, _ := r.table.Current(ctx); s != nil && !s.ChangeFeed() { // it has just been read
		d.incremental, d.Reason = nil, env.Redact(r.key)+" has no change feed"
	}
}
