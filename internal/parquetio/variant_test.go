package parquetio_test

import (
	"encoding/base64"
	"strings"
	"testing"

	reference "github.com/apache/arrow-go/v18/parquet/variant"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/variant"
)

const shreddedSchema = `v STRUCT<metadata: BINARY, value: BINARY, typed_value: STRUCT<
	a: STRUCT<value: BINARY, typed_value: BIGINT>,
	b: STRUCT<value: BINARY, typed_value: ARRAY<STRUCT<value: BINARY, typed_value: DECIMAL(9,2)>>>>>`

// encoded returns the members of a shredded group for some JSON, as Arrow's implementation encodes it.
func encoded(text string) (metadata, value string) {
	v := Must(reference.ParseJSON(text, false))
	return `"metadata":"` + base64.StdEncoding.EncodeToString(v.Metadata().Bytes()) + `"`, `"value":"` + base64.StdEncoding.EncodeToString(v.Bytes()) + `"`
}

func shredded(groups ...string) []byte {
	return writeWithArrow(FromJSON(ddl(shreddedSchema), `[{"v":`+strings.Join(groups, `},{"v":`)+`}]`))
}

// shreddedFile has each arrangement that the format's specification of shredding allows.
func shreddedFile() []byte {
	keys, others := encoded(`{"c":true}`)
	_, text := encoded(`"x"`)
	_, null := encoded(`null`)
	return shredded(
		`{`+keys+`,"typed_value":{"a":{"typed_value":1},"b":{"typed_value":[{"typed_value":"1.50"},{`+text+`},{`+null+`}]}}}`,
		`{`+keys+`,`+others+`,"typed_value":{"a":{`+text+`},"b":{}}}`,
		`{`+keys+`,"typed_value":{"a":{`+null+`},"b":{"typed_value":[]}}}`,
		`{`+keys+`,"typed_value":{"a":{},"b":{}}}`,
		`{`+keys+`,`+text+`}`,
		`{`+keys+`}`,
		`null`)
}

func readVariants(t *testing.T, data []byte) (lines []string, err error) {
	schema := ddl("v VARIANT")
	err = Must(open(data)).Read(t.Context(), pool, schema, 1).Each(func(b columnar.Batch) error {
		view := b.View(schema).Children[0]
		for row := range b.Rows {
			if lines = append(lines, "NULL"); view.Valid.At(row) {
				lines[len(lines)-1] = string(Must(variant.Open(view.Variant(row))).AppendJSON(nil, nil))
			}
		}
		return nil
	})
	return lines, err
}

func TestShreddedVariantsArePutTogether(t *testing.T) {
	SameLines(t, Must(readVariants(t, shreddedFile())), []string{
		`{"a":1,"b":[1.5,"x",null]}`, `{"a":"x","c":true}`, `{"a":null,"b":[]}`, `{}`, `"x"`, `null`, `NULL`,
	})
}

func TestVariantsThatContradictThemselvesAreRefused(t *testing.T) {
	keys, sameKey := encoded(`{"a":2}`)
	_, text := encoded(`"x"`)
	for _, group := range []string{
		`{` + keys + `,"typed_value":{"a":{"typed_value":1,` + text + `}}}`,
		`{` + keys + `,` + text + `,"typed_value":{}}`,
		`{` + keys + `,` + sameKey + `,"typed_value":{"a":{"typed_value":1}}}`,
		`{` + keys + `,"value":"/w=="}`,
		`{` + text + `}`,
	} {
		_, err := readVariants(t, shredded(group))
		WantError(t, err, errs.ErrCorrupt, `column "v"`, "malformed")
	}
}
