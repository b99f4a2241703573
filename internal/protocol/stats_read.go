package protocol

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// ColumnRef names a column, or a field inside structs, as the schema spells it.
type ColumnRef struct {
	Path []string
	Type *types.Type
	// wasFloat marks a DOUBLE whose older files have the bounds of a FLOAT.
	wasFloat bool
}

// StatsReader returns a reader for some of the table's columns, under the names that its log has for them.
func (d *Definition) StatsReader(columns []ColumnRef) *StatsReader {
	stored := make([]ColumnRef, len(columns))
	for i, c := range columns {
		fields, _ := d.Stored.Along(c.Path) // without them the path is empty, and matches no statistic
		stored[i] = ColumnRef{Path: StoredPath(fields), Type: c.Type}
		if len(fields) > 0 {
			stored[i].wasFloat = slices.ContainsFunc(typeChangesOf(fields[len(fields)-1]), func(c typeChange) bool { return c.From.Kind == types.Float })
		}
	}
	return &StatsReader{columns: stored, nulls: make([]int64, len(columns))}
}

// Rows returns how many rows the log says that a file holds, deleted ones included, or -1.
func (a *Add) Rows() int64 { return new(StatsReader).Read(a, nil) }

// LiveRows is Rows without those that the file's deletion vector deletes.
func (a *Add) LiveRows() int64 {
	rows := a.Rows()
	if rows >= 0 && a.DeletionVector != nil {
		return max(-1, rows-a.DeletionVector.Cardinality)
	}
	return rows
}

// StatsReader extracts what files' statistics prove about some columns, and
// skips the others unparsed. It is not safe for concurrent use.
type StatsReader struct {
	columns []ColumnRef
	in      skimmer
	nulls   []int64
}

// Read fills one range per column and returns the number of rows, or -1.
// Whatever is missing or cannot be parsed is unknown.
func (r *StatsReader) Read(file *Add, ranges []types.Range) (rows int64) {
	clear(ranges)
	for i := range r.nulls {
		r.nulls[i] = -1
	}
	if file.Stats == nil {
		return -1
	}
	if rows = r.parse(*file.Stats, ranges); r.in.failed {
		clear(ranges)
		return -1
	}
	for i := range ranges {
		c := &ranges[i]
		c.NoNulls, c.AllNull = r.nulls[i] == 0, r.nulls[i] == rows && rows >= 0
		c.NaNAboveMax = r.columns[i].Type.Kind.IsFloat() && file.Tags[NaNAwareTag] == nil
		if c.Min.Valid && c.Max.Valid && types.Compare(r.columns[i].Type.Kind, c.Min, c.Max) > 0 {
			c.Min, c.Max = types.Value{}, types.Value{}
		}
		if r.columns[i].wasFloat { // "0.1" may stand for the float nearest to it, on either side
			c.Min.Float, c.Max.Float = min(c.Min.Float, float64(float32(c.Min.Float))), max(c.Max.Float, float64(float32(c.Max.Float)))
		}
		// Writers that copy Parquet's counts give a list the nulls of its elements.
		if r.columns[i].Type.Kind.IsNested() {
			c.AllNull = false
		}
	}
	return rows
}

// Nulls returns the count of a column's nulls in the file that was read last, or -1.
func (r *StatsReader) Nulls(column int) int64 { return r.nulls[column] }

// Columns returns the reader's columns, by their stored names.
func (r *StatsReader) Columns() []ColumnRef { return r.columns }

func (r *StatsReader) parse(stats string, ranges []types.Range) (rows int64) {
	count := func(text string) int64 {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return max(n, -1)
		}
		return -1
	}
	r.in, rows = skimmer{rest: stats}, -1
	for section := range r.in.members {
		switch kind := r.in.peek(); {
		case section == "numRecords" && kind >= '0' && kind <= '9':
			if rows = count(r.in.scalar()); len(r.columns) == 0 {
				return rows
			}
		case section == "minValues":
			r.cells(nil, func(i int, text string) { ranges[i].Min = decodeBound(text, r.columns[i].Type, false) })
		case section == "maxValues":
			r.cells(nil, func(i int, text string) { ranges[i].Max = decodeBound(text, r.columns[i].Type, true) })
		case section == "nullCount":
			r.cells(nil, func(i int, text string) { r.nulls[i] = count(text) })
		default:
			r.in.skip()
		}
	}
	return rows
}

// cells walks one section, visiting the text of each wanted column's cell.
func (r *StatsReader) cells(parent []string, visit func(column int, text string)) {
	depth := len(parent)
	for name := range r.in.members {
		leadsTo := func(c ColumnRef) bool {
			return len(c.Path) > depth && c.Path[depth] == name && slices.Equal(c.Path[:depth], parent)
		}
		switch first, kind := slices.IndexFunc(r.columns, leadsTo), r.in.peek(); {
		case first < 0, kind == 'n', kind == '[':
			r.in.skip()
		case kind == '{':
			r.cells(r.columns[first].Path[:depth+1], visit)
		default:
			text := r.in.scalar()
			for i, c := range r.columns {
				if len(c.Path) == depth+1 && leadsTo(c) {
					visit(i, text)
				}
			}
		}
	}
}

// decodeBound returns a value that truly bounds the column, allowing for how writers round.
func decodeBound(text string, t *types.Type, upper bool) types.Value {
	switch t.Kind {
	case types.Binary:
		return types.Value{}
	case types.String:
		return decodeStringBound(text, upper)
	case types.Decimal:
		return decodeDecimalBound(text, t, upper)
	case types.Timestamp, types.TimestampNTZ:
		return decodeTimestampBound(text, t.Kind, upper)
	}
	v, ok := literal.Parse(text, t, time.UTC)
	if !ok || math.IsNaN(v.Float) {
		return types.Value{}
	}
	return v
}

func decodeStringBound(text string, upper bool) types.Value {
	// A character cut in half has been replaced, and no longer sorts as it did.
	cut := strings.IndexAny(text, string(utf8.RuneError)+"\x7f")
	if cut >= 0 {
		text = text[:cut]
	}
	// A long maximum may be a bare prefix of the real one. No UTF-8 holds the byte 0xff.
	if upper && (cut >= 0 || len(text) >= stringBoundRunes) {
		text += "\xff"
	}
	return types.TextValue(text)
}

func decodeDecimalBound(text string, t *types.Type, upper bool) types.Value {
	n, ok := literal.ParseNumber(text)
	v, exact, fits := n.Decimal(types.MaxPrecision, t.Scale)
	if !ok || !fits {
		return types.Value{}
	}
	// Some writers pass decimals through a double, or clamp whole ones to 64 bits.
	if t.Scale == 0 && (text == "9223372036854775807" || text == "-9223372036854775808") {
		return types.Value{}
	}
	var slack decimal128.Num
	if whole, _ := n.Shape(); whole+t.Scale > literal.ExactDoubleDigits {
		slack = decimal128.GetScaleMultiplier(whole + t.Scale - literal.ExactDoubleDigits + 1)
	} else if !exact {
		slack = decimal128.FromU64(1)
	}
	if upper {
		return types.DecimalValue(v.Add(slack))
	}
	return types.DecimalValue(v.Sub(slack))
}

func decodeTimestampBound(text string, kind types.Kind, upper bool) types.Value {
	m, ok := literal.ParseMoment(text)
	micros, fits := m.Instant(time.UTC)
	if !ok || !fits || !m.FullDate {
		return types.Value{}
	}
	// Bounds are cut to milliseconds. Instant leaves a day's room below the integer limits.
	slack := int64(1000)
	if kind == types.Timestamp && m.Zone == nil {
		slack = 18 * 3600 * literal.MicrosPerSecond // it is in the writer's zone, which is unknown
	}
	switch {
	case upper:
		micros += slack
	case slack > 1000 || micros <= 0: // before 1970, some writers cut towards zero
		micros -= slack
	}
	return types.IntValue(micros)
}
