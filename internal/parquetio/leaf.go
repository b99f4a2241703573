package parquetio

import (
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// levels describe the entries of a leaf: one per value, null or empty list.
type levels struct {
	count int
	def   []int32 // empty if every entry is a value
	rep   []int32 // empty if the leaf is in no list
}

// leafReader decodes one column chunk, some rows at a time.
type leafReader struct {
	leaf   *node
	pages  pageReader
	values sink           // nil if only the levels are wanted
	levels                // of the rows last read
	lease  columnar.Lease // of their values

	chunkLeft, pageLeft int64 // entries
	defs, reps, indices hybridDecoder
	repsAhead           []int32 // decoded to find where a row ends, and not yet used
	repsBlock           []int32
	plain               []byte // the page's values, unless it is indexed
	indexed             bool
	// unwanted counts the rows that are to be passed over before the next one is read.
	unwanted int64
}

var errTooManyEntries = errs.New(errs.ErrUnsupported, "a page, or a batch of rows, holds more than %d values in one column", maxEntries)

func levelWidth(highest int32) int { return bits.Len32(uint32(highest)) }

// loadPage moves on to the next page that has entries, taking in a dictionary on the way.
func (r *leafReader) loadPage() error {
	for r.pageLeft == 0 {
		if r.chunkLeft == 0 {
			return damaged("it has fewer rows than the footer says")
		}
		header, err := r.pages.readHeader()
		// Outside lists an entry is a row, so the header shows whether any of a page is wanted.
		if entries := int64(max(header.Data.V.NumValues, header.DataV2.V.NumValues)); err == nil && r.leaf.rep == 0 && entries > 0 && entries <= min(r.unwanted, r.chunkLeft) {
			if err := r.pages.discard(header); err != nil {
				return err
			}
			r.unwanted, r.chunkLeft = r.unwanted-entries, r.chunkLeft-entries
			continue
		}
		var page []byte
		if err == nil {
			page, err = r.pages.body(header)
		}
		switch {
		case err != nil:
		case header.Type == format.DictionaryPage && header.Dictionary.Valid:
			err = r.loadDictionary(page, int(header.Dictionary.V.NumValues))
		case header.Type == format.DataPage && header.Data.Valid:
			err = r.startPageV1(header.Data.V, page)
		case header.Type == format.DataPageV2 && header.DataV2.Valid:
			v2 := header.DataV2.V
			reps, rest := page[:v2.RepetitionLevelsByteLength], page[v2.RepetitionLevelsByteLength:]
			err = r.startPage(v2.NumValues, v2.Encoding, reps, rest[:v2.DefinitionLevelsByteLength], rest[v2.DefinitionLevelsByteLength:])
		case header.Type != format.IndexPage:
			err = damaged("a page is of an unknown type")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *leafReader) loadDictionary(page []byte, count int) error {
	if count < 0 || count > 8*len(page) {
		return errShortPage
	}
	if r.values == nil {
		return nil
	}
	plain, err := toPlain(r.leaf, format.Plain, page, count)
	if err != nil {
		return err
	}
	return r.values.setDictionary(plain, count)
}

func (r *leafReader) startPageV1(header dataPageHeader, page []byte) (err error) {
	var reps, defs []byte
	if r.leaf.rep > 0 && header.RepetitionEncoding != format.RLE || r.leaf.def > 0 && header.DefinitionEncoding != format.RLE {
		return errs.New(errs.ErrUnsupported, "levels in the obsolete BIT_PACKED encoding are not supported")
	}
	if r.leaf.rep > 0 {
		reps, page, err = cutSized(page)
	}
	if r.leaf.def > 0 && err == nil {
		defs, page, err = cutSized(page)
	}
	if err != nil {
		return err
	}
	return r.startPage(header.NumValues, header.Encoding, reps, defs, page)
}

func (r *leafReader) startPage(entries int32, encoding format.Encoding, reps, defs, values []byte) (err error) {
	if entries < 0 || int64(entries) > r.chunkLeft {
		return damaged("it has more values than the footer says")
	}
	r.pageLeft, r.chunkLeft = int64(entries), r.chunkLeft-int64(entries)
	r.reps = hybridDecoder{data: reps, width: levelWidth(r.leaf.rep)}
	r.defs = hybridDecoder{data: defs, width: levelWidth(r.leaf.def)}
	r.indexed = encoding == format.RLEDictionary || encoding == format.PlainDictionary //nolint:staticcheck // Spark still writes it
	switch {
	case r.values == nil || len(values) == 0:
		r.plain, r.indexed = nil, false
	case r.indexed:
		err = r.indices.reset(values[1:], int(values[0]))
	default:
		r.plain, err = toPlain(r.leaf, encoding, values, int(entries))
	}
	return err
}

// affordableRows lowers a number of rows if they would repeat long words of a
// dictionary, which nothing else shows: a page of a few bytes can stand for gigabytes.
func (r *leafReader) affordableRows(rows int, entriesPerRow int64) (int, error) {
	const limit = 2 * columnar.BatchBytes
	text, ok := r.values.(*textSink)
	entries := int64(rows) * entriesPerRow
	if !ok || int64(text.longest)*entries <= limit {
		return rows, nil
	}
	err := r.catchUp()
	if err == nil {
		err = r.loadPage()
	}
	if err != nil || !r.indexed {
		return rows, err
	}
	ahead, index, bytes, fitting := r.indices, make([]int32, 1), 0, int64(0)
	for ; fitting < min(entries, r.pageLeft) && bytes < limit; fitting++ {
		// Nulls have no index, so the indices may end first.
		if ahead.read(index) == nil && index[0] >= 0 && int(index[0]) < len(text.dictionary.Offsets)-1 {
			bytes += len(text.dictionary.At(int(index[0])))
		}
	}
	return int(max(1, fitting/entriesPerRow)), nil
}

// slots derives the array of a node at or above the leaf: its length, its nulls,
// and for a list or map its offsets.
func (l *levels) slots(n *node) (count int, valid columnar.Validity, offsets []int32) {
	isList := n.kind.IsNested() && n.kind != types.Struct
	if len(l.rep) == 0 && !isList {
		if len(l.def) > 0 && n.def > 0 {
			valid = make(columnar.Validity, l.count)
			for i, def := range l.def {
				valid[i] = def >= n.def
			}
		}
		return l.count, valid, nil
	}
	elements := int32(0)
	valid = make(columnar.Validity, 0, l.count)
	for i, rep := range l.rep {
		def := int32(columnar.MaxOffset)
		if len(l.def) > 0 {
			def = l.def[i]
		}
		if rep <= n.rep && def >= n.slotDef {
			if valid = append(valid, def >= n.def); isList {
				offsets = append(offsets, elements)
			}
		}
		if rep <= n.rep+1 && def > n.def {
			elements++
		}
	}
	if isList {
		offsets = append(offsets, elements)
	}
	return len(valid), valid, offsets
}
