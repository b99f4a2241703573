package unity

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

// versionOf splits the base name of a file in the log. It gives -1 if that has no version.
func versionOf(base string) (version int64, suffix string) {
	unsigned, err := strconv.ParseUint(base[:min(versionDigits, len(base))], 10, 63)
	if err != nil || len(base) <= versionDigits {
		return -1, base
	}
	return int64(unsigned), base[versionDigits:]
}

// commitVersion gives -1 for a name that is not that of a published commit.
func commitVersion(name string) int64 {
	if version, suffix := versionOf(path.Base(name)); suffix == ".json" && path.Dir(name) == protocol.LogFolder {
		return version
	}
	return -1
}

// commitInfo describes a commit in the same way before it is published and after.
func (h *home) commitInfo(version int64, file storage.Info) storage.Info {
	file.Name, file.Tag = path.Base(deltalog.CommitName(version)), h.ID
	return file
}

// find makes a call with the file that holds a name's content. That of a ratified commit is the one that the catalog names, if any.
func find[T any](ctx context.Context, m *managed, name string, call func(h *home, file string) (T, error)) (result T, err error) {
	h, version, t := m.home.Load(), commitVersion(name), m.known()
	if h != nil && version < 0 {
		return call(h, name)
	}
	for fresh := version > t.latest; ; fresh = true {
		if fresh {
			if t, err = m.load(ctx); err != nil {
				return result, err
			}
		}
		if h == nil || version > t.latest {
			return result, &fs.PathError{Op: "open", Path: name, Err: storage.ErrNotFound}
		}
		file, c := name, t.find(version)
		if c != nil {
			file = stagedDir + c.File
		}
		result, err = call(h, file)
		switch {
		case !errors.Is(err, storage.ErrNotFound), c == nil && version < t.latest: // the catalog may clean up old ones
			return result, err
		case fresh: // it must not pass for the end of the log
			return result, errMissing(version, file)
		}
	}
}

func errMissing(version int64, file string) error {
	return errs.New(errs.ErrCorrupt, "the catalog has ratified version %d, but %s is missing", version, file)
}

type commitObject struct {
	storage.Object
	info storage.Info
}

func (o commitObject) Info() storage.Info { return o.info }

func (m *managed) Open(ctx context.Context, name string, size int64) (storage.Object, error) {
	return find(ctx, m, name, func(h *home, file string) (storage.Object, error) {
		object, err := h.Open(ctx, file, size)
		if version := commitVersion(name); err == nil && version >= 0 {
			object = commitObject{object, h.commitInfo(version, object.Info())}
		}
		return object, err
	})
}

func (m *managed) Stat(ctx context.Context, name string) (storage.Info, error) {
	return find(ctx, m, name, func(h *home, file string) (storage.Info, error) {
		info, err := h.Stat(ctx, file)
		if version := commitVersion(name); err == nil && version >= 0 {
			info = h.commitInfo(version, info)
		}
		return info, err
	})
}

// List asks the catalog before the store. The other way round, a commit that is published in between would show in neither.
func (m *managed) List(ctx context.Context, dir, from string) (shown []storage.Info, _ error) {
	h := m.home.Load()
	if h == nil {
		return nil, nil
	}
	if dir != protocol.LogFolder {
		return h.List(ctx, dir, from)
	}
	t, err := m.load(ctx)
	if err != nil || t.latest < 0 {
		return nil, err
	}
	listed, err := h.List(ctx, dir, from)
	if err != nil {
		return nil, err
	}
	for _, info := range listed {
		switch version, suffix := versionOf(info.Name); {
		case version > t.latest, suffix == ".json" && t.find(version) != nil:
		case suffix == ".json":
			shown = append(shown, h.commitInfo(version, info))
		default:
			shown = append(shown, info)
		}
	}
	for _, c := range t.commits {
		if info := h.commitInfo(c.Version, storage.Info{Size: c.Size, ModTime: time.UnixMilli(c.Modified)}); info.Name >= from {
			shown = append(shown, info)
		}
	}
	last := fmt.Sprintf("%020d.json", t.latest)
	if last >= from && !slices.ContainsFunc(shown, func(info storage.Info) bool { return info.Name == last }) {
		return nil, errMissing(t.latest, deltalog.CommitName(t.latest))
	}
	return shown, nil
}
