package structs

import (
	"encoding"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/internal/variant"
)

// decoder sets a zero Go value from row i.
type decoder func(view *columnar.View, i int, v reflect.Value) error

// Nulls says what becomes of NULL where the Go type cannot be nil.
type Nulls bool

// The choices.
const (
	NullIsError Nulls = false
	NullIsZero  Nulls = true
)

// Columns returns the names of the columns that T's fields stand for.
func Columns[T any]() ([]string, error) {
	goType, err := rowType[T]()
	if err != nil {
		return nil, err
	}
	members, err := membersOf(goType)
	var names []string
	for _, m := range members {
		names = append(names, m.name)
	}
	return names, err
}

// Decode calls visit with each row as a T. Fields without a column stay zero.
// The values share no memory with the batches.
func Decode[T any](rows columnar.Stream, nulls Nulls, visit func(T) error) error {
	if _, err := rowType[T](); err != nil {
		return err
	}
	decode, err := planner{nulls: nulls}.plan(reflect.TypeFor[T](), rows.Schema, true)
	if err != nil {
		return err
	}
	var row T
	holder := reflect.ValueOf(&row).Elem()
	return rows.Each(func(b columnar.Batch) error {
		view := b.View(rows.Schema)
		for i := range b.Rows {
			holder.SetZero()
			if err := decode(view, i, holder); err != nil {
				return err
			}
			if err := visit(row); err != nil {
				return err
			}
		}
		return nil
	})
}

type planner struct{ nulls Nulls }

// plan returns the decoder for values of t. The top level may have fewer columns than the struct has fields.
func (p planner) plan(goType reflect.Type, t *types.Type, top bool) (decoder, error) {
	present, err := p.planPresent(goType, t, top)
	if err != nil {
		return nil, err
	}
	k := goType.Kind()
	holdsNull := bool(p.nulls) || k == reflect.Pointer || k == reflect.Slice || k == reflect.Map || isSQLNull(goType)
	return func(view *columnar.View, i int, v reflect.Value) error {
		switch {
		case view.Valid.At(i):
			return present(view, i, v)
		case holdsNull:
			return nil
		}
		return errs.New(errs.ErrSchema, "NULL cannot be held in Go's %s; use a pointer", goType)
	}, nil
}

func (p planner) planPresent(goType reflect.Type, t *types.Type, top bool) (decoder, error) {
	switch k := goType.Kind(); {
	case t.Kind == types.Void:
		return nil, nil // never called, since every value is null
	case k == reflect.Pointer:
		inner, err := p.planPresent(goType.Elem(), t, top)
		return func(view *columnar.View, i int, v reflect.Value) error {
			v.Set(reflect.New(goType.Elem()))
			return inner(view, i, v.Elem())
		}, err
	case isSQLNull(goType):
		inner, err := p.planPresent(goType.Field(0).Type, t, top)
		return func(view *columnar.View, i int, v reflect.Value) error {
			v.Field(1).SetBool(true)
			return inner(view, i, v.Field(0))
		}, err
	case t.Kind == types.Variant && (k == reflect.String || isBytes(goType)):
		return decodeVariant, nil
	case t.Kind == types.Struct && k == reflect.Struct && !isScalar(goType):
		return p.planStruct(goType, t, top)
	case t.Kind == types.Array && (k == reflect.Slice || k == reflect.Array):
		return p.planList(goType, t)
	case t.Kind == types.Map && k == reflect.Map:
		return p.planMap(goType, t)
	}
	set := scalarDecoder(goType, t)
	if set == nil {
		return nil, errs.New(errs.ErrSchema, "a %s cannot be read into Go's %s", t, goType)
	}
	return func(view *columnar.View, i int, v reflect.Value) error {
		if value := view.Value(i); !set(value, v) {
			return errs.New(errs.ErrSchema, "%s does not fit Go's %s", literal.Show(value, t), goType)
		}
		return nil
	}, nil
}

// decodeVariant gives a variant's JSON.
func decodeVariant(view *columnar.View, i int, v reflect.Value) error {
	value, err := variant.Open(view.Variant(i))
	if err == nil {
		v.Set(reflect.ValueOf(value.AppendJSON(nil, time.UTC)).Convert(v.Type()))
	}
	return err
}

func (p planner) planStruct(goType reflect.Type, t *types.Type, top bool) (decoder, error) {
	type binding struct {
		member
		column int
		decode decoder
	}
	members, err := membersOf(goType)
	if err != nil {
		return nil, err
	}
	var bindings []binding
	for _, m := range members {
		column, err := t.Find(m.name)
		if err != nil && (top || bool(p.nulls)) {
			continue
		}
		if err != nil {
			return nil, err
		}
		decode, err := p.plan(m.typ, t.Fields[column].Type, false)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", m.name, err)
		}
		bindings = append(bindings, binding{m, column, decode})
	}
	return func(view *columnar.View, i int, v reflect.Value) error {
		for _, b := range bindings {
			if err := b.decode(view.Children[b.column], i, v.FieldByIndex(b.index)); err != nil {
				return fmt.Errorf("column %q: %w", b.name, err)
			}
		}
		return nil
	}, nil
}

func (p planner) planList(goType reflect.Type, t *types.Type) (decoder, error) {
	element, err := p.plan(goType.Elem(), t.Fields[0].Type, false)
	return func(view *columnar.View, i int, v reflect.Value) error {
		from, to := view.Span(i)
		if v.Kind() == reflect.Slice {
			v.Set(reflect.MakeSlice(goType, to-from, to-from))
		} else if v.Len() != to-from {
			return errs.New(errs.ErrSchema, "%d elements do not fit Go's %s", to-from, goType)
		}
		for at := from; at < to; at++ {
			if err := element(view.Children[0], at, v.Index(at-from)); err != nil {
				return err
			}
		}
		return nil
	}, err
}

func (p planner) planMap(goType reflect.Type, t *types.Type) (decoder, error) {
	decodeKey, err := p.plan(goType.Key(), t.Fields[0].Type, false)
	if err != nil {
		return nil, err
	}
	decodeValue, err := p.plan(goType.Elem(), t.Fields[1].Type, false)
	return func(view *columnar.View, i int, v reflect.Value) error {
		from, to := view.Span(i)
		v.Set(reflect.MakeMapWithSize(goType, to-from))
		for at := from; at < to; at++ {
			key, value := reflect.New(goType.Key()).Elem(), reflect.New(goType.Elem()).Elem()
			if err := decodeKey(view.Children[0], at, key); err != nil {
				return err
			}
			if err := decodeValue(view.Children[1], at, value); err != nil {
				return err
			}
			v.SetMapIndex(key, value)
		}
		return nil
	}, err
}

// scalarDecoder returns what stores a value and reports whether it fit, or nil if none could.
func scalarDecoder(goType reflect.Type, t *types.Type) func(types.Value, reflect.Value) bool {
	zero, k := reflect.Zero(goType), t.Kind
	text := func(value types.Value) string {
		if k == types.Decimal {
			return string(literal.AppendDecimal(nil, value.Decimal, t.Scale))
		}
		return strings.Clone(value.Text)
	}
	switch hasText := k.IsText() || k == types.Decimal; {
	case goType == timeType && k.IsTemporal():
		return func(value types.Value, v reflect.Value) bool {
			at := time.UnixMicro(value.Int).UTC()
			if k == types.Date {
				at = literal.DateOf(value.Int)
			}
			v.Set(reflect.ValueOf(at))
			return true
		}
	case hasText && isText(goType) && reflect.PointerTo(goType).Implements(textUnmarshaler):
		return func(value types.Value, v reflect.Value) bool {
			target, _ := reflect.TypeAssert[encoding.TextUnmarshaler](v.Addr())
			return target.UnmarshalText([]byte(text(value))) == nil
		}
	case hasText && goType.Kind() == reflect.String:
		return func(value types.Value, v reflect.Value) bool { v.SetString(text(value)); return true }
	case k.IsText() && isBytes(goType):
		return func(value types.Value, v reflect.Value) bool { v.SetBytes([]byte(value.Text)); return true }
	case k == types.Boolean && goType.Kind() == reflect.Bool:
		return func(value types.Value, v reflect.Value) bool { v.SetBool(value.Int != 0); return true }
	case k.IsNumeric() && zero.CanFloat():
		return func(value types.Value, v reflect.Value) bool { return setFloat(value, t, v) }
	case (k.IsInteger() || k == types.Decimal) && (zero.CanInt() || zero.CanUint()):
		return func(value types.Value, v reflect.Value) bool { return setInteger(value, t, v) }
	}
	return nil
}

func setFloat(value types.Value, t *types.Type, v reflect.Value) bool {
	switch {
	case t.Kind == types.Decimal:
		v.SetFloat(literal.DecimalToFloat(value.Decimal, t.Scale, v.Type().Bits()))
		return true
	case t.Kind.IsInteger():
		v.SetFloat(float64(value.Int))
		return v.Float() < 1<<63 && int64(v.Float()) == value.Int
	}
	v.SetFloat(value.Float)
	return !v.OverflowFloat(value.Float)
}

func setInteger(value types.Value, t *types.Type, v reflect.Value) bool {
	high, low := value.Int>>63, uint64(value.Int)
	if t.Kind == types.Decimal {
		whole, exact, fits := literal.Rescale(value.Decimal, t.Scale, wholeDecimal)
		if high, low = whole.HighBits(), whole.LowBits(); !exact || !fits {
			return false
		}
	}
	if v.CanUint() {
		v.SetUint(low)
		return high == 0 && !v.OverflowUint(low)
	}
	v.SetInt(int64(low))
	return high == int64(low)>>63 && !v.OverflowInt(int64(low))
}

var wholeDecimal = types.DecimalOf(types.MaxPrecision, 0)
