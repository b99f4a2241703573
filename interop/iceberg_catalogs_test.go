//go:build interop

package interop_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tarn/tarn/internal/catalog/catalogtest"
	. "github.com/tarn/tarn/internal/testkit"
)

var restCatalog = sync.OnceValue(func() string {
	address := freeAddress()
	startDaemon("iceberg-rest", address, nil, "java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", tools+"/iceberg-rest/*", Must(filepath.Abs("iceberg/RestCatalog.java")), portOf(address), daemonFolder())
	return "http://" + address
})

func tarnFails(t *testing.T, cause string, arguments ...string) {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), tools+"/bin/tarn", arguments...).CombinedOutput()
	if err == nil || !strings.Contains(string(output), cause) {
		t.Fatalf("%v: %v: %s", arguments, err, output)
	}
}

func TestARestCatalogFollowsAnIcebergTable(t *testing.T) {
	onlyInFullRuns(t)
	url, table := restCatalog(), t.TempDir()
	t.Setenv("TARN_CONFIG", catalogtest.Declare(t, "type: iceberg-rest, url: '"+url+"'").File)
	named := args{"table": "shop.Sales", "catalog": map[string]string{"type": "rest", "uri": url}}
	spark(t, "SET spark.sql.catalog.rest = org.apache.iceberg.spark.SparkCatalog", "SET spark.sql.catalog.rest.type = rest",
		"SET spark.sql.catalog.rest.uri = "+url, "SET `spark.sql.catalog.rest.cache-enabled` = false", "SET `spark.sql.catalog.rest.io-impl` = org.apache.iceberg.hadoop.HadoopFileIO")
	shows := func(want []string) {
		t.Helper()
		sameRows(t, "PyIceberg", pyIceberg.rows(t, "read", named), want)
		sameRows(t, "Spark", sparkRows(t, "SELECT * FROM rest.shop.Sales"), want)
	}
	onTable(t, table, "CREATE TABLE @ PARTITIONED BY (p) TBLPROPERTIES (delta.columnMapping.mode = 'name') AS "+icebergRows+"(20)")
	tarn(t, "iceberg", "sync", table, "--register", "c.shop.Sales")
	shows(Must(ReadLines(tarnRows(t, table))))
	for _, script := range []string{
		"INSERT INTO @ " + icebergRows + "(20, 30)",
		"ALTER TABLE @ RENAME COLUMN amount TO total; ALTER TABLE @ ADD COLUMN n INT; UPDATE @ SET n = 1 WHERE id = 2",
		"RESTORE @ TO VERSION AS OF 1",
		"ALTER TABLE @ SET TBLPROPERTIES (delta.enableDeletionVectors = true); DELETE FROM @ WHERE id = 3",
		"UPDATE @ SET amount = 0 WHERE id IN (7, 8)",
		"CREATE OR REPLACE TABLE @ PARTITIONED BY (q) AS SELECT 1 id, 2 q",
		"INSERT INTO @ VALUES (3, 4)",
	} {
		t.Log(script)
		onTable(t, table, script)
		tarn(t, "vacuum", table, "--retain", "1h", "--force")
		tarn(t, "iceberg", "sync", table)
		shows(Must(ReadLines(tarnRows(t, table))))
	}
	onTable(t, table, "DELETE FROM @ WHERE id = 1")
	tarn(t, "vacuum", table, "--retain", "0s", "--force")
	shows([]string{"1|2", "3|4"})
	tarn(t, "iceberg", "sync", table)
	shows([]string{"3|4"})

	other := t.TempDir()
	onTable(t, other, "CREATE TABLE @ AS SELECT 1 id")
	tarnFails(t, "taken by another table", "iceberg", "sync", other, "--register", "c.shop.Sales")
	tarn(t, "iceberg", "sync", other)
	shows([]string{"3|4"})
}

func TestACopyIsIcebergsOwnAfterTheCutOver(t *testing.T) {
	onlyInFullRuns(t)
	url, table, copied := restCatalog(), t.TempDir(), t.TempDir()
	t.Setenv("TARN_CONFIG", catalogtest.Declare(t, "type: iceberg-rest, url: '"+url+"'").File)
	named := args{"table": "moved.t", "catalog": map[string]string{"type": "rest", "uri": url}}
	onTable(t, table, "CREATE TABLE @ AS SELECT id FROM range(3)")
	tarn(t, "iceberg", "sync", table, "--copy-to", copied, "--register", "c.moved.t")
	pyIceberg.call(t, "delete", args{"table": named["table"], "catalog": named["catalog"], "where": "id = 1"})
	onTable(t, table, "INSERT INTO @ VALUES (9)")
	tarnFails(t, "cut over", "iceberg", "sync", table, "--copy-to", copied)
	Check(os.RemoveAll(table))
	sameRows(t, "PyIceberg", pyIceberg.rows(t, "read", named), []string{"0", "2"})
}

func TestMetastoresFollowAnIcebergTable(t *testing.T) {
	onEachMetastore(t, func(t *testing.T, m metastore) {
		// PyIceberg cannot ask Hive 4.0.1 for a table, so it is given the entry's pointer.
		shows := func(want ...string) {
			t.Helper()
			sameRows(t, "PyIceberg", pyIceberg.rows(t, "read", args{"table": ask[map[string]string](m, "parameters", "both.ice")["metadata_location"]}), want)
		}
		m.sql("CREATE SCHEMA c.both; CREATE TABLE c.both.sales TBLPROPERTIES (delta.universalFormat.enabledFormats = 'iceberg') AS SELECT 1 id")
		sync := []string{"iceberg", "sync", "c.both.sales", "--config", m.File, "--register"}
		tarnFails(t, "not by an Iceberg table", append(sync, "c.both.sales")...)
		tarnFails(t, "no such schema", append(sync, "c.typo.ice")...)
		tarn(t, append(sync, "c.both.ice")...)
		shows("1")
		m.sql("INSERT INTO c.both.sales VALUES (2), (3); DELETE FROM c.both.sales WHERE id = 2")
		shows("1", "3")
	})
}
