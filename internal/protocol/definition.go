package protocol

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// Definition is a table's protocol and metadata, parsed. It is immutable.
type Definition struct {
	Protocol *Protocol
	Metadata *Metadata
	Schema   *types.Type
	// Stored is Schema with each field's column mapping, if the table has that.
	Stored *types.Type
	// PartitionColumns and DataColumns are positions in Schema. Only the latter are read from files.
	PartitionColumns, DataColumns []int
	// hidden counts the columns that WithColumns has added.
	hidden int
}

// Define parses a table's metadata, and refuses a table whose rows Tarn could misread.
func Define(p *Protocol, m *Metadata) (*Definition, error) {
	if err := p.checkKnown(); err != nil {
		return nil, err
	}
	if provider := m.Format.Provider; provider != "" && !strings.EqualFold(provider, "parquet") {
		return nil, errs.New(errs.ErrUnsupported, "the table's files are %q, and Tarn reads only Parquet", provider)
	}
	schema, err := types.ParseSchema(m.SchemaString)
	if err != nil {
		return nil, err
	}
	if err := checkTypeChanges(schema); err != nil {
		return nil, err
	}
	d := &Definition{Protocol: p, Metadata: m, Schema: schema}
	if d.PartitionColumns, err = schema.FindAll(m.PartitionColumns); err != nil {
		return nil, errs.New(errs.ErrCorrupt, "the table's partition columns do not fit its schema: %s", err.Error())
	}
	for i, f := range schema.Fields {
		if !slices.Contains(d.PartitionColumns, i) {
			d.DataColumns = append(d.DataColumns, i)
		} else if f.Type.Kind.IsNested() {
			return nil, errs.New(errs.ErrCorrupt, "the table's partition column %q is a %s", f.Name, f.Type)
		}
	}
	if d.Stored, err = d.mapColumns(); err != nil {
		return nil, err
	}
	return d, nil
}

// WithColumns returns the definition by which to read or write files that hold more than the table's columns.
func (d *Definition) WithColumns(columns ...types.Field) *Definition {
	wide := *d
	wide.Schema = types.StructOf(slices.Concat(d.Schema.Fields, columns)...)
	wide.Stored = types.StructOf(slices.Concat(d.Stored.Fields, columns)...)
	wide.DataColumns = slices.Concat(d.DataColumns, wide.Schema.All()[len(d.Schema.Fields):])
	wide.hidden += len(columns)
	return &wide
}

func (d *Definition) isHidden(column int) bool { return column >= len(d.Schema.Fields)-d.hidden }

// Same reports whether two definitions, either of which may be nil, describe one table in one way.
func (d *Definition) Same(other *Definition) bool {
	return d == other || d != nil && other != nil && d.Metadata.ID == other.Metadata.ID &&
		sameMetadata(d.Metadata, other.Metadata) && d.Protocol.String() == other.Protocol.String()
}

// PartitionSchema is the struct of the partition columns, as they are stored.
func (d *Definition) PartitionSchema() *types.Type { return d.Stored.Select(d.PartitionColumns) }

// ShowsAs reports whether the columns, partitioning and comment are those of other metadata.
func (m *Metadata) ShowsAs(other *Metadata) bool {
	return m.SchemaString == other.SchemaString && slices.Equal(m.PartitionColumns, other.PartitionColumns) && reflect.DeepEqual(m.Description, other.Description)
}

func sameMetadata(a, b *Metadata) bool {
	return sameContent(a, b) && reflect.DeepEqual(a.Name, b.Name) && reflect.DeepEqual(a.Description, b.Description)
}

func sameContent(a, b *Metadata) bool {
	return a.SchemaString == b.SchemaString && maps.Equal(a.Configuration, b.Configuration) &&
		slices.EqualFunc(a.PartitionColumns, b.PartitionColumns, strings.EqualFold)
}
