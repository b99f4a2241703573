package tarn_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
)

func (f *fixture) restore(version int64) *tarn.Result { return Must(f.Restore(f.ctx, version)) }

func TestRestoreBringsBackRowsSchemaConstraintsAndDomains(t *testing.T) {
	f := created(t, "id BIGINT, n BIGINT GENERATED ALWAYS AS IDENTITY, old INT", "", "delta.columnMapping.mode=name", "delta.constraints.small=id < 10", "delta.enableRowTracking=true")
	f.append("id BIGINT, old INT", `[{"id":1,"old":5}]`)
	f.alter(tarn.SetDomainMetadata("mine", "then"))
	f.alter(tarn.DropConstraint("small"), tarn.DropColumn("old"), tarn.AddColumn("young", "INT"), tarn.SetDomainMetadata("mine", "now"), tarn.SetDomainMetadata("later", ""),
		tarn.SetProperty("delta.enableInCommitTimestamps", "true"), tarn.SetProperty("delta.enableDeletionVectors", "true"), tarn.ClusterBy("young"))
	f.write(rows("id BIGINT, young INT", `[{"id":20,"young":1}]`), overwriting)
	features := f.describe().Features

	result := f.restore(2)
	Equal(t, []int64{result.Version, result.RowsInserted, result.RowsDeleted}, []int64{5, 1, 1})
	f.wantRows("1|1|5")
	Equal(t, f.restore(2).Committed, false)
	f.refuses(ids(20), appending, tarn.ErrConstraint, "small")
	mine, _ := f.latest().DomainMetadata("mine")
	_, later := f.latest().DomainMetadata("later")
	d := f.describe()
	Equal(t, []any{mine, later, d.Features, len(d.ClusterBy), d.Properties["delta.enableInCommitTimestamps"]}, []any{"then", false, features, 0, "true"})

	// Nothing that the versions in between handed out is used again.
	f.write(ids(2), appending)
	f.wantWhere("id = 2", "2|3|null")
	Equal(t, f.actions(6, "add")[0]["baseRowId"], any(2.0))
	f.alter(tarn.AddColumn("third", "INT"))
	Equal(t, f.describe().Properties["delta.columnMapping.maxColumnId"], "5")
	f.restore(4)
	f.wantRows("20|2|1")
}

func TestRestoreShowsInTheFeedAsTheRowsThatDiffer(t *testing.T) {
	f := created(t, "id BIGINT", "", vectorsOn, feedOn)
	f.write(sequence(6), appending)
	f.delete("id = 1")
	Equal(t, f.restore(1).RowsInserted, 1)
	f.delete("id = 2")
	f.racedBy(func(rival *fixture) { rival.write(ids(9), appending) }).restore(2)
	f.wantChanges(3, "3|insert|1", "4|delete|2", "5|insert|9", "6|delete|1", "6|delete|9", "6|insert|2")
}

func TestRestoreRefusesAVersionWhoseFilesAreGone(t *testing.T) {
	f := created(t, "id BIGINT", "", vectorsOn)
	f.write(sequence(6), appending)
	f.delete("id = 1")
	f.delete("id = 2")
	_, err := f.racedBy(func(rival *fixture) { rival.vacuum(atOnce) }).Restore(f.ctx, 2)
	WantError(t, err, tarn.ErrNotFound, "deletion_vector_", "VACUUM")
	f.fails(func() (*tarn.Result, error) { return f.Restore(f.ctx, 9) }, tarn.ErrNotFound, "no version 9")
	f.alter(tarn.SetProperty("delta.appendOnly", "true"))
	f.fails(func() (*tarn.Result, error) { return f.Restore(f.ctx, 1) }, tarn.ErrConstraint, "append-only")
}

func TestDroppingDeletionVectorsLowersTheProtocol(t *testing.T) {
	for others, want := range map[string]string{noCompaction: "1 2 [appendOnly invariants]", feedOn: "", "delta.columnMapping.mode=name": "2", "delta.enableTypeWidening=true": "3 7"} {
		f := created(t, "id BIGINT", "", vectorsOn, others)
		f.write(sequence(6), appending)
		f.delete("id = 1")
		before := f.describe().Features
		raced := f.racedBy(func(rival *fixture) { rival.delete("id = 2") })
		result := Must(raced.DropFeature(f.ctx, "deletionVectors"))
		d := f.describe()
		Equal(t, strings.HasPrefix(fmt.Sprint(d.ReaderVersion, d.WriterVersion, d.Features), want), true)
		SameSet(t, append(d.Features, "deletionVectors"), before)
		Equal(t, f.files()[0].DeletedRows, 0)
		Must(os.Stat(f.logPath(result.Version, ".checkpoint.parquet")))
		Equal(t, Must(f.DropFeature(f.ctx, "deletionVectors")), &tarn.Result{Version: result.Version})
		Equal(t, f.delete("id = 3").FilesMarked, 0)
		f.wantRows("0", "4", "5")

		Equal(t, strings.Contains(f.restore(2).Warnings[0], "deletionVectors"), true)
		f.wantRows("0", "2", "3", "4", "5")
		f.fails(func() (*tarn.Result, error) { return f.DropFeature(f.ctx, "columnMapping") }, tarn.ErrUnsupported, "only deletionVectors")
	}
}

func TestDroppingDeletionVectorsLeavesNoLiveFileWithARemovedPath(t *testing.T) {
	f := created(t, "id BIGINT", "", vectorsOn)
	f.write(sequence(6), appending)
	f.delete("id = 1")
	f.restore(1)
	Must(f.DropFeature(f.ctx, "deletionVectors"))
	Equal(t, f.files()[0].Path == f.actions(1, "add")[0]["path"], false)
	f.wantRows(numbers(0, 6)...)
}

func TestRestoreBringsBackTheRowIDsOfAFileThatStays(t *testing.T) {
	f := created(t, "id BIGINT", "", vectorsOn)
	f.write(sequence(6), appending)
	tracked := f.alter(tarn.SetProperty("delta.enableRowTracking", "true")).Version
	f.delete("id = 1")
	Equal(t, fmt.Sprint(f.actions(f.restore(1).Version, "add")[0]["baseRowId"]), "6")
	Equal(t, fmt.Sprint(f.actions(f.restore(tracked).Version, "add")[0]["baseRowId"]), "0")
	Equal(t, fmt.Sprint(f.actions(f.write(ids(9), appending).Version, "add")[0]["baseRowId"]), "12")
}

func TestACloneNumbersUntrackedRowsAfterTheTrackedOnesAndCountsMarkedFiles(t *testing.T) {
	f, clone := created(t, "id BIGINT", "", vectorsOn), newFixture(t)
	f.write(sequence(3), appending)
	f.alter(tarn.EnableFeature("rowTracking"))
	f.write(sequence(20), appending)
	f.edit(f.delete("id = 10").Version, "add", func(add object) { delete(add, "stats") })
	Must(f.reopen(nil).latest().Clone(f.ctx, clone.Table, nil))
	var found []string
	for _, add := range clone.actions(0, "add") {
		var stats struct{ NumRecords int }
		Check(json.Unmarshal([]byte(add["stats"].(string)), &stats))
		found = append(found, fmt.Sprint(stats.NumRecords, " from ", add["baseRowId"]))
	}
	SameSet(t, found, []string{"20 from 0", "3 from 20"})
	Equal(t, len(clone.actions(0, "domainMetadata")), 1)
	Equal(t, clone.actions(0, "domainMetadata")[0]["configuration"], `{"rowIdHighWaterMark":22}`)
}

func TestConvertLeavesChangeFilesOut(t *testing.T) {
	f := created(t, "id BIGINT", "", feedOn)
	f.write(ids(1, 2), appending)
	f.delete("id = 1")
	Check(os.Remove(filepath.Join(f.dir, f.actions(1, "add")[0]["path"].(string))))
	Check(os.RemoveAll(filepath.Join(f.dir, "_delta_log")))
	Must(f.reopen(nil).Convert(f.ctx, nil))
	f.reopen(nil).wantRows("2")
}
