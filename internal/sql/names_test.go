//go:build cgo

package sql_test

import (
	"os"
	"strings"
	"testing"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/catalog"
	. "github.com/tarn/tarn/internal/testkit"
)

// withCatalog declares the catalog lake, in the fixture's folder of that name.
func withCatalog(f *fixture) *fixture {
	file := f.t.TempDir() + "/tarn.yml"
	Check(os.WriteFile(file, []byte(f.expand("catalogs: {lake: {path: $/lake}, local: {path: $/local}}")), 0o666))
	f.Catalogs = catalog.New(file)
	return f
}

func TestNamesInACatalogOutlastTheSession(t *testing.T) {
	f := withCatalog(newFixture(t))
	f.run(`CREATE TABLE lake.a.orders TBLPROPERTIES (delta.enableChangeDataFeed = true) AS VALUES (1), (2), (3) AS v(id);
		CREATE TABLE plain AS SELECT 7 AS id; CREATE TABLE passing LOCATION '$/t' AS SELECT 8 AS id; USE lake.a; CREATE TABLE lasting LOCATION '$/t'`)
	f = withCatalog(open(t, f.dir, tarn.Options{}))
	f.refuses("TABLE passing", tarn.ErrNotFound)
	f.want("SELECT plain.id, l.id FROM plain, lake.a.lasting l", "7|8")
	f.want("WITH plains AS (SELECT 1) SELECT id FROM plain", "7")
	f.want("USE lake; DELETE FROM a.orders WHERE id IN (SELECT max(id) FROM a.orders); SELECT sum(id) FROM a.orders", "3")
	f.want("SELECT id FROM table_changes('lake.a.orders', 1)", "3")
	f.want("SELECT count(*) FROM lake.a.orders VERSION AS OF 0", "3")
	f.want("FROM lake.a.orders SELECT max(COLUMNS(*))", "2")
	f.refuses("TABLE lak.a.orders", tarn.ErrNotFound, `did you mean "lake"`)
	f.refuses("DROP TABLE IF EXISTS lak.a.orders", tarn.ErrNotFound, "no catalog")
}

func TestAViewKeepsToTheSchemaThatItWasMadeIn(t *testing.T) {
	f := withCatalog(newFixture(t))
	f.run("CREATE TABLE lake.a.t AS SELECT 1 AS n; CREATE TABLE lake.b.t AS SELECT 2 AS n; USE lake.a; CREATE TEMP VIEW v AS TABLE t")
	f.want("USE SCHEMA b; CREATE TEMP VIEW w AS SELECT v.n + 10 * t.n AS n FROM v, t; USE a; TABLE w", "21")
}

func TestNothingLaterChangesWhatAViewReads(t *testing.T) {
	f := withCatalog(newFixture(t))
	const feed = " TBLPROPERTIES (delta.enableChangeDataFeed = true) AS "
	f.run("CREATE TABLE lake.`a-1`.t" + feed + "SELECT 1 AS n; CREATE TABLE lake.b.t" + feed + "SELECT 2 AS n")
	f.run("USE lake.`a-1`; CREATE TEMP VIEW v AS SELECT t.n FROM t; CREATE TEMP VIEW c AS SELECT n FROM table_changes('t', 0)")
	f.want("USE lake.b; SELECT * FROM v, c, t", "1|1|2")
	f.want("CREATE TEMP VIEW t AS SELECT 3 AS n; SELECT * FROM v, c, t", "1|1|3")
}

func TestANamesLastPartsQualifyItsColumns(t *testing.T) {
	f := withCatalog(newFixture(t))
	f.run(`CREATE SCHEMA lake.s; USE lake.s; CREATE TABLE t AS VALUES (1, 0), (2, 0), (3, 0) AS v(id, n);
		CREATE TABLE src AS SELECT 2 AS id, 20 AS n; CREATE TABLE other.t AS SELECT 1 AS id, named_struct('a', 7) AS n`)
	f.run("MERGE INTO s.t USING lake.s.src ON t.id = src.id WHEN MATCHED THEN UPDATE SET t.n = src.n")
	f.run("UPDATE s.t SET t.n = t.n + 10 WHERE t.id = 1")
	f.run("DELETE FROM s.t WHERE EXISTS (SELECT 1 FROM s.src WHERE src.id + 1 = t.id)")
	f.want("SELECT s.t.id, lake.s.t.n FROM s.t", "1|10", "2|20")
	f.want("SELECT s.t.*, other.t.n.a FROM t JOIN other.t ON s.t.id = other.t.id", "1|10|7")
	f.want("SELECT S.T.id, sum(s.t.n) FROM s.t WHERE s.t.id > 1 GROUP BY t.id ORDER BY s.t.id", "2|20")
	f.refuses("SELECT other.t.id FROM s.t", tarn.ErrSchema, "other")
	f.refuses("SELECT s.t.id FROM s.t AS u", tarn.ErrSchema, `"s"`)
	f.refuses("MERGE INTO s.t USING other.t ON t.id = t.id WHEN MATCHED THEN DELETE", tarn.ErrInvalid, "both called t", "alias")
}

func TestSparksOtherStatementsAboutNames(t *testing.T) {
	f := withCatalog(newFixture(t))
	f.run("CREATE TABLE lake.s.t AS SELECT 1 AS n")
	Equal(t, strings.Split(f.run("DESCRIBE DETAIL lake.s.t")[0], "|")[2], `"lake.s.t"`)
	f.refuses("ALTER TABLE lake.s.t RENAME TO u", tarn.ErrUnsupported, "CLONE")
	f.refuses("DESCRIBE SCHEMA lake.s", tarn.ErrUnsupported, "SHOW TABLES IN")
	f.want("DROP TABLE lake.s.t PURGE; SHOW TABLES IN lake.s")
}

func TestASessionSeesANameThatAnotherHasGivenAnew(t *testing.T) {
	f := withCatalog(newFixture(t))
	f.want("CREATE TABLE lake.a.t AS SELECT 1; TABLE lake.a.t", "1")
	other := withCatalog(open(t, f.dir, tarn.Options{}))
	other.run("DROP TABLE lake.a.t; CREATE TABLE lake.a.t AS SELECT 22")
	f.want("TABLE lake.a.t", "22")
	other.run("DROP TABLE lake.a.t; CREATE TABLE lake.a.t LOCATION '$/t' AS SELECT 3")
	f.want("TABLE lake.a.t", "3")
}
