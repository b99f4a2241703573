package parquetio

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/snappy"
)

// A page ends at whichever comes first, so that it is decoded within the processor's cache.
const (
	pageEntries = 32 << 10
	pageBytes   = 256 << 10
)

// RowGroup is an encoded row group that is in no file yet. Its offsets count from each chunk's start.
type RowGroup struct {
	meta   rowGroupMeta
	chunks [][]byte
	leases []columnar.Lease // of each chunk, if it was encoded here
}

// Rows counts the group's rows.
func (g *RowGroup) Rows() int64 { return g.meta.NumRows }

// Size counts the group's bytes.
func (g *RowGroup) Size() (bytes int64) {
	for _, chunk := range g.chunks {
		bytes += int64(len(chunk))
	}
	return bytes
}

// Encode makes one row group from batches, its columns in parallel.
func (l *Layout) Encode(pool *parallel.Pool, batches []columnar.Batch) (*RowGroup, error) {
	rows, weights := 0, make([]int64, len(l.leaves))
	for _, b := range batches {
		rows += b.Rows
	}
	for i := 0; i < len(l.leaves) && len(batches) > 0; i++ {
		weights[i] = columnar.SizeOf(batches[0].Columns[l.leaves[i].steps[0].index])
	}
	return l.encodeLeaves(pool, rows, weights, func(e *chunkEncoder, leaf *leafLayout) error {
		err := e.load(leaf, batches)
		e.indexed = err == nil && e.dictionary.build(&e.values)
		return err
	})
}

// encodeLeaves makes a row group of the chunks that load gives to their encoders. The heaviest start first.
func (l *Layout) encodeLeaves(pool *parallel.Pool, rows int, weights []int64, load func(*chunkEncoder, *leafLayout) error) (*RowGroup, error) {
	g := &RowGroup{meta: rowGroupMeta{Columns: make([]chunk, len(l.leaves)), NumRows: int64(rows)}, chunks: make([][]byte, len(l.leaves))}
	g.leases = make([]columnar.Lease, len(l.leaves))
	order := make([]int, len(l.leaves))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(weights[b], weights[a]) })
	err := pool.Each(len(order), func(i int) error {
		column := order[i]
		e := chunkEncoders.Get().(*chunkEncoder)
		defer chunkEncoders.Put(e)
		if err := load(e, &l.leaves[column]); err != nil {
			return err
		}
		err := e.encode(l.codec)
		g.meta.Columns[column].Meta, g.chunks[column] = e.meta, columnar.Clone(&g.leases[column], e.out.Bytes())
		return err
	})
	return g, err
}

// chunkEncoder encodes one leaf of one row group. Its buffers are reused.
type chunkEncoder struct {
	leaf             *leafLayout
	meta             chunkMeta
	levels           levels
	values           dense
	dictionary       dictionary
	indexed, asWords bool

	page, compressed []byte
	out              bytes.Buffer
}

var chunkEncoders = sync.Pool{New: func() any { return new(chunkEncoder) }}

// Check refuses the rows that Encode would, at a fraction of its cost.
func (l *Layout) Check(b columnar.Batch) error {
	e := chunkEncoders.Get().(*chunkEncoder)
	defer chunkEncoders.Put(e)
	for i := range l.leaves {
		if err := e.load(&l.leaves[i], []columnar.Batch{b}); err != nil {
			return err
		}
		if err := e.values.checkUTF8(); err != nil {
			return err
		}
	}
	return nil
}

func (e *chunkEncoder) reset(leaf *leafLayout) {
	e.leaf, e.levels, e.indexed = leaf, levels{def: e.levels.def[:0], rep: e.levels.rep[:0]}, false
	e.values.reset(leaf)
	e.out.Reset()
}

// count counts the values that are not null.
func (e *chunkEncoder) count() int {
	if e.indexed {
		return len(e.dictionary.indices)
	}
	return e.values.count()
}

func (e *chunkEncoder) load(leaf *leafLayout, batches []columnar.Batch) error {
	e.reset(leaf)
	if len(leaf.steps) == 1 { // one allocation, rather than one for each batch
		var size int64
		for _, b := range batches {
			size += min(columnar.SizeOf(b.Columns[leaf.steps[0].index]), int64(cmp.Or(leaf.width(), columnar.MaxOffset))*int64(b.Rows))
		}
		e.values.data = slices.Grow(e.values.data, int(size)+shortText)
	}
	for _, b := range batches {
		array, present, err := shred(leaf, b.Columns[leaf.steps[0].index], &e.levels)
		if err == nil {
			err = e.values.add(array, present)
		}
		if err != nil {
			return err
		}
	}
	if e.levels.count > maxEntries { // it could not be read back
		return fmt.Errorf("%s: %w", describeSteps(leaf.steps), errTooManyEntries)
	}
	return nil
}

func (e *chunkEncoder) encode(codec format.CompressionCodec) error {
	e.meta = chunkMeta{
		Type: e.leaf.element.Type.V, Path: e.leaf.path, Codec: codec, NumValues: int64(e.levels.count),
		Encodings: []format.Encoding{format.Plain, format.RLE},
	}
	distinct := &e.values
	if e.indexed {
		distinct = &e.dictionary.words
		if err := e.writeDictionary(); err != nil {
			return err
		}
	}
	if err := distinct.checkUTF8(); err != nil {
		return err
	}
	e.setStatistics(distinct)
	e.meta.DataOffset = int64(e.out.Len())
	err := e.writeDataPages()
	e.meta.CompressedSize = int64(e.out.Len())
	return err
}

func (e *chunkEncoder) setStatistics(distinct *dense) {
	e.meta.Statistics.NullCount = thrift.New(int64(e.levels.count - e.count()))
	if distinct.count() > 0 {
		distinct.setBounds(&e.meta.Statistics)
	}
	if e.leaf.rep > 0 { // the null count cannot tell a null list from an empty one, or a null element
		histogram := make([]int64, e.leaf.def+1)
		for _, def := range e.levels.def {
			histogram[def]++
		}
		e.meta.Sizes = thrift.New(sizeStatistics{DefinitionLevels: histogram})
	}
}

func (e *chunkEncoder) writeDictionary() error {
	words := &e.dictionary.words
	e.meta.DictionaryOffset = thrift.New[int64](0)
	e.meta.Encodings = append(e.meta.Encodings, format.RLEDictionary)
	e.page = words.appendPlain(e.page[:0], 0, words.count())
	return e.writePage(pageHeader{
		Type:       format.DictionaryPage,
		Dictionary: thrift.New(format.DictionaryPageHeader{NumValues: int32(words.count()), Encoding: format.Plain}),
	})
}

// pageEnd returns where the page that starts at this entry and value ends: always between rows.
func (e *chunkEncoder) pageEnd(entry, value int) (endEntry, endValue int) {
	limit := e.count()
	if !e.indexed && e.leaf.width() == 0 && value < limit {
		fitting, _ := slices.BinarySearch(e.values.offsets[value:], int32(min(int64(e.values.offsets[value])+pageBytes, columnar.MaxOffset)))
		limit = min(limit, value+max(1, fitting))
	}
	last := min(e.levels.count, entry+pageEntries)
	if len(e.levels.def) == 0 {
		return min(last, limit), min(last, limit)
	}
	for ; entry < e.levels.count; entry++ {
		isValue := e.levels.def[entry] == e.leaf.def
		if full := entry >= last || isValue && value >= limit; full && (e.leaf.rep == 0 || e.levels.rep[entry] == 0) {
			break
		}
		if isValue {
			value++
		}
	}
	return entry, value
}

func (e *chunkEncoder) writeDataPages() error {
	for entry, value := 0, 0; entry < e.levels.count; {
		endEntry, endValue := e.pageEnd(entry, value)
		header := dataPageHeader{NumValues: int32(endEntry - entry), DefinitionEncoding: format.RLE, RepetitionEncoding: format.RLE}
		e.page = appendLevels(e.page[:0], e.levels.rep, entry, endEntry, e.leaf.rep)
		e.page = appendLevels(e.page, e.levels.def, entry, endEntry, e.leaf.def)
		if e.indexed {
			header.Encoding = format.RLEDictionary
			width := max(1, levelWidth(int32(e.dictionary.words.count()-1)))
			e.page = appendHybrid(append(e.page, byte(width)), e.dictionary.indices[value:endValue], width)
		} else {
			e.page = e.values.appendPlain(e.page, value, endValue)
		}
		if err := e.writePage(pageHeader{Type: format.DataPage, Data: thrift.New(header)}); err != nil {
			return err
		}
		entry, value = endEntry, endValue
	}
	return nil
}

// appendLevels writes levels behind their length. If none are given, all are the highest.
func appendLevels(page []byte, levels []int32, from, to int, highest int32) []byte {
	if highest == 0 {
		return page
	}
	start := len(page)
	page = append(page, 0, 0, 0, 0)
	if len(levels) == 0 {
		page = appendRepeats(page, highest, to-from, levelWidth(highest))
	} else {
		page = appendHybrid(page, levels[from:to], levelWidth(highest))
	}
	binary.LittleEndian.PutUint32(page[start:], uint32(len(page)-start-4))
	return page
}

func (e *chunkEncoder) writePage(header pageHeader) (err error) {
	if len(e.page) > maxPageSize {
		return errs.New(errs.ErrUnsupported, "%s: one row holds more than 1 GiB", describeSteps(e.leaf.steps))
	}
	if e.out.Len() == 0 { // the first page decides for its chunk
		e.asWords = e.meta.Codec == format.Snappy && e.meta.Type == format.Int64 && !e.indexed && e.count() >= pageEntries && snappy.SuitsWords(e.page)
	}
	if e.asWords {
		e.compressed = snappy.AppendWords(e.compressed[:0], e.page)
	} else if e.compressed, err = compress(e.meta.Codec, e.compressed, e.page); err != nil {
		return err
	}
	header.UncompressedSize, header.CompressedSize = int32(len(e.page)), int32(len(e.compressed))
	header.CRC = thrift.New(int32(crc32.ChecksumIEEE(e.compressed)))
	before := e.out.Len()
	if err := thrift.NewEncoder(compact.NewWriter(&e.out)).Encode(&header); err != nil {
		return err
	}
	e.meta.UncompressedSize += int64(e.out.Len() - before + len(e.page))
	e.out.Write(e.compressed)
	return nil
}
