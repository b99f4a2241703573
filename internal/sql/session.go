// Package sql runs delta-spark's statements. Each is a call of the library, and the queries within them go to an engine.
package sql

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/input"
	"github.com/tarn/tarn/internal/sql/duckdb"
	"github.com/tarn/tarn/internal/sql/engine"
	"github.com/tarn/tarn/internal/sql/spark"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/txn"
	"github.com/tarn/tarn/internal/types"
)

// Params are the values of a script's markers.
type Params = syntax.Params

// Session holds views, names and settings. It runs one statement at a time, and must be closed.
type Session struct {
	// Files says how those that statements name are read.
	Files input.Settings
	// Catalogs has the names that the session itself does not.
	Catalogs *catalog.Catalogs

	options     tarn.Options
	engine      engine.Engine
	spark       *spark.Session         // nil unless that is the engine
	handles     map[string]*tarn.Table // by absolute path
	views       map[string]*syntax.CommonTable
	viewColumns map[*syntax.CommonTable]*types.Type // as they were when it was made
	names       map[string]string                   // of tables, with their locations
	settings    map[string]bool
	schema      catalog.Name // of USE
}

// NewSession starts no engine until a query needs one. A memory limit is shared equally with it.
func NewSession(options tarn.Options) *Session {
	options.TimeZone = cmp.Or(options.TimeZone, time.UTC)
	return &Session{
		Catalogs: catalog.New(""), options: options, handles: map[string]*tarn.Table{}, names: map[string]string{}, settings: map[string]bool{},
		views: map[string]*syntax.CommonTable{}, viewColumns: map[*syntax.CommonTable]*types.Type{},
	}
}

// Zone returns the time zone, which SET can change.
func (s *Session) Zone() *time.Location { return s.options.TimeZone }

// Close stops the engine.
func (s *Session) Close() {
	if s.engine != nil {
		s.engine.Close()
		s.engine = nil
	}
}

// Result is that of one statement: rows, a change, a message, or nothing.
type Result struct {
	// Rows are computed as they are read, and only until the next statement.
	Rows *columnar.Stream
	// Plan is that of EXPLAIN.
	Plan string
	// Change is what became of Table.
	Change   *tarn.Result
	Table    string
	Message  string
	Warnings []string
	// InCatalog says that Message tells of a change to a catalog, which outlasts the session.
	InCatalog bool
	// Last says that the script has no more statements.
	Last bool
}

// Run yields the result of each statement in turn. It stops at the first error, which is an *Error.
func (s *Session) Run(ctx context.Context, text string, params Params) iter.Seq2[*Result, error] {
	return func(yield func(*Result, error) bool) {
		script, err := syntax.NewScript(text, params)
		if err != nil {
			yield(nil, err)
			return
		}
		for more := true; more && script.Left() > 0; {
			parsed, err := script.Next(s.Zone())
			if err != nil {
				yield(nil, locate(parsed, err))
				return
			}
			more = s.execute(ctx, parsed, func(r *Result, err error) bool {
				if err == nil {
					r.Last = script.Left() == 0
				}
				return yield(r, err) && err == nil
			})
		}
	}
}

// statement is one attempt at one.
type statement struct {
	*Session
	*syntax.Statement
	ctx context.Context //nolint:containedctx // an attempt is one call
	env expr.Env
	// latest holds the one version that it sees of each table, and read those whose rows it reads, by their identities.
	latest   map[*tarn.Table]*tarn.Snapshot
	read     map[string]bool
	named    map[catalog.Name]*catalog.Table
	sources  map[any]*engine.Table
	warnings []string
	closers  []func()
	// repeatable says that the library does not run the change again by itself after a conflict.
	repeatable bool
}

func (s *Session) execute(ctx context.Context, parsed *syntax.Statement, yield func(*Result, error) bool) bool {
	var result *Result
	var failure error
	st := &statement{}
	defer func() { st.close() }()
	err := txn.UntilWon(ctx, func() error {
		st.close()
		st = s.begin(ctx, parsed)
		if failure = ctx.Err(); failure == nil {
			result, failure = st.run(parsed.Body)
		}
		if st.repeatable && errors.Is(failure, errs.ErrConflict) {
			return failure
		}
		return nil
	})
	if err = cmp.Or(err, failure); err != nil {
		return yield(nil, locate(parsed, err))
	}
	if result.Warnings = append(st.warnings, result.Warnings...); result.Rows != nil {
		result.Rows = new(result.Rows.MapError(func(err error) error { return locate(parsed, err) }))
	}
	return yield(result, nil)
}

func (s *Session) begin(ctx context.Context, parsed *syntax.Statement) *statement {
	return &statement{
		Session: s, Statement: parsed, ctx: ctx, env: expr.Env{Zone: s.Zone(), Now: time.Now()},
		latest: map[*tarn.Table]*tarn.Snapshot{}, read: map[string]bool{}, named: map[catalog.Name]*catalog.Table{}, sources: map[any]*engine.Table{},
	}
}

func (st *statement) close() {
	for i := len(st.closers) - 1; i >= 0; i-- {
		st.closers[i]()
	}
}

func (st *statement) run(body any) (*Result, error) {
	if st.spark != nil {
		st.spark.Scratch, st.spark.Warn = nil, func(warning string) { st.warnings = append(st.warnings, warning) }
		if st.spark.SetZone(st.Zone()); sparkTarget(body) != nil {
			return st.changeOnSpark(body)
		}
	}
	switch body := body.(type) {
	case *syntax.Query:
		rows, err := st.query(body)
		return &Result{Rows: &rows}, err
	case *syntax.Create:
		return st.create(body)
	case *syntax.CreateView:
		return st.createView(body)
	case *syntax.Drop:
		return st.drop(body)
	case *syntax.Schema:
		return st.changeSchema(body)
	case *syntax.Use:
		return st.use(body)
	case *syntax.Insert:
		return st.insert(body)
	case *syntax.Edit:
		return st.edit(body)
	case *syntax.Merge:
		return st.merge(body)
	case *syntax.Alter:
		return st.alter(body)
	case *syntax.Optimize:
		return st.optimize(body)
	case *syntax.Vacuum:
		return st.vacuum(body)
	case *syntax.Restore:
		return st.restore(body)
	case *syntax.Convert:
		return st.convert(body)
	case *syntax.Show:
		return st.show(body)
	case *syntax.Explain:
		return st.explain(body)
	}
	return st.set(body.(*syntax.Set))
}

func (st *statement) fail(class error, at int, format string, args ...any) error {
	return expr.Placed(errs.New(class, format, args...), st.Script, at)
}

// prepare hands a query to the engine.
func (st *statement) prepare(q *syntax.Query) (_ *engine.Prepared, err error) {
	if st.engine == nil {
		if st.engine, err = duckdb.Open(duckdb.Options{Threads: st.options.Threads, Memory: st.options.MemoryLimit / 2, TempDir: st.options.TempDir}); err != nil {
			return nil, expr.Placed(err, q.Script, q.At)
		}
	}
	prepared, err := st.engine.Prepare(st.ctx, q, st, st.env)
	if err == nil {
		st.closers, st.warnings = append(st.closers, prepared.Close), slices.Compact(append(st.warnings, prepared.Warnings...))
	}
	return prepared, err
}

func (st *statement) query(q *syntax.Query) (columnar.Stream, error) {
	prepared, err := st.prepare(q)
	if err != nil {
		return columnar.Stream{}, err
	}
	return prepared.Stream, nil
}

// changed concludes a call of the library.
func changed(table *tarn.Table, change *tarn.Result, err error) (*Result, error) {
	return &Result{Table: labelOf(table), Change: change}, err
}
