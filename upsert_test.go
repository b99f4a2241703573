package tarn_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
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
		Equal(t, counts(result), "v1 +0 ~1 files +1 -1")

		// Only a group that was copied still has its text uncompressed.
		content := string(Must(os.ReadFile(filepath.Join(f.dir, Must(f.latest().Files(f.ctx))[0].Path))))
		Equal(t, strings.Contains(content, "value 1234\x0a\x00\x00\x00value 1235"), true)
		Equal(t, strings.Contains(content, "value 100001\x0c\x00\x00\x00value 100002"), false)

		var got []row
		for r, err := range tarn.Rows[row](f.ctx, f.reopen(nil).latest(), nil) {
			got = append(got, Must(r, err))
		}
		slices.SortFunc(got, func(a, b row) int { return int(a.ID - b.ID) })
		Equal(t, slices.Equal(got, slices.Concat(all[:total/2], []row{changed}, all[total/2+1:])), true)
		Equal(t, f.actions(1, "add")[0]["stats"], any(strings.Replace(f.actions(0, "add")[0]["stats"].(string), `"value 0"`, `"changed"`, 1)))
	}
}

// TestRandomHistories checks every version of a table against a map.
func TestRandomHistories(t *testing.T) {
	type row struct {
		Key   int
		Part  *int
		Value int
	}
	line := func(r row) string {
		if r.Part == nil {
			return fmt.Sprintf("%d|null|%d", r.Key, r.Value)
		}
		return fmt.Sprintf("%d|%d|%d", r.Key, *r.Part, r.Value)
	}
	Property(t, 25, func(t *testing.T, r Random) {
		f, partitioned := newFixture(t), r.IntN(2) == 0
		create := checkpointEvery(1 + r.IntN(6))
		if partitioned {
			create.PartitionBy = []string{"Part"}
		}
		f.write(tarn.FromStructs([]row{}), create)
		handles := []*fixture{f, f.reopen(&tarn.Options{Threads: 1})}
		model, history := []row(nil), [][]row{nil}
		for range 20 {
			fresh := map[int]row{}
			for range 1 + r.IntN(8) {
				key := r.IntN(30)
				fresh[key] = row{key, Pick(r, nil, new(0), new(1), new(2)), r.IntN(3)}
			}
			input := slices.SortedFunc(maps.Values(fresh), func(a, b row) int { return a.Key - b.Key })
			model = slices.Clone(model)
			options, handle := &tarn.WriteOptions{Mode: tarn.Overwrite}, Pick(r, handles...)
			switch r.IntN(8) {
			case 0:
				model = nil
			case 1:
				limit := input[len(input)-1].Key
				options, model = replacing("Key <= ?", limit), slices.DeleteFunc(model, func(old row) bool { return old.Key <= limit })
			case 2:
				options.DynamicPartitions = partitioned
				model = slices.DeleteFunc(model, func(old row) bool {
					return !partitioned || slices.ContainsFunc(input, func(in row) bool { return line(row{Part: in.Part}) == line(row{Part: old.Part}) })
				})
			case 3, 4:
				options = appending
			default:
				options = nil
			}
			var result *tarn.Result
			if options != nil {
				result, model = handle.write(tarn.FromStructs(input), options), append(model, input...)
			} else {
				result = handle.upsert(tarn.FromStructs(input), "Key")
				for i, old := range model {
					if update, ok := fresh[old.Key]; ok {
						model[i] = update
					}
				}
				model = append(model, slices.DeleteFunc(input, func(in row) bool {
					return slices.ContainsFunc(model, func(old row) bool { return old.Key == in.Key })
				})...)
			}
			Equal(t, int64(len(model)), int64(len(history[len(history)-1]))+result.RowsInserted-result.RowsDeleted)
			if result.Committed {
				history = append(history, model)
			}
		}
		for version, rows := range history {
			var want []string
			for _, row := range rows {
				want = append(want, line(row))
			}
			if f.wantVersion(int64(version), want...); version == len(history)-1 {
				SameSet(t, Must(scanLines(f.ctx, handles[1].latest(), nil)), want)
			}
		}
	})
}
