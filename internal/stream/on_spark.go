package stream

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/dml"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/sparksql"
	"github.com/tarn/tarn/internal/sql/spark"
	"github.com/tarn/tarn/internal/txn"
	"github.com/tarn/tarn/internal/types"
)

// ViewOf returns one of a version's rows.
func (t *Table) ViewOf(ctx context.Context, on *spark.Session, s *deltalog.Snapshot) (view spark.View, err error) {
	if err = on.See(ctx, t.DML.Env, s); err == nil {
		view.Name, err = on.View(ctx, "source", "SELECT * FROM "+spark.At(t.DML.Env, s.Version))
	}
	view.Schema = s.Schema
	return view, err
}

// ViewOfChanges returns one of the feed of some versions, the last of which is given.
func (t *Table) ViewOfChanges(ctx context.Context, on *spark.Session, first int64, s *deltalog.Snapshot) (view spark.View, err error) {
	rows, err := t.Changes(ctx, first, s.Version) // which refuses what cannot be read
	if err != nil {
		return view, t.expired(err)
	}
	if err := on.See(ctx, t.DML.Env, s); err != nil {
		return view, err
	}
	view.Schema = rows.Schema
	view.Name, err = on.View(ctx, "source", "SELECT "+sparksql.Names(rows.Schema.Names())+" FROM "+spark.ChangesOf(t.DML.Env, first, s.Version))
	return view, err
}

// ViewOf is Open for Spark. A list of files may be kept in a folder meanwhile.
func (d *Delta) ViewOf(ctx context.Context, on *spark.Session, span *Span, folder *env.Env) (view spark.View, err error) {
	s, err := d.at(ctx, span)
	switch {
	case err != nil:
	case d.Feed && !span.Whole:
		return d.Table.ViewOfChanges(ctx, on, span.From, s)
	case span.Whole:
		if view, err = d.Table.ViewOf(ctx, on, s); err == nil && d.Feed {
			return viewOfInserts(ctx, on, view, s)
		}
	default:
		files, err := d.appended(ctx, span, s)
		if view.Schema = s.Schema; err == nil {
			err = on.See(ctx, d.Table.DML.Env, s)
		}
		if err == nil {
			view.Name, err = on.Excerpt(ctx, folder, d.Table.DML.Env, s.Definition, files)
		}
		return view, err
	}
	return view, err
}

func viewOfInserts(ctx context.Context, on *spark.Session, rows spark.View, s *deltalog.Snapshot) (view spark.View, err error) {
	constants, err := insertedBy(ctx, s)
	var values []string
	for i, f := range protocol.ChangeColumns {
		values = append(values, sparksql.Value(constants[i], f.Type))
	}
	if view.Schema = WithChangeColumns(rows.Schema); err == nil {
		view.Name, err = on.View(ctx, "source", "SELECT *, "+sparksql.As(values, types.StructOf(protocol.ChangeColumns...).Names())+" FROM "+rows.Name)
	}
	return view, err
}

// ViewOf is Open for Spark. The rows only have the bad ones.
func (f *Folder) ViewOf(ctx context.Context, on *spark.Session, span *Span) (view spark.View, _ *Rows, err error) {
	if err = f.openSpan(ctx, span); err == nil {
		f.bad.Close()
		view, err = on.Input(ctx, f.opened)
	}
	if err != nil {
		return view, nil, err
	}
	rows, err := f.rowsOf(span)
	if err != nil || len(rows.Schema.Fields) == 0 {
		return spark.View{Schema: view.Schema}, rows, err
	}
	query := sparksql.Nothing(rows.Schema)
	if view.Name != "" {
		query = "SELECT " + sparksql.As(sparksql.ConvertRow("", view.Schema, rows.Schema), rows.Schema.Names()) + " FROM " + view.Name
	}
	name, err := on.View(ctx, "source", query)
	return spark.View{Name: name, Schema: rows.Schema}, rows, err
}

// Remote is the rows of a change that Spark holds.
type Remote struct {
	On   *spark.Session
	View string
}

// commitOnSpark is Commit for such a change. Tarn itself defines the table, so that it is the same whichever engine fills it.
func (t *Table) commitOnSpark(ctx context.Context, c *Change, once *protocol.Txn, replaces bool) (result dml.Result, err error) {
	s, err := t.Current(ctx)
	if outcome, skipped := txn.Skipped(s, once); skipped || err != nil {
		return dml.Result{Outcome: outcome}, err
	}
	on, rows, own := c.Remote.On, spark.View{Name: c.Remote.View, Schema: c.Schema}, c.Schema
	if c.Key != nil {
		own = withoutDeletes(columnar.StreamOf(c.Schema)).Schema
	}
	w := c.write(dml.Input{Rows: columnar.StreamOf(own), Declared: c.Declared, PartitionBy: c.PartitionBy, Properties: c.Properties}, s == nil || replaces)
	if w.DryRun = on.Rehearses || s != nil && replaces; s == nil { // another runner may have made it meanwhile, and filled it
		w.Mode, w.OverwriteSchema = dml.Ignore, false
	}
	var defined dml.Result
	if err = txn.UntilWon(ctx, func() (err error) { defined, err = spark.WithoutHooks(t.DML).Write(ctx, w); return err }); err != nil {
		return result, err
	}
	if c.Key != nil && (s == nil || replaces) {
		rows.Name = fmt.Sprintf("(SELECT * FROM %s WHERE NOT %s)", rows.Name, DeleteColumn)
	}
	switch whole := (spark.View{Name: rows.Name, Schema: own}); {
	case s != nil && replaces && !on.Rehearses && !keepsDefinition(s, defined.Definition, c.ClusterBy):
		w.DryRun, w.Once = false, once
		return on.Redefine(ctx, t.DML, w, whole)
	case c.Key != nil && s != nil && !replaces:
		result, err = on.Apply(ctx, t.DML, defined.Definition, rows, c.Key, DeleteColumn, once)
	default:
		schema := own
		if defined.Definition != nil {
			schema = defined.Definition.Schema
		}
		result, err = on.Commit(ctx, t.DML, once, spark.Insert(t.DML.Env, schema, s != nil && replaces, whole))
	}
	result.Warnings = append(defined.Warnings, result.Warnings...)
	return result, err
}

func keepsDefinition(s *deltalog.Snapshot, wanted *protocol.Definition, clusterBy []string) bool {
	clustering, err := s.Clustering()
	return err == nil && s.Same(wanted) && slices.EqualFunc(clustering, clusterBy, func(path []string, name string) bool { return types.QuotePath(path) == name })
}
