package dml

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/tarn/tarn/internal/dv"
	"github.com/tarn/tarn/internal/parquetio"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/scan"
)

const (
	// maxVectorFile is about the most bytes in one file of deletion vectors.
	maxVectorFile = 2 << 20
	// The rest of a file below largeFile joins the new rows. That of a larger one keeps to itself, and so keeps its order and its narrow statistics.
	largeFile = 1 << 20
)

// markRows takes every file that loses a row out of the table. It puts a file back with a deletion vector if the table
// allows that and at least half of its rows stay, and returns the others that have a row left.
func (op *operation) markRows(ctx context.Context) (rewritten []int, err error) {
	var vectors dv.File
	for _, i := range op.removed.files() {
		file := op.txn.Reads.Files[i]
		rows, err := op.scanner.CountRows(ctx, []*protocol.Add{{Path: file.Path, Stats: file.Stats}})
		if err != nil {
			return nil, err
		}
		left := rows - op.removed[i].Count() - file.DeletedRows()
		op.txn.Removes = append(op.txn.Removes, file)
		switch {
		case left == 0:
		case op.txn.Definition.MarksRows() && left*2 >= rows:
			if err := op.mark(ctx, &vectors, file, rows, op.removed[i]); err != nil {
				return nil, err
			}
		default:
			rewritten, op.result.RowsCopied = append(rewritten, i), op.result.RowsCopied+left
		}
	}
	return rewritten, op.storeVectors(ctx, &vectors)
}

func (op *operation) mark(ctx context.Context, vectors *dv.File, file *protocol.Add, rows int64, removed *dv.Vector) error {
	old, err := dv.Load(ctx, op.Env.Open, file.DeletionVector, rows)
	if err != nil {
		return err
	}
	vector, err := vectors.Add(old.Union(removed))
	op.txn.Adds, op.result.FilesMarked = append(op.txn.Adds, file.WithDeletionVector(vector, rows)), op.result.FilesMarked+1
	if err != nil || len(vectors.Bytes()) < maxVectorFile {
		return err
	}
	return op.storeVectors(ctx, vectors)
}

// storeVectors writes a file of vectors, if it has any, and empties it.
func (op *operation) storeVectors(ctx context.Context, vectors *dv.File) error {
	name, content := vectors.Name(), vectors.Bytes()
	if *vectors = (dv.File{}); content == nil {
		return nil
	}
	op.result.BytesWritten += int64(len(content))
	op.undo = append(op.undo, func() { _ = op.Env.Store.Delete(context.WithoutCancel(ctx), name) }) // a leftover only wastes space
	upload, err := op.Env.Store.Create(ctx, name)
	if err == nil {
		if _, err = upload.Write(content); err == nil {
			err = upload.Commit()
		} else {
			upload.Abort()
		}
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", name, err)
	}
	return nil
}

// rewrite writes what is left of some files, and closes the operation's writer.
func (op *operation) rewrite(ctx context.Context, files []int) error {
	var small, large []int
	for _, i := range files {
		if op.txn.Reads.Files[i].Size < largeFile {
			small = append(small, i)
		} else {
			large = append(large, i)
		}
	}
	const notable, farMore = 1000, 10
	if r := &op.result; !op.txn.Definition.MarksRows() && r.RowsCopied >= max(notable, farMore*op.removed.count()) {
		op.warn(fmt.Sprintf("changing %d of the table's rows takes a rewrite of %d others; with the property delta.enableDeletionVectors=true only the changes are written",
			op.removed.count(), r.RowsCopied))
	}
	err := drain(op.survivors(ctx, small, nil), func(p scan.Piece) error { return op.writer.Write(p.Batch) })
	if err == nil {
		err = op.closeWriter(op.writer)
	}
	if err != nil || large == nil {
		return err
	}
	return op.rewriteLarge(ctx, large)
}

func (op *operation) rewriteLarge(ctx context.Context, files []int) error {
	w, err := op.newWriter(ctx)
	if err != nil {
		return err
	}
	partitions := map[int]int{}
	for _, i := range files {
		if partitions[i], err = w.PartitionOf(op.txn.Reads.Files[i]); err != nil {
			return err
		}
	}
	slices.SortStableFunc(files, func(a, b int) int { return partitions[a] - partitions[b] })
	err = drain(op.survivors(ctx, files, w.Layout()), func(p scan.Piece) error { return w.Keep(partitions[files[p.File]], p.Batch, p.Copied) })
	if err != nil {
		return err
	}
	return op.closeWriter(w)
}

func (op *operation) survivors(ctx context.Context, files []int, copyTo *parquetio.Layout) iter.Seq2[scan.Piece, error] {
	r := scan.Request{Columns: op.scanner.Table.Schema.All(), Except: pick(op.removed, files), CopyTo: copyTo}
	if files != nil { // an append has read none
		r.Files = pick(op.txn.Reads.Files, files)
	}
	return scan.Each(ctx, op.scanner, r, func(p scan.Piece) (scan.Piece, error) { return p, nil })
}
