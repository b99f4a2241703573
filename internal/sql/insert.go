package sql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/inside"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

func (st *statement) insert(s *syntax.Insert) (*Result, error) {
	table, snapshot, err := st.target(s.Table)
	if err != nil {
		return nil, err
	}
	_, log := inside.Snapshot(snapshot)
	fixed, err := st.fixedPartition(s, log.PartitionSchema())
	if err != nil {
		return nil, err
	}
	rows, err := st.insertedRows(s, log.Definition, fixed)
	if err != nil {
		return nil, err
	}
	o := &tarn.WriteOptions{Mode: tarn.Append, Force: true, MergeSchema: st.settings[mergesSchemas]}
	if s.Overwrite || s.ReplaceWhere != nil {
		o.Mode = tarn.Overwrite
	}
	if o.DynamicPartitions = s.Overwrite && st.settings[overwritesDynamically] && len(log.PartitionColumns) > 0; s.ReplaceWhere != nil {
		o.ReplaceWhere, o.Args = s.ReplaceWhere.Text, s.ReplaceWhere.Args
	} else if s.Overwrite && !o.DynamicPartitions {
		var tests []string
		for i, f := range fixed.schema.Fields {
			tests, o.Args = append(tests, fmt.Sprintf("%s <=> CAST(%s\n AS %s)", types.QuoteName(f.Name), s.Partition[i].Value.Text, f.Type)), append(o.Args, s.Partition[i].Value.Args...)
		}
		o.ReplaceWhere = strings.Join(tests, " AND ")
	}
	st.repeatable = true
	change, err := st.writable(table).Write(st.ctx, st.reader(rows), o)
	return changed(table, change, err)
}

// constants are columns that have one value.
type constants struct {
	schema *types.Type
	values []arrow.Array
}

func (st *statement) fixedPartition(s *syntax.Insert, partition *types.Type) (constants, error) {
	fixed := constants{schema: types.StructOf()}
	for _, name := range s.Named {
		if partition.Index(name.Text) < 0 {
			return fixed, st.fail(errs.ErrSchema, name.At, "%q is no partition column%s", name.Text, errs.Suggest(name.Text, partition.Names()))
		}
	}
	for _, a := range s.Partition {
		f := partition.Bare().Fields[partition.Index(a.Path[0])]
		_, value, err := expr.Evaluate(expr.NewCast(a.Value.Expr, f.Type, a.Value.At), st.Script, st.env)
		if err != nil {
			return fixed, err
		}
		fixed.schema.Fields, fixed.values = append(fixed.schema.Fields, types.Column(f.Name, f.Type)), append(fixed.values, value)
	}
	return fixed, nil
}

// insertedRows returns them with the names and types of their columns in the table.
func (st *statement) insertedRows(s *syntax.Insert, definition *protocol.Definition, fixed constants) (rows columnar.Stream, err error) {
	table := definition.Schema
	names := slices.DeleteFunc(table.Names(), func(name string) bool { return fixed.schema.Index(name) >= 0 })
	if s.Columns != nil {
		names = nil
	}
	for _, name := range s.Columns {
		names = append(names, name.Text)
		if _, err := table.FindAll(names); err != nil {
			return rows, expr.Placed(err, st.Script, name.At)
		}
	}
	q, destination := s.Query, table.Bare()
	if !s.ByName {
		if q, names, err = st.withDefaults(q, names, table); err == nil {
			destination, err = st.byPosition(q, names, destination)
		}
	}
	if err == nil {
		rows, err = st.source(q, destination)
	}
	if err != nil {
		return rows, err
	}
	a := assigner{zone: st.Zone(), byName: s.ByName, evolves: st.settings[mergesSchemas]}
	a.widens = a.evolves && strings.EqualFold(definition.Property("delta.enableTypeWidening"), "true")
	switch given := rows.Schema.Names(); {
	case s.ByName:
		names = given
	case len(given) > len(names) && s.Columns == nil && a.evolves:
		names = append(names, given[len(names):]...)
	case len(given) != len(names):
		return rows, st.fail(errs.ErrSchema, q.At, "there are %d values for the %d columns %s; name those that are given, in brackets after the table", len(given), len(names), strings.Join(names, ", "))
	default: // as in Spark, rows that need no cast keep their fields' names
		a.byName = s.Columns == nil && slices.Equal(given, table.Names()) && sameButForOrder(rows.Schema, table)
	}
	rows, err = a.assign(rows, names, table, fixed)
	return rows, expr.Placed(err, st.Script, q.At)
}

// byPosition returns the types of a file's columns, if that is all that a query is, by those that they go to.
func (st *statement) byPosition(q *syntax.Query, names []string, table *types.Type) (*types.Type, error) {
	if _, isValues := q.Body.(*syntax.Values); isValues {
		return nil, nil
	}
	file, err := st.direct(q, nil)
	if file == nil {
		return nil, err
	}
	destination := types.StructOf()
	for i, f := range file.Schema.Fields[:min(len(names), len(file.Schema.Fields))] {
		if to := table.Fields[table.Index(names[i])].Type; !to.Kind.IsNested() {
			destination.Fields = append(destination.Fields, types.Column(f.Name, to))
		}
	}
	return destination, nil
}

func isDefault(e syntax.Expr) bool {
	return len(e.Path()) == 1 && strings.EqualFold(e.Path()[0], "default")
}

// withDefaults takes DEFAULT out of VALUES. A column that has nothing else is left to the table.
func (st *statement) withDefaults(q *syntax.Query, names []string, table *types.Type) (_ *syntax.Query, kept []string, _ error) {
	given, isValues := q.Body.(*syntax.Values)
	if !isValues || len(given.Rows[0]) != len(names) {
		return q, names, nil
	}
	values := &syntax.Values{Rows: make([][]syntax.Expr, len(given.Rows))}
	for c, name := range names {
		isGiven := slices.ContainsFunc(given.Rows, func(row []syntax.Expr) bool { return !isDefault(row[c]) })
		if !isGiven && (kept != nil || c < len(names)-1) {
			continue
		}
		kept = append(kept, name)
		for r, row := range given.Rows {
			cell, err := st.defaultFor(row[c], table.Fields[table.Index(name)])
			if err != nil {
				return nil, nil, err
			}
			values.Rows[r] = append(values.Rows[r], cell)
		}
	}
	q = new(*q)
	q.Body = values
	return q, kept, nil
}

func (st *statement) defaultFor(e syntax.Expr, f types.Field) (syntax.Expr, error) {
	if !isDefault(e) {
		return e, nil
	}
	text, hasDefault := f.Text(protocol.DefaultKey)
	if !hasDefault && protocol.SuppliesValues(f) {
		return nil, st.fail(errs.ErrUnsupported, e.At(), "a generated column takes DEFAULT in all the rows or in none")
	}
	if !hasDefault {
		text = "NULL"
	}
	compiled, err := expr.Compile(text, types.StructOf(), st.env)
	if err != nil {
		return nil, err
	}
	value, err := compiled.Eval(columnar.Batch{Rows: 1})
	if err != nil {
		return nil, err
	}
	return expr.NewConstant(compiled.Type(), value, e.At()), nil
}
