package protocol

import (
	"slices"

	"github.com/tarn/tarn/internal/types"
)

// MergeSchemas returns the table's schema with the input's other fields added,
// nullable and last, at every depth. The table's fields keep their types and metadata.
func MergeSchemas(table, input *types.Type) *types.Type {
	if table.Kind == types.Void {
		return input.AsNullable()
	}
	if table.Kind != input.Kind || !table.Kind.IsNested() {
		return table
	}
	fields := slices.Clone(table.Fields)
	for _, f := range input.Fields {
		if i := table.Index(f.Name); i >= 0 {
			fields[i].Type = MergeSchemas(fields[i].Type, f.Type)
		} else {
			fields = append(fields, types.Column(f.Name, f.Type.AsNullable()))
		}
	}
	return &types.Type{Kind: table.Kind, Fields: fields}
}

// StorableType gives a type to the parts of t that have only ever been NULL.
// They become strings, because few engines read VOID.
func StorableType(t *types.Type) *types.Type {
	if t.Kind == types.Void {
		return types.Of(types.String)
	}
	if !t.Contains(types.Void) {
		return t
	}
	fields := slices.Clone(t.Fields)
	for i := range fields {
		fields[i].Type = StorableType(fields[i].Type)
	}
	return &types.Type{Kind: t.Kind, Fields: fields}
}

// AcceptsFilesOf reports whether files written for the other definition are
// valid under this one: it differs at most by having more nullable columns.
func (d *Definition) AcceptsFilesOf(other *Definition) bool {
	layout := *other.Metadata
	layout.SchemaString = d.Metadata.SchemaString
	return sameContent(d.Metadata, &layout) && extends(d.Schema, other.Schema) &&
		d.Protocol.with(other.Protocol.Features()) == d.Protocol && d.CheckWrite() == nil
}

func extends(wide, narrow *types.Type) bool {
	if wide.Kind != narrow.Kind || !wide.Kind.IsNested() {
		return wide.Equal(narrow)
	}
	shared := 0
	for _, f := range wide.Fields {
		i := narrow.Index(f.Name)
		if i < 0 {
			if !f.Nullable {
				return false
			}
			continue
		}
		if g := narrow.Fields[i]; g.Name != f.Name || g.Nullable != f.Nullable || !extends(f.Type, g.Type) {
			return false
		}
		shared++
	}
	return shared == len(narrow.Fields)
}
