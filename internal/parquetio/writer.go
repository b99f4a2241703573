package parquetio

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// createdBy starts the footer's name of the writer. Readers look for the word
// "version", and distrust the string bounds of a writer that gives none.
const createdBy = "tarn version "

// A row group ends at whichever comes first: small enough to skip, rewrite and
// hold in memory, and large enough for dictionaries to pay.
const (
	GroupRows  = 1 << 20
	GroupBytes = 32 << 20
)

// Writer lays row groups out in one file.
type Writer struct {
	layout  *Layout
	out     io.Writer
	pending []byte // small pieces, gathered to save calls
	size    int64
	footer  footer
}

// NewWriter starts a file.
func (l *Layout) NewWriter(out io.Writer) *Writer {
	orders := make([]format.ColumnOrder, len(l.leaves))
	columnar.Fill(orders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	return &Writer{
		layout: l, out: out, pending: []byte(Magic), size: int64(len(Magic)),
		footer: footer{Version: 1, Schema: l.elements, RowGroups: []rowGroupMeta{}, CreatedBy: createdBy + "1.0.0", ColumnOrders: orders},
	}
}

// Size counts the bytes so far.
func (w *Writer) Size() int64 { return w.size }

// Rows counts the rows so far.
func (w *Writer) Rows() int64 { return w.footer.NumRows }

func (w *Writer) write(data []byte) error {
	const small = 64 << 10
	w.size += int64(len(data))
	if len(w.pending)+len(data) <= small {
		w.pending = append(w.pending, data...)
		return nil
	}
	err := w.flush()
	if err == nil {
		_, err = w.out.Write(data)
	}
	return err
}

func (w *Writer) flush() (err error) {
	if len(w.pending) > 0 {
		_, err = w.out.Write(w.pending)
		w.pending = w.pending[:0]
	}
	return err
}

// Append writes a row group, which cannot be used again.
func (w *Writer) Append(g *RowGroup) error {
	meta := rowGroupMeta{Columns: g.meta.Columns, NumRows: g.meta.NumRows, FileOffset: w.size}
	for i, data := range g.chunks {
		c := &meta.Columns[i]
		c.Meta.shift(w.size)
		meta.TotalByteSize += c.Meta.UncompressedSize
		meta.CompressedSize += c.Meta.CompressedSize
		if err := w.write(data); err != nil {
			return err
		}
	}
	slices.Concat(g.leases...).Recycle()
	w.footer.RowGroups = append(w.footer.RowGroups, meta)
	w.footer.NumRows += meta.NumRows
	return nil
}

func (m *chunkMeta) shift(by int64) {
	if m.DataOffset += by; m.DictionaryOffset.Valid {
		m.DictionaryOffset.V += by
	}
}

// WriteAll encodes and appends a whole stream.
func (w *Writer) WriteAll(pool *parallel.Pool, rows columnar.Stream) error {
	var group Accumulator
	flush := func() error {
		batches, _ := group.Take()
		if len(batches) == 0 {
			return nil
		}
		encoded, err := w.layout.Encode(pool, batches)
		if err != nil {
			return err
		}
		return w.Append(encoded)
	}
	err := rows.Each(func(b columnar.Batch) error {
		if group.Add(b); group.Full(GroupBytes) {
			return flush()
		}
		return nil
	})
	if err != nil {
		return err
	}
	return flush()
}

// Accumulator gathers the batches of one row group.
type Accumulator struct {
	rows, bytes int64
	batches     []columnar.Batch
}

// Add keeps a batch.
func (a *Accumulator) Add(b columnar.Batch) {
	if b.Rows > 0 {
		a.rows, a.bytes, a.batches = a.rows+int64(b.Rows), a.bytes+b.Footprint(), append(a.batches, b)
	}
}

// Full reports whether the batches make a row group.
func (a *Accumulator) Full(bytes int64) bool { return a.bytes >= bytes || a.rows >= GroupRows }

// Take returns the batches and their size, and starts again.
func (a *Accumulator) Take() ([]columnar.Batch, int64) {
	taken := *a
	*a = Accumulator{}
	return taken.batches, taken.bytes
}

// Close writes the footer.
func (w *Writer) Close() error {
	encoded, err := thrift.Marshal(&compact, &w.footer)
	if err != nil {
		return err
	}
	if err := w.write(append(binary.LittleEndian.AppendUint32(encoded, uint32(len(encoded))), Magic...)); err != nil {
		return err
	}
	return w.flush()
}

// Stats returns the file's statistics for the log, in schema order.
func (w *Writer) Stats() []protocol.ColumnStats {
	var columns []protocol.ColumnStats
	for i := range w.layout.leaves {
		leaf := &w.layout.leaves[i]
		// A list, map or variant is one column, however many leaves it has.
		last := slices.IndexFunc(leaf.steps, func(s step) bool { return s.Type.Kind != types.Struct })
		c := protocol.ColumnStats{Type: leaf.steps[last].Type}
		def := 0
		for _, s := range leaf.steps[:last+1] {
			if c.Path = append(c.Path, s.StoredName()); s.Nullable {
				def++
			}
		}
		if len(columns) == 0 || !slices.Equal(columns[len(columns)-1].Path, c.Path) {
			w.sumStats(leaf, def, &c)
			columns = append(columns, c)
		}
	}
	return columns
}

// sumStats combines a leaf's chunks. The column is null below the definition level def.
func (w *Writer) sumStats(leaf *leafLayout, def int, c *protocol.ColumnStats) {
	file := File{footer: w.footer}
	first := true
	widen := func(bound *types.Value, encoded thrift.Null[string], direction int) {
		var v types.Value
		if encoded.Valid && c.Type.Kind != types.Variant {
			v = file.decodeBound(leaf.node, encoded.V, c.Type)
		}
		if first || !v.Valid || bound.Valid && types.Compare(c.Type.Kind, v, *bound)*direction > 0 {
			*bound = v
		}
	}
	for _, group := range w.footer.RowGroups {
		meta := &group.Columns[leaf.column].Meta
		if leaf.rep > 0 {
			for _, count := range meta.Sizes.V.DefinitionLevels[:def] {
				c.Nulls += count
			}
			continue
		}
		if c.Nulls += meta.Statistics.NullCount.V; meta.Statistics.NullCount.V < meta.NumValues {
			widen(&c.Min, meta.Statistics.Min, -1)
			widen(&c.Max, meta.Statistics.Max, 1)
			first = false
		}
	}
}
