package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/types"
)

// Relation is a table whose columns are a run of the schema's.
type Relation struct {
	Names  []string
	Schema *types.Type
	// First is the position of its first column.
	First int
	// Added counts its last columns that are new, and so give way to those of the same name in another relation.
	Added int
	// Absent, if set, is why its columns cannot be read here.
	Absent string
}

// IsCalled reports whether a name is one of the relation's.
func (r Relation) IsCalled(name string) bool {
	return slices.ContainsFunc(r.Names, func(own string) bool { return strings.EqualFold(own, name) })
}

// qualifier returns the relation that a.b starts with, unless that is the field of a struct.
func (b *binder) qualifier(s *syntax) *Relation {
	if s.form != fieldForm || s.args[0].form != columnForm || b.variable(s.args[0].name) != nil {
		return nil
	}
	for i, r := range b.env.Relations {
		if name := s.args[0].name; r.IsCalled(name) && (r.Schema.Index(s.name) >= 0 || b.schema.Index(name) < 0) {
			return &b.env.Relations[i]
		}
	}
	return nil
}

func (b *binder) columnOf(relations []Relation, name string) (*node, error) {
	var found, absent []Relation
	var known []types.Field
	for _, r := range relations {
		switch known = append(known, r.Schema.Fields...); {
		case r.Schema.Index(name) < 0:
		case r.Absent != "":
			absent = append(absent, r)
		default:
			found = append(found, r)
		}
	}
	if len(found) > 1 {
		found = slices.DeleteFunc(found, func(r Relation) bool { return r.Schema.Index(name) >= len(r.Schema.Fields)-r.Added })
	}
	switch {
	case len(found) == 1:
		return columnNode(b.schema, found[0].First+found[0].Schema.Index(name)), nil
	case len(found) > 1:
		return nil, fmt.Errorf("both tables have a column %s; write %s.%[1]s or %[3]s.%[1]s", types.QuoteName(name), found[0].Names[0], found[1].Names[0])
	case len(absent) > 0:
		return nil, fmt.Errorf("%s.%s cannot be read here, because %s", absent[0].Names[0], types.QuoteName(name), absent[0].Absent)
	}
	_, err := types.StructOf(known...).Find(name)
	return nil, err
}
