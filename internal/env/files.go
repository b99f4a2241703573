package env

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

// ErrFileMissing reports a file that the log names, and that is not there.
var ErrFileMissing = errs.New(errs.ErrCorrupt, "it is missing; if this is an old version, VACUUM may have deleted it")

// File is an open file of a table.
type File struct {
	storage.Object
	// FetchLimit is 0 unless it is remote.
	FetchLimit int64
}

// Open opens a data, change or deletion vector file by its path in the log, and its size there or 0.
func (e *Env) Open(ctx context.Context, logged string, size int64) (file File, err error) {
	store, name, err := e.find(logged)
	if err != nil {
		return file, err
	}
	if _, isRemote := store.(storage.Remote); isRemote || e.Remote {
		file.FetchLimit = FetchLimit(e.Memory)
	}
	if file.Object, err = store.Open(ctx, name, size); errors.Is(err, storage.ErrNotFound) {
		err = ErrFileMissing
	}
	return file, err
}

// OpenVectors is Open for a file of deletion vectors, of which one that ends at an offset is wanted.
func (e *Env) OpenVectors(ctx context.Context, logged string, end int64) (storage.Object, error) {
	file, err := e.Open(ctx, logged, end)
	return file.Object, err
}

// Stat is Open for one who needs none of the content.
func (e *Env) Stat(ctx context.Context, logged string) (info storage.Info, err error) {
	store, name, err := e.find(logged)
	if err != nil {
		return info, err
	}
	if info, err = store.Stat(ctx, name); errors.Is(err, storage.ErrNotFound) {
		err = ErrFileMissing
	}
	return info, err
}

// find returns the store that holds a file of the log, and its name there.
func (e *Env) find(logged string) (store storage.Store, name string, err error) {
	name, absolute := protocol.ResolvePath(logged)
	if !absolute {
		return e.Store, name, nil
	}
	if within, ok := strings.CutPrefix(name, e.URL+"/"); ok && e.URL != "" {
		return e.Store, within, nil
	}
	if !e.MayName(name) {
		return nil, "", errs.New(errs.ErrUnsupported, "it is outside the table's store, and a remote table can name only files in stores of its own kind")
	}
	folder, name := path.Split(name)
	switch {
	case e.Elsewhere != nil:
		store, err = e.Elsewhere(folder)
	case storage.IsRemote(folder):
		store, err = OpenStore(folder)
	default:
		store, err = storage.Local(folder)
	}
	return store, name, err
}

// MayName reports whether the table can have a file at an absolute path or URL. Whoever
// can write to a remote table must not be able to have its readers' own files read.
func (e *Env) MayName(file string) bool {
	switch {
	case e.Root != "":
		return strings.HasPrefix(file, "/") || storage.IsRemote(file)
	case !e.located:
		return false
	}
	return storage.IsRemote(file) && kindOf(file) == kindOf(e.URL)
}

func kindOf(url string) string {
	scheme, _, _ := strings.Cut(strings.ToLower(url), ":")
	switch scheme {
	case "s3a":
		return "s3"
	case "abfs", "abfss", "wasb", "wasbs":
		return "az"
	}
	return scheme
}

// Absolute returns how another table's log spells a file of this one, or "" if it cannot.
func (e *Env) Absolute(name string) string {
	if e.Root != "" {
		return protocol.FileURL(path.Join(filepath.ToSlash(e.Root), name))
	}
	url, err := storage.ParseLocation(e.URL)
	if err != nil {
		return ""
	}
	url.Path = protocol.EncodePath(path.Join(url.Path, name))
	return url.String()
}

// leftoversWithin keeps a failed operation from waiting long for a remote store that is down.
const leftoversWithin = 20 * time.Second

// DeleteLeftovers deletes files that no commit names, even after cancellation. One that stays only wastes space.
func (e *Env) DeleteLeftovers(ctx context.Context, names []string) {
	ctx = context.WithoutCancel(ctx)
	if !e.Remote {
		for _, name := range names {
			_ = e.Store.Delete(ctx, name)
		}
		return
	}
	ctx, cancel := context.WithTimeout(ctx, leftoversWithin)
	defer cancel()
	if len(names) > 0 {
		_ = e.Store.Delete(ctx, names...)
	}
}

// Names returns those of some files.
func Names(files []storage.Info) (names []string) {
	for _, file := range files {
		names = append(names, file.Name)
	}
	return names
}
