package scan

import (
	"context"
	"errors"
	"slices"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// Changes streams some columns of the changed rows that match a filter, which may be nil.
// The scanner's table is that of the feed, with protocol.ChangeColumns.
func (s Scanner) Changes(ctx context.Context, changes []deltalog.ChangedRows, columns []int, filter *expr.Expr) (columnar.Stream, error) {
	own := len(s.Table.Schema.Fields) - len(protocol.ChangeColumns)
	// The change type is read too, since change files have it.
	request := Request{Columns: slices.DeleteFunc(withFilterColumns(append([]int{own}, columns...), filter), func(c int) bool { return c > own })}
	slices.Sort(request.Columns)
	request.Columns = slices.Compact(request.Columns)
	if filter != nil {
		request.Prune = filter.Within(s.Table.Schema.All()[:own])
	}
	changes, err := s.pruneChanges(changes, request.Prune)
	for _, c := range changes {
		request.Files, request.within = append(request.Files, c.File), append(request.within, c.Within)
	}
	schema := s.Table.Schema.Select(columns).Bare()
	rows := columnar.Stream{Schema: schema, Batches: Each(ctx, s, request, func(p Piece) (_ columnar.Batch, err error) {
		c := changes[p.File]
		for i, v := range []types.Value{types.TextValue(c.Kind), types.IntValue(c.Version), types.IntValue(c.Time.UnixMicro())} {
			t := protocol.ChangeColumns[i].Type
			if i == 0 && c.Kind == "" {
				if columnar.NullCount(p.Columns[own]) > 0 {
					return columnar.Batch{}, errs.New(errs.ErrCorrupt, "the change file %s has a row without a change type", c.File.Key().Path)
				}
			} else if p.Columns[own+i], err = columnar.Repeat(t, columnar.Single(t, v), p.Rows); err != nil {
				return columnar.Batch{}, err
			}
		}
		return p.matching(schema, columns, filter)
	})}
	return rows.MapError(func(err error) error { return s.explainMissing(ctx, changes, err) }), err
}

func (s Scanner) pruneChanges(changes []deltalog.ChangedRows, filter *expr.Expr) ([]deltalog.ChangedRows, error) {
	files := make([]*protocol.Add, len(changes))
	for i, c := range changes {
		files[i] = c.File
	}
	pruned, err := s.Prune(files, filter)
	var kept []deltalog.ChangedRows
	for _, c := range changes {
		if len(kept) < len(pruned.Files) && pruned.Files[len(kept)] == c.File {
			kept = append(kept, c)
		}
	}
	return kept, err
}

// explainMissing adds to the error for a missing file the version from which none is missing.
func (s Scanner) explainMissing(ctx context.Context, changes []deltalog.ChangedRows, cause error) error {
	if !errors.Is(cause, env.ErrFileMissing) {
		return cause
	}
	for _, c := range slices.Backward(changes) {
		var h handles
		for _, err := range s.openAll(ctx, Request{Files: []*protocol.Add{c.File}, within: []*protocol.DeletionVector{c.Within}}, &h) {
			if errors.Is(err, env.ErrFileMissing) {
				cause = errs.New(errs.ErrNotFound, "the changes of version %d have expired (%s); the first usable version is %d", c.Version, err.Error(), c.Version+1)
			}
		}
		if h.closeAll(); !errors.Is(cause, env.ErrFileMissing) {
			break
		}
	}
	return cause
}
