package tarn_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/expr"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/storage"
)

func TestModes(t *testing.T) {
	f := newFixture(t)
	_, err := tarn.Open(f.ctx, f.dir, nil)
	WantError(t, err, tarn.ErrNotFound, f.dir)
	failure, _ := errors.AsType[*tarn.Error](err)
	Equal(t, failure.Table, f.dir)

	f.write(ids(1, 2), nil)
	f.refuses(ids(3), nil, tarn.ErrExists)
	Equal(t, f.write(ids(3), &tarn.WriteOptions{Mode: tarn.Ignore}), &tarn.Result{})
	Equal(t, f.write(ids(), appending), &tarn.Result{})
	f.write(ids(3), appending)
	result := f.write(ids(4), overwriting)
	size := Must(os.Stat(filepath.Join(f.dir, Must(f.latest().Files(f.ctx))[0].Path))).Size()
	Equal(t, result, &tarn.Result{Version: 2, Committed: true, RowsInserted: 1, RowsDeleted: 3, FilesAdded: 1, FilesRemoved: 2, BytesWritten: size})
	f.refuses(ids(), overwriting, tarn.ErrInvalid, "no rows")
	f.write(ids(), &tarn.WriteOptions{Mode: tarn.Overwrite, Force: true})

	f.wantVersion(0, "1", "2")
	f.wantVersion(1, "1", "2", "3")
	f.wantVersion(2, "4")
	f.wantVersion(3)
	_, err = f.AtVersion(f.ctx, 4)
	WantError(t, err, tarn.ErrNotFound, "no version 4", "latest is 3")
}

func TestEveryTypeComesBackAsItWasWritten(t *testing.T) {
	Property(t, 40, func(t *testing.T, r Random) {
		f, schema := newFixture(t), r.Schema(5, 3)
		record := r.Record(schema, 300)
		from := r.Int64N(10)
		sliced := record.NewSlice(from, 300)
		f.write(Reader(sliced), nil)
		SameLines(t, Must(f.read("")), Lines(sliced.Columns()))
		Equal(t, f.latest().Schema().String(), record.Schema().String())
	})
}

func TestSchemaEnforcement(t *testing.T) {
	f := newFixture(t)
	f.write(rows("id BIGINT, small TINYINT, amount DECIMAL(5,2), s STRUCT<a: INT, b: STRING>", `[{"id":1}]`), &tarn.WriteOptions{Schema: "id BIGINT NOT NULL"})

	f.write(rows("S STRUCT<B: STRING>, amount DOUBLE, ID INT, small BIGINT", `[{"ID":2,"amount":19.99,"small":-128,"S":{"B":"x"}}]`), appending)
	f.wantRows("1|null|null|null", `2|-128|1999e-2|{null "x"}`)

	f.refuses(rows("id BIGINT, amont INT", `[{"id":3}]`), appending, tarn.ErrSchema, "amont", `did you mean "amount"`)
	f.refuses(rows("id BIGINT, s STRUCT<c: INT>", `[{"id":3}]`), appending, tarn.ErrSchema, "s.c")
	f.refuses(rows("id STRING", `[{"id":"3"}]`), appending, tarn.ErrSchema, "id is STRING", "BIGINT")
	f.refuses(rows("small INT", `[{"small":1}]`), appending, tarn.ErrConstraint, "id is NOT NULL")
	f.refuses(rows("id DOUBLE", `[{"id":3.5}]`), appending, tarn.ErrSchema, "3.5")
	f.refuses(rows("id DOUBLE", `[{"id":9223372036854775808}]`), appending, tarn.ErrSchema, "without loss")
	f.refuses(rows("id BIGINT, amount DECIMAL(30,1)", `[{"id":3,"amount":"1000.0"}]`), appending, tarn.ErrSchema, "amount", "1000.0")
	f.refuses(rows("id BIGINT, amount DOUBLE", `[{"id":3,"amount":0.001}]`), appending, tarn.ErrSchema, "0.001")
	f.refuses(rows("id BIGINT, amount DOUBLE", `[{"id":3,"amount":"NaN"}]`), appending, tarn.ErrSchema, "NaN")
	f.refuses(tarn.FromStructs([]struct{ ID, Small uint8 }{{3, 200}}), appending, tarn.ErrSchema, "small", "200")
	f.refuses(tarn.FromStructs([]struct{ ID, Id int }{{}}), appending, tarn.ErrSchema, "same name")
}

func TestMergeSchemaAddsFieldsAtEveryDepthAndKeepsTheRest(t *testing.T) {
	f := newFixture(t)
	f.write(rows("id INT, s STRUCT<a: INT>, l ARRAY<STRUCT<a: INT>>, m MAP<STRING, STRUCT<a: INT>>", `[{"id":1,"s":{"a":1},"l":[{"a":1}],"m":[{"key":"k","value":{"a":1}}]}]`),
		&tarn.WriteOptions{Properties: map[string]string{"owner": "me"}})
	f.edit(0, "metaData", func(m object) {
		m["description"], m["schemaString"] = "kept", strings.Replace(m["schemaString"].(string), `"metadata":{}`, `"metadata":{"comment":"the key","n":12345678901234567890}`, 1)
	})
	f = f.reopen(nil)
	wider := func() array.RecordReader {
		return rows("extra STRING, id BIGINT, s STRUCT<b: INT, A: INT>, l ARRAY<STRUCT<b: INT>>, m MAP<STRING, STRUCT<b: INT>>",
			`[{"extra":"x","id":2,"s":{"A":2,"b":3},"l":[{"b":4},null],"m":[{"key":"k","value":{"b":5}}]}]`)
	}
	f.refuses(wider(), appending, tarn.ErrSchema, "extra")
	f.write(wider(), &tarn.WriteOptions{Mode: tarn.Append, MergeSchema: true})
	f.wantRows(`1|{1 null}|[{1 null}]|[{"k" {1 null}}]|null`, `2|{2 3}|[{null 4} null]|[{"k" {null 5}}]|"x"`)
	f.wantVersion(0, `1|{1}|[{1}]|[{"k" {1}}]`)

	before, after := f.actions(0, "metaData")[0], f.actions(1, "metaData")[0]
	if !strings.Contains(after["schemaString"].(string), `{"comment":"the key","n":12345678901234567890}`) {
		t.Errorf("the column's metadata is gone from %s", after["schemaString"])
	}
	after["schemaString"] = before["schemaString"]
	Equal(t, after, before)

	f.write(wider(), &tarn.WriteOptions{Mode: tarn.Append, MergeSchema: true})
	Equal(t, len(f.actions(2, "metaData")), 0)
}

func TestOverwriteSchemaReplacesColumnsAndPartitioning(t *testing.T) {
	f := newFixture(t)
	f.write(rows("id INT, p STRING", `[{"id":1,"p":"a"}]`), &tarn.WriteOptions{PartitionBy: []string{"P"}})
	other := func() array.RecordReader { return rows("id STRING, q DATE", `[{"id":"x","q":3}]`) }
	f.refuses(other(), overwriting, tarn.ErrSchema)
	f.refuses(rows("id INT", `[{"id":1}]`), &tarn.WriteOptions{Mode: tarn.Append, PartitionBy: []string{"id"}}, tarn.ErrSchema, "partitioned by")
	f.refuses(other(), &tarn.WriteOptions{Mode: tarn.Append, OverwriteSchema: true}, tarn.ErrInvalid, "overwrite mode")
	f.write(other(), &tarn.WriteOptions{Mode: tarn.Overwrite, OverwriteSchema: true, PartitionBy: []string{"q"}})
	f.wantRows(`"x"|3`)
	f.wantVersion(0, `1|"a"`)
	Equal(t, f.actions(1, "metaData")[0]["id"], f.actions(0, "metaData")[0]["id"])
}

const regional = "id INT, region STRING"

func newRegional(t *testing.T) *fixture {
	f := newFixture(t)
	f.write(rows(regional, `[{"id":1,"region":"n"},{"id":2,"region":"n"},{"region":"n"},{"id":3,"region":"s"},{"id":4}]`), &tarn.WriteOptions{PartitionBy: []string{"region"}})
	return f
}

func replacing(where string, args ...any) *tarn.WriteOptions {
	return &tarn.WriteOptions{Mode: tarn.Overwrite, ReplaceWhere: where, Args: args}
}

func TestReplaceWhere(t *testing.T) {
	f := newRegional(t)
	f.refuses(rows(regional, `[{"id":9,"region":"s"},{"id":9}]`), replacing("region = 's'"), tarn.ErrConstraint, "row 2", "region = NULL")
	f.refuses(rows(regional, `[]`), replacing("region = 's'"), tarn.ErrInvalid, "no rows")
	f.refuses(rows(regional, `[]`), replacing("regio = 's'"), tarn.ErrSchema, "regio")

	// A condition on partitions alone reads no data.
	blind := f.hooked(func(op, name string, do func() error) error {
		if op == "open" && strings.HasSuffix(name, ".parquet") {
			return errors.New("a data file was read")
		}
		return do()
	})
	Equal(t, blind.write(rows(regional, `[{"id":5,"region":"s"}]`), replacing("upper(region) = ?", "S")).RowsDeleted, 1)

	// Rows for which the condition is NULL stay.
	result := f.write(rows(regional, `[{"id":0,"region":"e"}]`), replacing("id < 2"))
	Equal(t, []int64{result.RowsInserted, result.RowsDeleted, int64(result.FilesRemoved)}, []int64{1, 1, 1})
	f.wantRows(`0|"e"`, `2|"n"`, `null|"n"`, `5|"s"`, "4|null")
}

func TestDynamicPartitionsReplaceOnlyThoseWritten(t *testing.T) {
	f, dynamic := newRegional(t), &tarn.WriteOptions{Mode: tarn.Overwrite, DynamicPartitions: true}
	Equal(t, f.write(rows(regional, `[]`), dynamic).Committed, false)
	Equal(t, f.write(rows(regional, `[{"id":7,"region":"n"},{"id":8},{"id":9,"region":"e"}]`), dynamic).RowsDeleted, 4)
	f.wantRows(`7|"n"`, `3|"s"`, "8|null", `9|"e"`)
	newFixture(t).refuses(ids(1), dynamic, tarn.ErrInvalid, "no partitions")
}

func TestAppendOnlyTablesKeepTheirRows(t *testing.T) {
	f := newFixture(t)
	f.write(rows("id INT, v INT", `[{"id":1}]`), &tarn.WriteOptions{Properties: map[string]string{"delta.appendonly": "TRUE"}})
	Equal(t, f.actions(0, "metaData")[0]["configuration"], any(object{"delta.appendOnly": "true", "delta.autoOptimize.autoCompact": "true"}))
	f.write(ids(2), appending)
	f.refuses(ids(3), overwriting, tarn.ErrConstraint, "append-only")
	_, err := f.Upsert(f.ctx, rows("id INT, v INT", `[{"id":1,"v":1}]`), []string{"id"}, nil)
	WantError(t, err, tarn.ErrConstraint, "append-only")
}

func TestPropertiesAreChecked(t *testing.T) {
	with := func(key, value string) *tarn.WriteOptions {
		return &tarn.WriteOptions{Properties: map[string]string{key: value}}
	}
	f := newFixture(t)
	f.refuses(ids(1), with("delta.checkpointIntervall", "5"), tarn.ErrUnsupported, `did you mean "delta.checkpointInterval"`)
	f.refuses(ids(1), with("delta.checkpointInterval", "0"), tarn.ErrInvalid, "delta.checkpointInterval")
	f.refuses(ids(1), with("delta.enableIcebergCompatV1", "true"), tarn.ErrUnsupported, "icebergCompatV1")
	f.refuses(ids(1), with("delta.columnMapping.maxColumnId", "9"), tarn.ErrInvalid, "kept up by")
	f.refuses(ids(1), with("delta.dataSkippingStatsColumns", "di"), tarn.ErrSchema, "unknown column di")
	f.refuses(ids(1), with("delta.feature.madeUp", "supported"), tarn.ErrUnsupported, "madeUp")
	f.write(ids(1), with("delta.parquet.compression.codec", "ZSTD"))
	if path := Must(f.latest().Files(f.ctx))[0].Path; !strings.HasSuffix(path, ".zstd.parquet") {
		t.Errorf("the file is %s", path)
	}
}

func TestNewTablesTakeTheLowestProtocolAndNoneIsRaisedSilently(t *testing.T) {
	f := newFixture(t)
	f.write(ids(1), nil)
	Equal(t, f.actions(0, "protocol"), []object{{"minReaderVersion": 1.0, "minWriterVersion": 2.0}})
	wall := func() array.RecordReader { return rows("id BIGINT, at TIMESTAMP_NTZ", `[{"id":2,"at":5}]`) }
	options := &tarn.WriteOptions{Mode: tarn.Append, MergeSchema: true}
	f.refuses(wall(), options, tarn.ErrUnsupported, "delta.feature.timestampNtz=supported")
	options.Properties = map[string]string{"delta.feature.timestampNtz": "supported"}
	f.write(wall(), options)
	want := []object{{"minReaderVersion": 3.0, "minWriterVersion": 7.0, "readerFeatures": []any{"timestampNtz"}, "writerFeatures": []any{"appendOnly", "invariants", "timestampNtz"}}}
	Equal(t, f.actions(1, "protocol"), want)

	f = newFixture(t)
	if warnings := f.write(wall(), nil).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "timestampNtz") {
		t.Errorf("the warnings are %q", warnings)
	}
	Equal(t, f.actions(0, "protocol"), want)
}

func TestFilesRollOverAtTheTargetSize(t *testing.T) {
	type row struct{ Noise uint32 }
	const target = 1 << 20
	f := newFixture(t)
	f.write(tarn.FromSeq(func(yield func(row) bool) {
		for i := uint32(0); i < 1_000_000 && yield(row{i * 2654435761}); i++ {
		}
	}), &tarn.WriteOptions{Properties: map[string]string{"delta.targetFileSize": "1mb"}})
	files := Must(f.latest().Files(f.ctx))
	if len(files) < 3 {
		t.Fatalf("%d files", len(files))
	}
	for _, file := range files[:len(files)-1] {
		if file.Bytes < target || file.Bytes > 2*target {
			t.Errorf("a file has %d bytes", file.Bytes)
		}
	}
	next := uint32(0)
	for got, err := range tarn.Rows[row](f.ctx, f.latest(), nil) {
		if Check(err); got.Noise != next*2654435761 {
			t.Fatalf("row %d is %d", next, got.Noise)
		}
		next++
	}
	Equal(t, next, 1_000_000)
}

func TestTimeTravelFollowsTheCommitFilesTimes(t *testing.T) {
	f := newFixture(t)
	at := func(minute int) time.Time { return time.Date(2024, 7, 1, 12, minute, 0, 0, time.UTC) }
	f.write(ids(0), checkpointEvery(2))
	for version, minute := range []int{0, 10, 20, 15, 40} { // one clock ran behind
		if version > 0 {
			f.write(ids(int64(version)), appending)
		}
		Check(os.Chtimes(f.logPath(int64(version), ".json"), at(minute), at(minute)))
	}
	f = f.reopen(nil)
	for when, want := range map[time.Time]int64{at(0): 0, at(9): 0, at(10): 1, at(17): 1, at(20): 2, at(21): 3, at(40): 4, at(59): 4} {
		Equal(t, Must(f.AtTime(f.ctx, when)).Version(), want)
	}
	for _, commit := range Must(f.History(f.ctx, 0)) {
		Equal(t, Must(f.AtTime(f.ctx, commit.Time)).Version(), commit.Version)
	}
	_, err := f.AtTime(f.ctx, time.Now().Add(time.Hour))
	WantError(t, err, tarn.ErrNotFound, "future")

	// Version 1's commit is still there, but the version can no longer be rebuilt.
	f.cleanUp(1)
	_, err = f.AtTime(f.ctx, at(15))
	WantError(t, err, tarn.ErrNotFound, "earliest version that can be read, which is 2")
	_, err = f.AtVersion(f.ctx, 1)
	WantError(t, err, tarn.ErrNotFound, "versions 2 to 4")
	f.wantVersion(2, "0", "1", "2")
}

func TestHistory(t *testing.T) {
	f := newFixture(t)
	f.write(ids(1, 2), nil)
	f.upsert(ids(2, 3), "id")
	f.commit(2, `{"commitInfo":{"timestamp":"odd","operation":"OTHER","operationParameters":{"n":1,"o":{"a":[]}}}}`)
	var got []string
	for _, c := range Must(f.History(f.ctx, 0)) {
		got = append(got, fmt.Sprint(c.Version, c.Operation, c.Parameters["o"], c.Parameters["mode"], c.Metrics["numTargetRowsInserted"]))
	}
	SameLines(t, got, []string{`2OTHER{"a":[]}`, "1MERGE1", "0WRITEErrorIfExists"})
	Equal(t, len(Must(f.History(f.ctx, 2))), 2)
}

func TestLocations(t *testing.T) {
	f := newFixture(t)
	Must(tarn.Write(f.ctx, "file://"+strings.ReplaceAll(filepath.ToSlash(f.dir), " ", "%20"), ids(1), nil))
	f.wantRows("1")
	_, err := tarn.Open(f.ctx, "s3://user:hunter2@bucket/t?token=hunter2", nil)
	if WantError(t, err, tarn.ErrInvalid, "s3://bucket/t", "no credentials"); strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a secret is in %q", err)
	}
	_, err = tarn.Open(f.ctx, "s3://bucket/t", nil)
	WantError(t, err, tarn.ErrUnsupported, "import", "storage/s3")
}

// Reading and writing hand buffers back for reuse, which must never touch rows that someone still holds.
func TestKeptBatchesSurviveLaterScansAndWrites(t *testing.T) {
	Property(t, 3, func(t *testing.T, r Random) {
		f, schema := newFixture(t), Must(expr.ParseSchema("n BIGINT, s STRING, l ARRAY<DECIMAL(9,2)>"))
		var want []string
		for range 12 {
			record := r.Record(schema, 500)
			f.write(Reader(record), appending)
			want = append(want, Lines(record.Columns())...)
		}
		var kept [][]arrow.Array
		for batches := Must(f.latest().Scan(f.ctx, nil)); batches.Next(); {
			kept = append(kept, batches.RecordBatch().Columns())
		}

		SameLines(t, Must(scanLines(f.ctx, f.latest(), &tarn.ScanOptions{ReuseBuffers: true})), want)
		for _, reuse := range []bool{true, false} {
			copied := newFixture(t)
			copied.write(Must(f.latest().Scan(f.ctx, &tarn.ScanOptions{ReuseBuffers: reuse})), nil)
			copied.wantRows(want...)
		}
		var got []string
		for _, columns := range kept {
			got = append(got, Lines(columns)...)
		}
		SameLines(t, got, want)
	})
}

func TestASlowDiskHoldsBackTheInput(t *testing.T) {
	type row struct{ N int }
	synctest.Test(t, func(t *testing.T) {
		const budget = 48 << 20
		var produced atomic.Int64
		f, gate := newFixture(t), make(chan struct{})
		f = f.reopen(&tarn.Options{MemoryLimit: budget, Store: hookedStore{storage.Memory(), func(op, _ string, do func() error) error {
			if op == "create" {
				<-gate
			}
			return do()
		}}})
		var writing sync.WaitGroup
		writing.Go(func() {
			f.write(tarn.FromSeq(func(yield func(row) bool) {
				for produced.Add(8) < budget/2 && yield(row{}) {
				}
			}), nil)
		})
		if synctest.Wait(); produced.Load() > budget/4 {
			t.Errorf("%d MiB were taken in before any was written", produced.Load()>>20)
		}
		close(gate)
		writing.Wait()
	})
}
