package flow

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/cdc"
	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/message"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/sql/syntax"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/internal/write"
)

// capture is a flow's AUTO CDC, compiled for the rows of its query.
type capture struct {
	*syntax.CDC
	schema             *types.Type
	columns            []int
	sequence           *expr.Expr
	deletes, truncates *expr.Expr
	ignored            *expr.Expr
	deleteKind         cdc.Kind
	// These are the same as text, or "".
	sequenceSQL, deleteSQL, truncateSQL, ignoreSQL string
	// ties and change are the columns that order a sequence's events and that describe Debezium's, or -1.
	ties, change int
}

// layoutOf sums up what the stored state of AUTO CDC depends on.
func layoutOf(c *syntax.CDC) string {
	if c == nil {
		return "appends"
	}
	names := func(all []syntax.Name) (texts []string) {
		for _, name := range all {
			texts = append(texts, strings.ToLower(name.Text))
		}
		return slices.Sorted(slices.Values(texts))
	}
	return fmt.Sprintf("keys %q, history %t, ignores nulls %t, tracks %q, except %t", names(c.Keys), c.History, c.IgnoreNulls, names(c.Tracked.Names), c.Tracked.Except && c.Tracked.Names != nil)
}

func (f *Flow) choose(c syntax.ColumnChoice, schema *types.Type, all []int) (chosen []int, err error) {
	for _, name := range c.Names {
		i, err := schema.Find(name.Text)
		if chosen = append(chosen, i); err != nil {
			return nil, f.Locate(err, name.At)
		}
	}
	if c.Except || c.Names == nil {
		return slices.DeleteFunc(all, func(i int) bool { return slices.Contains(chosen, i) }), nil
	}
	return chosen, nil
}

func namesCommit(part *syntax.Fragment) bool {
	return mentions(part.Text, "_commit_version", "_commit_timestamp")
}

// takeFeed orders a change feed's own deletes, which have the sequence of the row that they delete, by their commits.
func (f *Flow) takeFeed(c *capture) error {
	if slices.ContainsFunc(c.SequenceBy, namesCommit) || c.DeleteWhen != nil && !mentions(c.DeleteWhen.Text, "_change_type") {
		return nil
	}
	if c.deleteKind, c.ties = cdc.EarlyDelete, c.schema.Index("_commit_version"); c.ties < 0 || c.schema.Fields[c.ties].Type.Kind != types.Long {
		return f.fail(f.at, "a change feed's delete has the sequence of the row that it deletes, so AUTO CDC needs _commit_version too; select it")
	}
	return nil
}

// changeColumnOf returns the one that describes Debezium's events, or -1.
func changeColumnOf(schema *types.Type) int {
	if i := schema.Index(message.ChangeColumn.Name); i >= 0 && schema.Fields[i].Type.Bare().AsNullable().Equal(message.ChangeColumn.Type) {
		return i
	}
	return -1
}

func (f *Flow) newCapture(schema *types.Type, env expr.Env) (c *capture, err error) {
	c = &capture{CDC: f.CDC, schema: schema, deleteKind: cdc.Delete, ties: -1, change: changeColumnOf(schema)}
	isOfFeed := func(i int) bool {
		return i == c.change || types.StructOf(protocol.ChangeColumns...).Index(schema.Fields[i].Name) >= 0
	}
	if c.columns, err = f.choose(c.Columns, schema, slices.DeleteFunc(schema.All(), isOfFeed)); err != nil {
		return nil, err
	}
	if _, err := f.choose(syntax.ColumnChoice{Names: c.Keys}, schema.Select(c.columns), nil); err != nil {
		return nil, err
	}
	if c.Tracked.Names != nil && !c.History {
		return nil, f.fail(c.Tracked.Names[0].At, "TRACK HISTORY goes with STORED AS SCD TYPE 2")
	}
	var parts []string
	for _, part := range c.SequenceBy {
		if c.sequence, err = expr.Compile(part.Text, schema, env); err != nil {
			return nil, f.within(part, err)
		}
		if t := c.sequence.Type(); t.Contains(types.Map) || t.Contains(types.Variant) || !c.sequence.Deterministic() {
			return nil, f.fail(part.At, "a sequence must have an order, and come from the event alone")
		}
		if parts = append(parts, part.Text); namesCommit(part) {
			c.deleteKind = cdc.EarlyDelete
		}
	}
	if c.sequenceSQL = parts[0]; len(parts) > 1 {
		c.sequenceSQL = "struct(" + strings.Join(parts, "\n, ") + "\n)"
		c.sequence, err = expr.Compile(c.sequenceSQL, schema, env)
	}
	condition := func(fragment *syntax.Fragment) (e *expr.Expr, text string) {
		if fragment != nil && err == nil {
			e, err = expr.Condition(fragment.Text, schema, env)
			err, text = f.within(fragment, err), fragment.Text
		}
		return e, text
	}
	c.deletes, c.deleteSQL = condition(c.DeleteWhen)
	c.truncates, c.truncateSQL = condition(c.Truncate)
	if schema.Index("_change_type") >= 0 {
		// A row that the source has lost is never taken for a new value.
		c.ignored, c.ignoreSQL = condition(&syntax.Fragment{Text: "_change_type IN ('update_preimage', 'delete')"})
		c.deletes, c.deleteSQL = condition(&syntax.Fragment{Text: "(" + cmp.Or(c.deleteSQL, "_change_type = 'delete'") + "\n) AND _change_type IS DISTINCT FROM 'update_preimage'"})
		err = cmp.Or(err, f.takeFeed(c))
	}
	return c, f.Locate(err, f.at)
}

// classify returns each row's kind, which are no events at all, and which are no upserts.
func (c *capture) classify(b columnar.Batch) (kinds []cdc.Kind, ignored, exempt []bool, err error) {
	where := func(condition *expr.Expr) (matches []bool) {
		if condition == nil || err != nil {
			return make([]bool, b.Rows)
		}
		matches, err = condition.Matches(b)
		return matches
	}
	deletes, truncates, ignored := where(c.deletes), where(c.truncates), where(c.ignored)
	kinds, exempt = slices.Repeat([]cdc.Kind{cdc.Upsert}, b.Rows), make([]bool, b.Rows)
	if c.change >= 0 {
		kinds = message.Events(b.Columns[c.change], c.schema).Kinds
	}
	for row := 0; row < b.Rows && err == nil; row++ {
		switch {
		case truncates[row]:
			kinds[row], ignored[row] = cdc.Truncate, false
		case deletes[row]:
			kinds[row], ignored[row] = c.deleteKind, false
		}
		exempt[row] = ignored[row] || kinds[row] != cdc.Upsert
	}
	return kinds, ignored, exempt, err
}

// apply hands some rows to the applier.
func (c *capture) apply(a *cdc.Applier, b columnar.Batch, kinds []cdc.Kind, zone *time.Location) error {
	sequence, err := c.sequence.Eval(b)
	if err == nil {
		sequence, err = write.Retype(c.sequence.Type(), a.Sequence, sequence, zone)
	}
	if err != nil {
		return fmt.Errorf("its SEQUENCE BY: %w", err)
	}
	values, err := write.Convert(columnar.StreamOf(c.schema.Select(c.columns), b.Select(c.columns)), a.Values, zone)
	if err != nil {
		return err
	}
	events := cdc.Events{Sequence: sequence, Kinds: kinds}
	if c.ties >= 0 {
		events.Ties = b.Columns[c.ties]
	}
	if c.change >= 0 {
		events.Gaps = message.Events(b.Columns[c.change], a.Values).Gaps
	}
	return values.Each(func(b columnar.Batch) error { return a.Add(b, events) })
}

// specFor returns that of a target whose columns, without those of a history, are known.
func (f *Flow) specFor(values, sequence *types.Type) (s cdc.Spec, err error) {
	s = cdc.Spec{Values: values, Sequence: sequence.Bare().AsNullable(), History: f.CDC.History, IgnoreNulls: f.CDC.IgnoreNulls}
	if s.Keys, err = f.choose(syntax.ColumnChoice{Names: f.CDC.Keys}, values, nil); err != nil {
		return s, err
	}
	s.Tracked, err = f.choose(f.CDC.Tracked, values, values.All())
	return s, cmp.Or(err, f.Locate(s.Check(), f.CDC.Keys[0].At))
}
