package catalog

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/errs"
)

// What the names and locations of a table's companions add to its own.
const (
	QuarantineSuffix = "_quarantine"
	BadRowsSuffix    = "_bad_rows"
	StateSuffix      = "_cdc_state"
)

// Companion returns the table that goes with another, under its name and a suffix. A new one lies
// beside the other, where a command that is given that one's location finds it too.
func (c *Catalogs) Companion(ctx context.Context, of *Table, suffix string, options *tarn.Options) (*Table, error) {
	name, location := of.Name, ""
	if name.Table += suffix; !of.Entry.Managed {
		location = WithSuffix(of.Entry.Location, suffix)
	}
	t, err := c.find(ctx, name, options)
	if !errors.Is(err, errs.ErrNotFound) {
		return t, err
	}
	if t, err = c.place(ctx, name, location, options); err != nil {
		return nil, err
	}
	if t.Entry.Purged = t.Entry.Purged || of.Entry.Purged; t.Entry.Purged {
		if _, err = t.Latest(ctx); errors.Is(err, errs.ErrNotFound) {
			err = checkVacant(ctx, name, t.Entry.Location)
		}
	}
	return t, err
}

// Companions returns the names of those that the catalog is known to have.
func (c *Catalogs) Companions(ctx context.Context, of Name) (names []Name) {
	for _, suffix := range []string{QuarantineSuffix, BadRowsSuffix, StateSuffix} {
		name := Name{of.Catalog, of.Schema, of.Table + suffix}
		err := c.in(name, func(catalog Catalog) error {
			_, err := catalog.Table(ctx, name.Schema, name.Table)
			return err
		})
		if err == nil {
			names = append(names, name)
		}
	}
	return names
}

// Beside returns the companion of a table, which need not exist.
func (c *Catalogs) Beside(ctx context.Context, of Given, suffix string, options *tarn.Options) (*tarn.Table, error) {
	if of.Named == nil {
		return tarn.NewTable(WithSuffix(of.Location(), suffix), options)
	}
	g, err := givenByName(c.Companion(ctx, of.Named, suffix, options))
	return g.Table, err
}

// WithSuffix returns the name or location of a table's companion.
func WithSuffix(table, suffix string) string {
	if base := filepath.Base(table); base == "." || base == ".." {
		table, _ = filepath.Abs(table) // without it the table itself cannot be opened
	}
	return strings.TrimRight(table, "/") + suffix
}
