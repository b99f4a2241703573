package catalog

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/errs"
)

// dropChecker is a catalog that may refuse to drop a schema even once its tables are gone.
type dropChecker interface {
	checkDrop(ctx context.Context, schema string, tables []Entry) error
}

// DropSchema refuses one that has tables, unless it is to drop those first. Every refusal that can be foreseen comes before any change.
func (c *Catalogs) DropSchema(ctx context.Context, schema Name, cascade bool) error {
	if strings.EqualFold(schema.Schema, DefaultSchema) {
		return errs.New(errs.ErrInvalid, "%s: the default schema cannot be dropped; DROP TABLE drops its tables", schema)
	}
	entries, err := c.Tables(ctx, schema)
	if err != nil {
		return err
	}
	for _, e := range entries {
		switch {
		case !cascade:
			return errs.New(errs.ErrInvalid, "%s has tables, such as %s; CASCADE drops them too", schema, e.Table)
		case e.Foreign != "":
			return errs.New(errs.ErrUnsupported, "%s has %s, which is not a Delta table; drop that with its own engine first", schema, e.Table)
		}
	}
	return c.in(schema, func(catalog Catalog) (err error) {
		if checker, checks := catalog.(dropChecker); checks {
			if err := checker.checkDrop(ctx, schema.Schema, entries); err != nil {
				return err
			}
		}
		for _, e := range entries {
			if _, err = planDrop(ctx, catalog, Name{schema.Catalog, schema.Schema, e.Table}); err != nil && !errors.Is(err, ErrNoTable) {
				return fmt.Errorf("its table %s: %w", e.Table, err)
			}
		}
		return dropAll(ctx, catalog, schema, entries)
	})
}

// dropAll plans each drop anew, since the checks of all may have taken long.
func dropAll(ctx context.Context, catalog Catalog, schema Name, entries []Entry) (err error) {
	var dropped []string
	defer func() {
		if err != nil && dropped != nil {
			err = fmt.Errorf("%w; these tables were dropped before that: %s", err, strings.Join(dropped, ", "))
		}
	}()
	for _, e := range entries {
		switch _, err := dropTable(ctx, catalog, Name{schema.Catalog, schema.Schema, e.Table}); {
		case err == nil:
			dropped = append(dropped, e.Table)
		case !errors.Is(err, ErrNoTable):
			return fmt.Errorf("its table %s: %w", e.Table, err)
		}
	}
	return settle(ctx, catalog.DropSchema(ctx, schema.Schema), func(ctx context.Context) error {
		_, err := catalog.Tables(ctx, schema.Schema)
		return err
	})
}

// DropTable removes a name, and the files of a table that is not external. It returns the
// entry that it had, which is Purged only if the files are gone, and else has their location.
func (c *Catalogs) DropTable(ctx context.Context, name Name) (e Entry, _ error) {
	err := c.in(name, func(catalog Catalog) (err error) {
		e, err = dropTable(ctx, catalog, name)
		return err
	})
	return e, err
}

func dropTable(ctx context.Context, catalog Catalog, name Name) (Entry, error) {
	d, err := planDrop(ctx, catalog, name)
	if err == nil && d.purge != nil {
		err = d.checkUnchanged(ctx, catalog)
	}
	if err != nil {
		return Entry{}, err
	}
	if err = d.run(ctx, catalog); d.stayAt != "" {
		d.entry.Purged, d.entry.Location = false, d.stayAt
	}
	return d.entry, err
}

// drop is that of one table, checked and not yet begun.
type drop struct {
	entry  Entry
	purge  func() error
	stayAt string
}

func planDrop(ctx context.Context, catalog Catalog, name Name) (d *drop, err error) {
	d = &drop{}
	if d.entry, err = deltaEntry(ctx, catalog, name); err == nil && d.entry.Purged {
		d.purge, d.stayAt, err = planPurge(ctx, d.entry.Location)
	}
	return d, err
}

// checkUnchanged looks again after the listing of the files, since no catalog drops on a condition.
func (d *drop) checkUnchanged(ctx context.Context, catalog Catalog) error {
	now, err := catalog.Table(ctx, d.entry.Schema, d.entry.Table)
	if err == nil && (!now.Purged || now.Location != d.entry.Location) {
		return errors.New("its entry has changed meanwhile, so it was not dropped")
	}
	return err
}

// run removes the entry first, since the catalog may refuse.
func (d *drop) run(ctx context.Context, catalog Catalog) error {
	failure := catalog.Drop(ctx, d.entry)
	err := settle(ctx, failure, func(ctx context.Context) error {
		now, err := catalog.Table(ctx, d.entry.Schema, d.entry.Table)
		if err == nil && now.ID != d.entry.ID {
			return ErrNoTable
		}
		return err
	})
	switch {
	case d.purge == nil:
	case errors.Is(err, errs.ErrOutcomeUnknown):
		return fmt.Errorf("%w; its files are kept at %s", err, d.entry.Location)
	case errors.Is(failure, ErrNoTable): // it may live on under another name
		d.stayAt = d.entry.Location
	case err == nil:
		if err := d.purge(); err != nil {
			return fmt.Errorf("not all of its files at %s were deleted: %s", d.entry.Location, err.Error())
		}
	}
	return err
}

// lookTimeout bounds the look after a failed drop, which goes on after cancellation.
const lookTimeout = 30 * time.Second

// settle looks for what a failed request was to drop, since only its reply may have been lost.
func settle(ctx context.Context, failure error, look func(context.Context) error) error {
	if failure == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookTimeout)
	defer cancel()
	switch err := look(ctx); {
	case err == nil:
		return failure
	case errors.Is(err, ErrNoTable), errors.Is(err, ErrNoSchema):
		return nil
	}
	return errs.New(errs.ErrOutcomeUnknown, "it is unknown whether it was dropped (%s); SHOW TABLES or SHOW SCHEMAS tells", failure.Error())
}
