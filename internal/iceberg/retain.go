package iceberg

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/env"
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
		kept, needed, err := f.needs(ctx, numberOf(versions[0]), numberOf(versions[len(versions)-1]))
		if err != nil {
			return err
		}
		oldest, current := kept[0], kept[1]
		unneeded = slices.Clone(files)
		for _, file := range own {
			if number := numberOf(file); current.isOurs() && (number > 0 && number < oldest.Number || isOwn(file) && !file.ModTime.After(cutoff)) {
				file.Name = metadataDir + "/" + file.Name
				unneeded = append(unneeded, file)
			}
		}
		unneeded = slices.DeleteFunc(unneeded, func(file storage.Info) bool { return needed[file.Name] || needed["/"+path.Base(file.Name)] })
		if dryRun || len(unneeded) == 0 || !current.isOurs() {
			return nil
		}
		first := oldest.Current().Sequence
		current.SetSnapshots(slices.DeleteFunc(current.Snapshots, func(s format.Snapshot) bool { return s.Sequence < first }))
		return f.publish(ctx, &Version{current.Number + 1, current.Metadata})
	})
	return unneeded, err
}

func isOwn(file storage.Info) bool { return strings.HasPrefix(file.Name, ownPrefix) }

// needs reads some versions, and then the registered ones. It names their current files, and by a slash and its base name any that is elsewhere.
func (f Folder) needs(ctx context.Context, numbers ...int64) (versions []*Version, names map[string]bool, err error) {
	registered, err := f.registrations(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, r := range registered {
		numbers = append(numbers, r.number)
	}
	names = map[string]bool{}
	for _, number := range numbers {
		v, err := f.version(ctx, number)
		if errors.Is(err, storage.ErrNotFound) {
			err = damaged(versionName(number), err)
		} else if err == nil {
			err = f.addNames(ctx, v, names)
		}
		if err != nil {
			return nil, nil, err
		}
		versions = append(versions, v)
	}
	return versions, names, nil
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
