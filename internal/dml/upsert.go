package dml

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/internal/write"
)

// Upsert describes a merge by key.
type Upsert struct {
	Input
	Key, SequenceBy []string
	DeleteWhen      SQL
	DeleteMissing   bool
	KeepHistory     bool
	Force           bool
}

// upserter is one attempt at an upsert.
type upserter struct {
	*merger
	spec *Upsert
	// set takes the source's columns, and key and sequence are some of the table's.
	set           []*setter
	key, sequence []int
	// deleted, if set, is true of the source's rows that are deletes.
	deleted *expr.Expr
	// differences counts for each column the rows that it has shown to differ.
	differences []atomic.Int64
}

// Validate refuses options that contradict each other.
func (spec *Upsert) Validate() error {
	switch {
	case len(spec.Key) == 0:
		return errs.New(errs.ErrInvalid, "an upsert needs a key")
	case spec.KeepHistory && spec.DeleteMissing && len(spec.SequenceBy) > 0:
		return errs.New(errs.ErrInvalid, "a missing row has no sequence at which its history could end; leave the sequence out, or delete by a condition")
	}
	return nil
}

// Upsert updates the rows whose key is in the input, and inserts the input's other rows.
func (t Table) Upsert(ctx context.Context, spec Upsert) (Result, error) {
	if err := spec.Validate(); err != nil {
		return Result{}, err
	}
	src, err := t.newSource(spec.Rows)
	if err != nil {
		return Result{}, err
	}
	defer src.Close()
	return t.runUntilWon(ctx, spec.Input, func(op *operation) error {
		u := &upserter{merger: &merger{operation: op, source: src}, spec: &spec}
		if err := u.plan(ctx); err != nil {
			return err
		}
		if err := u.run(ctx); err != nil {
			return err
		}
		if src.Rows == 0 && u.result.RowsDeleted+u.result.RowsUpdated > 0 && !spec.Force {
			return errs.New(errs.ErrInvalid, "%w, so this would only delete all %d of the table's", ErrEmptyInput, u.result.RowsDeleted+u.result.RowsUpdated)
		}
		return u.finish(ctx, spec.condition(), spec.clauses())
	})
}

func (u *upserter) plan(ctx context.Context) (err error) {
	if len(u.source.Schema.Fields) == 0 { // an input without rows, such as [], has no columns either
		if err := u.assumeColumns(ctx); err != nil {
			return err
		}
	}
	input := u.source.Schema
	if _, err := input.FindAll(u.spec.Key); err != nil {
		return fmt.Errorf("the key must be in the input: %w", err)
	}
	if _, err := input.FindAll(slices.Concat(u.spec.Key, u.spec.SequenceBy)); err != nil {
		return fmt.Errorf("the sequence must be in the input, and no part of the key: %w", err)
	}
	if err := u.beginUpsert(ctx); err != nil {
		return err
	}
	table := u.txn.Definition.Schema
	u.scope, u.differences = u.newScope(input), make([]atomic.Int64, len(table.Fields))
	if u.set, err = u.scope.setAll(write.Conversion{Zone: u.Env.Zone}); err != nil {
		return err
	}
	inputOnly := *u.scope
	inputOnly.target.Schema = types.StructOf()
	if u.deleted, err = inputOnly.condition(u.spec.DeleteWhen); err != nil {
		return err
	}
	compared, err := table.FindAll(slices.Concat(u.spec.Key, u.spec.SequenceBy))
	if err != nil {
		return err
	}
	if t := table.Select(compared); t.Contains(types.Map) || t.Contains(types.Variant) {
		return errs.New(errs.ErrInvalid, "a key or sequence cannot hold a map or a variant, because those cannot be compared")
	}
	u.key, u.sequence = compared[:len(u.spec.Key)], compared[len(u.spec.Key):]
	for _, c := range u.key {
		settled := u.set[c].value.Then(table.Fields[c].Type, func(a arrow.Array, _ columnar.Validity) (arrow.Array, error) { return u.rules.Settle(c, a) })
		u.on.Keys = append(u.on.Keys, expr.Key{Left: expr.Column(u.scope.schema, c), Right: settled, NullSafe: true})
	}
	return nil
}

// assumeColumns gives an empty input the columns of the table.
func (u *upserter) assumeColumns(ctx context.Context) error {
	if err := u.source.load(ctx); err != nil || u.source.Rows > 0 || u.txn.Read == nil {
		return err
	}
	u.spec.DeleteWhen, u.source.Schema = SQL{}, u.txn.Read.Schema.Bare()
	if u.spec.KeepHistory {
		u.source.Schema = types.StructOf(slices.DeleteFunc(slices.Clone(u.source.Schema.Fields), isHistoryColumn)...)
	}
	return nil
}

// beginUpsert settles the table. A column that it lacks is refused, unless it is there only to mark deletes.
func (u *upserter) beginUpsert(ctx context.Context) error {
	in := u.spec.Input
	in.Rows = columnar.StreamOf(u.source.Schema)
	rows, err := u.declare(in, false)
	if err != nil {
		return err
	}
	schema := rows.Schema
	if when := u.spec.DeleteWhen; when.Text != "" && u.txn.Read != nil && !in.MergeSchema {
		deleted, err := expr.Condition(when.Text, u.source.Schema, expr.Env{Zone: u.Env.Zone, Args: when.Args})
		if err != nil {
			return fmt.Errorf("the condition for deletes, which reads the input: %w", err)
		}
		marks := u.source.Schema.Select(deleted.Columns())
		schema = types.StructOf(slices.DeleteFunc(slices.Clone(schema.Fields), func(f types.Field) bool {
			return marks.Index(f.Name) >= 0 && u.txn.Read.Schema.Index(f.Name) < 0
		})...)
	}
	if schema, err = u.withHistoryColumns(schema); err != nil {
		return err
	}
	if err := u.begin(ctx, in, schema, rewritesFiles); err != nil {
		return err
	}
	if u.spec.KeepHistory {
		if err := u.checkHistoryColumns(); err != nil {
			return err
		}
	}
	_, err = u.rules.Conform(columnar.StreamOf(schema))
	return err
}

func (u *upserter) run(ctx context.Context) (err error) {
	if err := u.source.load(ctx); err != nil {
		return err
	}
	if !u.spec.KeepHistory || len(u.sequence) == 0 {
		if u.ignored, err = u.superseded(ctx); err != nil {
			return err
		}
	}
	if u.spec.KeepHistory {
		return u.extendHistory(ctx)
	}
	if u.deleted != nil {
		u.paired, u.added = []*step{{action: Delete, condition: u.deleted}}, []*step{{action: ignore, condition: u.deleted}}
	}
	u.paired, u.added = append(u.paired, &step{action: Update, set: u.set}), append(u.added, &step{action: Insert, set: u.set})
	if u.spec.DeleteMissing {
		u.missing = []*step{{action: Delete}}
	}
	u.screen, u.screened = u.dropStale, u.givenColumns()
	return u.apply(ctx)
}

// givenColumns returns the table's columns that the input has.
func (u *upserter) givenColumns() []int {
	return slices.DeleteFunc(u.txn.Definition.Schema.All(), func(c int) bool { return u.set[c] == nil })
}

// sourceColumns returns the source's columns behind some of the table's.
func (u *upserter) sourceColumns(columns []int) (source []int) {
	for _, c := range columns {
		source = append(source, u.set[c].columns()...)
	}
	return source
}

// given returns what the source has for some of the table's columns.
func (u *upserter) given(rows rowSet, columns []int) (b columnar.Batch, err error) {
	b = columnar.Batch{Rows: rows.Rows, Columns: make([]arrow.Array, len(columns))}
	for i := 0; err == nil && i < len(columns); i++ {
		b.Columns[i], err = u.valuesOf(columns[i], u.set[columns[i]], rows.Batch)
	}
	return b, err
}

// deletes marks the rows of the source that are deletes.
func (u *upserter) deletes(rows rowSet) ([]bool, error) {
	if u.deleted == nil {
		return make([]bool, rows.Rows), nil
	}
	return u.deleted.Matches(rows.Batch)
}

// condition and clauses describe the upsert as a MERGE.
func (spec *Upsert) condition() string {
	terms := make([]string, len(spec.Key))
	for i, name := range spec.Key {
		terms[i] = fmt.Sprintf("target.%s <=> source.%[1]s", types.QuoteName(name))
	}
	return strings.Join(terms, " AND ")
}

func (spec *Upsert) clauses() Clauses {
	c := Clauses{Matched: []Clause{{Action: Update}}, NotMatched: []Clause{{Action: Insert}}}
	removal := map[bool]Action{false: Delete, true: Update}[spec.KeepHistory]
	if spec.DeleteWhen.Text != "" {
		c.Matched = slices.Insert(c.Matched, 0, Clause{Action: removal, Condition: spec.DeleteWhen})
	}
	if spec.DeleteMissing {
		c.NotMatchedBySource = []Clause{{Action: removal}}
	}
	return c
}
