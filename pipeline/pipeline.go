// Package pipeline runs declarative pipelines of Delta tables, incrementally and exactly once.
//
// [Load] reads one from a folder of SQL, and a [Pipeline] can as well be written out in Go.
package pipeline

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/sql/syntax"
)

// Pipeline is a graph of datasets, declared in SQL, in Go or in both.
type Pipeline struct {
	Name string
	// Storage is the path or URL under which the dataset x is the Delta table x.
	Storage string
	// Schema, like catalog.schema, is where its tables are listed, if anywhere.
	Schema string
	// Config is the file that declares catalogs. The default is $TARN_CONFIG, or tarn.yml in Dir, or the
	// one that the tarn command finds. Only the catalogs of the type folder can be used from Go.
	Config string
	// Dir is where relative paths start. The default is the working directory.
	Dir string
	// Variables are what ${name} stands for in the scripts, Storage and Schema.
	Variables map[string]string
	// DeletionVectors turns those on for every table.
	DeletionVectors bool
	// Engine, like sc://host:15002, is a Spark Connect server that computes and writes the rows. Any run may go without it.
	Engine string
	// Scripts are SQL declarations, by the names of their files.
	Scripts  map[string]string
	Datasets []Dataset
	Flows    []Flow
	// Options apply to each table. They cannot have a Store.
	Options tarn.Options
}

// Kind is that of a dataset.
type Kind uint8

// The kinds.
const (
	// StreamingTable takes each row of its flows' sources once.
	StreamingTable = Kind(syntax.StreamingTable)
	// MaterializedView holds the result of a query.
	MaterializedView = Kind(syntax.MaterializedView)
	// View is a query that others read. It stores nothing.
	View = Kind(syntax.PipelineView)
)

func (k Kind) String() string { return syntax.DatasetKind(k).String() }

// Step is a function that a query's rows pass through, a batch at a time. It is first called with no rows, and
// must return the same columns each time. It may see rows again after a crash, and must then give the same result.
type Step func(context.Context, arrow.RecordBatch) (arrow.RecordBatch, error)

// Dataset declares a table or a view.
type Dataset struct {
	Name string
	Kind Kind
	// Query is SQL, as after AS. A streaming table needs none if it has flows.
	Query string
	Step  Step
	// Columns gives types to some or all of them, in Spark's DDL.
	Columns string
	// Key is a materialized view's PRIMARY KEY.
	Key, PartitionBy []string
	Properties       map[string]string
	Expectations     []Expectation
}

// Action is what becomes of a row that breaks an expectation.
type Action uint8

// The actions. Of those that apply to a row, the last in this order is taken.
const (
	Warn       = Action(syntax.Warn)
	Drop       = Action(syntax.DropRow)
	Quarantine = Action(syntax.Quarantine)
	Fail       = Action(syntax.FailUpdate)
)

// Expectation is a condition on a dataset's rows. One that is NULL is broken.
type Expectation struct {
	Name, Condition string
	OnViolation     Action
}

// Flow adds the rows of a streaming query to a streaming table, or applies them as changes.
type Flow struct {
	Name, Into, Query string
	Step              Step
	CDC               *CDC
}

// CDC is AUTO CDC. Its conditions and its sequence are SQL expressions over the flow's rows.
type CDC struct {
	Keys, SequenceBy         []string
	DeleteWhen, TruncateWhen string
	IgnoreNullUpdates        bool
	// ExceptColumns are not stored.
	ExceptColumns []string
	// SCD2 keeps every version of a row. A change of UntrackedColumns alone starts none.
	SCD2             bool
	UntrackedColumns []string
}
