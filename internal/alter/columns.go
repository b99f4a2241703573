package alter

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/internal/write"
)

// site is a place in a schema, and the change that is being made there.
type site struct {
	protocol.Change
	// path has the schema's own spelling, as far as it exists.
	path []string
	// siblings are the fields of the parent, and at is the path's position among them, or -1. A step edits them.
	siblings []types.Field
	at       int
	inStruct bool
}

func (s *site) name() string { return types.QuotePath(s.path) }

// onSite makes a step that edits the fields around a column, which need not exist.
func onSite(operation, column string, parameters map[string]string, edit func(*draft, *site) error) Step {
	parameters["column"] = column
	return Step{operation, parameters, func(d *draft) error {
		path, err := types.ParsePath(column)
		if err != nil {
			return err
		}
		last, parent := len(path)-1, d.Schema
		parents, err := d.Schema.Along(path[:last])
		if err != nil {
			return err
		}
		if last > 0 {
			parent = parents[last-1].Type
		}
		s := &site{Change: d.Unchanged(), path: append(protocol.LogicalPath(parents), path[last]), at: -1, inStruct: parent.Kind == types.Struct}
		if parent.Kind.IsContainer() {
			s.siblings, s.at = slices.Clone(parent.Fields), parent.Index(path[last])
		}
		if err := edit(d, s); err != nil {
			return err
		}
		s.Schema = d.Schema.Replace(path[:last], &types.Type{Kind: parent.Kind, Fields: s.siblings})
		return d.change(s.Change)
	}}
}

// onField is onSite for a column, or a field of a struct, that must exist.
func onField(operation, column string, parameters map[string]string, edit func(*draft, *site) error) Step {
	return onSite(operation, column, parameters, func(d *draft, s *site) error {
		if _, err := d.Schema.Along(s.path); err != nil {
			return err
		}
		if !s.inStruct {
			return errs.New(errs.ErrSchema, "%s is part of an array or map, and only its type can change", s.name())
		}
		return edit(d, s)
	})
}

// AddColumn adds a column or field at the end of its struct. The definition is a type and options in DDL.
func AddColumn(column, definition string) Step {
	return onSite("ADD COLUMNS", column, map[string]string{"definition": definition}, func(_ *draft, s *site) error {
		f, err := expr.ParseColumn(s.path[len(s.path)-1], definition)
		switch {
		case err != nil:
			return err
		case !s.inStruct:
			return errs.New(errs.ErrSchema, "%s is no struct, so it cannot have the field %q", types.QuotePath(s.path[:len(s.path)-1]), f.Name)
		case s.at >= 0:
			return errs.New(errs.ErrSchema, "the table has a column %s already", s.name())
		case !f.Nullable || protocol.SuppliesValues(f):
			return errs.New(errs.ErrSchema, "the new column %s cannot be NOT NULL, have a default or be generated, because the table's rows would be NULL in it", s.name())
		}
		s.siblings = append(s.siblings, f)
		return nil
	})
}

// detach checks that a column's name can go, and moves the table's choice of statistics to its new path, or nil.
func (d *draft) detach(s *site, verb string, newPath []string) error {
	if !d.MapsColumns() {
		return errs.New(errs.ErrUnsupported, "to %s a column the table needs column mapping, which older readers lack; to turn it on, set the property delta.columnMapping.mode=name", verb)
	}
	if err := write.CheckUnused(d.Definition, s.path, d.zone); err != nil {
		return fmt.Errorf("cannot %s column %s: %w", verb, s.name(), err)
	}
	var chosen [][]string
	for _, path := range d.StatsColumns() {
		if !protocol.HasPrefix(path, s.path) {
			chosen = append(chosen, path)
		} else if newPath != nil {
			chosen = append(chosen, slices.Concat(newPath, path[len(s.path):]))
		}
	}
	s.SetStatsColumns(chosen)
	return nil
}

// partitionAt returns a site's position among the partition columns, or -1.
func (s *site) partitionAt() int {
	return slices.IndexFunc(s.PartitionBy, func(name string) bool { return len(s.path) == 1 && strings.EqualFold(name, s.path[0]) })
}

// RenameColumn gives a column or field another name within its struct.
func RenameColumn(column, name string) Step {
	return onField("RENAME COLUMN", column, map[string]string{"name": name}, func(d *draft, s *site) error {
		if i := s.partitionAt(); i >= 0 {
			s.PartitionBy = slices.Replace(slices.Clone(s.PartitionBy), i, i+1, name)
		}
		s.siblings[s.at].Name = name
		return d.detach(s, "rename", append(slices.Clone(s.path[:len(s.path)-1]), name))
	})
}

// DropColumn removes a column or field.
func DropColumn(column string) Step {
	return onField("DROP COLUMNS", column, map[string]string{}, func(d *draft, s *site) error {
		if s.partitionAt() >= 0 {
			return errs.New(errs.ErrSchema, "cannot drop the partition column %s", s.name())
		}
		if s.siblings = slices.Delete(s.siblings, s.at, s.at+1); len(s.siblings) == 0 {
			return errs.New(errs.ErrSchema, "cannot drop %s, because no other would be left beside it", s.name())
		}
		return d.detach(s, "drop", nil)
	})
}

const changeColumn = "CHANGE COLUMN"

// MoveColumn puts a column or field behind another of its struct, or first if that is "".
func MoveColumn(column, after string) Step {
	return onField(changeColumn, column, map[string]string{"after": after}, func(_ *draft, s *site) (err error) {
		to := -1
		if after != "" {
			if to, err = types.StructOf(s.siblings...).Find(after); err != nil {
				return err
			}
		}
		if f := s.siblings[s.at]; to < s.at {
			s.siblings = slices.Insert(slices.Delete(s.siblings, s.at, s.at+1), to+1, f)
		} else {
			s.siblings = slices.Insert(slices.Delete(s.siblings, s.at, s.at+1), to, f)
		}
		return nil
	})
}

// WidenColumn gives a column, field, element, key or value a wider type.
func WidenColumn(column, ddl string) Step {
	return onSite(changeColumn, column, map[string]string{"type": ddl}, func(d *draft, s *site) error {
		wide, err := expr.ParseType(ddl)
		if _, missing := d.Schema.Along(s.path); err != nil || missing != nil {
			return cmp.Or(err, missing)
		}
		switch old := s.siblings[s.at].Type; {
		case old.Kind.IsContainer():
			return errs.New(errs.ErrSchema, "column %s is a %s; name the part that is to be wider, such as %s", s.name(), old, types.QuotePath(append(s.path, old.Fields[0].Name)))
		case old.Kind == types.String && wide.Length > 0 && (old.Length == 0 || wide.Length < old.Length || wide.Padded && wide.String() != old.String()):
			return errs.New(errs.ErrSchema, "column %s cannot change from %s to %s, which is no widening", s.name(), old, wide)
		}
		s.siblings[s.at].Type = wide
		return nil
	})
}

// withEntry sets an entry of a field's metadata, or removes it if the text is empty.
func withEntry(f types.Field, key, text string) types.Field {
	if text == "" {
		return f.Without(key)
	}
	return f.With(key, text)
}

// CommentColumn sets the comment of a column or field, or removes it.
func CommentColumn(column, comment string) Step {
	return onField(changeColumn, column, map[string]string{"comment": comment}, func(_ *draft, s *site) error {
		s.siblings[s.at] = withEntry(s.siblings[s.at], protocol.CommentKey, comment)
		return nil
	})
}

// SetDefault sets a column's default, or removes it.
func SetDefault(column, expression string) Step {
	return onField(changeColumn, column, map[string]string{"default": expression}, func(_ *draft, s *site) error {
		if len(s.path) > 1 || protocol.SuppliesValues(s.siblings[s.at].Without(protocol.DefaultKey)) {
			return errs.New(errs.ErrSchema, "%s cannot have a default, because it is nested or generated", s.name())
		}
		s.siblings[s.at] = withEntry(s.siblings[s.at], protocol.DefaultKey, expression)
		return nil
	})
}

// DropNotNull lets a column or field be NULL.
func DropNotNull(column string) Step {
	return onField(changeColumn, column, map[string]string{"nullable": "true"}, func(_ *draft, s *site) error {
		s.siblings[s.at].Nullable = true
		return nil
	})
}
