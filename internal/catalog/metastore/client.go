// Package metastore is the catalog that Hive Metastore and Glue have in common. Both keep
// Hive's kind of entry, in which Spark and Iceberg each have conventions for their tables.
package metastore

import "context"

// Client is a server's own protocol. It fails with the errors of the package catalog.
type Client interface {
	Schemas(ctx context.Context) ([]string, error)
	// SchemaLocation may be empty.
	SchemaLocation(ctx context.Context, schema string) (string, error)
	CreateSchema(ctx context.Context, schema, location, comment string) error
	// DropSchema and Drop delete no files.
	DropSchema(ctx context.Context, schema string) error
	Drop(ctx context.Context, schema, table string) error
	Tables(ctx context.Context, schema string) ([]*Table, error)
	Table(ctx context.Context, schema, table string) (*Table, error)
	Create(ctx context.Context, schema string, t *Table) error
	// Alter reads an entry and, if edit says that it has changed, writes back its Parameters, Columns and
	// Comment, keeping all else. It fails with errs.ErrConflict rather than undo a move of an Iceberg table's pointer.
	Alter(ctx context.Context, schema, table string, edit func(*Table) (changed bool, err error)) error
}

// Table is the part of an entry that Tarn reads or writes. Its locations are as Hadoop spells them.
type Table struct {
	Name, Type, Comment string
	// Parameters is never nil.
	Parameters                       map[string]string
	Location                         string
	Columns                          []Column
	PartitionKeys                    []string
	InputFormat, OutputFormat, Serde string
	SerdeParameters                  map[string]string
	// IsLink says that it shows another entry, which dropping it leaves.
	IsLink bool
}

// Column has its type in Hive's spelling.
type Column struct{ Name, Type, Comment string }

// Pointer is the parameter that names an Iceberg table's current metadata file.
const Pointer = "metadata_location"
