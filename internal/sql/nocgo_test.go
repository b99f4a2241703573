//go:build !cgo

package sql_test

import (
	"strings"
	"testing"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/sql"
	. "github.com/tarn/tarn/internal/testkit"
)

func TestWithoutCgoOnlyQueriesAreRefused(t *testing.T) {
	const script = `CREATE TABLE t (id INT) LOCATION '$'; INSERT INTO t VALUES (1), (2); UPDATE t SET id = 3 WHERE id = 2;
		MERGE INTO t USING (VALUES (3)) s ON id = col1 WHEN MATCHED THEN DELETE; DESCRIBE t; SELECT id FROM t`
	dir, session := t.TempDir(), sql.NewSession(tarn.Options{})
	defer session.Close()
	var last error
	for _, last = range session.Run(t.Context(), strings.Replace(script, "$", dir, 1), sql.Params{}) {
	}
	WantError(t, last, tarn.ErrUnsupported, "statement 6", "cgo")
	snapshot := Must(Must(tarn.Open(t.Context(), dir, nil)).Latest(t.Context()))
	SameLines(t, Must(ReadLines(Must(snapshot.Scan(t.Context(), nil)))), []string{"1"})
}
