package tarn

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/dml"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/iceberg"
	"github.com/tarn/tarn/internal/maintain"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/txn"
	"github.com/tarn/tarn/storage"
)

// Options apply to every operation on a [Table].
type Options struct {
	// Store holds the table's files. If it is set, the location only names the table, in errors and in shallow clones.
	Store storage.Store
	// MemoryLimit is the budget of one operation in bytes, 512 MiB by default and
	// at least 16 MiB. Beyond it, rows that are being partitioned, joined or sorted spill to disk.
	MemoryLimit int64
	// Threads is how many cores the table's operations share. The default is all.
	Threads int
	// TimeZone is the zone of timestamps that name none, and of their dates. The default is UTC.
	TimeZone *time.Location
	// TempDir is where rows spill. The default is the system's temporary directory.
	TempDir string
}

// orDefault turns nil options into zero ones.
func orDefault[T any](options *T) *T {
	if options == nil {
		return new(T)
	}
	return options
}

// Table is a handle on a table. It is safe for concurrent use and needs no
// closing. Every operation first catches up with other writers, which costs
// only their new commits, so keep a handle rather than opening one each time.
type Table struct {
	location string
	dml      dml.Table
	maintain maintain.Table
}

// NewTable returns a handle without looking at the location, which is a path or a URL.
// One of a remote store needs its package to be imported, such as storage/s3. The table need not exist: the first write creates it.
func NewTable(location string, options *Options) (*Table, error) {
	o, t := orDefault(options), &Table{location: location}
	e := &env.Env{
		Store: o.Store, Pool: parallel.NewPool(o.Threads), Memory: cmp.Or(o.MemoryLimit, env.DefaultMemory),
		TempDir: o.TempDir, Zone: cmp.Or(o.TimeZone, time.UTC),
	}
	if e.Memory < env.LeastMemory {
		return nil, t.fail("open", errs.New(errs.ErrInvalid, "a memory limit of %d bytes is below the least, 16 MiB", e.Memory))
	}
	if err := e.Locate(location); err != nil {
		return nil, t.fail("open", err)
	}
	log := deltalog.New(e)
	hooks := []txn.Hook{txn.Checkpoints(log), iceberg.Pair{Env: e, Log: log}.Hook}
	t.maintain = maintain.Table{Env: e, Log: log, Hooks: hooks}
	t.dml = dml.Table{Env: e, Log: log, Hooks: append(slices.Clip(hooks), t.maintain.AutoCompact)}
	return t, nil
}

// Open is [NewTable] for a table that must exist. It fails with [ErrNotFound] otherwise.
func Open(ctx context.Context, location string, options *Options) (*Table, error) {
	t, err := NewTable(location, options)
	if err != nil {
		return nil, err
	}
	if _, err := t.Latest(ctx); err != nil {
		return nil, err
	}
	return t, nil
}

// Location returns what the handle was made with.
func (t *Table) Location() string { return t.location }

func (t *Table) snapshot(s *deltalog.Snapshot, err error) (*Snapshot, error) {
	if err != nil {
		return nil, t.fail("open", err)
	}
	return &Snapshot{table: t, log: s}, nil
}

// Latest returns the newest version.
func (t *Table) Latest(ctx context.Context) (*Snapshot, error) {
	return t.snapshot(t.dml.Log.Latest(ctx))
}

// AtVersion returns a version. It fails with [ErrNotFound] if there is none such, or its log has been cleaned up.
func (t *Table) AtVersion(ctx context.Context, version int64) (*Snapshot, error) {
	return t.snapshot(t.dml.Log.At(ctx, version))
}

// AtTime returns the version that was the newest at a time, by the times that
// [Table.History] shows. It fails with [ErrNotFound] for a time in the future,
// or before the earliest version that can be read.
func (t *Table) AtTime(ctx context.Context, at time.Time) (*Snapshot, error) {
	version, err := t.dml.Log.VersionAt(ctx, at)
	if err != nil {
		return nil, t.fail("open", err)
	}
	return t.AtVersion(ctx, version)
}

// Commit is one entry of a table's history. Its text is whatever the engine that made it recorded.
type Commit struct {
	Version    int64
	Time       time.Time
	Operation  string
	Parameters map[string]string
	Metrics    map[string]string
	Engine     string
}

// History returns the commits that are still in the log, newest first. A positive limit caps their number.
func (t *Table) History(ctx context.Context, limit int) ([]Commit, error) {
	entries, err := t.dml.Log.History(ctx, limit)
	if err != nil {
		return nil, t.fail("history", err)
	}
	commits := make([]Commit, len(entries))
	for i, e := range entries {
		commits[i] = Commit{e.Version, e.Time, e.Info.Operation, e.Info.OperationParameters, e.Info.OperationMetrics, e.Info.EngineInfo}
	}
	return commits, nil
}
