package input

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/parquetio"
	"github.com/tarn/tarn/internal/types"
)

// source is one file or Delta table.
type source struct {
	name    string // as the user knows it
	spool   *os.File
	isTable bool
}

// use opens the file for the length of a call.
func (s source) use(f func(content *io.SectionReader) error) (err error) {
	file := s.spool
	if file == nil {
		if file, err = os.Open(s.name); err != nil {
			return err
		}
		defer file.Close()
	}
	stat, err := file.Stat()
	if err != nil {
		return err
	}
	return f(io.NewSectionReader(file, 0, stat.Size()))
}

func (in *Input) expand(ctx context.Context, names []string, o Options) (sources []source, err error) {
	for _, name := range names {
		var found []source
		if name == "-" {
			found, err = in.spool(ctx, "standard input", func() (io.ReadCloser, error) { return io.NopCloser(o.Stdin), nil })
		} else {
			found, err = in.expandPattern(ctx, name)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", env.Redact(name), err)
		}
		sources = append(sources, found...)
	}
	return sources, nil
}

func (in *Input) expandPattern(ctx context.Context, name string) (sources []source, err error) {
	pattern, err := env.LocalPath(name)
	if err != nil {
		return nil, err
	}
	paths := []string{pattern}
	if _, err := os.Stat(pattern); errors.Is(err, fs.ErrNotExist) {
		if paths, err = filepath.Glob(pattern); err != nil || len(paths) == 0 {
			return nil, errs.New(errs.ErrNotFound, "there is no such file")
		}
		if !isHidden(filepath.Base(pattern)) {
			paths = slices.DeleteFunc(paths, func(path string) bool { return isHidden(filepath.Base(path)) })
		}
	}
	for _, path := range paths {
		found, err := in.expandPath(ctx, path)
		if err != nil {
			return nil, err
		}
		sources = append(sources, found...)
	}
	if len(sources) == 0 {
		return nil, errs.New(errs.ErrNotFound, "it holds no files to read")
	}
	return sources, nil
}

// isHidden recognises markers such as _SUCCESS and .part-0.crc.
func isHidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }

func (in *Input) expandPath(ctx context.Context, path string) (sources []source, err error) {
	stat, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case stat.Mode().IsRegular():
		return []source{{name: path}}, nil
	case !stat.IsDir(): // a pipe
		return in.spool(ctx, path, func() (io.ReadCloser, error) { return os.Open(path) })
	}
	if _, err := os.Stat(filepath.Join(path, "_delta_log")); err == nil {
		return []source{{name: path, isTable: true}}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if entry.IsDir() && strings.Contains(entry.Name(), "=") {
			return nil, errs.New(errs.ErrUnsupported, "the folder %q holds a partition value in its name, which would be lost; Hive-style folders are not supported", entry.Name())
		}
		if isHidden(entry.Name()) {
			continue
		}
		found, err := in.expandPath(ctx, filepath.Join(path, entry.Name()))
		if err != nil {
			return nil, err
		}
		sources = append(sources, found...)
	}
	return sources, nil
}

// spool copies a stream to a temporary file, so that it can be read twice.
func (in *Input) spool(ctx context.Context, name string, open func() (io.ReadCloser, error)) ([]source, error) {
	file, err := os.CreateTemp("", "tarn-input-")
	if err != nil {
		return nil, err
	}
	in.spools = append(in.spools, file)
	_ = os.Remove(file.Name()) // where an open file cannot lose its name, Close removes it
	// Reading a pipe or terminal cannot be interrupted, so the copy is left behind on cancellation.
	copied := make(chan error, 1)
	go func() {
		stream, err := open()
		if err == nil {
			_, err = io.Copy(struct{ io.Writer }{file}, stream)
			err = errors.Join(err, stream.Close())
		}
		copied <- err
	}()
	select {
	case err = <-copied:
	case <-ctx.Done():
	}
	return []source{{name: name, spool: file}}, cmp.Or(ctx.Err(), err)
}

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
		return &tableReader{options: o}, nil
	}
	format, err := detectFormat(src, o.Format)
	switch format {
	case "parquet":
		return parquetReader{pool: pool, memory: o.Memory}, err
	case "arrow":
		return arrowReader{}, err
	case "json", "jsonl":
		return jsonReader{zone: o.Zone, declared: o.Declared}, err
	case "tsv":
		o.Delimiter = cmp.Or(o.Delimiter, '\t')
	}
	return csvReader{zone: o.Zone, delimiter: o.Delimiter, known: known}, err
}
