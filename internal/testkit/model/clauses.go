package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/testkit"
)

// condition is SQL, and whether it is true of a row of the table and one of the source.
type condition struct {
	sql   string
	holds func(t, s Row) bool
}

func less(a, b int) bool  { return a != null && b != null && a < b }
func equal(a, b int) bool { return a != null && a == b }

var (
	always   = condition{"", func(_, _ Row) bool { return true }}
	ofTarget = []condition{
		{"t.p = 1", func(t, _ Row) bool { return t[p] == 1 }},
		{"t.p IS NULL OR t.p > 1", func(t, _ Row) bool { return t[p] == null || t[p] > 1 }},
		{"t.k < 6", func(t, _ Row) bool { return less(t[k], 6) }},
		{"t.k % 7 = 3", func(t, _ Row) bool { return t[k]%7 == 3 }},
		{"NOT (t.v <> 2)", func(t, _ Row) bool { return t[v] == 2 }},
		{"t.p = 0 AND t.q > 2", func(t, _ Row) bool { return t[p] == 0 && t[q] > 2 }},
	}
	ofSource = []condition{
		{"s.v = 0", func(_, s Row) bool { return s[v] == 0 }},
		{"s.q > 2", func(_, s Row) bool { return s[q] > 2 }},
		{"s.v <> 1", func(_, s Row) bool { return s[v] != null && s[v] != 1 }},
	}
	ofBoth = []condition{
		{"s.q > t.q", func(t, s Row) bool { return less(t[q], s[q]) }},
		{"s.v IS DISTINCT FROM t.v", func(t, s Row) bool { return t[v] != s[v] }},
	}
	sameKey = condition{"t.k <=> s.k", func(t, s Row) bool { return t[k] == s[k] }}
	joins   = []condition{
		sameKey,
		{"t.k = s.k", func(t, s Row) bool { return equal(t[k], s[k]) }},
		{"s.k = t.k AND t.p = s.p", func(t, s Row) bool { return equal(t[k], s[k]) && equal(t[p], s[p]) }},
		{"t.k = s.k OR t.k IS NULL AND s.k IS NULL", sameKey.holds},
		{"t.k + 1 = CAST(s.k AS BIGINT)", func(t, s Row) bool { return t[k] != null && t[k]+1 == s[k] }},
		{"t.k > s.k AND t.k < s.k + 2", func(t, s Row) bool { return less(s[k], t[k]) && t[k] < s[k]+2 }},
	}
)

func (c condition) and(d condition) condition {
	return condition{"(" + c.sql + ") AND (" + d.sql + ")", func(t, s Row) bool { return c.holds(t, s) && d.holds(t, s) }}
}

type assignment struct {
	column int
	sql    string
	value  func(t, s Row) int
}

var (
	fromTarget = []assignment{
		{v, "coalesce(t.v, 0) + 1", func(t, _ Row) int { return max(t[v], 0) + 1 }},
		{v, "t.p", func(t, _ Row) int { return t[p] }},
		{p, "t.v", func(t, _ Row) int { return t[v] }},
		{k, "NULL", func(_, _ Row) int { return null }},
	}
	fromSource = []assignment{
		{k, "s.k", func(_, s Row) int { return s[k] }},
		{p, "s.p", func(_, s Row) int { return s[p] }},
		{v, "s.q * 1.5", func(_, s Row) int { return s[q] * 3 / 2 }},
		{q, "'4'", func(_, _ Row) int { return 4 }},
	}
)

// clause deletes, sets some columns, or else sets them all.
type clause struct {
	when    condition
	deletes bool
	set     []assignment
}

func (c clause) result(old, source Row) Row {
	if c.set == nil {
		return source
	}
	row := old
	for _, a := range c.set {
		row[a.column] = a.value(old, source)
	}
	return row
}

func (c clause) assignments() (set []tarn.Assignment) {
	for _, a := range c.set {
		set = append(set, tarn.Set(names[a.column], a.sql))
	}
	return set
}

func (c clause) setSQL() string {
	var parts []string
	for _, a := range c.set {
		parts = append(parts, names[a.column]+" = "+a.sql)
	}
	return cmp.Or(strings.Join(parts, ", "), "*")
}

func (c clause) sql(kind string) string {
	if kind = " WHEN " + kind; c.when.sql != "" {
		kind += " AND (" + c.when.sql + ")"
	}
	switch {
	case c.deletes:
		return kind + " THEN DELETE"
	case !strings.Contains(kind, "NOT MATCHED") || strings.Contains(kind, "BY SOURCE"):
		return kind + " THEN UPDATE SET " + c.setSQL()
	case c.set == nil:
		return kind + " THEN INSERT *"
	}
	var columns, values []string
	for _, a := range c.set {
		columns, values = append(columns, names[a.column]), append(values, a.sql)
	}
	return fmt.Sprintf("%s THEN INSERT (%s) VALUES (%s)", kind, strings.Join(columns, ", "), strings.Join(values, ", "))
}

func someOf(r testkit.Random, choices []assignment) (set []assignment) {
	for range 1 + r.IntN(3) {
		if a := testkit.Pick(r, choices...); !slices.ContainsFunc(set, func(b assignment) bool { return a.column == b.column }) {
			set = append(set, a)
		}
	}
	return set
}

func someClauses(r testkit.Random, count int, conditions []condition, values []assignment, mayDelete, maySetAll bool) (clauses []clause) {
	for i := range count {
		c := clause{when: testkit.Pick(r, conditions...), deletes: mayDelete && r.IntN(3) == 0}
		if i == count-1 && maySetAll && r.IntN(2) == 0 || i == count-1 && r.IntN(8) == 0 {
			c.when = always
		}
		if !maySetAll || r.IntN(2) == 0 {
			c.set = someOf(r, values)
		}
		clauses = append(clauses, c)
	}
	return clauses
}
