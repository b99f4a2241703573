//go:build interop

package interop_test

import (
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/tarn/tarn/internal/testkit"
)

func dataset(name string) string { return tools + "/vega-datasets/data/" + name }

// parsed is what pyarrow, or Python's json, finds in a file.
func parsed(t *testing.T, file string, textColumns ...string) []string {
	return Must(ReadLines(peerRows(t, "parse", args{"file": file, "text_columns": append([]string{}, textColumns...)})))
}

func wantOutput(t *testing.T, out []byte, part string) {
	t.Helper()
	if !strings.Contains(string(out), part) {
		t.Fatalf("%q is not in %s", part, out)
	}
}

func TestZipCodesKeepTheirZerosAndTakeAnUpsert(t *testing.T) {
	table, file := t.TempDir(), dataset("zipcodes.csv")
	tarn(t, "write", table, file, "--partition-by", "state")
	wantOutput(t, tarn(t, "read", table, "--where", "zip_code = '00501'"), "\n00501,40.922326,-72.637078,Holtsville,NY,Suffolk\n")

	// The expected table is the file with the same changes made as text.
	const (
		header, old  = "zip_code,latitude,longitude,city,state,county\n", "00501,40.922326,-72.637078,Holtsville,NY,Suffolk\n"
		moved, added = "00501,41.5,-72.5,Hartford,CT,Hartford\n", "00001,0.5,0.5,Nowhere,ZZ,\n"
	)
	wantOutput(t, tarn(t, "merge", table, saveFile(t, "changes.csv", []byte(header+moved+added)), "--key", "zip_code"), "1 row inserted, 1 row updated")
	edited := strings.Replace(string(Must(os.ReadFile(file))), old, moved+added, 1)

	bothRead(t, table, 0, parsed(t, file, "zip_code"))
	bothRead(t, table, 1, parsed(t, saveFile(t, "edited.csv", []byte(edited)), "zip_code"))
}

func TestBirdStrikesKeepTheirColumnNames(t *testing.T) {
	table, file := t.TempDir(), dataset("birdstrikes.csv")
	tarn(t, "write", table, file)
	tarn(t, "write", table, file, "--mode", "append")
	want := parsed(t, file)
	bothRead(t, table, 0, want)
	bothRead(t, table, 1, slices.Concat(want, want))

	costly := peerRows(t, "read", args{"table": table, "where": `"Cost Total $" > 1000000`})
	Equal(t, costly.Schema().Field(0).Name, "Airport Name")
	lines := Must(ReadLines(costly))
	Equal(t, len(lines) > 0, true)
	sameRows(t, "Tarn", tarnRows(t, table, "--where", "`Cost Total $` > 1000000"), lines)
}

func TestEarthquakesKeepTheirNestingAndTakeAnUpsert(t *testing.T) {
	var collection struct{ Features []json.RawMessage }
	Check(json.Unmarshal(Must(os.ReadFile(dataset("earthquakes.json"))), &collection))
	save := func(features ...json.RawMessage) string {
		return saveFile(t, "features.json", Must(json.Marshal(features)))
	}
	edit := func(i int, old, replacement string) json.RawMessage {
		return json.RawMessage(strings.ReplaceAll(string(collection.Features[i]), old, replacement))
	}
	table, original := t.TempDir(), save(collection.Features...)
	tarn(t, "write", table, original)
	reviewed, added := edit(0, `"status":"automatic"`, `"status":"reviewed"`), edit(1, "ci37868135", "new1")
	wantOutput(t, tarn(t, "merge", table, save(reviewed, added, collection.Features[2]), "--key", "id"), "1 row inserted, 1 row updated")

	parsed := func(t *testing.T, file string) []string { // Python has a float for each decimal
		return Must(ReadLines(peerRows(t, "parse", args{"file": file, "like": table})))
	}
	bothRead(t, table, 0, parsed(t, original))
	bothRead(t, table, 1, parsed(t, save(append(collection.Features[1:], reviewed, added)...)))
	wantOutput(t, tarn(t, "read", table, "--columns", "id", "--where", "properties.mag = 2 AND geometry.coordinates[2] = 26.49"), "id\nci37868143\n")
}

func TestThreeMillionFlights(t *testing.T) {
	onlyInFullRuns(t)
	table, file := t.TempDir(), dataset("flights-3m.parquet")
	tarn(t, "write", table, file)
	want := parsed(t, file)
	Equal(t, len(want), 3_000_000)
	tarn(t, "write", table, saveFile(t, "late.csv", []byte("date,delay,origin\n1970-01-01 00:00:01,2000,SFO\n")), "--replace-where", "delay > 1000")
	bothRead(t, table, 0, want)

	want = slices.DeleteFunc(want, func(line string) bool { return Must(strconv.Atoi(strings.Split(line, "|")[1])) > 1000 })
	Equal(t, len(want) < 3_000_000, true)
	bothRead(t, table, 1, append(want, `1000000|2000|null|"SFO"|null`))
}

// Long columns of 64-bit numbers have a Snappy encoder of their own.
func TestPeersReadLongColumnsOfNumbers(t *testing.T) {
	table := t.TempDir()
	const rows = "SELECT id, id DIV 4 AS runs, IF(id % 7 = 0, NULL, id * 7919 % 1000003) AS gaps, CAST(id * 104729 % 9999991 - 5000 AS DECIMAL(18,2)) / 1 AS wide, " +
		"CAST(id * 104729 % 99991 - 5000 AS DECIMAL(15,2)) AS amount, IF(id % 999 = 0, id * 1234567891011, id) AS jumps FROM range(70000)"
	onTable(t, table, "CREATE TABLE @ AS "+rows)
	want := Must(ReadLines(sparkRows(t, rows)))
	sameRows(t, "Tarn", tarnRows(t, table), want)
	sameRows(t, "Spark", sparkRows(t, "SELECT * FROM delta.`"+table+"`"), want)
	sameRows(t, "delta-rs", peerRows(t, "read", args{"table": table}), want)
}
