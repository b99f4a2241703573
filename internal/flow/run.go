package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/stream"
)

// Run is one of a pipeline.
type Run struct {
	ID string
	// Only, if set, names the datasets to update, besides those in Replace, which are refreshed in full.
	Only, Replace []string
	Force         bool
	// Continuous goes on until the context ends, and looks at the sources every Interval.
	Continuous bool
	Interval   time.Duration
	// Report is never called twice at once.
	Report func(Event)

	begun  time.Time
	mu     sync.Mutex
	warned map[string]bool
}

func (r *Run) report(e Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := e.Dataset + " " + e.Message
	if e.Kind == Warning && r.warned[key] || r.Report == nil {
		return
	}
	if e.Kind == Warning {
		r.warned[key] = true
	}
	r.Report(e)
}

func (r *Run) event(d *Dataset, kind, message string) Event {
	return Event{Time: time.Now(), Run: r.ID, Dataset: d.Text, Kind: kind, Message: message}
}

func (r *Run) warn(d *Dataset, message string) { r.report(r.event(d, Warning, message)) }

func (g *Graph) chosen(names []string) (map[*Dataset]bool, error) {
	set := map[*Dataset]bool{}
	for _, name := range names {
		switch d := g.find(name); {
		case d == nil:
			return nil, g.errUnknown(name)
		case d.table == nil:
			return nil, errs.New(errs.ErrInvalid, "%s is a view, which stores no rows", d.Text)
		default:
			set[d] = true
		}
	}
	return set, nil
}

// Prepare makes all the checks that come before a run.
func (g *Graph) Prepare(ctx context.Context, r *Run) (wanted, replaced map[*Dataset]bool, err error) {
	r.ID, r.begun, r.warned = uuid.NewString(), time.Now(), map[string]bool{}
	if wanted, err = g.chosen(slices.Concat(r.Only, r.Replace)); err != nil {
		return nil, nil, err
	}
	replaced, _ = g.chosen(r.Replace)
	for _, d := range g.Datasets {
		if wanted[d] = d.table != nil && (wanted[d] || r.Only == nil); !wanted[d] {
			continue
		}
		for _, f := range d.Flows {
			switch warn := func(message string) { r.warn(d, asOptions(message)) }; source := f.Source.(type) {
			case *stream.Folder:
				source.Options.Warn = warn
			case *stream.Topic:
				source.Warn = warn
			}
		}
	}
	if err = g.Check(ctx, replaced); err == nil {
		err = g.checkReplacing(ctx, replaced, r.Force)
	}
	return wanted, replaced, err
}

// mostAtOnce bounds the datasets that are updated side by side, each with the whole memory budget.
const mostAtOnce = 4

// Run brings the datasets up to date. One that fails holds back only those that read it.
func (g *Graph) Run(ctx context.Context, r *Run) error {
	wanted, replaced, err := g.Prepare(ctx, r)
	if err == nil {
		err = g.publish(ctx)
	}
	if err != nil {
		return err
	}
	workers, slots := map[*Dataset]*worker{}, make(chan struct{}, mostAtOnce)
	for _, d := range g.Datasets {
		workers[d] = &worker{Dataset: d, run: r, slots: slots, anew: replaced[d], done: make(chan struct{}), poked: make(chan struct{}, 1)}
		workers[d].waiting.Store(replaced[d])
	}
	var working sync.WaitGroup
	for d, w := range workers {
		working.Go(func() { w.work(ctx, wanted[d], workers) })
	}
	working.Wait()
	var failures []error
	for _, d := range g.Datasets {
		if err := workers[d].err; err != nil && !errors.Is(err, errHeldBack) && ctx.Err() == nil {
			failures = append(failures, fmt.Errorf("%s: %w", d.Text, err))
		}
	}
	if r.Continuous {
		return nil
	}
	return cmp.Or(ctx.Err(), errors.Join(failures...))
}
