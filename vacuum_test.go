package tarn_test

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
)

const day = 24 * time.Hour

var atOnce = tarn.VacuumOptions{Retain: new(time.Duration(0)), Force: true}

func (f *fixture) vacuum(o tarn.VacuumOptions) *tarn.VacuumResult {
	f.t.Helper()
	before := f.stored()
	result := Must(f.reopen(nil).Vacuum(f.ctx, &o))
	gone := slices.DeleteFunc(before, func(name string) bool { _, err := os.Lstat(filepath.Join(f.dir, name)); return err == nil })
	if o.DryRun {
		Equal(f.t, len(gone), 0)
	} else {
		SameSet(f.t, gone, slices.Concat(result.Files, result.LogFiles))
	}
	return result
}

// age moves all that has happened to the table so far into the past.
func (f *fixture) age(by time.Duration) {
	if _, already := tamperedWith.Load(f.dir); !already {
		defer tamperedWith.Delete(f.dir)
	}
	for _, name := range f.stored() {
		path := filepath.Join(f.dir, name)
		then := Must(os.Stat(path)).ModTime().Add(-by)
		if version, err := strconv.ParseInt(strings.TrimSuffix(filepath.Base(name), ".json"), 10, 64); err == nil {
			f.edit(version, "remove", func(r object) { r["deletionTimestamp"] = int64(r["deletionTimestamp"].(float64)) - by.Milliseconds() })
		}
		Check(os.Chtimes(path, then, then))
	}
}

func (f *fixture) put(name, content string) {
	path := filepath.Join(f.dir, name)
	Check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)))
}

func (f *fixture) pathAt(version int64, kind string) string {
	return Must(url.PathUnescape(f.actions(version, kind)[0]["path"].(string)))
}

func TestVacuumJudgesARemovedFileByItsRemovalAndAnUnknownOneByItsAge(t *testing.T) {
	f := created(t, regional, "region")
	f.append(regional, `[{"id":1,"region":"a b%"}]`)
	f.write(rows(regional, `[{"id":2,"region":"n"}]`), overwriting)
	f.put("region=n/orphan.parquet", "")
	f.put("region=n/.tarn-killed.tmp", "")
	f.put("000000_0", "PAR1")
	f.age(8 * day)
	f.write(rows(regional, `[{"id":3,"region":"n"}]`), overwriting)
	f.put("region=n/uncommitted.parquet", "")
	want := []string{f.pathAt(1, "add"), "region=n/orphan.parquet", "region=n/.tarn-killed.tmp", "000000_0"}
	SameSet(t, f.vacuum(tarn.VacuumOptions{DryRun: true}).Files, want)
	Equal(t, f.vacuum(tarn.VacuumOptions{Retain: new(9 * day)}), &tarn.VacuumResult{Version: 3})
	SameSet(t, f.vacuum(tarn.VacuumOptions{}).Files, want)
	f.wantVersion(2, `2|"n"`)

	_, err := f.Vacuum(f.ctx, &tarn.VacuumOptions{Retain: new(6 * day)})
	WantError(t, err, tarn.ErrInvalid, "6d is below the table's 7d")
	SameSet(t, f.vacuum(atOnce).Files, []string{f.pathAt(2, "add"), "region=n/uncommitted.parquet"})
	f.wantRows(`3|"n"`)
}

func TestVacuumKeepsTheVectorsAndChangeFilesThatRetainedVersionsNeed(t *testing.T) {
	f := created(t, "id BIGINT", "", vectorsOn, feedOn)
	f.write(sequence(10), appending)
	f.delete("id = 0")
	f.delete("id = 1")
	f.age(8 * day)
	Equal(t, len(f.vacuum(tarn.VacuumOptions{}).Files), 3) // the first vector, and both change files
	f.delete("id = 2")
	Equal(t, f.vacuum(tarn.VacuumOptions{}).Files, nil)
	f.wantVersion(3, numbers(2, 10)...)
	f.wantChanges(4, "5|delete|2")
	f.refusesChanges(2, tarn.ErrNotFound, "first usable version is 4")
	health := Must(f.Doctor(f.ctx, nil))
	Equal(t, []int64{health.EarliestVersion, health.EarliestChanges}, []int64{3, 4})
}

func TestVacuumKnowsOfRemovalsThatCheckpointsHaveForgotten(t *testing.T) {
	f := created(t, "id BIGINT", "")
	f.write(ids(1), appending)
	f.age(20 * day)
	f.write(ids(2), overwriting)
	f.age(8 * day)
	Must(f.reopen(nil).Checkpoint(f.ctx))
	Equal(t, f.vacuum(tarn.VacuumOptions{Retain: new(10 * day)}).Files, nil)
	SameSet(t, f.vacuum(tarn.VacuumOptions{}).Files, []string{f.pathAt(1, "add")})
}

// otherLogs are files of the logs of Iceberg, Hudi and Spark's streams.
var otherLogs = []string{"metadata/v1.metadata.json", ".hoodie/hoodie.properties", "_spark_metadata/0"}

func TestVacuumTouchesNothingThatIsNotTheTablesOwn(t *testing.T) {
	outside, f := newFixture(t), newFixture(t)
	outside.write(ids(1), nil)
	Must(outside.latest().Clone(f.ctx, f.Table, &tarn.CloneOptions{Shallow: true}))
	f.write(ids(2), overwriting)
	f.edit(1, "add", func(add object) {
		add["path"] = "file://" + (&url.URL{Path: f.dir}).EscapedPath() + "/./" + add["path"].(string)
	})
	Must(tarn.Write(f.ctx, filepath.Join(f.dir, "inner"), ids(3), nil))
	Check(os.Symlink(outside.dir, filepath.Join(f.dir, "link")))
	for _, name := range []string{"metadata/a.parquet", "_mine/a.parquet", ".hidden.parquet", "notes.txt", "README", "_delta_log/mine.parquet"} {
		f.put(name, "text")
	}
	for i, log := range otherLogs {
		f.put(strconv.Itoa(i)+"/"+log, "")
		f.put(strconv.Itoa(i)+"/data/a.parquet", "")
	}
	f.put(otherLogs[0], "") // an export of this very table
	f.put("_p=1/orphan.parquet", "")
	SameSet(t, f.vacuum(atOnce).Files, []string{"_p=1/orphan.parquet"})
	outside.wantRows("1")
	f.wantRows("2")

	f.edit(0, "protocol", func(p object) { p["minWriterVersion"], p["writerFeatures"] = 7, []string{"sideFiles"} })
	_, err := f.reopen(nil).Vacuum(f.ctx, &atOnce)
	WantError(t, err, tarn.ErrUnsupported, "sideFiles")
}

func TestVacuumKeepsAFileThatTheLogReachesByAnotherName(t *testing.T) {
	f := created(t, regional, "region")
	f.append(regional, `[{"id":1,"region":"n"}]`)
	Check(os.Rename(filepath.Join(f.dir, "region=n"), filepath.Join(f.dir, "moved")))
	Check(os.Symlink("moved", filepath.Join(f.dir, "region=n")))
	namesake := "other/" + filepath.Base(f.pathAt(1, "add"))
	f.put(namesake, "")
	SameSet(t, f.vacuum(atOnce).Files, []string{namesake})
	f.wantRows(`1|"n"`)
}

func TestAForcedVacuumCannotTakeTheFilesOfARunningWrite(t *testing.T) {
	f := newLog(t, 100, 1)
	vacuuming := func(rival *fixture) { Equal(t, len(rival.vacuum(atOnce).Files), 1) }
	_, err := f.racedBy(vacuuming).Write(f.ctx, ids(1), appending)
	WantError(t, err, tarn.ErrConflict, "vacuum")
	f.racedBy(vacuuming).upsert(ids(1), "id")
	f.wantRows("0", "1")

	// A write whose file the vacuum has seen, and that commits first.
	written, committed := make(chan struct{}), make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() {
		f.racedBy(func(*fixture) { close(written); <-committed }).write(ids(2), appending)
	})
	<-written
	result := Must(f.racedBy(func(*fixture) { close(committed); writer.Wait() }).Vacuum(f.ctx, &atOnce))
	Equal(t, result.Files, nil)
	f.wantRows("0", "1", "2")
}

func TestTheLogIsCleanedOnlyBelowAWholeCheckpointThatHasExpired(t *testing.T) {
	earliest := func(f *fixture) int64 {
		f.vacuum(tarn.VacuumOptions{})
		history := Must(f.reopen(nil).History(f.ctx, 0))
		for _, commit := range history {
			f.wantVersion(commit.Version, numbers(0, int(commit.Version)+1)...)
		}
		return history[len(history)-1].Version
	}
	aged := func(interval, commits int) *fixture {
		f := newLog(t, interval, commits)
		f.age(31 * day)
		return f
	}
	Equal(t, earliest(aged(100, 5)), 0)
	Equal(t, earliest(newLog(t, 2, 6)), 0)

	f := aged(3, 6)
	f.reopen(nil).write(ids(6), appending) // its checkpoint is too new to be the start
	Equal(t, len(Must(filepath.Glob(f.logPath(2, ".*")))), 0)
	Equal(t, earliest(f), 3)

	f = aged(2, 6).tampered()
	Check(os.Truncate(f.logPath(4, ".checkpoint.parquet"), 100))
	Equal(t, earliest(f), 2)

	for property, want := range map[string]int64{"delta.enableExpiredLogCleanup=false": 0, "delta.logRetentionDuration=interval 40 days": 0, "delta.requireCheckpointProtectionBeforeVersion=3": 0, "delta.requireCheckpointProtectionBeforeVersion=2": 2} {
		f = newLog(t, 100, 1)
		f.edit(0, "protocol", func(p object) { p["minWriterVersion"], p["writerFeatures"] = 7, []string{"checkpointProtection"} })
		f.edit(0, "metaData", func(m object) { m["configuration"] = properties(property, "delta.checkpointInterval=2") })
		for id := range int64(3) {
			f.reopen(nil).write(ids(1+id), appending)
		}
		f.age(31 * day)
		Equal(t, earliest(f), want)
	}
}

func TestCleanUpKeepsTheSidecarsThatAreLeftInUse(t *testing.T) {
	f := created(t, "id BIGINT", "", "delta.checkpointPolicy=v2", "delta.checkpointInterval=1")
	f.write(ids(1), appending)
	f.write(ids(2), appending)
	f.age(31 * day)
	f.put("_delta_log/_sidecars/being-written.parquet", "")
	f.vacuum(tarn.VacuumOptions{})
	Equal(t, len(Must(os.ReadDir(filepath.Join(f.dir, "_delta_log", "_sidecars")))), 2)
	f.wantRows("1", "2")
}
