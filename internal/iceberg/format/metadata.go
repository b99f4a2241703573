package format

import (
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
)

// Metadata is one version of a table.
type Metadata struct {
	FormatVersion   int               `json:"format-version"`
	UUID            string            `json:"table-uuid"`
	Location        string            `json:"location"`
	LastSequence    int64             `json:"last-sequence-number"`
	UpdatedMillis   int64             `json:"last-updated-ms"`
	LastColumnID    int32             `json:"last-column-id"`
	SchemaID        int               `json:"current-schema-id"`
	Schemas         []Schema          `json:"schemas"`
	SpecID          int32             `json:"default-spec-id"`
	Specs           []Spec            `json:"partition-specs"`
	LastPartitionID int32             `json:"last-partition-id"`
	SortOrderID     int               `json:"default-sort-order-id"`
	SortOrders      []SortOrder       `json:"sort-orders"`
	Properties      map[string]string `json:"properties"`
	SnapshotID      int64             `json:"current-snapshot-id"`
	Refs            map[string]Ref    `json:"refs"`
	Snapshots       []Snapshot        `json:"snapshots"`
	SnapshotLog     []LogEntry        `json:"snapshot-log"`
	NextRowID       *int64            `json:"next-row-id,omitzero"`
}

// SortOrder is only ever none.
type SortOrder struct {
	ID     int        `json:"order-id"`
	Fields []struct{} `json:"fields"`
}

// Ref is a branch or a tag.
type Ref struct {
	SnapshotID int64  `json:"snapshot-id"`
	Type       string `json:"type"`
}

// MainBranch has the current snapshot.
const MainBranch = "main"

// LogEntry says when a snapshot became the current one.
type LogEntry struct {
	SnapshotID int64 `json:"snapshot-id"`
	Millis     int64 `json:"timestamp-ms"`
}

// Snapshot is the table's files at one time.
type Snapshot struct {
	ID           int64             `json:"snapshot-id"`
	ParentID     *int64            `json:"parent-snapshot-id,omitzero"`
	Sequence     int64             `json:"sequence-number"`
	Millis       int64             `json:"timestamp-ms"`
	ManifestList string            `json:"manifest-list"`
	Summary      map[string]string `json:"summary"`
	SchemaID     int               `json:"schema-id"`
	FirstRowID   *int64            `json:"first-row-id,omitzero"`
	AddedRows    *int64            `json:"added-rows,omitzero"`
}

// ParseMetadata refuses a table without a current schema, partitioning and snapshot.
func ParseMetadata(text []byte) (*Metadata, error) {
	m := &Metadata{}
	if err := json.Unmarshal(text, m); err != nil {
		return nil, err
	}
	if m.Schema() == nil || m.Current() == nil || m.Spec(m.SpecID) == nil {
		return nil, errors.New("it lacks its current schema, partitioning or snapshot")
	}
	return m, nil
}

func find[T any](all []T, is func(T) bool) *T {
	if i := slices.IndexFunc(all, is); i >= 0 {
		return &all[i]
	}
	return nil
}

// Schema returns the current one.
func (m *Metadata) Schema() *Schema {
	return find(m.Schemas, func(s Schema) bool { return s.ID == m.SchemaID })
}

// Current returns the snapshot that readers see.
func (m *Metadata) Current() *Snapshot {
	return find(m.Snapshots, func(s Snapshot) bool { return s.ID == m.SnapshotID })
}

// Spec returns nil if there is none such.
func (m *Metadata) Spec(id int32) *Spec {
	return find(m.Specs, func(s Spec) bool { return s.ID == id })
}

// SetSnapshots makes the last of some the current one, and drops all others.
func (m *Metadata) SetSnapshots(snapshots []Snapshot) {
	m.Snapshots, m.SnapshotLog = snapshots, nil
	for _, s := range snapshots {
		m.SnapshotID, m.LastSequence, m.SnapshotLog = s.ID, s.Sequence, append(m.SnapshotLog, LogEntry{s.ID, s.Millis})
	}
	m.Refs = map[string]Ref{MainBranch: {m.SnapshotID, "branch"}}
}

// NameMappingKey is the property that has the ids for files without them.
const NameMappingKey = "schema.name-mapping.default"

// MappedField gives an id to the fields of some names in a file. A schema's own has only Fields.
type MappedField struct {
	ID     int32          `json:"field-id"`
	Names  []string       `json:"names"`
	Fields []*MappedField `json:"fields,omitzero"`
}

// NameMapping returns a copy of the table's, which is empty if it has none.
func (m *Metadata) NameMapping() (*MappedField, error) {
	root := &MappedField{}
	if text := m.Properties[NameMappingKey]; text != "" {
		if err := json.Unmarshal([]byte(text), &root.Fields); err != nil {
			return nil, err
		}
	}
	if !root.namesAll() {
		return nil, errors.New("its name mapping has a field without a name")
	}
	return root, nil
}

func (f *MappedField) namesAll() bool {
	return !slices.ContainsFunc(f.Fields, func(child *MappedField) bool { return child == nil || len(child.Names) == 0 || !child.namesAll() })
}

// Field returns the one that has a name, or nil. A nil parent has none.
func (f *MappedField) Field(name string) *MappedField {
	if f != nil {
		for _, child := range f.Fields {
			if slices.Contains(child.Names, name) {
				return child
			}
		}
	}
	return nil
}
