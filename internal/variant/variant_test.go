package variant_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	reference "github.com/apache/arrow-go/v18/parquet/variant"
	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/errs"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/variant"
)

func toJSON(metadata, value string) string {
	return string(Must(variant.Open(metadata, value)).AppendJSON(nil, time.UTC))
}

func randomJSON(r Random, depth int) any {
	size := Pick(r, 0, 1, 3, 3, 300)
	if size == 300 {
		depth = min(depth, 1)
	}
	switch choice := r.IntN(3); {
	case depth > 0 && choice == 0:
		items := []any{}
		for range size {
			items = append(items, randomJSON(r, depth-1))
		}
		return items
	case depth > 0 && choice == 1:
		members := map[string]any{}
		for range size {
			members[fmt.Sprint(Pick(r, "k", "é"), r.IntN(1000))] = randomJSON(r, depth-1)
		}
		return members
	}
	return Pick[any](r, nil, true, false, r.Int64()>>r.IntN(64), -r.Int64N(200), strings.Repeat("é\n", Pick(r, 0, 21, 22, 300)))
}

func TestArrowsImplementationAgreesInBothDirections(t *testing.T) {
	canonical := func(text string) string {
		var parsed any
		in := json.NewDecoder(strings.NewReader(text))
		in.UseNumber()
		Check(in.Decode(&parsed))
		return string(Must(json.Marshal(parsed)))
	}
	Property(t, 200, func(t *testing.T, r Random) {
		want := string(Must(json.Marshal(randomJSON(r, 3))))
		metadata, value, err := new(variant.Builder).FromJSON(want)
		Check(err)
		theirs := Must(reference.ParseJSON(want, false))
		// Arrow prints an empty array as null, so its print of our bytes is held against that of its own.
		Equal(t, canonical(string(Must(Must(reference.New([]byte(metadata), []byte(value))).MarshalJSON()))), canonical(string(Must(theirs.MarshalJSON()))))
		Equal(t, canonical(toJSON(string(theirs.Metadata().Bytes()), string(theirs.Bytes()))), want)
	})
}

func TestJSONIsEncodedAsSparkEncodesIt(t *testing.T) {
	metadata, value, err := new(variant.Builder).FromJSON(`{"a":1,"b":[1.5,"x"]}`)
	Check(err)
	Equal(t, metadata, "\x01\x02\x00\x01\x02ab")
	Equal(t, value, "\x02\x02\x00\x01\x00\x02\x0f\x0c\x01\x03\x02\x00\x06\x08 \x01\x0f\x00\x00\x00\x05x")
}

func TestNumbersKeepTheirDigits(t *testing.T) {
	for text, want := range map[string]string{
		"12345678901234567890123456789012345678": "", "-0.000000000123": "", "-9223372036854775808": "",
		"1.50": "1.5", "100.00": "100", "1e3": "1000.0",
	} {
		metadata, value, err := new(variant.Builder).FromJSON(text)
		if Check(err); want == "" {
			want = text
		}
		Equal(t, toJSON(metadata, value), want)
	}
}

func TestPrimitivesThatJSONLacksAreShownAsText(t *testing.T) {
	var b reference.Builder
	start, offsets := b.Offset(), []int(nil)
	for _, add := range []func() error{
		func() error { return b.AppendDate(1) },
		func() error { return b.AppendTimestamp(1_500_000, true, true) },
		func() error { return b.AppendTimestamp(1, false, false) },
		func() error { return b.AppendTimeMicro(arrow.Time64(61_000_000)) },
		func() error { return b.AppendBinary([]byte{0xff}) },
		func() error { return b.AppendUUID(uuid.UUID{15: 1}) },
		func() error { return b.AppendFloat32(0.1) },
	} {
		offsets = append(offsets, b.NextElement(start))
		Check(add())
	}
	Check(b.FinishArray(start, offsets))
	v := Must(b.Build())
	Equal(t, toJSON(string(v.Metadata().Bytes()), string(v.Bytes())),
		`["1970-01-02","1970-01-01 00:00:01.5+00:00","1970-01-01 00:00:00.000000001","00:01:01","/w==","00000000-0000-0000-0000-000000000001",0.1]`)
}

func TestBadJSONIsRefused(t *testing.T) {
	for _, text := range []string{"", "{", `{"a":1,"a":2}`, "1 2", "1e999", "[1,]", "\"\xff\"", strings.Repeat("[", 1001) + strings.Repeat("]", 1001)} {
		_, _, err := new(variant.Builder).FromJSON(text)
		WantError(t, err, errs.ErrInvalid, "not the JSON")
	}
}

func TestOverlappingPartsAreRefused(t *testing.T) {
	value := "\x00"
	for range 40 { // each array names the one inside it twice
		value = "\x03\x02\x00\x00" + string([]byte{byte(len(value))}) + value
	}
	_, err := variant.Open("\x01\x00\x00", value)
	WantError(t, err, errs.ErrCorrupt, "malformed")
}

func TestAFewBytesCannotStandForGigabytesOfKeys(t *testing.T) {
	repeating := func(keyLength, times int) error {
		var b variant.Builder
		key, list := strings.Repeat("k", keyLength), b.Begin()
		for range times {
			b.Element()
			object := b.Begin()
			b.Member(key)
			b.AppendNumber(variant.Null, 0)
			Check(b.EndObject(object))
		}
		b.EndArray(list)
		_, err := variant.Open(b.Finish())
		return err
	}
	Check(repeating(200, 200_000))
	WantError(t, repeating(100_000, 20_000), errs.ErrUnsupported, "long keys")
}

func FuzzOpen(f *testing.F) {
	for _, text := range []string{`{"a":[1,2.5,"x",null,{"b":1e3}],"c":12345678901234567890}`, `"` + strings.Repeat("x", 70) + `"`} {
		metadata, value, _ := new(variant.Builder).FromJSON(text)
		f.Add(metadata, value)
	}
	f.Fuzz(func(t *testing.T, metadata, value string) {
		if v, err := variant.Open(metadata, value); err == nil && !json.Valid(v.AppendJSON(nil, nil)) {
			t.Fatalf("invalid JSON: %s", v.AppendJSON(nil, nil))
		}
	})
}
