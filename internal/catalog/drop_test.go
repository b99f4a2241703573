package catalog_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/catalog/catalogtest"
	"github.com/tarn/tarn/internal/errs"
	. "github.com/tarn/tarn/internal/testkit"
)

func TestANewTableTakesNoFolderWithOtherFiles(t *testing.T) {
	dir := t.TempDir()
	lake := catalogtest.Declare(t, "path: "+dir)
	for _, file := range []string{"notes.txt", "2024/o.csv", "part-00000-7c3a2f0e-5b1d-4c7e-9f10-2a6b8d4e1c35-c000.snappy.parquet"} {
		path := save(dir+"/s/raw/"+file, "mine")
		_, err := lake.Target("s.raw", "")
		WantError(t, err, errs.ErrInvalid, file, "DROP would delete them")
		Check(os.Remove(path))
	}

	// What a write leaves that is killed before its commit is no obstacle.
	makeAt(lake, dir+"/s/raw")
	Check(os.RemoveAll(dir + "/s/raw/_delta_log"))
	save(dir+"/s/raw/.tarn-1.tmp", "")
	save(dir+"/s/raw/_ingest/topic/0.json", "")
	table := Must(lake.Target("s.raw", ""))
	Must(lake.Append(table, 1))
	lake.Has("s.raw", "1")

	save(dir+"/s/raw_quarantine/notes.txt", "mine")
	_, err := lake.Catalogs().Companion(t.Context(), table, catalog.QuarantineSuffix, &tarn.Options{})
	WantError(t, err, errs.ErrInvalid, "notes.txt")
}

func TestARefusedCascadeDropsNothing(t *testing.T) {
	for obstacle, c := range map[string]struct{ schema, want string }{
		"":                          {"default", "the default schema cannot be dropped"},
		".DS_Store":                 {"s", ".DS_Store, which is no table"},
		"_pipeline/a/0.json":        {"s", "_pipeline, which is no table"},
		"outer/notes.txt":           {"s", "outer, which is no table"},
		"z/inner/_delta_log/0.json": {"s", "holds another table, inner"},
	} {
		dir := t.TempDir()
		lake := catalogtest.Declare(t, "path: "+dir)
		tables := map[string]string{".a": "", ".outer": t.TempDir(), ".z": ""}
		for name, location := range tables {
			Must(lake.Append(Must(lake.Target(c.schema+name, location)), 1))
		}
		if obstacle != "" {
			save(filepath.Join(dir, c.schema, obstacle), "")
		}
		WantError(t, lake.Catalogs().DropSchema(t.Context(), catalog.Name{Catalog: "c", Schema: c.schema}, true), errs.ErrInvalid, c.want)
		for name := range tables {
			lake.Has(c.schema+name, "1")
		}
	}
}

func TestDroppingALinkLeavesItsFilesAndSaysSo(t *testing.T) {
	dir, outer := t.TempDir(), Must(filepath.EvalSymlinks(t.TempDir()))
	lake := catalogtest.Declare(t, "path: "+dir)
	makeAt(lake, outer)
	Check(os.Mkdir(dir+"/s", 0o777))
	Check(os.Symlink(outer, dir+"/s/t"))
	Equal(t, Must(lake.Catalogs().DropTable(t.Context(), lake.Name("s.t"))), catalog.Entry{Schema: "s", Table: "t", Location: outer})
	_, err := lake.Open("s.t")
	WantError(t, err, catalog.ErrNoTable)
	Equal(t, lake.Rows(Must(tarn.Open(t.Context(), outer, nil))), []string{"9"})
}

func TestASchemaThatIsALinkTakesNoOtherTablesWithIt(t *testing.T) {
	dir, outer := t.TempDir(), Must(filepath.EvalSymlinks(t.TempDir()))
	lake := catalogtest.Declare(t, "path: "+dir)
	makeAt(lake, outer+"/t")
	Check(os.Symlink(outer, dir+"/s"))
	for _, location := range []string{outer, outer + "/t", outer + "/new"} {
		_, err := lake.Target("k.external", location)
		WantError(t, err, errs.ErrInvalid, "the catalog's own folders")
	}
	WantError(t, lake.Catalogs().DropSchema(t.Context(), lake.Name("s.t"), true), errs.ErrInvalid, "a link to "+outer)
	lake.Has("s.t", "9")
}
