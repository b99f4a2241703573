package spark

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/sparksql"
	"github.com/tarn/tarn/internal/sql/spark/connect"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/internal/write"
)

// Describe has a query analysed, and returns its columns.
func (s *Session) Describe(ctx context.Context, query string) (schema *types.Type, err error) {
	err = s.execute(ctx, connect.SQL(query).Empty().Query(), func(data []byte) (err error) {
		schema, err = decode(data, nil)
		return err
	})
	if err == nil && schema == nil {
		err = fmt.Errorf("%s has not said what columns the query has", s.Cluster)
	}
	return schema, err
}

// Query is Describe, and runs the query when its rows are read.
func (s *Session) Query(ctx context.Context, query string) (columnar.Stream, error) {
	schema, err := s.Describe(ctx, query)
	return columnar.Produce(schema, func(emit func(columnar.Batch) error) error {
		return s.execute(ctx, connect.SQL(query).Query(), func(data []byte) error {
			given, err := decode(data, nil)
			if err == nil && !given.Equal(schema) {
				return errs.New(errs.ErrConflict, "the columns have changed since the query was analysed")
			}
			_, err = decode(data, emit)
			return err
		})
	}), err
}

// First returns the first row of a statement, or no columns if it has none.
func (s *Session) First(ctx context.Context, statement string) (first columnar.Batch, schema *types.Type, _ error) {
	relation := connect.SQL(statement)
	if s.Rehearses {
		relation = relation.Empty()
	}
	s.say(statement)
	err := s.execute(ctx, relation.Query(), func(data []byte) (err error) {
		schema, err = decode(data, func(b columnar.Batch) error {
			if b.Lease = nil; first.Rows == 0 && b.Rows > 0 {
				first = b.Slice(0, 1)
			}
			return nil
		})
		return err
	})
	return first, schema, err
}

// Aggregate computes values that are not nested over all that follows FROM. In a rehearsal they are NULL.
func (s *Session) Aggregate(ctx context.Context, from string, aggregates ...string) ([]types.Value, error) {
	first, schema, err := s.First(ctx, "SELECT "+sparksql.List(aggregates)+"\nFROM "+from)
	values := make([]types.Value, len(aggregates))
	for i, column := range first.Columns {
		values[i] = columnar.ViewOf(schema.Fields[i].Type, column).Value(0)
	}
	return values, err
}

// decode reads an Arrow stream, or without emit just its schema.
func decode(data []byte, emit func(columnar.Batch) error) (_ *types.Type, err error) {
	defer errs.Recover(&err)
	reader, err := ipc.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	given, err := types.FromArrowSchema(reader.Schema())
	if err != nil {
		return nil, fmt.Errorf("the result's %w; cast it", err)
	}
	given = given.AsNullable()
	schema := withVariants(given, arrow.StructOf(reader.Schema().Fields()...))
	for emit != nil && err == nil && reader.Next() {
		err = columnar.ImportRecord(given, reader.RecordBatch(), parallel.NewPool(1), func(b columnar.Batch) (err error) {
			for i, f := range schema.Fields {
				if err == nil && f.Type.Contains(types.Variant) {
					b.Columns[i], err = write.Retype(given.Fields[i].Type, f.Type, b.Columns[i], nil)
				}
			}
			if err != nil {
				return err
			}
			return emit(b)
		})
	}
	if err != nil {
		return nil, err
	}
	return schema, reader.Err()
}

// withVariants finds them by Spark's own mark, which is on a struct's field.
func withVariants(t *types.Type, given arrow.DataType) *types.Type {
	nested, isNested := given.(arrow.NestedType)
	if !isNested || !t.Kind.IsContainer() {
		return t
	}
	parts := nested.Fields()
	if entries, isMap := given.(*arrow.MapType); isMap {
		parts = []arrow.Field{entries.KeyField(), entries.ItemField()}
	}
	if slices.ContainsFunc(parts, func(f arrow.Field) bool { return f.Name == "metadata" && f.Metadata.FindKey("variant") >= 0 }) {
		return types.Of(types.Variant)
	}
	marked := &types.Type{Kind: t.Kind, Fields: slices.Clone(t.Fields)}
	for i := range marked.Fields {
		marked.Fields[i].Type = withVariants(t.Fields[i].Type, parts[i].Type)
	}
	return marked
}
