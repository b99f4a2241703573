package iceberg

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/dv"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/iceberg/format"
	"github.com/tarn/tarn/internal/parquetio"
	"github.com/tarn/tarn/internal/types"
)

// reader reads a snapshot by Iceberg's rules alone, and knows nothing of the Delta table.
type reader struct {
	Folder
	*Version
	schema  *types.Type
	mapping *format.MappedField
	files   []plannedFile
}

type plannedFile struct {
	format.Entry
	partitioning *format.Partitioning
	vector       *format.File
}

func (f Folder) newReader(ctx context.Context, v *Version) (*reader, error) {
	r := &reader{Folder: f, Version: v, schema: v.Schema().Type.AsNullable()}
	manifests, err := f.manifests(ctx, v.Metadata)
	if err == nil {
		r.mapping, err = v.NameMapping()
	}
	if err != nil {
		return nil, err
	}
	vectors := map[string]*format.Entry{}
	for i := range manifests {
		entries, err := f.entries(ctx, v.Metadata, &manifests[i])
		if err != nil {
			return nil, err
		}
		partitioning, _ := v.Partitioning(manifests[i].SpecID) // the entries have been read by it
		for _, e := range entries {
			switch file := &e.File; {
			case file.Content == format.Data && file.Format == format.Parquet:
				r.files = append(r.files, plannedFile{Entry: e, partitioning: partitioning})
			case file.Format != format.Puffin || file.DataFile == nil:
				return nil, errs.New(errs.ErrUnsupported, "Iceberg's file %s is neither Parquet data nor a deletion vector", file.Path)
			case vectors[*file.DataFile] != nil:
				return nil, errs.New(errs.ErrCorrupt, "the Iceberg table has two deletion vectors for %s", *file.DataFile)
			default:
				vectors[*file.DataFile] = &e
			}
		}
	}
	for i, file := range r.files {
		if vector := vectors[file.File.Path]; vector != nil && *vector.Sequence >= *file.Sequence {
			r.files[i].vector = &vector.File
		}
	}
	return r, nil
}

func (r *reader) rows(ctx context.Context) columnar.Stream {
	return columnar.Produce(r.schema.Bare(), func(emit func(columnar.Batch) error) error {
		for _, file := range r.files {
			deleted, err := r.deleted(ctx, file.vector)
			if err == nil {
				err = withParquet(ctx, r.Env, logged(r.Metadata, file.File.Path), file.File.Size, func(f *parquetio.File, size int64) error {
					if f.Rows() != file.File.Rows || size != file.File.Size {
						return errs.New(errs.ErrCorrupt, "it has %d rows in %d bytes, but its manifest says %d in %d", f.Rows(), size, file.File.Rows, file.File.Size)
					}
					return r.readRows(ctx, f, &file, deleted, emit)
				})
			}
			if err != nil {
				return fmt.Errorf("the Iceberg table's file %s: %w", file.File.Path, err)
			}
		}
		return nil
	})
}

func (r *reader) deleted(ctx context.Context, file *format.File) (*dv.Vector, error) {
	if file == nil {
		return nil, nil
	}
	data, err := r.readFile(ctx, r.Metadata, file.Path)
	if err != nil {
		return nil, err
	}
	if data, err = format.VectorIn(data, file); err != nil {
		return nil, damaged(file.Path, err)
	}
	return dv.Decode(data)
}

func (r *reader) readRows(ctx context.Context, f *parquetio.File, file *plannedFile, deleted *dv.Vector, emit func(columnar.Batch) error) error {
	stored := f.Identified()
	byID, _ := idsIn(stored)
	schema, first := project(r.schema, stored, r.mapping, byID), int64(0)
	return f.Read(ctx, r.Pool, schema, parquetio.GroupsAtOnce(r.Pool, r.Memory)).Each(func(b columnar.Batch) (err error) {
		b.Columns, b.Lease = slices.Clone(b.Columns), nil
		for i, field := range file.partitioning.Fields {
			if c := withID(r.schema, field.SourceID); err == nil && c >= 0 {
				t := r.schema.Fields[c].Type
				b.Columns[c], err = columnar.Repeat(t, columnar.Single(t, file.partitioning.Value(file.File.Partition, i)), b.Rows)
			}
		}
		gone := deleted.Among(first, b.Rows)
		if first += int64(b.Rows); err == nil && len(gone) > 0 {
			flags := make([]bool, b.Rows)
			for _, run := range gone {
				columnar.Fill(flags[run.Start:][:run.Count], true)
			}
			b, err = b.Filter(schema, flags, false)
		}
		if err != nil || b.Rows == 0 {
			return err
		}
		return emit(b)
	})
}

// absent is a name that no file has.
const absent = "\x00"

// project returns a table's schema under the names of the file's fields that have its ids, by themselves or by the mapping.
func project(table, file *types.Type, mapping *format.MappedField, byID bool) *types.Type {
	if !table.Kind.IsContainer() {
		return table
	}
	projected := &types.Type{Kind: table.Kind, Fields: slices.Clone(table.Fields)}
	for i, f := range table.Fields {
		at := slices.IndexFunc(file.Fields, func(stored types.Field) bool {
			mapped := mapping.Field(stored.Name)
			return byID && stored.Mapping.ID == f.Mapping.ID || !byID && mapped != nil && mapped.ID == f.Mapping.ID
		})
		if at < 0 && table.Kind != types.Struct {
			return nil // a list without its elements is not there
		}
		if projected.Fields[i].Mapping = (&types.Mapping{Name: absent}); at < 0 {
			continue
		}
		stored := file.Fields[at]
		if inner := project(f.Type, stored.Type, mapping.Field(stored.Name), byID); inner != nil {
			projected.Fields[i].Type, projected.Fields[i].Mapping.Name = inner, stored.Name
		} else if table.Kind != types.Struct {
			return nil
		}
	}
	return projected
}
