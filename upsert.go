package tarn

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/dml"
)

// UpsertOptions control [Table.Upsert].
type UpsertOptions struct {
	// SequenceBy names the columns that order the rows of a key, which the table
	// stores too. The newest row wins, and never an older one over a stored one. Differing
	// rows tied for newest fail with [ErrConstraint], but a delete wins a tie with the stored row.
	// A deleted key is forgotten, so an older row that comes in a later call inserts it again.
	SequenceBy []string
	// DeleteWhen is a condition on the given rows, true of those that delete their key.
	// Columns that it reads need not be in a table that exists.
	DeleteWhen string
	// Args are the values of the ? markers in DeleteWhen.
	Args []any
	// DeleteMissing deletes the table's rows whose key is not given, so that it mirrors a full export.
	DeleteMissing bool
	// Force lets DeleteMissing empty the table, which is more often a failed export than a wish.
	Force bool
	// SCD2 keeps every version of a key as a row, which holds from __START_AT until before __END_AT.
	// Those are values of the sequence or, without one, the time of the call. A change
	// ends the current version and starts another, a delete only ends it, and a late row takes its place in between.
	SCD2 bool

	// These mean what they do in [WriteOptions].
	PartitionBy []string
	Schema      string
	Properties  map[string]string
	MergeSchema bool
	Txn         *Txn
	DryRun      bool
}

// Upsert updates the rows whose key columns equal those of a given row, and
// inserts the other given rows, in one commit. It creates a missing table.
//
// NULL keys equal each other. Without a sequence, two given rows with one key fail with
// [ErrConstraint]. Columns and struct fields that the given rows lack keep their
// values. Rows that would not change are left alone, and if none would, nothing
// is committed. It costs and conflicts as [MergeBuilder.Run] does.
func (t *Table) Upsert(ctx context.Context, rows array.RecordReader, key []string, options *UpsertOptions) (*Result, error) {
	o := orDefault(options)
	stream, err := columnar.FromReader(rows, t.dml.Env.Pool)
	if err != nil {
		return nil, t.fail("upsert", err)
	}
	result, err := t.dml.Upsert(ctx, dml.Upsert{
		Input: dml.Input{Rows: stream, Declared: o.Schema, PartitionBy: o.PartitionBy, Properties: o.Properties, MergeSchema: o.MergeSchema, Once: o.Txn.action(), DryRun: o.DryRun},
		Key:   key, SequenceBy: o.SequenceBy, DeleteWhen: dml.SQL{Text: o.DeleteWhen, Args: o.Args},
		DeleteMissing: o.DeleteMissing, KeepHistory: o.SCD2, Force: o.Force,
	})
	return t.result("upsert", result, err)
}

// Upsert is [Table.Upsert] on a location, with the default [Options].
func Upsert(ctx context.Context, location string, rows array.RecordReader, key []string, options *UpsertOptions) (*Result, error) {
	t, err := NewTable(location, nil)
	if err != nil {
		return nil, err
	}
	return t.Upsert(ctx, rows, key, options)
}
