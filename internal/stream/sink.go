package stream

import (
	"context"
	"slices"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/cdc"
	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/dml"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/txn"
	"github.com/tarn/tarn/internal/types"
)

// The tables that a sink may have beside its own end in these.
const (
	QuarantineSuffix = catalog.QuarantineSuffix
	BadRowsSuffix    = catalog.BadRowsSuffix
	StateSuffix      = catalog.StateSuffix
)

// Suffixes are in the order of a batch's commits. The state is last, so that a batch that is run again finds it as it was.
var Suffixes = []string{"", QuarantineSuffix, BadRowsSuffix, StateSuffix}

// Sink is a table and its companions, each of which takes each batch of a journal once.
type Sink struct {
	// App never changes and batch numbers only grow, so a runner that has stood still can commit nothing old.
	App     string
	Journal *Journal
	// Tables are by their suffixes.
	Tables map[string]*Table
	// Exclusive says that nobody else may change the table's rows.
	Exclusive bool
	// Disposable says that the quarantine may be deleted, since no stream is known to read it.
	Disposable bool
	// vetted has the version of each table up to which nobody has been found to have restored it.
	vetted map[string]Mark
}

// Batch is the work of one record. It must be closed.
type Batch struct {
	*Sink
	*Record
	// Stored has each table as it was, or nil, and Changes what the batch does to it, by its suffix.
	Stored  map[string]*deltalog.Snapshot
	Changes map[string]*Change
	closers []func()
}

// NewBatch returns one without changes.
func NewBatch(s *Sink, r *Record) *Batch {
	return &Batch{Sink: s, Record: r, Stored: map[string]*deltalog.Snapshot{}, Changes: map[string]*Change{}}
}

// OnClose adds something to free.
func (b *Batch) OnClose(free func()) { b.closers = append(b.closers, free) }

// Close drops the changes.
func (b *Batch) Close() {
	for _, free := range slices.Backward(b.closers) {
		free()
	}
	b.closers, b.Changes = nil, map[string]*Change{}
}

// Look reads the tables and then the journal, which so is never behind them.
func (b *Batch) Look(ctx context.Context) (err error) {
	for _, suffix := range Suffixes {
		if t := b.Tables[suffix]; t != nil {
			if b.Stored[suffix], err = t.Current(ctx); err != nil {
				return err
			}
		}
	}
	return b.Journal.Refresh(ctx)
}

// Taken returns the last batch that a table has, or 0.
func (b *Batch) Taken(suffix string) int64 {
	n, _ := txn.Reached(b.Stored[suffix], &protocol.Txn{AppID: b.App})
	return n
}

// Kept returns the columns that a table has and keeps.
func (b *Batch) Kept(suffix string) *types.Type {
	if b.Replaces || b.Stored[suffix] == nil {
		return types.StructOf()
	}
	return b.Stored[suffix].Schema
}

// TakeNumber makes the batch the next, and one above a number if it is the journal's first.
func (b *Batch) TakeNumber(above int64) {
	b.Before, b.Commits, b.Number = map[string]int64{}, map[string]int64{}, above
	if last := b.Journal.Last; last != nil {
		b.Number = last.Number
	}
	for suffix, s := range b.Stored {
		if s != nil {
			b.Before[suffix], b.Commits[suffix], b.Number = b.Taken(suffix), b.Taken(suffix), max(b.Number, b.Taken(suffix))
		}
	}
	b.Number++
}

// Change starts the one of a table. With a key its rows have a last column that marks deletes.
func (b *Batch) Change(suffix string, schema *types.Type, key []string) *Change {
	if schema = schema.Bare().AsNullable(); key != nil {
		schema = withDeleteColumn(schema)
	}
	c := &Change{Spool: newSpool(schema, b.Tables[suffix].DML.Env), Key: key}
	b.Changes[suffix] = c
	b.OnClose(c.Close)
	return c
}

// TableOf returns the rows that a table has and keeps, or nil.
func (b *Batch) TableOf(ctx context.Context, suffix string) (*cdc.Table, error) {
	s := b.Stored[suffix]
	if s == nil || b.Replaces {
		return nil, nil
	}
	files, err := s.Files(ctx)
	return &cdc.Table{Scanner: b.Tables[suffix].Scanner(s), Files: files}, err
}

// ToTarget returns what adds rows to the change of the sink's own table, or nil if that has taken the batch.
func (b *Batch) ToTarget() func(columnar.Batch) error {
	if b.Taken("") >= b.Number {
		return nil
	}
	return b.Changes[""].Add
}

// Decide settles which tables take the batch, and records it. It reports false if another runner has decided on one first.
func (b *Batch) Decide(ctx context.Context) (won bool, err error) {
	redefines := b.Journal.Last == nil || b.Journal.Last.Definition != b.Definition
	for suffix, c := range b.Changes {
		if len(c.Schema.Fields) > 0 && (c.Rows > 0 || redefines || b.Replaces || b.Stored[suffix] == nil) {
			b.Commits[suffix] = b.Number
		}
	}
	return b.Journal.Add(ctx, b.Record)
}

// Commit has each table take its change, unless it has the batch already.
func (b *Batch) Commit(ctx context.Context, warn func(string)) (own dml.Result, _ error) {
	for _, suffix := range Suffixes {
		if c := b.Changes[suffix]; c != nil && (b.Commits[suffix] == b.Number || c.Rows > 0) {
			result, err := b.Tables[suffix].Commit(ctx, c, b.App, b.Number, b.Replaces)
			if err != nil {
				return own, err
			}
			for i := 0; i < len(result.Warnings) && result.Committed; i++ {
				warn(result.Warnings[i])
			}
			if suffix == "" {
				own = result
			}
		}
	}
	return own, nil
}
