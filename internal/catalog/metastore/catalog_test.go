package metastore_test

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/catalog/catalogtest"
	"github.com/tarn/tarn/internal/catalog/metastore"
	"github.com/tarn/tarn/internal/errs"
	. "github.com/tarn/tarn/internal/testkit"
)

type texts = map[string]string

func TestTheSuites(t *testing.T) {
	m, lake := declare(t, "warehouse: lake")
	catalogtest.Run(lake, t.TempDir())
	catalogtest.RunIceberg(lake, 4, func() texts { return Must(m.Table(t.Context(), "ice", "t")).Parameters })
}

func TestEntriesOfOtherEngines(t *testing.T) {
	spark := texts{"spark.sql.sources.provider": "DELTA"}
	for name, c := range map[string]struct {
		kind, location, path string
		parameters           texts
		want                 catalog.Entry
	}{
		"external":  {"EXTERNAL_TABLE", "s3://w/t-__PLACEHOLDER__", "s3a://b/t/", spark, catalog.Entry{Location: "s3a://b/t"}},
		"managed":   {"MANAGED_TABLE", "file:/w/a%20b", "file:///w/a%20b", spark, catalog.Entry{Location: "/w/a%20b", Purged: true}},
		"elsewhere": {"MANAGED_TABLE", "s3://w/t", "s3://b/t", spark, catalog.Entry{Location: "s3://b/t"}},
		"no_scheme": {"EXTERNAL_TABLE", "hdfs://nn/w/t", "/w/t", spark, catalog.Entry{Location: "hdfs://nn/w/t"}},
		"marked":    {"MANAGED_TABLE", "s3://b/t", "", texts{"table_type": "DELTA", "EXTERNAL": "TRUE"}, catalog.Entry{Location: "s3://b/t"}},
		"purged":    {"EXTERNAL_TABLE", "s3://b/t", "", texts{"classification": "delta", "external.table.purge": "true"}, catalog.Entry{Location: "s3://b/t", Purged: true}},
		"uniform":   {"EXTERNAL_TABLE", "s3://b/t", "", texts{"spark.sql.sources.provider": "delta", "table_type": "ICEBERG"}, catalog.Entry{Location: "s3://b/t"}},
		"hive":      {"MANAGED_TABLE", "s3://b/t", "", nil, catalog.Entry{Location: "s3://b/t", Foreign: "hive"}},
		"view":      {"VIRTUAL_VIEW", "", "", spark, catalog.Entry{Foreign: "view"}},
	} {
		m, lake := declare(t, "")
		Check(m.Create(t.Context(), "s", &metastore.Table{Name: name, Type: c.kind, Location: c.location, Parameters: c.parameters, SerdeParameters: texts{"path": c.path}}))
		c.want.Schema, c.want.Table = "s", name
		Equal(t, Must(lake.Catalogs().Tables(t.Context(), lake.Name("s.t"))), []catalog.Entry{c.want})
	}
}

func TestLocationsThatCannotBeUsed(t *testing.T) {
	m, lake := declare(t, "")
	_, err := lake.Target("s.t", "")
	WantError(t, err, errs.ErrInvalid, "schema has no location")
	for name, location := range (texts{"a": "dbfs:/hunter2", "b": "hunter2/t", "c": "s3://me:hunter2@b/t", "d": "file://hunter2/t"}) {
		Check(m.Create(t.Context(), "s", &metastore.Table{Name: name, Location: location, Parameters: texts{"table_type": "delta"}}))
		if _, err := lake.Open("s." + name); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", location, err)
		}
	}
	Equal(t, len(Must(lake.Catalogs().Tables(t.Context(), lake.Name("s.t")))), 4)
}

func TestAnEntryFollowsItsTable(t *testing.T) {
	m, lake := declare(t, "warehouse: lake")
	table := Must(lake.Target("s.t", ""))
	Must(lake.Append(table, 1))
	Must(lake.Append(table, 2))
	Equal(t, m.writes, 1)
	Must(table.Alter(t.Context(), tarn.CommentTable("two\nlines"), tarn.CommentColumn("id", strings.Repeat("é", 200)),
		tarn.AddColumn("Nested", "MAP<STRING, ARRAY<STRUCT<a: DECIMAL(5,2), B: TINYINT>>>"), tarn.AddColumn("größe", "INT"), tarn.AddColumn("code", "VARCHAR(3)")))
	entry := Must(m.Table(t.Context(), "s", "t"))
	Equal(t, entry.Comment, "two lines")
	Equal(t, entry.Columns, []metastore.Column{
		{Name: "id", Type: "bigint", Comment: strings.Repeat("é", 127)},
		{Name: "nested", Type: "map<string,array<struct<a:decimal(5,2),B:tinyint>>>"},
		{Name: "code", Type: "string"},
	})

	Check(m.Drop(t.Context(), "s", "t"))
	Must(lake.Append(Must(lake.Target("s.t", t.TempDir())), 3))
	warnings := Must(table.Alter(t.Context(), tarn.AddColumn("late", "INT"))).Warnings
	Equal(t, len(warnings), 1)
	Equal(t, Must(m.Table(t.Context(), "s", "t")).Columns, []metastore.Column{{Name: "id", Type: "bigint"}})
}

func TestAPointerThatAnotherEngineHasMovedStays(t *testing.T) {
	m, lake := declare(t, "")
	Check(lake.SetIceberg("s.t", "s3://b/t", 1, "a INT"))
	for _, pointer := range []string{"s3://b/t/metadata/00002-f3a1.metadata.json", "s3://b/t/metadata/v1.gz.metadata.json", "s3://b/u/metadata/v1.metadata.json", ""} {
		Must(m.Table(t.Context(), "s", "t")).Parameters["metadata_location"] = pointer
		WantError(t, lake.SetIceberg("s.t", "s3://b/t", 2, "a INT"), errs.ErrExists, "another engine", pointer)
	}
	Equal(t, m.writes, 1)
}

func TestADropWhoseReplyIsLostStillDeletesTheFiles(t *testing.T) {
	m, lake := declare(t, "warehouse: lake")
	Must(lake.Append(Must(lake.Target("s.t", "")), 1))
	m.dropReply = io.ErrUnexpectedEOF
	Equal(t, Must(lake.Catalogs().DropTable(t.Context(), lake.Name("s.t"))).Purged, true)
	Must(lake.Append(Must(lake.Target("s.t", "")), 2))
	lake.Has("s.t", "2")
}

func TestFilesWithoutALogAreNeitherDeletedNorTaken(t *testing.T) {
	_, lake := declare(t, "warehouse: lake")
	table := Must(lake.Target("s.t", ""))
	Must(lake.Append(table, 1))
	Check(os.RemoveAll(table.Entry.Location + "/_delta_log"))
	Check(os.WriteFile(table.Entry.Location+"/notes.txt", nil, 0o666))
	Equal(t, Must(lake.Catalogs().DropTable(t.Context(), lake.Name("s.t"))).Purged, false)
	_, err := lake.Target("s.t", "")
	WantError(t, err, errs.ErrInvalid, "notes.txt")
}

// afterLook has another engine act once Tarn has looked a table up so many times.
func (m *memory) afterLook(looks int, act func()) {
	m.meanwhile = func() {
		if looks--; looks == 0 {
			act()
		}
	}
}

func TestATableThatIsRenamedDuringItsDropKeepsItsFiles(t *testing.T) {
	for _, cascade := range []bool{false, true} {
		for looks := 1; ; looks++ {
			m, lake := declare(t, "warehouse: lake")
			Must(lake.Append(Must(lake.Target("s.t", "")), 1))
			old, renamed := [2]string{"s", "t"}, false
			m.afterLook(looks, func() {
				if renamed = m.tables[old] != nil; renamed {
					m.tables[[2]string{"kept", "t"}] = m.tables[old]
					delete(m.tables, old)
				}
			})
			if cascade {
				Check(lake.Catalogs().DropSchema(t.Context(), lake.Name("s.t"), true))
			} else if dropped, err := lake.Catalogs().DropTable(t.Context(), lake.Name("s.t")); renamed && err != nil {
				WantError(t, err, catalog.ErrNoTable)
			} else {
				Equal(t, Must(dropped, err).Purged, !renamed)
			}
			if !renamed {
				Equal(t, looks > 1, true)
				break
			}
			lake.Has("kept.t", "1")
		}
	}
}

func TestATableThatIsMadeExternalWhileItsFilesAreListedKeepsThem(t *testing.T) {
	m, lake := declare(t, "warehouse: lake")
	Must(lake.Append(Must(lake.Target("s.t", "")), 1))
	external := *Must(m.Table(t.Context(), "s", "t"))
	external.Parameters = texts{"table_type": "delta"}
	m.afterLook(1, func() { m.tables[[2]string{"s", "t"}] = &external })
	_, err := lake.Catalogs().DropTable(t.Context(), lake.Name("s.t"))
	WantError(t, err, nil, "has changed")
	lake.Has("s.t", "1")
}
