package web

import (
	"context"
	"sync"
	"time"

	"github.com/tarn/tarn"
)

const (
	// patience is how long a page waits for an examination, before it has the browser ask again.
	patience = time.Second
	// findingsLast is how long they are kept if no page has fetched them.
	findingsLast = 30 * time.Second
)

// exams run apart from the requests, since the doctor reads a table's whole log and lists all its files.
type exams struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	byTable map[string]*exam
}

type exam struct {
	done   chan struct{}
	health *tarn.Health
	err    error
}

func newExams() *exams {
	ctx, cancel := context.WithCancel(context.Background())
	return &exams{ctx: ctx, cancel: cancel, byTable: map[string]*exam{}}
}

func (e *exams) stop() {
	e.cancel()
	e.running.Wait()
}

func (e *exams) join(v visit) *exam {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.byTable[v.Name] == nil {
		x := &exam{done: make(chan struct{})}
		e.byTable[v.Name] = x
		e.running.Go(func() {
			x.health, x.err = v.table.Doctor(e.ctx, nil)
			close(x.done)
			select {
			case <-time.After(findingsLast):
				e.forget(v.Name, x)
			case <-e.ctx.Done():
			}
		})
	}
	return e.byTable[v.Name]
}

func (e *exams) forget(name string, x *exam) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.byTable[name] == x {
		delete(e.byTable, name)
	}
}

// findings shows those of one examination once, so that reloading the page examines again.
func (e *exams) findings(ctx context.Context, v visit) (any, error) {
	x := e.join(v)
	select {
	case <-x.done:
		e.forget(v.Name, x)
		return x.health, x.err
	case <-time.After(patience):
		v.Waiting = true
		return nil, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
