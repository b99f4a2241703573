package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/storage"
)

var (
	errOutside  = errors.New("it is outside the paths that tarn ui was given")
	errReadOnly = errors.New("tarn ui writes nothing")
)

// fence is a folder or a URL that no name, link or log may lead out of.
type fence struct {
	// given is as the user spelt it, and whole is absolute and free of links.
	given, whole string
	isLocal      bool
}

func newFence(location string) (f *fence, err error) {
	whole, err := catalog.Absolute(location)
	if err != nil || whole == "" {
		return nil, cmp.Or(err, errs.New(errs.ErrInvalid, "the path is empty"))
	}
	f = &fence{given: strings.TrimRight(env.Redact(location), "/"), whole: wholeName(whole)}
	if storage.IsRemote(location) {
		_, err = env.OpenStore(location)
		return f, err
	}
	f.isLocal = true
	f.given, err = env.LocalPath(location)
	return f, err
}

func wholeName(location string) string {
	return strings.TrimSuffix(catalog.Resolved(location), "/") + "/"
}

// name returns what a user would call something within.
func (f *fence) name(within string) string {
	switch {
	case f.isLocal:
		return filepath.Join(f.given, filepath.FromSlash(within))
	case within == ".":
		return f.given
	}
	return f.given + "/" + within
}

// holds returns where something is within the fence, given its wholeName.
func (f *fence) holds(whole string) (within string, isInside bool) {
	within, isInside = strings.CutPrefix(whole, f.whole)
	within = path.Clean(within)
	return within, isInside && fs.ValidPath(within)
}

// store returns that of a path that holds has given. A remote one refuses names that lead up, and has no links.
func (f *fence) store(within string) (storage.Store, error) {
	if !f.isLocal {
		return env.OpenStore(strings.TrimSuffix(f.whole+within, "/."))
	}
	plain, err := storage.Local(filepath.Join(f.whole, within))
	return &fencedStore{plain, f, within}, err
}

// fencedStore is a local one that only reads, and follows no link out of the fence.
type fencedStore struct {
	storage.Store
	fence *fence
	dir   string
}

// through makes a call of the fence's root, which is opened each time, since its folder may have been made anew.
// A root takes only relative links, so a name that it refuses is resolved, and tried again.
func through[T any](s *fencedStore, name string, call func(*os.Root, string) (T, error)) (result T, _ error) {
	root, err := os.OpenRoot(s.fence.whole)
	if err != nil {
		return result, err
	}
	defer root.Close()
	name = path.Join(s.dir, name)
	result, err = call(root, name)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return result, err
	}
	within, isInside := s.fence.holds(wholeName(filepath.Join(s.fence.whole, name)))
	if !isInside {
		return result, fmt.Errorf("%s: %w", s.fence.name(name), errOutside)
	}
	return call(root, within)
}

type fencedObject struct {
	*os.File
	info storage.Info
}

func (o fencedObject) Info() storage.Info { return o.info }

func infoOf(name string, stat fs.FileInfo) storage.Info {
	return storage.Info{Name: path.Base(name), Size: stat.Size(), ModTime: stat.ModTime()}
}

func (s *fencedStore) Open(ctx context.Context, name string, _ int64) (storage.Object, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	file, err := through(s, name, (*os.Root).Open)
	if err != nil {
		return nil, err
	}
	stat, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return fencedObject{file, infoOf(name, stat)}, nil
}

func (s *fencedStore) Stat(ctx context.Context, name string) (storage.Info, error) {
	stat, err := through(s, name, (*os.Root).Stat)
	if err != nil {
		return storage.Info{}, err
	}
	return infoOf(name, stat), ctx.Err()
}

func (s *fencedStore) List(ctx context.Context, dir, from string) ([]storage.Info, error) {
	if _, err := s.Stat(ctx, dir); errors.Is(err, errOutside) {
		return nil, err
	}
	return s.Store.List(ctx, dir, from)
}

func (*fencedStore) Create(context.Context, string) (storage.Upload, error) { return nil, errReadOnly }
func (*fencedStore) PutIfAbsent(context.Context, string, []byte) error      { return errReadOnly }
func (*fencedStore) Delete(context.Context, ...string) error                { return errReadOnly }
