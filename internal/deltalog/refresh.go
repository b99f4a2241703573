package deltalog

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

// Known returns the newest version that this handle has seen, or nil.
func (l *Log) Known() *Snapshot {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.newest
}

// Latest returns the newest version, or ErrNoTable.
func (l *Log) Latest(ctx context.Context) (*Snapshot, error) {
	known, begun := l.Known(), time.Now()
	snapshot, err := l.refresh(ctx, known)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		l.confirmed = time.Time{}
		return nil, err
	}
	if l.confirmed = begun; l.newest == known || l.newest.Version < snapshot.Version {
		l.newest = snapshot
	}
	return snapshot, nil
}

// instant is too short for a version to be committed, to expire and to be cleaned up.
const instant = time.Second

// Recent is Latest for one who is about to commit, and so will learn of a newer version anyway. It spares a remote store a second look.
func (l *Log) Recent(ctx context.Context) (*Snapshot, error) {
	l.mu.Lock()
	newest, age := l.newest, time.Since(l.confirmed)
	l.mu.Unlock()
	if l.env.Remote && age < instant {
		return newest, nil
	}
	return l.Latest(ctx)
}

// relistAfter bounds how long a snapshot is carried forward without a listing.
const relistAfter = 10 * time.Second

// refresh finds new commits by their names. A missing name proves that there is
// no such version only if log clean-up has not freed it, so the snapshot must
// also still be in the log, and no other checkpoint may have been announced.
func (l *Log) refresh(ctx context.Context, s *Snapshot) (*Snapshot, error) {
	if s == nil || s.file.Name == "" {
		return l.load(ctx, latest)
	}
	v, start, begun := voucher{log: l}, s, time.Now()
	for width := 1; ; width = min(4*width, env.Requests) {
		if !l.env.Remote {
			width = 1
		}
		commits, failures := make([]*Commit, width), make([]error, width)
		calls := make([]func() error, width)
		for i := range calls {
			calls[i] = func() error {
				commits[i], failures[i] = l.ReadCommit(ctx, s.Version+1+int64(i))
				return nil
			}
		}
		if l.env.Remote && s == start {
			calls = append(calls, v.checks(ctx, start)...)
		}
		if err := l.env.Together(calls...); err != nil {
			return nil, err
		}
		found := slices.Index(append(commits, nil), nil)
		next, err := s, error(nil)
		if found > 0 {
			next, err = s.after(commits[:found]...)
		}
		if err != nil || v.doubted.Load() || found < width && !errors.Is(failures[found], storage.ErrNotFound) {
			return l.load(ctx, latest) // a fault may lie behind a checkpoint
		}
		if s = next; found < width {
			break
		}
	}
	// The checks belong after the probing: had the next version been cleaned up by then, so would this one.
	if !l.env.Remote || time.Since(begun) > instant {
		if err := l.env.Together(v.checks(ctx, start)...); err != nil {
			return nil, err
		}
	}
	switch {
	case v.doubted.Load(), v.found != nil && v.found.latest > s.Version:
		return l.load(ctx, latest)
	case v.found == nil:
		return s, nil
	}
	relisted := *s
	relisted.listed = time.Now()
	return &relisted, nil
}

// voucher finds out whether a snapshot can be carried forward.
type voucher struct {
	log     *Log
	doubted atomic.Bool
	found   *listing // if one was due
}

func (v *voucher) checks(ctx context.Context, s *Snapshot) []func() error {
	doubtIf := func(doubt bool) { v.doubted.CompareAndSwap(false, doubt) }
	checks := []func() error{
		func() error {
			present, err := v.log.StillHolds(ctx, s)
			doubtIf(!present)
			return err
		},
		func() error {
			doubtIf(v.log.hintedVersion(ctx) != s.hinted)
			return nil
		},
	}
	if time.Since(s.listed) < relistAfter {
		return checks
	}
	// Clean-up in an unusual order, with the hint lost too, shows only in a listing.
	return append(checks, func() (err error) {
		v.found, err = v.log.list(ctx, s.Version)
		return err
	})
}

// StillHolds reports whether the very file that a snapshot ends with is still in
// the log. It is not after clean-up, or if the table was deleted and made again.
func (l *Log) StillHolds(ctx context.Context, s *Snapshot) (bool, error) {
	file := s.file
	if file.Name == "" {
		file = s.base.checkpoint.parts[0]
	}
	now, err := l.env.Store.Stat(ctx, protocol.LogFolder+"/"+file.Name)
	if errors.Is(err, storage.ErrNotFound) {
		return false, nil
	}
	return err == nil && now.Same(file), err
}
