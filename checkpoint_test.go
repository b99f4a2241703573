package tarn_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/columnar"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/types"
)

func (f *fixture) sidecars() []string {
	return Must(filepath.Glob(filepath.Join(f.dir, "_delta_log", "_sidecars", "*")))
}

func TestAV2CheckpointKeepsItsFilesInASidecar(t *testing.T) {
	f := created(t, "id BIGINT", "", "delta.checkpointPolicy=v2", "delta.checkpointInterval=2").tampered()
	f.write(ids(1), appending)
	f.write(ids(2), appending)
	Equal(t, f.checkpointed(2, "checkpointMetadata", "version"), []string{"2"})
	Equal(t, f.checkpointed(2, "sidecar", "path"), []string{strconv.Quote(filepath.Base(f.sidecars()[0]))})
	Equal(t, f.checkpointed(2, "add", "path"), nil)

	// While the commits are there, they make up for a lost sidecar.
	sidecar := f.sidecars()[0]
	Check(os.Rename(sidecar, sidecar+".away"))
	f.wantRows("1", "2")
	header := []any{object{"protocol": f.actions(0, "protocol")[0]}, object{"metaData": f.actions(0, "metaData")[0]}}
	f.cleanUp(2)
	_, err := f.read("")
	WantError(t, err, tarn.ErrCorrupt, filepath.Base(sidecar), "missing")
	Check(os.Rename(sidecar+".away", sidecar))
	f.wantRows("1", "2")

	// Spark's are JSON, and named by a UUID.
	Check(os.Remove(f.logPath(2, ".checkpoint.parquet")))
	replace := func(actions ...any) {
		f.commit(9, append(actions, header...)...)
		Check(os.Rename(f.logPath(9, ".json"), f.logPath(2, ".checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json")))
	}
	const marker = `{"checkpointMetadata":{"version":2,"tags":{"numOfAddFiles":"2"}}}`
	link := object{"sidecar": object{"path": filepath.Base(sidecar)}}
	replace(marker, link)
	f.wantRows("1", "2")
	for reason, actions := range map[string][]any{"says that it has 2": {marker}, "does not say that it is of version 2": {link}} {
		replace(actions...)
		_, err = f.read("")
		WantError(t, err, tarn.ErrCorrupt, reason)
	}
}

func TestStatisticsSurviveACheckpointThatHasThemOnlyAsStructs(t *testing.T) {
	Property(t, 40, func(t *testing.T, r Random) {
		f, schema := newFixture(t), r.Schema(4, 2)
		options := &tarn.WriteOptions{Mode: tarn.Append, Properties: properties("delta.checkpointInterval=2", "delta.columnMapping.mode="+Pick(r, "none", "name"),
			"delta.checkpoint.writeStatsAsStruct=true", "delta.checkpoint.writeStatsAsJson=false")}
		if k := schema.Fields[0].Type.Kind; !k.IsNested() && k != types.Binary {
			options.PartitionBy = []string{"c0"}
		}
		var batches []columnar.Batch
		for range 3 {
			record := r.Record(schema, 3)
			f.write(Reader(record), options)
			batches = append(batches, columnar.Batch{Rows: 3, Columns: record.Columns()})
		}
		add := f.checkpoint(2).Column(f.checkpoint(2).Schema().FieldIndices("add")[0]).DataType().(*arrow.StructType)
		_, asJSON := add.FieldIdx("stats")
		_, partitions := add.FieldIdx("partitionValues_parsed")
		Equal(t, !asJSON && partitions == (options.PartitionBy != nil), true)

		fromJSON, fromStructs := f.latest(), f.reopen(nil).latest()
		Equal(t, Must(fromStructs.Files(f.ctx)), Must(fromJSON.Files(f.ctx)))
		all := Must(columnar.Concat(schema, batches))
		for range 15 {
			scan := &tarn.ScanOptions{Where: randomCondition(r, all.View(schema), all.Rows, 1)}
			t.Log(scan.Where)
			SameSet(t, Must(scanLines(f.ctx, fromStructs, scan)), Must(scanLines(f.ctx, fromJSON, scan)))
			if !schema.Contains(types.Boolean) { // Spark's struct has no bounds for those
				Equal(t, Must(fromStructs.Explain(f.ctx, scan)), Must(fromJSON.Explain(f.ctx, scan)))
			}
		}
	})
}

func TestACompactedLogStandsForItsCommitsIfItIsSound(t *testing.T) {
	f := created(t, "id BIGINT", "")
	f.write(ids(1), appending)
	f.write(ids(2), overwriting)
	f.write(ids(3), appending)
	f.write(ids(4), appending)
	add := func(version int64) object { return object{"add": f.actions(version, "add")[0]} }
	remove := object{"remove": object{"path": f.actions(1, "add")[0]["path"]}} // without a time, it still counts
	compact := func(first int64, actions ...any) (opened []string) {
		name := f.logPath(first, ".00000000000000000003.compacted.json")
		f.commit(9, actions...)
		Check(os.Rename(f.logPath(9, ".json"), name))
		defer os.Remove(name)
		var mu sync.Mutex
		s := f.hooked(func(op, name string, do func() error) error {
			if mu.Lock(); op == "open" && strings.HasSuffix(name, ".json") && !strings.Contains(name, "compacted") {
				opened = append(opened, name[len(name)-6:len(name)-5])
			}
			mu.Unlock()
			return do()
		}).latest()
		SameSet(t, Must(scanLines(f.ctx, s, nil)), []string{"2", "3", "4"})
		f.wantVersion(2, "2")
		return opened
	}
	SameSet(t, compact(2, add(3), remove, add(2)), []string{"0", "1", "4"})
	SameSet(t, compact(1, add(3), remove, add(2), add(1)), numbers(0, 5))
	SameSet(t, compact(2, `{"add":`), numbers(0, 5))
}

func (f *fixture) checksum(version int64) (c object) {
	Check(json.Unmarshal(Must(os.ReadFile(f.logPath(version, ".crc"))), &c))
	return c
}

func TestEachVersionsChecksumSumsItUp(t *testing.T) {
	f := created(t, "id BIGINT", "", "delta.enableRowTracking=true", "delta.enableInCommitTimestamps=true", "delta.checkpointInterval=6")
	check := func(r *tarn.Result) {
		t.Helper()
		c, d := f.checksum(r.Version), f.describe()
		Equal(t, fmt.Sprint(c["numFiles"], c["tableSizeBytes"], c["numMetadata"], c["numProtocol"]), fmt.Sprint(d.Files, d.Bytes, 1, 1))
		info := f.actions(r.Version, "commitInfo")[0]
		Equal(t, []any{c["txnId"], c["inCommitTimestampOpt"], c["metadata"], c["protocol"]}, []any{info["txnId"], info["inCommitTimestamp"], f.actions(0, "metaData")[0], f.actions(0, "protocol")[0]})
		Equal(t, c["domainMetadata"], any([]any{f.actions(r.Version, "domainMetadata")[0]}))
	}
	check(f.reopen(nil).write(ids(1, 2), &tarn.WriteOptions{Mode: tarn.Append, Txn: &tarn.Txn{App: "app", Version: 1}}))
	check(f.racedBy(func(rival *fixture) { rival.write(ids(3), appending) }).write(ids(4), appending))
	check(f.reopen(nil).write(ids(5), replacing("id IN (2, 3, 5)")))
	Equal(t, f.checksum(4)["setTransactions"], any([]any{f.actions(1, "txn")[0]}))

	// After a gap, an append does not read the list of files for it. The next checkpoint does anyway.
	Check(os.Remove(f.logPath(4, ".crc")))
	f.reopen(nil).write(ids(6), appending)
	Equal(t, Must(filepath.Glob(f.logPath(5, ".crc"))), nil)
	check(f.reopen(nil).write(ids(7), appending))
}

// Arrow's C interface applies the offset of a sliced struct twice.
func TestScannedNestedArraysStartAtOffsetZero(t *testing.T) {
	type row struct {
		ID int
		S  struct{ L []int }
	}
	all := make([]row, 150_000)
	for i := range all {
		all[i].ID, all[i].S.L = i, []int{i}
	}
	f := newFixture(t)
	f.write(tarn.FromStructs(all), nil)
	for _, options := range []*tarn.ScanOptions{nil, {Where: "ID > 2100"}, {Limit: 70_000}} {
		reader := Must(f.latest().Scan(f.ctx, options))
		for reader.Next() {
			s := reader.RecordBatch().Column(1).Data()
			Equal(t, s.Offset()+s.Children()[0].Offset(), 0)
		}
		Check(reader.Err())
		reader.Release()
	}
}
