//go:build interop

package interop_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	. "github.com/tarn/tarn/internal/testkit"
)

func TestSparkEngineMatchesKeysAsTheTableHoldsThem(t *testing.T) {
	m := newMerger(t)
	for _, table := range []string{m.expected, m.table} {
		tarn(t, "write", table, saveFile(t, "in.json", []byte(`{"k":"a","v":"b","p":null,"n":1,"s":{"c":"x"}} {"k":"z","v":"z","p":"z","n":1,"s":{"c":"x"}}`)),
			"--schema", "k CHAR(3), v VARCHAR(3), p STRING, s STRUCT<c: CHAR(2)>", "--partition-by", "p")
	}
	m.agrees("in.json", `{"k":"a    ","v":"b","p":"","n":2,"s":{"c":"y   "}} {"k":"z","v":"z","p":"z","n":1,"s":{"c":"x"}} {"k":"n","v":"n    ","p":""}`, "--key", "k,v,p")
	m.agrees("in.json", `{"k":"a ","v":"c    ","n":3} {"k":"z","v":"z","n":4}`, "--key", "k", "--sequence-by", "n", "--scd2", "--merge-schema")
}

func TestSparkEngineStartsHistoryOnRowsThatHaveNone(t *testing.T) {
	start := func(rows string) merger {
		m := newMerger(t)
		for _, table := range []string{m.expected, m.table} {
			tarn(t, "write", table, saveFile(t, "in.csv", []byte(rows)))
		}
		return m
	}
	stored, given, id := "id,seq,a,b\n", "id,seq,a,gone\n", 0
	for _, seq := range []string{"", "5"} {
		for _, events := range []string{"3,x,false", "3,y,false", "3,x,true", "7,x,false", "7,y,false", "7,x,true", "3,y,false 7,x,false", "6,x,false 7,y,false"} {
			id++
			stored += fmt.Sprintf("%d,%s,x,kept\n", id, seq)
			for event := range strings.FieldsSeq(events) {
				given += fmt.Sprintf("%d,%s\n", id, event)
			}
		}
	}
	start(stored).agrees("in.csv", given, "--key", "id", "--sequence-by", "seq", "--delete-when", "gone", "--scd2", "--merge-schema")
	start("id,a\n1,x\n").agrees("in.csv", "id,a\n1,x\n", "--key", "id", "--scd2", "--merge-schema")
}

func TestSparkEngineKeepsLengthsInAPipeline(t *testing.T) {
	w := newCopies(t, 2, `CREATE STREAMING TABLE t (k CHAR(3), v VARCHAR(3));
		APPLY CHANGES INTO t FROM STREAM read_files('in') KEYS (k) SEQUENCE BY seq`)
	for i, rows := range []string{"a,b    ,1\nb,c,1\n", "a,d     ,2\nb,e,0\n"} {
		w.put("in/"+strings.Repeat("a", i+1)+".csv", "k,v,seq\n"+rows)
		w.run([]string{onSpark(t)})
	}
}

func TestSparkEngineLeavesToTarnWhatASampleOrSparkWouldMisread(t *testing.T) {
	var parquet strings.Builder
	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "at", Type: arrow.FixedWidthTypes.Timestamp_ns}}, nil)
	nanos := Must(array.TableFromJSON(memory.DefaultAllocator, schema, []string{`[{"id":1,"at":"` + time.Unix(1, 1000).UTC().Format(time.RFC3339Nano) + `"}]`}))
	Check(pqarrow.WriteTable(nanos, &parquet, 1, nil, pqarrow.DefaultWriterProps()))

	after := func(usual, last string) string {
		return "id,a\n" + strings.Repeat("0,"+usual+"\n", 400_000) + "1," + last + "\n"
	}
	// The first file is all of the sample.
	wide := strings.Repeat("0,"+strings.Repeat("x", 1<<10)+"\n", 17<<10)
	for name, files := range map[string][]string{
		"numbers after NA":  {"a.csv", after("NA", "5")},
		"a long amount":     {"a.csv", after("1.5", strings.Repeat("1", 22))},
		"a title":           {"a.csv", "id,a\n" + wide, "b.csv", "2024,\n\nid,a\n1,x\n"},
		"a colon in a name": {"12:00.csv", "id,a\n1,x\n"},
		"nanoseconds":       {"a.parquet", parquet.String()},
	} {
		t.Run(name, func(t *testing.T) {
			w := newCopies(t, 2, "CREATE STREAMING TABLE t AS SELECT * FROM STREAM read_files('in') WHERE id > 0")
			for i := 0; i < len(files); i += 2 {
				w.put("in/"+files[i], files[i+1])
			}
			tarn(t, "pipeline", "run", w.dirs[0])
			attempt(t, "pipeline", "run", w.dirs[1], onSpark(t, "tarn.uploadBytes=0")).is(t, 0, "pass through this machine")
			sameTables(t, w.dirs[1]+"/lake/t", w.dirs[0]+"/lake/t")
			Equal(t, len(Must(os.ReadDir(w.dirs[1]+"/lake/t")))-hiddenFiles(w.dirs[1]+"/lake/t"), len(Must(os.ReadDir(w.dirs[0]+"/lake/t"))))
		})
	}
}

// hiddenFiles counts the checksums that Hadoop leaves in a folder.
func hiddenFiles(folder string) (n int) {
	for _, entry := range Must(os.ReadDir(folder)) {
		if strings.HasPrefix(entry.Name(), ".") {
			n++
		}
	}
	return n
}

func TestSparkEngineRefusesAFileBeyondTheSampleThatLacksAColumn(t *testing.T) {
	first := saveFile(t, "a.json", []byte(strings.Repeat(`{"id":0,"n":1,"a":"`+strings.Repeat("x", 1<<10)+`"}`+"\n", 17<<10)))
	merge := func(engine, second string) ending {
		return attempt(t, "merge", t.TempDir(), first, saveFile(t, "b.json", []byte(second)), "--key", "id", "--sequence-by", "n", "--dry-run", engine)
	}
	for _, engine := range []string{embedded, onSpark(t)} {
		merge(engine, `{"id":1,"n":1}`).is(t, 1, `has the column "a"`)
	}
	complete := merge(onSpark(t), `{"id":1,"n":1,"a":null}`)
	complete.is(t, 0, `2`)
	Equal(t, strings.Contains(complete.stderr, "pass through"), false)
}

func TestSparkEngineLeavesNothingOfADryRun(t *testing.T) {
	parent := t.TempDir()
	in := saveFile(t, "in.csv", []byte("id,a\n1,\"two\nlines\"\n"))
	attempt(t, "merge", filepath.Join(parent, "lake", "t"), in, "--key", "id", "--dry-run", onSpark(t, "tarn.uploadBytes=0")).is(t, 0, "pass through this machine")
	Equal(t, len(Must(os.ReadDir(parent))), 0)
}

func TestSparkEngineCreatesAColumnOfNullsAsText(t *testing.T) {
	m := newMerger(t)
	for table, engine := range map[string]string{m.expected: embedded, m.table: m.spark} {
		tarn(t, "sql", engine, "--param", "t="+table, "CREATE TABLE :t AS SELECT 1 id, NULL v, array(NULL) l, named_struct('a', NULL) s")
	}
	sameTables(t, m.table, m.expected)
}

func TestSparkEngineEndsACommentWithItsLine(t *testing.T) {
	const query = "SELECT count(*) n, length('\\\n') l FROM range(5) -- from C:\\\nWHERE id = 1\nLIMIT 9"
	_, want, _ := strings.Cut(string(tarn(t, "sql", query)), "\n1,")
	attempt(t, "sql", onSpark(t), query).is(t, 0, "\n1,"+want)
}

func TestSparkEngineTakesAFileWithItsOwnMetadataColumn(t *testing.T) {
	m, file := newMerger(t), filepath.Join(t.TempDir(), "in.parquet")
	tarn(t, "sql", "SELECT 1 id, 'ours' _metadata", "-o", file)
	m.spark = onSpark(t, "tarn.uploadBytes=0")
	m.agrees("in.parquet", string(Must(os.ReadFile(file))), "--key", "id")
}
