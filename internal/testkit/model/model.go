// Package model makes random operations on a table, with their outcome on a plain list of rows.
package model

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/testkit"
)

// Schema is that of every modelled table: a key, a partition, a value and a sequence.
const Schema = "k INT, p INT, v INT, q INT"

// The columns, and the cell that stands for NULL.
const (
	k, p, v, q = 0, 1, 2, 3
	null       = -1
)

var names = []string{"k", "p", "v", "q"}

// Row is one row.
type Row [4]int

func (r Row) cells() []string {
	cells := make([]string, len(r))
	for i, cell := range r {
		if cells[i] = strconv.Itoa(cell); cell == null {
			cells[i] = "null"
		}
	}
	return cells
}

// String is the row as testkit.Lines shows it.
func (r Row) String() string { return strings.Join(r.cells(), "|") }

// Lines shows rows.
func Lines(rows []Row) (lines []string) {
	for _, r := range rows {
		lines = append(lines, r.String())
	}
	return lines
}

// reader has a batch for every few rows.
func reader(rows []Row) array.RecordReader {
	schema := testkit.Must(expr.ParseSchema(Schema))
	records := []arrow.RecordBatch{testkit.FromJSON(schema, "[]")}
	for some := range slices.Chunk(rows, 3) {
		var objects []string
		for _, r := range some {
			c := r.cells()
			objects = append(objects, fmt.Sprintf(`{"k":%s,"p":%s,"v":%s,"q":%s}`, c[k], c[p], c[v], c[q]))
		}
		records = append(records, testkit.FromJSON(schema, "["+strings.Join(objects, ",")+"]"))
	}
	return testkit.Reader(records...)
}

func query(rows []Row) string {
	values := []string{"(0, 0, 0, 0, false)"} // which gives the columns their types
	for _, r := range rows {
		values = append(values, "("+strings.Join(r.cells(), ", ")+", true)")
	}
	return "SELECT k, p, v, q FROM VALUES " + strings.Join(values, ", ") + " AS given(k, p, v, q, wanted) WHERE wanted"
}

// Step is one operation, and what it must do.
type Step struct {
	// Run makes it with Tarn, and SQL with Spark on the table $T, in statements between "; ".
	Run func(context.Context, *tarn.Table) (*tarn.Result, error)
	SQL string
	// Refused says that it fails, since it is unclear which row should win.
	Refused bool
	// Rows are the table's afterwards. A change is a row and then its type.
	Rows    []Row
	Changes []string
}

// Count counts the changes of one type.
func (s *Step) Count(kind string) (n int64) {
	for _, change := range s.Changes {
		if strings.HasSuffix(change, strconv.Quote(kind)) {
			n++
		}
	}
	return n
}

func (s *Step) change(kind string, r Row) {
	s.Changes = append(s.Changes, fmt.Sprintf("%s|%q", r, kind))
}

func (s *Step) insert(rows ...Row) {
	for _, r := range rows {
		s.Rows = append(s.Rows, r)
		s.change("insert", r)
	}
}

// apply gives a row to the first clause whose condition holds.
func (s *Step) apply(clauses []clause, old, source Row) {
	i := slices.IndexFunc(clauses, func(c clause) bool { return c.when.holds(old, source) })
	switch {
	case i < 0:
		s.Rows = append(s.Rows, old)
	case clauses[i].deletes:
		s.change("delete", old)
	default:
		s.Rows = append(s.Rows, clauses[i].result(old, source))
		s.change("update_preimage", old)
		s.change("update_postimage", clauses[i].result(old, source))
	}
}

// Next returns a random operation on a table that has these rows.
func Next(r testkit.Random, rows []Row, partitioned bool) Step {
	source := make([]Row, r.IntN(9))
	for i := range source {
		source[i] = Row{r.IntN(25) - 1, r.IntN(4) - 1, r.IntN(5) - 1, r.IntN(6)}
	}
	var s Step
	switch n := r.IntN(12); {
	case n < 2 || len(rows) < 5:
		s = write(r, rows, source, partitioned)
	case n < 4:
		s = edit(r, rows)
	case n < 7:
		s = upsert(r, rows, source)
	default:
		s = merge(r, rows, source)
	}
	if s.Refused {
		s.Rows, s.Changes = rows, nil
	}
	return s
}
