package tarn_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/storage"
)

type sievedRow struct {
	ID, Key, Part int64
	Text          *string
	List          []int64
}

func sievedRows(count int64) (rows []sievedRow) {
	for id := range count {
		row := sievedRow{ID: id, Key: id * 7919 % 100_003, Part: id * 2 / count, List: slices.Repeat([]int64{id}, 1+int(id%2))}
		if id%5 > 0 {
			row.Text = new(fmt.Sprint("text ", id*id))
		}
		rows = append(rows, row)
	}
	return rows
}

func TestAScanThatFewRowsMatchGivesThemWholeAndInOrder(t *testing.T) {
	Bulky(t)
	all, table := sievedRows(160_000), Must(tarn.NewTable("t", &tarn.Options{Store: storage.Memory()}))
	Must(table.Write(t.Context(), tarn.FromStructs(all), &tarn.WriteOptions{PartitionBy: []string{"Part"}, Properties: properties("delta.enableDeletionVectors=true")}))
	Must(table.Delete(t.Context(), "Part = 1 AND ID % 3 = 0", nil))
	all = slices.DeleteFunc(all, func(r sievedRow) bool { return r.Part == 1 && r.ID%3 == 0 })
	snapshot := Must(table.Latest(t.Context()))
	if Must(snapshot.Files(t.Context()))[0].Partition["Part"] == "1" {
		all = slices.Concat(all[80_000:], all[:80_000])
	}
	for where, matches := range map[string]func(sievedRow) bool{
		"Key % 100000 = 777":                   func(r sievedRow) bool { return r.Key%100_000 == 777 },
		"Key % 40 = Part":                      func(r sievedRow) bool { return r.Key%40 == r.Part },
		"Key % 999 = 0 OR ID % 80000 > 70000":  func(r sievedRow) bool { return r.Key%999 == 0 || r.ID%80_000 > 70_000 },
		"Text LIKE '%4444%' AND List[0] > 100": func(r sievedRow) bool { return r.Text != nil && strings.Contains(*r.Text, "4444") && r.ID > 100 },
		"Key % 2 = 0":                          func(r sievedRow) bool { return r.Key%2 == 0 },
		"Key % 2 = 2":                          func(sievedRow) bool { return false },
	} {
		want := slices.DeleteFunc(slices.Clone(all), func(r sievedRow) bool { return !matches(r) })
		SameLines(t, Must(scanLines(t.Context(), snapshot, &tarn.ScanOptions{Where: where})), Must(ReadLines(tarn.FromStructs(want))))
	}
	_, err := scanLines(t.Context(), snapshot, &tarn.ScanOptions{Where: "1 / (ID - 70000) > 1"})
	WantError(t, err, tarn.ErrInvalid, "zero")
}

type meteredStore struct {
	storage.Store
	read *atomic.Int64
}

type meteredObject struct {
	storage.Object
	read *atomic.Int64
}

func (s meteredStore) Open(ctx context.Context, name string, size int64) (storage.Object, error) {
	object, err := s.Store.Open(ctx, name, size)
	return meteredObject{object, s.read}, err
}

func (o meteredObject) ReadAt(p []byte, offset int64) (int, error) {
	o.read.Add(int64(len(p)))
	return o.Object.ReadAt(p, offset)
}

func TestOtherColumnsAreNotReadWhereNoRowMatches(t *testing.T) {
	store := meteredStore{storage.Memory(), new(atomic.Int64)}
	table := Must(tarn.NewTable("t", &tarn.Options{Store: store}))
	size := Must(table.Write(t.Context(), tarn.FromStructs(sievedRows(60_000)), nil)).BytesWritten
	snapshot := Must(table.Latest(t.Context()))
	store.read.Store(0)
	Equal(t, len(Must(scanLines(t.Context(), snapshot, &tarn.ScanOptions{Where: "Key % 2 = 2"}))), 0)
	Equal(t, store.read.Load() < size/2, true)
}
