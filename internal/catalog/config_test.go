package catalog_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/errs"
	. "github.com/tarn/tarn/internal/testkit"
)

func save(path, text string) string {
	Check(os.MkdirAll(filepath.Dir(path), 0o777))
	Check(os.WriteFile(path, []byte(text), 0o666))
	return path
}

func TestTheNearestConfigFileWins(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("TARN_CONFIG", "")
	declare := func(path, name string) string { return save(path, "catalogs: {"+name+": {path: x}}") }
	expect := func(flag, want string) {
		t.Helper()
		if got := strings.Join(Must(catalog.LoadConfig(flag)).Names(), " "); got != want {
			t.Errorf("the catalogs are %s, not %s", got, want)
		}
	}
	expect("", "local")
	declare(filepath.Join(Must(os.UserConfigDir()), "tarn", "tarn.yml"), "user")
	expect("", "local user")
	declare("tarn.yml", "here")
	expect("", "here local")
	t.Setenv("TARN_CONFIG", declare("env.yml", "env"))
	expect("", "env local")
	expect(declare("flag.yml", "Flag"), "flag local")
	_, err := catalog.LoadConfig("absent.yml")
	WantError(t, err, errs.ErrInvalid)
}

func TestAProjectsOwnFileComesBeforeTheWorkingDirectorys(t *testing.T) {
	project := t.TempDir()
	t.Chdir(t.TempDir())
	t.Setenv("TARN_CONFIG", "")
	save("tarn.yml", "catalogs: {here: {path: x}}")
	Equal(t, Must(catalog.NewIn(project, "").Config()).Names(), []string{"here", "local"})
	save(project+"/tarn.yml", "catalogs: {own: {path: x}}")
	config := Must(catalog.NewIn(project, "").Config())
	Equal(t, Must(config.Settings("own")).Path, project+"/x")
	Equal(t, Must(config.Settings("local")).Path, project+"/tarn-warehouse")
	Equal(t, Must(catalog.NewIn(project, "tarn.yml").Config()).Names(), []string{"here", "local"})
}

func TestATildeIsTheHomeFolder(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	config := Must(catalog.LoadConfig(save(t.TempDir()+"/tarn.yml", "catalogs: {c: {path: ~/lake}}")))
	Equal(t, Must(config.Settings("c")).Path, home+"/lake")
}

func TestSettings(t *testing.T) {
	dir := t.TempDir()
	config := Must(catalog.LoadConfig(save(dir+"/tarn.yml", `
catalogs:
  lake: {path: data$$}
  rest:
    type: iceberg-rest
    url: https://example.test/api/
    warehouse: sales
    token: ${TARN_TEST_TOKEN}
`)))
	if got := Must(config.Settings("LAKE")); got != (catalog.Settings{Name: "lake", Type: "folder", Path: dir + "/data$"}) {
		t.Errorf("%+v", got)
	}
	_, err := config.Settings("rest")
	WantError(t, err, errs.ErrInvalid)
	t.Setenv("TARN_TEST_TOKEN", "a${b}")
	if got := Must(config.Settings("rest")); got != (catalog.Settings{Name: "rest", Type: "iceberg-rest", URL: "https://example.test/api", Warehouse: "sales", Token: "a${b}"}) {
		t.Errorf("%+v", got)
	}
	_, err = config.Settings("other")
	WantError(t, err, errs.ErrNotFound)
}

func TestMistakesAreNamedAndSecretsAreNot(t *testing.T) {
	for text, want := range map[string]string{
		"catalog: {}":                                                `did you mean "catalogs"`,
		"catalogs: {c: hunter2}":                                     "line 1",
		"catalogs: {c: {type: unity}}":                               "needs a url",
		"catalogs: {c: {type: unitty}}":                              `did you mean "unity"`,
		"catalogs: {c: {type: unity, url: x, token:hunter2}}":        "no setting token:...",
		"catalogs: {c: {type: unity, url: 'https://me:hunter2@h'}}":  "no credentials",
		"catalogs: {c: {type: unity, url: 'https://h?key=hunter2'}}": "no credentials",
		"catalogs: {c: {type: hive, url: 'http://h'}}":               "thrift://",
		"catalogs: {c: {path: a}, C: {path: b}}":                     "twice",
		"catalogs: {delta: {path: a}}":                               "cannot name",
		"catalogs: {a.b: {path: a}}":                                 "cannot name",
		"default_catalog: c":                                         "names no catalog",
	} {
		config, err := catalog.LoadConfig(save(t.TempDir()+"/tarn.yml", text))
		if err == nil {
			_, err = config.Settings("c")
		}
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", text, err)
		}
	}
}
