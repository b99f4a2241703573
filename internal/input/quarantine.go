package input

import (
	"bufio"
	"cmp"
	"context"
	"encoding/gob"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/structs"
)

// Quarantine keeps bad rows in a temporary file until they are stored. Its zero value is empty.
type Quarantine struct {
	Rows int64
	// Skipped says that they were not stored, since their table had the transaction already.
	Skipped bool
	file    *os.File
	buffer  *bufio.Writer
	encoder *gob.Encoder
}

// quarantined is a row of a quarantine table.
type quarantined struct {
	File   string `tarn:"file"`
	Line   int64  `tarn:"line"`
	Reason string `tarn:"reason"`
	Raw    string `tarn:"raw"`
	// RawBytes is set only if the text cannot hold them.
	RawBytes []byte    `tarn:"raw_bytes"`
	At       time.Time `tarn:"quarantined_at"`
}

// Add is an Options.OnBadRow.
func (q *Quarantine) Add(bad BadRow) (err error) {
	if q.file == nil {
		if q.file, err = os.CreateTemp("", "tarn-quarantine-"); err != nil {
			return err
		}
		_ = os.Remove(q.file.Name()) // where an open file cannot lose its name, Close removes it
		q.buffer = bufio.NewWriter(q.file)
		q.encoder = gob.NewEncoder(q.buffer)
	}
	valid := func(text string) string { return strings.ToValidUTF8(text, "\ufffd") }
	row := quarantined{File: valid(bad.File), Line: bad.Line, Reason: valid(bad.Err.Error()), Raw: valid(bad.Raw)}
	if q.Rows++; row.Raw != bad.Raw {
		row.RawBytes = []byte(bad.Raw)
	}
	return q.encoder.Encode(row)
}

// Store appends the rows to a table.
func (q *Quarantine) Store(ctx context.Context, table *tarn.Table, txn *tarn.Txn) error {
	rows, err := q.Stream()
	if err != nil {
		return err
	}
	reader := columnar.NewReader(rows)
	defer reader.Release()
	result, err := table.Write(ctx, reader, &tarn.WriteOptions{Mode: tarn.Append, MergeSchema: true, Txn: txn}) // it may have a broker's messages too
	q.Skipped = err == nil && !result.Committed
	return err
}

// Stream returns the rows so far.
func (q *Quarantine) Stream() (columnar.Stream, error) {
	var readErr error
	rows, err := structs.Encode(func(yield func(quarantined) bool) {
		now, decoder := time.Now(), gob.NewDecoder(io.NewSectionReader(q.file, 0, math.MaxInt64))
		for range q.Rows {
			var row quarantined
			readErr = decoder.Decode(&row)
			if row.At = now.Truncate(time.Microsecond); readErr != nil || !yield(row) {
				return
			}
		}
	})
	if err == nil && q.buffer != nil {
		err = q.buffer.Flush()
	}
	return columnar.Produce(rows.Schema, func(emit func(columnar.Batch) error) error {
		err := rows.Each(emit)
		return cmp.Or(err, readErr)
	}), err
}

// Close empties it.
func (q *Quarantine) Close() {
	if q.file != nil {
		_ = q.file.Close() // its content is no longer wanted
		_ = os.Remove(q.file.Name())
	}
	*q = Quarantine{}
}
