package expr

import (
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

const radixDigits = "0123456789abcdefghijklmnopqrstuvwxyz"

// convertBase reads digits up to the first that is none. The result is unsigned unless its base is negative.
func convertBase(r row) (types.Value, error) {
	text, from, to, signed := strings.Trim(r.text(0), " "), r.int(1), max(r.int(2), -r.int(2)), r.int(2) < 0
	if text == "" || min(from, to) < 2 || max(from, to) > len(radixDigits) {
		return okNull()
	}
	digits, negative := strings.CutPrefix(text, "-")
	var n uint64
	for _, c := range []byte(digits) {
		if c >= 'A' && c <= 'Z' {
			c += 'a' - 'A'
		}
		digit := strings.IndexByte(radixDigits[:from], c)
		if digit < 0 {
			break
		}
		high, low := bits.Mul64(n, uint64(from))
		if n = low + uint64(digit); high != 0 || n < low {
			return invalid("%s in base %d overflows 64 bits", literal.Quote(text), from)
		}
	}
	switch large := n > math.MaxInt64; {
	case signed && large:
		n, negative = -n, true
	case !signed && negative && large:
		n = math.MaxUint64
	case !signed && negative:
		n = -n
	}
	return okText(strings.Repeat("-", one(signed && negative)) + strings.ToUpper(strconv.FormatUint(n, to)))
}
