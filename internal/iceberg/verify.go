package iceberg

import (
	"context"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/diff"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/iceberg/format"
	"github.com/tarn/tarn/internal/scan"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/internal/write"
)

// Tally sums up rows, in whatever order they come.
type Tally struct {
	Rows     int64
	Checksum uint64
}

// Comparison is what a Delta version and an Iceberg snapshot have. If their schemas differ, no rows have been read.
type Comparison struct {
	*Version
	Compared          int64
	SchemaDifferences []string
	Delta, Iceberg    Tally
	// Differing streams the rows that only Delta has as deletes, and those that only Iceberg has as inserts.
	Differing columnar.Stream
}

// Same reports whether they agree.
func (c *Comparison) Same() bool { return c.SchemaDifferences == nil && c.Delta == c.Iceberg }

// Verify compares the current snapshot with a Delta version, or the newest if that is negative.
func (p Pair) Verify(ctx context.Context, version int64) (_ *Comparison, err error) {
	var s *deltalog.Snapshot
	if version < 0 {
		s, err = p.Log.Latest(ctx)
	} else {
		s, err = p.Log.At(ctx, version)
	}
	if err != nil {
		return nil, err
	}
	c := &Comparison{Compared: s.Version}
	if c.Version, err = p.Folder().Current(ctx); err != nil {
		return nil, err
	}
	if c.Version == nil || !p.Folder().isAt(c.Location) {
		return nil, errs.New(errs.ErrNotFound, "there is no Iceberg table for this place; sync first")
	}
	if c.SchemaDifferences = differences(shown(s.Schema, s.Definition, p.CopyTo != nil), c.Schema().Type, nil); c.SchemaDifferences != nil {
		return c, nil
	}
	r, err := p.Folder().newReader(ctx, c.Version)
	if err != nil {
		return nil, err
	}
	files, err := s.Files(ctx)
	if err != nil {
		return nil, err
	}
	theirs := r.rows(ctx)
	ours, err := write.Convert(scan.Scanner{Env: p.Env, Table: s.Definition}.Rows(ctx, files, s.Schema.All(), nil), theirs.Schema, p.Env.Zone)
	if err == nil {
		c.Delta, err = p.tally(ours)
	}
	if err == nil {
		c.Iceberg, err = p.tally(theirs)
	}
	if err == nil && !c.Same() {
		c.Differing, err = diff.Streams(ctx, p.Env, [2]columnar.Stream{ours, theirs}, c.Delta.Rows+c.Iceberg.Rows, nil)
	}
	return c, err
}

// tally gives the same checksum in every process.
func (p Pair) tally(rows columnar.Stream) (t Tally, err error) {
	err = rows.Each(func(b columnar.Batch) error {
		view, sums := b.View(rows.Schema), make([]uint64, p.Env.Pool.Size())
		err := p.Env.Pool.Each(len(sums), func(part int) error {
			var key []byte
			var sum uint64
			for row := part * b.Rows / len(sums); row < (part+1)*b.Rows/len(sums); row++ {
				key = view.AppendKey(key[:0], row, columnar.Identical)
				sum += xxhash.Sum64(key)
			}
			sums[part] = sum
			return nil
		})
		for _, sum := range sums {
			t.Checksum += sum
		}
		t.Rows += int64(b.Rows)
		return err
	})
	return t, err
}

func differences(delta, iceberg *types.Type, parent []string) (found []string) {
	note := func(name, text string, args ...any) {
		found = append(found, "column "+types.QuotePath(append(slices.Clip(parent), name))+fmt.Sprintf(text, args...))
	}
	for _, f := range iceberg.Fields {
		if !slices.Contains(delta.Names(), f.Name) {
			note(f.Name, " is only in Iceberg")
		}
	}
	for _, f := range delta.Fields {
		i := slices.Index(iceberg.Names(), f.Name)
		if i < 0 {
			note(f.Name, " is only in Delta")
			continue
		}
		switch other, held := iceberg.Fields[i], format.Primitive(f.Type); {
		case f.Type.Kind.IsContainer() && f.Type.Kind == other.Type.Kind && f.Nullable == other.Nullable:
			found = append(found, differences(f.Type, other.Type, append(slices.Clip(parent), f.Name))...)
		case f.Nullable != other.Nullable:
			note(f.Name, " is NOT NULL on one side only")
		case held == nil || !held.Equal(other.Type):
			note(f.Name, " is %s in Delta, and %s in Iceberg", f.Type, other.Type)
		}
	}
	return found
}
