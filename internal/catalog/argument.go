package catalog

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/errs"
)

// Given is a table that a user has given by its name or by its location.
type Given struct {
	*tarn.Table
	// Named is nil for a location.
	Named *Table
}

// Existing opens a name that its catalog must have, or a location.
func (c *Catalogs) Existing(ctx context.Context, text string, options *tarn.Options) (Given, error) {
	return c.given(ctx, text, options, func(name Name) (*Table, error) { return c.Open(ctx, name, options) })
}

// Creatable is Existing for a table that a write may create.
func (c *Catalogs) Creatable(ctx context.Context, text string, options *tarn.Options) (Given, error) {
	return c.given(ctx, text, options, func(name Name) (*Table, error) { return c.Target(ctx, name, "", options) })
}

// Convertible is Creatable for a table that is to be made of the files in its folder.
func (c *Catalogs) Convertible(ctx context.Context, text string, options *tarn.Options) (Given, error) {
	return c.given(ctx, text, options, func(name Name) (*Table, error) { return c.TargetWithFiles(ctx, name, options) })
}

func (c *Catalogs) given(ctx context.Context, text string, options *tarn.Options, open func(Name) (*Table, error)) (g Given, err error) {
	switch name, err := c.Argument(text); {
	case err != nil:
		return g, err
	case name == nil:
		if meant := c.Meant(ctx, text); meant != "" {
			return g, errs.New(errs.ErrInvalid, "%s is no whole name, and no existing path; write %s for the catalog's table, or ./%[1]s for a folder", text, meant)
		}
		g.Table, err = tarn.NewTable(text, options)
		return g, err
	default:
		return givenByName(open(*name))
	}
}

func givenByName(t *Table, err error) (Given, error) {
	if err != nil {
		return Given{}, err
	}
	return Given{t.Table, t}, nil
}

// Argument tells a name from a location, where a user may give either. It returns nil for a location.
// A file is one. Other text that has the form of a name must be just one of the two: a folder, or in a declared catalog.
// If it is neither, the error is errs.ErrNotFound.
func (c *Catalogs) Argument(text string) (*Name, error) {
	parts := partsOf(text)
	if len(parts) != 3 {
		return nil, nil
	}
	if stat, err := os.Stat(text); err == nil && !stat.IsDir() {
		return nil, nil
	}
	config, err := c.Config()
	if err != nil {
		return nil, err
	}
	_, err = os.Lstat(text)
	switch isPath, isName := !errors.Is(err, fs.ErrNotExist), config.Has(parts[0]); {
	case isPath && isName:
		return nil, errs.New(errs.ErrInvalid, "%s is both a path and a name in the catalog %s; write ./%[1]s for the path, or work in another folder", text, parts[0])
	case isPath:
		return nil, nil
	case !isName:
		return nil, errs.New(errs.ErrNotFound, "%s: %w; if it is a path, write ./%[1]s", text, config.errUndeclared(parts[0]))
	}
	name, err := c.TableName(text, Name{})
	return &name, err
}

// Meant returns the name that a missing path most likely stands for, or "": schema.table
// in the default catalog, or a whole name whose catalog is misspelt.
func (c *Catalogs) Meant(ctx context.Context, text string) string {
	parts := partsOf(text)
	if len(parts) != 2 && len(parts) != 3 {
		return ""
	}
	if _, err := os.Lstat(text); !errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	config, err := c.Config()
	if err != nil { // a path needs no catalog, so no failure of one counts here
		return ""
	}
	if len(parts) == 3 {
		if parts[0] = errs.Nearest(parts[0], config.Names()); parts[0] == "" {
			return ""
		}
		return strings.Join(parts, ".")
	}
	catalog := cmp.Or(config.Default, BuiltIn)
	schemas, _ := c.Schemas(ctx, catalog)
	if !slices.ContainsFunc(schemas, func(schema string) bool { return strings.EqualFold(schema, parts[0]) }) {
		return ""
	}
	return catalog + "." + text
}
