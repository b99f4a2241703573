package spill

import (
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/types"
)

// Store keeps batches, to be read any number of times: in memory while they all fit, and otherwise on disk.
type Store struct {
	Schema *types.Type
	// Rows and Bytes are the size of all the batches.
	Rows, Bytes int64

	pool    *parallel.Pool
	limit   int64
	tempDir string
	batches []storedBatch
	file    *file
	// schemas has one for each column, since they are stored apart.
	schemas []*types.Type
}

type storedBatch struct {
	columnar.Batch
	first   int64
	extents []extent
}

// NewStore returns a store that holds up to limit bytes in memory. It must be closed.
func NewStore(schema *types.Type, pool *parallel.Pool, limit int64, tempDir string) *Store {
	s := &Store{Schema: schema, pool: pool, limit: limit, tempDir: tempDir}
	for c := range schema.Fields {
		s.schemas = append(s.schemas, schema.Select([]int{c}))
	}
	return s
}

// Add takes a batch, and may recycle it.
func (s *Store) Add(b columnar.Batch) (err error) {
	if b.Rows == 0 {
		return nil
	}
	s.batches = append(s.batches, storedBatch{Batch: b, first: s.Rows})
	if s.Rows, s.Bytes = s.Rows+int64(b.Rows), s.Bytes+b.Footprint(); s.Bytes <= s.limit {
		return nil
	}
	waiting := s.batches[len(s.batches)-1:]
	if s.file == nil {
		if s.file, err = createFile(s.tempDir); err != nil {
			return err
		}
		waiting = s.batches
	}
	for i := range waiting {
		stored := &waiting[i]
		stored.extents = make([]extent, len(s.schemas))
		err := s.pool.Each(len(s.schemas), func(c int) (err error) {
			stored.extents[c], err = s.file.append(s.schemas[c], stored.Select([]int{c}))
			return err
		})
		if err != nil {
			return err
		}
		stored.Recycle()
		stored.Batch = columnar.Batch{Rows: stored.Rows}
	}
	return nil
}

// Len counts the batches.
func (s *Store) Len() int { return len(s.batches) }

// Span returns how many rows come before a batch, and how many it has.
func (s *Store) Span(batch int) (first int64, rows int) {
	return s.batches[batch].first, s.batches[batch].Rows
}

// Read returns a batch in which only some columns are not nil. It is safe for concurrent use.
func (s *Store) Read(batch int, columns []int) (columnar.Batch, error) {
	stored := &s.batches[batch]
	b := columnar.Batch{Rows: stored.Rows, Columns: make([]arrow.Array, len(s.schemas))}
	for _, c := range columns {
		if s.file == nil {
			b.Columns[c] = stored.Columns[c]
			continue
		}
		column, err := s.file.read(s.schemas[c], stored.extents[c])
		if err != nil {
			return b, err
		}
		b.Columns[c] = column.Columns[0]
	}
	return b, nil
}

// Close frees the temporary file.
func (s *Store) Close() {
	if s.file != nil {
		s.file.close()
	}
}

// BatchOf returns the batch that holds a row, counting all the rows from 0.
func (s *Store) BatchOf(row int64) int {
	return sort.Search(len(s.batches), func(i int) bool { return s.batches[i].first > row }) - 1
}
