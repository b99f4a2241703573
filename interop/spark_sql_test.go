//go:build interop

package interop_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	. "github.com/tarn/tarn/internal/testkit"
)

const everyStatement = `
CREATE SCHEMA shop; USE shop; SET TIME ZONE '+05:30';
CREATE TABLE sales PARTITIONED BY (region) COMMENT 'it\'s' TBLPROPERTIES (delta.enableChangeDataFeed = true) AS SELECT * FROM 'sales.csv';
INSERT INTO sales VALUES (4, :odd, 1.5, '2024-07-04 00:00:00'::TIMESTAMP);
INSERT INTO local.shop.sales SELECT * FROM 'more.csv';
UPDATE sales SET amount = sales.amount * 2 WHERE region = :odd;
DELETE FROM delta.~tarn-warehouse/shop/sales~ WHERE id = 2;
CREATE TEMPORARY VIEW large (n, total) AS SELECT id, amount FROM sales WHERE amount > 2;
MERGE INTO sales USING 'more.csv' m ON sales.id = m.id - 4 WHEN MATCHED THEN UPDATE SET at = m.at WHEN NOT MATCHED THEN INSERT *;
ALTER TABLE sales ADD CONSTRAINT positive CHECK (amount > 0);
ALTER TABLE sales ADD COLUMN note STRING;
WITH sales AS (SELECT * FROM sales WHERE id > 1) SELECT sales.*, large.total FROM sales LEFT JOIN large ON n = id ORDER BY id;
SELECT id, _change_type FROM table_changes('sales', 3, 4) ORDER BY ALL;
SELECT count(*) AS n, '${env:HOME}' AS text, parse_json('{"a":1}') AS v FROM sales VERSION AS OF 1;
INSERT OVERWRITE sales SELECT * FROM sales WHERE id <> 3;
CREATE OR REPLACE TABLE delta.~copy~ AS SELECT id FROM sales;
SELECT * FROM 'copy' ORDER BY 1`

var aboutFiles = regexp.MustCompile(`(, \d+ rows? copied)?; \d+ files? added.*`)

func TestSparkEngineRunsAScriptAsTheEmbeddedOneDoes(t *testing.T) {
	var outputs []string
	for _, engine := range []string{embedded, onSpark(t)} {
		dir := t.TempDir()
		Check(os.WriteFile(dir+"/sales.csv", []byte("id,region,amount,at\n1,north,10.5,2024-07-01 12:00\n2,south,3,2024-07-02 12:00\n3,,4,\n"), 0o666))
		Check(os.WriteFile(dir+"/more.csv", []byte("id,region,amount,at\n5,007,1,2024-07-05 12:00\n"), 0o666))
		t.Run("", func(t *testing.T) {
			t.Chdir(dir)
			outputs = append(outputs, aboutFiles.ReplaceAllString(string(tarn(t, "sql", engine, "--param", `odd=a' OR '1'='1\`, strings.ReplaceAll(everyStatement, "~", "`"))), ""))
		})
		Equal(t, writers(t, dir+"/copy"), []string{map[bool]string{true: "Tarn", false: "Spark"}[engine == embedded]})
	}
	Equal(t, outputs[1], outputs[0])
}

func TestSparkEngineHasSparksOwnFunctionsAndErrors(t *testing.T) {
	spark, table := onSpark(t), t.TempDir()
	onTable(t, table, "CREATE TABLE @ (id INT NOT NULL)")
	run := func(statement string) ending {
		return attempt(t, "sql", spark, strings.ReplaceAll(statement, "@", "delta.`"+table+"`"))
	}
	run("SET spark.sql.shuffle.partitions = 3; SELECT luhn_check('79927398713') AS ok, count(*) FROM @").is(t, 0, "true,0")
	run("SELECT sum(id) FROM range(3000000)").is(t, 0, "4499998500000")
	Equal(t, strings.Count(run("SELECT id FROM range(300000)").stdout, "\n"), 300_001)
	run("EXPLAIN DELETE FROM @ WHERE id = 1").is(t, 0, "Delete")
	run("EXPLAIN SELECT * FROM @").is(t, 0, "Physical Plan")
	run("SELECT di FROM @").is(t, 1, "Spark at 127.0.0.1", "UNRESOLVED_COLUMN", "`di`")
	run("INSERT INTO @ VALUES (NULL)").is(t, 1, "NULL")
	run("FROM range(1) INSERT INTO @ SELECT 1").is(t, 1, "PARSE_SYNTAX_ERROR")
	run("SET spark.sql.ansi.enabled = false").is(t, 1, "cannot be changed")
	Equal(t, writers(t, table), nil)
}

func TestSparkEngineOptimizes(t *testing.T) {
	spark, table := onSpark(t), t.TempDir()
	onTable(t, table, "CREATE TABLE @ (id BIGINT, p STRING, s STRUCT<`a-b`: INT>) PARTITIONED BY (p) TBLPROPERTIES (delta.enableDeletionVectors = true);"+
		strings.Repeat("INSERT INTO @ SELECT id, IF(id < 5, 'a', 'b'), named_struct('a-b', 1) FROM range(10);", 3)+"DELETE FROM @ WHERE id = 7")
	want := Must(ReadLines(tarnRows(t, table)))
	attempt(t, "optimize", table, spark, "--where", "p = 'a'", "--format", "json").is(t, 0, `"version":5,"committed":true`, `"files_added":1,"files_removed":3`)
	attempt(t, "optimize", table, spark, "--where", "p = 'a'").is(t, 0, "Nothing to commit")
	attempt(t, "optimize", table, spark, "--zorder-by", "id,s.`a-b`", "--target-size", "1MiB").is(t, 0, "2 files added", "4 files removed")
	sameRows(t, "Tarn", tarnRows(t, table), want)

	// delta-spark 4.4 cannot purge on a cluster. Once it can, this test and the manual are to say so.
	onTable(t, table, "DELETE FROM @ WHERE id = 1")
	want, history := Must(ReadLines(tarnRows(t, table))), string(tarn(t, "history", table))
	drop := []string{"optimize", table, spark, "--drop-feature", "deletionVectors"}
	for _, purging := range [][]string{drop, {"sql", spark, "ALTER TABLE delta.`" + table + "` DROP FEATURE deletionVectors"}, {"sql", spark, "REORG TABLE delta.`" + table + "` APPLY (PURGE)"}} {
		attempt(t, purging...).is(t, 1, "run it without --engine")
	}
	Equal(t, string(tarn(t, "history", table)), history)
	onTable(t, table, "REORG TABLE @ APPLY (PURGE)")
	attempt(t, drop...).is(t, 0, "Committed")
	Equal(t, strings.Contains(string(tarn(t, "describe", table)), "deletionVectors"), false)
	sameRows(t, "Tarn", tarnRows(t, table), want)
}
