package tarn_test

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
)

func TestASecondVectorHoldsTheFirstAndItsRemovalNamesIt(t *testing.T) {
	f := created(t, "id BIGINT", "", vectorsOn, "delta.checkpointInterval=3")
	f.write(sequence(10), appending)
	f.delete("id = 1")
	result := f.delete("id IN (0, 1, 7)")
	Equal(t, []int{int(result.RowsDeleted), result.FilesMarked, result.FilesAdded, result.FilesRemoved}, []int{2, 1, 0, 0})
	add := f.actions(3, "add")[0]
	Equal(t, f.actions(3, "remove")[0]["deletionVector"], f.actions(2, "add")[0]["deletionVector"])
	Equal(t, add["deletionVector"].(object)["cardinality"], any(3.0))
	Equal(t, add["stats"], any(`{"maxValues":{"id":9},"minValues":{"id":0},"nullCount":{"id":0},"numRecords":10,"tightBounds":false}`))
	Equal(t, f.describe().Rows, 7)
	f.wantRows("2", "3", "4", "5", "6", "8", "9")
	Equal(t, f.write(ids(1), overwriting).RowsDeleted, 7)
	Equal(t, f.actions(4, "remove")[0]["deletionVector"], add["deletionVector"])
}

func TestAFileIsRewrittenOnceMostOfItIsGone(t *testing.T) {
	f := created(t, "id BIGINT", "", vectorsOn)
	f.write(sequence(10), appending)
	f.edit(1, "add", func(add object) { delete(add, "stats") })
	f = f.reopen(nil)
	files := func(r *tarn.Result) []int {
		return []int{r.FilesMarked, r.FilesAdded, r.FilesRemoved, int(r.RowsCopied)}
	}
	Equal(t, files(f.delete("id < 5")), []int{1, 0, 0, 0})
	Equal(t, f.actions(2, "add")[0]["stats"], any(`{"numRecords":10,"tightBounds":false}`))
	Equal(t, files(f.delete("id = 5")), []int{0, 1, 1, 4})
	Equal(t, files(f.delete("id > 0")), []int{0, 0, 1, 0})
	f.wantRows()
}

func TestARewriteOfFarMoreThanChangedNamesTheProperty(t *testing.T) {
	f := newFixture(t)
	f.write(sequence(5000), nil)
	Equal(t, strings.Contains(strings.Join(f.delete("id = 1").Warnings, ""), "4999 others; with the property delta.enableDeletionVectors=true"), true)
	Equal(t, f.delete("id % 3 = 0").Warnings, nil)
}

func TestADeleteByPartitionReadsNoData(t *testing.T) {
	f := newRegional(t)
	f.alter(tarn.SetProperty("delta.enableChangeDataFeed", "true"))
	watched := f.hooked(func(op, name string, do func() error) error {
		if strings.HasSuffix(name, ".parquet") {
			t.Errorf("%s %s", op, name)
		}
		return do()
	})
	Equal(t, watched.delete("upper(region) = 'N' AND current_date() > '2000-01-01'").RowsDeleted, 3)
	SameSet(t, Must(f.changes(tarn.ChangesOptions{FromVersion: 2})), []string{"2|delete|1", "2|delete|2", "2|delete|null"})
	Equal(t, watched.delete("true").RowsDeleted, 2)
	f.fails(func() (*tarn.Result, error) { return f.Delete(f.ctx, "", nil) }, tarn.ErrInvalid, "empty")
}

func TestARandomConditionIsDrawnOnceForEachRow(t *testing.T) {
	f := created(t, "id BIGINT", "", feedOn)
	f.write(sequence(1000), appending)
	deleted := f.delete("rand() < 0.5").RowsDeleted
	Equal(t, deleted > 300 && deleted < 700, true)
	gone := Must(f.changes(tarn.ChangesOptions{FromVersion: 2, ScanOptions: tarn.ScanOptions{Columns: []string{"id"}}}))
	SameSet(t, append(Must(f.read("")), gone...), numbers(0, 1000))
}

func TestUpdateSeesTheOldRowAndSetsFieldsAndDefaults(t *testing.T) {
	const columns = "a INT, b INT, s STRUCT<x: INT, in: STRUCT<y: INT, z: INT>>, l ARRAY<INT>"
	f := created(t, columns+", d INT DEFAULT 7, g INT GENERATED ALWAYS AS (a + 1)", "g")
	f.append(columns+", d INT", `[{"a":1,"b":2,"s":{"x":1,"in":{"y":2,"z":3}},"d":0},{"a":5}]`)
	f.update("", "a", "b", "b", "a", "s.in.y", "a * 10", "d", "DEFAULT", "l", "array(1.9)")
	f.wantRows("2|1|{1 {10 3}}|[1]|7|3", "null|5|{null {50 null}}|[1]|7|null")
	f.update("a = 2", "s", "named_struct('in', NULL, 'x', '4')", "b", "default", "g", "DEFAULT")
	f.wantWhere("g = 3", "2|null|{4 null}|[1]|7|3")
	refuses := func(column, value string, class error, part string) {
		f.fails(func() (*tarn.Result, error) { return f.Update(f.ctx, set(column, value), nil) }, class, part)
	}
	refuses("s", "named_struct('x', 1)", tarn.ErrSchema, "lacks the field")
	refuses("l.element", "1", tarn.ErrSchema, "array")
	refuses("a", "array(1)", tarn.ErrSchema, "must be INT")
	refuses("a", "1 DIV (b - 5)", tarn.ErrInvalid, "zero")
}

func TestAnAppendOnlyTableRefusesChangesToItsRows(t *testing.T) {
	f := withValues(t, "delta.appendOnly=true", vectorsOn)
	for _, dryRun := range []bool{false, true} {
		f.fails(func() (*tarn.Result, error) { return f.Delete(f.ctx, "id = 1", &tarn.DeleteOptions{DryRun: dryRun}) }, tarn.ErrConstraint, "append-only")
		f.fails(func() (*tarn.Result, error) {
			return f.Update(f.ctx, set("v", "0"), &tarn.UpdateOptions{DryRun: dryRun})
		}, tarn.ErrConstraint, "append-only")
	}
	Equal(t, f.upsert(rows(idAndValue, `[{"id":1,"v":10},{"id":9}]`), "id").RowsInserted, 1)
}

func TestADryRunReportsWhatTheRealOneDoesAndStoresNothing(t *testing.T) {
	source := func() array.RecordReader { return rows(idAndValue, `[{"id":1,"v":0},{"id":9}]`) }
	for _, change := range []func(f *fixture, dry bool) (*tarn.Result, error){
		func(f *fixture, dry bool) (*tarn.Result, error) {
			return f.Delete(f.ctx, "id = 1", &tarn.DeleteOptions{DryRun: dry})
		},
		func(f *fixture, dry bool) (*tarn.Result, error) {
			return f.Update(f.ctx, set("v", "0"), &tarn.UpdateOptions{DryRun: dry})
		},
		func(f *fixture, dry bool) (*tarn.Result, error) {
			return f.upsertWith(tarn.UpsertOptions{DryRun: dry, DeleteMissing: true}, source())
		},
		func(f *fixture, dry bool) (*tarn.Result, error) {
			return f.Write(f.ctx, source(), &tarn.WriteOptions{Mode: tarn.Overwrite, DryRun: dry})
		},
		func(f *fixture, dry bool) (*tarn.Result, error) {
			return f.Merge(source(), "t.id = s.id").WhenMatchedUpdateAll("").With(&tarn.MergeOptions{DryRun: dry}).Run(f.ctx)
		},
	} {
		f := withValues(t, vectorsOn, feedOn)
		before := f.stored()
		dry := Must(change(f, true))
		SameSet(t, f.stored(), before)
		done := Must(change(f, false))
		done.Version, done.Committed = 1, false
		Equal(t, dry, done)
	}
	f := newFixture(t)
	Equal(t, Must(f.upsertWith(tarn.UpsertOptions{DryRun: true}, source())).Version, -1)
	_, err := os.Stat(f.dir)
	WantError(t, err, fs.ErrNotExist)
}

func TestAChangeThatFailsAtAnyStepLeavesTheOldVersionAndNoFiles(t *testing.T) {
	broken := errors.New("the disk broke")
	for failAt := int32(1); ; failAt++ {
		f := withValues(t, vectorsOn, feedOn)
		f.append(idAndValue, `[{"id":5},{"id":6},{"id":7}]`)
		var calls atomic.Int32
		faulty, before := f.hooked(func(_, name string, do func() error) error {
			if !strings.HasPrefix(name, "_delta_log") && calls.Add(1) == failAt {
				return broken
			}
			return do()
		}), f.stored()
		_, err := faulty.upsertWith(tarn.UpsertOptions{}, rows(idAndValue, `[{"id":1},{"id":5,"v":1},{"id":6,"v":1},{"id":9}]`))
		if calls.Load() < failAt {
			Equal(t, failAt > 10 && err == nil, true)
			return
		}
		WantError(t, err, broken)
		SameSet(t, f.stored(), before)
	}
}
