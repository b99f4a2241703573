//go:build cgo

package sql_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/sql"
	"github.com/tarn/tarn/internal/sql/translate"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/types"
)

// corpusAnswer is what scripts/spark_queries.py records: names with types, and values as text.
type corpusAnswer struct {
	columns  [][2]string
	rows     [][]*string
	warnings []string
	err      error
}

func (a corpusAnswer) String() string {
	if a.err != nil {
		return "error: " + a.err.Error()
	}
	return fmt.Sprintf("%v %s", a.columns, Must(json.Marshal(a.rows)))
}

func corpusFile(name string) string {
	return string(Must(os.ReadFile(filepath.Join("testdata", name))))
}

func corpusLines(name string) []string {
	return strings.Split(strings.TrimSuffix(corpusFile(name), "\n"), "\n")
}

func corpusRun(t *testing.T, session *sql.Session, script string) (a corpusAnswer) {
	for result, err := range session.Run(t.Context(), script, sql.Params{}) {
		if a.err = err; err != nil || result.Rows == nil {
			continue
		}
		fields, text := result.Rows.Schema.Fields, types.Of(types.String)
		for _, f := range fields {
			a.columns = append(a.columns, [2]string{f.Name, f.Type.String()})
		}
		a.warnings, a.err = result.Warnings, result.Rows.Each(func(b columnar.Batch) error {
			rows := make([][]*string, b.Rows)
			for c, f := range fields {
				view := columnar.ViewOf(text, Must(expr.Cast(f.Type, text, time.UTC)(b.Columns[c], nil)))
				for i := range rows {
					if rows[i] = append(rows[i], nil); view.Valid.At(i) {
						rows[i][c] = new(strings.Clone(view.Value(i).Text))
					}
				}
			}
			a.rows = append(a.rows, rows...)
			return nil
		})
	}
	return a
}

func corpusRecorded() map[string]corpusAnswer {
	answers := map[string]corpusAnswer{}
	for _, line := range corpusLines("spark.tsv")[1:] {
		var a corpusAnswer
		fields := strings.Split(line, "\t")
		if fields[1] == "error" {
			a.err = errors.New(fields[2])
		} else {
			Check(errors.Join(json.Unmarshal([]byte(fields[1]), &a.columns), json.Unmarshal([]byte(fields[2]), &a.rows)))
		}
		answers[fields[0]] = a
	}
	return answers
}

var corpusBrackets, corpusPlainName = regexp.MustCompile(`\([^()]*\)`), regexp.MustCompile(`^[a-zA-Z_][\w ]*$`)

func corpusIsOrdered(query string) bool {
	for corpusBrackets.MatchString(query) {
		query = corpusBrackets.ReplaceAllString(query, "")
	}
	return strings.Contains(query, " ORDER BY ")
}

// corpusSame passes over the names that Spark makes up, and the last digits of floats, which depend on the order of a sum.
func corpusSame(query string, got, want corpusAnswer) bool {
	if got.err != nil || want.err != nil {
		return got.err != nil && want.err != nil
	}
	sameColumn := func(g, w [2]string) bool {
		isMadeUp := !corpusPlainName.MatchString(w[0]) || strings.ContainsAny(g[0], `'"`)
		return (isMadeUp || g[0] == w[0]) && strings.EqualFold(strings.ReplaceAll(g[1], " ", ""), w[1])
	}
	if !slices.EqualFunc(got.columns, want.columns, sameColumn) {
		return false
	}
	sameRow := func(g, w []*string) bool {
		for c, column := range want.columns {
			if g[c] == nil || w[c] == nil {
				if g[c] != w[c] {
					return false
				}
			} else if *g[c] != *w[c] && !corpusClose(column[1], *g[c], *w[c]) {
				return false
			}
		}
		return true
	}
	if corpusIsOrdered(query) {
		return slices.EqualFunc(got.rows, want.rows, sameRow)
	}
	left := slices.Clone(want.rows)
	for _, row := range got.rows {
		i := slices.IndexFunc(left, func(w []*string) bool { return sameRow(row, w) })
		if i < 0 {
			return false
		}
		left = slices.Delete(left, i, i+1)
	}
	return len(left) == 0
}

func corpusClose(typ, got, want string) bool {
	bits := map[string]int{"float": 32, "double": 64}[typ]
	if bits == 0 {
		return false
	}
	g, w := Must(strconv.ParseFloat(got, bits)), Must(strconv.ParseFloat(want, bits))
	return w != 0 && !math.IsInf(w, 0) && math.Abs(g-w) <= 1e-12*math.Abs(w)
}

// A query may end in "-- refused: reason" if only Tarn fails, or in "-- differs: reason" for any other departure.
func TestQueriesMeanWhatTheyDoInSpark(t *testing.T) {
	session, recorded := sql.NewSession(tarn.Options{}), corpusRecorded()
	defer session.Close()
	Check(corpusRun(t, session, strings.ReplaceAll(corpusFile("tables.sql"), "$dir", filepath.ToSlash(t.TempDir()))).err)
	for _, line := range slices.Concat(corpusLines("expressions.sql"), corpusLines("aggregates.sql"), corpusLines("relations.sql")) {
		if strings.HasPrefix(line, "--") {
			continue
		}
		query, mark, _ := strings.Cut(line, " -- ")
		want, isRecorded := recorded[query]
		if !isRecorded {
			t.Errorf("%s has no answer yet; run make spark-answers", query)
			continue
		}
		got := corpusRun(t, session, query)
		asMarked := corpusSame(query, got, want)
		switch kind, _, _ := strings.Cut(mark, ": "); kind {
		case "refused":
			asMarked = want.err == nil && got.err != nil
		case "differs":
			asMarked = !asMarked && got.err == nil
		}
		if leaked := got.err != nil && strings.Contains(got.err.Error(), "DuckDB:"); !asMarked || leaked || got.warnings != nil {
			t.Errorf("%s\n got %s %s\nwant %s", line, got, got.warnings, want)
		}
	}
}

func TestNoFunctionOfSparkIsLeftToDuckDB(t *testing.T) {
	session, names := sql.NewSession(tarn.Options{}), corpusLines("spark_functions.txt")
	defer session.Close()
	inHost := corpusRun(t, session, "SELECT DISTINCT lower(function_name) FROM duckdb_functions()")
	Check(inHost.err)
	var shared []string
	for _, row := range inHost.rows {
		if slices.Contains(names, *row[0]) {
			shared = append(shared, *row[0])
		}
	}
	if slices.Sort(shared); !slices.Equal(translate.Refused, shared) {
		t.Errorf("Refused must be: %s", strings.Join(shared, " "))
	}
	for _, name := range names {
		if expr.IsFunction(name) || slices.Contains(translate.FunctionNames(), name) || name == "range" || name == "when" {
			continue
		}
		for _, form := range []string{"SELECT %s(1)", "SELECT %s(array(1), x -> x)", "SELECT * FROM %s(1)"} {
			query := fmt.Sprintf(form, name)
			if err := corpusRun(t, session, query).err; !errors.Is(err, errs.ErrUnsupported) {
				t.Errorf("%s: got %v, want a refusal", query, err)
			}
		}
	}
}

func TestOnlyWhatSparkLacksIsLeftToDuckDB(t *testing.T) {
	session := sql.NewSession(tarn.Options{})
	defer session.Close()
	for _, query := range []string{
		"SELECT list_transform([1, 2], lambda x: x + 1)",
		"SELECT * FROM range(3) x ASOF JOIN range(2) y ON x.range >= y.range",
		"SELECT * FROM range(3) x POSITIONAL JOIN range(2) y",
		"SELECT DISTINCT ON (range) range FROM range(2)",
		"SELECT 1 = ANY (SELECT 1)",
	} {
		if a := corpusRun(t, session, query); a.err != nil || a.warnings == nil {
			t.Errorf("%s: got %s, want rows and a warning", query, a)
		}
	}
	WantError(t, corpusRun(t, session, "SELECT 1"+strings.Repeat(" UNION ALL SELECT 1", 600)).err, errs.ErrInvalid, "nests")
}
