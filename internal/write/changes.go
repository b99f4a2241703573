package write

import (
	"context"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// ChangeWriter writes the change files of one commit.
type ChangeWriter struct {
	files   *Writer
	columns int
}

// NewChangeWriter returns a writer for a table's changes.
func NewChangeWriter(ctx context.Context, e *env.Env, table *protocol.Definition) (*ChangeWriter, error) {
	if err := table.CheckChangeColumns(); err != nil {
		return nil, err
	}
	files, err := New(ctx, e, table.WithColumns(protocol.ChangeColumns[0]), nil)
	if err != nil {
		return nil, err
	}
	files.changes = true
	return &ChangeWriter{files, len(table.Schema.Fields)}, nil
}

// Write takes rows that have all had one kind of change. It keeps their arrays, so nothing may recycle those.
func (w *ChangeWriter) Write(b columnar.Batch, kind string) error {
	t := protocol.ChangeColumns[0].Type
	kinds, err := columnar.Repeat(t, columnar.Single(t, types.TextValue(kind)), b.Rows)
	if err != nil {
		return err
	}
	return w.files.Write(columnar.Batch{Rows: b.Rows, Columns: append(b.Columns[:w.columns:w.columns], kinds)})
}

// Close finishes the files and returns them.
func (w *ChangeWriter) Close() ([]*protocol.ChangeFile, error) {
	written, err := w.files.Close()
	files := make([]*protocol.ChangeFile, len(written))
	for i, file := range written {
		files[i] = &protocol.ChangeFile{Path: file.Path, PartitionValues: file.PartitionValues, Size: file.Size}
	}
	return files, err
}

// Discard stops the writer and deletes its files.
func (w *ChangeWriter) Discard() { w.files.Discard() }
