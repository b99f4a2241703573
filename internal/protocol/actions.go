// Package protocol is the content of a Delta log: actions, features,
// properties, statistics, partition values and paths. It does no I/O.
package protocol

import "strconv"

// Action is one line of a commit or one row of a checkpoint. One field is set.
// The tags give both the JSON and the Parquet names.
type Action struct {
	CommitInfo     *CommitInfo     `json:"commitInfo,omitzero" tarn:"-"`
	Protocol       *Protocol       `json:"protocol,omitzero"`
	Metadata       *Metadata       `json:"metaData,omitzero"`
	Txn            *Txn            `json:"txn,omitzero"`
	DomainMetadata *DomainMetadata `json:"domainMetadata,omitzero"`
	Add            *Add            `json:"add,omitzero"`
	Remove         *Remove         `json:"remove,omitzero"`
	ChangeFile     *ChangeFile     `json:"cdc,omitzero" tarn:"-"`
	// These two are only in V2 checkpoints.
	CheckpointMetadata *CheckpointMetadata `json:"checkpointMetadata,omitzero"`
	Sidecar            *Sidecar            `json:"sidecar,omitzero"`
}

// Protocol says what readers and writers of the table must implement.
type Protocol struct {
	MinReaderVersion int32    `json:"minReaderVersion"`
	MinWriterVersion int32    `json:"minWriterVersion"`
	ReaderFeatures   []string `json:"readerFeatures,omitzero"`
	WriterFeatures   []string `json:"writerFeatures,omitzero"`
}

// Metadata is a table's identity, schema, partitioning and properties.
type Metadata struct {
	ID               string            `json:"id"`
	Name             *string           `json:"name,omitzero"`
	Description      *string           `json:"description,omitzero"`
	Format           Format            `json:"format"`
	SchemaString     string            `json:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns"`
	Configuration    map[string]string `json:"configuration"`
	CreatedTime      *int64            `json:"createdTime,omitzero"`
}

// Format names the encoding of the data files.
type Format struct {
	Provider string            `json:"provider"`
	Options  map[string]string `json:"options"`
}

// Txn records how far an application has got.
type Txn struct {
	AppID       string `json:"appId"`
	Version     int64  `json:"version"`
	LastUpdated *int64 `json:"lastUpdated,omitzero"`
}

// DomainMetadata is named configuration that every writer preserves.
type DomainMetadata struct {
	Domain        string `json:"domain"`
	Configuration string `json:"configuration"`
	Removed       bool   `json:"removed"`
}

// PartitionValues maps partition columns to their text. Nil text is NULL.
type PartitionValues map[string]*string

// Add makes a file part of the table.
type Add struct {
	Path             string             `json:"path"`
	PartitionValues  PartitionValues    `json:"partitionValues"`
	Size             int64              `json:"size"`
	ModificationTime int64              `json:"modificationTime"`
	DataChange       bool               `json:"dataChange"`
	Stats            *string            `json:"stats,omitzero"`
	Tags             map[string]*string `json:"tags,omitzero"`
	DeletionVector   *DeletionVector    `json:"deletionVector,omitzero"`
	RowTracking
	ClusteringProvider *string `json:"clusteringProvider,omitzero"`
}

// RowTracking gives the ids and commit versions of those of a file's rows that carry none of their own.
type RowTracking struct {
	BaseRowID               *int64 `json:"baseRowId,omitzero"`
	DefaultRowCommitVersion *int64 `json:"defaultRowCommitVersion,omitzero"`
}

// Remove takes a file out of the table.
type Remove struct {
	Path                 string          `json:"path"`
	DeletionTimestamp    *int64          `json:"deletionTimestamp,omitzero"`
	DataChange           bool            `json:"dataChange"`
	ExtendedFileMetadata *bool           `json:"extendedFileMetadata,omitzero"`
	PartitionValues      PartitionValues `json:"partitionValues,omitzero"`
	Size                 *int64          `json:"size,omitzero"`
	DeletionVector       *DeletionVector `json:"deletionVector,omitzero"`
	RowTracking
}

// ChangeFile holds rows that a commit changed. A commit that has any puts all its changes in them.
type ChangeFile struct {
	Path            string          `json:"path"`
	PartitionValues PartitionValues `json:"partitionValues"`
	Size            int64           `json:"size"`
	DataChange      bool            `json:"dataChange"`
}

// CheckpointMetadata marks a V2 checkpoint.
type CheckpointMetadata struct {
	Version int64             `json:"version"`
	Tags    map[string]string `json:"tags,omitzero"`
}

// Sidecar names a file that holds some of a V2 checkpoint's adds and removes.
type Sidecar struct {
	Path             string `json:"path"`
	SizeInBytes      int64  `json:"sizeInBytes"`
	ModificationTime int64  `json:"modificationTime"`
}

// DeletionVector locates the list of a file's deleted rows.
type DeletionVector struct {
	StorageType    string `json:"storageType"`
	PathOrInlineDV string `json:"pathOrInlineDv"`
	Offset         *int32 `json:"offset,omitzero"`
	SizeInBytes    int32  `json:"sizeInBytes"`
	Cardinality    int64  `json:"cardinality"`
}

// FileKey identifies a logical file, whichever action or spelling names it.
type FileKey struct {
	Path           string // as ResolvePath gives it
	DeletionVector string
}

func keyOf(path string, dv *DeletionVector) FileKey {
	key := FileKey{}
	key.Path, _ = ResolvePath(path)
	if dv != nil {
		key.DeletionVector = dv.StorageType + dv.PathOrInlineDV
		if dv.Offset != nil {
			key.DeletionVector += "@" + strconv.Itoa(int(*dv.Offset))
		}
	}
	return key
}

// Key returns the file's identity.
func (a *Add) Key() FileKey { return keyOf(a.Path, a.DeletionVector) }

// Key returns the file's identity.
func (r *Remove) Key() FileKey { return keyOf(r.Path, r.DeletionVector) }

// DeletedRows counts the rows that the file's deletion vector deletes.
func (a *Add) DeletedRows() int64 {
	if a.DeletionVector == nil {
		return 0
	}
	return a.DeletionVector.Cardinality
}

// Removal returns the action that deletes the file's rows, at a time in milliseconds.
func (a *Add) Removal(at int64) *Remove {
	values := a.PartitionValues
	if values == nil {
		values = PartitionValues{}
	}
	return &Remove{
		Path: a.Path, DeletionTimestamp: &at, DataChange: true, ExtendedFileMetadata: new(true),
		PartitionValues: values, Size: new(a.Size), DeletionVector: a.DeletionVector, RowTracking: a.RowTracking,
	}
}
