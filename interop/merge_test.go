//go:build interop

package interop_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	library "github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/testkit/model"
)

// twins returns two new tables of one definition: the first for Tarn to change, and the second for Spark.
func twins(t *testing.T, definition string) (ours, theirs *sharedTable) {
	ours, theirs = newSharedTable(t), newSharedTable(t)
	ours.spark("CREATE TABLE $T " + definition)
	theirs.spark("CREATE TABLE $T " + definition)
	return ours, theirs
}

func (s *sharedTable) version() int64 { return Must(s.Latest(s.t.Context())).Version() }

// changesAfter has Spark read the feed of the versions after one.
func (s *sharedTable) changesAfter(version int64) []string {
	if s.version() == version {
		return nil
	}
	return s.sparkLines(fmt.Sprintf("SELECT * EXCEPT (_commit_version, _commit_timestamp) FROM table_changes_by_path('$DIR', %d)", version+1))
}

func TestRandomHistoriesGiveTheSameRowsAndFeedOnSpark(t *testing.T) {
	for seed, settings := range [][3]bool{{true, true, true}, {true, false, false}, {false, true, false}, {false, false, true}} {
		vectors, partitioned, mapped := settings[0], settings[1], settings[2]
		if seed > 0 && testing.Short() {
			break
		}
		t.Run(fmt.Sprintf("vectors=%t,partitioned=%t,mapped=%t", vectors, partitioned, mapped), func(t *testing.T) {
			ours, theirs := twins(t, fmt.Sprintf("(%s) USING delta %s TBLPROPERTIES (delta.enableChangeDataFeed = true, delta.enableDeletionVectors = %t, delta.columnMapping.mode = '%s')",
				model.Schema, map[bool]string{true: "PARTITIONED BY (p)"}[partitioned], vectors, map[bool]string{true: "name", false: "none"}[mapped]))
			r := Random{Rand: rand.New(rand.NewPCG(uint64(seed), 4))}
			var rows []model.Row
			var changes []string
			for range 16 {
				step, before := model.Next(r, rows, partitioned), theirs.version()
				t.Log(step.SQL)
				result, err := step.Run(t.Context(), ours.Table)
				if step.Refused {
					if WantError(t, err, library.ErrConstraint); step.SQL != "" {
						theirs.sparkRefuses(step.SQL, "DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE")
					}
					continue
				}
				ours.must(result, err)
				theirs.spark(strings.Split(step.SQL, "; ")...)
				SameSet(t, theirs.changesAfter(before), step.Changes)
				rows, changes = step.Rows, append(changes, step.Changes...)
				sameRows(t, "Tarn", tarnRows(t, theirs.dir), model.Lines(rows))
				bothRead(t, ours.dir, int(ours.version()), model.Lines(rows))
			}
			SameSet(t, theirs.sparkLines("SELECT * FROM $T"), model.Lines(rows))
			SameSet(t, ours.sparkLines("SELECT * FROM $T"), model.Lines(rows))
			SameSet(t, ours.changesAfter(0), changes)
		})
	}
}

func TestSparkAndDeltaRsReadOurDeletionVectors(t *testing.T) {
	s := newSharedTable(t)
	s.write("SELECT id, id % 2 AS p, 'a' AS v FROM range(300000)", library.WriteOptions{
		PartitionBy: []string{"p"}, Properties: map[string]string{"delta.enableDeletionVectors": "true", "delta.checkpointInterval": "3"},
	})
	// A few rows, a dense scattering and a long run make each kind of bitmap container.
	const gone = "id IN (0, 7) OR id < 100000 AND id % 5 = 1 OR id BETWEEN 150000 AND 210000"
	for part := range strings.SplitSeq(gone, " OR ") {
		result, err := s.Delete(t.Context(), part, nil)
		s.must(result, err)
		Equal(t, []int{result.FilesMarked, result.FilesAdded}, []int{2, 0})
	}
	want := s.sparkLines("SELECT id, id % 2, 'a' FROM range(300000) WHERE NOT (" + gone + ")")
	bothRead(t, s.dir, 3, want)
	SameSet(t, s.sparkLines("SELECT * FROM $T"), want)
	SameLines(t, s.sparkLines("SELECT count(*), min(id) FROM $T"), []string{fmt.Sprint(len(want), "|2")})
	s.spark("UPDATE $T SET v = 'b' WHERE id % 1000 = 2")
	s.must(s.Delete(t.Context(), "id % 1000 = 3", nil))
	s.bothSee("id % 1000 < 5")
}

func TestMergeTreatsStructsAndNewColumnsAsSparkDoes(t *testing.T) {
	onlyInFullRuns(t)
	const (
		rows   = "SELECT * FROM VALUES (1, (1, 10), 7), (2, (2, 20), 7), (3, NULL, 7), (5, (5, NULL), 7), (6, NULL, 7)"
		source = "SELECT id, CAST(x AS STRUCT<added: INT, a: INT>) AS x, extra FROM VALUES (1, named_struct('added', 6, 'a', 5), 1.5), (2, NULL, 2.5), (3, NULL, NULL), (4, NULL, 0), (5, NULL, 0), (6, named_struct('added', 1, 'a', 2), 0) AS given(id, x, extra)"
	)
	set := func(column, value string) []library.Assignment {
		return []library.Assignment{library.Set(column, value)}
	}
	for clauses, build := range map[string]func(*library.MergeBuilder) *library.MergeBuilder{
		"WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *": func(m *library.MergeBuilder) *library.MergeBuilder {
			return m.WhenMatchedUpdateAll("").WhenNotMatchedInsertAll("")
		},
		"WHEN MATCHED THEN UPDATE SET x = s.x": func(m *library.MergeBuilder) *library.MergeBuilder { return m.WhenMatchedUpdate("", set("x", "s.x")) },
		"WHEN MATCHED THEN UPDATE SET x.added = s.extra": func(m *library.MergeBuilder) *library.MergeBuilder {
			return m.WhenMatchedUpdate("", set("x.added", "s.extra"))
		},
	} {
		t.Run(clauses, func(t *testing.T) {
			ours, theirs := twins(t, "(id INT, x STRUCT<a: INT, kept: INT>, own INT) USING delta TBLPROPERTIES (delta.enableChangeDataFeed = true)")
			ours.spark("INSERT INTO $T " + rows)
			theirs.spark("INSERT INTO $T "+rows, "MERGE WITH SCHEMA EVOLUTION INTO $T t USING ("+source+") s ON t.id = s.id "+clauses)
			ours.must(build(ours.Merge(sparkRows(t, source), "t.id = s.id")).With(&library.MergeOptions{MergeSchema: true}).Run(t.Context()))
			SameLines(t, ours.sparkLines("DESCRIBE $T"), theirs.sparkLines("DESCRIBE $T"))
			SameSet(t, ours.sparkLines("SELECT * FROM $T"), theirs.sparkLines("SELECT * FROM $T"))
			SameSet(t, ours.changesAfter(1), theirs.changesAfter(1))
		})
	}
}
