package input

import (
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/input/cell"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// takePlain appends values from a row on, and returns the first row that it cannot.
func (c *csvColumn) takePlain(b *block, row int) int {
	s, fields, width, end := b.Splitter, b.fields[min(c.position, len(b.fields)):], b.width, len(b.records)
	separator := byte('.')
	if c.reading.Comma {
		separator = ','
	}
	switch t := c.Type; {
	case t.Kind.IsInteger():
		lowest, highest := types.IntRange(t.Kind)
		values := c.ints
		for ; row < end; row++ {
			v, ok := cell.PlainInteger(s.Text(fields[row*width]))
			if !ok || v < lowest || v > highest {
				break
			}
			values = append(values, v)
		}
		c.ints = values
	case t.Kind == types.Decimal && t.Scale < len(cell.Powers):
		values := c.decimals
		for ; row < end; row++ {
			v, scale, ok := cell.PlainDecimal(s.Text(fields[row*width]), separator)
			if !ok || scale > t.Scale || scale == 3 && c.doubtsPoints || max(v, -v) >= cell.Powers[min(18, t.Precision-t.Scale+scale)] {
				break
			}
			factor := uint64(cell.Powers[t.Scale-scale])
			high, low := bits.Mul64(uint64(v), factor)
			values = append(values, decimal128.New(int64(high-factor&uint64(v>>63)), low))
		}
		c.decimals = values
	case t.Kind == types.Double:
		for ; row < end; row++ {
			v, scale, ok := cell.PlainDecimal(s.Text(fields[row*width]), separator)
			if !ok || scale == 3 && c.doubtsPoints {
				break
			}
			c.doubles = append(c.doubles, float64(v)/float64(cell.Powers[scale])) // both are exact, so this is the nearest
		}
	case t.Kind == types.Date:
		values := c.dates
		for ; row < end; row++ {
			days, ok := cell.PlainDate(s.Text(fields[row*width]))
			if !ok {
				break
			}
			values = append(values, days)
		}
		c.dates = values
	case t.Kind == types.Timestamp:
		for ; row < end; row++ {
			micros, isUTC, ok := cell.PlainTimestamp(s.Text(fields[row*width]))
			if !ok {
				break
			}
			if !isUTC {
				micros = literal.WallToInstant(micros, c.zone)
			}
			c.ints = append(c.ints, micros)
		}
	case t.Kind == types.String && !c.notes:
		c.reserveText(b)
		offsets, data := c.text.Offsets, c.text.Data
		for ; row < end && fields[row*width].Len() > 0; row++ {
			used, size := len(data), fields[row*width].Len()
			data = slices.Grow(data, size+columnar.TextBlock)[:used+size]
			columnar.PutText(data[used:cap(data)], s.From(fields[row*width]), size)
			offsets = append(offsets, int32(len(data)))
		}
		c.text = columnar.Text{Offsets: offsets, Data: data}
	}
	return row
}

// reserveText judges by the first block how much there will be.
func (c *csvColumn) reserveText(b *block) {
	if c.text.Data != nil || len(b.records) == 0 {
		return
	}
	size := 0
	for row := range b.records {
		size += b.field(row, c.position).Len()
	}
	c.text.Data = columnar.Borrow[byte](c.lease, columnar.TextBlock+max(size, min(chunkBytes, size*c.room/len(b.records)*9/8)))
}
