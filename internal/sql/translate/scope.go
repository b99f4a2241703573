package translate

import (
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

// relation is a query, or what can follow FROM.
type relation struct {
	sql     string
	columns []column
	// scan is set if it is no more than one.
	scan *scan
	// correlated is set for a subquery that may read the columns of another query.
	correlated bool
}

type column struct {
	table, name string
	// whole is its table's name in a catalog, of which any last parts qualify it.
	whole string
	value
	// hidden is for a column that USING has merged with another, and that only its table's name reaches.
	hidden bool
	// used, if set, tells a scan that it must give the column.
	used *bool
}

func (c column) read() value {
	if c.used != nil {
		*c.used = true
	}
	return c.value
}

func (c column) isOf(table string) bool {
	return strings.EqualFold(c.table, table) || c.whole != "" && strings.HasSuffix(strings.ToLower("."+c.whole), strings.ToLower("."+table))
}

// scope is where an expression stands. A copy starts with an empty memo.
type scope struct {
	*translator
	script string
	outer  *scope
	tables []*commonTable
	// columns are those of FROM, and aliases the items of SELECT that may be named.
	columns, aliases []column
	aliasesFirst     bool
	block            *block
	// noAggregates and noWindows name the place, if it can have none.
	noAggregates, noWindows string
	narrow                  bool
	memo                    map[syntax.Expr]value
}

func (s *scope) child() *scope {
	return &scope{translator: s.translator, script: s.script, outer: s, tables: s.tables, block: newBlock(), noAggregates: "this place", noWindows: "this place"}
}

func (s *scope) with(change func(*scope)) *scope {
	changed := *s
	changed.memo = nil
	change(&changed)
	return &changed
}

// rowwise returns the scope of a clause that sees one row at a time.
func (s *scope) rowwise(place string) *scope {
	return s.with(func(s *scope) { s.noAggregates, s.noWindows, s.aliasesFirst = place, place, false })
}

func matching(columns []column, table, name string) []column {
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool {
		return table == "" && c.hidden || table != "" && !c.isOf(table) || name != "" && !strings.EqualFold(c.name, name)
	})
}

func (s *scope) only(found []column, at int) column {
	for _, other := range found[1:] {
		if other.sql == found[0].sql {
			continue
		}
		if name := types.QuoteName(other.name); other.table != found[0].table && other.table != "" && found[0].table != "" {
			s.fail(errs.ErrInvalid, at, "%s is ambiguous; write %s.%[1]s or %[3]s.%[1]s", name, types.QuoteName(found[0].table), types.QuoteName(other.table))
		} else {
			s.fail(errs.ErrInvalid, at, "there are several columns called %s", name)
		}
	}
	return found[0]
}

// column resolves name or table.name, where the table may have several parts. It reports false for the field of a struct, and for an unknown name.
func (s *scope) column(path []string, at int) (value, bool) {
	table, name := strings.Join(path[:len(path)-1], "."), path[len(path)-1]
	for level := s; level != nil && name != ""; level = level.outer {
		found := matching(level.columns, table, name)
		if aliases := matching(s.aliases, "", path[0]); level == s && len(aliases) > 0 {
			isKey := len(found) == 1 && s.block.isKey(found[0].value)
			if table == "" && (len(found) == 0 || s.aliasesFirst && (!isKey || s.noWindows == "")) {
				return s.alias(s.only(aliases, at), at), true
			} else if len(found) == 0 {
				return value{}, false
			}
		}
		switch {
		case len(found) > 0 && level == s:
			v := s.only(found, at).read()
			v.ungrouped = &syntax.Name{Text: name, At: at}
			return v, true
		case len(found) > 0:
			return s.outerValue(s.only(found, at)), true
		case table != "" && len(matching(level.columns, "", table)) > 0:
			return value{}, false
		}
	}
	return value{}, false
}

func (s *scope) outerValue(c column) value {
	s.outerReads++
	return value{sql: c.read().sql, typ: c.typ}
}

func (s *scope) isColumn(e syntax.Expr) (is bool) {
	if path := e.Path(); path != nil {
		_, is = s.column(path, e.At())
	}
	return is
}

func (s *scope) alias(c column, at int) value {
	switch {
	case c.volatile:
		s.fail(errs.ErrUnsupported, at, "%s would be computed anew here; put its query in a subquery, and use it outside", types.QuoteName(c.name))
	case c.aggregated && s.noAggregates != "":
		s.fail(errs.ErrInvalid, at, "%s is an aggregate, which cannot be used in %s", types.QuoteName(c.name), s.noAggregates)
	case c.windowed && s.noWindows != "":
		s.fail(errs.ErrInvalid, at, "%s is a window function, which cannot be used in %s", types.QuoteName(c.name), s.noWindows)
	}
	return c.value
}

// visible returns the columns of this and the outer queries, and of one table if that is given.
func (s *scope) visible(table string) (columns []column) {
	for level := s; level != nil; level = level.outer {
		columns = append(columns, matching(level.columns, table, "")...)
	}
	return columns
}

func (s *scope) unknownColumn(name string, at int, known []column) {
	s.fail(errs.ErrSchema, at, "unknown column %q%s", name, errs.Suggest(name, union(nil, each(known, func(c column) string { return c.name }))))
}

// checkQualifier explains table.name where there is no such column, nor a struct of that name.
func (s *scope) checkQualifier(e syntax.Expr, table, name string) {
	if len(matching(slices.Concat(s.visible(""), s.aliases), "", table)) > 0 {
		return
	}
	if known := s.visible(table); len(known) > 0 {
		s.unknownColumn(name, e.At(), known)
	}
	s.unknownTable(table, e.Args()[0].At())
}

func (s *scope) unknownTable(table string, at int) {
	var known []string
	for _, c := range s.visible("") {
		known = union(known, []string{c.table, c.name}[:1+one(c.typ.Kind == types.Struct)])
	}
	s.fail(errs.ErrSchema, at, "unknown table or struct %q%s", table, errs.Suggest(table, slices.DeleteFunc(known, func(name string) bool { return name == "" })))
}

func one(flag bool) int {
	if flag {
		return 1
	}
	return 0
}

// publish gives columns names of their own, and returns the list for SELECT with what its readers see.
func (s *scope) publish(columns []column) (list string, published []column) {
	var items []string
	s.serial++
	number := s.serial
	for _, c := range columns {
		id := s.id(c.name)
		items = append(items, c.read().sql+" AS "+id)
		published = append(published, column{name: c.name, value: newColumn(id, c.typ, number, c.origins)})
		published[len(published)-1].hidesFailure = c.hidesFailure || c.mayFail() && c.constant == nil
	}
	return commas(items), published
}

func newColumn(id string, t *types.Type, relation int, origins []origin) value {
	return value{sql: id, typ: t, origins: origins, traits: traits{relations: []int{relation}, scans: each(origins, func(o origin) *scan { return o.scan })}}
}

// project makes a query of some columns and the clauses that follow them.
func (s *scope) project(columns []column, clauses string) relation {
	list, published := s.publish(columns)
	return relation{sql: "SELECT " + list + " " + clauses, columns: published}
}

// enclosed turns a query into what can follow FROM.
func (s *scope) enclosed(query relation) relation {
	return relation{sql: "(" + query.sql + ") AS " + s.id("q"), columns: query.columns}
}

func (s *scope) renamed(r relation, table syntax.Name, names []syntax.Name) relation {
	r.columns = slices.DeleteFunc(slices.Clone(r.columns), func(c column) bool { return c.hidden })
	if len(names) > 0 && len(names) != len(r.columns) {
		s.fail(errs.ErrSchema, names[0].At, "there are %d names for %d columns", len(names), len(r.columns))
	}
	for i := range r.columns {
		if r.columns[i].table, r.columns[i].whole = table.Text, ""; len(names) > 0 {
			r.columns[i].name = names[i].Text
		}
	}
	return r
}
