package maintain

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/scan"
	"github.com/tarn/tarn/internal/txn"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/internal/write"
)

// A step is one commit, of about so many new files, and of at most so many old ones unless they make one cube.
const (
	filesPerStep = 8
	maxStepFiles = 50_000
)

// Optimize describes an OPTIMIZE.
type Optimize struct {
	Where      string
	Args       []any
	ZOrderBy   []string
	TargetSize int64
	Full       bool
	PurgeOnly  bool
}

// optimizer rewrites bins, and sums up what it has committed.
type optimizer struct {
	Table
	parameters map[string]string
	result     Result
	// written are the files that it has made.
	written map[protocol.FileKey]bool
	// alsoPurge holds the paths of files that a purge rewrites although they have no deletion vector.
	alsoPurge map[string]bool
}

// Optimize rewrites files into better ones, in as many commits as that takes. It leaves alone those that come while it runs.
func (t Table) Optimize(ctx context.Context, spec Optimize) (Result, error) {
	result, err := t.optimize(ctx, spec, nil)
	return result, afterSteps(result.Outcome, err)
}

// afterSteps adds to an error, if there is one, how far an operation had committed before it.
func afterSteps(done txn.Outcome, err error) error {
	if err != nil && done.Committed {
		return fmt.Errorf("%w (the steps up to version %d stand)", err, done.Version)
	}
	return err
}

func (t Table) optimize(ctx context.Context, spec Optimize, alsoPurge map[string]bool) (Result, error) {
	if spec.TargetSize < 0 || spec.PurgeOnly && (spec.Full || len(spec.ZOrderBy) > 0) {
		return Result{}, errs.New(errs.ErrInvalid, "the target size is negative, or a purge is combined with an order")
	}
	zOrderBy, _ := json.Marshal(spec.ZOrderBy, jsontext.AllowInvalidUTF8(true)) // nothing else in names can fail
	o := &optimizer{Table: t, alsoPurge: alsoPurge, parameters: map[string]string{"predicate": spec.Where, "zOrderBy": string(zOrderBy), "auto": "false"}}
	var waiting map[protocol.FileKey]bool
	for more := true; more; {
		err := txn.UntilWon(ctx, func() error {
			s, err := t.writable(ctx)
			if err == nil {
				err = t.Env.CheckPermits(ctx, env.Reorganizing, "OPTIMIZE or REORG")
			}
			if err != nil {
				return err
			}
			files, err := s.Files(ctx)
			if err == nil && waiting == nil {
				waiting, o.written, o.result.Version = map[protocol.FileKey]bool{}, map[protocol.FileKey]bool{}, s.Version
				for _, file := range files {
					waiting[protocol.FileKey{Path: file.Key().Path}] = true
				}
			}
			if err != nil {
				return err
			}
			target := min(cmp.Or(spec.TargetSize, s.TargetFileSize()), protocol.MaxFileSize)
			bins, err := o.plan(s, &spec, target, slices.DeleteFunc(slices.Clone(files), func(file *protocol.Add) bool {
				key := protocol.FileKey{Path: file.Key().Path}
				return !waiting[key] && !o.written[key]
			}))
			// What each step leaves over may be merged in a further round.
			if more = len(bins) > 0; err != nil {
				return err
			}
			return o.rewriteInSteps(ctx, s, bins, target)
		})
		if err != nil {
			return o.result, err
		}
	}
	return o.result, nil
}

func (o *optimizer) plan(s *deltalog.Snapshot, spec *Optimize, target int64, files []*protocol.Add) (bins []bin, err error) {
	scanner := scan.Scanner{Env: o.Env, Table: s.Definition}
	order, err := orderingOf(s, spec.ZOrderBy)
	if err == nil && (spec.Where != "" || len(spec.Args) > 0) {
		files, err = inPartitions(scanner, files, spec)
	}
	if err != nil || spec.PurgeOnly {
		return purgeBins(files, o.alsoPurge), err
	}
	// Only plain files are worth a further round. It ends, since each leaves fewer of them small.
	files = slices.DeleteFunc(files, func(file *protocol.Add) bool { return o.written[file.Key()] && (order != nil || isOrdered(file)) })
	partitions, err := partitionsOf(scanner, files)
	for _, files := range partitions {
		if order != nil {
			bins = append(bins, orderBins(files, order, target, spec.Full)...)
		} else {
			bins = append(bins, packBins(files, target)...)
		}
	}
	return bins, err
}

func inPartitions(scanner scan.Scanner, files []*protocol.Add, spec *Optimize) (kept []*protocol.Add, err error) {
	table := scanner.Table
	condition, err := expr.Condition(spec.Where, table.Schema, expr.Env{Zone: scanner.Env.Zone, Args: spec.Args})
	if err != nil {
		return nil, err
	}
	for _, c := range condition.Columns() {
		if !slices.Contains(table.PartitionColumns, c) {
			return nil, errs.New(errs.ErrInvalid, "the condition chooses partitions, and %s is no partition column", types.QuoteName(table.Schema.Fields[c].Name))
		}
	}
	rows, err := scanner.PartitionRows(files)
	if err != nil {
		return nil, err
	}
	matches, err := condition.Matches(rows)
	return columnar.Pick(files, columnar.RunsWhere(matches, true)), err
}

func (o *optimizer) rewriteInSteps(ctx context.Context, s *deltalog.Snapshot, bins []bin, target int64) error {
	for len(bins) > 0 {
		n := 0
		for bytes, files := int64(0), 0; n < len(bins) && bytes < max(filesPerStep*target, 1<<20) && files < maxStepFiles; n++ {
			bytes, files = bytes+sizeOf(bins[n].files), files+len(bins[n].files)
		}
		if err := o.commitStep(ctx, s, bins[:n], target); err != nil {
			return err
		}
		bins = bins[n:]
	}
	return nil
}

// commitStep replaces the files of some bins.
func (o *optimizer) commitStep(ctx context.Context, s *deltalog.Snapshot, bins []bin, target int64) (err error) {
	change := o.begin(s, "OPTIMIZE", o.parameters)
	for _, b := range bins {
		change.Removes = append(change.Removes, b.files...)
	}
	change.Rearranges, change.Reads.Files = true, change.Removes
	clustering, err := s.Clustering()
	if err != nil {
		return err
	}
	r := rewriter{Scanner: scan.Scanner{Env: o.Env, Table: s.WithRowTracking()}}
	if r.writer, err = write.New(ctx, o.Env, r.Table, clustering); err != nil {
		return err
	}
	var outcome txn.Outcome
	defer func() {
		if !mayStand(outcome, err) {
			r.writer.Discard()
		}
	}()
	r.writer.SetFileSize(target)
	if change.Adds, err = r.rewrite(ctx, bins); err != nil {
		return err
	}
	change.Metrics = metrics(map[string]int64{
		"numAddedFiles": int64(len(change.Adds)), "numRemovedFiles": int64(len(change.Removes)), "numAddedBytes": sizeOf(change.Adds), "numRemovedBytes": sizeOf(change.Removes),
	})
	if outcome, err = change.Commit(ctx); err == nil {
		o.count(outcome, change)
	}
	return err
}

func (o *optimizer) count(outcome txn.Outcome, change *txn.Txn) {
	r := &o.result
	r.Version, r.Committed, r.Warnings = outcome.Version, true, append(r.Warnings, outcome.Warnings...)
	r.FilesAdded, r.FilesRemoved = r.FilesAdded+len(change.Adds), r.FilesRemoved+len(change.Removes)
	r.RowsCopied, r.BytesWritten = r.RowsCopied+rowsOf(change.Adds), r.BytesWritten+sizeOf(change.Adds)
	for _, file := range change.Removes {
		if o.written[file.Key()] { // it was only a step on the way
			r.FilesAdded, r.FilesRemoved = r.FilesAdded-1, r.FilesRemoved-1
		}
	}
	for _, file := range change.Adds {
		o.written[file.Key()] = true
	}
}
