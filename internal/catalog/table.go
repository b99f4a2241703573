package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/inside"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

// Table is a handle that was opened by name.
//
// One that is new is listed just before its first commit. So a refusal leaves nothing
// behind, and a crash leaves an entry without a log, which the next write completes.
type Table struct {
	*tarn.Table
	Name  Name
	Entry Entry

	catalog Catalog
	listed  atomic.Bool
}

// handleKey lets a handle, with the log that it has read, serve for as long as its entry stays the same.
type handleKey struct {
	name         Name
	location, id string
	options      tarn.Options
}

// Listed reports whether the catalog has it.
func (t *Table) Listed() bool { return t.listed.Load() }

// Open returns a table that the catalog has. It asks the catalog each time.
func (c *Catalogs) Open(ctx context.Context, name Name, options *tarn.Options) (*Table, error) {
	t, err := c.find(ctx, name, options)
	if errors.Is(err, ErrNoTable) {
		if near := c.nearTable(ctx, name); near != "" {
			err = errs.New(ErrMisspelt, "%w; did you mean %q?", err, near)
		}
	}
	return t, err
}

// ErrMisspelt marks an ErrNoTable that suggests another name.
var ErrMisspelt = errors.New("misspelt")

func (c *Catalogs) nearTable(ctx context.Context, name Name) string {
	entries, _ := c.Tables(ctx, name) // without them there is just no hint
	var names []string
	for _, e := range entries {
		names = append(names, e.Table)
	}
	return errs.Nearest(name.Table, names)
}

func (c *Catalogs) find(ctx context.Context, name Name, options *tarn.Options) (t *Table, _ error) {
	err := c.in(name, func(catalog Catalog) error {
		e, err := deltaEntry(ctx, catalog, name)
		if err != nil {
			return err
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		key := handleKey{name, e.Location, e.ID, *options}
		if t = c.handles[key]; t != nil {
			return nil
		}
		if t, err = newTable(catalog, name, e, options); err == nil {
			c.handles[key] = t
			t.listed.Store(true)
		}
		return err
	})
	return t, err
}

func deltaEntry(ctx context.Context, catalog Catalog, name Name) (Entry, error) {
	e, err := catalog.Table(ctx, name.Schema, name.Table)
	switch {
	case err != nil:
	case e.Foreign != "":
		err = errs.New(errs.ErrUnsupported, "it is not a Delta table, but of the kind %s", e.Foreign)
	case e.Location == "":
		err = errs.New(errs.ErrUnsupported, "the catalog gives no location for it")
	}
	return e, err
}

// Target is Open for a table that need not exist. It is at a location if one is given. It changes nothing.
func (c *Catalogs) Target(ctx context.Context, name Name, location string, options *tarn.Options) (*Table, error) {
	return c.target(ctx, name, location, options, false)
}

// TargetWithFiles is Target for a table that is to be made of the files in the catalog's folder for it.
func (c *Catalogs) TargetWithFiles(ctx context.Context, name Name, options *tarn.Options) (*Table, error) {
	return c.target(ctx, name, "", options, true)
}

// target refuses a folder of the catalog's that has other files, unless the new table is to take them.
func (c *Catalogs) target(ctx context.Context, name Name, location string, options *tarn.Options, takesFiles bool) (*Table, error) {
	t, err := c.find(ctx, name, options)
	switch {
	case err == nil && location != "" && !SamePlace(location, t.Entry.Location):
		return nil, errs.New(errs.ErrExists, "%s is at %s, and not at %s", name, t.Entry.Location, env.Redact(location))
	case !errors.Is(err, errs.ErrNotFound):
		return t, err
	}
	switch t, err = c.place(ctx, name, location, options); {
	case err != nil || !t.Entry.Purged:
		return t, err
	case location != "":
		return nil, ErrNotExternal(name)
	}
	// What a dropped table has left in the catalog's chosen place must not come back unasked.
	switch _, err = t.Latest(ctx); {
	case err == nil:
		err = errs.New(errs.ErrInvalid, "%s would be at %s, where there is a table that the catalog does not list; remove that, or list it by CREATE TABLE %[1]s LOCATION '%[2]s'", name, t.Entry.Location)
	case !errors.Is(err, errs.ErrNotFound):
		return nil, err
	case takesFiles:
		err = nil
	default:
		err = checkVacant(ctx, name, t.Entry.Location)
	}
	if err == nil {
		return t, nil
	}
	if rival, err := c.find(ctx, name, options); !errors.Is(err, errs.ErrNotFound) {
		return rival, err
	}
	return nil, err
}

// ErrNotExternal refuses a location that was given so that the files would outlast the name.
func ErrNotExternal(name Name) error {
	return errs.New(errs.ErrInvalid, "that is the catalog's own folder for %s, so the table would not be external, and DROP would delete it; choose a location outside the catalog's", name)
}

func (c *Catalogs) place(ctx context.Context, name Name, location string, options *tarn.Options) (t *Table, _ error) {
	err := c.in(name, func(catalog Catalog) error {
		location, err := Absolute(location)
		if err = cmp.Or(err, name.checkNew()); err != nil {
			return err
		}
		e, err := catalog.Place(ctx, name.Schema, name.Table, location)
		if err == nil {
			t, err = newTable(catalog, name, e, options)
		}
		return err
	})
	return t, err
}

func newTable(catalog Catalog, name Name, e Entry, options *tarn.Options) (_ *Table, err error) {
	t, o, location := &Table{Name: name, Entry: e, catalog: catalog}, *options, e.Location
	if o.Store = e.Store; location == "" {
		location = name.String()
	}
	if t.Table, err = tarn.NewTable(location, &o); err != nil {
		return nil, err
	}
	within := inside.Table(t.Table).Env
	if within.Entry = (&env.Entry{Name: name.String(), Register: t.register, Update: t.update}); !storage.IsRemote(e.Location) {
		within.Root = e.Location
	}
	return t, nil
}

// Adopt lists a table that is at its location already, if there is one.
func (t *Table) Adopt(ctx context.Context) error {
	if t.Listed() {
		return nil
	}
	snapshot, err := t.Latest(ctx)
	if errors.Is(err, errs.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	_, log := inside.Snapshot(snapshot)
	if err := t.register(ctx, log.Definition); err != nil {
		return fmt.Errorf("%s: %w", t.Name, err)
	}
	return nil
}

func (t *Table) register(ctx context.Context, d *protocol.Definition) error {
	if t.Listed() {
		return nil
	}
	err := t.catalog.Register(ctx, t.Entry, d)
	if err != nil { // a rival may have made the same entry, or the answer may have been lost
		if found, findErr := deltaEntry(ctx, t.catalog, t.Name); findErr == nil && SamePlace(found.Location, t.Entry.Location) {
			err = nil
		}
	}
	if err != nil {
		return fmt.Errorf("adding it to the catalog: %w", err)
	}
	t.listed.Store(true)
	return nil
}

func (t *Table) update(ctx context.Context, d *protocol.Definition) error {
	if err := t.catalog.Update(ctx, t.Entry, d); err != nil {
		return fmt.Errorf("telling the catalog of the columns: %w", err)
	}
	return nil
}

// SamePlace reports whether two locations are spellings of one.
func SamePlace(a, b string) bool {
	plain := func(location string) string { return strings.Replace(env.Identity(location), "s3a://", "s3://", 1) }
	return a != "" && b != "" && plain(a) == plain(b)
}
