package protocol

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

const (
	maxColumnIDKey  = "delta.columnMapping.maxColumnId"
	columnIDKey     = "delta.columnMapping.id"
	physicalNameKey = "delta.columnMapping.physicalName"
)

func (d *Definition) mappingMode() string {
	return cmp.Or(strings.ToLower(d.Property(mappingModeKey)), "none")
}

// MapsColumns reports whether files name columns in a way of their own, so that these can be renamed and dropped.
func (d *Definition) MapsColumns() bool {
	return d.mappingMode() != "none" && d.Protocol.Has(columnMapping)
}

// mapColumns returns the schema with each field's mapping.
func (d *Definition) mapColumns() (_ *types.Type, err error) {
	mode := d.mappingMode()
	if mode == "none" {
		return d.Schema, nil
	}
	if mode != "name" && mode != "id" {
		return nil, errs.New(errs.ErrUnsupported, "Tarn cannot read a table with the column mapping mode %q", mode)
	}
	supported := d.MapsColumns()
	return d.Schema.MapFields(func(f types.Field) types.Field {
		name, named := f.Text(physicalNameKey)
		mapping := types.Mapping{Name: name, ByID: mode == "id"}
		switch numbered := f.Lookup(columnIDKey, &mapping.ID); {
		case !supported && named && name != f.Name: // the protocol says to use the column's own name, which would give only NULL
			err = errs.New(errs.ErrCorrupt, "the table maps column %q, but its protocol lacks the feature %s", f.Name, columnMapping)
		case !supported:
		case name == "" || !numbered && mapping.ByID:
			err = errs.New(errs.ErrCorrupt, "the table has column mapping, but column %q has no physical name or no id", f.Name)
		default:
			f.Mapping = &mapping
			return withNestedIDs(f)
		}
		return f
	}), err
}

// assignMapping gives a draft's new fields their ids and physical names.
func (d *Definition) assignMapping(before *Definition, replaces bool) error {
	from, to := "none", d.mappingMode()
	if before != nil && before.mappingMode() == to && !before.MapsColumns() {
		return nil
	}
	if before != nil && before.MapsColumns() {
		from = before.mappingMode()
	}
	if before != nil && from != to && (from != "none" || to != "name") {
		return errs.New(errs.ErrUnsupported, "the column mapping mode of a table that exists can change from none to name, but not from %s to %s", from, to)
	}
	if to == "none" {
		return nil
	}
	highest, upgrading := d.number(maxColumnIDKey, 0, 0), before != nil && from == "none"
	if upgrading { // any entries are left over from a mapping that was given up
		d.Schema = d.Schema.MapFields(func(f types.Field) types.Field { return f.Without(columnIDKey, physicalNameKey, nestedIDsKey) })
	} else if before != nil {
		before.Schema.Walk(func(_ []string, f types.Field) {
			if id := 0; f.Lookup(columnIDKey, &id) {
				highest = max(highest, id)
			}
			if ids := (map[string]int{}); f.Lookup(nestedIDsKey, &ids) {
				highest = slices.Max(slices.AppendSeq([]int{highest}, maps.Values(ids)))
			}
		})
	}
	firstNew := highest + 1
	d.Schema = d.Schema.MapFields(func(f types.Field) types.Field {
		if f.Metadata[physicalNameKey] != nil {
			return f
		}
		name := "col-" + uuid.NewString()
		if highest++; upgrading && !replaces {
			name = f.Name
		}
		d.Metadata.Configuration[maxColumnIDKey] = strconv.Itoa(highest)
		return f.With(columnIDKey, highest).With(physicalNameKey, name).Without(nestedIDsKey)
	})
	d.assignNestedIDs(firstNew, highest)
	return nil
}

// StoredPath returns the names that files and the log have for the fields on a path.
func StoredPath(fields []types.Field) []string { return namesOf(fields, types.Field.StoredName) }

// LogicalPath returns the names that users have for the fields on a path.
func LogicalPath(fields []types.Field) []string {
	return namesOf(fields, func(f types.Field) string { return f.Name })
}

func namesOf(fields []types.Field, name func(types.Field) string) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = name(f)
	}
	return names
}

// AlongStored returns the fields on a stored path, or nil if the table has none such.
func (d *Definition) AlongStored(path []string) (fields []types.Field) {
	t := d.Stored
	for _, name := range path {
		i := slices.IndexFunc(t.Fields, func(f types.Field) bool { return strings.EqualFold(f.StoredName(), name) })
		if i < 0 {
			return nil
		}
		fields, t = append(fields, t.Fields[i]), t.Fields[i].Type
	}
	return fields
}

// HasPrefix reports whether a path leads to, or through, the field that another names.
func HasPrefix(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.EqualFunc(path[:len(prefix)], prefix, strings.EqualFold)
}
