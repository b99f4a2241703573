package maintain

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/parquetio"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

// unneeded returns the files that were removed before a cutoff, or that no commit names and that are older than it.
func (t Table) unneeded(ctx context.Context, s *deltalog.Snapshot, present inventory, cutoff time.Time) (files []storage.Info, err error) {
	needed, expired, err := references(ctx, s, cutoff)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(present)) {
		file := present[name]
		// A bucket may hold a key such as a//b, which a store can neither read nor delete.
		if needed.has(name) || t.Env.Remote && !fs.ValidPath(name) || !expired.names[name] && file.ModTime.After(cutoff) {
			continue
		}
		isData := expired.names[name]
		if !isData {
			if isData, err = t.looksLikeData(ctx, file); err != nil {
				return nil, err
			}
		}
		if isData {
			files = append(files, file)
		}
	}
	return t.withoutAliases(ctx, files, needed, present)
}

// withoutAliases spares the files that may be needed ones under another name. The log may reach
// a file through a link to its folder, or spell that in a way which the file system takes as the same.
func (t Table) withoutAliases(ctx context.Context, files []storage.Info, needed fileSet, present inventory) ([]storage.Info, error) {
	baseOf := func(name string) string { return strings.ToLower(path.Base(name)) }
	sizes := map[string]map[int64]bool{}
	for _, file := range files {
		sizes[baseOf(file.Name)] = map[int64]bool{}
	}
	for name := range needed.names {
		if _, listed := present[name]; listed || sizes[baseOf(name)] == nil {
			continue
		}
		object, err := t.Env.Store.Open(ctx, path.Clean(name), 0)
		if errors.Is(err, storage.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		sizes[baseOf(name)][object.Info().Size] = true
		_ = object.Close() // nothing was written
	}
	return slices.DeleteFunc(files, func(file storage.Info) bool { return sizes[baseOf(file.Name)][file.Size] }), nil
}

// references returns the files that the versions since a cutoff need, and those that were removed before it.
func references(ctx context.Context, s *deltalog.Snapshot, cutoff time.Time) (needed, expired fileSet, err error) {
	needed, expired = newFileSet(), newFileSet()
	live, err := s.Files(ctx)
	if err != nil {
		return needed, expired, err
	}
	for _, file := range live {
		err = cmp.Or(err, needed.add(file.Path, file.DeletionVector))
	}
	isExpired := func(r *protocol.Remove) bool {
		return r.DeletionTimestamp != nil && *r.DeletionTimestamp <= cutoff.UnixMilli()
	}
	tombstones, _ := s.Tombstones(ctx) // they came with the files
	for _, r := range tombstones {
		if isExpired(r) {
			err = cmp.Or(err, expired.add(r.Path, r.DeletionVector))
		} else if r.DeletionTimestamp != nil {
			err = cmp.Or(err, needed.add(r.Path, r.DeletionVector))
		}
	}
	survey, surveyErr := s.Survey(ctx)
	if err = cmp.Or(err, surveyErr); err != nil {
		return needed, expired, err
	}
	// Only commits name change files, and checkpoints forget removals after the table's own retention, which may be the shorter.
	for commit, err := range survey.Backward(ctx, cutoff) {
		for i := 0; err == nil && i < len(commit.Actions); i++ {
			if action := commit.Actions[i]; action.ChangeFile != nil {
				err = needed.add(action.ChangeFile.Path, nil)
			} else if r := action.Remove; r != nil && !isExpired(r) {
				err = needed.add(r.Path, r.DeletionVector)
			}
		}
		if err != nil {
			return needed, expired, err
		}
	}
	return needed, expired, nil
}

// looksLikeData spares what people keep beside a table, such as notes.
func (t Table) looksLikeData(ctx context.Context, file storage.Info) (bool, error) {
	base := path.Base(file.Name)
	if strings.HasSuffix(base, ".parquet") || strings.HasPrefix(base, "deletion_vector_") && strings.HasSuffix(base, ".bin") || storage.IsTemporary(base) {
		return true, nil
	}
	if strings.Contains(base, ".") || file.Size == 0 { // Hadoop marks each folder of a bucket with an empty object
		return false, nil
	}
	object, err := t.Env.Store.Open(ctx, file.Name, int64(len(parquetio.Magic))) // Hive gives its files no extension
	if errors.Is(err, storage.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer object.Close()
	start := make([]byte, len(parquetio.Magic))
	_, err = object.ReadAt(start, 0)
	return err == nil && string(start) == parquetio.Magic, nil
}
