package main

import (
	"fmt"
	"log"
	"path/filepath"
	"time"

	"github.com/tarn/tarn"
)

const smallCommits, manyCommits = 300, 24_612

type event struct {
	ID   int64  `tarn:"id"`
	Text string `tarn:"text"`
}

func eventNumber(id int) event { return event{int64(id), fmt.Sprint("event ", id)} }

// appendOneByOne commits each row by itself through one handle, and returns the seconds of each commit.
func appendOneByOne(location string, rows int) (seconds []float64) {
	table := must(tarn.NewTable(location, nil))
	for id := range rows {
		start := time.Now()
		must(table.Write(ctx, tarn.FromStructs([]event{eventNumber(id)}), &tarn.WriteOptions{Mode: tarn.Append}))
		seconds = append(seconds, time.Since(start).Seconds())
	}
	return seconds
}

// grow compares a table that has been committed a row at a time with one that was written at once.
func grow() map[string]any {
	grown, once := filepath.Join(*target, "grown"), filepath.Join(*target, "once")
	commits, all := appendOneByOne(grown, manyCommits), make([]event, manyCommits)
	for id := range all {
		all[id] = eventNumber(id)
	}
	must(tarn.Write(ctx, once, tarn.FromStructs(all), nil))
	scans := map[string][]float64{}
	for range 21 {
		for _, location := range []string{grown, once} {
			start, rows := time.Now(), int64(0)
			batches := must(must(must(tarn.Open(ctx, location, nil)).Latest(ctx)).Scan(ctx, nil))
			for batches.Next() {
				rows += batches.RecordBatch().NumRows()
			}
			if check(batches.Err()); rows != manyCommits {
				log.Fatalf("%s has %d rows", location, rows)
			}
			scans[location] = append(scans[location], time.Since(start).Seconds())
		}
	}
	files := must(must(must(tarn.Open(ctx, grown, nil)).Latest(ctx)).Files(ctx))
	return map[string]any{"commits": commits, "files": len(files), "scans_grown": scans[grown], "scans_once": scans[once]}
}
