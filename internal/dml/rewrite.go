package dml

import (
	"context"
	"slices"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/parquetio"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/scan"
)

// leastCopiedRows keeps small row groups from being copied for ever. Decoded, they merge with their neighbours.
const leastCopiedRows = 8192

// subset is some row groups of a list of files, as a scan of only their files sees them.
type subset struct {
	files    []*protocol.Add
	original []int // the position of each in the full list
	groups   map[scan.Place]bool
}

func subsetOf(files []*protocol.Add, places []scan.Place) subset {
	s := subset{groups: map[scan.Place]bool{}}
	for _, place := range places {
		s.groups[place], s.original = true, append(s.original, place.File)
	}
	slices.Sort(s.original)
	s.original = slices.Compact(s.original)
	for _, i := range s.original {
		s.files = append(s.files, files[i])
	}
	return s
}

// locate turns a place in the subset's scan into one in the full list, and reports whether it is among the groups.
func (s subset) locate(at scan.Place) (scan.Place, bool) {
	at.File = s.original[at.File]
	return at, s.groups[at]
}

// edit is what becomes of a piece's rows. The deleted ones are needed only for change files.
type edit struct{ kept, deleted columnar.Batch }

// rewrite replaces the files that hold a changed row group. Pieces of those
// groups pass through change, and the other groups are kept, as bytes where they can be.
func (op *operation) rewrite(ctx context.Context, files []*protocol.Add, changed []scan.Place, change func(scan.Piece) (edit, error)) error {
	touched := subsetOf(files, changed)
	op.txn.Removes = touched.files
	mayCopy := make([]bool, len(touched.files))
	for i, file := range touched.files {
		// A small file is not worth one of the writer's open files.
		if rows := file.Rows(); rows > leastCopiedRows {
			mayCopy[i] = op.writer.Reserve(file)
		}
	}
	request := scan.Request{Files: touched.files, Columns: op.scanner.Table.Schema.All()}
	request.Treat = func(at scan.Place, file *parquetio.File) scan.Treatment {
		if _, edited := touched.locate(at); !edited && mayCopy[at.File] && file.GroupRows(at.Group) >= leastCopiedRows && op.writer.CanCopy(file) {
			return scan.Copy
		}
		return scan.Decode
	}
	type outcome struct {
		scan.Piece
		edit
	}
	for o, err := range scan.Each(ctx, op.scanner, request, func(p scan.Piece) (_ outcome, err error) {
		var edited bool
		e := edit{kept: p.Batch}
		if p.Place, edited = touched.locate(p.Place); edited {
			e, err = change(p)
		}
		return outcome{p, e}, err
	}) {
		if err == nil && o.deleted.Rows > 0 {
			err = op.changes.Write(o.deleted, protocol.Deleted)
		}
		if err == nil && o.Copied != nil {
			err = op.writer.Copy(files[o.File], o.Copied)
		} else if err == nil {
			err = op.writer.Write(o.kept)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
