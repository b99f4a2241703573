package protocol

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// Definition is a table's protocol and metadata, parsed. It is immutable.
type Definition struct {
	Protocol *Protocol
	Metadata *Metadata
	Schema   *types.Type
	// PartitionColumns and DataColumns are positions in Schema. Only the latter are stored in files.
	PartitionColumns, DataColumns []int
}

// Define parses a table's metadata.
func Define(p *Protocol, m *Metadata) (*Definition, error) {
	if err := p.checkKnown(); err != nil {
		return nil, err
	}
	return define(p, m)
}

func define(p *Protocol, m *Metadata) (*Definition, error) {
	schema, err := types.ParseSchema(m.SchemaString)
	if err != nil {
		return nil, err
	}
	d := &Definition{Protocol: p, Metadata: m, Schema: schema}
	if d.PartitionColumns, err = schema.FindAll(m.PartitionColumns); err != nil {
		return nil, errs.New(errs.ErrCorrupt, "the table's partition columns do not fit its schema: %s", err.Error())
	}
	for i := range schema.Fields {
		if !slices.Contains(d.PartitionColumns, i) {
			d.DataColumns = append(d.DataColumns, i)
		}
	}
	return d, nil
}

// Change describes the table that an operation wants.
type Change struct {
	Schema      *types.Type
	PartitionBy []string
	// Properties are set on top of those that the table has.
	Properties map[string]string
}

// Apply returns the definition after a change, keeping all that the change does
// not name. A nil d stands for a table that does not exist yet. The result
// shares d's Protocol and Metadata where they stay the same.
func (d *Definition) Apply(change Change) (next *Definition, warnings []string, err error) {
	partitionBy, err := checkLayout(change.Schema, change.PartitionBy)
	if err != nil {
		return nil, nil, err
	}
	properties, wanted, err := checkProperties(change.Properties)
	if err != nil {
		return nil, nil, err
	}
	p := &Protocol{MinReaderVersion: 1, MinWriterVersion: 2}
	m := Metadata{ID: uuid.NewString(), Format: Format{Provider: "parquet", Options: map[string]string{}}, CreatedTime: new(time.Now().UnixMilli())}
	if d != nil {
		p, m = d.Protocol, *d.Metadata
	}
	if d == nil || !d.Schema.Equal(change.Schema) {
		if m.SchemaString, err = change.Schema.JSON(); err != nil {
			return nil, nil, errs.New(errs.ErrSchema, "the schema cannot be stored: %w", err)
		}
	}
	m.PartitionColumns, m.Configuration = partitionBy, overlayProperties(m.Configuration, properties)
	if next, err = define(p.with(wanted), &m); err != nil {
		return nil, nil, err
	}
	if d != nil && sameContent(d.Metadata, &m) {
		next.Metadata = d.Metadata
	}
	if warnings, err = next.addMissingFeatures(d); err != nil {
		return nil, nil, err
	}
	return next, append(warnings, next.awkwardNames(d)...), next.CheckWrite()
}

// Same reports whether two definitions, either of which may be nil, describe one table in one way.
func (d *Definition) Same(other *Definition) bool {
	return d == other || d != nil && other != nil && d.Metadata.ID == other.Metadata.ID &&
		sameContent(d.Metadata, other.Metadata) && d.Protocol.String() == other.Protocol.String() &&
		reflect.DeepEqual(d.Metadata.Name, other.Metadata.Name) && reflect.DeepEqual(d.Metadata.Description, other.Metadata.Description)
}

// PartitionSchema is the struct of the partition columns.
func (d *Definition) PartitionSchema() *types.Type { return d.Schema.Select(d.PartitionColumns) }

func sameContent(a, b *Metadata) bool {
	return a.SchemaString == b.SchemaString && maps.Equal(a.Configuration, b.Configuration) &&
		slices.EqualFunc(a.PartitionColumns, b.PartitionColumns, strings.EqualFold)
}

// addMissingFeatures raises the protocol for what the change has begun to use.
func (d *Definition) addMissingFeatures(before *Definition) (warnings []string, err error) {
	missing := d.missingFeatures()
	if before != nil {
		lackedAlready := before.missingFeatures()
		missing = slices.DeleteFunc(missing, func(name string) bool { return slices.Contains(lackedAlready, name) })
	}
	// A property asks for its feature. A column's type does not, so the user must hear of it.
	if slices.Contains(missing, timestampNTZ) {
		if before != nil {
			return nil, errs.New(errs.ErrUnsupported,
				"a TIMESTAMP_NTZ column needs the table feature %s, which older readers lack; to turn it on, set the property %s%[1]s=supported",
				timestampNTZ, featurePrefix)
		}
		warnings = append(warnings, fmt.Sprintf(
			"the table has the feature %s for its TIMESTAMP_NTZ columns, so older readers cannot open it; declare them as TIMESTAMP to avoid that", timestampNTZ))
	}
	d.Protocol = d.Protocol.with(missing)
	return warnings, nil
}

// awkwardNames warns of new column names that Spark writes only under column mapping.
func (d *Definition) awkwardNames(before *Definition) []string {
	list := func(d *Definition) (names []string) {
		if d == nil {
			return nil
		}
		d.Schema.Walk(func(path []string, f types.Field) {
			if strings.ContainsAny(f.Name, " ,;{}()\n\t=") {
				names = append(names, fmt.Sprintf("%q", strings.Join(path, ".")))
			}
		})
		return names
	}
	old := list(before)
	names := slices.DeleteFunc(list(d), func(name string) bool { return slices.Contains(old, name) })
	if len(names) == 0 {
		return nil
	}
	const shown = 3
	text := strings.Join(names[:min(shown, len(names))], ", ")
	if len(names) > shown {
		text += fmt.Sprintf(" and %d more", len(names)-shown)
	}
	return []string{"column names are kept as they are (" + text + "), but Spark writes names with spaces or any of ,;{}()= only under column mapping"}
}

// checkLayout returns the partition columns as the schema spells them.
func checkLayout(schema *types.Type, partitionBy []string) ([]string, error) {
	if len(schema.Fields) == 0 {
		return nil, errs.New(errs.ErrSchema, "a table needs at least one column")
	}
	if err := schema.CheckNames(); err != nil {
		return nil, err
	}
	positions, err := schema.FindAll(partitionBy)
	if err != nil {
		return nil, fmt.Errorf("partition columns: %w", err)
	}
	if len(positions) == len(schema.Fields) {
		return nil, errs.New(errs.ErrSchema, "every column is a partition column; at least one must be left for the files")
	}
	partition := schema.Select(positions)
	for _, f := range partition.Fields {
		if f.Type.Kind.IsNested() || f.Type.Kind == types.Void {
			return nil, errs.New(errs.ErrSchema, "cannot partition by %q, which is %s", f.Name, f.Type)
		}
	}
	return partition.Names(), nil
}
