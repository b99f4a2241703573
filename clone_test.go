package tarn_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/expr"
	. "github.com/tarn/tarn/internal/testkit"
)

func TestAClonesChangesAndItsSourcesAreTheirOwn(t *testing.T) {
	for _, shallow := range []bool{false, true} {
		source := created(t, regional, "region", vectorsOn, feedOn, "delta.columnMapping.mode=id", "delta.enableRowTracking=true", "delta.constraints.positive=id > 0")
		source.append(regional, `[{"id":1,"region":"a b%"},{"id":2,"region":"a b%"},{"id":3,"region":"a b%"},{"id":4}]`)
		source.alter(tarn.SetProperty("delta.enableInCommitTimestamps", "true"))
		source.delete("id = 1")
		snapshot, clone, second := source.latest(), newFixture(t), newFixture(t)
		source.delete("id = 2")
		result := Must(snapshot.Clone(source.ctx, clone.Table, &tarn.CloneOptions{Shallow: shallow}))
		Equal(t, []any{result.Version, result.RowsInserted, result.BytesWritten == 0}, []any{int64(0), int64(3), shallow})
		Equal(t, clone.describe().ID != source.describe().ID, true)
		SameSet(t, Must(clone.changes(tarn.ChangesOptions{})), []string{"0|insert|2", "0|insert|3", "0|insert|4"})
		Must(clone.latest().Clone(source.ctx, second.Table, nil))

		clone.refuses(ids(0), appending, tarn.ErrConstraint)
		clone.write(ids(5), appending)
		Equal(t, clone.actions(1, "add")[0]["baseRowId"], any(4.0))
		clone.delete("id = 4")
		clone.optimize(tarn.OptimizeOptions{})
		clone.vacuum(atOnce)
		source.wantRows(`3|"a b%"`, "4|null")
		clone.fails(func() (*tarn.Result, error) { return snapshot.Clone(source.ctx, clone.Table, nil) }, tarn.ErrExists)

		Check(os.Remove(filepath.Join(source.tampered().dir, source.pathAt(1, "add"))))
		failed := newFixture(t)
		failed.fails(func() (*tarn.Result, error) {
			return snapshot.Clone(source.ctx, failed.Table, &tarn.CloneOptions{Shallow: shallow})
		}, tarn.ErrCorrupt, "missing")
		clone.wantRows(`2|"a b%"`, `3|"a b%"`, "5|null")
		second.wantRows(`2|"a b%"`, `3|"a b%"`, "4|null")
	}
}

// putParquet writes a file with Arrow's writer, two rows to a group.
func (f *fixture) putParquet(name string, record arrow.RecordBatch) {
	var out strings.Builder
	Check(pqarrow.WriteTable(array.NewTableFromRecords(record.Schema(), []arrow.RecordBatch{record}), &out, 2, nil, pqarrow.DefaultWriterProps()))
	f.put(name, out.String())
}

func record(ddl, text string) arrow.RecordBatch { return FromJSON(Must(expr.ParseSchema(ddl)), text) }

func TestConvertTakesAFolderAsItIs(t *testing.T) {
	f := newFixture(t)
	f.putParquet("year=2024/region=a%3Ab c/0.parquet", record("id INT, x DOUBLE", `[{"id":3,"x":1},{"id":1,"x":"NaN"},{},{},{"id":2}]`))
	f.putParquet("year=02025/region=__HIVE_DEFAULT_PARTITION__/000000_0", record("s STRUCT<a: STRING>, ID INT", `[{"ID":9,"s":{"a":"z"}}]`))
	f.put("_SUCCESS", "")
	convert := func(partitionBy string) func() (*tarn.Result, error) {
		return func() (*tarn.Result, error) { return f.Convert(f.ctx, &tarn.ConvertOptions{PartitionBy: partitionBy}) }
	}
	f.fails(convert(""), tarn.ErrSchema, `"year" "region"`)
	f.fails(convert("year INT, region INT"), tarn.ErrSchema, "a:b c")
	for name, spoil := range map[string]func(string){
		"not a Parquet file": func(name string) { f.put(name, "some notes of mine") },
		"is STRING in":       func(name string) { f.putParquet(name, record("id STRING", `[{}]`)) },
		"nanoseconds": func(name string) {
			schema := arrow.NewSchema([]arrow.Field{{Name: "t", Type: arrow.FixedWidthTypes.Timestamp_ns, Nullable: true}}, nil)
			f.putParquet(name, array.NewRecordBatch(schema, []arrow.Array{array.MakeArrayOfNull(memory.DefaultAllocator, schema.Field(0).Type, 1)}, 1))
		},
	} {
		spoil("year=3/region=x/spoilt")
		_, err := convert("year INT, region STRING")()
		Equal(t, strings.Contains(fmt.Sprint(err), name) && strings.Contains(err.Error(), "spoilt"), true)
	}
	Check(os.RemoveAll(filepath.Join(f.dir, "year=3")))

	Equal(t, Must(convert("year INT, region STRING")()).RowsInserted, 6)
	f.wantWhere("year = 2025 AND region IS NULL", `{"z"}|9|null|2025|null`)
	f.wantWhere("x > 5", `null|1|NaN|2024|"a:b c"`)
	Equal(t, f.actions(0, "add")[1]["stats"], any(`{"numRecords":5,"minValues":{"ID":1},"maxValues":{"ID":3},"nullCount":{"s":{"a":5},"ID":2,"x":3}}`))
	f.fails(convert("year INT, region STRING"), tarn.ErrExists)
	empty := newFixture(t)
	empty.fails(func() (*tarn.Result, error) { return empty.Convert(f.ctx, nil) }, tarn.ErrNotFound)
}

func TestConvertTakesNoFileThatAnotherLogGoverns(t *testing.T) {
	for _, log := range otherLogs {
		whole, part := newFixture(t), newFixture(t)
		whole.put(log, "")
		whole.putParquet("data/replaced.parquet", record("id INT", `[{"id":1}]`))
		whole.fails(func() (*tarn.Result, error) { return whole.Convert(whole.ctx, nil) }, tarn.ErrUnsupported, "its own log")

		part.put("inner/"+log, "")
		part.putParquet("inner/data/replaced.parquet", record("id INT", `[{"id":1}]`))
		part.putParquet("0.parquet", record("id INT", `[{"id":2}]`))
		warnings := Must(part.Convert(part.ctx, nil)).Warnings
		Equal(t, len(warnings) == 1 && strings.Contains(warnings[0], "inner is left out"), true)
		part.wantRows("2")
	}
}
