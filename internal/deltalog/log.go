// Package deltalog lists and replays a table's log, and writes its checkpoints.
package deltalog

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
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
	// confirmed is when the last refresh began.
	confirmed time.Time
	// small is the last small checkpoint file that was fetched from a remote store.
	small heldFile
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

// IsBy reports whether the commit records a transaction of an application.
func (c *Commit) IsBy(app string) bool {
	return slices.ContainsFunc(c.Actions, func(a protocol.Action) bool { return a.Txn != nil && a.Txn.AppID == app })
}

// ReadCommit fails with storage.ErrNotFound if the version has no commit file.
func (l *Log) ReadCommit(ctx context.Context, version int64) (*Commit, error) {
	actions, file, err := l.readActions(ctx, CommitName(version))
	if err != nil {
		return nil, err
	}
	return &Commit{Version: version, Actions: actions, File: file}, nil
}

// ErrUndecodable marks a file that was read whole and holds no commit. A store's own ErrCorrupt says nothing of the content.
var ErrUndecodable = errs.New(errs.ErrCorrupt, "the log file is damaged")

func (l *Log) readActions(ctx context.Context, name string) ([]protocol.Action, storage.Info, error) {
	data, file, err := storage.ReadAll(ctx, l.env.Store, name)
	if err != nil {
		return nil, file, err
	}
	actions, err := protocol.DecodeCommit(data)
	if err != nil {
		return nil, file, errs.New(ErrUndecodable, "the log file %s is damaged: %w", name, err)
	}
	return actions, file, nil
}

// readCommits reads the versions from first to last, in parallel.
func (l *Log) readCommits(ctx context.Context, first, last int64) ([]*Commit, error) {
	var commits []*Commit
	// In steps, so that a stray file with a huge number costs an error and not the memory.
	for first <= last {
		step := make([]*Commit, min(last-first, 1023)+1)
		err := l.env.IO.Each(len(step), func(i int) (err error) {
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

// CommitsBetween returns the commits that lead from one snapshot, which may be
// nil, to a later one. It fails with storage.ErrNotFound if some have been cleaned up.
func (l *Log) CommitsBetween(ctx context.Context, from, to *Snapshot) ([]*Commit, error) {
	first := int64(0)
	if from != nil {
		first = from.Version + 1
	}
	return l.CommitsFrom(ctx, first, to)
}

// CommitsFrom is CommitsBetween from a version on.
func (l *Log) CommitsFrom(ctx context.Context, first int64, to *Snapshot) ([]*Commit, error) {
	if held := to.tail.since(first); int64(len(held)) == to.Version-first+1 && (len(held) == 0 || !held[0].compacted) {
		return held, nil
	}
	return l.readCommits(ctx, first, to.Version)
}

// CommitsAfter is CommitsBetween for those that are still in the log.
func (l *Log) CommitsAfter(ctx context.Context, from, to *Snapshot) iter.Seq2[*Commit, error] {
	return func(yield func(*Commit, error) bool) {
		held := map[int64]*Commit{}
		for _, commit := range to.tail.since(from.Version + 1) {
			if !commit.compacted {
				held[commit.Version] = commit
			}
		}
		for first := from.Version + 1; first <= to.Version; first += env.Requests {
			step := make([]*Commit, min(to.Version-first+1, env.Requests))
			err := l.env.IO.Each(len(step), func(i int) (err error) {
				if step[i] = held[first+int64(i)]; step[i] == nil {
					step[i], err = l.ReadCommit(ctx, first+int64(i))
				}
				if errors.Is(err, storage.ErrNotFound) {
					return nil
				}
				return err
			})
			if err != nil {
				yield(nil, err)
				return
			}
			for _, commit := range step {
				if commit != nil && !yield(commit, nil) {
					return
				}
			}
		}
	}
}

// After returns the snapshot that a commit would make of one, which is nil for version 0.
func (l *Log) After(before *Snapshot, commit *Commit) (*Snapshot, error) {
	if before == nil {
		before = l.emptySnapshot()
	}
	return before.after(commit)
}

// Committed takes in the snapshot after a commit that this process has published, given that commit's file.
func (l *Log) Committed(s *Snapshot, file storage.Info) {
	s.file, s.tail.commit.File = file, file
	l.remember(s)
}

// Sync makes durable all of the log that has been seen so far. Its writer may have been killed before it could.
// Whoever answers for a version without committing on top of it, or deletes what a checkpoint replaces, needs that.
func (l *Log) Sync(ctx context.Context) error {
	if store, can := l.env.Store.(storage.Syncer); can {
		return store.Sync(ctx, protocol.LogFolder)
	}
	return nil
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
