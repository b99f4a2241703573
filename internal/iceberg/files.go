package iceberg

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/dv"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/iceberg/format"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/parquetio"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// workers are for a file each. A copy computes, in the table's own pool, and holds a row group.
func (r *revision) workers() *parallel.Pool {
	if r.CopyTo != nil {
		return parallel.NewPool(parquetio.GroupsAtOnce(r.Env.Pool, r.Env.Memory))
	}
	return r.Env.IO
}

func inDataFile(file *protocol.Add, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("data file %s: %w", file.Key().Path, err)
}

func withParquet(ctx context.Context, e *env.Env, logged string, size int64, use func(f *parquetio.File, size int64) error) error {
	object, err := e.Open(ctx, logged, size)
	if err != nil {
		return err
	}
	defer object.Close()
	f, err := parquetio.Open(object, object.Info().Size)
	if err != nil {
		return err
	}
	f.CutInt96, f.FetchLimit = true, object.FetchLimit
	return use(f, object.Info().Size)
}

const rewriteAdvice = "sync to a copy, or have Tarn write the rows anew by INSERT OVERWRITE"

func (r *revision) admit(f *parquetio.File) error {
	if err := r.columns.admit(f.Identified()); err != nil {
		return fmt.Errorf("%w; %s", err, rewriteAdvice)
	}
	return nil
}

// suitsSchema reports whether a file's entry, or its copy, is still complete now that the table has other columns.
func (r *revision) suitsSchema(ctx context.Context, file *protocol.Add) (suits bool, err error) {
	err = withParquet(ctx, r.Env, file.Path, file.Size, func(f *parquetio.File, _ int64) error {
		gains := holdsNew(r.columns.schema, f.Identified(), r.earlier)
		if suits = r.CopyTo == nil || !gains; r.CopyTo != nil {
			return nil
		}
		if err := r.admit(f); err != nil || !gains {
			return err
		}
		return r.checkCalendar(ctx, f)
	})
	return suits, inDataFile(file, err)
}

// describe reads only the footer. The log's statistics would not do: they are rounded, and engines answer max() from Iceberg's.
func (r *revision) describe(ctx context.Context, file *protocol.Add) (described format.File, err error) {
	err = withParquet(ctx, r.Env, file.Path, file.Size, func(f *parquetio.File, size int64) error {
		if logged := file.Rows(); logged >= 0 && logged != f.Rows() {
			return errs.New(errs.ErrCorrupt, "it holds %d rows, but the log says %d", f.Rows(), logged)
		}
		described = dataFile(urlOf(r.Metadata, file.Path), f.Rows(), size)
		eachMeasured(r.columns.schema.Select(r.delta.DataColumns), func(path []types.Field) { addMetrics(&described, path, f.FooterStats(path)) })
		return cmp.Or(r.admit(f), r.checkPartitionColumns(f, file), r.checkCalendar(ctx, f))
	})
	return described, err
}

// checkPartitionColumns refuses a file that holds other values than the log has, since some of Iceberg's readers take the file's.
func (r *revision) checkPartitionColumns(f *parquetio.File, file *protocol.Add) error {
	for _, c := range r.delta.PartitionColumns {
		column := r.delta.Stored.Fields[c]
		if f.Rows() == 0 || inFile(f.Identified(), r.columns.schema.Fields[c]) < 0 {
			continue
		}
		logged, err := file.PartitionValues.Get(column, r.Env.Zone)
		if err != nil {
			return err
		}
		stats, kind := f.FooterStats([]types.Field{column}), column.Type.Kind
		differs := logged.Valid && stats.Nulls > 0
		if stats.Min.Valid { // a text's bounds may have been cut short
			low, high := types.Compare(kind, stats.Min, logged), types.Compare(kind, stats.Max, logged)
			differs = differs || !logged.Valid || low > 0 || high < 0 || !kind.IsText() && (low != 0 || high != 0)
		}
		if differs {
			return errs.New(errs.ErrUnsupported, "it holds the partition column %s, with other values than its partition's; %s", column.Name, rewriteAdvice)
		}
	}
	return nil
}

// checkCalendar reads the dates and times of a file in Spark's legacy calendar, which fails at one that Iceberg would shift.
func (r *revision) checkCalendar(ctx context.Context, f *parquetio.File) error {
	if !f.HasLegacyCalendar() {
		return nil
	}
	temporal := slices.DeleteFunc(r.delta.Stored.All(), func(c int) (lacks bool) {
		lacks = true
		r.delta.Stored.Select([]int{c}).Walk(func(_ []string, f types.Field) { lacks = lacks && !f.Type.Kind.IsTemporal() })
		return lacks
	})
	return f.Read(ctx, r.Env.Pool, r.delta.Stored.Select(temporal).AsNullable(), 1).Each(func(columnar.Batch) error { return nil })
}

func dataFile(url string, rows, size int64) format.File {
	return format.File{
		Path: url, Format: format.Parquet, Rows: rows, Size: size,
		Values: &[]format.Metric[int64]{}, Nulls: &[]format.Metric[int64]{}, Lower: &[]format.Metric[[]byte]{}, Upper: &[]format.Metric[[]byte]{},
	}
}

// mostMeasured is how many columns have statistics, as by Iceberg's default.
const mostMeasured = 100

func eachMeasured(schema *types.Type, visit func(path []types.Field)) {
	left := mostMeasured
	var within func(t *types.Type, parents []types.Field)
	within = func(t *types.Type, parents []types.Field) {
		for _, f := range t.Fields {
			if path := append(slices.Clip(parents), f); f.Type.Kind == types.Struct {
				within(f.Type, path)
			} else if !f.Type.Kind.IsNested() && left > 0 {
				left--
				visit(path)
			}
		}
	}
	within(schema, nil)
}

func addMetrics(file *format.File, path []types.Field, stats protocol.ColumnStats) {
	column := path[len(path)-1]
	id, lower, upper := column.Mapping.ID, format.LowerBound(stats.Min, column.Type), format.UpperBound(stats.Max, column.Type)
	*file.Values = append(*file.Values, format.Metric[int64]{ID: id, Value: file.Rows})
	if stats.Nulls >= 0 {
		*file.Nulls = append(*file.Nulls, format.Metric[int64]{ID: id, Value: stats.Nulls})
	}
	if lower != nil && upper != nil {
		*file.Lower, *file.Upper = append(*file.Lower, format.Metric[[]byte]{ID: id, Value: lower}), append(*file.Upper, format.Metric[[]byte]{ID: id, Value: upper})
	}
}

func (r *revision) partitionOf(file *protocol.Add) (_ format.Tuple, err error) {
	values := make([]types.Value, len(r.delta.PartitionColumns))
	for i := 0; err == nil && i < len(values); i++ {
		values[i], err = file.PartitionValues.Get(r.delta.Stored.Fields[r.delta.PartitionColumns[i]], r.Env.Zone)
	}
	return r.partitioning.Tuple(values), err
}

func (r *revision) convertVector(ctx context.Context, file *protocol.Add) (format.File, error) {
	rows := file.Rows()
	if rows < 0 {
		rows = math.MaxUint32
	}
	vector, err := dv.Load(ctx, r.Env.OpenVectors, file.DeletionVector, rows)
	if err != nil {
		return format.File{}, err
	}
	encoded, err := vector.Encode()
	if err != nil {
		return format.File{}, err
	}
	described, data := format.EncodeVector(encoded, vector.Count(), urlOf(r.Metadata, file.Path))
	described.Path, err = r.put(ctx, stem(file)+uuid.NewString()+".puffin", data)
	return described, err
}
