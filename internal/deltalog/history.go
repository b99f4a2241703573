package deltalog

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

// Entry is one commit in a table's history.
type Entry struct {
	Version int64
	Time    time.Time
	Info    *protocol.CommitInfo
}

// timeline lists the commits, oldest first, with their files' times in
// milliseconds. As in Spark, each is made later than the one before.
func (s *listing) timeline() []Entry {
	var entries []Entry
	for _, version := range slices.Sorted(maps.Keys(s.commits)) {
		millis := s.commits[version].ModTime.UnixMilli()
		if n := len(entries); n > 0 {
			millis = max(millis, entries[n-1].Time.UnixMilli()+1)
		}
		entries = append(entries, Entry{Version: version, Time: time.UnixMilli(millis).UTC()})
	}
	return entries
}

func (l *Log) listAll(ctx context.Context) (*Snapshot, *listing, error) {
	return l.listSince(ctx, func(int64) int64 { return 0 })
}

// lookBack is how many versions a short listing starts early: enough to hold a checkpoint, and for the times of later commits to be those of a whole one.
const lookBack = 500

// listSince is listAll for one who needs only the versions from some one on, since a remote store's long listings are slow.
func (l *Log) listSince(ctx context.Context, first func(newest int64) int64) (*Snapshot, *listing, error) {
	newest, err := l.Latest(ctx)
	if err != nil {
		return nil, nil, err
	}
	if from := min(first(newest.Version), newest.Version); l.env.Remote && from > lookBack {
		found, err := l.list(ctx, from-lookBack)
		if err != nil || found.earliest() >= 0 && found.earliest() < from {
			return newest, found, err
		}
	}
	found, err := l.list(ctx, 0)
	return newest, found, err
}

// History returns the commits still in the log, newest first. A positive limit caps their number.
func (l *Log) History(ctx context.Context, limit int) ([]Entry, error) {
	newest, found, err := l.listSince(ctx, func(newest int64) int64 {
		if limit <= 0 {
			return 0
		}
		return newest - int64(limit)
	})
	if err != nil {
		return nil, err
	}
	entries := found.timeline()
	if slices.Reverse(entries); limit > 0 {
		entries = entries[:min(limit, len(entries))]
	}
	err = l.env.IO.Each(len(entries), func(i int) error {
		commit, err := l.ReadCommit(ctx, entries[i].Version)
		if errors.Is(err, storage.ErrNotFound) { // cleaned up since the listing
			return nil
		}
		if err != nil {
			return err
		}
		entries[i].Info, entries[i].Time = commit.Info(), newest.timeOf(commit, entries[i].Time)
		return nil
	})
	return slices.DeleteFunc(entries, func(e Entry) bool { return e.Info == nil }), err
}

// Span returns those of the commits from first to last that are still in the log, oldest first, with their times. It lists nothing.
func (s *Snapshot) Span(ctx context.Context, first, last int64) (commits []*Commit, times []time.Time, err error) {
	commits = make([]*Commit, max(0, last-first+1))
	err = s.log.env.IO.Each(len(commits), func(i int) (err error) {
		if commits[i], err = s.log.ReadCommit(ctx, first+int64(i)); errors.Is(err, storage.ErrNotFound) {
			return nil
		}
		return err
	})
	found := listing{commits: map[int64]storage.Info{}}
	commits = slices.DeleteFunc(commits, func(c *Commit) bool { return c == nil })
	for _, c := range commits {
		found.commits[c.Version] = c.File
	}
	for i, e := range found.timeline() {
		times = append(times, s.timeOf(commits[i], e.Time))
	}
	return commits, times, err
}

// trustsOwnTime reports whether a version is among those that have carried their own time without a break up to s.
func (s *Snapshot) trustsOwnTime(version int64) bool {
	return s.InCommitTimestamps() && version >= s.TimestampsSince()
}

// timeOf returns a commit's time as the newest snapshot has it, for the history, the feed and time travel alike.
func (s *Snapshot) timeOf(c *Commit, fileTime time.Time) time.Time {
	if millis := c.Info().InCommitTimestamp; millis != nil && s.trustsOwnTime(c.Version) {
		return time.UnixMilli(*millis).UTC()
	}
	return fileTime
}

// CommitMillis returns the time of a snapshot's version: the commit's own, or else its file's.
func (s *Snapshot) CommitMillis(ctx context.Context) (int64, error) {
	info := s.info
	if info == nil && s.InCommitTimestamps() {
		commit, err := s.log.ReadCommit(ctx, s.Version)
		if errors.Is(err, storage.ErrNotFound) {
			err = errs.New(errs.ErrCorrupt, "the commit %s is missing, and with it the time that the next must follow", CommitName(s.Version))
		}
		if err != nil {
			return 0, err
		}
		info = commit.Info()
	}
	if s.InCommitTimestamps() && info.InCommitTimestamp != nil {
		return *info.InCommitTimestamp, nil
	}
	return s.file.ModTime.UnixMilli(), nil
}

// clock tells the times of the versions that can be read.
type clock struct {
	log     *Log
	newest  *Snapshot
	entries []Entry // oldest first, with their files' times
	// ownFrom is the position from which commits carry their own time.
	ownFrom int
}

func (l *Log) newClock(newest *Snapshot, found *listing) (*clock, error) {
	earliest := found.earliest()
	c := &clock{log: l, newest: newest, entries: slices.DeleteFunc(found.timeline(), func(e Entry) bool { return e.Version < earliest || e.Version > newest.Version })}
	if len(c.entries) == 0 {
		return nil, errs.New(errs.ErrNotFound, "the log has only a checkpoint, and no commits")
	}
	c.ownFrom = sort.Search(len(c.entries), func(i int) bool { return newest.trustsOwnTime(c.entries[i].Version) })
	return c, nil
}

func (c *clock) entry(ctx context.Context, i int) (Entry, error) {
	e := c.entries[i]
	if i < c.ownFrom {
		return e, nil
	}
	commit, err := c.log.ReadCommit(ctx, e.Version)
	if err == nil {
		e.Time = c.newest.timeOf(commit, e.Time)
	}
	return e, err
}

// count returns how many of the versions were made by a time. Copying a table resets its
// files' times, so those count only for a time before the first commit that carries its own.
func (c *clock) count(ctx context.Context, at time.Time) (n int, err error) {
	search := func(from, to int) int {
		return from + sort.Search(to-from, func(i int) bool {
			e, readErr := c.entry(ctx, from+i)
			err = cmp.Or(err, readErr)
			return e.Time.After(at)
		})
	}
	if n = search(c.ownFrom, len(c.entries)); n == c.ownFrom {
		n = search(0, c.ownFrom)
	}
	return n, err
}

// versionAt refuses a time before the first version, and one in the future, whose answer could still change.
func (c *clock) versionAt(ctx context.Context, at time.Time) (int64, error) {
	n, err := c.count(ctx, at)
	if err != nil {
		return 0, err
	}
	e, err := c.entry(ctx, max(0, n-1))
	show := func(t time.Time) string { return t.In(c.log.env.Zone).Format(time.RFC3339Nano) }
	switch {
	case err != nil:
	case n == 0:
		err = errs.New(errs.ErrNotFound, "%s is before the earliest version that can be read, which is %d at %s", show(at), e.Version, show(e.Time))
	case n == len(c.entries) && at.After(e.Time) && at.After(time.Now()):
		err = errs.New(errs.ErrNotFound, "%s is in the future; the latest version is %d at %s", show(at), e.Version, show(e.Time))
	}
	return e.Version, err
}

// VersionAt returns the version that was the newest at a time.
func (l *Log) VersionAt(ctx context.Context, at time.Time) (int64, error) {
	newest, found, err := l.listAll(ctx)
	if err != nil {
		return 0, err
	}
	c, err := l.newClock(newest, found)
	if err != nil {
		return 0, err
	}
	return c.versionAt(ctx, at)
}
