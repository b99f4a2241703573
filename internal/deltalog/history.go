package deltalog

import (
	"context"
	"errors"
	"maps"
	"slices"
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
	newest, err := l.Latest(ctx)
	if err != nil {
		return nil, nil, err
	}
	found, err := l.list(ctx, 0)
	return newest, found, err
}

// History returns the commits still in the log, newest first. A positive limit caps their number.
func (l *Log) History(ctx context.Context, limit int) ([]Entry, error) {
	_, found, err := l.listAll(ctx)
	if err != nil {
		return nil, err
	}
	entries := found.timeline()
	if slices.Reverse(entries); limit > 0 {
		entries = entries[:min(limit, len(entries))]
	}
	err = l.env.Pool.Each(len(entries), func(i int) error {
		commit, err := l.ReadCommit(ctx, entries[i].Version)
		if errors.Is(err, storage.ErrNotFound) { // cleaned up since the listing
			return nil
		}
		if err != nil {
			return err
		}
		if entries[i].Info = commit.Info(); commit.Info().InCommitTimestamp != nil {
			entries[i].Time = time.UnixMilli(*commit.Info().InCommitTimestamp).UTC()
		}
		return nil
	})
	return slices.DeleteFunc(entries, func(e Entry) bool { return e.Info == nil }), err
}

// VersionAt returns the version that was the newest at a time.
func (l *Log) VersionAt(ctx context.Context, at time.Time) (int64, error) {
	newest, found, err := l.listAll(ctx)
	if err != nil {
		return 0, err
	}
	if newest.InCommitTimestamps() {
		return 0, errs.New(errs.ErrUnsupported, "Tarn cannot travel by time in a table with the feature inCommitTimestamp; give a version")
	}
	earliest := found.earliest()
	entries := slices.DeleteFunc(found.timeline(), func(e Entry) bool { return e.Version < earliest })
	if len(entries) == 0 {
		return 0, errs.New(errs.ErrNotFound, "the log has no commits to tell the time by; give a version")
	}
	show := func(t time.Time) string { return t.In(l.env.Zone).Format(time.RFC3339Nano) }
	first, last := entries[0], entries[len(entries)-1]
	switch {
	case at.Before(first.Time):
		return 0, errs.New(errs.ErrNotFound, "%s is before the earliest version that can be read, which is %d at %s", show(at), first.Version, show(first.Time))
	case at.After(last.Time) && at.After(time.Now()): // its answer could still change
		return 0, errs.New(errs.ErrNotFound, "%s is in the future; the latest version is %d at %s", show(at), last.Version, show(last.Time))
	}
	next, exact := slices.BinarySearchFunc(entries, at, func(e Entry, at time.Time) int { return e.Time.Compare(at) })
	if exact {
		return entries[next].Version, nil
	}
	return entries[next-1].Version, nil
}
