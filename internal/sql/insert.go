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
	rows, err := st.insertedRows(s, log.Schema, fixed)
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
	for _, a := range s.Partition {
		i := partition.Index(a.Path[0])
		if i < 0 {
			return fixed, st.fail(errs.ErrSchema, a.At, "%q is no partition column%s", a.Path[0], errs.Suggest(a.Path[0], partition.Names()))
		}
		f := partition.Bare().Fields[i]
		_, value, err := expr.Evaluate(expr.NewCast(a.Value.Expr, f.Type, a.Value.At), st.Script, st.env)
		if err != nil {
			return fixed, err
		}
		fixed.schema.Fields, fixed.values = append(fixed.schema.Fields, types.Column(f.Name, f.Type)), append(fixed.values, value)
	}
	return fixed, nil
}

// insertedRows returns them with the names and types of their columns in the table.
func (st *statement) insertedRows(s *syntax.Insert, table *types.Type, fixed constants) (rows columnar.Stream, err error) {
	names := slices.DeleteFunc(table.Names(), func(name string) bool { return fixed.schema.Index(name) >= 0 })
	if s.Columns != nil {
		names = nil
	}
	for _, name := range s.Columns {
		if _, err := table.Find(name.Text); err != nil {
			return rows, expr.Placed(err, st.Script, name.At)
		}
		names = append(names, name.Text)
	}
	q, destination := s.Query, table.Bare()
	if !s.ByName {
		if q, names, err = st.withDefaults(q, names, table); err != nil {
			return rows, err
		}
		destination = nil
	}
	if rows, err = st.source(q, destination); err != nil {
		return rows, err
	}
	if given := rows.Schema.Names(); s.ByName {
		names = given
	} else if len(given) > len(names) && s.Columns == nil && st.settings[mergesSchemas] {
		names = append(names, given[len(names):]...)
	} else if len(given) != len(names) {
		return rows, st.fail(errs.ErrSchema, q.At, "there are %d values for the %d columns %s; name those that are given, in brackets after the table", len(given), len(names), strings.Join(names, ", "))
	}
	rows, err = st.assigned(rows, names, table, s.ByName, fixed)
	return rows, expr.Placed(err, st.Script, q.At)
}

// assigned names and casts columns. Nested ones that match by name are left to the library.
func (st *statement) assigned(rows columnar.Stream, names []string, table *types.Type, byName bool, fixed constants) (columnar.Stream, error) {
	schema, casts := types.StructOf(), make([]expr.ArrayFunc, len(names))
	for i, name := range names {
		from := rows.Schema.Fields[i].Type
		to := from
		if c := table.Index(name); c >= 0 && (!byName || !from.Contains(types.Struct)) {
			to = table.Fields[c].Type.Bare().AsNullable()
		}
		if schema.Fields = append(schema.Fields, types.Column(name, to)); from.Equal(to) {
			continue
		}
		if casts[i] = expr.Cast(from, to, st.Zone()); casts[i] == nil {
			return rows, errs.New(errs.ErrSchema, "column %q is a %s, which cannot take a %s", name, to, from)
		}
	}
	schema.Fields = append(schema.Fields, fixed.schema.Fields...)
	return rows.Map(schema, func(b columnar.Batch) (_ columnar.Batch, err error) {
		out := columnar.Batch{Rows: b.Rows, Columns: slices.Concat(b.Columns, fixed.values)}
		for i, f := range schema.Fields {
			if i >= len(casts) {
				out.Columns[i], err = columnar.Repeat(f.Type, out.Columns[i], b.Rows)
			} else if casts[i] != nil {
				out.Columns[i], err = casts[i](out.Columns[i], nil)
			}
			if err != nil {
				return out, fmt.Errorf("column %q: %w", f.Name, err)
			}
		}
		return out, nil
	}), schema.CheckNames()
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
