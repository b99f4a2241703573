package spark

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/sparksql"
	"github.com/tarn/tarn/internal/sql/engine"
	"github.com/tarn/tarn/internal/sql/syntax"
)

// Prepare implements engine.Engine. The catalog's tables must be remote.
func (s *Session) Prepare(ctx context.Context, q *syntax.Query, catalog engine.Catalog, _ expr.Env) (*engine.Prepared, error) {
	text, err := Rewriter{Catalog: catalog}.Query(ctx, q)
	if err != nil {
		return nil, err
	}
	rows, err := s.Query(ctx, "("+text+"\n)") // in which it can be no command
	return &engine.Prepared{Stream: rows, Close: func() {}, Explain: func() (string, error) { return s.Explain(ctx, text) }}, expr.Placed(err, q.Script, q.At)
}

// Explain returns Spark's plan for a statement.
func (s *Session) Explain(ctx context.Context, statement string) (string, error) {
	first, schema, err := s.First(ctx, "EXPLAIN "+statement)
	if err != nil || first.Rows == 0 {
		return "", err
	}
	return strings.TrimSpace(first.View(schema).Children[0].Value(0).Text), nil
}

// Rewriter gives Spark a user's own text, with what only Tarn knows put in: tables, files, views and the values of markers.
type Rewriter struct {
	Catalog engine.Catalog
	// within has the views whose queries are being written.
	within []*syntax.CommonTable
}

// Query returns its text.
func (r Rewriter) Query(ctx context.Context, q *syntax.Query) (string, error) {
	if q.End == 0 { // one that Tarn has made up
		if s, isSelect := q.Body.(*syntax.Select); isSelect && s.IsAll() {
			if t, isTable := s.From.(*syntax.Table); isTable {
				relation, err := r.table(ctx, t, q.Script)
				return "SELECT * FROM " + relation, err
			}
		}
		return "", errs.New(errs.ErrUnsupported, "Spark cannot be given this query")
	}
	return r.Text(ctx, q.Script, syntax.Span{At: q.At, End: q.End}, q.Places)
}

// Text returns that of some of a script.
func (r Rewriter) Text(ctx context.Context, script string, span syntax.Span, places []syntax.Place) (string, error) {
	places = slices.Clone(places)
	for i, place := range places {
		if place.Table != nil {
			places[i].Span = place.Table.Span
		}
	}
	// What is only put in comes first, and then a place comes before those within it.
	slices.SortStableFunc(places, func(a, b syntax.Place) int {
		return cmp.Or(a.At-b.At, min(1, a.End-a.At)-min(1, b.End-b.At), b.End-a.End)
	})
	var out strings.Builder
	done := span.At
	for _, place := range places {
		if t := place.Table; place.At < done || place.End > span.End || t != nil && t.IsCommon && t.Source == nil {
			continue
		}
		text, err := r.place(ctx, place, script)
		if err != nil {
			return "", expr.Placed(err, script, place.At)
		}
		out.WriteString(script[done:place.At] + text)
		done = place.End
	}
	return out.String() + script[done:span.End], nil
}

func (r Rewriter) place(ctx context.Context, p syntax.Place, script string) (string, error) {
	switch {
	case p.Value != nil:
		text, isText := (*p.Value).(string)
		if !isText {
			return "", errs.New(errs.ErrUnsupported, "only text can be bound for Spark")
		}
		// In brackets it cannot run together with a neighbour, as strings in a row do.
		return "(" + sparksql.Text(text) + ")", nil
	case p.Changes != nil:
		table, err := r.Catalog.Changes(p.Changes, script)
		if err != nil {
			return "", err
		}
		return table.Remote(ctx)
	case p.Table == nil:
		return p.Text, nil
	}
	relation, err := r.table(ctx, p.Table, script)
	if p.Table.LacksAlias && p.Table.Qualifier() != "" {
		relation += " AS " + sparksql.Name(p.Table.Qualifier())
	}
	return " " + relation + " ", err
}

func (r Rewriter) table(ctx context.Context, t *syntax.Table, script string) (string, error) {
	view := r.Catalog.View(t.Text)
	if view == nil || t.Kind != syntax.Named {
		table, err := r.Catalog.Table(t, script)
		if err != nil {
			return "", err
		}
		return table.Remote(ctx)
	}
	if slices.Contains(r.within, view) || t.Version != nil || t.Time != nil {
		return "", errs.New(errs.ErrInvalid, "the view %s has no versions, and cannot read itself", t.Text)
	}
	r.within = append(slices.Clip(r.within), view)
	text, err := r.Query(ctx, view.Query)
	if view.Columns == nil {
		return "(" + text + ")", err
	}
	var names []string
	for _, name := range view.Columns {
		names = append(names, name.Text)
	}
	return fmt.Sprintf("(SELECT * FROM (%s) AS %sview(%s))", text, sparksql.Own, sparksql.Names(names)), err
}
