package cli

import (
	"context"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/catalog/rest"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/iceberg"
)

// register is an iceberg.Registrar.
func (a *app) register(ctx context.Context, text string, v *iceberg.Version) error {
	name, register, err := a.icebergCatalog(text)
	if err != nil {
		return err
	}
	return register(ctx, name, v)
}

// icebergCatalog reads an Iceberg table's name, and returns what commits to its catalog. It makes no request.
func (a *app) icebergCatalog(text string) (name catalog.Name, _ func(context.Context, catalog.Name, *iceberg.Version) error, err error) {
	if name, err = a.catalogs().TableName(text, catalog.Name{}); err != nil {
		return name, nil, err
	}
	settings, err := a.catalogSettings(name.Catalog)
	if err != nil {
		return name, nil, err
	}
	if settings.Type == catalog.IcebergREST {
		server, err := rest.Open(settings)
		return name, server.Register, err
	}
	opened, err := a.catalogs().Catalog(name.Catalog)
	registry, isOne := opened.(catalog.IcebergRegistry)
	if err == nil && !isOne {
		err = errs.New(errs.ErrUnsupported, "the catalog %s is of the type %s, but Iceberg tables need iceberg-rest, hive or glue", name.Catalog, settings.Type)
	}
	return name, func(ctx context.Context, name catalog.Name, v *iceberg.Version) error {
		return registry.SetIceberg(ctx, name.Schema, name.Table, catalog.IcebergTable{Location: v.Location, MetadataLocation: v.URL(), UUID: v.UUID, Columns: v.Schema().Type})
	}, err
}
