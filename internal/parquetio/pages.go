package parquetio

import (
	"hash/crc32"
	"io"
	"sync"

	"github.com/parquet-go/parquet-go/format"
)

// readAhead is how much of a chunk is fetched beyond what the next page needs.
const readAhead = 16 << 10

// indexBlock is how many dictionary indices are decoded at a time, to stay in the nearest cache.
const indexBlock = 1024

// pageBuffers are recycled between chunks. No array ever points into them.
type pageBuffers struct {
	raw, page []byte
	indices   [indexBlock]int32
}

var pageBufferPool = sync.Pool{New: func() any { return new(pageBuffers) }}

// pageReader streams the pages of one column chunk.
type pageReader struct {
	source      io.ReaderAt
	codec       format.CompressionCodec
	offset, end int64  // the part of the chunk not yet fetched
	window      []byte // fetched and not yet used
	largest     int64
	*pageBuffers
}

func newPageReader(source io.ReaderAt, meta *chunkMeta) pageReader {
	return pageReader{
		source: source, codec: meta.Codec, offset: meta.start(), end: meta.start() + meta.CompressedSize,
		largest: min(maxPageSize, max(meta.UncompressedSize, meta.CompressedSize)), pageBuffers: pageBufferPool.Get().(*pageBuffers),
	}
}

func (p *pageReader) close() {
	if cap(p.raw)+cap(p.page) < 16<<20 {
		pageBufferPool.Put(p.pageBuffers)
	}
}

// fetch widens the window to n bytes, or to the end of the chunk.
func (p *pageReader) fetch(n int) error {
	have := len(p.window)
	more := int(min(int64(n-have+readAhead), p.end-p.offset))
	if have >= n || more == 0 {
		return nil
	}
	p.raw = sized(p.raw, have+more+padding)
	copy(p.raw, p.window)
	p.window = p.raw[:have+more]
	p.offset += int64(more)
	return readFull(p.source, p.window[have:], p.offset-int64(more))
}

func (p *pageReader) readHeader() (header pageHeader, err error) {
	for want := 256; ; want = 4 * len(p.window) {
		if err := p.fetch(want); err != nil {
			return header, err
		}
		header = pageHeader{}
		n, err := decodeThrift(p.window, &header)
		if err == nil {
			p.window = p.window[n:]
			return header, nil
		}
		// Statistics can make a header long, so a failure may only mean that more is needed.
		if p.offset == p.end || len(p.window) > 16<<20 {
			return header, damaged("a page header cannot be read: %s", err.Error())
		}
	}
}

// discard passes over the page whose header has just been read, without fetching it.
func (p *pageReader) discard(header pageHeader) error {
	beyond := int64(header.CompressedSize) - int64(len(p.window))
	if header.CompressedSize < 0 || beyond > p.end-p.offset {
		return errPageTooLong
	}
	p.window, p.offset = p.window[min(len(p.window), int(header.CompressedSize)):], p.offset+max(0, beyond)
	return nil
}

var errPageTooLong = damaged("a page runs past the end of its column")

// body returns the page whose header has just been read, decompressed and with padding. It is valid until the next call.
func (p *pageReader) body(header pageHeader) ([]byte, error) {
	stored, size := int(header.CompressedSize), int(header.UncompressedSize)
	levels, codec := 0, p.codec
	if v2, ok := header.DataV2.Get(); ok {
		// Their levels are never compressed.
		if levels = int(v2.DefinitionLevelsByteLength) + int(v2.RepetitionLevelsByteLength); v2.DefinitionLevelsByteLength|v2.RepetitionLevelsByteLength < 0 {
			return nil, errShortPage
		}
		if v2.IsCompressed.Valid && !v2.IsCompressed.V {
			codec = format.Uncompressed
		}
	}
	// Some writers understate a chunk's size, so that only bounds pages that are large too.
	if min(stored, size) < levels || int64(size) > max(p.largest, 16<<20) || int64(size) > (int64(stored)+64)*greatestRatio(codec) {
		return nil, damaged("a page header gives an impossible size")
	}
	if err := p.fetch(stored); err != nil {
		return nil, err
	}
	if len(p.window) < stored {
		return nil, errPageTooLong
	}
	body := p.window[:stored]
	p.window = p.window[stored:]
	if header.CRC.Valid && uint32(header.CRC.V) != crc32.ChecksumIEEE(body) {
		return nil, damaged("a page does not match its checksum")
	}
	p.page = sized(p.page, size+padding)[:size]
	copy(p.page, body[:levels])
	return p.page, decompress(codec, p.page[levels:], body[levels:])
}
