package write

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// Rules are what a table does to the rows that it is given: the values that it supplies, and the conditions that it sets.
type Rules struct {
	table *protocol.Definition
	zone  *time.Location
	warn  func(string)

	settlers   []expr.ArrayFunc // by column
	defaults   map[int]func() (*expr.Expr, error)
	generated  []generatedColumn
	identities []*identityColumn
	checks     []check
}

type generatedColumn struct {
	column int
	value  *expr.Expr
}

type check struct {
	description string
	condition   *expr.Expr
}

// NewRules refuses a table with a condition or generated column that Tarn cannot evaluate.
// They are safe for concurrent use, except to generate identity values.
func NewRules(table *protocol.Definition, zone *time.Location, warn func(string)) (*Rules, error) {
	r := &Rules{table: table, zone: zone, warn: warn, defaults: defaultsOf(table.Schema, zone)}
	for c, f := range table.Schema.Fields {
		r.settlers = append(r.settlers, settler(f.Type, []string{f.Name}))
		if f.Metadata[protocol.GenerationKey] != nil {
			value, err := compileGenerated(table, f, zone)
			if err == nil {
				value, err = value.CastTo(f.Type, zone)
			}
			if err != nil {
				return nil, err
			}
			r.generated = append(r.generated, generatedColumn{c, value})
		}
		id, err := protocol.IdentityOf(f)
		if err != nil {
			return nil, err
		}
		if id != nil {
			r.identities = append(r.identities, &identityColumn{Identity: *id, column: c, name: f.Name})
		}
	}
	constraints, err := table.Constraints()
	for i := 0; err == nil && i < len(constraints); i++ {
		var c check
		c, err = compileCheck(table, constraints[i], zone)
		r.checks = append(r.checks, c)
	}
	return r, err
}

// Conform returns rows in the table's schema and as it will hold them. The
// columns for which it is to supply values are nil, until Complete.
func (r *Rules) Conform(rows columnar.Stream) (columnar.Stream, error) {
	rows, err := Convert(rows, r.table.Schema, r.zone)
	if err != nil {
		return rows, err
	}
	return rows.Map(r.table.Schema, func(b columnar.Batch) (_ columnar.Batch, err error) {
		for c := 0; err == nil && c < len(b.Columns); c++ {
			if f := r.table.Schema.Fields[c]; b.Columns[c] != nil {
				b.Columns[c], err = r.Settle(c, b.Columns[c])
			} else if !protocol.SuppliesValues(f) { // it did when the rows were queued
				b.Columns[c] = columnar.Nulls(f.Type, b.Rows)
			}
		}
		return b, err
	}), nil
}

// Settle gives values of a column's type the form in which the table holds them.
func (r *Rules) Settle(column int, a arrow.Array) (_ arrow.Array, err error) {
	if settle := r.settlers[column]; settle != nil {
		if a, err = settle(a, nil); err != nil {
			return nil, err
		}
	}
	if f := r.table.Schema.Fields[column]; f.Type.Kind.IsText() && slices.Contains(r.table.PartitionColumns, column) {
		var changed bool
		if a, changed = emptyAsNull(f.Type, a); changed {
			r.warn(fmt.Sprintf("empty text in the partition column %q is stored as NULL, because Delta cannot tell the two apart", f.Name))
		}
	}
	return a, nil
}

// Complete supplies the nil columns of new rows, and refuses rows that break a rule. It leaves b's columns as they are.
func (r *Rules) Complete(b columnar.Batch) (_ columnar.Batch, err error) {
	b.Columns = slices.Clone(b.Columns)
	for _, id := range r.identities {
		if b.Columns[id.column], err = id.supply(b.Columns[id.column], b.Rows); err != nil {
			return b, err
		}
	}
	for c, compile := range r.defaults {
		if b.Columns[c] != nil {
			continue
		}
		value, err := compile()
		if err == nil {
			b.Columns[c], err = r.evaluate(c, value, b)
		}
		if err != nil {
			return b, err
		}
	}
	return r.Recheck(b)
}

// Recheck is Complete for rows that have been updated, in which only generated columns may be nil.
func (r *Rules) Recheck(b columnar.Batch) (columnar.Batch, error) {
	b.Columns = slices.Clone(b.Columns)
	for _, g := range r.generated {
		if slices.ContainsFunc(g.value.Columns(), func(c int) bool { return b.Columns[c] == nil }) {
			return b, errs.New(errs.ErrUnsupported, "the generated column %s reads another", types.QuoteName(r.table.Schema.Fields[g.column].Name))
		}
		values, err := r.evaluate(g.column, g.value, b)
		if err == nil && b.Columns[g.column] != nil {
			err = r.checkGenerated(g, b, values)
		}
		if err != nil {
			return b, err
		}
		b.Columns[g.column] = values
	}
	for _, c := range r.checks {
		if err := c.enforce(r.table.Schema, b); err != nil {
			return b, err
		}
	}
	return b, nil
}

// Default returns a column's default, or nil if it has none.
func (r *Rules) Default(column int) (*expr.Expr, error) {
	if compile := r.defaults[column]; compile != nil {
		return compile()
	}
	return nil, nil
}

// Generated returns the positions of the generated columns.
func (r *Rules) Generated() (columns []int) {
	for _, g := range r.generated {
		columns = append(columns, g.column)
	}
	return columns
}

func (r *Rules) evaluate(column int, value *expr.Expr, b columnar.Batch) (arrow.Array, error) {
	a, err := value.Eval(b)
	if err != nil {
		return nil, fmt.Errorf("column %s: %w", types.QuoteName(r.table.Schema.Fields[column].Name), err)
	}
	if t := r.table.Schema.Fields[column].Type; t.Kind.IsContainer() { // the column may promise more of its parts than the expression
		if a, err = Retype(value.Type(), t, a, r.zone); err != nil {
			return nil, err
		}
	}
	return r.Settle(column, a)
}

func (r *Rules) checkGenerated(g generatedColumn, b columnar.Batch, values arrow.Array) error {
	f := r.table.Schema.Fields[g.column]
	given, wanted := columnar.ViewOf(f.Type, b.Columns[g.column]), columnar.ViewOf(f.Type, values)
	for row := range b.Rows {
		if given.Compare(row, wanted, row) != 0 {
			return errs.New(errs.ErrConstraint, "column %s is generated as %s, which is %s and not %s for a row with %s; leave the column out",
				types.QuoteName(f.Name), g.value, wanted.Show(row), given.Show(row), DescribeRow(r.table.Schema, b, g.value.Columns(), row))
		}
	}
	return nil
}

// enforce refuses a row for which the condition is false or, unlike in SQL's standard, NULL.
func (c check) enforce(schema *types.Type, b columnar.Batch) error {
	matches, err := c.condition.Matches(b)
	if err != nil {
		return fmt.Errorf("%s: %w", c.description, err)
	}
	if row := slices.Index(matches, false); row >= 0 {
		return errs.New(errs.ErrConstraint, "%s (%s) is not true of a row with %s", c.description, c.condition, DescribeRow(schema, b, c.condition.Columns(), row))
	}
	return nil
}

// DescribeRow shows some columns of one row, for an error.
func DescribeRow(schema *types.Type, b columnar.Batch, columns []int, row int) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		f := schema.Fields[c]
		parts[i] = types.QuoteName(f.Name) + " = " + columnar.ViewOf(f.Type, columnar.Slice(b.Columns[c], row, row+1)).Show(0)
	}
	return cmp.Or(strings.Join(parts, ", "), "any values")
}
