package iceberg

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/tarn/tarn/internal/iceberg/format"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

// changes are the Delta files that may differ from the last snapshot's.
type changes struct {
	// files are by their keys, and nil for one that is gone.
	files map[string]*protocol.Add
	// whole says that they are all the live ones, so that any other is gone.
	whole bool
	// onlyNew says that the last snapshot has none of them, and rearranges that they hold the same rows as it.
	onlyNew, rearranges bool
}

// A copy's files and a vector's are named after what they were made from, so that the manifests are all the state there is.
func digest(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }

func stem(file *protocol.Add) string {
	key := file.Key()
	return ownPrefix + digest(key.Path) + "-" + digest(key.DeletionVector) + "-"
}

// keyOf takes a path in the log.
func (r *revision) keyOf(logged string) string {
	if r.CopyTo == nil {
		return urlOf(r.Metadata, logged)
	}
	name, _ := protocol.ResolvePath(logged)
	return digest(name)
}

// keyOfEntry returns that of the Delta file which an entry was made for.
func (r *revision) keyOfEntry(f *format.File) string {
	switch {
	case f.DataFile != nil:
		return *f.DataFile
	case r.CopyTo == nil:
		return f.Path
	}
	key, _, _ := strings.Cut(strings.TrimPrefix(path.Base(f.Path), ownPrefix), "-")
	return key
}

// stillShows reports whether an entry is right for its Delta file as that is now.
func (r *revision) stillShows(f *format.File, file *protocol.Add) bool {
	return r.CopyTo == nil && f.Content == format.Data || strings.HasPrefix(path.Base(f.Path), stem(file))
}

func (r *revision) findChanges(ctx context.Context, listed []format.Manifest) (c changes, err error) {
	c.files = map[string]*protocol.Add{}
	// A file may hold a column that the table has only now, or again, so with another schema each is looked at.
	if r.base != nil && r.base.SchemaID == r.SchemaID && r.continues(ctx, r.base) {
		if c, err = r.loggedChanges(ctx, listed); !errors.Is(err, storage.ErrNotFound) {
			return c, err
		}
	}
	files, err := r.delta.Files(ctx)
	c = changes{files: make(map[string]*protocol.Add, len(files)), whole: true}
	for _, file := range files {
		c.files[r.keyOf(file.Path)] = file
	}
	return c, err
}

func (r *revision) loggedChanges(ctx context.Context, listed []format.Manifest) (changes, error) {
	c := changes{files: map[string]*protocol.Add{}, onlyNew: true, rearranges: true}
	commits, err := r.Log.CommitsFrom(ctx, r.base.DeltaVersion()+1, r.delta)
	for _, commit := range commits {
		// A commit may remove a file with one vector and add it with another, in either order.
		for _, action := range commit.Actions {
			if gone := action.Remove; gone != nil {
				key := r.keyOf(gone.Path)
				if newer := c.files[key]; newer == nil || newer.Key() == gone.Key() {
					c.files[key] = nil
				}
				c.onlyNew, c.rearranges = false, c.rearranges && !gone.DataChange
			}
		}
		for _, action := range commit.Actions {
			if file := action.Add; file != nil {
				c.files[r.keyOf(file.Path)], c.rearranges = file, c.rearranges && !file.DataChange
			}
		}
	}
	if c.onlyNew && len(c.files) > 0 { // a file can be added again, and only the count tells
		totals, known := r.delta.Totals(ctx)
		c.onlyNew = known && totals.Files == int64(countFiles(listed, format.Data)+len(c.files))
	}
	return c, err
}

func countFiles(listed []format.Manifest, content int32) (files int) {
	for _, m := range listed {
		if m.Content == content {
			files += m.Files()
		}
	}
	return files
}
