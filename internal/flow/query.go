package flow

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/sql/duckdb"
	"github.com/tarn/tarn/internal/sql/engine"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

// queryCatalog gives one run of a flow's query its tables.
type queryCatalog struct {
	graph  *Graph
	tables map[*syntax.Table]*engine.Table
	views  map[*Dataset]*syntax.CommonTable
}

func (g *Graph) newCatalog() *queryCatalog {
	return &queryCatalog{graph: g, tables: map[*syntax.Table]*engine.Table{}, views: map[*Dataset]*syntax.CommonTable{}}
}

func (c *queryCatalog) View(name string) *syntax.CommonTable {
	d := c.graph.find(name)
	if d != nil && d.Kind == syntax.PipelineView && c.views[d] == nil {
		c.views[d] = &syntax.CommonTable{Name: d.Name, Query: d.Query}
	}
	return c.views[d]
}

// Names keeps a table from being taken for a misspelt common table.
func (c *queryCatalog) Names() (names []string) {
	for name := range c.tables {
		names = append(names, name.Text)
	}
	return names
}

func (c *queryCatalog) Table(name *syntax.Table, _ string) (*engine.Table, error) {
	if c.tables[name] == nil {
		return nil, errs.New(errs.ErrUnsupported, "a table cannot be read here")
	}
	return c.tables[name], nil
}

func (*queryCatalog) Changes(*syntax.Call, string) (*engine.Table, error) {
	return nil, errs.New(errs.ErrUnsupported, "a pipeline reads a change feed as a STREAM")
}

func (g *Graph) exprEnv(now time.Time) expr.Env { return expr.Env{Zone: g.Options.TimeZone, Now: now} }

// prepare returns the rows of a flow's query and step.
func (g *Graph) prepare(ctx context.Context, f *Flow, c *queryCatalog, now time.Time) (p *engine.Prepared, err error) {
	if p = rowWise(ctx, f.query, c, g.exprEnv(now)); p == nil {
		var e engine.Engine
		if e, err = g.openEngine(); err == nil {
			p, err = e.Prepare(ctx, f.query, c, g.exprEnv(now))
		}
	}
	if err != nil {
		return nil, f.Locate(err, f.at)
	}
	// Only the engine knows its aggregates, and the checks before a run pass over a flow that has no input yet.
	if w := f.walk(g, p); w.unfit != "" {
		err = f.errUnfit(w.unfit)
	} else if err = p.Schema.CheckNames(); err == nil && f.step != nil {
		p.Stream, err = stepThrough(ctx, p.Stream, f.step, parallel.NewPool(g.Options.Threads))
	}
	if err != nil {
		p.Close()
		return nil, f.Locate(err, f.at)
	}
	return p, nil
}

func (f *Flow) walk(g *Graph, p *engine.Prepared) *walker {
	w := &walker{view: g.viewQuery, aggregates: p.Aggregates}
	w.query(f.query)
	return w
}

// OpenEngine starts a graph's. Tests that make thousands of runs share one instead.
var OpenEngine = duckdb.Open

func (g *Graph) openEngine() (_ engine.Engine, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.engine == nil {
		g.engine, err = OpenEngine(duckdb.Options{Threads: g.Options.Threads, Memory: g.Options.MemoryLimit, TempDir: g.Options.TempDir})
	}
	return g.engine, err
}

// stepThrough learns the step's columns from a batch without rows.
func stepThrough(ctx context.Context, rows columnar.Stream, step Step, pool *parallel.Pool) (columnar.Stream, error) {
	given := rows.Schema.ArrowSchema()
	call := func(b columnar.Batch) (record arrow.RecordBatch, schema *types.Type, err error) {
		defer errs.Recover(&err)
		if record, err = step(ctx, b.Record(given)); err == nil && record == nil {
			err = errs.New(errs.ErrInvalid, "it returned no batch")
		}
		if err == nil {
			schema, err = types.FromArrowSchema(record.Schema())
		}
		if err != nil {
			return nil, nil, fmt.Errorf("its step: %w", err)
		}
		return record, schema.Bare().AsNullable(), nil
	}
	none := columnar.Batch{}
	for _, f := range rows.Schema.Fields {
		none.Columns = append(none.Columns, columnar.Nulls(f.Type, 0))
	}
	_, schema, err := call(none)
	return columnar.Produce(schema, func(emit func(columnar.Batch) error) error {
		return rows.Each(func(b columnar.Batch) error {
			record, returned, err := call(b)
			if err == nil && (!returned.Equal(schema) || !slices.Equal(returned.Names(), schema.Names())) {
				err = errs.New(errs.ErrSchema, "its step returned %s, and %s for a batch without rows", returned, schema)
			}
			if err != nil {
				return err
			}
			return columnar.ImportRecord(schema, record, pool, emit)
		})
	}), err
}
