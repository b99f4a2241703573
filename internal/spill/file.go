// Package spill regroups more rows than fit in memory, by way of a temporary file.
package spill

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/tarn/tarn/internal/columnar"
)

// file stores batches. It has no name where the system allows, so not even a killed process leaves it behind.
type file struct {
	handle   *os.File
	out      *bufio.Writer
	size     int64
	unlinked bool
}

// extent is where a batch is in the file.
type extent struct{ offset, length int64 }

func createFile(dir string) (*file, error) {
	handle, err := os.CreateTemp(dir, "tarn-spill-")
	if err != nil {
		return nil, fmt.Errorf("spilling rows to disk: %w", err)
	}
	return &file{handle: handle, out: bufio.NewWriterSize(handle, 256<<10), unlinked: os.Remove(handle.Name()) == nil}, nil
}

func (f *file) Write(data []byte) (int, error) {
	f.size += int64(len(data))
	return f.out.Write(data)
}

func (f *file) append(schema *arrow.Schema, b columnar.Batch) (extent, error) {
	start := f.size
	w := ipc.NewWriter(f, ipc.WithSchema(schema))
	err := w.Write(b.Record(schema))
	if err = errors.Join(err, w.Close(), f.out.Flush()); err != nil {
		return extent{}, fmt.Errorf("spilling rows to %s: %w", f.handle.Name(), err)
	}
	return extent{start, f.size - start}, nil
}

func (f *file) read(at extent) (columnar.Batch, error) {
	r, err := ipc.NewReader(bufio.NewReader(io.NewSectionReader(f.handle, at.offset, at.length)))
	if err == nil && !r.Next() {
		err = errors.Join(io.ErrUnexpectedEOF, r.Err())
	}
	if err != nil {
		return columnar.Batch{}, fmt.Errorf("reading spilled rows back from %s: %w", f.handle.Name(), err)
	}
	// The reader is never released, so its batch stays whole for as long as it is used.
	return columnar.Batch{Rows: int(r.RecordBatch().NumRows()), Columns: r.RecordBatch().Columns()}, nil
}

func (f *file) close() {
	// The content is no longer wanted, so there is nothing to lose here.
	if _ = f.handle.Close(); !f.unlinked {
		_ = os.Remove(f.handle.Name())
	}
}
