package format

import (
	"cmp"
	"fmt"
)

// The statuses of an entry.
const (
	Existing int32 = iota
	Added
	Deleted
)

// What a manifest or a file holds.
const (
	Data int32 = iota
	Deletes
)

// Entry is a file in a manifest.
type Entry struct {
	Status       int32  `avro:"status"`
	SnapshotID   *int64 `avro:"snapshot_id"`
	Sequence     *int64 `avro:"sequence_number"`
	FileSequence *int64 `avro:"file_sequence_number"`
	File         File   `avro:"data_file"`
}

// File is a data file or a deletion vector.
type File struct {
	Content   int32             `avro:"content"`
	Path      string            `avro:"file_path"`
	Format    string            `avro:"file_format"`
	Partition Tuple             `avro:"partition"`
	Rows      int64             `avro:"record_count"`
	Size      int64             `avro:"file_size_in_bytes"`
	Values    *[]Metric[int64]  `avro:"value_counts"`
	Nulls     *[]Metric[int64]  `avro:"null_value_counts"`
	Lower     *[]Metric[[]byte] `avro:"lower_bounds"`
	Upper     *[]Metric[[]byte] `avro:"upper_bounds"`

	FirstRowID *int64 `avro:"first_row_id"`
	// DataFile is the one that a vector belongs to, and Offset and Length its place in its own.
	DataFile *string `avro:"referenced_data_file"`
	Offset   *int64  `avro:"content_offset"`
	Length   *int64  `avro:"content_size_in_bytes"`
}

// The formats of files.
const (
	Parquet = "PARQUET"
	Puffin  = "PUFFIN"
)

// Metric is one statistic of one column.
type Metric[T any] struct {
	ID    int32 `avro:"key"`
	Value T     `avro:"value"`
}

// Manifest is one in a snapshot's list.
type Manifest struct {
	Path          string          `avro:"manifest_path"`
	Length        int64           `avro:"manifest_length"`
	SpecID        int32           `avro:"partition_spec_id"`
	Content       int32           `avro:"content"`
	Sequence      int64           `avro:"sequence_number"`
	MinSequence   int64           `avro:"min_sequence_number"`
	SnapshotID    int64           `avro:"added_snapshot_id"`
	AddedFiles    int32           `avro:"added_files_count"`
	ExistingFiles int32           `avro:"existing_files_count"`
	DeletedFiles  int32           `avro:"deleted_files_count"`
	AddedRows     int64           `avro:"added_rows_count"`
	ExistingRows  int64           `avro:"existing_rows_count"`
	DeletedRows   int64           `avro:"deleted_rows_count"`
	Partitions    *[]FieldSummary `avro:"partitions"`
	FirstRowID    *int64          `avro:"first_row_id"`
}

// Files counts those that are live.
func (m *Manifest) Files() int { return int(m.AddedFiles + m.ExistingFiles) }

// Rows counts theirs.
func (m *Manifest) Rows() int64 { return m.AddedRows + m.ExistingRows }

// EncodeManifest takes entries of one kind of content, for a new snapshot. The result lacks its path.
func (m *Metadata) EncodeManifest(s *Snapshot, p *Partitioning, entries []Entry) (Manifest, []byte, error) {
	listed := Manifest{SpecID: p.ID, Content: entries[0].File.Content, Sequence: s.Sequence, MinSequence: s.Sequence, SnapshotID: s.ID, Partitions: new(p.summarise(entries))}
	for _, e := range entries {
		switch e.Status {
		case Added:
			listed.AddedFiles, listed.AddedRows = listed.AddedFiles+1, listed.AddedRows+e.File.Rows
		case Existing:
			listed.ExistingFiles, listed.ExistingRows, listed.MinSequence = listed.ExistingFiles+1, listed.ExistingRows+e.File.Rows, min(listed.MinSequence, *e.Sequence)
		default:
			listed.DeletedFiles, listed.DeletedRows = listed.DeletedFiles+1, listed.DeletedRows+e.File.Rows
		}
	}
	data, err := encodeAll(entries, entrySchema(m.FormatVersion, p, false), entrySchema(m.FormatVersion, p, true), map[string]string{
		"schema": Text(m.Schema()), "schema-id": fmt.Sprint(m.SchemaID), "partition-spec": Text(p.Fields), "partition-spec-id": fmt.Sprint(p.ID),
		"format-version": fmt.Sprint(m.FormatVersion), "content": map[int32]string{Data: "data", Deletes: "deletes"}[listed.Content],
	})
	listed.Length = int64(len(data))
	return listed, data, err
}

const newestVersion = 3

// DecodeManifest returns the live entries, with all that they inherit.
func DecodeManifest(data []byte, m *Manifest, p *Partitioning) (live []Entry, err error) {
	entries, err := decodeAll[Entry](data, entrySchema(newestVersion, p, false))
	nextRow := m.FirstRowID
	for _, e := range entries {
		if e.Status == Deleted {
			continue
		}
		e.SnapshotID, e.Sequence, e.FileSequence = cmp.Or(e.SnapshotID, &m.SnapshotID), cmp.Or(e.Sequence, &m.Sequence), cmp.Or(e.FileSequence, &m.Sequence)
		if e.File.FirstRowID == nil && nextRow != nil {
			e.File.FirstRowID, nextRow = nextRow, new(*nextRow+e.File.Rows)
		}
		live = append(live, e)
	}
	if err == nil && len(live) != m.Files() {
		err = fmt.Errorf("it has %d files, where its list says %d", len(live), m.Files())
	}
	return live, err
}

// EncodeList makes a snapshot's. In version 3 it gives row ids to the manifests that lack them, and notes that in both.
func (m *Metadata) EncodeList(s *Snapshot, manifests []Manifest) ([]byte, error) {
	header := map[string]string{"snapshot-id": fmt.Sprint(s.ID), "sequence-number": fmt.Sprint(s.Sequence), "format-version": fmt.Sprint(m.FormatVersion)}
	if m.FormatVersion >= 3 {
		s.FirstRowID = cmp.Or(m.NextRowID, new(int64))
		next := *s.FirstRowID
		for i := range manifests {
			if listed := &manifests[i]; listed.Content == Data && listed.FirstRowID == nil {
				listed.FirstRowID, next = new(next), next+listed.Rows()
			}
		}
		m.NextRowID, s.AddedRows, header["first-row-id"] = &next, new(next-*s.FirstRowID), fmt.Sprint(*s.FirstRowID)
	}
	return encodeAll(manifests, manifestSchema(m.FormatVersion), manifestSchema(m.FormatVersion), header)
}

// DecodeList is its inverse.
func DecodeList(data []byte) ([]Manifest, error) {
	return decodeAll[Manifest](data, manifestSchema(newestVersion))
}
