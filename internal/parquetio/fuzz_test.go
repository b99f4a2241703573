package parquetio_test

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/tarn/tarn/internal/columnar"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/types"
)

// The seeds come from Arrow's writer, since the checksums on our own pages would stop most changes early.
func FuzzRead(f *testing.F) {
	r := Random{Rand: rand.New(rand.NewPCG(1, 2))}
	codecs := []compress.Compression{compress.Codecs.Uncompressed, compress.Codecs.Uncompressed, compress.Codecs.Snappy, compress.Codecs.Zstd, compress.Codecs.Lz4Raw}
	for i, c := range []struct {
		columns  string
		encoding parquet.Encoding
	}{
		{"a INT, b STRING", parquet.Encodings.PlainDict},
		{"a ARRAY<STRUCT<x: BIGINT, y: ARRAY<STRING>>>", parquet.Encodings.Plain},
		{"m MAP<STRING, DECIMAL(25,2)>, t TIMESTAMP", parquet.Encodings.PlainDict},
		{"a BIGINT, d DATE", parquet.Encodings.DeltaBinaryPacked},
		{"s STRING", parquet.Encodings.DeltaByteArray},
		{"s BINARY", parquet.Encodings.DeltaLengthByteArray},
		{"x DOUBLE", parquet.Encodings.ByteStreamSplit},
		{"b BOOLEAN", parquet.Encodings.RLE},
	} {
		for j, version := range []parquet.DataPageVersion{parquet.DataPageV1, parquet.DataPageV2} {
			options := []parquet.WriterProperty{parquet.WithDataPageVersion(version), parquet.WithCompression(codecs[i*j%len(codecs)])}
			if c.encoding != parquet.Encodings.PlainDict {
				options = append(options, parquet.WithDictionaryDefault(false), parquet.WithEncoding(c.encoding))
			}
			f.Add(writeWithArrow(r.Record(ddl(c.columns), 12), options...))
		}
	}
	f.Add(shreddedFile())
	f.Fuzz(func(t *testing.T, data []byte) {
		Bounded(t, func() error {
			file, err := open(data)
			if err != nil {
				return err
			}
			own, err := file.Schema()
			if err != nil {
				return err
			}
			for _, schema := range []*types.Type{own, ddl("v VARIANT, a DECIMAL(30,2), d TIMESTAMP_NTZ")} {
				for group := range file.Groups() {
					for _, column := range schema.Fields {
						file.Range(group, column)
					}
				}
				err = errors.Join(err, file.Read(t.Context(), pool, schema, 1).Limit(1000).Each(func(b columnar.Batch) error {
					for _, column := range b.Columns {
						Check(array.Validate(column))
					}
					return nil
				}))
			}
			if file.Groups() > 0 && file.GroupRows(0) > 0 && file.GroupRows(0) < 1000 {
				last := make(chosen, file.GroupRows(0))
				last[len(last)-1] = true
				err = file.ReadRows(t.Context(), pool, 0, own, last, func(columnar.Batch, int64, columnar.Runs) error { return nil })
			}
			return err
		})
	})
}
