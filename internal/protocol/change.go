package protocol

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// Change describes the table that an operation wants.
type Change struct {
	Schema      *types.Type
	PartitionBy []string
	// Replaces says that none of the table's rows stay, so that its columns may change in any way.
	Replaces bool
	// Properties are set on top of those that the table has, less those that are Unset.
	Properties map[string]string
	Unset      []string
	// Comment, if set, becomes the table's. An empty one is none.
	Comment *string
}

// Unchanged returns the change that leaves the table as it is.
func (d *Definition) Unchanged() Change {
	return Change{Schema: d.Schema, PartitionBy: d.Metadata.PartitionColumns}
}

// Apply returns the definition after a change, keeping all that the change does
// not name. A nil d stands for a table that does not exist yet. The result
// shares d's Protocol and Metadata where they stay the same.
func (d *Definition) Apply(change Change) (next *Definition, warnings []string, err error) {
	wanted, err := parseRequest(change.Properties)
	if err != nil {
		return nil, nil, err
	}
	draft := &Definition{
		Protocol: &Protocol{MinReaderVersion: 1, MinWriterVersion: 2},
		Metadata: &Metadata{ID: uuid.NewString(), Format: Format{Provider: "parquet", Options: map[string]string{}}, CreatedTime: new(time.Now().UnixMilli())},
	}
	draft.Metadata.Configuration = map[string]string{AutoCompactKey: "true"}
	if d != nil {
		draft.Protocol, draft.Metadata = d.Protocol, new(*d.Metadata)
	}
	if err := draft.setProperties(change, wanted.properties); err != nil {
		return nil, nil, err
	}
	implied := draft.implyIceberg(wanted.properties)
	if err := draft.setSchema(change, d); err != nil {
		return nil, nil, err
	}
	draft.Protocol = draft.Protocol.atLeast(wanted.versions).with(wanted.features)
	if warnings, err = draft.addMissingFeatures(d); err != nil {
		return nil, nil, err
	}
	if d != nil && sameMetadata(d.Metadata, draft.Metadata) {
		draft.Metadata = d.Metadata
	}
	if next, err = Define(draft.Protocol, draft.Metadata); err != nil {
		return nil, nil, err
	}
	if !d.Same(next) {
		err = cmp.Or(next.checkNames(), next.checkNewVoids(d), next.checkIceberg(d))
	}
	if err == nil {
		err = next.CheckWrite()
	}
	return next, slices.Concat(implied, warnings, next.awkwardNames(d)), err
}

// setProperties changes a draft, as setSchema does.
func (d *Definition) setProperties(change Change, set map[string]string) error {
	m := d.Metadata
	if change.Comment != nil {
		if m.Description = change.Comment; *change.Comment == "" {
			m.Description = nil
		}
	}
	properties := map[string]string{}
	maps.Copy(properties, m.Configuration)
	for _, key := range change.Unset {
		if err := unset(properties, key); err != nil {
			return err
		}
	}
	maps.Copy(properties, set)
	if m.Configuration = properties; !d.flag(inCommitTimestampsKey, false) {
		delete(properties, timestampsSinceKey)
		delete(properties, timestampsSinceTimeKey)
	}
	return d.nameRowTrackingColumns()
}

func (d *Definition) setSchema(change Change, before *Definition) (err error) {
	if d.Metadata.PartitionColumns, err = checkLayout(change.Schema, change.PartitionBy); err != nil {
		return err
	}
	if d.Schema = change.Schema; before != nil && !change.Replaces {
		if d.Schema, err = d.recordTypeChanges(before); err != nil {
			return err
		}
	}
	if err := d.assignMapping(before, change.Replaces); err != nil {
		return err
	}
	text, err := d.Schema.JSON()
	if err != nil {
		return errs.New(errs.ErrSchema, "the schema cannot be stored: %w", err)
	}
	if before != nil { // another engine may have spelt the same schema otherwise
		if old, err := before.Schema.JSON(); err == nil && old == text {
			return nil
		}
	}
	d.Metadata.SchemaString = text
	return nil
}

// addMissingFeatures raises the protocol for what the change has begun to use.
func (d *Definition) addMissingFeatures(before *Definition) (warnings []string, err error) {
	missing := d.missingFeatures()
	if before != nil {
		lackedAlready := before.missingFeatures()
		missing = slices.DeleteFunc(missing, func(name string) bool { return slices.Contains(lackedAlready, name) })
	}
	// A property asks for its feature. A column's type does not, so the user must hear of it.
	for _, name := range missing {
		kind := featureNamed(name).columnType
		if kind != types.Void && before != nil {
			return nil, errs.New(errs.ErrUnsupported,
				"a %s column needs the table feature %s, which older readers lack; to turn it on, set the property %s%[2]s=supported",
				types.Of(kind), name, featurePrefix)
		}
		if instead := map[types.Kind]string{types.TimestampNTZ: "TIMESTAMP", types.Variant: "STRING"}[kind]; instead != "" {
			warnings = append(warnings, fmt.Sprintf(
				"the table has the feature %s for its %s columns, so older readers cannot open it; declare them as %s to avoid that", name, types.Of(kind), instead))
		}
	}
	d.Protocol = d.Protocol.with(missing)
	return warnings, nil
}

// checkNames refuses columns that a feature has reserved, and properties that name columns that are not there.
func (d *Definition) checkNames() error {
	err := d.checkReserved("row tracking", d.Property(rowIDColumnKey), d.Property(rowVersionColumnKey))
	if err == nil && d.ChangeFeed() {
		err = d.CheckChangeColumns()
	}
	if err != nil {
		return err
	}
	for _, path := range d.StatsColumns() {
		if _, err := d.Schema.Along(path); err != nil {
			return fmt.Errorf("the property %s: %w", statsColumnsKey, err)
		}
		if slices.Contains(d.PartitionColumns, d.Schema.Index(path[0])) {
			return errs.New(errs.ErrSchema, "the property %s names the partition column %q, which has no statistics", statsColumnsKey, path[0])
		}
	}
	return nil
}

// CheckChangeColumns refuses a table with a column that would be taken for one of ChangeColumns.
func (d *Definition) CheckChangeColumns() error {
	return d.checkReserved("change feed", types.StructOf(ChangeColumns...).Names()...)
}

func (d *Definition) checkReserved(feature string, names ...string) error {
	for _, name := range names {
		for c, f := range d.Stored.Fields {
			switch {
			case d.isHidden(c):
			case strings.EqualFold(f.Name, name):
				return errs.New(errs.ErrSchema, "the table cannot have a column %q, because its %s needs that name", name, feature)
			case strings.EqualFold(f.StoredName(), name):
				return errs.New(errs.ErrSchema, "column %q is stored as %q, and the table's %s needs that name; renaming a column does not change how it is stored", f.Name, name, feature)
			}
		}
	}
	return nil
}

// StatsColumns returns the columns that the table has chosen by name for statistics.
func (d *Definition) StatsColumns() [][]string {
	paths, _ := types.ParsePaths(d.Property(statsColumnsKey)) // none, if it is not set
	return paths
}

// SetStatsColumns makes a change choose other columns for statistics.
func (c *Change) SetStatsColumns(paths [][]string) {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = types.QuotePath(path)
	}
	if c.Unset = []string{statsColumnsKey}; len(paths) > 0 {
		c.Properties = map[string]string{statsColumnsKey: strings.Join(names, ",")}
	}
}

// awkwardNames warns of new column names that Spark writes only under column mapping.
func (d *Definition) awkwardNames(before *Definition) []string {
	list := func(d *Definition) (names []string) {
		if d == nil || d.MapsColumns() {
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
