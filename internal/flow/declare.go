package flow

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/stream"
)

func (g *Graph) declare(ctx context.Context, declared Declared[syntax.Dataset]) (err error) {
	s := declared.Syntax
	d := &Dataset{Dataset: s, Origin: declared.Origin, graph: g}
	clashes := func(other *Dataset) bool {
		return slices.ContainsFunc(stream.Suffixes, func(suffix string) bool {
			return strings.EqualFold(other.Text+suffix, s.Text) || strings.EqualFold(s.Text+suffix, other.Text)
		})
	}
	switch others := slices.Collect(maps.Values(g.byName)); {
	case !validName.MatchString(s.Text):
		return d.fail(s.At, "a dataset's name is letters, digits and _, and does not start with _")
	case slices.ContainsFunc(others, clashes):
		other := others[slices.IndexFunc(others, clashes)]
		return d.fail(s.At, "the name %s clashes with that of %s, in %s", s.Text, other.Text, other.File)
	case s.Kind == syntax.PipelineView && (s.Expectations != nil || s.Columns != "" || s.Key != nil || declared.Step != nil):
		return d.fail(s.At, "a view is only a query; columns, keys, expectations and steps belong to the table that reads it")
	case s.Kind != syntax.StreamingTable && s.Query == nil, s.Query == nil && declared.Step != nil:
		return d.fail(s.At, "%s needs a query", s.Text)
	}
	for i, e := range s.Expectations {
		if slices.ContainsFunc(s.Expectations[:i], func(other syntax.Expectation) bool { return strings.EqualFold(other.Text, e.Text) }) {
			return d.fail(e.At, "there are two expectations named %s", e.Text)
		}
	}
	if g.byName[strings.ToLower(s.Text)] = d; s.Query != nil {
		d.Flows = []*Flow{{Name: s.Text, Origin: d.Origin, at: s.At, query: s.Query, text: s.QueryText, step: declared.Step}}
	}
	if s.Kind == syntax.PipelineView {
		return nil
	}
	name := strings.ToLower(s.Text)
	d.sink = &stream.Sink{App: "tarn-pipeline:" + name, Journal: &stream.Journal{Store: g.store, Dir: JournalsName + "/" + name}, Tables: map[string]*stream.Table{}, Exclusive: s.Kind == syntax.MaterializedView}
	for _, suffix := range stream.Suffixes {
		if d.sink.Tables[suffix], err = g.openOwn(ctx, s.Text+suffix); err != nil {
			return err
		}
	}
	d.table = d.sink.Tables[""]
	return nil
}

func (g *Graph) attach(declared Declared[syntax.Flow]) error {
	s := declared.Syntax
	d, f := g.find(s.Into.Text), &Flow{Name: cmp.Or(s.Text, s.Into.Text), Origin: declared.Origin, at: s.At, query: s.Query, text: s.QueryText, step: declared.Step, CDC: s.CDC}
	switch {
	case d == nil:
		return f.Locate(g.errUnknown(s.Into.Text), s.Into.At)
	case d.Kind != syntax.StreamingTable:
		return f.fail(s.Into.At, "%s is a %s, and a flow goes into a streaming table", d.Text, d.Kind)
	case slices.ContainsFunc(d.Flows, func(other *Flow) bool { return strings.EqualFold(other.Name, f.Name) }):
		return f.fail(s.At, "%s has two flows named %s", d.Text, f.Name)
	case len(d.Flows) > 0 && layoutOf(d.Flows[0].CDC) != layoutOf(f.CDC):
		return f.fail(s.At, "the flows into %s must all append, or all be AUTO CDC with the same keys, type and options", d.Text)
	}
	d.Flows = append(d.Flows, f)
	slices.SortFunc(d.Flows, func(a, b *Flow) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

// order appends a dataset after those that it reads. The path leads to it from others that wait for it.
func (g *Graph) order(ctx context.Context, d *Dataset, path []*Dataset) error {
	if slices.Contains(g.Datasets, d) {
		return nil
	}
	if i := slices.Index(path, d); i >= 0 {
		var names []string
		for _, member := range append(path[i:], d) {
			names = append(names, member.Text)
		}
		return d.fail(d.At, "these datasets read each other in a cycle: %s", strings.Join(names, " reads "))
	}
	if len(d.Flows) == 0 {
		return d.fail(d.At, "no query or flow fills %s", d.Text)
	}
	for _, f := range d.Flows {
		if err := g.resolveNames(ctx, d, f, append(slices.Clip(path), d)); err != nil {
			return err
		}
	}
	g.Datasets = append(g.Datasets, d)
	return nil
}
