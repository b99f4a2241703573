package web_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/storage"
)

func TestOnlyLoopbackNamesAndReadsAreAnswered(t *testing.T) {
	b := browse(t, t.TempDir())
	for host, want := range map[string]int{
		"localhost": 200, "LOCALHOST:80": 200, "127.0.0.1:7420": 200, "[::1]:7420": 200,
		"": 403, "example.com": 403, "localhost.example.com": 403, "127.0.0.1.example.com:7420": 403, "0.0.0.0:7420": 403,
	} {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
		r.Host = host
		Equal(t, fmt.Sprint(host, " ", b.send(r).Code), fmt.Sprint(host, " ", want))
	}
	Equal(t, b.send(httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://localhost/", nil)).Code, 405)
	embedded := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://localhost/", nil)
	embedded.Header = http.Header{"Sec-Fetch-Site": {"cross-site"}, "Sec-Fetch-Dest": {"image"}}
	Equal(t, b.send(embedded).Code, 403)
}

func TestNothingOutsideThePathIsServed(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	secret := Must(newTable(t, "lake-private/t", sales("classified", 1, 1), nil).Latest(t.Context()))
	public := Must(newTable(t, "lake/public", sales("north", 1, 1), nil).Latest(t.Context()))
	clone := func(source *tarn.Snapshot, location string, shallow bool) {
		Must(source.Clone(t.Context(), Must(tarn.NewTable(location, nil)), &tarn.CloneOptions{Shallow: shallow}))
	}
	clone(secret, "lake/shallow", true)
	clone(public, "lake/shallow-inside", true)
	clone(secret, "lake/linked-file", false)
	file := Must(filepath.Glob("lake/linked-file/*.parquet"))[0]
	Check(os.Remove(file))
	Check(os.Symlink("../../"+Must(filepath.Glob("lake-private/t/*.parquet"))[0], file))
	Check(os.Symlink(dir+"/lake-private/t", "lake/link"))
	Check(os.Symlink(dir+"/lake/public", "lake/link-inside"))
	Check(os.Mkdir("lake/linked-log", 0o777))
	Check(os.Symlink(dir+"/lake-private/t/_delta_log", "lake/linked-log/_delta_log"))

	b := browse(t, "lake")
	for _, name := range []string{"lake-private/t", "lake/../lake-private/t", dir + "/lake-private/t", "file://" + dir + "/lake-private/t", "lake/link", "lake/linked-log", "lake/link/none", ".", "s3://bucket/t"} {
		for _, path := range tablePages {
			b.get(403, path, "name", name).shows("outside the paths")
		}
	}
	for _, name := range []string{"lake/shallow", "lake/linked-file"} {
		b.get(403, "/table/rows", "name", name).shows("outside the paths").hides("classified")
	}
	for _, name := range []string{"lake/shallow-inside", "lake/link-inside"} {
		b.get(200, "/table/rows", "name", name).shows("north")
	}
	b.get(400, "/table")
	browse(t, "lake", "lake-private").get(200, "/table/rows", "name", "lake/shallow").shows("classified")
}

func TestPagesWriteNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	Must(newTable(t, "t", sales("north", 1, 2), nil).Delete(t.Context(), "id = 1", nil))
	listing := func() (lines []string) {
		Check(filepath.WalkDir(".", func(name string, entry fs.DirEntry, err error) error {
			lines = append(lines, fmt.Sprint(name, Must(entry.Info()).ModTime()))
			return err
		}))
		return lines
	}
	before, b := listing(), browse(t, ".")
	for _, path := range append(tablePages, "/") {
		b.get(200, path, "name", "t")
	}
	SameLines(t, listing(), before)
}

func TestACatalogShowsItsTablesAndNoOthers(t *testing.T) {
	t.Chdir(t.TempDir())
	save("tarn.yml", "catalogs:\n  lake:\n    path: warehouse\n")
	t.Setenv("TARN_CONFIG", "tarn.yml")
	newTable(t, "warehouse/shop/orders", sales("north", 1, 3), nil)
	newTable(t, "warehouse/staff/pay", sales("classified", 1, 1), nil)
	newTable(t, "elsewhere", sales("west", 1, 2), nil)
	save("warehouse/shop/returns.location", Must(filepath.Abs("elsewhere")))
	SameLines(t, browse(t, "lake").get(200, "/").rows(0, 1), []string{"lake.shop.orders|3", "lake.shop.returns|2", "lake.staff.pay|1"})
	b := browse(t, "lake.shop")
	b.get(200, "/table/rows", "name", "lake.shop.returns").shows("west")
	b.get(404, "/table", "name", "lake.shop.none")
	b.get(403, "/table", "name", "lake.staff.pay")
	b.get(403, "/table", "name", "warehouse/staff/pay")
	b.get(403, "/table", "name", "elsewhere")

	for clone, source := range map[string]string{"copy": "elsewhere", "leak": "warehouse/staff/pay"} {
		snapshot := Must(Must(tarn.Open(t.Context(), source, nil)).Latest(t.Context()))
		Must(snapshot.Clone(t.Context(), Must(tarn.NewTable("warehouse/shop/"+clone, nil)), &tarn.CloneOptions{Shallow: true}))
	}
	b.get(200, "/table/rows", "name", "lake.shop.copy").shows("west")
	b.get(403, "/table/rows", "name", "lake.shop.leak").hides("classified")
}

func TestAPathThatIsMadeAnewIsReadAnew(t *testing.T) {
	t.Chdir(t.TempDir())
	newTable(t, "t", sales("north", 1, 1), nil)
	b := browse(t, "t")
	b.get(200, "/table/rows", "name", "t").shows("north")
	Check(os.RemoveAll("t"))
	b.get(404, "/table/rows", "name", "t")
	newTable(t, "t", sales("south", 1, 2), nil)
	b.get(200, "/table/rows", "name", "t").shows("south")
	SameLines(t, b.get(200, "/").rows(0, 1), []string{"t|2"})
}

func TestAURLShowsTheTablesUnderIt(t *testing.T) {
	dir := t.TempDir()
	storage.Register(func(l storage.Location) (storage.Store, error) { return storage.Local(filepath.Join(dir, l.Path)) }, "s3")
	for _, name := range []string{"lake/a", "lake/x/b", "lake-private/c"} {
		newTable(t, "s3://bucket/"+name, sales("north", 1, 2), nil)
	}
	b := browse(t, "s3://bucket/lake/")
	SameLines(t, b.get(200, "/").rows(0, 1), []string{"s3://bucket/lake/a|2", "s3://bucket/lake/x/b|2"})
	b.get(200, "/table/rows", "name", "s3://bucket/lake/x/b").shows("north")
	b.get(403, "/table", "name", "s3://bucket/lake-private/c")
	b.get(403, "/table", "name", "s3://other/lake/a")
	b.get(400, "/table", "name", "s3://bucket/lake/../lake-private/c")
	SameLines(t, browse(t, "s3://bucket/lake/a").get(200, "/").rows(0), []string{"s3://bucket/lake/a"})
}
