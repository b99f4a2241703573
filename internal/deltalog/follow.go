package deltalog

import (
	"context"
	"time"

	"github.com/tarn/tarn/internal/errs"
)

// A table that is followed is looked at often at first, and less so the longer it is quiet.
const (
	shortestPause = 20 * time.Millisecond
	longestPause  = time.Second
)

// Follower plans the changes of a table as they come.
type Follower struct {
	// First is where the latest feed from Next starts.
	First int64
	log   *Log
	seen  *Snapshot
	// awaited, unless it is zero, is a time to start from that no version has reached yet.
	awaited time.Time
}

// Follow returns the changes so far, from a bound that may be the next version or a time to come, and what waits for the later ones.
func (l *Log) Follow(ctx context.Context, from Bound) (*Follower, *Feed, error) {
	newest, err := l.Latest(ctx)
	if err != nil {
		return nil, nil, err
	}
	f := &Follower{log: l, seen: newest, awaited: from.Time}
	if _, err := f.skipEarly(ctx, 0); err != nil {
		return nil, nil, err
	}
	if !f.awaited.IsZero() || from.Version != nil && *from.Version == newest.Version+1 {
		return f, &Feed{Table: newest.Definition}, checkRecorded(newest)
	}
	feed, err := l.Changes(ctx, from, Bound{Version: &newest.Version})
	return f, feed, err
}

// Next waits for new versions, and returns their changes.
func (f *Follower) Next(ctx context.Context) (*Feed, error) {
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		newest, err := f.log.Latest(ctx)
		switch {
		case err != nil:
			return nil, err
		case newest.Metadata.ID != f.seen.Metadata.ID || newest.Version < f.seen.Version:
			return nil, errs.New(errs.ErrNotFound, "the table was replaced after version %d", f.seen.Version)
		case newest.Version > f.seen.Version:
			f.First, f.seen = f.seen.Version+1, newest
			if f.First, err = f.skipEarly(ctx, f.First); err != nil {
				return nil, err
			}
			if f.awaited.IsZero() {
				return f.log.Changes(ctx, Bound{Version: &f.First}, Bound{Version: &newest.Version})
			}
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// skipEarly moves a version past those before the awaited time, and ends the wait if that leaves one that has been seen.
func (f *Follower) skipEarly(ctx context.Context, version int64) (int64, error) {
	if f.awaited.IsZero() {
		return version, nil
	}
	newest, found, err := f.log.listAll(ctx)
	if err != nil {
		return 0, err
	}
	c, err := f.log.newClock(newest, found)
	if err != nil {
		return 0, err
	}
	first, _, err := c.span(ctx, Bound{Time: f.awaited}, Bound{})
	if err == nil && first <= f.seen.Version {
		f.awaited = time.Time{}
	}
	return max(version, first), err
}
