package protocol

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/types"
)

// withOwnProperties returns a copy of the metadata whose properties may be changed.
func (m Metadata) withOwnProperties() *Metadata {
	properties := map[string]string{}
	maps.Copy(properties, m.Configuration)
	m.Configuration = properties
	return &m
}

// keptByRestore are the properties that describe the log rather than the rows.
var keptByRestore = []string{inCommitTimestampsKey, timestampsSinceKey, timestampsSinceTimeKey, protectedBeforeKey}

// Restoring returns the definition that brings an earlier one back. No feature is lost, and nothing
// that has been handed out since, such as an identity value or the id of a column, can be again.
func (d *Definition) Restoring(earlier *Definition) (*Definition, error) {
	m := earlier.Metadata.withOwnProperties()
	for _, key := range slices.Concat(keptByRestore, d.fixedByCatalog()) {
		if delete(m.Configuration, key); d.Property(key) != "" {
			m.Configuration[key] = d.Property(key)
		}
	}
	if d.number(maxColumnIDKey, 0, 0) > earlier.number(maxColumnIDKey, 0, 0) && earlier.MapsColumns() {
		m.Configuration[maxColumnIDKey] = d.Property(maxColumnIDKey)
	}
	schema, err := d.keepIdentityMarks(earlier)
	if err == nil && schema != earlier.Schema {
		m.SchemaString, err = schema.JSON()
	}
	if err != nil {
		return nil, err
	}
	if m.ID = d.Metadata.ID; sameMetadata(m, d.Metadata) {
		m = d.Metadata
	}
	// An earlier protocol may have had a feature that has been dropped since.
	return Define(d.Protocol.with(slices.DeleteFunc(earlier.Protocol.Features(), func(name string) bool { return d.Protocol.Has(name) })), m)
}

func (d *Definition) keepIdentityMarks(earlier *Definition) (*types.Type, error) {
	schema := earlier.Schema
	for c, f := range earlier.Stored.Fields {
		i := slices.IndexFunc(d.Stored.Fields, func(g types.Field) bool { return g.StoredName() == f.StoredName() })
		then, err := IdentityOf(f)
		if err != nil {
			return nil, err
		}
		if then == nil || i < 0 {
			continue
		}
		now, err := IdentityOf(d.Stored.Fields[i])
		if err != nil {
			return nil, err
		}
		if now != nil && now.Last != nil && (then.Last == nil || cmp.Compare(*now.Last, *then.Last) == cmp.Compare(then.Step, 0)) {
			schema, then.Last = types.StructOf(slices.Clone(schema.Fields)...), now.Last
			schema.Fields[c] = then.Record(schema.Fields[c])
		}
	}
	return schema, nil
}

// Cloned returns the definition of a new table that starts with this one's files. Rows keep
// their ids, but not the versions that last changed them, which are another table's.
func (d *Definition) Cloned() (*Definition, error) {
	clone := &Definition{Protocol: d.Protocol, Metadata: d.Metadata.withOwnProperties()}
	m := clone.Metadata
	m.ID, m.Name, m.CreatedTime = uuid.NewString(), nil, new(time.Now().UnixMilli())
	for _, key := range []string{timestampsSinceKey, timestampsSinceTimeKey, protectedBeforeKey, rowVersionColumnKey, catalogIDKey} {
		delete(m.Configuration, key)
	}
	if d.Property(AutoCompactKey) == "" {
		m.Configuration[AutoCompactKey] = "true"
	}
	if d.Protocol.CatalogManaged() { // the catalog manages only the source
		clone.Protocol = d.Protocol.Without(catalogManaged)
	}
	if err := clone.nameRowTrackingColumns(); err != nil {
		return nil, err
	}
	return Define(clone.Protocol, m)
}

// WithoutNewVectors returns the definition under which no deletion vector is written.
func (d *Definition) WithoutNewVectors() (*Definition, error) {
	if d.Property(deletionVectorsKey) == "" {
		return d, nil
	}
	m := d.Metadata.withOwnProperties()
	delete(m.Configuration, deletionVectorsKey)
	return Define(d.Protocol, m)
}

// Without returns the lowest protocol that has all of p's features but one.
func (p *Protocol) Without(name string) *Protocol {
	kept := slices.DeleteFunc(p.Features(), func(other string) bool { return featureNamed(other).name == name })
	// Older versions imply whole sets of features, so one serves only if the table has just that set.
	lowest := (&Protocol{MinReaderVersion: 1, MinWriterVersion: 1}).with(kept)
	if len(lowest.Features()) == len(kept) {
		return lowest
	}
	lowest.MinWriterVersion = featureWriterVersion
	return lowest.listing(kept)
}

// DroppedByReplace returns the properties that go when the table is defined anew. Those that its log and files rest on stay.
func (d *Definition) DroppedByReplace() []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(d.Metadata.Configuration)), func(key string) bool {
		return slices.Contains(maintained, key) || slices.Contains(keptByRestore, key) || slices.Contains(d.fixedByCatalog(), key) ||
			key == AutoCompactKey || key == rowTrackingKey || strings.HasPrefix(key, "delta.columnMapping.")
	})
}
