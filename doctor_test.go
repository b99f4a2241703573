package tarn_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
)

// findings returns all but the notes, with TABLE for the table.
func (f *fixture) findings(deep bool) (lines []string) {
	for _, finding := range Must(f.reopen(nil).Doctor(f.ctx, &tarn.DoctorOptions{Deep: deep})).Findings {
		if finding.Severity != "note" {
			lines = append(lines, finding.Check+": "+strings.ReplaceAll(finding.Fix, "'"+f.dir+"'", "TABLE"))
		}
	}
	return lines
}

func TestDoctorNamesTheCommandThatMendsEachFinding(t *testing.T) {
	f := created(t, "id BIGINT", "", vectorsOn, noCompaction, "delta.checkpointInterval=1000")
	f.write(sequence(8), appending)
	Equal(t, f.findings(false), nil)
	f.delete("id < 2")
	for id := range int64(100) {
		f.write(ids(id), appending)
	}
	f.put("orphan.parquet", "12345")
	f.age(8 * day)
	SameSet(t, f.findings(false), []string{
		"small_files: tarn optimize TABLE", "deletion_vectors: tarn optimize TABLE", "checkpoint: tarn checkpoint TABLE", "reclaimable: tarn vacuum TABLE",
	})
	health := Must(f.Doctor(f.ctx, nil))
	Equal(t, []int64{int64(health.Sizes[0].Files), health.Sizes[0].Bytes, health.ReclaimableBytes}, []int64{101, f.describe().Bytes, 5})
	last := health.Findings[len(health.Findings)-1]
	Equal(t, strings.Contains(last.Detail, "to_pandas()") && strings.HasSuffix(last.Fix, "--drop-feature deletionVectors"), true)

	f.optimize(tarn.OptimizeOptions{})
	f.vacuum(tarn.VacuumOptions{})
	Must(f.Checkpoint(f.ctx))
	Equal(t, f.findings(true), nil)
}

func TestDoctorCountsNoFileThatIcebergShowsAsGarbage(t *testing.T) {
	f := created(t, "id BIGINT", "", "delta.universalFormat.enabledFormats=iceberg")
	f.write(ids(1), appending)
	f.write(ids(2), &tarn.WriteOptions{Mode: tarn.Overwrite})
	Equal(t, f.findings(false), nil)

	Check(os.Remove(filepath.Join(f.dir, "metadata/v3.metadata.json"))) // as if the last sync had failed
	f.age(8 * day)
	SameSet(t, f.findings(false), []string{"iceberg: tarn iceberg sync TABLE", "reclaimable: tarn vacuum TABLE"})
	freed := f.vacuum(tarn.VacuumOptions{DryRun: true})
	for _, name := range freed.Files {
		Equal(t, strings.HasPrefix(name, "metadata/"), true)
	}
	Equal(t, Must(f.Doctor(f.ctx, nil)).ReclaimableBytes, freed.Bytes)

	f.put("metadata/v2.metadata.json", "{")
	SameSet(t, f.findings(false), []string{"iceberg: "})
}

func TestDoctorFindsTooManyPartitionsAndSkew(t *testing.T) {
	type row struct{ A, B, Value int64 }
	var all []row
	for i := range int64(20_000) {
		all = append(all, row{0, max(0, i-19_900), i * 2654435761})
	}
	f := newFixture(t)
	f.write(tarn.FromStructs(all), &tarn.WriteOptions{PartitionBy: []string{"A", "B"}})
	const fix = ": tarn write NEW_LOCATION TABLE --partition-by A"
	SameSet(t, f.findings(false), []string{"over_partitioned" + fix, "skew" + fix})
}

func TestADeepExaminationFindsEachKindOfDamage(t *testing.T) {
	restate := func(from, to string) func(*fixture) {
		return func(f *fixture) {
			f.edit(1, "add", func(add object) { add["stats"] = strings.Replace(add["stats"].(string), from, to, 1) })
		}
	}
	flip := func(pattern string, at int) func(*fixture) {
		return func(f *fixture) {
			path := Must(filepath.Glob(filepath.Join(f.dir, pattern)))[0]
			content := Must(os.ReadFile(path))
			content[at]++
			Check(os.WriteFile(path, content, 0o666))
		}
	}
	for want, harm := range map[string]func(*fixture){
		"missing":         func(f *fixture) { Check(os.Remove(filepath.Join(f.dir, f.pathAt(1, "add")))) },
		"bytes, but":      func(f *fixture) { f.edit(1, "add", func(add object) { add["size"] = 7 }) },
		"holds 4 rows":    restate(`"numRecords":4`, `"numRecords":5`),
		"it holds 1":      restate(`"minValues":{"id":1`, `"minValues":{"id":2`),
		"it holds 40":     restate(`"v":40`, `"v":39`),
		"it holds NULL":   restate(`"nullCount":{"id":1`, `"nullCount":{"id":0`),
		"say 2":           restate(`"nullCount":{"id":1`, `"nullCount":{"id":2`),
		"checksum":        flip("*.parquet", 35),
		"deletion vector": func(f *fixture) { f.delete("id = 1"); flip("*.bin", 30)(f) },
		"checkpoint": func(f *fixture) {
			Must(f.Checkpoint(f.ctx))
			Check(os.Truncate(f.logPath(1, ".checkpoint.parquet"), 100))
		},
	} {
		f := withValues(t, vectorsOn).tampered()
		harm(f)
		health := Must(f.reopen(nil).Doctor(f.ctx, &tarn.DoctorOptions{Deep: true}))
		if !health.Damaged() || !strings.Contains(health.Findings[0].Detail, want) {
			t.Errorf("%s: %v", want, health.Findings)
		}
		if want == "checkpoint" {
			Must(f.reopen(nil).Checkpoint(f.ctx))
		}
		Equal(t, Must(f.reopen(nil).Doctor(f.ctx, nil)).Damaged(), want == "missing")
	}
}
