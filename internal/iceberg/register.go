package iceberg

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/storage"
)

// registeredDir has a file NAME.N for each version that a catalog may be showing.
const registeredDir = metadataDir + "/registered"

// Registrar has a catalog show a version under a table's name.
type Registrar func(ctx context.Context, name string, v *Version) error

type registrarKey struct{}

// WithRegistrar returns a context in which syncs keep catalogs up to date. The catalogs' clients are above the library.
func WithRegistrar(ctx context.Context, r Registrar) context.Context {
	return context.WithValue(ctx, registrarKey{}, r)
}

type registration struct {
	name   string
	number int64
}

func (r registration) file() string { return fmt.Sprintf("%s/%s.%d", registeredDir, r.name, r.number) }

func (f Folder) registrations(ctx context.Context) (all []registration, err error) {
	files, err := f.Store.List(ctx, registeredDir, "")
	for _, file := range files {
		suffix := path.Ext(file.Name)
		if number, err := strconv.ParseInt(strings.TrimPrefix(suffix, "."), 10, 64); err == nil {
			all = append(all, registration{strings.TrimSuffix(file.Name, suffix), number})
		}
	}
	return all, err
}

// Register has a catalog show a version. From then on vacuums spare what it shows, and syncs keep it up to date.
func (f Folder) Register(ctx context.Context, name string, v *Version, register Registrar) error {
	for {
		before, err := f.registrations(ctx)
		if err != nil {
			return err
		}
		mine := registration{name, v.Number}
		if err := storage.Put(ctx, f.Store, mine.file(), []byte(v.URL())); err != nil {
			return err
		}
		if err := register(ctx, name, v); err != nil {
			if !isRefusal(err) {
				return fmt.Errorf("registering %s, which each sync tries again: %w", name, err)
			}
			if !slices.Contains(before, mine) {
				f.DeleteLeftovers(ctx, []string{mine.file()})
			}
			return fmt.Errorf("registering %s: %w", name, err)
		}
		var outdated []string
		for _, r := range before {
			if r.name == name && r.number < v.Number && f.isReplaced(ctx, r.number, v) {
				outdated = append(outdated, r.file())
			}
		}
		f.DeleteLeftovers(ctx, outdated)
		// A later sync may have been there first, and been undone by this one.
		newest, err := f.Current(ctx)
		if err != nil || newest == nil || newest.SnapshotID == v.SnapshotID {
			return err
		}
		v = newest
	}
}

// isReplaced reports whether a catalog that shows a version has left an earlier one. It need not, for the same snapshot.
func (f Folder) isReplaced(ctx context.Context, number int64, by *Version) bool {
	earlier, err := f.version(ctx, number)
	return errors.Is(err, storage.ErrNotFound) || err == nil && earlier.SnapshotID != by.SnapshotID
}

// isRefusal reports whether a registrar's error says that the catalog has certainly not changed.
func isRefusal(err error) bool {
	return errors.Is(err, errs.ErrExists) || errors.Is(err, errs.ErrNotFound) || errors.Is(err, errs.ErrInvalid) || errors.Is(err, errs.ErrUnsupported)
}

// UpdateCatalogs registers a version under each name that an earlier one has, if the context has a registrar.
func (f Folder) UpdateCatalogs(ctx context.Context, v *Version, more ...string) error {
	register, _ := ctx.Value(registrarKey{}).(Registrar)
	if register == nil {
		return nil
	}
	all, err := f.registrations(ctx)
	for _, r := range all {
		more = append(more, r.name)
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(more))) {
		err = errors.Join(err, f.Register(ctx, name, v, register))
	}
	return err
}
