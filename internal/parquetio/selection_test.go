package parquetio_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/parquetio"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/types"
)

// chosen selects rows by their flags.
type chosen []bool

func (c chosen) Next(row int64) int64 {
	for row < int64(len(c)) && !c[row] {
		row++
	}
	return row
}

func (c chosen) Among(first int64, n int) columnar.Runs {
	return columnar.RunsWhere(c[first:][:n], true)
}

// someRows returns rows, and a choice of them in long or short runs, of which there is at least one.
func someRows(r Random, columns *types.Type, size int) (all, some arrow.RecordBatch, flags chosen) {
	all, flags = r.Record(columns, size), make(chosen, size)
	lengths := [2]int{Pick(r, 1, 40, size), Pick(r, 1, 40, size)}
	for row, kind := 0, r.IntN(2); row < size; kind = 1 - kind {
		for n := 1 + r.IntN(lengths[kind]); n > 0 && row < size; n, row = n-1, row+1 {
			flags[row] = kind == 1
		}
	}
	flags[r.IntN(size)] = true
	return all, Must(columnar.Batch{Rows: size, Columns: all.Columns()}.Filter(columns, flags, true)).Record(all.Schema()), flags
}

func TestChosenRowsAreReadAcrossPages(t *testing.T) {
	Property(t, 60, func(t *testing.T, r Random) {
		columns := r.Schema(3, 2)
		all, some, flags := someRows(r, columns, 1500)
		f := Must(open(writeWithArrow(all, parquet.WithDataPageSize(256), parquet.WithBatchSize(50), parquet.WithDictionaryDefault(r.IntN(2) == 0),
			parquet.WithDataPageVersion(Pick(r, parquet.DataPageV1, parquet.DataPageV2)))))
		var got []string
		places := make(chosen, len(flags))
		Check(f.ReadRows(t.Context(), pool, 0, columns, flags, func(b columnar.Batch, first int64, at columnar.Runs) error {
			for _, run := range at {
				columnar.Fill(places[first+int64(run.Start):][:run.Count], true)
			}
			got = append(got, Lines(b.Columns)...)
			return nil
		}))
		SameLines(t, got, Lines(some.Columns()))
		Equal(t, places, flags)
	})
}

func TestAThinnedRowGroupIsLikeOneWrittenAnew(t *testing.T) {
	Property(t, 120, func(t *testing.T, r Random) {
		columns, size := r.Schema(3, 2), Pick(r, 50, 700, 700)
		if r.IntN(30) == 0 { // several pages
			columns, size = r.Schema(2, 1), 70_000
		}
		all, some, flags := someRows(r, columns, size)
		source, _ := write(columns, "snappy", all)
		_, want := write(columns, "snappy", some)
		var out bytes.Buffer
		layout := Must(parquetio.NewLayout(columns, "snappy"))
		w := layout.NewWriter(&out)
		Check(errors.Join(w.Append(Must(layout.Thin(pool, Must(open(source)), 0, columnar.RunsWhere(flags, true)))), w.Close()))
		SameLines(t, readWithArrow(t, out.Bytes()), Lines(some.Columns()))
		SameLines(t, Must(read(t, out.Bytes(), columns)), Lines(some.Columns()))
		Equal(t, w.Stats(), want.Stats())
	})
}

func TestThinningLeavesNothingOfADroppedValue(t *testing.T) {
	columns := ddl("s STRING")
	source, _ := write(columns, "none", FromJSON(columns, `[{"s":"secret"}`+strings.Repeat(`,{"s":"public"}`, 200)+"]"))
	var out bytes.Buffer
	layout := Must(parquetio.NewLayout(columns, "none"))
	w := layout.NewWriter(&out)
	Check(errors.Join(w.Append(Must(layout.Thin(pool, Must(open(source)), 0, columnar.Runs{{Start: 1, Count: 200}}))), w.Close()))
	Equal(t, []bool{bytes.Contains(source, []byte("secret")), bytes.Contains(out.Bytes(), []byte("secret"))}, []bool{true, false})
}
