package sql

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/input"
	"github.com/tarn/tarn/internal/sql/engine"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/storage"
)

// View implements engine.Catalog.
func (s *Session) View(name string) *syntax.CommonTable { return s.views[strings.ToLower(name)] }

// Names implements engine.Catalog.
func (s *Session) Names() []string {
	return slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(s.views)), maps.Keys(s.names))))
}

// locationOf returns the path or URL of a table that is not left to a catalog.
func (s *Session) locationOf(name *syntax.Table) (string, error) {
	switch {
	case name.Kind != syntax.Named:
		return name.Text, nil
	case s.View(name.Text) != nil:
		return "", errs.New(errs.ErrInvalid, "%s is a view, and this needs a table", name.Text)
	}
	return s.names[strings.ToLower(name.Text)], nil
}

// tableOptions leave half of a memory limit to the engine.
func (s *Session) tableOptions() *tarn.Options {
	o := s.options
	if o.MemoryLimit > 0 {
		o.MemoryLimit = max(o.MemoryLimit/2, min(o.MemoryLimit, env.LeastMemory))
	}
	return &o
}

func (s *Session) open(location string) (table *tarn.Table, err error) {
	key := env.Identity(location)
	if s.handles[key] == nil {
		if table, err = tarn.NewTable(location, s.tableOptions()); err != nil {
			return nil, err
		}
		s.handles[key] = table
	}
	return s.handles[key], nil
}

// handle returns that of a table that need not exist, unless it is in a catalog.
func (st *statement) handle(name *syntax.Table) (*tarn.Table, error) {
	if st.isListed(name) {
		return st.listedTable(name)
	}
	location, err := st.locationOf(name)
	if err != nil {
		return nil, err
	}
	return st.open(location)
}

func (st *statement) current(table *tarn.Table) (_ *tarn.Snapshot, err error) {
	if st.latest[table] != nil {
		return st.latest[table], nil
	}
	for other, seen := range st.latest {
		if seen != nil && identityOf(other) == identityOf(table) {
			st.latest[table], err = table.AtVersion(st.ctx, seen.Version())
			return st.latest[table], err
		}
	}
	st.latest[table], err = table.Latest(st.ctx)
	return st.latest[table], err
}

// target returns a table that must exist, with the version that its name asks for.
func (st *statement) target(name *syntax.Table) (*tarn.Table, *tarn.Snapshot, error) {
	table, snapshot, err := st.resolve(name, st.Script)
	return table, snapshot, expr.Placed(err, st.Script, name.At)
}

func (st *statement) resolve(name *syntax.Table, script string) (table *tarn.Table, snapshot *tarn.Snapshot, err error) {
	if table, err = st.handle(name); err != nil {
		return nil, nil, err
	}
	var v types.Value
	switch {
	case name.Version != nil:
		if v, err = engine.Constant(name.Version, types.Long, script, st.env); err == nil {
			snapshot, err = table.AtVersion(st.ctx, v.Int)
		}
	case name.Time != nil:
		if v, err = engine.Constant(name.Time, types.Timestamp, script, st.env); err == nil {
			snapshot, err = table.AtTime(st.ctx, time.UnixMicro(v.Int))
		}
	default:
		snapshot, err = st.current(table)
	}
	if errors.Is(err, errs.ErrNotFound) && name.Kind != syntax.Named {
		err = withNearPath(err, name.Text)
	}
	return table, snapshot, err
}

// withNearPath suggests a neighbour of a path that does not exist.
func withNearPath(err error, path string) error {
	folder, name := filepath.Split(path)
	entries, _ := os.ReadDir(cmp.Or(folder, ".")) // without them there is just no hint
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if near := errs.Nearest(name, names); near != "" && !slices.Contains(names, name) {
		return errs.New(errs.ErrNotFound, "%w; did you mean %q?", err, folder+near)
	}
	return err
}

// writable returns the handle by which to change a table. If the statement has read its rows, they must not change meanwhile.
func (st *statement) writable(table *tarn.Table) *tarn.Table {
	if !st.read[identityOf(table)] || st.latest[table] == nil {
		return table
	}
	st.repeatable = true
	return st.latest[table].Pinned()
}

func (st *statement) onlyReads() bool {
	body := st.Body
	if explain, is := body.(*syntax.Explain); is {
		body = explain.Body
	}
	_, isQuery := body.(*syntax.Query)
	return isQuery
}

func (st *statement) isFile(name *syntax.Table) bool {
	if name.Kind != syntax.Quoted || name.Version != nil || name.Time != nil {
		return name.Kind == syntax.Parquet
	}
	if !storage.IsRemote(name.Text) {
		return !input.IsTable(env.Identity(name.Text))
	}
	isTable, _ := input.IsRemoteTable(st.ctx, name.Text) // reading it as a file meets the same error
	return !isTable
}

// Table implements engine.Catalog.
func (st *statement) Table(name *syntax.Table, script string) (_ *engine.Table, err error) {
	if st.sources[name] != nil {
		return st.sources[name], nil
	}
	if st.isFile(name) {
		return st.file(name, nil)
	}
	table, snapshot, err := st.resolve(name, script)
	if err == nil {
		if name.Version == nil && name.Time == nil {
			st.read[identityOf(table)] = true
		}
		st.sources[name] = deltaTable(st.ctx, labelOf(table), snapshot, st.onlyReads())
		st.sources[name].Name, st.sources[name].Remote = nameOf(table), st.remoteTable(table, snapshot, name.Version != nil || name.Time != nil)
	}
	return st.sources[name], err
}

// file reads text as the types of a destination's columns, if one is given.
func (st *statement) file(name *syntax.Table, destination *types.Type) (*engine.Table, error) {
	if name.Version != nil || name.Time != nil || name.Text == "-" {
		return nil, errs.New(errs.ErrInvalid, "only a file can be read here, and it has no versions")
	}
	key := [3]any{name.Kind, name.Text, destination}
	if st.sources[key] != nil {
		return st.sources[key], nil
	}
	o := input.Options{Settings: st.Files, Table: destination, Updates: destination != nil, Zone: st.Zone(), Threads: st.options.Threads, Memory: cmp.Or(st.tableOptions().MemoryLimit, env.DefaultMemory)}
	if o.Warn = func(warning string) { st.warnings = append(st.warnings, warning) }; name.Kind == syntax.Parquet {
		o.Format = "parquet"
	}
	if st.spark != nil {
		o.SampleAbove = st.spark.UploadLimit
	}
	in, err := input.Open(st.ctx, []string{name.Text}, o)
	if errors.Is(err, errs.ErrNotFound) {
		err = withNearPath(err, name.Text)
	}
	if err != nil {
		return nil, err
	}
	const guessedRowBytes = 50
	st.closers, st.sources[key] = append(st.closers, in.Close), engine.Streamed(in.Stream, in.Bytes/guessedRowBytes+1, "")
	st.sources[key].Remote = st.remoteFile(in)
	return st.sources[key], nil
}
