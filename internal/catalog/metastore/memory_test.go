package metastore_test

import (
	"context"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/catalog/catalogtest"
	"github.com/tarn/tarn/internal/catalog/metastore"
	"github.com/tarn/tarn/internal/errs"
)

// memory is a server that, like Glue, refuses a write over an entry that has changed since it was read.
type memory struct {
	sync.Mutex
	locations map[string]string
	tables    map[[2]string]*metastore.Table
	writes    int
	// dropReply is what a drop that has taken effect returns.
	dropReply error
	// meanwhile, if set, acts after each answer about a table.
	meanwhile func()
}

// declare returns a server with the schema s, which has no location.
func declare(t *testing.T, settings string) (*memory, catalogtest.Lake) {
	m := &memory{locations: map[string]string{"s": ""}, tables: map[[2]string]*metastore.Table{}}
	catalog.Register(catalog.Glue, func(s catalog.Settings) (catalog.Catalog, error) { return metastore.New(m, s.Warehouse) })
	return m, catalogtest.Declare(t, "type: glue, "+settings)
}

func (m *memory) Schemas(context.Context) ([]string, error) {
	m.Lock()
	defer m.Unlock()
	return slices.Collect(maps.Keys(m.locations)), nil
}

func (m *memory) SchemaLocation(_ context.Context, schema string) (string, error) {
	m.Lock()
	defer m.Unlock()
	if location, exists := m.locations[schema]; exists {
		return location, nil
	}
	return "", catalog.ErrNoSchema
}

func (m *memory) CreateSchema(_ context.Context, schema, location, _ string) error {
	m.Lock()
	defer m.Unlock()
	if _, exists := m.locations[schema]; exists {
		return catalog.ErrSchemaExists
	}
	m.locations[schema] = location
	return nil
}

func (m *memory) DropSchema(_ context.Context, schema string) error {
	m.Lock()
	defer m.Unlock()
	delete(m.locations, schema)
	return nil
}

func (m *memory) Drop(_ context.Context, schema, table string) error {
	m.Lock()
	defer m.Unlock()
	if m.tables[[2]string{schema, table}] == nil {
		return catalog.ErrNoTable
	}
	delete(m.tables, [2]string{schema, table})
	return m.dropReply
}

func (m *memory) Tables(ctx context.Context, schema string) (tables []*metastore.Table, _ error) {
	_, err := m.SchemaLocation(ctx, schema)
	m.Lock()
	defer m.Unlock()
	for key, t := range m.tables {
		if key[0] == schema {
			tables = append(tables, t)
		}
	}
	return tables, err
}

func (m *memory) Table(_ context.Context, schema, table string) (*metastore.Table, error) {
	m.Lock()
	defer m.Unlock()
	if m.meanwhile != nil {
		defer m.meanwhile()
	}
	if t := m.tables[[2]string{schema, table}]; t != nil {
		return t, nil
	}
	return nil, catalog.ErrNoTable
}

func (m *memory) Create(ctx context.Context, schema string, t *metastore.Table) error {
	if _, err := m.SchemaLocation(ctx, schema); err != nil {
		return err
	}
	return m.swap(schema, nil, t, catalog.ErrTableExists)
}

func (m *memory) Alter(ctx context.Context, schema, table string, edit func(*metastore.Table) (bool, error)) error {
	old, err := m.Table(ctx, schema, table)
	if err != nil {
		return err
	}
	t := *old
	t.Parameters = maps.Clone(old.Parameters)
	if changed, err := edit(&t); !changed || err != nil {
		return err
	}
	return m.swap(schema, old, &t, errs.ErrConflict)
}

func (m *memory) swap(schema string, old, t *metastore.Table, lost error) error {
	m.Lock()
	defer m.Unlock()
	key := [2]string{schema, t.Name}
	if m.tables[key] != old {
		return lost
	}
	m.tables[key] = t
	m.writes++
	return nil
}
