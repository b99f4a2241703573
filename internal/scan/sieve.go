package scan

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/parquetio"
)

// sieve has a row group's other columns decoded only for the rows that match a filter, for as long as those are few.
type sieve struct {
	filter *expr.Expr
	others []int
	// isClogged is set once many rows have matched. From then on all are read at once.
	isClogged atomic.Bool
}

// fewMatches is the share of rows up to which passing over the others is cheaper than decoding them.
const fewMatches = 32

// newSieve returns nil if it would spare nothing.
func (s Scanner) newSieve(columns []int, filter *expr.Expr) *sieve {
	others := slices.DeleteFunc(slices.Clone(columns), func(c int) bool { return slices.Contains(filter.Columns(), c) })
	if len(s.storedAmong(filter.Columns())) == 0 || len(s.storedAmong(others)) == 0 || filter.IsRandom() {
		return nil
	}
	return &sieve{filter: filter, others: others}
}

var errClogged = errors.New("the sieve is of no use")

// readSieved is readGroup for a scan that drops the rows that do not match, and so may as well not get them.
func (s Scanner) readSieved(ctx context.Context, g *fetchedGroup, r Request, live parquetio.Selection, emit func(Piece) error) error {
	v := r.sieve
	if v == nil || v.isClogged.Load() || g.parquet.FetchLimit > 0 || g.chunks.GroupRows(g.group) > math.MaxUint32 {
		return s.readGroup(ctx, g, r.Columns, live, emit)
	}
	matched, positions, err := s.sift(ctx, g, v.filter, live)
	switch {
	case errors.Is(err, errClogged):
		v.isClogged.Store(true)
		return s.readGroup(ctx, g, r.Columns, live, emit)
	case err != nil || len(positions) == 0:
		return err
	}
	done := 0
	return s.readGroup(ctx, g, v.others, parquetio.Listed{Positions: positions}, func(p Piece) error {
		for _, c := range v.filter.Columns() {
			p.Columns[c] = columnar.Slice(matched.Columns[c], done, done+p.Rows)
		}
		done, p.sifted = done+p.Rows, true
		return emit(p)
	})
}

// sift returns the filter's columns for the rows that match, and where those are in their row group.
func (s Scanner) sift(ctx context.Context, g *fetchedGroup, filter *expr.Expr, live parquetio.Selection) (matched columnar.Batch, positions []uint32, err error) {
	var kept []columnar.Batch
	seen, room := 0, int64(columnar.BatchBytes)
	err = s.readGroup(ctx, g, filter.Columns(), live, func(p Piece) error {
		defer func() { p.Recycle() }()
		return s.Env.Pool.Do(func() error {
			matches, err := filter.Matches(p.Batch)
			runs := columnar.RunsWhere(matches, true)
			if seen += p.Rows; err != nil || len(positions)+runs.Rows() > 1+seen/fewMatches { // the plain way reports the error
				return errClogged
			}
			if len(runs) == 0 {
				return nil
			}
			for _, position := range columnar.Pick(p.Positions(-g.firstRows[g.group]), runs) {
				positions = append(positions, uint32(position))
			}
			some, err := columnar.GatherBatch(s.Table.Schema, []columnar.Batch{p.Batch}, runs)
			if kept, room = append(kept, some), room-some.Size(); room < 0 {
				return errClogged
			}
			return err
		})
	})
	if err == nil && len(kept) > 0 {
		matched, err = columnar.Concat(s.Table.Schema, kept)
	}
	return matched, positions, err
}
