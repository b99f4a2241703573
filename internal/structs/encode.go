package structs

import (
	"cmp"
	"encoding"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// encoder appends one Go value.
type encoder func(b *columnar.Builder, v reflect.Value) error

// rowType returns the struct type behind T, which may be a pointer to it.
func rowType[T any]() (reflect.Type, error) {
	t := reflect.TypeFor[T]()
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || isScalar(t) {
		return nil, errs.New(errs.ErrInvalid, "rows must be structs, not %s", t)
	}
	return t, nil
}

// Encode returns structs as a stream of rows.
func Encode[T any](rows iter.Seq[T]) (columnar.Stream, error) {
	goType, err := rowType[T]()
	if err != nil {
		return columnar.Stream{}, err
	}
	schema, err := TypeOf(goType)
	if err != nil {
		return columnar.Stream{}, err
	}
	encode := newEncoder(goType, schema)
	return columnar.Produce(schema, func(emit func(columnar.Batch) error) error {
		b, number := columnar.NewBuilder(schema), 0
		var row T
		holder := reflect.ValueOf(&row).Elem()
		for row = range rows {
			number++
			v := reflect.Indirect(holder)
			if !v.IsValid() {
				return errs.New(errs.ErrInvalid, "row %d is nil", number)
			}
			if err := encode(b, v); err != nil {
				return fmt.Errorf("row %d: %w", number, err)
			}
			if err := b.EmitIfFull(emit); err != nil {
				return err
			}
		}
		return b.Emit(emit)
	}), nil
}

// EncodeValue returns any Go value as an array of one row.
func EncodeValue(value any) (*types.Type, arrow.Array, error) {
	if value == nil {
		return types.Of(types.Void), columnar.Nulls(types.Of(types.Void), 1), nil
	}
	v := reflect.ValueOf(value)
	t, err := TypeOf(v.Type())
	if err != nil {
		return nil, nil, err
	}
	b := columnar.NewBuilder(t)
	if err := newEncoder(v.Type(), t)(b, v); err != nil {
		return nil, nil, err
	}
	array, err := b.Finish()
	return t, array, err
}

func nullIfNil(encode encoder) encoder {
	return func(b *columnar.Builder, v reflect.Value) error {
		if k := v.Kind(); (k == reflect.Pointer || k == reflect.Slice || k == reflect.Map) && v.IsNil() {
			b.AppendNull()
			return nil
		}
		return encode(b, v)
	}
}

// newEncoder needs the type that typeOf gave for goType.
func newEncoder(goType reflect.Type, t *types.Type) encoder {
	switch {
	case goType.Kind() == reflect.Pointer:
		inner := newEncoder(goType.Elem(), t)
		return nullIfNil(func(b *columnar.Builder, v reflect.Value) error { return inner(b, v.Elem()) })
	case isSQLNull(goType):
		inner := newEncoder(goType.Field(0).Type, t)
		return func(b *columnar.Builder, v reflect.Value) error {
			if !v.Field(1).Bool() {
				b.AppendNull()
				return nil
			}
			return inner(b, v.Field(0))
		}
	case t.Kind == types.Struct:
		return structEncoder(goType, t)
	case t.Kind == types.Array:
		return nullIfNil(listEncoder(newEncoder(goType.Elem(), t.Fields[0].Type)))
	case t.Kind == types.Map:
		return nullIfNil(mapEncoder(newEncoder(goType.Key(), t.Fields[0].Type), newEncoder(goType.Elem(), t.Fields[1].Type)))
	}
	convert := scalarEncoder(goType, t)
	return nullIfNil(func(b *columnar.Builder, v reflect.Value) error {
		value, err := convert(v)
		b.Append(value)
		return err
	})
}

func structEncoder(goType reflect.Type, t *types.Type) encoder {
	members, _ := membersOf(goType) // typeOf has had the error
	fields := make([]encoder, len(members))
	for i, m := range members {
		fields[i] = newEncoder(m.typ, t.Fields[i].Type)
	}
	return func(b *columnar.Builder, v reflect.Value) error {
		for i, encode := range fields {
			if err := encode(b.Children[i], v.FieldByIndex(members[i].index)); err != nil {
				return fmt.Errorf("field %s: %w", members[i].name, err)
			}
		}
		b.EndNested()
		return nil
	}
}

func listEncoder(element encoder) encoder {
	return func(b *columnar.Builder, v reflect.Value) error {
		for i := range v.Len() {
			if err := element(b.Children[0], v.Index(i)); err != nil {
				return err
			}
		}
		b.EndNested()
		return nil
	}
}

func mapEncoder(key, value encoder) encoder {
	return func(b *columnar.Builder, v reflect.Value) error {
		// In key order, equal maps are stored alike, and an upsert sees that nothing changed.
		keys := v.MapKeys()
		slices.SortFunc(keys, compareKeys)
		for _, k := range keys {
			entry := v.MapIndex(k)
			if !entry.IsValid() || k.Kind() == reflect.Pointer && k.IsNil() || isSQLNull(k.Type()) && !k.Field(1).Bool() {
				return errs.New(errs.ErrSchema, "a map's key is nil or NaN")
			}
			if err := key(b.Children[0], k); err != nil {
				return err
			}
			if err := value(b.Children[1], entry); err != nil {
				return err
			}
		}
		b.EndNested()
		return nil
	}
}

func compareKeys(a, b reflect.Value) int {
	switch {
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.Kind() == reflect.String:
		return cmp.Compare(a.String(), b.String())
	}
	return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b))
}

func scalarEncoder(goType reflect.Type, t *types.Type) func(reflect.Value) (types.Value, error) {
	switch {
	case goType == timeType:
		return func(v reflect.Value) (types.Value, error) {
			at, _ := reflect.TypeAssert[time.Time](v)
			if year := at.Year(); year < -farthestYear || year > farthestYear {
				return types.Value{}, errs.New(errs.ErrSchema, "the year %d is out of range", year)
			}
			return encodeTime(at, t.Kind), nil
		}
	case isText(goType) || t.Kind == types.Decimal:
		return func(v reflect.Value) (types.Value, error) {
			text, err := textOf(v)
			value, ok := literal.Parse(text, t, time.UTC)
			if err == nil && !ok {
				err = errs.New(errs.ErrSchema, "%s is not a %s", literal.Quote(text), t)
			}
			return value, err
		}
	}
	return func(v reflect.Value) (types.Value, error) {
		switch {
		case v.CanInt():
			return types.IntValue(v.Int()), nil
		case v.CanUint():
			return types.IntValue(int64(v.Uint())), nil
		case v.CanFloat():
			return types.FloatValue(v.Float()), nil
		case t.Kind == types.Boolean:
			return types.BoolValue(v.Bool()), nil
		case t.Kind == types.Binary:
			return types.TextValue(columnar.AsString(v.Bytes())), nil
		}
		return types.TextValue(v.String()), nil
	}
}

// farthestYear is within what 64 bits of microseconds reach.
const farthestYear = 290_000

// encodeTime takes dates and zoneless timestamps from the time's own wall clock.
func encodeTime(at time.Time, k types.Kind) types.Value {
	if k == types.Timestamp {
		return types.IntValue(at.UnixMicro())
	}
	wall := literal.InstantToWall(at.UnixMicro(), at.Location())
	if k == types.Date {
		return types.IntValue(literal.FloorDiv(wall, literal.MicrosPerDay))
	}
	return types.IntValue(wall)
}

func textOf(v reflect.Value) (string, error) {
	switch {
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10), nil
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10), nil
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'g', -1, v.Type().Bits()), nil
	case v.Kind() == reflect.String:
		return v.String(), nil
	}
	pointer := reflect.New(v.Type())
	pointer.Elem().Set(v)
	marshaler, _ := reflect.TypeAssert[encoding.TextMarshaler](pointer)
	text, err := marshaler.MarshalText()
	return string(text), err
}
