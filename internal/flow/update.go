package flow

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/stream"
)

func (d *Dataset) newBatch(r *stream.Record) *batch {
	return &batch{Dataset: d, Batch: stream.NewBatch(d.sink, r)}
}

// audit reports whether the last batch has yet to reach some of the tables.
func (b *batch) audit(ctx context.Context) (unfinished bool, err error) {
	last := b.Journal.Last
	if last == nil {
		for _, suffix := range stream.Suffixes {
			if b.Stored[suffix] != nil {
				return false, stream.Broken("there is a table at %s, and the pipeline has no record of how it was made", b.Tables[suffix])
			}
		}
		return false, nil
	}
	if unfinished, err = b.Audit(ctx); err == nil && !sameLayout(last.Layout, b.Layout) {
		return false, stream.Broken("its rows were stored as %s, and it is now declared as %s", last.Layout, b.Layout)
	}
	return unfinished, err
}

// update runs one batch, or finishes one. It reports whether there may be more to do.
func (d *Dataset) update(ctx context.Context, r *Run, anew bool) (again, replaced bool, err error) {
	b := d.newBatch(&stream.Record{Time: time.Now().Truncate(time.Microsecond), Definition: d.definition(), Layout: d.layout(), Replaces: anew})
	defer b.Close()
	b.useSpark(func(warning string) { r.warn(d, warning) })
	logged, err := d.graph.events.lastBatch(ctx, d) // before the journal is read, so that it is never ahead of one that exists
	if err == nil {
		err = b.Look(ctx)
	}
	if err != nil {
		return false, false, err
	}
	last := d.sink.Journal.Last
	unfinished, err := b.audit(ctx)
	switch isView := d.Kind == syntax.MaterializedView; {
	case errors.Is(err, stream.ErrOvertaken):
		return true, false, nil
	case anew && errors.Is(err, stream.ErrBroken), isView && last != nil && last.Layout == b.Layout && errors.Is(err, stream.ErrBroken):
		b.Replaces = true
	case err != nil:
		return false, false, err
	case unfinished && (anew || isView): // its place is taken by one that does not depend on it
		b.Replaces = true
	case unfinished:
		return true, false, b.resume(ctx, r, last)
	case last != nil:
		if err := d.graph.events.settle(ctx, r, d, last); err != nil {
			return false, false, err
		}
	}
	b.TakeNumber(logged)
	var wanted bool
	if d.Kind == syntax.MaterializedView {
		wanted, err = b.computeView(ctx, r)
	} else {
		wanted, err = b.computeStreams(ctx, r)
	}
	if err != nil || !wanted {
		return false, false, err
	}
	if won, err := b.record(ctx, r); !won {
		return err == nil, false, err
	}
	return b.leavesMore(), b.Replaces, b.commit(ctx, r)
}

// leavesMore reports whether the batch may have left some of a folder's files for the next.
func (b *batch) leavesMore() bool {
	return slices.ContainsFunc(b.Reading, func(flow string) bool { return b.Record.Flows[flow].Partial })
}

// record stores the batch, with its row of the event log.
func (b *batch) record(ctx context.Context, r *Run) (won bool, err error) {
	for suffix, s := range b.Stored {
		if s != nil && b.Replaces && b.Changes[suffix] == nil { // its rows go too
			b.change(suffix, s.Schema, nil)
		}
	}
	if c := b.Changes[""]; c != nil {
		b.event.Time, b.event.Run, b.event.Dataset, b.event.Kind, b.event.Batch, b.event.RowsWritten = b.Time, r.ID, b.Text, Updated, b.Number, c.Rows
		b.event.Replaces, b.event.Seconds = b.Replaces || b.Journal.Last == nil && b.Number > 1, time.Since(b.Time).Seconds()
		if b.Event, err = json.Marshal(b.event); err != nil {
			return false, err
		}
	}
	return b.Decide(ctx)
}

func (b *batch) commit(ctx context.Context, r *Run) error {
	if _, err := b.Commit(ctx, func(warning string) { r.warn(b.Dataset, warning) }); err != nil {
		return err
	}
	for _, f := range b.Flows {
		if topic, is := f.Source.(*stream.Topic); is && slices.Contains(b.Reading, b.recordedName(f, b.Record)) {
			topic.Acknowledge(ctx, b.Record.Flows[b.recordedName(f, b.Record)])
		}
	}
	return b.graph.events.settle(ctx, r, b.Dataset, b.Record)
}

// resume computes a recorded batch again, for the tables that lack it.
func (b *batch) resume(ctx context.Context, r *Run, last *stream.Record) error {
	if b.Taken("") == last.Number && last.Definition != b.Definition {
		return stream.Broken("its definition has changed in the middle of batch %d; run it once with the old one", last.Number)
	}
	b.Record = last
	err := b.Journal.Sync(ctx)
	if err == nil {
		err = b.computeSpans(ctx)
	}
	if errors.Is(err, stream.ErrFileChanged) {
		return stream.Broken("%s, and that batch is unfinished; put the file back as it was", err.Error())
	}
	if err != nil {
		return err
	}
	for suffix, n := range last.Commits {
		if s := b.Stored[suffix]; n == last.Number && b.Changes[suffix] == nil && s != nil {
			b.change(suffix, s.Schema, nil)
		}
	}
	return b.commit(ctx, r)
}
