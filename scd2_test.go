package tarn_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
)

var historyByN = tarn.UpsertOptions{SCD2: true, SequenceBy: []string{"n"}, DeleteWhen: "v = 'gone'"}

func TestHistoryTakesEveryVersionAndFitsLateOnesIn(t *testing.T) {
	f := newFixture(t)
	Must(f.upsertWith(historyByN, rows(change, `[{"id":1,"v":"b","n":20},{"id":1,"v":"a","n":10},{"id":2,"v":"x","n":10},{"id":2,"v":"x","n":50}]`)))
	f.wantRows(`1|"a"|10|10|20`, `1|"b"|20|20|null`, `2|"x"|50|10|null`)
	late := `[{"id":1,"v":"a","n":5},{"id":1,"v":"gone","n":15},{"id":1,"v":"gone","n":30},{"id":2,"v":"y","n":30},{"id":3,"v":"gone","n":1}]`
	Must(f.upsertWith(historyByN, rows(change, late)))
	f.wantRows(`1|"a"|10|5|15`, `1|"b"|20|20|30`, `2|"x"|10|10|30`, `2|"y"|30|30|50`, `2|"x"|50|50|null`)
	Equal(t, Must(f.upsertWith(historyByN, rows(change, late))).Committed, false)

	f.refusesUpsert(historyByN, rows(change, `[{"id":1,"v":"c","n":20}]`), tarn.ErrConstraint, "row 1", "unclear")
	f.refusesUpsert(historyByN, rows(change, `[{"id":1,"v":"c","n":30}]`), tarn.ErrConstraint, "unclear")
	f.refusesUpsert(historyByN, rows(change, `[{"id":5,"v":"c","n":1},{"id":5,"v":"d","n":1}]`), tarn.ErrConstraint, "rows 1 and 2")
	f.refusesUpsert(tarn.UpsertOptions{}, rows(change, `[{"id":1}]`), tarn.ErrSchema, "keeps history")
	f.refusesUpsert(tarn.UpsertOptions{SCD2: true}, rows(change, `[{"id":1}]`), tarn.ErrSchema, "__START_AT is a INT")
}

func TestHistoryByTheClockEndsMissingKeys(t *testing.T) {
	f, mirror := newFixture(t), tarn.UpsertOptions{SCD2: true, DeleteMissing: true, Properties: properties(feedOn)}
	begun := time.Now()
	Must(f.upsertWith(mirror, rows(idAndValue, `[{"id":1,"v":1},{"id":2,"v":2},{"id":3,"v":3}]`)))
	between := time.Now()
	const export = `[{"id":1,"v":1},{"id":2,"v":0}]`
	Must(f.upsertWith(mirror, rows(idAndValue, export)))
	Equal(t, Must(f.upsertWith(mirror, rows(idAndValue, export))).Committed, false)
	asOf := func(at time.Time) []string {
		return Must(scanLines(f.ctx, f.latest(), &tarn.ScanOptions{
			Columns: []string{"id", "v"}, Where: "__START_AT <= ? AND (__END_AT IS NULL OR __END_AT > ?)", Args: []any{at.Truncate(time.Microsecond), at.Truncate(time.Microsecond)},
		}))
	}
	SameSet(t, asOf(begun.Add(-time.Millisecond)), nil)
	SameSet(t, asOf(between), []string{"1|1", "2|2", "3|3"})
	SameSet(t, asOf(time.Now()), []string{"1|1", "2|0"})
	SameSet(t, Must(f.changes(tarn.ChangesOptions{FromVersion: 1})), []string{"1|update_preimage|2", "1|update_postimage|2", "1|insert|2", "1|update_preimage|3", "1|update_postimage|3"})
	f.refusesUpsert(mirror, rows(idAndValue, "[]"), tarn.ErrInvalid, "no rows")
	f.refusesUpsert(mirror, rows(idAndValue, `[{"id":1},{"id":1}]`), tarn.ErrConstraint, "same key")
	f.update("id = 1", "__START_AT", "current_timestamp() + INTERVAL 1 DAY")
	f.refusesUpsert(mirror, rows(idAndValue, `[{"id":1,"v":9},{"id":2,"v":0}]`), tarn.ErrConstraint, "clock")
}

func TestANewVersionKeepsWhatTheInputLacksAndGetsItsOwnIdentity(t *testing.T) {
	const span = "STRUCT<day: INT, n: INT>"
	f := created(t, "sk BIGINT GENERATED ALWAYS AS IDENTITY, id INT, s STRUCT<a: INT, kept: INT>, own STRING DEFAULT 'new', day INT, n INT, __START_AT "+span+", __END_AT "+span, "")
	o := tarn.UpsertOptions{SCD2: true, SequenceBy: []string{"day", "n"}}
	Must(f.upsertWith(o, rows("id INT, s STRUCT<a: INT, kept: INT>, own STRING, day INT, n INT", `[{"id":1,"s":{"a":1,"kept":7},"own":"mine","day":1,"n":9}]`)))
	partial := rows("id INT, s STRUCT<a: INT>, day INT, n INT", `[{"id":1,"s":{"a":1},"day":2,"n":0},{"id":1,"s":{"a":2},"day":2,"n":1},{"id":2,"day":1,"n":1}]`)
	Must(f.upsertWith(o, partial))
	f.wantRows(`1|1|{1 7}|"mine"|2|0|{1 9}|{2 1}`, `2|1|{2 7}|"mine"|2|1|{2 1}|null`, `3|2|null|"new"|1|1|{1 1}|null`)
}

// In order, any events give the exact history. So do distinct values in any order. Otherwise the current rows are still exact.
func TestRandomEventsGiveTheHistoryOfAModel(t *testing.T) {
	type event struct {
		ID int    `tarn:"id"`
		V  string `tarn:"v"`
		N  int    `tarn:"n"`
	}
	Property(t, 30, func(t *testing.T, r Random) {
		inOrder, distinct := r.IntN(3) == 0, r.IntN(2) == 0
		events := make([]event, 40)
		var want []string
		last := map[int]*event{}
		start := map[int]int{}
		for n := range events {
			events[n] = event{r.IntN(4), Pick(r, "a", "b", map[bool]string{true: "gone", false: "a"}[inOrder]), n}
			e := &events[n]
			if distinct && e.V != "gone" {
				e.V = fmt.Sprint(n)
			}
			if open := last[e.ID]; open == nil || open.V != e.V {
				if open != nil && open.V != "gone" {
					want = append(want, fmt.Sprintf("%d|%q|%d|%d|%d", e.ID, open.V, open.N, start[e.ID], n))
				}
				start[e.ID] = n
			}
			last[e.ID] = e
		}
		var current []string
		for id, e := range last {
			if e.V != "gone" {
				want, current = append(want, fmt.Sprintf("%d|%q|%d|%d|null", id, e.V, e.N, start[id])), append(current, fmt.Sprintf("%d|%q|%d", id, e.V, e.N))
			}
		}
		shuffle := func(some []event) []event {
			some = slices.Clone(some)
			r.Shuffle(len(some), func(i, j int) { some[i], some[j] = some[j], some[i] })
			return some
		}
		if events = slices.Clone(events); !inOrder {
			events = shuffle(events)
		}
		f, o := newFixture(t), historyByN
		o.Properties = properties(Pick(r, vectorsOn, feedOn, "delta.enableRowTracking=true"))
		for some := range slices.Chunk(events, 3+r.IntN(10)) {
			Must(f.upsertWith(o, tarn.FromStructs(shuffle(some))))
		}
		SameSet(t, Must(scanLines(f.ctx, f.latest(), &tarn.ScanOptions{Columns: []string{"id", "v", "n"}, Where: "__END_AT IS NULL"})), current)
		if !inOrder && !distinct { // the events between a version's first and last are not kept
			Must(f.upsertWith(o, tarn.FromStructs(events)))
			SameSet(t, Must(scanLines(f.ctx, f.latest(), &tarn.ScanOptions{Columns: []string{"id", "v", "n"}, Where: "__END_AT IS NULL"})), current)
			return
		}
		f.wantRows(want...)
		Equal(t, Must(f.upsertWith(o, tarn.FromStructs(events))).Committed, false)
	})
}

func TestStartAndEndWidenWithTheSequence(t *testing.T) {
	f, o := newFixture(t), historyByN
	o.Properties = properties("delta.enableTypeWidening=true")
	Must(f.upsertWith(o, rows("id INT, v STRING, n INT", `[{"id":1,"v":"a","n":1}]`)))
	o.MergeSchema = true
	Must(f.upsertWith(o, rows("id INT, v STRING, n BIGINT", `[{"id":1,"v":"b","n":9999999999}]`)))
	f.wantRows(`1|"a"|1|1|9999999999`, `1|"b"|9999999999|9999999999|null`)
}

func TestANullStructThatLacksFieldsStartsOneVersion(t *testing.T) {
	for _, o := range []tarn.UpsertOptions{{SCD2: true, SequenceBy: []string{"n"}}, {SCD2: true}} {
		f := newFixture(t)
		Must(f.upsertWith(o, rows("id INT, s STRUCT<a: INT, b: INT>, n INT", `[{"id":1,"s":{"a":1,"b":2},"n":1},{"id":2,"n":1}]`)))
		const fewer, text = "id INT, s STRUCT<a: INT>, n INT", `[{"id":1,"n":2},{"id":2,"s":{},"n":2}]`
		Equal(t, Must(f.upsertWith(o, rows(fewer, text))).RowsInserted, 2)
		Equal(t, Must(f.upsertWith(o, rows(fewer, text))).Committed, false)
	}
}
