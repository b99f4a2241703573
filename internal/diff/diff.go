// Package diff finds the rows that differ between two versions, by their content.
package diff

import (
	"context"
	"fmt"
	"math/bits"
	"slices"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/spill"
	"github.com/tarn/tarn/internal/types"
)

// The columns of a candidate: a row that one side may have more often than the other.
const (
	candidateKey = iota
	candidateHash
	// candidateSign is -1 for the first side and 1 for the second.
	candidateSign
	candidateRow
)

// Rows streams the rows that one version has and the other lacks, each with its type of change.
func Rows(ctx context.Context, from, to Version, o Options) (rows columnar.Stream, err error) {
	sides, err := sidesOf(ctx, from, to, o)
	if err != nil {
		return rows, err
	}
	schema, err := comparedSchema(sides, o)
	if err != nil {
		return rows, err
	}
	var streams [2]columnar.Stream
	var count int64
	for i, s := range sides {
		if streams[i], err = s.conform(s.scanner.Rows(ctx, s.files, s.columnsIn(schema), s.filter), schema); err != nil {
			return rows, err
		}
		for _, file := range s.files {
			count += max(file.LiveRows(), file.Size/64)
		}
	}
	return Streams(ctx, from.Env, streams, count, o.Key)
}

// Streams is Rows for two of one schema, each of which is read twice. They have about so many rows together.
func Streams(ctx context.Context, e *env.Env, sides [2]columnar.Stream, count int64, keyNames []string) (rows columnar.Stream, err error) {
	schema := sides[0].Schema
	key, err := schema.FindAll(keyNames)
	if err != nil {
		return rows, fmt.Errorf("the key: %w", err)
	}
	if t := schema.Select(key); t.Contains(types.Map) || t.Contains(types.Variant) {
		return rows, errs.New(errs.ErrInvalid, "a key cannot hold a map or a variant, because those cannot be compared")
	}
	result := types.StructOf(append(slices.Clone(schema.Fields), protocol.ChangeColumns[0])...)
	c := comparison{env: e, sides: sides, count: count, schema: schema, key: key}
	return columnar.Produce(result, func(emit func(columnar.Batch) error) error {
		return c.run(ctx, &pairer{keyed: len(key) > 0, out: columnar.NewBuilder(result), emit: emit})
	}), result.CheckNames()
}

type comparison struct {
	env    *env.Env
	sides  [2]columnar.Stream
	count  int64
	schema *types.Type
	key    []int
}

// each visits a side's rows with their hashes.
func (c comparison) each(side columnar.Stream, visit func(b columnar.Batch, hashes []uint64) error) error {
	return side.Each(func(b columnar.Batch) error { return visit(b, b.Hashes(c.schema, columnar.Identical)) })
}

// balances sums hashes by their low bits, adding those of one side and taking away those of the other.
// Most rows of a rewritten file are on both sides and leave a balance of 0, so they need no sorting.
func (c comparison) balances() ([]uint64, error) {
	sums := make([]uint64, 1<<bits.Len64(uint64(min(c.count, c.env.Memory/256))))
	for i, s := range c.sides {
		err := c.each(s, func(b columnar.Batch, hashes []uint64) error {
			for _, hash := range hashes {
				sums[hash&uint64(len(sums)-1)] += (hash | 1) * uint64(2*i-1)
			}
			b.Recycle()
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return sums, nil
}

func (c comparison) run(ctx context.Context, p *pairer) error {
	sums, err := c.balances()
	if err != nil {
		return err
	}
	// Without a key, rows are in the order of their first column where that has one.
	order, long := c.key, types.Of(types.Long)
	if first := c.schema.Fields[0].Type; !p.keyed && !first.Kind.IsNested() {
		order = []int{0}
	}
	keyType := types.Tuple(append(c.schema.Select(order).Parts(), long)...)
	sorter := spill.NewSorter(types.Tuple(keyType, long, long, c.schema), []int{candidateKey, candidateHash}, c.env.Pool, c.env.Memory/8, c.env.TempDir)
	defer sorter.Close()
	for i, s := range c.sides {
		err := c.each(s, func(b columnar.Batch, hashes []uint64) (err error) {
			var runs columnar.Runs
			for row, hash := range hashes {
				if sums[hash&uint64(len(sums)-1)] != 0 {
					runs = runs.Add(0, row, 1)
				}
			}
			if b, err = columnar.GatherBatch(c.schema, []columnar.Batch{b}, runs); err != nil {
				return err
			}
			keys := b.Select(order).With(columnar.Longs(make([]int64, b.Rows))) // since a struct cannot be empty
			signs := slices.Repeat([]int64{int64(2*i - 1)}, b.Rows)
			return sorter.Add(columnar.Batch{Rows: b.Rows}.With(keys.Struct(keyType), columnar.Longs(columnar.Pick(hashes, runs)), columnar.Longs(signs), b.Struct(c.schema)))
		})
		if err != nil {
			return err
		}
	}
	if err := sorter.Sorted(ctx).EachRow(p.take); err != nil {
		return err
	}
	return p.finish()
}
