// Package parquetio converts between Parquet files and Arrow arrays, a column at a time.
package parquetio

import (
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarn/tarn/internal/errs"
)

// These mirror parquet.thrift. The format package's own versions cannot tell
// an absent null count or checksum from zero, nor an absent bound from an empty one.

type footer struct {
	Version      int32                              `thrift:"1,required"`
	Schema       thrift.Slice[format.SchemaElement] `thrift:"2,required"`
	NumRows      int64                              `thrift:"3,required"`
	RowGroups    thrift.Slice[rowGroupMeta]         `thrift:"4,required"`
	KeyValues    thrift.Slice[keyValue]             `thrift:"5,optional"`
	CreatedBy    string                             `thrift:"6,optional"`
	ColumnOrders thrift.Slice[format.ColumnOrder]   `thrift:"7,optional"`
	Encryption   thrift.Null[struct{}]              `thrift:"8,optional"`
}

type keyValue struct {
	Key   string `thrift:"1,required"`
	Value string `thrift:"2,optional"`
}

type rowGroupMeta struct {
	Columns        thrift.Slice[chunk] `thrift:"1,required"`
	TotalByteSize  int64               `thrift:"2,required"`
	NumRows        int64               `thrift:"3,required"`
	FileOffset     int64               `thrift:"5,optional"`
	CompressedSize int64               `thrift:"6,optional"`
}

type chunk struct {
	FilePath   string    `thrift:"1,optional"`
	FileOffset int64     `thrift:"2,required"`
	Meta       chunkMeta `thrift:"3,optional"`
}

type chunkMeta struct {
	Type             format.Type                   `thrift:"1,required"`
	Encodings        thrift.Slice[format.Encoding] `thrift:"2,required"`
	Path             thrift.Slice[string]          `thrift:"3,required"`
	Codec            format.CompressionCodec       `thrift:"4,required"`
	NumValues        int64                         `thrift:"5,required"`
	UncompressedSize int64                         `thrift:"6,required"`
	CompressedSize   int64                         `thrift:"7,required"`
	DataOffset       int64                         `thrift:"9,required"`
	DictionaryOffset thrift.Null[int64]            `thrift:"11,optional"`
	Statistics       statistics                    `thrift:"12,optional"`
	Sizes            thrift.Null[sizeStatistics]   `thrift:"16,optional"`
}

type statistics struct {
	LegacyMax thrift.Null[string] `thrift:"1,optional"`
	LegacyMin thrift.Null[string] `thrift:"2,optional"`
	NullCount thrift.Null[int64]  `thrift:"3,optional"`
	Max       thrift.Null[string] `thrift:"5,optional"`
	Min       thrift.Null[string] `thrift:"6,optional"`
	MaxExact  thrift.Null[bool]   `thrift:"7,optional"`
	MinExact  thrift.Null[bool]   `thrift:"8,optional"`
}

type sizeStatistics struct {
	DefinitionLevels thrift.Slice[int64] `thrift:"3,optional"`
}

type pageHeader struct {
	Type             format.PageType                          `thrift:"1,required"`
	UncompressedSize int32                                    `thrift:"2,required"`
	CompressedSize   int32                                    `thrift:"3,required"`
	CRC              thrift.Null[int32]                       `thrift:"4,optional"`
	Data             thrift.Null[dataPageHeader]              `thrift:"5,optional"`
	Dictionary       thrift.Null[format.DictionaryPageHeader] `thrift:"7,optional"`
	DataV2           thrift.Null[format.DataPageHeaderV2]     `thrift:"8,optional"`
}

type dataPageHeader struct {
	NumValues          int32           `thrift:"1,required"`
	Encoding           format.Encoding `thrift:"2,required"`
	DefinitionEncoding format.Encoding `thrift:"3,required"`
	RepetitionEncoding format.Encoding `thrift:"4,required"`
}

// start is where a chunk's first page is.
func (m *chunkMeta) start() int64 {
	if offset := m.DictionaryOffset.V; offset > 0 && (offset < m.DataOffset || m.DataOffset == 0) {
		return offset
	}
	return m.DataOffset
}

var compact thrift.CompactProtocol

// boundedReader refuses a list that is longer than its input, before room is made for it.
type boundedReader struct {
	thrift.BytesReader
	size int
}

func (r boundedReader) ReadList() (thrift.List, error) {
	list, err := r.BytesReader.ReadList()
	if err == nil && int(list.Size) > r.size-r.BytesRead() {
		err = io.ErrUnexpectedEOF
	}
	return list, err
}

// Discard is how the decoder skips a field that it does not know. Without it, it would not move on.
func (r boundedReader) Discard(n int) (int, error) {
	return r.BytesReader.(interface{ Discard(int) (int, error) }).Discard(n)
}

// decodeThrift returns the bytes that it used. Strings in v share data's memory.
func decodeThrift(data []byte, v any) (int, error) {
	r := boundedReader{BytesReader: compact.NewReaderFromBytes(data), size: len(data)}
	err := thrift.NewDecoder(r).Decode(v)
	return r.BytesRead(), err
}

func damaged(format string, args ...any) error { return errs.New(errs.ErrCorrupt, format, args...) }

var errShortPage = damaged("a page ends before its values do")
