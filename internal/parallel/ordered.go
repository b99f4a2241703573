package parallel

import (
	"context"
	"iter"
	"sync"

	"github.com/tarn/tarn/internal/errs"
)

// Task produces items by calling emit, and stops when emit returns an error.
type Task[T any] func(ctx context.Context, emit func(T) error) error

// Ordered runs up to width tasks at once and yields their items in task order.
// Each task may run depth items ahead of the consumer, which bounds memory.
// The sequence ends at the first error. No goroutine outlives it.
func Ordered[T any](ctx context.Context, width, depth int, tasks iter.Seq2[Task[T], error]) iter.Seq2[T, error] {
	type stream struct {
		items chan T
		err   error // set before items is closed
	}
	return func(yield func(T, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var running sync.WaitGroup
		defer running.Wait()
		defer cancel()

		run := func(task Task[T], s *stream) {
			defer close(s.items)
			defer errs.Recover(&s.err)
			s.err = task(ctx, func(item T) error { return send(ctx, s.items, item) })
		}
		streams := make(chan *stream, width-1)
		var startErr error
		running.Go(func() {
			defer close(streams)
			defer errs.Recover(&startErr)
			for task, err := range tasks {
				s := &stream{items: make(chan T, depth)}
				if startErr = err; err != nil {
					return
				}
				if startErr = send(ctx, streams, s); startErr != nil {
					return
				}
				running.Go(func() { run(task, s) })
			}
		})

		var none T
		for s := range streams {
			for item := range s.items {
				if !yield(item, nil) {
					return
				}
			}
			if s.err != nil {
				yield(none, s.err)
				return
			}
		}
		if startErr != nil {
			yield(none, startErr)
		}
	}
}

func send[T any](ctx context.Context, to chan<- T, item T) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case to <- item:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
