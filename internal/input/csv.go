package input

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tarn/tarn/internal/input/cell"
	"github.com/tarn/tarn/internal/input/csv"
	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// csvReader reads delimited text, and sheets that have been turned into that.
type csvReader struct {
	*Options
	isTSV       bool
	file, sheet string
	encoding    string
	dialect     *csv.Dialect
	// fields are the positions of those that have names. Each has a column, and is settled.
	fields  []int
	columns []cell.Column
	settled []cell.Settled
	// all is the shape of the whole input.
	all *shape
	// hoping says that only the file's start has been surveyed.
	hoping bool
}

// findings are what some rows have shown besides their values.
type findings struct {
	surveys []cell.Survey
	bad     []BadRow
	// blanks counts the rows that are nothing but separators, and totalLine is that of a last row that seems to be a sum.
	blanks, totalLine int64
}

func (f *findings) add(later findings) {
	f.blanks, f.totalLine = f.blanks+later.blanks, later.totalLine
}

const (
	headBytes = 1 << 20
	// hopefulLines is how far a hopeful survey goes, unless that is more than hopefulBytes.
	hopefulLines, hopefulBytes = 20_000, 16 << 20
)

func (r *csvReader) detect(src source) error {
	given := csv.Given{Delimiter: r.Delimiter, HeaderRow: r.HeaderRow, NoHeader: r.NoHeader, Known: r.known().Names(), Sheet: src.sheet != ""}
	if len(r.Table.Fields) > len(r.Declared.Fields) {
		given.Known = protocol.MergeSchemas(r.Table, r.Declared).Names()
	}
	if given.Sheet {
		given.Delimiter = ','
	} else if r.isTSV && r.Format != "" {
		given.Delimiter = cmp.Or(r.Delimiter, '\t')
	}
	given.PrefersTabs = r.isTSV
	wholeLines := func(c *chunk) error {
		c.text = c.text[:bytes.LastIndexAny(c.text, "\r\n")+1]
		return nil
	}
	var head []byte
	_, err := src.counted(nil).useText(r.Options, func(text io.Reader) error {
		for c, err := range chunks(text, int(min(headBytes, max(64<<10, src.size+2))), wholeLines) {
			if err == nil {
				head = c.text
			}
			return err
		}
		return nil
	})
	if err == nil {
		r.dialect, err = csv.Detect(head, given)
	}
	return err
}

func (r *csvReader) cut(c *chunk) error {
	if !c.isLast {
		size, lines := r.dialect.WholeRecords(c.text)
		c.text, c.lines = c.text[:size], lines
	}
	return nil
}

var errEnough = errors.New("enough has been seen")

func (r *csvReader) inspect(ctx context.Context, src source) (_ *types.Type, into *shape, err error) {
	if err := r.detect(src); err != nil {
		return nil, nil, err
	}
	r.file, r.sheet, into = src.name, src.sheet, &shape{count: 1}
	known := r.known()
	for i, name := range r.dialect.Names {
		if name != "" {
			c := cell.Column{Name: name, Known: knownType(known, name)}
			c.Given = cell.Given{Decimal: r.Decimal, Order: r.DateOrder, Semicolons: r.dialect.Delimiter == ';', Typed: c.Known != nil}
			r.fields, r.columns = append(r.fields, i), append(r.columns, c)
		}
	}
	var all findings
	var lines, size int64
	type surveyed struct {
		findings
		lines, size int64
		isLast      bool
	}
	r.encoding, err = eachChunk(ctx, src, r.Options, r.cut, func(c *chunk, emit func(surveyed) error) error {
		found, err := r.survey(c)
		if err != nil {
			return err
		}
		return emit(surveyed{found, c.lines, int64(len(c.text)), c.isLast})
	}, func(s surveyed) (err error) {
		if r.OnBadRow == nil && len(s.bad) > 0 {
			return r.reject(s.bad)
		}
		all.add(s.findings)
		for i := range s.surveys {
			r.columns[i].Add(&s.surveys[i])
		}
		if lines, size = lines+s.lines, size+s.size; (r.Hopeful || r.sampling) && !s.isLast && (lines >= hopefulLines || size >= hopefulBytes) {
			if r.settled, err = cell.Settle(r.columns); err == nil { // or else the rest may settle it
				return errEnough
			}
		}
		return nil
	})
	if r.hoping = errors.Is(err, errEnough); err == nil {
		r.settled, err = cell.Settle(r.columns)
		r.warnOf(all, src)
	}
	if err != nil && !r.hoping {
		return nil, nil, err
	}
	for _, doubt := range r.dialect.Doubts {
		r.Warn(r.file + ": " + doubt)
	}
	for i, c := range r.columns {
		*into.field(c.Name) = shape{Tally: r.settled[i].Tally, count: 1}
		if t := cmp.Or(c.Known, r.settled[i].Type()); t.Kind.IsTemporal() && r.settled[i].HasShortYears() {
			r.Warn(fmt.Sprintf("%s: the column %q has years of two digits, which are taken as %d to %d", r.file, c.Name, cell.LastShortYear-99, cell.LastShortYear))
		}
	}
	return nil, into, nil
}

func (r *csvReader) hasDecimalCommas() bool {
	return slices.ContainsFunc(r.settled, func(s cell.Settled) bool { return s.Comma })
}

func (r *csvReader) newSurveys() []cell.Survey {
	surveys := make([]cell.Survey, len(r.columns))
	for i := range surveys {
		surveys[i].Given = r.columns[i].Given
	}
	return surveys
}

func (r *csvReader) survey(c *chunk) (findings, error) {
	b := r.newBlock(c)
	for b.next() {
		for i, field := range r.fields {
			if known := r.columns[i].Known; known != nil && !known.Kind.IsNumeric() && !known.Kind.IsTemporal() {
				continue
			}
			for row := 0; row < len(b.records) && !b.surveys[i].IsSurelyText(); row++ {
				b.note(&b.surveys[i], row, field)
			}
		}
		if r.OnBadRow != nil {
			b.bad = nil // they are met again
		}
	}
	return b.findings, b.fatal
}

func (r *csvReader) warnOf(found findings, src source) {
	switch r.warnOfEncoding(src, r.encoding); {
	case found.blanks == 0:
	case len(r.dialect.Names) == 1:
		r.Warn(fmt.Sprintf("%s has one column, so its blank lines are NULLs (%d of them)", r.file, found.blanks))
	default:
		r.Warn(fmt.Sprintf("%s: %s with nothing but separators left out; --keep-blank-rows makes them NULLs", r.file, literal.Count(found.blanks, "row")))
	}
	if found.totalLine > 0 {
		r.Warn(fmt.Sprintf("%s: line %d looks like a total, and is read as a row", r.file, found.totalLine))
	}
}

func (r *csvReader) describe() string {
	text := fmt.Sprintf("CSV in %s, %s", r.encoding, r.dialect.Describe())
	if r.sheet != "" {
		text = fmt.Sprintf("Excel, the sheet %q, %s", r.sheet, r.dialect.Describe())
	}
	if r.hasDecimalCommas() {
		text += ", decimal commas"
	}
	for i, s := range r.settled {
		if s.Order != 0 {
			text += fmt.Sprintf(", dates as %s in %s", s.Order, types.QuoteName(r.columns[i].Name))
		}
	}
	return text
}
