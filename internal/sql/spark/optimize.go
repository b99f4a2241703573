package spark

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/dml"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/inside"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/sparksql"
)

// Optimize is Spark's own, with the table's target size.
func (s *Session) Optimize(ctx context.Context, t dml.Table, o tarn.OptimizeOptions) (dml.Result, error) {
	read, err := t.Log.Latest(ctx)
	if err != nil {
		return dml.Result{}, err
	}
	statement := "OPTIMIZE " + NameOf(t.Env)
	if clustering, err := read.Clustering(); err != nil {
		return dml.Result{}, err
	} else if o.Full && clustering != nil { // a Z-order takes all the rows anyway
		statement += " FULL"
	}
	if o.Where != "" {
		if _, err := expr.Condition(o.Where, read.Schema, expr.Env{Zone: t.Env.Zone}); err != nil {
			return dml.Result{}, err
		}
		statement += " WHERE (" + o.Where + "\n)"
	}
	if columns, err := sparksql.Paths(o.ZOrderBy); err != nil {
		return dml.Result{}, err
	} else if columns != "" {
		statement += " ZORDER BY (" + columns + ")"
	}
	size := cmp.Or(o.TargetSize, read.TargetFileSize())
	s.Set("spark.databricks.delta.optimize.maxFileSize", fmt.Sprint(size))
	s.Set("spark.databricks.delta.optimize.minFileSize", fmt.Sprint(size/2))
	return s.Commit(ctx, t, nil, statement)
}

// DropFeature is Spark's own, except for deletion vectors. Its purge of those may fail, after it has changed the table's
// properties. So it is asked for the purge alone, if one is needed, and what is left for Tarn is the log.
func (s *Session) DropFeature(ctx context.Context, table *tarn.Table, feature string) (*tarn.Result, error) {
	t := inside.Table(table)
	if !strings.EqualFold(feature, protocol.DeletionVectors) {
		return Public(s.Commit(ctx, t, nil, "ALTER TABLE "+NameOf(t.Env)+" DROP FEATURE "+sparksql.Text(feature)))
	}
	purged, err := s.purge(ctx, t)
	if err != nil {
		return nil, err
	}
	total, err := table.DropFeature(ctx, feature)
	if err != nil && purged.Committed {
		err = fmt.Errorf("after committing version %d: %w", purged.Version, err)
	}
	if err != nil {
		return nil, err
	}
	total.FilesAdded, total.FilesRemoved = total.FilesAdded+purged.FilesAdded, total.FilesRemoved+purged.FilesRemoved
	total.RowsCopied, total.BytesWritten = total.RowsCopied+purged.RowsCopied, total.BytesWritten+purged.BytesWritten
	total.Warnings = append(purged.Warnings, total.Warnings...)
	return total, nil
}

func (s *Session) purge(ctx context.Context, t dml.Table) (none dml.Result, _ error) {
	read, err := t.Log.Latest(ctx)
	if err != nil {
		return none, err
	}
	files, err := read.Files(ctx)
	if !slices.ContainsFunc(files, func(file *protocol.Add) bool { return file.DeletionVector != nil }) {
		return none, err
	}
	return s.Commit(ctx, t, nil, "REORG TABLE "+NameOf(t.Env)+" APPLY (PURGE)")
}

// Public returns a result as the library does.
func Public(r dml.Result, err error) (*tarn.Result, error) {
	if err != nil {
		return nil, err
	}
	return &tarn.Result{
		Version: r.Version, Committed: r.Committed, RowsInserted: r.RowsInserted, RowsUpdated: r.RowsUpdated, RowsDeleted: r.RowsDeleted, RowsCopied: r.RowsCopied,
		FilesAdded: r.FilesAdded, FilesRemoved: r.FilesRemoved, FilesMarked: r.FilesMarked, BytesWritten: r.BytesWritten, Warnings: r.Warnings,
	}, nil
}
