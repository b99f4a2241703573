package flow

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/stream"
)

// worker keeps one dataset up to date.
type worker struct {
	*Dataset
	run   *Run
	slots chan struct{}
	anew  bool
	// done is closed after its first turn, and then err is that turn's, or its failed upstream's.
	done chan struct{}
	err  error
	// poked tells it that an input has changed.
	poked chan struct{}
	// waiting is anew, for other workers to read.
	waiting     atomic.Bool
	lastFailure string
}

var errHeldBack = errors.New("a dataset that it reads has failed")

func (w *worker) work(ctx context.Context, wanted bool, all map[*Dataset]*worker) {
	for _, upstream := range w.Upstream {
		if <-all[upstream].done; all[upstream].err != nil {
			w.err = errHeldBack
		}
	}
	if wanted && w.err == nil {
		w.err = w.turn(ctx)
	} else if wanted && ctx.Err() == nil {
		w.run.report(w.run.event(w.Dataset, Skipped, w.err.Error()))
	}
	close(w.done)
	interval := cmp.Or(w.run.Interval, time.Second)
	for pause := interval; w.run.Continuous && wait(ctx, pause, w.poked); {
		before := w.logged
		// A dataset that is to be replaced together with its source must not go first.
		waits := w.anew && slices.ContainsFunc(w.Upstream, func(d *Dataset) bool { return all[d].waiting.Load() })
		if wanted && !waits && w.turn(ctx) != nil {
			pause = min(2*pause, max(interval, time.Minute))
		} else {
			pause = interval
		}
		for _, other := range all {
			if slices.Contains(other.Upstream, w.Dataset) && w.logged != before {
				select {
				case other.poked <- struct{}{}:
				default:
				}
			}
		}
	}
}

// wait reports false once the context has ended.
func wait(ctx context.Context, pause time.Duration, poked <-chan struct{}) bool {
	select {
	case <-time.After(pause):
	case <-poked:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// turn runs batches until there is nothing left, and logs a failure.
func (w *worker) turn(ctx context.Context) (err error) {
	for attempt, again := 1, true; again && ctx.Err() == nil; {
		switch again, err = w.step(ctx); {
		case errors.Is(err, errWaiting):
			err = nil
		case err == nil:
			attempt = 1
		case stream.MayPass(err) && attempt < stream.MostAttempts && ctx.Err() == nil:
			w.run.report(w.run.event(w.Dataset, Retrying, err.Error()))
			attempt, again = attempt+1, stream.Pause(ctx, stream.FirstPause<<(attempt-1))
		default:
			again = false
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err == nil {
		w.lastFailure = ""
		w.vacuumIfDue(ctx, w.run)
		return nil
	}
	err = w.advise(ctx, reworded{err})
	if e := w.run.event(w.Dataset, Failed, err.Error()); e.Message != w.lastFailure {
		w.lastFailure = e.Message
		// It is logged first, so that whoever hears of it finds it in the status.
		_, _ = w.graph.events.append(ctx, e, nil) // the failure itself says more
		w.run.report(e)
	}
	return err
}

func (w *worker) step(ctx context.Context) (again bool, err error) {
	w.slots <- struct{}{}
	defer func() { <-w.slots }()
	defer errs.Recover(&err)
	again, replaced, err := w.update(ctx, w.run, w.anew)
	if errors.Is(err, errStaysLocal) {
		again, err = true, nil
	}
	w.anew = w.anew && !replaced && (again || err != nil)
	w.waiting.Store(w.anew)
	return again, err
}
