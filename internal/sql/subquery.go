package sql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/sql/engine"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

const subquerySource = "the subqueries"

// decision is the query that an UPDATE or DELETE with subqueries merges. It has a row for each combination of
// the values that the subqueries and the condition read in a row that is to change, with what is to be stored there.
type decision struct {
	syntax.Select
	at int
}

// give adds a column, and returns how the merge refers to it.
func (d *decision) give(e syntax.Expr) string {
	name := fmt.Sprint("subquery ", len(d.Items))
	d.Items = append(d.Items, syntax.Item{Expr: e, Aliases: []syntax.Name{{Text: name}}})
	return types.QuotePath([]string{subquerySource, name})
}

func (d *decision) giveKey(e syntax.Expr) string {
	d.GroupBy = append(d.GroupBy, syntax.Grouping{Expr: e})
	return d.give(e)
}

// matchOn returns the condition that a row has the same value in a column. Equal floats may differ, and maps do not compare.
func (d *decision) matchOn(alias string, f types.Field) string {
	stored, given := types.QuotePath([]string{alias, f.Name}), expr.NewField(expr.NewName(alias, d.at), f.Name, d.at)
	if f.Type.Kind.IsNested() || f.Type.Kind.IsFloat() {
		stored, given = expr.IdentityFunction+"("+stored+")", expr.NewCall(expr.IdentityFunction, d.at, given)
	}
	return stored + " <=> " + d.giveKey(given)
}

func isRandom(e syntax.Expr) bool {
	name, args := e.Function(), e.Args()
	switch extra := e.Extra().(type) {
	case *syntax.Call:
		name, args = extra.Name.Text, extra.Args
	case *syntax.Subquery:
		args = extra.In
	}
	return slices.Contains([]string{"rand", "random", "uuid", "gen_random_uuid", "uuidv4", "uuidv7"}, name) || slices.ContainsFunc(args, isRandom)
}

func (st *statement) editByMerge(s *syntax.Edit, table *tarn.Table, schema *types.Type) (*Result, error) {
	// Not by its name, since a common table may have that too.
	target := &syntax.Table{Kind: syntax.Delta, Name: syntax.Name{Text: table.Location(), At: s.Table.At}}
	stored, err := st.Table(s.Table, st.Script)
	if err != nil {
		return nil, err
	}
	st.sources[target] = stored
	alias, d, where := cmp.Or(s.Alias, "the table"), &decision{at: st.At}, cmp.Or(s.Where, always)
	d.From, d.Where = &syntax.Aliased{Relation: target, Name: syntax.Name{Text: alias}}, where.Expr
	d.giveKey(expr.NewCall("pi", st.At)) // so that there is a group, and a column, whatever decides
	assignments, deciding := slices.Clone(s.Set), []*syntax.Fragment{where}
	for i, a := range assignments {
		if a.Value.Subquery > 0 {
			first := &syntax.Call{Name: syntax.Name{Text: "first", At: a.Value.At}, Args: []syntax.Expr{a.Value.Expr}, Labels: []string{""}}
			deciding, assignments[i].Value = append(deciding, a.Value), &syntax.Fragment{Text: d.give(expr.NewExtra(first, a.Value.At))}
		}
	}
	for _, f := range deciding {
		if f.Expr != nil && isRandom(f.Expr) {
			return nil, st.fail(errs.ErrUnsupported, f.At, "a random value cannot decide together with a subquery")
		}
	}
	q, on := &syntax.Query{Script: st.Script, At: st.At, With: s.With, Body: &d.Select}, []string{"true"}
	columns, err := st.columnsRead(q, target)
	if err != nil {
		return nil, err
	}
	for _, c := range columns {
		on = append(on, d.matchOn(alias, schema.Fields[c]))
	}
	set, err := st.assignments(assignments, alias, schema)
	if err != nil {
		return nil, err
	}
	rows, err := st.query(q)
	if err != nil {
		return nil, err
	}
	m := st.writable(table).Merge(st.reader(rows), strings.Join(on, " AND ")).With(&tarn.MergeOptions{TargetAlias: alias, SourceAlias: subquerySource})
	addClause(m, syntax.Clause{Matched: true, Delete: s.Set == nil}, set)
	change, err := m.Run(st.ctx)
	return changed(table, change, err)
}

// columnsRead asks the engine which columns a query needs of one mention of a table.
func (st *statement) columnsRead(q *syntax.Query, name *syntax.Table) (columns []int, err error) {
	table, err := st.Table(name, st.Script)
	if err != nil {
		return nil, err
	}
	st.sources[name] = &engine.Table{Schema: table.Schema, Plan: func(r engine.Request) (*engine.Scan, error) {
		columns = r.Columns
		return table.Plan(r)
	}}
	_, err = st.prepare(q)
	st.sources[name] = table
	return columns, err
}
