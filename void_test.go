package tarn_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
)

func TestVoidIsLeftOutOfFilesOrRefused(t *testing.T) {
	voiding := func(schema, partitionBy string) *fixture {
		f := created(t, schema, partitionBy)
		f.edit(0, "metaData", func(m object) {
			m["schemaString"] = strings.ReplaceAll(m["schemaString"].(string), `"binary"`, `"void"`)
		})
		return f.reopen(nil)
	}
	f := voiding("id BIGINT, v BINARY, s STRUCT<v: BINARY, n: INT>", "")
	f.append("id BIGINT, s STRUCT<n: INT>", `[{"id":1,"s":{"n":2}}]`)
	f.wantRows("1|null|{null 2}")
	stored := Must(file.OpenParquetFile(filepath.Join(f.dir, f.actions(1, "add")[0]["path"].(string)), false))
	defer stored.Close()
	Equal(t, stored.MetaData().Schema.NumColumns(), 2)

	for column, reason := range map[string]string{
		"ARRAY<BINARY>": "v.element", "MAP<INT, BINARY>": "v.value", "ARRAY<STRUCT<a: BINARY, b: INT>>": "v.element.a", "STRUCT<a: BINARY>": "no fields with values",
	} {
		f = voiding("id BIGINT, v "+column, "")
		f.refuses(ids(1), appending, tarn.ErrSchema, reason)
		f.wantRows()
	}
	voiding("id BIGINT, v BINARY", "id").refuses(ids(1), appending, tarn.ErrSchema, "no fields with values")
}
