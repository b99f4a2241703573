package types

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/errs"
)

var arrowPrimitives = [...]arrow.DataType{
	Void: arrow.Null, Boolean: arrow.FixedWidthTypes.Boolean,
	Byte: arrow.PrimitiveTypes.Int8, Short: arrow.PrimitiveTypes.Int16,
	Integer: arrow.PrimitiveTypes.Int32, Long: arrow.PrimitiveTypes.Int64,
	Float: arrow.PrimitiveTypes.Float32, Double: arrow.PrimitiveTypes.Float64,
	String: arrow.BinaryTypes.String, Binary: arrow.BinaryTypes.Binary,
	Date:         arrow.FixedWidthTypes.Date32,
	Timestamp:    &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"},
	TimestampNTZ: &arrow.TimestampType{Unit: arrow.Microsecond},
}

// Arrow returns the one Arrow type in which Tarn holds values of t.
func (t *Type) Arrow() arrow.DataType {
	switch t.Kind {
	case Decimal:
		return &arrow.Decimal128Type{Precision: int32(t.Precision), Scale: int32(t.Scale)}
	case Struct, Variant:
		return arrow.StructOf(t.arrowFields()...)
	case Array:
		return arrow.ListOfField(t.arrowFields()[0])
	case Map:
		fields := t.arrowFields()
		return arrow.MapOfFields(fields[0], fields[1])
	default:
		return arrowPrimitives[t.Kind]
	}
}

// ArrowSchema returns the Arrow form of a schema.
func (t *Type) ArrowSchema() *arrow.Schema { return arrow.NewSchema(t.arrowFields(), nil) }

func (t *Type) arrowFields() []arrow.Field {
	fields := make([]arrow.Field, len(t.Fields))
	for i, f := range t.Fields {
		fields[i] = arrow.Field{Name: f.Name, Type: f.Type.Arrow(), Nullable: f.Nullable}
		if f.Type.Kind == Variant {
			fields[i].Metadata = variantMark
		}
	}
	return fields
}

const (
	extensionKey     = "ARROW:extension:name"
	variantExtension = "arrow.parquet.variant"
)

// variantMark makes a struct field Arrow's canonical variant type.
var variantMark = arrow.NewMetadata([]string{extensionKey, "ARROW:extension:metadata"}, []string{variantExtension, ""})

// fromArrowField is FromArrow, but sees the metadata that marks a variant.
func fromArrowField(f arrow.Field) (*Type, error) {
	name, _ := f.Metadata.GetValue(extensionKey)
	if extension, ok := f.Type.(arrow.ExtensionType); ok {
		name = extension.ExtensionName()
	}
	t, err := FromArrow(f.Type)
	if err != nil || name != variantExtension && name != "parquet.variant" {
		return t, err
	}
	isBinary := func(name string) bool { i := t.Index(name); return i >= 0 && t.Fields[i].Type.Kind == Binary }
	if t.Kind != Struct || len(t.Fields) != 2 || !isBinary("metadata") || !isBinary("value") {
		return nil, errs.New(errs.ErrUnsupported, "an Arrow variant must be a struct of just metadata and value, not %s; unshred it first", t)
	}
	return Of(Variant), nil
}

// FromArrowSchema returns the schema that holds an Arrow schema's values without loss.
func FromArrowSchema(schema *arrow.Schema) (*Type, error) { return structFromArrow(schema.Fields()) }

func structFromArrow(fields []arrow.Field) (*Type, error) {
	out := make([]Field, len(fields))
	for i, f := range fields {
		t, err := fromArrowField(f)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", f.Name, err)
		}
		out[i] = Field{Name: f.Name, Type: t, Nullable: f.Nullable}
	}
	return StructOf(out...), nil
}

var kindsOfArrow = map[arrow.Type]Kind{
	arrow.NULL: Void, arrow.BOOL: Boolean,
	arrow.INT8: Byte, arrow.INT16: Short, arrow.INT32: Integer, arrow.INT64: Long,
	arrow.UINT8: Short, arrow.UINT16: Integer, arrow.UINT32: Long,
	arrow.FLOAT16: Float, arrow.FLOAT32: Float, arrow.FLOAT64: Double,
	arrow.STRING: String, arrow.LARGE_STRING: String, arrow.STRING_VIEW: String,
	arrow.BINARY: Binary, arrow.LARGE_BINARY: Binary, arrow.BINARY_VIEW: Binary, arrow.FIXED_SIZE_BINARY: Binary,
	arrow.DATE32: Date, arrow.DATE64: Date,
}

// Uint64 is the type that holds every unsigned 64-bit integer.
var Uint64 = DecimalOf(20, 0)

// FromArrow returns the type that holds an Arrow type's values without loss.
func FromArrow(dt arrow.DataType) (*Type, error) {
	if k, ok := kindsOfArrow[dt.ID()]; ok {
		return Of(k), nil
	}
	switch dt := dt.(type) {
	case *arrow.Uint64Type:
		return Uint64, nil
	case *arrow.TimestampType:
		if dt.TimeZone == "" {
			return Of(TimestampNTZ), nil
		}
		return Of(Timestamp), nil
	case arrow.DecimalType:
		return NewDecimal(int(dt.GetPrecision()), int(dt.GetScale()))
	case *arrow.DictionaryType:
		return FromArrow(dt.ValueType)
	case arrow.ExtensionType:
		return FromArrow(dt.StorageType())
	case *arrow.StructType:
		return structFromArrow(dt.Fields())
	case *arrow.MapType:
		entry, err := structFromArrow([]arrow.Field{dt.KeyField(), dt.ItemField()})
		if err != nil {
			return nil, err
		}
		return MapOf(entry.Fields[0].Type, entry.Fields[1].Type, entry.Fields[1].Nullable), nil
	case arrow.ListLikeType:
		element, err := fromArrowField(dt.ElemField())
		if err != nil {
			return nil, err
		}
		return ArrayOf(element, dt.ElemField().Nullable), nil
	}
	return nil, errs.New(errs.ErrUnsupported, "Delta has no type for Arrow's %s; convert the column first", dt)
}
