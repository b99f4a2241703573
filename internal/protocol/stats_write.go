package protocol

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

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
	Path     []string // as it is stored
	Type     *types.Type
	Nulls    int64       // -1 if it is unknown
	Min, Max types.Value // invalid if there is no value, or one is NaN
}

// IndexedColumns returns the columns for which the table wants statistics, in
// schema order and by their stored paths. Those that it is clustered by are always among them.
func (d *Definition) IndexedColumns(clustering [][]string) (indexed []ColumnRef) {
	listed, _ := types.ParsePaths(d.Property(statsColumnsKey))
	limit := d.number(indexedColumnsKey, -1, 32)
	var visit func(t *types.Type, parents []types.Field)
	visit = func(t *types.Type, parents []types.Field) {
		for _, f := range t.Fields {
			fields := append(slices.Clip(parents), f)
			if f.Type.Kind == types.Struct {
				visit(f.Type, fields)
				continue
			}
			wanted := limit != 0
			if limit = max(limit-1, min(limit, 0)); len(listed) > 0 {
				wanted = slices.ContainsFunc(listed, func(path []string) bool { return HasPrefix(LogicalPath(fields), path) })
			}
			path := StoredPath(fields)
			if f.Type.Kind != types.Void && (wanted || slices.ContainsFunc(clustering, func(c []string) bool { return HasPrefix(path, c) })) {
				indexed = append(indexed, ColumnRef{Path: path, Type: f.Type})
			}
		}
	}
	visit(d.Stored.Select(slices.DeleteFunc(slices.Clone(d.DataColumns), d.isHidden)), nil)
	return indexed
}

// EncodeStats returns an add action's statistics. The columns are in schema order.
func EncodeStats(rows int64, columns []ColumnStats) string {
	out := strconv.AppendInt([]byte(`{"numRecords":`), rows, 10)
	out = appendSection(out, "minValues", columns, func(c ColumnStats) []byte { return encodeBound(c.Min, c.Type, false) })
	out = appendSection(out, "maxValues", columns, func(c ColumnStats) []byte { return encodeBound(c.Max, c.Type, true) })
	out = appendSection(out, "nullCount", columns, func(c ColumnStats) []byte {
		if c.Nulls < 0 {
			return nil
		}
		return strconv.AppendInt(nil, c.Nulls, 10)
	})
	return string(append(out, '}'))
}

// appendSection writes an object that nests as the schema does, leaving out nil cells.
func appendSection(out []byte, name string, columns []ColumnStats, cell func(ColumnStats) []byte) []byte {
	out = AppendMember(out, name)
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
			out = AppendMember(out, parent)
			open, out = append(open, parent), append(out, '{')
		}
		out = AppendMember(out, c.Path[len(parents)])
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
	if t.Kind == types.String && v.Valid {
		v.Text, v.Valid = CutBound(v.Text, stringBoundRunes, upper)
	}
	return EncodeCell(v, t)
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

// WithDeletionVector returns the entry of a file of so many rows, once some are deleted. Its statistics still
// describe them all, and say so.
func (a *Add) WithDeletionVector(vector *DeletionVector, rows int64) *Add {
	var stats map[string]jsontext.Value
	if a.Stats == nil || json.Unmarshal([]byte(*a.Stats), &stats) != nil || stats == nil {
		stats = map[string]jsontext.Value{}
	}
	stats["numRecords"], stats["tightBounds"] = strconv.AppendInt(nil, rows, 10), jsontext.Value("false")
	text, _ := json.Marshal(stats, json.Deterministic(true)) // each value has just been parsed
	marked := *a
	marked.DeletionVector, marked.Stats, marked.DataChange = vector, new(string(text)), true
	return &marked
}
