package tarn

import (
	"context"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/scan"
)

// ChangesOptions choose a range of versions, with both ends included, and what to read of it.
type ChangesOptions struct {
	// FromVersion is the first version, unless FromTime is set: then that is the first one committed at or after it.
	FromVersion int64
	FromTime    time.Time
	// ToVersion is the last version. If it is nil, that is the last one committed by ToTime or, if that is zero too, the latest.
	ToVersion *int64
	ToTime    time.Time
	// Follow makes the range endless: the reader waits for new versions until its context ends.
	// The first version may then be the next one, or FromTime be still to come. A change of the chosen columns stops it with [ErrSchema].
	Follow bool
	// ScanOptions apply to the changed rows, and may name their three extra columns.
	ScanOptions
}

// Changes streams the rows that a range of versions changed, oldest version first.
//
// They have the columns of the last version, and then _change_type (insert,
// delete, update_preimage or update_postimage), _commit_version and
// _commit_timestamp. The table must have had the property
// delta.enableChangeDataFeed throughout. If it has not, or the changes have
// expired, the error is [ErrNotFound]; if the range crosses a schema change
// other than new or wider columns, or a new NOT NULL, it is [ErrSchema]. Both
// name the first usable version.
func (t *Table) Changes(ctx context.Context, options *ChangesOptions) (array.RecordReader, error) {
	o := orDefault(options)
	fail := func(err error) error { return t.fail("changes", err) }
	rows, err := t.changes(ctx, *o)
	if err != nil {
		return nil, fail(err)
	}
	return o.reader(o.limit(rows).MapError(fail)), nil
}

func (t *Table) changes(ctx context.Context, o ChangesOptions) (rows columnar.Stream, err error) {
	from, to := deltalog.Bound{Time: o.FromTime}, deltalog.Bound{Version: o.ToVersion, Time: o.ToTime}
	switch {
	case o.FromVersion != 0 && !o.FromTime.IsZero() || o.ToVersion != nil && !o.ToTime.IsZero():
		return rows, errs.New(errs.ErrInvalid, "each end of the range is a version or a time, but not both")
	case o.Follow && to != deltalog.Bound{}:
		return rows, errs.New(errs.ErrInvalid, "a range that is followed has no end")
	case o.FromTime.IsZero():
		from.Version = &o.FromVersion
	}
	if o.Follow {
		return t.follow(ctx, from, &o.ScanOptions)
	}
	feed, err := t.dml.Log.Changes(ctx, from, to)
	if err != nil {
		return rows, err
	}
	return t.readFeed(ctx, feed, &o.ScanOptions)
}

func (t *Table) follow(ctx context.Context, from deltalog.Bound, o *ScanOptions) (columnar.Stream, error) {
	follower, feed, err := t.dml.Log.Follow(ctx, from)
	if err != nil {
		return columnar.Stream{}, err
	}
	rows, err := t.readFeed(ctx, feed, o)
	schema := rows.Schema
	return columnar.Produce(schema, func(emit func(columnar.Batch) error) error {
		for {
			err := rows.Each(emit)
			if err == nil {
				feed, err = follower.Next(ctx)
			}
			if err == nil {
				rows, err = t.readFeed(ctx, feed, o)
			}
			if err != nil {
				return err
			}
			if !rows.Schema.Equal(schema) {
				return errs.New(errs.ErrSchema, "the columns have changed; follow the table again from version %d", follower.First)
			}
		}
	}), err
}

func (t *Table) readFeed(ctx context.Context, feed *deltalog.Feed, o *ScanOptions) (rows columnar.Stream, err error) {
	if err := feed.Table.CheckChangeColumns(); err != nil {
		return rows, err
	}
	scanner := scan.Scanner{Env: t.dml.Env, Table: feed.Table.WithColumns(protocol.ChangeColumns...)}
	if err := scanner.Table.Schema.CheckNames(); err != nil {
		return rows, err
	}
	columns, filter, err := o.compile(scanner)
	if err == nil {
		rows, err = scanner.Changes(ctx, feed.Rows, columns, filter)
	}
	return rows, err
}
