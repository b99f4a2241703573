package dml

import (
	"context"
	"iter"

	"github.com/tarn/tarn/internal/dv"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/scan"
)

// A row of the table is known by an id: the place of its file among those that the change reads, and its position there.
func rowID(file int, position uint32) int64 { return int64(file)<<32 | int64(position) }

func fileOf(id int64) int { return int(id >> 32) }

// idsOf returns the ids of a piece of one of the files.
func idsOf(p *scan.Piece, file int) ([]int64, error) {
	ids := p.Positions(rowID(file, 0))
	if n := len(ids); n > 0 && fileOf(ids[n-1]) != file {
		return nil, errs.New(errs.ErrUnsupported, "rows cannot be changed in a file that has more than 2^32 of them")
	}
	return ids, nil
}

// rowMarks is a set of the table's rows, with a vector or nil for each file.
type rowMarks []*dv.Vector

// add reports whether the row is new to the set.
func (m rowMarks) add(id int64) bool {
	if m[fileOf(id)] == nil {
		m[fileOf(id)] = dv.New()
	}
	return m[fileOf(id)].Add(uint32(id))
}

func (m rowMarks) count() (rows int64) {
	for _, v := range m {
		rows += v.Count()
	}
	return rows
}

// files returns those that have a row in the set.
func (m rowMarks) files() (files []int) {
	for file, v := range m {
		if v != nil {
			files = append(files, file)
		}
	}
	return files
}

func pick[T any](all []T, positions []int) []T {
	some := make([]T, len(positions))
	for i, position := range positions {
		some[i] = all[position]
	}
	return some
}

// filesFor returns those of the files being read that may hold a row that matches a filter.
func (op *operation) filesFor(filter *expr.Expr) (files []int, err error) {
	pruned, err := op.scanner.Prune(op.txn.Reads.Files, filter)
	for i, file := range op.txn.Reads.Files {
		if len(files) < len(pruned.Files) && pruned.Files[len(files)] == file {
			files = append(files, i)
		}
	}
	return files, err
}

// eachPiece is scan.Each over some of the files being read.
func eachPiece[T any](ctx context.Context, op *operation, files []int, r scan.Request, work func(p scan.Piece, ids []int64) (T, error)) iter.Seq2[T, error] {
	r.Files = pick(op.txn.Reads.Files, files)
	return scan.Each(ctx, op.scanner, r, func(p scan.Piece) (none T, err error) {
		ids, err := idsOf(&p, files[p.File])
		if err != nil {
			return none, err
		}
		return work(p, ids)
	})
}

// eachMarked is eachPiece for some columns of the rows of a set.
func eachMarked[T any](ctx context.Context, op *operation, rows rowMarks, columns []int, work func(p scan.Piece, ids []int64) (T, error)) iter.Seq2[T, error] {
	files := rows.files()
	return eachPiece(ctx, op, files, scan.Request{Columns: columns, Only: pick(rows, files)}, work)
}

// drain passes on each result, up to the first error.
func drain[T any](results iter.Seq2[T, error], take func(T) error) error {
	for result, err := range results {
		if err == nil {
			err = take(result)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
