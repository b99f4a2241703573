package iceberg_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/types"
)

// adopt commits a file of another writer's as version 1. The keys and values go in its footer.
func (w *twin) adopt(rows arrow.RecordBatch, footer ...string) {
	var file bytes.Buffer
	writer := Must(pqarrow.NewFileWriter(rows.Schema(), &file, nil, pqarrow.DefaultWriterProps()))
	Check(writer.Write(rows))
	for i := 0; i < len(footer); i += 2 {
		Check(writer.AppendKeyValueMetadata(footer[i], footer[i+1]))
	}
	Check(writer.Close())
	Check(os.WriteFile(w.dir+"/foreign.parquet", file.Bytes(), 0o666))
	add := fmt.Sprintf(`{"add":{"path":"foreign.parquet","size":%d,"partitionValues":{},"modificationTime":1,"dataChange":true}}`, file.Len())
	Check(os.WriteFile(w.dir+"/_delta_log/00000000000000000001.json", []byte(add), 0o666))
}

// pairOf returns one row of two columns.
func pairOf(a, b string, kind types.Kind, row string) arrow.RecordBatch {
	return FromJSON(types.StructOf(types.Column(a, types.Of(kind)), types.Column(b, types.Of(kind))), "["+row+"]")
}

func TestEarlyDatesInSparksLegacyCalendarAreRefused(t *testing.T) {
	for name, c := range map[string]struct {
		columns, day, spark, later string
		refused                    bool
	}{
		"early":              {"a DATE, d DATE", "1582-10-04", "2.4.8", "", true},
		"Gregorian":          {"a DATE, d DATE", "1582-10-15", "2.4.8", "", false},
		"proleptic":          {"a DATE, d DATE", "1582-10-04", "3.5.0", "", false},
		"no column":          {"a DATE", "1582-10-04", "2.4.8", "", false},
		"column added later": {"a DATE", "1582-10-04", "2.4.8", "ALTER TABLE @ ADD COLUMN d DATE", true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newTwin(t, "CREATE TABLE @ ("+c.columns+")")
			w.adopt(pairOf("a", "d", types.Date, `{"a":"2020-01-01","d":"`+c.day+`"}`), "org.apache.spark.version", c.spark)
			if c.later != "" {
				w.sync()
				w.sql(c.later)
			}
			if c.refused {
				w.refuses(tarn.ErrUnsupported, "foreign.parquet", "legacy calendar")
			} else {
				w.sync()
			}
		})
	}
}

func TestTimesInMillisecondsAreRefused(t *testing.T) {
	w := newTwin(t, "CREATE TABLE @ (t TIMESTAMP)")
	schema := arrow.NewSchema([]arrow.Field{{Name: "t", Type: arrow.FixedWidthTypes.Timestamp_ms}}, nil)
	rows, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"t":"2020-01-01T00:00:00Z"}]`))
	Check(err)
	w.adopt(rows)
	w.refuses(tarn.ErrUnsupported, "column t")
	w.copied().sync()
}

func TestAColumnIsFoundInAnyLetterCase(t *testing.T) {
	t.Run("gained", func(t *testing.T) {
		w := newTwin(t, "CREATE TABLE @ (id INT)")
		w.adopt(pairOf("id", "X", types.Integer, `{"id":1,"X":5}`))
		w.sync()
		w.sql("ALTER TABLE @ ADD COLUMN x INT")
		w.sync()
	})
	t.Run("respelt", func(t *testing.T) {
		w := newTwin(t, "CREATE TABLE @ (id INT, X INT); INSERT INTO @ VALUES (1, 5)")
		w.sync()
		for line := range strings.Lines(string(Must(os.ReadFile(w.files("_delta_log/*0.json")[0])))) {
			if strings.HasPrefix(line, `{"metaData"`) {
				Check(os.WriteFile(w.dir+"/_delta_log/00000000000000000002.json", []byte(strings.Replace(line, `\"X\"`, `\"x\"`, 1)), 0o666))
			}
		}
		Equal(t, w.sync().Schema().Type.Names(), []string{"id", "x"})
	})
	t.Run("twice", func(t *testing.T) {
		w := newTwin(t, "CREATE TABLE @ (x INT)")
		w.adopt(pairOf("x", "X", types.Integer, `{"x":1,"X":5}`))
		w.refuses(tarn.ErrUnsupported, "x and X")
	})
}
