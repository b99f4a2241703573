//go:build cgo

package sqldriver_test

import (
	"context"
	"database/sql"
	"fmt"
	"testing"
	"time"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/sqldriver"
)

func open(t *testing.T) (*sql.DB, context.Context) {
	t.Chdir(t.TempDir())
	db := Must(sql.Open("tarn", ""))
	t.Cleanup(func() { Check(db.Close()) })
	return db, t.Context()
}

func TestValuesGoInAndComeBack(t *testing.T) {
	db, ctx := open(t)
	at := time.Date(2024, 7, 1, 12, 0, 0, 1000, time.UTC)
	Must(db.ExecContext(ctx, "CREATE TABLE delta.`t` (id INT, s STRING, b BINARY, at TIMESTAMP, amount DECIMAL(30,2), tags ARRAY<STRING>, ok BOOLEAN, f DOUBLE)"))
	insert := Must(db.PrepareContext(ctx, "INSERT INTO delta.`t` VALUES (?, ?, ?, ?, ?, ?, ?, :f)"))
	defer insert.Close()
	for id, s := range []sql.NullString{{String: "it's ?", Valid: true}, {}} {
		result := Must(insert.ExecContext(ctx, id, s, []byte{0, 255}, at, "1234567890123456789012.34", []string{"a"}, true, sql.Named("f", 0.1)))
		Equal(t, Must(result.RowsAffected()), 1)
	}
	rows := Must(db.QueryContext(ctx, "CREATE TEMP VIEW v AS TABLE delta.`t`; SELECT * FROM v WHERE at = ? ORDER BY id", at))
	defer rows.Close()
	amount := Must(rows.ColumnTypes())[4]
	precision, scale, _ := amount.DecimalSize()
	Equal(t, fmt.Sprint(amount.Name(), " ", amount.DatabaseTypeName(), precision, scale), "amount DECIMAL30 2")
	for id, s := range []any{"it's ?", nil} {
		got := make([]any, 8)
		Equal(t, rows.Next(), true)
		Check(rows.Scan(&got[0], &got[1], &got[2], &got[3], &got[4], &got[5], &got[6], &got[7]))
		Equal(t, got, []any{int64(id), s, []byte{0, 255}, at, "1234567890123456789012.34", `["a"]`, true, 0.1})
	}
	Equal(t, rows.Next(), false)
	Check(rows.Err())
}

func TestErrorsKeepTheirClassAndNoneIsLostAmongTheRows(t *testing.T) {
	db, ctx := open(t)
	var n int64
	WantError(t, db.QueryRowContext(ctx, "TABLE delta.`none`").Scan(&n), tarn.ErrNotFound)
	WantError(t, db.QueryRowContext(ctx, "SELECT ?", 1, 2).Scan(&n), tarn.ErrInvalid, "2 arguments")
	_, err := db.BeginTx(ctx, nil)
	WantError(t, err, tarn.ErrUnsupported)
	rows := Must(db.QueryContext(ctx, "SELECT 1 / (id - 3000000) FROM range(4000000)"))
	defer rows.Close()
	for rows.Next() {
		n++
	}
	WantError(t, rows.Err(), tarn.ErrInvalid, "division by zero")
	Equal(t, n > 0, true)
	// Closing the rows stops a query that would not end.
	Check(db.QueryRowContext(ctx, "SELECT id + 7 FROM range(1e15)").Scan(&n))
	Equal(t, n, 7)
}

func TestAConnectorTakesOptions(t *testing.T) {
	db := sql.OpenDB(sqldriver.NewConnector(&tarn.Options{TimeZone: time.FixedZone("", 3600)}))
	defer db.Close()
	var at time.Time
	Check(db.QueryRowContext(t.Context(), "SELECT TIMESTAMP '1970-01-01 01:00:00'").Scan(&at))
	Equal(t, at.Unix(), 0)
}
