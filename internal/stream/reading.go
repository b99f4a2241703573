package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/scan"
	"github.com/tarn/tarn/internal/sql"
	"github.com/tarn/tarn/internal/sql/engine"
	"github.com/tarn/tarn/internal/types"
)

// Rows returns all those of a version.
func (t *Table) Rows(ctx context.Context, s *deltalog.Snapshot) (*engine.Table, error) {
	files, err := s.Files(ctx)
	return sql.DeltaFiles(ctx, t.Scanner(s), files), t.blame(err)
}

// Changes returns the feed of some versions.
func (t *Table) Changes(ctx context.Context, first, last int64) (*engine.Table, error) {
	feed, err := t.DML.Log.Changes(ctx, deltalog.Bound{Version: &first}, deltalog.Bound{Version: &last})
	if err == nil {
		err = feed.Table.CheckChangeColumns()
	}
	if errors.Is(err, errs.ErrSchema) || errors.Is(err, errs.ErrUnsupported) {
		return nil, Broken("%s", err.Error())
	}
	if err != nil {
		return nil, err
	}
	scanner, estimate := scan.Scanner{Env: t.DML.Env, Table: feed.Table.WithColumns(protocol.ChangeColumns...)}, int64(0)
	for _, rows := range feed.Rows {
		const guessedRowBytes = 10
		if n := rows.File.LiveRows(); n >= 0 {
			estimate += n
		} else {
			estimate += rows.File.Size / guessedRowBytes
		}
	}
	read := func(ctx context.Context, columns []int) columnar.Stream {
		return columnar.Produce(scanner.Table.Schema.Select(columns).Bare(), func(emit func(columnar.Batch) error) error {
			rows, err := scanner.Changes(ctx, feed.Rows, columns, nil)
			if err != nil {
				return err
			}
			return rows.Each(emit)
		})
	}
	return &engine.Table{Schema: scanner.Table.Schema, Plan: func(engine.Request) (*engine.Scan, error) { return &engine.Scan{Read: read, Rows: estimate}, nil }}, nil
}

// insertedBy returns the feed's own values for a row that a version inserts.
func insertedBy(ctx context.Context, s *deltalog.Snapshot) ([]types.Value, error) {
	millis, err := s.CommitMillis(ctx)
	return []types.Value{types.TextValue(protocol.Inserted), types.IntValue(s.Version), types.IntValue(1000 * millis)}, err
}

// asInserts returns a version's rows as the feed of one commit that made them all.
func asInserts(ctx context.Context, rows *engine.Table, s *deltalog.Snapshot) (*engine.Table, error) {
	constants, err := insertedBy(ctx, s)
	own, schema := len(rows.Schema.Fields), WithChangeColumns(rows.Schema)
	stored := func(columns []int) []int {
		return slices.DeleteFunc(slices.Clone(columns), func(c int) bool { return c >= own })
	}
	return &engine.Table{Schema: schema, Plan: func(r engine.Request) (*engine.Scan, error) {
		planned, err := rows.Plan(engine.Request{Columns: stored(r.Columns)})
		if err != nil {
			return nil, err
		}
		return &engine.Scan{Rows: planned.Rows, Read: func(ctx context.Context, columns []int) columnar.Stream {
			return planned.Read(ctx, stored(columns)).Map(schema.Select(columns).Bare(), func(b columnar.Batch) (_ columnar.Batch, err error) {
				all := b.Spread(stored(columns), len(schema.Fields))
				for i := 0; i < len(constants) && err == nil; i++ {
					t := schema.Fields[own+i].Type
					all.Columns[own+i], err = columnar.Repeat(t, columnar.Single(t, constants[i]), b.Rows)
				}
				return all.Select(columns), err
			})
		}}, nil
	}}, err
}

// Backlog is that of one who has read a table up to a mark, or not at all.
func (t *Table) Backlog(ctx context.Context, read *Mark, name string) (b Backlog, err error) {
	newest, err := t.Current(ctx)
	if newest == nil {
		return b, err
	}
	var commits []*deltalog.Commit
	if read != nil {
		commits, err = t.Since(ctx, *read, newest)
	}
	if read == nil || errors.Is(err, ErrBroken) {
		millis, timeErr := newest.CommitMillis(ctx)
		return Backlog{Since: time.UnixMilli(millis), Version: newest.Version + 1}, cmp.Or(err, timeErr)
	}
	if b.Version = read.Version + 1; len(commits) == 0 {
		return b, err
	}
	if i := slices.IndexFunc(commits, ChangesRows); i >= 0 {
		b.Since = commits[i].File.ModTime
	}
	kept := min(newest.LogRetention(), newest.TombstoneRetention())
	if age := time.Since(b.Since); !b.Since.IsZero() && age > kept/2 {
		b.Warning = fmt.Sprintf("changes to %s have been unread for %s, and may expire after %s; run the pipeline before they do", name, age.Round(time.Second), kept)
	}
	return b, nil
}
