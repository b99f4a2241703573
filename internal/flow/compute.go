package flow

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarn/tarn/internal/cdc"
	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/sql/engine"
	"github.com/tarn/tarn/internal/sql/spark"
	"github.com/tarn/tarn/internal/stream"
	"github.com/tarn/tarn/internal/types"
)

// batch is the work of one record: its queries, and then its changes to each of the dataset's tables.
type batch struct {
	*Dataset
	*stream.Batch
	event Event
	// key, if set, is that of a view whose rows replace only those with their key.
	key []string
	// spark is nil unless that computes its rows.
	spark *spark.Session
}

// feed is a flow whose query is prepared.
type feed struct {
	*Flow
	rows    columnar.Stream
	judge   *judge
	capture *capture
	bad     func() (columnar.Stream, int64, error)
	// view is Spark's name for the rows.
	view string
}

// own returns the columns that a feed gives the target.
func (f *feed) own() *types.Type {
	if f.capture != nil {
		return f.rows.Schema.Select(f.capture.columns)
	}
	return f.rows.Schema
}

func (b *batch) newFeed(ctx context.Context, f *Flow, c *queryCatalog) (fd *feed, prepared *engine.Prepared, err error) {
	if prepared, err = b.graph.prepare(ctx, f, c, b.Time); err != nil {
		return nil, nil, err
	}
	b.OnClose(prepared.Close)
	fd = &feed{Flow: f, rows: prepared.Stream}
	if fd.judge, err = b.newJudge(fd.rows.Schema, b.Time, &b.event); err == nil && f.CDC != nil {
		fd.capture, err = f.newCapture(fd.rows.Schema, b.graph.exprEnv(b.Time))
	}
	if err == nil && b.spark != nil && fd.capture != nil && fd.capture.change >= 0 {
		b.hasGaps, err = true, errStaysLocal
	}
	if err == nil && b.spark != nil {
		fd.view, err = b.viewOfQuery(ctx, fd, c, f.walk(b.graph, prepared))
		err = f.Locate(err, f.at)
	}
	return fd, prepared, err
}

// route is where a feed's rows go.
type route struct {
	*feed
	target, quarantine func(columnar.Batch) error
	// columns and held are what the rows have there.
	columns, held *types.Type
}

// plan starts the batch's changes, and returns the routes to them, and the applier if there is one.
func (b *batch) plan(feeds []*feed) (routes []route, applier *cdc.Applier, err error) {
	columns, err := b.columnsFor(feeds)
	if err != nil {
		return nil, nil, err
	}
	if first := b.Flows[0]; first.CDC == nil || len(feeds) == 0 {
		b.change("", columns, b.key)
	} else {
		spec, err := first.specFor(columns.Bare().AsNullable(), cmp.Or(cdc.SequenceOf(b.Kept(stream.StateSuffix)), feeds[0].capture.sequence.Type()))
		if err != nil {
			return nil, nil, err
		}
		applier = cdc.New(spec, b.table.DML.Env)
		b.OnClose(applier.Close)
		b.change("", spec.TargetSchema(), spec.TargetKey())
		b.change(stream.StateSuffix, spec.StateSchema(), spec.StateKey())
	}
	held := b.Kept(stream.QuarantineSuffix)
	for _, f := range feeds {
		held = protocol.MergeSchemas(held, protocol.StorableType(f.judge.quarantineSchema()))
	}
	if b.quarantines() && len(feeds) > 0 {
		b.change(stream.QuarantineSuffix, held, b.key)
	}
	for _, f := range feeds {
		r := route{feed: f, columns: columns, held: held}
		if r.target, err = b.into(b.Changes[""], f.own(), columns); err == nil && b.quarantines() {
			r.quarantine, err = b.into(b.Changes[stream.QuarantineSuffix], f.judge.quarantineSchema(), held)
		}
		if routes = append(routes, r); err != nil {
			return nil, nil, f.Locate(err, f.at)
		}
	}
	return routes, applier, nil
}

// compute runs the feeds to their end, so that whatever is wrong with the rows shows before the batch is recorded.
func (b *batch) compute(ctx context.Context, feeds []*feed) error {
	routes, applier, err := b.plan(feeds)
	if err == nil && b.spark != nil {
		return b.computeOnSpark(ctx, routes, applier)
	}
	for i := 0; err == nil && i < len(routes); i++ {
		r := routes[i]
		if err = r.rows.Each(func(rows columnar.Batch) error { return b.pass(r, applier, rows) }); err == nil {
			err = b.keepBadRows(r.bad)
		}
	}
	if applier == nil || err != nil {
		return err
	}
	target, targetErr := b.TableOf(ctx, "")
	state, err := b.TableOf(ctx, stream.StateSuffix)
	if err = cmp.Or(targetErr, err); err != nil {
		return err
	}
	return applier.Apply(ctx, target, state, b.ToTarget(), b.Changes[stream.StateSuffix].Add)
}

func (b *batch) pass(r route, applier *cdc.Applier, rows columnar.Batch) (err error) {
	var kinds []cdc.Kind
	var ignored, exempt []bool
	if rows.Lease = nil; r.capture != nil {
		if kinds, ignored, exempt, err = r.capture.classify(rows); err != nil {
			return err
		}
	}
	stays, quarantined, err := r.judge.split(rows, exempt)
	if err == nil && quarantined.Rows > 0 {
		err = r.quarantine(quarantined)
	}
	if slices.Contains(ignored, true) {
		stays = columnar.Validity(stays).Filled(rows.Rows)
		for row, ignore := range ignored {
			stays[row] = stays[row] && !ignore
		}
	}
	if err == nil && stays != nil {
		if rows, err = rows.Filter(r.rows.Schema, stays, true); kinds != nil {
			kinds = columnar.Pick(kinds, columnar.RunsWhere(stays, true))
		}
	}
	switch {
	case err != nil || rows.Rows == 0:
		return err
	case r.capture != nil:
		return r.capture.apply(applier, rows, kinds, b.graph.Options.TimeZone)
	}
	return r.target(rows)
}

func (b *batch) keepBadRows(bad func() (columnar.Stream, int64, error)) error {
	if bad == nil {
		return nil
	}
	rows, count, err := bad()
	if b.event.RowsQuarantined += count; err != nil || count == 0 {
		return err
	}
	c := b.Changes[stream.BadRowsSuffix]
	if c == nil {
		c = b.change(stream.BadRowsSuffix, rows.Schema, nil)
	}
	return rows.Each(c.Add)
}
