package stream

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/dml"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/spill"
	"github.com/tarn/tarn/internal/txn"
	"github.com/tarn/tarn/internal/types"
)

// Spool holds rows between their computing and their commit. It must be closed.
type Spool struct {
	Schema *types.Type
	Rows   int64
	store  *spill.Store
}

// newSpool keeps on disk what is beyond a share of the memory.
func newSpool(schema *types.Type, e *env.Env) *Spool {
	return &Spool{Schema: schema, store: spill.NewStore(schema, e.Pool, e.Memory/8, e.TempDir)}
}

// Hold keeps all the rows in memory, as when they are there anyway. It must come before the first.
func (s *Spool) Hold() { s.store = spill.NewStore(s.Schema, nil, math.MaxInt64, "") }

// Add takes a batch, and may recycle it.
func (s *Spool) Add(b columnar.Batch) error {
	if s.Rows += int64(b.Rows); b.Rows == 0 {
		return nil
	}
	return s.store.Add(b)
}

// Stream can be read any number of times.
func (s *Spool) Stream() columnar.Stream {
	return columnar.Produce(s.Schema, func(emit func(columnar.Batch) error) error {
		for i := range s.store.Len() {
			b, err := s.store.Read(i, s.Schema.All())
			if b.Lease = nil; err == nil {
				err = emit(b)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Close frees the rows. The spool may be nil.
func (s *Spool) Close() {
	if s != nil {
		s.store.Close()
	}
}

// DeleteColumn, where a change's rows have it, is true of those that delete their key.
const DeleteColumn = "__delete"

// Change is what a batch does to one table.
type Change struct {
	*Spool
	// Key, if set, has the rows take the place of those with their key, and they end with DeleteColumn. Otherwise they are appended.
	Key []string
	// Declared, Properties and the rest define the table.
	Declared    string
	PartitionBy []string
	Properties  map[string]string
	dml.Creation
	// Remote, if set, has the rows in the place of the spool.
	Remote *Remote
}

// Commit makes a change, unless the table has taken that batch of an application, or a later one.
func (t *Table) Commit(ctx context.Context, c *Change, app string, batch int64, replaces bool) (result dml.Result, err error) {
	if c.Remote != nil {
		result, err = t.commitOnSpark(ctx, c, &protocol.Txn{AppID: app, Version: batch}, replaces)
		return result, t.blame(err)
	}
	err = txn.UntilWon(ctx, func() error {
		s, err := t.Current(ctx)
		if err != nil {
			return err
		}
		in := dml.Input{Rows: c.Stream(), Declared: c.Declared, PartitionBy: c.PartitionBy, Properties: c.Properties, Once: &protocol.Txn{AppID: app, Version: batch}}
		if c.Key != nil && s != nil && !replaces {
			result, err = t.upsert(ctx, s, in, c.Key)
			return err
		}
		if c.Key != nil {
			in.Rows = withoutDeletes(in.Rows)
		}
		result, err = t.DML.Write(ctx, c.write(in, s == nil || replaces))
		return err
	})
	return result, t.blame(err)
}

func (c *Change) write(in dml.Input, defines bool) dml.Write {
	w := dml.Write{Input: in, Mode: dml.Append}
	if w.MergeSchema = !defines; defines {
		w.Creation, w.Mode, w.OverwriteSchema, w.Force = &c.Creation, dml.Overwrite, true, true
	}
	return w
}

// Rehearse checks that the table could take rows of a schema by a change, and stores nothing.
func (t *Table) Rehearse(ctx context.Context, c *Change, schema *types.Type, replaces bool) error {
	s, err := t.Current(ctx)
	if err == nil {
		in := dml.Input{Rows: columnar.StreamOf(schema), Declared: c.Declared, PartitionBy: c.PartitionBy, Properties: c.Properties, DryRun: true}
		_, err = t.DML.Write(ctx, c.write(in, s == nil || replaces))
	}
	if errors.Is(err, errs.ErrSchema) && s != nil && !replaces {
		return Broken("%s", err.Error())
	}
	return err
}

// upsert adds any new columns first, since it would add DeleteColumn with them.
func (t *Table) upsert(ctx context.Context, s *deltalog.Snapshot, in dml.Input, key []string) (dml.Result, error) {
	columns := withoutDeletes(in.Rows).Schema
	if _, taken := txn.Reached(s, in.Once); !taken && !s.Evolve(columns).Equal(s.Schema) {
		if _, err := t.DML.Write(ctx, dml.Write{Mode: dml.Append, Input: dml.Input{Rows: columnar.StreamOf(columns), Declared: in.Declared, Properties: in.Properties, MergeSchema: true}}); err != nil {
			return dml.Result{}, err
		}
	}
	return t.DML.Upsert(ctx, dml.Upsert{Input: in, Key: key, DeleteWhen: dml.SQL{Text: DeleteColumn}})
}

func withoutDeletes(rows columnar.Stream) columnar.Stream {
	own := rows.Schema.All()[:len(rows.Schema.Fields)-1]
	schema := rows.Schema.Select(own)
	return rows.Map(schema, func(b columnar.Batch) (columnar.Batch, error) {
		return b.Select(own).Filter(schema, columnar.Bools(b.Columns[len(own)]), false)
	})
}

// withDeleteColumn returns the schema of a change by key.
func withDeleteColumn(schema *types.Type) *types.Type {
	return types.StructOf(append(slices.Clip(schema.Fields), types.Column(DeleteColumn, types.Of(types.Boolean)))...)
}

// Flagged adds DeleteColumn to rows.
func Flagged(b columnar.Batch, deletes bool) columnar.Batch {
	flags := make([]bool, b.Rows)
	columnar.Fill(flags, deletes)
	return b.With(columnar.FromBools(flags, nil))
}
