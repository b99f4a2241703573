package iceberg

import (
	"context"
	"slices"

	"github.com/google/uuid"
	"github.com/tarn/tarn/internal/iceberg/format"
	"github.com/tarn/tarn/internal/parquetio"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/scan"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/internal/write"
)

// underOwnNames returns a schema by which Iceberg's own files are written.
func underOwnNames(t *types.Type) *types.Type {
	if !t.Kind.IsContainer() {
		return t
	}
	named := &types.Type{Kind: t.Kind, Fields: slices.Clone(t.Fields)}
	for i, f := range t.Fields {
		named.Fields[i].Type, named.Fields[i].Mapping = underOwnNames(f.Type), &types.Mapping{Name: f.Name, ID: f.Mapping.ID}
	}
	return named
}

// copyFile writes a file's live rows, so that a copy needs no vectors, and has none of Delta's habits.
func (r *revision) copyFile(ctx context.Context, file *protocol.Add) (copied format.File, err error) {
	schema, name := underOwnNames(r.columns.schema), dataDir+"/"+stem(file)+uuid.NewString()+".parquet"
	layout, err := parquetio.NewLayout(schema, r.delta.Codec())
	if err != nil {
		return copied, err
	}
	rows, err := write.Convert(scan.Scanner{Env: r.Env, Table: r.delta.Definition}.Rows(ctx, []*protocol.Add{file}, schema.All(), nil), schema.Bare().AsNullable(), r.Env.Zone)
	if err != nil {
		return copied, err
	}
	upload, err := r.folder.Store.Create(ctx, name)
	if err != nil {
		return copied, err
	}
	w := layout.NewWriter(upload)
	if err = w.WriteAll(r.Env.Pool, rows); err == nil {
		err = w.Close()
	}
	if err != nil {
		upload.Abort()
		return copied, err
	}
	r.note(name, w.Size())
	copied, stats := dataFile(r.Location+"/"+name, w.Rows(), w.Size()), w.Stats()
	eachMeasured(schema, func(path []types.Field) {
		if i := slices.IndexFunc(stats, func(s protocol.ColumnStats) bool { return slices.Equal(s.Path, protocol.StoredPath(path)) }); i >= 0 {
			addMetrics(&copied, path, stats[i])
		}
	})
	return copied, upload.Commit()
}
