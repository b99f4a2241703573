package maintain

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/dv"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/fetch"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/txn"
	"github.com/tarn/tarn/internal/write"
)

// Clone describes a CLONE.
type Clone struct {
	Shallow, Replace bool
	Properties       map[string]string
}

// copiesAtOnce, across a network, each hold a part of an upload and the bytes that are read ahead.
const copiesAtOnce = 8

// Clone makes a table of a version of another. A shallow one names that table's files, and a deep one has copies.
func (t Table) Clone(ctx context.Context, from *env.Env, source *deltalog.Snapshot, location string, spec Clone) (r Result, err error) {
	if own, _ := protocol.ResolvePath(t.Env.Absolute("file")); spec.Shallow && t.Env.Entry != nil && !t.Env.MayName(own) {
		return r, errs.New(errs.ErrUnsupported, "its catalog keeps this table to the files of its own folder, so it cannot be a shallow clone; make a deep one, or clone to a path")
	}
	if root, _ := protocol.ResolvePath(from.Absolute("file")); spec.Shallow && !t.Env.MayName(root) {
		return r, errs.New(errs.ErrUnsupported, "a shallow clone must be a local table, or in a store of its source's kind, and both must be opened by their locations")
	}
	change, err := t.beginClone(ctx, source, spec)
	if err != nil {
		return r, err
	}
	change.Parameters = map[string]string{"source": env.Redact(location), "sourceVersion": fmt.Sprint(source.Version), "isShallow": fmt.Sprint(spec.Shallow)}
	files, err := source.Files(ctx)
	if err != nil {
		return r, err
	}
	c := &cloner{Table: t, source: Table{Env: from}}
	defer func() {
		if !mayStand(r.Outcome, err) {
			t.Env.DeleteLeftovers(ctx, c.created)
		}
	}()
	change.Adds = make([]*protocol.Add, len(files))
	width := t.Env.Pool.Size()
	if from.Remote || t.Env.Remote {
		if width = copiesAtOnce; spec.Shallow {
			width = env.Requests
		}
	}
	err = parallel.NewPool(width).Each(len(files), func(i int) error {
		file := *files[i]
		file.DataChange, file.DefaultRowCommitVersion, change.Adds[i] = true, nil, &file
		take := c.copy
		if spec.Shallow {
			take = c.link
		}
		err := c.source.ensureCounted(ctx, source.Definition, &file)
		if err == nil {
			err = take(ctx, &file)
		}
		if err != nil {
			return fmt.Errorf("the source's file %s: %w", files[i].Key().Path, err)
		}
		return nil
	})
	if err != nil {
		return r, err
	}
	change.Metrics = metrics(map[string]int64{"sourceNumOfFiles": int64(len(files)), "sourceTableSize": sizeOf(files), "copiedFilesSize": c.bytes})
	change.Adds, change.Removes = without(change.Adds, change.Reads.Files), without(change.Reads.Files, change.Adds)
	r = restoreCounts(change)
	r.BytesWritten = c.bytes
	r.Outcome, err = change.Commit(ctx)
	return r, err
}

// beginClone returns the change with its definition, having read all the files that it replaces.
func (t Table) beginClone(ctx context.Context, source *deltalog.Snapshot, spec Clone) (*txn.Txn, error) {
	old, err := t.writable(ctx)
	if errors.Is(err, deltalog.ErrNoTable) {
		old, err = nil, nil
	} else if old != nil && !spec.Replace {
		err = txn.ErrTableExists
	}
	if err = cmp.Or(source.CheckWrite(), err); err != nil {
		return nil, err
	}
	if old == nil {
		if spec.Properties, err = t.Env.NewProperties(ctx, spec.Properties); err != nil {
			return nil, err
		}
	}
	change := t.begin(old, "CLONE", nil)
	if change.Definition, err = clonedDefinition(source.Definition, spec.Properties); err != nil {
		return nil, err
	}
	if old == nil {
		for _, name := range source.Domains() {
			change.Domains = append(change.Domains, source.Domain(name))
		}
		clustering, err := source.Clustering()
		return change, cmp.Or(err, change.Definition.CheckClustering(clustering))
	}
	switch {
	case old.Metadata.ID == source.Metadata.ID:
		return nil, errs.New(errs.ErrInvalid, "a table cannot be a clone of itself; restore it instead")
	case old.AssignsRowIDs() || change.Definition.AssignsRowIDs():
		return nil, errs.New(errs.ErrUnsupported, "a clone cannot replace a table if either has row ids, since they would be used twice")
	}
	if change.Definition, err = old.Restoring(change.Definition); err == nil {
		change.Domains, err = restoredDomains(old, source, change.Definition)
	}
	if change.Reads.Covers = txn.Everything; err == nil {
		change.Reads.Files, err = old.Files(ctx)
	}
	return change, err
}

func clonedDefinition(source *protocol.Definition, properties map[string]string) (*protocol.Definition, error) {
	plain, err := source.Cloned()
	if err != nil || len(properties) == 0 {
		return plain, err
	}
	change := plain.Unchanged()
	change.Properties = properties
	table, _, err := plain.Apply(change)
	if err != nil {
		return nil, err
	}
	if added, _ := write.AddedConstraints(plain, table); len(added) > 0 {
		return nil, errs.New(errs.ErrInvalid, "a constraint concerns the rows that are there, so add it by altering the clone")
	}
	return table, nil
}

type cloner struct {
	Table
	source Table

	mu      sync.Mutex
	created []string
	bytes   int64
}

// link makes an entry name the source's file by its absolute path.
func (c *cloner) link(ctx context.Context, file *protocol.Add) error {
	if missing, err := c.source.firstMissing(ctx, nil, file.Path, file.DeletionVector); err != nil || missing != "" {
		return cmp.Or(err, env.ErrFileMissing)
	}
	paths, err := pathsOf(file.Path, file.DeletionVector)
	for i, logged := range paths {
		if name, absolute := protocol.ResolvePath(logged); !absolute {
			paths[i] = c.source.Env.Absolute(name)
		}
	}
	if file.Path = paths[0]; len(paths) > 1 {
		file.DeletionVector = dv.At(file.DeletionVector, paths[1])
	}
	return err
}

// copy makes an entry name copies of the source's file and of its deletion vector. They get
// new names, so that they can replace nothing, and so that a failure can delete nothing of another's.
func (c *cloner) copy(ctx context.Context, file *protocol.Add) error {
	object, err := c.source.Env.Open(ctx, file.Path, file.Size)
	if err != nil {
		return err
	}
	defer object.Close()
	if size := object.Info().Size; size != file.Size {
		return errs.New(errs.ErrCorrupt, "it has %d bytes, but the log says %d", size, file.Size)
	}
	name := "part-" + uuid.NewString() + ".parquet"
	for _, column := range slices.Backward(slices.Sorted(maps.Keys(file.PartitionValues))) {
		name = protocol.PartitionFolder(column, file.PartitionValues[column]) + "/" + name
	}
	content := io.ReaderAt(object)
	if object.FetchLimit > 0 {
		ahead := fetch.NewStream(object, file.Size, object.FetchLimit/copiesAtOnce)
		defer ahead.Close()
		content = ahead
	}
	if err := c.store(ctx, name, io.NewSectionReader(content, 0, file.Size)); err != nil {
		return err
	}
	if file.Path = protocol.EncodePath(name); file.DeletionVector == nil {
		return nil
	}
	deleted, err := dv.Load(ctx, c.source.Env.OpenVectors, file.DeletionVector, math.MaxInt64)
	var vectors dv.File
	if err == nil {
		file.DeletionVector, err = vectors.Add(deleted)
	}
	if err != nil {
		return err
	}
	return c.store(ctx, vectors.Name(), bytes.NewReader(vectors.Bytes()))
}

func (c *cloner) store(ctx context.Context, name string, content io.Reader) error {
	upload, err := c.Env.Store.Create(ctx, name)
	if err != nil {
		return err
	}
	size, err := io.CopyBuffer(upload, content, make([]byte, 256<<10))
	if err != nil {
		upload.Abort()
		return err
	}
	c.mu.Lock()
	c.created, c.bytes = append(c.created, name), c.bytes+size
	c.mu.Unlock()
	return upload.Commit()
}
