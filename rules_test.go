package tarn_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
)

func TestConstraintsHoldForEveryOperation(t *testing.T) {
	const columns = "id INT, s STRUCT<low: INT, high: INT>"
	f := created(t, columns, "", "delta.constraints.Ordered=s.low <= s.high")
	f.append(columns, `[{"id":1,"s":{"low":1,"high":2}}]`)
	for _, options := range []*tarn.WriteOptions{appending, overwriting, replacing("id = 2")} {
		f.refuses(rows(columns, `[{"id":2,"s":{"low":3,"high":2}}]`), options, tarn.ErrConstraint, "the constraint ordered (s.low <= s.high)", "s = (3, 2)")
	}
	f.refuses(rows(columns, `[{"id":2}]`), appending, tarn.ErrConstraint, "s = NULL")

	// It is the final row that counts, with the fields that the input lacks.
	low := func(n int) array.RecordReader {
		return rows("id INT, s STRUCT<low: INT>", fmt.Sprintf(`[{"id":1,"s":{"low":%d}}]`, n))
	}
	f.upsert(low(2), "id")
	_, err := f.Upsert(f.ctx, low(3), []string{"id"}, nil)
	WantError(t, err, tarn.ErrConstraint, "ordered")

	w := Must(f.NewWriter(f.ctx, nil))
	WantError(t, w.Write(f.ctx, low(0)), tarn.ErrConstraint, "ordered")
	Check(w.Close(f.ctx))
	f.refuses(rows("id INT", `[{"id":1}]`), &tarn.WriteOptions{Mode: tarn.Overwrite, OverwriteSchema: true}, tarn.ErrSchema, "ordered")
	f.refuses(rows(columns, `[]`), &tarn.WriteOptions{Mode: tarn.Append, Properties: properties("delta.constraints.big=id > 5")}, tarn.ErrInvalid, "altering the table")
	f.wantRows("1|{2 2}")
}

func TestInvariantsAreEnforcedOrRefused(t *testing.T) {
	withInvariant := func(invariant string) *fixture {
		f := created(t, "id BIGINT", "")
		f.edit(0, "metaData", func(m object) {
			m["schemaString"] = strings.Replace(m["schemaString"].(string), "{}", fmt.Sprintf(`{"delta.invariants":%q}`, invariant), 1)
		})
		return f.reopen(nil)
	}
	f := withInvariant(`{"expression": {"expression": "id > 3"} }`)
	f.write(ids(4), appending)
	f.refuses(ids(5, 3), appending, tarn.ErrConstraint, "invariant (id > 3)", "id = 3")
	f.refuses(rows("id BIGINT", `[{}]`), appending, tarn.ErrConstraint, "id = NULL")
	withInvariant(`{"novel":1}`).refuses(ids(4), appending, tarn.ErrUnsupported, "invariant of column id")
}

func TestGeneratedColumnsAreComputedOrChecked(t *testing.T) {
	f := created(t, "id INT, n INT DEFAULT 7, twice INT GENERATED ALWAYS AS (n * 2)", "")
	f.append("id INT, n INT", `[{"id":1,"n":1},{"id":2}]`)
	f.append("id INT, twice INT", `[{"id":3,"twice":14}]`)
	f.refuses(rows("n INT, twice INT", `[{"n":1,"twice":3}]`), appending, tarn.ErrConstraint, "twice", "is 2 and not 3", "n = 1")
	f.refuses(rows("n INT, twice INT", `[{"n":1}]`), appending, tarn.ErrConstraint, "not NULL")
	f.refuses(rows("n INT", `[{"n":2000000000}]`), appending, tarn.ErrInvalid, "twice", "overflows")
	f.upsert(rows("id INT, n INT", `[{"id":1,"n":5}]`), "id")
	f.upsert(rows("id INT", `[{"id":2},{"id":4}]`), "id")
	f.wantRows("1|5|10", "2|null|null", "3|7|14", "4|7|14")

	// Merging the schema keeps the expression, and the table.
	id := f.describe().ID
	f.write(rows("id INT, more INT", `[{"id":5,"more":1}]`), &tarn.WriteOptions{Mode: tarn.Append, MergeSchema: true})
	f.wantWhere("id = 5", "5|7|14|1")
	Equal(t, f.describe().ID, id)
}

func TestAWriteCanDeclareColumnsThatItsRowsLack(t *testing.T) {
	f := newFixture(t)
	options := &tarn.WriteOptions{Mode: tarn.Append, Schema: "row BIGINT GENERATED ALWAYS AS IDENTITY, id BIGINT, odd BOOLEAN GENERATED ALWAYS AS (id % 2 = 1)", PartitionBy: []string{"odd"}}
	f.write(ids(7), options)
	f.write(ids(8), options)
	f.wantRows("1|7|true", "2|8|false")
	options.Schema = "odd BOOLEAN DEFAULT true"
	f.refuses(ids(9), options, tarn.ErrSchema, "another default")
	options.Schema, options.MergeSchema = "new INT DEFAULT 1", true
	f.refuses(ids(9), options, tarn.ErrUnsupported, "new column")

	// A copy of the rows is no copy of the rules.
	other := newFixture(t)
	other.write(Must(f.latest().Scan(f.ctx, nil)), nil)
	Equal(t, other.describe().WriterVersion, 2)
}

func TestInvalidRulesAreRefusedWhenTheyAreMade(t *testing.T) {
	for schema, reason := range map[string]string{
		"a INT, b BIGINT GENERATED ALWAYS AS (a + 1)":                         "add a cast",
		"a INT, b INT GENERATED ALWAYS AS (a), c INT GENERATED ALWAYS AS (b)": "cannot read a generated",
		"a INT, b INT GENERATED ALWAYS AS (c)":                                `unknown column "c"`,
		"a INT, b DATE GENERATED ALWAYS AS (current_date())":                  "time or on chance",
		"a INT, b INT GENERATED ALWAYS AS (my_function(a))":                   "my_function",
		"a INT GENERATED ALWAYS AS IDENTITY":                                  "must be a BIGINT",
		"a BIGINT GENERATED ALWAYS AS IDENTITY (INCREMENT BY 0)":              "other than 0",
		"a INT DEFAULT 'x'":                    "cannot be cast",
		"a INT DEFAULT b, b INT":               `unknown column "b"`,
		"a INT DEFAULT 1 DEFAULT 2":            "only in one way",
		"s STRUCT<a: INT DEFAULT 1>":           "top-level",
		"v VARIANT DEFAULT parse_json('true')": "can only be NULL",
	} {
		f := newFixture(t)
		if _, err := f.Create(f.ctx, schema, nil); err == nil || !strings.Contains(err.Error(), reason) || f.stored() != nil {
			t.Errorf("%s: got %v, want %q", schema, err, reason)
		}
	}
}

func TestADefaultIsEvaluatedOnceForEachWrite(t *testing.T) {
	f := created(t, "id BIGINT, at TIMESTAMP DEFAULT current_timestamp()", "")
	w := Must(f.NewWriter(f.ctx, nil))
	start := time.Now().Truncate(time.Microsecond)
	for id := range int64(2) {
		Check(w.Write(f.ctx, ids(id, id)))
		time.Sleep(time.Millisecond)
	}
	Check(w.Close(f.ctx))
	lines := Must(scanLines(f.ctx, f.latest(), &tarn.ScanOptions{Columns: []string{"at"}, Where: "at >= ?", Args: []any{start}}))
	Equal(t, []int{len(lines), len(slices.Compact(lines))}, []int{4, 2})
}

func TestAWriterUsesTheDefaultsThatHoldAtItsCommit(t *testing.T) {
	f := created(t, "id BIGINT, changed INT DEFAULT 1, dropped INT DEFAULT 2, gained INT, g INT GENERATED ALWAYS AS (changed * 10)", "")
	w := Must(f.racedBy(func(rival *fixture) { rival.alter(tarn.SetDefault("dropped", "")) }).NewWriter(f.ctx, nil))
	f.alter(tarn.SetDefault("changed", "3"), tarn.SetDefault("gained", "4"))
	Check(errors.Join(w.Write(f.ctx, ids(1)), w.Write(f.ctx, rows("id BIGINT, changed INT, gained INT", `[{"id":2,"changed":1}]`)), w.Close(f.ctx)))
	f.wantRows("1|3|null|4|30", "2|1|null|null|10")
}

func TestIdentityColumns(t *testing.T) {
	f := created(t, "id BIGINT, up BIGINT GENERATED ALWAYS AS IDENTITY (START WITH -3 INCREMENT BY 5), own BIGINT GENERATED BY DEFAULT AS IDENTITY (INCREMENT BY -1)", "")
	f.write(ids(1, 2), appending)
	f.append("id BIGINT, own BIGINT", `[{"id":3,"own":100}]`)
	f.refuses(rows("id BIGINT, up BIGINT", `[{"id":4,"up":12}]`), appending, tarn.ErrConstraint, "GENERATED ALWAYS")
	f.upsert(ids(1, 4), "id")
	f.upsert(rows("id BIGINT, up BIGINT", `[{"id":0,"up":-3}]`), "up")
	_, err := f.Upsert(f.ctx, rows("id BIGINT, own BIGINT", `[{"id":2,"own":9}]`), []string{"id"}, nil)
	WantError(t, err, tarn.ErrConstraint, "cannot be updated")
	f.wantRows("0|-3|1", "2|2|0", "3|7|100", "4|12|-1")

	// Values are not used again, not even after an overwrite. The last one need not lie on a step.
	f.edit(3, "metaData", func(m object) {
		m["schemaString"] = strings.Replace(m["schemaString"].(string), `highWaterMark":12`, `highWaterMark":18`, 1)
	})
	f.reopen(nil).write(ids(5), overwriting)
	f.wantRows("5|22|-2")

	f = created(t, fmt.Sprintf("id BIGINT, n BIGINT GENERATED ALWAYS AS IDENTITY (START WITH %d)", math.MaxInt64-1), "")
	f.refuses(ids(1, 2, 3), appending, tarn.ErrConstraint, "run out")
	f.write(ids(1, 2), appending)
	f.refuses(ids(3), appending, tarn.ErrConstraint, "run out")
}

func TestRacingWritersNeverShareAnIdentityValue(t *testing.T) {
	f := created(t, "id BIGINT, n BIGINT GENERATED BY DEFAULT AS IDENTITY", "")
	_, err := f.racedBy(func(rival *fixture) { rival.write(ids(1), appending) }).Write(f.ctx, ids(2), appending)
	WantError(t, err, tarn.ErrConflict)

	// A writer numbers its rows when it commits them, and again if it must.
	w := Must(f.racedBy(func(rival *fixture) { rival.write(ids(3), appending) }).NewWriter(f.ctx, nil))
	Check(errors.Join(w.Write(f.ctx, ids(4)), w.Write(f.ctx, rows("id BIGINT, n BIGINT", `[{"id":5,"n":50}]`)), w.Write(f.ctx, ids(6)), w.Close(f.ctx)))
	f.wantRows("1|1", "3|2", "4|3", "5|50", "6|4")
}

func TestCharAndVarcharHoldTheirLengths(t *testing.T) {
	const text = "c STRING, s STRUCT<l: ARRAY<STRING>>"
	f := created(t, "c CHAR(3), s STRUCT<l: ARRAY<VARCHAR(2)>>", "", "delta.columnMapping.mode=name")
	f.append(text, `[{"c":"é","s":{"l":["éé   ","a ",null]}},{}]`)
	f.alter(tarn.RenameColumn("s.l", "a b"))
	f = f.reopen(nil)
	f.refuses(rows(text[:8], `[{"c":"abcd"}]`), appending, tarn.ErrConstraint, "CHAR(3)", `"abcd"`)
	f.refuses(rows("s STRUCT<`a b`: ARRAY<STRING>>", `[{"s":{"a b":["a b"]}}]`), appending, tarn.ErrConstraint, "VARCHAR(2)")
	for _, where := range []string{"c = 'é'", "'é     ' = c", "c IN ('a', 'é')", "c BETWEEN 'é' AND 'é'", "c <=> 'é'"} {
		f.wantWhere(where, `"é  "|{["éé" "a " null]}`)
	}
	f.refusesToAlter(tarn.WidenColumn("c", "VARCHAR(2)"), tarn.ErrSchema, "no widening")
	f.alter(tarn.WidenColumn("c", "STRING"))
	f.append(text[:8], `[{"c":"abcd"}]`)
}

// redeclare edits the first version's schema, as an engine with other rules might have written it.
func (f *fixture) redeclare(old, with string) *fixture {
	f.edit(0, "metaData", func(m object) { m["schemaString"] = strings.ReplaceAll(m["schemaString"].(string), old, with) })
	return f.reopen(nil)
}

func TestCharsThatWereStoredShortAreReadPadded(t *testing.T) {
	const text = "c STRING, p STRING, s STRUCT<c: STRING, m: MAP<STRING, ARRAY<STRING>>>"
	f := created(t, strings.ReplaceAll(text, "STRING", "VARCHAR(4)"), "p")
	f.append(text, `[{"c":"ab","p":"é","s":{"c":"x","m":[{"key":"k","value":["",null,"full"]}]}},{"c":"ab\t","p":"é"}]`)
	f.append(text, `[{"c":"z"}]`)
	f = f.redeclare("varchar", "char")
	count := func(where string) int { return len(Must(f.read(where))) }
	for where, want := range map[string]int{
		"c = 'ab'": 1, "c IN ('ab', 'z')": 2, "c >= 'ab'": 2, "c LIKE 'z %'": 1, "CAST(c AS STRING) = 'z   '": 1, "length(c) = 4": 3,
		"p = 'é'": 2, "p <> 'é'": 0, "length(p) = 4": 2, "p = 'é' OR c = 'y'": 2, "p IS NULL": 1,
		"s.c = 'x'": 1, "s.m['k   '] = array('    ', NULL, 'full')": 1,
	} {
		if got := count(where); got != want {
			t.Errorf("%s matches %d rows, want %d", where, got, want)
		}
	}
	Equal(t, f.explain("c = 'm'").FilesSkippedByStats, 2)
	Equal(t, f.upsert(rows(text, `[{"c":"ab","p":"é"}]`), "c", "p").RowsUpdated, 1)
	f.append(text, `[{"c":"new","p":"é"}]`)
	f.write(rows(text, `[{"c":"only","p":"é"}]`), &tarn.WriteOptions{Mode: tarn.Overwrite, DynamicPartitions: true})
	f.wantRows(`"only"|"é   "|null`, `"z   "|null|null`)
}

func TestACharIsNoLongerThanCanBePadded(t *testing.T) {
	f := created(t, "c CHAR(8000), l ARRAY<CHAR(7)>, v VARCHAR(2000000000)", "")
	f.refusesToAlter(tarn.AddColumn("d", "CHAR(8001)"), tarn.ErrInvalid, "at most 8000")
	f.redeclare("varchar(2000000000)", "varchar(90000000000)").append("v STRING", `[{"v":"a"}]`)
	_, err := f.redeclare("char(7)", "char(90000000000)").read("")
	WantError(t, err, tarn.ErrUnsupported, "l.element", "at most 8000")
}

func TestVariantsTakeJSONAndGiveItBack(t *testing.T) {
	type event struct {
		ID   int64
		Body json.RawMessage
		Tags []*string
	}
	events := []event{{1, json.RawMessage(`{"a":[1,2.5,"é"],"b":null}`), []*string{new(`"x"`), nil}}, {2, nil, nil}, {3, json.RawMessage(`null`), nil}}
	f := newFixture(t)
	result := f.write(tarn.FromStructs(events), &tarn.WriteOptions{Schema: "Body VARIANT, Tags ARRAY<VARIANT>"})
	Equal(t, strings.Contains(result.Warnings[0], "variantType"), true)
	Equal(t, f.actions(0, "add")[0]["stats"], any(`{"numRecords":3,"minValues":{"ID":1},"maxValues":{"ID":3},"nullCount":{"ID":0,"Body":1,"Tags":2}}`))
	var got []event
	for e, err := range tarn.Rows[event](f.ctx, f.latest(), nil) {
		got = append(got, Must(e, err))
	}
	Equal(t, got, events)
	f.refuses(rows("Body STRING", `[{"Body":"{"}]`), appending, tarn.ErrSchema, "Body", "JSON")
	f.refuses(rows("Body STRUCT<value: BINARY, metadata: BINARY>", `[{"Body":{"value":"/w==","metadata":"AQAA"}}]`), appending, tarn.ErrSchema, "Body", "malformed")

	// Arrow's own variant type, which a scan gives, makes a variant column.
	reader := Must(f.latest().Scan(f.ctx, nil))
	reader.Next()
	other := newFixture(t)
	other.write(Reader(reader.RecordBatch()), nil)
	reader.Release()
	Equal(t, other.latest().Columns(), f.latest().Columns())
	other.wantRows(Must(f.read(""))...)
	created(t, "id INT", "").refusesToAlter(tarn.AddColumn("v", "VARIANT"), tarn.ErrUnsupported, "delta.feature.variantType=supported")
}
