package literal_test

import (
	"math/big"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/literal"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/types"
)

func TestTextReadsBackInAnyZone(t *testing.T) {
	Property(t, 300, func(t *testing.T, r Random) {
		schema, zone := r.Schema(1, 0), Must(time.LoadLocation(Pick(r, "UTC", "Europe/Amsterdam", "America/St_Johns")))
		typ, column := schema.Fields[0].Type, r.Record(schema, 50).Column(0)
		view := columnar.ViewOf(typ, column)
		for i := range column.Len() {
			if v := view.Value(i); v.Valid && typ.Kind != types.Binary {
				text := string(literal.Append(nil, v, typ, zone))
				back, ok := literal.Parse(text, typ, time.UTC)
				if !ok || Cell(columnar.Single(typ, back), 0) != Cell(column, i) {
					t.Fatalf("the %s %s became %q", typ, Cell(column, i), text)
				}
			}
		}
	})
}

func TestDecimalsRoundAsBigNumbersDo(t *testing.T) {
	Property(t, 500, func(t *testing.T, r Random) {
		digits := func() (s string) {
			for range r.IntN(25) {
				s += Pick(r, "0", "9", "5", "4", "1")
			}
			return s
		}
		text := Pick(r, "", "-") + "0" + digits() + "." + digits() + Pick(r, "", "e3", "E-7")
		precision := 1 + r.IntN(38)
		scale := r.IntN(precision + 1)
		exact, _ := new(big.Rat).SetString(text)
		scaled := exact.Mul(exact, new(big.Rat).SetInt(literal.PowerOfTen(scale)))
		want, _ := new(big.Int).SetString(scaled.FloatString(0), 10) // halves go away from zero

		n, _ := literal.ParseNumber(text)
		got, wasExact, fits := n.Decimal(precision, scale)
		Equal(t, fits, want.CmpAbs(literal.PowerOfTen(precision)) < 0)
		if fits && (got.BigInt().Cmp(want) != 0 || wasExact != scaled.IsInt()) {
			t.Fatalf("%s at scale %d: got %s (exact: %v), want %s", text, scale, got.BigInt(), wasExact, want)
		}
	})
}

func TestParseRefusesTextThatWouldChange(t *testing.T) {
	for typ, texts := range map[*types.Type][]string{
		types.Of(types.Byte):         {"128", "1.5", "", "0x1", "1_0"},
		types.Of(types.Long):         {"9223372036854775808", "1e19"},
		types.Of(types.Float):        {"1e39", "0x1p2"},
		types.DecimalOf(4, 2):        {"1.005", "100", "1,5", ".", "1e"},
		types.Of(types.Date):         {"2024-02-30", "2024-01", "2024-01-01 00:00:01", "01/02/2024"},
		types.Of(types.Timestamp):    {"2024-01-01 00:00:00.0000001", "2024-01-01 25:00", "2024-01-01 10:00 PM"},
		types.Of(types.TimestampNTZ): {"2024-01-01T00:00:00+01:00"},
	} {
		for _, text := range texts {
			if _, ok := literal.Parse(text, typ, time.UTC); ok {
				t.Errorf("%q was taken as a %s", text, typ)
			}
		}
	}
}
