package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/stream"
)

// Status is a table's.
type Status struct {
	Dataset, Kind string
	// Version is -1 if there is no table yet.
	Version, Rows int64
	// Lag is the age of the oldest input that has not reached it.
	Lag             time.Duration
	Updated         time.Time
	RowsQuarantined int64
	Expectations    []Outcome
	// Failure is that of its last update, or what would stop the next.
	Failure  string
	Warnings []string
}

// NoAnswer is the warning about a source that takes longer than SourcesWithin.
const NoAnswer = "a source has not answered in time, so the lag is unknown"

// backlogs returns what the dataset has not read of each input, by the table if it is one.
func (d *Dataset) backlogs(ctx context.Context, journal *stream.Journal, visit func(*read, stream.Backlog, error)) {
	for _, f := range d.Flows {
		if f.Source != nil {
			name := f.Name
			if journal.Last != nil {
				name = d.recordedName(f, journal.Last)
			}
			backlog, err := f.Source.Backlog(ctx, journal.Position(name))
			visit(f.reads[f.streamed], backlog, err)
			continue
		}
		for _, r := range f.reads {
			if r == nil {
				continue
			}
			var read *stream.Mark
			if journal.Last != nil {
				read = new(journal.Last.Inputs[r.key])
			}
			if r.table != nil {
				backlog, _ := r.table.Backlog(ctx, read, r.key) // a view needs no history
				visit(r, stream.Backlog{Since: backlog.Since, Version: backlog.Version}, nil)
			} else if mark, _, span, err := r.look(ctx); err == nil && (read == nil || mark != *read) {
				visit(r, stream.Backlog{Since: time.UnixMicro(span.Files[len(span.Files)-1].Micros)}, nil)
			}
		}
	}
}

// Status writes nothing.
func (g *Graph) Status(ctx context.Context) (all []Status, err error) {
	events := map[*Dataset][]Event{}
	if err := g.events.each(ctx, func(e Event) { events[g.find(e.Dataset)] = append(events[g.find(e.Dataset)], e) }); err != nil {
		return nil, err
	}
	lags := map[*Dataset]time.Duration{}
	for _, d := range g.Datasets {
		for _, upstream := range d.Upstream {
			lags[d] = max(lags[d], lags[upstream])
		}
		if d.table == nil {
			continue
		}
		s := Status{Dataset: d.Text, Kind: d.Kind.String(), Version: -1, Lag: lags[d]}
		s.sum(d, events[d])
		if err := s.examine(ctx, d); err != nil {
			return nil, fmt.Errorf("%s: %w", d.Text, err)
		}
		all, lags[d] = append(all, s), s.Lag
	}
	return all, nil
}

// sum counts expectations since the dataset's rows were last replaced.
func (s *Status) sum(d *Dataset, events []Event) {
	for _, e := range d.Expectations {
		s.Expectations = append(s.Expectations, Outcome{Name: e.Text})
	}
	slices.SortStableFunc(events, func(a, b Event) int { return a.Time.Compare(b.Time) })
	var since int64 // by number, since the times of rival runners overlap
	for _, e := range events {
		if e.Replaces {
			since = max(since, e.Batch)
		}
	}
	for _, e := range events {
		switch e.Kind {
		case Failed:
			s.Failure = e.Message
		case Updated:
			s.Updated, s.Failure = e.Time, ""
			for _, o := range e.Expectations {
				if i := slices.IndexFunc(s.Expectations, func(own Outcome) bool { return own.Name == o.Name }); i >= 0 && e.Batch >= since {
					s.Expectations[i].Passed += o.Passed
					s.Expectations[i].Failed += o.Failed
				}
			}
		}
	}
}

func (s *Status) examine(ctx context.Context, d *Dataset) error {
	b := d.newBatch(&stream.Record{Layout: d.layout()})
	if err := b.Look(ctx); err != nil {
		return err
	}
	for suffix, rows := range map[string]*int64{"": &s.Rows, stream.QuarantineSuffix: &s.RowsQuarantined, stream.BadRowsSuffix: &s.RowsQuarantined} {
		if stored := b.Stored[suffix]; stored != nil {
			files, err := stored.Files(ctx)
			n, countErr := b.Tables[suffix].Scanner(stored).CountRows(ctx, files)
			if *rows += n; err != nil || countErr != nil {
				return cmp.Or(err, countErr)
			}
		}
	}
	if stored := b.Stored[""]; stored != nil {
		s.Version = stored.Version
	}
	behindSince := func(t time.Time) {
		if !t.IsZero() {
			s.Lag = max(s.Lag, time.Since(t), time.Millisecond)
		}
	}
	unfinished, obstacle := b.audit(ctx)
	if unfinished {
		behindSince(d.sink.Journal.Last.Time)
	}
	if errors.Is(obstacle, stream.ErrOvertaken) || d.Kind == syntax.MaterializedView && d.sink.Journal.Last != nil {
		obstacle = nil
	}
	asking, cancel := context.WithTimeout(ctx, cmp.Or(d.graph.SourcesWithin, math.MaxInt64))
	defer cancel()
	d.backlogs(asking, d.sink.Journal, func(_ *read, backlog stream.Backlog, err error) {
		if asking.Err() != nil {
			backlog.Warning, err = NoAnswer, nil
		}
		if behindSince(backlog.Since); backlog.Warning != "" {
			s.Warnings = append(s.Warnings, backlog.Warning)
		}
		obstacle = cmp.Or(obstacle, err)
	})
	if obstacle != nil {
		s.Failure = d.advise(ctx, obstacle).Error()
	} else if s.Lag == 0 && asking.Err() == nil && d.sink.Journal.Last != nil && d.sink.Journal.Last.Definition == d.definition() { // whatever failed is no longer waiting
		s.Failure = ""
	}
	return ctx.Err()
}
