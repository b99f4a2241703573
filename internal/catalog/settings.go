package catalog

import (
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/errs"
)

// The types of catalogs.
const (
	Folder      = "folder"
	Unity       = "unity"
	Hive        = "hive"
	Glue        = "glue"
	IcebergREST = "iceberg-rest"
)

// settingsOf lists what each type takes.
var settingsOf = map[string]struct{ needed, optional []string }{
	Folder:      {[]string{"path"}, nil},
	Unity:       {[]string{"url"}, []string{"token", "credential", "scope", "token_url", "catalog", "warehouse"}},
	Hive:        {[]string{"url"}, []string{"user", "warehouse"}},
	Glue:        {nil, []string{"region", "profile", "catalog_id", "url", "warehouse"}},
	IcebergREST: {[]string{"url"}, []string{"warehouse", "token", "credential", "scope", "token_url"}},
}

// Settings are those of one catalog. Token and Credential are secrets.
type Settings struct {
	Name, Type string
	// Path is a folder catalog's: an absolute path or a URL.
	Path string
	URL  string
	// Warehouse is the folder of new schemas. To an Iceberg REST catalog it means what the server says.
	Warehouse string
	// Credential is ID:SECRET, which TokenURL exchanges for tokens.
	Token, Credential, Scope, TokenURL string
	// Catalog is the name or the id by which the server knows it.
	Catalog               string
	User, Region, Profile string
}

func checkKeys(values map[string]string) error {
	kind := values["type"]
	takes, isKnown := settingsOf[kind]
	if !isKnown {
		return errs.New(errs.ErrInvalid, "unknown type %q%s", shownKey(kind), errs.Suggest(kind, slices.Sorted(maps.Keys(settingsOf))))
	}
	known := slices.Concat([]string{"type"}, takes.needed, takes.optional)
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if !slices.Contains(known, key) {
			return errs.New(errs.ErrInvalid, "the type %s has no setting %s%s", kind, shownKey(key), errs.Suggest(key, known))
		}
	}
	for _, key := range takes.needed {
		if values[key] == "" {
			return errs.New(errs.ErrInvalid, "the type %s needs a %s", kind, key)
		}
	}
	return nil
}

var variable = regexp.MustCompile(`\$\$|\$\{\w+\}`)

// Settings returns those of a catalog, or fails with errs.ErrNotFound. Only now is
// ${NAME} replaced from the environment, so that an unused catalog needs no secrets.
func (c *Config) Settings(name string) (_ Settings, err error) {
	name = strings.ToLower(name)
	if !c.Has(name) {
		return Settings{}, c.errUndeclared(name)
	}
	get := func(key string) string {
		return variable.ReplaceAllStringFunc(c.catalogs[name][key], func(reference string) string {
			if reference == "$$" {
				return "$"
			}
			value := os.Getenv(reference[2 : len(reference)-1])
			if value == "" && err == nil {
				err = errs.New(errs.ErrInvalid, "the %s of the catalog %s needs %s, which is not set", key, name, reference)
			}
			return value
		})
	}
	s := Settings{
		Name: name, Type: get("type"), Path: get("path"), URL: strings.TrimRight(get("url"), "/"), Warehouse: get("warehouse"),
		Token: get("token"), Credential: get("credential"), Scope: get("scope"), TokenURL: get("token_url"),
		Catalog: get("catalog") + get("catalog_id"), User: get("user"), Region: get("region"), Profile: get("profile"),
	}
	if err != nil {
		return Settings{}, err
	}
	if s.Path = c.absolute(s.Path); s.Type != IcebergREST {
		s.Warehouse = c.absolute(s.Warehouse)
	}
	return s, s.checkURLs()
}

// absolute starts a relative path at the file's folder, and ~ at the user's.
func (c *Config) absolute(location string) string {
	if home, err := os.UserHomeDir(); err == nil && (location == "~" || strings.HasPrefix(location, "~/")) {
		return filepath.Join(home, location[1:])
	}
	if location == "" || filepath.IsAbs(location) || strings.Contains(location, ":/") {
		return location
	}
	location = filepath.Join(filepath.Dir(c.File), location)
	if absolute, err := filepath.Abs(location); err == nil {
		return absolute
	}
	return location
}

// checkURLs makes sure that they hold no secret, since errors show them.
func (s Settings) checkURLs() error {
	schemes, addresses := []string{"https", "http"}, []string{s.URL, s.TokenURL}
	if s.Type == Hive {
		schemes, addresses = []string{"thrift"}, strings.Split(s.URL, ",")
	}
	for _, address := range addresses {
		u, err := url.Parse(strings.TrimSpace(address))
		if address != "" && (err != nil || !slices.Contains(schemes, u.Scheme) || u.Host == "" || strings.ContainsAny(address, "@?#")) {
			return errs.New(errs.ErrInvalid, "a URL of the catalog %s is like %s://host:port, with no credentials or options", s.Name, schemes[0])
		}
	}
	return nil
}
