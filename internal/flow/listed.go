package flow

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/stream"
)

// openOwn returns a table that the pipeline writes. It is under the storage even if it is listed
// in a catalog, so that it stays with its journal, and a pipeline can take up a schema at any time.
func (g *Graph) openOwn(ctx context.Context, table string) (*stream.Table, error) {
	location := g.Location(table)
	if g.Schema == "" {
		return g.open(location)
	}
	name, err := g.Catalogs.TableName(table, g.schema)
	if err != nil {
		return nil, err
	}
	t, err := g.Catalogs.Target(ctx, name, location, &g.Options)
	if err != nil {
		return nil, err
	}
	if t.Entry.Purged || t.Entry.Managed {
		return nil, catalog.ErrNotExternal(name)
	}
	g.listed = append(g.listed, t)
	return stream.NewTable(t.Table), nil
}

// publish lists the tables that earlier runs have made. New ones are listed as they are made.
func (g *Graph) publish(ctx context.Context) error {
	for _, t := range g.listed {
		if err := t.Adopt(ctx); err != nil {
			return err
		}
	}
	return nil
}

// resolveListed finds a table in a catalog, which may be one of the pipeline's own.
func (g *Graph) resolveListed(ctx context.Context, text string, r *read) error {
	name, err := g.Catalogs.TableName(text, g.schema)
	if err != nil {
		return err
	}
	if r.key = name.String(); name.Catalog == g.schema.Catalog && name.Schema == g.schema.Schema {
		if r.owner, r.suffix = g.ownerOf(name.Table); r.owner != nil {
			return nil
		}
	}
	t, err := g.Catalogs.Open(ctx, name, &g.Options)
	if err != nil {
		return err
	}
	r.table = stream.NewTable(t.Table)
	r.owner, r.suffix = g.ownerAt(t.Location())
	return nil
}

// ownerAt is ownerOf for a location.
func (g *Graph) ownerAt(location string) (*Dataset, string) {
	if !catalog.SamePlace(g.storage, location[:max(0, strings.LastIndexByte(location, '/'))]) {
		return nil, ""
	}
	return g.ownerOf(filepath.Base(location))
}
