// A program in a module of its own, which uses the library as the manual says to.
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/tarn/tarn"
)

type Sale struct {
	ID     int64
	Region string
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	must(tarn.Write(ctx, "sales", tarn.FromStructs([]Sale{{1, "north"}, {2, "south"}}), nil))
	table := must(tarn.Open(ctx, "sales", nil))
	must(table.Upsert(ctx, tarn.FromStructs([]Sale{{2, "west"}, {3, "east"}}), []string{"ID"}, nil))
	snapshot := must(table.Latest(ctx))
	var sales []Sale
	for sale, err := range tarn.Rows[Sale](ctx, snapshot, nil) {
		sales = append(sales, must(sale, err))
	}
	slices.SortFunc(sales, func(a, b Sale) int { return cmp.Compare(a.ID, b.ID) })
	fmt.Printf("version %d: %v\n", snapshot.Version(), sales)
}
