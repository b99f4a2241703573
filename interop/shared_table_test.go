//go:build interop

package interop_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	library "github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
)

// sharedTable is a table that Tarn's library and Spark both work on.
type sharedTable struct {
	*library.Table
	t   *testing.T
	dir string
}

func newSharedTable(t *testing.T) *sharedTable {
	dir := filepath.Join(t.TempDir(), "a table")
	return &sharedTable{Must(library.NewTable(dir, nil)), t, dir}
}

func (s *sharedTable) expand(sql string) string {
	return strings.NewReplacer("$T", "delta.`"+s.dir+"`", "$DIR", s.dir).Replace(sql)
}

// spark runs statements, in which $T is the table and $DIR its folder.
func (s *sharedTable) spark(statements ...string) {
	s.t.Helper()
	for _, statement := range statements {
		spark(s.t, s.expand(statement))
	}
}

func (s *sharedTable) sparkLines(query string) []string {
	s.t.Helper()
	return Must(ReadLines(sparkRows(s.t, s.expand(query))))
}

func (s *sharedTable) sparkRefuses(statement, reason string) {
	s.t.Helper()
	if problem := sparkServer.try("sql", args{"statements": []string{s.expand(statement)}}); !strings.Contains(problem, reason) {
		s.t.Fatalf("%s: got %q, want %s", statement, problem, reason)
	}
}

// must fails on a warning too, since that is how a failed checkpoint shows.
func (s *sharedTable) must(result *library.Result, err error) {
	s.t.Helper()
	if err != nil || slices.ContainsFunc(result.Warnings, func(w string) bool { return strings.Contains(w, "upkeep") }) {
		s.t.Fatal(err, result)
	}
}

// write has Tarn store the result of one of Spark's queries.
func (s *sharedTable) write(query string, options library.WriteOptions) {
	s.t.Helper()
	s.must(s.Write(s.t.Context(), sparkRows(s.t, query), &options))
}

func (s *sharedTable) alter(changes ...library.Alteration) {
	s.t.Helper()
	s.must(s.Alter(s.t.Context(), changes...))
}

// bothSee checks that the two engines read the same rows, and returns how many there are.
func (s *sharedTable) bothSee(where string) int {
	s.t.Helper()
	theirs := s.sparkLines("SELECT * FROM $T WHERE " + where)
	sameRows(s.t, "Tarn", tarnRows(s.t, s.dir, "--where", where), theirs)
	return len(theirs)
}

func (s *sharedTable) bothSeeChanges(from int) {
	s.t.Helper()
	ours := Must(s.Changes(s.t.Context(), &library.ChangesOptions{FromVersion: int64(from)}))
	sameRows(s.t, "Tarn's feed", ours, s.sparkLines(fmt.Sprintf("SELECT * FROM table_changes_by_path('$DIR', %d)", from)))
}
