//go:build cgo

package sql_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/sql"
	"github.com/tarn/tarn/internal/sql/syntax"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/types"
)

func TestAnErrorPointsIntoTheUsersText(t *testing.T) {
	f := newFixture(t)
	f.run("CREATE TABLE sales (id INT, amount INT, region STRING) LOCATION '$/orders'; INSERT INTO sales VALUES (1, 0, 'x')")
	// A caret stands before the place.
	for marked, part := range map[string]string{
		"^SELEC 1":                                                                     "did you mean SELECT?",
		"SELECT 'é', ^amuont FROM sales":                                               `did you mean "amount"?`,
		"SELECT s.^regoin FROM sales s":                                                `did you mean "region"?`,
		"SELECT 1\nFROM\n\t^slaes":                                                     `did you mean "sales"?`,
		"SELECT * FROM ^delta.`$/oders`":                                               `/orders"?`,
		"SELECT ^uper(region) FROM sales":                                              "did you mean upper?",
		"SELECT ^id, sum(amount) FROM sales":                                           "GROUP BY",
		"SELECT id FROM sales WHERE ^sum(id) > 1":                                      "WHERE",
		"SELECT ^id FROM sales a, sales b":                                             "a.id or b.id",
		"SELECT id ^/ amount FROM sales":                                               "division by zero",
		"SELECT ^CAST(region AS INT) FROM sales":                                       "cannot be cast",
		"SELECT id FROM sales WHERE^":                                                  "the text ends",
		"SELECT ^'open":                                                                "never closed",
		"SELECT ^:missing":                                                             "no value",
		"DELETE FROM sales\nWHERE id = 1 AND\n  ^regin = ''":                           `did you mean "region"?`,
		"UPDATE sales s SET id = s.id + ^amont":                                        `did you mean "amount"?`,
		"UPDATE sales SET ^amont = 1":                                                  `did you mean "amount"?`,
		"UPDATE sales SET id = ^1 / amount":                                            "division by zero",
		"INSERT INTO sales (id, ^regio) VALUES (1, 'a')":                               `did you mean "region"?`,
		"INSERT INTO sales (id) VALUES (1), (^'a')":                                    "does not mix",
		"CREATE TABLE delta.`$/u` (a ^STRNG)":                                          "did you mean STRING?",
		"OPTIMIZE sales ZORDER BY (id, ^regin)":                                        `did you mean "region"?`,
		"ALTER TABLE sales ^ADDD COLUMN a INT":                                         "did you mean ADD?",
		"MERGE INTO sales t USING sales s ON t.id = s.^amont WHEN MATCHED THEN DELETE": `"amount"?`,
	} {
		before, after, _ := strings.Cut(f.expand(marked), "^")
		_, err := f.try(before + after)
		if located, ok := errors.AsType[*sql.Error](err); !ok || located.Line != 1+strings.Count(before, "\n") ||
			located.Column != 1+len([]rune(before[strings.LastIndex(before, "\n")+1:])) || !strings.Contains(err.Error(), part) {
			t.Errorf("%s: got %v, want %q", marked, err, part)
		}
	}
}

func TestAScriptStopsAtItsFirstFailure(t *testing.T) {
	f := newFixture(t)
	f.refuses("CREATE TABLE $T (a INT); -- a ; here\nINSERT INTO $T VALUES (1); /* and ; /* here */ ; */;\nINSERT INTO $T VALUE (2); INSERT INTO $T VALUES (3); '",
		tarn.ErrInvalid, "statement 3, line 3")
	f.want("TABLE $T", "1")
}

func TestAnyLineEndingEndsAComment(t *testing.T) {
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		newFixture(t).want("SELECT id FROM range(3) -- not all"+ending+"WHERE id = 1", "1")
	}
}

func TestQuotesInPathsNamesAndValuesStayData(t *testing.T) {
	for _, text := range []string{`'); DROP x; --`, `a"b`, "a`b", `\`, `\'`, "$$ ? :p", "%s", "a\nb", "é\u00a0日本", "*[?"} {
		f := open(t, filepath.Join(t.TempDir(), text), tarn.Options{})
		table, column := "delta."+types.QuoteName(f.dir+"/t"), types.QuoteName(text)
		f.run(fmt.Sprintf("CREATE TABLE %s TBLPROPERTIES (delta.columnMapping.mode = 'name') AS SELECT ? AS %s, named_struct(?, 1) AS s", table, column), text, text)
		f.run(fmt.Sprintf("UPDATE IDENTIFIER(?) SET %s = %[1]s || ? WHERE %[1]s IN (SELECT ?)", column), table, "\x00"+text, text)
		got := f.run(fmt.Sprintf("SELECT %s = ? || ?, s.%[1]s, strpos(%[1]s, ?) FROM ? WHERE %[1]s <> ?", column), text+"\x00", text, text, f.dir+"/t", text)
		SameLines(t, got, []string{"true|1|1"})
		SameLines(t, f.run(fmt.Sprintf("SELECT DISTINCT ON (1) starts_with(%s, ?) FROM %s", column, table), text), []string{"true"})
	}
}

func FuzzStatements(f *testing.F) {
	for _, seed := range []string{
		"SELECT a, sum(b) OVER (PARTITION BY a) FROM t JOIN u USING (a) WHERE a IN (SELECT 1) GROUP BY ROLLUP (a)",
		"MERGE INTO t USING (VALUES (1)) s(a) ON a = :a WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT (a) VALUES (?)",
		"CREATE TABLE t (a INT DEFAULT 1) TBLPROPERTIES (a = -1); ALTER TABLE t ADD COLUMN b INT FIRST; WITH a AS (TABLE b) DELETE FROM t",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for script := Must(syntax.NewScript(text, sql.Params{})); script.Left() > 0; {
			_, err := script.Next(time.UTC)
			if fault, ok := errors.AsType[*expr.Fault](err); err != nil && (!ok || fault.At > len(text)) {
				t.Errorf("%v has no place in the text", err)
			}
		}
	})
}
