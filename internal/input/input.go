// Package input reads users' files as rows: CSV, JSON, Parquet, Arrow and Delta tables.
//
// Text is read twice, once to find types that hold every value and once to parse
// it, so memory does not grow with the input.
package input

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/internal/write"
)

// Options say how to read.
type Options struct {
	// Format is one of Formats, or "" to go by each file's name and content.
	Format string
	// Delimiter separates CSV fields, or is 0 to go by the header.
	Delimiter byte
	// Declared gives the types of columns that the user has named, and Table those
	// of the destination. Text is parsed as these, and inferred otherwise. Either may be nil.
	Declared, Table *types.Type

	Zone    *time.Location
	Threads int
	Memory  int64
	Stdin   io.Reader
}

// Input is the rows of some files.
type Input struct {
	columnar.Stream
	spools []*os.File
}

// Close frees the copies of inputs that could be read only once.
func (in *Input) Close() {
	for _, spool := range in.spools {
		_ = spool.Close() // its content is no longer wanted
		_ = os.Remove(spool.Name())
	}
}

// reader reads one format.
type reader interface {
	// inspect returns a file's schema or, for text, notes its values in the shape and returns nil.
	inspect(ctx context.Context, src source, into *shape) (*types.Type, error)
	// read returns a file's rows. Text is parsed as the schema's types.
	read(ctx context.Context, src source, schema *types.Type) columnar.Stream
}

// Open finds one schema for all the named files, folders, patterns and tables. "-" is standard input.
func Open(ctx context.Context, names []string, o Options) (_ *Input, err error) {
	in := &Input{}
	defer func() {
		if err != nil {
			in.Close()
		}
	}()
	sources, err := in.expand(ctx, names, o)
	if err != nil {
		return nil, err
	}
	known := types.StructOf()
	for _, given := range []*types.Type{o.Declared, o.Table} {
		if given != nil {
			known = protocol.MergeSchemas(known, given)
		}
	}
	pool, text := parallel.NewPool(o.Threads), &shape{}
	schema, readers, own := types.StructOf(), make([]reader, len(sources)), make([]*types.Type, len(sources))
	for i, src := range sources {
		if readers[i], err = readerFor(src, o, known, pool); err == nil {
			own[i], err = readers[i].inspect(ctx, src, text)
		}
		if err == nil && own[i] != nil {
			err = own[i].CheckNames()
			schema = protocol.MergeSchemas(schema, own[i])
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", src.name, err)
		}
	}
	textSchema := text.columns(protocol.MergeSchemas(known, schema))
	schema = protocol.MergeSchemas(schema, textSchema).AsNullable()
	in.Stream = columnar.Produce(schema, func(emit func(columnar.Batch) error) error {
		for i, src := range sources {
			rows := readers[i].read(ctx, src, cmp.Or(own[i], textSchema))
			rows, err := write.Convert(rows, schema, o.Zone)
			if err != nil {
				return errs.New(errs.ErrSchema, "%s does not fit the inputs before it: %s", src.name, err.Error())
			}
			if err := rows.MapError(func(err error) error { return fmt.Errorf("%s: %w", src.name, err) }).Each(emit); err != nil {
				return err
			}
		}
		return nil
	})
	return in, nil
}
