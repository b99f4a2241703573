package tarn

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/dml"
	"github.com/tarn/tarn/internal/errs"
)

// MergeBuilder is a MERGE statement being put together. It is not safe for concurrent use, and runs once.
//
// Conditions and assignments are Spark SQL, in which t or target names the table, and s or source the
// given rows. Each takes the values of its own ? markers, and an empty condition is always
// true. Of the clauses of one kind, the first whose condition is true applies, so only the last may have none.
type MergeBuilder struct {
	table   *Table
	source  array.RecordReader
	spec    dml.Merge
	options MergeOptions
}

// MergeOptions control a merge.
type MergeOptions struct {
	// TargetAlias and SourceAlias replace the usual names of the two sides.
	TargetAlias, SourceAlias string
	// MergeSchema adds the source's columns and fields that a clause stores and the table lacks.
	// It also lets the source lack some, which an update of all columns leaves as they are.
	MergeSchema bool
	// These mean what they do in [WriteOptions].
	Txn    *Txn
	DryRun bool
}

// Merge starts a MERGE of some rows into the table, which must exist. Any condition may pair
// them, but one without an = or <=> between the two sides compares every row with every other.
func (t *Table) Merge(source array.RecordReader, on string, args ...any) *MergeBuilder {
	return &MergeBuilder{table: t, source: source, spec: dml.Merge{On: dml.SQL{Text: on, Args: args}}}
}

func (m *MergeBuilder) add(clauses *[]dml.Clause, c dml.Clause) *MergeBuilder {
	*clauses = append(*clauses, c)
	return m
}

// WhenMatchedUpdate sets some columns of a row that has a match.
func (m *MergeBuilder) WhenMatchedUpdate(condition string, set []Assignment, args ...any) *MergeBuilder {
	return m.add(&m.spec.Matched, clause(dml.Update, condition, set, args))
}

// WhenMatchedUpdateAll is UPDATE SET *: each column takes the value of the source's column of the same name.
// A number or time that its column cannot hold exactly is an error.
func (m *MergeBuilder) WhenMatchedUpdateAll(condition string, args ...any) *MergeBuilder {
	return m.add(&m.spec.Matched, dml.Clause{Action: dml.Update, Condition: dml.SQL{Text: condition, Args: args}, All: true})
}

// WhenMatchedDelete deletes a row that has a match.
func (m *MergeBuilder) WhenMatchedDelete(condition string, args ...any) *MergeBuilder {
	return m.add(&m.spec.Matched, clause(dml.Delete, condition, nil, args))
}

// WhenNotMatchedInsert inserts a row for a source row that has no match. Columns that are not set get their default or generated value, or NULL.
func (m *MergeBuilder) WhenNotMatchedInsert(condition string, set []Assignment, args ...any) *MergeBuilder {
	return m.add(&m.spec.NotMatched, clause(dml.Insert, condition, set, args))
}

// WhenNotMatchedInsertAll is INSERT *, with the columns of [MergeBuilder.WhenMatchedUpdateAll].
func (m *MergeBuilder) WhenNotMatchedInsertAll(condition string, args ...any) *MergeBuilder {
	return m.add(&m.spec.NotMatched, dml.Clause{Action: dml.Insert, Condition: dml.SQL{Text: condition, Args: args}, All: true})
}

// WhenNotMatchedBySourceUpdate sets some columns of a row of the table that has no match.
func (m *MergeBuilder) WhenNotMatchedBySourceUpdate(condition string, set []Assignment, args ...any) *MergeBuilder {
	return m.add(&m.spec.NotMatchedBySource, clause(dml.Update, condition, set, args))
}

// WhenNotMatchedBySourceDelete deletes a row of the table that has no match.
func (m *MergeBuilder) WhenNotMatchedBySourceDelete(condition string, args ...any) *MergeBuilder {
	return m.add(&m.spec.NotMatchedBySource, clause(dml.Delete, condition, nil, args))
}

// With sets the options.
func (m *MergeBuilder) With(options *MergeOptions) *MergeBuilder {
	m.options = *orDefault(options)
	return m
}

// Run merges in one commit, reading the source once and leaving its release to the caller.
//
// Several source rows that match one row of the table fail with [ErrConstraint], whatever the clauses'
// conditions, unless the merge only inserts or its one WHEN MATCHED clause always deletes.
//
// Files that cannot hold a match are not read. If the table has the property delta.enableDeletionVectors,
// changed rows are marked in their files; otherwise those files are rewritten. If another writer
// changes what the merge has read, it starts again by itself, and fails with [ErrConflict] only after many tries.
func (m *MergeBuilder) Run(ctx context.Context) (*Result, error) {
	t, o, spec, source := m.table, m.options, m.spec, m.source
	if m.source = nil; source == nil {
		return nil, t.fail("merge", errs.New(errs.ErrInvalid, "the merge has no source, or has read it already"))
	}
	rows, err := columnar.FromReader(source, t.dml.Env.Pool)
	if err != nil {
		return nil, t.fail("merge", err)
	}
	spec.Input = dml.Input{Rows: rows, MergeSchema: o.MergeSchema, Once: o.Txn.action(), DryRun: o.DryRun}
	spec.TargetNames, spec.SourceNames = aliases(o.TargetAlias, o.SourceAlias, "t", "target"), aliases(o.SourceAlias, o.TargetAlias, "s", "source")
	result, err := t.dml.Merge(ctx, spec)
	return t.result("merge", result, err)
}

// aliases returns the chosen name or else the usual ones, less that of the other side.
func aliases(chosen, other string, usual ...string) []string {
	if chosen != "" {
		return []string{chosen}
	}
	return slices.DeleteFunc(usual, func(name string) bool { return strings.EqualFold(name, other) })
}
