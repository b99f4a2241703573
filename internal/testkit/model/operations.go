package model

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/testkit"
)

func unqualified(sql string) string { return strings.NewReplacer("t.", "", "s.", "").Replace(sql) }

func write(r testkit.Random, rows, source []Row, partitioned bool) (s Step) {
	o, replaced := tarn.WriteOptions{Mode: tarn.Overwrite, Force: true}, always
	switch n := r.IntN(8); {
	case n == 0:
		s.SQL = "INSERT OVERWRITE $T "
	case n == 1:
		replaced = testkit.Pick(r, ofTarget...)
		o.ReplaceWhere, source = unqualified(replaced.sql), slices.DeleteFunc(source, func(row Row) bool { return !replaced.holds(row, row) })
		s.SQL = "DELETE FROM $T WHERE " + o.ReplaceWhere + "; INSERT INTO $T " // Spark's SQL replaces by few conditions
	case n == 2 && partitioned:
		where := "false"
		for _, row := range source {
			where += " OR p <=> " + row.cells()[p]
		}
		replaced.holds = func(t, _ Row) bool { return slices.ContainsFunc(source, func(row Row) bool { return row[p] == t[p] }) }
		o.DynamicPartitions, s.SQL = true, "DELETE FROM $T WHERE "+where+"; INSERT INTO $T "
	default:
		o.Mode, replaced.holds, s.SQL = tarn.Append, func(_, _ Row) bool { return false }, "INSERT INTO $T "
	}
	for _, row := range rows {
		s.apply([]clause{{when: replaced, deletes: true}}, row, row)
	}
	s.insert(source...)
	s.SQL += query(source)
	s.Run = func(ctx context.Context, t *tarn.Table) (*tarn.Result, error) {
		return t.Write(ctx, reader(source), &o)
	}
	return s
}

func edit(r testkit.Random, rows []Row) (s Step) {
	c := someClauses(r, 1, ofTarget, fromTarget, true, false)[0]
	for _, row := range rows {
		s.apply([]clause{c}, row, row)
	}
	where := cmp.Or(unqualified(c.when.sql), "true")
	if s.SQL = "UPDATE $T SET " + unqualified(c.setSQL()) + " WHERE " + where; c.deletes {
		s.SQL = "DELETE FROM $T WHERE " + where
	}
	s.Run = func(ctx context.Context, t *tarn.Table) (*tarn.Result, error) {
		if c.deletes {
			return t.Delete(ctx, where, nil)
		}
		var set []tarn.Assignment
		for _, a := range c.set {
			set = append(set, tarn.Set(names[a.column], unqualified(a.sql)))
		}
		return t.Update(ctx, set, &tarn.UpdateOptions{Where: unqualified(c.when.sql)})
	}
	return s
}

// statement is a MERGE.
type statement struct {
	on                     condition
	paired, added, missing []clause
}

func (m statement) step(rows, source []Row) (s Step) {
	allowsMany := len(m.paired)+len(m.missing) == 0 || len(m.paired) == 1 && m.paired[0].deletes && m.paired[0].when.sql == ""
	for _, row := range rows {
		matches := slices.DeleteFunc(slices.Clone(source), func(given Row) bool { return !m.on.holds(row, given) })
		if s.Refused = s.Refused || len(matches) > 1 && !allowsMany; len(matches) > 0 {
			s.apply(m.paired, row, matches[0])
		} else {
			s.apply(m.missing, row, row)
		}
	}
	for _, given := range source {
		i := slices.IndexFunc(m.added, func(c clause) bool { return c.when.holds(given, given) })
		if i >= 0 && !slices.ContainsFunc(rows, func(row Row) bool { return m.on.holds(row, given) }) {
			s.insert(m.added[i].result(Row{null, null, null, null}, given))
		}
	}
	s.SQL = "MERGE INTO $T t USING (" + query(source) + ") s ON " + m.on.sql
	for i, clauses := range [][]clause{m.paired, m.added, m.missing} {
		for _, c := range clauses {
			s.SQL += c.sql([]string{"MATCHED", "NOT MATCHED", "NOT MATCHED BY SOURCE"}[i])
		}
	}
	return s
}

func merge(r testkit.Random, rows, source []Row) Step {
	anyCondition := slices.Concat(ofTarget, ofSource, ofBoth)
	m := statement{on: testkit.Pick(r, joins...)}
	if r.IntN(3) == 0 {
		m.on = m.on.and(testkit.Pick(r, anyCondition...))
	}
	for len(m.paired)+len(m.added)+len(m.missing) == 0 {
		m.paired = someClauses(r, r.IntN(4), anyCondition, slices.Concat(fromTarget, fromSource), true, true)
		m.added = someClauses(r, r.IntN(3), ofSource, fromSource, false, true)
		m.missing = someClauses(r, testkit.Pick(r, 0, 0, 1, 2), ofTarget, fromTarget, true, false)
	}
	s := m.step(rows, source)
	s.Run = func(ctx context.Context, t *tarn.Table) (*tarn.Result, error) {
		return m.build(t.Merge(reader(source), m.on.sql)).Run(ctx)
	}
	return s
}

func (m statement) build(b *tarn.MergeBuilder) *tarn.MergeBuilder {
	for _, c := range m.paired {
		switch {
		case c.deletes:
			b.WhenMatchedDelete(c.when.sql)
		case c.set == nil:
			b.WhenMatchedUpdateAll(c.when.sql)
		default:
			b.WhenMatchedUpdate(c.when.sql, c.assignments())
		}
	}
	for _, c := range m.added {
		if c.set == nil {
			b.WhenNotMatchedInsertAll(c.when.sql)
		} else {
			b.WhenNotMatchedInsert(c.when.sql, c.assignments())
		}
	}
	for _, c := range m.missing {
		if c.deletes {
			b.WhenNotMatchedBySourceDelete(c.when.sql)
		} else {
			b.WhenNotMatchedBySourceUpdate(c.when.sql, c.assignments())
		}
	}
	return b
}

// upsert is a MERGE of the newest row of each key. If it is refused it has no SQL.
func upsert(r testkit.Random, rows, source []Row) Step {
	o, isDelete := tarn.UpsertOptions{DeleteMissing: r.IntN(5) == 0, Force: true}, condition{"false", func(_, _ Row) bool { return false }}
	if r.IntN(2) == 0 {
		isDelete, o.DeleteWhen = ofSource[0], unqualified(ofSource[0].sql)
	}
	newer := condition{"true", always.holds}
	if r.IntN(2) == 0 {
		o.SequenceBy, newer = []string{"q"}, condition{"t.q IS NULL OR s.q >= t.q", func(t, s Row) bool { return s[q] >= t[q] }}
	}
	var newest []Row
	unclear := false
	for i, row := range source {
		wins := true
		for j, rival := range source {
			if isBest := !slices.ContainsFunc(source, func(other Row) bool { return other[k] == row[k] && other[q] > row[q] }); j != i && rival[k] == row[k] {
				alike := rival == row || isDelete.holds(row, row) && isDelete.holds(rival, rival)
				unclear = unclear || o.SequenceBy == nil || isBest && rival[q] == row[q] && !alike
				wins = wins && isBest && (rival[q] < row[q] || j < i)
			}
		}
		if wins {
			newest = append(newest, row)
			tied := func(old Row) bool {
				return old[k] == row[k] && old[q] == row[q] && old != row && !isDelete.holds(row, row)
			}
			unclear = unclear || o.SequenceBy != nil && slices.ContainsFunc(rows, tied)
		}
	}
	differs := condition{"NOT (t.p <=> s.p AND t.v <=> s.v AND t.q <=> s.q)", func(t, s Row) bool { return t != s }}
	isKept := condition{"(" + isDelete.sql + ") IS NOT TRUE", func(t, s Row) bool { return !isDelete.holds(t, s) }}
	m := statement{on: sameKey, paired: []clause{{when: newer.and(isDelete), deletes: true}, {when: newer.and(differs)}}, added: []clause{{when: isKept}}}
	if o.DeleteMissing {
		m.missing = []clause{{when: always, deletes: true}}
	}
	s := m.step(rows, newest)
	if s.Refused = unclear; unclear {
		s.SQL = ""
	}
	s.Run = func(ctx context.Context, t *tarn.Table) (*tarn.Result, error) {
		return t.Upsert(ctx, reader(source), []string{"k"}, &o)
	}
	return s
}
