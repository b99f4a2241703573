// Package catalog gives tables names. It holds the config file that declares
// catalogs, and the interface that the packages beneath it implement.
package catalog

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tarn/tarn/internal/errs"
)

// The catalog that needs no declaring, and its folder.
const (
	BuiltIn       = "local"
	builtInFolder = "tarn-warehouse"
)

// ConfigFile is the name under which one is looked for.
const ConfigFile = "tarn.yml"

// Config is the declared catalogs.
type Config struct {
	// File is where it was read from, if anywhere.
	File string
	// Default is the catalog of names that give none. It is empty unless the file chooses one.
	Default  string
	catalogs map[string]map[string]string
}

// LoadConfig reads a file, or else the first of $TARN_CONFIG, ./tarn.yml and tarn/tarn.yml in the user's config folder.
func LoadConfig(file string) (*Config, error) { return loadConfig(file, "") }

// loadConfig takes a project's folder for the working directory, if that has the file to read.
func loadConfig(file, project string) (*Config, error) {
	chosen := cmp.Or(file, os.Getenv("TARN_CONFIG"))
	if _, err := os.Stat(filepath.Join(project, ConfigFile)); chosen != "" || errors.Is(err, fs.ErrNotExist) {
		project = ""
	}
	candidates := []string{cmp.Or(chosen, filepath.Join(project, ConfigFile))}
	if dir, err := os.UserConfigDir(); err == nil && chosen == "" {
		candidates = append(candidates, filepath.Join(dir, "tarn", ConfigFile))
	}
	c := &Config{catalogs: map[string]map[string]string{}}
	for _, name := range candidates {
		text, err := os.ReadFile(name)
		switch {
		case errors.Is(err, fs.ErrNotExist) && chosen == "":
			continue
		case err != nil:
			return nil, errs.New(errs.ErrInvalid, "the config file cannot be read: %s", err.Error()) // it must not pass for a missing table
		}
		c.File = name
		if err := c.parse(text); err != nil {
			return nil, errs.New(errs.ErrInvalid, "%s: %w", name, err)
		}
		break
	}
	if c.catalogs[BuiltIn] == nil {
		folder, err := filepath.Abs(filepath.Join(project, builtInFolder))
		if err != nil {
			return nil, err
		}
		c.catalogs[BuiltIn] = map[string]string{"type": Folder, "path": strings.ReplaceAll(folder, "$", "$$")}
	}
	if c.Default != "" && !c.Has(c.Default) {
		return nil, errs.New(errs.ErrInvalid, "%s: default_catalog names no catalog%s", c.File, errs.Suggest(c.Default, c.Names()))
	}
	return c, nil
}

var lineNumber = regexp.MustCompile(`line \d+`)

func (c *Config) parse(text []byte) error {
	var file struct {
		Default  string `yaml:"default_catalog"`
		Catalogs map[string]map[string]string
		Others   map[string]any `yaml:",inline"`
	}
	// The parser's own messages quote values, which may be secrets.
	if err := yaml.Unmarshal(text, &file); err != nil {
		return errs.New(errs.ErrInvalid, "%s is not as expected: catalogs holds each catalog's name, once, and that holds lines like type: folder", cmp.Or(lineNumber.FindString(err.Error()), "the YAML"))
	}
	if others := slices.Sorted(maps.Keys(file.Others)); len(others) > 0 {
		return errs.New(errs.ErrInvalid, "unknown key %s%s", shownKey(others[0]), errs.Suggest(others[0], []string{"catalogs", "default_catalog"}))
	}
	c.Default = strings.ToLower(file.Default)
	for _, name := range slices.Sorted(maps.Keys(file.Catalogs)) {
		settings := map[string]string{"type": Folder}
		maps.Copy(settings, file.Catalogs[name])
		switch key := strings.ToLower(name); {
		case !isIdentifier(name) || key == "delta" || key == "parquet":
			return errs.New(errs.ErrInvalid, "%s cannot name a catalog; use letters, digits, _ and -, and neither delta nor parquet", shownKey(name))
		case c.Has(key):
			return errs.New(errs.ErrInvalid, "the catalog %s is declared twice", key)
		default:
			c.catalogs[key] = settings
		}
		if err := checkKeys(settings); err != nil {
			return errs.New(errs.ErrInvalid, "the catalog %s: %w", name, err)
		}
	}
	return nil
}

// shownKey leaves out the value that a missing space has joined to a key.
func shownKey(key string) string {
	if end := strings.IndexAny(key, ":= "); end >= 0 {
		return key[:end+1] + "..."
	}
	return key
}

// Names returns the catalogs' names, in order.
func (c *Config) Names() []string { return slices.Sorted(maps.Keys(c.catalogs)) }

// Has reports whether a catalog is declared.
func (c *Config) Has(name string) bool { return c.catalogs[strings.ToLower(name)] != nil }

// Type returns that of a declared catalog.
func (c *Config) Type(name string) string { return c.catalogs[strings.ToLower(name)]["type"] }

func (c *Config) errUndeclared(name string) error {
	return errs.New(errs.ErrNotFound, "no catalog %s is declared in %s%s", name, cmp.Or(c.File, "a config file"), errs.Suggest(name, c.Names()))
}
