package env

import (
	"net/url"
	"path/filepath"
	"strings"

	"github.com/tarn/tarn/internal/errs"
)

// LocalPath returns the path that a location names: itself, or that of a file:// URL.
func LocalPath(location string) (string, error) {
	scheme, _, isURL := strings.Cut(location, "://")
	switch {
	case location == "":
		return "", errs.New(errs.ErrInvalid, "the location is empty")
	case !isURL && !strings.HasPrefix(location, "file:/") || isURL && strings.Contains(scheme, "/"):
		return location, nil
	case isURL && scheme != "file":
		return "", errs.New(errs.ErrUnsupported, "%s:// is not supported; give a local path", scheme)
	}
	parsed, err := url.Parse(location)
	if err != nil || parsed.Host != "" && parsed.Host != "localhost" || strings.ContainsAny(location, "?#") {
		return "", errs.New(errs.ErrInvalid, "a file URL looks like file:///data/sales, with %%, ? and # percent-encoded")
	}
	return filepath.FromSlash(parsed.Path), nil
}

// Redact returns a location without the parts of a URL that may hold secrets.
func Redact(location string) string {
	scheme, rest, isURL := strings.Cut(location, "://")
	if !isURL {
		return location
	}
	rest, _, _ = strings.Cut(rest, "?")
	return scheme + "://" + rest[strings.LastIndexByte(rest, '@')+1:]
}
