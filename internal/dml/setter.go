package dml

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/types"
)

// setter gives a column or field its new values.
type setter struct {
	typ *types.Type
	// value replaces the old ones, unless it is nil. Then fields has a setter or nil for each field of a struct.
	value  *expr.Expr
	fields []*setter
	// given, if set, is the type that value was made from. The fields that it lacks stay as they are.
	given *types.Type
}

// keepsSome reports whether the old values matter. A nil setter keeps them whole.
func (s *setter) keepsSome() bool {
	return s == nil || s.value == nil || s.given != nil && types.LacksFields(s.given, s.typ)
}

// columns returns those that its expressions read.
func (s *setter) columns() (columns []int) {
	if s == nil {
		return nil
	}
	for _, field := range s.fields {
		columns = append(columns, field.columns()...)
	}
	return append(columns, s.value.Columns()...)
}

// eval returns the new values. The old ones are nil for new rows.
func (s *setter) eval(rows columnar.Batch, old arrow.Array) (_ arrow.Array, err error) {
	if s == nil {
		return old, nil
	}
	if s.value != nil {
		values, err := s.value.Eval(rows)
		if err != nil || old == nil || s.given == nil {
			return values, err
		}
		return overlay(s.typ, s.given, values, old), nil
	}
	if old == nil {
		old = columnar.Nulls(s.typ, rows.Rows)
	}
	children := make([]arrow.Array, len(s.fields))
	for i, field := range s.fields {
		if children[i], err = field.eval(rows, columnar.Field(s.typ, old, i)); err != nil {
			return nil, err
		}
	}
	return columnar.FromChildren(s.typ, rows.Rows, nil, children, nil), nil
}

// overlay returns values with the old ones of the fields that were not given. So, as
// in Spark, a struct that has such a field becomes NULL only if it was already.
func overlay(t, given *types.Type, values, old arrow.Array) arrow.Array {
	if !types.LacksFields(given, t) {
		return values
	}
	children := make([]arrow.Array, len(t.Fields))
	for i, f := range t.Fields {
		if children[i] = columnar.Field(t, old, i); given.Index(f.Name) >= 0 {
			children[i] = overlay(f.Type, given.Fields[given.Index(f.Name)].Type, columnar.Field(t, values, i), children[i])
		}
	}
	valid, before := columnar.ValidityOf(values), columnar.ValidityOf(old)
	for row := range valid {
		valid[row] = valid[row] || before.At(row)
	}
	return columnar.FromChildren(t, values.Len(), nil, children, valid)
}
