package tarn_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/tarn/tarn/internal/testkit"
)

func TestARelativeVectorIsFoundUnderARootWithASpace(t *testing.T) {
	f := created(t, "id BIGINT", "", "delta.enableDeletionVectors=true")
	Equal(t, strings.Contains(f.dir, " "), true)
	f.write(sequence(3), appending)
	f.mark(f.actions(1, "add")[0], 1)
	Check(os.Mkdir(filepath.Join(f.dir, "ab"), 0o777))
	Check(os.Rename(Must(filepath.Glob(filepath.Join(f.dir, "*.bin")))[0], filepath.Join(f.dir, "ab", "deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin")))
	f.edit(2, "add", func(add object) {
		vector := add["deletionVector"].(object)
		vector["storageType"], vector["pathOrInlineDv"] = "u", "ab^-aqEH.-t@S}K{vb[*k^"
	})
	f.wantRows("0", "2")
}

func TestAChangeFileMayHaveAnAbsolutePath(t *testing.T) {
	f := created(t, "id BIGINT", "", feedOn)
	f.write(sequence(3), appending)
	f.deleteWhere("id = 1")
	moved := filepath.Join(t.TempDir(), "a b.parquet")
	f.edit(2, "cdc", func(cdc object) {
		Check(os.Rename(filepath.Join(f.dir, cdc["path"].(string)), moved))
		cdc["path"] = "file:" + strings.ReplaceAll(moved, " ", "%20")
	})
	Must(os.Stat(moved))
	f.wantChanges(2, "2|delete|1")
}
