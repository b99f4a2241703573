// Package ingest keeps one table up to date with a broker's messages.
package ingest

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"regexp"
	"time"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/dml"
	"github.com/tarn/tarn/internal/stream"
)

// Job is one source and its table.
type Job struct {
	Topic *stream.Topic
	// Table is a name in Catalogs, or a location.
	Table    string
	Catalogs *catalog.Catalogs
	Options  tarn.Options
	// Schema is DDL for some columns.
	Schema      string
	PartitionBy []string
	Properties  map[string]string
	History     bool
	// Once ends the job when it has read what was there at its start. Otherwise a batch closes after Interval at most.
	Once     bool
	Interval time.Duration
	Report   func(Outcome)

	sink *stream.Sink
}

// Outcome is that of a batch.
type Outcome struct {
	dml.Result
	Quarantined int64
}

// appPrefix and a source's name are its application in the table's transactions.
const appPrefix = "tarn-ingest:"

var unsafeInName = regexp.MustCompile(`[^\w.-]`)

func (j *Job) open(ctx context.Context) error {
	// The name may be long, and may differ from another only in letter case.
	const longest = 100
	name := unsafeInName.ReplaceAllString(j.Topic.Name, "_")
	dir := fmt.Sprintf("%s/%s-%08x", catalog.IngestFolder, name[:min(len(name), longest)], crc32.ChecksumIEEE([]byte(j.Topic.Name)))
	j.sink = &stream.Sink{App: appPrefix + j.Topic.Name, Tables: map[string]*stream.Table{}, Disposable: true}
	target, err := j.Catalogs.Creatable(ctx, j.Table, &j.Options)
	if err != nil {
		return err
	}
	j.sink.Tables[""] = stream.NewTable(target.Table)
	for _, suffix := range []string{stream.QuarantineSuffix, stream.StateSuffix} {
		t, err := j.Catalogs.Beside(ctx, target, suffix, &j.Options)
		if err != nil {
			return err
		}
		j.sink.Tables[suffix] = stream.NewTable(t)
	}
	e := j.sink.Tables[""].DML.Env
	j.sink.Journal, j.Topic.Zone, j.Topic.Pool = &stream.Journal{Store: e.Store, Dir: dir}, e.Zone, e.Pool
	j.Topic.BatchBytes = cmp.Or(j.Topic.BatchBytes, e.Memory/8)
	return nil
}

// The broker is asked every lookEvery whether a batch is full. A stop may take lastBatch, and a retry waits longestPause at most.
const lookEvery, lastBatch, longestPause = time.Second, 20 * time.Second, 30 * time.Second

// Run goes on until the context ends, and then commits what has come.
func (j *Job) Run(stop context.Context) error {
	if err := j.open(stop); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(stop))
	defer cancel()
	defer context.AfterFunc(stop, func() { stream.Pause(ctx, lastBatch); cancel() })()
	var due time.Time
	for failures, hasWorked := 0, false; ; {
		begun, isLast := time.Now(), stop.Err() != nil
		closes := j.Once || isLast || !begun.Before(due)
		again, err := j.step(ctx, closes)
		switch {
		case err != nil && stop.Err() != nil && stream.MayPass(err):
			return stop.Err()
		case err != nil && (!stream.MayPass(err) || failures+1 == stream.MostAttempts && (j.Once || !hasWorked)):
			return err
		case err != nil:
			j.Topic.Warn("trying again: " + err.Error())
			stream.Pause(stop, min(longestPause, stream.FirstPause<<min(failures, 10)))
			failures++
			continue
		case j.Once && again && isLast:
			return stop.Err()
		case j.Once && !again, isLast:
			return nil
		}
		if failures, hasWorked = 0, true; closes && !again {
			due = begun.Add(j.Interval)
		}
		if !again {
			stream.Pause(stop, min(lookEvery, time.Until(due)))
		}
	}
}

// Version returns the table's, or -1.
func (j *Job) Version(ctx context.Context) int64 {
	if s, _ := j.sink.Tables[""].Current(ctx); s != nil { // it has just been read
		return s.Version
	}
	return -1
}
