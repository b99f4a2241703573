package remote

import (
	"context"
	"time"
)

// Lock is a mutex that is held during requests, so one who waits for it can give up.
type Lock chan struct{}

// NewLock returns a free one.
func NewLock() Lock { return make(Lock, 1) }

// Take waits for it.
func (l Lock) Take(ctx context.Context) error {
	select {
	case l <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Release frees it.
func (l Lock) Release() { <-l }

const (
	// A secret is renewed so long before it expires, or halfway if that is later.
	renewalMargin = 5 * time.Minute
	// One that comes expired shows that the clocks differ, and is kept for so long.
	skewedLife = 10 * time.Second
)

// Lease holds a secret that expires.
type Lease[T comparable] struct {
	// fetch gives a zero time for one that lasts.
	fetch func(context.Context) (T, time.Time, error)

	lock             Lock
	held             bool
	value            T
	renewal, expires time.Time
}

// NewLease fetches nothing yet.
func NewLease[T comparable](fetch func(context.Context) (T, time.Time, error)) *Lease[T] {
	return &Lease[T]{fetch: fetch, lock: NewLock()}
}

// Get renews the secret if that is due.
func (l *Lease[T]) Get(ctx context.Context) (none T, _ error) {
	if err := l.lock.Take(ctx); err != nil {
		return none, err
	}
	defer l.lock.Release()
	if l.held && (l.expires.IsZero() || time.Now().Before(l.renewal)) {
		return l.value, nil
	}
	value, expires, err := l.fetch(ctx)
	if err == nil {
		l.held, l.value, l.expires = true, value, expires.Round(0) // the wall clock goes on while a machine sleeps
	}
	left := time.Until(l.expires)
	switch {
	case err != nil && (!l.held || left <= 0): // until then, the old one outlasts an outage
		return none, err
	case left <= 0:
		l.renewal = time.Now().Round(0).Add(skewedLife)
	default:
		l.renewal = l.expires.Add(-min(renewalMargin, left/2))
	}
	return l.value, nil
}

// Discard forgets a value that has been refused, unless someone has replaced it already.
func (l *Lease[T]) Discard(ctx context.Context, refused T) {
	if l.lock.Take(ctx) == nil {
		l.held = l.held && l.value != refused
		l.lock.Release()
	}
}
