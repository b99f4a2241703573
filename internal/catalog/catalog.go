package catalog

import (
	"context"
	"fmt"
	"sync"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

// Catalog is one that holds Delta tables. It is safe for concurrent use.
// What is missing fails with errs.ErrNotFound, and a name that is taken with errs.ErrExists.
type Catalog interface {
	Schemas(ctx context.Context) ([]string, error)
	// CreateSchema takes a location and a comment that may be empty.
	CreateSchema(ctx context.Context, schema, location, comment string) error
	// DropSchema is called for an empty one, and deletes no data.
	DropSchema(ctx context.Context, schema string) error
	// Tables returns those of every format. They have no Store.
	Tables(ctx context.Context, schema string) ([]Entry, error)
	Table(ctx context.Context, schema, table string) (Entry, error)
	// Place returns the entry that a new table would have, at a location or else where the catalog chooses. It changes nothing.
	Place(ctx context.Context, schema, table, location string) (Entry, error)
	// Register lists an entry that Place has returned.
	Register(ctx context.Context, e Entry, d *protocol.Definition) error
	// Update renews the catalog's copy of the columns and the comment, if it has one.
	Update(ctx context.Context, e Entry, d *protocol.Definition) error
	// Drop removes an entry. The caller sees to Purged.
	Drop(ctx context.Context, e Entry) error
}

// Entry is a table as its catalog knows it.
type Entry struct {
	Schema, Table string
	// Location is an absolute path or a URL. It is empty until a catalog that ratifies commits has chosen one.
	Location string
	// ID, if the catalog has such, tells it from an earlier table of its name.
	ID string
	// Foreign says what it is, if not a Delta table.
	Foreign string
	// Purged says that Tarn deletes its files when it is dropped, and Managed that the catalog's server does.
	Purged, Managed bool
	// Store, if set, is the only way to its files.
	Store storage.Store
}

// Opener returns a catalog, without any request.
type Opener func(Settings) (Catalog, error)

var openers = map[string]Opener{Folder: openFolder}

// Register adds a type. Its package calls this as it starts, so that a program links only the clients that it imports.
func Register(kind string, open Opener) { openers[kind] = open }

// Catalogs are those of one config file, which is read when the first name needs it. It is safe for concurrent use.
type Catalogs struct {
	// Config returns what the file declares.
	Config func() (*Config, error)

	mu      sync.Mutex
	opened  map[string]Catalog
	handles map[handleKey]*Table
}

// New takes the file as LoadConfig does.
func New(file string) *Catalogs { return NewIn("", file) }

// NewIn is New for a project whose own tarn.yml, if it has one, makes it independent of the working directory.
func NewIn(project, file string) *Catalogs {
	load := sync.OnceValues(func() (*Config, error) { return loadConfig(file, project) })
	return &Catalogs{Config: load, opened: map[string]Catalog{}, handles: map[handleKey]*Table{}}
}

// Catalog returns a declared one. Those of the types hive and glue are also an IcebergRegistry.
func (c *Catalogs) Catalog(name string) (Catalog, error) {
	config, err := c.Config()
	if err != nil {
		return nil, err
	}
	settings, err := config.Settings(name)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch open := openers[settings.Type]; {
	case c.opened[settings.Name] != nil:
	case settings.Type == IcebergREST:
		return nil, errs.New(errs.ErrUnsupported, "the catalog %s holds only Iceberg tables", settings.Name)
	case open == nil:
		return nil, errs.New(errs.ErrUnsupported, "the catalog %s is of the type %s, which only the tarn command has", settings.Name, settings.Type)
	default:
		opened, err := open(settings)
		if err != nil {
			return nil, fmt.Errorf("the catalog %s: %w", settings.Name, err)
		}
		c.opened[settings.Name] = opened
	}
	return c.opened[settings.Name], nil
}

// in makes calls of a name's catalog, and adds the name to their error.
func (c *Catalogs) in(name Name, calls func(Catalog) error) error {
	catalog, err := c.Catalog(name.Catalog)
	if err == nil {
		err = calls(catalog)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// The errors of catalogs, so that all say the same.
var (
	ErrNoTable      = errs.New(errs.ErrNotFound, "there is no such table")
	ErrNoSchema     = errs.New(errs.ErrNotFound, "there is no such schema; CREATE SCHEMA makes one")
	ErrTableExists  = errs.New(errs.ErrExists, "the table exists already")
	ErrSchemaExists = errs.New(errs.ErrExists, "the schema exists already")
)
