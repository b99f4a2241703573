package expr

import (
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// derivation is one or more partition columns that are generated from one source column.
type derivation struct {
	schema *types.Type
	source protocol.ColumnRef
	parts  []generatedColumn // the most significant first
	// ordered says that a greater source never gives lesser values.
	ordered bool
	// zoned says that the values depend on the writer's time zone, and formatted that they are times as text.
	zoned, formatted bool
}

type generatedColumn struct {
	column int
	value  *Expr
}

// clockParts keep order together, as long as none is missing before the last.
var clockParts = [][]string{{"year"}, {"month"}, {"day", "dayofmonth"}, {"hour"}}

// pureFunctions depend on no time zone as long as they meet no timestamp.
var pureFunctions = strings.Fields(`+ - * / % || abs concat crc32 day dayofmonth dayofweek div floor hash left length
	lower md5 mod month pmod quarter right substr substring trim upper weekofyear xxhash64 year`)

var sortableFormat = regexp.MustCompile(`^yyyy([-/]?MM([-/]?dd([-/ ]?HH)?)?)?$`)

// derivationsOf returns those that Tarn can reason about.
func derivationsOf(table *protocol.Definition) (all []*derivation) {
	clocks := map[string][]generatedColumn{}
	for _, c := range table.PartitionColumns {
		column := table.Schema.Fields[c]
		text, _ := column.Text(protocol.GenerationKey)
		value, err := Compile(text, table.Schema, Env{})
		if err != nil || len(value.refs) != 1 || !value.Type().Equal(column.Type) || column.Type.Length > 0 {
			continue
		}
		source := value.refs[0]
		if k := source.Type.Kind; k.IsNested() || k.IsFloat() || source.Type.Length > 0 {
			continue
		}
		p, _ := newParser(text, Env{}) // it has compiled
		tree, key := p.expression(), types.QuotePath(source.Path)
		d := &derivation{schema: table.Schema, source: source, parts: []generatedColumn{{c, value}}, zoned: source.Type.Kind == types.Timestamp}
		if d.classify(tree); d.ordered || !d.zoned && isPure(tree) && !meetsTimestamp(value.root) {
			all = append(all, d)
		}
		if i := slices.IndexFunc(clockParts, func(names []string) bool { return slices.Contains(names, tree.name) }); i >= 0 && tree.form == callForm && isColumn(tree.args[0]) {
			if clocks[key] == nil {
				clocks[key] = make([]generatedColumn, len(clockParts)+1)
			}
			clocks[key][i] = d.parts[0]
		}
	}
	for _, parts := range clocks {
		if parts = parts[:slices.Index(parts, generatedColumn{})]; len(parts) > 0 && parts[0].value.refs[0].Type.Kind.IsTemporal() {
			source := parts[0].value.refs[0]
			all = append(all, &derivation{schema: table.Schema, source: source, parts: parts, ordered: true, zoned: source.Type.Kind == types.Timestamp})
		}
	}
	return all
}

func isColumn(s *syntax) bool {
	return s.form == columnForm || s.form == fieldForm && isColumn(s.args[0])
}

func isPure(s *syntax) bool {
	if s.form == callForm && !slices.Contains(pureFunctions, s.name) || s.typ != nil && s.typ.Kind == types.Timestamp ||
		s.value != nil && s.value.typ.Kind == types.Timestamp {
		return false
	}
	return !slices.ContainsFunc(s.args, func(arg *syntax) bool { return !isPure(arg) })
}

// meetsTimestamp also finds those that the text does not show, as in a date plus some hours.
func meetsTimestamp(n *node) bool {
	return n.typ.Kind == types.Timestamp || slices.ContainsFunc(n.args, meetsTimestamp)
}

// classify recognises the expressions that keep order.
func (d *derivation) classify(s *syntax) {
	// has reports whether the arguments are the source, at this position, and constants.
	has := func(position, count int) bool {
		constants := slices.DeleteFunc(slices.Clone(s.args), func(arg *syntax) bool { return arg.form != constantForm })
		return len(s.args) == count && isColumn(s.args[position]) && len(constants) == count-1
	}
	temporal, isText := d.source.Type.Kind.IsTemporal(), d.source.Type.Kind == types.String
	switch {
	case isColumn(s):
		d.ordered = d.source.Type.Kind != types.Timestamp // its partition value may have been logged without a zone
	case s.form == castForm:
		d.ordered = temporal && s.typ.Kind == types.Date && has(0, 1)
	case s.form != callForm:
	case s.name == "date", s.name == "to_date":
		d.ordered = temporal && has(0, 1)
	case s.name == "trunc":
		d.ordered = temporal && has(0, 2)
	case s.name == "date_trunc":
		d.ordered, d.zoned = temporal && has(1, 2), true
	case s.name == "date_format":
		d.ordered, d.zoned, d.formatted = temporal && has(0, 2) && sortableFormat.MatchString(s.args[1].value.value.Text), true, true
	case s.name == "left":
		d.ordered = isText && has(0, 2)
	case s.name == "substring", s.name == "substr":
		d.ordered = isText && has(0, 3) && s.args[1].value.typ.Kind.IsInteger() && uint64(s.args[1].value.value.Int) <= 1
	}
}

// apply returns the columns' values for each of some sources, or nil if one fails.
func (d *derivation) apply(sources []types.Value) [][]types.Value {
	top := d.schema.Index(d.source.Path[0])
	builders := []*columnar.Builder{columnar.NewBuilder(d.schema.Fields[top].Type)}
	for _, name := range d.source.Path[1:] {
		parent := builders[0]
		builders = slices.Insert(builders, 0, parent.Children[parent.Type.Index(name)])
	}
	for _, source := range sources {
		builders[0].Append(source)
		for _, parent := range builders[1:] {
			parent.EndNested()
		}
	}
	rows := columnar.Batch{Rows: len(sources), Columns: make([]arrow.Array, len(d.schema.Fields))}
	var err error
	if rows.Columns[top], err = builders[len(builders)-1].Finish(); err != nil {
		return nil
	}
	derived := make([][]types.Value, len(sources))
	for _, part := range d.parts {
		values, err := part.value.Eval(rows)
		if err != nil {
			return nil
		}
		view := columnar.ViewOf(part.value.Type(), values)
		for i := range derived {
			derived[i] = append(derived[i], view.Value(i))
		}
	}
	return derived
}

func (d *derivation) compare(a, b []types.Value) int {
	for i, part := range d.parts {
		if order := types.Compare(part.value.Type().Kind, a[i], b[i]); order != 0 {
			return order
		}
	}
	return 0
}
