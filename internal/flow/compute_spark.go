package flow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/cdc"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/sparksql"
	"github.com/tarn/tarn/internal/sql/spark"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/stream"
	"github.com/tarn/tarn/internal/types"
)

// These columns say what becomes of a row. The one for each expectation ends in its number.
const (
	kindColumn    = sparksql.Own + "kind"
	ignoredColumn = sparksql.Own + "ignored"
	brokenColumn  = sparksql.Own + "broken_"
)

// judged is a feed's rows with those columns, and conditions on them.
type judged struct {
	route
	view                 string
	stays, isQuarantined string
}

// computeOnSpark is compute. The changes get views in the place of rows.
func (b *batch) computeOnSpark(ctx context.Context, routes []route, applier *cdc.Applier) error {
	var kept, quarantined []string
	var rows, held int64
	for _, r := range routes {
		j, err := b.judgeOnSpark(ctx, r)
		if err != nil {
			return err
		}
		before := b.event.RowsQuarantined
		stay, err := b.tally(ctx, j, applier)
		if rows, held = rows+stay, held+b.event.RowsQuarantined-before; err == nil {
			err = b.keepBadRows(r.bad)
		}
		if err != nil {
			return err
		}
		if kept = append(kept, b.keptSQL(j, applier)); b.quarantines() {
			quarantined = append(quarantined, b.quarantinedSQL(j))
		}
	}
	if err := b.give(ctx, stream.QuarantineSuffix, quarantined, held); err != nil {
		return err
	}
	if applier == nil {
		return b.give(ctx, "", kept, rows)
	}
	return b.foldOnSpark(ctx, &applier.Spec, kept, rows)
}

// give makes some queries the rows of a change. One without rows is committed from here.
func (b *batch) give(ctx context.Context, suffix string, queries []string, rows int64) error {
	if queries == nil || rows == 0 && !b.spark.Rehearses {
		return nil
	}
	view, err := b.spark.View(ctx, "changes"+suffix, strings.Join(queries, "\nUNION ALL "))
	b.Changes[suffix].Remote, b.Changes[suffix].Rows = &stream.Remote{On: b.spark, View: view}, rows
	return err
}

func (b *batch) holds(condition string, schema *types.Type) string {
	return "(" + b.withClock(condition, schema) + "\n) IS TRUE"
}

func (b *batch) judgeOnSpark(ctx context.Context, r route) (j judged, err error) {
	schema, kind, ignored := r.rows.Schema, fmt.Sprint(cdc.Upsert), "false"
	if c := r.capture; c != nil {
		holds := func(condition string) string { return b.holds(cmp.Or(condition, "false"), schema) }
		kind = fmt.Sprintf("CASE WHEN %s THEN %d WHEN %s THEN %d ELSE %s END", holds(c.truncateSQL), cdc.Truncate, holds(c.deleteSQL), c.deleteKind, kind)
		ignored = fmt.Sprintf("%s = %d AND %s", kindColumn, cdc.Upsert, holds(c.ignoreSQL))
	}
	columns, breaks := []string{"*"}, map[syntax.Violation][]string{}
	for i, e := range b.Expectations {
		columns = append(columns, fmt.Sprintf("%s = %d AND NOT %s AND NOT %s AS %s%d", kindColumn, cdc.Upsert, ignoredColumn, b.holds(e.Condition.Text, schema), brokenColumn, i))
		breaks[e.OnViolation] = append(breaks[e.OnViolation], fmt.Sprint(brokenColumn, i))
	}
	j = judged{route: r, isQuarantined: sparksql.Any(breaks[syntax.Quarantine]...)}
	j.stays = "NOT " + sparksql.Any(slices.Concat([]string{ignoredColumn}, breaks[syntax.DropRow], breaks[syntax.Quarantine])...)
	j.view, err = b.spark.Cache(ctx, "rows", fmt.Sprintf("SELECT %s\nFROM (SELECT *, %s AS %s FROM (SELECT *, %s AS %s FROM %s))",
		sparksql.List(columns), ignored, ignoredColumn, kind, kindColumn, r.view))
	return j, err
}

// targetValues returns the columns that a feed's rows have in the target, and SQL for them.
func (b *batch) targetValues(j judged, applier *cdc.Applier) (*types.Type, []string) {
	to := j.columns
	if applier != nil {
		to = applier.Values
	}
	return to, sparksql.ConvertRow("", j.own(), to)
}

func (b *batch) sequenceSQL(j judged, applier *cdc.Applier) string {
	return sparksql.Convert("("+b.withClock(j.capture.sequenceSQL, j.rows.Schema)+"\n)", j.capture.sequence.Type(), applier.Sequence)
}

// tally counts the outcomes, and returns how many rows stay. If one fails the batch, it goes the usual way here, for the usual error.
func (b *batch) tally(ctx context.Context, j judged, applier *cdc.Applier) (int64, error) {
	var fails, wrong []string
	aggregates := []string{j.stays, j.isQuarantined, ignoredColumn, fmt.Sprintf("%s = %d AND NOT %s", kindColumn, cdc.Upsert, ignoredColumn)}
	for i, e := range b.Expectations {
		if aggregates = append(aggregates, fmt.Sprint(brokenColumn, i)); e.OnViolation == syntax.FailUpdate {
			fails = append(fails, fmt.Sprint(brokenColumn, i))
		}
	}
	to, values := b.targetValues(j, applier)
	var keyless []string
	for i, f := range to.Fields {
		// To compute a value is also to find out whether it converts.
		if c := j.own().Index(f.Name); !f.Nullable || c >= 0 && sparksql.Type(j.own().Fields[c].Type) != sparksql.Type(f.Type) {
			wrong = append(wrong, fmt.Sprintf("length(CAST(%s AS STRING)) %s", values[i], map[bool]string{false: "IS NULL", true: "< 0"}[f.Nullable]))
		}
		if applier != nil && slices.Contains(applier.Keys, i) {
			keyless = append(keyless, values[i]+" IS NULL")
		}
	}
	if applier != nil {
		wrong = append(wrong, b.sequenceSQL(j, applier)+" IS NULL", fmt.Sprintf("%s <> %d AND %s", kindColumn, cdc.Truncate, sparksql.All(keyless...)))
	}
	failing := sparksql.Any(append(fails, fmt.Sprintf("IF(%s, %s, false)", j.stays, sparksql.Any(wrong...)))...)
	aggregates = append(aggregates, failing, "true")
	for i, condition := range aggregates {
		aggregates[i] = "count_if(" + condition + ")"
	}
	counts, err := b.spark.Aggregate(ctx, j.view, aggregates...)
	if err != nil {
		return 0, err
	}
	if counts[len(counts)-2].Int > 0 {
		return 0, b.explainFailure(ctx, j, applier, failing)
	}
	stay, quarantined, ignored, seen, all := counts[0].Int, counts[1].Int, counts[2].Int, counts[3].Int, counts[len(counts)-1].Int
	b.event.RowsQuarantined, b.event.RowsDropped = b.event.RowsQuarantined+quarantined, b.event.RowsDropped+all-stay-quarantined-ignored
	for i := range b.Expectations {
		outcome, failed := &b.event.Expectations[i], counts[4+i].Int
		outcome.Passed, outcome.Failed = outcome.Passed+seen-failed, outcome.Failed+failed
	}
	return stay, nil
}

func (b *batch) explainFailure(ctx context.Context, j judged, applier *cdc.Applier, failing string) error {
	row, _, err := b.spark.First(ctx, fmt.Sprintf("SELECT %s FROM %s WHERE %s LIMIT 1", sparksql.Names(j.rows.Schema.Names()), j.view, failing))
	if err == nil && row.Rows > 0 {
		err = b.pass(j.route, applier, row)
	}
	return cmp.Or(err, errs.New(errs.ErrConstraint, "a row breaks an expectation or NOT NULL"))
}

// flagged adds the column that a change by key has.
func flagged(c *stream.Change, values []string) string {
	if c.Key != nil {
		values = append(values, "false")
	}
	return sparksql.As(values, c.Schema.Names())
}

func (b *batch) keptSQL(j judged, applier *cdc.Applier) string {
	to, values := b.targetValues(j, applier)
	from := " FROM " + j.view + " WHERE " + j.stays
	if applier == nil {
		return "SELECT " + flagged(b.Changes[""], values) + from
	}
	const sequence, tie = sparksql.Own + "sequence", sparksql.Own + "tie"
	ties := sparksql.Null(types.Of(types.Long))
	if c := j.capture.ties; c >= 0 {
		ties = sparksql.Name(j.rows.Schema.Fields[c].Name)
	}
	columns := sparksql.As(append(values, b.sequenceSQL(j, applier), ties, kindColumn), append(to.Names(), sequence, tie, kindColumn))
	return applier.EventsSQL("(SELECT "+columns+from+")", sequence, tie, kindColumn)
}

func (b *batch) quarantinedSQL(j judged) string {
	var broken []string
	for i, e := range b.Expectations {
		broken = append(broken, fmt.Sprintf("IF(%s%d, %s, NULL)", brokenColumn, i, sparksql.Text(e.Text)))
	}
	own, c := j.judge.quarantineSchema(), b.Changes[stream.QuarantineSuffix]
	values := append(sparksql.Fields("", j.rows.Schema.Names()), "array_compact(array("+sparksql.List(broken)+"))")
	return fmt.Sprintf("SELECT %s FROM (SELECT %s FROM %s WHERE %s)", flagged(c, sparksql.ConvertRow("", own, j.held)), sparksql.As(values, own.Names()), j.view, j.isQuarantined)
}

func (b *batch) foldOnSpark(ctx context.Context, spec *cdc.Spec, events []string, rows int64) (err error) {
	if rows == 0 && !b.spark.Rehearses {
		return nil
	}
	f := cdc.Folding{State: "(" + sparksql.Nothing(spec.StateSchema()) + ")", Stored: spec.StateSchema()}
	if s := b.Stored[stream.StateSuffix]; s != nil && !b.Replaces {
		var state spark.View
		if state, err = b.Tables[stream.StateSuffix].ViewOf(ctx, b.spark, s); err == nil {
			err = spec.CheckKey(s.Schema)
		}
		f.State, f.Stored = state.Name, state.Schema
	}
	if err == nil {
		f.Given, err = b.spark.View(ctx, "events", strings.Join(events, "\nUNION ALL "))
	}
	if err == nil && slices.ContainsFunc(b.Flows, func(f *Flow) bool { return f.CDC.Truncate != nil }) {
		var count []types.Value
		count, err = b.spark.Aggregate(ctx, f.Given, spec.CountTruncationsSQL())
		f.Truncates = count[0].Int > 0
	}
	target, state := spec.ChangesSQL(f, stream.DeleteColumn)
	if err == nil && (b.spark.Rehearses || b.ToTarget() != nil) {
		err = b.giveComputed(ctx, "", target)
	}
	if err != nil {
		return err
	}
	return b.giveComputed(ctx, stream.StateSuffix, state)
}

// giveComputed is give for a query that has yet to be computed and counted.
func (b *batch) giveComputed(ctx context.Context, suffix, query string) error {
	view, err := b.spark.Cache(ctx, "changes"+suffix, query)
	if err != nil {
		return err
	}
	count, err := b.spark.Aggregate(ctx, view, "count(*)")
	c := b.Changes[suffix]
	if c.Remote, c.Rows = nil, count[0].Int; c.Rows > 0 || b.spark.Rehearses {
		c.Remote = &stream.Remote{On: b.spark, View: view}
	}
	return err
}
