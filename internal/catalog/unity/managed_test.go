package unity_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/catalog/unity/unitytest"
	"github.com/tarn/tarn/internal/errs"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/storage"
)

type sale struct {
	ID     int64  `tarn:"id"`
	Region string `tarn:"region"`
}

// The server fails the test if any commit leaves its copy of the definition out of step with the log.
func TestEveryKindOfChangeGoesThroughTheCatalog(t *testing.T) {
	l, ctx := start(t, unitytest.Options{}), t.Context()
	table, version := Must(l.Target("s.t", "")), int64(0)
	commits := func(result *tarn.Result, err error) {
		t.Helper()
		Check(err)
		Equal(t, fmt.Sprint(result.Version, result.Warnings), fmt.Sprint(version, " []"))
		Equal(t, len(l.inLog(fmt.Sprintf("_staged_commits/%020d.*.json", version))), int(min(version, 1)))
		Must(os.Stat(l.commitFile(int(version))))
		version++
	}
	properties := map[string]string{"delta.enableRowTracking": "true", "delta.columnMapping.mode": "name", "delta.enableChangeDataFeed": "true", "owner": "me"}
	commits(table.Write(ctx, tarn.FromStructs([]sale{{1, "n"}, {2, "s"}}), &tarn.WriteOptions{Properties: properties}))
	commits(table.Upsert(ctx, tarn.FromStructs([]sale{{2, "e"}, {3, "w"}}), []string{"id"}, nil))
	commits(table.Delete(ctx, "id = 1", nil))
	commits(table.Alter(ctx, tarn.AddColumn("m", "MAP<STRING, ARRAY<STRUCT<elementType: INT>>>"), tarn.CommentTable("sales"), tarn.RenameColumn("region", "area")))
	commits(table.Alter(ctx, tarn.UnsetProperty("owner"), tarn.SetProperty("team", "us"), tarn.AddConstraint("positive", "id > 0")))
	commits(table.Alter(ctx, tarn.ClusterBy("id")))
	commits(table.Alter(ctx, tarn.ClusterBy()))
	l.Has("s.t", "2|\"e\"|null", "3|\"w\"|null")
	commits(table.Restore(ctx, 0))
	l.Has("s.t", "1|\"n\"", "2|\"s\"")
	Equal(t, len(Must(ReadLines(Must(l.table().Changes(ctx, &tarn.ChangesOptions{FromVersion: 1, ToVersion: new(int64(2))}))))), 4)
	for _, finding := range Must(l.table().Doctor(ctx, &tarn.DoctorOptions{Deep: true})).Findings {
		Equal(t, finding.Severity+": "+finding.Detail, "note: "+finding.Detail)
	}
}

func TestReplacingKeepsWhatTheCatalogRequires(t *testing.T) {
	l, table := withTable(t)
	Must(table.Alter(t.Context(), tarn.SetProperty("owner", "me")))
	replaced := Must(table.Create(t.Context(), "a INT, b STRING", &tarn.CreateOptions{Replace: true, PartitionBy: []string{"b"}}))
	Equal(t, replaced.Version, 2)
	Equal(t, Must(l.latest().Describe(t.Context())).Properties, map[string]string{
		"io.unitycatalog.tableId": table.Entry.ID, "delta.enableInCommitTimestamps": "true", "delta.enableDeletionVectors": "true", "delta.checkpointPolicy": "v2",
		"delta.checkpoint.writeStatsAsJson": "true", "delta.checkpoint.writeStatsAsStruct": "true", "delta.autoOptimize.autoCompact": "false",
	})
	for _, change := range []tarn.Alteration{
		tarn.SetProperty("delta.enableInCommitTimestamps", "false"), tarn.UnsetProperty("io.unitycatalog.tableId"), tarn.SetProperty("delta.checkpointPolicy", "classic"),
	} {
		_, err := table.Alter(t.Context(), change)
		WantError(t, err, errs.ErrUnsupported, "catalogManaged", "to stay")
	}
	_, err := Must(l.Target("s.new", "")).Create(t.Context(), "a INT", &tarn.CreateOptions{Properties: map[string]string{"delta.enabledeletionvectors": "false"}})
	WantError(t, err, errs.ErrInvalid, "needs delta.enableDeletionVectors=true")
}

func TestAccessByPathIsRefused(t *testing.T) {
	l, table := withTable(t)
	byPath := Must(tarn.NewTable(table.Entry.Location, nil))
	rows := func() *tarn.WriteOptions { return &tarn.WriteOptions{Mode: tarn.Append} }
	refused := func(_ any, err error) {
		t.Helper()
		WantError(t, err, errs.ErrUnsupported, "catalogManaged", "by its name")
	}
	for range 2 { // from the commit, and then from a checkpoint
		refused(byPath.Latest(t.Context()))
		refused(byPath.AtVersion(t.Context(), 0))
		refused(byPath.History(t.Context(), 0))
		refused(byPath.Vacuum(t.Context(), nil))
		refused(byPath.Write(t.Context(), tarn.FromStructs([]sale{{}}), rows()))
		Must(table.Checkpoint(t.Context()))
	}
	plain := Must(l.Target("s.plain", t.TempDir()))
	Must(l.Append(plain, 1))
	refused(plain.Alter(t.Context(), tarn.EnableFeature("catalogManaged")))
	refused(nil, table.Entry.Store.PutIfAbsent(t.Context(), "_delta_log/00000000000000000001.json", nil))

	// Nor does it help to list the folder as an external table.
	l.post("/tables", `{"name": "alias", "catalog_name": "main", "schema_name": "s", "table_type": "EXTERNAL", "data_source_format": "DELTA",
		"columns": [], "storage_location": "file://`+table.Entry.Location+`"}`)
	refused(Must(l.Open("s.alias")).Latest(t.Context()))
}

func TestClonesGoBothWays(t *testing.T) {
	l, _ := withTable(t)
	dir := t.TempDir()
	Must(l.latest().Clone(t.Context(), Must(tarn.NewTable(dir, nil)), nil))
	plain := Must(tarn.Open(t.Context(), dir, nil))
	Must(plain.Write(t.Context(), tarn.FromStructs([]sale{{1, "n"}}), &tarn.WriteOptions{Mode: tarn.Append, MergeSchema: true}))
	source := Must(plain.Latest(t.Context()))
	_, err := source.Clone(t.Context(), Must(l.Target("s.copy", "")).Table, &tarn.CloneOptions{Shallow: true})
	WantError(t, err, errs.ErrUnsupported, "its catalog keeps", "make a deep one")
	Must(source.Clone(t.Context(), Must(l.Target("s.copy", "")).Table, nil))
	Must(source.Clone(t.Context(), l.table().Table, &tarn.CloneOptions{Replace: true}))
	l.Has("s.copy", "0|null", "1|\"n\"")
	l.Has("s.t", "0|null", "1|\"n\"")
}

func TestUnpublishedCommitsAreReadAndThenPublished(t *testing.T) {
	l, stale := withTable(t)
	Must(stale.Latest(t.Context()))
	l.leaveUnpublished(1, 2)
	l.Has("s.t", "0", "1", "2")
	SameSet(t, l.Rows(stale.Table), []string{"0", "1", "2"})
	history := Must(l.table().History(t.Context(), 0))
	Equal(t, len(history), 3)
	Equal(t, Must(l.table().AtTime(t.Context(), history[1].Time)).Version(), 1)
	Equal(t, len(l.inLog("*.json")), 1) // a reader publishes nothing

	Equal(t, Must(l.table().Checkpoint(t.Context())), 2)
	Equal(t, len(l.inLog("???????????????????[012].json")), 3)

	// The catalog may delete the staged files once they are published, which a handle may not have heard.
	Check(os.RemoveAll(l.inLog("_staged_commits")[0]))
	Equal(t, Must(l.Append(stale, 3)).Version, 3)
	l.Has("s.t", "0", "1", "2", "3")
}

func TestTheCatalogDecidesWhatTheLogIs(t *testing.T) {
	l, table := withTable(t)
	Must(l.Append(table, 1))
	l.leaveUnpublished(2)
	// Each of these would remove the first row.
	first := Must(l.latest().Files(t.Context()))[0].Path
	rogue := fmt.Appendf(nil, `{"commitInfo":{"inCommitTimestamp":1}}`+"\n"+`{"remove":{"path":%q,"dataChange":true}}`+"\n", first)
	for _, name := range []string{
		l.commitFile(2), l.commitFile(3), strings.Replace(l.commitFile(3), ".json", ".checkpoint.parquet", 1),
		filepath.Join(l.inLog("_staged_commits")[0], "00000000000000000003.0f707846-cd18-4e01-b40e-84ee0ae987b0.json"),
	} {
		Check(os.WriteFile(name, rogue, 0o666))
	}
	Check(os.WriteFile(filepath.Join(filepath.Dir(l.commitFile(0)), "_last_checkpoint"), []byte(`{"version":3,"size":1}`), 0o666))
	l.Has("s.t", "0", "1", "2")
	SameSet(t, l.Rows(table.Table), []string{"0", "1", "2"})
	_, err := l.table().AtVersion(t.Context(), 3)
	WantError(t, err, errs.ErrNotFound, "the latest is 2")

	// The catalog is not told to forget a commit whose place another file has, and nothing after it is published or checkpointed.
	Check(os.Remove(l.commitFile(3)))
	result := Must(l.Append(table, 3))
	Equal(t, strings.Contains(result.Warnings[0], "2.json is not the commit that the catalog has ratified"), true)
	_, err = table.Checkpoint(t.Context())
	WantError(t, err, errs.ErrCorrupt, "publishing version 2")
	Equal(t, slices.Concat(l.inLog("*3.json"), l.inLog("*.checkpoint.*.*")), nil)
	l.Has("s.t", "0", "1", "2", "3")

	Check(os.Remove(l.commitFile(2)))
	Equal(t, Must(l.Append(table, 4)).Warnings, nil)
	Equal(t, bytes.Equal(Must(os.ReadFile(l.commitFile(2))), Must(os.ReadFile(l.inLog("_staged_commits/*02.*-*")[0]))), true)
}

func TestAMissingCommitIsNotTheEndOfTheLog(t *testing.T) {
	for _, published := range []bool{true, false} {
		l, stale := withTable(t)
		Must(stale.Latest(t.Context()))
		if published {
			Must(l.Append(l.table(), 1))
			Check(os.Remove(l.commitFile(1)))
		} else {
			l.leaveUnpublished(1)
			Check(os.RemoveAll(l.inLog("_staged_commits")[0]))
		}
		for _, table := range []*tarn.Table{stale.Table, l.table().Table} {
			_, err := table.Latest(t.Context())
			WantError(t, err, errs.ErrCorrupt, "ratified version 1", "missing")
		}
	}
}

func TestABadAnswerAboutCommitsIsRefused(t *testing.T) {
	l, table := withTable(t)
	for rest, want := range map[string]string{
		`"commits": []`: "latest version",
		`"latest-table-version": 2, "commits": [{"version": 1, "file-name": "00000000000000000001.a.json"}]`:        "without a gap",
		`"latest-table-version": 1, "commits": [{"version": 1, "file-name": "00000000000000000001./../../a.json"}]`: "no staged commit",
	} {
		l.on(loads, answering(http.StatusOK, `{"metadata": {"table-uuid": "`+table.Entry.ID+`"}, `+rest+`}`))
		_, err := table.Latest(t.Context())
		WantError(t, err, errs.ErrCorrupt, want)
	}
}

func TestOnlyCheckpointsAndChecksumsAreMaintained(t *testing.T) {
	const appends = 65 // enough for an automatic compaction
	l, table := withTable(t)
	Must(table.Alter(t.Context(), tarn.SetProperty("delta.autoOptimize.autoCompact", "true"),
		tarn.SetProperty("delta.logRetentionDuration", "interval 0 seconds"), tarn.SetProperty("delta.checkpointInterval", "20")))
	for id := range int64(appends) {
		Equal(t, Must(l.Append(table, id)).Warnings, nil)
	}
	Equal(t, Must(table.Checkpoint(t.Context())), appends+1)
	Equal(t, len(l.inLog(strings.Repeat("?", 20)+".json")), appends+2)
	Equal(t, len(l.inLog("*.checkpoint.*")), 4)
	Equal(t, len(Must(l.latest().Files(t.Context()))), appends+1)

	_, err := table.Vacuum(t.Context(), &tarn.VacuumOptions{Retain: new(time.Duration(0)), Force: true})
	WantError(t, err, errs.ErrUnsupported, "catalogManaged", "VACUUM")
	_, err = table.Optimize(t.Context(), nil)
	WantError(t, err, errs.ErrUnsupported, "catalogManaged", "OPTIMIZE")
	_, err = table.DropFeature(t.Context(), "deletionVectors")
	WantError(t, err, errs.ErrUnsupported, "catalogManaged", "delta.enableDeletionVectors")
}

func TestMaintenanceIsDoneAsFarAsItIsPermitted(t *testing.T) {
	for _, kind := range []string{"DATA_REORGANIZATION", "DATA_CLEANUP", "METADATA_CLEANUP"} {
		l, ctx := start(t, unitytest.Options{Maintenance: []string{kind, "FROM_THE_FUTURE"}}), t.Context()
		table := Must(l.Target("s.t", ""))
		Must(table.Create(ctx, "id BIGINT", &tarn.CreateOptions{Properties: map[string]string{"delta.logRetentionDuration": "interval 0 seconds"}}))
		Must(l.Append(table, 0))
		Must(table.Delete(ctx, "id = 0", nil))
		Must(l.Append(table, 1))
		Must(l.Append(table, 2))
		time.Sleep(20 * time.Millisecond) // commits' times may run a little ahead
		_, err := table.Vacuum(ctx, &tarn.VacuumOptions{Retain: new(time.Duration(0)), Force: true})
		Equal(t, err == nil, kind == "DATA_CLEANUP")
		Equal(t, l.dataFiles() == 2, kind == "DATA_CLEANUP")
		_, err = table.Optimize(ctx, nil)
		Equal(t, err == nil, kind == "DATA_REORGANIZATION")
		Equal(t, len(Must(l.latest().Files(ctx))) == 1, kind == "DATA_REORGANIZATION")
		Must(table.Checkpoint(ctx))
		Equal(t, len(l.inLog("*00.json")) == 0, kind == "METADATA_CLEANUP")
		Must(l.Append(l.table(), 3))
		l.Has("s.t", "1", "2", "3")
	}
}

func TestAHandleDoesNotOutliveItsTable(t *testing.T) {
	l, old := withTable(t)
	Must(old.Latest(t.Context()))
	// It is dropped and made again between a writer's last look and its commit.
	l.inTurn(commits, func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		Must(l.Catalogs().DropTable(t.Context(), l.Name("s.t")))
		Must(l.Append(Must(l.Target("s.t", "")), 7))
		serve(w, r)
	})
	_, err := l.Append(old, 1)
	WantError(t, err, errs.ErrNotFound, "dropped")
	WantError(t, err, storage.ErrNotWritten)
	_, err = old.Latest(t.Context())
	WantError(t, err, errs.ErrNotFound, "dropped")
	l.Has("s.t", "7")
}
