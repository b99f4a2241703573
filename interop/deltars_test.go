//go:build interop

package interop_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	library "github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/expr"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/types"
)

func ddl(text string) *types.Type { return Must(expr.ParseSchema(text)) }

func TestEachEngineReadsEveryTypeThatTheOtherWrites(t *testing.T) {
	Property(t, 40, func(t *testing.T, r Random) {
		record := r.Record(r.Schema(5, 3), 200)
		rows, want := saveRows(t, record), Lines(record.Columns())
		ours, theirs := t.TempDir(), t.TempDir()
		tarn(t, "write", ours, rows, "--property", "delta.parquet.compression.codec="+Pick(r, "snappy", "zstd", "gzip", "lz4", "lz4_raw", "none"))
		bothRead(t, ours, 0, want)
		peer(t, "write", args{"table": theirs, "rows": rows})
		sameRows(t, "Tarn", tarnRows(t, theirs), want)
	})
}

func TestPartitionValuesMeanTheSameInBoth(t *testing.T) {
	schema := ddl("id INT, s STRING, n BIGINT, d DATE, ts TIMESTAMP, ntz TIMESTAMP_NTZ, m DECIMAL(5,2), x DOUBLE, b BOOLEAN")
	record := FromJSON(schema, `[
		{"id":1, "s":"a b", "n":-1, "d":"0001-01-01", "ts":1500000, "ntz":-1, "m":"1.50", "x":1e10, "b":true},
		{"id":2, "s":"a:b/c%41+é=?#", "n":0, "d":"9999-12-31", "ts":0, "ntz":0, "m":"0.05", "x":-0.25, "b":false},
		{"id":3}]`)
	rows, want, partitionBy := saveRows(t, record), Lines(record.Columns()), schema.Names()[1:]
	ours, theirs := t.TempDir(), t.TempDir()
	tarn(t, "write", ours, rows, "--partition-by", strings.Join(partitionBy, ","))
	peer(t, "write", args{"table": theirs, "rows": rows, "partition_by": partitionBy})
	for _, table := range []string{ours, theirs} {
		bothRead(t, table, 0, want)
		// Each engine removes the other's files, under the other's spelling of paths and values.
		tarn(t, "write", table, rows, "--dynamic-partitions")
		bothRead(t, table, 1, want)
		peer(t, "delete", args{"table": table, "where": "id = 2"})
		bothRead(t, table, 2, []string{want[0], want[2]})
	}
}

func TestDeltaRsRemovesOurFilesWhateverCharactersTheirPathsHold(t *testing.T) {
	table, lines := t.TempDir(), ""
	for c := rune(1); c < 0xb0; c++ {
		lines += fmt.Sprintf(`{"id":%d,"a key":"x\u%04[1]x"}`+"\n", c)
	}
	tarn(t, "write", table, saveFile(t, "rows.jsonl", []byte(lines)), "--partition-by", "a key")
	sameRows(t, "delta-rs", peerRows(t, "read", args{"table": table}), Must(ReadLines(tarnRows(t, table))))
	peer(t, "delete", args{"table": table, "where": "id > 0"})
	bothRead(t, table, 1, nil)
}

func TestEachEngineSkipsSafelyByTheOthersStatistics(t *testing.T) {
	long := strings.Repeat("é", 70)
	record := FromJSON(ddl("ts TIMESTAMP, m DECIMAL(38,2), s STRING, f FLOAT, x DOUBLE, st STRUCT<n: BIGINT>"), `[
		{"ts":900, "m":"1234567890123456789.01", "s":"`+long+`z", "f":0.1, "x":"NaN", "st":{"n":9007199254740993}},
		{"ts":0, "m":"0", "s":"a", "f":0, "x":1}]`)
	rows, want := saveRows(t, record), Lines(record.Columns())[:1]
	ours, theirs := t.TempDir(), t.TempDir()
	tarn(t, "write", ours, rows)
	peer(t, "write", args{"table": theirs, "rows": rows})
	for _, where := range []string{
		"ts > '1970-01-01 00:00:00.0005'", "m = CAST('1234567890123456789.01' AS DECIMAL(38,2))", "s > '" + long + "y'",
		"f >= CAST(0.1 AS FLOAT)", "x > 5", "st.n > 9007199254740992",
	} {
		t.Log(where)
		sameRows(t, "delta-rs", peerRows(t, "read", args{"table": ours, "where": where}), want)
		sameRows(t, "Tarn", tarnRows(t, theirs, "--where", where), want)
	}
}

func TestTheEnginesAppendInTurnsAcrossCheckpoints(t *testing.T) {
	table, schema := t.TempDir(), ddl("id BIGINT, part STRING")
	var want []string
	for version := range 12 {
		record := FromJSON(schema, fmt.Sprintf(`[{"id":%d,"part":"p %d"},{"id":%[1]d}]`, version, version%3))
		switch rows := saveRows(t, record); {
		case version == 0:
			tarn(t, "write", table, rows, "--partition-by", "part", "--property", "delta.checkpointInterval=4")
		case version%2 == 0:
			tarn(t, "write", table, rows, "--mode", "append", "--txn", fmt.Sprint("job:", version))
		default:
			peer(t, "write", args{"table": table, "rows": rows, "mode": "append"})
		}
		// Tarn checkpoints at 4 and 8, and delta-rs at 3, 7 and 11. With all before
		// it deleted, the other engine has to go on from that checkpoint.
		log := filepath.Join(table, "_delta_log")
		if version > 0 && slices.Contains([]int{0, 3}, version%4) {
			Must(os.Stat(fmt.Sprintf("%s/%020d.checkpoint.parquet", log, version)))
			for _, entry := range Must(os.ReadDir(log)) {
				if entry.Name() < fmt.Sprintf("%020d", version) {
					Check(os.Remove(filepath.Join(log, entry.Name())))
				}
			}
		}
		want = append(want, Lines(record.Columns())...)
		bothRead(t, table, version, want)
	}
	peer(t, "expect_txn", args{"table": table, "app": "job", "version": 10})
	wantOutput(t, tarn(t, "write", table, os.DevNull, "--mode", "append", "--txn", "job:10"), "Nothing to commit")
}

func TestAHandleLeftIdleWhileDeltaRsCleansTheLogCommitsOnTop(t *testing.T) {
	dir, record := t.TempDir(), FromJSON(ddl("id BIGINT"), `[{"id":1}]`)
	idle := Must(library.NewTable(dir, nil))
	options := &library.WriteOptions{Mode: library.Append, Properties: map[string]string{"delta.logRetentionDuration": "interval 0 seconds"}}
	Must(idle.Write(t.Context(), Reader(record), options))
	for range 3 {
		peer(t, "write", args{"table": dir, "rows": saveRows(t, record), "mode": "append"})
	}
	peer(t, "clean_up", args{"table": dir})
	_, err := os.Stat(dir + "/_delta_log/00000000000000000001.json")
	WantError(t, err, os.ErrNotExist)
	Equal(t, Must(idle.Write(t.Context(), Reader(record), options)).Version, 4)
	bothRead(t, dir, 4, slices.Repeat([]string{"1"}, 5))
}

func TestPyArrowsEncodingsLoad(t *testing.T) {
	schema := ddl("i INT, l BIGINT, m DECIMAL(25,3), s STRING, x DOUBLE, ts TIMESTAMP, a ARRAY<STRING>")
	Property(t, 4, func(t *testing.T, r Random) {
		record := r.Record(schema, 3000)
		for _, options := range []args{
			{"use_deprecated_int96_timestamps": true, "use_compliant_nested_type": false, "compression": "brotli"},
			{"use_dictionary": false, "column_encoding": args{"i": "DELTA_BINARY_PACKED", "l": "DELTA_BINARY_PACKED", "m": "DELTA_BYTE_ARRAY", "s": "DELTA_BYTE_ARRAY"}},
			{"use_dictionary": false, "data_page_version": "2.0", "compression": "lz4", "write_page_checksum": true,
				"column_encoding": args{"i": "BYTE_STREAM_SPLIT", "m": "BYTE_STREAM_SPLIT", "x": "BYTE_STREAM_SPLIT", "s": "DELTA_LENGTH_BYTE_ARRAY"}},
		} {
			table, file := t.TempDir(), filepath.Join(t.TempDir(), "in.parquet")
			options["file"], options["rows"], options["data_page_size"], options["write_batch_size"] = file, saveRows(t, record), 500, 333
			peer(t, "write_parquet", options)
			tarn(t, "write", table, file)
			tarn(t, "read", table, "-o", file)
			SameLines(t, parsed(t, file), Lines(record.Columns()))
		}
	})
}
