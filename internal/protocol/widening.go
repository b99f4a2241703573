package protocol

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

const typeChangesKey = "delta.typeChanges"

// typeChange is an entry in a field's history. FieldPath leads from the field into its arrays and maps.
type typeChange struct {
	From      *types.Type `json:"fromType"`
	To        *types.Type `json:"toType"`
	FieldPath string      `json:"fieldPath,omitzero"`
}

// typeChangesOf returns nil if the history is missing or cannot be read.
func typeChangesOf(f types.Field) (changes []typeChange) {
	if !f.Lookup(typeChangesKey, &changes) || slices.ContainsFunc(changes, func(c typeChange) bool { return c.From == nil || c.To == nil }) {
		return nil
	}
	return changes
}

// checkTypeChanges refuses a history that Tarn could not follow when it reads older files.
func checkTypeChanges(schema *types.Type) (err error) {
	schema.Walk(func(path []string, f types.Field) {
		changes := typeChangesOf(f)
		if changes == nil && f.Metadata[typeChangesKey] != nil {
			err = errs.New(errs.ErrUnsupported, "Tarn cannot read the type changes of column %s: %s", types.QuotePath(path), f.Metadata[typeChangesKey])
		}
		for _, c := range changes {
			if !c.From.WidensTo(c.To) && !c.From.Equal(c.To) && c.From.Kind != types.Void {
				err = errs.New(errs.ErrUnsupported, "Tarn cannot read column %s, which was changed from %s to %s", types.QuotePath(path), c.From, c.To)
			}
		}
	})
	return err
}

// ChangedType is a field, element, key or value whose type differs between two schemas.
type ChangedType struct {
	Path     []string
	From, To *types.Type
}

// isInIceberg reports whether a widening stays within its family, and keeps its scale.
func (c ChangedType) isInIceberg() bool {
	return c.From.Kind.IsInteger() == c.To.Kind.IsInteger() && !c.From.Kind.IsTemporal() && c.From.Scale == c.To.Scale
}

// ChangedTypes compares the fields that have the same names in two schemas.
func ChangedTypes(before, after *types.Type) (changed []ChangedType) {
	for _, f := range after.Fields {
		i := before.Index(f.Name)
		if i < 0 {
			continue
		}
		if old := before.Fields[i].Type; old.Kind == f.Type.Kind && old.Kind.IsContainer() {
			for _, c := range ChangedTypes(old, f.Type) {
				changed = append(changed, ChangedType{append([]string{f.Name}, c.Path...), c.From, c.To})
			}
		} else if !old.Equal(f.Type) {
			changed = append(changed, ChangedType{[]string{f.Name}, old, f.Type})
		}
	}
	return changed
}

// recordTypeChanges returns a draft's schema with the widenings since another definition in its fields' histories.
func (d *Definition) recordTypeChanges(before *Definition) (*types.Type, error) {
	schema := d.Schema
	for _, c := range ChangedTypes(before.Schema, schema) {
		column := types.QuotePath(c.Path)
		switch {
		case c.From.Kind == types.Void:
			continue
		case !c.From.WidensTo(c.To):
			return nil, errs.New(errs.ErrSchema, "column %s cannot change from %s to %s, which is no widening; overwrite the table with its schema instead", column, c.From, c.To)
		case !d.TypeWidening():
			return nil, errs.New(errs.ErrUnsupported, "widening column %s needs a table feature that older readers lack; to turn it on, set the property %s=true", column, typeWideningKey)
		case (d.Protocol.Has("icebergCompatV1") || d.Protocol.Has("icebergCompatV2")) && !c.isInIceberg():
			return nil, errs.New(errs.ErrUnsupported, "column %s cannot change from %s to %s, because the table has an icebergCompat feature and Iceberg has no such widening", column, c.From, c.To)
		case c.From.Kind == types.Float && slices.Contains(before.PartitionColumns, before.Schema.Index(c.Path[0])):
			return nil, errs.New(errs.ErrUnsupported, "the partition column %s cannot be widened, because the log's text for a FLOAT means another DOUBLE", column)
		}
		// The nearest field of a struct holds the history of the arrays and maps inside it.
		fields, _ := schema.Along(c.Path)
		depth := len(fields) - 1
		for depth > 0 && fields[depth-1].Type.Kind != types.Struct {
			depth--
		}
		parent := schema
		if depth > 0 {
			parent = fields[depth-1].Type
		}
		var history []jsontext.Value // the old entries may have members that typeChange lacks
		fields[depth].Lookup(typeChangesKey, &history)
		entries := []any{}
		for _, entry := range history {
			entries = append(entries, entry)
		}
		siblings := slices.Clone(parent.Fields)
		siblings[parent.Index(c.Path[depth])] = fields[depth].With(typeChangesKey, append(entries, typeChange{c.From, c.To, strings.Join(c.Path[depth+1:], ".")}))
		schema = schema.Replace(c.Path[:depth], types.StructOf(siblings...))
	}
	return schema, nil
}
