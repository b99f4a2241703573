package flow

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/sql/engine"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

// overOneTable returns a query's block if it reads nothing but one table, with the names that the table goes by.
func overOneTable(q *syntax.Query) (s *syntax.Select, t *syntax.Table, names []string) {
	s, isBlock := q.Body.(*syntax.Select)
	if !isBlock || q.With != nil || q.Limit != nil || q.Offset != nil {
		return nil, nil, nil
	}
	from, alias := s.From, ""
	if aliased, is := from.(*syntax.Aliased); is && aliased.Columns == nil {
		from, alias = aliased.Relation, aliased.Name.Text
	}
	if t, _ = from.(*syntax.Table); t == nil {
		return nil, nil, nil
	}
	return s, t, []string{cmp.Or(alias, t.Qualifier(), t.Text)}
}

// output is a column of a query's result that is a row expression.
type output struct {
	name  string
	value *expr.Expr
}

// compileItem returns nil for one that takes an engine.
func compileItem(item syntax.Item, schema *types.Type, env expr.Env) (columns []output) {
	if star, isStar := item.Expr.Extra().(*syntax.Star); isStar {
		for c, f := range schema.Fields {
			if !slices.ContainsFunc(star.Except, func(name syntax.Name) bool { return strings.EqualFold(name.Text, f.Name) }) {
				columns = append(columns, output{f.Name, expr.Column(schema, c)})
			}
		}
		if len(columns)+len(star.Except) != len(schema.Fields) || star.Qualifier != nil && !env.Relations[0].IsCalled(strings.Join(star.Qualifier.Path(), ".")) {
			return nil
		}
		return columns
	}
	value, err := expr.Compile(item.Text, schema, env)
	switch path := item.Expr.Path(); {
	case err != nil || len(item.Aliases) > 1:
	case len(item.Aliases) == 1:
		return []output{{item.Aliases[0].Text, value}}
	case path != nil:
		return []output{{path[len(path)-1], value}}
	}
	return nil
}

// rowWise prepares a query without an engine, if it only filters and computes the rows of one table. Otherwise it returns nil.
func rowWise(ctx context.Context, q *syntax.Query, c *queryCatalog, env expr.Env) *engine.Prepared {
	s, name, names := overOneTable(q)
	table := c.tables[name]
	if table == nil || q.OrderBy != nil || s.Distinct || s.GroupAll || s.GroupBy != nil || s.Having != nil || s.Qualify != nil {
		return nil
	}
	env.Relations = []expr.Relation{{Names: names, Schema: table.Schema}}
	var where *expr.Expr
	if s.Where != nil {
		if where, _ = expr.Condition(s.WhereText, table.Schema, env); where == nil { // the engine says what is wrong with it
			return nil
		}
	}
	var values []*expr.Expr
	schema, read := types.StructOf(), where.Columns()
	for _, item := range s.Items {
		columns := compileItem(item, table.Schema, env)
		if columns == nil {
			return nil
		}
		for _, column := range columns {
			values, read = append(values, column.value), slices.Concat(read, column.value.Columns())
			schema.Fields = append(schema.Fields, types.Column(column.name, column.value.Type().Bare().AsNullable()))
		}
	}
	read = slices.Compact(slices.Sorted(slices.Values(read)))
	compute := func(b columnar.Batch) (out columnar.Batch, err error) {
		if where != nil {
			var matches []bool
			if matches, err = where.Matches(b.Spread(read, len(table.Schema.Fields))); err == nil {
				b, err = b.Filter(table.Schema.Select(read), matches, true)
			}
		}
		b, out = b.Spread(read, len(table.Schema.Fields)), columnar.Batch{Rows: b.Rows, Columns: make([]arrow.Array, len(values))}
		for i := 0; i < len(values) && err == nil; i++ {
			out.Columns[i], err = values[i].Eval(b)
		}
		return out, err
	}
	return &engine.Prepared{Close: func() {}, Stream: columnar.Produce(schema, func(emit func(columnar.Batch) error) error {
		planned, err := table.Plan(engine.Request{Columns: read, Filter: where})
		if err != nil {
			return err
		}
		return planned.Read(ctx, read).Map(schema, compute).Each(emit)
	})}
}
