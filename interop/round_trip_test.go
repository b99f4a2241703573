//go:build interop

package interop_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	library "github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
)

func TestSparkAndTarnTakeTurnsWithEachFeature(t *testing.T) {
	for _, f := range features {
		for _, creator := range []string{"Spark", "Tarn"} {
			if f.quick || !testing.Short() {
				t.Run(f.name+"/by"+creator, func(t *testing.T) { (&roundTrip{newSharedTable(t), f, map[int]int{}}).run(creator == "Spark") })
			}
		}
	}
}

// roundTrip takes a table through a history, beside a model of its keys and numbers.
type roundTrip struct {
	*sharedTable
	feature
	model map[int]int
}

func list(items ...string) string {
	return strings.Join(slices.DeleteFunc(items, func(item string) bool { return item == "" }), ", ")
}

// query returns the SQL for some rows of the model.
func (r *roundTrip) query(values string, keys ...int) string {
	var pairs []string
	for _, k := range keys {
		pairs = append(pairs, fmt.Sprintf("(%d, %d)", k, r.model[k]))
	}
	return fmt.Sprintf("SELECT %s FROM VALUES %s AS model(k, n)", list("k, n", values), list(pairs...))
}

// set puts rows in the model, and returns their SQL.
func (r *roundTrip) set(values string, n int, keys ...int) string {
	for _, k := range keys {
		r.model[k] = n
	}
	return r.query(values, keys...)
}

func (r *roundTrip) has(property string) bool {
	return Must(Must(r.Latest(r.t.Context())).Describe(r.t.Context())).Properties[property] == "true"
}

func (r *roundTrip) create(bySpark bool) {
	properties, quoted := map[string]string{}, []string(nil)
	for property := range strings.FieldsSeq(r.properties + " delta.checkpointInterval=3") {
		key, value, _ := strings.Cut(property, "=")
		properties[key], quoted = value, append(quoted, fmt.Sprintf("'%s' = '%s'", key, value))
	}
	columns, rows := list("k INT, n INT", r.columns), r.set(cmp.Or(r.first, r.given), 0, 1, 2, 3, 4)
	if bySpark {
		layout := ""
		if r.partitionBy != "" {
			layout = "PARTITIONED BY (" + r.partitionBy + ")"
		} else if r.clusterBy != "" {
			layout = "CLUSTER BY (" + r.clusterBy + ")"
		}
		r.spark(fmt.Sprintf("CREATE TABLE $T (%s) USING delta %s TBLPROPERTIES (%s)", columns, layout, list(quoted...)))
		r.sparkInserts(rows)
		r.spark(r.sparkAlters...)
		return
	}
	r.must(r.Create(r.t.Context(), columns, &library.CreateOptions{PartitionBy: strings.Fields(r.partitionBy), Properties: properties}))
	r.write(rows, library.WriteOptions{Mode: library.Append})
	r.alter(append(r.tarnAlters, library.ClusterBy(strings.Fields(r.clusterBy)...))...)
}

func (r *roundTrip) columnsOf(query string) (names []string) {
	for _, f := range sparkRows(r.t, query).Schema().Fields() {
		names = append(names, "`"+f.Name+"`")
	}
	return names
}

func (r *roundTrip) sparkInserts(query string) {
	r.spark(fmt.Sprintf("INSERT INTO $T (%s) %s", list(r.columnsOf(query)...), query))
}

// verify holds Spark to Tarn in every column, and Tarn to the model in those that it knows.
func (r *roundTrip) verify() {
	r.t.Helper()
	r.bothSee("true")
	want := r.query(list(r.given, r.supplied), slices.Collect(maps.Keys(r.model))...)
	sameRows(r.t, "Tarn", tarnRows(r.t, r.dir, "--columns", strings.Join(r.columnsOf(want), ",")), r.sparkLines(want))
}

// tarnRewrites updates one row, replaces another, and so copies their neighbours.
func (r *roundTrip) tarnRewrites(updated, replaced, by int) {
	const ids = "SELECT k, _metadata.row_id, IF(k = %d, NULL, _metadata.row_commit_version) FROM $T WHERE k NOT IN (%d, %d)"
	var before []string
	if r.has("delta.enableRowTracking") {
		before = r.sparkLines(fmt.Sprintf(ids, updated, replaced, by))
	}
	r.must(r.Upsert(r.t.Context(), sparkRows(r.t, r.set("", -1, updated)), []string{"k"}, nil))
	delete(r.model, replaced)
	r.write(r.set(r.given, 0, by), library.WriteOptions{Mode: library.Overwrite, ReplaceWhere: fmt.Sprintf("k IN (%d, %d)", replaced, by)})
	if before != nil {
		SameSet(r.t, r.sparkLines(fmt.Sprintf(ids, updated, replaced, by)), before)
		SameLines(r.t, r.sparkLines("SELECT count(*) - count(DISTINCT _metadata.row_id) FROM $T"), []string{"0"})
	}
}

func (r *roundTrip) run(bySpark bool) {
	r.create(bySpark)
	changes := !r.has("delta.appendOnly")
	if r.write(r.set(r.given, 0, 5, 6, 7, 8), library.WriteOptions{Mode: library.Append}); changes {
		r.tarnRewrites(2, 3, 9)
	}
	r.verify()
	if r.sparkInserts(r.set(r.given, 0, 10)); changes {
		r.spark("DELETE FROM $T WHERE k = 6", "UPDATE $T SET n = 1 WHERE k = 8")
		delete(r.model, 6)
		r.model[8] = 1
		r.tarnRewrites(7, 4, 11)
		r.must(r.Update(r.t.Context(), []library.Assignment{library.Set("n", "n + 1")}, &library.UpdateOptions{Where: "k = 8"}))
		r.must(r.Delete(r.t.Context(), "k = 5", nil))
		delete(r.model, 5)
		r.model[8] = 2
	}
	r.verify()
	if r.has("delta.enableChangeDataFeed") {
		r.bothSeeChanges(0)
	}
	// Spark takes these two from the checksum file, if there is one.
	d := Must(Must(r.Latest(r.t.Context())).Describe(r.t.Context()))
	detail := sparkRows(r.t, r.expand("DESCRIBE DETAIL $T"))
	detail.Next()
	for name, want := range map[string]int64{"numFiles": int64(d.Files), "sizeInBytes": d.Bytes} {
		Equal(r.t, Cell(detail.RecordBatch().Column(detail.Schema().FieldIndices(name)[0]), 0), fmt.Sprint(want))
	}
	if !slices.ContainsFunc(d.Features, func(name string) bool { return strings.HasPrefix(name, r.protocol) }) {
		r.t.Errorf("the features are %s", d.Features)
	}
	if r.check != nil {
		r.check(r.sharedTable)
	}
}
