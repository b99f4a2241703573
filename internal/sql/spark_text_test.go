package sql_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/sparksql"
	"github.com/tarn/tarn/internal/sql/engine"
	"github.com/tarn/tarn/internal/sql/spark"
	"github.com/tarn/tarn/internal/sql/syntax"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/types"
)

// marking is a catalog whose tables Spark knows by their names in angle brackets.
type marking struct{ engine.Catalog }

func (marking) View(string) *syntax.CommonTable { return nil }

func (marking) Table(name *syntax.Table, _ string) (*engine.Table, error) {
	return &engine.Table{Remote: func(context.Context) (string, error) { return "<" + name.Text + ">", nil }}, nil
}

func (m marking) Changes(*syntax.Call, string) (*engine.Table, error) {
	return m.Table(&syntax.Table{Name: syntax.Name{Text: "feed"}}, "")
}

func TestSparkGetsAUsersTextWithOnlyItsTablesAndMarkersReplaced(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT 'FROM a', :v FROM a, s.b x -- FROM c":                                      "SELECT 'FROM a', ('\\'\\\\') FROM <a> AS ~a~ , <s.b> x",
		"WITH a AS (SELECT * FROM a), b AS (TABLE a) SELECT * FROM b JOIN c USING (k)":     "WITH a AS (SELECT * FROM <a> AS ~a~ ), b AS (TABLE a) SELECT * FROM b JOIN <c> AS ~c~ USING (k)",
		"SELECT (WITH a AS (SELECT 1) FROM a) FROM a":                                      "SELECT (WITH a AS (SELECT 1) FROM a) FROM <a> AS ~a~",
		"WITH RECURSIVE a AS (SELECT 1 UNION ALL TABLE a) TABLE a":                         "WITH RECURSIVE a AS (SELECT 1 UNION ALL TABLE a) TABLE a",
		"SELECT * FROM delta.~p~ VERSION AS OF :v, table_changes('t', :v)":                 "SELECT * FROM <p> , <feed>",
		"MERGE INTO t USING 'in.csv' s ON t.k = s.k WHEN MATCHED THEN DELETE":              "MERGE INTO <t> AS ~t~ USING <in.csv> s ON t.k = s.k WHEN MATCHED THEN DELETE",
		"INSERT INTO t SELECT array_sort(l, (a, b) -> 0), zip(l, x -> x) FROM delta.~p~ q": "INSERT INTO <t> SELECT array_sort(l, (a, b) -> 0), zip(l, x -> x) FROM <p> q",
	} {
		script := Must(syntax.NewScript(strings.ReplaceAll(text, "~", "`"), syntax.Params{Named: map[string]any{"v": `'\`}}))
		s := Must(script.Next(time.UTC))
		got := Must(spark.Rewriter{Catalog: marking{}}.Text(t.Context(), s.Script, syntax.Span{At: s.At, End: s.End}, s.Places))
		Equal(t, strings.Join(strings.Fields(got), " "), strings.ReplaceAll(want, "~", "`"))
	}
}

func TestQuotedTextAndNamesStayThat(t *testing.T) {
	pieces := []string{"'", `"`, "`", `\`, `\n`, `\u0041`, `\%`, "\n", "\r", "\x00", "--", "/*", ";", "${a}", "é", "\xff", " "}
	Property(t, 200, func(t *testing.T, r Random) {
		text := Pick(r, pieces...) + Pick(r, pieces...) + Pick(r, pieces...)
		name := strings.ToValidUTF8(text, "")
		schema := types.StructOf(types.Column(name, types.Of(types.String)))
		row := columnar.Batch{Rows: 1}.With(columnar.Single(schema.Fields[0].Type, types.TextValue(text)))
		Equal(t, Must(Must(expr.Condition(sparksql.Name(name)+" = "+sparksql.Text(text), schema, expr.Env{})).Matches(row)), []bool{true})
	})
}

func TestARowsHashTellsApartWhatSparksOwnDoesNot(t *testing.T) {
	const columns = "a INT, b INT, s STRUCT<x: INT>, l ARRAY<ARRAY<INT>>, m MAP<STRING, INT>, f DOUBLE"
	hashes := func(columns, rows string) []string {
		schema := Must(expr.ParseSchema(columns))
		b := columnar.Batch{Rows: strings.Count(rows, "\n") + 1, Columns: FromJSON(schema, "["+strings.ReplaceAll(rows, "\n", ",")+"]").Columns()}
		return Lines(b.With(Must(Must(expr.Compile(sparksql.RowHash("", schema), schema, expr.Env{})).Eval(b))).Columns[len(b.Columns):])
	}
	seen := map[string]bool{}
	for _, hash := range hashes(columns, strings.Join(strings.Fields(`{} {"a":1} {"b":1} {"s":{}} {"s":{"x":1}} {"l":[]} {"l":[null]} {"l":[[]]} {"l":[[1],[2]]}
		{"l":[[1,2]]} {"l":[[1,null,2]]} {"m":[]} {"m":[{"key":"","value":null}]} {"f":0} {"f":-0.0}`), "\n")) {
		Equal(t, seen[hash], false)
		seen[hash] = true
	}
	Equal(t, hashes("later STRING, B BIGINT, a INT", `{"a":1,"B":2}`), hashes(columns, `{"a":1,"b":2}`))
}
