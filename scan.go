package tarn

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/scan"
)

// ScanOptions choose what to read.
type ScanOptions struct {
	// Columns are read in this order, and match in any letter case. The default is all.
	Columns []string
	// Where is a Spark SQL condition. Partitions, files and row groups that cannot match are not read.
	Where string
	// Args are the values of the ? markers in Where. They are never parsed as SQL.
	Args []any
	// Limit, if positive, caps the number of rows.
	Limit int64
	// ReuseBuffers makes [Snapshot.Scan] faster for a caller that keeps nothing: a
	// batch, and every string taken from it, is overwritten after the next call
	// to Next, even if it has been retained.
	ReuseBuffers bool
}

type scanPlan struct {
	columns []int
	filter  *expr.Expr
	scan.Pruned
}

func (o *ScanOptions) compile(s scan.Scanner) (columns []int, filter *expr.Expr, err error) {
	if o.Limit < 0 {
		return nil, nil, errs.New(errs.ErrInvalid, "the limit is negative")
	}
	if columns = s.Table.Schema.All(); len(o.Columns) > 0 {
		columns, err = s.Table.Schema.FindAll(o.Columns)
	}
	if err == nil && (o.Where != "" || len(o.Args) > 0) {
		filter, err = expr.Condition(o.Where, s.Table.Schema, expr.Env{Zone: s.Env.Zone, Args: o.Args})
	}
	return columns, filter, err
}

func (o *ScanOptions) limit(rows columnar.Stream) columnar.Stream {
	if o.Limit > 0 {
		return rows.Limit(o.Limit)
	}
	return rows
}

func (o *ScanOptions) reader(rows columnar.Stream) array.RecordReader {
	if o.ReuseBuffers {
		return columnar.NewRecyclingReader(rows)
	}
	return columnar.NewReader(rows)
}

func (s *Snapshot) plan(ctx context.Context, o *ScanOptions) (p scanPlan, err error) {
	if p.columns, p.filter, err = o.compile(s.scanner()); err != nil {
		return p, err
	}
	p.Pruned, err = s.scanner().Plan(ctx, s.log, p.filter)
	return p, err
}

func (s *Snapshot) failScan(err error) error {
	return s.table.fail("scan", fmt.Errorf("version %d: %w", s.Version(), err))
}

func (s *Snapshot) stream(ctx context.Context, o *ScanOptions) (columnar.Stream, error) {
	p, err := s.plan(ctx, o)
	if err != nil {
		return columnar.Stream{}, err
	}
	return o.limit(s.scanner().Rows(ctx, p.Files, p.columns, p.filter)), nil
}

// Scan streams rows, decoded on all cores and in the order of the table's files.
// Check the reader's Err after its last batch, and release it to stop the scan.
// Batches, and strings taken from them, stay valid for as long as they are used,
// unless the options say otherwise.
func (s *Snapshot) Scan(ctx context.Context, options *ScanOptions) (array.RecordReader, error) {
	o := orDefault(options)
	rows, err := s.stream(ctx, o)
	if err != nil {
		return nil, s.failScan(err)
	}
	return o.reader(rows.MapError(s.failScan)), nil
}

// Explanation says how much of a table a scan would read.
type Explanation struct {
	// Files counts all the table's files, of which some are skipped.
	Files, FilesSkippedByPartition, FilesSkippedByStats int
	// RowGroups counts those of the files that are left, of which some are skipped.
	RowGroups, RowGroupsSkipped int
	// Rows and Bytes are the size of the row groups that are left, with all their columns.
	Rows, Bytes int64
}

// Explain plans a scan without reading rows. It takes no account of a limit.
func (s *Snapshot) Explain(ctx context.Context, options *ScanOptions) (*Explanation, error) {
	p, err := s.plan(ctx, orDefault(options))
	if err != nil {
		return nil, s.failScan(err)
	}
	extent, err := s.scanner().Measure(ctx, p.Files, p.filter)
	if err != nil {
		return nil, s.failScan(err)
	}
	return &Explanation{
		Files: len(p.Files) + p.ByPartition + p.ByStats, FilesSkippedByPartition: p.ByPartition, FilesSkippedByStats: p.ByStats,
		RowGroups: extent.Groups, RowGroupsSkipped: extent.SkippedGroups, Rows: extent.Rows, Bytes: extent.Bytes,
	}, nil
}
