package web

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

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

	mu sync.Mutex
	// listed has, by their locations, the catalogs' tables that have been seen.
	listed  map[string]*fence
	handles map[string]*tarn.Table
}

func openLake(ctx context.Context, o Options) (*lake, error) {
	l := &lake{Options: o, listed: map[string]*fence{}, handles: map[string]*tarn.Table{}}
	for _, path := range o.Paths {
		f, err := newFence(path)
		if err == nil {
			l.fences = append(l.fences, f)
		} else if errors.Is(err, fs.ErrNotExist) {
			err = l.addSchema(ctx, path)
		}
		if err != nil {
			l.close()
			return nil, fmt.Errorf("%s: %w", env.Redact(path), err)
		}
	}
	return l, nil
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

func (l *lake) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, f := range l.fences {
		f.close()
	}
	for _, f := range l.listed {
		f.close()
	}
}

// admit makes a catalog's table a place that may be read.
func (l *lake) admit(location string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.listed[location] == nil && location != "" {
		if f, err := newFence(location); err == nil { // opening the table reports the fault
			l.listed[location] = f
		}
	}
}

// locate returns the fence that holds a location, and its path there.
func (l *lake) locate(location string) (*fence, string, error) {
	whole, err := catalog.Absolute(location)
	if err != nil || whole == "" {
		return nil, "", errs.New(errs.ErrInvalid, "%q is no path or URL", env.Redact(location))
	}
	fences := slices.Clone(l.fences)
	l.mu.Lock()
	for _, f := range l.listed {
		fences = append(fences, f)
	}
	l.mu.Unlock()
	whole = wholeName(whole)
	for _, f := range fences {
		if !strings.HasPrefix(whole, f.whole) {
			continue
		}
		if within, isInside := f.find(whole); isInside {
			return f, within, nil
		}
	}
	return nil, "", fmt.Errorf("%s: %w", env.Redact(location), errOutside)
}

func (l *lake) store(location string) (storage.Store, error) {
	f, within, err := l.locate(location)
	if err != nil {
		return nil, err
	}
	return f.store(within)
}

// table opens one by its name in a catalog that is shown, or else by its location.
func (l *lake) table(ctx context.Context, text string) (*tarn.Table, error) {
	location, options, entry := text, l.Tables, (*env.Entry)(nil)
	if name, isShown := l.inCatalog(text); isShown {
		named, err := l.Catalogs.Open(ctx, name, &l.Tables)
		if err != nil {
			return nil, err
		}
		l.admit(named.Entry.Location)
		location, options.Store, entry = named.Entry.Location, named.Entry.Store, &env.Entry{Name: text}
		text += " " + named.Entry.ID
	}
	f, within, err := l.locate(location)
	if err == nil && options.Store == nil && f.root != nil {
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
	if e.Entry, e.Elsewhere = entry, l.store; f.root != nil {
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
