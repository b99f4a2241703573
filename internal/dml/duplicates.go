package dml

import (
	"cmp"
	"context"
	"slices"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/join"
	"github.com/tarn/tarn/internal/spill"
	"github.com/tarn/tarn/internal/types"
)

// keysOf returns the keys of rows of the source, and their hashes.
func (u *upserter) keysOf(rows rowSet) (columnar.Batch, []uint64, error) {
	keys, err := u.given(rows, u.key)
	if err != nil {
		return keys, nil, err
	}
	return keys, keys.Hashes(rows.schema.Select(u.key), columnar.SQLEqual), nil
}

// sequencesOf returns the sequences of rows of the source, and refuses a row that has none.
func (u *upserter) sequencesOf(rows rowSet) (columnar.Batch, error) {
	b, err := u.given(rows, u.sequence)
	for i := 0; err == nil && i < len(u.sequence); i++ {
		if row := slices.Index(columnar.ValidityOf(b.Columns[i]), false); row >= 0 {
			err = errs.New(errs.ErrConstraint, "row %d of the input (%s) has no place in the sequence, because %s is NULL",
				rows.ids[row]+1, u.describeSource(rows.ids[row], u.sourceColumns(u.key)), types.QuoteName(u.spec.SequenceBy[i]))
		}
	}
	return b, err
}

// repeatedKeys returns a filter that holds every key that several rows of the source have, or nil if there is none.
func (u *upserter) repeatedKeys(ctx context.Context) (repeated join.Filter, err error) {
	seen := join.NewFilter(2*u.source.Rows, u.Env.Memory/16)
	err = drain(eachSource(ctx, u.merger, u.sourceColumns(slices.Concat(u.key, u.sequence)), nil, func(rows rowSet) ([]uint64, error) {
		if _, err := u.sequencesOf(rows); err != nil {
			return nil, err
		}
		_, hashes, err := u.keysOf(rows)
		return hashes, err
	}), func(hashes []uint64) error {
		for _, hash := range hashes {
			if !seen.Add(hash) {
				continue
			}
			if repeated == nil {
				repeated = join.NewFilter(u.source.Rows/4, u.Env.Memory/32)
			}
			repeated.Add(hash)
		}
		return nil
	})
	return repeated, err
}

// The columns of a contender: a row of the source whose key may be repeated. Its content is a hash of the whole row.
const (
	contenderHash = iota
	contenderKey
	contenderSequence
	contenderContent
	contenderNumber
)

// superseded returns the rows of the source that have a newer one with their key.
func (u *upserter) superseded(ctx context.Context) (join.Marks, error) {
	repeated, err := u.repeatedKeys(ctx)
	if err != nil || repeated == nil {
		return nil, err
	}
	table, columns := u.scope.schema, u.sourceColumns(u.key)
	schema := types.Tuple(long, table.Select(u.key).Bare(), types.Tuple(append(table.Select(u.sequence).Parts(), long)...), long, long)
	sorter := spill.NewSorter(schema, []int{contenderHash, contenderKey, contenderSequence}, u.Env.Pool, u.Env.Memory/8, u.Env.TempDir)
	defer sorter.Close()
	if len(u.sequence) > 0 {
		columns = append(u.sourceColumns(u.givenColumns()), u.deleted.Columns()...)
	}
	if err := drain(eachSource(ctx, u.merger, columns, nil, func(rows rowSet) (columnar.Batch, error) { return u.contenders(schema, rows, repeated) }), sorter.Add); err != nil {
		return nil, err
	}
	return u.losers(sorter.Sorted(ctx))
}

func (u *upserter) contenders(schema *types.Type, rows rowSet, repeated join.Filter) (b columnar.Batch, err error) {
	_, hashes, err := u.keysOf(rows)
	if err != nil {
		return b, err
	}
	if rows, err = rows.at(repeated.Among(hashes)); err != nil || rows.Rows == 0 {
		return b, err
	}
	keys, hashes, err := u.keysOf(rows)
	if err != nil {
		return b, err
	}
	sequences, err := u.given(rows, u.sequence)
	if err != nil {
		return b, err
	}
	contents, err := u.contentsOf(rows)
	// The sequence gets a constant last part, since a struct cannot be empty.
	sequences = sequences.With(columnar.Longs(make([]int64, rows.Rows)))
	return columnar.Batch{Rows: rows.Rows}.With(columnar.Longs(hashes), keys.Struct(schema.Fields[contenderKey].Type),
		sequences.Struct(schema.Fields[contenderSequence].Type), columnar.Longs(contents), columnar.Longs(rows.ids)), err
}

// contentsOf returns hashes that tell apart the rows that would do different things. Without a sequence that does not matter.
func (u *upserter) contentsOf(rows rowSet) ([]uint64, error) {
	if len(u.sequence) == 0 {
		return make([]uint64, rows.Rows), nil
	}
	columns := u.sourceColumns(u.givenColumns())
	contents := rows.Select(columns).Hashes(rows.schema.Select(columns), columnar.Identical)
	deletes, err := u.deletes(rows)
	for row, isDelete := range deletes {
		if isDelete {
			contents[row] = 0
		}
	}
	return contents, err
}

// losers returns all but the last contender for each key. It refuses those that leave unclear which is the newest.
func (u *upserter) losers(sorted columnar.Stream) (join.Marks, error) {
	losers := join.NewMarks(u.source.Rows)
	var last columnar.Row
	var tied []int64 // two differing rows at the newest sequence so far
	err := sorted.EachRow(func(row columnar.Row) error {
		previous := last
		if last = row; previous.View == nil || !row.Equal(contenderKey, previous) {
			return u.refuseTie(tied)
		}
		pair := [2]int64{previous.Int(contenderNumber), row.Int(contenderNumber)}
		switch losers.Add(pair[0]); {
		case len(u.sequence) == 0:
			return errs.New(errs.ErrConstraint, "rows %d and %d of the input have %w (%s), so it is unclear which should win",
				pair[0]+1, pair[1]+1, ErrSameKey, u.describeSource(pair[0], u.sourceColumns(u.key)))
		case !row.Equal(contenderSequence, previous):
			tied = nil
		case !row.Equal(contenderContent, previous):
			tied = slices.Clone(pair[:])
		}
		return nil
	})
	return losers, cmp.Or(err, u.refuseTie(tied))
}

// ErrSameKey is within the error for an input that repeats a key and has no sequence.
var ErrSameKey = errs.New(errs.ErrConstraint, "the same key")

func (u *upserter) refuseTie(rows []int64) error {
	if rows == nil {
		return nil
	}
	return errs.New(errs.ErrConstraint, "rows %d and %d of the input differ but have the same key and sequence (%s), so it is unclear which is newer",
		rows[0]+1, rows[1]+1, u.describeSource(rows[0], u.sourceColumns(slices.Concat(u.key, u.sequence))))
}
