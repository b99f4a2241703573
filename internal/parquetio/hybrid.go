package parquetio

import (
	"encoding/binary"
	"slices"

	"github.com/parquet-go/bitpack"

	"github.com/tarn/tarn/internal/columnar"
)

// padding is the spare capacity behind every page. Vector code reads into it.
const padding = 64

// hybridDecoder streams Parquet's mix of repeated and bit-packed runs, which
// holds levels and dictionary indices. Its data must have padding.
type hybridDecoder struct {
	data    []byte
	width   int
	repeats int
	value   int32
	groups  int     // of eight packed values, still in data
	spare   []int32 // what is left of a group that was cut
	group   [8]int32
}

func (d *hybridDecoder) reset(data []byte, width int) error {
	*d = hybridDecoder{data: data, width: width}
	if width > 32 {
		return damaged("a page has values of %d bits", width)
	}
	return nil
}

func (d *hybridDecoder) nextRun() error {
	header, n := binary.Uvarint(d.data)
	if n <= 0 || header>>1 > 1<<31 {
		return errShortPage
	}
	d.data = d.data[n:]
	count := int(header >> 1)
	switch size := (d.width + 7) / 8; {
	case header&1 == 1 && d.width == 0:
		d.repeats, d.value = 8*count, 0
	case header&1 == 1:
		// Some writers leave off the unused end of the last group.
		d.groups = min(count, (len(d.data)+d.width-1)/d.width)
	case size > len(d.data):
		return errShortPage
	default:
		var word [4]byte
		copy(word[:], d.data[:size])
		d.repeats, d.value, d.data = count, int32(binary.LittleEndian.Uint32(word[:])), d.data[size:]
	}
	return nil
}

func (d *hybridDecoder) unpack(dst []int32) {
	groups := len(dst) / 8
	size := groups * d.width
	bitpack.Unpack(dst, d.data[:size], uint(d.width))
	d.data, d.groups = d.data[min(size, len(d.data)):], d.groups-groups
}

// read fills dst.
func (d *hybridDecoder) read(dst []int32) error {
	for len(dst) > 0 {
		n := 0
		switch {
		case len(d.spare) > 0:
			n = copy(dst, d.spare)
			d.spare = d.spare[n:]
		case d.repeats > 0:
			n = min(len(dst), d.repeats)
			columnar.Fill(dst[:n], d.value)
			d.repeats -= n
		case d.groups > 0 && len(dst) >= 8:
			n = 8 * min(len(dst)/8, d.groups)
			d.unpack(dst[:n])
		case d.groups > 0:
			d.spare = d.group[:]
			d.unpack(d.spare)
		default:
			if err := d.nextRun(); err != nil {
				return err
			}
		}
		dst = dst[n:]
	}
	return nil
}

// skip passes over n values.
func (d *hybridDecoder) skip(n int) error {
	for n > 0 {
		step := 0
		switch {
		case len(d.spare) > 0:
			step = min(n, len(d.spare))
			d.spare = d.spare[step:]
		case d.repeats > 0:
			step = min(n, d.repeats)
			d.repeats -= step
		case d.groups > 0 && n >= 8:
			groups := min(n/8, d.groups)
			d.data, d.groups, step = d.data[min(groups*d.width, len(d.data)):], d.groups-groups, 8*groups
		case d.groups > 0:
			d.spare = d.group[:]
			d.unpack(d.spare)
		default:
			if err := d.nextRun(); err != nil {
				return err
			}
		}
		n -= step
	}
	return nil
}

// skipRepeats consumes the next n values if they are one run of this value.
func (d *hybridDecoder) skipRepeats(value int32, n int) bool {
	if len(d.spare)+d.repeats+d.groups == 0 && d.nextRun() != nil {
		d.data = nil // so that read fails in turn
		return false
	}
	if d.repeats < n || d.value != value {
		return false
	}
	d.repeats -= n
	return true
}

func appendRepeats(out []byte, value int32, count, width int) []byte {
	out = binary.AppendUvarint(out, uint64(count)<<1)
	return binary.LittleEndian.AppendUint32(out, uint32(value))[:len(out)+(width+7)/8]
}

func appendPacked(out []byte, values []int32, width int) []byte {
	if len(values) == 0 {
		return out
	}
	groups := (len(values) + 7) / 8
	out = slices.Grow(binary.AppendUvarint(out, uint64(groups)<<1|1), groups*width+padding)
	room := out[len(out):cap(out)]
	clear(room[:groups*width])
	bitpack.Pack(room, values, uint(width))
	return out[:len(out)+groups*width]
}

// appendHybrid encodes values of at least one bit.
func appendHybrid(out []byte, values []int32, width int) []byte {
	// Shorter repeats save little, and slow every reader down.
	const leastRepeats = 32
	packedFrom := 0
	for i := 0; i+leastRepeats <= len(values); {
		value, end := values[i], i+1
		if values[i+leastRepeats-1] == value {
			for end < len(values) && values[end] == value {
				end++
			}
		}
		if end-i < leastRepeats {
			i += 8 // only the last packed run may end within a group
			continue
		}
		out = appendRepeats(appendPacked(out, values[packedFrom:i], width), value, end-i, width)
		packedFrom, i = end, end
	}
	return appendPacked(out, values[packedFrom:], width)
}
