package txn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/storage"
)

// findTotals never fails, since a version needs no checksum.
func (t *Txn) findTotals(ctx context.Context) error {
	t.totals = nil
	if totals, known := t.base.Totals(ctx); known {
		totals.Add(t.Adds, 1)
		totals.Add(t.Removes, -1)
		t.totals = &totals
	}
	return nil
}

// finish confirms a published commit, writes its checksum and runs the hooks.
func (t *Txn) finish(ctx context.Context, commit *deltalog.Commit) (Outcome, error) {
	settled, cancel := context.WithTimeout(context.WithoutCancel(ctx), readBackTimeout)
	defer cancel()
	var file storage.Info
	var statErr, checksumErr error
	committed, err := t.Log.After(t.base, commit)
	buried := t.Env.Together(func() error { return t.checkNotBuried(settled) }, func() error {
		file, statErr = t.Env.Store.Stat(settled, deltalog.CommitName(commit.Version))
		return nil
	}, func() error {
		if err == nil && t.totals != nil {
			checksumErr = t.writeChecksum(ctx, committed, *t.totals)
		}
		return nil
	})
	if buried != nil {
		return Outcome{}, unknown(commit.Version, buried)
	}
	if err = cmp.Or(err, statErr); err == nil {
		t.Log.Committed(committed, file)
		err = cmp.Or(t.Env.Publish(ctx, commit.Version), t.keepUp(ctx, committed), checksumErr)
	}
	outcome := Outcome{Version: commit.Version, Committed: true}
	if t.base != nil && t.base.WantsIceberg() && !t.Definition.WantsIceberg() {
		outcome.Warnings = append(outcome.Warnings, "the table no longer asks for Iceberg's metadata, so Iceberg's readers keep seeing its old rows until you run tarn iceberg sync")
	}
	if err != nil {
		outcome.Warnings = append(outcome.Warnings, fmt.Sprintf("version %d is committed, but the upkeep after it failed: %v", commit.Version, err))
	}
	return outcome, nil
}

// keepUp runs the hooks. A checkpoint counts the files, which lets the checksums start again after a gap.
func (t *Txn) keepUp(ctx context.Context, committed *deltalog.Snapshot) (err error) {
	if t.Env.Entry != nil && (t.base == nil || !committed.Metadata.ShowsAs(t.base.Metadata)) {
		err = t.Env.Entry.Update(ctx, committed.Definition)
	}
	for _, hook := range t.Hooks {
		err = cmp.Or(err, guarded(ctx, hook, committed))
	}
	if t.totals != nil {
		return err
	}
	if totals, known := committed.CountedTotals(); known {
		err = cmp.Or(err, t.writeChecksum(ctx, committed, totals))
	}
	return err
}

func (t *Txn) writeChecksum(ctx context.Context, s *deltalog.Snapshot, totals deltalog.Totals) error {
	if err := t.Log.WriteChecksum(ctx, s, totals); err != nil {
		return fmt.Errorf("writing a checksum: %w", err)
	}
	return nil
}

func guarded(ctx context.Context, hook Hook, committed *deltalog.Snapshot) (err error) {
	defer errs.Recover(&err)
	return hook(ctx, committed)
}

// checkNotBuried fails if clean-up could have freed the version's name while the
// process stood still between checking and publishing. No reader would see such a commit.
func (t *Txn) checkNotBuried(ctx context.Context) error {
	if t.Env.Owner() != nil { // a catalog never gives a version out twice
		return nil
	}
	intact, err := t.baseIsIntact(ctx)
	// Without an answer, only the time tells: a rival's commit must expire before it is cleaned up. Half allows for other clocks.
	stalled := time.Since(t.checked) >= t.Definition.LogRetention()/2
	if stalled && intact && t.Env.Remote && t.Log.HintIsPast(ctx, t.nextVersion()) { // a batch of deletions has no order
		err = errors.New("there is a newer checkpoint")
	}
	if err != nil && stalled {
		return fmt.Errorf("the log may have been cleaned up during the commit: %w", err)
	}
	if err == nil && !intact {
		return errors.New("the log was cleaned up during the commit")
	}
	return nil
}

func (t *Txn) baseIsIntact(ctx context.Context) (bool, error) {
	if t.base == nil {
		newest, err := t.Log.Latest(ctx)
		return err == nil && newest.Metadata.ID == t.Definition.Metadata.ID, err
	}
	return t.Log.StillHolds(ctx, t.base)
}

// Checkpoints returns the hook that writes a checkpoint at the table's interval, and then cleans the log up.
func Checkpoints(log *deltalog.Log) Hook {
	return func(ctx context.Context, s *deltalog.Snapshot) error {
		if s.Version == 0 || s.Version%s.CheckpointInterval() != 0 {
			return nil
		}
		if err := log.WriteCheckpoint(ctx, s); err != nil {
			return fmt.Errorf("writing a checkpoint: %w", err)
		}
		log.ThinChecksums(ctx, s)
		if err := log.CleanUpIfDue(ctx, s); err != nil {
			return fmt.Errorf("cleaning up the log: %w", err)
		}
		return nil
	}
}
