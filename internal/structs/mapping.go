// Package structs converts between Go values and Arrow arrays.
package structs

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

var (
	timeType        = reflect.TypeFor[time.Time]()
	textMarshaler   = reflect.TypeFor[encoding.TextMarshaler]()
	textUnmarshaler = reflect.TypeFor[encoding.TextUnmarshaler]()
)

// member is a struct field that stands for a column.
type member struct {
	name     string
	index    []int
	typ      reflect.Type
	declared string // the column type that its tag asks for
}

// membersOf lists a struct's exported fields, with those of embedded structs in their place.
func membersOf(t reflect.Type) ([]member, error) {
	var members []member
	for f := range t.Fields() {
		tag, tagged := f.Tag.Lookup("tarn")
		name, declared, _ := strings.Cut(tag, ",")
		if name == "" {
			name, _, _ = strings.Cut(f.Tag.Get("json"), ",")
			if name == "-" && tagged {
				name = ""
			}
		}
		switch {
		case name == "-":
		case f.Anonymous && name == "" && f.Type.Kind() == reflect.Struct && !isScalar(f.Type):
			embedded, err := membersOf(f.Type)
			if err != nil {
				return nil, err
			}
			for _, inner := range embedded {
				inner.index = slices.Concat(f.Index, inner.index)
				members = append(members, inner)
			}
		case f.Anonymous && name == "" && f.Type.Kind() == reflect.Pointer && !isScalar(f.Type.Elem()):
			return nil, errs.New(errs.ErrUnsupported, "%s embeds the pointer %s; embed the struct itself, or give it a name in a tag", t, f.Type)
		case f.IsExported():
			if name == "" {
				name = f.Name
			}
			members = append(members, member{name, f.Index, f.Type, strings.ToLower(strings.ReplaceAll(declared, " ", ""))})
		}
	}
	return members, nil
}

// isSQLNull recognises database/sql's NullString, Null[T] and their like.
func isSQLNull(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.PkgPath() == "database/sql" && t.NumField() == 2 && t.Field(1).Name == "Valid"
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

// isText recognises types such as UUIDs and decimals, which know their own text.
func isText(t reflect.Type) bool {
	k := t.Kind()
	marshals := func(t reflect.Type) bool {
		return t.Implements(textMarshaler) || reflect.PointerTo(t).Implements(textMarshaler)
	}
	if k == reflect.Struct && t.NumField() > 1 {
		for f := range t.Fields() {
			if f.Anonymous && marshals(f.Type) {
				return false // the method may be that field's, and know nothing of the others
			}
		}
	}
	return (k == reflect.Struct || k == reflect.Array || k == reflect.Slice) && t != timeType && marshals(t)
}

func isScalar(t reflect.Type) bool { return t == timeType || isText(t) || isSQLNull(t) }

var kindsOfGo = map[reflect.Kind]types.Kind{
	reflect.Bool: types.Boolean, reflect.Int8: types.Byte, reflect.Int16: types.Short, reflect.Int32: types.Integer,
	reflect.Int64: types.Long, reflect.Int: types.Long, reflect.Uint8: types.Short, reflect.Uint16: types.Integer,
	reflect.Uint32: types.Long, reflect.Float32: types.Float, reflect.Float64: types.Double, reflect.String: types.String,
}

// TypeOf returns the Delta type of a Go type. Everything in it is nullable.
func TypeOf(t reflect.Type) (*types.Type, error) { return typeOf(t, "", 0) }

func typeOf(t reflect.Type, declared string, depth int) (*types.Type, error) {
	if depth > types.MaxDepth {
		return nil, errRecursive
	}
	switch k := t.Kind(); {
	case k == reflect.Pointer:
		return typeOf(t.Elem(), declared, depth+1)
	case isSQLNull(t):
		return typeOf(t.Field(0).Type, declared, depth+1)
	case isScalar(t), isBytes(t):
	case k == reflect.Slice, k == reflect.Array:
		element, err := typeOf(t.Elem(), declared, depth+1)
		return types.ArrayOf(element, true), err
	case k == reflect.Map:
		key, err := typeOf(t.Key(), "", depth+1)
		if err != nil {
			return nil, err
		}
		value, err := typeOf(t.Elem(), declared, depth+1)
		return types.MapOf(key, value, true), err
	case k == reflect.Struct && declared == "":
		return structType(t, depth)
	}
	return scalarType(t, declared)
}

var errRecursive = errs.New(errs.ErrUnsupported, "the Go type contains itself, or nests more than %d deep", types.MaxDepth)

func structType(t reflect.Type, depth int) (*types.Type, error) {
	members, err := membersOf(t)
	if err != nil {
		return nil, err
	}
	var fields []types.Field
	for _, m := range members {
		field, err := typeOf(m.typ, m.declared, depth+1)
		if err == errRecursive { //nolint:errorlint // a path a hundred fields long would bury the message
			return nil, err
		}
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", m.name, err)
		}
		fields = append(fields, types.Column(m.name, field))
	}
	if len(fields) == 0 {
		return nil, errs.New(errs.ErrUnsupported, "the Go type %s has no exported fields", t)
	}
	return types.StructOf(fields...), nil
}

func scalarType(t reflect.Type, declared string) (*types.Type, error) {
	kind, plain := kindsOfGo[t.Kind()]
	var precision, scale int
	_, notDecimal := fmt.Sscanf(declared, "decimal(%d,%d)", &precision, &scale)
	switch {
	case t == timeType && (declared == "" || declared == "timestamp"):
		return types.Of(types.Timestamp), nil
	case t == timeType && declared == "timestamp_ntz":
		return types.Of(types.TimestampNTZ), nil
	case t == timeType && declared == "date":
		return types.Of(types.Date), nil
	case notDecimal == nil && (isText(t) || kind == types.String || kind.IsNumeric()):
		return types.NewDecimal(precision, scale)
	case declared != "":
		return nil, errs.New(errs.ErrInvalid, "a %s cannot be tagged %q; a time.Time takes date or timestamp_ntz, and a string or number takes decimal(p,s)", t, declared)
	case isText(t):
		return types.Of(types.String), nil
	case isBytes(t):
		return types.Of(types.Binary), nil
	case t.Kind() == reflect.Uint, t.Kind() == reflect.Uint64:
		return types.Uint64, nil
	case plain:
		return types.Of(kind), nil
	}
	return nil, errs.New(errs.ErrUnsupported, "Delta has no type for Go's %s", t)
}
