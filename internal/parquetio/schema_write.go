package parquetio

import (
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// Layout is how rows of one schema are stored. It is safe for concurrent use.
type Layout struct {
	codec    format.CompressionCodec
	elements []format.SchemaElement
	leaves   []leafLayout
	variants []int // positions among the elements
}

// leafLayout is the way from a top-level column down to one leaf.
type leafLayout struct {
	*node
	steps []step
}

// step is one field on that way.
type step struct {
	types.Field
	index int // among its parent's fields
}

func (l *leafLayout) typ() *types.Type { return l.steps[len(l.steps)-1].Type }

// NewLayout prepares to write a schema with the named compression.
func NewLayout(schema *types.Type, codec string) (*Layout, error) {
	l := &Layout{}
	var ok bool
	if l.codec, ok = codecsByName[codec]; !ok {
		return nil, errs.New(errs.ErrUnsupported, "Tarn cannot write the compression %q", codec)
	}
	if err := l.addGroup(format.SchemaElement{Name: "schema"}, schema, nil); err != nil {
		return nil, err
	}
	_, nodes, err := parseSchema(l.elements)
	if err != nil {
		return nil, err
	}
	for i, n := range nodes {
		l.leaves[i].node = n
	}
	return l, nil
}

// AnnotateVariants marks variants as such, for a file that has no table to say so.
// Readers from before that annotation fail on it. Call it before any other use.
func (l *Layout) AnnotateVariants() {
	for _, at := range l.variants {
		l.elements[at].LogicalType.Value = &format.VariantType{SpecificationVersion: 1}
	}
}

func (l *Layout) addGroup(group format.SchemaElement, t *types.Type, parent []step) error {
	at := len(l.elements)
	l.elements = append(l.elements, group)
	children := int32(0)
	for i, f := range t.Fields {
		inList := t.Kind != types.Struct || slices.ContainsFunc(parent, func(s step) bool { return s.Type.Kind != types.Struct })
		if f.Type.Kind == types.Void && !inList {
			continue // the protocol leaves it out of files
		}
		if err := l.addField(f, append(slices.Clip(parent), step{f, i})); err != nil {
			return err
		}
		children++
	}
	if children == 0 {
		return errs.New(errs.ErrSchema, "Parquet cannot store %s, which has no fields with values", describeSteps(parent))
	}
	l.elements[at].NumChildren = thrift.New(children)
	return nil
}

func describeSteps(steps []step) string {
	if len(steps) == 0 {
		return "this schema"
	}
	path := make([]string, len(steps))
	for i, s := range steps {
		path[i] = s.Name
	}
	return "column " + types.QuotePath(path)
}

func annotate(e *format.SchemaElement, logical format.LogicalTypeValue, converted deprecated.ConvertedType) {
	e.LogicalType.Value, e.ConvertedType = logical, thrift.New(converted)
}

func (l *Layout) addField(f types.Field, steps []step) error {
	e := format.SchemaElement{Name: f.StoredName(), RepetitionType: thrift.New(format.Required)}
	if f.Mapping != nil {
		e.FieldID = f.Mapping.ID
	}
	if f.Nullable {
		e.RepetitionType.V = format.Optional
	}
	wrapper := format.SchemaElement{Name: "list", RepetitionType: thrift.New(format.Repeated)}
	switch f.Type.Kind {
	case types.Void:
		return errs.New(errs.ErrSchema, "Parquet cannot store %s, which is VOID inside an array or map", describeSteps(steps))
	case types.Variant:
		l.variants = append(l.variants, len(l.elements))
		fallthrough
	case types.Struct:
		return l.addGroup(e, f.Type, steps)
	case types.Array:
		annotate(&e, &format.ListType{}, deprecated.List)
	case types.Map:
		annotate(&e, &format.MapType{}, deprecated.Map)
		wrapper.Name = "key_value"
	default:
		describeLeaf(&e, f.Type)
		l.elements, l.leaves = append(l.elements, e), append(l.leaves, leafLayout{steps: steps})
		return nil
	}
	e.NumChildren = thrift.New[int32](1)
	l.elements = append(l.elements, e)
	return l.addGroup(wrapper, f.Type, steps)
}

func describeLeaf(e *format.SchemaElement, t *types.Type) {
	physical := format.Int32
	micros := format.TimeUnit{Value: &format.MicroSeconds{}}
	switch t.Kind {
	case types.Boolean:
		physical = format.Boolean
	case types.Byte:
		annotate(e, &format.IntType{BitWidth: 8, IsSigned: true}, deprecated.Int8)
	case types.Short:
		annotate(e, &format.IntType{BitWidth: 16, IsSigned: true}, deprecated.Int16)
	case types.Long:
		physical = format.Int64
	case types.Float:
		physical = format.Float
	case types.Double:
		physical = format.Double
	case types.String:
		physical = format.ByteArray
		annotate(e, &format.StringType{}, deprecated.UTF8)
	case types.Binary:
		physical = format.ByteArray
	case types.Date:
		annotate(e, &format.DateType{}, deprecated.Date)
	case types.Timestamp:
		physical = format.Int64
		annotate(e, &format.TimestampType{IsAdjustedToUTC: true, Unit: micros}, deprecated.TimestampMicros)
	case types.TimestampNTZ:
		physical, e.LogicalType.Value = format.Int64, &format.TimestampType{Unit: micros}
	case types.Decimal:
		e.Precision, e.Scale = thrift.New(int32(t.Precision)), thrift.New(int32(t.Scale))
		annotate(e, &format.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}, deprecated.Decimal)
		if t.Precision > 18 {
			signedBits := float64(t.Precision)*math.Log2(10) + 1
			physical, e.TypeLength = format.FixedLenByteArray, thrift.New(int32(math.Ceil(signedBits/8)))
		} else if t.Precision > 9 {
			physical = format.Int64
		}
	}
	e.Type = thrift.New(physical)
}
