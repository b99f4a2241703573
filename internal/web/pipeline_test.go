//go:build cgo

package web_test

import (
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/pipeline"
)

func newPipeline(t *testing.T, storage string) {
	t.Chdir(t.TempDir())
	save("shop/pipeline.yml", "name: shop\nstorage: "+storage)
	save("shop/all.sql", `
		CREATE STREAMING TABLE raw AS SELECT * FROM STREAM read_files('in');
		CREATE STREAMING TABLE clean (CONSTRAINT positive EXPECT (n > 0) ON VIOLATION QUARANTINE) AS SELECT * FROM STREAM raw;
		CREATE VIEW large AS SELECT * FROM clean WHERE n > 1;
		CREATE MATERIALIZED VIEW pairs (CONSTRAINT few EXPECT (n < 100) ON VIOLATION FAIL UPDATE) AS SELECT n FROM large JOIN raw USING (n)`)
}

func arrive(name, rows string) {
	save("shop/in/"+name, "n,note\n"+rows)
	Check(os.Chtimes("shop/in/"+name, time.Time{}, time.Now().Add(-time.Hour)))
}

func run(t *testing.T) error { return Must(pipeline.Load("shop", nil)).Run(t.Context(), nil) }

func TestAPipelineShowsItsStateLagRatesAndQuarantine(t *testing.T) {
	newPipeline(t, "lake")
	arrive("a.csv", "1,\n2,\n3,\n-4,<b>refund</b>\n")
	b := browse(t, ".")
	b.get(200, "/").shows("1 pipeline", "0 tables")
	page := b.get(200, "/pipeline", "name", "shop").shows("in source", "large view")
	SameLines(t, page.rows(0, 1)[:3], []string{"raw|new", "clean|new", "pairs|new"})
	// Five edges, of which the one from raw to pairs passes two columns in lanes.
	Equal(t, strings.Count(page.html, "<path"), 5+2*2)

	Check(run(t))
	arrive("b.csv", "5,\n-6,\n")
	Check(run(t))
	page = b.get(200, "/pipeline", "name", "shop").shows("25.0%, 1 failed and 3 passed", "50.0%, 1 failed and 1 passed", "-4 <b>refund</b>")
	SameLines(t, page.rows(0, 1, 2, 3, 4)[:3], []string{"raw|current|none|6|0", "clean|current|none|4|2", "pairs|current|none|3|0"})
	Equal(t, page.rows(0, 1, 2, 3)[3], "positive|2|33.3%|50.0%")
	page.hides("<b>")

	arrive("c.csv", "100,\n")
	b.get(200, "/pipeline", "name", "shop").shows("raw behind 1h0m", "pairs behind 1h0m")
	Equal(t, run(t) != nil, true)
	b.get(200, "/pipeline", "name", "shop").shows("clean current", "pairs has failed", "few")
}

func TestOldQuarantinedRowsDoNotHideNewOnes(t *testing.T) {
	newPipeline(t, "lake")
	arrive("a.csv", "-1,ancient\n"+strings.Repeat("-1,old\n", 9))
	Check(run(t))
	arrive("b.csv", "-2,fresh\n")
	Check(run(t))
	for range 2 { // before a compaction and after it
		page := browse(t, ".").get(200, "/pipeline", "name", "shop").shows("-2 fresh", "More rows")
		page.hides("ancient")
		Equal(t, strings.Count(page.html, ">old<"), 9)
		Must(Must(tarn.Open(t.Context(), "shop/lake/clean_quarantine", nil)).Optimize(t.Context(), nil))
	}
}

func TestAPipelineShowsNothingFromOutsideThePaths(t *testing.T) {
	newPipeline(t, "../lake")
	arrive("a.csv", "-1,classified\n")
	Check(run(t))
	b := browse(t, "shop")
	b.get(403, "/pipeline", "name", "shop").shows("give its storage as a further path", "clean streaming table").hides("classified")
	browse(t, "shop", "lake").get(200, "/pipeline", "name", "shop").shows("classified")
	browse(t, "lake").get(403, "/pipeline", "name", "shop")

	save("private.txt", "classified")
	Check(os.Symlink("../private.txt", "shop/linked.sql"))
	b.get(403, "/pipeline", "name", "shop").hides("classified")
}

func TestAPipelinesOwnConfigIsReadOnlyIfItsFolderWasGiven(t *testing.T) {
	newPipeline(t, "lake")
	arrive("a.csv", "1,\n")
	save("shop/tarn.yml", "catalogs: {}")
	browse(t, ".").get(403, "/pipeline", "name", "shop").shows("its own tarn.yml")
	browse(t, "shop").get(200, "/pipeline", "name", "shop")
	Check(os.Rename("shop/tarn.yml", "private.yml"))
	Check(os.Symlink("../private.yml", "shop/tarn.yml"))
	browse(t, "shop").get(403, "/pipeline", "name", "shop")
}

func TestASilentBrokerLeavesTheLagUnknown(t *testing.T) {
	newPipeline(t, "lake")
	silent := Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	defer silent.Close()
	save("shop/all.sql", "CREATE STREAMING TABLE raw AS SELECT * FROM STREAM read_kafka(bootstrapServers => '"+silent.Addr().String()+"', subscribe => 'clicks')")
	browse(t, ".").get(200, "/pipeline", "name", "shop").shows("clicks source", "raw unknown ?", "the lag is unknown")
}
