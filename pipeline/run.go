package pipeline

import (
	"cmp"
	"context"
	"time"

	"github.com/tarn/tarn/internal/flow"
)

// RunOptions control [Pipeline.Run] and [Pipeline.Plan].
type RunOptions struct {
	// Refresh, if set, names the only datasets to update, besides those in FullRefresh.
	Refresh []string
	// FullRefresh names those whose rows are replaced by what their sources have now. Force allows that where it loses rows.
	FullRefresh []string
	Force       bool
	// Continuous goes on until the context ends, which is then no error. It looks at the sources every Interval, by default a second.
	Continuous bool
	Interval   time.Duration
	// OnEvent hears of what happens, one call at a time.
	OnEvent func(Event)
}

// Event is something that has happened to a dataset. Its Kind is "updated", "failed" or "vacuumed", which
// are also rows of the table _events under the storage, or else "retrying", "skipped" or "warning".
type Event = flow.Event

// Outcome counts the rows that one expectation has seen.
type Outcome = flow.Outcome

// Status is that of one table.
type Status = flow.Status

func (o *RunOptions) run() *flow.Run {
	o = cmp.Or(o, &RunOptions{})
	return &flow.Run{Only: o.Refresh, Replace: o.FullRefresh, Force: o.Force, Continuous: o.Continuous, Interval: o.Interval, Report: o.OnEvent}
}

// Run checks the whole pipeline, and then brings its datasets up to date. It finishes those that
// do not depend on a failure, and returns all the failures. It is safe beside another run.
func (p *Pipeline) Run(ctx context.Context, options *RunOptions) error {
	g, err := p.graph(ctx)
	if err != nil {
		return err
	}
	defer g.Close()
	return g.Run(ctx, options.run())
}

// Planned is how one dataset is brought up to date.
type Planned struct {
	Name string
	Kind Kind
	// Reads has the datasets, tables and folders that it reads.
	Reads []string
	// Method is "append", "cdc", "incremental", "full", or "inline" for a view.
	Method, Reason string
	// Engine is "embedded" or "spark". SQL has the statements of a batch there; one that starts with -- names a source.
	Engine string
	SQL    []string
}

// Plan makes the checks of [Pipeline.Run], and writes nothing. Each dataset comes after those that it reads.
func (p *Pipeline) Plan(ctx context.Context, options *RunOptions) (plan []Planned, err error) {
	g, err := p.graph(ctx)
	if err != nil {
		return nil, err
	}
	defer g.Close()
	if _, _, err := g.Prepare(ctx, options.run()); err != nil {
		return nil, err
	}
	for _, d := range g.Datasets {
		method, reason := d.Method()
		engine, why := d.Engine()
		if why != "" {
			reason += "; it stays on this machine, since " + why
		}
		plan = append(plan, Planned{d.Text, Kind(d.Kind), d.Reads(), method, reason, engine, d.SQL})
	}
	return plan, nil
}

// Status describes each table, and writes nothing.
func (p *Pipeline) Status(ctx context.Context) ([]Status, error) {
	g, err := p.graph(ctx)
	if err != nil {
		return nil, err
	}
	defer g.Close()
	return g.Status(ctx)
}
