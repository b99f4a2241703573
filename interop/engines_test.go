//go:build interop

package interop_test

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	. "github.com/tarn/tarn/internal/testkit"
)

func TestTheEnginesPageIsRight(t *testing.T) {
	onlyInFullRuns(t)
	// Each has a property, and then a statement.
	features := map[string][2]string{
		"default options":       {"owner = 'none'"},
		"a change feed":         {"delta.enableChangeDataFeed = true"},
		"column mapping":        {"delta.columnMapping.mode = 'name'", "ALTER TABLE @ RENAME COLUMN id TO n"},
		"Iceberg compatibility": {"delta.universalFormat.enabledFormats = 'iceberg'"},
		"row tracking":          {"delta.enableRowTracking = true"},
		"deletion vectors":      {"delta.enableDeletionVectors = true"},
		"`TIMESTAMP_NTZ`":       {"delta.feature.timestampNtz = 'supported'", "ALTER TABLE @ ADD COLUMN t TIMESTAMP_NTZ; UPDATE @ SET t = TIMESTAMP_NTZ'2024-07-01 12:00:00'"},
		"V2 checkpoints":        {"delta.checkpointPolicy = 'v2', delta.checkpointInterval = 1"},
		"type widening":         {"delta.enableTypeWidening = true", "ALTER TABLE @ ALTER COLUMN id TYPE BIGINT"},
	}
	claims := regexp.MustCompile(`(?m)^\| ([^|]+) \|`+strings.Repeat(` (yes|no|\*\*wrong\*\*) \|`, 4)).FindAllStringSubmatch(string(Must(os.ReadFile("../docs/engines.md"))), -1)
	Equal(t, len(claims), len(features))
	for _, claim := range claims {
		table, feature := t.TempDir(), features[claim[1]]
		onTable(t, table, "CREATE TABLE @ PARTITIONED BY (p) TBLPROPERTIES ("+feature[0]+") AS SELECT CAST(id AS INT) id, array(id) l, concat('p', id % 2) p FROM range(20);"+
			"DELETE FROM @ WHERE id % 3 = 0;"+feature[1])
		want := slices.Sorted(slices.Values(Must(ReadLines(tarnRows(t, table)))))
		for i, engine := range []struct {
			*server
			call    string
			request args
		}{
			{sparkServer, "sql", args{"statements": []string{"SELECT * FROM delta.`" + table + "`"}}},
			{deltaRsServer, "read", args{"table": table}}, {otherEngines, "polars", args{"table": table}}, {otherEngines, "duck", args{"table": table}},
		} {
			rows := filepath.Join(t.TempDir(), "rows")
			engine.request["rows"] = rows
			found, problem := "no", engine.try(engine.call, engine.request)
			if problem == "" {
				got := Must(ReadLines(Must(ipc.NewReader(bytes.NewReader(Must(os.ReadFile(rows)))))))
				found = map[bool]string{true: "yes", false: "**wrong**"}[slices.Equal(slices.Sorted(slices.Values(got)), want)]
			}
			if found != claim[2+i] {
				t.Errorf("%s: the page says %s of engine %d, but it is %s %s", claim[1], claim[2+i], i+1, found, problem)
			}
		}
	}
}

func TestDuckDBMisreadsSparksMappedPartitionsToo(t *testing.T) {
	onlyInFullRuns(t)
	table := t.TempDir()
	spark(t, "CREATE TABLE delta.`"+table+"` USING delta PARTITIONED BY (p) TBLPROPERTIES (delta.columnMapping.mode = 'name') AS SELECT 1 id, 2 p")
	sameRows(t, "DuckDB", otherEngines.rows(t, "duck", args{"table": table}), []string{"1|null"})
}

func TestABIToolSeesEachVersionThroughJDBC(t *testing.T) {
	onlyInFullRuns(t)
	table, database, extensions := t.TempDir(), filepath.Join(t.TempDir(), "lake.duckdb"), t.TempDir()
	onTable(t, table, "CREATE TABLE @ TBLPROPERTIES (delta.enableDeletionVectors = true) AS SELECT id, CAST(id AS DECIMAL(9,2)) amount FROM range(5)")
	otherEngines.call(t, "duck_view", args{"table": table, "database": database, "extensions": extensions})
	tool := exec.CommandContext(t.Context(), "java", "-cp", tools+"/duckdb-jdbc/*", "jdbc/Report.java", database, extensions)
	queries, answers := Must(tool.StdinPipe()), bufio.NewScanner(Must(tool.StdoutPipe()))
	tool.Stderr = os.Stderr
	Check(tool.Start())
	answer := func() string { answers.Scan(); return answers.Text() }
	Equal(t, answer(), "id BIGINT;amount DECIMAL(9,2);")
	for _, total := range []string{"10.00", "6.00"} {
		Must(fmt.Fprintln(queries, "SELECT sum(amount) FROM sales"))
		Equal(t, answer(), total)
		onTable(t, table, "DELETE FROM @ WHERE id = 4")
	}
	Check(queries.Close())
	Check(tool.Wait())
}
