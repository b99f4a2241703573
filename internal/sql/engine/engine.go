// Package engine is the seam between statements and whatever runs their queries.
package engine

import (
	"context"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
)

// Engine runs queries, with the meaning that Spark gives them.
type Engine interface {
	// Prepare resolves a query's names and types. The context bounds its running too.
	Prepare(ctx context.Context, q *syntax.Query, catalog Catalog, env expr.Env) (*Prepared, error)
	Close()
}

// Prepared is a query that runs when its rows are read. It must be closed.
type Prepared struct {
	columnar.Stream
	Warnings []string
	// Aggregates are the calls that read many rows: those of aggregates and of window functions.
	Aggregates []*syntax.Call
	// Explain describes how it would run.
	Explain func() (string, error)
	Close   func()
}

// Catalog finds what a statement's names stand for, and gives the same answer each time.
type Catalog interface {
	// View returns nil if there is none of this name.
	View(name string) *syntax.CommonTable
	// Names are those of the views and tables that need no path.
	Names() []string
	// Table takes the script that the name is in, as does Changes.
	Table(name *syntax.Table, script string) (*Table, error)
	Changes(call *syntax.Call, script string) (*Table, error)
}

// Table is rows that can be read any number of times.
type Table struct {
	// Name is its whole name, if it is in a catalog.
	Name   string
	Schema *types.Type
	Plan   func(Request) (*Scan, error)
	// Remote, for an engine that reads the rows itself, returns what stands for them after FROM.
	Remote func(context.Context) (string, error)
}

// Request is what a query wants of a table.
type Request struct {
	// Columns are all that it may read.
	Columns []int
	// Filter, if set, is true of every row that matters. Others may still come.
	Filter *expr.Expr
	// Counted allows rows that are the same in those columns to come as one.
	Counted bool
}

// Scan is how a table meets a request.
type Scan struct {
	// Read streams some of the requested columns. Its batches may be recycled.
	Read func(ctx context.Context, columns []int) columnar.Stream
	// Counted says that there is one more column, after the table's last: how many rows each stands for.
	Counted bool
	// Rows is an estimate.
	Rows int64
	// Files, if set, are local Parquet files that hold just the same rows, with the requested columns as they are.
	Files []string
	// Summary is for EXPLAIN.
	Summary string
}

// Streamed returns a table that is always read whole.
func Streamed(rows columnar.Stream, estimate int64, summary string) *Table {
	read := func(_ context.Context, columns []int) columnar.Stream {
		return rows.Map(rows.Schema.Select(columns), func(b columnar.Batch) (columnar.Batch, error) { return b.Select(columns), nil })
	}
	return &Table{Schema: rows.Schema, Plan: func(Request) (*Scan, error) { return &Scan{Read: read, Rows: estimate, Summary: summary}, nil }}
}
