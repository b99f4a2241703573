// Package txn commits changes optimistically, and detects conflicts with other writers.
package txn

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

// Hook runs after a commit. Its failure is a warning, since the commit stands.
type Hook func(ctx context.Context, committed *deltalog.Snapshot) error

// Txn is a change whose files are written, and which is ready to commit.
type Txn struct {
	Env *env.Env
	Log *deltalog.Log
	// Read is the version that the change was planned on, or nil if there was no table.
	Read *deltalog.Snapshot
	// Definition is the table that the change wants, and that its files were written for.
	Definition *protocol.Definition
	// Reads is what the change depends on. It is nil for a blind append.
	Reads *ReadSet
	// MustCreate fails the change with ErrExists if another writer creates the table first.
	MustCreate bool

	Adds, Removes []*protocol.Add
	// Rearranges says that the adds hold just the rows of the removes.
	Rearranges bool
	// Begun is a time before any of the change's files was written. A vacuum may have deleted those that are older than its cutoff.
	Begun time.Time
	// Restated are live files that are added again, unchanged, so that they get row ids.
	Restated    []*protocol.Add
	ChangeFiles []*protocol.ChangeFile
	Domains     []*protocol.DomainMetadata
	// Once drops the change if the table has recorded this version of its application, or a later one.
	Once *protocol.Txn
	// Positions are recorded too, each unless the table's is already as far.
	Positions []protocol.Txn

	Operation           string
	Parameters, Metrics map[string]string
	Hooks               []Hook

	id      string
	base    *deltalog.Snapshot // the newest version that the change is known to fit
	checked time.Time          // when the look for a newer one began
	totals  *deltalog.Totals   // of base+1, if they are known
	unclear error              // set while an attempt at base+1 may yet have landed
}

// Outcome is how a commit ended without error.
type Outcome struct {
	// Version is the new version, or the table's if Once dropped the change.
	Version   int64
	Committed bool
	Warnings  []string
}

// maxUnclearAttempts bounds the tries at a store that neither takes a commit nor refuses it.
const maxUnclearAttempts = 4

// maxLossesOfOneVersion bounds the tries at a store whose listing hides the winner.
const maxLossesOfOneVersion = 20

// Commit publishes the change. After an error nothing was committed, unless it
// is ErrOutcomeUnknown: then the change's files must be kept.
func (t *Txn) Commit(ctx context.Context) (Outcome, error) {
	if err := t.checkOwner(); err != nil {
		return Outcome{}, err
	}
	if len(t.Removes) > 0 && !t.Rearranges {
		if err := t.CheckRemoval(); err != nil {
			return Outcome{}, err
		}
	}
	if entry := t.Env.Entry; entry != nil {
		if err := entry.Register(ctx, t.Definition); err != nil {
			return Outcome{}, err
		}
	}
	t.id, t.base = uuid.NewString(), t.Read
	losses := map[int64]int{}
	for attempt, unclearAttempts := 0, 0; ; attempt++ {
		if t.unclear == nil {
			t.checked = time.Now().Round(0) // the wall clock goes on while a machine sleeps
			if outcome, done, err := t.catchUp(ctx, attempt == 0); done || err != nil {
				return outcome, err
			}
		}
		commit, err := t.prepare(ctx)
		if err == nil {
			err = t.Env.Together(func() error { return t.publish(ctx, commit) }, func() error { return t.findTotals(ctx) })
		}
		switch {
		case err == nil:
			return t.finish(ctx, commit)
		case errors.Is(err, errLost):
			t.unclear = nil
			if losses[commit.Version]++; losses[commit.Version] == maxLossesOfOneVersion {
				return Outcome{}, fmt.Errorf("another writer has committed version %d, but the store's listing does not show it; nothing was committed", commit.Version)
			}
		case t.unclear == nil:
			return Outcome{}, err
		case errors.Is(err, storage.ErrNotDurable), unclearAttempts == maxUnclearAttempts, ctx.Err() != nil:
			return Outcome{}, unknown(t.nextVersion(), t.unclear)
		default:
			unclearAttempts++
		}
		backOff(ctx, attempt)
	}
}

// CheckRemoval refuses a table whose rows must stay as they are.
func (t *Txn) CheckRemoval() error {
	if t.Read != nil && t.Read.AppendOnly() {
		return errs.New(errs.ErrConstraint, "the table is append-only (delta.appendOnly), so its rows cannot be changed or deleted")
	}
	return nil
}

func unknown(version int64, cause error) error {
	// The cause is not wrapped, so that nobody takes this for a failure that is safe to retry.
	return errs.New(errs.ErrOutcomeUnknown, "it is unknown whether version %d was committed (%s); look at the table's history before running this again", version, cause.Error())
}

// backOff waits a random time, so that racing writers fall out of step.
func backOff(ctx context.Context, attempt int) {
	timer := time.NewTimer(rand.N(time.Millisecond << min(attempt, 6)))
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
}

// Reached reports whether a table, which may be nil, has recorded an application's version or a later one.
func Reached(s *deltalog.Snapshot, position *protocol.Txn) (recorded int64, reached bool) {
	if s == nil || position == nil {
		return 0, false
	}
	recorded, ok := s.TxnVersion(position.AppID)
	return recorded, ok && recorded >= position.Version
}

// Skipped returns the outcome of a change that its application has made already.
func Skipped(s *deltalog.Snapshot, once *protocol.Txn) (Outcome, bool) {
	recorded, reached := Reached(s, once)
	if !reached {
		return Outcome{}, false
	}
	warning := fmt.Sprintf("nothing was written: the table has already recorded version %d of the application %q", recorded, once.AppID)
	return Outcome{Version: s.Version, Warnings: []string{warning}}, true
}

var errLost = errors.New("another writer took the version")

// readBackTimeout bounds the look at a commit whose fate is unclear, which goes on after cancellation.
const readBackTimeout = 30 * time.Second

// publish returns nil if the commit is in the log and errLost if another is.
// With any other error, t.unclear says whether it might be.
func (t *Txn) publish(ctx context.Context, commit *deltalog.Commit) error {
	data, err := protocol.EncodeCommit(commit.Actions)
	if err != nil {
		return errs.New(errs.ErrInvalid, "the commit cannot be encoded: %w", err)
	}
	err = t.put(ctx, commit, data)
	if err == nil || errors.Is(err, storage.ErrNotWritten) && t.unclear == nil {
		return err
	}
	if t.unclear == nil {
		t.unclear = err
	}
	if errors.Is(err, storage.ErrNotDurable) {
		return err
	}
	// Even "exists" needs a look: a store's client may have retried a request that had landed.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readBackTimeout)
	defer cancel()
	stored, readErr := t.Log.ReadCommit(ctx, commit.Version)
	switch {
	case readErr == nil && stored.Info().TxnID == t.id:
		if err := t.Log.Sync(ctx); err != nil { // an attempt that failed may have stopped short of that
			return err
		}
		*commit = *stored
		return nil
	case readErr == nil, errors.Is(readErr, deltalog.ErrUndecodable): // ours would be whole
		return errLost
	}
	return err
}
