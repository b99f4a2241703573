package connect

import (
	"maps"
	"slices"

	"github.com/tarn/tarn/internal/expr"
)

// Relation is rows that the server computes.
type Relation struct{ message }

// Plan is a query or a command.
type Plan struct{ message }

// SQL is the rows of a statement. One that is no query is run by this too.
func SQL(text string) Relation {
	return Relation{message{}.part(10, message{}.text(1, expr.EndComments(text)))}
}

// Local is the rows of an Arrow IPC stream.
func Local(arrow []byte) Relation { return Relation{message{}.part(11, message{}.part(1, arrow))} }

// Files is the rows of some, with the columns of some DDL. A path may be a pattern.
func Files(format, columns string, options map[string]string, paths []string) Relation {
	source := message{}.text(1, format)
	if columns != "" {
		source = source.text(2, columns)
	}
	for _, key := range slices.Sorted(maps.Keys(options)) {
		source = source.part(3, pair(key, options[key]))
	}
	for _, path := range paths {
		source = source.text(4, path)
	}
	return Relation{message{}.part(2, message{}.part(2, source))}
}

// Select computes some SQL expressions, which unlike a view's readers can see the relation's hidden columns.
func (r Relation) Select(expressions ...string) Relation {
	project := message{}.part(1, r.message)
	for _, text := range expressions {
		project = project.part(3, message{}.part(4, message{}.text(1, text)))
	}
	return Relation{message{}.part(3, project)}
}

// Empty has the relation's columns and no rows.
func (r Relation) Empty() Relation { return Relation{message{}.part(8, message{}.part(1, r.message))} }

// Query returns the rows.
func (r Relation) Query() Plan { return Plan{message{}.part(1, r.message)} }

// View analyses the relation, and gives it a name for the session.
func (r Relation) View(name string) Plan {
	return Plan{message{}.part(2, message{}.part(3, message{}.part(1, r.message).text(2, name)))}
}

// Command runs a statement whose rows are not wanted.
func Command(text string) Plan {
	return Plan{message{}.part(2, message{}.part(5, message{}.part(6, SQL(text).message)))}
}
