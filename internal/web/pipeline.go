package web

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/flow"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/stream"
	"github.com/tarn/tarn/pipeline"
)

const (
	shownUpdates     = 40
	shownQuarantined = 10
	sourcesWithin    = 3 * time.Second
)

type pipelineData struct {
	Title, Warning string
	Graph          *drawing
	Datasets       []datasetRow
	Rates          []rates
	Quarantine     []quarantined
}

type datasetRow struct {
	flow.Status
	// Table is its name among the pages, or "" if it has none yet.
	Table, State string
}

// rates are one expectation's.
type rates struct {
	Dataset string
	// Worst is that of the update with the highest rate of failures.
	Total, Worst flow.Outcome
	// Updates are the last that saw any row, oldest first.
	Updates []update
}

type update struct {
	flow.Outcome
	Time time.Time
	// Height is in percent of the worst's.
	Height float64
}

type quarantined struct {
	Dataset, Table string
	Sample         *grid
}

func (s *Site) pipeline(ctx context.Context, p *page) error {
	g, err := s.loadPipeline(ctx, filepath.Clean(p.Name))
	if err != nil {
		return err
	}
	defer g.Close()
	d := &pipelineData{Title: g.Name}
	p.Data, g.SourcesWithin = d, sourcesWithin
	if _, err := pipeline.Load(filepath.Clean(p.Name), s.Variables); err != nil { // a variable may be meant for another pipeline
		d.Warning = err.Error()
	}
	defer func() { d.Graph = draw(g, d.Datasets) }() // with or without the state
	events, err := s.readEvents(ctx, g)
	if err != nil {
		return err
	}
	all, err := g.Status(ctx)
	if err != nil {
		return err
	}
	for _, status := range all {
		row := datasetRow{Status: status, State: stateOf(status)}
		if status.Version >= 0 {
			row.Table = s.nameOf(g.Location(status.Dataset))
		}
		d.Datasets, d.Rates = append(d.Datasets, row), append(d.Rates, ratesOf(status, events)...)
		if status.RowsQuarantined > 0 {
			err = errors.Join(err, d.readQuarantine(ctx, s, g, status.Dataset))
		}
	}
	return err
}

// loadPipeline refuses one with a file that is a link to something outside.
func (s *Site) loadPipeline(ctx context.Context, dir string) (*flow.Graph, error) {
	if _, _, err := s.locate(filepath.Join(dir, pipelineFile)); err != nil {
		return nil, err
	}
	p, err := pipeline.Load(dir, nil)
	if err != nil {
		return nil, err
	}
	for name := range p.Scripts {
		if _, _, err := s.locate(filepath.Join(dir, name)); err != nil {
			return nil, err
		}
	}
	if err := s.checkConfig(dir); err != nil {
		return nil, err
	}
	maps.Copy(p.Variables, s.Variables)
	p.Options, p.Config = s.Tables, s.Config
	return flow.GraphOf(ctx, p)
}

// checkConfig refuses a config file that the user has only come across, since it may send the environment's secrets to any server.
func (s *Site) checkConfig(dir string) error {
	file := filepath.Join(dir, catalog.ConfigFile)
	if _, err := os.Lstat(file); err != nil || s.Config != "" {
		return nil
	}
	if !slices.ContainsFunc(s.fences, func(f *fence) bool { return f.whole == wholeName(dir) }) {
		return errs.New(errOutside, "the pipeline has its own %s, whose catalogs may be sent your credentials; if you trust it, give %s to tarn ui as a path", catalog.ConfigFile, dir)
	}
	_, _, err := s.locate(file)
	return err
}

// readEvents first checks that all that the state is made from may be shown.
func (s *Site) readEvents(ctx context.Context, g *flow.Graph) (events []flow.Event, err error) {
	folders := []string{""}
	for _, d := range g.Datasets {
		folders = append(folders, flow.JournalsName+"/"+strings.ToLower(d.Text))
		for _, suffix := range stream.Suffixes {
			folders = append(folders, d.Text+suffix+"/"+protocol.LogFolder)
		}
	}
	for _, folder := range folders {
		if _, _, err := s.locate(g.Location(folder)); err != nil {
			return nil, errs.New(errOutside, "%w; to see the pipeline's state, give its storage as a further path", err)
		}
	}
	snapshot, err := s.latestAt(ctx, g.Location(flow.EventsName))
	if snapshot == nil {
		return nil, err
	}
	for e, err := range tarn.Rows[flow.Event](ctx, snapshot, &tarn.ScanOptions{Where: "size(expectations) > 0"}) {
		if err != nil {
			return nil, err
		}
		events = append(events, e)
	}
	slices.SortStableFunc(events, func(a, b flow.Event) int { return a.Time.Compare(b.Time) })
	return events, nil
}

// latestAt returns nil if there is no table.
func (s *Site) latestAt(ctx context.Context, location string) (*tarn.Snapshot, error) {
	t, err := s.table(ctx, location)
	if err != nil {
		return nil, err
	}
	snapshot, err := t.Latest(ctx)
	if errors.Is(err, errs.ErrNotFound) {
		return nil, nil
	}
	return snapshot, err
}

// nameOf returns how the index spells a location.
func (l *lake) nameOf(location string) string {
	f, within, err := l.locate(location)
	if err != nil {
		return ""
	}
	return f.name(within)
}

func stateOf(s flow.Status) string {
	switch {
	case s.Failure != "":
		return "failed"
	case slices.Contains(s.Warnings, flow.NoAnswer):
		return "unknown"
	case s.Version < 0:
		return "new"
	case s.Lag > 0:
		return "behind"
	}
	return "current"
}

func failureRate(o flow.Outcome) float64 {
	return float64(o.Failed) / float64(max(1, o.Failed+o.Passed))
}

func ratesOf(status flow.Status, events []flow.Event) (all []rates) {
	for _, total := range status.Expectations {
		r := rates{Dataset: status.Dataset, Total: total}
		for _, e := range events {
			for _, o := range e.Expectations {
				if e.Dataset == status.Dataset && o.Name == total.Name && o.Passed+o.Failed > 0 {
					r.Updates = append(r.Updates, update{Outcome: o, Time: e.Time})
				}
			}
		}
		r.Updates = r.Updates[max(0, len(r.Updates)-shownUpdates):]
		for _, u := range r.Updates {
			if failureRate(u.Outcome) > failureRate(r.Worst) {
				r.Worst = u.Outcome
			}
		}
		for i, u := range r.Updates {
			if u.Failed > 0 {
				r.Updates[i].Height = max(12, 100*failureRate(u.Outcome)/failureRate(r.Worst))
			}
		}
		all = append(all, r)
	}
	return all
}

func (d *pipelineData) readQuarantine(ctx context.Context, s *Site, g *flow.Graph, dataset string) error {
	for _, suffix := range []string{catalog.QuarantineSuffix, catalog.BadRowsSuffix} {
		location := g.Location(dataset + suffix)
		snapshot, err := s.latestAt(ctx, location)
		var rows *grid
		if snapshot != nil {
			rows, err = lastRows(ctx, snapshot, shownQuarantined, s.Tables.TimeZone)
		}
		if err != nil {
			return err
		}
		if rows != nil && len(rows.Rows) > 0 {
			d.Quarantine = append(d.Quarantine, quarantined{dataset + suffix, s.nameOf(location), rows})
		}
	}
	return nil
}
