package dml

import (
	"cmp"
	"slices"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/internal/write"
)

// dropStale drops the pairs whose source row is older than the stored one, or the same.
func (u *upserter) dropStale(rows rowSet) (rowSet, error) {
	keep, err := u.deletes(rows)
	if err != nil {
		return rows, err
	}
	order, err := u.compareSequences(&rows)
	if err != nil {
		return rows, err
	}
	var unsure []int32
	for row, isDelete := range keep {
		// A delete often carries the sequence of the row's last change.
		if keep[row] = order[row] > 0 || order[row] == 0 && isDelete; order[row] == 0 && !isDelete {
			unsure = append(unsure, int32(row))
		}
	}
	differing, err := u.differing(rows, unsure)
	if err != nil {
		return rows, err
	}
	if len(u.sequence) > 0 && len(differing) > 0 {
		return rows, errs.New(errs.ErrConstraint, "a row of the input (%s) differs from the stored one that has the same sequence, so it is unclear which is newer",
			write.DescribeRow(rows.schema, rows.Batch, u.sourceColumns(slices.Concat(u.key, u.sequence)), int(differing[0])))
	}
	for _, row := range differing {
		keep[row] = true
	}
	return rows.at(columnar.RunsWhere(keep, true))
}

// compareSequences orders each source row against the stored one. All are equal if there is no sequence.
func (u *upserter) compareSequences(rows *rowSet) ([]int, error) {
	order := make([]int, rows.Rows)
	if len(u.sequence) == 0 {
		return order, nil
	}
	if err := rows.need(u.sequence); err != nil {
		return nil, err
	}
	given, err := u.given(*rows, u.sequence)
	if err != nil {
		return nil, err
	}
	schema := rows.schema.Select(u.sequence)
	newer, stored := given.View(schema), rows.Select(u.sequence).View(schema)
	for row := range order {
		order[row] = newer.Compare(row, stored, row)
	}
	return order, nil
}

// differing returns those of some pairs that an update would change. It reads one column after
// another, and each only for the rows that have been the same so far.
func (u *upserter) differing(rows rowSet, unsure []int32) (differing []int32, err error) {
	for _, c := range u.likeliestToDiffer() {
		if len(unsure) == 0 {
			break
		}
		some, err := rows.only(append(u.set[c].columns(), c)).at(columnar.RunsAt(unsure))
		if err == nil {
			err = some.need([]int{c})
		}
		if err != nil {
			return nil, err
		}
		values, err := u.valuesOf(c, u.set[c], some.Batch)
		if err != nil {
			return nil, err
		}
		same := unsure[:0]
		for i, differs := range columnar.Differing(u.set[c].typ, some.Columns[c], values) {
			if differs {
				differing = append(differing, unsure[i])
			} else {
				same = append(same, unsure[i])
			}
		}
		u.differences[c].Add(int64(len(unsure) - len(same)))
		unsure = same
	}
	return differing, nil
}

// likeliestToDiffer orders the columns to compare by the differences so far, and then by how cheap they are to read.
func (u *upserter) likeliestToDiffer() []int {
	columns := slices.DeleteFunc(u.givenColumns(), func(c int) bool {
		t := u.set[c].typ
		return slices.Contains(u.key, c) && !t.Contains(types.Float) && !t.Contains(types.Double) // the key 0 matches -0
	})
	rank := map[int]int64{}
	for _, c := range columns {
		if rank[c] = 2 * u.differences[c].Load(); !u.set[c].typ.Kind.IsText() && !u.set[c].typ.Kind.IsNested() {
			rank[c]++
		}
	}
	slices.SortStableFunc(columns, func(a, b int) int { return cmp.Compare(rank[b], rank[a]) })
	return columns
}
