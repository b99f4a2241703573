package tarn_test

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/google/uuid"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
)

// vector stores a deletion vector in a file of its own, and returns its descriptor with an absolute path.
func (f *fixture) vector(rows ...uint64) object {
	data := append(binary.LittleEndian.AppendUint32(nil, 1681511377), Must(roaring64.BitmapOf(rows...).ToBytes())...)
	framed := binary.BigEndian.AppendUint32(append(binary.BigEndian.AppendUint32([]byte{1}, uint32(len(data))), data...), crc32.ChecksumIEEE(data))
	path := filepath.Join(f.dir, "deletion_vector_"+uuid.NewString()+".bin")
	Check(os.WriteFile(path, framed, 0o666))
	return object{"storageType": "p", "pathOrInlineDv": "file:" + strings.ReplaceAll(path, " ", "%20"), "offset": 1, "sizeInBytes": len(data), "cardinality": len(rows)}
}

// mark commits a file again with other deleted rows, and returns its new add. The add comes first, as some writers have it.
func (f *fixture) mark(add object, rows ...uint64) object {
	marked := maps.Clone(add)
	if delete(marked, "deletionVector"); len(rows) > 0 {
		marked["deletionVector"] = f.vector(rows...)
	}
	remove := object{"path": add["path"], "deletionVector": add["deletionVector"], "dataChange": true, "deletionTimestamp": time.Now().UnixMilli()}
	f.commit(f.latest().Version()+1, object{"add": marked}, object{"remove": remove})
	return marked
}

func sequence(n int) array.RecordReader {
	values := make([]int64, n)
	for i := range values {
		values[i] = int64(i)
	}
	return ids(values...)
}

func TestDeletedRowsStayDeletedAcrossCheckpointsAndWithThePropertyOff(t *testing.T) {
	f := created(t, "id BIGINT", "", "delta.enableDeletionVectors=true", "delta.checkpointInterval=4")
	f.write(sequence(5), appending)
	f.mark(f.mark(f.actions(1, "add")[0], 1), 1, 3)
	f.wantVersion(2, "0", "2", "3", "4")
	f.alter(tarn.SetProperty("delta.enableDeletionVectors", "false"))
	f.cleanUp(4)
	f.wantRows("0", "2", "4")
	Equal(t, f.describe().Rows, 3)
	file := Must(f.latest().Files(f.ctx))[0]
	Equal(t, []int64{file.Rows, file.DeletedRows}, []int64{3, 2})

	// A deleted row reaches no expression.
	f.wantWhere("10 / (id - 1) > 0", "2", "4")
	Equal(t, f.write(ids(9), overwriting).RowsDeleted, 3)
	Equal(t, f.actions(5, "remove")[0]["deletionVector"].(object)["cardinality"], any(2.0))
	f.wantRows("9")
}

func TestVectorsCountRowsFromTheStartOfTheFile(t *testing.T) {
	const size = 1<<20 + 200_000 // two row groups
	f := created(t, "id BIGINT", "", "delta.enableDeletionVectors=true")
	f.write(sequence(size), appending)
	f.mark(f.actions(1, "add")[0], 0, 70_000, size-150_000, size-2)
	if e := f.explain(fmt.Sprint("id >= ", size-3)); e.RowGroupsSkipped == 0 {
		t.Fatalf("no row group is skipped: %+v", e)
	}
	f.wantWhere(fmt.Sprint("id >= ", size-3), fmt.Sprint(size-3), fmt.Sprint(size-1))
	f.wantWhere("id BETWEEN 69999 AND 70001", "69999", "70001")

	// A rewrite must not bring them back, not even in a row group that it could otherwise copy.
	f.deleteWhere("id = 5")
	Equal(t, f.describe().Rows, size-5)
	Equal(t, f.upsert(ids(size-2, size-1), "id").RowsInserted, 1)
}

func TestAMissingOrDamagedVectorIsNamed(t *testing.T) {
	f := created(t, "id BIGINT", "", "delta.enableDeletionVectors=true")
	f.write(sequence(3), appending)
	f.mark(f.actions(1, "add")[0], 1)
	path := Must(filepath.Glob(filepath.Join(f.dir, "*.bin")))[0]
	data := Must(os.ReadFile(path))
	data[len(data)-5] ^= 1
	Check(os.WriteFile(path, data, 0o666))
	_, err := f.read("")
	WantError(t, err, tarn.ErrCorrupt, filepath.Base(path), "checksum")
	Check(os.Remove(path))
	_, err = f.read("")
	WantError(t, err, tarn.ErrCorrupt, filepath.Base(path), "missing")
}
