package dml

import (
	"slices"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/scan"
	"github.com/tarn/tarn/internal/types"
)

// rowSet is some rows of a scope. Its columns are nil until they are needed.
type rowSet struct {
	columnar.Batch
	schema *types.Type
	// ids are those of the table's rows.
	ids []int64
	// read is set if they are of one file and in order. Otherwise all the table's columns that will be needed are there.
	read scan.Reader
}

// need reads those of some of the table's columns that are not there yet.
func (r *rowSet) need(columns []int) error {
	missing := slices.DeleteFunc(slices.Clone(columns), func(c int) bool { return r.Columns[c] != nil })
	if len(missing) == 0 || r.Rows == 0 {
		return nil
	}
	positions := make([]uint32, r.Rows)
	for i, id := range r.ids {
		positions[i] = uint32(id)
	}
	stored, err := r.read(missing, positions)
	if err != nil {
		return err
	}
	r.Columns = slices.Clone(r.Columns)
	for _, c := range missing {
		r.Columns[c] = stored.Columns[c]
	}
	return nil
}

// at returns some of the rows, which are in order.
func (r rowSet) at(runs columnar.Runs) (_ rowSet, err error) {
	if runs.Rows() == r.Rows {
		return r, nil
	}
	if r.ids != nil {
		r.ids = columnar.Pick(r.ids, runs)
	}
	r.Batch, err = columnar.GatherBatch(r.schema, []columnar.Batch{r.Batch}, runs)
	return r, err
}

// only returns the rows without their other columns, which makes choosing among them cheap.
func (r rowSet) only(columns []int) rowSet {
	r.Batch = r.Select(columns).Spread(columns, len(r.Columns))
	return r
}

func conditionColumns(steps []*step) (columns []int) {
	for _, st := range steps {
		columns = append(columns, st.condition.Columns()...)
	}
	return columns
}

// choose returns for each step the rows that meet its condition and no earlier one.
func (r rowSet) choose(steps []*step) ([]columnar.Runs, error) {
	chosen, open := make([]columnar.Runs, len(steps)), columnar.Validity(nil).Filled(r.Rows)
	for i, st := range steps {
		runs := columnar.RunsWhere(open, true)
		candidates, err := r.only(st.condition.Columns()).at(runs)
		if err != nil {
			return nil, err
		}
		matches, err := st.condition.Matches(candidates.Batch)
		if err != nil {
			return nil, err
		}
		for _, run := range runs {
			for _, match := range columnar.RunsWhere(matches[:run.Count], true) {
				chosen[i] = chosen[i].Add(0, int(run.Start+match.Start), int(match.Count))
				clear(open[run.Start+match.Start:][:match.Count])
			}
			matches = matches[run.Count:]
		}
	}
	return chosen, nil
}
