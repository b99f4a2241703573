package flow

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/stream"
	"github.com/tarn/tarn/internal/txn"
)

// EventsName is that of the event log's table, beside the datasets'.
const EventsName = "_events"

// JournalsName is that of the folder beside them, which has a journal for each.
const JournalsName = "_pipeline"

// The kinds of event. Only updates, failures and vacuums go to the log.
const (
	Updated  = "updated"
	Failed   = "failed"
	Vacuumed = "vacuumed"
	Retrying = "retrying"
	Skipped  = "skipped"
	Warning  = "warning"
)

// Event is something that has happened to a dataset, and a row of the event log.
type Event struct {
	Time    time.Time `tarn:"time" json:"time"`
	Run     string    `tarn:"run" json:"run"`
	Dataset string    `tarn:"dataset" json:"dataset"`
	Kind    string    `tarn:"kind" json:"kind"`
	Batch   int64     `tarn:"batch" json:"batch"`
	// Replaces says that its rows take the place of all others.
	Replaces bool `tarn:"replaces" json:"replaces"`
	// RowsWritten counts those that the batch appends, replaces or deletes.
	RowsWritten     int64     `tarn:"rows_written" json:"rows_written"`
	RowsDropped     int64     `tarn:"rows_dropped" json:"rows_dropped"`
	RowsQuarantined int64     `tarn:"rows_quarantined" json:"rows_quarantined"`
	Expectations    []Outcome `tarn:"expectations" json:"expectations"`
	// Seconds is how long its rows took to compute.
	Seconds float64 `tarn:"seconds" json:"seconds"`
	Message string  `tarn:"message" json:"message"`
}

// Outcome counts the rows that one expectation has seen.
type Outcome struct {
	Name   string `tarn:"name" json:"name"`
	Passed int64  `tarn:"passed" json:"passed"`
	Failed int64  `tarn:"failed" json:"failed"`
}

type eventLog struct {
	table *stream.Table
	// mu spares the datasets of one runner a race for each version.
	mu sync.Mutex
}

func (l *eventLog) append(ctx context.Context, e Event, once *tarn.Txn) (stored bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e.Time, e.Message = e.Time.Truncate(time.Microsecond), strings.ToValidUTF8(e.Message, "\ufffd")
	result, err := l.table.Write(ctx, tarn.FromStructs([]Event{e}), &tarn.WriteOptions{Mode: tarn.Append, MergeSchema: true, Txn: once})
	return err == nil && result.Committed, err
}

// settle logs a batch that all its tables have taken, unless that has been done.
func (l *eventLog) settle(ctx context.Context, r *Run, d *Dataset, record *stream.Record) error {
	if record.Event == nil || d.logged == record.Number {
		return nil
	}
	var e Event
	if err := json.Unmarshal(record.Event, &e); err != nil {
		return errs.New(errs.ErrCorrupt, "the record of batch %d is damaged: %w", record.Number, err)
	}
	stored, err := l.append(ctx, e, &tarn.Txn{App: d.sink.App, Version: record.Number})
	if err == nil {
		d.logged = record.Number
	}
	if stored {
		r.report(e)
	}
	return err
}

// lastBatch is of use for a dataset without a journal. The log outlasts one that is deleted to start again.
func (l *eventLog) lastBatch(ctx context.Context, d *Dataset) (int64, error) {
	if d.sink.Journal.Last != nil {
		return 0, nil
	}
	s, err := l.table.Current(ctx)
	n, _ := txn.Reached(s, &protocol.Txn{AppID: d.sink.App})
	return n, err
}

// each visits the events in no order.
func (l *eventLog) each(ctx context.Context, visit func(Event)) error {
	s, err := l.table.Latest(ctx)
	if errors.Is(err, deltalog.ErrNoTable) {
		return nil
	}
	if err != nil {
		return err
	}
	for e, err := range tarn.Rows[Event](ctx, s, nil) {
		if err != nil {
			return err
		}
		visit(e)
	}
	return nil
}
