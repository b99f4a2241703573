package format

import (
	"fmt"
	"math"
	"regexp"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// Spec says how files are partitioned.
type Spec struct {
	ID     int32            `json:"spec-id"`
	Fields []PartitionField `json:"fields"`
}

// PartitionField is one of a file's partition values.
type PartitionField struct {
	Name      string `json:"name"`
	Transform string `json:"transform"`
	SourceID  int32  `json:"source-id"`
	ID        int32  `json:"field-id"`
}

// FirstPartitionID is that of a table's first partition field.
const FirstPartitionID = 1000

const identity = "identity"

// SpecOf partitions by the values of some columns.
func SpecOf(columns *types.Type) (s Spec) {
	for i, f := range columns.Fields {
		s.Fields = append(s.Fields, PartitionField{f.Name, identity, f.Mapping.ID, FirstPartitionID + int32(i)})
	}
	return s
}

// Partitioning is a spec with the types of its fields.
type Partitioning struct {
	Spec
	types []*types.Type
	// keys are the fields' names in Avro.
	keys []string
}

var avroName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`)

// Partitioning refuses a spec that Delta could not have.
func (m *Metadata) Partitioning(specID int32) (*Partitioning, error) {
	spec, columns := m.Spec(specID), ByID(m.Schema().Type)
	if spec == nil {
		return nil, errs.New(errs.ErrCorrupt, "the Iceberg table has no partitioning %d", specID)
	}
	p := &Partitioning{Spec: *spec}
	for _, f := range spec.Fields {
		source, key := columns[f.SourceID].Type, f.Name
		if source == nil || source.Kind.IsNested() || f.Transform != identity {
			return nil, errs.New(errs.ErrUnsupported, "the Iceberg table's partition field %q is not the value of a column", f.Name)
		}
		if !avroName.MatchString(key) { // readers go by the id
			key = fmt.Sprint("_", f.ID)
		}
		p.types, p.keys = append(p.types, source), append(p.keys, key)
	}
	return p, nil
}

// Tuple is a file's partition values, as Avro holds them.
type Tuple = map[string]any

func decimalSize(t *types.Type) int {
	return int(math.Ceil((float64(t.Precision)*math.Log2(10) + 1) / 8))
}

// Tuple takes a value for each field.
func (p *Partitioning) Tuple(values []types.Value) Tuple {
	tuple := make(Tuple, len(values))
	for i, v := range values {
		var held any
		switch t := p.types[i]; {
		case !v.Valid:
		case t.Kind == types.Boolean:
			held = v.Int != 0
		case t.Kind == types.Integer, t.Kind == types.Date:
			held = int32(v.Int)
		case t.Kind == types.Float:
			held = float32(v.Float)
		case t.Kind == types.Double:
			held = v.Float
		case t.Kind == types.String:
			held = v.Text
		case t.Kind == types.Binary:
			held = []byte(v.Text)
		case t.Kind == types.Decimal:
			bytes := decimalBytes(v.Decimal)
			held = bytes[len(bytes)-decimalSize(t):]
		default:
			held = v.Int
		}
		tuple[p.keys[i]] = held
	}
	return tuple
}

// Value returns that of one field.
func (p *Partitioning) Value(tuple Tuple, field int) types.Value {
	switch held := tuple[p.keys[field]].(type) {
	case bool:
		return types.BoolValue(held)
	case int32:
		return types.IntValue(int64(held))
	case int64:
		return types.IntValue(held)
	case float32:
		return types.FloatValue(float64(held))
	case float64:
		return types.FloatValue(held)
	case string:
		return types.TextValue(held)
	case []byte:
		if p.types[field].Kind == types.Decimal {
			return types.DecimalValue(decimalOf(held))
		}
		return types.TextValue(string(held))
	}
	return types.Value{}
}

// FieldSummary is what the entries of a manifest have for one partition field.
type FieldSummary struct {
	HasNull bool    `avro:"contains_null"`
	HasNaN  *bool   `avro:"contains_nan"`
	Lower   *[]byte `avro:"lower_bound"`
	Upper   *[]byte `avro:"upper_bound"`
}

func (p *Partitioning) summarise(entries []Entry) []FieldSummary {
	summaries := make([]FieldSummary, len(p.types))
	for i, t := range p.types {
		s, lowest, highest := FieldSummary{HasNaN: new(false)}, types.Value{}, types.Value{}
		for _, e := range entries {
			v := p.Value(e.File.Partition, i)
			if s.HasNull, *s.HasNaN = s.HasNull || !v.Valid, *s.HasNaN || math.IsNaN(v.Float); !v.Valid || math.IsNaN(v.Float) {
				continue
			}
			if !lowest.Valid || types.Compare(t.Kind, v, lowest) < 0 {
				lowest = v
			}
			if !highest.Valid || types.Compare(t.Kind, v, highest) > 0 {
				highest = v
			}
		}
		if t.Kind.IsText() && lowest.Valid { // whole, since no bound would mean no value
			s.Lower, s.Upper = new([]byte(lowest.Text)), new([]byte(highest.Text))
		} else if lowest.Valid {
			s.Lower, s.Upper = new(LowerBound(lowest, t)), new(UpperBound(highest, t))
		}
		summaries[i] = s
	}
	return summaries
}

// avroType leaves out the logical type unless it is for others to read, so that values come and go as they are stored.
func avroType(t *types.Type, id int32, logical bool) any {
	var annotated object
	switch t.Kind {
	case types.Binary:
		return "bytes"
	case types.Date:
		annotated = object{"type": "int", "logicalType": "date"}
	case types.Timestamp, types.TimestampNTZ:
		annotated = object{"type": "long", "logicalType": "timestamp-micros", "adjust-to-utc": t.Kind == types.Timestamp}
	case types.Decimal:
		annotated = object{"type": "fixed", "name": fmt.Sprint("decimal_", id), "size": decimalSize(t), "logicalType": "decimal", "precision": t.Precision, "scale": t.Scale}
	default:
		return primitiveNames[t.Kind]
	}
	if !logical {
		delete(annotated, "logicalType")
	}
	return annotated
}
