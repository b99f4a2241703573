//go:build cgo

package sqldriver_test

import (
	"context"
	"database/sql"
	"fmt"
	"os"

	. "github.com/tarn/tarn/internal/testkit"
	_ "github.com/tarn/tarn/sqldriver"
)

func Example() {
	ctx, region, dir := context.Background(), "south", Must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(dir)
	defer os.Chdir(Must(os.Getwd())) //nolint:errcheck // it is where the test began
	Check(os.Chdir(dir))

	db, err := sql.Open("tarn", "")
	Check(err)
	defer db.Close()
	Must(db.ExecContext(ctx, "CREATE TABLE delta.`lake/sales` AS SELECT * FROM VALUES (1, 'north'), (2, 'south') AS v(id, region)"))
	rows, err := db.QueryContext(ctx, "SELECT id FROM delta.`lake/sales` WHERE region = ?", region)
	Check(err)
	for rows.Next() {
		var id int64
		Check(rows.Scan(&id))
		fmt.Println(id)
	}
	Check(rows.Err())
	// Output: 2
}
