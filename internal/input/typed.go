package input

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/parquetio"
	"github.com/tarn/tarn/internal/types"
)

type parquetReader struct {
	pool   *parallel.Pool
	memory int64
}

func (parquetReader) use(src source, f func(*parquetio.File) error) error {
	return src.use(func(content *io.SectionReader) error {
		file, err := parquetio.Open(content, content.Size())
		if err != nil {
			return err
		}
		return f(file)
	})
}

func (r parquetReader) inspect(_ context.Context, src source, _ *shape) (schema *types.Type, err error) {
	err = r.use(src, func(file *parquetio.File) (err error) {
		schema, err = file.Schema()
		return err
	})
	return schema, err
}

func (r parquetReader) read(ctx context.Context, src source, schema *types.Type) columnar.Stream {
	return columnar.Produce(schema, func(emit func(columnar.Batch) error) error {
		return r.use(src, func(file *parquetio.File) error {
			return file.Read(ctx, r.pool, schema, parquetio.GroupsAtOnce(r.pool, r.memory)).Each(emit)
		})
	})
}

const arrowFileMagic = "ARROW1"

// arrowReader reads both of Arrow's IPC formats.
type arrowReader struct{}

func (arrowReader) use(src source, f func(schema *arrow.Schema, next func() (arrow.RecordBatch, error)) error) error {
	damaged := func(err error) error {
		if err == nil || err == io.EOF { //nolint:errorlint // a wrapped EOF is a file that was cut short
			return err
		}
		return errs.New(errs.ErrCorrupt, "it is not an Arrow file, or it is damaged: %s", err.Error())
	}
	return src.use(func(content *io.SectionReader) (err error) {
		defer errs.Recover(&err)
		buffered := bufio.NewReader(content)
		if head, _ := buffered.Peek(len(arrowFileMagic)); string(head) == arrowFileMagic {
			file, err := ipc.NewFileReader(content)
			if err != nil {
				return damaged(err)
			}
			return f(file.Schema(), func() (arrow.RecordBatch, error) {
				record, err := file.Read()
				return record, damaged(err)
			})
		}
		stream, err := ipc.NewReader(buffered)
		if err != nil {
			return damaged(fmt.Errorf("%w", err))
		}
		return f(stream.Schema(), func() (arrow.RecordBatch, error) {
			if stream.Next() {
				return stream.RecordBatch(), nil
			}
			return nil, cmp.Or(damaged(stream.Err()), io.EOF)
		})
	})
}

func (r arrowReader) inspect(_ context.Context, src source, _ *shape) (schema *types.Type, err error) {
	err = r.use(src, func(found *arrow.Schema, _ func() (arrow.RecordBatch, error)) (err error) {
		if schema, err = types.FromArrowSchema(found); err == nil {
			schema = schema.AsNullable()
		}
		return err
	})
	return schema, err
}

func (r arrowReader) read(ctx context.Context, src source, schema *types.Type) columnar.Stream {
	return columnar.Produce(schema, func(emit func(columnar.Batch) error) error {
		return r.use(src, func(_ *arrow.Schema, next func() (arrow.RecordBatch, error)) error {
			for {
				record, err := next()
				if errors.Is(err, io.EOF) {
					return nil
				}
				if err = cmp.Or(err, ctx.Err()); err == nil {
					err = columnar.ImportRecord(schema, record, emit)
				}
				if err != nil {
					return err
				}
			}
		})
	})
}

// tableReader reads the version of a Delta table that it inspected.
type tableReader struct {
	options  Options
	snapshot *tarn.Snapshot
}

func (r *tableReader) inspect(ctx context.Context, src source, _ *shape) (*types.Type, error) {
	table, err := tarn.NewTable(src.name, &tarn.Options{MemoryLimit: r.options.Memory, Threads: r.options.Threads, TimeZone: r.options.Zone})
	if err == nil {
		r.snapshot, err = table.Latest(ctx)
	}
	if err != nil {
		return nil, err
	}
	return types.FromArrowSchema(r.snapshot.Schema())
}

func (r *tableReader) read(ctx context.Context, _ source, schema *types.Type) columnar.Stream {
	return columnar.Produce(schema, func(emit func(columnar.Batch) error) error {
		batches, err := r.snapshot.Scan(ctx, nil)
		if err != nil {
			return err
		}
		defer batches.Release()
		rows, err := columnar.FromReader(batches)
		if err != nil {
			return err
		}
		return rows.Each(emit)
	})
}
