package metastore

import (
	"path/filepath"
	"strings"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/storage"
)

// toHadoop gives a local path its scheme, without which it would be taken for one in the cluster's
// own file system. Hadoop's paths look like URLs, but nothing in them is percent-encoded.
func toHadoop(location string) string {
	if location == "" || storage.IsRemote(location) {
		return location
	}
	return "file:/" + strings.TrimPrefix(filepath.ToSlash(location), "/")
}

// fromHadoop is the inverse of toHadoop. Its errors do not repeat the location, which may hold a secret.
func fromHadoop(location string) (string, error) {
	if location == "" || storage.IsRemote(location) {
		return catalog.Absolute(location)
	}
	path := strings.TrimPrefix(location, "file:")
	if rest, hasHost := strings.CutPrefix(path, "//"); hasHost {
		path = strings.TrimPrefix(rest, "localhost")
	}
	if drive := strings.TrimPrefix(path, "/"); filepath.VolumeName(drive) != "" {
		path = drive
	}
	if !filepath.IsAbs(path) {
		return "", errs.New(errs.ErrUnsupported, "the catalog gives a location that is neither a URL like s3://bucket/path nor an absolute path")
	}
	return filepath.Clean(path), nil
}

// samePlace compares two of Hadoop's locations.
func samePlace(a, b string) bool {
	a, _ = fromHadoop(a) // one that cannot be used is empty, and so like no other
	b, _ = fromHadoop(b)
	return catalog.SamePlace(a, b)
}
