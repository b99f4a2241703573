//go:build cgo

package duckdb

import (
	"context"
	"strings"
	"sync"
	"time"

	duck "github.com/duckdb/duckdb-go-bindings"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/sql/translate"
	"github.com/tarn/tarn/internal/types"
)

// query is one on a connection of its own.
type query struct {
	db         *database
	ctx        context.Context //nolint:containedctx // DuckDB's callbacks can carry none
	connection duck.Connection
	zone       *time.Location
	parsed     *syntax.Query
	options    translate.Options
	plan       *translate.Plan
	// lent are the keys of its functions and feeds.
	lent []int64

	mu sync.Mutex
	// raised are the errors that callbacks have handed to DuckDB as text, by that text.
	raised map[string]error
}

func (q *query) close() {
	duck.Disconnect(&q.connection)
	for _, key := range q.lent {
		lent.Delete(key)
	}
}

// setZone matters only to DuckDB's own functions.
func (q *query) setZone() error {
	name := q.zone.String()
	if _, err := time.LoadLocation(name); err != nil || name == "" || name == "Local" {
		name = time.Now().In(q.zone).Format("GMT-07:00") // after UTC it would drop the minutes
	}
	return q.run("SET TimeZone = '"+strings.ReplaceAll(name, "'", "''")+"'", types.StructOf(), func(columnar.Batch) error { return nil })
}

func (q *query) prepare(sql string) (statement duck.PreparedStatement, err error) {
	if duck.Prepare(q.connection, sql, &statement) != duck.StateSuccess {
		err = q.explainError(duck.PrepareError(statement))
	}
	return statement, err
}

// watch interrupts the connection once the context ends, again and again, since DuckDB forgets that when it starts a query.
func (q *query) watch() (stop func()) {
	done, stopped := make(chan struct{}), make(chan struct{})
	unwatch := context.AfterFunc(q.ctx, func() {
		defer close(stopped)
		for {
			duck.Interrupt(q.connection)
			select {
			case <-done:
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	})
	return func() {
		if close(done); !unwatch() {
			<-stopped
		}
	}
}

// run emits the first columns of a query, which must have the twins of the schema's types.
func (q *query) run(sql string, schema *types.Type, emit func(columnar.Batch) error) error {
	defer q.watch()()
	statement, err := q.prepare(sql)
	defer duck.DestroyPrepare(&statement)
	if err != nil {
		return err
	}
	var result duck.Result
	defer duck.DestroyResult(&result)
	if duck.ExecutePreparedStreaming(statement, &result) != duck.StateSuccess {
		return q.explainError(duck.ResultError(&result))
	}
	for q.ctx.Err() == nil {
		chunk := duck.FetchChunk(result)
		if chunk.Ptr == nil {
			return q.explainError(duck.ResultError(&result))
		}
		b, err := readChunk(chunk, 0, schema.Parts())
		if duck.DestroyDataChunk(&chunk); err == nil {
			err = emit(b)
		}
		if err != nil {
			return err
		}
	}
	return q.ctx.Err()
}

func (q *query) rows() columnar.Stream {
	schema := q.plan.Schema
	return columnar.Produce(schema, func(emit func(columnar.Batch) error) error {
		for started := false; ; {
			chunks := columnar.Produce(schema, func(emit func(columnar.Batch) error) error { return q.run(q.plan.SQL, schema, emit) })
			var err error
			for parts, partErr := range chunks.Parts(columnar.BatchBytes / 2) {
				var b columnar.Batch
				if err = partErr; err == nil {
					b, err = columnar.Concat(schema, parts)
				}
				if err != nil {
					break
				}
				if started, err = true, emit(b); err != nil {
					return err
				}
			}
			if err == nil || started || !q.options.Narrow || !strings.Contains(err.Error(), "DECIMAL(") {
				return err
			}
			q.options.Narrow = false
			if q.plan, err = translate.Query(q.parsed, q.options); err != nil {
				return err
			}
		}
	})
}

func (q *query) explain() (string, error) {
	lines, text := q.plan.Scans, types.Of(types.String)
	err := q.run("EXPLAIN "+q.plan.SQL, types.Tuple(text, text), func(b columnar.Batch) error {
		for row := range b.Rows {
			lines = append(lines, strings.TrimRight(columnar.TextOf(b.Columns[1]).At(row), "\n"))
		}
		return nil
	})
	return strings.Join(lines, "\n"), err
}

// Describe implements translate.Host.
func (q *query) Describe(sql string) (columns []translate.HostColumn, err error) {
	defer q.watch()()
	statement, err := q.prepare(sql)
	defer duck.DestroyPrepare(&statement)
	for i := duck.IdxT(0); err == nil && i < duck.PreparedStatementColumnCount(statement); i++ {
		c := translate.HostColumn{Name: duck.PreparedStatementColumnName(statement, i)}
		c.Type, c.Native = holderOf(duck.PreparedStatementColumnLogicalType(statement, i))
		columns = append(columns, c)
	}
	return columns, err
}
