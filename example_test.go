package tarn_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/storage"
)

type Sale struct {
	ID     int64  `tarn:"id"`
	Region string `tarn:"region"`
	Amount string `tarn:"amount,decimal(10,2)"`
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// exampleTable returns a table of three sales that lives in memory.
func exampleTable(ctx context.Context) *tarn.Table {
	table, err := tarn.NewTable("sales", &tarn.Options{Store: storage.Memory()})
	check(err)
	sales := []Sale{{1, "north", "10.00"}, {2, "north", "20.50"}, {3, "south", "7.25"}}
	_, err = table.Write(ctx, tarn.FromStructs(sales), &tarn.WriteOptions{PartitionBy: []string{"region"}})
	check(err)
	return table
}

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "sales")
	check(err)
	defer os.RemoveAll(dir)

	_, err = tarn.Write(ctx, dir, tarn.FromStructs([]Sale{{1, "north", "10.00"}, {2, "south", "20.50"}}), nil)
	check(err)
	result, err := tarn.Upsert(ctx, dir, tarn.FromStructs([]Sale{{2, "south", "25.00"}, {3, "south", "7.25"}}), []string{"id"}, nil)
	check(err)
	fmt.Printf("version %d: %d updated, %d inserted\n", result.Version, result.RowsUpdated, result.RowsInserted)

	table, err := tarn.Open(ctx, dir, nil)
	check(err)
	for version := range result.Version + 1 {
		snapshot, err := table.AtVersion(ctx, version)
		check(err)
		for sale, err := range tarn.Rows[Sale](ctx, snapshot, &tarn.ScanOptions{Where: "region = ?", Args: []any{"south"}}) {
			check(err)
			fmt.Println(version, sale)
		}
	}
	// Output:
	// version 1: 1 updated, 1 inserted
	// 0 {2 south 20.50}
	// 1 {2 south 25.00}
	// 1 {3 south 7.25}
}

func ExampleTable_Write_arrow() {
	ctx := context.Background()
	table := exampleTable(ctx)

	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "channel", Type: arrow.BinaryTypes.String}}, nil)
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	defer builder.Release()
	builder.Field(0).(*array.Int64Builder).Append(4)
	builder.Field(1).(*array.StringBuilder).Append("web")
	batch := builder.NewRecordBatch()
	defer batch.Release()
	write := func(options *tarn.WriteOptions) error {
		rows, err := array.NewRecordReader(schema, []arrow.RecordBatch{batch})
		check(err)
		defer rows.Release()
		_, err = table.Write(ctx, rows, options)
		return err
	}

	fmt.Println(errors.Is(write(&tarn.WriteOptions{Mode: tarn.Append}), tarn.ErrSchema))
	fmt.Println(write(&tarn.WriteOptions{Mode: tarn.Append, MergeSchema: true}))
	// Output:
	// true
	// <nil>
}

func ExampleTable_Write_idempotent() {
	ctx := context.Background()
	table := exampleTable(ctx)
	options := &tarn.WriteOptions{Mode: tarn.Append, Txn: &tarn.Txn{App: "nightly", Version: 42}}
	for range 2 {
		result, err := table.Write(ctx, tarn.FromStructs([]Sale{{4, "east", "1.00"}}), options)
		check(err)
		fmt.Println(result.Version, result.Committed)
	}
	// Output:
	// 1 true
	// 1 false
}

func ExampleSnapshot_Scan() {
	ctx := context.Background()
	snapshot, err := exampleTable(ctx).Latest(ctx)
	check(err)
	options := &tarn.ScanOptions{Columns: []string{"id"}, Where: "region = 'north' AND amount > 5"}

	batches, err := snapshot.Scan(ctx, options)
	check(err)
	defer batches.Release()
	for batches.Next() {
		fmt.Println(batches.RecordBatch().Column(0))
	}
	check(batches.Err())

	plan, err := snapshot.Explain(ctx, options)
	check(err)
	fmt.Printf("%d of %d files skipped\n", plan.FilesSkippedByPartition, plan.Files)
	// Output:
	// [1 2]
	// 1 of 2 files skipped
}

func ExampleTable_NewWriter() {
	ctx := context.Background()
	table := exampleTable(ctx)
	writer, err := table.NewWriter(ctx, &tarn.WriterOptions{MaxDelay: time.Minute})
	check(err)

	for offset := range int64(100) {
		sale := Sale{ID: 100 + offset, Region: "web", Amount: "1.00"}
		check(writer.Write(ctx, tarn.FromStructs([]Sale{sale}), tarn.Txn{App: "orders", Version: offset}))
	}
	check(writer.Flush(ctx))
	check(writer.Close(ctx))

	// After a restart, a service resumes behind this offset.
	snapshot, err := table.Latest(ctx)
	check(err)
	offset, _ := snapshot.TxnVersion("orders")
	fmt.Println("version", snapshot.Version(), "offset", offset)
	// Output: version 1 offset 99
}
