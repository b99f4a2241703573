package web

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

const (
	pipelineFile = "pipeline.yml"
	// mostLooks bounds a search by the folders of a disk, or by the objects of a store, which lists no folders.
	mostLooks = 200_000
)

// contents are the names of what a lake holds, in order.
type contents struct {
	tables, pipelines []string
	// locations are those of the catalogs' tables.
	locations []string
	// gaps say where some may have been missed.
	gaps []string
}

func (l *lake) discover(ctx context.Context) (*contents, error) {
	c := &contents{}
	for _, f := range l.fences {
		search := c.searchFolder
		if !f.isLocal {
			search = c.searchStore
		}
		if err := search(ctx, f); err != nil {
			c.gaps = append(c.gaps, fmt.Sprintf("%s: %v", f.given, err))
		}
	}
	for _, schema := range l.schemas {
		if err := c.searchCatalog(ctx, l, schema); err != nil {
			c.gaps = append(c.gaps, err.Error())
		}
	}
	c.tables = slices.Compact(slices.Sorted(slices.Values(c.tables)))
	c.pipelines = slices.Compact(slices.Sorted(slices.Values(c.pipelines)))
	return c, ctx.Err()
}

var errTooLarge = errors.New("it is too large to search whole; give tarn ui a narrower path, or a catalog")

// searchFolder follows no link, and does not look inside tables.
func (c *contents) searchFolder(ctx context.Context, f *fence) error {
	looks := 0
	return fs.WalkDir(os.DirFS(f.whole), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			c.gaps = append(c.gaps, fmt.Sprintf("%s: %v", f.name(name), errors.Unwrap(err)))
			return nil
		case !entry.IsDir():
			if entry.Name() == pipelineFile {
				c.pipelines = append(c.pipelines, f.name(path.Dir(name)))
			}
			return nil
		case name != "." && (entry.Name()[0] == '.' || entry.Name() == "node_modules"):
			return fs.SkipDir
		}
		if log, err := os.Lstat(path.Join(f.whole, name, protocol.LogFolder)); err == nil && !log.Mode().IsRegular() {
			c.tables = append(c.tables, f.name(name))
			return fs.SkipDir
		}
		if looks++; looks > mostLooks {
			return errTooLarge
		}
		return ctx.Err()
	})
}

var errIsTable = errors.New("the path is a table")

func (c *contents) searchStore(ctx context.Context, f *fence) error {
	store, err := f.store(".")
	if err != nil {
		return err
	}
	looks, seen := 0, map[string]bool{}
	err = store.Walk(ctx, func(file storage.Info) error {
		if dir, _, isLog := strings.Cut("/"+file.Name, "/"+protocol.LogFolder+"/"); isLog && !seen[dir] {
			seen[dir], c.tables = true, append(c.tables, f.name(path.Clean("."+dir)))
		}
		if looks++; seen[""] {
			return errIsTable
		} else if looks > mostLooks {
			return errTooLarge
		}
		return nil
	})
	if errors.Is(err, errIsTable) {
		return nil
	}
	return err
}

func (c *contents) searchCatalog(ctx context.Context, l *lake, name catalog.Name) (err error) {
	schemas := []string{name.Schema}
	if name.Schema == "" {
		schemas, err = l.Catalogs.Schemas(ctx, name.Catalog)
	}
	for _, name.Schema = range schemas {
		entries, failure := l.Catalogs.Tables(ctx, name)
		err = errors.Join(err, failure)
		for _, e := range entries {
			if e.Foreign == "" {
				c.tables = append(c.tables, name.String()+"."+e.Table)
				c.locations = append(c.locations, e.Location)
			}
		}
	}
	return err
}
