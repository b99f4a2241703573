package web_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/deltalog"
	. "github.com/tarn/tarn/internal/testkit"
)

func TestTheIndexFindsTablesAtAnyDepthAndShowsTheirFaults(t *testing.T) {
	t.Chdir(t.TempDir())
	newTable(t, "lake/a", sales("north", 1, 1200), nil)
	newTable(t, "lake/deep/er/b & c", sales("north", 1, 2), nil)
	newTable(t, "lake/.hidden/d", sales("north", 1, 2), nil)
	save("lake/broken/"+deltalog.CommitName(0), "{")
	b := browse(t, "lake")
	page := b.get(200, "/").shows("3 tables", "is damaged")
	Equal(t, page.rows(0, 1)[0], "lake/a|1,200")
	Equal(t, page.rows(0, 1)[2], "lake/deep/er/b & c|2")
	SameLines(t, b.get(200, "/", "filter", "DEEP").rows(0), []string{"lake/deep/er/b & c"})
	SameLines(t, browse(t, "lake/a").get(200, "/").rows(0, 1), []string{"lake/a|1,200"})
	b.get(404, "/table", "name", "lake/none").shows("no Delta table")
	b.get(404, "/nowhere")

	for i := range 100 {
		Check(os.MkdirAll(fmt.Sprintf("lake/m%03d/_delta_log", i), 0o777))
	}
	Equal(t, len(b.get(200, "/").shows("103 tables", "More tables").rows(0)), 100)
	SameLines(t, b.get(200, "/", "after", "lake/m096").rows(0), []string{"lake/m097", "lake/m098", "lake/m099"})
}

func TestTheTimelineCountsRowsWhetherOrNotCommitsRecordThem(t *testing.T) {
	t.Chdir(t.TempDir())
	ctx := t.Context()
	table := newTable(t, "t", sales("north", 1, 10), &tarn.WriteOptions{Properties: map[string]string{"delta.enableDeletionVectors": "true"}})
	Must(table.Delete(ctx, "id <= 2", nil))
	Must(table.Upsert(ctx, tarn.FromStructs(sales("south", 10, 13)), []string{"id"}, nil))
	Must(table.Optimize(ctx, nil))
	Must(table.Write(ctx, tarn.FromStructs(sales("west", 1, 5)), &tarn.WriteOptions{Mode: tarn.Overwrite}))
	Must(table.Restore(ctx, 1))
	SameLines(t, browse(t, ".").get(200, "/table/history", "name", "t").rows(0, 1, 2, 3, 4),
		[]string{"5|RESTORE|8|0|5", "4|WRITE|5|0|11", "3|OPTIMIZE|0|0|0", "2|MERGE|3|1|0", "1|DELETE|0|0|2", "0|WRITE|10|0|0"})

	Must(table.Write(ctx, tarn.FromStructs(sales("east", 3, 9)), &tarn.WriteOptions{Mode: tarn.Overwrite}))
	name := "t/" + deltalog.CommitName(6) // as delta-rs records one that replaces a row and copies six
	save(name, regexp.MustCompile(`"operationMetrics":\{.*?\}`).ReplaceAllString(string(Must(os.ReadFile(name))), `"operationMetrics":{"num_added_rows":1}`))
	Equal(t, browse(t, ".").get(200, "/table/history", "name", "t").rows(2, 3, 4)[0], "1|0|2")
	Check(os.Remove(name))

	rewrite := func(pattern string) {
		for version := range int64(6) {
			name := "t/" + deltalog.CommitName(version)
			save(name, regexp.MustCompile(pattern).ReplaceAllString(string(Must(os.ReadFile(name))), ""))
		}
	}
	rewrite(`(?m)^\{"commitInfo".*\n`)
	SameLines(t, browse(t, ".").get(200, "/table/history", "name", "t").rows(2, 3, 4), []string{"8|0|5", "5|0|11", "0|0|0", "4|0|1", "0|0|2", "10|0|0"})
	rewrite(`,"stats":"(\\.|[^"\\])*"`)
	Equal(t, browse(t, ".").get(200, "/table/history", "name", "t").rows(2, 3, 4)[1], "?|?|?")
}

func TestTheTimelineHasPagesAndReadsOnlyItsOwnCommits(t *testing.T) {
	t.Chdir(t.TempDir())
	table := newTable(t, "t", sales("north", 1, 1), nil)
	for version := range int64(119) {
		save("t/"+deltalog.CommitName(version+1), `{"commitInfo":{"operation":"NOTHING"}}`)
	}
	Must(table.Checkpoint(t.Context()))
	save("t/"+deltalog.CommitName(69), "{")
	Check(os.Remove("t/" + deltalog.CommitName(0)))
	b := browse(t, ".")
	newest := b.get(200, "/table/history", "name", "t").shows("Older").rows(0)
	Equal(t, fmt.Sprint(len(newest), " ", newest[0], " ", newest[49]), "50 119 70")
	b.get(500, "/table/history", "name", "t", "until", "69").shows("is damaged")
	oldest := b.get(200, "/table/history", "name", "t", "until", "19").shows("Newer")
	oldest.hides("Older")
	Equal(t, len(oldest.rows(0)), 19)
}

func TestAnyVersionIsPreviewedAndCompared(t *testing.T) {
	t.Chdir(t.TempDir())
	table := newTable(t, "t", sales("north", 1, 150), nil)
	Must(table.Upsert(t.Context(), tarn.FromStructs([]sale{{2, "north", new("NULL")}, {151, "south", nil}}), []string{"id"}, nil))
	Must(table.Delete(t.Context(), "id = 3", nil))
	Must(table.Alter(t.Context(), tarn.AddColumn("later", "DATE COMMENT 'when paid'")))
	b := browse(t, ".")
	b.get(200, "/table", "name", "t").shows("Rows 150", "4 columns", "later DATE when paid")
	b.get(200, "/table", "name", "t", "version", "1").shows("Rows 151", "3 columns")
	Equal(t, len(b.get(200, "/table/rows", "name", "t").shows("The first 100 rows").rows(0)), 100)
	SameLines(t, b.get(200, "/table/rows", "name", "t", "version", "0", "where", "id IN (3, 151)").rows(0, 1), []string{"3|north"})

	diff := b.get(200, "/table/diff", "name", "t", "from", "0", "to", "2", "key", "id")
	SameLines(t, diff.rows(0, 1), []string{"− before|2", "+ after|2", "− removed|3", "+ added|151"})
	SameLines(t, regexp.MustCompile(`changed">.*?</td>`).FindAllString(diff.html, -1), []string{`changed"><i>NULL</i></td>`, `changed">NULL</td>`})
	b.get(200, "/table/diff", "name", "t").shows("No row differs")

	b.get(404, "/table/rows", "name", "t", "version", "9").shows("there is no version 9")
	b.get(400, "/table/rows", "name", "t", "version", "-1").shows("is no version")
	b.get(400, "/table/rows", "name", "t", "where", "nope > 1").shows("nope")
	b.get(400, "/table/diff", "name", "t", "key", "nope").shows("nope")
}

func TestFilesPartitionsAndFindings(t *testing.T) {
	t.Chdir(t.TempDir())
	table := newTable(t, "t", append(sales("south", 1, 1), sales("west", 1, 1)...), &tarn.WriteOptions{PartitionBy: []string{"region"}})
	for range 30 {
		Must(table.Write(t.Context(), tarn.FromStructs(sales("north", 1, 1)), &tarn.WriteOptions{Mode: tarn.Append}))
	}
	b := browse(t, ".")
	files := b.get(200, "/table/files", "name", "t").shows("3 partitions", "The largest is 30.0 times the median")
	Equal(t, files.rows(0, 1)[0], "under 16 KiB|32")
	Equal(t, files.rows(0, 1)[7], "region=north|30")
	b.get(200, "/table/files", "name", "t", "version", "0").shows("2 partitions")
	b.get(200, "/table/doctor", "name", "t").shows("30 small files", "tarn optimize t", "the partition region=north holds")
	Check(os.RemoveAll("t/region=west"))
	b.get(200, "/table/doctor", "name", "t").shows("damage", "is missing")
}

func TestContentStaysText(t *testing.T) {
	t.Chdir(t.TempDir())
	const markup = `"'><img src=x onerror=alert(1)>`
	type row struct {
		Text string `tarn:"\"'><img src=x>"`
		Part string
	}
	text := markup + "\u202e\x1b"
	table := newTable(t, markup, []row{{text, text}, {strings.Repeat("é", 1<<20), "long"}}, &tarn.WriteOptions{PartitionBy: []string{"Part"}, Properties: map[string]string{text: text}})
	Must(table.Alter(t.Context(), tarn.CommentTable(text), tarn.CommentColumn("Part", text)))
	Must(table.Delete(t.Context(), "Part = ?", &tarn.DeleteOptions{Args: []any{text}}))
	b := browse(t, ".")
	for _, path := range append(tablePages, "/") {
		page := b.get(200, path, "name", markup, "version", "1", "filter", markup).shows(markup)
		for _, raw := range []string{"<img", "\u202e", "\x1b"} {
			page.hides(raw)
		}
		Equal(t, len(page.html) < 20_000, true)
	}
	b.get(200, "/table/rows", "name", markup, "version", "1").shows(markup+`\u202e\x1b`, "éé…")
	b.get(400, "/table/rows", "name", markup, "where", markup).hides("<img")
}

func TestATableWithOnlyACheckpointOpens(t *testing.T) {
	t.Chdir(t.TempDir())
	Must(newTable(t, "t", sales("north", 1, 2), &tarn.WriteOptions{Properties: map[string]string{"delta.enableInCommitTimestamps": "true"}}).Checkpoint(t.Context()))
	Check(os.Remove("t/" + deltalog.CommitName(0)))
	browse(t, ".").get(200, "/table", "name", "t").shows("Rows 2")
	browse(t, ".").get(200, "/table/history", "name", "t").shows("cleaned up")
}
