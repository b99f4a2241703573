package protocol

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// stringBoundRunes is the prefix of a string that its bounds keep, as in Spark.
const stringBoundRunes = 32

// NaNAwareTag marks a file whose statistics bound a float column only if it
// holds no NaN. NaN is above every number, yet many writers leave it out of the
// maximum, so without the tag a maximum proves less.
const NaNAwareTag = "tarn.nanAwareBounds"

// ColumnStats describes one column of a file: a field that is not a struct, and is inside nothing but structs.
type ColumnStats struct {
	Path     []string
	Type     *types.Type
	Nulls    int64
	Min, Max types.Value // invalid if there is no value, or one is NaN
}

// IndexedStats keeps the columns for which the table wants statistics.
func (d *Definition) IndexedStats(columns []ColumnStats) []ColumnStats {
	listed := d.Property(statsColumnsKey)
	if listed == "" {
		if limit := d.number(indexedColumnsKey, -1, 32); limit >= 0 && limit < len(columns) {
			return columns[:limit]
		}
		return columns
	}
	wanted := strings.Split(strings.ToLower(strings.ReplaceAll(listed, "`", "")), ",")
	return slices.DeleteFunc(slices.Clone(columns), func(c ColumnStats) bool {
		path := strings.ToLower(strings.Join(c.Path, ".")) + "."
		return !slices.ContainsFunc(wanted, func(name string) bool { return strings.HasPrefix(path, strings.TrimSpace(name)+".") })
	})
}

// EncodeStats returns an add action's statistics. The columns are in schema order.
func EncodeStats(rows int64, columns []ColumnStats) string {
	out := strconv.AppendInt([]byte(`{"numRecords":`), rows, 10)
	out = appendSection(out, "minValues", columns, func(c ColumnStats) []byte { return encodeBound(c.Min, c.Type, false) })
	out = appendSection(out, "maxValues", columns, func(c ColumnStats) []byte { return encodeBound(c.Max, c.Type, true) })
	out = appendSection(out, "nullCount", columns, func(c ColumnStats) []byte { return strconv.AppendInt(nil, c.Nulls, 10) })
	return string(append(out, '}'))
}

// appendSection writes an object that nests as the schema does, leaving out nil cells.
func appendSection(out []byte, name string, columns []ColumnStats, cell func(ColumnStats) []byte) []byte {
	member := func(name string) {
		if out[len(out)-1] != '{' {
			out = append(out, ',')
		}
		out = append(appendString(out, name), ':')
	}
	member(name)
	out = append(out, '{')
	var open []string
	for _, c := range columns {
		value := cell(c)
		if value == nil {
			continue
		}
		parents := c.Path[:len(c.Path)-1]
		for len(open) > len(parents) || !slices.Equal(open, parents[:len(open)]) {
			open, out = open[:len(open)-1], append(out, '}')
		}
		for _, parent := range parents[len(open):] {
			member(parent)
			open, out = append(open, parent), append(out, '{')
		}
		member(c.Path[len(parents)])
		out = append(out, value...)
	}
	return append(out, strings.Repeat("}", len(open)+1)...)
}

func appendString(out []byte, s string) []byte {
	out, _ = jsontext.AppendQuote(out, s) // names and bounds are valid UTF-8 by now
	return out
}

// Other readers fail on years outside 1 to 9999.
const firstBoundDay, lastBoundDay = -719_162, 2_932_896

// encodeBound returns nil where no bound is safe to write.
func encodeBound(v types.Value, t *types.Type, upper bool) []byte {
	if !v.Valid {
		return nil
	}
	switch t.Kind {
	case types.Binary:
		return nil
	case types.String:
		text, ok := CutBound(v.Text, stringBoundRunes, upper)
		if !ok {
			return nil
		}
		return appendString(nil, text)
	case types.Float, types.Double:
		if math.IsInf(v.Float, 0) || math.IsNaN(v.Float) {
			return nil
		}
		// A float's exact value as a double reads back rightly at either width.
		return literal.AppendFloat(nil, v.Float, 64)
	case types.Date:
		if v.Int < firstBoundDay || v.Int > lastBoundDay {
			return nil
		}
		return appendString(nil, string(literal.AppendDate(nil, v.Int)))
	case types.Timestamp, types.TimestampNTZ:
		if day := literal.FloorDiv(v.Int, literal.MicrosPerDay); day < firstBoundDay || day > lastBoundDay {
			return nil
		}
		text := literal.AppendWall(nil, v.Int, 'T', 3)
		if t.Kind == types.Timestamp {
			text = append(text, 'Z')
		}
		return appendString(nil, string(text))
	default:
		return literal.Append(nil, v, t, time.UTC)
	}
}

// CutBound shortens a string to at most limit characters while keeping it a
// lower or upper bound. It fails if there is no such string.
func CutBound(s string, limit int, upper bool) (string, bool) {
	end := 0
	for ; limit > 0 && end < len(s); limit-- {
		r, size := utf8.DecodeRuneInString(s[end:])
		if r == utf8.RuneError && size == 1 {
			return "", false
		}
		end += size
	}
	if end == len(s) || !upper {
		return s[:end], true
	}
	for end > 0 {
		r, size := utf8.DecodeLastRuneInString(s[:end])
		if end -= size; utf8.ValidRune(r + 1) {
			return s[:end] + string(r+1), true
		}
	}
	return "", false
}
