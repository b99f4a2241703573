package web

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/inside"
	"github.com/tarn/tarn/internal/parallel"
)

const (
	tablesPerPage = 100
	// summariesWithin keeps one huge table from holding up the list.
	summariesWithin = 2 * time.Second
)

type summary struct {
	Name    string
	Version int64
	Updated time.Time
	// Description is nil if there is a problem, or if time ran out.
	*tarn.Description
	Problem string
}

type indexData struct {
	Paths, Pipelines, Gaps []string
	Tables                 []summary
	Count                  int
	// After is where the next page starts, if there is one.
	After string
}

func (s *Site) index(ctx context.Context, p *page) error {
	found, err := s.discover(ctx)
	if err != nil {
		return err
	}
	d := &indexData{Gaps: found.gaps}
	for _, f := range s.fences {
		d.Paths = append(d.Paths, f.given)
	}
	for _, schema := range s.schemas {
		d.Paths = append(d.Paths, strings.TrimSuffix(schema.String(), "."))
	}
	differs := func(name string) bool {
		return !strings.Contains(strings.ToLower(name), strings.ToLower(p.Query.Get("filter")))
	}
	names := slices.DeleteFunc(found.tables, differs)
	d.Pipelines, d.Count = slices.DeleteFunc(found.pipelines, differs), len(names)
	if names = slices.DeleteFunc(names, func(name string) bool { return name <= p.Query.Get("after") }); len(names) > tablesPerPage {
		names, d.After = names[:tablesPerPage], names[tablesPerPage-1]
	}
	ctx, cancel := context.WithTimeout(ctx, summariesWithin)
	defer cancel()
	p.Data, d.Tables = d, make([]summary, len(names))
	return parallel.NewPool(16).Each(len(names), func(i int) error {
		d.Tables[i].Name = names[i]
		if err := d.Tables[i].fill(ctx, s.lake); err != nil && ctx.Err() == nil {
			d.Tables[i].Problem = err.Error()
		}
		return nil
	})
}

func (s *summary) fill(ctx context.Context, l *lake) error {
	t, err := l.table(ctx, s.Name)
	if err != nil {
		return err
	}
	snapshot, err := t.Latest(ctx)
	if err != nil {
		return err
	}
	return s.describe(ctx, snapshot)
}

func (s *summary) describe(ctx context.Context, snapshot *tarn.Snapshot) (err error) {
	_, log := inside.Snapshot(snapshot)
	s.Version = snapshot.Version()
	if millis, err := log.CommitMillis(ctx); err == nil && millis > 0 { // a checkpoint alone has no time
		s.Updated = time.UnixMilli(millis)
	}
	s.Description, err = snapshot.Describe(ctx)
	return err
}
