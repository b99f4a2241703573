package translate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/sql/engine"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

// scan is one reading of a table. It is planned last, when all that the query wants of it is known.
type scan struct {
	*scope
	at      int
	table   *engine.Table
	ids     []string
	used    []bool
	filters []pushed
	// countable is set if the query only counts its rows, and weight then names the column that does so.
	countable bool
	weight    string
	planned   *engine.Scan
	sql       string
}

type origin struct {
	scan   *scan
	column int
	// through are the common tables on the way. One that is read twice cannot be cut down for either reader.
	through []*commonTable
}

type pushed struct {
	filter  *expr.Expr
	through []*commonTable
}

func (s *scope) scanOf(table *engine.Table, name string, at int) relation {
	sc := &scan{scope: s, at: at, table: table, used: make([]bool, len(table.Schema.Fields)), weight: s.id("rows")}
	r, number := relation{scan: sc}, s.serial
	for i, f := range table.Schema.Fields {
		sc.ids = append(sc.ids, s.id(f.Name))
		r.columns = append(r.columns, column{table: name, name: f.Name, used: &sc.used[i], value: newColumn(sc.ids[i], f.Type, number, []origin{{scan: sc, column: i}})})
	}
	r.sql = s.later(func() string { return sc.prepare().sql }) + " AS " + s.id("t")
	return r
}

func (sc *scan) prepare() *scan {
	if sc.planned != nil {
		return sc
	}
	request := engine.Request{Counted: sc.countable, Columns: slices.DeleteFunc(sc.table.Schema.All(), func(c int) bool { return !sc.used[c] })}
	for _, p := range sc.filters {
		if !slices.ContainsFunc(p.through, func(c *commonTable) bool { return c.uses > 1 }) {
			request.Filter = expr.And(request.Filter, p.filter)
		}
	}
	var err error
	sc.planned, err = sc.table.Plan(request)
	if sc.check(sc.at, err); sc.planned.Summary != "" {
		sc.plan.Scans = append(sc.plan.Scans, sc.planned.Summary)
	}
	if files := sc.planned.Files; files != nil {
		items := each(request.Columns, func(c int) string { return syntax.QuoteName(sc.table.Schema.Fields[c].Name) + " AS " + sc.ids[c] })
		sc.sql = fmt.Sprintf("(SELECT %s FROM read_parquet([%s], hive_partitioning = false, can_have_nan = true))", commas(items), commas(each(files, quote)))
		return sc
	}
	feed := Feed{Scan: sc.planned, Schema: types.StructOf(), Columns: request.Columns}
	for _, c := range request.Columns {
		feed.Schema.Fields = append(feed.Schema.Fields, types.Column(strings.Trim(sc.ids[c], `"`), sc.table.Schema.Fields[c].Type))
	}
	if sc.planned.Counted {
		feed.Columns, feed.Schema.Fields = append(feed.Columns, len(sc.ids)), append(feed.Schema.Fields, types.Column(strings.Trim(sc.weight, `"`), long))
	}
	sc.sql = sc.Host.Feed(feed)
	return sc
}

var errElsewhere = errors.New("it reads more than one scan's columns")

// pushDown gives a condition to each scan that has all its columns.
func (s *scope) pushDown(term syntax.Expr) {
	whole := s.value(term)
	if whole.volatile || whole.hasSubquery {
		return
	}
	for _, sc := range whole.scans {
		var p pushed
		root := expr.NewCall("and", term.At(), term, wrap(s.literal(true, term.At()), term.At()))
		step, err := expr.BindStep(root, s.script, s.Env, func(part syntax.Expr) (expr.Operand, error) {
			v := s.operand(part)
			if part.Function() == "between" && slices.ContainsFunc(s.values(part.Args()), func(v value) bool { return v.typ.Padded }) {
				return expr.Operand{}, errElsewhere // a row expression would pad it
			}
			if i := slices.IndexFunc(v.origins, func(o origin) bool { return o.scan == sc }); i >= 0 {
				p.through = append(p.through, v.origins[i].through...)
				return expr.Operand{Expr: expr.Column(sc.table.Schema, v.origins[i].column)}, nil
			}
			if v.constant == nil && (part.Extra() != nil || len(part.Args()) == 0 || s.isColumn(part)) {
				return expr.Operand{}, errElsewhere
			}
			return expr.Operand{Expr: v.constant}, nil
		})
		if err == nil {
			p.filter = step.Expr
			sc.filters = append(sc.filters, p)
		}
	}
}

// opaque returns columns through which no condition may reach a scan.
func opaque(columns []column) []column {
	return each(columns, func(c column) column {
		c.origins, c.scans = nil, nil
		return c
	})
}
