package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// Schemas returns the names of a catalog's, in order.
func (c *Catalogs) Schemas(ctx context.Context, name string) ([]string, error) {
	catalog, err := c.Catalog(name)
	if err != nil {
		return nil, err
	}
	names, err := catalog.Schemas(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}

// Tables returns those of a schema, in order.
func (c *Catalogs) Tables(ctx context.Context, schema Name) (entries []Entry, _ error) {
	schema.Table = ""
	err := c.in(schema, func(catalog Catalog) (err error) {
		entries, err = catalog.Tables(ctx, schema.Schema)
		return err
	})
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Table, b.Table) })
	return entries, err
}

// CreateSchema takes a location and a comment that may be empty.
func (c *Catalogs) CreateSchema(ctx context.Context, schema Name, location, comment string) error {
	return c.in(schema, func(catalog Catalog) error {
		location, err := Absolute(location)
		if err = cmp.Or(err, schema.checkNew()); err != nil {
			return err
		}
		return catalog.CreateSchema(ctx, schema.Schema, location, comment)
	})
}
