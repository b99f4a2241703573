package errs

import (
	"fmt"
	"strings"
)

const maxListedNames = 12

// Suggest returns the tail of a message about an unknown name: the nearest
// known name if there is one, and otherwise the known names.
func Suggest(name string, known []string) string {
	if near := Nearest(name, known); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	if len(known) == 0 {
		return ""
	}
	if len(known) > maxListedNames {
		return fmt.Sprintf(" (known: %s and %d more)", strings.Join(known[:maxListedNames], ", "), len(known)-maxListedNames)
	}
	return fmt.Sprintf(" (known: %s)", strings.Join(known, ", "))
}

// Nearest returns the known name that name is most likely a misspelling of, or "".
func Nearest(name string, known []string) string {
	typed := []rune(strings.ToLower(name))
	best, bestDistance := "", min(3, len(typed)/3)+1
	for _, candidate := range known {
		if d := editDistance(typed, []rune(strings.ToLower(candidate))); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	return best
}

// editDistance counts the swap of two neighbours as one edit.
func editDistance(a, b []rune) int {
	older, last, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, last, row = last, row, older
		row[0] = i + 1
		for j := range b {
			switch row[j+1] = 1 + min(last[j], last[j+1], row[j]); {
			case a[i] == b[j]:
				row[j+1] = min(row[j+1], last[j])
			case i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j]:
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
