package iceberg_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/iceberg"
	"github.com/tarn/tarn/internal/parquetio"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/testkit/faulty"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/storage"
)

const both = " TBLPROPERTIES (delta.universalFormat.enabledFormats = 'iceberg')"

func TestFilesFollowTheRulesOfIcebergCompat(t *testing.T) {
	w := newTwin(t, "CREATE TABLE @ (p INT, m MAP<INT, ARRAY<INT>>) PARTITIONED BY (p)"+both+"; INSERT INTO @ VALUES (7, map(1, array(2)))")
	Equal(t, []int64{w.current().DeltaVersion(), w.shows()}, []int64{1, 1})
	content := string(Must(os.ReadFile(w.files("*/*.parquet")[0])))
	var ids []int32
	Must(parquetio.Open(strings.NewReader(content), int64(len(content)))).Identified().Walk(func(_ []string, f types.Field) { ids = append(ids, f.Mapping.ID) })
	Equal(t, ids, []int32{2, 3, 4, 5, 1})
	log := string(Must(os.ReadFile(w.files("_delta_log/*0.json")[0])))
	for _, want := range []string{`"minWriterVersion":7`, `"icebergCompatV2"`, `"delta.columnMapping.maxColumnId":"5"`, `.value.element\":5`} {
		Equal(t, strings.Contains(log, want), true)
	}
	for script, cause := range map[string]string{
		"ALTER TABLE @ SET TBLPROPERTIES (delta.enableDeletionVectors = true)":                                                                        "deletion vectors",
		"ALTER TABLE @ SET TBLPROPERTIES (delta.enableIcebergCompatV2 = false)":                                                                       "needs delta.enableIcebergCompatV2",
		"ALTER TABLE @ SET TBLPROPERTIES (delta.enableIcebergCompatV1 = true)":                                                                        "icebergCompatV1",
		"ALTER TABLE @ SET TBLPROPERTIES (delta.universalFormat.enabledFormats = 'hudi')":                                                             "must be iceberg",
		"ALTER TABLE @ SET TBLPROPERTIES (delta.enableTypeWidening = true); ALTER TABLE @ ADD COLUMN n INT; ALTER TABLE @ ALTER COLUMN n TYPE DOUBLE": "from INT to DOUBLE",
		"CREATE OR REPLACE TABLE @ (p INT, q INT) PARTITIONED BY (q)" + both:                                                                          "partitioned by other columns",
		"ALTER TABLE @ SET TBLPROPERTIES (delta.feature.variantType = 'supported'); ALTER TABLE @ ADD COLUMN v VARIANT":                               "VARIANT column v",
	} {
		if _, err := w.try(t.Context(), script); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v", script, err)
		}
	}
}

func TestATableWithVectorsIsPurgedBeforeItIsBoth(t *testing.T) {
	w := newTwin(t, "CREATE TABLE @ TBLPROPERTIES (delta.enableDeletionVectors = true) AS SELECT id FROM range(9); DELETE FROM @ WHERE id = 1;"+
		"ALTER TABLE @ SET TBLPROPERTIES (delta.enableDeletionVectors = false)")
	_, err := w.try(t.Context(), "ALTER TABLE @ SET"+both)
	WantError(t, err, tarn.ErrUnsupported, "PURGE")
	w.sql("REORG TABLE @ APPLY (PURGE); ALTER TABLE @ SET" + both)
	Equal(t, []int64{int64(w.current().FormatVersion), w.shows()}, []int64{2, 8})
}

func TestRacingWritersLeaveIcebergCurrent(t *testing.T) {
	w := newTwin(t, "CREATE TABLE @ (id INT)"+both)
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			if warnings, err := w.try(t.Context(), strings.Repeat("INSERT INTO @ VALUES (1);", 8)); err != nil || warnings != nil {
				t.Error(warnings, err)
			}
		})
	}
	writers.Wait()
	Equal(t, w.shows(), 32)
	Equal(t, string(Must(os.ReadFile(w.dir+"/metadata/version-hint.text"))), fmt.Sprint(w.current().Number))
}

func TestEachFailedStepOfASyncIsCaughtUp(t *testing.T) {
	t.Parallel()
	type row struct{ ID int64 }
	on := func(store storage.Store) *twin {
		return &twin{t: t, dir: "s3://bucket/t", options: &tarn.Options{Store: store, Threads: 1}}
	}
	write := func(ctx context.Context, w *twin, ids ...row) (*tarn.Result, error) {
		return w.table().Write(ctx, tarn.FromStructs(ids), &tarn.WriteOptions{Mode: tarn.Overwrite, Properties: map[string]string{"delta.universalFormat.enabledFormats": "iceberg"}})
	}
	start, warned := faulty.NewDisk(false), 0
	Must(write(t.Context(), on(start.Store()), row{1}))
	for _, kind := range []faulty.Kind{faulty.Fails, faulty.Lands} {
		for step, struck := 0, true; struck; step++ {
			disk, injector := start.Copy(), &faulty.Injector{}
			result, err := write(injector.Arm(t.Context(), faulty.Fault{Kind: kind, After: step}), on(injector.Store(disk)), row{1}, row{2})
			struck = len(injector.Disarm()) > 0
			w := on(disk.Store())
			if rows := w.shows(); err == nil && rows != 2 {
				if warned++; !strings.Contains(fmt.Sprint(result.Warnings), "is committed, but") {
					t.Errorf("step %d: %v", step, result.Warnings)
				}
			}
			Must(write(t.Context(), w, row{1}, row{2}, row{3}))
			Equal(t, w.shows(), 3)
		}
	}
	if warned < 5 {
		t.Errorf("only %d syncs failed", warned)
	}
}

// pausing runs something else just before a version of Iceberg's is first published.
type pausing struct {
	storage.Store
	meanwhile func()
}

func (p pausing) PutIfAbsent(ctx context.Context, name string, data []byte) error {
	if strings.HasPrefix(name, "metadata/") {
		p.meanwhile()
	}
	return p.Store.PutIfAbsent(ctx, name, data)
}

func TestASyncThatAVacuumOvertakesStartsAgain(t *testing.T) {
	w := newTwin(t, "CREATE TABLE @ AS SELECT 1 id")
	w.sync()
	w.sql("INSERT OVERWRITE @ VALUES (2)")
	pair := w.pair()
	pair.Env.Store = pausing{pair.Env.Store, sync.OnceFunc(func() { w.sql("INSERT OVERWRITE @ VALUES (3), (4)"); w.vacuum() })}
	Must(pair.Sync(t.Context()))
	Equal(t, w.shows(), 2)
}

// outrun syncs three more versions, and vacuums.
func (w *twin) outrun() {
	for range 3 {
		w.sql("INSERT INTO @ VALUES (3)")
		w.sync()
	}
	w.vacuum()
}

func TestASyncThatFindsItsVersionsNameFreedStartsAgain(t *testing.T) {
	w := newTwin(t, "CREATE TABLE @ AS SELECT 1 id")
	w.sync()
	w.sql("INSERT INTO @ VALUES (2)")
	pair := w.pair()
	pair.Env.Store = pausing{pair.Env.Store, sync.OnceFunc(w.outrun)}
	Must(pair.Sync(t.Context()))
	Equal(t, []int{int(w.shows()), len(w.files("metadata/v2.*"))}, []int{5, 0})
}

func TestASlowSyncCannotBuildOnTheVersionThatACatalogKeeps(t *testing.T) {
	w := inMemory(t, "CREATE TABLE @ AS SELECT 1 id")
	Check(w.pair().Folder().Register(t.Context(), "c.s.t", w.sync().Version, func(context.Context, string, *iceberg.Version) error { return nil }))
	w.sql("INSERT INTO @ VALUES (2)")
	pair := w.pair()
	pair.Env.Store = pausing{pair.Env.Store, sync.OnceFunc(w.outrun)}
	Must(pair.Sync(t.Context()))
	Equal(t, w.shows(), 5)
}

// slowReading runs something else just before a list of manifests is first read.
type slowReading pausing

func (s slowReading) Open(ctx context.Context, name string, ahead int64) (storage.Object, error) {
	if strings.Contains(name, "snap-") {
		s.meanwhile()
	}
	return s.Store.Open(ctx, name, ahead)
}

func TestWhoeverLosesManifestsToAVacuumStartsAgain(t *testing.T) {
	w := inMemory(t, "CREATE TABLE @ AS SELECT 1 id")
	w.sync()
	w.sql("INSERT INTO @ VALUES (2)")
	pair := w.pair()
	store := pair.Env.Store
	pair.Env.Store = slowReading{store, sync.OnceFunc(w.outrun)}
	Must(pair.Sync(t.Context()))
	Equal(t, w.shows(), 5)
	pair.Env.Store = slowReading{store, sync.OnceFunc(w.outrun)}
	Must(pair.Folder().Spare(t.Context(), nil, time.Now(), false))
	Equal(t, w.shows(), 8)
}

func TestVacuumPassesOverAVersionThatAnotherHasHalfDeleted(t *testing.T) {
	w := newTwin(t, "CREATE TABLE @ AS SELECT 1 id")
	first := w.sync()
	w.sql("INSERT OVERWRITE @ VALUES (2)")
	w.sync()
	Check(os.Remove(strings.TrimPrefix(first.Current().ManifestList, "file://")))
	Must(w.table().Vacuum(t.Context(), nil))
	Equal(t, []int{int(w.shows()), len(w.current().Snapshots)}, []int{1, 1})
	Check(os.Remove(strings.TrimPrefix(w.current().Current().ManifestList, "file://")))
	_, err := w.table().Vacuum(t.Context(), nil)
	WantError(t, err, tarn.ErrCorrupt, "delete the folder metadata")
}

func TestUsersAreToldWhenIcebergFallsBehind(t *testing.T) {
	w := newTwin(t, "CREATE TABLE @"+both+" AS SELECT 1 id")
	wantText(t, fmt.Sprint(w.sql("CREATE OR REPLACE TABLE @ AS SELECT 2 id")), "keep seeing its old rows")
	wantText(t, fmt.Sprint(w.vacuum().Warnings), "Iceberg still shows 1 file")
	w.sync()
	Equal(t, w.vacuum().Warnings, nil)
	Check(os.Remove(strings.TrimPrefix(w.current().Current().ManifestList, "file://")))
	w.sql("DELETE FROM @")
	w.refuses(tarn.ErrCorrupt, "delete the folder metadata")
	Check(os.RemoveAll(w.dir + "/metadata"))
	w.sync()
}

func TestACatalogKeepsItsMetadataWhileTheSnapshotStays(t *testing.T) {
	w := newTwin(t, "CREATE TABLE @ AS SELECT 1 id") // with a sync after each commit, a vacuum's would bring a snapshot
	w.sync()
	w.sql("INSERT INTO @ VALUES (2)")
	first := w.sync()
	ctx := iceberg.WithRegistrar(t.Context(), func(context.Context, string, *iceberg.Version) error { return nil })
	for range 3 {
		Check(w.pair().Folder().UpdateCatalogs(ctx, w.current(), "c.s.t"))
		w.vacuum()
	}
	Equal(t, []bool{w.current().Number > first.Number, w.current().SnapshotID == first.SnapshotID}, []bool{true, true})
	Must(os.Stat(strings.TrimPrefix(first.URL(), "file://")))
}

func TestVacuumSparesWhatACatalogShows(t *testing.T) {
	w := newTwin(t, "CREATE TABLE @"+both+" AS SELECT 1 id")
	var shown *iceberg.Version
	ctx := iceberg.WithRegistrar(t.Context(), func(_ context.Context, name string, v *iceberg.Version) error {
		if name != "c.s.t" {
			return tarn.ErrExists
		}
		shown = v
		return nil
	})
	err := w.pair().Folder().UpdateCatalogs(ctx, w.current(), "c.s.t", "c.s.taken")
	WantError(t, err, tarn.ErrExists, "c.s.taken")
	first := w.files("*.parquet")[0]
	w.sql("INSERT OVERWRITE @ VALUES (2)") // by a writer that knows no catalogs
	w.vacuum()
	w.vacuum()
	for _, url := range []string{first, shown.URL(), shown.Current().ManifestList} {
		Must(os.Stat(strings.TrimPrefix(url, "file://")))
	}
	Equal(t, Must(w.try(ctx, "INSERT OVERWRITE @ VALUES (3)")), nil)
	Equal(t, shown.SnapshotID, w.current().SnapshotID)
	w.vacuum()
	Equal(t, len(w.files("*.parquet")), 1)
}

func wantText(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%q lacks %q", text, part)
	}
}
