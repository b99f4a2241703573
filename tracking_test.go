package tarn_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
)

// stableIDs follows the protocol's rules for readers, with Arrow's reader, over the files that a version added.
func (f *fixture) stableIDs(version int64) (lines []string) {
	names := f.describe().Properties
	for _, add := range f.actions(version, "add") {
		table := Must(pqarrow.ReadTable(f.ctx, bytes.NewReader(Must(os.ReadFile(filepath.Join(f.dir, add["path"].(string))))), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator))
		cell := func(column string, row int, otherwise any) string {
			if at := table.Schema().FieldIndices(column); at != nil && table.Column(at[0]).Data().Chunk(0).IsValid(row) {
				return Cell(table.Column(at[0]).Data().Chunk(0), row)
			}
			return fmt.Sprint(otherwise)
		}
		for row := range int(table.NumRows()) {
			lines = append(lines, fmt.Sprintf("%s is %s of %s", cell("id", row, nil),
				cell(names["delta.rowTracking.materializedRowIdColumnName"], row, add["baseRowId"].(float64)+float64(row)),
				cell(names["delta.rowTracking.materializedRowCommitVersionColumnName"], row, add["defaultRowCommitVersion"])))
		}
	}
	return lines
}

func TestRowsKeepTheirIDsWhenTheyAreCopiedOrUpdated(t *testing.T) {
	const columns = "id BIGINT, n INT"
	f := created(t, columns, "", "delta.enableRowTracking=true", "delta.feature.deletionVectors=supported", "delta.checkpointInterval=3")
	f.write(ids(10, 11, 12, 13), appending)
	f.mark(f.actions(1, "add")[0], 0)
	f.upsert(rows(columns, `[{"id":12,"n":1},{"id":14}]`), "id")
	SameSet(t, f.stableIDs(3), []string{"11 is 1 of 1", "12 is 2 of 3", "13 is 3 of 1", "14 is 5 of 3"})
	Equal(t, f.actions(3, "remove")[0]["baseRowId"], any(0.0))
	Equal(t, f.actions(3, "commitInfo")[0]["tags"], any(object{"delta.rowTracking.preserved": "true"}))
	Equal(t, strings.Contains(f.actions(3, "add")[0]["stats"].(string), "_row"), false)
	f.cleanUp(3)
	f.reopen(nil).deleteWhere("id = 13")
	SameSet(t, f.stableIDs(4), []string{"11 is 1 of 1", "12 is 2 of 3", "14 is 5 of 3"})
	Equal(t, f.actions(4, "domainMetadata")[0]["configuration"], any(`{"rowIdHighWaterMark":10}`))
	f.wantRows("11|null", "12|1", "14|null")
}

func TestRowsKeepTheirIDsWhenTheirFileIsMarked(t *testing.T) {
	f := created(t, "id BIGINT", "", "delta.enableRowTracking=true", vectorsOn)
	f.write(ids(10, 11, 12, 13), appending)
	f.update("id = 12", "id", "22")
	// The first four are the marked file, as it was.
	SameLines(t, f.stableIDs(2), []string{"10 is 0 of 1", "11 is 1 of 1", "12 is 2 of 1", "13 is 3 of 1", "22 is 2 of 2"})
	Equal(t, f.actions(2, "domainMetadata")[0]["configuration"], any(`{"rowIdHighWaterMark":4}`))
}

func TestTurningRowTrackingOnGivesIDsToTheRowsThatAreThere(t *testing.T) {
	f := created(t, "id BIGINT", "", feedOn, "delta.appendOnly=true")
	f.write(ids(10, 11), appending)
	f.edit(1, "add", func(add object) { delete(add, "stats") })
	f.refuses(ids(), &tarn.WriteOptions{Mode: tarn.Append, Properties: properties("delta.enableRowTracking=true")}, tarn.ErrInvalid, "altering the table")
	f.racedBy(func(rival *fixture) { rival.write(ids(12), appending) }).alter(tarn.SetProperty("delta.enableRowTracking", "true"))
	SameSet(t, f.stableIDs(3), []string{"10 is 0 of 3", "11 is 1 of 3", "12 is 2 of 3"})
	f.wantRows("10", "11", "12")
	f.wantChanges(3)
	Equal(t, f.checksum(3)["numFiles"], any(2.0))
}

func (f *fixture) commitTime(version int64) int64 {
	return int64(f.actions(version, "commitInfo")[0]["inCommitTimestamp"].(float64))
}

func TestARetriedCommitGetsFreshRowIDsAndAFreshTime(t *testing.T) {
	f := created(t, "id BIGINT", "", "delta.enableRowTracking=true", "delta.enableInCommitTimestamps=true")
	future := time.Now().Add(time.Hour).UnixMilli()
	f.racedBy(func(rival *fixture) {
		rival.write(ids(10, 11), appending)
		rival.edit(1, "commitInfo", func(info object) { info["inCommitTimestamp"] = future })
	}).write(ids(12), appending)
	SameSet(t, f.stableIDs(2), []string{"12 is 2 of 2"})
	Equal(t, f.commitTime(2), future+1)
	Equal(t, strings.HasPrefix(string(Must(os.ReadFile(f.logPath(2, ".json")))), `{"commitInfo":{"inCommitTimestamp":`), true)
}

func TestCommitsTimesRiseAcrossACheckpointAndTheirEnabling(t *testing.T) {
	f := created(t, "id BIGINT", "", "delta.checkpointInterval=2")
	future := time.Now().Add(time.Hour)
	Check(os.Chtimes(f.logPath(0, ".json"), future, future))
	f.reopen(nil).alter(tarn.SetProperty("delta.enableInCommitTimestamps", "true"))
	f.write(ids(1), &tarn.WriteOptions{Mode: tarn.Overwrite, OverwriteSchema: true, Schema: "id INT"})
	f.reopen(nil).write(ids(2), appending)
	Equal(t, []int64{f.commitTime(1), f.commitTime(2), f.commitTime(3)}, []int64{future.UnixMilli() + 1, future.UnixMilli() + 2, future.UnixMilli() + 3})
	p := f.describe().Properties
	Equal(t, []string{p["delta.inCommitTimestampEnablementVersion"], p["delta.inCommitTimestampEnablementTimestamp"]}, []string{"1", fmt.Sprint(f.commitTime(1))})
	f.alter(tarn.UnsetProperty("delta.enableInCommitTimestamps"))
	Equal(t, f.describe().Properties, properties("delta.checkpointInterval=2", "delta.autoOptimize.autoCompact=true"))
	Equal(t, f.actions(4, "commitInfo")[0]["inCommitTimestamp"], nil)
}

func TestTimeTravelUsesFilesTimesOnlyBeforeCommitsCarryTheirOwn(t *testing.T) {
	f := created(t, "id BIGINT", "", "delta.checkpointInterval=3")
	f.write(ids(1), appending)
	f.alter(tarn.SetProperty("delta.enableInCommitTimestamps", "true"))
	f.write(ids(3), appending)
	f.write(ids(4), appending)
	day := func(n int64) time.Time { return time.Date(2024, 1, 1+int(n), 0, 0, 0, 0, time.UTC) }
	for version := range int64(5) {
		if version < 2 {
			Check(os.Chtimes(f.logPath(version, ".json"), day(version), day(version)))
		} else {
			f.edit(version, "commitInfo", func(info object) { info["inCommitTimestamp"] = day(version).UnixMilli() })
		}
	}
	versionAt := func(at time.Time) int64 { return Must(f.reopen(nil).AtTime(f.ctx, at)).Version() }
	for version := range int64(5) {
		Equal(t, []int64{versionAt(day(version)), versionAt(day(version + 1).Add(-1))}, []int64{version, version})
		Equal(t, Must(f.History(f.ctx, 0))[4-version].Time, day(version))
	}

	// A copy of the table has new times on all its files.
	Check(os.Chtimes(f.logPath(1, ".json"), time.Now(), time.Now()))
	Equal(t, versionAt(day(3)), 3)
	f.cleanUp(3)
	_, err := f.reopen(nil).AtTime(f.ctx, day(2))
	WantError(t, err, tarn.ErrNotFound, "earliest version that can be read, which is 3 at 2024-01-04")
}
