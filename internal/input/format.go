package input

import (
	"bytes"
	"cmp"
	"io"
	"path/filepath"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/parquetio"
	"github.com/tarn/tarn/internal/types"
)

// Formats are the values of Options.Format.
var Formats = []string{"csv", "tsv", "json", "jsonl", "parquet", "arrow"}

var formatsByExtension = map[string]string{
	".csv": "csv", ".tsv": "tsv", ".json": "json", ".jsonl": "json", ".ndjson": "json", ".geojson": "json",
	".parquet": "parquet", ".arrow": "arrow", ".arrows": "arrow", ".feather": "arrow",
}

// signatures start files that could be mistaken for nothing else.
var signatures = []struct{ start, format, advice string }{
	{start: parquetio.Magic + "\x15", format: "parquet"},
	{start: arrowFileMagic + "\x00", format: "arrow"},
	{start: "\xff\xff\xff\xff", format: "arrow"},
	{start: "\x1f\x8b", advice: "it is compressed with gzip; decompress it first"},
	{start: "\x28\xb5\x2f\xfd", advice: "it is compressed with zstd; decompress it first"},
	{start: "PK\x03\x04", advice: "it is a zip archive or a spreadsheet; save it as CSV first"},
	{start: "\xff\xfe", advice: "it is UTF-16 text; save it as UTF-8"},
	{start: "\xfe\xff", advice: "it is UTF-16 text; save it as UTF-8"},
}

const byteOrderMark = "\xef\xbb\xbf"

func detectFormat(src source, given string) (format string, err error) {
	head := make([]byte, 512)
	err = src.use(func(content *io.SectionReader) error {
		head = head[:min(int64(len(head)), content.Size())]
		_, err := io.ReadFull(content, head)
		return err
	})
	for _, signature := range signatures {
		if bytes.HasPrefix(head, []byte(signature.start)) {
			if format = signature.format; format == "" {
				return "", errs.New(errs.ErrUnsupported, "%s", signature.advice)
			}
		}
	}
	guess := "csv"
	if text := bytes.TrimSpace(bytes.TrimPrefix(head, []byte(byteOrderMark))); len(text) > 0 && (text[0] == '{' || text[0] == '[') {
		guess = "json"
	}
	return cmp.Or(given, format, formatsByExtension[strings.ToLower(filepath.Ext(src.name))], guess), err
}

func readerFor(src source, o Options, known *types.Type, pool *parallel.Pool) (reader, error) {
	if src.isTable {
		return &tableReader{options: o, pool: pool}, nil
	}
	format, err := detectFormat(src, o.Format)
	switch format {
	case "parquet":
		return parquetReader{pool: pool, memory: o.Memory}, err
	case "arrow":
		return arrowReader{pool}, err
	case "json", "jsonl":
		return jsonReader{o}, err
	case "tsv":
		o.Delimiter = cmp.Or(o.Delimiter, '\t')
	}
	return csvReader{o, known}, err
}
