package tarn_test

import (
	"context"
	"database/sql"
	"math"
	"net/netip"
	"runtime"
	"testing"
	"time"

	"github.com/tarn/tarn"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/types"
)

func collect[T any](f *fixture, options *tarn.ScanOptions) (all []T, err error) {
	for row, err := range tarn.Rows[T](f.ctx, f.latest(), options) {
		if err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, nil
}

func TestStructsComeBackAsTheyWere(t *testing.T) {
	type stamp struct {
		At time.Time `json:"at,omitempty"`
	}
	type item struct{ Count *uint16 }
	type everything struct {
		stamp
		Big     uint64
		Day     time.Time `tarn:"day,date"`
		Wall    time.Time `tarn:",timestamp_ntz"`
		Price   string    `tarn:"price,decimal(9, 2)"`
		Note    sql.NullString
		Address netip.Addr
		Raw     []byte
		Items   []*item
		Pair    [2]float32
		Lookup  map[int8][]bool
		Skipped int `tarn:"-"`
		hidden  int
	}
	at := time.Date(1, 2, 3, 4, 5, 6, 7000, time.UTC)
	want := []everything{
		{stamp{at}, math.MaxUint64, at.Truncate(24 * time.Hour), at, "-0.50", sql.NullString{Valid: true}, netip.MustParseAddr("127.0.0.1"),
			[]byte{}, []*item{{new(uint16(65535))}, nil, {}}, [2]float32{1, 2}, map[int8][]bool{1: {true}, 2: nil}, 0, 0},
		{Price: "0.00", Items: []*item{}},
	}
	f := newFixture(t)
	f.write(tarn.FromStructs([]*everything{&want[0], &want[1]}), nil)
	Equal(t, Must(collect[everything](f, nil)), want)
	Equal(t, Must(types.FromArrowSchema(f.latest().Schema())).String(),
		"STRUCT<at: TIMESTAMP, Big: DECIMAL(20,0), day: DATE, Wall: TIMESTAMP_NTZ, price: DECIMAL(9,2), Note: STRING, Address: STRING, "+
			"Raw: BINARY, Items: ARRAY<STRUCT<Count: INT>>, Pair: ARRAY<FLOAT>, Lookup: MAP<TINYINT, ARRAY<BOOLEAN>>>")
	Equal(t, Must(collect[*everything](f, &tarn.ScanOptions{Columns: []string{"big"}, Limit: 1})), []*everything{{Big: math.MaxUint64}})
}

func TestAnEmbeddedTimeDoesNotHideItsNeighbours(t *testing.T) {
	type reading struct {
		time.Time
		Source string
	}
	f := newFixture(t)
	f.write(tarn.FromStructs([]struct{ R reading }{{reading{time.UnixMicro(5), "probe"}}}), nil)
	f.wantRows(`{5 "probe"}`)
}

func TestADateIsThatOfTheTimesOwnZone(t *testing.T) {
	type row struct {
		Day time.Time `tarn:",date"`
	}
	f := newFixture(t)
	f.write(tarn.FromStructs([]row{{time.Date(1970, 1, 2, 0, 30, 0, 0, time.FixedZone("", 3600))}}), nil)
	f.wantRows("1")
}

func TestStructsThatDoNotFitAreRefused(t *testing.T) {
	type node struct{ Next *node }
	type priced struct {
		Price float64 `tarn:",decimal(5,2)"`
	}
	f := newFixture(t)
	f.refuses(tarn.FromStructs([]int{1}), nil, tarn.ErrInvalid, "must be structs")
	f.refuses(tarn.FromStructs([]node{}), nil, tarn.ErrUnsupported, "contains itself")
	f.refuses(tarn.FromStructs([]struct{ C chan int }{}), nil, tarn.ErrUnsupported, "field C", "chan int")
	f.refuses(tarn.FromStructs([]*priced{nil}), nil, tarn.ErrInvalid, "row 1 is nil")
	f.refuses(tarn.FromStructs([]priced{{1.25}, {0.125}}), nil, tarn.ErrSchema, "row 2", "Price", "0.125")
	f.refuses(tarn.FromStructs([]struct{ S string }{{"\xff"}}), nil, tarn.ErrSchema, "UTF-8")
	f.refuses(tarn.FromStructs([]struct{ *priced }{}), nil, tarn.ErrUnsupported, "embeds the pointer")
	f.refuses(tarn.FromStructs([]struct{ At time.Time }{{time.Unix(1<<50, 0)}}), nil, tarn.ErrSchema, "out of range")

	f.write(rows("n INT", `[{"n":300},{}]`), nil)
	_, err := collect[struct{ N int }](f, nil)
	WantError(t, err, tarn.ErrSchema, `"N"`, "NULL", "pointer")
	_, err = collect[struct{ N *int8 }](f, nil)
	WantError(t, err, tarn.ErrSchema, "300", "int8")
	_, err = collect[struct{ N string }](f, nil)
	WantError(t, err, tarn.ErrSchema, "INT", "string")
	_, err = collect[struct{ M int }](f, nil)
	WantError(t, err, tarn.ErrSchema, `unknown column "M"`)
}

func TestAScanThatEndsEarlyLeavesNothingRunning(t *testing.T) {
	f := newLog(t, 100, 30)
	before := runtime.NumGoroutine()
	for _, err := range tarn.Rows[struct{ ID int }](f.ctx, f.latest(), nil) {
		Check(err)
		break
	}
	released := Must(f.latest().Scan(f.ctx, nil))
	Equal(t, released.Next(), true)
	released.Release()

	ctx, cancel := context.WithCancel(f.ctx)
	cancelled := Must(f.latest().Scan(ctx, nil))
	Equal(t, cancelled.Next(), true)
	cancel()
	_, err := ReadLines(cancelled)
	WantError(t, err, context.Canceled)

	// A goroutine is still counted for a moment after it has been waited for.
	for deadline := time.Now().Add(5 * time.Second); runtime.NumGoroutine() > before; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d goroutines are left", runtime.NumGoroutine()-before)
		}
	}
}
