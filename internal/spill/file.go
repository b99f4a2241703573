// Package spill regroups more rows than fit in memory, by way of a temporary file.
package spill

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/klauspost/compress/s2"

	"github.com/tarn/tarn/internal/columnar"
)

// file stores batches. It has no name where the system allows, so not even a killed process leaves it behind.
type file struct {
	handle   *os.File
	size     atomic.Int64
	unlinked bool
}

// extent is where a batch is in the file.
type extent struct {
	offset, length int64
	compressed     bool
}

// compressFrom is the size beyond which a file is unlikely to stay in the system's cache, so that its bytes cost more than compressing them.
var compressFrom int64 = 1 << 30

func createFile(dir string) (*file, error) {
	handle, err := os.CreateTemp(dir, "tarn-spill-")
	if err != nil {
		return nil, fmt.Errorf("spilling rows to disk: %w", err)
	}
	return &file{handle: handle, unlinked: os.Remove(handle.Name()) == nil}, nil
}

// append is safe for concurrent use, as is read.
func (f *file) append(schema *arrow.Schema, b columnar.Batch) (at extent, err error) {
	var lease columnar.Lease
	defer func() { lease.Recycle() }()
	encoded := bytes.NewBuffer(columnar.Borrow[byte](&lease, int(b.Footprint())))
	w := ipc.NewWriter(encoded, ipc.WithSchema(schema))
	err = errors.Join(w.Write(b.Record(schema)), w.Close())
	data := encoded.Bytes()
	if room := s2.MaxEncodedLen(len(data)); room > 0 && f.size.Load() >= compressFrom {
		data, at.compressed = s2.Encode(columnar.Borrow[byte](&lease, room)[:room], data), true
	}
	if at.length = int64(len(data)); err == nil {
		at.offset = f.size.Add(at.length) - at.length
		_, err = f.handle.WriteAt(data, at.offset)
	}
	if err != nil {
		return at, fmt.Errorf("spilling rows to %s: %w", f.handle.Name(), err)
	}
	return at, nil
}

func (f *file) read(at extent) (columnar.Batch, error) {
	var lease columnar.Lease
	defer func() { lease.Recycle() }() // Arrow's reader copies what it keeps
	var r *ipc.Reader
	encoded, err := f.open(at, &lease)
	if err == nil {
		r, err = ipc.NewReader(encoded)
	}
	if err == nil && !r.Next() {
		err = errors.Join(io.ErrUnexpectedEOF, r.Err())
	}
	if err != nil {
		return columnar.Batch{}, fmt.Errorf("reading spilled rows back from %s: %w", f.handle.Name(), err)
	}
	// The reader is never released, so its batch stays whole for as long as it is used.
	return columnar.Batch{Rows: int(r.RecordBatch().NumRows()), Columns: r.RecordBatch().Columns()}, nil
}

func (f *file) open(at extent, lease *columnar.Lease) (io.Reader, error) {
	if !at.compressed {
		return bufio.NewReader(io.NewSectionReader(f.handle, at.offset, at.length)), nil
	}
	stored := columnar.Borrow[byte](lease, int(at.length))[:at.length]
	if _, err := f.handle.ReadAt(stored, at.offset); err != nil {
		return nil, err
	}
	size, err := s2.DecodedLen(stored)
	if err != nil {
		return nil, err
	}
	data, err := s2.Decode(columnar.Borrow[byte](lease, size)[:size], stored)
	return bytes.NewReader(data), err
}

func (f *file) close() {
	// The content is no longer wanted, so there is nothing to lose here.
	if _ = f.handle.Close(); !f.unlinked {
		_ = os.Remove(f.handle.Name())
	}
}
