//go:build interop

package interop_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/tarn/tarn/internal/testkit"
)

// merger merges the same into two tables, one on each engine.
type merger struct {
	*testing.T
	spark, expected, table string
}

func newMerger(t *testing.T) merger {
	return merger{t, onSpark(t), filepath.Join(t.TempDir(), "t"), filepath.Join(t.TempDir(), "a `b` 'c'")}
}

var rowCounts = regexp.MustCompile(`"committed":\w+,"rows_inserted":\d+,"rows_updated":\d+,"rows_deleted":\d+`)

func (m merger) merge(name, content string, flags ...string) (want, got ending) {
	m.Helper()
	flags = append(flags, saveFile(m.T, name, []byte(content)), "--format", "json")
	want, got = attempt(m.T, append([]string{"merge", m.expected}, flags...)...), attempt(m.T, append([]string{"merge", m.table, m.spark}, flags...)...)
	got.is(m.T, want.status, rowCounts.FindString(want.stdout))
	return want, got
}

func (m merger) agrees(name, content string, flags ...string) {
	m.Helper()
	want, _ := m.merge(name, content, flags...)
	want.is(m.T, 0)
	sameTables(m.T, m.table, m.expected)
}

func (m merger) refuses(cause, content string, flags ...string) {
	m.Helper()
	want, got := m.merge("in.csv", content, flags...)
	want.is(m.T, 1, cause)
	got.is(m.T, 1, cause)
}

func TestSparkEngineMergesByEachFlag(t *testing.T) {
	m, key := newMerger(t), "--key=id,part"
	m.refuses("--sequence-by names the columns", "id,part,n\n1,a,1\n1,a,2\n", key)
	m.merge("in.csv", "id,part,n\n1,a,1\n", key, "--dry-run")
	_, err := os.Stat(m.table + "/_delta_log")
	Equal(t, os.IsNotExist(err), true)

	m.agrees("in.json", `{"id":1,"part":"it's","n":1,"seq":1,"s":{"x":1,"y":2}} {"id":2,"n":2,"seq":1} {"id":3,"part":"${a}\\","n":3,"seq":5}`,
		key, "--partition-by", "part", "--change-feed", "--deletion-vectors", "--schema", "n INT NOT NULL")
	m.agrees("in.json", `{"id":1,"part":"it's","s":{"x":9}} {"id":2,"s":{"x":null}}`, key)
	m.agrees("in.csv", "id,part,n\n1,it's,1\n2,,2\n", key) // which changes nothing
	m.agrees("in.csv", "id,part,n,seq,op\n1,it's,5,3,U\n1,it's,4,2,U\n1,it's,5,3,U\n2,,0,1,D\n3,${a}\\,0,4,U\n4,b,4,1,D\n5,b,5,1,U\n", key, "--sequence-by", "seq", "--delete-when", "op = 'D' -- a comment")
	m.refuses("unclear which is newer", "id,part,n,seq\n5,b,6,1\n", key, "--sequence-by", "seq")
	m.refuses("unclear which is newer", "id,part,n,seq\n5,b,6,2\n5,b,7,2\n", key, "--sequence-by", "seq")
	m.refuses("no place in the sequence", "id,part,n,seq\n5,b,6,\n", key, "--sequence-by", "seq")
	m.refuses("--merge-schema", "id,part,more\n5,b,x\n", key)
	m.merge("in.csv", "id,part,n,more\n5,b,5,x\n6,b,6,y\n", key, "--merge-schema", "--delete-missing", "--dry-run")
	m.agrees("in.csv", "id,part,n,more\n5,b,5,x\n6,b,6,y\n", key, "--merge-schema", "--txn", "job:1")
	m.agrees("in.csv", "id,part,n\n7,b,7\n", key, "--txn", "job:1")
	m.agrees("in.csv", "id,part,n\n7,b,seven\n8,b,8\n", key, "--on-bad-row", "quarantine")
	Equal(t, len(Must(ReadLines(tarnRows(t, m.table+"_quarantine")))), 1)
	m.agrees("in.csv", "id,part,n\n5,b,5\n9,c,9\n", key, "--delete-missing")
	m.refuses("--force", "id,part,n\n", key, "--delete-missing")
	m.agrees("in.json", "[]", key, "--delete-missing", "--force")
	Equal(t, writers(t, m.table)[0], "Spark")
}

func TestSparkEngineKeepsHistoryAsTheEmbeddedOneDoes(t *testing.T) {
	for name, columns := range map[string][]string{"whole rows": {"a,b", "a,b", "a,b", "a,b"}, "parts of rows": {"a,b", "a", "a,b", "b"}} {
		t.Run(name, func(t *testing.T) {
			m, r := newMerger(t), Random{Rand: rand.New(rand.NewPCG(3, 4))}
			for round, given := range columns {
				rows := "id,seq,gone," + given + "\n"
				for id := range 300 {
					for seq := round; seq < 16; seq += len(columns) { // so that rounds fall between each other
						if r.IntN(2) == 0 {
							rows += fmt.Sprintf("%d,%d,%t%s\n", id, seq, r.IntN(8) == 0, ","+Pick(r, "1", "1", "1", "2", "")+strings.Repeat(","+Pick(r, "3", "3", "3", "4"), len(given)/2))
						}
					}
				}
				m.agrees("in.csv", rows, "--key", "id", "--sequence-by", "seq", "--delete-when", "gone", "--scd2")
			}
		})
	}
	t.Run("ties", func(t *testing.T) {
		m, flags := newMerger(t), []string{"--key", "id", "--sequence-by", "day,n", "--scd2"}
		m.agrees("in.csv", "id,day,n,a\n1,2024-07-01,1,x\n1,2024-07-01,2,y\n1,2024-07-02,1,y\n", flags...)
		m.agrees("in.csv", "id,day,n,a\n1,2024-07-01,1,x\n", flags...)
		m.refuses("unclear which is newer", "id,day,n,a\n1,2024-07-01,1,z\n", flags...)
	})
	t.Run("by the clock", func(t *testing.T) {
		m := newMerger(t)
		for _, rows := range []string{"1,a\n2,b\n3,c\n", "1,a\n2,x\n4,d\n", "3,c\n2,x\n"} {
			m.merge("in.csv", "id,a\n"+rows, "--key", "id", "--scd2", "--delete-missing")
		}
		const shape = "SELECT id, a, dense_rank() OVER (ORDER BY __START_AT), __END_AT IN (SELECT __START_AT FROM t) FROM t ORDER BY ALL"
		of := func(table string) string {
			return string(tarn(t, "sql", "--param", "t="+table, "WITH t AS (SELECT * FROM :t) "+shape))
		}
		Equal(t, of(m.table), of(m.expected))
		Equal(t, strings.Count(of(m.table), "\n"), 1+6)
	})
}

func TestSparkEngineReadsPlainFilesItselfAndLeavesOthersToTarn(t *testing.T) {
	spark := onSpark(t, "tarn.uploadBytes=0")
	// The rows that make a file odd come after those that are sampled.
	csv := "id,n,x,f,day,at,ok,text,none\n" + strings.Repeat("0,1,1.5,0.12345,2024-07-01,2024-07-01 12:00:00,true,a,\n", 45_000)
	json := strings.Repeat(`{"id":0,"n":1,"x":1.5,"day":"2024-07-01","text":"a","s":{"l":[1],"it's":true},"none":null}`+"\n", 45_000)
	for _, c := range []struct {
		name, content string
		isPlain       bool
	}{
		{"a.csv", csv + "1,-7,-0.25,3,2024-02-29,2024-07-01T12:00:00.000001+02:00,false,\"say \"\"é\"\", \\ \",\r\n\n2,,,,,,,\"\",\n3,,,,,,, NULL ,", true},
		{"a.json", json + `{"id":1,"x":-2,"text":"\ud83d\ude00\n","s":{"l":[null,2]}}` + "\n" + `{"id":2,"s":null,"n":9007199254740993}`, true},
		{"a.csv", csv + "1,007,,,,,,,\n", false},
		{"a.csv", csv + "1,,,,,,,\"two\r\nlines\",\n", false},
		{"a.csv", csv + "1,,1.23456,,2024-02-30,,,,5\n", false},
		{"a.csv", csv + "1,,,,,,,caf\xe9,\n", false},
		{"a.csv", csv + ",,,,,,,,\n", false},
		{"a.json", json + `{"id":1,"s":{"new":1}}`, false},
		{"a.json", json + `{"id":1,"n":"1"}`, false},
		{"a.json", json + `{"id":1,"x":1.50000}`, false},
		{"a.json", json + `{"id":1} {"id":2}`, false},
	} {
		w := newCopies(t, 2, "CREATE STREAMING TABLE t AS SELECT *, _metadata.file_name, _metadata.file_size FROM STREAM read_files('in') WHERE id IS DISTINCT FROM 0")
		w.put("in/year=2024/+ "+c.name, c.content)
		tarn(t, "pipeline", "run", w.dirs[0])
		run := attempt(t, "pipeline", "run", w.dirs[1], spark)
		if run.is(t, 0); strings.Contains(run.stdout+run.stderr, "pass through this machine") == c.isPlain {
			t.Errorf("%q: %s", c.content[len(c.content)-60:], run.stderr)
		}
		sameTables(t, w.dirs[1]+"/lake/t", w.dirs[0]+"/lake/t")
		tarn(t, "vacuum", w.dirs[1]+"/lake/t", "--retain", "0s", "--force", "--dry-run")
	}
}

func TestSparkEngineTakesEveryTypeByEachWay(t *testing.T) {
	r := Random{Rand: rand.New(rand.NewPCG(5, 6))}
	rows := saveRows(t, r.Record(r.Schema(30, 2), 40))
	source, parquet := t.TempDir(), filepath.Join(t.TempDir(), "rows.parquet")
	onTable(t, source, "CREATE TABLE @ TBLPROPERTIES (delta.feature.timestampNtz = 'supported') AS SELECT row_number() OVER (ORDER BY 1) AS the_key, * FROM '"+rows+"'")
	tarn(t, "read", source, "-o", parquet)
	arrow, want := saveFile(t, "rows.arrow", tarn(t, "read", source, "--format", "arrow")), Must(ReadLines(tarnRows(t, source)))
	for _, way := range [][2]string{{source, "tarn.uploadBytes=0"}, {parquet, "tarn.uploadBytes=0"}, {arrow, "tarn.uploadBytes=0"}, {arrow, "tarn.uploadBytes=9999999"}} {
		table := t.TempDir()
		attempt(t, "merge", table, way[0], "--key", "the_key", onSpark(t, way[1])).is(t, 0, "40 rows inserted")
		sameRows(t, fmt.Sprint(way), tarnRows(t, table), want)
		attempt(t, "merge", table, way[0], "--key", "the_key", onSpark(t, way[1])).is(t, 0, "Nothing to commit")
	}
	streamed := saveFile(t, "back.arrow", tarn(t, "sql", onSpark(t), "SELECT * FROM delta.`"+source+"`", "--format", "arrow"))
	back := t.TempDir()
	tarn(t, "write", back, streamed)
	sameRows(t, "the result", tarnRows(t, back), want)
}
