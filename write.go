package tarn

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/dml"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// Mode says what a write does if the table exists. Every mode creates a missing one.
type Mode int

const (
	// ErrorIfExists fails with [ErrExists]. It is the default, as in Spark.
	ErrorIfExists = Mode(dml.ErrorIfExists)
	// Append adds the rows.
	Append = Mode(dml.Append)
	// Overwrite replaces the table's rows. Older versions keep theirs.
	Overwrite = Mode(dml.Overwrite)
	// Ignore leaves the table alone.
	Ignore = Mode(dml.Ignore)
)

// Txn is how far an application has got, such as a batch number or an offset.
// It is committed together with rows, and [Snapshot.TxnVersion] reads it back.
type Txn struct {
	App     string
	Version int64
}

func (t *Txn) action() *protocol.Txn {
	if t == nil {
		return nil
	}
	return &protocol.Txn{AppID: t.App, Version: t.Version}
}

// WriteOptions control [Table.Write].
type WriteOptions struct {
	Mode Mode
	// PartitionBy partitions a new table. For one that exists it must be empty or
	// the same, unless OverwriteSchema is set.
	PartitionBy []string
	// Schema gives types to some or all of the rows' columns, in Spark's DDL:
	// "id BIGINT NOT NULL, amount DECIMAL(12,2)". Other new columns are nullable.
	// For a new table it may also have the options that [Table.Create] takes, and
	// columns with a default or generated values that the rows lack.
	Schema string
	// Properties are set on the table, new or not.
	Properties map[string]string
	// MergeSchema adds the columns and nested fields that the table lacks.
	MergeSchema bool
	// OverwriteSchema replaces the schema and the partitioning too. It needs [Overwrite].
	OverwriteSchema bool
	// ReplaceWhere limits [Overwrite] to the rows that match a condition, which every new row must match too.
	ReplaceWhere string
	// Args are the values of the ? markers in ReplaceWhere.
	Args []any
	// DynamicPartitions limits [Overwrite] to the partitions that get new rows.
	DynamicPartitions bool
	// Force lets [Overwrite] replace rows with none, which is more often a failed export than a wish.
	Force bool
	// Txn makes the write idempotent: it is skipped if the table has recorded
	// this version of the application or a later one, even by a racing copy.
	Txn *Txn
	// DryRun does all the work and reports it, but stores nothing.
	DryRun bool
}

// Result is what a change did.
type Result struct {
	// Version is the one that the change made or, if it made none, the table's. A dry run on a missing table has -1.
	Version int64
	// Committed is false if there was nothing to do, and after a dry run.
	Committed                              bool
	RowsInserted, RowsUpdated, RowsDeleted int64
	// RowsCopied did not change, but were written again because others in their file did.
	RowsCopied int64
	// FilesMarked stay in the table with a new deletion vector. They count as neither added nor removed.
	FilesAdded, FilesRemoved, FilesMarked int
	// BytesWritten counts data files, deletion vectors and change files.
	BytesWritten int64
	// Warnings are for people to read.
	Warnings []string
}

func (t *Table) result(op string, r dml.Result, err error) (*Result, error) {
	if err != nil {
		return nil, t.fail(op, err)
	}
	return &Result{
		r.Version, r.Committed, r.RowsInserted, r.RowsUpdated, r.RowsDeleted, r.RowsCopied,
		r.FilesAdded, r.FilesRemoved, r.FilesMarked, r.BytesWritten, r.Warnings,
	}, nil
}

// CreateOptions control [Table.Create].
type CreateOptions struct {
	// These mean what they do in [WriteOptions].
	PartitionBy []string
	Properties  map[string]string
	// These mean what [ClusterBy] and [CommentTable] do.
	ClusterBy []string
	Comment   string
	// Rows, if set, are stored in the same commit. The schema then gives types to some, all or none of their columns.
	Rows array.RecordReader
	// Replace lets the table take the place of one that is there, whose versions stay as its history.
	// Of that one's properties only column mapping, row tracking, in-commit timestamps and automatic compaction carry over.
	Replace bool
}

// Create makes a table, or fails with [ErrExists]. The schema is in
// Spark's DDL, and each column's type may be followed by NOT NULL, COMMENT 'text', and one of
//
//	DEFAULT expression
//	GENERATED ALWAYS AS (expression)
//	GENERATED {ALWAYS | BY DEFAULT} AS IDENTITY [(START WITH n INCREMENT BY n)]
func (t *Table) Create(ctx context.Context, schema string, options *CreateOptions) (*Result, error) {
	o := orDefault(options)
	w := dml.Write{Input: dml.Input{Declared: schema, PartitionBy: o.PartitionBy, Properties: o.Properties, Creation: &dml.Creation{Comment: o.Comment, ClusterBy: o.ClusterBy}}}
	var err error
	if o.Rows != nil {
		w.Rows, err = columnar.FromReader(o.Rows, t.dml.Env.Pool)
	} else {
		var columns *types.Type
		columns, err = expr.ParseSchema(schema)
		w.Rows = columnar.StreamOf(columns)
	}
	if err != nil {
		return nil, t.fail("create", err)
	}
	if o.Replace {
		w.Mode, w.OverwriteSchema, w.Force = dml.Overwrite, true, true
	}
	result, err := t.dml.Write(ctx, w)
	return t.result("create", result, err)
}

// Write stores rows in one commit, reading them once and leaving their release to the caller.
//
// Columns match the table's by name in any letter case, at every depth. Those
// that the rows lack get their default or generated value, or else NULL. Numbers convert to the table's numeric types, and
// times to its date and time types, as long as no value changes. Text for a
// VARIANT column is parsed as JSON.
func (t *Table) Write(ctx context.Context, rows array.RecordReader, options *WriteOptions) (*Result, error) {
	o := orDefault(options)
	stream, err := columnar.FromReader(rows, t.dml.Env.Pool)
	if err != nil {
		return nil, t.fail("write", err)
	}
	result, err := t.dml.Write(ctx, dml.Write{
		Input: dml.Input{Rows: stream, Declared: o.Schema, PartitionBy: o.PartitionBy, Properties: o.Properties, MergeSchema: o.MergeSchema, Once: o.Txn.action(), DryRun: o.DryRun},
		Mode:  dml.Mode(o.Mode), OverwriteSchema: o.OverwriteSchema, ReplaceWhere: o.ReplaceWhere, Args: o.Args,
		DynamicPartitions: o.DynamicPartitions, Force: o.Force,
	})
	return t.result("write", result, err)
}

// Write is [Table.Write] on a location, with the default [Options].
func Write(ctx context.Context, location string, rows array.RecordReader, options *WriteOptions) (*Result, error) {
	t, err := NewTable(location, nil)
	if err != nil {
		return nil, err
	}
	return t.Write(ctx, rows, options)
}
