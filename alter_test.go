package tarn_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
)

func (f *fixture) wantColumns(want string) {
	f.t.Helper()
	var got []string
	for _, c := range f.reopen(nil).latest().Columns() {
		got = append(got, c.Name+" "+c.Type)
	}
	Equal(f.t, strings.Join(got, ", "), want)
}

func TestColumnsAreAddedRenamedMovedAndDroppedWithoutTouchingData(t *testing.T) {
	const columns = "id INT, p STRING, l ARRAY<STRUCT<a: INT, b: INT>>"
	for _, mode := range []string{"none", "name", "id"} {
		f := created(t, columns, "p", "delta.columnMapping.mode="+mode, "delta.dataSkippingStatsColumns=id")
		f.append(columns, `[{"id":1,"p":"x","l":[{"a":1,"b":2}]},{"id":2,"p":"y"}]`)
		if mode == "none" {
			f.refusesToAlter(tarn.RenameColumn("id", "key"), tarn.ErrUnsupported, "delta.columnMapping.mode=name")
			f.refusesToAlter(tarn.DropColumn("id"), tarn.ErrUnsupported, "delta.columnMapping.mode=name")
			f.refusesToAlter(tarn.SetProperty("delta.columnMapping.mode", "id"), tarn.ErrUnsupported, "from none to id")
			f.alter(tarn.SetProperty("delta.columnMapping.mode", "name"))
		}
		result := f.alter(
			tarn.RenameColumn("ID", "the.key"), tarn.RenameColumn("p", "id"), tarn.MoveColumn("`the.key`", "l"),
			tarn.DropColumn("l.element.a"), tarn.AddColumn("l.element.a", "STRING"), tarn.AddColumn("p", "INT COMMENT 'new'"), tarn.MoveColumn("p", ""))
		Equal(t, len(f.actions(result.Version, "add"))+len(f.actions(result.Version, "remove")), 0)
		f.wantColumns("p INT, id STRING, l ARRAY<STRUCT<b: INT, a: STRING>>, the.key INT")
		f.append("`the.key` INT, id STRING, p INT", `[{"the.key":3,"id":"x","p":9}]`)
		f.wantRows(`null|"x"|[{2 null}]|1`, `null|"y"|null|2`, `9|"x"|null|3`)
		f.wantVersion(1, `1|"x"|[{1 2}]`, `2|"y"|null`)
		e := f.explain("id = 'x' AND `the.key` > 1")
		Equal(t, []int{e.FilesSkippedByPartition, e.FilesSkippedByStats}, []int{1, 1})
		Equal(t, Must(f.latest().Files(f.ctx))[0].Partition, map[string]string{"id": "x"})
		Equal(t, f.describe().Properties["delta.columnMapping.maxColumnId"], "8") // seven fields, and the list's element
		f.refusesToAlter(tarn.UnsetProperty("delta.columnMapping.mode"), tarn.ErrUnsupported, "to none")
	}
}

func TestAMappedTablesFilesAndLogHoldOnlyPhysicalNames(t *testing.T) {
	const columns = "part INT, outer STRUCT<inner: INT>, pairs MAP<INT, STRUCT<deep: INT>>"
	f := created(t, columns, "part", "delta.columnMapping.mode=id")
	f.append(columns, `[{"part":1,"outer":{"inner":2},"pairs":[{"key":3,"value":{"deep":4}}]}]`)
	add := f.actions(1, "add")[0]
	stored := Must(file.OpenParquetFile(filepath.Join(f.dir, add["path"].(string)), false))
	defer stored.Close()
	schema := stored.MetaData().Schema
	if text := fmt.Sprint(add, schema); regexp.MustCompile(`part=|part:|outer|inner|pairs|deep`).MatchString(text) {
		t.Errorf("a logical name is in %s", text)
	}
	Equal(t, []int32{schema.Root().Field(0).FieldID(), schema.Column(0).SchemaNode().FieldID(), schema.Column(2).SchemaNode().FieldID()}, []int32{2, 3, 5})

	// Only ids count in this mode, so a file without them cannot be read.
	f.edit(0, "metaData", func(m object) {
		m["schemaString"] = regexp.MustCompile(`("delta.columnMapping.id":[2-5],"delta.columnMapping.physicalName":")`).ReplaceAllString(m["schemaString"].(string), "${1}other-")
	})
	f.wantRows("1|{2}|[{3 {4}}]")
	plain := newFixture(t)
	plain.write(ids(1), nil)
	f.edit(1, "add", func(add object) {
		add["path"] = strings.ReplaceAll(plain.dir, " ", "%20") + "/" + plain.actions(0, "add")[0]["path"].(string)
	})
	_, err := f.read("")
	WantError(t, err, tarn.ErrCorrupt, "no field ids")

	f.edit(0, "protocol", func(p object) { p["minReaderVersion"], p["minWriterVersion"] = 1, 2 })
	_, err = f.read("")
	WantError(t, err, tarn.ErrCorrupt, "lacks the feature columnMapping")
}

func TestAlterationsThatMakeNoSenseAreRefused(t *testing.T) {
	f := created(t, "id INT, p INT, s STRUCT<a: INT>, l ARRAY<INT>", "p", "delta.columnMapping.mode=name", "owner=me")
	f.refusesToAlter(tarn.AddColumn("ID", "INT"), tarn.ErrSchema, "already")
	f.refusesToAlter(tarn.AddColumn("x", "INT NOT NULL"), tarn.ErrSchema, "NOT NULL")
	f.refusesToAlter(tarn.AddColumn("x", "INT, y INT"), tarn.ErrInvalid, "expected the end")
	f.refusesToAlter(tarn.AddColumn("id.x", "INT"), tarn.ErrSchema, "no struct")
	f.refusesToAlter(tarn.RenameColumn("id", "P"), tarn.ErrSchema, "same name")
	f.refusesToAlter(tarn.RenameColumn("idd", "x"), tarn.ErrSchema, `did you mean "id"`)
	f.refusesToAlter(tarn.RenameColumn("l.element", "x"), tarn.ErrSchema, "only its type")
	f.refusesToAlter(tarn.DropColumn("p"), tarn.ErrSchema, "partition column")
	f.refusesToAlter(tarn.DropColumn("s.a"), tarn.ErrSchema, "no other")
	f.refusesToAlter(tarn.MoveColumn("s.a", "id"), tarn.ErrSchema, "unknown column")
	f.refusesToAlter(tarn.SetProperty("delta.apendOnly", "true"), tarn.ErrUnsupported, `did you mean "delta.appendOnly"`)
	f.refusesToAlter(tarn.SetProperty("delta.appendOnly", "yes"), tarn.ErrInvalid, "true or false")
	f.refusesToAlter(tarn.UnsetProperty("onwer"), tarn.ErrInvalid, "owner")
	f.refusesToAlter(tarn.UnsetProperty("delta.columnMapping.maxColumnId"), tarn.ErrInvalid, "kept up")
	f.refusesToAlter(tarn.EnableFeature("deletionVector"), tarn.ErrUnsupported, `did you mean "deletionVectors"`)
	f.refusesToAlter(tarn.ClusterBy("id"), tarn.ErrSchema, "both clustered and partitioned")
	f.refusesToAlter(tarn.Alteration{}, tarn.ErrInvalid)

	// All or none.
	_, err := f.Alter(f.ctx, tarn.AddColumn("x", "INT"), tarn.DropColumn("y"))
	WantError(t, err, tarn.ErrSchema)
	Equal(t, f.alter(tarn.SetProperty("owner", "me"), tarn.UnsetProperty("delta.appendOnly")), &tarn.Result{})
}

func TestAVoidThatCannotBeWrittenIsRefusedUnlessItIsThere(t *testing.T) {
	f := created(t, "id BIGINT, v VOID, s STRUCT<a: INT, v: VOID>, l ARRAY<STRUCT<a: INT, b: DATE>>", "")
	for _, ddl := range []string{"ARRAY<VOID>", "MAP<INT, VOID>", "STRUCT<l: ARRAY<STRUCT<a: INT, v: VOID>>>", "STRUCT<v: VOID>"} {
		f.refusesToAlter(tarn.AddColumn("x", ddl), tarn.ErrSchema, "cannot be VOID")
		_, err := newFixture(t).Create(f.ctx, "id INT, x "+ddl, nil)
		WantError(t, err, tarn.ErrSchema, "cannot be VOID")
		newFixture(t).refuses(rows("id INT, x VOID", `[]`), &tarn.WriteOptions{Schema: "x " + ddl}, tarn.ErrSchema, "cannot be VOID")
	}

	f.write(ids(1), appending)
	f = f.redeclare(`"date"`, `"void"`)
	f.alter(tarn.SetProperty("delta.columnMapping.mode", "name"), tarn.RenameColumn("l", "m"), tarn.AddColumn("x", "INT"))
	f.wantRows("1|null|null|null|null")
	f.refusesToAlter(tarn.AddColumn("m.element.c", "VOID"), tarn.ErrSchema, "m.element.c")
	f.alter(tarn.WidenColumn("m.element.b", "INT"))
}

func TestCommentsDefaultsAndNullability(t *testing.T) {
	f := created(t, "id BIGINT, n INT NOT NULL COMMENT 'old'", "")
	f.alter(tarn.CommentTable("sales"), tarn.CommentColumn("id", "it's the key"), tarn.CommentColumn("n", ""), tarn.SetDefault("n", "6 * 7"))
	f.write(ids(1), appending)
	Equal(t, f.latest().Columns(), []tarn.Column{{Name: "id", Type: "BIGINT", Nullable: true, Comment: "it's the key"}, {Name: "n", Type: "INT", Default: "6 * 7"}})
	Equal(t, f.describe().Comment, "sales")
	f.refusesToAlter(tarn.SetDefault("n", "'x'"), tarn.ErrInvalid, "cannot be cast")
	f.alter(tarn.SetDefault("n", ""))
	f.refuses(ids(2), appending, tarn.ErrConstraint, "NOT NULL")
	f.alter(tarn.DropNotNull("n"))
	f.write(ids(2), appending)
	f.wantRows("1|42", "2|null")
}

func TestWideningKeepsOldFilesReadableAndSkippable(t *testing.T) {
	const columns = "b TINYINT, i INT, l BIGINT, f FLOAT, m DECIMAL(3,1), d DATE, n MAP<INT, ARRAY<FLOAT>>, p INT"
	f := created(t, columns, "p")
	f.append(columns, `[{"b":-128,"i":-7,"l":9000000000,"f":0.1,"m":"-1.5","d":"1969-12-31","n":[{"key":1,"value":[0.5]}],"p":2},{"p":2}]`)
	f.edit(1, "add", func(add object) {
		add["stats"] = strings.ReplaceAll(add["stats"].(string), "0.10000000149011612", "0.1")
	}) // as Spark prints a float
	f.refusesToAlter(tarn.WidenColumn("i", "BIGINT"), tarn.ErrUnsupported, "delta.enableTypeWidening=true")
	f.alter(tarn.SetProperty("delta.enableTypeWidening", "true"), tarn.EnableFeature("timestampNtz"))
	for column, narrower := range map[string]string{"i": "SMALLINT", "l": "DOUBLE", "b": "DECIMAL(9,0)", "m": "DECIMAL(3,2)", "d": "TIMESTAMP", "p": "STRING"} {
		f.refusesToAlter(tarn.WidenColumn(column, narrower), tarn.ErrSchema, "no widening")
	}
	f.alter(tarn.WidenColumn("b", "SMALLINT"), tarn.WidenColumn("b", "DOUBLE"), tarn.WidenColumn("i", "DECIMAL(12,2)"), tarn.WidenColumn("l", "DECIMAL(38,18)"),
		tarn.WidenColumn("f", "DOUBLE"), tarn.WidenColumn("m", "DECIMAL(30,5)"), tarn.WidenColumn("d", "TIMESTAMP_NTZ"),
		tarn.WidenColumn("n.key", "BIGINT"), tarn.WidenColumn("n.value.element", "DOUBLE"), tarn.WidenColumn("p", "DECIMAL(11,1)"))
	const want = "-128|-700e-2|9000000000000000000000000000e-18|0.10000000149011612|-150000e-5|-86400000000|[{1 [0.5]}]|20e-1"
	f.wantWhere("b < 0 AND i = -7 AND l > 5 AND f > 0.1 AND f < 0.2 AND m = -1.5 AND d = '1969-12-31' AND p = 2", want)
	for _, where := range []string{"b > -128", "i < -7", "f < 0.09", "m > -1.49", "d > '1969-12-31 00:00:01'"} {
		Equal(t, f.explain(where).FilesSkippedByStats, 1)
	}
	schema := f.actions(3, "metaData")[0]["schemaString"].(string)
	for _, history := range []string{
		`[{"fromType":"byte","toType":"short"},{"fromType":"short","toType":"double"}]`,
		`[{"fromType":"integer","toType":"long","fieldPath":"key"},{"fromType":"float","toType":"double","fieldPath":"value.element"}]`,
	} {
		Equal(t, strings.Contains(schema, `"delta.typeChanges":`+history), true)
	}
	f.edit(1, "add", func(add object) { delete(add, "stats") })
	Equal(t, f.explain("m > -1.49").RowGroupsSkipped, 1)
}

func TestTableWithAnIcebergFeatureWidensOnlyAsIcebergDoes(t *testing.T) {
	f := created(t, "i INT, f FLOAT, d DECIMAL(5,2), day DATE", "", "delta.enableTypeWidening=true", "delta.feature.timestampNtz=supported")
	f.edit(0, "protocol", func(p object) { p["writerFeatures"] = append(p["writerFeatures"].([]any), "icebergCompatV2") })
	f = f.reopen(nil)
	for _, change := range [][2]string{{"i", "DOUBLE"}, {"i", "DECIMAL(20,0)"}, {"d", "DECIMAL(7,3)"}, {"day", "TIMESTAMP_NTZ"}} {
		f.refusesToAlter(tarn.WidenColumn(change[0], change[1]), tarn.ErrUnsupported, "Iceberg")
	}
	f.alter(tarn.WidenColumn("i", "BIGINT"), tarn.WidenColumn("f", "DOUBLE"), tarn.WidenColumn("d", "DECIMAL(7,2)"))
}

func TestMergingASchemaWidensOnlyWhereTheTableAllowsIt(t *testing.T) {
	merging := &tarn.WriteOptions{Mode: tarn.Append, MergeSchema: true}
	f := created(t, "id INT", "")
	f.refuses(ids(1<<40), merging, tarn.ErrSchema, "without loss")
	f.alter(tarn.SetProperty("delta.enableTypeWidening", "true"))
	f.refuses(ids(1<<40), appending, tarn.ErrSchema, "without loss")
	f.write(ids(1<<40), merging)
	f.wantColumns("id BIGINT")
}

func TestWhatARuleReadsCannotChange(t *testing.T) {
	f := created(t, "l ARRAY<TINYINT>, s STRUCT<a: INT, b: INT>, n INT, g INT GENERATED ALWAYS AS (n + 1)", "",
		"delta.enableTypeWidening=true", "delta.columnMapping.mode=name", "delta.constraints.hashed=hash(l[0]) <> 0 AND s.a > 0")
	for _, change := range []tarn.Alteration{tarn.WidenColumn("l.element", "BIGINT"), tarn.WidenColumn("s.a", "BIGINT"), tarn.RenameColumn("s", "t"), tarn.DropColumn("s.a")} {
		f.refusesToAlter(change, tarn.ErrConstraint, "the constraint hashed")
	}
	f.refusesToAlter(tarn.DropColumn("n"), tarn.ErrConstraint, "the generated column g")
	f.refusesToAlter(tarn.WidenColumn("g", "BIGINT"), tarn.ErrSchema, "add a cast")
	f.refuses(rows("n BIGINT", `[]`), &tarn.WriteOptions{Mode: tarn.Append, MergeSchema: true}, tarn.ErrConstraint, "the generated column g")
	f.alter(tarn.WidenColumn("s.b", "BIGINT"), tarn.RenameColumn("g", "h"), tarn.DropConstraint("HASHED"), tarn.DropColumn("l"))
}

func TestACharThatARuleReadsOrMakesStaysAChar(t *testing.T) {
	f := created(t, "c CHAR(4), v VARCHAR(4), l ARRAY<CHAR(2)>, n INT GENERATED ALWAYS AS (length(l[0])), g CHAR(9) GENERATED ALWAYS AS (upper(v))", "",
		"delta.constraints.known=c IN ('ab', 'cd') AND v <> ''")
	f.refusesToAlter(tarn.WidenColumn("c", "STRING"), tarn.ErrConstraint, "the constraint known")
	f.refusesToAlter(tarn.WidenColumn("c", "VARCHAR(4)"), tarn.ErrConstraint, "the constraint known")
	f.refusesToAlter(tarn.WidenColumn("l.element", "STRING"), tarn.ErrConstraint, "the generated column n")
	f.refusesToAlter(tarn.WidenColumn("g", "STRING"), tarn.ErrSchema, "the generated column g")
	f.alter(tarn.WidenColumn("v", "STRING"))
}

func TestAStructThatARuleReadsWholeKeepsItsFields(t *testing.T) {
	f := created(t, "s STRUCT<whole: STRUCT<a: INT NOT NULL, b: INT>, other: INT>, l ARRAY<STRUCT<a: INT>>, g INT GENERATED ALWAYS AS (hash(l))", "",
		"delta.constraints.small=s.whole < named_struct('a', 2, 'b', 0)")
	f.refusesToAlter(tarn.MoveColumn("s.whole.b", ""), tarn.ErrConstraint, "the constraint small")
	f.refusesToAlter(tarn.AddColumn("s.whole.c", "INT"), tarn.ErrConstraint, "the constraint small")
	f.refusesToAlter(tarn.AddColumn("l.element.b", "INT"), tarn.ErrConstraint, "the generated column g")
	f.refuses(rows("s STRUCT<whole: STRUCT<c: INT>>", `[]`), &tarn.WriteOptions{Mode: tarn.Append, MergeSchema: true}, tarn.ErrConstraint, "the constraint small")
	f.alter(tarn.AddColumn("s.more", "INT"), tarn.MoveColumn("s.other", ""), tarn.MoveColumn("l", ""), tarn.DropNotNull("s.whole.a"))
}

func TestARuleThatCannotBeCompiledDoesNotStopANewColumn(t *testing.T) {
	f := created(t, "id INT", "", "delta.constraints.odd=id > 0")
	f.edit(0, "metaData", func(m object) { m["configuration"].(object)["delta.constraints.odd"] = "unheard_of(id)" })
	f.reopen(nil).alter(tarn.AddColumn("b", "INT"))
}

func TestAddingAConstraintChecksTheRowsThatAreThere(t *testing.T) {
	f := newFixture(t)
	f.write(ids(1, 2), nil)
	f.refusesToAlter(tarn.AddConstraint("small", "id < 2"), tarn.ErrConstraint, "id = 2")
	f.refusesToAlter(tarn.SetProperty("delta.constraints.small", "id < 2"), tarn.ErrConstraint, "id = 2")
	f.refusesToAlter(tarn.AddConstraint("small", "id + 1"), tarn.ErrInvalid, "not a condition")
	f.refusesToAlter(tarn.DropConstraint("small"), tarn.ErrNotFound)

	// Neither a row that arrives during the check, nor one that was on its way, slips through.
	_, err := f.racedBy(func(rival *fixture) { rival.write(ids(9), appending) }).Alter(f.ctx, tarn.AddConstraint("small", "id < 5"))
	WantError(t, err, tarn.ErrConstraint, "id = 9")
	_, err = f.racedBy(func(rival *fixture) { rival.alter(tarn.AddConstraint("small", "id < 10")) }).Write(f.ctx, ids(10), appending)
	WantError(t, err, tarn.ErrConflict)
	f.refusesToAlter(tarn.AddConstraint("SMALL", "true"), tarn.ErrExists)
	Equal(t, Must(f.History(f.ctx, 1))[0].Operation, "ADD CONSTRAINT")
}

func TestAConstraintThatIsDroppedAndAddedAgainIsChecked(t *testing.T) {
	f := created(t, "a INT, b INT", "", "delta.columnMapping.mode=name", "delta.constraints.positive=a > 0")
	f.append("a INT, b INT", `[{"a":1,"b":-5}]`)
	swap := []tarn.Alteration{tarn.DropConstraint("positive"), tarn.DropColumn("a"), tarn.RenameColumn("b", "a"), tarn.AddConstraint("positive", "a > 0")}
	_, err := f.Alter(f.ctx, swap...)
	WantError(t, err, tarn.ErrConstraint, "a = -5")
	f.alter(append(swap, tarn.DropConstraint("positive"))...)
	f.wantRows("-5")
}

func TestAnAlterationStartsAgainAfterAnother(t *testing.T) {
	f := created(t, "id BIGINT, a INT", "", "delta.columnMapping.mode=name")
	f.racedBy(func(rival *fixture) { rival.alter(tarn.AddColumn("b", "INT")) }).alter(tarn.DropColumn("a"))
	f.wantColumns("id BIGINT, b INT")

	// The files of this append hold a column that has been dropped, and one of the same name has been added.
	raced := f.racedBy(func(rival *fixture) { rival.alter(tarn.DropColumn("b"), tarn.AddColumn("b", "INT")) })
	_, err := raced.Write(f.ctx, rows("b INT", `[{"b":1}]`), appending)
	WantError(t, err, tarn.ErrConflict)
}

func TestFeaturesRaiseTheProtocolNoFurtherThanTheyMust(t *testing.T) {
	f := created(t, "id INT", "")
	for _, c := range []struct {
		change tarn.Alteration
		want   string
	}{
		{tarn.AddConstraint("c", "id > 0"), "1 3 [appendOnly invariants checkConstraints]"},
		{tarn.SetProperty("delta.enableChangeDataFeed", "true"), "1 4 [appendOnly invariants checkConstraints changeDataFeed generatedColumns]"},
		{tarn.EnableFeature("identityColumns"), "1 6 [appendOnly invariants checkConstraints changeDataFeed generatedColumns identityColumns]"},
		{tarn.SetProperty("delta.columnMapping.mode", "name"), "2 6 [appendOnly invariants checkConstraints changeDataFeed generatedColumns columnMapping identityColumns]"},
		{tarn.EnableFeature("ROWTRACKING"), "2 7 [columnMapping appendOnly changeDataFeed checkConstraints domainMetadata generatedColumns identityColumns invariants rowTracking]"},
	} {
		f.alter(c.change)
		d := f.describe()
		Equal(t, fmt.Sprint(d.ReaderVersion, d.WriterVersion, d.Features), c.want)
	}
	version := f.alter(tarn.SetProperty("delta.enableDeletionVectors", "true")).Version
	Equal(t, f.actions(version, "protocol")[0]["readerFeatures"], any([]any{"columnMapping", "deletionVectors"}))
	d := created(t, "id INT", "", "delta.minReaderVersion=2", "delta.minWriterVersion=5").describe()
	Equal(t, []int{d.ReaderVersion, d.WriterVersion, len(d.Properties)}, []int{2, 5, 1}) // only that of compaction
}

func TestDomainMetadata(t *testing.T) {
	f := created(t, "id BIGINT", "")
	f.refusesToAlter(tarn.SetDomainMetadata("app", "1"), tarn.ErrUnsupported, "domainMetadata")
	f.alter(tarn.EnableFeature("domainMetadata"), tarn.SetDomainMetadata("app", "1"), tarn.SetDomainMetadata("other", "2"))
	f.refusesToAlter(tarn.SetDomainMetadata("delta.rowTracking", "{}"), tarn.ErrInvalid, "belong to the protocol")
	f.racedBy(func(rival *fixture) { rival.alter(tarn.SetDomainMetadata("other", "3")) }).alter(tarn.RemoveDomainMetadata("other"))
	Equal(t, f.actions(3, "domainMetadata"), []object{{"domain": "other", "configuration": "3", "removed": true}})
	f.write(ids(1), &tarn.WriteOptions{Mode: tarn.Overwrite, OverwriteSchema: true})
	app, _ := f.latest().DomainMetadata("app")
	_, other := f.latest().DomainMetadata("other")
	Equal(t, app == "1" && !other, true)
}

func TestAClusteredTableKeepsItsColumnsAndTheirStatistics(t *testing.T) {
	f := created(t, "id BIGINT, s STRUCT<a: INT>, b BOOLEAN", "", "delta.columnMapping.mode=name")
	f.refusesToAlter(tarn.ClusterBy("b"), tarn.ErrSchema, "no minimum and maximum")
	f.alter(tarn.ClusterBy("s.a"), tarn.RenameColumn("s", "t"))
	Equal(t, f.describe().ClusterBy, []string{"t.a"})
	f.refusesToAlter(tarn.DropColumn("t"), tarn.ErrSchema, "clustered by")
	f.refusesToAlter(tarn.SetProperty("delta.dataSkippingNumIndexedCols", "1"), tarn.ErrSchema, "t.a")
	f.refuses(ids(1), &tarn.WriteOptions{Mode: tarn.Overwrite, OverwriteSchema: true}, tarn.ErrSchema, "clustered by")
	f.edit(1, "metaData", func(m object) { m["configuration"].(object)["delta.dataSkippingNumIndexedCols"] = "0" })
	f.reopen(nil).append("t STRUCT<a: INT>", `[{"t":{"a":1}}]`)
	Equal(t, f.explain("t.a = 2").FilesSkippedByStats, 1)
}

func TestAColumnCannotBeLostWhileAnotherWriterClustersByIt(t *testing.T) {
	f := created(t, "id BIGINT, a INT, b INT", "", "delta.columnMapping.mode=name")
	f.alter(tarn.ClusterBy("id"))
	racedBy := func(column string) *fixture {
		return f.racedBy(func(rival *fixture) { rival.alter(tarn.ClusterBy(column)) })
	}
	_, err := racedBy("a").Alter(f.ctx, tarn.DropColumn("a"))
	WantError(t, err, tarn.ErrSchema, "clustered by")
	_, err = racedBy("b").Write(f.ctx, rows("a INT", `[{"a":1}]`), &tarn.WriteOptions{Mode: tarn.Overwrite, OverwriteSchema: true})
	WantError(t, err, tarn.ErrConflict, "delta.clustering")
	racedBy("id").write(ids(1), appending)
	f.wantRows("1|null|null")
}
