//go:build interop

package interop_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/tarn/tarn/internal/testkit"
)

// copies is one pipeline in several folders. The first always runs embedded.
type copies struct {
	*testing.T
	dirs []string
}

func newCopies(t *testing.T, n int, sql string) copies {
	w := copies{T: t}
	for range n {
		w.dirs = append(w.dirs, filepath.Join(t.TempDir(), "a [b] 50%"))
	}
	if sql != "" {
		w.put("pipeline.yml", "name: test\nstorage: lake\n")
		w.put("all.sql", sql)
	}
	return w
}

func (w copies) put(name, content string) {
	for _, dir := range w.dirs {
		Check(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		Check(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
	}
}

// run takes the engine's flag for each folder after the first, and compares all the tables and what the runs have counted.
func (w copies) run(engines []string, flags ...string) {
	w.Helper()
	const counts = "SELECT dataset, sum(rows_dropped), sum(rows_quarantined), sum(aggregate(expectations, 0L, (n, e) -> n + 1000 * e.failed + e.passed)) FROM delta.`%s/lake/_events` GROUP BY 1 ORDER BY 1"
	for i, engine := range append([]string{embedded}, engines...) {
		tarn(w.T, append([]string{"pipeline", "run", w.dirs[i], engine}, flags...)...)
		tables := Must(os.ReadDir(w.dirs[0] + "/lake"))
		Equal(w.T, len(Must(os.ReadDir(w.dirs[i]+"/lake"))), len(tables))
		for _, table := range tables {
			if name := "/lake/" + table.Name(); i > 0 && table.Name()[0] != '_' {
				sameTables(w.T, w.dirs[i]+name, w.dirs[0]+name)
			}
		}
		Equal(w.T, string(tarn(w.T, "sql", fmt.Sprintf(counts, w.dirs[i]))), string(tarn(w.T, "sql", fmt.Sprintf(counts, w.dirs[0]))))
	}
}

func TestSparkEngineRunsTheExampleAsTheEmbeddedOneDoes(t *testing.T) {
	spark, w := onSpark(t), newCopies(t, 4, "")
	for _, dir := range w.dirs {
		tarn(t, "pipeline", "init", dir)
	}
	script := string(tarn(t, "pipeline", "plan", w.dirs[1], spark, "--sql"))
	for _, part := range []string{"-- clean_orders:", "CACHE TABLE", "INSERT INTO delta.`file:" + w.dirs[1] + "/lake/orders_cdc_state`", "(op = 'D' OR amount > 0\n) IS TRUE"} {
		if !strings.Contains(script, part) {
			t.Errorf("the plan lacks %s", part)
		}
	}
	_, err := os.Stat(w.dirs[1] + "/lake")
	Equal(t, os.IsNotExist(err), true)

	w.run([]string{spark, spark, embedded})
	for name, content := range lateFiles {
		w.put("landing/"+name, content)
	}
	w.run([]string{spark, embedded, spark})
	for i, want := range [][]string{{"Tarn", "Tarn"}, {"Spark", "Spark"}, {"Spark", "Tarn"}, {"Tarn", "Spark"}} {
		for name, rows := range medallionRows {
			SameSet(t, strings.Fields(string(tarn(t, "read", w.dirs[i]+"/lake/"+name, "--columns", rows.columns)))[1:], strings.Fields(rows.rows))
			Equal(t, writers(t, w.dirs[i]+"/lake/"+name), want)
		}
	}
	Equal(t, attempt(t, "pipeline", "run", w.dirs[2], spark).stdout, attempt(t, "pipeline", "run", w.dirs[0]).stdout)
	Equal(t, writers(t, w.dirs[2]+"/lake/orders"), []string{"Spark", "Tarn"})
}

const everyKindOfCDC = `
CREATE STREAMING TABLE events (
  CONSTRAINT known EXPECT (op <> 'X') ON VIOLATION QUARANTINE, CONSTRAINT rare EXPECT (a <> 7 OR a IS NULL) ON VIOLATION DROP ROW, CONSTRAINT given EXPECT (a > 0)
) AS SELECT * FROM STREAM read_files('in', format => 'json', schemaHints => 'k2 STRING, f DOUBLE, m MAP<STRING, ARRAY<INT>>');

CREATE STREAMING TABLE latest;
APPLY CHANGES INTO latest FROM STREAM events KEYS (k, k2) APPLY AS DELETE WHEN op = 'D' APPLY AS TRUNCATE WHEN op = 'T' SEQUENCE BY seq COLUMNS * EXCEPT (op);
CREATE STREAMING TABLE patched;
APPLY CHANGES INTO patched FROM STREAM events KEYS (k) IGNORE NULL UPDATES APPLY AS DELETE WHEN op = 'D' APPLY AS TRUNCATE WHEN op = 'T' SEQUENCE BY seq COLUMNS * EXCEPT (op);
CREATE STREAMING TABLE history;
APPLY CHANGES INTO history FROM STREAM events e KEYS (k) WHERE e.k % 3 > 0 APPLY AS DELETE WHEN op = 'D' APPLY AS TRUNCATE WHEN op = 'T' SEQUENCE BY seq, k2
  COLUMNS * EXCEPT (op) STORED AS SCD TYPE 2 TRACK HISTORY ON (a, m);
CREATE STREAMING TABLE patched_history (CONSTRAINT small EXPECT (a < 2 OR a IS NULL) ON VIOLATION QUARANTINE);
APPLY CHANGES INTO patched_history FROM STREAM events KEYS (k) IGNORE NULL UPDATES APPLY AS DELETE WHEN op = 'D' APPLY AS TRUNCATE WHEN op = 'T' SEQUENCE BY seq
  COLUMNS k, a, s STORED AS SCD TYPE 2;
CREATE MATERIALIZED VIEW groups AS SELECT k % 50 AS g, k2, count(*) AS n, sum(a) AS total FROM latest GROUP BY 1, 2;
CREATE MATERIALIZED VIEW doubled (PRIMARY KEY (k)) AS SELECT k, 2 * a AS twice FROM patched p WHERE p.a IS NOT NULL;`

func TestSparkEngineAppliesChangesAsTheEmbeddedOneDoes(t *testing.T) {
	spark, w, r := onSpark(t), newCopies(t, 2, everyKindOfCDC), Random{Rand: rand.New(rand.NewPCG(1, 2))}
	var all []string
	for round, engine := range []string{spark, embedded, spark, spark} {
		var events []string
		for range 600 {
			extra := map[bool]string{true: Pick(r, "", `,"later":1`)}[round > 1]
			events = append(events, fmt.Sprintf(`{"k":%d,"k2":%s,"seq":%d,"op":%q,"a":%s,"f":%s,"s":%s,"m":%s%s}`, r.IntN(200), Pick(r, "null", `"x"`), r.IntN(8+2*round),
				Pick(r, "U", "U", "U", "U", "U", "D", "X"), Pick(r, "null", "1", "1", "2", "7"), Pick(r, "null", "0.0", "-0.0"),
				Pick(r, "null", `{"x":1,"y":null}`, `{"x":null,"y":1}`), Pick(r, "null", "{}", `{"a":[1,null]}`, `{"a":[1]}`), extra))
		}
		if round == 1 || round == 2 {
			events = append(events, fmt.Sprintf(`{"op":"T","seq":%d}`, 2*round))
		}
		all = append(all, events...)
		w.put(fmt.Sprint("in/", round, ".json"), strings.Join(append(events, all[:100]...), "\n"))
		w.run([]string{engine})
	}
	// Both views have increments in the second round and in the last. In the third their tables gain a column.
	Equal(t, strings.Count(string(tarn(t, "read", w.dirs[1]+"/lake/_events", "--where", "message = 'incremental'")), "\n"), 1+2*2)
}

const overOtherTables = `
CREATE VIEW big AS SELECT * FROM STREAM delta.~source~ WITH (skipChangeCommits = true) WHERE id > 0;
CREATE STREAMING TABLE appended (id BIGINT NOT NULL COMMENT 'ours', twice BIGINT GENERATED ALWAYS AS (2 * id)) PARTITIONED BY (p)
  AS SELECT big.id, p, names.name, current_date() > DATE'2020-01-01' AS is_late FROM STREAM big LEFT JOIN 'names.csv' names USING (p);
CREATE STREAMING TABLE mirror;
APPLY CHANGES INTO mirror FROM STREAM delta.~source~ WITH (readChangeFeed = true) KEYS (id) SEQUENCE BY _commit_version;
CREATE MATERIALIZED VIEW ranked %s AS WITH mirror AS (SELECT * FROM LIVE.mirror WHERE id < 90) SELECT id, p, rank() OVER (PARTITION BY p ORDER BY id) %s FROM mirror;`

func TestSparkEngineStreamsOtherTablesAndReplacesDefinitions(t *testing.T) {
	script := func(clauses, alias string) string {
		return fmt.Sprintf(strings.ReplaceAll(overOtherTables, "~", "`"), clauses, alias)
	}
	spark, w := []string{onSpark(t)}, newCopies(t, 2, script("", "AS place"))
	w.put("names.csv", "p,name\n0,it's\n1,${x}\n")
	change := func(statements string) {
		for _, dir := range w.dirs {
			onTable(t, dir+"/source", statements)
		}
	}
	change("CREATE TABLE @ PARTITIONED BY (p) TBLPROPERTIES (delta.enableChangeDataFeed = true, delta.enableDeletionVectors = true, delta.columnMapping.mode = 'name') AS SELECT id, id % 3 p FROM range(20)")
	w.run(spark)
	change("INSERT INTO @ SELECT id, id % 4 FROM range(20, 40); DELETE FROM @ WHERE id % 5 = 0; OPTIMIZE @; INSERT INTO @ VALUES (50, NULL); UPDATE @ SET p = 9 WHERE id = 1")
	w.run(spark)
	Equal(t, len(Must(os.ReadDir(w.dirs[1]+"/lake/_pipeline"))), 3)

	w.put("all.sql", script("(id BIGINT NOT NULL) PARTITIONED BY (p) TBLPROPERTIES (delta.columnMapping.mode = 'name', delta.enableRowTracking = true)", "AS `the rank`"))
	before := len(writers(t, w.dirs[1]+"/lake/ranked"))
	w.run(spark, "--full-refresh", "appended,mirror", "--force")
	Equal(t, len(writers(t, w.dirs[1]+"/lake/ranked")), before+1)
	for _, table := range []string{"ranked", "appended"} {
		tarn(t, "doctor", w.dirs[1]+"/lake/"+table, "--deep")
	}
	sameRows(t, "Spark", sparkRows(t, "SELECT * FROM delta.`"+w.dirs[1]+"/lake/ranked`"), Must(ReadLines(tarnRows(t, w.dirs[0]+"/lake/ranked"))))
}

func TestSparkEngineRefusesWhatMayDifferBeforeItWrites(t *testing.T) {
	spark := onSpark(t)
	for query, cause := range map[string]string{
		"SELECT approx_count_distinct(id) n FROM range(9)":                    "approx_count_distinct() is not known to give the same rows",
		"SELECT product(id) n FROM range(9)":                                  "product()",
		"SELECT id, rand() r FROM range(9)":                                   "rand()",
		"SELECT * FROM range(9) TABLESAMPLE (50 PERCENT)":                     "TABLESAMPLE",
		"SELECT id FROM range(9) QUALIFY row_number() OVER (ORDER BY id) = 1": "PARSE_SYNTAX_ERROR",
	} {
		w := newCopies(t, 1, "CREATE MATERIALIZED VIEW a AS SELECT 1 id;\nCREATE MATERIALIZED VIEW b AS "+query)
		attempt(t, "pipeline", "plan", w.dirs[0]).is(t, 0)
		attempt(t, "pipeline", "plan", w.dirs[0], spark).is(t, 1, "all.sql:2:", cause)
		attempt(t, "pipeline", "run", w.dirs[0], spark).is(t, 1, cause)
		Equal(t, len(Must(os.ReadDir(w.dirs[0]))), 2)
	}
}

func TestSparkEngineFailsABatchAsTheEmbeddedOneDoesAndRecordsNothing(t *testing.T) {
	spark, w := onSpark(t), newCopies(t, 2, `
		CREATE STREAMING TABLE a (CONSTRAINT small EXPECT (n < 2) ON VIOLATION FAIL UPDATE) AS SELECT * FROM STREAM read_files('in');
		CREATE STREAMING TABLE b (seq BIGINT NOT NULL) AS SELECT * FROM STREAM read_files('in');
		CREATE STREAMING TABLE c; APPLY CHANGES INTO c FROM STREAM read_files('in') KEYS (n) SEQUENCE BY seq;
		CREATE MATERIALIZED VIEW d (PRIMARY KEY (id)) AS SELECT * FROM 'in/1.csv';
		CREATE STREAMING TABLE e (half INT) AS SELECT n / 2 AS half FROM STREAM read_files('in');`)
	w.put("in/1.csv", "id,n,seq\n1,1,1\n1,2,\n")
	want, got := attempt(t, "pipeline", "run", w.dirs[0]), attempt(t, "pipeline", "run", w.dirs[1], spark)
	for _, cause := range []string{"a row (n = 2) breaks the expectation small", "seq is NOT NULL", "SEQUENCE BY is NULL", "in more than one row", "cannot be stored as INT without loss"} {
		want.is(t, 1, cause)
		got.is(t, 1, cause)
	}
	for _, entry := range Must(os.ReadDir(w.dirs[1] + "/lake")) {
		Equal(t, slices.Contains([]string{"_events"}, entry.Name()) || len(Must(os.ReadDir(w.dirs[1]+"/lake/"+entry.Name()))) == 0, true)
	}
}
