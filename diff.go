package tarn

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/diff"
	"github.com/tarn/tarn/internal/errs"
)

// DiffOptions control [Snapshot.Diff].
type DiffOptions struct {
	// Key names the columns that identify a row. A key that has lost one row and gained
	// one is then shown as an update, and the result is in the order of the keys.
	Key []string
	// Columns are compared and shown, after any of the key that they lack. The default is those of either version.
	Columns []string
	// Where is a Spark SQL condition that limits both versions, and Args are the values of its ? markers.
	Where string
	Args  []any
}

// Diff streams the rows that differ between this version and another, which may be earlier, later or of another table.
//
// It compares content, so it needs no change feed, and shows nothing of a change that was undone. The last
// column is _change_type, as in [Table.Changes]. Columns match by name, and one that a version lacks is NULL
// there. Rows are compared by 64-bit hashes, and files that two versions of one table share are not read.
func (s *Snapshot) Diff(ctx context.Context, to *Snapshot, options *DiffOptions) (array.RecordReader, error) {
	fail := func(err error) error { return s.table.fail("diff", err) }
	if to == nil {
		return nil, fail(errs.New(errs.ErrInvalid, "there is no version to compare with"))
	}
	rows, err := diff.Rows(ctx, diff.Version{Env: s.table.dml.Env, Snapshot: s.log}, diff.Version{Env: to.table.dml.Env, Snapshot: to.log}, diff.Options(*orDefault(options)))
	if err != nil {
		return nil, fail(err)
	}
	return columnar.NewReader(rows.MapError(fail)), nil
}
