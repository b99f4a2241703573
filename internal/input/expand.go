package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

func (in *Input) expand(ctx context.Context, names []string) (sources []source, err error) {
	for _, name := range names {
		var found []source
		if name == "-" {
			found, err = in.spool(ctx, "standard input", func() (io.ReadCloser, error) { return io.NopCloser(in.options.Stdin), nil })
		} else if in.options.Tables[name] != nil {
			found = []source{{name: name, isTable: true}}
		} else if storage.IsRemote(name) {
			found, err = in.expandURL(ctx, name, in.options)
		} else {
			found, err = in.expandPattern(ctx, name)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", env.Redact(name), err)
		}
		sources = append(sources, found...)
	}
	return sources, nil
}

func (in *Input) expandPattern(ctx context.Context, name string) (sources []source, err error) {
	pattern, err := env.LocalPath(name)
	if err != nil {
		return nil, err
	}
	paths, isPattern := []string{pattern}, false
	if _, err := os.Stat(pattern); errors.Is(err, fs.ErrNotExist) {
		isPattern = true
		if paths, err = in.glob(filepath.Clean(pattern)); err != nil {
			return nil, err
		}
	}
	for _, path := range paths {
		found, err := in.expandPath(ctx, path)
		if err != nil {
			return nil, err
		}
		sources = append(sources, found...)
	}
	if len(sources) == 0 {
		return nil, errs.New(errs.ErrNotFound, "it holds no files to read")
	}
	return inFolders(sources, namedDepth(pattern, isPattern)), nil
}

// glob holds what a wildcard matches to the same rules as what a folder holds.
func (in *Input) glob(pattern string) (paths []string, err error) {
	matches, err := filepath.Glob(pattern)
	if err != nil || len(matches) == 0 {
		return nil, errs.New(errs.ErrNotFound, "there is no such file")
	}
	for _, path := range matches {
		wanted := true
		for match, part := path, pattern; match != part && match != filepath.Dir(match); match, part = filepath.Dir(match), filepath.Dir(part) {
			if IsTable(filepath.Dir(match)) {
				return nil, errMatchesTableFiles(filepath.Dir(match))
			}
			if filepath.Base(match) == filepath.Base(part) || isHidden(filepath.Base(part)) {
				continue
			}
			wanted = in.admits(match, isFolder(match)) && wanted
		}
		if wanted {
			paths = append(paths, path)
		}
	}
	return paths, nil
}

func errMatchesTableFiles(table string) error {
	return errs.New(errs.ErrInvalid, "it matches files of the Delta table %s, which may hold deleted rows; name the table instead", table)
}

func errHoldsTable(table string) error {
	return errs.New(errs.ErrInvalid, "it holds the Delta table %s; name the inputs one by one, or by a pattern", table)
}

// isHidden recognises markers such as _SUCCESS and .part-0.crc, and what Excel and Windows leave in a folder.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") || strings.HasPrefix(name, "~$") || name == "Thumbs.db" || name == "desktop.ini"
}

func isFolder(path string) bool {
	stat, err := os.Stat(path)
	return err == nil && stat.IsDir()
}

// IsTable reports whether a folder is a Delta table.
func IsTable(path string) bool { return isFolder(filepath.Join(path, protocol.LogFolder)) }

// admits decides on a file or folder that the user has not named.
func (in *Input) admits(path string, isFolder bool) bool {
	name := filepath.Base(path)
	if name[0] == '_' && formatByName(name) != "" && !isFolder {
		in.options.Warn(path + " is left out, because its name starts with _; name it to read it")
	}
	return !isHidden(name) || isFolder && name[0] == '_' && strings.Contains(name, "=")
}

func (in *Input) expandPath(ctx context.Context, path string) (sources []source, err error) {
	stat, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case stat.Mode().IsRegular():
		return []source{{name: path, size: stat.Size()}}, nil
	case !stat.IsDir(): // a pipe
		return in.spool(ctx, path, func() (io.ReadCloser, error) { return os.Open(path) })
	case IsTable(path):
		return []source{{name: path, isTable: true}}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		child := filepath.Join(path, entry.Name())
		wanted := in.admits(child, isFolder(child))
		var found []source
		if wanted && IsTable(child) { // it may well be the one being written
			err = errHoldsTable(child)
		} else if wanted {
			found, err = in.expandPath(ctx, child)
		}
		if err != nil {
			return nil, err
		}
		sources = append(sources, found...)
	}
	return sources, nil
}
