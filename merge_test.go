package tarn_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
)

const idAndValue = "id INT, v INT"

func withValues(t *testing.T, pairs ...string) *fixture {
	f := created(t, idAndValue, "", pairs...)
	f.append(idAndValue, `[{"id":1,"v":10},{"id":2,"v":20},{"id":3,"v":30},{"v":40}]`)
	return f
}

func TestSeveralSourceRowsForOneRowAreRefusedWhateverTheClausesSay(t *testing.T) {
	f := withValues(t, feedOn)
	twice := func() *tarn.MergeBuilder {
		return f.Merge(rows(idAndValue, `[{"id":2,"v":1},{"id":9},{"id":2,"v":2},{"id":9}]`), "t.id = s.id")
	}
	f.refusesMerge(twice().WhenMatchedUpdateAll(""), tarn.ErrConstraint, "several rows", "id = 2")
	f.refusesMerge(twice().WhenMatchedUpdateAll("s.v = 1"), tarn.ErrConstraint, "id = 2")
	f.refusesMerge(twice().WhenMatchedDelete("s.v > 0"), tarn.ErrConstraint, "id = 2")
	Equal(t, Must(twice().WhenNotMatchedInsertAll("").Run(f.ctx)).RowsInserted, 2)
	Equal(t, f.actions(2, "commitInfo")[0]["isBlindAppend"], any(false))
	Equal(t, Must(twice().WhenMatchedDelete("").Run(f.ctx)).RowsDeleted, 3)
	SameSet(t, Must(f.changes(tarn.ChangesOptions{FromVersion: 3})), []string{"3|delete|2", "3|delete|9", "3|delete|9"})
}

func TestAConditionOnTheTableAloneChoosesFilesAndLosesNoRows(t *testing.T) {
	f := withValues(t)
	f.append(idAndValue, `[{"id":7,"v":70}]`)
	merge := func() *tarn.MergeBuilder {
		return f.Merge(rows(idAndValue, `[{"id":1,"v":0},{"id":2,"v":0}]`), "t.id = s.id AND t.v < 15")
	}
	Must(merge().WhenMatchedUpdateAll("").Run(f.ctx))
	f.wantRows("1|0", "2|20", "3|30", "null|40", "7|70")
	Must(merge().WhenNotMatchedBySourceDelete("v > 35").WhenNotMatchedBySourceUpdate("", set("t.v", "-v")).Run(f.ctx))
	f.wantRows("1|0", "2|-20", "3|-30")
}

func TestNullKeysMatchOnlyUnderANullSafeCondition(t *testing.T) {
	for on, inserted := range map[string]int64{
		"t.id = s.id": 1, "t.id <=> s.id": 0, "target.id IS NOT DISTINCT FROM source.id": 0, "(s.id IS NULL AND t.id IS NULL) OR t.id = s.id": 0,
	} {
		f := withValues(t)
		Equal(t, Must(f.Merge(rows("id BIGINT, v INT", `[{"v":0}]`), on).WhenMatchedUpdateAll("").WhenNotMatchedInsertAll("").Run(f.ctx)).RowsInserted, inserted)
	}
}

func TestMergeResolvesNamesAndArguments(t *testing.T) {
	const columns = "id INT, s STRUCT<a: INT>, path STRING, `0` INT, `a.b` INT"
	f := created(t, columns, "", vectorsOn, feedOn)
	f.append(columns, `[{"id":1,"s":{"a":1},"path":"x"},{"id":2}]`)
	source := func() array.RecordReader { return rows("id INT, n INT, path STRING", `[{"id":1,"n":5,"path":"y"}]`) }
	Must(f.Merge(source(), "t.id = s.id + ?", 0).
		WhenMatchedUpdate("n = ? AND s.a = 1", []tarn.Assignment{tarn.Set("s.a", "t.s.a + s.n"), tarn.Set("path", "s.path || ?", "'"), tarn.Set("`a.b`", "n")}, 5).Run(f.ctx))
	f.wantWhere("id = 1", `1|{6}|"y'"|null|5`)
	Must(f.Merge(source(), "s.id = T.id").WhenMatchedUpdate("", set("s.`0`", "t.n")).With(&tarn.MergeOptions{TargetAlias: "s", SourceAlias: "t"}).Run(f.ctx))
	f.wantWhere("id = 1", `1|{6}|"y'"|5|5`)

	merge := func() *tarn.MergeBuilder { return f.Merge(source(), "t.id = s.id") }
	f.refusesMerge(f.Merge(source(), "id = 1").WhenMatchedDelete(""), tarn.ErrInvalid, "t.id or s.id")
	f.refusesMerge(merge(), tarn.ErrInvalid, "at least one")
	f.refusesMerge(merge().WhenMatchedDelete("").WhenMatchedDelete("true"), tarn.ErrInvalid, "clause 1", "only the last")
	f.refusesMerge(merge().WhenNotMatchedInsert("t.id > 0", set("id", "1")), tarn.ErrInvalid, "t.id cannot be read here")
	f.refusesMerge(merge().WhenNotMatchedBySourceUpdate("", set("id", "n")), tarn.ErrInvalid, "s.n cannot be read here")
	f.refusesMerge(merge().WhenMatchedUpdate("", set("id", "s.nn")), tarn.ErrSchema, `"nn"`)
	f.refusesMerge(merge().WhenMatchedUpdate("", set("s", "NULL", "s.a", "1")), tarn.ErrInvalid, "twice")
	f.refusesMerge(merge().WhenMatchedUpdate("", nil), tarn.ErrInvalid, "no column")
	f.refusesMerge(merge().WhenMatchedUpdateAll(""), tarn.ErrSchema, "source has no column s")
	f.refusesMerge(newFixture(t).Merge(source(), "true").WhenNotMatchedInsertAll(""), tarn.ErrNotFound)
	once := merge().WhenMatchedDelete("false")
	Must(once.Run(f.ctx))
	f.refusesMerge(once, tarn.ErrInvalid, "read it already")
}

func TestMergeEvolvesTheSchemaByWhatItStores(t *testing.T) {
	const columns, given = "id INT, s STRUCT<a: INT, kept: INT>, own INT", "id INT, s STRUCT<a: INT, added: INT>, extra INT, unused INT"
	evolving := &tarn.MergeOptions{MergeSchema: true}
	fresh := func() (*fixture, *tarn.MergeBuilder) {
		f := created(t, columns, "", feedOn)
		f.append(columns, `[{"id":1,"s":{"a":1,"kept":10},"own":7},{"id":2,"s":{"a":2,"kept":20}},{"id":3}]`)
		return f, f.Merge(rows(given, `[{"id":1,"s":{"a":5,"added":6},"extra":8},{"id":2},{"id":3},{"id":4}]`), "t.id = s.id")
	}
	f, merge := fresh()
	Must(merge.WhenMatchedUpdateAll("").WhenNotMatchedInsertAll("").With(evolving).Run(f.ctx))
	f.wantRows("1|{5 10 6}|7|8|null", "2|{null 20 null}|null|null|null", "3|null|null|null|null", "4|null|null|null|null")

	f, merge = fresh()
	Must(merge.WhenMatchedUpdate("t.id = 1", set("extra", "extra + 1", "t.s.added", "s.s.added")).With(evolving).Run(f.ctx))
	f.wantRows("1|{1 10 6}|7|9", "2|{2 20 null}|null|null", "3|null|null|null")

	f, merge = fresh()
	f.refusesMerge(merge.WhenMatchedUpdate("", set("extra", "s.extra")), tarn.ErrSchema, "unknown column extra")
}

func TestRulesHoldForTheFinalRowsOfAMergeOnly(t *testing.T) {
	f := created(t, "id INT NOT NULL, v INT NOT NULL, twice INT GENERATED ALWAYS AS (v * 2), n BIGINT GENERATED ALWAYS AS IDENTITY, note CHAR(2) DEFAULT 'x'",
		"", "delta.constraints.small=v < 100")
	f.append(idAndValue, `[{"id":1,"v":1},{"id":2,"v":2}]`)
	merge := func() *tarn.MergeBuilder {
		return f.Merge(rows(idAndValue, `[{"id":1,"v":5},{"id":2},{"id":3,"v":500},{"id":4,"v":4},{}]`), "t.id = s.id")
	}
	f.refusesMerge(merge().WhenMatchedUpdateAll(""), tarn.ErrConstraint)
	f.refusesMerge(merge().WhenNotMatchedInsertAll("s.id = 3"), tarn.ErrConstraint, "small")
	f.refusesMerge(merge().WhenMatchedUpdate("", set("n", "9")), tarn.ErrConstraint, "identity")
	f.refusesMerge(merge().WhenMatchedUpdate("", set("twice", "9")), tarn.ErrConstraint, "generated")
	f.refusesMerge(merge().WhenMatchedUpdate("", set("note", "'long'")), tarn.ErrConstraint, "too long")
	Must(merge().WhenMatchedDelete("s.v IS NULL").WhenMatchedUpdateAll("").WhenNotMatchedInsertAll("s.v < 100").Run(f.ctx))
	f.wantRows(`1|5|10|1|"x "`, `4|4|8|3|"x "`)
}

func TestSetAllRefusesALossThatAnAssignmentCasts(t *testing.T) {
	f := withValues(t)
	merge := func(ddl, text string) *tarn.MergeBuilder { return f.Merge(rows(ddl, text), "t.id = s.id") }
	f.refusesMerge(merge("id INT, v DOUBLE", `[{"id":1,"v":1.7}]`).WhenMatchedUpdateAll(""), tarn.ErrSchema, "column v", "1.7")
	f.refusesMerge(merge("id INT, v BIGINT", `[{"id":1,"v":5000000000}]`).WhenMatchedUpdate("", set("v", "s.v")), tarn.ErrInvalid, "5000000000")
	Must(merge("id INT, v DOUBLE", `[{"id":1,"v":1.7}]`).WhenMatchedUpdate("", set("v", "s.v")).Run(f.ctx))
	// A value fails only in a row that is stored.
	Must(merge("id STRING, v STRING", `[{"id":"2","v":"5"},{"id":"3","v":"x"}]`).WhenMatchedUpdateAll("s.v <> 'x'").Run(f.ctx))
	f.wantRows("1|1", "2|5", "3|30", "null|40")
}

func TestTheFeedLabelsEachRowByItsClause(t *testing.T) {
	for _, vectors := range []string{vectorsOn, "delta.enableDeletionVectors=false"} {
		f := withValues(t, feedOn, vectors)
		f.append(idAndValue, `[{"id":5},{"id":6},{"id":7}]`)
		Must(f.Merge(rows(idAndValue, `[{"id":1,"v":0},{"id":2,"v":5},{"id":9}]`), "t.id = s.id").
			WhenMatchedDelete("s.v = 0").WhenMatchedUpdateAll("").WhenNotMatchedInsertAll("").WhenNotMatchedBySourceUpdate("id = 5", set("id", "50")).Run(f.ctx))
		o := tarn.ChangesOptions{FromVersion: 3, ScanOptions: tarn.ScanOptions{Columns: []string{"_change_type", "id", "v"}}}
		SameSet(t, Must(f.changes(o)), []string{
			"delete|1|10", "update_preimage|2|20", "update_postimage|2|5", "insert|9|null", "update_preimage|5|null", "update_postimage|50|null",
		})
		// A commit that only adds needs no change files.
		f.upsert(rows(idAndValue, `[{"id":2,"v":5},{"id":10}]`), "id")
		Equal(t, len(f.actions(4, "cdc")), 0)
		f.wantChanges(4, "4|insert|10")
	}
}

func TestAPinnedChangeFailsIfAnyRowHasChanged(t *testing.T) {
	f := created(t, "id BIGINT", "")
	f.write(ids(1), appending)
	f.write(ids(2), appending)
	pinned := f.latest().Pinned()
	Must(f.Optimize(f.ctx, nil))
	Must(pinned.Write(f.ctx, ids(3), appending))
	f.fails(func() (*tarn.Result, error) { return pinned.Write(f.ctx, ids(4), appending) }, tarn.ErrConflict)
	f.fails(func() (*tarn.Result, error) { return pinned.Upsert(f.ctx, ids(9), []string{"id"}, nil) }, tarn.ErrConflict)
	f.wantRows("1", "2", "3")
}
