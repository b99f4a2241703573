//go:build cgo

package release_test

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/pipeline"
)

// eachKeptState visits a copy of what keep_state.sh made with each release. The expected rows follow from that script.
func eachKeptState(t *testing.T, visit func(t *testing.T, dir string)) {
	archives := Must(filepath.Glob("testdata/state-*.tar.gz"))
	Equal(t, len(archives) > 0, true)
	for _, name := range archives {
		t.Run(filepath.Base(name), func(t *testing.T) { visit(t, unpack(t, name)) })
	}
}

func unpack(t *testing.T, name string) string {
	dir, file := t.TempDir(), Must(os.Open(name))
	defer file.Close()
	for archive := tar.NewReader(Must(gzip.NewReader(file))); ; {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return dir
		}
		if Check(err); entry.Typeflag == tar.TypeReg {
			path := filepath.Join(dir, entry.Name)
			Check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, Must(io.ReadAll(archive)), 0o666), os.Chtimes(path, entry.ModTime, entry.ModTime)))
		}
	}
}

func linesOf(reader array.RecordReader, err error) []string {
	return Must(ReadLines(Must(reader, err)))
}

func latestRows(t *testing.T, location string, columns ...string) []string {
	snapshot := Must(Must(tarn.Open(t.Context(), location, nil)).Latest(t.Context()))
	return linesOf(snapshot.Scan(t.Context(), &tarn.ScanOptions{Columns: columns}))
}

func TestATableOfAnEarlierReleaseOpensWhole(t *testing.T) {
	eachKeptState(t, func(t *testing.T, dir string) {
		ctx, location := t.Context(), dir+"/sales"
		table := Must(tarn.Open(ctx, location, nil))
		SameSet(t, latestRows(t, location, "id", "region", "amount"), []string{`1|"north"|1050e-2`, `3|"north"|3100e-2`, `4|"a b/c"|4000e-2`, `5|null|5000e-2`})
		SameLines(t, linesOf(Must(table.Latest(ctx)).Scan(ctx, &tarn.ScanOptions{Columns: []string{"id"}, Where: `
			at = TIMESTAMP'2024-07-01 23:59:59.999999Z' AND day = DATE'2024-07-01' AND labels[0] = 'a' AND labels[1] IS NULL AND size(labels) = 2
			AND address.city = 'Oslo' AND address.zip = 150 AND to_json(extra) = '{"k":[1]}'`})), []string{"1"})
		SameSet(t, linesOf(Must(table.AtVersion(ctx, 2)).Scan(ctx, &tarn.ScanOptions{Columns: []string{"id"}})), []string{"1", "2", "3", "4", "5"})
		SameSet(t, linesOf(Must(table.AtVersion(ctx, 3)).Scan(ctx, &tarn.ScanOptions{Columns: []string{"id"}})), []string{"1", "3", "4", "5"})
		SameSet(t, linesOf(table.Changes(ctx, &tarn.ChangesOptions{FromVersion: 3, ToVersion: new(int64(4)), ScanOptions: tarn.ScanOptions{Columns: []string{"id", "amount", "_change_type"}}})),
			[]string{`2|2000e-2|"delete"`, `3|3000e-2|"update_preimage"`, `3|3100e-2|"update_postimage"`})
		Equal(t, Must(table.Doctor(ctx, &tarn.DoctorOptions{Deep: true})).Damaged(), false)

		type sale struct{ ID, Amount int64 }
		write := func(amount, batch int64) (*tarn.Result, error) {
			return table.Write(ctx, tarn.FromStructs([]sale{{6, amount}}), &tarn.WriteOptions{Mode: tarn.Append, Txn: &tarn.Txn{App: "nightly", Version: batch}})
		}
		Equal(t, Must(write(1, 7)).Committed, false)
		_, err := write(-1, 8)
		WantError(t, err, tarn.ErrConstraint, "positive")
		Equal(t, Must(write(1, 8)).Version, 6)
	})
}

func TestAPipelineOfAnEarlierReleaseGoesOnWhereItWas(t *testing.T) {
	eachKeptState(t, func(t *testing.T, dir string) {
		var updates []pipeline.Event
		run := func() {
			Check(Must(pipeline.Load(dir+"/shop", nil)).Run(t.Context(), &pipeline.RunOptions{OnEvent: func(e pipeline.Event) {
				if e.Kind == "updated" {
					updates = append(updates, e)
				}
			}}))
		}
		run()
		Equal(t, len(updates), 0)

		// The first event is older than the stored delete of its key, which only the state remembers.
		Check(os.WriteFile(dir+"/shop/landing/orders/later.jsonl", []byte(`{"id":103,"customer":3,"day":"2024-07-01","amount":1.00,"op":"U","seq":6}
{"id":107,"customer":2,"day":"2024-07-02","amount":9.75,"op":"I","seq":10}
`), 0o666))
		earlier := Must(os.Stat(dir + "/shop/pipeline.yml")).ModTime()
		Check(os.Chtimes(dir+"/shop/landing/orders/later.jsonl", earlier, earlier))
		run()
		for _, e := range updates {
			Equal(t, e.Replaces, e.Dataset == "regional_revenue") // the one view that is always computed in full
		}
		Equal(t, len(latestRows(t, dir+"/shop/lake/bronze_orders")), 11)
		SameSet(t, latestRows(t, dir+"/shop/lake/clean_orders_quarantine", "id"), []string{"104", "106"})
		SameSet(t, latestRows(t, dir+"/shop/lake/daily_revenue", "orders", "total"), []string{"2|16200e-2", "2|7000e-2"})
		SameSet(t, latestRows(t, dir+"/shop/lake/regional_revenue"), []string{`"north"|12000e-2`, `"west"|6025e-2`, `"south"|5175e-2`})
	})
}
