package iceberg

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/iceberg/format"
	"github.com/tarn/tarn/internal/progress"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/storage"
)

// A manifest has up to manifestFiles. Those with under half of that are merged when there are manySmall of them.
const manifestFiles, manySmall = 4096, 32

// revision is one attempt at the next version.
type revision struct {
	Pair
	Synced
	folder Folder
	delta  *deltalog.Snapshot
	// base is the version that it builds on, or nil.
	base *Version
	// earlier has its columns.
	earlier      map[int32]types.Field
	columns      *columns
	partitioning *format.Partitioning
	snapshot     format.Snapshot
	changes

	// mutex guards the rest, and Synced.
	mutex   sync.Mutex
	listed  []format.Manifest
	written []string
	// kept has the keys of the files that have their entry, by its content.
	kept [2]map[string]bool
}

func (r *revision) writeSnapshot(ctx context.Context) (err error) {
	var old []format.Manifest
	if r.base != nil {
		if old, err = r.folder.manifests(ctx, r.base.Metadata); err != nil {
			return err
		}
	}
	if r.changes, err = r.findChanges(ctx, old); err != nil {
		return err
	}
	hasVectors := r.delta.MarksRows()
	for _, file := range r.files {
		hasVectors = hasVectors || file != nil && file.DeletionVector != nil
	}
	if hasVectors && r.CopyTo == nil {
		r.FormatVersion = versionWithVectors
	}
	r.kept = [2]map[string]bool{{}, {}}
	if err := cmp.Or(r.carryOver(ctx, old), ctx.Err()); err != nil {
		return err
	}
	if err := r.addNew(ctx); err != nil {
		return err
	}
	// Newest first, as engines have them.
	slices.SortFunc(r.listed, func(a, b format.Manifest) int {
		return cmp.Or(cmp.Compare(b.Sequence, a.Sequence), cmp.Compare(a.Path, b.Path))
	})
	r.summarise()
	list, err := r.EncodeList(&r.snapshot, r.listed)
	if err == nil {
		r.snapshot.ManifestList, err = r.put(ctx, ownPrefix+"snap-"+uuid.NewString()+".avro", list)
	}
	return err
}

// put stores a file of metadata, and returns its URL.
func (r *revision) put(ctx context.Context, name string, data []byte) (string, error) {
	name = metadataDir + "/" + name
	r.note(name, int64(len(data)))
	return r.Location + "/" + name, storage.Put(ctx, r.folder.Store, name, data)
}

func (r *revision) note(name string, bytes int64) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.written, r.BytesWritten = append(r.written, name), r.BytesWritten+bytes
}

func (r *revision) list(m format.Manifest) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.listed = append(r.listed, m)
}

// writeManifests takes entries of one kind of content.
func (r *revision) writeManifests(ctx context.Context, entries []format.Entry) error {
	for some := range slices.Chunk(entries, manifestFiles) {
		m, data, err := r.EncodeManifest(&r.snapshot, r.partitioning, some)
		if err == nil {
			m.Path, err = r.put(ctx, ownPrefix+uuid.NewString()+".avro", data)
		}
		if err != nil {
			return err
		}
		r.list(m)
	}
	return nil
}

// carryOver keeps the manifests that hold no changed file, and writes the others anew.
func (r *revision) carryOver(ctx context.Context, old []format.Manifest) error {
	old = slices.DeleteFunc(old, func(m format.Manifest) bool { return m.Files() == 0 })
	var small [2]int
	for _, m := range old {
		if m.Files() < manifestFiles/2 {
			small[m.Content]++
		}
	}
	merged := make([][]format.Entry, len(old))
	err := r.folder.IO.Each(len(old), func(i int) error {
		m := &old[i]
		merges := m.Files() < manifestFiles/2 && small[m.Content] >= manySmall
		if r.onlyNew && !merges {
			r.list(*m)
			return nil
		}
		entries, err := r.folder.entries(ctx, r.base.Metadata, m)
		if err != nil {
			return err
		}
		changed, err := r.mark(ctx, entries)
		switch {
		case err != nil:
		case merges:
			merged[i] = entries
		case changed:
			err = r.writeManifests(ctx, entries)
		default:
			r.list(*m)
		}
		return err
	})
	all := slices.Concat(merged...)
	for _, content := range []int32{format.Data, format.Deletes} {
		if err == nil {
			err = r.writeManifests(ctx, slices.DeleteFunc(slices.Clone(all), func(e format.Entry) bool { return e.File.Content != content }))
		}
	}
	return err
}

// mark gives the entries of an earlier manifest their statuses, and reports whether any is deleted.
func (r *revision) mark(ctx context.Context, entries []format.Entry) (changed bool, err error) {
	for i := range entries {
		e := &entries[i]
		key := r.keyOfEntry(&e.File)
		file, touched := r.files[key]
		stays := !touched && !r.whole || file != nil && r.stillShows(&e.File, file)
		if stays && r.base.SchemaID != r.SchemaID && e.File.Content == format.Data {
			if stays, err = r.suitsSchema(ctx, file); err != nil {
				return false, err
			}
		}
		r.mutex.Lock()
		if e.Status = format.Existing; !stays {
			e.Status, e.SnapshotID, changed = format.Deleted, &r.snapshot.ID, true
		} else if touched {
			r.kept[e.File.Content][key] = true
		}
		r.mutex.Unlock()
	}
	return changed, nil
}

// addNew writes a manifest at a time. Files are in the order of their paths, so that a manifest has few partitions.
func (r *revision) addNew(ctx context.Context) error {
	var data, vectors []*protocol.Add
	var bytes int64
	for key, file := range r.files {
		if file != nil && !r.kept[format.Data][key] {
			data, bytes = append(data, file), bytes+file.Size
		}
		if file != nil && file.DeletionVector != nil && r.CopyTo == nil && !r.kept[format.Deletes][key] {
			vectors = append(vectors, file)
		}
	}
	task := progress.Begin(ctx, "Syncing", bytes)
	defer task.End()
	add := func(files []*protocol.Add, describe func(context.Context, *protocol.Add) (format.File, error)) error {
		slices.SortFunc(files, func(a, b *protocol.Add) int { return cmp.Compare(a.Path, b.Path) })
		for some := range slices.Chunk(files, manifestFiles) {
			entries := make([]format.Entry, len(some))
			err := r.workers().Each(len(some), func(i int) (err error) {
				file, err := describe(ctx, some[i])
				if err == nil {
					file.Partition, err = r.partitionOf(some[i])
				}
				if entries[i] = (format.Entry{Status: format.Added, SnapshotID: &r.snapshot.ID, File: file}); file.Content == format.Data {
					task.Add(some[i].Size)
				}
				return cmp.Or(ctx.Err(), inDataFile(some[i], err))
			})
			if err == nil {
				err = r.writeManifests(ctx, entries)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	if r.CopyTo != nil {
		return add(data, r.copyFile)
	}
	if err := add(data, r.describe); err != nil {
		return err
	}
	return add(vectors, r.convertVector)
}

func (r *revision) summarise() {
	counts := map[string]int64{VersionKey: r.delta.Version, "total-equality-deletes": 0}
	// For each kind of content: its files and its rows, and what becomes of them.
	names := [2][3]string{{"data-files", "records", "deleted-"}, {"delete-files", "position-deletes", "removed-"}}
	for _, kind := range names {
		counts["total-"+kind[0]], counts["total-"+kind[1]] = 0, 0
	}
	for _, m := range r.listed {
		files, rows, gone := names[m.Content][0], names[m.Content][1], names[m.Content][2]
		counts["total-"+files] += int64(m.Files())
		counts["total-"+rows] += m.Rows()
		if m.SnapshotID == r.snapshot.ID {
			counts["added-"+files] += int64(m.AddedFiles)
			counts["added-"+rows] += m.AddedRows
			counts[gone+files] += int64(m.DeletedFiles)
			counts[gone+rows] += m.DeletedRows
		}
	}
	r.FilesAdded, r.FilesRemoved, r.VectorsAdded = int(counts["added-data-files"]), int(counts["deleted-data-files"]), counts["added-delete-files"]
	operation := "overwrite"
	if counts["deleted-data-files"]+counts["added-delete-files"]+counts["removed-delete-files"] == 0 {
		operation = "append"
	} else if r.rearranges {
		operation = "replace"
	}
	r.snapshot.Summary = map[string]string{"operation": operation, "engine-name": "Tarn"}
	for name, count := range maps.All(counts) {
		r.snapshot.Summary[name] = fmt.Sprint(count)
	}
}
