package parquetio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/snappy"
)

var codecsByName = map[string]format.CompressionCodec{
	"none": format.Uncompressed, "uncompressed": format.Uncompressed, "snappy": format.Snappy,
	"gzip": format.Gzip, "zstd": format.Zstd, "lz4": format.Lz4, "lz4_raw": format.Lz4Raw,
}

// Used only through EncodeAll and DecodeAll, these start no goroutines.
var (
	zstdEncoder = sync.OnceValues(func() (*zstd.Encoder, error) {
		return zstd.NewWriter(nil, zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true))
	})
	zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
	})
)

func sized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// compress returns page's compressed form, in scratch if that is large enough.
func compress(codec format.CompressionCodec, scratch, page []byte) ([]byte, error) {
	switch codec {
	case format.Snappy:
		return snappy.Append(scratch[:0], page), nil
	case format.Zstd:
		encoder, err := zstdEncoder()
		if err != nil {
			return nil, err
		}
		return encoder.EncodeAll(page, scratch[:0]), nil
	case format.Gzip:
		out := bytes.NewBuffer(scratch[:0])
		w := gzip.NewWriter(out)
		_, err := w.Write(page)
		err = errors.Join(err, w.Close())
		return out.Bytes(), err
	case format.Lz4Raw:
		return appendLZ4(scratch[:0], page)
	case format.Lz4:
		return compressHadoopLZ4(scratch[:0], page)
	default:
		return append(scratch[:0], page...), nil
	}
}

func appendLZ4(out, block []byte) ([]byte, error) {
	out = slices.Grow(out, lz4.CompressBlockBound(len(block)))
	n, err := lz4.CompressBlock(block, out[len(out):cap(out)], nil)
	return out[:len(out)+n], err
}

func compressHadoopLZ4(out, page []byte) (_ []byte, err error) {
	const blockSize = 128 << 10 // Hadoop's reader has a buffer of 256 KiB
	for block := range slices.Chunk(page, blockSize) {
		header := len(out)
		out = binary.BigEndian.AppendUint64(out, uint64(len(block))<<32)
		if out, err = appendLZ4(out, block); err != nil {
			return nil, err
		}
		binary.BigEndian.PutUint32(out[header+4:], uint32(len(out)-header-8))
	}
	return out, nil
}

// greatestRatio bounds how many bytes one byte of a page can stand for, so that a damaged size costs no memory.
func greatestRatio(codec format.CompressionCodec) int64 {
	switch codec {
	case format.Uncompressed, format.Snappy:
		return 32
	case format.Gzip, format.Lz4, format.Lz4Raw:
		return 1 << 11
	default:
		return 1 << 20
	}
}

var errWrongLength = errors.New("it has another length than its header says")

// decompress fills all of dst.
func decompress(codec format.CompressionCodec, dst, src []byte) error {
	var err error
	switch {
	case len(dst) == 0:
	case codec == format.Uncompressed:
		err = sameLength(len(src), dst, nil)
		copy(dst, src)
	case codec == format.Snappy:
		err = snappy.Decode(dst, src)
	case codec == format.Zstd:
		err = decompressZstd(dst, src)
	case codec == format.Gzip:
		var r io.Reader
		if r, err = gzip.NewReader(bytes.NewReader(src)); err == nil {
			err = readExactly(r, dst)
		}
	case codec == format.Brotli:
		err = readExactly(brotli.NewReader(bytes.NewReader(src)), dst)
	case codec == format.Lz4 && decompressHadoopLZ4(dst, src):
	case codec == format.Lz4, codec == format.Lz4Raw: // some writers mean bare blocks by LZ4 too
		n, blockErr := lz4.UncompressBlock(src, dst)
		err = sameLength(n, dst, blockErr)
	default:
		return errs.New(errs.ErrUnsupported, "the compression %s is not supported", codec)
	}
	if err != nil {
		return damaged("a %s page cannot be decompressed: %w", codec, err)
	}
	return nil
}

func sameLength(n int, dst []byte, err error) error {
	if err == nil && n != len(dst) {
		return errWrongLength
	}
	return err
}

// readExactly reads on to the end, where a stream verifies its checksum.
func readExactly(r io.Reader, dst []byte) error {
	if _, err := io.ReadFull(r, dst); err != nil {
		return err
	}
	extra, err := io.Copy(io.Discard, io.LimitReader(r, 1))
	return sameLength(len(dst)+int(extra), dst, err)
}

func decompressZstd(dst, src []byte) error {
	decoder, err := zstdDecoder()
	if err != nil {
		return err
	}
	out, err := decoder.DecodeAll(src, dst[:0])
	if err = sameLength(len(out), dst, err); err == nil && &out[0] != &dst[0] {
		copy(dst, out)
	}
	return err
}

// decompressHadoopLZ4 reads blocks that each give their full length, then pieces that each give their own.
func decompressHadoopLZ4(dst, src []byte) bool {
	cutLength := func() int {
		if len(src) < 4 {
			return -1
		}
		n := int(binary.BigEndian.Uint32(src))
		src = src[4:]
		return n
	}
	for len(dst) > 0 {
		left := cutLength()
		if left <= 0 || left > len(dst) {
			return false
		}
		for left > 0 {
			size := cutLength()
			if size <= 0 || size > len(src) {
				return false
			}
			n, err := lz4.UncompressBlock(src[:size], dst[:left])
			if err != nil {
				return false
			}
			src, dst, left = src[size:], dst[n:], left-n
		}
	}
	return true
}
