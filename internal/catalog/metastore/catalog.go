package metastore

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/errs"
)

// Catalog is a catalog.Catalog and a catalog.IcebergRegistry.
type Catalog struct {
	client    Client
	warehouse string
}

// New takes the folder of new schemas, which may be empty.
func New(client Client, warehouse string) (_ *Catalog, err error) {
	warehouse, err = catalog.Absolute(warehouse)
	return &Catalog{client, warehouse}, err
}

// Schemas returns the databases.
func (c *Catalog) Schemas(ctx context.Context) ([]string, error) { return c.client.Schemas(ctx) }

// CreateSchema leaves the location to the server if neither the user nor the settings give one.
func (c *Catalog) CreateSchema(ctx context.Context, schema, location, comment string) error {
	if location == "" {
		location = c.inWarehouse(schema)
	}
	return c.client.CreateSchema(ctx, schema, toHadoop(location), oneLine(comment, longestComment))
}

func (c *Catalog) inWarehouse(schema string) string {
	if c.warehouse == "" {
		return ""
	}
	return strings.TrimSuffix(c.warehouse, "/") + "/" + schema + ".db"
}

// DropSchema leaves its folder.
func (c *Catalog) DropSchema(ctx context.Context, schema string) error {
	return c.client.DropSchema(ctx, schema)
}

// Tables gives no location to a table whose own Tarn cannot use, so that one such does not hide the others.
func (c *Catalog) Tables(ctx context.Context, schema string) (entries []catalog.Entry, _ error) {
	tables, err := c.client.Tables(ctx, schema)
	for _, t := range tables {
		e, _ := t.entry(schema)
		entries = append(entries, e)
	}
	return entries, err
}

// Table returns an entry of any format.
func (c *Catalog) Table(ctx context.Context, schema, table string) (catalog.Entry, error) {
	t, err := c.client.Table(ctx, schema, table)
	if err != nil {
		return catalog.Entry{}, err
	}
	return t.entry(schema)
}

// Place chooses the folder of the table's name in that of its schema, as Hive does.
func (c *Catalog) Place(ctx context.Context, schema, table, location string) (catalog.Entry, error) {
	e := catalog.Entry{Schema: schema, Table: table, Location: location}
	folder, err := c.client.SchemaLocation(ctx, schema)
	if err != nil || location != "" {
		return e, err
	}
	if folder, err = fromHadoop(folder); folder == "" && err == nil {
		if folder = c.inWarehouse(schema); folder == "" {
			err = errs.New(errs.ErrInvalid, "its schema has no location; give the table a LOCATION, or the catalog a warehouse")
		}
	}
	e.Location, e.Purged = strings.TrimSuffix(folder, "/")+"/"+table, true
	return e, err
}

// Drop removes only the entry.
func (c *Catalog) Drop(ctx context.Context, e catalog.Entry) error {
	return c.client.Drop(ctx, e.Schema, e.Table)
}

// untilWon runs an attempt again while it loses to other writers.
func untilWon(ctx context.Context, attempt func() error) error {
	const attempts = 8
	for n := 1; ; n++ {
		if err := attempt(); n == attempts || !errors.Is(err, errs.ErrConflict) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(rand.N(10 * time.Millisecond << n)):
		}
	}
}
