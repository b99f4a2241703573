package tarn_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/storage"
)

func TestConflicts(t *testing.T) {
	type change func(f *fixture) (*tarn.Result, error)
	writing := func(columns, text string, options *tarn.WriteOptions) change {
		return func(f *fixture) (*tarn.Result, error) { return f.Write(f.ctx, rows(columns, text), options) }
	}
	row := func(id int, region string) string { return fmt.Sprintf(`[{"id":%d,"region":%q}]`, id, region) }
	upserting := func(id int, region string) change {
		return func(f *fixture) (*tarn.Result, error) {
			return f.Upsert(f.ctx, rows(regional, row(id, region)), []string{"id"}, nil)
		}
	}
	updating := func(where string) change {
		return func(f *fixture) (*tarn.Result, error) {
			return f.Update(f.ctx, []tarn.Assignment{tarn.Set("id", "id + 10")}, &tarn.UpdateOptions{Where: where})
		}
	}
	deleting := func(where string) change {
		return func(f *fixture) (*tarn.Result, error) { return f.Delete(f.ctx, where, nil) }
	}
	insertingOnly := func(f *fixture) (*tarn.Result, error) {
		return f.Merge(rows(regional, row(8, "n")), "t.id = s.id").WhenNotMatchedInsertAll("").Run(f.ctx)
	}
	mirroring := func(f *fixture) (*tarn.Result, error) {
		return f.Merge(rows(regional, row(3, "s")), "t.id = s.id AND t.region = 's'").WhenNotMatchedBySourceDelete("t.region = 'n'").Run(f.ctx)
	}
	add := func(id int, region string) change { return writing(regional, row(id, region), appending) }
	replace := func(region string) change { return writing(regional, row(8, region), replacing("region = ?", region)) }
	dynamic := func(region string) change {
		return writing(regional, row(8, region), &tarn.WriteOptions{Mode: tarn.Overwrite, DynamicPartitions: true})
	}
	overwrite := writing(regional, row(8, "w"), overwriting)
	addColumn := func(name string) change {
		return writing(name+" INT", `[{}]`, &tarn.WriteOptions{Mode: tarn.Append, MergeSchema: true})
	}
	newSchema := writing("id STRING", `[{}]`, &tarn.WriteOptions{Mode: tarn.Overwrite, OverwriteSchema: true})
	appendOnly := writing(regional, `[]`, &tarn.WriteOptions{Mode: tarn.Append, Properties: map[string]string{"delta.appendOnly": "true"}})

	const passes, fails, runsAgain = 0, 1, 2
	for name, c := range map[string]struct {
		ours, theirs change
		outcome      int
	}{
		"append after append":                           {add(8, "n"), add(9, "n"), passes},
		"append after overwrite":                        {add(9, "n"), overwrite, passes},
		"append after a new column":                     {add(8, "n"), addColumn("x"), passes},
		"append after a new schema":                     {add(8, "n"), newSchema, fails},
		"a new column after append":                     {addColumn("x"), add(8, "n"), passes},
		"a new column after the same":                   {addColumn("x"), addColumn("x"), passes},
		"a new column after another":                    {addColumn("x"), addColumn("y"), fails},
		"overwrite after append":                        {overwrite, add(9, "n"), fails},
		"overwrite after turning append-only":           {overwrite, appendOnly, fails},
		"replace after append elsewhere":                {replace("s"), add(9, "n"), passes},
		"replace after append there":                    {replace("s"), add(9, "s"), fails},
		"dynamic after replace elsewhere":               {dynamic("s"), replace("n"), passes},
		"dynamic after append to a new partition":       {dynamic("e"), add(9, "e"), fails},
		"upsert after append of another key":            {upserting(8, "n"), add(9, "n"), passes},
		"upsert after append of its key":                {upserting(8, "n"), add(8, "s"), runsAgain},
		"upsert after upsert of another file":           {upserting(3, "e"), upserting(1, "w"), passes},
		"upsert after upsert of its file":               {upserting(2, "e"), upserting(1, "w"), runsAgain},
		"upsert after its row's file was replaced":      {upserting(3, "e"), replace("s"), runsAgain},
		"update after update of another partition":      {updating("region = 's'"), updating("region = 'n'"), passes},
		"update after update of its file":               {updating("id = 1"), updating("id = 2"), runsAgain},
		"update after append of a match":                {updating("id > 2"), add(9, "e"), runsAgain},
		"update after a new column":                     {updating("id = 1"), addColumn("x"), runsAgain},
		"delete after delete in another file":           {deleting("id = 3"), deleting("id = 1"), passes},
		"delete after the same delete":                  {deleting("id IN (1, 3)"), deleting("id = 1"), runsAgain},
		"partition delete after append there":           {deleting("region = 's'"), add(9, "s"), runsAgain},
		"insert-only merge after append of its key":     {insertingOnly, add(8, "s"), runsAgain},
		"insert-only merge after another append":        {insertingOnly, add(9, "n"), passes},
		"by-source merge after append within its reach": {mirroring, add(9, "n"), runsAgain},
		"by-source merge after append beyond it":        {mirroring, add(9, "e"), passes},
	} {
		t.Run(name, func(t *testing.T) {
			// Whatever commits must equal running the two one after the other.
			serial := newRegional(t)
			Must(c.theirs(serial))
			f := newRegional(t)
			result, err := c.ours(f.racedBy(func(rival *fixture) { Must(c.theirs(rival)) }))
			if c.outcome == fails {
				WantError(t, err, tarn.ErrConflict)
			} else if Equal(t, Must(result, err).Version, Must(c.ours(serial)).Version); result.Committed {
				Equal(t, f.actions(result.Version, "commitInfo")[0]["readVersion"] == 1.0, c.outcome == runsAgain)
			}
			Equal(t, len(f.stored()), len(serial.stored()))
			f.wantRows(Must(serial.read(""))...)
		})
	}
}

func TestTheLoserOfACreateRevalidates(t *testing.T) {
	lose := func() *fixture { return newFixture(t).racedBy(func(rival *fixture) { rival.write(ids(1), nil) }) }
	f := lose()
	Equal(t, f.write(ids(2), appending).Version, 1)
	Equal(t, len(f.actions(1, "metaData"))+len(f.actions(1, "protocol")), 0)
	f.wantRows("1", "2")

	Equal(t, lose().write(ids(2), &tarn.WriteOptions{Mode: tarn.Ignore}), &tarn.Result{})
	_, err := lose().Write(t.Context(), ids(2), nil)
	WantError(t, err, tarn.ErrExists)
	_, err = lose().Write(t.Context(), rows("id STRING", `[{}]`), appending)
	WantError(t, err, tarn.ErrConflict)
	f = lose()
	Equal(t, f.upsert(ids(1, 2), "id").RowsInserted, 1)
	f.wantRows("1", "2")
}

func TestALoserGivesUpInTheEndAndLeavesNoFiles(t *testing.T) {
	dir, rivals := newFixture(t), 0
	dir.write(ids(1), nil)
	f := dir.hooked(func(op, _ string, do func() error) error {
		if op == "commit" {
			rivals++
			dir.commit(int64(rivals), object{"add": dir.actions(0, "add")[0]})
		}
		return do()
	})
	_, err := f.Upsert(f.ctx, ids(1, 2), []string{"id"}, nil)
	WantError(t, err, tarn.ErrConflict, "100 times")
	Equal(t, rivals, 100)
	Equal(t, len(Must(filepath.Glob(f.dir+"/*.parquet"))), 1)
}

func TestAWriterFarBehindCatchesUpInOneStep(t *testing.T) {
	f, attempts := newLog(t, 7, 1), 0
	behind := f.hooked(func(op, _ string, do func() error) error {
		if op == "commit" {
			attempts++
			for id := int64(1); id <= 30 && attempts == 1; id++ {
				f.write(ids(id), appending)
			}
		}
		return do()
	})
	Equal(t, behind.upsert(ids(31), "id").Version, 31)
	Equal(t, attempts, 2)
	f.wantRows(numbers(0, 32)...)
}

func TestATxnIsAppliedOnce(t *testing.T) {
	batch := func(version int64) *tarn.WriteOptions {
		return &tarn.WriteOptions{Mode: tarn.Append, Txn: &tarn.Txn{App: "job", Version: version}}
	}
	f := newFixture(t)
	_, recorded := Must(f.AtVersion(f.ctx, f.write(ids(0), nil).Version)).TxnVersion("job")
	Equal(t, recorded, false)
	Equal(t, f.write(ids(1), batch(0)).Committed, true)
	Equal(t, f.write(ids(), batch(5)).Committed, true)
	for _, version := range []int64{5, 4} {
		result := f.write(ids(9), batch(version))
		Equal(t, !result.Committed && result.Version == 2 && strings.Contains(result.Warnings[0], "version 5"), true)
	}
	result := f.racedBy(func(twin *fixture) { twin.write(ids(2), batch(6)) }).write(ids(2), batch(6))
	Equal(t, !result.Committed && result.RowsInserted == 0, true)
	Equal(t, f.racedBy(func(earlier *fixture) { earlier.write(ids(3), batch(7)) }).write(ids(4), batch(8)).Committed, true)
	f.wantRows(numbers(0, 5)...)
	Equal(t, len(f.stored()), 2*6+5) // commits, their checksums, and data files
}

func TestATxnIsCheckedAgainstEveryWinner(t *testing.T) {
	f, attempts := newLog(t, 100, 1), 0
	once := &tarn.WriteOptions{Mode: tarn.Append, Txn: &tarn.Txn{App: "job", Version: 1}}
	result := f.hooked(func(op, _ string, do func() error) error {
		if op == "commit" { // the first race is lost to a stranger, and the second to a twin
			f.write(ids(int64(1+attempts)), []*tarn.WriteOptions{appending, once}[attempts])
			attempts++
		}
		return do()
	}).write(ids(2), once)
	Equal(t, result.Committed, false)
	f.wantRows("0", "1", "2")
}

func TestCreateTellsItsOwnLeftoversFromOthersFiles(t *testing.T) {
	f := newLog(t, 100, 1)
	Check(os.RemoveAll(filepath.Dir(f.hintPath())))
	ours := Must(filepath.Glob(f.dir + "/*.parquet"))[0]
	content := Must(os.ReadFile(ours))
	for name, content := range map[string][]byte{
		"export.parquet":                   content,
		"part-99999-0-c000.snappy.parquet": bytes.ReplaceAll(content, []byte("tarn version"), []byte("else version")),
	} {
		Check(os.WriteFile(filepath.Join(f.dir, name), content, 0o666))
		f.fails(func() (*tarn.Result, error) { return f.Create(f.ctx, "id BIGINT", nil) }, tarn.ErrInvalid, name, "convert")
		Check(os.Remove(filepath.Join(f.dir, name)))
	}
	Equal(t, strings.Contains(Must(f.Create(f.ctx, "id BIGINT", nil)).Warnings[0], filepath.Base(ours)), true)
	f.wantRows()
}

func TestAnIdleHandleCannotCommitBeneathTheCheckpoint(t *testing.T) {
	othersMoveOn := func(f *fixture) {
		for id := range int64(10) {
			f.reopen(nil).write(ids(2+id), appending)
		}
		f.cleanUp(10)
	}
	want := func(f *fixture, ours ...string) {
		f.t.Helper()
		f.wantRows(append(numbers(0, 12), ours...)...)
		_, err := os.Stat(f.logPath(2, ".json"))
		WantError(f.t, err, os.ErrNotExist)
	}
	t.Run("between operations", func(t *testing.T) {
		f := newLog(t, 5, 2)
		othersMoveOn(f)
		Check(os.Remove(f.hintPath()))
		Equal(t, f.write(ids(99), appending).Version, 12)
		want(f, "99")
	})
	t.Run("when clean-up spared its own version", func(t *testing.T) {
		f := newLog(t, 5, 2)
		Check(os.Link(f.logPath(1, ".json"), f.dir+".kept"))
		othersMoveOn(f)
		Check(os.Rename(f.dir+".kept", f.logPath(1, ".json")))
		Equal(t, f.write(ids(99), appending).Version, 12)
		want(f, "99")
	})
	whileWriting := func(f *fixture) *fixture {
		var once sync.Once
		return f.hooked(func(op, _ string, do func() error) error {
			if op == "publish" {
				once.Do(func() { othersMoveOn(f) })
			}
			return do()
		})
	}
	t.Run("during an append", func(t *testing.T) {
		f := newLog(t, 5, 2)
		Equal(t, whileWriting(f).write(ids(99), appending).Version, 12)
		want(f, "99")
	})
	t.Run("during an upsert", func(t *testing.T) {
		f := newLog(t, 5, 2)
		Equal(t, whileWriting(f).upsert(ids(5, 99), "id").Version, 12)
		want(f, "99")
	})
	t.Run("between its last check and its commit", func(t *testing.T) {
		f := newLog(t, 5, 2)
		_, err := f.racedBy(othersMoveOn).Write(f.ctx, ids(99), appending)
		WantError(t, err, tarn.ErrOutcomeUnknown)
		f.wantRows(numbers(0, 12)...)
		Equal(t, f.write(ids(99), appending).Version, 12)
	})
	t.Run("when it cannot look back after its commit", func(t *testing.T) {
		f, published := created(t, "id BIGINT", "", "delta.checkpointInterval=5", "delta.logRetentionDuration=interval 0 seconds"), false
		_, err := f.hooked(func(op, _ string, do func() error) error {
			if published {
				return storage.ErrDenied
			}
			published = op == "commit"
			for id := int64(0); published && id < 5; id++ {
				f.write(ids(id), appending)
			}
			return do()
		}).Write(f.ctx, ids(99), appending)
		f.wantRows(numbers(0, 5)...)
		WantError(t, err, tarn.ErrOutcomeUnknown)
	})
	t.Run("while it creates the table", func(t *testing.T) {
		_, err := newFixture(t).racedBy(func(rival *fixture) {
			rival.write(ids(0), checkpointEvery(5))
			othersMoveOn(rival)
		}).Write(t.Context(), ids(99), appending)
		WantError(t, err, tarn.ErrOutcomeUnknown)
	})
}

func TestAHandleNoticesThatItsTableWasMadeAgain(t *testing.T) {
	f := newLog(t, 100, 2)
	Check(os.RemoveAll(f.dir))
	for _, name := range []string{"a", "b", "c"} {
		f.reopen(nil).write(rows("name STRING", `[{"name":"`+name+`"}]`), appending)
	}
	SameSet(t, Must(scanLines(f.ctx, f.latest(), nil)), []string{`"a"`, `"b"`, `"c"`})
}

func TestAnUnclearCommitIsReadBack(t *testing.T) {
	errTimeout := errors.New("timed out")
	failing := func(f *fixture, attempt func(n int, do func() error) error) *fixture {
		n := 0
		return f.hooked(func(op, _ string, do func() error) error {
			if op != "commit" {
				return do()
			}
			n++
			return attempt(n, do)
		})
	}
	for name, attempt := range map[string]func(n int, do func() error) error{
		"it landed":                   func(_ int, do func() error) error { return errors.Join(do(), errTimeout) },
		"the client's own retry lost": func(_ int, do func() error) error { Check(do()); return do() },
		"it landed on the second try": func(n int, do func() error) error {
			return []func() error{func() error { return errTimeout }, do}[n-1]()
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newLog(t, 100, 1)
			Equal(t, failing(f, attempt).write(ids(1), appending).Version, 1)
			f.wantRows("0", "1")
		})
	}
	t.Run("it lands after we gave up", func(t *testing.T) {
		f := newLog(t, 100, 1)
		var late func() error
		_, err := failing(f, func(_ int, do func() error) error { late = do; return errTimeout }).Write(f.ctx, ids(1), appending)
		WantError(t, err, tarn.ErrOutcomeUnknown, "version 1", "timed out")
		Check(late())
		f.wantRows("0", "1")
	})
	t.Run("it landed, and a rival is already on top of it", func(t *testing.T) {
		f := newLog(t, 100, 1)
		result := failing(f, func(_ int, do func() error) error {
			Check(do())
			f.reopen(nil).write(ids(2), appending)
			return errTimeout
		}).write(ids(1), appending)
		Equal(t, result.Version, 1)
		f.wantRows("0", "1", "2")
	})
	t.Run("it is visible but not synced", func(t *testing.T) {
		f := newLog(t, 100, 1)
		_, err := failing(f, func(_ int, do func() error) error { return errors.Join(do(), storage.ErrNotDurable) }).Write(f.ctx, ids(1), appending)
		WantError(t, err, tarn.ErrOutcomeUnknown)
		f.wantRows("0", "1")
	})
}

func TestGoroutinesSharingAHandleLoseNoUpdate(t *testing.T) {
	type counter struct{ ID, Writer int }
	f := newFixture(t)
	f.write(tarn.FromStructs([]counter{}), checkpointEvery(5))
	var writers sync.WaitGroup
	for writer := range 6 {
		writers.Go(func() {
			for id := range 8 {
				_, err := f.Upsert(f.ctx, tarn.FromStructs([]counter{{id, 0}, {100 + 10*writer + id, writer}}), []string{"ID"}, nil)
				for errors.Is(err, tarn.ErrConflict) {
					_, err = f.Upsert(f.ctx, tarn.FromStructs([]counter{{id, 0}, {100 + 10*writer + id, writer}}), []string{"ID"}, nil)
				}
				Check(err)
			}
		})
	}
	writers.Wait()
	Equal(t, len(Must(f.read("ID < 100"))), 8)
	Equal(t, len(Must(f.read("ID >= 100"))), 6*8)
}

func TestARetryWithTheSameReaderIsRefusedRatherThanEmpty(t *testing.T) {
	f, input := newLog(t, 100, 1), ids(1, 2)
	f.refuses(input, nil, tarn.ErrExists) // which has not read them
	_, err := f.racedBy(func(rival *fixture) { rival.write(ids(1), appending) }).Write(f.ctx, input, overwriting)
	WantError(t, err, tarn.ErrConflict)
	f.refuses(input, &tarn.WriteOptions{Mode: tarn.Append, Txn: &tarn.Txn{App: "job"}}, tarn.ErrInvalid, "already been read")
}

func TestAConcurrentCommentSurvivesASchemaChange(t *testing.T) {
	f := newLog(t, 100, 1)
	commented := f.actions(0, "metaData")[0]
	commented["description"] = "kept"
	comment := func(rival *fixture) { rival.commit(1, object{"metaData": commented}) }
	_, err := f.racedBy(comment).Write(f.ctx, rows("x INT", `[{}]`), &tarn.WriteOptions{Mode: tarn.Append, MergeSchema: true})
	WantError(t, err, tarn.ErrConflict)
	Equal(t, Must(f.latest().Describe(f.ctx)).Comment, "kept")
}

func TestASnapshotNeverReadsTheCheckpointOfATableMadeAgain(t *testing.T) {
	f := newLog(t, 1, 2)
	held := f.reopen(nil).latest()
	Check(os.RemoveAll(f.dir))
	f.write(ids(100), checkpointEvery(1))
	f.write(ids(200), appending)
	_, err := scanLines(f.ctx, held, nil)
	WantError(t, err, tarn.ErrCorrupt, "replaced")
}

func TestAPanicInTheCallersRowsLeavesNoFiles(t *testing.T) {
	type row struct{ N int }
	f := newFixture(t).reopen(&tarn.Options{MemoryLimit: 16 << 20})
	defer func() {
		Equal(t, recover(), any("the caller's own"))
		Equal(t, f.stored(), nil)
	}()
	f.write(tarn.FromSeq(func(yield func(row) bool) {
		for n := 0; len(f.stored()) == 0; {
			for range 10_000 {
				n++
				yield(row{n})
			}
		}
		panic("the caller's own")
	}), nil)
}

func TestAnOpenTableLetsGoOfOldVersions(t *testing.T) {
	for _, features := range [][]string{
		nil,
		{"delta.enableInCommitTimestamps=true", "delta.enableRowTracking=true", "delta.enableDeletionVectors=true", "delta.enableChangeDataFeed=true"},
	} {
		f := created(t, "id BIGINT", "", append(features, "delta.checkpointInterval=4")...)
		var held []func() bool
		for id := range int64(12) {
			if id < 4 {
				held = append(held, f.latest().Held())
			}
			f.upsert(ids(2*id, 2*id+1), "id")
			f.delete(fmt.Sprint("id = ", 2*id))
			f.write(ids(-1), &tarn.WriteOptions{Mode: tarn.Append})
		}
		runtime.GC()
		for round, isHeld := range held {
			if isHeld() {
				t.Errorf("with %v, the version before round %d is still in memory", features, round)
			}
		}
		runtime.KeepAlive(f)
	}
}
