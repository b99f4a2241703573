// Package parallel spreads work over a bounded number of cores.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/tarn/tarn/internal/errs"
)

// Pool limits how many pieces of work compute at once, however many
// goroutines share it. It owns no goroutines and needs no closing.
type Pool struct {
	slots chan struct{}
}

// NewPool returns a pool of the given size, or of one slot per core if that is not positive.
func NewPool(threads int) *Pool {
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	return &Pool{slots: make(chan struct{}, threads)}
}

// Size is the number of slots.
func (p *Pool) Size() int { return cap(p.slots) }

// Do runs work in a slot. Work must not wait for other users of the pool.
func (p *Pool) Do(work func() error) (err error) {
	p.slots <- struct{}{}
	defer func() { <-p.slots }()
	defer errs.Recover(&err)
	return work()
}

// Each runs work(0) to work(n-1), each in a slot, starting them in that order.
// After a failure it starts no more, and returns the error of the lowest index.
func (p *Pool) Each(n int, work func(i int) error) error {
	var (
		next     atomic.Int64
		helpers  sync.WaitGroup
		failures = make([]error, n)
	)
	started := make(chan struct{}) // closed once nothing is left to start
	noneLeft := sync.OnceFunc(func() { close(started) })
	drain := func() {
		// The slot comes before the index, so that no item sits with a
		// goroutine that is still waiting while another could run it.
		select {
		case p.slots <- struct{}{}:
		case <-started:
			return
		}
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			if failures[i] = guarded(work, i); failures[i] != nil {
				next.Store(int64(n))
			}
		}
		noneLeft()
		<-p.slots
	}
	for range min(n, p.Size()) - 1 {
		helpers.Go(drain)
	}
	drain()
	helpers.Wait()
	for _, err := range failures {
		if err != nil {
			return err
		}
	}
	return nil
}

func guarded(work func(int) error, i int) (err error) {
	defer errs.Recover(&err)
	return work(i)
}
