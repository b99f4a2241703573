package write

import (
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// ErrNewColumn is within the error for an input column that the table lacks.
var ErrNewColumn = errs.New(errs.ErrSchema, "the table has no such column")

// Convert returns rows in another schema. Fields match by name in any letter
// case, at every depth. Those that the input lacks are null, those that the
// target lacks are refused, and so is any value that would change.
func Convert(rows columnar.Stream, target *types.Type, zone *time.Location) (columnar.Stream, error) {
	if err := rows.Schema.CheckNames(); err != nil {
		return columnar.Stream{}, err
	}
	parts, err := planParts(rows.Schema, target, nil, zone)
	if err != nil {
		return columnar.Stream{}, err
	}
	return rows.Map(target, func(b columnar.Batch) (_ columnar.Batch, err error) {
		out := columnar.Batch{Rows: b.Rows, Columns: make([]arrow.Array, len(parts)), Lease: b.Lease}
		for i, part := range parts {
			if part.Source < 0 {
				out.Columns[i] = columnar.Nulls(target.Fields[i].Type, b.Rows)
			} else if out.Columns[i], err = part.Convert(b.Columns[part.Source], nil); err != nil {
				return out, err
			}
		}
		return out, nil
	}), nil
}

func planParts(from, to *types.Type, path []string, zone *time.Location) (_ []expr.Part, err error) {
	for _, f := range from.Fields {
		if to.Index(f.Name) < 0 {
			return nil, fmt.Errorf("the input has the column %s, but %w%s", types.QuotePath(append(path, f.Name)), ErrNewColumn, errs.Suggest(f.Name, to.Names()))
		}
	}
	parts := make([]expr.Part, len(to.Fields))
	for i, f := range to.Fields {
		if parts[i].Source = from.Index(f.Name); parts[i].Source >= 0 {
			if parts[i].Convert, err = planField(from.Fields[parts[i].Source].Type, f.Type, append(slices.Clip(path), f.Name), zone); err != nil {
				return nil, err
			}
		}
	}
	return parts, nil
}

func planField(from, to *types.Type, path []string, zone *time.Location) (expr.ArrayFunc, error) {
	if from.Kind == to.Kind && to.Kind.IsNested() && !from.Equal(to) {
		parts, err := planParts(from, to, path, zone)
		return expr.Rebuild(to, parts), err
	}
	convert := expr.Exact(from, to, zone)
	if convert == nil {
		return nil, errs.New(errs.ErrSchema, "column %s is %s in the input, but must be %s", types.QuotePath(path), from, to)
	}
	return func(a arrow.Array, live columnar.Validity) (arrow.Array, error) {
		converted, err := convert(a, live)
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", types.QuotePath(path), err)
		}
		return converted, nil
	}, nil
}

// Conform returns rows as the table will hold them: in its schema, and with
// empty text in a partition column as NULL, which is all that the log can say.
func Conform(rows columnar.Stream, table *protocol.Definition, zone *time.Location, warn func(string)) (columnar.Stream, error) {
	rows, err := Convert(rows, table.Schema, zone)
	if err != nil {
		return rows, err
	}
	return rows.Map(table.Schema, func(b columnar.Batch) (columnar.Batch, error) {
		for _, c := range table.PartitionColumns {
			column := table.Schema.Fields[c]
			if !column.Type.Kind.IsText() {
				continue
			}
			offsets, valid, changed := columnar.Offsets(b.Columns[c]), columnar.ValidityOf(b.Columns[c]).Filled(b.Rows), false
			for i := range valid {
				if valid[i] && offsets[i] == offsets[i+1] {
					valid[i], changed = false, true
				}
			}
			if changed {
				b.Columns[c] = columnar.WithValidity(column.Type, b.Columns[c], valid)
				warn(fmt.Sprintf("empty text in the partition column %q is stored as NULL, because Delta cannot tell the two apart", column.Name))
			}
		}
		return b, nil
	}), nil
}
