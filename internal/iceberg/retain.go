package iceberg

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/iceberg/format"
	"github.com/tarn/tarn/storage"
)

// Spare takes the files that a vacuum would delete. It returns those that Iceberg does not need either, and Iceberg's
// own that it has not needed since a cutoff. Unless it is a dry run, it expires the snapshots from before that.
//
// A file is in an unbroken run of snapshots. So one that any has had since the cutoff is younger than that, or is in the
// snapshot that was current then. What a catalog has been given is kept too.
func (f Folder) Spare(ctx context.Context, files []storage.Info, cutoff time.Time, dryRun bool) (unneeded []storage.Info, err error) {
	err = untilPublished(func() error {
		own, err := f.Store.List(ctx, metadataDir, "")
		slices.SortFunc(own, func(a, b storage.Info) int { return cmp.Compare(numberOf(a), numberOf(b)) })
		versions := slices.DeleteFunc(slices.Clone(own), func(file storage.Info) bool { return numberOf(file) == 0 })
		if unneeded = files; err != nil || len(versions) == 0 || !slices.ContainsFunc(own, isOwn) {
			return err
		}
		for len(versions) > 1 && !versions[1].ModTime.After(cutoff) {
			versions = versions[1:]
		}
		k, err := f.keep(ctx, versions)
		if err != nil {
			return f.unlessOvertaken(ctx, numberOf(versions[len(versions)-1]), err)
		}
		current, needed := k.current, k.names
		unneeded = slices.Clone(files)
		for _, file := range own {
			if number := numberOf(file); current.isOurs() && (number > 0 && number < k.floor || isOwn(file) && !file.ModTime.After(cutoff)) {
				file.Name = metadataDir + "/" + file.Name
				unneeded = append(unneeded, file)
			}
		}
		unneeded = slices.DeleteFunc(unneeded, func(file storage.Info) bool { return needed[file.Name] || needed["/"+path.Base(file.Name)] })
		if dryRun || len(unneeded) == 0 || !current.isOurs() {
			return nil
		}
		first := k.oldest.Current().Sequence
		current.SetSnapshots(slices.DeleteFunc(current.Snapshots, func(s format.Snapshot) bool { return s.Sequence < first }))
		return f.publish(ctx, &Version{current.Number + 1, current.Metadata})
	})
	return unneeded, err
}

func isOwn(file storage.Info) bool { return strings.HasPrefix(file.Name, ownPrefix) }

// kept is what stays of an Iceberg table.
type kept struct {
	oldest, current *Version
	// floor is the first version whose file stays. None after it goes, since a gap would let a slow sync fork the table.
	floor int64
	// names are of the files that stay, with a slash and its base name for any that is elsewhere.
	names map[string]bool
}

// keep takes the versions since a cutoff, oldest first. It keeps the last, the first that is whole, and the registered ones.
func (f Folder) keep(ctx context.Context, versions []storage.Info) (k kept, err error) {
	k.floor, k.names = numberOf(versions[len(versions)-1]), map[string]bool{}
	if k.current, err = f.need(ctx, k.floor, k.names); err != nil {
		return k, err
	}
	registered, err := f.registrations(ctx)
	for i := 0; err == nil && i < len(registered); i++ {
		k.floor = min(k.floor, registered[i].number)
		_, err = f.need(ctx, registered[i].number, k.names)
	}
	if err != nil {
		return k, err
	}
	for _, file := range versions {
		names := maps.Clone(k.names)
		if k.oldest, err = f.need(ctx, numberOf(file), names); !errors.Is(err, errs.ErrCorrupt) { // or else an earlier vacuum has had its files
			k.floor, k.names = min(k.floor, numberOf(file)), names
			break
		}
	}
	return k, err
}

// need reads a version, and adds its current files to some names.
func (f Folder) need(ctx context.Context, number int64, names map[string]bool) (*Version, error) {
	v, err := f.version(ctx, number)
	if errors.Is(err, storage.ErrNotFound) {
		return nil, damaged(versionName(number), err)
	}
	if err != nil {
		return nil, err
	}
	return v, f.addNames(ctx, v, names)
}

func (f Folder) addNames(ctx context.Context, v *Version, names map[string]bool) error {
	isNew := func(url string) bool {
		name, within := strings.CutPrefix(url, v.Location+"/")
		if !within || path.Clean(name) != name { // it may be here all the same, by another spelling
			name = "/" + path.Base(url)
		}
		known := names[name]
		names[name] = true
		return !known
	}
	if isNew(v.URL()); !isNew(v.Current().ManifestList) {
		return nil
	}
	manifests, err := f.manifests(ctx, v.Metadata)
	for i := 0; err == nil && i < len(manifests); i++ {
		var entries []format.Entry
		if isNew(manifests[i].Path) {
			entries, err = f.entries(ctx, v.Metadata, &manifests[i])
		}
		for _, e := range entries {
			isNew(e.File.Path)
		}
	}
	return err
}

// sweepCopy does for a copy what a vacuum does for a table that shares its files.
func (f Folder) sweepCopy(ctx context.Context, cutoff time.Time) error {
	files, err := f.Store.List(ctx, dataDir, ownPrefix)
	files = slices.DeleteFunc(files, func(file storage.Info) bool { return !isOwn(file) || file.ModTime.After(cutoff) })
	for i := range files {
		files[i].Name = dataDir + "/" + files[i].Name
	}
	if err == nil {
		files, err = f.Spare(ctx, files, cutoff, false)
	}
	if err != nil || len(files) == 0 {
		return err
	}
	return f.Store.Delete(ctx, env.Names(files)...)
}
