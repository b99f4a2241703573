package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/flow"
	"github.com/tarn/tarn/internal/sql/syntax"
)

func init() {
	flow.GraphOf = func(ctx context.Context, public any) (*flow.Graph, error) { return public.(*Pipeline).graph(ctx) }
}

func (p *Pipeline) graph(ctx context.Context) (_ *flow.Graph, err error) {
	d := &flow.Definition{Name: p.Name, Dir: p.Dir, DeletionVectors: p.DeletionVectors, Engine: p.Engine, Options: p.Options, Catalogs: catalog.NewIn(p.Dir, p.Config)}
	d.Options.TimeZone = cmp.Or(d.Options.TimeZone, time.UTC)
	if d.Storage, err = flow.Expand(p.Storage, p.Variables); err != nil {
		return nil, fmt.Errorf("the storage: %w", err)
	}
	if d.Schema, err = flow.Expand(p.Schema, p.Variables); err != nil {
		return nil, fmt.Errorf("the schema: %w", err)
	}
	for _, file := range slices.Sorted(maps.Keys(p.Scripts)) {
		if err := d.Parse(file, p.Scripts[file], p.Variables); err != nil {
			return nil, err
		}
	}
	for _, dataset := range p.Datasets {
		declared, err := dataset.declare(d.Options.TimeZone)
		if d.Datasets = append(d.Datasets, declared); err != nil {
			return nil, declared.Locate(err, 0)
		}
	}
	for _, f := range p.Flows {
		declared, err := f.declare(d.Options.TimeZone)
		if d.Flows = append(d.Flows, declared); err != nil {
			return nil, declared.Locate(err, 0)
		}
	}
	return flow.NewGraph(ctx, d)
}

func (d Dataset) declare(zone *time.Location) (declared flow.Declared[syntax.Dataset], err error) {
	s := &syntax.Dataset{Name: syntax.Name{Text: d.Name}, Kind: syntax.DatasetKind(d.Kind), Columns: d.Columns, Key: d.Key, PartitionBy: d.PartitionBy, Properties: d.Properties, QueryText: d.Query}
	for _, e := range d.Expectations {
		s.Expectations = append(s.Expectations, syntax.Expectation{Name: syntax.Name{Text: e.Name}, Condition: &syntax.Fragment{Text: e.Condition}, OnViolation: syntax.Violation(e.OnViolation)})
		if e.Name == "" || e.OnViolation > Fail {
			err = errs.New(errs.ErrInvalid, "an expectation needs a name and a known action")
		}
	}
	if d.Kind > View {
		err = errs.New(errs.ErrInvalid, "its kind is unknown")
	}
	if d.Query != "" && err == nil {
		s.Query, err = syntax.ParsePipelineQuery(d.Query, zone)
	}
	return flow.Declared[syntax.Dataset]{Syntax: s, Origin: flow.Origin{File: "the dataset " + d.Name}, Step: d.Step}, err
}

func (f Flow) declare(zone *time.Location) (declared flow.Declared[syntax.Flow], err error) {
	s := &syntax.Flow{Name: syntax.Name{Text: f.Name}, Into: syntax.Name{Text: f.Into}, QueryText: f.Query}
	if s.Query, err = syntax.ParsePipelineQuery(f.Query, zone); f.CDC != nil && err == nil {
		s.CDC, err = f.CDC.declare()
		for _, part := range append([]string{f.CDC.DeleteWhen, f.CDC.TruncateWhen}, f.CDC.ExceptColumns...) {
			s.QueryText += " " + syntax.QuoteName(part) // which is all that tells a changed definition
		}
	}
	return flow.Declared[syntax.Flow]{Syntax: s, Origin: flow.Origin{File: "the flow " + cmp.Or(f.Name, "into "+f.Into)}, Step: f.Step}, err
}

func (c *CDC) declare() (*syntax.CDC, error) {
	names := func(texts []string) (all []syntax.Name) {
		for _, text := range texts {
			all = append(all, syntax.Name{Text: text})
		}
		return all
	}
	fragment := func(text string) *syntax.Fragment {
		if text == "" {
			return nil
		}
		return &syntax.Fragment{Text: text}
	}
	s := &syntax.CDC{
		Keys: names(c.Keys), DeleteWhen: fragment(c.DeleteWhen), Truncate: fragment(c.TruncateWhen), IgnoreNulls: c.IgnoreNullUpdates, History: c.SCD2,
		Columns: syntax.ColumnChoice{Names: names(c.ExceptColumns), Except: true}, Tracked: syntax.ColumnChoice{Names: names(c.UntrackedColumns), Except: true},
	}
	for _, text := range c.SequenceBy {
		s.SequenceBy = append(s.SequenceBy, &syntax.Fragment{Text: text})
	}
	if len(s.Keys) == 0 || len(s.SequenceBy) == 0 {
		return nil, errs.New(errs.ErrInvalid, "its CDC needs Keys and SequenceBy")
	}
	return s, nil
}
