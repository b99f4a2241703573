// Package progress lets long work say how far it has got, through its context.
package progress

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarn/tarn/internal/literal"
)

// Meter has the tasks that are under way.
type Meter struct {
	mu    sync.Mutex
	tasks []*Task
}

// Task is some work that is counted in bytes. A nil one counts nothing.
type Task struct {
	Label string
	Total int64
	Begun time.Time
	done  atomic.Int64
	said  atomic.Pointer[string]
	meter *Meter
}

type meterKey struct{}

// With returns a context whose work reports to a meter.
func With(ctx context.Context, m *Meter) context.Context {
	return context.WithValue(ctx, meterKey{}, m)
}

// Begin returns nil if nobody watches. Otherwise the task must be ended.
func Begin(ctx context.Context, label string, total int64) *Task {
	m, _ := ctx.Value(meterKey{}).(*Meter)
	if m == nil {
		return nil
	}
	t := &Task{Label: label, Total: total, Begun: time.Now(), meter: m}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tasks = append(m.tasks, t)
	return t
}

// Add counts some bytes as done.
func (t *Task) Add(bytes int64) {
	if t != nil {
		t.done.Add(bytes)
	}
}

// Say sets the text of a task that is not counted in bytes.
func (t *Task) Say(text string) {
	if t != nil {
		t.said.Store(&text)
	}
}

// End takes the task off its meter.
func (t *Task) End() {
	if t == nil {
		return
	}
	t.meter.mu.Lock()
	defer t.meter.mu.Unlock()
	t.meter.tasks = slices.DeleteFunc(t.meter.tasks, func(other *Task) bool { return other == t })
}

// Oldest returns the task that the others are likely to be parts of, or nil.
func (m *Meter) Oldest() *Task {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.tasks) == 0 {
		return nil
	}
	return m.tasks[0]
}

// String gives the share that is done, the rate and the time left.
func (t *Task) String() string {
	if said := t.said.Load(); said != nil {
		return t.Label + ": " + *said
	}
	done, seconds := t.done.Load(), max(time.Since(t.Begun).Seconds(), 1e-3)
	rate := literal.ByteSize(int64(float64(done)/seconds)) + "/s"
	if t.Total == 0 || done == 0 {
		return fmt.Sprintf("%s: %s, %s", t.Label, literal.ByteSize(done), rate)
	}
	share := min(1, float64(done)/float64(t.Total))
	left := time.Duration(math.Ceil(min(seconds/share-seconds, 1e7))) * time.Second
	return fmt.Sprintf("%s: %d%% of %s, %s, %s left", t.Label, int(100*share), literal.ByteSize(t.Total), rate, left)
}
