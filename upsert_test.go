package tarn_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/parallel"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/types"
)

func counts(r *tarn.Result) string {
	return fmt.Sprintf("v%d +%d ~%d files +%d -%d", r.Version, r.RowsInserted, r.RowsUpdated, r.FilesAdded, r.FilesRemoved)
}

func TestUpsertUpdatesInsertsAndLeavesTheRestAlone(t *testing.T) {
	const columns = "a INT, b STRING, v DOUBLE, kept STRING"
	f := newFixture(t)
	Equal(t, counts(f.upsert(rows(columns, `[{"a":1,"b":"x","v":0,"kept":"k1"},{"a":1,"v":2,"kept":"k2"}]`), "a", "b")), "v0 +2 ~0 files +1 -0")
	f.write(rows(columns, `[{"a":2,"b":"x","v":"NaN"}]`), appending)

	changes := `[{"a":1,"b":"x","v":-0.0},{"a":1,"v":3},{"a":2,"b":"x","v":"NaN"},{"v":4}]`
	Equal(t, counts(f.upsert(rows("a BIGINT, b STRING, v DOUBLE", changes), "A", "B")), "v2 +1 ~2 files +1 -1")
	f.wantRows(`1|"x"|-0|"k1"`, `1|null|3|"k2"`, `2|"x"|NaN|null`, "null|null|4|null")

	Equal(t, f.upsert(rows("a INT, b STRING, v DOUBLE", changes), "a", "b"), &tarn.Result{Version: 2})
}

func TestUpsertRefusesAnUnclearInput(t *testing.T) {
	f := newFixture(t)
	_, err := f.Upsert(f.ctx, ids(7, 8, 7), []string{"id"}, nil)
	WantError(t, err, tarn.ErrConstraint, "rows 1 and 3", "id = 7")
	Equal(t, f.stored(), nil)

	f.write(rows("id INT NOT NULL, v INT", `[{"id":1,"v":1}]`), &tarn.WriteOptions{Schema: "v INT NOT NULL"})
	_, err = f.Upsert(f.ctx, ids(1), []string{"v"}, nil)
	WantError(t, err, tarn.ErrSchema, "key must be in the input", `"v"`)
	// NOT NULL applies to the final rows: an update may leave the column out, and an insert may not.
	f.upsert(ids(1), "id")
	_, err = f.Upsert(f.ctx, ids(1, 2), []string{"id"}, nil)
	WantError(t, err, tarn.ErrConstraint, "v is NOT NULL")
	f.wantRows("1|1")
}

func TestUpsertKeepsStructFieldsThatTheInputLacks(t *testing.T) {
	f := newFixture(t)
	f.write(rows("id INT, s STRUCT<a: INT, kept: INT>", `[{"id":1,"s":{"a":1,"kept":10}},{"id":2,"s":{"a":2,"kept":20}},{"id":3},{"id":4,"s":{"a":4,"kept":40}}]`), nil)
	changes := rows("id INT, s STRUCT<a: INT, added: INT>", `[{"id":1,"s":{"a":5,"added":6}},{"id":2},{"id":3,"s":{"a":7}},{"id":5}]`)
	Must(f.Upsert(f.ctx, changes, []string{"id"}, &tarn.UpsertOptions{MergeSchema: true}))
	f.wantRows("1|{5 10 6}", "2|{null 20 null}", "3|{7 null null}", "4|{4 40 null}", "5|null")
	// With no field to keep, NULL replaces the struct.
	f.upsert(rows("id INT, s STRUCT<KEPT: INT, a: INT, added: INT>", `[{"id":1}]`), "id")
	f.wantWhere("s IS NULL", "1|null", "5|null")
}

func TestUpsertMovesRowsBetweenPartitionsAndTakesEmptyTextAsNull(t *testing.T) {
	f := newRegional(t)
	f.upsert(rows(regional, `[{"id":1,"region":"a/b%"}]`), "id")
	f.upsert(rows(regional, `[{"id":1,"region":"s"}]`), "id")
	Equal(t, f.upsert(rows(regional, `[{"id":4,"region":""}]`), "id", "region").Committed, false)
	f.wantRows(`1|"s"`, `2|"n"`, `null|"n"`, `3|"s"`, "4|null")
}

func TestUpsertReadsOnlyFilesThatCanHoldItsKeys(t *testing.T) {
	f := newFixture(t)
	for i := range int64(5) {
		f.write(ids(10*i, 10*i+2), appending)
	}
	var opened sync.Map
	watched := f.hooked(func(op, name string, do func() error) error {
		if op == "open" && strings.HasSuffix(name, ".parquet") {
			opened.Store(name, true)
		}
		return do()
	})
	Equal(t, counts(watched.upsert(ids(1, 25, 42), "id")), "v5 +2 ~0 files +1 -0")
	var got []string
	for name := range opened.Range {
		got = append(got, name.(string))
	}
	files := Must(f.latest().Files(f.ctx))
	SameSet(t, got, []string{files[0].Path, files[4].Path})
}

func TestUpsertCopiesUntouchedRowGroupsAsBytes(t *testing.T) {
	type row struct {
		ID    int64
		Value string
		Part  int
	}
	const total = 200_000
	all := make([]row, total)
	for i := range all {
		all[i] = row{int64(i), fmt.Sprint("value ", i), 7}
	}
	for _, partitionBy := range [][]string{nil, {"Part"}} {
		f := newFixture(t).reopen(&tarn.Options{MemoryLimit: 16 << 20})
		uncompressed := map[string]string{"delta.parquet.compression.codec": "none"}
		f.write(tarn.FromStructs(all), &tarn.WriteOptions{PartitionBy: partitionBy, Properties: uncompressed})
		if groups := f.explain("").RowGroups; groups < 3 {
			t.Fatalf("only %d row groups", groups)
		}
		changed := row{total / 2, "changed", 7}
		result := Must(f.Upsert(f.ctx, tarn.FromStructs([]row{changed}), []string{"ID"}, &tarn.UpsertOptions{Properties: map[string]string{"delta.parquet.compression.codec": "zstd"}}))
		Equal(t, counts(result), "v1 +0 ~1 files +2 -1")

		// Only a group that was copied still has its text uncompressed.
		content := string(Must(os.ReadFile(filepath.Join(f.dir, f.actions(1, "add")[1]["path"].(string)))))
		Equal(t, strings.Contains(content, "value 1234\x0a\x00\x00\x00value 1235"), true)
		Equal(t, strings.Contains(content, "value 100001\x0c\x00\x00\x00value 100002"), false)

		var got []row
		for r, err := range tarn.Rows[row](f.ctx, f.reopen(nil).latest(), nil) {
			got = append(got, Must(r, err))
		}
		slices.SortFunc(got, func(a, b row) int { return int(a.ID - b.ID) })
		Equal(t, slices.Equal(got, slices.Concat(all[:total/2], []row{changed}, all[total/2+1:])), true)
		Equal(t, f.actions(1, "add")[1]["stats"], any(strings.Replace(f.actions(0, "add")[0]["stats"].(string), "200000", "199999", 1)))
	}
}

const change = "id INT, v STRING, n INT"

func TestTheNewestRowWinsAndAnOlderOneNever(t *testing.T) {
	f, byN := newFixture(t), tarn.UpsertOptions{SequenceBy: []string{"n"}}
	Must(f.upsertWith(byN, rows(change, `[{"id":1,"v":"b","n":2},{"id":1,"v":"x","n":1},{"id":1,"v":"y","n":1},{"id":2,"v":"c","n":5},{"id":2,"v":"c","n":5}]`)))
	f.append(change, `[{"id":3,"v":"unordered"}]`)
	Equal(t, Must(f.upsertWith(byN, rows(change, `[{"id":1,"v":"late","n":1},{"id":2,"v":"c","n":5}]`))).Committed, false)
	Must(f.upsertWith(byN, rows(change, `[{"id":1,"v":"new","n":3},{"id":3,"v":"d","n":-9}]`)))
	f.wantRows(`1|"new"|3`, `2|"c"|5`, `3|"d"|-9`)

	f.refusesUpsert(byN, rows(change, `[{"id":7,"v":"a","n":1},{"id":8,"n":1},{"id":7,"v":"b","n":1}]`), tarn.ErrConstraint, "rows 1 and 3", "id = 7", "n = 1")
	f.refusesUpsert(byN, rows(change, `[{"id":2,"v":"other","n":5}]`), tarn.ErrConstraint, "same sequence", "id = 2")
	f.refusesUpsert(byN, rows(change, `[{"id":8,"n":1},{"id":2}]`), tarn.ErrConstraint, "row 2", "n is NULL")
	f.refusesUpsert(tarn.UpsertOptions{SequenceBy: []string{"m"}}, rows("id INT, m INT", `[{"id":1,"m":1}]`), tarn.ErrSchema, "column m")
}

func TestAChangeFileDeletesByAColumnThatTheTableNeedNotHave(t *testing.T) {
	f := created(t, "id INT, v STRING NOT NULL, n INT", "v")
	f.append(change, `[{"id":1,"v":"a","n":1},{"id":2,"v":"b","n":5},{"id":3,"v":"c","n":5},{"id":4,"v":"d","n":1}]`)
	result := Must(f.upsertWith(tarn.UpsertOptions{SequenceBy: []string{"n"}, DeleteWhen: "op = ?", Args: []any{"D"}}, rows(change+", op STRING", `[
		{"id":1,"n":2,"op":"D"}, {"id":2,"n":4,"op":"D"}, {"id":3,"n":5,"op":"D"}, {"id":9,"n":1,"op":"D"},
		{"id":4,"v":"again","n":3}, {"id":4,"n":2,"op":"D"}, {"id":5,"v":"brief","n":1,"op":"I"}, {"id":5,"n":2,"op":"D"}]`)))
	Equal(t, result.RowsDeleted, 2)
	f.wantRows(`2|"b"|5`, `4|"again"|3`)
	f.refusesUpsert(tarn.UpsertOptions{DeleteWhen: "v = 'b'"}, ids(2), tarn.ErrSchema, "reads the input", `"v"`)
}

func TestMirroringAnExportRecordsOnlyRealChanges(t *testing.T) {
	f, mirror := withValues(t, feedOn), tarn.UpsertOptions{DeleteMissing: true}
	const export = `[{"id":1,"v":10},{"id":2,"v":21},{"v":40},{"id":5}]`
	Must(f.upsertWith(mirror, rows(idAndValue, export)))
	SameSet(t, Must(f.changes(tarn.ChangesOptions{FromVersion: 2})), []string{"2|update_preimage|2", "2|update_postimage|2", "2|delete|3", "2|insert|5"})
	Equal(t, Must(f.upsertWith(mirror, rows(idAndValue, export))).Committed, false)

	noColumns := func() array.RecordReader { return Reader(FromJSON(types.StructOf(), "[]")) }
	f.refusesUpsert(mirror, rows(idAndValue, "[]"), tarn.ErrInvalid, "no rows")
	f.refusesUpsert(mirror, noColumns(), tarn.ErrInvalid, "no rows")
	Equal(t, Must(f.upsertWith(tarn.UpsertOptions{DeleteMissing: true, Force: true}, noColumns())).RowsDeleted, 4)
}

func TestUpsertComparesAndStoresEveryType(t *testing.T) {
	Property(t, 30, func(t *testing.T, r Random) {
		const size = 40
		schema := r.Schema(4, 2)
		withID := func(record arrow.RecordBatch) array.RecordReader {
			id := Must(columnar.FromReader(sequence(size), parallel.NewPool(1)))
			b := Must(id.Collect())[0].With(record.Columns()...)
			return Reader(b.Record(types.StructOf(append(id.Schema.Fields, schema.Fields...)...).ArrowSchema()))
		}
		f, before, after := newFixture(t), r.Record(schema, size), r.Record(schema, size)
		o := tarn.UpsertOptions{Properties: properties(feedOn, Pick(r, vectorsOn, feedOn))}
		Must(f.upsertWith(o, withID(before)))
		Equal(t, Must(f.upsertWith(o, withID(before))).Committed, false)
		want := Must(ReadLines(withID(after)))
		changed := distance(Must(ReadLines(withID(before))), want)
		result := Must(f.upsertWith(o, withID(after)))
		Equal(t, int(result.RowsUpdated), changed/2)
		Equal(t, len(f.diff(0, result.Version, tarn.DiffOptions{Key: []string{"id"}})), changed)
		f.wantRows(want...)
	})
}

func TestTiedRowsThatDifferOnlyInWhereTheirNullsAreAreRefused(t *testing.T) {
	tied := rows("id INT, n INT, a STRING, b STRING, c STRING", `[{"id":1,"n":1,"a":"x"},{"id":1,"n":1,"c":"x"}]`)
	_, err := newFixture(t).upsertWith(tarn.UpsertOptions{SequenceBy: []string{"n"}}, tied)
	WantError(t, err, tarn.ErrConstraint, "unclear which is newer")
}

// cutShort ends in a failure after its rows.
type cutShort struct {
	array.RecordReader
	failure, err error
}

func (c *cutShort) Next() bool {
	if !c.RecordReader.Next() {
		c.err = c.failure
	}
	return c.err == nil
}

func (c *cutShort) Err() error { return c.err }

func TestAConflictThatTheSourceReportsIsNotTriedAgainWithPartOfIt(t *testing.T) {
	f := newFixture(t)
	f.write(ids(1, 2), nil)
	failure := fmt.Errorf("the export: %w", tarn.ErrConflict)
	f.refusesUpsert(tarn.UpsertOptions{DeleteMissing: true}, &cutShort{ids(1), failure, nil}, failure)
	f.refusesMerge(f.Merge(&cutShort{ids(1), failure, nil}, "t.id = s.id").WhenNotMatchedBySourceDelete(""), failure)
	f.wantRows("1", "2")
}
