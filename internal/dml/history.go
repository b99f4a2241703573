package dml

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/scan"
	"github.com/tarn/tarn/internal/spill"
	"github.com/tarn/tarn/internal/types"
)

// A table that keeps history has a row for each version of a key, which holds from its start until before its end.
const (
	startColumn = "__START_AT"
	endColumn   = "__END_AT"
)

// ErrKeepsHistory is within the error for an upsert that would overwrite every version of its keys.
var ErrKeepsHistory = errs.New(errs.ErrSchema, "the table keeps history in "+startColumn+" and "+endColumn)

func isHistoryColumn(f types.Field) bool {
	return strings.EqualFold(f.Name, startColumn) || strings.EqualFold(f.Name, endColumn)
}

// timeType is that of the start and end in a table of this schema.
func (u *upserter) timeType(schema *types.Type) (*types.Type, error) {
	columns, err := schema.FindAll(u.spec.SequenceBy)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the table must hold the sequence: %w", err)
	case len(columns) == 0:
		return types.Of(types.Timestamp), nil
	case len(columns) == 1:
		return schema.Fields[columns[0]].Type.Bare().AsNullable(), nil
	}
	return schema.Select(columns).Bare().AsNullable(), nil
}

// withHistoryColumns returns the schema of the rows that an input makes.
func (u *upserter) withHistoryColumns(input *types.Type) (*types.Type, error) {
	table := types.StructOf()
	if u.txn.Read != nil {
		table = u.txn.Read.Schema
	}
	given := slices.ContainsFunc(u.source.Schema.Fields, isHistoryColumn)
	switch {
	case !u.spec.KeepHistory && !given && table.Index(startColumn) >= 0 && table.Index(endColumn) >= 0:
		return nil, fmt.Errorf("%w, which a plain upsert would overwrite", ErrKeepsHistory)
	case !u.spec.KeepHistory:
		return input, nil
	case given:
		return nil, errs.New(errs.ErrSchema, "the input cannot have %s or %s, because keeping history sets them", startColumn, endColumn)
	}
	merge := func(input *types.Type) *types.Type { return protocol.MergeSchemas(table, input) }
	if u.txn.Read != nil && u.spec.MergeSchema { // the sequence may widen, and the start and end with it
		merge = u.txn.Read.Evolve
	}
	t, err := u.timeType(merge(input))
	if err != nil {
		return nil, err
	}
	return types.StructOf(append(slices.Clone(input.Fields), types.Column(startColumn, t), types.Column(endColumn, t))...), nil
}

// checkHistoryColumns refuses a table, as the upsert leaves it, whose start or end is not of the sequence's type.
func (u *upserter) checkHistoryColumns() error {
	table := u.txn.Definition.Schema
	t, err := u.timeType(table)
	if err != nil {
		return err
	}
	for _, f := range table.Fields {
		if isHistoryColumn(f) && !f.Type.Bare().AsNullable().Equal(t) {
			return errs.New(errs.ErrSchema, "%s is a %s, but this sequence (or the clock, if there is none) gives a %s", f.Name, f.Type, t)
		}
	}
	return nil
}

// The columns of an event. Sorted by the first four, the events of a key are together and in order.
const (
	eventHash = iota
	eventKey
	eventTime
	eventKind
	// eventOrigin is the id of the stored row, or the number of the source's.
	eventOrigin
	// eventSequence is the row's own sequence, and eventRow all its columns.
	eventSequence
	eventRow
)

// The kinds of event. A stored row makes up to three. It was confirmed if the same values
// came again later, which its sequence remembers so that a late row cannot replace them.
const (
	ended int64 = iota
	started
	startedAndConfirmed
	confirmed
	upserted
	removed
)

// historian turns stored rows and the source's into events.
type historian struct {
	*upserter
	schema     *types.Type
	time       *types.Type
	start, end int
	clock      arrow.Array
}

// extendHistory replays the stored versions of the source's keys together with its rows, and stores the difference.
func (u *upserter) extendHistory(ctx context.Context) error {
	table := u.scanner.Table.Schema
	h := &historian{upserter: u, start: table.Index(startColumn), end: table.Index(endColumn)}
	h.time, h.clock = table.Fields[h.start].Type, columnar.Single(types.Of(types.Timestamp), types.IntValue(u.now.UnixMicro()))
	h.schema = types.Tuple(long, table.Select(u.key).Bare(), h.time, long, long, h.time, table.Bare())
	stored, err := h.storedVersions(ctx)
	if err == nil {
		err = u.recordChanges(ctx)
	}
	if err != nil {
		return err
	}
	sorter := spill.NewSorter(h.schema, []int{eventHash, eventKey, eventTime, eventKind}, u.Env.Pool, u.Env.Memory/8, u.Env.TempDir)
	defer sorter.Close()
	if err := drain(eachMarked(ctx, u.operation, stored, table.All(), h.storedEvents), sorter.Add); err != nil {
		return err
	}
	if err := drain(eachSource(ctx, u.merger, append(u.sourceColumns(u.givenColumns()), u.deleted.Columns()...), nil, h.sourceEvents), sorter.Add); err != nil {
		return err
	}
	return newTimeline(h).replay(sorter.Sorted(ctx))
}

// storedVersions returns the rows that may change. Without a sequence nothing comes late, so those are current ones.
func (h *historian) storedVersions(ctx context.Context) (rowMarks, error) {
	current, err := expr.Condition(endColumn+" IS NULL", h.scanner.Table.Schema, expr.Env{})
	if err != nil {
		return nil, err
	}
	if !h.spec.DeleteMissing {
		if len(h.sequence) == 0 {
			h.on.Left = current
		}
		found := &matches{}
		h.allowsMany = true
		err := h.match(ctx, found)
		return found.targets, err
	}
	if err := h.readMatching(ctx, current); err != nil {
		return nil, err
	}
	chosen, err := h.chooseRows(ctx, []*step{{condition: current}}, make(rowMarks, len(h.removed)))
	if err != nil {
		return nil, err
	}
	return chosen[0], nil
}

// events returns an event for each of some rows of the table, at the time of its sequence.
func (h *historian) events(rows columnar.Batch, origins, kinds []int64) (b columnar.Batch, err error) {
	var time arrow.Array
	switch len(h.sequence) {
	case 0:
		time, err = columnar.Repeat(h.time, h.clock, rows.Rows)
	case 1:
		time = rows.Columns[h.sequence[0]]
	default:
		time = rows.Select(h.sequence).Struct(h.time)
	}
	keys, keyType := rows.Select(h.key), h.schema.Fields[eventKey].Type
	return columnar.Batch{Rows: rows.Rows}.With(columnar.Longs(keys.Hashes(keyType, columnar.SQLEqual)), keys.Struct(keyType),
		time, columnar.Longs(kinds), columnar.Longs(origins), time, rows.Struct(h.schema.Fields[eventRow].Type)), err
}

func (h *historian) sourceEvents(rows rowSet) (b columnar.Batch, err error) {
	if _, err := h.sequencesOf(rows); err != nil {
		return b, err
	}
	if b, err = h.given(rows, h.givenColumns()); err != nil {
		return b, err
	}
	table := h.scanner.Table.Schema
	b = b.Spread(h.givenColumns(), len(table.Fields))
	for c, f := range table.Fields {
		if b.Columns[c] == nil {
			b.Columns[c] = columnar.Nulls(f.Type, b.Rows)
		}
	}
	deletes, err := h.deletes(rows)
	if err != nil {
		return b, err
	}
	kinds := make([]int64, b.Rows)
	for row, isDelete := range deletes {
		if kinds[row] = upserted; isDelete {
			kinds[row] = removed
		}
	}
	return h.events(b, rows.ids, kinds)
}

func (h *historian) storedEvents(p scan.Piece, ids []int64) (columnar.Batch, error) {
	all, err := h.events(p.Batch, ids, make([]int64, p.Rows))
	if err != nil {
		return all, err
	}
	// The sources of the result are the same events at their start, at their sequence and at their end.
	sources := []columnar.Batch{all.With(), all, all.With()}
	sources[0].Columns[eventTime], sources[2].Columns[eventTime] = p.Columns[h.start], p.Columns[h.end]
	start, sequence, end := columnar.ViewOf(h.time, p.Columns[h.start]), columnar.ViewOf(h.time, all.Columns[eventTime]), columnar.ViewOf(h.time, p.Columns[h.end])
	var runs columnar.Runs
	var kinds []int64
	for row := range p.Rows {
		beforeEnd := func(time *columnar.View) bool { return !end.Valid.At(row) || time.Compare(row, end, row) < 0 }
		switch {
		case !beforeEnd(start): // it never held
			continue
		case len(h.sequence) > 0 && sequence.Compare(row, start, row) > 0 && beforeEnd(sequence):
			runs, kinds = runs.Add(0, row, 1).Add(1, row, 1), append(kinds, startedAndConfirmed, confirmed)
		default:
			runs, kinds = runs.Add(0, row, 1), append(kinds, started)
		}
		if end.Valid.At(row) {
			runs, kinds = runs.Add(2, row, 1), append(kinds, ended)
		}
	}
	b, err := columnar.GatherBatch(h.schema, sources, runs)
	if err == nil {
		b.Columns[eventKind] = columnar.Longs(kinds)
	}
	return b, err
}
