package sql

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/inside"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/sql/engine"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/structs"
	"github.com/tarn/tarn/internal/types"
)

// listed makes a result with a row for each item.
func listed[Item, Row any](items []Item, toRow func(Item) Row) (*Result, error) {
	rows := make([]Row, len(items))
	for i, item := range items {
		rows[i] = toRow(item)
	}
	stream, err := structs.Encode(slices.Values(rows))
	return &Result{Rows: &stream}, err
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// The columns have Spark's names.
type (
	columnNameRow struct {
		Name string `tarn:"col_name"`
	}
	columnRow struct {
		columnNameRow
		Type    string  `tarn:"data_type"`
		Comment *string `tarn:"comment"`
	}
	propertyRow struct {
		Key   string `tarn:"key"`
		Value string `tarn:"value"`
	}
	historyRow struct {
		Version    int64             `tarn:"version"`
		Time       time.Time         `tarn:"timestamp"`
		Operation  string            `tarn:"operation"`
		Parameters map[string]string `tarn:"operationParameters"`
		Metrics    map[string]string `tarn:"operationMetrics"`
		Engine     string            `tarn:"engineInfo"`
	}
	detailRow struct {
		Format        string            `tarn:"format"`
		ID            string            `tarn:"id"`
		Name          *string           `tarn:"name"`
		Description   *string           `tarn:"description"`
		Location      string            `tarn:"location"`
		Created       *time.Time        `tarn:"createdAt"`
		Modified      time.Time         `tarn:"lastModified"`
		PartitionBy   []string          `tarn:"partitionColumns"`
		ClusterBy     []string          `tarn:"clusteringColumns"`
		Files         int64             `tarn:"numFiles"`
		Bytes         int64             `tarn:"sizeInBytes"`
		Properties    map[string]string `tarn:"properties"`
		ReaderVersion int32             `tarn:"minReaderVersion"`
		WriterVersion int32             `tarn:"minWriterVersion"`
		Features      []string          `tarn:"tableFeatures"`
	}
)

func (st *statement) show(s *syntax.Show) (*Result, error) {
	switch s.What {
	case "tables", "views":
		return st.showTables(s)
	case "schemas", "databases", "namespaces":
		return st.showSchemas(s)
	case "catalogs":
		return st.showCatalogs(s)
	case "table", "query", "columns":
		return st.showColumns(s)
	}
	table, snapshot, err := st.target(s.Table)
	switch {
	case err != nil:
		return nil, err
	case s.What == "history":
		return st.showHistory(table, s.Limit)
	case s.What == "detail":
		return st.showDetail(table, snapshot)
	}
	_, log := inside.Snapshot(snapshot)
	properties := map[string]string{"delta.minReaderVersion": strconv.Itoa(int(log.Protocol.MinReaderVersion)), "delta.minWriterVersion": strconv.Itoa(int(log.Protocol.MinWriterVersion))}
	for _, feature := range log.Protocol.WriterFeatures {
		maps.Copy(properties, protocol.FeatureProperty(feature))
	}
	maps.Copy(properties, log.Metadata.Configuration)
	keys := slices.Sorted(maps.Keys(properties))
	if s.Key != "" {
		keys = slices.DeleteFunc(keys, func(key string) bool { return key != s.Key })
	}
	return listed(keys, func(key string) propertyRow { return propertyRow{key, properties[key]} })
}

func (st *statement) showColumns(s *syntax.Show) (*Result, error) {
	q := s.Query
	if q == nil {
		q = syntax.SelectAll(st.Script, s.Table.At, s.Table)
	}
	table, err := st.direct(q, nil)
	if table == nil && err == nil {
		var prepared *engine.Prepared
		if prepared, err = st.prepare(q); err == nil {
			table = &engine.Table{Schema: prepared.Schema}
		}
	}
	if err != nil {
		return nil, err
	}
	if s.What == "columns" {
		return listed(table.Schema.Names(), func(name string) columnNameRow { return columnNameRow{name} })
	}
	return listed(table.Schema.Fields, func(f types.Field) columnRow {
		comment, _ := f.Text(protocol.CommentKey)
		return columnRow{columnNameRow{f.Name}, sparkName(f.Type), orNull(comment)}
	})
}

// sparkName spells a type as DESCRIBE does in Spark.
func sparkName(t *types.Type) string {
	if !t.Kind.IsContainer() {
		return strings.ToLower(t.String())
	}
	var parts []string
	for _, f := range t.Fields {
		if parts = append(parts, sparkName(f.Type)); t.Kind == types.Struct {
			parts[len(parts)-1] = f.Name + ":" + parts[len(parts)-1]
		}
	}
	return map[types.Kind]string{types.Struct: "struct<", types.Array: "array<", types.Map: "map<"}[t.Kind] + strings.Join(parts, ",") + ">"
}

func (st *statement) showHistory(table *tarn.Table, limit syntax.Expr) (_ *Result, err error) {
	var most types.Value
	var commits []tarn.Commit
	if limit != nil {
		most, err = engine.Constant(limit, types.Integer, st.Script, st.env)
	}
	if err == nil && (limit == nil || most.Int > 0) {
		commits, err = table.History(st.ctx, int(most.Int))
	}
	if err != nil {
		return nil, err
	}
	return listed(commits, func(c tarn.Commit) historyRow { return historyRow(c) })
}

func (st *statement) showDetail(table *tarn.Table, snapshot *tarn.Snapshot) (*Result, error) {
	d, err := snapshot.Describe(st.ctx)
	_, log := inside.Snapshot(snapshot)
	modified, timeErr := log.CommitMillis(st.ctx)
	if err = cmp.Or(err, timeErr); err != nil {
		return nil, err
	}
	row := detailRow{
		"delta", d.ID, orNull(cmp.Or(nameOf(table), d.Name)), orNull(d.Comment), env.Identity(table.Location()), nil, time.UnixMilli(modified),
		append([]string{}, d.PartitionBy...), append([]string{}, d.ClusterBy...), int64(d.Files), d.Bytes, d.Properties,
		int32(d.ReaderVersion), int32(d.WriterVersion), append([]string{}, d.Features...),
	}
	if !d.Created.IsZero() {
		row.Created = &d.Created
	}
	return listed([]detailRow{row}, func(row detailRow) detailRow { return row })
}

// explain shows the plan of a query, or of the one that a change takes its rows from.
func (st *statement) explain(s *syntax.Explain) (*Result, error) {
	plan, err := st.planOf(s)
	if err != nil {
		return nil, err
	}
	result, err := listed([]string{plan}, func(plan string) planRow { return planRow{plan} })
	result.Plan = plan
	return result, err
}

func (st *statement) planOf(s *syntax.Explain) (string, error) {
	if st.spark != nil && sparkTarget(s.Body) != nil {
		return st.explainOnSpark(s.Body)
	}
	var q *syntax.Query
	switch body := s.Body.(type) {
	case *syntax.Query:
		q = body
	case *syntax.Insert:
		q = body.Query
	case *syntax.Merge:
		q = body.Source
	case *syntax.Create:
		q = body.Query
	case *syntax.Edit:
		q = syntax.SelectAll(st.Script, st.At, &syntax.Aliased{Relation: body.Table, Name: syntax.Name{Text: body.Alias}})
		q.With, q.Body.(*syntax.Select).Where = body.With, cmp.Or(body.Where, always).Expr
	}
	if q == nil {
		return "", st.fail(errs.ErrUnsupported, st.At, "only a statement that reads rows can be explained")
	}
	prepared, err := st.prepare(q)
	if err != nil {
		return "", err
	}
	return prepared.Explain()
}

type planRow struct {
	Plan string `tarn:"plan"`
}
