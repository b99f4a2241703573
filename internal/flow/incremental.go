package flow

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

// incremental is how a view over one table is brought up to date from that table's change feed: the rows with the
// keys that the changed rows have, before or after, are computed again from all the table's rows that have those keys.
type incremental struct {
	name *syntax.Table
	// key names the view's columns, and values has the SQL of each over the table, which goes by names.
	key, values, names []string
	grouped            bool
}

// changing are the functions whose value is not decided by their arguments.
var changing = strings.Fields("current_date curdate current_timestamp now localtimestamp current_time today unix_timestamp rand random randn uuid gen_random_uuid shuffle " +
	"uuidv4 uuidv7 get_current_timestamp get_current_time transaction_timestamp current_localtimestamp current_localtime")

func (d *Dataset) readsClock() bool {
	texts := d.Flows[0].text
	for _, view := range d.Flows[0].views {
		texts += " " + view.QueryText
	}
	for _, e := range d.Expectations {
		if e.OnViolation != syntax.Warn {
			texts += " " + e.Condition.Text
		}
	}
	tokens := append(expr.Tokens(texts), expr.Token{}, expr.Token{})
	for i, t := range tokens {
		if t.Is(changing...) && (strings.Contains(t.Text, "_") || t.Is("localtimestamp") || tokens[i+1].Is("(")) && (!t.Is("unix_timestamp") || tokens[i+2].Is(")")) {
			return true
		}
	}
	return false
}

const notOverOneTable = "it is not one SELECT over one table"

// planIncrement returns nil for a view that is computed in full, and says why either way.
func (d *Dataset) planIncrement(c *queryCatalog, w *walker, result *types.Type) (*incremental, string) {
	f := d.Flows[0]
	s, name, names := overOneTable(f.query)
	switch {
	case d.readsClock():
		return nil, "it reads the clock or draws random values, so it is computed in every run"
	case f.step != nil:
		return nil, "it has a Go step"
	case s == nil || f.reads[name] == nil || f.reads[name].table == nil || w.subqueries > 0:
		return nil, notOverOneTable
	case s.Distinct || s.Qualify != nil || slices.ContainsFunc(w.calls, func(c *syntax.Call) bool { return c.Over != nil }):
		return nil, "it has DISTINCT or a window function"
	}
	schema, env := c.tables[name].Schema, d.graph.exprEnv(time.Time{})
	env.Relations = []expr.Relation{{Names: names, Schema: schema}}
	// values has the SQL of each of the result's columns that is a row expression.
	var values []string
	for _, item := range s.Items {
		if _, isStar := item.Expr.Extra().(*syntax.Star); isStar {
			for _, column := range compileItem(item, schema, env) {
				values = append(values, types.QuoteName(column.name))
			}
		} else if _, err := expr.Compile(item.Text, schema, env); err == nil {
			values = append(values, item.Text)
		} else {
			values = append(values, "")
		}
	}
	if len(values) != len(result.Fields) {
		return nil, "it has an item that gives several columns"
	}
	plan := &incremental{name: name, names: names, grouped: s.GroupAll || s.GroupBy != nil}
	if plan.grouped && slices.ContainsFunc(w.calls, (*syntax.Call).IsGenerator) {
		return nil, "it makes several rows of a group"
	}
	columns, reason := d.keyColumns(s, schema, result, values, w.aggregates)
	for _, column := range slices.Compact(slices.Sorted(slices.Values(columns))) {
		if t := result.Fields[column].Type; values[column] == "" || t.Contains(types.Map) || t.Contains(types.Variant) || t.Contains(types.Void) {
			return nil, fmt.Sprintf("its key %s is no row expression that can be compared", result.Fields[column].Name)
		}
		plan.key, plan.values = append(plan.key, result.Fields[column].Name), append(plan.values, values[column])
	}
	source := f.reads[name].key
	switch {
	case reason != "":
		return nil, reason
	case d.Key != nil && slices.ContainsFunc(plan.key, func(name string) bool { return !containsName(d.Key, name) }):
		return nil, "its PRIMARY KEY lacks some of what it groups by, and can only be checked on all its rows"
	case d.pads(plan.key):
		return nil, "it declares a key as CHAR, so different keys may become one"
	case plan.grouped:
		return plan, fmt.Sprintf("it groups %s by %s, so only the groups that change are computed", source, strings.Join(plan.key, ", "))
	}
	return plan, fmt.Sprintf("it is row-wise over %s with the key %s, so only the rows that change are computed", source, strings.Join(plan.key, ", "))
}

func containsName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

func (d *Dataset) pads(key []string) bool {
	declared, err := expr.ParseSchema(d.Columns)
	return err == nil && slices.ContainsFunc(declared.Fields, func(f types.Field) bool {
		return containsName(key, f.Name) && f.Type.HasChars()
	})
}

// keyColumns returns those of the result that tell its rows apart, or why there are none.
func (d *Dataset) keyColumns(s *syntax.Select, schema, result *types.Type, values []string, aggregates []*syntax.Call) (columns []int, reason string) {
	switch {
	case s.GroupAll:
		for i, item := range s.Items {
			w := &walker{view: d.graph.viewQuery}
			w.expression(item.Expr, false)
			if !slices.ContainsFunc(w.calls, func(c *syntax.Call) bool { return slices.Contains(aggregates, c) }) {
				columns = append(columns, i)
			}
		}
		if len(s.Items) != len(values) || len(columns) == 0 || schema.Index("all") >= 0 { // such a column wins over the keyword
			return nil, "its groups are not all among its columns"
		}
	case s.GroupBy != nil:
		for _, g := range s.GroupBy {
			if g.Kind != "" {
				return nil, "it has grouping sets"
			}
			i := slices.IndexFunc(values, func(value string) bool { return spelling(value) == spelling(g.Text) })
			if n, isOrdinal := g.Expr.Ordinal(); isOrdinal {
				i = n - 1
			} else if path := g.Expr.Path(); i < 0 && len(path) == 1 && schema.Index(path[0]) < 0 {
				i = result.Index(path[0])
			}
			if columns = append(columns, i); i < 0 || i >= len(values) {
				return nil, fmt.Sprintf("it groups by %s, which is not among its columns", g.Text)
			}
		}
	case len(aggregates) > 0:
		return nil, "it aggregates the whole table"
	case d.Key == nil:
		return nil, "it declares no PRIMARY KEY"
	default:
		columns, _ = result.FindAll(d.Key) // a key that is not there is refused later
	}
	return columns, ""
}
