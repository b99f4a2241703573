package tarn_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
)

// newLog returns a table whose version n holds the ids up to n.
func newLog(t *testing.T, interval, versions int) *fixture {
	f := newFixture(t)
	f.write(ids(0), checkpointEvery(interval))
	for id := 1; id < versions; id++ {
		f.write(ids(int64(id)), appending)
	}
	return f
}

// checkpoint reads one with Arrow's own Parquet reader.
func (f *fixture) checkpoint(version int64) arrow.RecordBatch {
	content := bytes.NewReader(Must(os.ReadFile(f.logPath(version, ".checkpoint.parquet"))))
	reader := array.NewTableReader(Must(pqarrow.ReadTable(f.ctx, content, nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)), 0)
	reader.Next()
	return reader.RecordBatch()
}

func (f *fixture) checkpointed(version int64, kind, field string) (values []string) {
	record := f.checkpoint(version)
	actions := record.Column(record.Schema().FieldIndices(kind)[0]).(*array.Struct)
	index, _ := actions.DataType().(*arrow.StructType).FieldIdx(field)
	for i := range actions.Len() {
		if actions.IsValid(i) {
			values = append(values, Cell(actions.Field(index), i))
		}
	}
	return values
}

func (f *fixture) writeParquet(path string, record arrow.RecordBatch) {
	var out bytes.Buffer
	Check(pqarrow.WriteTable(array.NewTableFromRecords(record.Schema(), []arrow.RecordBatch{record}), &out, 1<<20, nil, pqarrow.DefaultWriterProps()))
	Check(os.WriteFile(path, out.Bytes(), 0o666))
}

func TestCheckpointsComeEveryHundredCommitsByDefault(t *testing.T) {
	f := newFixture(t)
	for id := range int64(102) {
		f.write(ids(id), &tarn.WriteOptions{Mode: tarn.Append, Properties: properties(noCompaction)})
	}
	Equal(t, Must(filepath.Glob(filepath.Join(f.dir, "_delta_log", "*.parquet"))), []string{f.logPath(100, ".checkpoint.parquet")})
	var hint object
	Check(json.Unmarshal(Must(os.ReadFile(f.hintPath())), &hint))
	size := float64(Must(os.Stat(f.logPath(100, ".checkpoint.parquet"))).Size())
	Equal(t, hint, object{"version": 100.0, "size": 103.0, "sizeInBytes": size, "numOfAddFiles": 101.0})
	f.tampered().cleanUp(101)
	Check(os.Remove(f.hintPath()))
	_, err := f.read("")
	WantError(t, err, tarn.ErrCorrupt, "no commit for version 0")
}

func TestACheckpointHoldsAllThatReplayDoes(t *testing.T) {
	f := newFixture(t)
	options := checkpointEvery(4)
	options.PartitionBy, options.Txn = []string{"p"}, &tarn.Txn{App: "app", Version: 7}
	f.write(rows("id INT, x DOUBLE, p STRING", `[{"id":1,"x":1,"p":"a b"},{"id":2}]`), options)
	now := time.Now().UnixMilli()
	f.commit(1,
		`{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":[],"writerFeatures":["domainMetadata"]}}`,
		`{"domainMetadata":{"domain":"kept","configuration":"{}","removed":false}}`,
		`{"domainMetadata":{"domain":"dropped","configuration":"{}","removed":false}}`,
		fmt.Sprintf(`{"remove":{"path":"recent","deletionTimestamp":%d,"dataChange":true}}`, now-6*24*3600_000),
		fmt.Sprintf(`{"remove":{"path":"expired","deletionTimestamp":%d,"dataChange":true}}`, now-8*24*3600_000))
	f.commit(2, `{"domainMetadata":{"domain":"dropped","configuration":"{}","removed":true}}`)
	f.commit(3, `{"txn":{"appId":"other","version":0}}`)
	Equal(t, f.write(rows("id INT", `[{"id":3}]`), appending).Warnings, nil)

	state := func() []any {
		s := f.reopen(nil).latest()
		app, _ := s.TxnVersion("app")
		_, other := s.TxnVersion("other")
		return []any{Must(s.Describe(f.ctx)), Must(s.Files(f.ctx)), s.Schema().String(), app, other, f.explain("x > 1 OR id > 2")}
	}
	checkpoint := f.logPath(4, ".checkpoint.parquet")
	Check(os.Rename(checkpoint, checkpoint+".away"))
	fromJSON := state()
	Check(os.Rename(checkpoint+".away", checkpoint))
	f.cleanUp(4)
	Equal(t, state(), fromJSON)

	Equal(t, f.checkpointed(4, "protocol", "readerFeatures"), []string{"[]"})
	Equal(t, f.checkpointed(4, "protocol", "writerFeatures"), []string{`["domainMetadata"]`})
	Equal(t, f.checkpointed(4, "domainMetadata", "domain"), []string{`"kept"`})
	Equal(t, f.checkpointed(4, "remove", "path"), []string{`"recent"`})

	// Some clean-ups take the checkpoint's own commit too.
	Check(os.Remove(f.logPath(4, ".json")))
	Equal(t, f.reopen(nil).write(rows("id INT", `[{"id":4}]`), appending).Version, 5)
}

func TestOneCompleteSetOfCheckpointPartsIsUsed(t *testing.T) {
	f := newLog(t, 3, 5).tampered()
	whole := f.checkpoint(3)
	part := func(n, of int) string { return f.logPath(3, fmt.Sprintf(".checkpoint.%010d.%010d.parquet", n, of)) }
	Check(os.Remove(f.logPath(3, ".checkpoint.parquet")))
	f.writeParquet(part(1, 2), whole.NewSlice(0, 3))
	for n := range 3 {
		f.writeParquet(part(n+1, 3), whole.NewSlice(int64(2*n), int64(2*n+2)))
	}
	f.cleanUp(3)
	f.wantRows(numbers(0, 5)...)
	f.writeParquet(part(2, 2), whole.NewSlice(3, 6))
	f.wantRows(numbers(0, 5)...)
	Check(errors.Join(os.Truncate(part(2, 2), 0), os.Remove(part(2, 3))))
	_, err := f.read("")
	WantError(t, err, tarn.ErrCorrupt, "no commit for version 0")
}

func TestADamagedCheckpointIsPassedOver(t *testing.T) {
	for name, damage := range map[string]func(content []byte) []byte{
		"empty":       func([]byte) []byte { return nil },
		"cut short":   func(content []byte) []byte { return content[:len(content)/2] },
		"a bad chunk": func(content []byte) []byte { return bytes.Replace(content, []byte("part-0"), []byte("Part-0"), 1) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newLog(t, 2, 6).tampered()
			path := f.logPath(4, ".checkpoint.parquet")
			Check(os.WriteFile(path, damage(Must(os.ReadFile(path))), 0o666))
			f.cleanUp(2)
			f.wantRows(numbers(0, 6)...)
			f.cleanUp(4)
			_, err := f.read("")
			WantError(t, err, tarn.ErrCorrupt)
		})
	}
}

func TestTheLastCheckpointFileIsOnlyAHint(t *testing.T) {
	for _, hint := range []string{"", "{", `{"version":2,"size":5}`, `{"version":3}`, `{"version":900}`, `{"version":-1}`} {
		f := newLog(t, 2, 6)
		f.cleanUp(4)
		Check(os.WriteFile(f.hintPath(), []byte(hint), 0o666))
		f.wantRows(numbers(0, 6)...)
		f.write(ids(6), appending)
		Equal(t, strings.HasPrefix(string(Must(os.ReadFile(f.hintPath()))), `{"version":6,`), true)
	}
}

func TestASlowCheckpointDoesNotMoveTheHintBack(t *testing.T) {
	f := newLog(t, 1, 1)
	f.hooked(func(op, name string, do func() error) error {
		if op == "publish" && strings.Contains(name, ".checkpoint.") {
			f.write(ids(2), appending)
		}
		return do()
	}).write(ids(1), appending)
	Equal(t, strings.HasPrefix(string(Must(os.ReadFile(f.hintPath()))), `{"version":2,`), true)
}

func TestDamageIsAnErrorThatNamesTheFile(t *testing.T) {
	dataFile := func(f *fixture, version int64) string {
		return filepath.Join(f.dir, f.actions(version, "add")[0]["path"].(string))
	}
	commit := "00000000000000000001.json"
	for name, damage := range map[string]func(f *fixture) (string, error){
		"an empty commit":     func(f *fixture) (string, error) { return commit, os.Truncate(f.logPath(1, ".json"), 0) },
		"a commit cut short":  func(f *fixture) (string, error) { return commit, os.Truncate(f.logPath(1, ".json"), 500) },
		"a missing commit":    func(f *fixture) (string, error) { return commit, os.Remove(f.logPath(1, ".json")) },
		"a missing data file": func(f *fixture) (string, error) { return filepath.Base(dataFile(f, 1)), os.Remove(dataFile(f, 1)) },
		"a short data file": func(f *fixture) (string, error) {
			return filepath.Base(dataFile(f, 1)), os.Truncate(dataFile(f, 1), 40)
		},
		"a swapped data file": func(f *fixture) (string, error) {
			f.write(ids(8, 9), appending)
			return filepath.Base(dataFile(f, 1)), os.Rename(dataFile(f, 3), dataFile(f, 1))
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newLog(t, 100, 3).tampered()
			file := Must(damage(f))
			_, err := f.read("")
			WantError(t, err, tarn.ErrCorrupt, file)
			f.wantVersion(0, "0")
		})
	}
}

func TestUnknownActionsFieldsAndFilesAreIgnored(t *testing.T) {
	f := newLog(t, 2, 1)
	f.edit(0, "add", func(add object) { add["novelty"] = object{"a": 1} })
	f.edit(0, "metaData", func(m object) { m["configuration"].(object)["delta.deletedFileRetentionDuration"] = "interval 2 days" })
	f.commit(1, `{"novelty":{"path":"x"}}`, `{"commitInfo":null}`, "",
		fmt.Sprintf(`{"remove":{"path":"old","deletionTimestamp":%d}}`, time.Now().Add(-72*time.Hour).UnixMilli()))
	for _, stray := range []string{"00000000000000000009.json.tmp", "9.json", "_staged_commits/00000000000000000009.json", "00000000000000000009.crc"} {
		path := filepath.Join(f.dir, "_delta_log", stray)
		Check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte("junk"), 0o666)))
	}
	f.reopen(nil).write(ids(1), appending)
	f.wantRows("0", "1")
	Equal(t, f.checkpointed(2, "remove", "path"), nil)
}

func TestFeaturesAreHonouredOrRefusedByName(t *testing.T) {
	listed := func(reader, writer string) string {
		return fmt.Sprintf(`{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":[%s],"writerFeatures":[%s]}`, reader, writer)
	}
	const legacy = `{"minReaderVersion":2,"minWriterVersion":6}`
	for _, c := range []struct{ protocol, property, columnMetadata, noRead, noWrite string }{
		{protocol: legacy},
		{protocol: legacy, property: "delta.columnMapping.mode=none", columnMetadata: `"delta.columnMapping.physicalName":"leftover"`},
		{protocol: listed(`"timestampWithoutTimezone"`, `"timestampWithoutTimezone","columnMapping"`)},
		{protocol: listed(`"vacuumProtocolCheck"`, `"vacuumProtocolCheck","changeDataFeed"`)},
		{protocol: listed(``, `"columnMapping"`), property: "delta.columnMapping.mode=name", columnMetadata: `"delta.columnMapping.physicalName":"id"`},
		{protocol: listed(`"typeWidening-preview"`, `"typeWidening-preview","icebergCompatV2","checkpointProtection"`)},
		{protocol: legacy, property: "delta.columnMapping.mode=future", noRead: "mapping mode"},
		{protocol: legacy, columnMetadata: `"delta.typeChanges":[{"fromType":"string","toType":"long"}]`, noRead: "from STRING to BIGINT"},
		{protocol: listed(`"catalogManaged"`, `"catalogManaged"`), noRead: "catalogManaged"},
		{protocol: listed(`"fromTheFuture"`, `"fromTheFuture"`), noRead: "fromTheFuture"},
		{protocol: `{"minReaderVersion":4,"minWriterVersion":8}`, noRead: "reader version 4"},
		{protocol: `{"minReaderVersion":1,"minWriterVersion":8}`, noWrite: "writer version 8"},
		{protocol: listed(``, `"fromTheFuture","appendOnly","fromFurtherOn"`), noWrite: "fromTheFuture, fromFurtherOn"},
		{protocol: listed(``, `"icebergCompatV1"`), property: "delta.enableIcebergCompatV1=true", noWrite: "icebergCompatV1"},
		{protocol: legacy, property: "delta.constraints.odd=my_function(id)", noWrite: "my_function"},
		{protocol: legacy, columnMetadata: `"__CHAR_VARCHAR_TYPE_STRING":"varchar(3)"`, noWrite: "VARCHAR"},
	} {
		t.Run(c.noRead+c.noWrite, func(t *testing.T) {
			f := newLog(t, 1, 1)
			metadata := f.actions(0, "metaData")[0]
			metadata["schemaString"] = strings.Replace(metadata["schemaString"].(string), "{}", "{"+c.columnMetadata+"}", 1)
			if key, value, ok := strings.Cut(c.property, "="); ok {
				metadata["configuration"].(object)[key] = value
			}
			f.commit(1, `{"protocol":`+c.protocol+`}`, object{"metaData": metadata})
			if _, err := f.read(""); c.noRead != "" {
				WantError(t, err, tarn.ErrUnsupported, c.noRead)
			} else {
				f.wantRows("0")
			}
			if name := c.noRead + c.noWrite; name != "" {
				f.refuses(ids(1), appending, tarn.ErrUnsupported, name)
				f.refuses(ids(1), &tarn.WriteOptions{Mode: tarn.Overwrite, OverwriteSchema: true}, tarn.ErrUnsupported, name)
				return
			}
			f.write(ids(1), appending)
			f.wantRows("0", "1")
			Equal(t, len(f.actions(2, "protocol")), 0)
		})
	}
}

func TestAnOpenTableReadsOnlyNewCommitsAndABlindAppendNoFileList(t *testing.T) {
	f := newLog(t, 4, 6)
	var mu sync.Mutex
	var calls []string
	watched := f.hooked(func(op, name string, do func() error) error {
		mu.Lock()
		defer mu.Unlock()
		calls = append(calls, op+" "+strings.TrimLeft(filepath.Base(name), "0"))
		return do()
	})
	watched.write(ids(6), appending)
	Equal(t, strings.Count(strings.Join(calls, " "), "open 4.checkpoint.parquet"), 1)
	f.write(ids(7), appending)
	calls = nil
	Equal(t, watched.latest().Version(), 7)
	SameSet(t, calls, []string{"open 7.json", "open 8.json", "stat 6.json", "open _last_checkpoint"})

	// A wrong hint costs one listing, not one each time.
	Check(os.WriteFile(f.hintPath(), []byte(`{"version":900}`), 0o666))
	watched.latest()
	calls = nil
	watched.latest()
	SameSet(t, calls, []string{"open 8.json", "stat 7.json", "open _last_checkpoint"})
}

func TestAnOldVersionOfALongLogIsFoundWithoutAListing(t *testing.T) {
	f := newFixture(t)
	f.write(ids(0), nil)
	for version := int64(1); version <= 600; version++ {
		f.commit(version, fmt.Sprintf(`{"txn":{"appId":"counter","version":%d}}`, version))
		if slices.Contains([]int64{100, 210, 299, 400, 600}, version) {
			Must(f.Checkpoint(f.ctx))
		}
	}
	Check(os.WriteFile(f.logPath(400, ".checkpoint.parquet"), []byte("damaged"), 0o666))
	f.cleanUp(100)
	var listed atomic.Bool
	watched := f.hooked(func(op, _ string, do func() error) error {
		listed.CompareAndSwap(false, op == "list")
		return do()
	})
	for version, needsListing := range map[int64]bool{100: false, 157: false, 215: false, 299: false, 350: false, 250: true, 420: true} {
		listed.Store(false)
		snapshot := Must(watched.AtVersion(f.ctx, version))
		counted, _ := snapshot.TxnVersion("counter")
		Equal(t, fmt.Sprint(counted, listed.Load()), fmt.Sprint(version, needsListing))
		SameLines(t, Must(scanLines(f.ctx, snapshot, nil)), []string{"0"})
	}
	_, err := watched.AtVersion(f.ctx, 99)
	WantError(t, err, tarn.ErrNotFound, "no longer in the log")
}
