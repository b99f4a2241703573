package parquetio

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/types"
)

// groupReader decodes one row group.
type groupReader struct {
	file     *File
	meta     *rowGroupMeta
	columns  []*assembler
	leaves   []*leafReader
	schema   *types.Type
	chosen   Selection
	position int64 // of the next row
}

// Read streams the whole file as a schema. See readGroup.
func (f *File) Read(ctx context.Context, pool *parallel.Pool, schema *types.Type, groupsAtOnce int) columnar.Stream {
	tasks := func(yield func(parallel.Task[columnar.Batch], error) bool) {
		for group := range f.Groups() {
			task := func(ctx context.Context, emit func(columnar.Batch) error) error {
				return f.readGroup(ctx, pool, group, schema, emit)
			}
			if !yield(task, nil) {
				return
			}
		}
	}
	return columnar.Stream{Schema: schema, Batches: parallel.Ordered(ctx, groupsAtOnce, BatchesAhead, tasks)}
}

// BatchesAhead is how far the decoding of a row group may run ahead of its consumer.
const BatchesAhead = 2

// GroupsAtOnce returns how many row groups may be decoded side by side within a memory budget.
func GroupsAtOnce(pool *parallel.Pool, memory int64) int {
	const perGroup = (BatchesAhead + 2) * columnar.BatchBytes
	return max(1, min(pool.Size(), int(memory/4/perGroup)))
}

// readGroup decodes a row group in batches, its columns in parallel. Fields are
// found by their mapping or name at every depth, and those that the file lacks are null.
func (f *File) readGroup(ctx context.Context, pool *parallel.Pool, group int, schema *types.Type, emit func(columnar.Batch) error) error {
	return f.ReadRows(ctx, pool, group, schema, nil, func(b columnar.Batch, _ int64, _ columnar.Runs) error { return emit(b) })
}

// ReadRows is readGroup for some rows, or for all if the selection is nil. Each batch comes with where its
// rows were: at some runs from a first row on. Pages without a chosen row are not fetched, unless they are of lists.
func (f *File) ReadRows(ctx context.Context, pool *parallel.Pool, group int, schema *types.Type, chosen Selection, emit func(b columnar.Batch, first int64, at columnar.Runs) error) error {
	chunks := f.PlanFetch(group, schema)
	defer chunks.Close()
	f, err := chunks.Start()
	if err != nil {
		return err
	}
	r := &groupReader{file: f, meta: &f.footer.RowGroups[group], schema: schema, chosen: chosen}
	if r.meta.NumRows == 0 {
		return nil
	}
	defer r.close()
	for _, field := range schema.Fields {
		column, err := r.planField(f.root, field)
		if err != nil {
			return fmt.Errorf("column %q: %w", field.Name, err)
		}
		r.columns = append(r.columns, column)
	}
	// With the heaviest leaf started first, the cores finish close together.
	slices.SortStableFunc(r.leaves, func(a, b *leafReader) int { return cmp.Compare(b.pages.largest, a.pages.largest) })
	if !r.skipAhead() {
		return nil
	}
	if err := r.eachLeaf(pool, (*leafReader).loadPage); err != nil {
		return err
	}
	// A batch of small values does not show that the next ones are small too.
	mostRows := columnar.RowsPerBatch(r.estimateSize(), r.meta.NumRows)
	for step := mostRows; r.skipAhead(); {
		if err := ctx.Err(); err != nil {
			return err
		}
		first, left := r.position, r.meta.NumRows-r.position
		pieces := (left + int64(step) - 1) / int64(step)
		batch, at, err := r.next(pool, int((left+pieces-1)/pieces))
		if err == nil && r.position == r.meta.NumRows {
			err = r.checkExhausted()
		}
		if err != nil {
			return err
		}
		step = min(mostRows, columnar.RowsPerBatch(batch.Size(), int64(batch.Rows)))
		if err := emit(batch, first, at); err != nil {
			return err
		}
	}
	return nil
}

// skipAhead moves to the next chosen row, and reports whether there is one.
func (r *groupReader) skipAhead() bool {
	if r.chosen != nil && r.position < r.meta.NumRows {
		next := r.chosen.Next(r.position)
		for _, leaf := range r.leaves {
			leaf.unwanted += next - r.position
		}
		r.position = next
	}
	return r.position < r.meta.NumRows
}

func (r *groupReader) close() {
	for _, leaf := range r.leaves {
		leaf.pages.close()
	}
}

func (r *groupReader) openLeaf(leaf *node, values sink) *leafReader {
	meta := &r.meta.Columns[leaf.column].Meta
	reader := &leafReader{leaf: leaf, values: values, pages: newPageReader(r.file.source, meta), chunkLeft: meta.NumValues}
	r.leaves = append(r.leaves, reader)
	return reader
}

// estimateSize guesses the group's size in Arrow, once the dictionaries are known.
func (r *groupReader) estimateSize() (size int64) {
	for _, leaf := range r.leaves {
		if leaf.values == nil {
			continue
		}
		meta := &r.meta.Columns[leaf.leaf.column].Meta
		if text, ok := leaf.values.(*textSink); ok && text.perValue == 0 {
			text.perValue = int(16 * max(0, min(leaf.pages.largest/meta.NumValues-3, columnar.BatchBytes)))
		}
		size += max(meta.UncompressedSize, meta.NumValues*int64(leaf.values.bytesPerValue()))
	}
	return size
}

func (r *groupReader) eachLeaf(pool *parallel.Pool, work func(*leafReader) error) error {
	return pool.Each(len(r.leaves), func(i int) error {
		return r.leaves[i].describe(work(r.leaves[i]))
	})
}

func (r *leafReader) describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("column %q: %w", strings.Join(r.leaf.path, "."), err)
}

// leastGap is the distance between runs below which it is cheaper to decode every row, and to copy the chosen ones.
const leastGap = 24

// next reads the chosen ones of at most this many rows, and says which they are.
func (r *groupReader) next(pool *parallel.Pool, span int) (batch columnar.Batch, at columnar.Runs, err error) {
	for _, leaf := range r.leaves {
		if span, err = leaf.affordableRows(span, r.meta.Columns[leaf.leaf.column].Meta.NumValues/r.meta.NumRows); err != nil {
			return batch, nil, leaf.describe(err)
		}
	}
	decoded := columnar.Runs{{Count: int32(span)}}
	if at = decoded; r.chosen != nil {
		if at = r.chosen.Among(r.position, span); len(at)*leastGap <= span {
			decoded = at
		}
	}
	r.position += int64(span)
	batch = columnar.Batch{Rows: decoded.Rows(), Columns: make([]arrow.Array, len(r.columns))}
	if err := r.eachLeaf(pool, func(leaf *leafReader) error { return leaf.read(decoded, span) }); err != nil {
		return batch, nil, err
	}
	for _, leaf := range r.leaves {
		batch.Lease = append(batch.Lease, leaf.lease...)
	}
	for i, column := range r.columns {
		if batch.Columns[i], err = column.build(batch.Rows); err != nil {
			return batch, nil, fmt.Errorf("column %q: %w", column.node.name, err)
		}
	}
	if at.Rows() < batch.Rows {
		defer batch.Recycle() // the chosen rows are a copy
		batch, err = columnar.GatherOn(pool, r.schema, []columnar.Batch{batch}, at)
	}
	return batch, at, err
}

var errSurplusRows = damaged("it has more rows than the footer says")

func (r *groupReader) checkExhausted() error {
	for _, leaf := range r.leaves {
		if leaf.unwanted == 0 && leaf.pageLeft+leaf.chunkLeft > 0 {
			return leaf.describe(errSurplusRows)
		}
	}
	return nil
}
