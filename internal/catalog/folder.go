package catalog

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

// folder is the catalog whose table s.t is the folder s/t, or else wherever the file s/t.location says.
type folder struct {
	root  string
	store storage.Store
}

// schemaMarker keeps an empty schema in a store that has no folders.
const schemaMarker, pointerSuffix = "_schema.txt", ".location"

func openFolder(s Settings) (_ Catalog, err error) {
	f := &folder{}
	if f.root, err = Absolute(s.Path); err == nil {
		f.store, err = OpenStore(f.root)
	}
	return f, err
}

func (f *folder) at(parts ...string) string {
	return strings.TrimSuffix(f.root, "/") + "/" + path.Join(parts...)
}

// children returns the files and folders directly in one. A remote store tells of folders only by the objects in them.
func (f *folder) children(ctx context.Context, location string) (files, folders []string, err error) {
	if !storage.IsRemote(location) {
		entries, err := os.ReadDir(location)
		if errors.Is(err, storage.ErrNotFound) {
			return nil, nil, nil
		}
		for _, entry := range entries {
			if stat, err := os.Stat(filepath.Join(location, entry.Name())); err == nil && stat.IsDir() {
				folders = append(folders, entry.Name())
			} else {
				files = append(files, entry.Name())
			}
		}
		return files, folders, err
	}
	store, err := OpenStore(location)
	if err != nil {
		return nil, nil, err
	}
	err = store.Walk(ctx, func(file storage.Info) error {
		if name, _, isDeeper := strings.Cut(file.Name, "/"); !isDeeper {
			files = append(files, name)
		} else if len(folders) == 0 || folders[len(folders)-1] != name {
			folders = append(folders, name)
		}
		return nil
	})
	return files, slices.Compact(slices.Sorted(slices.Values(folders))), err
}

// canBeNamed reports whether a name, once it is in lower case, leads to a folder.
func canBeNamed(folder string) bool { return isIdentifier(folder) && folder == strings.ToLower(folder) }

func (f *folder) hasLog(ctx context.Context, folder string) (bool, error) {
	if _, err := f.store.Stat(ctx, path.Join(folder, protocol.LogFolder, "_last_checkpoint")); err == nil { // which spares a long listing
		return true, nil
	}
	files, err := f.store.List(ctx, path.Join(folder, protocol.LogFolder), "0")
	return len(files) > 0, err
}

func (f *folder) Schemas(ctx context.Context) (names []string, err error) {
	_, folders, err := f.children(ctx, f.root)
	for i := 0; err == nil && i < len(folders); i++ {
		var isTable bool
		if isTable, err = f.hasLog(ctx, folders[i]); !isTable && canBeNamed(folders[i]) {
			names = append(names, folders[i])
		}
	}
	return append(names, DefaultSchema), err
}

func (f *folder) CreateSchema(ctx context.Context, schema, location, comment string) error {
	if location != "" {
		return errs.New(errs.ErrUnsupported, "a schema of a folder catalog takes no location; it is %s", f.at(schema))
	}
	if err := f.checkSchema(ctx, schema); err != nil {
		return err
	}
	if _, err := f.Tables(ctx, schema); !errors.Is(err, ErrNoSchema) {
		return cmp.Or(err, ErrSchemaExists)
	}
	return f.create(ctx, path.Join(schema, schemaMarker), comment, ErrSchemaExists)
}

func (f *folder) create(ctx context.Context, name, content string, taken error) error {
	err := f.store.PutIfAbsent(ctx, name, []byte(content))
	if errors.Is(err, storage.ErrExists) {
		return taken
	}
	return err
}

func (f *folder) DropSchema(ctx context.Context, schema string) error {
	if err := f.checkDrop(ctx, schema, nil); err != nil {
		return err
	}
	if err := f.store.Delete(ctx, path.Join(schema, schemaMarker)); err != nil || storage.IsRemote(f.root) {
		return err
	}
	return os.Remove(f.at(schema))
}

func (f *folder) Tables(ctx context.Context, schema string) (entries []Entry, _ error) {
	files, names, err := f.children(ctx, f.at(schema))
	if err == nil && files == nil && names == nil && schema != DefaultSchema {
		if _, err := os.Stat(f.at(schema)); err != nil { // on a disk it may be an empty folder
			return nil, ErrNoSchema
		}
	}
	for _, file := range files {
		if name, isPointer := strings.CutSuffix(file, pointerSuffix); isPointer && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return !canBeNamed(name) }) {
		switch e, err := f.Table(ctx, schema, name); {
		case err == nil:
			entries = append(entries, e)
		case !errors.Is(err, ErrNoTable):
			return nil, err
		}
	}
	return entries, err
}

func (f *folder) Table(ctx context.Context, schema, table string) (Entry, error) {
	pointer, _, err := storage.ReadAll(ctx, f.store, path.Join(schema, table)+pointerSuffix)
	if !errors.Is(err, storage.ErrNotFound) {
		e := Entry{Schema: schema, Table: table, Location: strings.TrimRight(string(pointer), "\r\n")}
		// Whoever can write to a remote catalog must not be able to have its readers' own files read.
		if err == nil && !storage.IsRemote(e.Location) && (storage.IsRemote(f.root) || !filepath.IsAbs(e.Location)) {
			err = errs.New(errs.ErrCorrupt, "%s must hold a URL or, in a local catalog, an absolute path", f.at(schema, table)+pointerSuffix)
		}
		return e, err
	}
	if isTable, err := f.hasLog(ctx, path.Join(schema, table)); !isTable {
		return Entry{}, cmp.Or(err, ErrNoTable)
	}
	return Entry{Schema: schema, Table: table, Location: f.at(schema, table), Purged: true}, nil
}

func (f *folder) Place(ctx context.Context, schema, table, location string) (Entry, error) {
	e := Entry{Schema: schema, Table: table, Location: location}
	switch own := f.at(schema, table); {
	case location == "" || Resolved(location) == Resolved(own):
		e.Location, e.Purged = own, true
	case storage.IsRemote(f.root) && !storage.IsRemote(location):
		return e, errs.New(errs.ErrInvalid, "a remote catalog cannot have a local table")
	case f.owns(ctx, location):
		return e, errs.New(errs.ErrInvalid, "%s is one of the catalog's own folders, which DROP deletes under another name; an external table must be outside %s", location, f.root)
	}
	return e, cmp.Or(f.checkSchema(ctx, schema), f.checkCase(ctx, f.at(schema), table))
}

// Register looks first, since a pointer would hide the table of its name in the catalog's own folder.
func (f *folder) Register(ctx context.Context, e Entry, _ *protocol.Definition) error {
	if _, err := f.Table(ctx, e.Schema, e.Table); !errors.Is(err, ErrNoTable) {
		return cmp.Or(err, ErrTableExists)
	}
	if e.Location != f.at(e.Schema, e.Table) {
		return f.create(ctx, path.Join(e.Schema, e.Table)+pointerSuffix, e.Location+"\n", ErrTableExists)
	}
	return nil
}

func (*folder) Update(context.Context, Entry, *protocol.Definition) error { return nil }

func (f *folder) Drop(ctx context.Context, e Entry) error {
	if storage.IsRemote(f.root) { // so that the schema outlasts its last table
		if err := f.create(ctx, path.Join(e.Schema, schemaMarker), "", nil); err != nil {
			return err
		}
	}
	return f.store.Delete(ctx, path.Join(e.Schema, e.Table)+pointerSuffix)
}
