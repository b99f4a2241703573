package columnar_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/parallel"
	. "github.com/tarn/tarn/internal/testkit"
)

func TestGatherPicksRowsOfSlicedSources(t *testing.T) {
	Property(t, 200, func(t *testing.T, r Random) {
		schema := r.Schema(3, 3)
		var sources []columnar.Batch
		var lines [][]string
		for range 3 {
			source := columnar.Batch{Rows: 40, Columns: r.Record(schema, 40).Columns()}.Slice(r.IntN(10), 30+r.IntN(10))
			sources, lines = append(sources, source), append(lines, Lines(source.Columns))
		}
		var runs columnar.Runs
		var want []string
		for range r.IntN(12) {
			source, start, count := r.IntN(3), r.IntN(15), r.IntN(5)
			runs, want = runs.Add(source, start, count), append(want, lines[source][start:start+count]...)
		}
		got := Must(columnar.GatherBatch(schema, sources, runs))
		SameLines(t, Must(ReadLines(columnar.NewReader(columnar.StreamOf(schema, got)))), want)
	})
}

func TestKeysAreEqualExactlyForEqualRows(t *testing.T) {
	Property(t, 100, func(t *testing.T, r Random) {
		schema := r.Schema(2, 2)
		b := columnar.Batch{Rows: 60, Columns: r.Record(schema, 60).Columns()}
		view, lines := b.View(schema), Lines(b.Columns)
		for i := range lines {
			for j := range i {
				same := string(view.AppendKey(nil, i, columnar.Identical)) == string(view.AppendKey(nil, j, columnar.Identical))
				if same != (lines[i] == lines[j]) {
					t.Fatalf("the keys of %s and %s are equal: %v", lines[i], lines[j], same)
				}
			}
		}
	})
}

func importJSON(mem memory.Allocator, dt arrow.DataType, values string) (columnar.Stream, []columnar.Batch, error) {
	whole, _, err := array.FromJSON(mem, dt, strings.NewReader(values))
	Check(err)
	defer whole.Release()
	column := array.NewSlice(whole, 1, int64(whole.Len()))
	defer column.Release()
	record := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Name: "c", Type: dt}}, nil), []arrow.Array{column}, -1)
	defer record.Release()
	reader := Reader(record)
	defer reader.Release()
	rows, err := columnar.FromReader(reader, parallel.NewPool(2))
	if err != nil {
		return rows, nil, err
	}
	batches, err := rows.Collect()
	return rows, batches, err
}

// The first value of each case is sliced off.
func TestImportConvertsWithoutLossAndKeepsNoneOfTheCallersMemory(t *testing.T) {
	p := arrow.PrimitiveTypes
	for _, c := range []struct {
		dt                 arrow.DataType
		values, typ, lines string
	}{
		{p.Uint8, `[0, 200, null]`, "SMALLINT", "200 null"},
		{p.Uint16, `[0, 65535]`, "INT", "65535"},
		{p.Uint32, `[0, 4294967295]`, "BIGINT", "4294967295"},
		{p.Uint64, `[0, 18446744073709551615]`, "DECIMAL(20,0)", "18446744073709551615e-0"},
		{arrow.FixedWidthTypes.Float16, `[0, 1.5]`, "FLOAT", "1.5"},
		{p.Date64, `[0, 86400000]`, "DATE", "1"},
		{arrow.FixedWidthTypes.Timestamp_ns, `[1, -2000, null]`, "TIMESTAMP", "-2 null"},
		{&arrow.TimestampType{Unit: arrow.Second}, `[0, 3]`, "TIMESTAMP_NTZ", "3000000"},
		{&arrow.Decimal32Type{Precision: 5, Scale: 2}, `["0", "-1.50"]`, "DECIMAL(5,2)", "-150e-2"},
		{&arrow.Decimal256Type{Precision: 30, Scale: 1}, `["0", "-1.5"]`, "DECIMAL(30,1)", "-15e-1"},
		{arrow.BinaryTypes.LargeString, `["x", "a", null, ""]`, "STRING", `"a" null ""`},
		{arrow.BinaryTypes.StringView, `["x", "longer-than-twelve-bytes", "twelve-bytes", null, ""]`, "STRING", `"longer-than-twelve-bytes" "twelve-bytes" null ""`},
		{&arrow.FixedSizeBinaryType{ByteWidth: 1}, `["eA==", "YQ=="]`, "BINARY", `"a"`},
		{&arrow.DictionaryType{IndexType: p.Int8, ValueType: arrow.BinaryTypes.String}, `["x", "a", null, "b", "a"]`, "STRING", `"a" null "b" "a"`},
		{arrow.LargeListOf(p.Uint8), `[[9], [1, null], null, []]`, "ARRAY<SMALLINT>", "[1 null] null []"},
		{arrow.FixedSizeListOf(2, p.Int32), `[[9, 9], [1, 2], null, [3, 4]]`, "ARRAY<INT>", "[1 2] null [3 4]"},
		{arrow.MapOf(arrow.BinaryTypes.String, p.Uint8), `[[{"key":"x","value":9}], [{"key":"a","value":1}]]`, "MAP<STRING, SMALLINT>", `[{"a" 1}]`},
		{arrow.StructOf(arrow.Field{Name: "a", Type: p.Int64, Nullable: true}), `[{"a":9}, {"a":1}, null]`, "STRUCT<a: BIGINT>", "{1} null"},
	} {
		t.Run(c.dt.String(), func(t *testing.T) {
			mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
			rows, batches, err := importJSON(mem, c.dt, c.values)
			Check(err)
			mem.AssertSize(t, 0)
			Equal(t, rows.Schema.Fields[0].Type.String(), c.typ)
			Equal(t, strings.Join(Lines(batches[0].Columns), " "), c.lines)
		})
	}
}

func TestImportRefusesWhatDeltaCannotHold(t *testing.T) {
	_, _, err := importJSON(memory.DefaultAllocator, arrow.FixedWidthTypes.Timestamp_ns, `[0, 1500]`)
	WantError(t, err, errs.ErrSchema, `column "c"`, "without loss")
	_, _, err = importJSON(memory.DefaultAllocator, arrow.FixedWidthTypes.Time32s, `[0, 1]`)
	WantError(t, err, errs.ErrUnsupported, `column "c"`, "time32")
}

func TestABorrowedBufferIsNeverTooSmall(t *testing.T) {
	Property(t, 20, func(t *testing.T, r Random) {
		for range 200 {
			var b columnar.Batch
			n := r.IntN(1 << r.IntN(16))
			if room := cap(columnar.Borrow[int64](&b.Lease, n)); room < n || room > n+n/8+8 {
				t.Fatalf("asked for %d, and got %d", n, room)
			}
			b.Recycle()
		}
	})
}
