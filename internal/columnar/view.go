package columnar

import (
	"cmp"
	"encoding/binary"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// View gives access to an array one value at a time.
type View struct {
	Type     *types.Type
	Valid    Validity
	Children []*View

	ints     []int64
	floats   []float64
	decimals []decimal128.Num
	text     Text
}

// ViewOf prepares an array of type t. It costs a pass over the array, so keep the result.
func ViewOf(t *types.Type, a arrow.Array) *View {
	v := &View{Type: t, Valid: ValidityOf(a)}
	switch {
	case t.Kind == types.Void:
	case t.Kind.IsText():
		v.text = TextOf(a)
	case t.Kind.IsFloat():
		v.floats = Floats(a)
	case t.Kind == types.Decimal:
		v.decimals = Decimals(a)
	case t.Kind.HasRowFields():
		v.Children = Batch{Columns: Children(a)}.View(t).Children
	case t.Kind.IsNested():
		v.text.Offsets = Offsets(a)
		v.Children = Batch{Columns: Children(a)}.View(t).Children
	default:
		v.ints = Ints(a)
	}
	return v
}

// View returns the batch's rows as structs.
func (b Batch) View(schema *types.Type) *View {
	v := &View{Type: schema, Children: make([]*View, len(b.Columns))}
	for i, column := range b.Columns {
		v.Children[i] = ViewOf(schema.Fields[i].Type, column)
	}
	return v
}

// Value returns row i of a type that is not nested. Its text shares the array's memory.
func (v *View) Value(i int) types.Value {
	switch k := v.Type.Kind; {
	case !v.Valid.At(i):
		return types.Value{}
	case k.IsText():
		return types.TextValue(v.text.At(i))
	case k.IsFloat():
		return types.FloatValue(v.floats[i])
	case k == types.Decimal:
		return types.DecimalValue(v.decimals[i])
	}
	return types.IntValue(v.ints[i])
}

// Variant returns the two parts of row i of a variant that is not null.
func (v *View) Variant(i int) (metadata, value string) {
	return v.Children[0].Value(i).Text, v.Children[1].Value(i).Text
}

// Span returns the rows of the children that make up row i of a nested type.
func (v *View) Span(i int) (from, to int) {
	if v.Type.Kind.HasRowFields() {
		return i, i + 1
	}
	return int(v.text.Offsets[i]), int(v.text.Offsets[i+1])
}

// Show returns row i for an error message.
func (v *View) Show(i int) string {
	if !v.Type.Kind.IsNested() || !v.Valid.At(i) {
		return literal.Show(v.Value(i), v.Type)
	}
	const shown = 8
	var parts []string
	for row, end := v.Span(i); row < end && len(parts) < shown; row++ {
		for _, child := range v.Children {
			parts = append(parts, child.Show(row))
		}
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// Sameness says when two floats have the same key.
type Sameness bool

const (
	// Identical tells 0.0 from -0.0.
	Identical Sameness = true
	// SQLEqual does not.
	SQLEqual Sameness = false
)

// AppendKey writes bytes that are equal for two rows exactly when their values
// are the same. NULL is the same as NULL, and NaN as NaN.
func (v *View) AppendKey(dst []byte, i int, same Sameness) []byte {
	if !v.Valid.At(i) {
		return append(dst, 0)
	}
	dst = append(dst, 1)
	switch k := v.Type.Kind; {
	case k.IsText():
		text := v.text.At(i)
		return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
	case k.IsFloat():
		f := v.floats[i]
		if math.IsNaN(f) {
			f = math.NaN()
		} else if f == 0 && same == SQLEqual {
			f = 0
		}
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f))
	case k == types.Decimal:
		return append(dst, Reinterpret[byte](v.decimals[i:i+1])...)
	case !k.IsNested():
		return binary.LittleEndian.AppendUint64(dst, uint64(v.ints[i]))
	}
	from, to := v.Span(i)
	if !v.Type.Kind.HasRowFields() {
		dst = binary.AppendUvarint(dst, uint64(to-from))
	}
	for row := from; row < to; row++ {
		for _, child := range v.Children {
			dst = child.AppendKey(dst, row, same)
		}
	}
	return dst
}

// Equal reports whether Compare would give 0.
func (v *View) Equal(i int, w *View, j int) bool {
	switch {
	case !v.Valid.At(i) || !w.Valid.At(j):
		return v.Valid.At(i) == w.Valid.At(j)
	case v.ints != nil:
		return v.ints[i] == w.ints[j]
	case v.Type.Kind.IsText():
		return v.text.At(i) == w.text.At(j)
	case v.Type.Kind != types.Struct:
		return v.Compare(i, w, j) == 0
	}
	for c, child := range v.Children {
		if !child.Equal(i, w.Children[c], j) {
			return false
		}
	}
	return true
}

// Compare orders row i against row j of a view of the same type, as Spark
// does: field by field or element by element, with NULL first.
func (v *View) Compare(i int, w *View, j int) int {
	if a, b := v.Valid.At(i), w.Valid.At(j); !a || !b {
		return int(types.BoolValue(a).Int - types.BoolValue(b).Int)
	}
	if v.ints != nil {
		return cmp.Compare(v.ints[i], w.ints[j])
	}
	if !v.Type.Kind.IsNested() {
		return types.Compare(v.Type.Kind, v.Value(i), w.Value(j))
	}
	i, iEnd := v.Span(i)
	j, jEnd := w.Span(j)
	for ; i < iEnd && j < jEnd; i, j = i+1, j+1 {
		for c, child := range v.Children {
			if order := child.Compare(i, w.Children[c], j); order != 0 {
				return order
			}
		}
	}
	return (iEnd - i) - (jEnd - j)
}
