// Command worker is Tarn's side of the benchmarks. Its arguments and output are those of bench/peers.py.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"runtime/pprof"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/input"
	_ "github.com/tarn/tarn/storage/s3"
)

var (
	source  = flag.String("source", "", "the file or table to read")
	target  = flag.String("target", "", "the table to write, or the file for a scan's rows")
	repeats = flag.Int("repeats", 1, "timed runs after the warm-up")
	table   = flag.String("table", "", "the table that each run of a change starts from")
	where   = flag.String("where", "", "the rows to delete or scan")
	proxy   = flag.String("proxy", "", "the URL of bench/latency, whose counts are reset after the warm-up")
	profile = flag.String("profile", "", "write a CPU profile here")
	ctx     = context.Background()
)

var lineitemKey = []string{"l_orderkey", "l_linenumber"}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// load does what tarn write does.
func load() {
	in := must(input.Open(ctx, []string{*source}, input.Options{Hopeful: true}))
	defer in.Close()
	must(tarn.Write(ctx, *target, columnar.NewReader(in.Stream), nil))
}

func scan() {
	batches := must(must(must(tarn.NewTable(*source, nil)).Latest(ctx)).Scan(ctx, &tarn.ScanOptions{Where: *where, ReuseBuffers: strings.Contains(flag.Arg(1), "ReuseBuffers")}))
	defer batches.Release()
	var dump *ipc.Writer
	if *target != "" {
		file := must(os.Create(*target))
		dump = ipc.NewWriter(file, ipc.WithSchema(batches.Schema()))
		defer func() { check(errors.Join(dump.Close(), file.Close())) }()
	}
	for batches.Next() {
		if dump != nil {
			check(dump.Write(batches.RecordBatch()))
		}
	}
	check(batches.Err())
}

// inMemory returns what makes readers of the source, an Arrow stream.
func inMemory() func() array.RecordReader {
	stream := must(ipc.NewReader(must(os.Open(*source))))
	var batches []arrow.RecordBatch
	for stream.Next() {
		stream.RecordBatch().Retain()
		batches = append(batches, stream.RecordBatch())
	}
	check(stream.Err())
	return func() array.RecordReader { return must(array.NewRecordReader(stream.Schema(), batches)) }
}

// restore makes the target the table again. Links are enough, since no file of a table ever changes.
func restore() {
	check(os.RemoveAll(*target))
	check(exec.CommandContext(ctx, "cp", "-al", *table, *target).Run())
	check(exec.CommandContext(ctx, "sync").Run())
}

func main() {
	flag.Parse()
	prepare, work := func() {}, scan
	switch flag.Arg(0) {
	case "load":
		prepare, work = func() { check(os.RemoveAll(*target)) }, load
	case "overwrite":
		rows := inMemory()
		work = func() { must(tarn.Write(ctx, *target, rows(), &tarn.WriteOptions{Mode: tarn.Overwrite})) }
	case "upsert":
		rows := inMemory()
		prepare, work = restore, func() { must(tarn.Upsert(ctx, *target, rows(), lineitemKey, nil)) }
		if strings.Contains(flag.Arg(1), "MERGE") { // the peers' statement, which does not look for unchanged rows
			work = func() {
				on := "t.l_orderkey = s.l_orderkey AND t.l_linenumber = s.l_linenumber"
				must(must(tarn.Open(ctx, *target, nil)).Merge(rows(), on).WhenMatchedUpdateAll("").WhenNotMatchedInsertAll("").Run(ctx))
			}
		}
	case "commits":
		prepare, work = func() { check(os.RemoveAll(*target)) }, func() { appendOneByOne(*target, smallCommits) }
	case "compact", "zorder":
		order := map[string][]string{"zorder": {"l_partkey", "l_shipdate"}}[flag.Arg(0)]
		prepare, work = restore, func() { must(must(tarn.Open(ctx, *target, nil)).Optimize(ctx, &tarn.OptimizeOptions{ZOrderBy: order})) }
	case "open":
		work = func() { must(must(must(tarn.NewTable(*source, nil)).Latest(ctx)).Files(ctx)) }
	case "append", "append-again":
		rows, table := inMemory(), must(tarn.NewTable(*target, nil))
		if work = func() { must(table.Write(ctx, rows(), &tarn.WriteOptions{Mode: tarn.Append})) }; flag.Arg(0) == "append" {
			prepare = func() { table = must(tarn.NewTable(*target, nil)) }
		}
	case "upsert-copies":
		rows, run := inMemory(), 0
		prepare, work = func() { run++ }, func() { must(tarn.Upsert(ctx, fmt.Sprint(*target, run), rows(), lineitemKey, nil)) }
	case "growth":
		check(json.NewEncoder(os.Stdout).Encode(grow()))
		return
	case "delete":
		prepare, work = restore, func() { must(must(tarn.Open(ctx, *target, nil)).Delete(ctx, *where, nil)) }
	}
	if *profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}
	var seconds []float64
	for run := range 1 + *repeats {
		if prepare(); run == 1 && *proxy != "" {
			check(must(http.Get(*proxy)).Body.Close())
		}
		start := time.Now()
		work()
		seconds = append(seconds, time.Since(start).Seconds())
	}
	peak := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(must(os.ReadFile("/proc/self/status")))[1]
	check(json.NewEncoder(os.Stdout).Encode(map[string]any{"seconds": seconds[1:], "peak_bytes": 1024 * must(strconv.Atoi(string(peak)))}))
}
