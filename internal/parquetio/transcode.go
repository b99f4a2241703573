package parquetio

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
)

// toPlain rewrites a page's values, of which there are at most limit, in the
// PLAIN encoding, so that one decoder serves all encodings. Booleans come out
// as one byte each.
func toPlain(leaf *node, encoding format.Encoding, page []byte, limit int) ([]byte, error) {
	physical := leaf.element.Type.V
	isBytes := physical == format.ByteArray || physical == format.FixedLenByteArray
	switch {
	case encoding == format.Plain && physical == format.Boolean:
		return columnar.Reinterpret[byte](columnar.UnpackBits(page, min(limit, 8*len(page)))), nil
	case encoding == format.Plain:
		return page, nil
	case limit > maxEntries:
		return nil, errTooManyEntries
	case encoding == format.RLE && physical == format.Boolean:
		return decodeBooleanRuns(page, limit)
	case encoding == format.ByteStreamSplit && physical != format.ByteArray && physical != format.Boolean:
		return joinByteStreams(page, leaf.width())
	case encoding == format.DeltaBinaryPacked && physical == format.Int64:
		values, _, err := decodeDeltas(page, limit)
		return columnar.Reinterpret[byte](values), err
	case encoding == format.DeltaBinaryPacked && physical == format.Int32:
		values, _, err := decodeDeltas(page, limit)
		narrow := make([]int32, len(values))
		for i, v := range values {
			narrow[i] = int32(v)
		}
		return columnar.Reinterpret[byte](narrow), err
	case encoding == format.DeltaLengthByteArray && isBytes:
		return decodeDeltaBytes(leaf, page, nil, limit)
	case encoding == format.DeltaByteArray && isBytes:
		prefixes, rest, err := decodeDeltas(page, limit)
		if err != nil {
			return nil, err
		}
		return decodeDeltaBytes(leaf, rest, prefixes, limit)
	}
	return nil, errs.New(errs.ErrUnsupported, "the encoding %s is not supported for %s values", encoding, physical)
}

// cutSized splits off a section that starts with its length.
func cutSized(page []byte) (section, rest []byte, err error) {
	if len(page) < 4 || int64(binary.LittleEndian.Uint32(page)) > int64(len(page)-4) {
		return nil, nil, errShortPage
	}
	end := 4 + int(binary.LittleEndian.Uint32(page))
	return page[4:end], page[end:], nil
}

func decodeBooleanRuns(page []byte, limit int) (out []byte, err error) {
	var runs hybridDecoder
	if page, _, err = cutSized(page); err == nil {
		err = runs.reset(page, 1)
	}
	// Nulls have no value here, so the runs may end before limit.
	for value := make([]int32, 1); err == nil && len(out) < limit && runs.read(value) == nil; {
		out = append(out, byte(value[0]&1))
	}
	return out, err
}

func joinByteStreams(page []byte, width int) ([]byte, error) {
	if len(page)%width != 0 {
		return nil, errShortPage
	}
	count, out := len(page)/width, make([]byte, len(page))
	for stream := range width {
		for i, b := range page[stream*count:][:count] {
			out[i*width+stream] = b
		}
	}
	return out, nil
}

// decodeDeltas reads DELTA_BINARY_PACKED. The page must have padding.
func decodeDeltas(page []byte, limit int) (values []int64, rest []byte, err error) {
	cut := func() uint64 {
		v, n := binary.Uvarint(page)
		if n <= 0 {
			err = errShortPage
			return 0
		}
		page = page[n:]
		return v
	}
	cutSigned := func() int64 { v := cut(); return int64(v>>1) ^ -int64(v&1) }
	if len(page) == 0 { // a page of nulls
		return nil, page, nil
	}
	blockSize, miniBlocks, total, last := cut(), cut(), cut(), cutSigned()
	if err != nil || total > uint64(limit) || blockSize > math.MaxInt32 || miniBlocks == 0 || miniBlocks > blockSize || blockSize%(8*miniBlocks) != 0 {
		return nil, nil, damaged("a delta-encoded page has an invalid header")
	}
	if total > 1+blockSize*uint64(len(page)) { // every block takes some bytes
		return nil, nil, errShortPage
	}
	values = make([]int64, total)
	perMini, todo := int(blockSize/miniBlocks), values[copy(values, []int64{last}):]
	for len(todo) > 0 {
		least := cutSigned()
		if err != nil || uint64(len(page)) < miniBlocks {
			return nil, nil, errShortPage
		}
		widths := page[:miniBlocks]
		page = page[miniBlocks:]
		for _, width := range widths {
			mini := todo[:min(perMini, len(todo))]
			if len(mini) == 0 {
				break
			}
			if width > 64 || (len(mini)*int(width)+7)/8 > len(page) {
				return nil, nil, errShortPage
			}
			if width > 0 {
				bitpack.Unpack(mini, page, uint(width))
			}
			for i := range mini {
				last += least + mini[i]
				mini[i] = last
			}
			page, todo = page[min(len(page), perMini*int(width)/8):], todo[len(mini):]
		}
	}
	return values, page, nil
}

// decodeDeltaBytes reads lengths and then the bytes, each value after a prefix of the one before it.
func decodeDeltaBytes(leaf *node, page []byte, prefixes []int64, limit int) ([]byte, error) {
	lengths, page, err := decodeDeltas(page, limit)
	if err != nil {
		return nil, err
	}
	if prefixes == nil {
		prefixes = make([]int64, len(lengths))
	}
	if len(prefixes) != len(lengths) {
		return nil, errShortPage
	}
	out, previous := make([]byte, 0, len(page)+4*len(lengths)+padding), []byte(nil)
	for i := range lengths {
		prefix, length := int(int32(prefixes[i])), int(int32(lengths[i]))
		if prefix < 0 || prefix > len(previous) || length < 0 || length > len(page) || len(out)+prefix > maxPageSize {
			return nil, errShortPage
		}
		if leaf.element.Type.V == format.ByteArray {
			out = binary.LittleEndian.AppendUint32(out, uint32(prefix+length))
		} else if prefix+length != leaf.width() {
			return nil, damaged("a value of %d bytes is in a column of width %d", prefix+length, leaf.width())
		}
		start := len(out)
		out = append(append(out, previous[:prefix]...), page[:length]...)
		previous, page = out[start:], page[length:]
	}
	return out, nil
}
