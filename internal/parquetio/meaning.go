package parquetio

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// meaning is what a leaf's stored values stand for.
type meaning struct {
	typ          *types.Type
	unsigned     bool
	nanosPerUnit int64
}

// annotation returns a leaf's logical type, which older files give as a converted type.
func annotation(e *format.SchemaElement) format.LogicalTypeValue {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value
	}
	switch c := e.ConvertedType.V; {
	case c == deprecated.UTF8, c == deprecated.Enum, c == deprecated.Json:
		return &format.StringType{}
	case c == deprecated.Decimal:
		return &format.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}
	case c == deprecated.Date:
		return &format.DateType{}
	case c == deprecated.TimeMillis, c == deprecated.TimeMicros:
		return &format.TimeType{}
	case c == deprecated.TimestampMillis:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: format.TimeUnit{Value: &format.MilliSeconds{}}}
	case c == deprecated.TimestampMicros:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: format.TimeUnit{Value: &format.MicroSeconds{}}}
	case c >= deprecated.Uint8 && c <= deprecated.Uint64:
		return &format.IntType{BitWidth: 8 << (c - deprecated.Uint8)}
	case c >= deprecated.Int8 && c <= deprecated.Int64:
		return &format.IntType{BitWidth: 8 << (c - deprecated.Int8), IsSigned: true}
	}
	return nil
}

var bareKinds = [...]types.Kind{
	format.Boolean: types.Boolean, format.Int32: types.Integer, format.Int64: types.Long, format.Int96: types.Timestamp,
	format.Float: types.Float, format.Double: types.Double, format.ByteArray: types.Binary, format.FixedLenByteArray: types.Binary,
}

func (n *node) meaning() (m meaning, err error) {
	physical := n.element.Type.V
	kind := bareKinds[physical]
	logical := annotation(n.element)
	fits := true
	switch logical := logical.(type) {
	case nil:
	case *format.NullType:
		kind = types.Void
	case *format.StringType, *format.EnumType, *format.JsonType:
		kind, fits = types.String, kind == types.Binary
	case *format.UUIDType, *format.BsonType:
		fits = kind == types.Binary
	case *format.DateType:
		kind, fits = types.Date, physical == format.Int32
	case *format.TimestampType:
		if fits = physical == format.Int64 && logical.Unit.Value != nil; fits {
			m.nanosPerUnit = int64(logical.Unit.Value.Duration())
		}
		if kind = types.TimestampNTZ; logical.IsAdjustedToUTC {
			kind = types.Timestamp
		}
	case *format.DecimalType:
		if fits = kind == types.Binary || kind.IsInteger(); fits {
			m.typ, err = types.NewDecimal(int(logical.Precision), int(logical.Scale))
			return m, err
		}
	case *format.IntType:
		if fits = kind.IsInteger(); physical == format.Int32 && (logical.BitWidth == 8 || logical.BitWidth == 16) {
			kind = types.Byte + types.Kind(logical.BitWidth/16)
		}
		if m.unsigned = !logical.IsSigned; m.unsigned && fits {
			if kind++; kind > types.Long {
				m.typ = types.Uint64
				return m, nil
			}
		}
	default:
		fits = false
	}
	if !fits {
		return m, errs.New(errs.ErrUnsupported, "Delta has no type for Parquet's %s %s", physical, logical)
	}
	m.typ = types.Of(kind)
	return m, nil
}

// readableAs reports whether values of one type can be decoded as another.
func readableAs(stored, wanted *types.Type) bool {
	switch s, w := stored.Kind, wanted.Kind; {
	case s == types.Decimal && w == types.Decimal:
		return stored.Scale == wanted.Scale
	case s == types.Timestamp || s == types.TimestampNTZ: // writers disagree on the UTC flag, so the table decides
		return w == types.Timestamp || w == types.TimestampNTZ
	default:
		return s == w || s.IsInteger() && w.IsInteger() || s.IsText() && w.IsText()
	}
}

// needsWidening reports whether values are decoded as they are stored, and converted afterwards.
func needsWidening(stored, wanted *types.Type) bool {
	return !readableAs(stored, wanted) && stored.WidensTo(wanted)
}
