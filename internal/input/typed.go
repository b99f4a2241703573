package input

import (
	"context"
	"fmt"
	"io"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/parquetio"
	"github.com/tarn/tarn/internal/types"
)

type parquetReader struct {
	pool   *parallel.Pool
	memory int64
	// isUnusual says that the file has a column which Spark cannot read.
	isUnusual bool
}

func (r *parquetReader) use(src source, f func(*parquetio.File) error) error {
	var fetchLimit int64
	if src.remote != nil {
		fetchLimit = src.remote.fetchLimit / int64(parquetio.GroupsAtOnce(r.pool, r.memory))
	}
	return src.useAnyhow(func(content *io.SectionReader) error {
		file, err := parquetio.Open(content, content.Size())
		if err != nil {
			return err
		}
		file.FetchLimit = fetchLimit
		return f(file)
	})
}

func (r *parquetReader) inspect(_ context.Context, src source) (schema *types.Type, _ *shape, err error) {
	err = r.use(src, func(file *parquetio.File) (err error) {
		schema, err = file.Schema()
		r.isUnusual = file.HasUnusualColumn()
		return err
	})
	return schema, nil, err
}

func (r *parquetReader) read(ctx context.Context, src source, schema *types.Type) columnar.Stream {
	return columnar.Produce(schema, func(emit func(columnar.Batch) error) error {
		return r.use(src, func(file *parquetio.File) error {
			return file.Read(ctx, r.pool, schema, parquetio.GroupsAtOnce(r.pool, r.memory)).Each(emit)
		})
	})
}

func (*parquetReader) describe() string { return "Parquet" }

// tableReader reads the version of a Delta table that it inspected.
type tableReader struct {
	options  *Options
	pool     *parallel.Pool
	table    *tarn.Table
	snapshot *tarn.Snapshot
}

func (r *tableReader) inspect(ctx context.Context, src source) (_ *types.Type, _ *shape, err error) {
	table := r.options.Tables[src.name]
	if table == nil {
		table, err = tarn.NewTable(src.name, &tarn.Options{MemoryLimit: r.options.Memory, Threads: r.options.Threads, TimeZone: r.options.Zone})
	}
	if err == nil {
		r.table = table
		r.snapshot, err = table.Latest(ctx)
	}
	if err != nil {
		return nil, nil, err
	}
	schema, err := types.FromArrowSchema(r.snapshot.Schema())
	return schema, nil, err
}

func (r *tableReader) read(ctx context.Context, _ source, schema *types.Type) columnar.Stream {
	return columnar.Produce(schema, func(emit func(columnar.Batch) error) error {
		batches, err := r.snapshot.Scan(ctx, nil)
		if err != nil {
			return err
		}
		defer batches.Release()
		rows, err := columnar.FromReader(batches, r.pool)
		if err != nil {
			return err
		}
		return rows.Each(emit)
	})
}

func (r *tableReader) describe() string {
	return fmt.Sprint("a Delta table, at version ", r.snapshot.Version())
}
