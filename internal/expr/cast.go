package expr

import (
	"fmt"
	"math"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// ArrayFunc converts an array. Only live rows may fail, and the others may come out as anything.
type ArrayFunc func(a arrow.Array, live columnar.Validity) (arrow.Array, error)

func (b *binder) cast(arg *node, to *types.Type, nullOnFailure bool) (*node, error) {
	if arg.typ.Equal(to) {
		return arg, nil
	}
	convert := arrayCast(arg.typ, to, b.env.Zone, nullOnFailure)
	if convert == nil {
		return nil, fmt.Errorf("a %s cannot be cast to %s", arg.typ, to)
	}
	n := strict(to, []*node{arg}, func(o operands) (arrow.Array, error) {
		result, err := convert(o.args[0], o.live)
		if err != nil {
			return nil, err
		}
		return result, o.spendOn(to, result)
	})
	if !nullOnFailure && keepsOrder(arg.typ.Kind, to.Kind, b.env.Zone) {
		n.marked(opMonotone, func(n *node) { n.apply = valueCast(arg.typ, to, b.env.Zone) })
	}
	return n, nil
}

// keepsOrder reports whether a cast never swaps two values nor makes one NULL.
func keepsOrder(from, to types.Kind, zone *time.Location) bool {
	if from.IsTemporal() && to.IsTemporal() {
		return zone == nil || zone == time.UTC || from == types.Date // clocks go back in autumn
	}
	return from.IsNumeric() && to.IsNumeric() && (!from.IsFloat() || to.IsFloat())
}

// arrayCast returns nil if Spark has no such cast.
func arrayCast(from, to *types.Type, zone *time.Location, nullOnFailure bool) ArrayFunc {
	if convert := widening(from, to); convert != nil {
		return convert
	}
	switch {
	case from.Kind == types.Variant || to.Kind == types.Variant:
		return variantCast(from, to, zone, nullOnFailure)
	case from.Kind.IsContainer() && to.Kind == types.String && !from.Contains(types.Variant):
		return eachCell(from, to, func(c cell, out *columnar.Builder) error {
			out.Append(types.TextValue(columnar.AsString(appendText(nil, c, zone))))
			return nil
		})
	case from.Kind.IsContainer() || to.Kind.IsContainer():
		return nestedCast(from, to, zone, nullOnFailure)
	}
	convert := valueCast(from, to, zone)
	if convert == nil {
		return nil
	}
	return eachValue(from, to, func(v types.Value) (types.Value, error) {
		result, err := convert(v)
		if err != nil && nullOnFailure {
			return types.Value{}, nil
		}
		if err != nil {
			return result, errs.New(errs.ErrInvalid, "the %s %s cannot be cast to %s", from, literal.Show(v, from), to)
		}
		return result, nil
	})
}

// widening returns the conversions that can neither fail nor lose anything, or nil.
func widening(from, to *types.Type) ArrayFunc {
	var convert func(arrow.Array) arrow.Array
	switch {
	case from.Equal(to):
		convert = func(a arrow.Array) arrow.Array { return a }
	case from.Kind == types.Void:
		convert = func(a arrow.Array) arrow.Array { return columnar.Nulls(to, a.Len()) }
	case from.Kind.IsInteger() && to.Kind.IsInteger() && from.Kind < to.Kind:
		convert = func(a arrow.Array) arrow.Array {
			return columnar.FromInts(to, columnar.Ints(a), columnar.ValidityOf(a))
		}
	case from.Kind == types.Float && to.Kind == types.Double:
		convert = func(a arrow.Array) arrow.Array {
			return columnar.FromFloats(to, columnar.Floats(a), columnar.ValidityOf(a))
		}
	case from.Kind == types.Decimal && to.Kind == types.Decimal && from.Scale == to.Scale && from.Precision < to.Precision:
		convert = func(a arrow.Array) arrow.Array { return columnar.WithValidity(to, a, columnar.ValidityOf(a)) }
	default:
		return nil
	}
	return func(a arrow.Array, _ columnar.Validity) (arrow.Array, error) { return convert(a), nil }
}

func eachValue(from, to *types.Type, convert valueFunc) ArrayFunc {
	return func(a arrow.Array, live columnar.Validity) (arrow.Array, error) {
		view, out := columnar.ViewOf(from, a), columnar.NewBuilder(to)
		live = live.And(view.Valid)
		for i := range a.Len() {
			if !live.At(i) {
				out.AppendNull()
				continue
			}
			v, err := convert(view.Value(i))
			if err != nil {
				return nil, err
			}
			out.Append(v)
		}
		return out.Finish()
	}
}

func eachCell(from, to *types.Type, convert func(cell, *columnar.Builder) error) ArrayFunc {
	return func(a arrow.Array, live columnar.Validity) (arrow.Array, error) {
		view, out := columnar.ViewOf(from, a), columnar.NewBuilder(to)
		for i := range a.Len() {
			if !live.At(i) || !view.Valid.At(i) {
				out.AppendNull()
			} else if err := convert(cell{view, i}, out); err != nil {
				return nil, err
			}
		}
		return out.Finish()
	}
}

// nestedCast converts fields by position.
func nestedCast(from, to *types.Type, zone *time.Location, nullOnFailure bool) ArrayFunc {
	if from.Kind != to.Kind || len(from.Fields) != len(to.Fields) {
		return nil
	}
	parts := make([]Part, len(to.Fields))
	for i, f := range to.Fields {
		if parts[i] = (Part{i, arrayCast(from.Fields[i].Type, f.Type, zone, nullOnFailure && f.Nullable)}); parts[i].Convert == nil {
			return nil
		}
	}
	return Rebuild(to, parts)
}

// Part says where one field of a rebuilt value comes from.
type Part struct {
	Source  int // a field of the original, or -1 for nulls
	Convert ArrayFunc
}

// Rebuild returns the conversion of a nested array that converts each of its parts.
func Rebuild(to *types.Type, parts []Part) ArrayFunc {
	return func(a arrow.Array, live columnar.Validity) (_ arrow.Array, err error) {
		valid := columnar.ValidityOf(a)
		children, offsets, live := columnar.Inside(a, live.And(valid))
		length := a.Len()
		if offsets != nil {
			length = int(offsets[length])
		}
		converted := make([]arrow.Array, len(parts))
		for i, part := range parts {
			partLive := live
			if to.Kind == types.Map && i == 0 {
				partLive = nil // a key may never come out null
			}
			if part.Source < 0 {
				converted[i] = columnar.Nulls(to.Fields[i].Type, length)
			} else if converted[i], err = part.Convert(children[part.Source], partLive); err != nil {
				return nil, err
			}
		}
		if to.Kind == types.Map && columnar.NullCount(converted[0]) > 0 {
			return nil, errs.New(errs.ErrInvalid, "a map's key cannot be NULL")
		}
		return columnar.FromChildren(to, a.Len(), offsets, converted, valid), nil
	}
}

// Exact returns the conversion between two types that are not nested which
// fails on any value that it would change. It is nil for types of different
// families, such as text and numbers.
func Exact(from, to *types.Type, zone *time.Location) ArrayFunc {
	if convert := widening(from, to); convert != nil {
		return convert
	}
	if a, b := from.Kind, to.Kind; (!a.IsNumeric() || !b.IsNumeric()) && (!a.IsTemporal() || !b.IsTemporal()) {
		return nil
	}
	there, back := valueCast(from, to, zone), valueCast(to, from, zone)
	return eachValue(from, to, func(v types.Value) (types.Value, error) {
		result, err := there(v)
		// Java casts the double 2^63 to the greatest long, which would hide that loss.
		if saturated := math.Abs(result.Float) >= 1<<63 && from.Kind.IsInteger() && v.Int != math.MinInt64 || v.Float >= 1<<63 && to.Kind.IsInteger(); err == nil && result.Valid && !saturated {
			if again, err := back(result); err == nil && again.Valid && types.Compare(from.Kind, again, v) == 0 {
				return result, nil
			}
		}
		return result, errs.New(errs.ErrSchema, "the %s %s cannot be stored as %s without loss", from, literal.Show(v, from), to)
	})
}
