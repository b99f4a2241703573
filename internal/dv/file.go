package dv

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/protocol"
)

// fileVersion is the first byte of a file of vectors.
const fileVersion = 1

// File gathers vectors that are stored together. The zero File is ready.
type File struct {
	id   uuid.UUID
	data []byte
}

func fileName(id uuid.UUID) string { return "deletion_vector_" + id.String() + ".bin" }

// Add appends a vector, and returns what the log is to say of it.
func (f *File) Add(v *Vector) (*protocol.DeletionVector, error) {
	encoded, err := v.Encode()
	if f.data == nil {
		f.id, f.data = uuid.New(), []byte{fileVersion}
	}
	d := &protocol.DeletionVector{
		StorageType: relative, PathOrInlineDV: encodeZ85(f.id[:]), Offset: new(int32(len(f.data))), SizeInBytes: int32(len(encoded)), Cardinality: v.Count(),
	}
	f.data = append(binary.BigEndian.AppendUint32(f.data, uint32(len(encoded))), encoded...)
	f.data = binary.BigEndian.AppendUint32(f.data, crc32.ChecksumIEEE(encoded))
	return d, err
}

// Name is where the file must be stored, within its table.
func (f *File) Name() string { return fileName(f.id) }

// Bytes returns the content so far.
func (f *File) Bytes() []byte { return f.data }

// At returns the descriptor of a stored vector, with its file named by an absolute path.
func At(d *protocol.DeletionVector, path string) *protocol.DeletionVector {
	moved := *d
	moved.StorageType, moved.PathOrInlineDV = absolute, path
	return &moved
}
