package translate

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

func (s *scope) sortKey(v value, o syntax.Order, at int) string {
	if v = s.sortable(v, at); v.constant != nil {
		v.sql = exact(v)
	}
	return v.sql + []string{" ASC", " DESC"}[one(o.Descending)] + []string{" NULLS LAST", " NULLS FIRST"}[one(o.NullsFirst)]
}

// sortKeys translates the ORDER BY of a window or aggregate.
func (s *scope) sortKeys(order []syntax.Order, at int) (sql string, keys []value) {
	var parts []string
	for _, o := range order {
		if o.Expr == nil {
			s.check(at, errOrderByAll)
		}
		keys = append(keys, s.value(o.Expr))
		parts = append(parts, s.sortKey(keys[len(keys)-1], o, o.Expr.At()))
	}
	if parts == nil {
		return "", nil
	}
	return " ORDER BY " + commas(parts), keys
}

// sortable returns a value that DuckDB sorts as Spark sorts v. Within structs and arrays they put NULL at opposite ends.
func (s *scope) sortable(v value, at int) value {
	if s.checkComparable(v.typ, at); !v.typ.Kind.IsNested() {
		return v
	}
	bytes := types.Of(types.Binary)
	return s.computed("order", at, Function{Result: bytes, Compute: func(b columnar.Batch) (arrow.Array, error) {
		view, keys := columnar.ViewOf(v.typ, b.Columns[0]), columnar.Text{Offsets: make([]int32, 1, b.Rows+1)}
		for row := range b.Rows {
			if keys.Data = appendOrdered(keys.Data, v.typ, view, row); len(keys.Data) > columnar.MaxOffset {
				return nil, columnar.ErrTooLarge
			}
			keys.Offsets = append(keys.Offsets, int32(len(keys.Data)))
		}
		return columnar.FromText(bytes, keys, view.Valid), nil
	}}, v)
}

// appendOrdered appends bytes that sort as the value does.
func appendOrdered(dst []byte, t *types.Type, view *columnar.View, row int) []byte {
	const end, null, present, sign = 0, 1, 2, 1 << 63
	if t.Kind == types.Void || !view.Valid.At(row) {
		return append(dst, null)
	}
	switch dst = append(dst, present); t.Kind {
	case types.Struct:
		for i, f := range t.Fields {
			dst = appendOrdered(dst, f.Type, view.Children[i], row)
		}
		return dst
	case types.Array:
		for i, to := view.Span(row); i < to; i++ {
			dst = appendOrdered(dst, t.Fields[0].Type, view.Children[0], i)
		}
		return append(dst, end)
	}
	switch v := view.Value(row); {
	case t.Kind.IsText():
		return append(append(dst, strings.ReplaceAll(v.Text, "\x00", "\x00\xff")...), end, end)
	case t.Kind == types.Decimal:
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(v.Decimal.HighBits())^sign), v.Decimal.LowBits())
	case math.IsNaN(v.Float):
		return binary.BigEndian.AppendUint64(dst, math.MaxUint64)
	case v.Float < 0:
		return binary.BigEndian.AppendUint64(dst, ^math.Float64bits(v.Float))
	case t.Kind.IsFloat():
		return binary.BigEndian.AppendUint64(dst, math.Float64bits(v.Float)|sign)
	default:
		return binary.BigEndian.AppendUint64(dst, uint64(v.Int)^sign)
	}
}
