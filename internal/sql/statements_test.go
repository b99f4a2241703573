//go:build cgo

package sql_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
)

func TestCreateTakesEveryClauseInOneCommit(t *testing.T) {
	f := newFixture(t)
	f.run(`CREATE TABLE $T (id BIGINT GENERATED ALWAYS AS IDENTITY, n INT NOT NULL COMMENT 'count', twice INT GENERATED ALWAYS AS (n * 2), s STRING DEFAULT 'x')
		USING delta CLUSTER BY (n) COMMENT 'all of it' TBLPROPERTIES (owner = 'me', 'delta.feature.allowColumnDefaults' = 'supported')`)
	Equal(t, f.last.Change.Version, 0)
	d := f.describe()
	Equal(t, fmt.Sprint(d.ClusterBy, d.Comment, d.Properties["owner"]), fmt.Sprint([]string{"n"}, "all of it", "me"))
	f.run("INSERT INTO $T (n) VALUES (1); INSERT INTO $T VALUES (DEFAULT, 2, DEFAULT, 'y'), (DEFAULT, 3, DEFAULT, DEFAULT)")
	f.want("SELECT * FROM $T", "1|1|2|x", "2|2|4|y", "3|3|6|x")
	f.want("DESCRIBE $T", "id|bigint|NULL", "n|int|count", "twice|int|NULL", "s|string|NULL")
	f.want("SHOW TBLPROPERTIES $T ('owner')", "owner|me")
	f.refuses("CREATE TABLE $T (a INT)", tarn.ErrExists)
	f.run("CREATE TABLE IF NOT EXISTS $T AS SELECT 1 / 0 AS a")
	Equal(t, f.last.Change.Committed, false)
}

func TestReplaceDefinesATableAnewAndKeepsItsHistory(t *testing.T) {
	f := newFixture(t)
	f.refuses("REPLACE TABLE $T (a INT)", tarn.ErrNotFound)
	f.run(`CREATE TABLE $T CLUSTER BY (id) COMMENT 'old' TBLPROPERTIES (owner = 'me', delta.columnMapping.mode = 'name') AS SELECT id FROM range(3);
		ALTER TABLE $T ADD CONSTRAINT small CHECK (id < 3);
		CREATE OR REPLACE TABLE $T AS SELECT id + 10 AS id, 'x' AS s FROM $T`)
	d := f.describe()
	Equal(t, fmt.Sprint(d.ClusterBy, d.Comment, d.Properties["owner"], d.Properties["delta.columnMapping.mode"]), "[]name")
	f.want("SELECT * FROM $T", "10|x", "11|x", "12|x")
	f.want("SELECT * FROM $T VERSION AS OF 1", "0", "1", "2")
	f.want("REPLACE TABLE $T (z DATE); SELECT count(z) FROM $T", "0")
}

func TestClonesCanReplaceAndTakeProperties(t *testing.T) {
	f := newFixture(t)
	f.run("CREATE TABLE source LOCATION '$/s' AS VALUES (1), (2); INSERT INTO source VALUES (3)")
	f.want("CREATE TABLE $T SHALLOW CLONE source VERSION AS OF 0 TBLPROPERTIES (a = 'b'); TABLE $T", "1", "2")
	Equal(t, f.describe().Properties["a"], "b")
	f.refuses("CREATE TABLE $T CLONE source", tarn.ErrExists)
	f.want("CREATE OR REPLACE TABLE $T SHALLOW CLONE source; TABLE $T", "1", "2", "3")
	f.want("DELETE FROM source WHERE col1 = 1; CREATE OR REPLACE TABLE $T DEEP CLONE source; TABLE $T", "2", "3")
	f.want("SELECT * FROM $T VERSION AS OF 0", "1", "2")
	f.refuses("CREATE OR REPLACE TABLE source CLONE source VERSION AS OF 0", tarn.ErrInvalid, "restore")
	f.refuses("CREATE TABLE delta.`$/u` CLONE source TBLPROPERTIES (delta.constraints.c = 'col1 > 5')", tarn.ErrInvalid, "constraint")
}

func TestInsertMatchesByPositionListOrName(t *testing.T) {
	f := newFixture(t)
	f.run(`CREATE TABLE $T (id INT, day DATE, s STRUCT<a: INT, b: INT>) PARTITIONED BY (p STRING);
		INSERT INTO $T VALUES (1, '2024-07-01', named_struct('b', 1, 'a', 2), 'x');
		INSERT INTO $T BY NAME SELECT 'y' AS p, named_struct('b', 1, 'a', 2) AS s, 2L AS ID;
		INSERT INTO $T PARTITION (p = 'z') (id) VALUES (3)`)
	f.want("SELECT id, CAST(day AS STRING), s.a, p FROM $T", "1|2024-07-01|1|x", "2|NULL|2|y", "3|NULL|NULL|z")
	f.refuses("INSERT INTO $T VALUES (1)", tarn.ErrSchema, "1 values for the 4 columns")
	f.refuses("INSERT INTO $T (id) VALUES (3000000000)", tarn.ErrInvalid, `"id"`, "3000000000")
	f.refuses("INSERT INTO $T (id, id) VALUES (1, DEFAULT)", tarn.ErrInvalid, "twice")
	f.refuses("INSERT OVERWRITE $T PARTITION (q) (id) VALUES (1)", tarn.ErrSchema, "no partition column")
	f.refuses("INSERT INTO $T BY NAME SELECT 1 AS other", tarn.ErrSchema, "other")
	f.want("SET spark.databricks.delta.schema.autoMerge.enabled = true; INSERT INTO $T BY NAME SELECT 1 AS other; SELECT sum(other) FROM $T", "1")
}

func TestInsertCastsAsSparkDoes(t *testing.T) {
	f := newFixture(t)
	Check(os.WriteFile(f.dir+"/a.csv", []byte("x,y\n4,1.10\n"), 0o666))
	f.run(`CREATE TABLE $T (id INT, s STRUCT<a: INT, b: INT>, code STRING, f FLOAT) TBLPROPERTIES (delta.enableTypeWidening = true);
		INSERT INTO $T SELECT 1 AS id, named_struct('b', 1, 'a', 2) AS s, '' AS code, 0F AS f;
		INSERT INTO $T BY NAME SELECT 2 AS id, named_struct('b', '1', 'a', 2.5) AS s;
		WITH unused AS (SELECT 1) INSERT INTO $T (id, code) SELECT * FROM '$/a.csv';
		SET spark.sql.shuffle.partitions = 4; SET spark.databricks.delta.schema.autoMerge.enabled = true;
		INSERT INTO $T SELECT 3000000000, named_struct('x', 5, 'y', 6, 'c', 7), 'z', 0.123456789012D`)
	f.want("SELECT id, s.*, code, f FROM $T", "1|2|1|NULL||0", "2|2|1|NULL|NULL|NULL", "4|NULL|NULL|NULL|1.10|NULL", "3000000000|5|6|7|z|0.123456789012")
	f.refuses("SET spark.sql.ansi.enabled = false", tarn.ErrUnsupported)
}

func TestCreateLeavesAFolderOfParquetFilesAlone(t *testing.T) {
	f := newFixture(t)
	Check(os.MkdirAll(f.dir+"/t/day=1", 0o777))
	Check(os.WriteFile(f.dir+"/t/day=1/export.parquet", nil, 0o666))
	f.refuses("CREATE TABLE $T (id INT)", tarn.ErrInvalid, "day=1/export.parquet", "convert")
	written := Must(f.table().Write(f.ctx, tarn.FromStructs([]struct{ ID int }{{1}}), nil))
	Equal(t, strings.Contains(written.Warnings[0], "export.parquet"), true)
}

func TestASubqueryChangesJustTheRowsThatItWouldSelect(t *testing.T) {
	for where, left := range map[string][]string{
		`to_json(struct(t.*)) IN (SELECT to_json(struct(*)) FROM $T WHERE id = 1)`: {"2", "3"},
		"CAST(d AS STRING) IN (SELECT '-0.0')":                                     {"1", "3"},
		"m['a'] IN (SELECT 1) AND uuid IN (SELECT 'x')":                            {"2", "3"},
		"v:a::INT = (SELECT 2)":                                                    {"1", "3"},
		"id IN (TABLE t) OR id = 2":                                                {"3"},
		"id IN (SELECT id FROM $T WHERE id = 3 ORDER BY rand() LIMIT 1)":           {"1", "2"},
	} {
		f := newFixture(t)
		f.run(`CREATE TABLE t LOCATION '$/t' AS SELECT id, d, map('a', id) AS m, 'x' AS uuid, parse_json('{"a":' || id || '}') AS v
			FROM VALUES (1, 0D), (2, -0D), (3, NULL) AS v(id, d)`)
		f.run("WITH t AS (SELECT 1) UPDATE t SET m = (SELECT map('a', t.id)) WHERE " + where)
		Equal(t, f.last.Change.RowsUpdated, int64(3-len(left)))
		f.want("WITH t AS (SELECT 1) DELETE FROM t WHERE "+where+"; SELECT id FROM t", left...)
		f.refuses("DELETE FROM t WHERE rand() < (SELECT 0.5)", tarn.ErrUnsupported, "random")
	}
}

func TestOverwritesReplaceOnlyWhatTheyName(t *testing.T) {
	f := newFixture(t)
	f.run("CREATE TABLE $T (id INT, p INT) PARTITIONED BY (p); INSERT INTO $T VALUES (1, 1), (2, 2), (3, NULL)")
	f.want("INSERT OVERWRITE $T PARTITION (p = NULL) VALUES (4); TABLE $T", "1|1", "2|2", "4|NULL")
	f.want("INSERT INTO $T REPLACE WHERE id < 2 VALUES (0, 2); TABLE $T", "0|2", "2|2", "4|NULL")
	f.want("SET spark.sql.sources.partitionOverwriteMode = dynamic; INSERT OVERWRITE $T VALUES (5, 2); TABLE $T", "5|2", "4|NULL")
	f.want("SET spark.sql.sources.partitionOverwriteMode = static; INSERT OVERWRITE TABLE $T SELECT id + 1, p FROM $T WHERE p = 2; TABLE $T", "6|2")
	f.want("TRUNCATE TABLE $T; TABLE $T")
}

func TestUpdateAndDeleteTakeAliasesAndSubqueries(t *testing.T) {
	f := newFixture(t)
	f.run(`CREATE TABLE $T TBLPROPERTIES (delta.enableChangeDataFeed = true) AS VALUES (1, 10), (2, 20), (2, 21), (NULL, 30) AS v(id, n);
		CREATE TEMPORARY VIEW other (id, m) AS VALUES (2, 5), (3, 6)`)
	f.want("UPDATE $T AS x SET x.n = x.n + 1 WHERE x.id = 1; SELECT n FROM $T WHERE id = 1", "11")
	f.want("UPDATE $T x SET n = (SELECT max(m) FROM other o WHERE o.id = x.id), id = id + n WHERE id IN (SELECT id FROM other); TABLE $T", "1|11", "22|5", "23|5", "NULL|30")
	f.want("DELETE FROM $T WHERE id NOT IN (SELECT id FROM other) AND n > (SELECT min(n) FROM $T); TABLE $T", "22|5", "23|5", "NULL|30")
	f.want("WITH gone AS (SELECT 22 AS id) DELETE FROM $T x WHERE NOT EXISTS (SELECT 1 FROM gone WHERE gone.id = x.id); TABLE $T", "22|5")
	f.want("SELECT id, _change_type FROM table_changes('$/t', 3)", "1|delete", "23|delete", "NULL|delete")
	f.want("DELETE FROM $T WHERE EXISTS (SELECT 1 FROM other WHERE m > 9); TABLE $T", "22|5")
	f.refuses("UPDATE $T SET n = (SELECT m FROM other)", tarn.ErrInvalid, "one row")
	f.want("DELETE FROM $T WHERE EXISTS (TABLE other); TABLE $T")
}

func TestMergeReadsTablesFilesValuesAndQueries(t *testing.T) {
	f := newFixture(t)
	Check(os.WriteFile(f.dir+"/changes.csv", []byte("id,code,op\n1,7,D\n2,1.50,U\n"), 0o666))
	f.run("CREATE TABLE t LOCATION '$/t' AS VALUES (1, 'a'), (5, 'e') AS v(id, code)")
	f.want(`MERGE INTO t USING '$/changes.csv' s ON t.id = s.id WHEN MATCHED AND op = 'D' THEN DELETE WHEN NOT MATCHED THEN INSERT *; TABLE t`, "2|1.50", "5|e")
	f.run("MERGE INTO t USING (VALUES (2, ?)) AS s(id, code) ON t.id = s.id + ? WHEN MATCHED THEN UPDATE SET t.code = s.code || ? WHEN NOT MATCHED BY SOURCE THEN DELETE", "b", 0, "!")
	f.want("TABLE t", "2|b!")
	f.want(`MERGE WITH SCHEMA EVOLUTION INTO t USING (SELECT id + 1 AS id, true AS new FROM t) s ON t.id = s.id
		WHEN NOT MATCHED BY TARGET THEN INSERT (id, new) VALUES (s.id, s.new); TABLE t`, "2|b!|NULL", "3|NULL|true")
	f.refuses("MERGE INTO t USING t s ON t.id IN (SELECT 1) WHEN MATCHED THEN DELETE", tarn.ErrUnsupported, "subquery")
}

func TestEveryAlteration(t *testing.T) {
	f := newFixture(t)
	f.run(`CREATE TABLE t (a INT NOT NULL, s STRUCT<x: INT>) LOCATION '$/t' TBLPROPERTIES (delta.enableDeletionVectors = true);
		ALTER TABLE t SET TBLPROPERTIES (delta.columnMapping.mode = 'name', delta.enableTypeWidening = true, 'delta.feature.allowColumnDefaults' 'supported', k = 1);
		ALTER TABLE t ADD COLUMNS (b STRING COMMENT 'bee' FIRST, s.y INT AFTER x, gone INT);
		ALTER TABLE t RENAME COLUMN b TO c; ALTER TABLE t DROP COLUMNS IF EXISTS (gone, never);
		ALTER TABLE t ALTER COLUMN a TYPE BIGINT; ALTER TABLE t CHANGE a DROP NOT NULL; ALTER TABLE t ALTER a COMMENT 'ay';
		ALTER TABLE t ALTER COLUMN c AFTER a; ALTER TABLE t ALTER COLUMN c SET DEFAULT 'd';
		ALTER TABLE t ADD CONSTRAINT Low CHECK (a < 9); ALTER TABLE t CLUSTER BY (a); COMMENT ON TABLE t IS 'tee';
		ALTER TABLE t UNSET TBLPROPERTIES IF EXISTS ('k', 'never'); ALTER TABLE t DROP FEATURE deletionVectors`)
	f.want("DESC t", "a|bigint|ay", "c|string|bee", "s|struct<x:int,y:int>|NULL")
	d := f.describe()
	Equal(t, fmt.Sprint(d.ClusterBy, d.Comment, d.Properties["k"], slices.Contains(d.Features, "deletionVectors")), "[a]teefalse")
	f.refuses("INSERT INTO t (a) VALUES (9)", tarn.ErrConstraint, "low")
	f.run("ALTER TABLE t DROP CONSTRAINT IF EXISTS LOW; ALTER TABLE t DROP CONSTRAINT IF EXISTS low; INSERT INTO t (a) VALUES (9)")
	f.want("ALTER TABLE t CLUSTER BY NONE; ALTER TABLE t ALTER c DROP DEFAULT; INSERT INTO t (a) VALUES (NULL); SELECT a, c FROM t", "9|d", "NULL|NULL")
}

func TestMaintenanceStatements(t *testing.T) {
	f := newFixture(t)
	f.run(`CREATE TABLE $T PARTITIONED BY (p) TBLPROPERTIES (delta.enableDeletionVectors = true) AS SELECT id, id % 2 AS p FROM range(20);
		INSERT INTO $T VALUES (20, 0), (21, 1); OPTIMIZE $T WHERE p = 1 ZORDER BY (id)`)
	Equal(t, f.describe().Files, 3)
	f.run("DELETE FROM $T WHERE id = 3; REORG TABLE $T APPLY (PURGE)")
	Equal(t, f.last.Change.RowsCopied, 10)
	f.want("RESTORE TABLE $T TO VERSION AS OF 0; SELECT count(*) FROM $T", "20")
	Equal(t, strings.Contains(f.run("DESCRIBE HISTORY $T LIMIT 1")[0], `|"RESTORE"|`), true)
	Equal(t, strings.HasPrefix(f.run("DESCRIBE DETAIL '$/t'")[0], `"delta"|"`+f.describe().ID), true)
	f.refuses("VACUUM $T RETAIN 0 HOURS", tarn.ErrInvalid, "retentionDurationCheck")
	Equal(t, len(f.run("SET spark.databricks.delta.retentionDurationCheck.enabled = false; VACUUM $T RETAIN 0 HOURS DRY RUN")), 5)
	f.want("SELECT count(id) FROM $T VERSION AS OF 1", "22")
	f.refuses("VACUUM $T RETAIN 0 HOURS; SELECT count(id) FROM $T VERSION AS OF 1", tarn.ErrCorrupt, "VACUUM")
	Check(os.RemoveAll(f.dir + "/t/_delta_log"))
	f.want("CONVERT TO DELTA parquet.`$/t` PARTITIONED BY (p INT); SELECT sum(p) FROM $T", "10")
}

func TestViewsSeeTheTableAsItIsAndNamesLeaveItAlone(t *testing.T) {
	f := newFixture(t)
	f.want("CREATE TABLE $T (a INT); CREATE TEMP VIEW v AS SELECT sum(a) AS total FROM $T; INSERT INTO $T VALUES (4); TABLE V", "4")
	f.refuses("CREATE TEMP VIEW v AS SELECT 1", tarn.ErrExists)
	f.refuses("CREATE OR REPLACE TEMP VIEW v AS TABLE v", tarn.ErrInvalid, "itself")
	f.refuses("DELETE FROM v", tarn.ErrInvalid, "view")
	f.refuses("CREATE TABLE n (b INT) LOCATION '$/t'", tarn.ErrExists, "other columns")
	f.want("CREATE TABLE n LOCATION '$/t'; SELECT * FROM n, v", "4|4")
	f.refuses("DROP TABLE n; DROP VIEW v; DROP VIEW IF EXISTS v; TABLE n", tarn.ErrNotFound, "statement 4")
	f.refuses("DROP TABLE $T", tarn.ErrUnsupported, "never deletes")
	f.want("TABLE $T", "4")
}

func TestChangesThatReadTheirOwnTableLoseNoRace(t *testing.T) {
	f := withCatalog(newFixture(t))
	f.run("CREATE TABLE $T AS SELECT 0 AS n; CREATE TABLE lake.a.t LOCATION '$/t'")
	var writers sync.WaitGroup
	for _, statement := range []string{
		"INSERT INTO $T SELECT max(n) + 1 FROM $T",
		"INSERT OVERWRITE $T SELECT n FROM $T UNION ALL SELECT max(n) + 1 FROM $T",
		"MERGE INTO $T t USING (SELECT max(n) + 1 AS n FROM '$/t') s ON false WHEN NOT MATCHED THEN INSERT *",
		"INSERT INTO lake.a.t SELECT max(n) + 1 FROM $T",
	} {
		rival := withCatalog(open(t, f.dir, tarn.Options{}))
		writers.Go(func() {
			if _, err := rival.try(strings.Repeat(statement+";", 8)); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	f.want("SELECT count(*), count(DISTINCT n), max(n) FROM $T", "33|33|32")
}
