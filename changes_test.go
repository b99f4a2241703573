package tarn_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
)

const feedOn = "delta.enableChangeDataFeed=true"

func (f *fixture) changes(o tarn.ChangesOptions) ([]string, error) {
	if o.Columns == nil {
		o.Columns = []string{"_commit_version", "_change_type", "id"}
	}
	reader, err := f.reopen(nil).Changes(f.ctx, &o)
	if err != nil {
		return nil, err
	}
	lines, err := ReadLines(reader)
	for i := range lines {
		lines[i] = strings.ReplaceAll(lines[i], `"`, "")
	}
	return lines, err
}

func (f *fixture) wantChanges(from int64, want ...string) {
	f.t.Helper()
	SameLines(f.t, Must(f.changes(tarn.ChangesOptions{FromVersion: from})), want)
}

func (f *fixture) refusesChanges(from int64, class error, parts ...string) {
	f.t.Helper()
	_, err := f.changes(tarn.ChangesOptions{FromVersion: from})
	WantError(f.t, err, class, parts...)
}

func TestChangesAreDerivedFromAddsRemovesAndVectors(t *testing.T) {
	f := created(t, "id BIGINT", "", feedOn, "delta.enableDeletionVectors=true")
	f.write(sequence(4), appending)
	add := f.mark(f.mark(f.mark(f.actions(1, "add")[0], 1), 1, 2), 2, 3)
	f.mark(f.mark(add), 0)
	f.write(ids(9), overwriting)
	f.wantChanges(2, "2|delete|1", "3|delete|2", "4|delete|3", "4|insert|1", "5|insert|2", "5|insert|3", "6|delete|0",
		"7|delete|1", "7|delete|2", "7|delete|3", "7|insert|9")

	moved := f.actions(7, "add")[0]
	moved["dataChange"] = false
	f.commit(8, object{"add": moved})
	f.wantChanges(8)
}

func TestReplacingSomeRowsOfAFileShowsOnlyThose(t *testing.T) {
	f := created(t, "id BIGINT, p STRING", "p", feedOn, "delta.columnMapping.mode=name")
	f.append("id BIGINT, p STRING", `[{"id":1,"p":"a b"},{"id":2,"p":"a b"},{"id":3}]`)
	f.write(rows("id BIGINT, p STRING", `[{"id":4,"p":"c"}]`), replacing("id >= 2"))
	all := tarn.ChangesOptions{FromVersion: 2, ScanOptions: tarn.ScanOptions{Columns: []string{"_change_type", "id", "p"}}}
	SameSet(t, Must(f.changes(all)), []string{"delete|2|a b", "delete|3|null", "insert|4|c"})
	all.Where = "p = 'a b' AND _change_type = 'delete' OR _commit_version > 2"
	SameSet(t, Must(f.changes(all)), []string{"delete|2|a b"})
	f.wantRows(`1|"a b"`, `4|"c"`)

	// With nothing to delete, the adds say it all.
	f.write(rows("id BIGINT", `[{"id":7}]`), replacing("id = 7"))
	Equal(t, f.actions(3, "cdc"), nil)
	f.wantChanges(3, "3|insert|7")
	f.refuses(rows("id BIGINT", `[{"id":8}]`), replacing("id = 1"), tarn.ErrConstraint)
}

func TestARemoveWithoutPartitionValuesGetsThemFromTheLog(t *testing.T) {
	f := created(t, "id BIGINT, p INT", "p", feedOn)
	f.append("id BIGINT, p INT", `[{"id":1,"p":7}]`)
	f.commit(2, object{"remove": object{"path": f.actions(1, "add")[0]["path"], "dataChange": true}})
	SameLines(t, Must(f.changes(tarn.ChangesOptions{FromVersion: 2, ScanOptions: tarn.ScanOptions{Columns: []string{"p"}}})), []string{"7"})
}

func TestChangesByTime(t *testing.T) {
	f := created(t, "id BIGINT", "", feedOn)
	day := func(n int64) time.Time { return time.Date(2024, 1, 1+int(n), 0, 0, 0, 0, time.UTC) }
	for version := range int64(4) {
		if version > 0 {
			f.write(ids(version), appending)
		}
		Check(os.Chtimes(f.logPath(version, ".json"), day(version), day(version)))
	}
	between := func(from, to time.Time) []string {
		return Must(f.changes(tarn.ChangesOptions{FromTime: from, ToTime: to, ScanOptions: tarn.ScanOptions{Columns: []string{"id"}}}))
	}
	SameLines(t, between(day(1), day(2)), []string{"1", "2"})
	SameLines(t, between(day(1).Add(1), day(3).Add(-1)), []string{"2"})
	SameLines(t, between(day(-5), day(50)), []string{"1", "2", "3"})
	SameLines(t, between(day(1).Add(1), day(1).Add(2)), nil)
	SameLines(t, between(day(9), time.Time{}), nil)
	_, err := f.changes(tarn.ChangesOptions{FromTime: day(2), ToTime: day(1)})
	WantError(t, err, tarn.ErrInvalid, "ends before it starts")

	// The time is an instant, whatever the reader's zone.
	reader := Must(f.reopen(&tarn.Options{TimeZone: time.FixedZone("", 7200)}).Changes(f.ctx, &tarn.ChangesOptions{FromVersion: 3}))
	SameLines(t, Must(ReadLines(reader)), []string{fmt.Sprintf(`3|"insert"|3|%d`, day(3).UnixMicro())})
}

func TestHistoryFeedAndTimeTravelShareOneClock(t *testing.T) {
	f := created(t, "id BIGINT", "", feedOn, "delta.enableInCommitTimestamps=true")
	f.write(ids(1), appending)
	day := func(n int64) time.Time { return time.Date(2024, 1, 1+int(n), 0, 0, 0, 0, time.UTC) }
	for _, on := range []string{"false", "true"} { // a commit's own time stops counting, and does not count again
		last := f.alter(tarn.SetProperty("delta.enableInCommitTimestamps", on)).Version
		for version := range last + 1 {
			Check(os.Chtimes(f.logPath(version, ".json"), day(version), day(version)))
		}
		f = f.reopen(nil)
		Equal(t, Must(f.History(f.ctx, 0))[last-1].Time.UnixMicro(), day(1).UnixMicro())
		Equal(t, Must(f.AtTime(f.ctx, day(1))).Version(), 1)
		SameLines(t, Must(f.changes(tarn.ChangesOptions{ScanOptions: tarn.ScanOptions{Columns: []string{"_commit_timestamp"}}})), []string{fmt.Sprint(day(1).UnixMicro())})
	}
}

func TestARangeThatWasNotRecordedIsRefused(t *testing.T) {
	f := newFixture(t)
	f.write(ids(0), nil)
	f.refusesChanges(0, tarn.ErrNotFound, "delta.enableChangeDataFeed=true")
	for _, on := range []string{"true", "false", "true"} {
		Equal(t, f.alter(tarn.SetProperty("delta.enableChangeDataFeed", on)).FilesAdded, 0)
		f.write(ids(1), appending)
	}
	f.refusesChanges(1, tarn.ErrNotFound, "version 4 were not recorded", "the first usable version is 5")
	f.wantChanges(5, "6|insert|1")
	SameLines(t, Must(f.changes(tarn.ChangesOptions{FromVersion: 1, ToVersion: new(int64(2))})), []string{"2|insert|1"})
	_, err := f.changes(tarn.ChangesOptions{FromVersion: 3, ToVersion: new(int64(3))})
	WantError(t, err, tarn.ErrNotFound, "the first usable version is 5")
	f.refusesChanges(7, tarn.ErrNotFound, "the latest is 6")
}

func TestARangeThatHasExpiredIsRefused(t *testing.T) {
	f := created(t, "id BIGINT", "", feedOn, "delta.checkpointInterval=2")
	for id := range int64(4) {
		f.write(ids(id), overwriting)
	}
	f.cleanUp(2)
	f.refusesChanges(1, tarn.ErrNotFound, "expired", "the first usable version is 2")
	SameLines(t, Must(f.changes(tarn.ChangesOptions{FromVersion: 2, ToVersion: new(int64(2))})), []string{"2|delete|0", "2|insert|1"})
	Check(os.Remove(filepath.Join(f.dir, f.actions(2, "add")[0]["path"].(string))))
	f.refusesChanges(2, tarn.ErrNotFound, "expired", "the first usable version is 4")
	f.wantChanges(4, "4|delete|2", "4|insert|3")
}

func TestARangeMayCrossNewAndWiderColumnsButNoOtherSchemaChange(t *testing.T) {
	f := created(t, "id INT, x INT", "", feedOn, "delta.enableTypeWidening=true")
	f.append("id INT", `[{"id":1}]`)
	f.alter(tarn.AddColumn("y", "INT"), tarn.WidenColumn("id", "DOUBLE"), tarn.MoveColumn("id", "x"), tarn.SetProperty("delta.columnMapping.mode", "name"))
	f.wantChanges(0, "1|insert|1")
	f.alter(tarn.RenameColumn("x", "z"))
	f.refusesChanges(0, tarn.ErrSchema, "version 3 changed the schema", "the first usable version is 3")
	f.alter(tarn.DropColumn("y"), tarn.AddColumn("y", "INT"))
	f.refusesChanges(3, tarn.ErrSchema, "the first usable version is 4")

	// The rows that this deletes have the old schema.
	f.write(rows("id STRING", `[{"id":"a"}]`), &tarn.WriteOptions{Mode: tarn.Overwrite, OverwriteSchema: true})
	f.append("id STRING", `[{"id":"b"}]`)
	f.refusesChanges(5, tarn.ErrSchema, "the first usable version is 6")
	f.wantChanges(6, "6|insert|b")
}

func TestARangeCannotCrossANewNotNull(t *testing.T) {
	for before, after := range map[string]string{
		"id BIGINT":                   "id BIGINT, n INT NOT NULL",
		"id BIGINT, n INT":            "id BIGINT, n INT NOT NULL",
		"id BIGINT, s STRUCT<a: INT>": "id BIGINT, s STRUCT<a: INT NOT NULL>",
	} {
		f := created(t, before, "", feedOn)
		f.write(ids(1), appending)
		f.write(rows(after, `[]`), &tarn.WriteOptions{Mode: tarn.Overwrite, OverwriteSchema: true, Schema: after, Force: true})
		f.refusesChanges(0, tarn.ErrSchema, "version 2 changed the schema", "the first usable version is 3")
	}
	f := created(t, "id BIGINT NOT NULL", "", feedOn)
	f.write(ids(1), appending)
	f.alter(tarn.DropNotNull("id"), tarn.AddColumn("s", "STRUCT<a: INT NOT NULL>"))
	f.wantChanges(0, "1|insert|1")
}

func TestTheFeedReservesItsColumnsNames(t *testing.T) {
	created(t, "id INT, _Commit_Version INT", "").refusesToAlter(tarn.SetProperty("delta.enableChangeDataFeed", "true"), tarn.ErrSchema, "_commit_version")
}

func TestTheFeedReservesItsColumnsNamesInFilesToo(t *testing.T) {
	f := created(t, "id BIGINT, _change_type STRING", "")
	f.write(ids(1, 2), appending)
	f.alter(tarn.SetProperty("delta.columnMapping.mode", "name"), tarn.RenameColumn("_change_type", "op"), tarn.EnableFeature("changeDataFeed"))
	f.refusesToAlter(tarn.SetProperty("delta.enableChangeDataFeed", "true"), tarn.ErrSchema, `"op" is stored as "_change_type"`)

	// Another engine has turned it on.
	f.edit(2, "metaData", func(m object) { m["configuration"].(object)["delta.enableChangeDataFeed"] = "true" })
	f = f.reopen(nil)
	f.refuses(ids(1), &tarn.WriteOptions{Mode: tarn.Overwrite, ReplaceWhere: "id = 1"}, tarn.ErrSchema, "is stored as")
	f.refusesChanges(2, tarn.ErrSchema, "is stored as")
	f.alter(tarn.DropColumn("op"))
	f.deleteWhere("id = 1")
	f.wantChanges(3, "4|delete|1")
}

func TestFollowingTheFeedWaitsForEachVersion(t *testing.T) {
	f := created(t, "id BIGINT", "", feedOn)
	f.write(ids(1), appending)
	ctx, cancel := context.WithCancel(f.ctx)
	defer cancel()
	follow := func(from int64) array.RecordReader {
		return Must(f.reopen(nil).Changes(ctx, &tarn.ChangesOptions{FromVersion: from, Follow: true}))
	}
	wantNext := func(r array.RecordReader, want string) {
		t.Helper()
		Equal(t, r.Next(), true)
		SameLines(t, Lines(r.RecordBatch().Columns()[:3]), []string{want})
	}
	all, later := follow(0), follow(2)
	wantNext(all, `1|"insert"|1`)
	var writer sync.WaitGroup
	writer.Go(func() { f.delete("id = 1") })
	wantNext(all, `1|"delete"|2`)
	wantNext(later, `1|"delete"|2`)
	writer.Wait()
	f.alter(tarn.AddColumn("x", "INT"))
	Equal(t, all.Next(), false)
	WantError(t, all.Err(), tarn.ErrSchema, "from version 3")
	idle := follow(4)
	cancel()
	Equal(t, idle.Next(), false)
	WantError(t, idle.Err(), context.Canceled)
	later.Release()
}

func TestFollowingFromATimeToComeSkipsTheVersionsBeforeIt(t *testing.T) {
	f := created(t, "id BIGINT", "", feedOn)
	from := time.Now().Add(time.Hour)
	r := Must(f.reopen(nil).Changes(f.ctx, &tarn.ChangesOptions{FromTime: from, Follow: true}))
	defer r.Release()
	f.write(ids(1), appending)
	f.write(ids(2), appending)
	Check(os.Chtimes(f.logPath(2, ".json"), from.Add(time.Minute), from.Add(time.Minute)))
	Equal(t, r.Next(), true)
	SameLines(t, Lines(r.RecordBatch().Columns()[:3]), []string{`2|"insert"|2`})
}
