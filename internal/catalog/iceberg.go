package catalog

import (
	"context"

	"github.com/tarn/tarn/internal/types"
)

// IcebergTable is what a catalog records of an Iceberg table.
type IcebergTable struct {
	Location, MetadataLocation, UUID string
	Columns                          *types.Type
}

// IcebergRegistry is a catalog that holds Iceberg tables as Iceberg's own clients expect them.
type IcebergRegistry interface {
	// SetIceberg creates a table's entry, or atomically moves it to other metadata. It fails
	// with errs.ErrExists if the entry is no Iceberg table, or has another location.
	SetIceberg(ctx context.Context, schema, table string, t IcebergTable) error
}
