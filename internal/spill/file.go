// Package spill regroups more rows than fit in memory, by way of a temporary file.
package spill

import (
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"sync/atomic"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/types"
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
	checksum       uint32
}

func createFile(dir string) (*file, error) {
	handle, err := os.CreateTemp(dir, "tarn-spill-")
	if err != nil {
		return nil, fmt.Errorf("spilling rows to disk: %w", err)
	}
	return &file{handle: handle, unlinked: os.Remove(handle.Name()) == nil}, nil
}

// append is safe for concurrent use, as is read.
func (f *file) append(schema *types.Type, b columnar.Batch) (extent, error) {
	var lease columnar.Lease
	data := columnar.Pack(columnar.Borrow[byte](&lease, int(b.Footprint())), schema, b)
	defer lease.Recycle()
	at := extent{f.size.Add(int64(len(data))) - int64(len(data)), int64(len(data)), crc32.ChecksumIEEE(data)}
	if _, err := f.handle.WriteAt(data, at.offset); err != nil {
		return at, fmt.Errorf("spilling rows to %s: %w", f.handle.Name(), err)
	}
	return at, nil
}

func (f *file) read(schema *types.Type, at extent) (columnar.Batch, error) {
	var lease columnar.Lease
	data := columnar.Borrow[byte](&lease, int(at.length))[:at.length]
	defer lease.Recycle()
	_, err := f.handle.ReadAt(data, at.offset)
	if err == nil && crc32.ChecksumIEEE(data) != at.checksum {
		err = errors.New("they are not what was written")
	}
	if err != nil {
		return columnar.Batch{}, fmt.Errorf("reading spilled rows back from %s: %w", f.handle.Name(), err)
	}
	return columnar.Unpack(schema, data), nil
}

func (f *file) close() {
	// The content is no longer wanted, so there is nothing to lose here.
	if _ = f.handle.Close(); !f.unlinked {
		_ = os.Remove(f.handle.Name())
	}
}
