package tarn_test

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/storage"
)

// The manual quotes these examples, line by line.

func inEmptyFolder() (leave func()) {
	before, err := os.Getwd()
	check(err)
	dir, err := os.MkdirTemp("", "example")
	check(err)
	check(os.Chdir(dir))
	return func() {
		check(os.Chdir(before))
		check(os.RemoveAll(dir))
	}
}

func ExampleWrite() {
	defer inEmptyFolder()()
	ctx, region, sales := context.Background(), "north", []Sale{{1, "north", "10.00"}, {2, "south", "20.50"}}
	result, err := tarn.Write(ctx, "lake/sales", tarn.FromStructs(sales), &tarn.WriteOptions{Mode: tarn.Append})
	check(err)
	fmt.Println(result.RowsInserted, "rows")

	table, err := tarn.Open(ctx, "lake/sales", nil)
	check(err)
	snapshot, err := table.Latest(ctx)
	check(err)
	for sale, err := range tarn.Rows[Sale](ctx, snapshot, &tarn.ScanOptions{Where: "region = ?", Args: []any{region}}) {
		check(err)
		fmt.Println(sale)
	}
	// Output:
	// 2 rows
	// {1 north 10.00}
}

func ExampleTable_Upsert() {
	ctx, region := context.Background(), "south"
	table, updates := exampleTable(ctx), tarn.FromStructs([]Sale{{3, "south", "8.00"}, {4, "south", "1.00"}})
	var result *tarn.Result
	var err error
	result, err = table.Upsert(ctx, updates, []string{"id"}, nil)
	check(err)
	fmt.Println(result.RowsUpdated, "updated and", result.RowsInserted, "inserted")

	snapshot, err := table.AtVersion(ctx, 0)
	check(err)
	batches, err := snapshot.Scan(ctx, &tarn.ScanOptions{Where: "region = ?", Args: []any{region}})
	check(err)
	defer batches.Release()
	for batches.Next() {
		fmt.Println(batches.RecordBatch().NumRows(), "row in the south before")
	}
	check(batches.Err())
	for sale, err := range tarn.Rows[Sale](ctx, snapshot, nil) {
		if check(err); sale.ID == 3 {
			fmt.Println(sale)
		}
	}
	// Output:
	// 1 updated and 1 inserted
	// 1 row in the south before
	// {3 south 7.25}
}

func ExampleFromStructs() {
	type Sale struct {
		ID     int64     `tarn:"id"`
		Day    time.Time `tarn:"day,date"`
		Amount string    `tarn:"amount,decimal(12,2)"`
		Note   *string   `tarn:"note"`
	}
	for _, field := range tarn.FromStructs([]Sale{}).Schema().Fields() {
		fmt.Println(field.Name, field.Type)
	}
	// Output:
	// id int64
	// day date32
	// amount decimal(12, 2)
	// note utf8
}

func ExampleSnapshot_TxnVersion() {
	ctx, orders, lastOffset := context.Background(), []Sale{{4, "west", "3.00"}}, int64(41)
	table := exampleTable(ctx)
	writer, err := table.NewWriter(ctx, nil)
	check(err)
	err = writer.Write(ctx, tarn.FromStructs(orders), tarn.Txn{App: "orders", Version: lastOffset})
	check(err)
	check(writer.Close(ctx))

	snapshot, err := table.Latest(ctx)
	check(err)
	offset, resumed := snapshot.TxnVersion("orders")
	fmt.Println(offset, resumed)
	// Output: 41 true
}

func createdTable(ctx context.Context, schema string, options *tarn.CreateOptions) *tarn.Table {
	table, err := tarn.NewTable("example", &tarn.Options{Store: storage.Memory()})
	check(err)
	_, err = table.Create(ctx, schema, options)
	check(err)
	return table
}

func ExampleTable_Merge() {
	type account struct {
		ID, Seq, Total, Amount int64
		Op, Day                string
	}
	ctx := context.Background()
	table := createdTable(ctx, "", &tarn.CreateOptions{Rows: tarn.FromStructs([]account{{ID: 1}, {ID: 2}, {ID: 3, Day: "2019-01-01"}})})
	changes := tarn.FromStructs([]account{{ID: 1, Op: "D"}, {ID: 2, Seq: 1, Amount: 5}, {ID: 4}})
	result, err := table.Merge(changes, "t.id = s.id").
		WhenMatchedDelete("s.op = ?", "D").
		WhenMatchedUpdate("s.seq > t.seq", []tarn.Assignment{tarn.Set("total", "t.total + s.amount")}).
		WhenNotMatchedInsertAll("s.op <> 'D'").
		WhenNotMatchedBySourceDelete("t.day < '2020-01-01'").
		With(&tarn.MergeOptions{MergeSchema: true}).
		Run(ctx)
	check(err)
	fmt.Println(result.RowsDeleted, "deleted,", result.RowsUpdated, "updated and", result.RowsInserted, "inserted")
	// Output: 2 deleted, 1 updated and 1 inserted
}

func ExampleTable_Alter() {
	ctx := context.Background()
	table := createdTable(ctx, "amount INT, address STRUCT<zip: STRING>", nil)
	result, err := table.Alter(ctx,
		tarn.SetProperty("delta.columnMapping.mode", "name"),
		tarn.RenameColumn("address.zip", "postcode"),
		tarn.AddColumn("note", "STRING COMMENT 'free text'"),
		tarn.AddConstraint("positive", "amount > 0"))
	check(err)
	snapshot, err := table.AtVersion(ctx, result.Version)
	check(err)
	for _, column := range snapshot.Columns() {
		fmt.Println(column.Name, column.Type)
	}
	// Output:
	// amount INT
	// address STRUCT<postcode: STRING>
	// note STRING
}
