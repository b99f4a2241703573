package dml

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/join"
	"github.com/tarn/tarn/internal/spill"
	"github.com/tarn/tarn/internal/types"
)

// Merge describes a MERGE. Its input's rows are the source.
type Merge struct {
	Input
	// TargetNames and SourceNames qualify columns.
	TargetNames, SourceNames []string
	On                       SQL
	Clauses
}

// Clauses are for each kind of row, and the first whose condition is true applies.
type Clauses struct{ Matched, NotMatched, NotMatchedBySource []Clause }

// merger is one attempt at a merge.
type merger struct {
	*operation
	source *source
	scope  *scope
	on     expr.Join
	// The steps are for pairs, for rows of only the source, and for rows of only the table.
	paired, added, missing []*step
	// allowsMany lets a row of the table match several of the source.
	allowsMany bool
	// ignored, if set, holds rows of the source that take no part.
	ignored join.Marks
	// screen, if set, returns the pairs that the steps are to see. It may read any of the columns in screened.
	screen   func(rowSet) (rowSet, error)
	screened []int
}

// Merge changes the table by a source.
func (t Table) Merge(ctx context.Context, spec Merge) (Result, error) {
	src, err := t.newSource(spec.Rows)
	if err != nil {
		return Result{}, err
	}
	defer src.Close()
	return t.runUntilWon(ctx, spec.Input, func(op *operation) error {
		m := &merger{operation: op, source: src}
		if err := m.plan(ctx, &spec); err != nil {
			return err
		}
		if err := src.load(ctx); err != nil {
			return err
		}
		if err := m.apply(ctx); err != nil {
			return err
		}
		return m.finish(ctx, spec.On.Text, spec.Clauses)
	})
}

func (m *merger) plan(ctx context.Context, spec *Merge) (err error) {
	target := expr.Relation{Names: spec.TargetNames, Schema: types.StructOf()}
	switch {
	case len(spec.Matched)+len(spec.NotMatched)+len(spec.NotMatchedBySource) == 0:
		return errs.New(errs.ErrInvalid, "a merge needs at least one WHEN clause")
	case slices.ContainsFunc(spec.SourceNames, target.IsCalled):
		return errs.New(errs.ErrInvalid, "the table and the source have the same alias")
	case m.txn.Read != nil:
		target.Schema = m.txn.Read.Schema
	}
	if err := m.beginEdit(ctx, spec.Input, spec.assignedSchema(target)); err != nil {
		return err
	}
	m.scope = m.newScope(m.source.Schema)
	m.scope.target.Names, m.scope.source.Names, m.scope.evolves = spec.TargetNames, spec.SourceNames, spec.MergeSchema
	m.scope.target.Added = len(m.scope.target.Schema.Fields) - len(target.Schema.Fields)
	on, err := expr.Condition(spec.On.Text, m.scope.schema, m.scope.envFor(spec.On))
	if err != nil {
		return fmt.Errorf("the ON condition: %w", err)
	}
	m.on = on.AsJoin(m.scope.source.First)
	noTarget, noSource := *m.scope, *m.scope
	noTarget.target.Absent, noSource.source.Absent = "no row of the table has matched", "no row of the source has matched"
	if m.paired, err = m.compileAll(*m.scope, spec.Matched, "WHEN MATCHED"); err != nil {
		return err
	}
	if m.added, err = m.compileAll(noTarget, spec.NotMatched, "WHEN NOT MATCHED"); err != nil {
		return err
	}
	m.missing, err = m.compileAll(noSource, spec.NotMatchedBySource, "WHEN NOT MATCHED BY SOURCE")
	m.allowsMany = m.deletesAllPaired() || len(m.paired)+len(m.missing) == 0 // as in Spark
	return err
}

// assignedSchema returns the source's fields that a clause stores under their own names, which are those that the table may gain.
func (spec *Merge) assignedSchema(target expr.Relation) *types.Type {
	source := spec.Rows.Schema.Bare().AsNullable()
	var paths [][]string
	for _, c := range slices.Concat(spec.Matched, spec.NotMatched) {
		if c.All {
			return source
		}
		for _, a := range c.Set {
			if path, err := pathOf(a, target); err == nil { // compiling reports it
				paths = append(paths, path)
			}
		}
	}
	return types.StructOf(fieldsAt(source, paths)...)
}

func fieldsAt(t *types.Type, paths [][]string) (fields []types.Field) {
	for _, f := range t.Fields {
		var within [][]string
		for _, path := range paths {
			if strings.EqualFold(path[0], f.Name) {
				within = append(within, path[1:])
			}
		}
		if slices.ContainsFunc(within, func(path []string) bool { return len(path) == 0 }) {
			fields = append(fields, f)
		} else if parts := fieldsAt(f.Type, within); parts != nil && f.Type.Kind == types.Struct {
			fields = append(fields, types.Column(f.Name, types.StructOf(parts...)))
		}
	}
	return fields
}

func (m *merger) deletesAllPaired() bool {
	return len(m.paired) == 1 && m.paired[0].action == Delete && m.paired[0].condition == nil
}

// apply works out and records all the effects of the steps.
func (m *merger) apply(ctx context.Context) error {
	if len(m.paired)+len(m.missing) > 0 {
		if err := m.recordChanges(ctx); err != nil {
			return err
		}
	}
	found := &matches{}
	if len(m.paired) > 0 && !m.deletesAllPaired() {
		found.pairs = spill.NewPartitioner(pairSchema, m.Env.Pool, m.Env.Memory/16, m.Env.TempDir)
		defer found.pairs.Close()
	}
	err := m.match(ctx, found)
	if err == nil && len(m.missing) > 0 {
		err = m.editRows(ctx, m.missing, found.targets)
	}
	switch {
	case err != nil:
	case found.pairs != nil:
		err = m.applyPaired(ctx, found)
	case m.deletesAllPaired():
		err = m.fireOn(ctx, m.paired[0], found.targets)
	}
	if err != nil || len(m.added) == 0 {
		return err
	}
	if m.removed.count() == 0 {
		m.discardChanges()
	}
	return drain(eachSource(ctx, m, m.columnsOf(m.added), []join.Marks{found.sources, m.ignored}, func(rows rowSet) ([]effect, error) {
		return m.fireEach(m.scope, m.added, rows)
	}), m.record)
}

// columnsOf returns all that some steps may read.
func (m *merger) columnsOf(steps []*step) []int {
	columns := conditionColumns(steps)
	for _, st := range steps {
		columns = append(columns, m.reads(st)...)
	}
	return columns
}

// finish commits a merge, which the history is to show with these parts.
func (m *merger) finish(ctx context.Context, on string, clauses Clauses) error {
	if err := m.closeFiles(ctx); err != nil {
		return err
	}
	r := &m.result
	return m.commit(ctx, "MERGE", map[string]string{
		"predicate": on, "matchedPredicates": describeClauses(clauses.Matched),
		"notMatchedPredicates": describeClauses(clauses.NotMatched), "notMatchedBySourcePredicates": describeClauses(clauses.NotMatchedBySource),
	}, map[string]int64{
		"numSourceRows": m.source.Rows, "numTargetRowsInserted": r.RowsInserted, "numTargetRowsUpdated": r.RowsUpdated,
		"numTargetRowsDeleted": r.RowsDeleted, "numTargetRowsCopied": r.RowsCopied, "numTargetFilesAdded": int64(r.FilesAdded),
		"numTargetFilesRemoved": int64(len(m.txn.Removes) - r.FilesMarked), "numTargetDeletionVectorsAdded": int64(r.FilesMarked),
		"numTargetChangeFilesAdded": int64(len(m.txn.ChangeFiles)), "numTargetBytesAdded": r.BytesWritten,
	})
}

func describeClauses(clauses []Clause) string {
	type entry struct {
		Predicate string `json:"predicate,omitzero"`
		Action    Action `json:"actionType"`
	}
	entries := make([]entry, len(clauses))
	for i, c := range clauses {
		entries[i] = entry{c.Condition.Text, c.Action}
	}
	text, _ := json.Marshal(entries, jsontext.AllowInvalidUTF8(true)) // nothing else in them can fail
	return string(text)
}
