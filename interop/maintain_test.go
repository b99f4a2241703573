//go:build interop

package interop_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	library "github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
)

func TestDoctorAndOneOptimizeMendAnotherWritersSmallFiles(t *testing.T) {
	onlyInFullRuns(t)
	const files = 24_612
	s := newSharedTable(t)
	peer(t, "scatter", args{"table": s.dir, "files": files})
	const finding = "24,612 small files"
	Equal(t, strings.Contains(string(tarn(t, "doctor", s.dir)), finding), true)
	Equal(t, strings.Contains(string(tarn(t, "optimize", s.dir)), "1 file added"), true)
	Equal(t, strings.Contains(string(tarn(t, "doctor", s.dir, "--deep")), "nothing needs mending"), true)
	var want []string
	for id := range files {
		want = append(want, fmt.Sprint(id))
	}
	bothRead(t, s.dir, 1, want)
}

func TestSparkAndTarnTakeTurnsAtClustering(t *testing.T) {
	onlyInFullRuns(t)
	s := newSharedTable(t)
	const rows = "SELECT id, hash(id) %% 1000 AS a, CAST(hash(id, 1) AS STRING) AS b FROM range(%d, %d)"
	s.spark("CREATE TABLE $T (id BIGINT, a INT, b STRING) USING delta CLUSTER BY (a, b) TBLPROPERTIES (delta.enableRowTracking = true, delta.columnMapping.mode = 'name')")
	s.write(fmt.Sprintf(rows, 0, 20_000), library.WriteOptions{Mode: library.Append})
	const ids = "SELECT id, _metadata.row_id, _metadata.row_commit_version FROM $T WHERE id < 50"
	before := s.sparkLines(ids)
	s.must(s.Optimize(t.Context(), &library.OptimizeOptions{TargetSize: 32 << 10}))
	clustered := s.version()
	s.spark("OPTIMIZE $T")
	Equal(t, s.version(), clustered) // Spark takes the files for one cube of its own

	s.spark("INSERT INTO $T "+fmt.Sprintf(rows, 20_000, 21_000), "OPTIMIZE $T")
	Equal(t, s.version(), clustered+2)
	Equal(t, Must(s.Optimize(t.Context(), nil)).Committed, false)
	s.write(fmt.Sprintf(rows, 21_000, 22_000), library.WriteOptions{Mode: library.Append})
	s.must(s.Optimize(t.Context(), nil))
	Equal(t, s.bothSee("true"), 22_000)
	SameSet(t, s.sparkLines(ids), before)
}

func TestPeersReadWhatMaintenanceLeaves(t *testing.T) {
	onlyInFullRuns(t)
	s, ctx := newSharedTable(t), t.Context()
	s.spark("CREATE TABLE $T USING delta PARTITIONED BY (p) TBLPROPERTIES (delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true) AS SELECT id, concat('a b', id % 2) AS p FROM range(20)",
		"DELETE FROM $T WHERE id < 3", "INSERT INTO $T VALUES (20, 'a b0')")
	s.must(s.Optimize(ctx, &library.OptimizeOptions{ZOrderBy: []string{"id"}}))
	s.must(s.Restore(ctx, 1))
	s.bothSeeChanges(0)
	want := s.sparkLines("SELECT id, concat('a b', id % 2) FROM range(3, 20)")
	for _, shallow := range []bool{true, false} {
		clone := newSharedTable(t)
		clone.must(Must(s.Latest(ctx)).Clone(ctx, clone.Table, &library.CloneOptions{Shallow: shallow}))
		SameSet(t, clone.sparkLines("SELECT * FROM $T"), want)
		clone.spark("DELETE FROM $T WHERE id = 5")
		Equal(t, clone.bothSee("true"), 16)
	}
	Equal(t, len(Must(s.Vacuum(ctx, &library.VacuumOptions{Retain: new(time.Duration(0)), Force: true})).Files) > 0, true)
	bothRead(t, s.dir, int(s.version()), want)

	Equal(t, deltaRsServer.try("read_with_pyarrow", args{"table": s.dir, "rows": filepath.Join(t.TempDir(), "rows")}) != "", true)
	s.must(s.DropFeature(ctx, "deletionVectors"))
	sameRows(t, "delta-rs with pyarrow", peerRows(t, "read_with_pyarrow", args{"table": s.dir}), want)
	s.spark("DELETE FROM $T WHERE id = 5")
	Equal(t, s.bothSee("true"), 16)
	SameLines(t, s.sparkLines("SELECT count(*) FROM $T VERSION AS OF 5"), []string{"17"})

	s.alter(library.SetProperty("delta.logRetentionDuration", "interval 0 seconds"))
	version := Must(s.Checkpoint(ctx))
	Equal(t, len(Must(s.History(ctx, 0))), 1)
	bothRead(t, s.dir, int(version), s.sparkLines("SELECT * FROM $T"))
}

func TestSparkReadsAConvertedFolderOfItsOwnFiles(t *testing.T) {
	s := newSharedTable(t)
	const rows = "SELECT id, timestamp_micros(id) AS at, array(id) AS l, IF(id = 0, NULL, concat('a:b ', id % 2)) AS p FROM range(10)"
	s.spark("CREATE TABLE converted USING parquet PARTITIONED BY (p) LOCATION '$DIR' AS "+rows, "DROP TABLE converted")
	s.must(s.Convert(t.Context(), &library.ConvertOptions{PartitionBy: "p STRING"}))
	SameSet(t, s.sparkLines("SELECT * FROM $T"), s.sparkLines(rows))
	Equal(t, s.bothSee("id > 6 OR p IS NULL"), 4)
}

func TestDoctorIsRightAboutWhatDeltaRsRefuses(t *testing.T) {
	for _, feature := range strings.Fields(`allowColumnDefaults changeDataFeed checkpointProtection clustering columnMapping deletionVectors domainMetadata identityColumns
		icebergCompatV2 inCommitTimestamp materializePartitionColumns rowTracking timestampNtz typeWidening v2Checkpoint vacuumProtocolCheck variantShredding variantType`) {
		table, rows := filepath.Join(t.TempDir(), "t"), filepath.Join(t.TempDir(), "rows")
		tarn(t, "write", table, saveFile(t, "a.csv", []byte("a\n1\n")), "--property", "delta.feature."+feature+"=supported",
			"--property", "delta.columnMapping.mode="+map[bool]string{true: "name", false: "none"}[feature == "columnMapping" || feature == "icebergCompatV2"])
		var said string
		for line := range strings.Lines(string(tarn(t, "doctor", table))) {
			if strings.Contains(line, "the feature "+feature) || feature == "icebergCompatV2" && strings.Contains(line, "the feature columnMapping") {
				said += line
			}
		}
		refuses := func(call string, request args) bool {
			request["table"], request["rows"] = table, rows
			return deltaRsServer.try(call, request) != ""
		}
		reading := refuses("read", args{})
		Equal(t, fmt.Sprint(feature, reading, !reading && refuses("read_with_pyarrow", args{}), !reading && refuses("write", args{"mode": "append"})),
			fmt.Sprint(feature, strings.Contains(said, "and delta-rs"), strings.Contains(said, "to_pandas"), strings.Contains(said, "writing by")))
	}
}
