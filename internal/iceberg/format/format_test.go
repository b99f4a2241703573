package format_test

import (
	"encoding/hex"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarn/tarn/internal/iceberg/format"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/types"
)

func TestBoundsAreSerializedAsTheSpecSays(t *testing.T) {
	decimal := func(n int64) types.Value { return types.DecimalValue(decimal128.FromI64(n)) }
	long := strings.Repeat("a", 31)
	for _, c := range []struct {
		t            *types.Type
		v            types.Value
		lower, upper string
	}{
		{types.Of(types.Integer), types.IntValue(-2), "feffffff", "feffffff"},
		{types.Of(types.Timestamp), types.IntValue(258), "0201000000000000", "0201000000000000"},
		{types.Of(types.Float), types.FloatValue(0), "00000080", "00000000"},
		{types.Of(types.Double), types.FloatValue(math.Copysign(0, -1)), "0000000000000080", "0000000000000000"},
		{types.DecimalOf(9, 2), decimal(128), "0080", "0080"},
		{types.DecimalOf(9, 2), decimal(-128), "80", "80"},
		{types.DecimalOf(9, 2), decimal(-129), "ff7f", "ff7f"},
		{types.Of(types.String), types.TextValue(long + "bz"), hex.EncodeToString([]byte(long + "b")), hex.EncodeToString([]byte(long + "c"))},
		{types.Of(types.String), types.TextValue("a\U0010ffff\xe2\x82"), "61f48fbfbf", "62"},
		{types.Of(types.String), types.TextValue("\xff"), "", ""},
	} {
		Equal(t, [2]string{hex.EncodeToString(format.LowerBound(c.v, c.t)), hex.EncodeToString(format.UpperBound(c.v, c.t))}, [2]string{c.lower, c.upper})
	}
}

func TestANameMappingNeedsNames(t *testing.T) {
	for _, text := range []string{`[null]`, `[{"field-id":1}]`, `[{"field-id":1,"names":["a"],"fields":[null]}]`} {
		_, err := (&format.Metadata{Properties: map[string]string{format.NameMappingKey: text}}).NameMapping()
		Equal(t, err != nil, true)
	}
}

func FuzzMetadata(f *testing.F) {
	f.Add([]byte(`{"current-snapshot-id":1,"snapshots":[{"snapshot-id":1}],"partition-specs":[{"fields":[{"name":"a","transform":"identity","source-id":1,"field-id":1000}]}],
		"schemas":[{"type":"struct","fields":[{"id":1,"name":"a","type":"decimal(9, 2)"},{"id":2,"name":"b","type":{"type":"list","element-id":3,"element":"int"}}]}]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		m, err := format.ParseMetadata(text)
		if err != nil {
			return
		}
		again, err := format.ParseMetadata([]byte(format.Text(m)))
		if err != nil || !again.Schema().Type.Equal(m.Schema().Type) {
			t.Fatalf("%s does not come back: %v", format.Text(m), err)
		}
	})
}
