package parallel_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tarn/tarn/internal/parallel"
	. "github.com/tarn/tarn/internal/testkit"
)

func TestPoolBoundsWorkAcrossCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, start := parallel.NewPool(3), time.Now()
		var callers sync.WaitGroup
		for range 4 {
			callers.Go(func() { Check(pool.Each(6, func(int) error { time.Sleep(time.Second); return nil })) })
		}
		callers.Wait()
		Equal(t, time.Since(start), 4*6/3*time.Second)
	})
}

func TestPoolTurnsAPanicIntoAnError(t *testing.T) {
	err := parallel.NewPool(2).Each(4, func(i int) error { return []error{nil}[i] })
	if err == nil {
		t.Fatal("no error")
	}
}

// counting yields tasks that each emit ten numbers. Earlier tasks are slower.
func counting(tasks, failAt int, emitted *atomic.Int64) func(func(parallel.Task[int], error) bool) {
	return func(yield func(parallel.Task[int], error) bool) {
		for task := range tasks {
			run := func(_ context.Context, emit func(int) error) error {
				for n := 10 * task; n < 10*task+10; n++ {
					if time.Sleep(time.Duration(tasks-task) * time.Millisecond); n == failAt {
						return errPlanned
					}
					if err := emit(n); err != nil {
						return err
					}
					emitted.Add(1)
				}
				return nil
			}
			if !yield(run, nil) {
				return
			}
		}
	}
}

var errPlanned = errors.New("planned")

func TestOrderedKeepsOrderAndStopsAtAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got []int
		var last error
		for n, err := range parallel.Ordered(t.Context(), 3, 2, counting(5, 33, new(atomic.Int64))) {
			if last = err; err == nil {
				got = append(got, n)
			}
		}
		WantError(t, last, errPlanned)
		Equal(t, len(got), 33)
		for i, n := range got {
			Equal(t, n, i)
		}
	})
}

// The bubble also fails the test if a goroutine is left behind.
func TestOrderedRunsOnlySoFarAheadAndEndsWithItsConsumer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var emitted atomic.Int64
		for _, err := range parallel.Ordered(t.Context(), 3, 2, counting(100, -1, &emitted)) {
			Check(err)
			time.Sleep(time.Hour)
			break
		}
		Equal(t, emitted.Load(), 1+3*2)
	})
}
