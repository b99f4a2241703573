package input

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

// remoteFile is an object, as it was when the input was found.
type remoteFile struct {
	open       func() (storage.Object, error)
	info       storage.Info
	fetchLimit int64
	// keeps says that it is one of a folder's small files, which are fetched only once.
	keeps bool
	kept  []byte
}

func (r *remoteFile) use(f func(content io.ReaderAt) error) error {
	if r.kept != nil {
		return f(bytes.NewReader(r.kept))
	}
	object, err := r.open()
	if err != nil {
		return err
	}
	defer object.Close()
	if !object.Info().Same(r.info) {
		return errors.New("it was replaced while it was being read")
	}
	if !r.keeps {
		return f(object)
	}
	content := make([]byte, r.info.Size)
	if n, err := object.ReadAt(content, 0); n < len(content) {
		return err
	}
	r.kept = content
	return r.use(f)
}

func remoteSource(ctx context.Context, url string, store storage.Store, info storage.Info, o *Options) source {
	open := func() (storage.Object, error) { return store.Open(ctx, info.Name, info.Size) }
	return source{name: url, size: info.Size, remote: &remoteFile{open: open, info: info, fetchLimit: env.FetchLimit(o.Memory)}}
}

// IsRemoteTable reports whether a URL is that of a Delta table.
func IsRemoteTable(ctx context.Context, url string) (bool, error) {
	store, err := env.OpenStore(strings.TrimRight(url, "/") + "/" + protocol.LogFolder)
	if err == nil {
		err = store.Walk(ctx, func(storage.Info) error { return fs.SkipAll })
	}
	if errors.Is(err, fs.SkipAll) {
		return true, nil
	}
	return false, err
}

// expandURL takes one of an object, a table, a folder or a pattern, in that order.
func (in *Input) expandURL(ctx context.Context, url string, o *Options) ([]source, error) {
	l, err := storage.ParseLocation(url)
	if err != nil {
		return nil, errs.New(errs.ErrInvalid, "%w", err)
	}
	var denied error // a role may be let into a folder, and not to an object of its name
	if l.Path != "" && !strings.HasSuffix(url, "/") {
		store, name, err := env.OpenFolderOf(url)
		if err != nil {
			return nil, err
		}
		switch info, err := store.Stat(ctx, name); {
		case err == nil && info.Size > 0: // an empty one may mark a folder
			return inFolders([]source{remoteSource(ctx, url, store, info, o)}, namedDepth(url, false)), nil
		case err == nil:
			if found, err := in.expandFolder(ctx, l, nil, o); len(found) > 0 || err != nil {
				return found, err
			}
			return inFolders([]source{remoteSource(ctx, url, store, info, o)}, namedDepth(url, false)), nil
		case errors.Is(err, storage.ErrDenied):
			denied = err
		case !errors.Is(err, storage.ErrNotFound):
			return nil, err
		}
	}
	found, err := in.expandFolder(ctx, l, nil, o)
	parts := strings.Split(l.Path, "/")
	if wild := slices.IndexFunc(parts, hasWildcard); len(found) == 0 && err == nil && wild >= 0 {
		l.Path = strings.Join(parts[:wild], "/")
		found, err = in.expandFolder(ctx, l, parts[wild:], o)
	}
	if len(found) == 0 {
		err = cmp.Or(err, denied, errs.New(errs.ErrNotFound, "there is no such file, and no folder with files to read"))
	}
	return found, err
}

// expandFolder returns what a folder holds or, given the parts of a pattern, what that matches there.
func (in *Input) expandFolder(ctx context.Context, folder storage.Location, pattern []string, o *Options) (sources []source, err error) {
	url := folder.String()
	switch isTable, err := IsRemoteTable(ctx, url); {
	case err != nil:
		return nil, err
	case isTable && pattern != nil:
		return nil, errMatchesTableFiles(url)
	case isTable:
		return []source{{name: url, isTable: true}}, nil
	}
	store, err := env.OpenStore(url)
	if err != nil {
		return nil, err
	}
	var files []storage.Info
	tables := map[string]bool{}
	err = store.Walk(ctx, func(file storage.Info) error {
		if table, _, inLog := strings.Cut(file.Name, "/"+protocol.LogFolder+"/"); inLog {
			tables[table] = true
		}
		if matches(pattern, file.Name) {
			files = append(files, file)
		}
		return nil
	})
	slices.SortFunc(files, func(a, b storage.Info) int {
		return slices.Compare(strings.Split(a.Name, "/"), strings.Split(b.Name, "/"))
	})
	room := env.FetchLimit(o.Memory)
	for i := 0; err == nil && i < len(files); i++ {
		var table string
		var wanted bool
		switch table, wanted, err = in.admitsObject(url, files[i].Name, pattern, tables); {
		case table != "" && (len(sources) == 0 || sources[len(sources)-1].name != table):
			sources = append(sources, source{name: table, isTable: true})
		case wanted:
			sources = append(sources, remoteSource(ctx, url+"/"+files[i].Name, store, files[i], o))
			if size := files[i].Size; size <= min(room, smallFile) {
				sources[len(sources)-1].remote.keeps, room = true, room-size
			}
		}
	}
	return inFolders(sources, namedDepth(url, false)), err
}

// matches reports whether a pattern matches a name, or one of its folders.
func matches(pattern []string, name string) bool {
	parts := strings.Split(name, "/")
	return len(parts) >= len(pattern) && slices.EqualFunc(pattern, parts[:len(pattern)], func(pattern, part string) bool {
		matched, _ := path.Match(pattern, part) // a malformed pattern matches nothing
		return matched
	})
}

// admitsObject holds each part of a name to the rules for local files. It returns the URL of a table if the pattern names that.
func (in *Input) admitsObject(url, name string, pattern []string, tables map[string]bool) (table string, wanted bool, err error) {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		within := strings.Join(parts[:i+1], "/")
		if named := i < len(pattern) && (part == pattern[i] || isHidden(pattern[i])); !named && !in.admits(url+"/"+within, i < len(parts)-1) {
			return "", false, nil
		}
		switch {
		case !tables[within]:
		case i < len(pattern)-1:
			return "", false, errMatchesTableFiles(url + "/" + within)
		case i == len(pattern)-1:
			return url + "/" + within, false, nil
		default:
			return "", false, errHoldsTable(url + "/" + within)
		}
	}
	return "", true, nil
}

// Admits reports whether a file within a folder matches a pattern, which may be nil, and is not hidden.
func Admits(pattern []string, name string) bool {
	_, wanted, _ := (&Input{options: &Options{Warn: func(string) {}}}).admitsObject("", name, pattern, nil)
	return wanted && matches(pattern, name)
}
