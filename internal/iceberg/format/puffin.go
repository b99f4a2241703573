package format

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

const (
	puffinMagic = "PFA1"
	// rowPositionID is the id of the column _pos.
	rowPositionID = 2147483645
)

// EncodeVector returns a Puffin file of one deletion vector, which is serialized as in Delta, and its entry without a path.
// Several could share one, but some readers apply all that a file has, even those that have been replaced.
func EncodeVector(vector []byte, rows int64, dataFile string) (File, []byte) {
	data := append(binary.BigEndian.AppendUint32([]byte(puffinMagic), uint32(len(vector))), vector...)
	data = binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(vector))
	offset, length := int64(len(puffinMagic)), int64(len(data)-len(puffinMagic))
	footer := Text(object{"blobs": []object{{
		"type": "deletion-vector-v1", "fields": []int{rowPositionID}, "snapshot-id": -1, "sequence-number": -1, "offset": offset, "length": length,
		"properties": object{"referenced-data-file": dataFile, "cardinality": fmt.Sprint(rows)},
	}}})
	data = binary.LittleEndian.AppendUint32(append(data, puffinMagic+footer...), uint32(len(footer)))
	data = append(data, "\x00\x00\x00\x00"+puffinMagic...) // no flags
	return File{Content: Deletes, Format: Puffin, Rows: rows, Size: int64(len(data)), DataFile: &dataFile, Offset: &offset, Length: &length}, data
}

// VectorIn returns the serialized vector of an entry, given its file.
func VectorIn(data []byte, f *File) ([]byte, error) {
	const word = 4
	if f.Offset == nil || f.Length == nil || *f.Offset < 0 || *f.Length < 2*word || *f.Length > int64(len(data))-*f.Offset {
		return nil, errors.New("it has no vector where its manifest says")
	}
	blob := data[*f.Offset:][:*f.Length]
	vector := blob[word : len(blob)-word]
	if int(binary.BigEndian.Uint32(blob)) != len(vector) || binary.BigEndian.Uint32(blob[len(blob)-word:]) != crc32.ChecksumIEEE(vector) {
		return nil, errors.New("its vector fails its checksum")
	}
	return vector, nil
}
