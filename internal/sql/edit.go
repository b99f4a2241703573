package sql

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

var always = &syntax.Fragment{Text: "true"}

func (st *statement) edit(s *syntax.Edit) (*Result, error) {
	table, snapshot, err := st.target(s.Table)
	if err != nil {
		return nil, err
	}
	schema, where := schemaOf(snapshot), cmp.Or(s.Where, always)
	hasSubquery := where.Subquery > 0
	for _, a := range s.Set {
		hasSubquery = hasSubquery || a.Value.Subquery > 0
	}
	if hasSubquery {
		return st.editByMerge(s, table, schema)
	}
	for _, f := range st.Fragments {
		unqualify(f, f.Expr, s.Alias, schema)
	}
	set, err := st.assignments(s.Set, s.Alias, schema)
	if err != nil {
		return nil, err
	}
	if s.Set == nil {
		change, err := table.Delete(st.ctx, where.Text, &tarn.DeleteOptions{Args: where.Args})
		return changed(table, change, err)
	}
	change, err := table.Update(st.ctx, set, &tarn.UpdateOptions{Where: where.Text, Args: where.Args})
	return changed(table, change, err)
}

func isQualified(path []string, alias string, schema *types.Type) bool {
	return len(path) > 1 && strings.EqualFold(path[0], alias) && (schema.Index(path[1]) >= 0 || schema.Index(alias) < 0)
}

// unqualify blanks out the table's alias, which the library does not know.
func unqualify(f *syntax.Fragment, e syntax.Expr, alias string, schema *types.Type) {
	if path := e.Path(); len(path) == 2 && isQualified(path, alias, schema) {
		from, to := e.Args()[0].At()-f.At, e.At()-f.At
		f.Text = f.Text[:from] + strings.Repeat(" ", to-from) + f.Text[to:]
		return
	}
	for _, arg := range e.Args() {
		if !arg.IsLambda() || !arg.Binds(alias) {
			unqualify(f, arg, alias, schema)
		}
	}
}

// assignments checks their columns against a schema, unless that may grow and so is nil.
func (st *statement) assignments(all []syntax.Assignment, alias string, schema *types.Type) (set []tarn.Assignment, _ error) {
	for _, a := range all {
		path := a.Path
		if schema != nil {
			if isQualified(path, alias, schema) {
				path = path[1:]
			}
			if _, err := schema.Along(path); err != nil {
				return nil, expr.Placed(err, st.Script, a.At)
			}
		}
		set = append(set, tarn.Set(types.QuotePath(path), a.Value.Text, a.Value.Args...))
	}
	return set, nil
}

// editByMerge has the engine find the distinct values of the columns that decide, with what the subqueries give for them, and merges those.
func (st *statement) editByMerge(s *syntax.Edit, table *tarn.Table, schema *types.Type) (*Result, error) {
	const source = "the subqueries"
	alias, block, on := cmp.Or(s.Alias, "the table"), &syntax.Select{Distinct: true}, []string{"true"}
	block.From = &syntax.Aliased{Relation: s.Table, Name: syntax.Name{Text: alias}}
	give := func(e syntax.Expr) (reference string) {
		name := fmt.Sprint("value ", len(block.Items), " of ", source)
		block.Items = append(block.Items, syntax.Item{Expr: e, Aliases: []syntax.Name{{Text: name}}})
		return types.QuotePath([]string{source, name})
	}
	var deciding []*syntax.Fragment
	if give(expr.NewCall("pi", st.At)); s.Where != nil { // so that there is a column, whatever decides
		block.Where, deciding = s.Where.Expr, append(deciding, s.Where)
	}
	assignments := slices.Clone(s.Set)
	for i, a := range assignments {
		if a.Value.Subquery > 0 {
			deciding, assignments[i].Value = append(deciding, a.Value), &syntax.Fragment{Text: give(a.Value.Expr)}
		}
	}
	for _, f := range deciding {
		if f.Mentions("rand", "random", "uuid") {
			return nil, st.fail(errs.ErrUnsupported, f.At, "a random value cannot decide together with a subquery")
		}
	}
	for _, f := range schema.Fields {
		if slices.ContainsFunc(deciding, func(d *syntax.Fragment) bool { return d.Mentions(f.Name) }) {
			on = append(on, types.QuotePath([]string{alias, f.Name})+" <=> "+give(expr.NewField(expr.NewName(alias, st.At), f.Name, st.At)))
		}
	}
	set, err := st.assignments(assignments, alias, schema)
	if err != nil {
		return nil, err
	}
	rows, err := st.query(&syntax.Query{Script: st.Script, At: st.At, With: s.With, Body: block})
	if err != nil {
		return nil, err
	}
	m := st.writable(table).Merge(st.reader(rows), strings.Join(on, " AND ")).With(&tarn.MergeOptions{TargetAlias: alias, SourceAlias: source})
	if s.Set == nil {
		m.WhenMatchedDelete("")
	} else {
		m.WhenMatchedUpdate("", set)
	}
	change, err := m.Run(st.ctx)
	return changed(table, change, err)
}

func (st *statement) merge(s *syntax.Merge) (*Result, error) {
	table, snapshot, err := st.target(s.Table)
	if err != nil {
		return nil, err
	}
	schema, evolves := schemaOf(snapshot), s.Evolve || st.settings[mergesSchemas]
	rows, err := st.source(s.Source, schema.Bare())
	if err != nil {
		return nil, err
	}
	m := st.writable(table).Merge(st.reader(rows), s.On.Text, s.On.Args...).With(&tarn.MergeOptions{TargetAlias: s.Alias, SourceAlias: s.SourceAlias, MergeSchema: evolves})
	if evolves {
		schema = nil
	}
	for _, c := range s.Clauses {
		set, err := st.assignments(c.Set, s.Alias, schema)
		if err != nil {
			return nil, err
		}
		addClause(m, c, set)
	}
	change, err := m.Run(st.ctx)
	return changed(table, change, err)
}

func addClause(m *tarn.MergeBuilder, c syntax.Clause, set []tarn.Assignment) {
	switch when := cmp.Or(c.Condition, &syntax.Fragment{}); {
	case c.BySource && c.Delete:
		m.WhenNotMatchedBySourceDelete(when.Text, when.Args...)
	case c.BySource:
		m.WhenNotMatchedBySourceUpdate(when.Text, set, when.Args...)
	case c.Delete:
		m.WhenMatchedDelete(when.Text, when.Args...)
	case c.Matched && set == nil:
		m.WhenMatchedUpdateAll(when.Text, when.Args...)
	case c.Matched:
		m.WhenMatchedUpdate(when.Text, set, when.Args...)
	case set == nil:
		m.WhenNotMatchedInsertAll(when.Text, when.Args...)
	default:
		m.WhenNotMatchedInsert(when.Text, set, when.Args...)
	}
}
