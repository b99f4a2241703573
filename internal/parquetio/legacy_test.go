package parquetio_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/tarn/tarn/internal/errs"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/types"
)

// writeLeaf makes a file of one leaf with Arrow's low-level writer. keyValues go in the footer.
func writeLeaf[T any](column schema.Node, values []T, defs, reps []int16, keyValues ...string) []byte {
	var out bytes.Buffer
	w := file.NewParquetWriter(&out, Must(schema.NewGroupNode("root", parquet.Repetitions.Required, schema.FieldList{column}, -1)))
	for i := 0; i < len(keyValues); i += 2 {
		Check(w.AppendKeyValueMetadata(keyValues[i], keyValues[i+1]))
	}
	group := Must(w.AppendRowGroupChecked())
	leaf := Must(group.NextColumn())
	Must(leaf.(interface {
		WriteBatch([]T, []int16, []int16) (int64, error)
	}).WriteBatch(values, defs, reps))
	Check(errors.Join(leaf.Close(), group.Close(), w.Close()))
	return out.Bytes()
}

func leafNode(logical schema.LogicalType, physical parquet.Type) schema.Node {
	return Must(schema.NewPrimitiveNodeLogical("c", parquet.Repetitions.Required, logical, physical, -1, -1))
}

func int96(at time.Time) (v parquet.Int96) {
	midnight := at.Truncate(24 * time.Hour)
	binary.LittleEndian.PutUint64(v[:], uint64(at.Sub(midnight)))
	binary.LittleEndian.PutUint32(v[8:], uint32(midnight.Unix()/86400+2440588))
	return v
}

func TestInt96ReachesTheYear9999(t *testing.T) {
	last, first := time.Date(9999, 12, 31, 23, 59, 59, 999_999_000, time.UTC), time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC)
	data := writeLeaf(leafNode(nil, parquet.Types.Int96), []parquet.Int96{int96(last), int96(first)}, nil, nil)
	SameLines(t, Must(read(t, data, ddl("c TIMESTAMP"))), []string{"253402300799999999", "-62135596800000000"})

	_, err := read(t, writeLeaf(leafNode(nil, parquet.Types.Int96), []parquet.Int96{int96(time.Unix(0, 123))}, nil, nil), nil)
	WantError(t, err, errs.ErrUnsupported, "without loss")
}

func TestAncientDatesInSparksLegacyCalendarAreRefused(t *testing.T) {
	date := leafNode(schema.DateLogicalType{}, parquet.Types.Int32)
	for _, footer := range [][]string{
		{"org.apache.spark.version", "2.4.8"},
		{"org.apache.spark.version", "3.5.0", "org.apache.spark.legacyDateTime", ""},
	} {
		_, err := read(t, writeLeaf(date, []int32{-141428}, nil, nil, footer...), nil)
		WantError(t, err, errs.ErrUnsupported, "legacy calendar")
		SameLines(t, Must(read(t, writeLeaf(date, []int32{-141427}, nil, nil, footer...), nil)), []string{"-141427"})
	}
	SameLines(t, Must(read(t, writeLeaf(date, []int32{-141428}, nil, nil, "org.apache.spark.version", "3.5.0"), nil)), []string{"-141428"})

	old := []parquet.Int96{int96(time.Date(1500, 1, 1, 0, 0, 0, 0, time.UTC))}
	_, err := read(t, writeLeaf(leafNode(nil, parquet.Types.Int96), old, nil, nil, "org.apache.spark.version", "3.0.1"), nil)
	WantError(t, err, errs.ErrUnsupported, "legacy calendar")
}

func TestTypesThatDeltaLacksConvertExactlyOrNotAtAll(t *testing.T) {
	nanos, millis := schema.NewTimestampLogicalType(true, schema.TimeUnitNanos), schema.NewTimestampLogicalType(true, schema.TimeUnitMillis)
	for want, data := range map[string][]byte{
		"4294967295":              writeLeaf(leafNode(schema.NewIntLogicalType(32, false), parquet.Types.Int32), []int32{-1}, nil, nil),
		"200":                     writeLeaf(leafNode(schema.NewIntLogicalType(8, false), parquet.Types.Int32), []int32{200}, nil, nil),
		"18446744073709551615e-0": writeLeaf(leafNode(schema.NewIntLogicalType(64, false), parquet.Types.Int64), []int64{-1}, nil, nil),
		"-2":                      writeLeaf(leafNode(nanos, parquet.Types.Int64), []int64{-2000}, nil, nil),
		"7000":                    writeLeaf(leafNode(millis, parquet.Types.Int64), []int64{7}, nil, nil),
		"-2e-1":                   writeLeaf(leafNode(schema.NewDecimalLogicalType(5, 1), parquet.Types.ByteArray), []parquet.ByteArray{{0xfe}}, nil, nil),
	} {
		SameLines(t, Must(read(t, data, nil)), []string{want})
	}
	_, err := read(t, writeLeaf(leafNode(nanos, parquet.Types.Int64), []int64{1}, nil, nil), nil)
	WantError(t, err, errs.ErrUnsupported, "without loss")
	_, err = read(t, writeLeaf(leafNode(schema.NewTimeLogicalType(true, schema.TimeUnitMicros), parquet.Types.Int64), []int64{1}, nil, nil), nil)
	WantError(t, err, errs.ErrUnsupported, `"c"`, "TIME")
}

func TestTwoLevelLists(t *testing.T) {
	r := parquet.Repetitions
	list := func(repeated schema.Node) schema.Node {
		return Must(schema.NewGroupNodeConverted("c", r.Optional, schema.FieldList{repeated}, schema.ConvertedTypes.List, -1))
	}
	values, defs, reps := []int32{1, 2}, []int16{2, 2, 1, 0}, []int16{0, 1, 0, 0}
	SameLines(t, Must(read(t, writeLeaf(list(schema.NewInt32Node("array", r.Repeated, -1)), values, defs, reps), nil)), []string{"[1 2]", "[]", "null"})
	tuple := Must(schema.NewGroupNode("array", r.Repeated, schema.FieldList{schema.NewInt32Node("x", r.Required, -1)}, -1))
	SameLines(t, Must(read(t, writeLeaf(list(tuple), values, defs, reps), nil)), []string{"[{1} {2}]", "[]", "null"})
	bare := writeLeaf(schema.NewInt32Node("c", r.Repeated, -1), values, []int16{1, 1, 0}, []int16{0, 1, 0})
	SameLines(t, Must(read(t, bare, nil)), []string{"[1 2]", "[]"})
}

func TestFooterRangesClaimOnlyWhatIsCertain(t *testing.T) {
	columns := ddl("i INT, x DOUBLE")
	record := FromJSON(columns, `[{"i":3,"x":1},{"x":"NaN"},{"i":8,"x":0.5}]`)
	rangeOf := func(data []byte, column int) types.Range {
		return Must(open(data)).Range(0, columns.Fields[column])
	}
	ours, _ := write(columns, "none", record)
	Equal(t, rangeOf(ours, 0), types.Range{Min: types.IntValue(3), Max: types.IntValue(8)})
	Equal(t, rangeOf(ours, 1), types.Range{NoNulls: true})
	// Arrow leaves NaN out of the maximum.
	Equal(t, rangeOf(writeWithArrow(record), 1), types.Range{Min: types.FloatValue(0.5), Max: types.FloatValue(1), NoNulls: true, NaNAboveMax: true})
	// An absent null count is not zero.
	Equal(t, rangeOf(writeWithArrow(record, parquet.WithStats(false)), 0), types.Range{})

	// Nor is a negative one. The count of 1 is a zigzag varint in field 3, before the bounds.
	count := []byte{0x36, 0x02, 0x28, 0x04, 8, 0, 0, 0}
	Equal(t, bytes.Count(ours, count), 1)
	negative := bytes.Replace(ours, count, append([]byte{0x36, 0x05}, count[2:]...), 1)
	Equal(t, rangeOf(negative, 0), types.Range{Min: types.IntValue(3), Max: types.IntValue(8)})
}
