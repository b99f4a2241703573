package spark

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/dml"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/sparksql"
	"github.com/tarn/tarn/internal/txn"
	"github.com/tarn/tarn/internal/types"
)

// deleteColumn is true of the source's rows that delete their key, and storedColumn of a table's rows in an outer join.
const deleteColumn, storedColumn = sparksql.Own + "delete", sparksql.Own + "stored"

// upsert is dml's, as a MERGE of the source s into the table t.
type upsert struct {
	*Session
	dml.Upsert
	table dml.Table
	// read is the table as it is, or nil, and schema is what it is to have.
	read   *deltalog.Snapshot
	schema *types.Type
	// partitionBy has the positions of its partition columns.
	partitionBy []int
	// isDefined says that it will have that by the time of the statement that is being written.
	isDefined bool
	// given has the source's own types for those of the table's columns that it has, by their names in the table.
	given  *types.Type
	source string
	rows   int64
	// bounds hold of every row of the table that has one of the source's keys.
	bounds []string
	// clock is the time of a history without a sequence.
	clock string
}

// merging is a MERGE, and a query that counts what it would do.
type merging struct {
	source, on string
	clauses    []string
	// The counts are of the rows that it inserts, updates and deletes.
	countFrom string
	counts    []string
}

// Upsert does what dml's does with the rows of a view. If the table is new or its definition changes, that is a commit of its own, after all checks.
func (s *Session) Upsert(ctx context.Context, t dml.Table, spec dml.Upsert, rows View) (result dml.Result, err error) {
	u := &upsert{Session: s, Upsert: spec, table: WithoutHooks(t)}
	if u.read, err = Current(ctx, t); err == nil {
		err = spec.Validate()
	}
	if outcome, skipped := txn.Skipped(u.read, spec.Once); skipped || err != nil {
		return dml.Result{Outcome: outcome}, err
	}
	if len(rows.Schema.Fields) == 0 && u.read != nil { // an input without rows, such as [], has no columns either
		u.DeleteWhen, rows.Schema = dml.SQL{}, types.StructOf(slices.DeleteFunc(slices.Clone(u.read.Schema.Bare().Fields), u.isHistoryColumn)...)
		rows.Name = "(" + sparksql.Nothing(rows.Schema) + ")"
	}
	u.Rows = columnar.StreamOf(rows.Schema)
	m, result, err := u.plan(ctx, rows)
	switch changes := result.RowsUpdated + result.RowsDeleted; {
	case err != nil:
		return dml.Result{}, err
	case u.rows == 0 && changes > 0 && !u.Force:
		return dml.Result{}, errs.New(errs.ErrInvalid, "%w, so this would only delete all %d of the table's", dml.ErrEmptyInput, changes)
	case u.DryRun:
		return result, nil
	case result.RowsInserted+changes == 0:
		return u.define(ctx, u.Once, false)
	}
	defined, err := u.define(ctx, nil, false)
	if err == nil {
		result, err = u.commit(ctx, t, u.Once, m)
	}
	result.Warnings = append(defined.Warnings, result.Warnings...)
	return result, err
}

// Apply commits rows whose keys are distinct, each of which replaces the table's or, if a column is true, deletes it. The table must have their other columns.
func (s *Session) Apply(ctx context.Context, t dml.Table, d *protocol.Definition, rows View, key []string, deletes string, once *protocol.Txn) (dml.Result, error) {
	u := &upsert{Session: s, Upsert: dml.Upsert{Key: key, DeleteWhen: dml.SQL{Text: sparksql.Name(deletes)}}, table: t, schema: d.Schema, partitionBy: d.PartitionColumns}
	err := u.takeSource(ctx, rows)
	if err == nil {
		err = u.measure(ctx)
	}
	if err != nil {
		return dml.Result{}, err
	}
	return u.commit(ctx, t, once, u.latest())
}

func (u *upsert) commit(ctx context.Context, t dml.Table, once *protocol.Txn, m merging) (dml.Result, error) {
	if u.schema.HasChars() { // Delta's MERGE fails on a table that Spark pads as it reads, so the statement does that
		const padding = "spark.sql.readSideCharPadding"
		defer u.Set(padding, u.settings[padding])
		u.Set(padding, "false")
	}
	return u.Commit(ctx, t, once, m.statement(t))
}

// sameKey joins the table t to a relation or a struct.
func (u *upsert) sameKey(other string) string {
	var terms []string
	key := u.columns(u.Key)
	for i, value := range sparksql.Fields("t", u.Key) {
		if key.Fields[i].Type.HasChars() {
			value = sparksql.StoreRow("t", key, key)[i]
		}
		terms = append(terms, value+" <=> "+sparksql.Field(other, u.Key[i]))
	}
	return strings.Join(terms, " AND ")
}

// define is the upsert without rows, which makes all the checks of columns and commits any change of definition.
func (u *upsert) define(ctx context.Context, once *protocol.Txn, dryRun bool) (dml.Result, error) {
	spec := u.Upsert
	spec.Once, spec.DryRun, spec.DeleteMissing = once, dryRun, false
	return u.table.Upsert(ctx, spec)
}

func (u *upsert) plan(ctx context.Context, rows View) (m merging, result dml.Result, err error) {
	if result, err = u.define(ctx, nil, true); err != nil {
		return m, result, err
	}
	if u.schema, u.partitionBy = result.Definition.Schema, result.Definition.PartitionColumns; u.read != nil || !u.DryRun {
		err = u.See(ctx, u.table.Env, u.read)
	}
	for _, step := range []func(context.Context) error{func(ctx context.Context) error { return u.takeSource(ctx, rows) }, u.dropRepeats, u.measure} {
		if err = cmp.Or(err, ctx.Err()); err == nil {
			err = step(ctx)
		}
	}
	if err != nil {
		return m, result, err
	}
	build := u.latest
	if u.KeepHistory {
		build = u.history
	}
	m = build()
	counts, err := u.Aggregate(ctx, m.countFrom, m.counts...)
	result.RowsInserted, result.RowsUpdated, result.RowsDeleted = counts[0].Int, counts[1].Int, counts[2].Int
	u.isDefined = true
	return build(), result, err
}

func (m merging) statement(t dml.Table) string {
	return fmt.Sprintf("MERGE INTO %s t USING %s s ON %s\nWHEN %s", NameOf(t.Env), m.source, m.on, strings.Join(m.clauses, "\nWHEN "))
}

// takeSource gives it the table's names and types, and its values the form in which the table would hold them.
func (u *upsert) takeSource(ctx context.Context, rows View) (err error) {
	u.given = types.StructOf()
	for _, f := range u.schema.Fields {
		if i := rows.Schema.Index(f.Name); i >= 0 && !u.isHistoryColumn(f) {
			u.given.Fields = append(u.given.Fields, types.Column(f.Name, rows.Schema.Fields[i].Type))
		}
	}
	stored := u.columns(u.given.Names())
	u.Key, u.SequenceBy = u.columns(u.Key).Names(), u.columns(u.SequenceBy).Names()
	values := sparksql.StoreRow("", rows.Schema, stored)
	for i, f := range stored.Fields {
		if f.Type.Kind.IsText() && slices.Contains(u.partitionBy, u.schema.Index(f.Name)) {
			values[i] = fmt.Sprintf("IF(length(%s) = 0, NULL, %[1]s)", values[i])
		}
	}
	u.source, err = u.View(ctx, "given", fmt.Sprintf("SELECT %s, (%s\n) IS TRUE AS %s FROM %s source",
		sparksql.As(values, stored.Names()), cmp.Or(u.DeleteWhen.Text, "false"), deleteColumn, rows.Name))
	return err
}

// columns returns some that the table is known to have.
func (u *upsert) columns(names []string) *types.Type {
	positions, _ := u.schema.FindAll(names)
	return u.schema.Select(positions)
}

// measure counts the source, and finds bounds by which Spark skips the table's files.
func (u *upsert) measure(ctx context.Context) error {
	bounded := slices.DeleteFunc(slices.Clone(u.columns(u.Key).Fields), func(f types.Field) bool {
		k := f.Type.Kind
		return u.DeleteMissing || f.Type.Padded || !k.IsInteger() && k != types.String && k != types.Date && k != types.Timestamp
	})
	aggregates := []string{"count(*)"}
	for _, f := range bounded {
		name := sparksql.Name(f.Name)
		aggregates = append(aggregates, "count("+name+")", "min("+name+")", "max("+name+")")
	}
	values, err := u.Aggregate(ctx, u.source, aggregates...)
	u.rows = values[0].Int
	for i, f := range bounded {
		if own := values[1+3*i:]; own[0].Int == u.rows && u.rows > 0 {
			u.bounds = append(u.bounds, fmt.Sprintf("%s >= %s AND %[1]s <= %[3]s", sparksql.Field("t", f.Name), sparksql.Value(own[1], f.Type), sparksql.Value(own[2], f.Type)))
		}
	}
	return err
}
