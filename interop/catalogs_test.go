//go:build interop

package interop_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/tarn/tarn/internal/catalog/catalogtest"
	"github.com/tarn/tarn/internal/errs"
	. "github.com/tarn/tarn/internal/testkit"
)

func TestMetastoresPassTheSuites(t *testing.T) {
	onEachMetastore(t, func(t *testing.T, m metastore) {
		catalogtest.Run(m.Lake, t.TempDir())
		atOnce := 4
		if strings.HasPrefix(m.url, "http:") { // moto ignores VersionId, so Glue's races are tested on a mock
			atOnce = 1
		}
		catalogtest.RunIceberg(m.Lake, atOnce, func() map[string]string { return ask[map[string]string](m, "parameters", "ice.t") })
	})
}

func TestMetastoresListMoreTablesThanOneRequestHolds(t *testing.T) {
	onEachMetastore(t, func(t *testing.T, m metastore) {
		const tables = 105
		m.sql("CREATE SCHEMA c.many")
		dir := t.TempDir()
		for n := range tables {
			Check(m.SetIceberg(fmt.Sprint("many.t", n), dir, 1, "a INT"))
		}
		Equal(t, strings.Count(m.sql("SHOW TABLES IN c.many"), dir), tables)
	})
}

func TestMetastoresShowTheColumnsAsTheyChange(t *testing.T) {
	onEachMetastore(t, func(t *testing.T, m metastore) {
		m.sql(`CREATE SCHEMA c.shown; CREATE TABLE c.shown.t (a ARRAY<INT>, b DATE, c TIMESTAMP_NTZ) TBLPROPERTIES (delta.columnMapping.mode = 'name');
			ALTER TABLE c.shown.t DROP COLUMN a; ALTER TABLE c.shown.t RENAME COLUMN b TO day`)
		Equal(t, ask[[]string](m, "columns", "shown.t"), []string{"day date", "c timestamp"})
	})
}

// PyIceberg calls get_table, which Hive 4.0.1 no longer has.
func TestMetastoresShareIcebergTablesWithPyIceberg(t *testing.T) {
	onMetastores(t, []string{"Hive2", "Glue"}, func(t *testing.T, m metastore) {
		location := "file://" + t.TempDir()
		m.sql("CREATE SCHEMA c.py")
		Equal(t, ask[int](m, "make_versions", "py.theirs", location), 2)
		WantError(t, m.SetIceberg("py.theirs", location, 2, "id BIGINT"), errs.ErrExists, "another engine")
		Check(m.SetIceberg("py.ours", location, 1, "id BIGINT"))
		Equal(t, ask[[]int](m, "read", "py.ours"), []int{1})
		Check(m.SetIceberg("py.ours", location, 2, "id BIGINT"))
		Equal(t, ask[[]int](m, "append", "py.ours", "3"), []int{1, 2, 3})
		WantError(t, m.SetIceberg("py.ours", location, 3, "id BIGINT"), errs.ErrExists, "another engine")
		Equal(t, ask[[]int](m, "read", "py.ours"), []int{1, 2, 3})
	})
}

// sparkOnHive has a session of its own, since a session's metastore cannot change.
var sparkOnHive = sync.OnceValue(func() *server {
	s, url := &server{script: "spark_hive.py"}, hive2()
	problem := s.try("connect", args{"url": url})
	daemonCleanUps = append(daemonCleanUps, func() { Check(errors.Join(s.requests.Close(), s.command.Wait())) })
	if problem != "" {
		panic(problem)
	}
	return s
})

func hiveSpark(t *testing.T, statements ...string) []string {
	t.Helper()
	return Must(ReadLines(sparkOnHive().rows(t, "sql", args{"statements": statements})))
}

func wantTable(t *testing.T, location string, exists bool) {
	t.Helper()
	if _, err := os.Stat(location + "/_delta_log"); errors.Is(err, fs.ErrNotExist) == exists {
		t.Errorf("%s: %v", location, err)
	}
}

func TestSparkFindsTarnsTablesInAHiveMetastore(t *testing.T) {
	m, external := declareMetastore(t, hive2), t.TempDir()+"/a b"
	m.sql(`CREATE SCHEMA c.by_tarn; USE c.by_tarn; CREATE TABLE own PARTITIONED BY (Region) COMMENT 'ours' AS SELECT 1 AS id, 'north' AS Region;
		CREATE TABLE kept LOCATION '` + external + "' AS SELECT 2 AS id, named_struct('x-y', 1) AS s")
	SameSet(t, hiveSpark(t, "SHOW TABLES IN by_tarn"), []string{`"by_tarn"|"own"|false`, `"by_tarn"|"kept"|false`})
	SameSet(t, hiveSpark(t, "INSERT INTO by_tarn.own VALUES (3, 'south')", "SELECT id FROM by_tarn.own WHERE Region > 'm'"), []string{"1", "3"})
	m.sql("ALTER TABLE c.by_tarn.own ADD COLUMN n INT; UPDATE c.by_tarn.own SET n = id * 10")
	SameSet(t, hiveSpark(t, "REFRESH TABLE by_tarn.own", "SELECT * FROM by_tarn.own"), []string{`1|"north"|10`, `3|"south"|30`})
	SameSet(t, hiveSpark(t, "SELECT id, s.`x-y` FROM by_tarn.kept"), []string{"2|1"})
	hiveSpark(t, "DROP TABLE by_tarn.kept")
	_, err := m.Open("by_tarn.kept")
	WantError(t, err, errs.ErrNotFound)
	wantTable(t, external, true)
}

func TestTarnFindsSparksTablesInAHiveMetastore(t *testing.T) {
	m, external := declareMetastore(t, hive2), t.TempDir()+"/a b"
	hiveSpark(t, "CREATE SCHEMA by_spark", "CREATE TABLE by_spark.own USING delta AS SELECT 1 AS id",
		"CREATE TABLE by_spark.kept USING delta LOCATION '"+external+"' AS SELECT 2 AS id", "CREATE TABLE by_spark.plain (id INT) USING parquet")
	Equal(t, m.sql("SELECT own.id + 10 * kept.id AS n FROM c.by_spark.own, c.by_spark.kept"), "n\n21\n")
	m.sql("ALTER TABLE c.by_spark.kept ADD COLUMN n INT; INSERT INTO c.by_spark.kept VALUES (3, 4)")
	SameSet(t, hiveSpark(t, "REFRESH TABLE by_spark.kept", "SELECT * FROM by_spark.kept"), []string{"2|null", "3|4"})
	_, err := m.Open("by_spark.plain")
	WantError(t, err, errs.ErrUnsupported, "parquet")

	own := Must(m.Open("by_spark.own")).Location()
	m.sql("DROP TABLE c.by_spark.own; DROP TABLE c.by_spark.kept")
	wantTable(t, own, false)
	wantTable(t, external, true)
	SameSet(t, hiveSpark(t, "SHOW TABLES IN by_spark"), []string{`"by_spark"|"plain"|false`})
}

func TestSparkReadsAnIcebergEntryInAHiveMetastore(t *testing.T) {
	m := declareMetastore(t, hive2)
	m.sql("CREATE SCHEMA c.twice; CREATE TABLE c.twice.t TBLPROPERTIES (delta.universalFormat.enabledFormats = 'iceberg') AS SELECT 1 AS id")
	tarn(t, "iceberg", "sync", "c.twice.t", "--config", m.File, "--register", "c.twice.ice")
	m.sql("INSERT INTO c.twice.t VALUES (2)")
	SameSet(t, hiveSpark(t, "SET spark.sql.catalog.ice = org.apache.iceberg.spark.SparkCatalog", "SET spark.sql.catalog.ice.type = hive",
		"SET spark.sql.catalog.ice.uri = "+m.url, "SELECT * FROM ice.twice.ice"), []string{"1", "2"})
}

// Spark reaches Glue through a client of Amazon's that has no published build, and that maps entries
// to Hive's field by field. Here the entries are carried between the two catalogs in the same way.
func TestSparkAndTarnReadEachOthersEntriesInGlue(t *testing.T) {
	glue, hive := declareMetastore(t, moto), declareMetastore(t, hive2)
	glue.sql("CREATE SCHEMA c.carried; CREATE TABLE c.carried.ours AS SELECT 1 AS id")
	hiveSpark(t, "CREATE SCHEMA carried", "CREATE TABLE carried.theirs USING delta LOCATION '"+t.TempDir()+"' AS SELECT 2 AS id")
	ask[any](glue, "carry_to_hive", "carried.ours", hive.url)
	SameSet(t, hiveSpark(t, "SELECT * FROM carried.ours"), []string{"1"})
	ask[any](hive, "carry_to_glue", "carried.theirs", glue.url)
	glue.Has("carried.theirs", "2")
}
