package expr_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/expr"
	. "github.com/tarn/tarn/internal/testkit"
)

var fixtureSchema = Must(expr.ParseSchema(`b BOOLEAN, y TINYINT, h SMALLINT, i INT, l BIGINT, m DECIMAL(4,2), w DECIMAL(29,4),
	f FLOAT, d DOUBLE, n STRING, s STRING, x BINARY, dt DATE, ts TIMESTAMP, ntz TIMESTAMP_NTZ,
	st STRUCT<a: INT, n: STRUCT<z: STRING>>, ar ARRAY<INT>, mp MAP<STRING, INT>`))

// fixtureRows are those of testdata/rows.sql.
var fixtureRows = columnar.Batch{Rows: 3, Columns: FromJSON(fixtureSchema, `[
	{"b":true, "y":7, "h":300, "i":5, "l":9000000000, "m":"12.50", "w":"1234567890123456789012345.6789", "f":1.5, "d":2.25,
	 "n":"12", "s":"Straße", "x":"AQ==", "dt":"2024-02-29", "ts":"2024-02-29 12:00:00.5Z", "ntz":"2024-02-29 00:00:00",
	 "st":{"a":1, "n":{"z":"x"}}, "ar":[1,2], "mp":[{"key":"k","value":1}]},
	{"b":false, "y":-3, "h":-2, "i":-7, "l":-4, "m":"-0.05", "w":"-0.0003", "f":"NaN", "d":-0.5,
	 "n":"-3", "s":"a%c", "x":"/wA=", "dt":"1969-12-31", "ts":"1969-12-31 23:59:59.999999Z", "ntz":"2030-01-01 01:02:03",
	 "st":{}, "ar":[null], "mp":[{"key":"j","value":2}]},
	{}]`).Columns()}

// answer gives what scripts/spark_answers.py records: a type and values as text, or "error".
func answer(text string, env expr.Env) (typ string, values []*string) {
	e, err := expr.Compile(text, fixtureSchema, env)
	if err != nil {
		return "error", nil
	}
	result, err := Must(expr.Compile("CAST(("+text+") AS STRING)", fixtureSchema, env)).Eval(fixtureRows)
	if err != nil {
		return "error", nil
	}
	for i := range result.Len() {
		if values = append(values, nil); result.IsValid(i) {
			values[i] = new(strings.ToValidUTF8(result.(*array.String).Value(i), "\uFFFD"))
		}
	}
	return plainType(e.Type().String()), values
}

// plainType drops what the two engines spell differently.
func plainType(ddl string) string {
	return strings.ToLower(strings.NewReplacer(" ", "", "`", "").Replace(ddl))
}

// departures are the answers that Tarn means not to share.
var departures = map[string]string{
	// Java 17 prints a few floats with needless digits. Java 19 and later print these.
	"CAST(l AS FLOAT)":  `float	["9.0E9","-4.0",null]`,
	"CAST(ts AS FLOAT)": `float	["1.709208E9","-1.0E-6",null]`,
	// Spark wraps around to the year -211469.
	"CAST(w AS TIMESTAMP)": "error",
	// Java encodes half a character as a question mark.
	`from_json('{"a": "\\ud83d\\ude00", "b": "\\ud83d"}', 'a STRING, b STRING')`: `struct<a:string,b:string>	["{😀, \ufffd}"]`,
}

func TestExpressionsMeanWhatTheyDoInSpark(t *testing.T) {
	checkAnswers(t, "spark.tsv", 1500, expr.Env{})
}

func TestTimesMeanWhatTheyDoInSparkInAnotherZone(t *testing.T) {
	checkAnswers(t, "spark_los_angeles.tsv", 30, expr.Env{Zone: Must(time.LoadLocation("America/Los_Angeles"))})
}

func answerLines(file string) []string {
	return strings.Split(strings.TrimSuffix(string(Must(os.ReadFile("testdata/"+file))), "\n"), "\n")[1:]
}

func checkAnswers(t *testing.T, file string, least int, env expr.Env) {
	lines := answerLines(file)
	if len(lines) < least {
		t.Fatalf("only %d cases", len(lines))
	}
	for _, line := range lines {
		fields := strings.Split(line, "\t")
		if ours, ok := departures[fields[0]]; ok {
			fields = strings.Split(fields[0]+"\t"+ours, "\t")
		}
		if len(fields) < 2 {
			t.Fatalf("%s has no answer yet; run make spark-answers", line)
		}
		var want []*string
		if fields[1] != "error" {
			if Check(json.Unmarshal([]byte(fields[2]), &want)); len(want) == 1 {
				want = slices.Repeat(want, fixtureRows.Rows)
			}
		}
		typ, values := answer(fields[0], env)
		if got, want := string(Must(json.Marshal(values))), string(Must(json.Marshal(want))); typ != plainType(fields[1]) || got != want {
			t.Errorf("%s: got %s %s, want %s %s", fields[0], typ, got, fields[1], want)
		}
	}
}
