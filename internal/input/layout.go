package input

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/types"
)

// chooseSample returns the parts to inspect: all, unless they are too much text of one kind.
func (in *Input) chooseSample() (sample []*part) {
	o, first := in.options, ""
	if len(in.parts) > 0 {
		first = in.parts[0].name
	}
	format := cmp.Or(o.Format, formatByName(first))
	o.sampling = o.SampleAbove > 0 && in.Bytes > o.SampleAbove && slices.Contains([]string{"csv", "tsv", "json", "jsonl"}, format) &&
		!slices.ContainsFunc(in.parts, func(p part) bool { return p.isTable || p.spool != nil || formatByName(p.name) != formatByName(first) })
	var bytes int64
	for i := range in.parts {
		if !o.sampling || bytes < hopefulBytes {
			sample, bytes = append(sample, &in.parts[i]), bytes+in.parts[i].size
		}
	}
	return sample
}

// extendSample takes the other parts to be like the first.
func (in *Input) extendSample() {
	for i := range in.parts {
		if p, first := &in.parts[i], in.parts[0]; p.reader == nil {
			p.reader, p.shape, p.columns = first.reader, first.shape, slices.Clip(first.columns)
		}
	}
}

// InspectAll must come before the rows of an input that may have been sampled are read. The schema may change.
func (in *Input) InspectAll(ctx context.Context) error {
	if !in.options.sampling {
		return nil
	}
	in.options.SampleAbove = 0
	for i, p := range in.parts {
		in.parts[i] = part{source: p.source}
	}
	return in.inspect(ctx)
}

// Layout is what another engine needs in order to read some of an input.
type Layout struct {
	// Format is "csv", "json" or "parquet", or else there is a table and its version.
	Format   string
	Table    *tarn.Table
	Snapshot *tarn.Snapshot
	Files    []string
	// Columns are the files' own. Those of text may come from a sample, so its reader must check that every value is one of them.
	Columns *types.Type
	// Delimiter is that of CSV, whose first line is its header.
	Delimiter byte
	// Keys, for JSON, are those that some row of each file must have.
	Keys []string
	// PerFile has a row for each, with the columns that its folders and its metadata give.
	PerFile columnar.Stream
}

// Layouts returns nil unless the input is stored so plainly that another engine may be able to read it.
func (in *Input) Layouts() (layouts []*Layout) {
	o, rows, text := in.options, map[*Layout][]columnar.Batch{}, in.textColumns()
	if o.OnBadRow != nil && o.requiredColumns(in.Schema) != nil || o.sampling && in.text.isUnsettled(o.known()) {
		return nil
	}
	for _, p := range in.parts {
		own := in.layoutOf(p, text)
		if own == nil {
			return nil
		}
		var err error
		var constants []columnar.Batch
		if own.PerFile, err = in.folders.addTo(columnar.StreamOf(types.StructOf(), columnar.Batch{Rows: 1}), p, in.Schema, o); err == nil {
			constants, err = own.PerFile.Collect()
		}
		if err != nil { // reading the rows says what is wrong
			return nil
		}
		i := slices.IndexFunc(layouts, own.isLike)
		if i < 0 {
			i, layouts = len(layouts), append(layouts, own)
		}
		layouts[i].Files, rows[layouts[i]] = append(layouts[i].Files, p.name), append(rows[layouts[i]], constants...)
	}
	for _, l := range layouts {
		l.PerFile = columnar.StreamOf(l.PerFile.Schema, rows[l]...)
	}
	return layouts
}

func (l *Layout) isLike(other *Layout) bool {
	return l.Table == nil && l.Format == other.Format && l.Delimiter == other.Delimiter &&
		l.Columns.String() == other.Columns.String() && l.PerFile.Schema.String() == other.PerFile.Schema.String()
}

func (in *Input) layoutOf(p part, text *types.Type) *Layout {
	o, l := in.options, &Layout{Columns: p.schema}
	isPlainText := o.Encoding == "" && o.Decimal == 0 && o.DateOrder == 0 && o.Nulls == nil
	switch r := p.reader.(type) {
	case *tableReader:
		l.Table, l.Snapshot = r.table, r.snapshot
	case *parquetReader:
		if l.Format = "parquet"; r.isUnusual {
			return nil
		}
	case *jsonReader:
		if l.Format, l.Columns = "json", text; !isPlainText || len(l.Columns.Fields) == 0 {
			return nil
		}
		if o.Updates && o.sampling {
			l.Keys = p.columns
		}
	case *csvReader:
		d := r.dialect
		if l.Format, l.Delimiter = "csv", d.Delimiter; !isPlainText || r.hasDecimalCommas() || d.Padded || d.HeaderLine != 1 || len(d.Names) < 2 || len(d.Names) != len(p.schema.Fields) {
			return nil
		}
	default:
		return nil
	}
	if p.spool != nil || !p.isTable && isOddName(filepath.Base(p.name)) || !asDeclared(l.Columns, o.Declared).Equal(l.Columns) {
		return nil
	}
	return l
}

// isOddName reports whether Hadoop would pass over a file, or fail on it.
func isOddName(name string) bool {
	return isHidden(name) || strings.HasSuffix(name, "._COPYING_") || strings.Contains(name, ":")
}

// isUnsettled reports whether some text is STRING only until other values show it to be something else, as with NA or Y alone.
func (s *shape) isUnsettled(known *types.Type) bool {
	switch {
	case s.element != nil && known != nil && known.Kind == types.Array:
		return s.element.isUnsettled(known.Fields[0].Type)
	case s.element != nil && known == nil && s.element.isUnsettled(nil):
		return true
	case known != nil && known.Kind != types.Struct && known.Kind != types.Void:
		return false
	}
	for i, field := range s.fields {
		if field.isUnsettled(knownType(cmp.Or(known, types.StructOf()), s.names[i])) {
			return true
		}
	}
	return s.Type().Kind == types.String && !s.StaysText()
}

// textColumns returns those that any of the text has. A file of JSON may have each, whatever its sample has.
func (in *Input) textColumns() *types.Type {
	all := types.StructOf()
	for _, p := range in.parts {
		if p.shape != nil {
			all, _ = Roomier(all, p.schema)
		}
	}
	return all
}
