package sql

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/sql/engine"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

// source returns rows that are to be stored. VALUES and whole tables and files need no engine,
// and a file's text is then read as the types of the destination, if one is given.
func (st *statement) source(q *syntax.Query, destination *types.Type) (columnar.Stream, error) {
	table, err := st.direct(q, destination)
	if err != nil {
		return columnar.Stream{}, err
	}
	if table == nil {
		return st.query(q)
	}
	scan, err := table.Plan(engine.Request{Columns: table.Schema.All()})
	if err != nil {
		return columnar.Stream{}, err
	}
	rows := scan.Read(st.ctx, table.Schema.All())
	rows.Schema = table.Schema.Bare()
	return rows, nil
}

// direct returns nil for a query or relation that takes an engine.
func (st *statement) direct(part any, destination *types.Type) (*engine.Table, error) {
	return st.directWithin(nil, part, destination)
}

func (st *statement) directWithin(common []syntax.CommonTable, part any, destination *types.Type) (table *engine.Table, err error) {
	switch part := part.(type) {
	case *syntax.Query:
		if part.OrderBy == nil && part.Limit == nil && part.Offset == nil {
			return st.directWithin(slices.Concat(common, part.With), part.Body, destination)
		}
	case *syntax.Select:
		if part.IsAll() {
			return st.directWithin(common, part.From, destination)
		}
	case *syntax.Derived:
		return st.directWithin(common, part.Query, destination)
	case *syntax.Values:
		return engine.Inline(part, st.Script, st.env)
	case *syntax.Aliased:
		if part.Columns == nil {
			return st.directWithin(common, part.Relation, destination)
		}
		if table, err = st.directWithin(common, part.Relation, nil); table == nil || len(part.Columns) != len(table.Schema.Fields) {
			return nil, err
		}
		table = &engine.Table{Schema: types.StructOf(slices.Clone(table.Schema.Fields)...), Plan: table.Plan}
		for i, name := range part.Columns {
			table.Schema.Fields[i].Name = name.Text
		}
	case *syntax.Table:
		if st.isFile(part) {
			table, err = st.file(part, destination)
			if st.spark != nil { // for when the statement's text is written
				st.sources[part] = table
			}
		} else if part.Kind != syntax.Named || st.View(part.Text) == nil && common == nil {
			table, err = st.Table(part, st.Script)
		}
		err = expr.Placed(err, st.Script, part.At)
	}
	return table, err
}

// reader lends rows to the library for the life of the statement.
func (st *statement) reader(rows columnar.Stream) array.RecordReader {
	r := columnar.NewReader(rows)
	st.closers = append(st.closers, r.Release)
	return r
}
