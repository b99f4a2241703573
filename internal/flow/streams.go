package flow

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/stream"
	"github.com/tarn/tarn/internal/types"
)

// errWaiting means that an input has no table or files yet.
var errWaiting = errors.New("its input has no rows yet")

// position returns how far a flow has got, also if it has been renamed, and the name under which that is recorded.
func (b *batch) position(f *Flow) (stream.Position, string, error) {
	last := b.Journal.Last
	if last == nil || b.Replaces {
		return stream.Position{}, f.Name, nil
	}
	if span := last.Flows[f.Name]; span != nil && span.Source != f.Source.String() {
		return stream.Position{}, "", stream.Broken("its flow %s has read %s, and is now declared to read %s", f.Name, span.Source, f.Source)
	}
	name := b.recordedName(f, last)
	return b.Journal.Position(name), name, nil
}

// recordedName is the flow's own, unless it takes over from one that is gone and had the same source.
func (d *Dataset) recordedName(f *Flow, r *stream.Record) string {
	for _, name := range slices.Sorted(maps.Keys(r.Flows)) {
		isGone := !slices.ContainsFunc(d.Flows, func(other *Flow) bool { return other.Name == name })
		heir := slices.IndexFunc(d.Flows, func(other *Flow) bool {
			return r.Flows[other.Name] == nil && other.Source.String() == r.Flows[name].Source
		})
		if isGone && heir >= 0 && d.Flows[heir] == f {
			return name
		}
	}
	return f.Name
}

// computeStreams takes what has come in each flow's source. It reports whether there is anything to record.
func (b *batch) computeStreams(ctx context.Context, r *Run) (bool, error) {
	last := b.Journal.Last
	if b.Record.Flows = map[string]*stream.Span{}; last != nil && !b.Replaces {
		for name, span := range last.Flows {
			b.Record.Flows[name] = new(*span)
			b.Record.Flows[name].Files = nil
		}
	}
	for _, f := range b.Flows {
		after, name, err := b.position(f)
		var span *stream.Span
		if err == nil {
			span, err = f.Source.Next(ctx, after, b.Replaces)
		}
		if err != nil {
			return false, err
		}
		if span != nil {
			b.Record.Flows[name], b.Reading = span, append(b.Reading, name)
		}
	}
	redefines := last != nil && last.Definition != b.Definition
	if b.Reading == nil && (b.Stored[""] == nil || !redefines && !b.Replaces) {
		return false, nil
	}
	if redefines && !b.Replaces {
		r.warn(b.Dataset, "its definition has changed, and applies to new rows only; --full-refresh applies it to all")
	}
	if !redefines && !b.Replaces && !slices.ContainsFunc(b.Reading, func(name string) bool { return !b.Record.Flows[name].Idle }) {
		return true, nil // only the positions move
	}
	b.Inputs = map[string]stream.Mark{}
	return true, b.computeSpans(ctx)
}

// computeSpans runs the flows on what the record says that they read.
func (b *batch) computeSpans(ctx context.Context) error {
	var feeds []*feed
	read := 0
	for _, f := range b.Flows {
		name := b.recordedName(f, b.Record)
		if !slices.Contains(b.Reading, name) {
			continue
		}
		span := b.Record.Flows[name]
		if span.Source != f.Source.String() {
			break
		}
		if read++; span.Idle {
			continue
		}
		rows, err := b.open(ctx, f.Source, span)
		if err != nil {
			return err
		}
		c, err := b.bind(ctx, f)
		if err != nil {
			return err
		}
		c.tables[f.streamed] = rows.Table
		fd, _, err := b.newFeed(ctx, f, c)
		if err != nil {
			return err
		}
		fd.bad, feeds = rows.Bad, append(feeds, fd)
	}
	if read < len(b.Reading) {
		return stream.Broken("a flow of its unfinished batch %d has been removed or changed; run it once as it was", b.Number)
	}
	if b.Replaces {
		b.event.Message = "full refresh"
	}
	if len(feeds) == 0 && b.Stored[""] != nil {
		b.change("", types.StructOf(slices.DeleteFunc(slices.Clone(b.Stored[""].Schema.Fields), protocol.SuppliesValues)...), nil)
		return nil
	}
	return b.compute(ctx, feeds)
}
