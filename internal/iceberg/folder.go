// Package iceberg describes a Delta table's files as an Iceberg table, or copies it into one, and compares the two.
//
// The metadata is numbered as in Iceberg's Hadoop tables, and each version is published by put-if-absent. A sync reads
// the Iceberg table before the Delta one, and a vacuum publishes a version before it deletes. So a sync that a vacuum
// has overtaken loses its race, and no snapshot replaces a whole one with one whose files are gone.
package iceberg

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/iceberg/format"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

const (
	metadataDir, dataDir = "metadata", "data"
	hintName             = metadataDir + "/version-hint.text"
	// ownPrefix starts the names of the only files besides versions that are ever deleted.
	ownPrefix = "tarn-"
)

// Folder is where an Iceberg table is, or is to be.
type Folder struct{ *env.Env }

// Version is one of its metadata files.
type Version struct {
	Number int64
	*format.Metadata
}

// URL is that of the file.
func (v *Version) URL() string { return v.Location + "/" + versionName(v.Number) }

func versionName(number int64) string {
	return fmt.Sprintf("%s/v%d.metadata.json", metadataDir, number)
}

var versionPattern = regexp.MustCompile(`^v([1-9]\d{0,17})\.metadata\.json$`)

// numberOf returns 0 for a file that is no version.
func numberOf(file storage.Info) (number int64) {
	if match := versionPattern.FindStringSubmatch(file.Name); match != nil {
		number, _ = strconv.ParseInt(match[1], 10, 64) // the pattern bounds it
	}
	return number
}

// location is as Iceberg spells it, without escapes.
func (f Folder) location() (string, error) {
	switch {
	case f.Root != "":
		return "file://" + filepath.ToSlash(f.Root), nil
	case f.URL == "":
		return "", errs.New(errs.ErrUnsupported, "Iceberg names each file by its URL, and this table's store has none")
	case strings.HasPrefix(f.URL, "az:"), strings.HasPrefix(f.URL, "hdfs:///"):
		return "", errs.New(errs.ErrUnsupported, "Iceberg names each file by its whole URL, so give the table's like abfss://container@account.dfs.core.windows.net/path or hdfs://namenode/path")
	}
	return f.URL, nil
}

// isAt reports whether a location is this one, however it is spelt.
func (f Folder) isAt(location string) bool {
	if local, isLocal := strings.CutPrefix(location, "file://"); isLocal {
		return f.Root != "" && env.Identity(filepath.FromSlash(local)) == env.Identity(f.Root)
	}
	return oneSpelling.Replace(location) == oneSpelling.Replace(f.URL)
}

var oneSpelling = strings.NewReplacer("s3a://", "s3://", "abfs://", "abfss://")

// logged returns how a Delta log would name one of a table's files.
func logged(m *format.Metadata, url string) string {
	if name, within := strings.CutPrefix(url, m.Location+"/"); within {
		return protocol.EncodePath(name)
	}
	scheme, rest, _ := strings.Cut(url, ":")
	return scheme + ":" + protocol.EncodePath(rest)
}

// urlOf is its inverse.
func urlOf(m *format.Metadata, logged string) string {
	switch name, absolute := protocol.ResolvePath(logged); {
	case !absolute:
		return m.Location + "/" + name
	case strings.HasPrefix(name, "/"):
		return "file://" + name
	default:
		return name
	}
}

const afresh = "; to start afresh, delete the folder " + metadataDir + " and sync again"

func damaged(name string, err error) error {
	if err == nil || errors.Is(err, errs.ErrUnsupported) {
		return err
	}
	return errs.New(errs.ErrCorrupt, "Iceberg's file %s is damaged: %w"+afresh, name, err)
}

func (f Folder) readFile(ctx context.Context, m *format.Metadata, url string) ([]byte, error) {
	file, err := f.Open(ctx, logged(m, url), 0)
	if errors.Is(err, env.ErrFileMissing) {
		return nil, errs.New(errs.ErrCorrupt, "Iceberg's file %s is missing"+afresh, url)
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, file.Info().Size)
	if n, err := file.ReadAt(data, 0); n < len(data) {
		return nil, err
	}
	return data, nil
}

func (f Folder) manifests(ctx context.Context, m *format.Metadata) ([]format.Manifest, error) {
	data, err := f.readFile(ctx, m, m.Current().ManifestList)
	if err != nil {
		return nil, err
	}
	manifests, err := format.DecodeList(data)
	return manifests, damaged(m.Current().ManifestList, err)
}

func (f Folder) entries(ctx context.Context, m *format.Metadata, listed *format.Manifest) ([]format.Entry, error) {
	partitioning, err := m.Partitioning(listed.SpecID)
	if err != nil {
		return nil, err
	}
	data, err := f.readFile(ctx, m, listed.Path)
	if err != nil {
		return nil, err
	}
	entries, err := format.DecodeManifest(data, listed, partitioning)
	return entries, damaged(listed.Path, err)
}

func (f Folder) version(ctx context.Context, number int64) (*Version, error) {
	text, _, err := storage.ReadAll(ctx, f.Store, versionName(number))
	if err != nil {
		return nil, err
	}
	m, err := format.ParseMetadata(text)
	return &Version{number, m}, damaged(versionName(number), err)
}

// has reports whether there is a version.
func (f Folder) has(ctx context.Context, number int64) (bool, error) {
	_, err := f.Store.Stat(ctx, versionName(number))
	if errors.Is(err, storage.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// hinted returns 0 if the hint is of no use.
func (f Folder) hinted(ctx context.Context) int64 {
	text, _, _ := storage.ReadAll(ctx, f.Store, hintName) // a listing then settles the matter
	number, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	return max(0, number)
}

// Current returns the newest version, or nil.
func (f Folder) Current(ctx context.Context) (*Version, error) {
	if number := f.hinted(ctx); number > 0 {
		// In this order, since versions are deleted oldest first.
		if stale, err := f.has(ctx, number+1); err == nil && !stale {
			if v, err := f.version(ctx, number); err == nil {
				return v, nil
			}
		}
	}
	newest, err := f.newest(ctx)
	if err != nil || newest == 0 {
		return nil, err
	}
	return f.version(ctx, newest)
}

func (f Folder) newest(ctx context.Context) (number int64, _ error) {
	files, err := f.Store.List(ctx, metadataDir, "v")
	for _, file := range files {
		number = max(number, numberOf(file))
	}
	return number, err
}
