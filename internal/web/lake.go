package web

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/inside"
	"github.com/tarn/tarn/storage"
)

// keptHandles bounds the memory of the lists of files that open tables hold.
const keptHandles = 128

// lake is all that may be shown. Every table is opened through it.
type lake struct {
	Options
	fences []*fence
	// schemas are those of catalogs. One without a Schema stands for all of its catalog's.
	schemas []catalog.Name

	mu      sync.Mutex
	handles map[string]*tarn.Table
	// listed are the catalogs' tables as of listedAt.
	listed   []*fence
	listedAt time.Time
}

func openLake(ctx context.Context, o Options) (*lake, error) {
	l := &lake{Options: o, handles: map[string]*tarn.Table{}}
	for _, path := range o.Paths {
		if err := l.add(ctx, path); err != nil {
			return nil, fmt.Errorf("%s: %w", env.Redact(path), err)
		}
	}
	return l, nil
}

func (l *lake) add(ctx context.Context, path string) error {
	f, err := newFence(path)
	if err == nil && f.isLocal {
		switch stat, err := os.Stat(f.given); {
		case errors.Is(err, fs.ErrNotExist):
			return l.addSchema(ctx, path)
		case err != nil:
			return err
		case !stat.IsDir():
			return errs.New(errs.ErrInvalid, "it is a file; give a folder, a URL or a catalog that holds tables")
		}
	}
	l.fences = append(l.fences, f)
	return err
}

func (l *lake) addSchema(ctx context.Context, text string) error {
	config, err := l.Catalogs.Config()
	if err != nil {
		return err
	}
	first, _, hasSchema := strings.Cut(text, ".")
	name := catalog.Name{Catalog: strings.ToLower(first)}
	switch {
	case !config.Has(first):
		return errs.New(errs.ErrNotFound, "there is no such folder or catalog%s", errs.Suggest(first, config.Names()))
	case !hasSchema:
		_, err = l.Catalogs.Schemas(ctx, name.Catalog)
	default:
		if name, err = l.Catalogs.SchemaName(text, catalog.Name{}); err == nil {
			_, err = l.Catalogs.Tables(ctx, name)
		}
	}
	l.schemas = append(l.schemas, name)
	return err
}

// locate returns the path that holds a location, and where it is within.
func (l *lake) locate(location string) (*fence, string, error) {
	return locateAmong(l.fences, location)
}

func locateAmong(fences []*fence, location string) (*fence, string, error) {
	whole, err := catalog.Absolute(location)
	if err != nil || whole == "" {
		return nil, "", errs.New(errs.ErrInvalid, "%q is no path or URL", env.Redact(location))
	}
	whole = wholeName(whole)
	for _, f := range fences {
		if within, isInside := f.holds(whole); isInside {
			return f, within, nil
		}
	}
	return nil, "", fmt.Errorf("%s: %w", env.Redact(location), errOutside)
}

// elsewhere opens a folder in which a log names files, as a shallow clone's does. It may be that of another of the catalogs' tables.
func (l *lake) elsewhere(folder string) (storage.Store, error) {
	f, within, err := l.locate(folder)
	if err != nil {
		f, within, err = locateAmong(l.listedTables(), folder)
	}
	if err != nil {
		return nil, err
	}
	return f.store(within)
}

func (l *lake) listedTables() []*fence {
	const fresh = 5 * time.Second
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.listedAt) < fresh {
		return l.listed
	}
	ctx, cancel := context.WithTimeout(context.Background(), fresh)
	defer cancel()
	var c contents
	for _, schema := range l.schemas {
		_ = c.searchCatalog(ctx, l, schema) // what cannot be listed is not shown
	}
	l.listed, l.listedAt = nil, time.Now()
	for _, location := range c.locations {
		if f, err := newFence(location); err == nil {
			l.listed = append(l.listed, f)
		}
	}
	return l.listed
}

// table opens one by its name in a catalog that is shown, or else by its location.
func (l *lake) table(ctx context.Context, text string) (*tarn.Table, error) {
	location, fences, options, entry := text, l.fences, l.Tables, (*env.Entry)(nil)
	if name, isShown := l.inCatalog(text); isShown {
		named, err := l.Catalogs.Open(ctx, name, &l.Tables)
		if err != nil {
			return nil, err
		}
		own, err := newFence(named.Entry.Location)
		if err != nil {
			return nil, err
		}
		location, fences, options.Store, entry = named.Entry.Location, []*fence{own}, named.Entry.Store, &env.Entry{Name: text}
		text += " " + named.Entry.ID
	}
	f, within, err := locateAmong(fences, location)
	if err == nil && options.Store == nil && f.isLocal {
		options.Store, err = f.store(within)
	}
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	key := text + " " + f.whole + within
	if t := l.handles[key]; t != nil {
		return t, nil
	}
	t, err := tarn.NewTable(location, &options)
	if err != nil {
		return nil, err
	}
	e := inside.Table(t).Env
	if e.Entry, e.Elsewhere = entry, l.elsewhere; f.isLocal {
		e.Root = f.whole + within
	}
	if len(l.handles) >= keptHandles {
		clear(l.handles)
	}
	l.handles[key] = t
	return t, nil
}

func (l *lake) inCatalog(text string) (catalog.Name, bool) {
	if len(l.schemas) == 0 || strings.Count(text, ".") != 2 {
		return catalog.Name{}, false
	}
	name, err := l.Catalogs.TableName(text, catalog.Name{})
	return name, err == nil && slices.ContainsFunc(l.schemas, func(s catalog.Name) bool {
		return s.Catalog == name.Catalog && (s.Schema == "" || s.Schema == name.Schema)
	})
}
