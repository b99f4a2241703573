package pipeline

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/input"
	"github.com/tarn/tarn/internal/sql"
)

const settingsFile = "pipeline.yml"

// Load reads a folder's pipeline.yml, and the .sql files in it at any depth. The variables overrule those of the file.
func Load(dir string, variables map[string]string) (*Pipeline, error) {
	text, err := readText(filepath.Join(dir, settingsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errs.New(errs.ErrNotFound, "there is no %s in %s; tarn pipeline init writes an example", settingsFile, dir)
	}
	if err != nil {
		return nil, err
	}
	var settings struct {
		Name, Storage, Schema string
		Variables             map[string]string
		DeletionVectors       bool `yaml:"deletion_vectors"`
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&settings); err != nil && !errors.Is(err, io.EOF) {
		problem, _, _ := strings.Cut(strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "yaml: unmarshal errors:")), " "), " in type struct")
		return nil, errs.New(errs.ErrInvalid, "%s: %s; it takes name, storage, schema, variables and deletion_vectors", settingsFile, problem)
	}
	if settings.Name == "" || settings.Storage == "" {
		return nil, errs.New(errs.ErrInvalid, "%s needs a name and a storage", settingsFile)
	}
	p := &Pipeline{Name: settings.Name, Storage: settings.Storage, Schema: settings.Schema, Dir: dir, DeletionVectors: settings.DeletionVectors, Variables: map[string]string{}, Scripts: map[string]string{}}
	maps.Copy(p.Variables, settings.Variables)
	maps.Copy(p.Variables, variables)
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch isHidden := name != "." && (path.Base(name)[0] == '.' || path.Base(name)[0] == '_' && entry.IsDir()); {
		case err != nil:
		case entry.IsDir() && (isHidden || input.IsTable(filepath.Join(dir, name))):
			return fs.SkipDir
		case !entry.IsDir() && !isHidden && strings.EqualFold(path.Ext(name), ".sql"):
			p.Scripts[name], err = readText(filepath.Join(dir, name))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	// A misspelt name would leave the default in force, which may be the storage of another environment.
	texts := p.Storage + p.Schema + strings.Join(slices.Collect(maps.Values(p.Scripts)), "")
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if _, declared := settings.Variables[name]; !declared && !strings.Contains(texts, "${"+name+"}") {
			return nil, errs.New(errs.ErrInvalid, "the pipeline has no variable %s%s", name, errs.Suggest(name, slices.Sorted(maps.Keys(settings.Variables))))
		}
	}
	return p, nil
}

func readText(name string) (string, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return "", err
	}
	text, err := sql.DecodeScript(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return text, nil
}
