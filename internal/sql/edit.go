package sql

import (
	"cmp"
	"strings"

	"github.com/tarn/tarn"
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
		if !strings.Contains(f.Text[from:to], ")") {
			f.Text = f.Text[:from] + strings.Repeat(" ", to-from) + f.Text[to:]
		}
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
