package sql

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/dml"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/input"
	"github.com/tarn/tarn/internal/inside"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/sparksql"
	"github.com/tarn/tarn/internal/sql/spark"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

// UseSpark sends it the statements that read or write rows. It must come before the first.
func (s *Session) UseSpark(cluster *spark.Cluster) {
	s.spark = cluster.NewSession(s.Zone())
	s.engine = s.spark
}

// sparkTarget returns the table whose rows a statement has Spark read or write, or nil for any other statement.
func sparkTarget(body any) *syntax.Table {
	switch body := body.(type) {
	case *syntax.Insert:
		return body.Table
	case *syntax.Edit:
		return body.Table
	case *syntax.Merge:
		return body.Table
	case *syntax.Optimize:
		return body.Table
	case *syntax.Alter:
		if body.ReadsRows {
			return body.Table
		}
	}
	return nil
}

// sparkText returns the whole statement as Spark is to get it.
func (st *statement) sparkText(body any) (_ *tarn.Table, text string, err error) {
	table, snapshot, err := st.target(sparkTarget(body))
	if err != nil {
		return nil, "", err
	}
	// A file that is all the source is read as the table's types, as it is without Spark.
	switch destination := schemaOf(snapshot).Bare(); body := body.(type) {
	case *syntax.Merge:
		_, err = st.direct(body.Source, destination)
	case *syntax.Insert:
		if !body.ByName {
			destination, err = st.byPosition(body.Query, insertedColumns(body, destination), destination)
		}
		if _, isValues := body.Query.Body.(*syntax.Values); err == nil && !isValues {
			_, err = st.direct(body.Query, destination)
		}
	}
	if st.spark.Scratch = inside.Table(table).Env; err == nil {
		text, err = spark.Rewriter{Catalog: st}.Text(st.ctx, st.Script, syntax.Span{At: st.At, End: st.End}, st.Places)
	}
	return table, text, err
}

func insertedColumns(s *syntax.Insert, table *types.Type) (names []string) {
	for _, name := range s.Columns {
		if table.Index(name.Text) >= 0 {
			names = append(names, name.Text)
		}
	}
	if s.Columns != nil {
		return names
	}
	return slices.DeleteFunc(table.Names(), func(name string) bool {
		return slices.ContainsFunc(s.Partition, func(a syntax.Assignment) bool { return strings.EqualFold(a.Path[0], name) })
	})
}

func (st *statement) changeOnSpark(body any) (*Result, error) {
	table, text, err := st.sparkText(body)
	if err != nil {
		return nil, err
	}
	change, err := spark.Public(st.spark.Commit(st.ctx, inside.Table(table), nil, text))
	return changed(table, change, err)
}

// explainOnSpark explains a change. The statement starts with EXPLAIN itself.
func (st *statement) explainOnSpark(body any) (string, error) {
	_, text, err := st.sparkText(body)
	if err != nil {
		return "", err
	}
	return st.spark.Explain(st.ctx, text[len("explain"):])
}

func (st *statement) createOnSpark(s *syntax.Create, table *tarn.Table) (*tarn.Result, error) {
	if s.Clone != nil {
		return nil, errs.New(errs.ErrUnsupported, "Spark makes no deep clones; use SHALLOW CLONE or AS SELECT, or leave out the engine")
	}
	t := inside.Table(table)
	st.spark.Scratch = t.Env
	// The same without rows checks the definition, and the folder.
	rows, err := st.query(s.Query)
	if err == nil {
		err = st.rehearseCreate(s, t, rows.Schema)
	}
	if err != nil {
		return nil, err
	}
	text := "CREATE " + map[bool]string{true: "OR REPLACE "}[s.Replace] + "TABLE " + spark.NameOf(t.Env) + " USING delta"
	if s.PartitionBy != nil {
		text += " PARTITIONED BY (" + sparksql.Names(s.PartitionBy) + ")"
	}
	if s.ClusterBy != nil {
		columns, err := sparksql.Paths(s.ClusterBy)
		if text += " CLUSTER BY (" + columns + ")"; err != nil {
			return nil, err
		}
	}
	if s.Comment != "" {
		text += " COMMENT " + sparksql.Text(s.Comment)
	}
	var properties []string
	for _, key := range slices.Sorted(maps.Keys(s.Properties)) {
		properties = append(properties, sparksql.Text(key)+" = "+sparksql.Text(s.Properties[key]))
	}
	if properties != nil {
		text += " TBLPROPERTIES (" + sparksql.List(properties) + ")"
	}
	query, err := spark.Rewriter{Catalog: st}.Query(st.ctx, s.Query)
	if err != nil {
		return nil, err
	}
	if rows.Schema.Contains(types.Void) { // which Spark would make a column that no file can hold
		stored := protocol.StorableType(rows.Schema)
		query = "SELECT " + sparksql.As(sparksql.ConvertRow("", rows.Schema, stored), stored.Names()) + " FROM (" + query + "\n)"
	}
	return spark.Public(st.spark.Commit(st.ctx, t, nil, text+" AS "+query))
}

func (st *statement) rehearseCreate(s *syntax.Create, t dml.Table, schema *types.Type) error {
	w := dml.Write{Input: dml.Input{
		Rows: columnar.StreamOf(schema), PartitionBy: s.PartitionBy, Properties: s.Properties, Creation: &dml.Creation{Comment: s.Comment, ClusterBy: s.ClusterBy}, DryRun: true,
	}}
	if s.Replace {
		w.Mode, w.OverwriteSchema, w.Force = dml.Overwrite, true, true
	}
	_, err := t.Write(st.ctx, w)
	return err
}

// remoteTable leaves the newest version unnamed, so that Spark's own transaction knows what it has read.
func (st *statement) remoteTable(table *tarn.Table, snapshot *tarn.Snapshot, isEarlier bool) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		_, log := inside.Snapshot(snapshot)
		e := inside.Table(table).Env
		name := spark.NameOf(e)
		if isEarlier {
			name = spark.At(e, log.Version)
		}
		current, err := spark.Current(ctx, inside.Table(table))
		if err != nil {
			return "", err
		}
		return name, st.spark.See(ctx, e, current)
	}
}

func (st *statement) remoteFeed(table *tarn.Table, latest *tarn.Snapshot, o tarn.ChangesOptions) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		from, to := deltalog.Bound{Version: &o.FromVersion}, deltalog.Bound{Version: o.ToVersion, Time: o.ToTime}
		if !o.FromTime.IsZero() {
			from = deltalog.Bound{Time: o.FromTime}
		}
		t := inside.Table(table)
		feed, err := t.Log.Changes(ctx, from, to)
		if err != nil {
			return "", err
		}
		if len(feed.Rows) == 0 {
			return "(" + sparksql.Nothing(feed.Table.WithColumns(protocol.ChangeColumns...).Schema) + ")", nil
		}
		_, log := inside.Snapshot(latest)
		return spark.ChangesOf(t.Env, feed.Rows[0].Version, feed.Rows[len(feed.Rows)-1].Version), st.spark.See(ctx, t.Env, log)
	}
}

func (st *statement) remoteFile(in *input.Input) func(context.Context) (string, error) {
	var view spark.View
	return func(ctx context.Context) (_ string, err error) {
		if view.Name == "" {
			if view, err = st.spark.Input(ctx, in); err == nil && view.Name == "" {
				err = errs.New(errs.ErrSchema, "the file has no columns")
			}
		}
		return view.Name, err
	}
}

// setOnSpark passes on any of Spark's settings that Tarn does not rely on.
func (st *statement) setOnSpark(s *syntax.Set) (*Result, error) {
	if err := spark.CheckSetting(s.Key.Text); err != nil {
		return nil, expr.Placed(err, st.Script, s.Key.At)
	}
	if err := st.spark.Try(st.ctx, s.Key.Text, s.Value.Text); err != nil {
		return nil, expr.Placed(err, st.Script, s.Value.At)
	}
	return &Result{Message: fmt.Sprintf("Set %s to %s.", s.Key.Text, s.Value.Text)}, nil
}
