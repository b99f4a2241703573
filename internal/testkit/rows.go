package testkit

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	reference "github.com/apache/arrow-go/v18/parquet/variant"

	"github.com/tarn/tarn/internal/types"
)

// Must returns a value, and panics on an error, which fails the test.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Check panics on an error, which fails the test.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

// Cell renders a value so that only equal values look alike. Temporal values are their numbers.
func Cell(a arrow.Array, i int) string {
	if extension, is := a.(array.ExtensionArray); is { // that of variants takes JSON's null for NULL
		a = extension.Storage()
	}
	if a.DataType().ID() == arrow.NULL || a.IsNull(i) {
		return "null"
	}
	var parts []string
	switch a := a.(type) {
	case *array.Struct:
		if text, ok := variantCell(a, i); ok {
			return text
		}
		for f := range a.NumField() {
			parts = append(parts, Cell(a.Field(f), i))
		}
		return "{" + strings.Join(parts, " ") + "}"
	case array.ListLike:
		for at, end := a.ValueOffsets(i); at < end; at++ {
			parts = append(parts, Cell(a.ListValues(), int(at)))
		}
		return "[" + strings.Join(parts, " ") + "]"
	case *array.Dictionary:
		return Cell(a.Dictionary(), a.GetValueIndex(i))
	case interface{ Value(int) string }:
		return strconv.Quote(a.Value(i))
	case interface{ Value(int) []byte }:
		return strconv.Quote(string(a.Value(i)))
	case *array.Decimal128:
		return fmt.Sprintf("%se-%d", a.Value(i).BigInt(), a.DataType().(arrow.DecimalType).GetScale())
	case *array.Timestamp:
		return fmt.Sprint(int64(a.Value(i)))
	case *array.Date32:
		return fmt.Sprint(int32(a.Value(i)))
	}
	return a.ValueStr(i)
}

// variantCell renders a struct of a variant's two parts as JSON, since one value has many encodings.
func variantCell(a *array.Struct, i int) (string, bool) {
	part := func(name string) []byte {
		if at, ok := a.DataType().(*arrow.StructType).FieldIdx(name); ok && a.NumField() == 2 {
			if bytes, ok := a.Field(at).(*array.Binary); ok {
				return bytes.Value(i)
			}
		}
		return nil
	}
	metadata, value := part("metadata"), part("value")
	if len(metadata) == 0 || len(value) == 0 {
		return "", false
	}
	return "variant " + string(Must(Must(reference.New(metadata, value)).MarshalJSON())), true
}

// Lines renders rows, with a bar between their cells.
func Lines(columns []arrow.Array) (lines []string) {
	for row := 0; len(columns) > 0 && row < columns[0].Len(); row++ {
		cells := make([]string, len(columns))
		for c, column := range columns {
			cells[c] = Cell(column, row)
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	return lines
}

// ReadLines renders and releases a reader, checking that its arrays are well formed.
func ReadLines(reader array.RecordReader) (lines []string, err error) {
	defer reader.Release()
	for reader.Next() {
		if err := array.ValidateRecordFull(reader.RecordBatch()); err != nil {
			return nil, err
		}
		lines = append(lines, Lines(reader.RecordBatch().Columns())...)
	}
	return lines, reader.Err()
}

// Reader returns a reader of some records.
func Reader(records ...arrow.RecordBatch) array.RecordReader {
	return Must(array.NewRecordReader(records[0].Schema(), records))
}

// FromJSON makes rows from a JSON array of objects.
func FromJSON(schema *types.Type, rows string) arrow.RecordBatch {
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema.ArrowSchema(), strings.NewReader(rows))
	return Must(record, err)
}

// SameLines fails the test at the first line that differs.
func SameLines(t testing.TB, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("line %d of %d:\n got %s\nwant %s", i, len(want), got[i], want[i])
		}
	}
	if n := min(len(got), len(want)); len(got) != len(want) {
		t.Fatalf("got %d lines, want %d; the first extra one is %s", len(got), len(want), slices.Concat(got[n:], want[n:])[0])
	}
}

// SameSet is SameLines in any order.
func SameSet(t testing.TB, got, want []string) {
	t.Helper()
	SameLines(t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

// WantError fails the test unless err is of a class, or any if that is nil, and its message holds every part.
func WantError(t testing.TB, err, class error, parts ...string) {
	t.Helper()
	if err == nil || class != nil && !errors.Is(err, class) {
		t.Fatalf("got the error %q, want one of the class %q", fmt.Sprint(err), class)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Fatalf("the error %q does not mention %q", err, part)
		}
	}
}

// Equal fails the test unless two values are deeply equal.
func Equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("\n got %+v\nwant %+v", got, want)
	}
}
