package flow

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/sql/engine"
	"github.com/tarn/tarn/internal/sql/spark"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/stream"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/storage"
)

// Graph is a pipeline whose names are resolved. It does one thing at a time, and must be closed.
type Graph struct {
	*Definition
	// Datasets are such that each comes after those that it reads.
	Datasets []*Dataset
	// SourcesWithin, if set, is how long Status waits for those of a dataset.
	SourcesWithin time.Duration
	byName        map[string]*Dataset
	storage       string
	store         storage.Store
	events        *eventLog
	tables        map[string]*stream.Table
	// schema is Schema in full, and listed has the tables that belong in it.
	schema catalog.Name
	listed []*catalog.Table

	// cluster is nil without an engine.
	cluster *spark.Cluster

	mu     sync.Mutex
	engine engine.Engine
}

// Dataset is a table or a view.
type Dataset struct {
	*syntax.Dataset
	Origin
	graph    *Graph
	Flows    []*Flow
	Upstream []*Dataset
	// table and sink are nil for a view.
	table *stream.Table
	sink  *stream.Sink
	// schemas has, by their suffixes, those that its tables will have, as far as that is known.
	schemas map[string]*types.Type
	// incremental is nil for a view that is computed in full, and Reason says why either way.
	incremental *incremental
	Reason      string
	// SQL is what a check would send to Spark. hasGaps says that its events are of a kind that Spark cannot apply.
	SQL     []string
	hasGaps bool
	// logged is the last batch that is known to be in the event log.
	logged     int64
	nextVacuum time.Time
}

// Flow is a query that fills a dataset. A view has one, with no source.
type Flow struct {
	Name string
	Origin
	at    int
	query *syntax.Query
	text  string
	step  Step
	CDC   *syntax.CDC
	// reads has what each name in the query stands for, and views those of them that are views.
	reads map[*syntax.Table]*read
	// streamed is the name of its source.
	streamed *syntax.Table
	Source   stream.Source
	views    []*Dataset
}

var validName = regexp.MustCompile(`^[\pL\d][\pL\d_]*$`)

// GraphOf returns that of a *pipeline.Pipeline. That package sets it as it starts.
var GraphOf func(ctx context.Context, public any) (*Graph, error)

// NewGraph only asks catalogs where their tables are.
func NewGraph(ctx context.Context, d *Definition) (g *Graph, err error) {
	g = &Graph{Definition: d, byName: map[string]*Dataset{}, tables: map[string]*stream.Table{}}
	if d.Storage == "" {
		return nil, errs.New(errs.ErrInvalid, "the pipeline has no storage")
	}
	if g.storage, err = d.resolve(d.Storage); err != nil {
		return nil, err
	}
	root, err := g.open(g.Location(EventsName))
	if err != nil {
		return nil, err
	}
	g.events, g.store = &eventLog{table: root}, d.Options.Store
	if g.store != nil {
		return nil, errs.New(errs.ErrInvalid, "a pipeline has many tables, so it takes a URL and no Store")
	}
	if g.store, err = catalog.OpenStore(g.storage); err != nil {
		return nil, err
	}
	if d.Schema != "" {
		if g.schema, err = d.Catalogs.SchemaName(d.Schema, catalog.Name{}); err != nil {
			return nil, fmt.Errorf("the schema: %w", err)
		}
	}
	if d.Engine != "" {
		if g.cluster, err = spark.Open(d.Engine); err != nil {
			return nil, err
		}
	}
	var declared []*Dataset
	for _, dataset := range d.Datasets {
		if err := g.declare(ctx, dataset); err != nil {
			return nil, err
		}
		declared = append(declared, g.find(dataset.Syntax.Text))
	}
	for _, flow := range d.Flows {
		if err := g.attach(flow); err != nil {
			return nil, err
		}
	}
	if len(declared) == 0 {
		return nil, errs.New(errs.ErrInvalid, "the pipeline declares no dataset")
	}
	slices.SortFunc(declared, func(a, b *Dataset) int { return strings.Compare(a.Text, b.Text) })
	for _, dataset := range declared {
		if err := g.order(ctx, dataset, nil); err != nil {
			return nil, err
		}
	}
	return g, nil
}

// Close stops the engine.
func (g *Graph) Close() {
	if g.engine != nil {
		g.engine.Close()
	}
	if g.cluster != nil {
		g.cluster.Close()
	}
	for _, d := range g.Datasets {
		for _, f := range d.Flows {
			if f.Source != nil {
				f.Source.Close()
			}
		}
	}
}

// Location returns that of a table in the storage.
func (g *Graph) Location(table string) string { return g.storage + "/" + table }

func (g *Graph) find(name string) *Dataset { return g.byName[strings.ToLower(name)] }

func (g *Graph) names() (names []string) {
	for _, d := range g.byName {
		names = append(names, d.Text)
	}
	slices.Sort(names)
	return names
}

func (g *Graph) errUnknown(name string) error {
	return errs.New(errs.ErrNotFound, "unknown dataset %q%s", name, errs.Suggest(name, g.names()))
}

// open returns one handle for each table, so that a reader shares its writer's.
func (g *Graph) open(location string) (*stream.Table, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	key := env.Identity(location)
	if g.tables[key] == nil {
		t, err := tarn.NewTable(location, &g.Options)
		if err != nil {
			return nil, err
		}
		g.tables[key] = stream.NewTable(t)
	}
	return g.tables[key], nil
}

// ownerOf returns the dataset whose table or companion has a name, and the suffix.
func (g *Graph) ownerOf(name string) (*Dataset, string) {
	for _, suffix := range stream.Suffixes {
		if stem, has := strings.CutSuffix(strings.ToLower(name), suffix); has && g.find(stem) != nil && (suffix == "" || g.find(stem).table != nil) {
			return g.find(stem), suffix
		}
	}
	return nil, ""
}
