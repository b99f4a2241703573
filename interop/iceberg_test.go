//go:build interop

package interop_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/tarn/tarn/internal/testkit"
)

// onTable runs statements that have @ for a table.
func onTable(t *testing.T, table, script string) {
	t.Helper()
	tarn(t, "sql", strings.ReplaceAll(script, "@", "delta.`"+table+"`"))
}

// icebergHas checks that both peers read a folder's Iceberg table as Tarn reads a Delta one.
func icebergHas(t *testing.T, folder, table string) []string {
	t.Helper()
	want := Must(ReadLines(tarnRows(t, table)))
	sameRows(t, "PyIceberg", pyIceberg.rows(t, "read", args{"table": folder}), want)
	sparkServer.call(t, "iceberg_view", args{"name": "ice", "table": folder})
	sameRows(t, "Spark's Iceberg", sparkRows(t, "SELECT * FROM ice"), want)
	return want
}

const icebergRows = `SELECT CAST(id AS INT) id, CASE id % 4 WHEN 0 THEN 'a b' WHEN 1 THEN '50%/é' WHEN 2 THEN 'null' END p, CAST(id AS DECIMAL(20,2)) amount,
	array(id, NULL) tags, named_struct('a', id, 'm', map('k', named_struct('x', array(named_struct('y', 'z'))))) s FROM range`

func TestIcebergReadersFollowATable(t *testing.T) {
	for name, c := range map[string]struct {
		properties string
		copies     bool
	}{
		"plain":           {properties: "delta.enableChangeDataFeed = true"},
		"vectors":         {properties: "delta.enableDeletionVectors = true, delta.enableRowTracking = true"},
		"vectors by id":   {properties: "delta.enableDeletionVectors = true, delta.columnMapping.mode = 'id'"},
		"both at once":    {properties: "delta.universalFormat.enabledFormats = 'iceberg'"},
		"copy of vectors": {"delta.enableDeletionVectors = true", true},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name != "vectors" {
				t.Skip("a short run has one case")
			}
			table := filepath.Join(t.TempDir(), "a table")
			folder, flags, mapping := table, []string{table}, "ALTER TABLE @ SET TBLPROPERTIES (delta.columnMapping.mode = 'name');"
			if c.copies {
				folder = t.TempDir()
				flags = append(flags, "--copy-to", folder)
			}
			if strings.Contains(c.properties, "'id'") {
				mapping = ""
			}
			merge := func(ids string) string {
				return "MERGE INTO @ t USING (" + icebergRows + ids + ") n ON t.id = n.id WHEN MATCHED AND n.id % 3 = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET amount = -1 WHEN NOT MATCHED THEN INSERT *"
			}
			var before []string
			for i, script := range []string{
				"CREATE TABLE @ PARTITIONED BY (p) TBLPROPERTIES (delta.enableTypeWidening = true, " + c.properties + ") AS " + icebergRows + "(40)",
				"INSERT INTO @ " + icebergRows + "(40, 80)",
				merge("(70, 90)"),
				merge("(60, 75)"),
				"RESTORE @ TO VERSION AS OF 2",
				mapping + "ALTER TABLE @ RENAME COLUMN amount TO total; ALTER TABLE @ RENAME COLUMN s.a TO b; UPDATE @ SET total = 5 WHERE id = 5",
				"ALTER TABLE @ ADD COLUMN amount STRING; ALTER TABLE @ ALTER COLUMN id TYPE BIGINT; UPDATE @ SET amount = 'new' WHERE id = 6",
				"ALTER TABLE @ DROP COLUMN tags; ALTER TABLE @ RENAME COLUMN p TO `the place`",
				"OPTIMIZE @",
			} {
				if onTable(t, table, script); name != "both at once" {
					tarn(t, append([]string{"iceberg", "sync"}, flags...)...)
				}
				tarn(t, append([]string{"iceberg", "verify"}, flags...)...)
				if i >= 1 && i <= 4 {
					sameRows(t, "PyIceberg, a snapshot back", pyIceberg.rows(t, "read", args{"table": folder, "back": 1}), before)
				}
				t.Log(script)
				before = icebergHas(t, folder, table)
			}
			if name != "both at once" {
				onTable(t, table, "DELETE FROM @") // which Iceberg is not told of
			}
			tarn(t, "vacuum", table, "--retain", "0s", "--force")
			sameRows(t, "PyIceberg, after a vacuum", pyIceberg.rows(t, "read", args{"table": folder}), before)
			sparkServer.call(t, "iceberg_view", args{"name": "ice", "table": folder})
			sameRows(t, "Spark's Iceberg, after a vacuum", sparkRows(t, "SELECT * FROM ice"), before)
		})
	}
}

// PyIceberg matches the fields of a map's lists of structs by name, and not by id.
func TestOnlySparksIcebergReadsMappedStructsInAMapOfLists(t *testing.T) {
	onlyInFullRuns(t)
	table := t.TempDir()
	onTable(t, table, "CREATE TABLE @ TBLPROPERTIES (delta.universalFormat.enabledFormats = 'iceberg') AS SELECT map(1, array(named_struct('x', 2))) m")
	sparkServer.call(t, "iceberg_view", args{"name": "ice", "table": table})
	sameRows(t, "Spark's Iceberg", sparkRows(t, "SELECT * FROM ice"), []string{"[{1 [{2}]}]"})
	sameRows(t, "PyIceberg", pyIceberg.rows(t, "read", args{"table": table}), []string{"[{1 [{null}]}]"})
}

func TestIcebergFollowsATableInAnS3Store(t *testing.T) {
	onlyInFullRuns(t)
	table, copied := onS3(t), onS3(t)
	access := map[string]string{"s3.endpoint": os.Getenv("AWS_ENDPOINT_URL"), "s3.access-key-id": s3Key, "s3.secret-access-key": s3Secret, "s3.region": "us-east-1"}
	for _, script := range []string{
		"CREATE TABLE @ PARTITIONED BY (p) TBLPROPERTIES (delta.enableDeletionVectors = true) AS " + icebergRows + "(40)", "DELETE FROM @ WHERE id % 3 = 0", "OPTIMIZE @",
	} {
		onTable(t, table, script)
		for folder, flags := range map[string][]string{table: {table}, copied: {table, "--copy-to", copied}} {
			tarn(t, append([]string{"iceberg", "sync"}, flags...)...)
			tarn(t, "vacuum", table, "--retain", "0s", "--force")
			tarn(t, append([]string{"iceberg", "verify"}, flags...)...)
			sameRows(t, "PyIceberg", pyIceberg.rows(t, "read", args{"table": folder, "access": access}), Must(ReadLines(tarnRows(t, table))))
		}
	}
}

// typedValues has for each type a low value and a high one.
var typedValues = [][3]string{
	{"BOOLEAN", "false", "true"}, {"TINYINT", "-128", "127"}, {"INT", "-5", "70000"}, {"BIGINT", "-5", "5000000000"}, {"FLOAT", "-0.5", "1.5"}, {"DOUBLE", "0", "2.25"},
	{"DECIMAL(5,2)", "-1.29", "1.28"}, {"DECIMAL(38,10)", "-0.0000000001", "1234567890123456789012345678.0123456789"},
	{"STRING", "'a'", "'" + strings.Repeat("z", 40) + "'"}, {"DATE", "'1969-12-31'", "'2024-02-29'"},
	{"TIMESTAMP", "'1969-12-31T23:59:59.999999+00:00'", "'2024-07-01T12:00:00.000001+00:00'"}, {"TIMESTAMP_NTZ", "'1969-12-31T23:59:59.999999'", "'2024-07-01T12:00:00.000001'"},
}

func TestIcebergReadersSkipByStatisticsAndPartitions(t *testing.T) {
	onlyInFullRuns(t)
	var names, columns []string
	var rows [3][]string
	for i, c := range typedValues {
		names, columns = append(names, fmt.Sprint("c", i)), append(columns, fmt.Sprint("c", i, " ", c[0]))
		for row, value := range []string{c[1], c[2], "NULL"} {
			rows[row] = append(rows[row], "CAST("+value+" AS "+c[0]+")")
		}
	}
	for _, partitions := range []string{"", "PARTITIONED BY (" + strings.Join(names, ",") + ")"} {
		table := t.TempDir()
		onTable(t, table, "CREATE TABLE @ (n INT, "+strings.Join(columns, ",")+") "+partitions)
		var files []string
		for n, row := range rows {
			onTable(t, table, fmt.Sprintf("INSERT INTO @ VALUES (%d, %s)", n, strings.Join(row, ",")))
			if n == 0 {
				files = Must(filepath.Glob(table + strings.Repeat("/*", len(names)*min(1, len(partitions))) + "/*.parquet"))
			}
		}
		tarn(t, "iceberg", "sync", table)
		icebergHas(t, table, table)
		SameSet(t, Must(ReadLines(sparkRows(t, "SELECT max(c10), min(c7) FROM ice"))), []string{"1719835200000001|-1e-10"})
		Check(os.Remove(files[0])) // so that reading it would fail
		for i, c := range typedValues {
			pyIceberg.call(t, "expect_files", args{"table": table, "where": names[i] + " = " + c[2], "files": 1})
			pyIceberg.call(t, "expect_files", args{"table": table, "where": names[i] + " IS NULL", "files": 1})
			SameSet(t, Must(ReadLines(sparkRows(t, "SELECT n FROM ice WHERE "+names[i]+" = "+rows[1][i]))), []string{"1"})
		}
	}
}

func TestIcebergReadsTheTablesOfSparkAndDeltaRs(t *testing.T) {
	onlyInFullRuns(t)
	table := t.TempDir()
	spark(t, "CREATE TABLE delta.`"+table+"` USING delta PARTITIONED BY (p) TBLPROPERTIES (delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true) AS SELECT *, TIMESTAMP'2024-07-01 12:00:00' t FROM ("+icebergRows+"(40))",
		"UPDATE delta.`"+table+"` SET amount = 0 WHERE id % 7 = 0")
	tarn(t, "iceberg", "sync", table)
	sparkServer.call(t, "iceberg_view", args{"name": "ice", "table": table})
	sameRows(t, "Spark's Iceberg", sparkRows(t, "SELECT * FROM ice"), Must(ReadLines(tarnRows(t, table))))
	// PyIceberg refuses Spark's INT96 times, and reads a copy.
	Equal(t, strings.Contains(pyIceberg.try("read", args{"table": table, "rows": os.DevNull}), "timestamp[ns]"), true)
	copied := t.TempDir()
	tarn(t, "iceberg", "sync", table, "--copy-to", copied)
	icebergHas(t, copied, table)

	other := t.TempDir()
	peer(t, "write", args{"table": other, "rows": saveFile(t, "rows.arrow", tarn(t, "read", table, "--format", "arrow")), "partition_by": []string{"p"}})
	tarn(t, "iceberg", "sync", other)
	icebergHas(t, other, table)
}

func TestSparkAndTarnTakeTurnsOnAnIcebergCompatibleTable(t *testing.T) {
	onlyInFullRuns(t)
	create := "CREATE TABLE @ USING delta PARTITIONED BY (p) TBLPROPERTIES (delta.enableIcebergCompatV2 = true, delta.columnMapping.mode = 'name') AS " + icebergRows + "(10)"
	bySpark := func(t *testing.T, table, statement string) {
		spark(t, strings.ReplaceAll(statement, "@", "delta.`"+table+"`"))
	}
	for first := range 2 {
		table := t.TempDir()
		for i, statement := range []string{
			create, "INSERT INTO @ " + icebergRows + "(10, 20)", "ALTER TABLE @ ADD COLUMNS (more ARRAY<INT>)", "UPDATE @ SET more = array(1) WHERE id % 3 = 0", "UPDATE @ SET more = array(2) WHERE id = 3",
		} {
			[]func(*testing.T, string, string){onTable, bySpark}[(first+i)%2](t, table, statement)
		}
		tarn(t, "iceberg", "sync", table)
		sameRows(t, "Spark", sparkRows(t, "SELECT * FROM delta.`"+table+"`"), icebergHas(t, table, table))
	}
}
