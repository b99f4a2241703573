// Package deltalog lists and replays a table's log, and writes its checkpoints.
package deltalog

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

// ErrNoTable reports a location without a log.
var ErrNoTable = errs.New(errs.ErrNotFound, "there is no Delta table here")

// Log is one table's log. It remembers the newest snapshot, so that a refresh
// reads only new commits. It is safe for concurrent use.
type Log struct {
	env *env.Env

	mu     sync.Mutex
	newest *Snapshot
	// cleaned is when this process last looked for expired commits.
	cleaned time.Time
}

// New returns the log of a table that need not exist yet.
func New(e *env.Env) *Log { return &Log{env: e} }

// Commit is one version's actions.
type Commit struct {
	Version int64
	Actions []protocol.Action
	File    storage.Info
	// compacted says that the actions sum up several commits, of which this is the last.
	compacted bool
}

// Info returns the commit's commitInfo, which is empty if it has none.
func (c *Commit) Info() *protocol.CommitInfo {
	for _, action := range c.Actions {
		if action.CommitInfo != nil {
			return action.CommitInfo
		}
	}
	return &protocol.CommitInfo{}
}

// ReadCommit fails with storage.ErrNotFound if the version has no commit file.
func (l *Log) ReadCommit(ctx context.Context, version int64) (*Commit, error) {
	actions, file, err := l.readActions(ctx, CommitName(version))
	if err != nil {
		return nil, err
	}
	return &Commit{Version: version, Actions: actions, File: file}, nil
}

func (l *Log) readActions(ctx context.Context, name string) ([]protocol.Action, storage.Info, error) {
	data, file, err := storage.ReadAll(ctx, l.env.Store, name)
	if err != nil {
		return nil, file, err
	}
	actions, err := protocol.DecodeCommit(data)
	if err != nil {
		return nil, file, errs.New(errs.ErrCorrupt, "the log file %s is damaged: %w", name, err)
	}
	return actions, file, nil
}

// readCommits reads the versions from first to last, in parallel.
func (l *Log) readCommits(ctx context.Context, first, last int64) ([]*Commit, error) {
	var commits []*Commit
	// In steps, so that a stray file with a huge number costs an error and not the memory.
	for first <= last {
		step := make([]*Commit, min(last-first, 1023)+1)
		err := l.env.Pool.Each(len(step), func(i int) (err error) {
			step[i], err = l.ReadCommit(ctx, first+int64(i))
			return err
		})
		if err != nil {
			return nil, err
		}
		commits, first = append(commits, step...), first+int64(len(step))
	}
	return commits, nil
}

// Latest returns the newest version, or ErrNoTable.
func (l *Log) Latest(ctx context.Context) (*Snapshot, error) {
	l.mu.Lock()
	known := l.newest
	l.mu.Unlock()
	snapshot, err := l.refresh(ctx, known)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.newest == known || l.newest.Version < snapshot.Version {
		l.newest = snapshot
	}
	return snapshot, nil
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
	start := s
	for {
		commit, err := l.ReadCommit(ctx, s.Version+1)
		if errors.Is(err, storage.ErrNotFound) {
			break
		}
		if err == nil {
			s, err = s.after(commit)
		}
		if err != nil {
			return l.load(ctx, latest) // the fault may lie behind a checkpoint
		}
	}
	// This comes after the probing: had the next version been cleaned up by then, so would this one.
	present, err := l.StillHolds(ctx, start)
	if err != nil {
		return nil, err
	}
	if !present || l.hintedVersion(ctx) != s.hinted {
		return l.load(ctx, latest)
	}
	if time.Since(s.listed) < relistAfter {
		return s, nil
	}
	// Clean-up in an unusual order, with the hint lost too, shows only in a listing.
	found, err := l.list(ctx, s.Version)
	if err != nil {
		return nil, err
	}
	if found.latest != s.Version {
		return l.load(ctx, latest)
	}
	relisted := *s
	relisted.listed = time.Now()
	return &relisted, nil
}

// StillHolds reports whether the very file that a snapshot ends with is still in
// the log. It is not after clean-up, or if the table was deleted and made again.
func (l *Log) StillHolds(ctx context.Context, s *Snapshot) (bool, error) {
	file := s.file
	if file.Name == "" {
		file = s.base.checkpoint.parts[0]
	}
	now, err := l.env.Store.Stat(ctx, logDir+"/"+file.Name)
	if errors.Is(err, storage.ErrNotFound) {
		return false, nil
	}
	return err == nil && sameFile(now, file), err
}

func sameFile(a, b storage.Info) bool { return a.Size == b.Size && a.ModTime.Equal(b.ModTime) }

// CommitsBetween returns the commits that lead from one snapshot, which may be
// nil, to a later one. It fails with storage.ErrNotFound if some have been cleaned up.
func (l *Log) CommitsBetween(ctx context.Context, from, to *Snapshot) ([]*Commit, error) {
	first := int64(0)
	if from != nil {
		first = from.Version + 1
	}
	if held := to.tail.since(first); int64(len(held)) == to.Version-first+1 && (len(held) == 0 || !held[0].compacted) {
		return held, nil
	}
	return l.readCommits(ctx, first, to.Version)
}

// CommitsAfter is CommitsBetween for those that are still in the log.
func (l *Log) CommitsAfter(ctx context.Context, from, to *Snapshot) iter.Seq2[*Commit, error] {
	return func(yield func(*Commit, error) bool) {
		held := to.tail.since(from.Version + 1)
		for version := from.Version + 1; version <= to.Version; version++ {
			if len(held) > 0 && held[0].Version == version {
				commit := held[0]
				if held = held[1:]; !commit.compacted {
					if !yield(commit, nil) {
						return
					}
					continue
				}
			}
			if commit, err := l.ReadCommit(ctx, version); !errors.Is(err, storage.ErrNotFound) && (!yield(commit, err) || err != nil) {
				return
			}
		}
	}
}

// Committed records a commit that this process has published on top of a
// snapshot, which is nil for version 0, and returns the snapshot after it.
func (l *Log) Committed(ctx context.Context, before *Snapshot, commit *Commit) (s *Snapshot, err error) {
	if commit.File, err = l.env.Store.Stat(ctx, CommitName(commit.Version)); err != nil {
		return nil, err
	}
	if before == nil {
		before = l.emptySnapshot()
	}
	if s, err = before.after(commit); err == nil {
		l.remember(s)
	}
	return s, err
}

func (l *Log) remember(s *Snapshot) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.newest == nil || l.newest.Version <= s.Version {
		l.newest = s
	}
}

// At returns a version.
func (l *Log) At(ctx context.Context, version int64) (*Snapshot, error) {
	if version < 0 {
		return nil, errs.New(errs.ErrNotFound, "there is no version %d; versions start at 0", version)
	}
	s, err := l.load(ctx, version)
	if err != nil && !errors.Is(err, errs.ErrNotFound) {
		err = fmt.Errorf("version %d: %w", version, err)
	}
	return s, err
}
