package spark

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarn/tarn/internal/dml"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/sparksql"
	"github.com/tarn/tarn/internal/write"
)

// dropRepeats leaves the source with the newest row of each key or, for a history, with one for each key and sequence.
// It refuses rows that leave unclear which that is.
func (u *upsert) dropRepeats(ctx context.Context) (err error) {
	key := sparksql.Names(u.Key)
	if len(u.SequenceBy) == 0 {
		repeated, err := u.describeFirst(ctx, fmt.Sprintf("SELECT %s FROM %s GROUP BY %[1]s HAVING count(*) > 1", key, u.source))
		if repeated != "" {
			return errs.New(errs.ErrConstraint, "rows of the input have %w (%s), so it is unclear which should win", dml.ErrSameKey, repeated)
		}
		return err
	}
	const content, rank, isTied = sparksql.Own + "content", sparksql.Own + "rank", sparksql.Own + "tied"
	var nulls []string
	for _, name := range u.SequenceBy {
		nulls = append(nulls, sparksql.Name(name)+" IS NULL")
	}
	both, newest := sparksql.Names(slices.Concat(u.Key, u.SequenceBy)), u.sequenceOf("")
	group, lacksSequence := map[bool]string{false: key, true: both}[u.KeepHistory], sparksql.Any(nulls...)
	peers := fmt.Sprintf("OVER (PARTITION BY %s ORDER BY %s DESC RANGE CURRENT ROW)", group, newest)
	if u.source, err = u.Cache(ctx, "newest", fmt.Sprintf(`SELECT * FROM (
  SELECT *, row_number() OVER (PARTITION BY %[1]s ORDER BY %[2]s DESC) AS %[3]s, min(%[4]s) %[5]s <> max(%[4]s) %[5]s AS %[6]s
  FROM (SELECT *, IF(%[7]s, 0, %[8]s) AS %[4]s FROM %[9]s)
) WHERE %[3]s = 1 OR %[10]s`, group, newest, rank, content, peers, isTied, deleteColumn, sparksql.RowHash("", u.columns(u.given.Names())), u.source, lacksSequence)); err != nil {
		return err
	}
	for _, fault := range [][2]string{
		{lacksSequence, "a row of the input (%s) has no place in the sequence, because that is NULL"},
		{isTied, "rows of the input differ but have the same key and sequence (%s), so it is unclear which is newer"},
	} {
		if row, err := u.describeFirst(ctx, fmt.Sprintf("SELECT %s FROM %s WHERE %s", both, u.source, fault[0])); err != nil {
			return err
		} else if row != "" {
			return errs.New(errs.ErrConstraint, fault[1], row)
		}
	}
	return nil
}

// describeFirst returns "" for a query without rows.
func (s *Session) describeFirst(ctx context.Context, query string) (string, error) {
	first, schema, err := s.First(ctx, query+" LIMIT 1")
	if err != nil || first.Rows == 0 {
		return "", err
	}
	return write.DescribeRow(schema, first, schema.All(), 0), nil
}
