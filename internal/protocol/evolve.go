package protocol

import (
	"bytes"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tarn/tarn/internal/types"
)

// MergeSchemas returns the table's schema with the input's other fields added,
// nullable and last, at every depth. The table's fields keep their types and metadata.
func MergeSchemas(table, input *types.Type) *types.Type { return merger{}.merge(table, input) }

// Evolve is MergeSchemas for the table. If it allows type widening, its fields take the input's wider types of the same family.
func (d *Definition) Evolve(input *types.Type) *types.Type {
	return merger{storable: true, widen: d.TypeWidening()}.merge(d.Schema, input)
}

type merger struct{ storable, widen bool }

func (m merger) merge(table, input *types.Type) *types.Type {
	adopt := func(t *types.Type) *types.Type {
		if m.storable {
			t = StorableType(t)
		}
		return t.AsNullable()
	}
	sameFamily := table.Kind.IsInteger() == input.Kind.IsInteger()
	if table.Kind == types.Void && input.Kind != types.Void || m.widen && sameFamily && table.WidensTo(input) {
		return adopt(input)
	}
	if table.Kind != input.Kind || !table.Kind.IsContainer() {
		return table
	}
	fields := slices.Clone(table.Fields)
	for _, f := range input.Fields {
		if i := table.Index(f.Name); i >= 0 {
			fields[i].Type = m.merge(fields[i].Type, f.Type)
		} else {
			f.Type, f.Nullable = adopt(f.Type), true
			fields = append(fields, f)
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

// Inherit returns a schema that replaces another. Fields that keep their name
// and type keep their comments too, and their place in the column mapping.
func Inherit(schema, old *types.Type) *types.Type {
	if schema.Kind != old.Kind || !schema.Kind.IsContainer() {
		return schema
	}
	fields := slices.Clone(schema.Fields)
	for i, f := range fields {
		j := old.Index(f.Name)
		if j < 0 || !f.Type.AsNullable().Equal(old.Fields[j].Type.AsNullable()) {
			continue
		}
		for _, key := range []string{CommentKey, columnIDKey, physicalNameKey} {
			if value := old.Fields[j].Metadata[key]; value != nil && f.Metadata[key] == nil {
				f = f.With(key, value)
			}
		}
		f.Type = Inherit(f.Type, old.Fields[j].Type)
		fields[i] = f
	}
	return &types.Type{Kind: schema.Kind, Fields: fields}
}

// AcceptsFilesOf reports whether files written for the other definition are valid
// under this one: it differs at most by comments, and by more columns that may simply be NULL.
func (d *Definition) AcceptsFilesOf(other *Definition) bool {
	layout := *other.Metadata
	layout.SchemaString = d.Metadata.SchemaString
	// Two writers that have generated the same identity values have the same schema.
	return sameContent(d.Metadata, &layout) && extends(d.Schema, other.Schema) && !columnHas(identityStartKey)(d) &&
		slices.Equal(d.FileColumns()[len(d.DataColumns):], other.FileColumns()[len(other.DataColumns):]) &&
		d.Protocol.with(other.Protocol.Features()) == d.Protocol && d.CheckWrite() == nil
}

// ReadsFilesOf reports whether files that only rearrange the rows of an earlier definition are valid under this one.
func (d *Definition) ReadsFilesOf(earlier *Definition) bool {
	return d.ReadsRowsOf(earlier) && d.Protocol.String() == earlier.Protocol.String() && maps.Equal(d.Metadata.Configuration, earlier.Metadata.Configuration)
}

func extends(wide, narrow *types.Type) bool {
	if wide.Kind != narrow.Kind || !wide.Kind.IsContainer() {
		return wide.Equal(narrow) && wide.Length == narrow.Length && wide.Padded == narrow.Padded
	}
	sameEntry := func(a, b jsontext.Value) bool { return bytes.Equal(a, b) }
	shared := 0
	for _, f := range wide.Fields {
		var g types.Field
		if i := narrow.Index(f.Name); i >= 0 {
			if g, shared = narrow.Fields[i], shared+1; g.Name != f.Name || g.Nullable != f.Nullable || !extends(f.Type, g.Type) {
				return false
			}
		} else if !f.Nullable {
			return false
		}
		if !maps.EqualFunc(f.Without(CommentKey).Metadata, g.Without(CommentKey).Metadata, sameEntry) {
			return false
		}
	}
	return shared == len(narrow.Fields)
}

// ReadsRowsOf reports whether the rows of an earlier definition mean the same under this one:
// it has the same partitioning and the same columns, though maybe more of them, and wider ones.
// None has begun to be NOT NULL.
func (d *Definition) ReadsRowsOf(earlier *Definition) bool {
	return slices.Equal(StoredPath(d.PartitionSchema().Fields), StoredPath(earlier.PartitionSchema().Fields)) && holds(d.Stored, earlier.Stored)
}

func holds(later, earlier *types.Type) bool {
	if later.Kind != earlier.Kind || !later.Kind.IsContainer() {
		return later.Equal(earlier) || earlier.WidensTo(later) || earlier.Kind == types.Void
	}
	forbidsNulls := func(f types.Field) bool {
		i := earlier.Index(f.Name)
		return !f.Nullable && (i < 0 || earlier.Fields[i].Nullable)
	}
	return !slices.ContainsFunc(later.Fields, forbidsNulls) && !slices.ContainsFunc(earlier.Fields, func(f types.Field) bool {
		i := later.Index(f.Name)
		return i < 0 || later.Fields[i].StoredName() != f.StoredName() || !holds(later.Fields[i].Type, f.Type)
	})
}
