package catalog

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/dml"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

// IngestFolder, within a table's, has the record of batches, which begins before the first commit.
const IngestFolder = "_ingest"

// Absolute returns a location as an entry has it. An empty one stays so.
func Absolute(location string) (string, error) {
	if location == "" {
		return "", nil
	}
	if storage.IsRemote(location) {
		url, err := storage.ParseLocation(location)
		if err != nil {
			return "", errs.New(errs.ErrInvalid, "%w", err)
		}
		return url.String(), nil
	}
	path, err := env.LocalPath(location)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// OpenStore returns that of an entry's location.
func OpenStore(location string) (storage.Store, error) {
	if storage.IsRemote(location) {
		return env.OpenStore(location)
	}
	return storage.Local(location)
}

// Resolved is the same for all spellings of a location, even if its last folders do not exist yet.
func Resolved(location string) string {
	if storage.IsRemote(location) {
		return strings.Replace(env.Identity(location), "s3a://", "s3://", 1)
	}
	if _, err := os.Stat(location); err == nil || filepath.Dir(location) == location {
		return filepath.ToSlash(env.Identity(location))
	}
	return path.Join(Resolved(filepath.Dir(location)), filepath.Base(location))
}

func isLink(location string) bool {
	stat, err := os.Lstat(location)
	return !storage.IsRemote(location) && err == nil && stat.Mode()&fs.ModeSymlink != 0
}

// checkVacant refuses a folder for a table that DROP would delete, if it has files that no write of that table has made.
func checkVacant(ctx context.Context, name Name, location string) error {
	store, err := OpenStore(location)
	if err != nil {
		return err
	}
	return store.Walk(ctx, func(file storage.Info) error {
		if top, _, _ := strings.Cut(file.Name, "/"); top == protocol.LogFolder || top == IngestFolder {
			return nil
		}
		if isLeftover, err := dml.IsLeftover(ctx, store, file); isLeftover || err != nil {
			return err
		}
		return errs.New(errs.ErrInvalid, "%s would be at %s, which has other files, such as %s, and DROP would delete them; move them away, or choose another name", name, location, file.Name)
	})
}

// planPurge returns what deletes a table's folder. Whatever a catalog says, that must hold this table and no other.
// If the files are to stay all the same, it says where.
func planPurge(ctx context.Context, location string) (purge func() error, stayAt string, err error) {
	if isLink(location) {
		return func() error { return os.Remove(location) }, env.Identity(location), nil
	}
	store, err := OpenStore(location)
	if err != nil {
		return nil, "", err
	}
	var data, log []string
	err = store.Walk(ctx, func(file storage.Info) error {
		switch inner, _, isInner := strings.Cut(file.Name, "/"+protocol.LogFolder+"/"); {
		case isInner:
			return errs.New(errs.ErrInvalid, "dropping it would delete %s, which holds another table, %s", location, inner)
		case strings.HasPrefix(file.Name, protocol.LogFolder+"/"):
			log = append(log, file.Name)
		default:
			data = append(data, file.Name)
		}
		return nil
	})
	if log == nil && err == nil {
		linked, err := store.List(ctx, protocol.LogFolder, "0") // a walk follows no link
		if len(linked) == 0 {                                   // the files are not known to be a table's
			return func() error { return nil }, location, err
		}
	}
	return func() error {
		if storage.IsRemote(location) { // the log goes last, so that a folder catalog lets a failed drop be run again
			if err := store.Delete(ctx, data...); err != nil {
				return err
			}
			return store.Delete(ctx, slices.Sorted(slices.Values(log))...)
		}
		aside := filepath.Join(filepath.Dir(location), ".dropped-"+uuid.NewString()) // so that no reader sees part of a table
		return cmp.Or(os.Rename(location, aside), os.RemoveAll(aside))
	}, "", err
}
