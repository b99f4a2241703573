//go:build cgo

package duckdb

import (
	"cmp"
	"fmt"

	duck "github.com/duckdb/duckdb-go-bindings"

	"github.com/tarn/tarn/internal/sql/translate"
	"github.com/tarn/tarn/internal/types"
)

var twins = map[types.Kind]duck.Type{
	types.Void: duck.TypeInteger, types.Boolean: duck.TypeBoolean, types.Byte: duck.TypeTinyInt, types.Short: duck.TypeSmallInt,
	types.Integer: duck.TypeInteger, types.Long: duck.TypeBigInt, types.Float: duck.TypeFloat, types.Double: duck.TypeDouble,
	types.String: duck.TypeVarchar, types.Binary: duck.TypeBlob, types.Date: duck.TypeDate, types.Timestamp: duck.TypeTimestampTZ, types.TimestampNTZ: duck.TypeTimestamp,
}

// twinOf returns the type that translate.TypeSQL spells. It must be destroyed.
func twinOf(t *types.Type) duck.LogicalType {
	parts, names := make([]duck.LogicalType, len(t.Fields)), make([]string, len(t.Fields))
	for i, f := range t.Fields {
		parts[i], names[i] = twinOf(f.Type), translate.FieldName(f)
		defer duck.DestroyLogicalType(&parts[i])
	}
	switch t.Kind {
	case types.Decimal:
		return duck.CreateDecimalType(uint8(t.Precision), uint8(t.Scale))
	case types.Array:
		return duck.CreateListType(parts[0])
	case types.Map:
		return duck.CreateMapType(parts[0], parts[1])
	case types.Struct, types.Variant:
		return duck.CreateStructType(parts, names)
	}
	return duck.CreateLogicalType(twins[t.Kind])
}

var holders = map[duck.Type]types.Kind{
	duck.TypeSQLNull: types.Void, duck.TypeInteger: types.Integer, duck.TypeUTinyInt: types.Short, duck.TypeUSmallInt: types.Integer, duck.TypeUInteger: types.Long,
	duck.TypeUUID: types.String, duck.TypeEnum: types.String, duck.TypeTimestampS: types.TimestampNTZ, duck.TypeTimestampMS: types.TimestampNTZ,
}

var otherNames = map[duck.Type]string{
	duck.TypeInterval: "INTERVAL", duck.TypeTime: "TIME", duck.TypeTimeTZ: "TIMETZ", duck.TypeTimeNS: "TIME_NS", duck.TypeTimestampNS: "TIMESTAMP_NS",
	duck.TypeBit: "BIT", duck.TypeUnion: "UNION", duck.TypeBigNum: "BIGNUM", duck.TypeVariant: "VARIANT", duck.TypeGeometry: "GEOMETRY",
}

// holderOf returns the type to which a cast loses nothing or fails, or else the name of what has none. It destroys its argument.
func holderOf(t duck.LogicalType) (holder *types.Type, other string) {
	defer duck.DestroyLogicalType(&t)
	part := func(child duck.LogicalType) *types.Type {
		found, name := holderOf(child)
		other = cmp.Or(other, name)
		return found
	}
	switch id := duck.GetTypeId(t); id {
	case duck.TypeDecimal:
		holder = types.DecimalOf(int(duck.DecimalWidth(t)), int(duck.DecimalScale(t)))
	case duck.TypeUBigInt:
		holder = types.Uint64
	case duck.TypeHugeInt, duck.TypeUHugeInt:
		holder = types.DecimalOf(types.MaxPrecision, 0)
	case duck.TypeList:
		holder = types.ArrayOf(part(duck.ListTypeChildType(t)), true)
	case duck.TypeArray:
		holder = types.ArrayOf(part(duck.ArrayTypeChildType(t)), true)
	case duck.TypeMap:
		holder = types.MapOf(part(duck.MapTypeKeyType(t)), part(duck.MapTypeValueType(t)), true)
	case duck.TypeStruct:
		holder = types.StructOf()
		for i := range duck.StructTypeChildCount(t) {
			name := cmp.Or(duck.StructTypeChildName(t, i), fmt.Sprint("col", i+1))
			holder.Fields = append(holder.Fields, types.Column(name, part(duck.StructTypeChildType(t, i))))
		}
	default:
		return primitiveHolder(id)
	}
	if other != "" {
		return nil, other
	}
	return holder, ""
}

func primitiveHolder(id duck.Type) (*types.Type, string) {
	if kind, known := holders[id]; known {
		return types.Of(kind), ""
	}
	for kind, twin := range twins {
		if twin == id {
			return types.Of(kind), ""
		}
	}
	return nil, cmp.Or(otherNames[id], fmt.Sprint("number ", id))
}
