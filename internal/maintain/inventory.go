package maintain

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/dv"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

// inventory is the files in a table's folder that may be its data, by their whole names.
type inventory map[string]storage.Info

// takeInventory lists all but the log, what is hidden or Iceberg's, and the folders of other tables.
func (t Table) takeInventory(ctx context.Context) (inventory, error) {
	found, _, err := t.explore(ctx)
	return found, err
}

// explore is takeInventory that also returns the formats of the other tables, by their folders. The table's own folder is ".".
func (t Table) explore(ctx context.Context) (found inventory, foreign map[string]string, err error) {
	found, foreign = inventory{}, map[string]string{}
	err = t.Env.Store.Walk(ctx, func(file storage.Info) error {
		if dir, format := tableOf(file.Name); format == "" && !isHidden(file.Name) {
			found[file.Name] = file
		} else if format != "" && (dir != "." || format != deltaFormat) {
			foreign[dir] = format
		}
		return nil
	})
	for name := range found {
		for dir := path.Dir(name); dir != "." && len(foreign) > 0; dir = path.Dir(dir) {
			if foreign[dir] != "" {
				delete(found, name)
			}
		}
	}
	return found, foreign, err
}

const deltaFormat = "a Delta table"

// tableOf returns the folder and the format of the table whose log has a file, or no format.
func tableOf(name string) (dir, format string) {
	dir = "."
	for part := range strings.SplitSeq(path.Dir(name), "/") {
		switch {
		case part == protocol.LogFolder:
			return dir, deltaFormat
		case part == ".hoodie":
			return dir, "a Hudi table"
		case part == "_spark_metadata":
			return dir, "the output of a Spark stream"
		case part == "metadata" && strings.Contains(path.Base(name), ".metadata.json"):
			return dir, "an Iceberg table"
		}
		dir = path.Join(dir, part)
	}
	return "", ""
}

// deltaFolders belong to a table, although their names are hidden ones.
var deltaFolders = []string{"_change_data", "_delta_index"}

func isHidden(name string) bool {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		isFolder := i < len(parts)-1
		switch {
		case i == 0 && isFolder && part == "metadata":
			return true
		case isFolder && (strings.Contains(part, "=") || i == 0 && slices.Contains(deltaFolders, part)), !isFolder && storage.IsTemporary(part):
		case strings.HasPrefix(part, "_"), strings.HasPrefix(part, "."):
			return true
		}
	}
	return false
}

// fileSet is files as a log names them, to be looked up by their names in the store.
type fileSet struct {
	// An absolute path may lead into the table by any route, so only its base name is certain.
	names, bases map[string]bool
}

func newFileSet() fileSet { return fileSet{map[string]bool{}, map[string]bool{}} }

// add takes a data or change file, and its deletion vector if it has one.
func (s fileSet) add(logged string, vector *protocol.DeletionVector) error {
	paths, err := pathsOf(logged, vector)
	for _, logged := range paths {
		if name, absolute := protocol.ResolvePath(logged); absolute || !fs.ValidPath(path.Clean(name)) {
			s.bases[path.Base(name)] = true
		} else {
			s.names[path.Clean(name)], s.names[logged] = true, true // some writers do not encode
		}
	}
	return err
}

func (s fileSet) has(name string) bool { return s.names[name] || s.bases[path.Base(name)] }

// pathsOf returns a file's path in the log, and that of its deletion vector if that is in a file.
func pathsOf(logged string, vector *protocol.DeletionVector) ([]string, error) {
	if vector == nil {
		return []string{logged}, nil
	}
	stored, err := dv.Path(vector)
	if stored == "" {
		return []string{logged}, err
	}
	return []string{logged, stored}, nil
}

// firstMissing returns the name of a file, or of its deletion vector, that is not there, or "". It trusts the inventory, which may be nil, for those that are.
func (t Table) firstMissing(ctx context.Context, present inventory, logged string, vector *protocol.DeletionVector) (string, error) {
	paths, err := pathsOf(logged, vector)
	for _, logged := range paths {
		name, _ := protocol.ResolvePath(logged)
		if _, listed := present[name]; listed {
			continue
		}
		_, err := t.Env.Stat(ctx, logged)
		if errors.Is(err, env.ErrFileMissing) {
			return name, nil
		}
		if err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
	}
	return "", err
}
