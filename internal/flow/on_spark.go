package flow

import (
	"context"
	"errors"
	"math"
	"strings"

	"github.com/tarn/tarn/internal/cdc"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/sparksql"
	"github.com/tarn/tarn/internal/sql/engine"
	"github.com/tarn/tarn/internal/sql/spark"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/stream"
	"github.com/tarn/tarn/internal/types"
)

// On Spark a batch is planned as any other, on tables without rows. Only its rows take another way.

// errStaysLocal ends a batch that has found out that it cannot go to Spark. The next does not try.
var errStaysLocal = errors.New("it is computed here")

// whyLocal says why a dataset does not go to the pipeline's Spark, or "".
func (d *Dataset) whyLocal() string {
	for _, f := range d.Flows {
		if _, isTopic := f.Source.(*stream.Topic); isTopic || f.streamed != nil && f.reads[f.streamed].topic != nil {
			return "it reads a broker"
		}
		if f.step != nil {
			return "it has a Go step"
		}
	}
	return map[bool]string{true: "its events leave values to earlier ones, as Debezium's do"}[d.hasGaps]
}

// Engine says where a dataset that has been checked is computed, and why if that is not where it was sent.
func (d *Dataset) Engine() (engine, why string) {
	switch why := d.whyLocal(); {
	case d.graph.cluster == nil:
		return "embedded", ""
	case why != "":
		return "embedded", why
	}
	return "spark", ""
}

// useSpark gives the batch a session, unless it stays here.
func (b *batch) useSpark(warn func(string)) {
	if b.graph.cluster == nil || b.whyLocal() != "" {
		return
	}
	b.spark = b.graph.cluster.NewSession(b.graph.Options.TimeZone)
	b.spark.Warn, b.spark.Scratch = warn, b.table.DML.Env
}

// Close frees all that the batch holds.
func (b *batch) Close() {
	if b.Batch.Close(); b.spark != nil {
		b.spark.Close()
	}
}

// remoteTable is a view for Spark, and has no rows for the embedded engine.
func remoteTable(view spark.View, err error) (*engine.Table, error) {
	if err != nil {
		return nil, err
	}
	t := emptyTable(view.Schema)
	t.Remote = func(context.Context) (string, error) {
		if view.Name == "" {
			return "", errs.New(errs.ErrSchema, "its files have no columns yet")
		}
		return view.Name, nil
	}
	return t, nil
}

// rowsOf returns all those of a version.
func (b *batch) rowsOf(ctx context.Context, t *stream.Table, s *deltalog.Snapshot) (*engine.Table, error) {
	if b.spark == nil {
		return t.Rows(ctx, s)
	}
	return remoteTable(t.ViewOf(ctx, b.spark, s))
}

// open returns the rows of a span.
func (b *batch) open(ctx context.Context, source stream.Source, span *stream.Span) (rows *stream.Rows, err error) {
	if b.spark == nil {
		return source.Open(ctx, span)
	}
	var view spark.View
	rows = &stream.Rows{}
	switch source := source.(type) {
	case *stream.Folder:
		view, rows, err = source.ViewOf(ctx, b.spark, span)
	case *stream.Delta:
		var folder *stream.Table
		if folder, err = b.graph.open(b.graph.storage + "/" + b.Journal.Dir + ".spark"); err == nil {
			view, err = source.ViewOf(ctx, b.spark, span, folder.DML.Env)
		}
	}
	if err == nil {
		rows.Table, err = remoteTable(view, nil)
	}
	return rows, err
}

// standIn is what a check reads in the place of a source. Spark must see a table that is there.
func (b *batch) standIn(ctx context.Context, f *Flow, name *syntax.Table, schema *types.Type) (*engine.Table, error) {
	r, what := f.reads[name], "all of "+f.reads[name].key
	if b.spark == nil {
		return emptyTable(schema), nil
	}
	if name == f.streamed && f.Source != nil {
		what = "this batch's share of " + f.Source.String()
	}
	if r.table != nil {
		s, err := r.table.Current(ctx)
		if err == nil {
			err = b.spark.See(ctx, r.table.DML.Env, s)
		}
		if err != nil {
			return nil, f.Locate(err, name.At)
		}
	}
	return remoteTable(b.spark.StandIn(ctx, what, schema))
}

// viewOfQuery has Spark analyse a flow's query, which must give the types that it gives here. It gets the names that it has here.
func (b *batch) viewOfQuery(ctx context.Context, fd *feed, c *queryCatalog, w *walker) (string, error) {
	if err := fd.checkPortable(b.Dataset, w); err != nil {
		return "", err
	}
	text, err := spark.Rewriter{Catalog: c}.Query(ctx, fd.query)
	if err != nil {
		return "", err
	}
	schema, columns := fd.rows.Schema, types.StructOf()
	for _, t := range c.tables {
		columns.Fields = append(columns.Fields, t.Schema.Fields...)
	}
	view, err := b.spark.View(ctx, "query", "SELECT * FROM (\n"+b.withClock(text, columns)+"\n) AS query("+sparksql.Names(schema.Names())+")")
	if err != nil {
		return "", err
	}
	found, err := b.spark.Describe(ctx, "SELECT * FROM "+view)
	for i := 0; err == nil && i < len(schema.Fields); i++ {
		if here, there := sparksql.Type(schema.Fields[i].Type), sparksql.Type(found.Fields[i].Type); !strings.EqualFold(here, there) {
			err = errs.New(errs.ErrUnsupported, "the column %s is %s on Spark and %s on the embedded engine; cast it", types.QuoteName(schema.Fields[i].Name), there, here)
		}
	}
	return view, err
}

// rehearseOnSpark has it analyse all that the batch would send, and notes those statements.
func (b *batch) rehearseOnSpark(ctx context.Context, routes []route, applier *cdc.Applier) error {
	for _, suffix := range stream.Suffixes {
		if b.Changes[suffix] != nil {
			if err := b.spark.See(ctx, b.Tables[suffix].DML.Env, b.Stored[suffix]); err != nil {
				return err
			}
		}
	}
	err := b.computeOnSpark(ctx, routes, applier)
	for _, suffix := range stream.Suffixes {
		if c := b.Changes[suffix]; c != nil && c.Remote != nil && err == nil {
			_, err = b.Tables[suffix].Commit(ctx, c, b.App, math.MaxInt64, b.Replaces)
		}
	}
	b.SQL = b.spark.Said
	return err
}
