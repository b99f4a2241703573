package input

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/input/xlsx"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/parquetio"
)

// Formats are the values of Settings.Format.
var Formats = []string{"csv", "tsv", "json", "jsonl", "xlsx", "parquet", "arrow"}

var formatsByExtension = map[string]string{
	".csv": "csv", ".tsv": "tsv", ".json": "json", ".jsonl": "json", ".ndjson": "json", ".geojson": "json",
	".xlsx": "xlsx", ".xlsm": "xlsx", ".parquet": "parquet", ".arrow": "arrow", ".arrows": "arrow", ".feather": "arrow",
}

func formatByName(name string) string {
	name = strings.ToLower(name)
	if extension := filepath.Ext(name); slices.Contains([]string{".gz", ".gzip", ".zst", ".zstd"}, extension) {
		name = strings.TrimSuffix(name, extension)
	}
	return formatsByExtension[filepath.Ext(name)]
}

// signatures start files that could be mistaken for nothing else.
var signatures = []struct{ start, format, advice string }{
	{start: parquetio.Magic + "\x15", format: "parquet"},
	{start: arrowFileMagic + "\x00", format: "arrow"},
	{start: "\xff\xff\xff\xff", format: "arrow"},
	{start: "PK\x03\x04", format: "xlsx"},
	{start: "\x1f\x8b", format: "gzip"},
	{start: "\x28\xb5\x2f\xfd", format: "zstd"},
	{start: "P*M\x18", format: "zstd"}, // a frame to skip, as pzstd writes first
	{start: "\xd0\xcf\x11\xe0", advice: "it is an old .xls file, or a workbook with a password; save it as a plain .xlsx"},
	{start: "BZh91AY", advice: "it is compressed with bzip2; decompress it first"},
	{start: "\xfd7zXZ", advice: "it is compressed with xz; decompress it first"},
	{start: "Obj\x01", advice: "it is an Avro file, which Tarn does not read"},
	{start: "%PDF-", advice: "it is a PDF document"},
	{start: "\x89PNG", advice: "it is a picture"},
	{start: "<!DOCTYPE ", advice: "it is a web page, as a failed download leaves"},
	{start: "<!doctype ", advice: "it is a web page, as a failed download leaves"},
	{start: "<html", advice: "it is a web page, as a failed download leaves"},
	{start: "<?xml", advice: "it is XML, which Tarn does not read"},
}

func readHead(from io.Reader, size int) ([]byte, error) {
	head := make([]byte, size)
	n, err := fill(from, head)
	return head[:n], err
}

// formatByContent returns "" for text. It notes any compression in the source.
func formatByContent(src *source) (format string, err error) {
	var head []byte
	err = src.useStream(func(stream io.Reader) (err error) {
		head, err = readHead(stream, 512)
		return err
	})
	if len(head) > 262 && string(head[257:262]) == "ustar" && head[99] == 0 {
		return "", errs.New(errs.ErrUnsupported, "it is a tar archive; unpack it first")
	}
	for _, signature := range signatures {
		switch format = signature.format; {
		case !bytes.HasPrefix(head, []byte(signature.start)):
		case format == "":
			return "", errs.New(errs.ErrUnsupported, "%s", signature.advice)
		case format != "gzip" && format != "zstd":
			return format, err
		case src.compression != "":
			return "", errs.New(errs.ErrUnsupported, "it is compressed twice; decompress it first")
		default:
			src.compression = format
			return formatByContent(src)
		}
	}
	return "", err
}

var jsonStart = regexp.MustCompile(`^\s*(\{|\[\s*([\[\]{"\d]|$))`)

func detectFormat(src *source, o *Options) (format string, err error) {
	format, err = formatByContent(src)
	if format = cmp.Or(o.Format, format, formatByName(src.name)); format != "" || err != nil {
		return format, err
	}
	_, err = src.useText(o, func(text io.Reader) error {
		head, err := readHead(text, 512)
		if format = "csv"; jsonStart.Match(head) {
			format = "json"
		}
		return err
	})
	return format, err
}

// readerFor may replace the source's content with a copy that is easier to read.
func (in *Input) readerFor(ctx context.Context, src *source) (reader, error) {
	o, pool := in.options, parallel.NewPool(in.options.Threads)
	if src.isTable {
		return &tableReader{options: o, pool: pool}, nil
	}
	format, err := "xlsx", error(nil)
	if src.sheet == "" {
		format, err = detectFormat(src, o)
	}
	switch {
	case err != nil:
		return nil, err
	case format == "json", format == "jsonl":
		return &jsonReader{Options: o}, nil
	case format == "csv", format == "tsv", src.sheet != "":
		return &csvReader{Options: o, isTSV: format == "tsv"}, nil
	case src.compression != "": // the other formats are not read in order
		err = in.replace(src, func(spool io.Writer) error {
			return src.useStream(func(stream io.Reader) error {
				_, err := io.Copy(spool, stream)
				return err
			})
		})
	}
	switch {
	case err != nil:
		return nil, err
	case format == "parquet":
		return &parquetReader{pool: pool, memory: o.Memory}, nil
	case format == "arrow":
		return arrowReader{pool}, nil
	}
	return &csvReader{Options: o}, in.replace(src, func(spool io.Writer) error {
		return src.use(func(content *io.SectionReader) (err error) {
			src.sheet, err = xlsx.WriteCSV(ctx, spool, content, o.Sheet, func(doubt string) { o.Warn(src.name + ": " + doubt) })
			return err
		})
	})
}

func (s source) wrapping() string {
	if s.compression == "" {
		return ""
	}
	return ", compressed with " + s.compression
}

// HasFileName reports whether a name ends like that of a format.
func HasFileName(name string) bool { return formatByName(name) != "" }
