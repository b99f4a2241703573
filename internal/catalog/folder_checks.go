package catalog

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/storage"
)

// checkSchema refuses the folder of a table, whose vacuum would delete the tables within it.
func (f *folder) checkSchema(ctx context.Context, schema string) error {
	for _, folder := range []string{"", schema} {
		if isTable, err := f.hasLog(ctx, folder); isTable || err != nil {
			return cmp.Or(err, errs.New(errs.ErrInvalid, "%s is a table, so it cannot hold others", f.at(folder)))
		}
	}
	return f.checkCase(ctx, f.root, schema)
}

// checkCase refuses to make a folder beside one that differs only in letter case, which the user
// most likely means. It leaves out a remote store, where it would have to list every object.
func (f *folder) checkCase(ctx context.Context, parent, name string) error {
	if storage.IsRemote(parent) {
		return nil
	}
	files, folders, err := f.children(ctx, parent)
	if slices.Contains(folders, name) {
		return err
	}
	for _, other := range append(folders, files...) {
		if stem := strings.TrimSuffix(other, pointerSuffix); stem != name && strings.EqualFold(stem, name) {
			return errs.New(errs.ErrInvalid, "names lead only to folders in lower case, so not to %s; rename it to %s, or use its path", filepath.Join(parent, other), strings.ToLower(other))
		}
	}
	return err
}

// owns reports whether a location is that of the catalog, or could be that of a schema or a table of its own.
func (f *folder) owns(ctx context.Context, location string) bool {
	root := strings.TrimSuffix(Resolved(f.root), "/") + "/"
	spellings := []string{Resolved(location)}
	if !storage.IsRemote(location) { // the table's or the schema's folder may be a link to elsewhere
		schema := filepath.Dir(location)
		spellings = append(spellings, path.Join(Resolved(filepath.Dir(schema)), filepath.Base(schema), filepath.Base(location)))
		if f.hasSchemaAt(ctx, spellings[0], path.Dir(spellings[0])) {
			return true
		}
	}
	return slices.ContainsFunc(spellings, func(spelling string) bool {
		within, is := strings.CutPrefix(strings.TrimSuffix(spelling, "/")+"/", root)
		return is && strings.Count(within, "/") <= 2
	})
}

// hasSchemaAt reports whether a schema's folder, which may be a link, is at one of some resolved locations.
func (f *folder) hasSchemaAt(ctx context.Context, locations ...string) bool {
	_, schemas, _ := f.children(ctx, f.root) // the checks that follow meet the same error
	return slices.ContainsFunc(schemas, func(schema string) bool { return slices.Contains(locations, Resolved(f.at(schema))) })
}

// checkDrop refuses a schema whose folder is a link to tables elsewhere, or would not be empty without its tables.
func (f *folder) checkDrop(ctx context.Context, schema string, tables []Entry) error {
	if len(tables) > 0 && isLink(f.at(schema)) {
		return errs.New(errs.ErrInvalid, "its folder is a link to %s; remove the link to keep the tables there, or delete them by DROP TABLE", Resolved(f.at(schema)))
	}
	own := map[string]bool{schemaMarker: true}
	for _, e := range tables {
		own[e.Table], own[e.Table+pointerSuffix] = e.Purged, !e.Purged
	}
	files, folders, err := f.children(ctx, f.at(schema))
	for _, name := range append(files, folders...) {
		if !own[name] {
			return errs.New(errs.ErrInvalid, "its folder also holds %s, which is no table; remove that first", f.at(schema, name))
		}
	}
	return err
}
