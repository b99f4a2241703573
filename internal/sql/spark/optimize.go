package spark

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/dml"
	"github.com/tarn/tarn/internal/expr"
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

// DropFeature is Spark's own too.
func (s *Session) DropFeature(ctx context.Context, t dml.Table, feature string) (dml.Result, error) {
	return s.Commit(ctx, t, nil, "ALTER TABLE "+NameOf(t.Env)+" DROP FEATURE "+sparksql.Text(feature))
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
