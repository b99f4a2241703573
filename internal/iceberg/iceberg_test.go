package iceberg_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/iceberg"
	"github.com/tarn/tarn/internal/inside"
	"github.com/tarn/tarn/internal/sql"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/storage"
)

// twin is a Delta table with an Iceberg one.
type twin struct {
	t           *testing.T
	dir, copyTo string
	options     *tarn.Options
}

func newTwin(t *testing.T, script string) *twin {
	t.Parallel()
	w := &twin{t: t, dir: filepath.Join(t.TempDir(), "a 100% table")}
	w.sql(script)
	return w
}

// buckets are stores in memory, by their hosts.
var buckets sync.Map

func init() {
	storage.Register(func(at storage.Location) (storage.Store, error) {
		store, _ := buckets.LoadOrStore(at.Host, storage.Memory())
		return store.(storage.Store), nil
	}, "mem")
}

func newBucket() string { return "mem://" + uuid.NewString() + "/t" }

// inMemory is newTwin for a test of many commits that looks at no files.
func inMemory(t *testing.T, script string) *twin {
	t.Parallel()
	w := &twin{t: t, dir: newBucket()}
	w.sql(script)
	return w
}

func (w *twin) copied() *twin {
	if storage.IsRemote(w.dir) {
		return &twin{t: w.t, dir: w.dir, copyTo: newBucket()}
	}
	return &twin{t: w.t, dir: w.dir, copyTo: w.t.TempDir()}
}

func (w *twin) table() *tarn.Table { return Must(tarn.NewTable(w.dir, w.options)) }

// try has @ for the table, and returns the warnings.
func (w *twin) try(ctx context.Context, script string) (warnings []string, _ error) {
	session := sql.NewSession(tarn.Options{})
	defer session.Close()
	for result, err := range session.Run(ctx, strings.ReplaceAll(script, "@", "delta.`"+w.dir+"`"), sql.Params{}) {
		if err != nil {
			return nil, err
		}
		if result.Change != nil {
			warnings = append(warnings, result.Change.Warnings...)
		}
	}
	return warnings, nil
}

func (w *twin) sql(script string) []string {
	w.t.Helper()
	warnings, err := w.try(w.t.Context(), script)
	if err != nil {
		w.t.Fatal(err)
	}
	return warnings
}

func (w *twin) pair() iceberg.Pair {
	t := inside.Table(w.table())
	p := iceberg.Pair{Env: t.Env, Log: t.Log}
	if w.copyTo != "" {
		p.CopyTo = inside.Table(Must(tarn.NewTable(w.copyTo, nil))).Env
	}
	return p
}

func (w *twin) current() *iceberg.Version { return Must(w.pair().Folder().Current(w.t.Context())) }

// shows checks that Iceberg has the rows of the Delta version that it names, and returns their number.
func (w *twin) shows() int64 {
	w.t.Helper()
	c, err := w.pair().Verify(w.t.Context(), w.current().DeltaVersion())
	if err != nil || !c.Same() {
		w.t.Fatalf("%+v, %v", c, err)
	}
	return c.Iceberg.Rows
}

func (w *twin) sync() iceberg.Synced {
	w.t.Helper()
	synced, err := w.pair().Sync(w.t.Context())
	if err != nil {
		w.t.Fatal(err)
	}
	Equal(w.t, synced.DeltaVersion(), Must(w.table().Latest(w.t.Context())).Version())
	w.shows()
	return synced
}

func (w *twin) refuses(class error, parts ...string) {
	w.t.Helper()
	before := w.files("metadata/*")
	_, err := w.pair().Sync(w.t.Context())
	WantError(w.t, err, class, parts...)
	Equal(w.t, w.files("metadata/*"), before)
}

func (w *twin) files(pattern string) []string { return Must(filepath.Glob(w.dir + "/" + pattern)) }

func (w *twin) vacuum() *tarn.VacuumResult {
	time.Sleep(10 * time.Millisecond)
	return Must(w.table().Vacuum(w.t.Context(), &tarn.VacuumOptions{Retain: new(time.Duration), Force: true}))
}

func TestRandomHistoriesReadTheSameInIceberg(t *testing.T) {
	Property(t, 12, func(t *testing.T, r Random) {
		properties := Pick(r, "delta.enableDeletionVectors = true", "delta.enableRowTracking = true", "delta.columnMapping.mode = 'id', delta.enableDeletionVectors = true")
		w := inMemory(t, "CREATE TABLE @ (id INT, p STRING, v ARRAY<STRUCT<a: INT>>) "+Pick(r, "", "PARTITIONED BY (p)")+" TBLPROPERTIES (delta.enableTypeWidening = true, "+properties+")")
		both := []*twin{w, w.copied()}
		var versions []int64
		for step := range 25 {
			versions = append(versions, Must(w.table().Latest(t.Context())).Version())
			statement := Pick(r,
				"INSERT INTO @ (id, p, v) VALUES (#, 'a b', array(named_struct('a', #))), (# + 1, NULL, NULL), (# + 2, '%/é', array())", "INSERT INTO @ (id, p) VALUES (#, 'a b'), (0, 'a b')",
				"DELETE FROM @ WHERE id % 3 = # % 3", "UPDATE @ SET id = id + 1 WHERE id % 2 = 0", "OPTIMIZE @", "ALTER TABLE @ ADD COLUMN c# INT; UPDATE @ SET c# = id WHERE id % 2 = 1",
				"ALTER TABLE @ SET TBLPROPERTIES (delta.columnMapping.mode = 'name'); ALTER TABLE @ RENAME COLUMN p TO q; ALTER TABLE @ RENAME COLUMN q TO p",
				"ALTER TABLE @ ALTER COLUMN id TYPE BIGINT", fmt.Sprint("RESTORE @ TO VERSION AS OF ", Pick(r, versions...)))
			if _, err := w.try(t.Context(), strings.ReplaceAll(statement, "#", fmt.Sprint(step))); err != nil && strings.HasPrefix(statement, "INSERT") {
				t.Fatal(err)
			}
			for _, side := range both {
				if r.IntN(2) == 0 {
					side.sync()
				}
			}
		}
		w.sync()
		w.sql("DELETE FROM @ WHERE id % 2 = 0; OPTIMIZE @")
		rows := w.shows()
		w.vacuum()
		c := Must(w.pair().Verify(t.Context(), -1)) // the Delta version that it shows has lost its files, but it has not
		Equal(t, c.Iceberg.Rows, rows)
		both[1].sync()
	})
}

func TestEveryTypeIsCarried(t *testing.T) {
	Property(t, 10, func(t *testing.T, r Random) {
		w := inMemory(t, "")
		rows := Reader(r.Record(r.Schema(6, 2), 50))
		Must(w.table().Write(t.Context(), rows, &tarn.WriteOptions{Properties: map[string]string{"delta.columnMapping.mode": Pick(r, "none", "name", "id")}}))
		w.sync()
		w.copied().sync()
		Equal(t, w.shows(), 50)
	})
}

func TestASyncWritesOnlyWhatIsNew(t *testing.T) {
	w := newTwin(t, "CREATE TABLE @ PARTITIONED BY (p) AS SELECT id, id % 20 p FROM range(100)")
	first := w.sync()
	Equal(t, w.sync().Changed, false)
	// Were an earlier manifest or data file needed, this would fail.
	old := append(w.files("metadata/tarn-[0-9a-f]*.avro"), w.files("p=*/*")...)
	w.sql("INSERT INTO @ VALUES (100, 3)")
	move := func(from, to string) {
		for _, name := range old {
			Check(os.Rename(name+from, name+to))
		}
	}
	move("", ".away")
	second := Must(w.pair().Sync(t.Context()))
	move(".away", "")
	Equal(t, []int{first.FilesAdded, second.FilesAdded, len(second.Snapshots), int(w.shows())}, []int{20, 1, 2, 101})
	Equal(t, second.Current().Summary["operation"], "append")
}

func TestManySyncsKeepTheMetadataSmall(t *testing.T) {
	w := inMemory(t, "CREATE TABLE @ (id INT) TBLPROPERTIES (delta.universalFormat.enabledFormats = 'iceberg', delta.autoOptimize.autoCompact = false)")
	w.sql(strings.Repeat("INSERT INTO @ VALUES (1);", 110))
	Equal(t, []int{int(w.shows()), len(w.current().Snapshots)}, []int{110, 100})
	w.vacuum()
	w.vacuum()
	if files := Must(w.pair().Env.Store.List(t.Context(), "metadata", "")); w.shows() != 110 || len(files) > 45 {
		t.Errorf("%d files are left", len(files))
	}
}

func TestIdsFollowColumns(t *testing.T) {
	w := newTwin(t, "CREATE TABLE @ (a INT, b STRING) TBLPROPERTIES (delta.columnMapping.mode = 'name', delta.enableTypeWidening = true); INSERT INTO @ VALUES (1, 'x')")
	copied := w.copied()
	for _, script := range []string{"", "ALTER TABLE @ RENAME COLUMN a TO c", "ALTER TABLE @ DROP COLUMN b; ALTER TABLE @ ADD COLUMN b STRING", "ALTER TABLE @ ALTER COLUMN c TYPE BIGINT"} {
		w.sql(script)
		Equal(t, w.sync().Restarted || copied.sync().Restarted, false)
	}
	fields := w.current().Schema().Type.Fields
	Equal(t, fmt.Sprint(*fields[0].Mapping, *fields[1].Mapping), "{c 1 false} {b 3 false}")
	w.sql("RESTORE @ TO VERSION AS OF 1")
	Equal(t, w.sync().Restarted, true) // Iceberg has no way back from BIGINT
}

func TestACopyGetsBackAColumnThatItNeverHad(t *testing.T) {
	w := newTwin(t, "CREATE TABLE @ (a INT, b STRING) TBLPROPERTIES (delta.columnMapping.mode = 'name'); INSERT INTO @ VALUES (1, 'x'); ALTER TABLE @ DROP COLUMN b").copied()
	w.sync()
	w.sql("RESTORE @ TO VERSION AS OF 1")
	Equal(t, w.sync().FilesAdded, 1)
	w.sql("ALTER TABLE @ ADD COLUMN c INT")
	Equal(t, w.sync().FilesAdded, 0)
}

func TestASyncOutlivesTheLogAndAMove(t *testing.T) {
	w := newTwin(t, "CREATE TABLE @ TBLPROPERTIES (delta.enableDeletionVectors = true) AS SELECT id FROM range(9); DELETE FROM @ WHERE id = 1")
	Equal(t, w.sync().FormatVersion, 3)
	w.sql("DELETE FROM @ WHERE id = 2; INSERT INTO @ VALUES (9)")
	Must(w.table().Checkpoint(t.Context()))
	for _, name := range append(w.files("_delta_log/*[012].json"), w.files("metadata/version-hint.text")...) {
		Check(os.Remove(name))
	}
	synced := w.sync()
	Equal(t, []int64{int64(synced.FilesAdded), synced.VectorsAdded, w.shows()}, []int64{1, 1, 8})
	Check(os.Rename(w.dir, w.dir+"2"))
	w.dir += "2"
	Equal(t, w.sync().Restarted, true)
}

func TestASyncNoticesALogFromABackup(t *testing.T) {
	for _, after := range []string{"INSERT INTO @ VALUES (3), (4)", "INSERT INTO @ VALUES (3); INSERT INTO @ VALUES (4)"} {
		t.Run(after, func(t *testing.T) {
			w := newTwin(t, "CREATE TABLE @ AS SELECT 1 id; INSERT INTO @ VALUES (2)")
			w.sync()
			for _, name := range w.files("_delta_log/*01.*") {
				Check(os.Remove(name))
			}
			w.sql(after)
			w.sync()
			Equal(t, w.shows(), 3)
		})
	}
}

func TestAFileThatContradictsItsPartitionIsRefused(t *testing.T) {
	w := newTwin(t, "CREATE TABLE @ (id INT, p INT NOT NULL) PARTITIONED BY (p)"+both+"; INSERT INTO @ VALUES (1, 7)")
	Equal(t, w.current().Schema().Type.Fields[1].Nullable, true)
	commit := w.files("_delta_log/*1.json")[0]
	Check(os.WriteFile(commit, []byte(strings.Replace(string(Must(os.ReadFile(commit))), `":"7"}`, `":"8"}`, 1)), 0o666))
	Check(os.RemoveAll(w.dir + "/metadata"))
	w.refuses(tarn.ErrUnsupported, "partition column p")
}

func TestWhatIcebergCannotExpressIsRefused(t *testing.T) {
	w := newTwin(t, "CREATE TABLE @ (`a.b` INT, a STRUCT<b: INT>)")
	w.refuses(tarn.ErrUnsupported, "two columns as a.b")
	w.sql("CREATE OR REPLACE TABLE @ (id INT, v VARIANT) TBLPROPERTIES (delta.feature.variantType = 'supported')")
	w.refuses(tarn.ErrUnsupported, "column v", "VARIANT")
	w.sql("CREATE OR REPLACE TABLE @ (id INT) TBLPROPERTIES (delta.enableTypeWidening = true); INSERT INTO @ VALUES (1)")
	w.sync()
	w.sql("ALTER TABLE @ ALTER COLUMN id TYPE DOUBLE")
	w.refuses(tarn.ErrUnsupported, "column id", "DOUBLE", "INSERT OVERWRITE")
	w.copied().sync()
	w.sql("INSERT OVERWRITE @ SELECT * FROM @")
	w.sync()
}

func TestAListWithoutIdsAmongFieldsWithThemIsRefused(t *testing.T) {
	w := newTwin(t, "CREATE TABLE @ (id INT, tags ARRAY<STRING>) TBLPROPERTIES (delta.columnMapping.mode = 'name')")
	first := w.files("_delta_log/*0.json")[0]
	Check(os.WriteFile(first, []byte(strings.ReplaceAll(string(Must(os.ReadFile(first))), "nested.ids", "other")), 0o666)) // as Spark makes it
	w.sql("INSERT INTO @ VALUES (1, array('a'))")
	w.refuses(tarn.ErrUnsupported, "tags.element", "field ids")
	w.sql("ALTER TABLE @ SET TBLPROPERTIES (delta.enableIcebergCompatV2 = true); INSERT OVERWRITE @ SELECT * FROM @")
	w.sync()
}

func TestASyncWritesOverNothingOfAnothers(t *testing.T) {
	w := newTwin(t, "CREATE TABLE @ AS SELECT 1 id")
	copied, other := w.copied(), &twin{t: t, dir: t.TempDir()}
	copied.sync()
	other.sql("CREATE TABLE @ AS SELECT 2 id")
	other.copyTo = copied.copyTo
	other.refuses(tarn.ErrExists, "no copy of this")
	other.copyTo = w.dir
	other.refuses(tarn.ErrExists, "not empty")
	other.copyTo = other.dir + "/copy"
	other.refuses(tarn.ErrInvalid, "folder of its own")

	Check(os.WriteFile(copied.copyTo+"/metadata/snap-1-0-a.avro", []byte("by a commit through a catalog"), 0o666))
	copied.refuses(tarn.ErrExists, "cut over")

	w.sync()
	text := string(Must(os.ReadFile(w.dir + "/metadata/v1.metadata.json")))
	Check(os.WriteFile(w.dir+"/metadata/v2.metadata.json", []byte(strings.Replace(text, `"name":"id"`, `"name":"renamed"`, 1)), 0o666))
	w.sql("DELETE FROM @")
	w.refuses(tarn.ErrExists, "another engine")
	w.vacuum()
	Equal(t, len(w.files("*.parquet")), 1)
}

func TestVerifyCatchesOneChangedValue(t *testing.T) {
	w := newTwin(t, "CREATE TABLE @ AS SELECT id, array(id) v FROM range(1000)")
	w.sync()
	w.sql("UPDATE @ SET v = array(-1) WHERE id = 77")
	c := Must(w.pair().Verify(t.Context(), -1))
	var lines []string
	for _, b := range Must(c.Differing.Collect()) {
		lines = append(lines, Lines(b.Columns)...)
	}
	Equal(t, c.Same(), false)
	SameSet(t, lines, []string{`77|[-1]|"delete"`, `77|[77]|"insert"`})
	w.sql("ALTER TABLE @ ADD COLUMN c INT")
	Equal(t, Must(w.pair().Verify(t.Context(), -1)).SchemaDifferences, []string{"column c is only in Delta"})
}
