//go:build interop

package interop_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/tarn/tarn/internal/testkit"
)

// Each script runs on both engines, and must leave the same rows, columns and feed after every statement.
func TestScriptsLeaveTheSameTablesAsSpark(t *testing.T) {
	for _, path := range Must(filepath.Glob("testdata/scripts/*.sql")) {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".sql"), func(t *testing.T) {
			if testing.Short() && filepath.Base(path) != "dimension.sql" {
				t.SkipNow()
			}
			ours, theirs := newSharedTable(t), newSharedTable(t)
			for statement := range strings.SplitSeq(strings.TrimSuffix(string(Must(os.ReadFile(path))), ";\n"), ";\n") {
				tarn(t, "sql", "--", ours.expand(statement))
				theirs.spark(statement)
				sameRows(t, "Tarn after "+statement, tarnRows(t, ours.dir), theirs.sparkLines("SELECT * FROM $T"))
				Equal(t, ours.version(), theirs.version())
			}
			SameSet(t, ours.sparkLines("SELECT * FROM $T"), theirs.sparkLines("SELECT * FROM $T"))
			SameLines(t, ours.sparkLines("DESCRIBE $T"), theirs.sparkLines("DESCRIBE $T"))
			if Must(Must(ours.Latest(t.Context())).Describe(t.Context())).Properties["delta.enableChangeDataFeed"] == "true" {
				SameSet(t, ours.changesAfter(0), theirs.changesAfter(0))
			}
		})
	}
}
