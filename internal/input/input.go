// Package input reads users' files as rows: CSV, JSON, Excel, Parquet, Arrow and Delta tables.
//
// Text is read twice, once to find types that hold every value and once to parse
// it, so memory does not grow with the input. Both passes use all cores.
package input

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/progress"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/storage"
)

// Input is the rows of some files.
type Input struct {
	columnar.Stream
	// Bytes is about the size of the files.
	Bytes   int64
	options *Options
	parts   []part
	text    *shape
	folders *folderColumns
	mu      sync.Mutex
	spools  []*os.File
}

// Close frees the copies of inputs that could be read only once.
func (in *Input) Close() {
	for _, spool := range in.spools {
		_ = spool.Close() // its content is no longer wanted
		_ = os.Remove(spool.Name())
	}
}

// reader reads one file.
type reader interface {
	// inspect returns its schema or, for text, its shape.
	inspect(ctx context.Context, src source) (*types.Type, *shape, error)
	// read returns its rows. Text is parsed as the schema's types.
	read(ctx context.Context, src source, schema *types.Type) columnar.Stream
	// describe says what was detected.
	describe() string
}

// part is a source that has been inspected.
type part struct {
	source
	reader
	// schema is that of the file itself. Text has one only once every file has been inspected.
	schema *types.Type
	shape  *shape
	// columns include those of its folders.
	columns []string
	values  []folderValue
}

// Open finds one schema for all the named files, folders, patterns and tables. "-" is standard input.
func Open(ctx context.Context, names []string, o Options) (_ *Input, err error) {
	o.complete()
	in := &Input{options: &o}
	sources, err := in.expand(ctx, names)
	return in.open(ctx, sources, err)
}

// OpenListed is Open for some files of a folder, which is a path or a URL, as its store has listed them.
func OpenListed(ctx context.Context, folder string, store storage.Store, files []storage.Info, o Options) (*Input, error) {
	o.complete()
	sources := make([]source, len(files))
	for i, file := range files {
		if sources[i] = (source{name: filepath.Join(folder, file.Name), size: file.Size}); storage.IsRemote(folder) {
			sources[i] = remoteSource(ctx, folder+"/"+file.Name, store, file, &o)
		}
		sources[i].modTime = file.ModTime
	}
	return (&Input{options: &o}).open(ctx, inFolders(sources, namedDepth(folder, false)), nil)
}

func (in *Input) open(ctx context.Context, sources []source, err error) (*Input, error) {
	for _, src := range sources {
		in.parts, in.Bytes = append(in.parts, part{source: src}), in.Bytes+src.size
	}
	if err == nil {
		err = in.inspect(ctx)
	}
	if err != nil {
		in.Close()
		return nil, err
	}
	return in, nil
}

// Again returns the same files as other options read them, even those that came through a pipe. It lasts until the first is closed.
func (in *Input) Again(ctx context.Context, o Options) (*Input, error) {
	o.complete()
	again := &Input{Bytes: in.Bytes, options: &o}
	for _, p := range in.parts {
		again.parts = append(again.parts, part{source: p.source})
	}
	err := again.inspect(ctx)
	in.spools, again.spools = append(in.spools, again.spools...), nil
	return again, err
}

// Describe says of each file how it is read.
func (in *Input) Describe() (lines []string) {
	for _, p := range in.parts {
		lines = append(lines, p.name+": "+p.describe()+p.wrapping())
	}
	return lines
}

// Digits returns the most before and after the point in a column of text, if it has only plain numbers.
func (in *Input) Digits(column string) (whole, scale int, ok bool) {
	i, ok := in.text.byName[strings.ToLower(column)]
	if !ok {
		return 0, 0, false
	}
	return in.text.fields[i].Digits()
}

// smallFile is read on one core, beside others.
const smallFile = 4 << 20

func (in *Input) filesAtOnce() int {
	if in.Bytes > smallFile*int64(len(in.parts)) || slices.ContainsFunc(in.parts, func(p part) bool { return p.isTable }) {
		return 1
	}
	if slices.ContainsFunc(in.parts, func(p part) bool { return p.remote != nil }) {
		return max(in.options.Threads, int(min(env.Requests/2, in.options.Memory/32/(1+in.Bytes/int64(len(in.parts))))))
	}
	return in.options.Threads
}

func (in *Input) inspect(ctx context.Context) error {
	o, task := in.options, progress.Begin(ctx, "Finding the types", in.Bytes)
	defer task.End()
	inspected := in.chooseSample()
	err := parallel.NewPool(in.filesAtOnce()).Each(len(inspected), func(i int) (err error) {
		p := inspected[i]
		if p.reader, err = in.readerFor(ctx, &p.source); err == nil {
			p.schema, p.shape, err = p.inspect(ctx, p.counted(task))
		}
		if err == nil && p.schema != nil {
			p.columns, err = p.schema.Names(), p.schema.CheckNames()
		} else if err == nil {
			p.columns = p.shape.present()
		}
		return p.blame(err)
	})
	if err != nil {
		return err
	}
	in.extendSample()
	folders, err := settleFolders(in.parts, o)
	if err != nil {
		return err
	}
	schema, text, err := unite(in.parts, folders, o)
	if err == nil && o.Updates {
		err = checkSameColumns(in.parts, text, o)
	}
	if err != nil {
		return err
	}
	if warnOfLostDefaults(in.parts, text, o); o.Metadata {
		schema = types.StructOf(append(slices.Clip(schema.Fields), MetadataColumn)...)
	}
	in.text, in.folders = text, folders
	in.Stream = columnar.Stream{Schema: schema, Batches: func(yield func(columnar.Batch, error) bool) {
		task := progress.Begin(ctx, "Reading the input", in.Bytes)
		defer task.End()
		parallel.Ordered(ctx, in.filesAtOnce(), 1, func(yield func(parallel.Task[columnar.Batch], error) bool) {
			for _, p := range in.parts {
				read := func(ctx context.Context, emit func(columnar.Batch) error) error {
					rows, err := p.conform(p.read(ctx, p.counted(task), p.schema), schema, folders, o)
					if err == nil {
						err = rows.Each(emit)
					}
					return p.blame(err)
				}
				if !yield(read, nil) {
					return
				}
			}
		})(yield)
	}}
	return nil
}

func (s source) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", s.name, err)
}
