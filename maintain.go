package tarn

import (
	"context"
	"time"

	"github.com/tarn/tarn/internal/dml"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/maintain"
	"github.com/tarn/tarn/storage"
)

func (t *Table) maintained(op string, r maintain.Result, err error) (*Result, error) {
	return t.result(op, dml.Result{
		Outcome: r.Outcome, RowsInserted: r.RowsInserted, RowsDeleted: r.RowsDeleted, RowsCopied: r.RowsCopied,
		FilesAdded: r.FilesAdded, FilesRemoved: r.FilesRemoved, BytesWritten: r.BytesWritten,
	}, err)
}

// OptimizeOptions control [Table.Optimize].
type OptimizeOptions struct {
	// Where is a Spark SQL condition on partition columns, and Args are the values of its ? markers.
	Where string
	Args  []any
	// ZOrderBy arranges rows so that a condition on any of these columns skips most files. A clustered table has its own.
	ZOrderBy []string
	// TargetSize is the bytes at which a file ends. The default is the table's delta.targetFileSize.
	TargetSize int64
	// Full orders all the rows again, rather than only those that are new.
	Full bool
	// PurgeOnly rewrites only the files that have a deletion vector.
	PurgeOnly bool
}

// Optimize merges small files, purges deletion vectors, and orders rows by ZOrderBy or the table's clustering
// columns. It changes no row, adds nothing to the change feed, and does nothing if it is run again.
//
// Long work is committed in steps, which stand even if a later one fails. The result has the last version.
func (t *Table) Optimize(ctx context.Context, options *OptimizeOptions) (*Result, error) {
	result, err := t.maintain.Optimize(ctx, maintain.Optimize(*orDefault(options)))
	return t.maintained("optimize", result, err)
}

// VacuumOptions control [Table.Vacuum].
type VacuumOptions struct {
	// Retain is how far back versions stay readable. The default is the table's delta.deletedFileRetentionDuration.
	Retain *time.Duration
	// Force allows a Retain below the table's, which is otherwise [ErrInvalid].
	Force bool
	// DryRun only reports what would be deleted.
	DryRun bool
}

// VacuumResult is what a vacuum deleted, or would.
type VacuumResult struct {
	// Version is the one that announces the vacuum or, if it made none, the table's.
	Version   int64
	Committed bool
	// Files are data, deletion vector and change files, and LogFiles the expired part of the log. Both are relative to the table.
	Files, LogFiles []string
	// Bytes is the size of them all.
	Bytes    int64
	Warnings []string
}

// Vacuum deletes the files that no version within the retention needs, and those of failed writes that are as old.
// It also cleans up the log by delta.logRetentionDuration. It deletes nothing outside the table's folder.
func (t *Table) Vacuum(ctx context.Context, options *VacuumOptions) (*VacuumResult, error) {
	v, err := t.maintain.Vacuum(ctx, maintain.Vacuum(*orDefault(options)))
	if err != nil {
		return nil, t.fail("vacuum", err)
	}
	result := &VacuumResult{Version: v.Version, Committed: v.Committed, Warnings: v.Warnings}
	names := func(files []storage.Info) (names []string) {
		for _, file := range files {
			names, result.Bytes = append(names, file.Name), result.Bytes+file.Size
		}
		return names
	}
	result.Files, result.LogFiles = names(v.Files), names(v.LogFiles)
	return result, nil
}

// Restore commits a new version with the rows, columns, constraints and properties of an earlier one. It writes no data.
// The protocol is never lowered, and no identity value or row id is handed out twice. If a file of that version
// has been vacuumed, it fails with [ErrNotFound].
func (t *Table) Restore(ctx context.Context, version int64) (*Result, error) {
	result, err := t.maintain.Restore(ctx, version)
	return t.maintained("restore", result, err)
}

// Checkpoint writes a checkpoint of the newest version, which it returns, unless that has one. It then cleans up the log.
// Commits do both by themselves, at the table's delta.checkpointInterval.
func (t *Table) Checkpoint(ctx context.Context) (int64, error) {
	version, err := t.maintain.Checkpoint(ctx)
	return version, t.fail("checkpoint", err)
}

// DropFeature takes a feature out of the protocol, so that readers that lack it can open the table again, though not its
// older versions. Only deletionVectors can be dropped, which rewrites the files that have one. It takes several commits.
func (t *Table) DropFeature(ctx context.Context, feature string) (*Result, error) {
	result, err := t.maintain.DropFeature(ctx, feature)
	return t.maintained("drop feature", result, err)
}

// ConvertOptions control [Table.Convert].
type ConvertOptions struct {
	// PartitionBy gives the types of the columns that name the folders, in Spark's DDL: "year INT, region STRING".
	PartitionBy string
	Properties  map[string]string
}

// Convert makes a table of the Parquet files at the handle's location, by writing a log beside them.
// It fails with [ErrExists] if there is a table already.
func (t *Table) Convert(ctx context.Context, options *ConvertOptions) (*Result, error) {
	o := orDefault(options)
	result, err := t.maintain.Convert(ctx, o.PartitionBy, o.Properties)
	return t.maintained("convert", result, err)
}

// CloneOptions control [Snapshot.Clone].
type CloneOptions struct {
	// Shallow makes the clone name the source's files rather than copy them. A vacuum of the source can then break it.
	Shallow bool
	// Replace lets the clone become the next version of a table that is there, unless either tracks rows.
	Replace bool
	// Properties are set on top of the source's.
	Properties map[string]string
}

// Clone makes a new table with this version's rows, columns and properties, and a history of its own.
// It fails with [ErrExists] if the target is a table already.
func (s *Snapshot) Clone(ctx context.Context, target *Table, options *CloneOptions) (*Result, error) {
	if target == nil {
		return nil, s.table.fail("clone", errs.New(errs.ErrInvalid, "there is no target"))
	}
	result, err := target.maintain.Clone(ctx, s.table.maintain.Env, s.log, s.table.location, maintain.Clone(*orDefault(options)))
	return target.maintained("clone to", result, err)
}
