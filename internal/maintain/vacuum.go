package maintain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/iceberg"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/txn"
	"github.com/tarn/tarn/storage"
)

// ErrShortRetention is within the error for a retention below the table's.
var ErrShortRetention = errs.New(errs.ErrInvalid, "readers and time travel may still need the files that it would delete")

// Vacuum describes a VACUUM.
type Vacuum struct {
	Retain        *time.Duration
	Force, DryRun bool
}

// Vacuumed is what a VACUUM deleted, or would.
type Vacuumed struct {
	txn.Outcome
	Files, LogFiles []storage.Info
}

// Vacuum deletes the files that no version within the retention needs, and the expired part of the log.
func (t Table) Vacuum(ctx context.Context, spec Vacuum) (v Vacuumed, err error) {
	s, err := t.writable(ctx)
	if err == nil {
		err = t.Env.CheckPermits(ctx, env.CleaningData, "VACUUM")
	}
	if err != nil {
		return v, err
	}
	retention := *cmp.Or(spec.Retain, new(s.TombstoneRetention()))
	switch {
	case retention < 0:
		return v, errs.New(errs.ErrInvalid, "the retention is negative")
	case retention < s.TombstoneRetention() && !spec.Force:
		return v, fmt.Errorf("a retention of %s is below the table's %s, so %w", showDuration(retention), showDuration(s.TombstoneRetention()), ErrShortRetention)
	}
	cutoff := time.Now().Add(-retention)
	present, err := t.takeInventory(ctx)
	if err != nil {
		return v, err
	}
	var unneeded []storage.Info
	err = txn.UntilWon(ctx, func() (err error) {
		if s, err = t.writable(ctx); err != nil {
			return err
		}
		if unneeded, err = t.unneeded(ctx, s, present, cutoff); err == nil {
			v.Files, err = iceberg.Folder{Env: t.Env}.Spare(ctx, unneeded, cutoff, spec.DryRun)
		}
		if err != nil || spec.DryRun || len(v.Files) == 0 {
			v.Version = s.Version
			return err
		}
		// Writers that commit after this see it, and give up if it may have taken their files. Those before it are seen below.
		announcement := t.begin(s, txn.VacuumOperation, map[string]string{txn.CutoffParameter: fmt.Sprint(cutoff.UnixMilli()), "retentionMillis": fmt.Sprint(retention.Milliseconds())})
		announcement.Metrics = metrics(map[string]int64{"numFilesToDelete": int64(len(v.Files))})
		v.Outcome, err = announcement.Commit(ctx)
		return err
	})
	if spared := countMissing(unneeded, v.Files); err == nil && spared > 0 {
		v.Warnings = append(v.Warnings, "Iceberg still shows "+literal.Count(spared, "file")+" that the table no longer needs; run tarn iceberg sync, and vacuum again after the retention")
	}
	if err == nil && !spec.DryRun {
		v.Files, err = t.deleteUnlessAdded(ctx, s, v.Files)
	}
	if err == nil {
		v.LogFiles, err = t.Log.CleanUp(ctx, s, spec.DryRun)
	}
	return v, afterSteps(v.Outcome, err)
}

func countMissing(files, among []storage.Info) int {
	missing := map[string]bool{}
	for _, file := range files {
		missing[file.Name] = true
	}
	for _, file := range among {
		delete(missing, file.Name)
	}
	return len(missing)
}

// deleteUnlessAdded deletes files, except for those that a version after s turns out to name. It returns the ones that it has deleted.
func (t Table) deleteUnlessAdded(ctx context.Context, s *deltalog.Snapshot, files []storage.Info) (deleted []storage.Info, err error) {
	added := newFileSet()
	for some := range slices.Chunk(files, 1000) {
		newest, err := t.Log.Latest(ctx)
		if err != nil {
			return deleted, err
		}
		if newest.Metadata.ID != s.Metadata.ID {
			return deleted, errs.New(errs.ErrConflict, "the table was replaced meanwhile")
		}
		commits, err := t.Log.CommitsBetween(ctx, s, newest)
		for _, commit := range commits {
			for _, action := range commit.Actions {
				if action.Add != nil {
					err = cmp.Or(err, added.add(action.Add.Path, action.Add.DeletionVector))
				} else if action.ChangeFile != nil {
					err = cmp.Or(err, added.add(action.ChangeFile.Path, nil))
				}
			}
		}
		if s, some = newest, slices.DeleteFunc(slices.Clone(some), func(file storage.Info) bool { return added.has(file.Name) }); err == nil {
			err = t.deleteAll(ctx, env.Names(some))
		}
		if err != nil {
			return deleted, fmt.Errorf("after deleting at least %d files: %w", len(deleted), err)
		}
		deleted = append(deleted, some...)
	}
	return deleted, nil
}

func (t Table) deleteAll(ctx context.Context, names []string) error {
	if t.Env.Remote {
		return t.Env.Store.Delete(ctx, names...)
	}
	return t.Env.Pool.Each(len(names), func(i int) error { return t.Env.Store.Delete(ctx, names[i]) })
}

// showDuration writes one as people type it.
func showDuration(d time.Duration) string {
	if day := 24 * time.Hour; d >= day && d%day == 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	return d.String()
}
