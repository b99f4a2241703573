package env

import (
	"context"

	"github.com/tarn/tarn/internal/protocol"
)

// Entry is that of a table in the catalog through which it was opened.
type Entry struct {
	Name string
	// Register comes before each commit, and lists the table if the catalog does not yet.
	// Update comes after one that changes its columns or comment.
	Register, Update func(context.Context, *protocol.Definition) error
}

// Label returns the table's name, or else its location.
func (e *Env) Label(location string) string {
	if e == nil || e.Entry == nil {
		return location
	}
	return e.Entry.Name
}
