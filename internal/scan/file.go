package scan

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/parquetio"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

// openFile is a data file with the row groups that a scan wants of it.
type openFile struct {
	index   int
	add     *protocol.Add
	parquet *parquetio.File
	groups  []int
	users   atomic.Int32
}

func (f *openFile) describe(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("data file %s: %w", f.add.Key().Path, err)
}

// handles tracks open files, so that a scan that ends early can close them all.
type handles struct {
	mu      sync.Mutex
	objects map[*openFile]storage.Object
}

func (h *handles) release(f *openFile) {
	if f.users.Add(-1) > 0 {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	_ = h.objects[f].Close() // nothing was written
	delete(h.objects, f)
}

func (h *handles) closeAll() {
	for _, object := range h.objects {
		_ = object.Close()
	}
}

// openAll yields the files in order, reading their footers ahead. Each must be released.
func (s Scanner) openAll(ctx context.Context, files []*protocol.Add, filter *expr.Expr, h *handles) iter.Seq2[*openFile, error] {
	h.objects = map[*openFile]storage.Object{}
	return parallel.Ordered(ctx, min(2*s.Env.Pool.Size(), 32), 1, func(yield func(parallel.Task[*openFile], error) bool) {
		for i, add := range files {
			// The file outlives the task, and so is opened under the scan's own context.
			task := func(_ context.Context, emit func(*openFile) error) error {
				f := &openFile{index: i, add: add}
				if err := s.open(ctx, f, filter, h); err != nil {
					return f.describe(err)
				}
				return emit(f)
			}
			if !yield(task, nil) {
				return
			}
		}
	})
}

func (s Scanner) open(ctx context.Context, f *openFile, filter *expr.Expr, h *handles) error {
	name, err := protocol.ResolvePath(f.add.Path)
	if err != nil {
		return err
	}
	object, err := s.Env.Store.Open(ctx, name)
	if errors.Is(err, storage.ErrNotFound) {
		return errs.New(errs.ErrCorrupt, "it is missing; if this is an old version, VACUUM may have deleted it")
	}
	if err != nil {
		return err
	}
	f.users.Store(1)
	h.mu.Lock()
	h.objects[f] = object
	h.mu.Unlock()
	if f.parquet, err = parquetio.Open(object, object.Info().Size); err != nil {
		return err
	}
	f.parquet.CutInt96 = true
	if logged := protocol.NewStatsReader(nil).Read(f.add, nil); logged >= 0 && logged != f.parquet.Rows() {
		return errs.New(errs.ErrCorrupt, "it holds %d rows, but the log says %d", f.parquet.Rows(), logged)
	}
	f.groups, err = s.pruneGroups(f, filter)
	return err
}

func (s Scanner) pruneGroups(f *openFile, filter *expr.Expr) (groups []int, err error) {
	var known *knownRanges
	if filter != nil {
		known = s.newKnownRanges(filter)
	}
	for group := range f.parquet.Groups() {
		if filter != nil {
			for i, ref := range filter.Refs() {
				known.ranges[i] = f.parquet.Range(group, ref)
			}
			if err := known.setPartition(f.add); err != nil {
				return nil, err
			}
		}
		if filter == nil || filter.MayMatch(known.ranges) {
			groups = append(groups, group)
		}
	}
	return groups, nil
}

// Extent is how much of some files a filter leaves to be read.
type Extent struct {
	Groups, SkippedGroups int
	Rows, Bytes           int64
}

// Measure reads the footers of files. The filter may be nil.
func (s Scanner) Measure(ctx context.Context, files []*protocol.Add, filter *expr.Expr) (e Extent, err error) {
	var h handles
	defer h.closeAll()
	for f, err := range s.openAll(ctx, files, filter, &h) {
		if err != nil {
			return e, err
		}
		e.Groups, e.SkippedGroups = e.Groups+f.parquet.Groups(), e.SkippedGroups+f.parquet.Groups()-len(f.groups)
		for _, group := range f.groups {
			e.Rows, e.Bytes = e.Rows+f.parquet.GroupRows(group), e.Bytes+f.parquet.GroupSize(group)
		}
		h.release(f)
	}
	return e, nil
}

// CountRows counts files' rows from the log, and from the footers of those that have no statistics.
func (s Scanner) CountRows(ctx context.Context, files []*protocol.Add) (rows int64, err error) {
	var unknown []*protocol.Add
	stats := protocol.NewStatsReader(nil)
	for _, file := range files {
		if n := stats.Read(file, nil); n >= 0 {
			rows += n
		} else {
			unknown = append(unknown, file)
		}
	}
	extent, err := s.Measure(ctx, unknown, nil)
	return rows + extent.Rows, err
}
