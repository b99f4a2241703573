package flow

import (
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/sql/syntax"
)

// walker goes through a query as a stream would. Each method reports whether the part's rows come from one.
type walker struct {
	// table is called for each name that is not a common table's, and view returns the query that one stands for, or nil.
	table func(*syntax.Table)
	view  func(*syntax.Table) *syntax.Query
	// block is called for each SELECT.
	block func(*syntax.Select)
	// aggregates are the calls that are known to read many rows.
	aggregates []*syntax.Call
	common     []syntax.CommonTable

	// unfit is the first thing that would be wrong a batch at a time, and streams has each reading of one.
	unfit   string
	streams []*syntax.Table
	// calls are those of functions that row expressions lack.
	calls, tableFunctions []*syntax.Call
	subqueries            int
	samples               bool
}

func (w *walker) refuse(onStream bool, what string) bool {
	if onStream && w.unfit == "" {
		w.unfit = what
	}
	return onStream
}

func (w *walker) query(q *syntax.Query) bool {
	defer func(outer []syntax.CommonTable) { w.common = outer }(w.common)
	for _, c := range q.With {
		if q.Recursive { // its own name stands for no table
			w.common = append(slices.Clip(w.common), syntax.CommonTable{Name: c.Name})
		}
		w.common = append(slices.Clip(w.common), c)
		// One that nothing reads must still have its names resolved.
		(&walker{table: w.table, view: w.view, block: w.block, common: w.common[:len(w.common)-1]}).query(c.Query)
	}
	streams := w.part(q.Body)
	for _, key := range q.OrderBy {
		w.expression(key.Expr, streams)
	}
	w.refuse(streams && q.Recursive, "a recursive query")
	w.refuse(streams && (q.Limit != nil || q.Offset != nil), "LIMIT")
	return streams
}

func (w *walker) name(t *syntax.Table) bool {
	for i, c := range slices.Backward(w.common) {
		if t.Kind == syntax.Named && t.Source == nil && strings.EqualFold(c.Name.Text, t.Text) {
			defer func(inner []syntax.CommonTable) { w.common = inner }(w.common)
			w.common = w.common[:i]
			return c.Query != nil && w.query(c.Query)
		}
	}
	if w.table != nil {
		w.table(t)
	}
	if q := w.view(t); q != nil {
		defer func(inner []syntax.CommonTable) { w.common = inner }(w.common)
		w.common = nil
		return w.query(q)
	}
	if t.Source != nil && t.Source.Stream {
		w.streams = append(w.streams, t)
		return true
	}
	return false
}

func (w *walker) part(part any) bool {
	switch p := part.(type) {
	case *syntax.Query:
		return w.query(p)
	case *syntax.Derived:
		return w.query(p.Query)
	case *syntax.Table:
		return w.name(p)
	case *syntax.Select:
		return w.selection(p)
	case *syntax.Aliased:
		return w.part(p.Relation)
	case *syntax.SetOperation:
		left, right := w.part(p.Left), w.part(p.Right)
		return w.refuse(left || right, p.Operator)
	case *syntax.Join:
		left, right := w.part(p.Left), w.part(p.Right)
		w.expression(p.On, false)
		w.refuse(left && (p.Kind == "RIGHT" || p.Kind == "FULL") || right && p.Kind != "INNER" && p.Kind != "RIGHT", "a "+p.Kind+" JOIN with the stream on this side")
		return left || right
	case *syntax.LateralView:
		w.call(p.Generator, false)
		return w.part(p.Relation)
	case *syntax.Unpivot:
		return w.part(p.Relation)
	case *syntax.Pivot:
		return w.refuse(w.part(p.Relation), "PIVOT")
	case *syntax.Sample:
		w.samples = true
		return w.refuse(w.part(p.Relation), "TABLESAMPLE")
	case *syntax.TableFunction:
		w.tableFunctions = append(w.tableFunctions, p.Call)
		w.call(p.Call, false)
	case *syntax.Values:
		for _, e := range slices.Concat(p.Rows...) {
			w.expression(e, false)
		}
	}
	return false
}

func (w *walker) selection(s *syntax.Select) bool {
	streams := w.part(s.From)
	if w.block != nil {
		w.block(s)
	}
	w.refuse(streams && (s.GroupAll || s.GroupBy != nil || s.Having != nil), "an aggregate")
	w.refuse(streams && s.Distinct, "DISTINCT")
	for _, item := range s.Items {
		w.expression(item.Expr, streams)
	}
	for _, e := range []syntax.Expr{s.Where, s.Having, s.Qualify} {
		w.expression(e, streams)
	}
	w.groupings(s.GroupBy)
	for _, window := range s.Windows {
		w.window(window)
	}
	return streams
}

func (w *walker) groupings(all []syntax.Grouping) {
	for _, g := range all {
		w.expression(g.Expr, false)
		w.groupings(slices.Concat(g.Parts, g.Keys))
	}
}

func (w *walker) expression(e syntax.Expr, overStream bool) {
	if e == nil {
		return
	}
	switch extra := e.Extra().(type) {
	case *syntax.Call:
		w.call(extra, overStream)
	case *syntax.Subquery:
		w.subqueries++
		w.refuse(w.query(extra.Query), "a subquery")
		for _, value := range extra.In {
			w.expression(value, overStream)
		}
	}
	for _, arg := range e.Args() {
		w.expression(arg, overStream)
	}
}

func (w *walker) call(c *syntax.Call, overStream bool) {
	w.calls = append(w.calls, c)
	w.refuse(overStream && c.Over != nil, "a window function")
	w.refuse(overStream && slices.Contains(w.aggregates, c), "an aggregate")
	for _, arg := range append(slices.Clip(c.Args), c.Filter) {
		w.expression(arg, overStream)
	}
	w.window(&syntax.Window{OrderBy: c.OrderBy})
	if c.Over != nil {
		w.window(c.Over)
	}
}

func (w *walker) window(over *syntax.Window) {
	for _, e := range over.PartitionBy {
		w.expression(e, false)
	}
	for _, key := range over.OrderBy {
		w.expression(key.Expr, false)
	}
}
