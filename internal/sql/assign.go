package sql

import (
	"fmt"
	"slices"
	"time"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/types"
)

// assigner casts rows to a table's columns.
type assigner struct {
	zone *time.Location
	// byName matches the fields of structs so. The others keep the fields and the wider types that the table is to take on.
	byName, evolves, widens bool
}

func sameButForOrder(a, b *types.Type) bool {
	return a.Kind == b.Kind && a.Precision == b.Precision && a.Scale == b.Scale && len(a.Fields) == len(b.Fields) &&
		!slices.ContainsFunc(b.Fields, func(f types.Field) bool {
			i := a.Index(f.Name)
			return i < 0 || !sameButForOrder(a.Fields[i].Type, f.Type)
		})
}

// target returns the type to cast to. It has the given fields in their order, for the library to match by name.
func (a assigner) target(from, to *types.Type) *types.Type {
	switch {
	case !from.Kind.IsContainer() && a.widens && to.Kind != types.Void && to.WidensTo(from):
		return from
	case !from.Kind.IsContainer() || from.Kind != to.Kind:
		return to
	case !a.byName && (len(from.Fields) < len(to.Fields) || len(from.Fields) > len(to.Fields) && !a.evolves):
		return to
	}
	fields := slices.Clone(from.Fields)
	for i, f := range fields {
		j := i
		if a.byName {
			j = to.Index(f.Name)
		}
		if j >= 0 && j < len(to.Fields) {
			fields[i].Name, fields[i].Type = to.Fields[j].Name, a.target(f.Type, to.Fields[j].Type)
		}
	}
	return &types.Type{Kind: from.Kind, Fields: fields}
}

func (a assigner) assign(rows columnar.Stream, names []string, table *types.Type, fixed constants) (columnar.Stream, error) {
	schema, casts := types.StructOf(), make([]expr.ArrayFunc, len(names))
	for i, name := range names {
		from := rows.Schema.Fields[i].Type
		to := from
		if c := table.Index(name); c >= 0 {
			to = a.target(from, table.Fields[c].Type.Bare()).AsNullable()
		}
		if schema.Fields = append(schema.Fields, types.Column(name, to)); from.Equal(to) {
			continue
		}
		if casts[i] = expr.Cast(from, to, a.zone); casts[i] == nil {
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
