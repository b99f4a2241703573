package deltalog

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

// leftoverAge is how old a sidecar or temporary file that nothing names must be, so that its writer is surely gone.
const leftoverAge = 24 * time.Hour

// CleanUpIfDue is CleanUp, unless this process has done that so recently that little can have expired since.
func (l *Log) CleanUpIfDue(ctx context.Context, s *Snapshot) error {
	l.mu.Lock()
	due := time.Since(l.cleaned) >= s.LogRetention()/100
	if due {
		l.cleaned = time.Now()
	}
	l.mu.Unlock()
	if !due {
		return nil
	}
	_, err := l.CleanUp(ctx, s, false)
	return err
}

// CleanUp deletes the log below the newest checkpoint that all versions within the table's retention can be read from.
// It returns the files, by their whole names.
func (l *Log) CleanUp(ctx context.Context, s *Snapshot, dryRun bool) (deleted []storage.Info, err error) {
	if s.LogRetention() == protocol.Forever {
		return nil, nil
	}
	if err := s.CheckWrite(); err != nil {
		return nil, err
	}
	if permits, err := l.env.Permits(ctx, env.CleaningLog); !permits {
		return nil, err
	}
	found, err := l.list(ctx, 0)
	if err != nil {
		return nil, err
	}
	keep, err := l.oldestNeeded(ctx, s, found)
	if err != nil || keep <= 0 || keep < s.ProtectedBefore() {
		return nil, err
	}
	// Oldest first, so that a writer whose version is still there knows that the next name has not been freed.
	// A remote store's batches keep no order within them, so there a writer that has stalled looks at the hint too.
	// Commits go before checkpoints, so that a failure leaves no commit without the checkpoint that it rests on.
	var commits, others []storage.Info
	for _, file := range found.files {
		suffix := file.Name[len(versionPrefix(0)):]
		switch file.Name = protocol.LogFolder + "/" + file.Name; {
		case file.version < keep && suffix == ".json":
			commits = append(commits, file.Info)
		case file.version < keep && (suffix == ".crc" || strings.HasPrefix(suffix, ".checkpoint.")), file.version <= keep && compactionName.MatchString(suffix):
			others = append(others, file.Info)
		}
	}
	leftovers, err := l.leftovers(ctx, found, keep)
	if err == nil && !dryRun {
		err = l.Sync(ctx)
	}
	if err != nil {
		return nil, err
	}
	for _, files := range [][]storage.Info{commits, others, leftovers} {
		if !dryRun {
			if err := l.env.Store.Delete(ctx, env.Names(files)...); err != nil {
				return deleted, err
			}
		}
		deleted = append(deleted, files...)
	}
	return deleted, nil
}

// oldestNeeded returns the version of a whole checkpoint that is no newer than the version at the start of the retention, or -1.
func (l *Log) oldestNeeded(ctx context.Context, s *Snapshot, found *listing) (int64, error) {
	if len(found.commits) == 0 || len(found.checkpoints) == 0 {
		return -1, nil
	}
	c, err := l.newClock(s, found)
	if err != nil {
		return -1, err
	}
	expired, err := c.count(ctx, time.Now().Add(-s.LogRetention()))
	if err != nil || expired == 0 {
		return -1, err
	}
	for _, candidate := range found.checkpoints {
		if _, hasCommit := found.commits[candidate.version]; candidate.version > c.entries[expired-1].Version || !hasCommit {
			continue
		}
		if found.files[0].version == candidate.version { // there is nothing below it
			return candidate.version, nil
		}
		// It becomes the only record of what went before, so all of it must be readable.
		if err := l.checkWhole(ctx, candidate); !isDamage(err) {
			return candidate.version, err
		}
	}
	return -1, nil
}

// leftovers returns the old sidecars that no checkpoint from a version on names, and the old temporary files of killed writers.
func (l *Log) leftovers(ctx context.Context, found *listing, from int64) (files []storage.Info, err error) {
	for _, dir := range []string{protocol.LogFolder, sidecarDir} {
		infos, err := l.env.Store.List(ctx, dir, "")
		if err != nil {
			return nil, err
		}
		for _, info := range infos {
			if time.Since(info.ModTime) > leftoverAge && (storage.IsTemporary(info.Name) || dir == sidecarDir && strings.HasSuffix(info.Name, ".parquet")) {
				info.Name = dir + "/" + info.Name
				files = append(files, info)
			}
		}
	}
	named := map[string]bool{}
	for _, c := range found.checkpoints {
		if c.version < from || len(files) == 0 {
			break
		}
		err := l.readCheckpoint(ctx, c, []string{"sidecar"}, chooseActions, func(action protocol.Action) {
			if action.Sidecar != nil {
				named[sidecarName(action.Sidecar)] = true
			}
		})
		if isDamage(err) { // it may yet be mended, and could name any
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(files, func(file storage.Info) bool { return named[file.Name] }), nil
}
