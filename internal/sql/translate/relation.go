package translate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

// relation translates what follows FROM.
func (s *scope) relation(r syntax.Relation) relation {
	switch r := r.(type) {
	case nil:
		return relation{sql: "(SELECT 1) AS " + s.id("q")}
	case *syntax.Table:
		return s.table(r)
	case *syntax.TableFunction:
		return s.tableFunction(r.Call)
	case *syntax.Derived:
		return s.enclosed(s.query(r.Query))
	case *syntax.Aliased:
		return s.renamed(s.relation(r.Relation), r.Name, r.Columns)
	case *syntax.Join:
		return s.join(r)
	case *syntax.LateralView:
		return s.lateralView(r)
	case *syntax.Sample:
		return s.sample(r)
	case *syntax.Pivot:
		return s.pivot(r)
	}
	return s.unpivot(r.(*syntax.Unpivot))
}

// over returns a scope that reads a relation.
func (s *scope) over(columns []column, place string) *scope {
	inner := s.child().rowwise(place)
	inner.columns = columns
	return inner
}

func (s *scope) table(name *syntax.Table) relation {
	alias, isPlain := syntax.Name{Text: cmp.Or(name.Qualifier(), name.Text)}, name.Kind == syntax.Named && name.Version == nil && name.Time == nil
	known := s.Catalog.Names()
	for _, table := range slices.Backward(s.tables) {
		if known = append(known, table.name); isPlain && name.Source == nil && strings.EqualFold(table.name, name.Text) {
			return s.renamed(s.readCommon(table), alias, nil)
		}
	}
	if view := s.Catalog.View(name.Text); isPlain && view != nil {
		return s.renamed(s.view(view, name.At), alias, nil)
	}
	table, err := s.Catalog.Table(name, s.script)
	if near := errs.Nearest(name.Text, known); errors.Is(err, errs.ErrNotFound) && isPlain && near != "" && !strings.EqualFold(near, name.Text) {
		s.fail(errs.ErrNotFound, name.At, "unknown table %q; did you mean %q?", name.Text, near)
	}
	s.check(name.At, err)
	r, whole := s.scanOf(table, alias.Text, name.At), table.Name
	if whole == "" && name.Kind == syntax.Named {
		whole = name.Text
	}
	for i := range r.columns {
		r.columns[i].whole = whole
	}
	return r
}

func (s *scope) view(view *syntax.CommonTable, at int) relation {
	if slices.Contains(s.views, view) {
		s.fail(errs.ErrInvalid, at, "the view %s would read itself", view.Name.Text)
	}
	s.views = append(s.views, view)
	defer func() { s.views = s.views[:len(s.views)-1] }()
	alone := &scope{translator: s.translator, script: view.Query.Script}
	return alone.renamed(s.enclosed(alone.query(view.Query)), view.Name, view.Columns)
}

func (s *scope) tableFunction(c *syntax.Call) relation {
	switch name, at := c.Name.Text, c.Name.At; {
	case name == "table_changes" || name == "table_changes_by_path":
		table, err := s.Catalog.Changes(c, s.script)
		s.check(at, err)
		return s.scanOf(table, "", at)
	case c.IsGenerator():
		return s.enclosed(s.project(s.child().generate(c, false), ""))
	case name == "range":
		s.checkCount(c, 1, 4) // the last is Spark's number of partitions
		bounds := each(c.Args[:min(3, len(c.Args))], func(e syntax.Expr) string { return exact(s.cast(s.child().value(e), long, e.At())) })
		return s.enclosed(s.project([]column{{name: "id", value: value{sql: "range", typ: long}}}, "FROM range("+commas(bounds)+")"))
	}
	return s.hostTable(c)
}

// extended returns a relation as one query of its columns and others, keeping the names by which all are known.
func (s *scope) extended(r relation, added []column, clauses string) relation {
	list, published := s.publish(added)
	if len(added) > 0 {
		list = ", " + list
	}
	return s.enclosed(relation{sql: "SELECT *" + list + " FROM " + r.sql + clauses, columns: slices.Concat(r.columns, published)})
}

func (s *scope) lateralView(v *syntax.LateralView) relation {
	r := s.relation(v.Relation)
	if !v.Generator.IsGenerator() {
		s.fail(errs.ErrUnsupported, v.Generator.Name.At, "%s is not supported in LATERAL VIEW, which takes explode, posexplode, inline and stack", v.Generator.Name.Text)
	}
	added := s.renamed(relation{columns: s.over(r.columns, "LATERAL VIEW").generate(v.Generator, v.Outer)}, v.Name, v.Columns).columns
	r = s.extended(r, added, "")
	for i := range added {
		r.columns[len(r.columns)-1-i].table = v.Name.Text
	}
	return r
}

func (s *scope) sample(sample *syntax.Sample) relation {
	r := s.relation(sample.Relation)
	if r.columns = opaque(r.columns); !sample.Percent {
		return s.extended(r, nil, fmt.Sprint(" LIMIT ", s.known(sample.Amount, types.Long).Int))
	}
	share, method := s.known(sample.Amount, types.Double).Float, "bernoulli"
	if !(share >= 0 && share <= 100) {
		s.fail(errs.ErrInvalid, sample.Amount.At(), "a sample is of 0 to 100 percent")
	}
	if sample.Seed != nil {
		method += fmt.Sprint(", ", s.known(sample.Seed, types.Long).Int)
	}
	return s.extended(r, nil, fmt.Sprintf(" USING SAMPLE %f PERCENT (%s)", share, method))
}
