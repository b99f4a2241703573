package spark

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/input"
	"github.com/tarn/tarn/internal/inside"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/sparksql"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/storage"
)

// Input returns a view of the rows that Tarn would read. It may change the input's schema, if that came from a sample.
func (s *Session) Input(ctx context.Context, in *input.Input) (View, error) {
	if len(in.Schema.Fields) == 0 {
		return View{Schema: in.Schema}, nil
	}
	layouts := in.Layouts()
	if in.Bytes > s.UploadLimit || slices.ContainsFunc(layouts, func(l *input.Layout) bool { return l.Table != nil }) {
		if view, err := s.read(ctx, layouts, in.Schema); err != nil || view.Name != "" {
			return view, err
		}
		s.Warn("Spark would not read this input as Tarn does, so its rows pass through this machine")
	}
	if err := in.InspectAll(ctx); err != nil {
		return View{}, err
	}
	return s.Send(ctx, in.Stream, in.Bytes)
}

// read has Spark read the input itself. The view has no name if it cannot.
func (s *Session) read(ctx context.Context, layouts []*input.Layout, schema *types.Type) (View, error) {
	var parts []string
	for _, l := range layouts {
		from, err := s.readOwn(ctx, l)
		if err != nil || from == "" {
			return View{}, err
		}
		columns := types.StructOf(slices.Concat(l.Columns.Fields, l.PerFile.Schema.Fields)...)
		if len(l.PerFile.Schema.Fields) > 0 {
			if from, err = s.withPerFile(ctx, from, l); err != nil {
				return View{}, err
			}
		}
		parts = append(parts, "SELECT "+sparksql.As(sparksql.ConvertRow("", columns, schema), schema.Names())+" FROM "+from)
	}
	if parts == nil {
		return View{}, nil
	}
	name, err := s.View(ctx, "input", strings.Join(parts, "\nUNION ALL "))
	return View{name, schema}, err
}

// fileColumn has the path of a row's file, without its scheme and its first slashes.
const fileColumn = sparksql.Own + "file"

// blockColumn has the offset of the part of that file that the row is in.
const blockColumn = sparksql.Own + "block"

const pathOfRow = `regexp_replace(url_decode(replace(_metadata.file_path, '+', '%2B')), '^[a-z0-9]+:/*', '') AS ` + fileColumn

func pathsOf(l *input.Layout) (paths []string, err error) {
	for _, name := range l.Files {
		if !storage.IsRemote(name) && err == nil {
			name, err = filepath.Abs(name)
		}
		paths = append(paths, hadoopPath(name))
	}
	return paths, err
}

// readOwn returns a relation with a layout's own columns and, for files, fileColumn.
func (s *Session) readOwn(ctx context.Context, l *input.Layout) (string, error) {
	if l.Table != nil {
		_, snapshot := inside.Snapshot(l.Snapshot)
		e := inside.Table(l.Table).Env
		return At(e, snapshot.Version), s.See(ctx, e, snapshot)
	}
	paths, err := pathsOf(l)
	if err != nil {
		return "", err
	}
	if l.Format != "parquet" {
		return s.readText(ctx, l, paths)
	}
	if !protocol.StorableType(l.Columns).Equal(l.Columns) || l.Columns.Index(input.MetadataColumn.Name) >= 0 { // which would hide Spark's own
		return "", nil
	}
	return s.files(ctx, "parquet", sparksql.Columns(l.Columns), paths, pathOfRow)
}

// withPerFile joins each row to what is known of its file.
func (s *Session) withPerFile(ctx context.Context, from string, l *input.Layout) (string, error) {
	paths, err := pathsOf(l)
	if err != nil {
		return "", err
	}
	key, file := types.Column(fileColumn, types.Of(types.String)), 0
	rows := l.PerFile.Map(types.StructOf(append(slices.Clip(l.PerFile.Schema.Fields), key)...), func(b columnar.Batch) (columnar.Batch, error) {
		_, path, _ := strings.Cut(paths[file], ":")
		file++
		return b.With(columnar.Single(key.Type, types.TextValue(strings.TrimLeft(path, "/")))), nil
	})
	known, err := s.upload(ctx, rows)
	return fmt.Sprintf("(SELECT /*+ BROADCAST(f) */ r.*, f.* EXCEPT (%[1]s) FROM %[2]s r LEFT JOIN (SELECT DISTINCT * FROM %[3]s) f ON r.%[1]s = f.%[1]s WHERE IF(f.%[1]s IS NULL, %[4]s, true))",
		fileColumn, from, known.Name, sparksql.Fail("it has another name for the file ", "r."+fileColumn)), err
}
