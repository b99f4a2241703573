package protocol

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

const (
	icebergCompat    = "icebergCompatV2"
	icebergCompatKey = "delta.enableIcebergCompatV2"
	formatsKey       = "delta.universalFormat.enabledFormats"
	nestedIDsKey     = "delta.columnMapping.nested.ids"
)

// IcebergCompatible reports whether the table's files must be such that Iceberg can read them.
func (d *Definition) IcebergCompatible() bool {
	return d.Protocol.Has(icebergCompat) && d.flag(icebergCompatKey, false)
}

// WantsIceberg reports whether each commit is to be followed by Iceberg's metadata.
func (d *Definition) WantsIceberg() bool {
	return slices.Contains(strings.FieldsFunc(strings.ToLower(d.Property(formatsKey)), func(r rune) bool { return r == ',' || r == ' ' }), "iceberg")
}

// implyIceberg sets the properties that a draft's request for Iceberg needs, unless they have been set otherwise.
func (d *Definition) implyIceberg(asked map[string]string) (warnings []string) {
	imply := func(key, value string) {
		if d.Property(key) == "" {
			d.Metadata.Configuration[key] = value
			warnings = append(warnings, "Iceberg needs the property "+key+"="+value+", so that is set too; some older readers and writers lack it")
		}
	}
	if asked[formatsKey] != "" {
		imply(icebergCompatKey, "true")
	}
	if asked[formatsKey]+asked[icebergCompatKey] != "" && d.flag(icebergCompatKey, false) {
		imply(mappingModeKey, "name")
	}
	return warnings
}

// checkIceberg holds a changed table to the rules of icebergCompatV2.
func (d *Definition) checkIceberg(before *Definition) (err error) {
	refuse := func(text string, args ...any) error {
		return errs.New(errs.ErrUnsupported, "a table with "+icebergCompatKey+" "+text, args...)
	}
	switch compatible := d.IcebergCompatible(); {
	case !compatible && d.WantsIceberg() && (before == nil || before.IcebergCompatible() || !before.WantsIceberg()):
		return errs.New(errs.ErrInvalid, "the property %s needs %s=true", formatsKey, icebergCompatKey)
	case !compatible:
		return nil
	case !d.MapsColumns():
		return refuse("needs column mapping")
	case d.MarksRows():
		return refuse("cannot have deletion vectors; set %s=false, or sync Iceberg by hand instead", deletionVectorsKey)
	case before != nil && before.IcebergCompatible() && !d.keepsPartitionsOf(before):
		return refuse("cannot be partitioned by other columns")
	}
	d.Schema.Walk(func(path []string, f types.Field) {
		if f.Type.Kind == types.Void || f.Type.Kind == types.Variant {
			err = refuse("cannot have the %s column %s", f.Type, types.QuotePath(path))
		}
		for _, c := range typeChangesOf(f) {
			if !c.suitsIceberg() {
				err = refuse("cannot have column %s changed from %s to %s", types.QuotePath(path), c.From, c.To)
			}
		}
	})
	return err
}

func (c typeChange) suitsIceberg() bool {
	from, to := c.From, c.To
	return from.Kind.IsInteger() && to.Kind.IsInteger() || from.Kind.IsFloat() && to.Kind.IsFloat() || from.Kind == to.Kind && from.Scale == to.Scale
}

// keepsPartitionsOf allows a column to be renamed, or replaced by one of its name.
func (d *Definition) keepsPartitionsOf(before *Definition) bool {
	return len(before.PartitionColumns) == 0 || slices.EqualFunc(d.PartitionSchema().Fields, before.PartitionSchema().Fields, func(a, b types.Field) bool {
		return a.StoredName() == b.StoredName() || strings.EqualFold(a.Name, b.Name)
	})
}

// mapParts returns a type in which the parts of arrays and maps have been changed, as far as the nearest struct. Each comes with its key among the nested ids.
func mapParts(t *types.Type, prefix string, change func(key string, part types.Field) types.Field) *types.Type {
	if t.Kind != types.Array && t.Kind != types.Map {
		return t
	}
	changed := &types.Type{Kind: t.Kind, Fields: slices.Clone(t.Fields)}
	for i, part := range t.Fields {
		key := prefix + "." + part.Name
		changed.Fields[i] = change(key, part)
		changed.Fields[i].Type = mapParts(part.Type, key, change)
	}
	return changed
}

// withNestedIDs gives the parts of a mapped field the ids that it has for them.
func withNestedIDs(f types.Field) types.Field {
	var ids map[string]int32
	if f.Lookup(nestedIDsKey, &ids) {
		f.Type = mapParts(f.Type, f.Mapping.Name, func(key string, part types.Field) types.Field {
			if ids[key] > 0 {
				part.Mapping = &types.Mapping{Name: part.Name, ID: ids[key]}
			}
			return part
		})
	}
	return f
}

// assignNestedIDs numbers the parts of a draft's fields from an id on, or of all of them if the table is to be Iceberg's too.
// Iceberg reads a list as NULL if its file has ids for everything else, so any table with column mapping gets them.
func (d *Definition) assignNestedIDs(firstNew, highest int) {
	d.Schema = d.Schema.MapFields(func(f types.Field) types.Field {
		id, known, ids := 0, map[string]int{}, map[string]int{}
		if name, _ := f.Text(physicalNameKey); f.Lookup(columnIDKey, &id) && id >= firstNew || d.flag(icebergCompatKey, false) {
			f.Lookup(nestedIDsKey, &known)
			mapParts(f.Type, name, func(key string, part types.Field) types.Field {
				if ids[key] = known[key]; ids[key] == 0 {
					highest++
					ids[key], d.Metadata.Configuration[maxColumnIDKey] = highest, strconv.Itoa(highest)
				}
				return part
			})
		}
		if maps.Equal(ids, known) {
			return f
		}
		return f.With(nestedIDsKey, ids)
	})
}
