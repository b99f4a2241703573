// Package curve orders rows so that those that are close in several columns at once stay close.
package curve

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/types"
)

// maxBits is the most that tell a column's ranks apart. A cube has far fewer row groups than two columns then have cells.
const maxBits = 10

// Curve gives each row a place on a line through the ranks of its values. Ranks, unlike the values themselves, are spread evenly whatever the skew.
type Curve struct {
	scales  []scale
	bits    int
	hilbert bool
	// spread has each rank with its bits moved apart, to make room for those of the other columns.
	spread []int64
}

// MaxColumns leaves each column a few bits of a place.
const MaxColumns = 16

// New returns a Z-order or Hilbert curve for rows of a schema, whose columns are not nested, given a sample of them.
func New(schema *types.Type, sample columnar.Batch, hilbert bool) *Curve {
	c := &Curve{bits: min(maxBits, 63/len(schema.Fields)), hilbert: hilbert}
	if len(schema.Fields) == 1 {
		c.bits = 16
	}
	c.spread = spreadBits(c.bits, len(schema.Fields))
	for i, f := range schema.Fields {
		if a := sample.Columns[i]; f.Type.Kind.IsText() {
			c.scales = append(c.scales, newScale(a, texts, c.bits))
		} else {
			c.scales = append(c.scales, newScale(a, func(a arrow.Array) []int64 { return numbers(f.Type, a) }, c.bits))
		}
	}
	return c
}

// Places returns the place of each row.
func (c *Curve) Places(b columnar.Batch) []int64 {
	ranks, places, point := make([][]uint32, len(c.scales)), make([]int64, b.Rows), make([]uint32, len(c.scales))
	for i, rank := range c.scales {
		ranks[i] = rank(b.Columns[i])
	}
	for row := range places {
		for i := range point {
			point[i] = ranks[i][row]
		}
		if c.hilbert && len(point) > 1 {
			toHilbert(point, c.bits)
		}
		places[row] = interleave(point, c.spread)
	}
	return places
}

func spreadBits(bits, columns int) []int64 {
	spread := make([]int64, 1<<bits)
	for rank := 1; rank < len(spread); rank++ {
		spread[rank] = spread[rank>>1]<<columns | int64(rank&1)
	}
	return spread
}

func interleave(point []uint32, spread []int64) (place int64) {
	for _, coordinate := range point {
		place = place<<1 | spread[coordinate]
	}
	return place
}

// toHilbert changes a point's coordinates so that interleaving them gives its place on
// a Hilbert curve. The method is John Skilling's, from "Programming the Hilbert curve" (2004).
func toHilbert(point []uint32, bits int) {
	for bit := bits - 1; bit > 0; bit-- {
		below := uint32(1)<<bit - 1
		for i, coordinate := range point {
			// Where the bit is set, the first axis is reflected below it. Elsewhere the two axes are exchanged there.
			isSet := -(coordinate >> bit & 1)
			exchanged := (point[0] ^ coordinate) & below &^ isSet
			point[0] ^= below&isSet | exchanged
			point[i] ^= exchanged
		}
	}
	for i := 1; i < len(point); i++ {
		point[i] ^= point[i-1]
	}
	var parity uint32
	for rest := point[len(point)-1] >> 1; rest > 0; rest >>= 1 {
		parity ^= rest
	}
	for i := range point {
		point[i] ^= parity
	}
}
