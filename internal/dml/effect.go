package dml

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
)

// effect is what a step does to some rows. It can be worked out on any goroutine.
type effect struct {
	action Action
	// ids are the table's rows that go, and before holds them if the change feed wants that.
	ids    []int64
	before columnar.Batch
	after  columnar.Batch
}

// reads returns the columns that the action of a step needs.
func (op *operation) reads(st *step) (columns []int) {
	for c, s := range st.set {
		columns = append(columns, s.columns()...)
		if st.action == Update && s.keepsSome() && (s != nil || !slices.Contains(op.rules.Generated(), c)) {
			columns = append(columns, c)
		}
	}
	if st.action != Insert && op.changes != nil {
		columns = append(columns, op.txn.Definition.Schema.All()...)
	}
	if st.action == Update {
		if id, _ := op.scanner.Table.RowTrackingColumns(); id >= 0 {
			columns = append(columns, id)
		}
		columns = append(columns, op.rules.Identities()...)
	}
	return slices.Compact(slices.Sorted(slices.Values(columns)))
}

// valuesOf returns what a setter makes of a column, as the table would hold it.
func (op *operation) valuesOf(column int, s *setter, rows columnar.Batch) (arrow.Array, error) {
	values, err := s.eval(rows, rows.Columns[column])
	if err != nil {
		return nil, err
	}
	return op.rules.Settle(column, values)
}

// fire works out the effect of a step on rows that have the columns that it reads.
func (op *operation) fire(st *step, rows rowSet) (e effect, err error) {
	table := op.txn.Definition.Schema
	e = effect{action: st.action, ids: rows.ids, before: rows.Select(table.All())}
	if st.action == Delete {
		return e, nil
	}
	e.after = columnar.Batch{Rows: rows.Rows, Columns: make([]arrow.Array, len(table.Fields))}
	for c, f := range table.Fields {
		switch {
		case st.set[c] != nil:
			if e.after.Columns[c], err = op.valuesOf(c, st.set[c], rows.Batch); err != nil {
				return e, err
			}
		case st.action == Insert && !protocol.SuppliesValues(f):
			e.after.Columns[c] = columnar.Nulls(f.Type, rows.Rows)
		case st.action == Update && !slices.Contains(op.rules.Generated(), c):
			e.after.Columns[c] = rows.Columns[c]
		}
	}
	if st.action == Insert {
		return e, nil
	}
	for _, c := range op.rules.Identities() {
		if slices.Contains(columnar.Differing(table.Fields[c].Type, rows.Columns[c], e.after.Columns[c]), true) {
			return e, errs.New(errs.ErrConstraint, "the identity column %q cannot be updated; leave it out", table.Fields[c].Name)
		}
	}
	e.after, err = op.rules.Recheck(e.after)
	if id, _ := op.scanner.Table.RowTrackingColumns(); id >= 0 { // its version becomes that of the new file
		e.after = e.after.With(rows.Columns[id])
	}
	return e, err
}

// fireEach works out the effects of the first step whose condition each row meets.
func (op *operation) fireEach(s *scope, steps []*step, rows rowSet) (effects []effect, err error) {
	tested, _ := s.sides(conditionColumns(steps))
	if err := rows.need(tested); err != nil {
		return nil, err
	}
	chosen, err := rows.choose(steps)
	for i, runs := range chosen {
		if len(runs) == 0 || steps[i].action == ignore {
			continue
		}
		columns := op.reads(steps[i])
		stored, _ := s.sides(columns)
		some, err := rows.only(columns).at(runs)
		if err == nil {
			err = some.need(stored)
		}
		if err != nil {
			return nil, err
		}
		e, err := op.fire(steps[i], some)
		if err != nil {
			return nil, err
		}
		effects = append(effects, e)
	}
	return effects, err
}

// record makes effects part of the change.
func (op *operation) record(effects []effect) error {
	for _, e := range effects {
		if err := op.recordOne(e); err != nil {
			return err
		}
	}
	return nil
}

func (op *operation) recordOne(e effect) (err error) {
	if e.action == Insert {
		if e.after, err = op.rules.Complete(e.after); err != nil {
			return err
		}
		return op.insert(e.after)
	}
	if err := op.txn.CheckRemoval(); err != nil {
		return err
	}
	for _, id := range e.ids {
		op.removed.add(id)
	}
	if e.action == Delete {
		op.result.RowsDeleted += int64(len(e.ids))
		return op.feed(e.before, protocol.Deleted)
	}
	op.result.RowsUpdated += int64(len(e.ids))
	return cmp.Or(op.feed(e.before, protocol.Preimage), op.feed(e.after, protocol.Postimage), op.writer.Write(e.after))
}

func (op *operation) feed(rows columnar.Batch, kind string) error {
	if op.changes == nil {
		return nil
	}
	return op.changes.Write(rows, kind)
}

// insert writes new rows, which are complete.
func (op *operation) insert(rows columnar.Batch) error {
	if op.result.RowsInserted += int64(rows.Rows); op.changes != nil {
		rows.Lease = nil // two writers hold them
	}
	return cmp.Or(op.feed(rows, protocol.Inserted), op.writer.Write(rows))
}
