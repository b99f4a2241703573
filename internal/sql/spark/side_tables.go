package spark

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/dml"
	"github.com/tarn/tarn/internal/dv"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/sparksql"
	"github.com/tarn/tarn/internal/sql/spark/connect"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/storage"
)

// newSideTable writes the log of a table that lasts for one piece of work, in a folder within another. It is like a table, and has some files.
func newSideTable(ctx context.Context, within *env.Env, folder string, like *protocol.Definition, files []*protocol.Add) (*env.Env, error) {
	side := &env.Env{Pool: parallel.NewPool(1), Memory: within.Memory, Zone: within.Zone}
	clone, err := like.Cloned()
	if err = cmp.Or(err, side.Locate(cmp.Or(within.Root, within.URL)+"/"+folder)); err != nil {
		return nil, err
	}
	metadata, now := *clone.Metadata, time.Now().UnixMilli()
	metadata.Configuration = maps.Clone(metadata.Configuration)
	metadata.Configuration[protocol.AutoCompactKey] = "false"
	delete(metadata.Configuration, "delta.universalFormat.enabledFormats")
	actions := []protocol.Action{{CommitInfo: &protocol.CommitInfo{InCommitTimestamp: &now, Timestamp: now}}, {Protocol: clone.Protocol}, {Metadata: &metadata}}
	for _, file := range files {
		actions = append(actions, protocol.Action{Add: file})
	}
	commit, err := protocol.EncodeCommit(actions)
	if err != nil {
		return nil, err
	}
	return side, side.Store.PutIfAbsent(ctx, deltalog.CommitName(0), commit)
}

// deleteWhere deletes some files of a folder that only Tarn writes to, and the local folders that it leaves empty.
func deleteWhere(ctx context.Context, e *env.Env, unwanted func(storage.Info) bool) error {
	var names []string
	err := e.Store.Walk(ctx, func(file storage.Info) error {
		if unwanted(file) {
			names = append(names, file.Name)
		}
		return nil
	})
	if err == nil {
		err = e.Store.Delete(ctx, names...)
	}
	for _, name := range names {
		for folder := filepath.Join(e.Root, name, ".."); e.Root != "" && strings.HasPrefix(folder, e.Root) && os.Remove(folder) == nil; {
			folder = filepath.Dir(folder)
		}
	}
	return err
}

// Excerpt returns a view of some files of a table, which Spark has no other way to choose.
// Their list is kept in a folder until the session ends, or for a day if Tarn is killed.
func (s *Session) Excerpt(ctx context.Context, folder, table *env.Env, d *protocol.Definition, files []*protocol.Add) (string, error) {
	absolute := func(logged string) string {
		if name, isAbsolute := protocol.ResolvePath(logged); !isAbsolute {
			logged = table.Absolute(name)
		}
		if storage.IsRemote(logged) {
			return hadoopPath(logged)
		}
		return logged
	}
	var linked []*protocol.Add
	for _, file := range files {
		link := &protocol.Add{Path: absolute(file.Path), PartitionValues: file.PartitionValues, Size: file.Size, ModificationTime: file.ModificationTime, RowTracking: file.RowTracking}
		if link.DeletionVector = file.DeletionVector; file.DeletionVector != nil {
			stored, err := dv.Path(file.DeletionVector)
			if link.Stats = new(protocol.EncodeStats(file.Rows(), nil)); err != nil {
				return "", err
			} else if stored != "" {
				link.DeletionVector = dv.At(file.DeletionVector, absolute(stored))
			}
		}
		linked = append(linked, link)
	}
	name := uuid.NewString()
	s.cleanUps = append(s.cleanUps, func(ctx context.Context) {
		_ = deleteWhere(ctx, folder, func(file storage.Info) bool { // a later batch tries again
			return strings.HasPrefix(file.Name, name) || time.Since(file.ModTime) > 24*time.Hour
		})
	})
	side, err := newSideTable(ctx, folder, name, d, linked)
	if err != nil {
		return "", err
	}
	return s.View(ctx, "source", "SELECT * FROM "+At(side, 0))
}

// Redefine makes a write whose rows are those of a view. Spark cannot change a table's whole definition
// together with its rows, so it fills a new table within the folder, whose files the write then commits.
func (s *Session) Redefine(ctx context.Context, t dml.Table, w dml.Write, rows View) (dml.Result, error) {
	w.Filled = func(d *protocol.Definition) (files []*protocol.Add, err error) {
		folder := "staged-" + uuid.NewString()
		side, err := newSideTable(ctx, t.Env, folder, d, nil)
		if err != nil {
			return nil, err
		}
		var filled *deltalog.Snapshot
		if err = s.execute(ctx, connect.Command(Insert(side, d.Schema, false, rows)), nil); err == nil {
			filled, err = deltalog.New(side).Latest(ctx)
		}
		if err == nil {
			files, err = filled.Files(ctx)
		}
		for _, file := range files {
			file.Path, file.DataChange, file.RowTracking = folder+"/"+file.Path, true, protocol.RowTracking{}
		}
		failed := err != nil
		return files, cmp.Or(err, deleteWhere(context.WithoutCancel(ctx), side, func(file storage.Info) bool { return failed || strings.HasPrefix(file.Name, "_delta_log/") }))
	}
	return WithoutHooks(t).Write(ctx, w)
}

// Insert returns the statement that adds a view's rows to a table, or puts them in the place of all others.
func Insert(table *env.Env, schema *types.Type, replaces bool, rows View) string {
	verb, names := map[bool]string{false: "INTO ", true: "OVERWRITE "}[replaces], rows.Schema.Names()
	values := sparksql.Fields("", names)
	for i, name := range names {
		if c := schema.Index(name); c >= 0 && schema.Fields[c].Type.HasLengths() {
			values[i] = sparksql.StoreRow("", rows.Schema, schema.Select([]int{c}))[0]
		}
	}
	return "INSERT " + verb + NameOf(table) + " (" + sparksql.Names(names) + ")\nSELECT " + sparksql.As(values, names) + " FROM " + rows.Name
}

// WithoutHooks returns a table whose commits set off no compaction, which would read its rows here.
func WithoutHooks(t dml.Table) dml.Table {
	t.Hooks = nil
	return t
}
