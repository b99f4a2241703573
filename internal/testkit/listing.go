package testkit

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// KeepsPromises compares what exists with a file that lists what was promised, a line each.
// Updating adds the new lines to the file, and never takes one out.
func KeepsPromises(t *testing.T, file string, existing []string, update bool) {
	t.Helper()
	promised := strings.FieldsFunc(string(Must(os.ReadFile(file))), func(r rune) bool { return r == '\n' })
	for _, line := range promised {
		if !slices.Contains(existing, line) {
			t.Errorf("programs may rely on this, and it is gone or changed: %s", line)
		}
	}
	if update {
		all := slices.Compact(slices.Sorted(slices.Values(append(promised, existing...))))
		Check(os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o666))
		return
	}
	for _, line := range existing {
		if !slices.Contains(promised, line) {
			t.Errorf("this is not in %s; if it is meant to last, run the test with -update: %s", file, line)
		}
	}
}
