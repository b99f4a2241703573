package catalog_test

import (
	"os"
	"testing"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/catalog/catalogtest"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/objectstore"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/storage"
)

func TestAFolder(t *testing.T) { catalogtest.Run(catalogtest.Declare(t, "path: lake"), t.TempDir()) }

func TestAFolderInABucket(t *testing.T) {
	bucket := &Bucket{}
	storage.Register(func(l storage.Location) (storage.Store, error) {
		return objectstore.New(bucket, l, objectstore.Traits{DeleteBatch: 1000, DeletesAtOnce: 1, MostParts: 100}), nil
	}, "mem")
	lake := catalogtest.Declare(t, "path: 'mem://bucket/lake'")
	catalogtest.Run(lake, "mem://bucket/external")

	_, inside := lake.Target("s.e", "mem://bucket/lake/s/other/")
	WantError(t, inside, errs.ErrInvalid, "the catalog's own folders")

	Check(bucket.Put(t.Context(), "lake/s/t.location", []byte(t.TempDir()), false))
	_, err := lake.Open("s.t")
	WantError(t, err, errs.ErrCorrupt, "must hold a URL")
}

func TestATableIsNoSchema(t *testing.T) {
	dir := t.TempDir()
	lake := catalogtest.Declare(t, "path: "+dir)
	Must(lake.Append(Must(lake.Target("s.t", "")), 1))
	makeAt(lake, dir+"/sales")
	_, err := lake.Target("sales.inner", "")
	WantError(t, err, errs.ErrInvalid, "is a table")
	Equal(t, Must(lake.Catalogs().Schemas(t.Context(), "c")), []string{"default", "s"})
}

// makeAt makes a table with the id 9 by its path.
func makeAt(lake catalogtest.Lake, location string) {
	Must(lake.Append(&catalog.Table{Table: Must(tarn.NewTable(location, nil))}, 9))
}

func TestAnExternalTableIsOutsideTheCatalogsFolders(t *testing.T) {
	dir, link := t.TempDir(), t.TempDir()+"/link"
	Check(os.Symlink(dir, link))
	lake := catalogtest.Declare(t, "path: "+dir+"/lake")
	for _, root := range []string{dir, link, "file://" + dir} {
		for _, within := range []string{"", "/", "/w", "/w/keep", "/w/keep/", "/w/a/../keep", "/s/t"} {
			_, err := lake.Target("s.t", root+"/lake"+within)
			WantError(t, err, errs.ErrInvalid, "the catalog's own folder", "DROP")
		}
	}
	Equal(t, Must(lake.Target("s.t", dir+"/lake2/s/t")).Entry.Purged, false)
}

func TestAFolderWithCapitalsIsNotDoubled(t *testing.T) {
	dir := t.TempDir()
	lake := catalogtest.Declare(t, "path: "+dir)
	makeAt(lake, dir+"/k/Orders")
	makeAt(lake, dir+"/Shop/t")
	save(dir+"/k/Outer.location", t.TempDir())
	for name, folder := range map[string]string{"k.Orders": "/k/Orders", "k.outer": "/k/Outer.location", "shop.t": "/Shop"} {
		_, err := lake.Target(name, "")
		WantError(t, err, errs.ErrInvalid, dir+folder+"; rename it")
	}
	WantError(t, lake.Catalogs().CreateSchema(t.Context(), catalog.Name{Catalog: "c", Schema: "shop"}, "", ""), errs.ErrInvalid, "rename it")
}

func TestACompanionIsBesideALocationWithAFinalSlash(t *testing.T) {
	dir, outer := t.TempDir(), t.TempDir()+"/t"
	lake := catalogtest.Declare(t, "path: "+dir)
	save(dir+"/s/t.location", outer+"/\n")
	companion := Must(lake.Catalogs().Companion(t.Context(), Must(lake.Open("s.t")), catalog.QuarantineSuffix, &tarn.Options{}))
	Equal(t, companion.Entry.Location, outer+"_quarantine")
}

func TestANameGoesToOneOfTwoThatCreateItInDifferentPlaces(t *testing.T) {
	for _, locations := range [][2]string{{"", t.TempDir()}, {t.TempDir(), ""}} {
		lake := catalogtest.Declare(t, "path: lake")
		first, second := Must(lake.Target("s.t", locations[0])), Must(lake.Target("s.t", locations[1]))
		Must(lake.Append(first, 1))
		_, err := lake.Append(second, 2)
		WantError(t, err, errs.ErrExists)
		lake.Has("s.t", "1")
	}
}

func TestNothingIsNamedLikeTheLog(t *testing.T) {
	lake := catalogtest.Declare(t, "path: lake")
	for _, name := range []string{"s._delta_log", "_Delta_Log.t"} {
		_, err := lake.Target(name, "")
		WantError(t, err, errs.ErrInvalid, "pass for a table")
	}
	WantError(t, lake.Catalogs().CreateSchema(t.Context(), lake.Name("_delta_log.t"), "", ""), errs.ErrInvalid, "pass for a table")
}
