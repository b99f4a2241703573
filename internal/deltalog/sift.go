package deltalog

import (
	"context"
	"slices"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/internal/parquetio"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// Sieve rules files out by their partition values, and by the statistics of some columns, which have their stored names.
type Sieve struct {
	Columns []protocol.ColumnRef
	// Keep returns the files that are left, in order, and how many of the others their partition ruled out.
	// It is called on several goroutines, with entries that have nothing else and that it must not hold on to.
	Keep func(files []*protocol.Add) (kept []*protocol.Add, byPartition int, err error)
}

// Sifted is the live files, less some that a sieve has ruled out.
type Sifted struct {
	Files                []*protocol.Add
	Dropped, ByPartition int
}

// leastSiftedBytes is the size of checkpoint below which its files may as well be read whole, and kept.
const leastSiftedBytes = 256 << 10

// Sift is Files, except that a large checkpoint is streamed through a sieve, which may be nil. Only the columns that the
// sieve needs are read for every file, and the rest for those that pass. Others may be left in that it would rule out.
func (s *Snapshot) Sift(ctx context.Context, sieve *Sieve) (Sifted, error) {
	unread := s.files.loaded.Load() == nil && s.base.state != nil && s.base.state.loaded.Load() == nil
	large := unread && (s.CheckpointBytes() >= leastSiftedBytes || s.V2Checkpoints())
	// Without a sieve this only saves reading the tombstones. That suits a single scan, and a second keeps the whole state.
	if large && (sieve != nil || !s.base.state.sifted.Swap(true)) {
		tail, sifter := s.tail.since(0), &sifter{Sieve: sieve, touched: map[string]bool{}}
		for _, commit := range tail {
			for _, action := range commit.Actions {
				if action.Add != nil {
					sifter.touched[action.Add.Key().Path] = true
				} else if action.Remove != nil {
					sifter.touched[action.Remove.Key().Path] = true
				}
			}
		}
		start, err := s.log.readCheckpointFiles(ctx, s.base.checkpoint, sifter)
		if err == nil {
			sifter.Files = replay(start, tail).live
		}
		if !isDamage(err) { // which Files can get round
			return sifter.Sifted, err
		}
	}
	files, err := s.Files(ctx)
	return Sifted{Files: files}, err
}

type sifter struct {
	*Sieve
	Sifted
	// touched are the paths that later commits name. They always pass, so that a file that is gone is not counted.
	touched map[string]bool
}

// The columns of an add that a sifter reads.
const (
	siftedPartition = iota
	siftedStats
	siftedPath
	siftedTags
)

func (s *sifter) choose(ctx context.Context, g rowGroup, kinds *types.Type) ([]uint32, error) {
	if s.Sieve == nil {
		return chooseActions(ctx, g, kinds)
	}
	isAdd := func(kind types.Field) bool { return kind.Name == "add" }
	rows, err := chooseActions(ctx, g, types.StructOf(slices.DeleteFunc(slices.Clone(kinds.Fields), isAdd)...))
	if err != nil || !slices.ContainsFunc(kinds.Fields, isAdd) {
		return rows, err
	}
	type outcome struct {
		rows []uint32
		Sifted
	}
	schema, pool := s.schemaFor(g.file, kinds.Fields[kinds.Index("add")].Type), g.log.env.Pool
	for o, err := range parallel.Ordered(ctx, pool.Size(), 1, func(yield func(parallel.Task[outcome], error) bool) {
		next := 0
		for b, err := range g.rows(ctx, schema, nil).Batches {
			first := next
			next += b.Rows
			task := func(_ context.Context, emit func(outcome) error) error {
				var o outcome
				defer b.Recycle()
				if err := pool.Do(func() (err error) {
					o.rows, o.Sifted, err = s.sift(b.View(schema).Children[0], first, b.Rows)
					return err
				}); err != nil {
					return err
				}
				return emit(o)
			}
			if !yield(task, err) {
				return
			}
		}
	}) {
		if err != nil {
			return nil, err
		}
		rows, s.Dropped, s.ByPartition = append(rows, o.rows...), s.Dropped+o.Dropped, s.ByPartition+o.ByPartition
	}
	slices.Sort(rows)
	return slices.Compact(rows), nil
}

// schemaFor returns the parts of an add to read. One that is not needed gets a name that no checkpoint has, and so is NULL at no cost.
func (s *sifter) schemaFor(file *parquetio.File, add *types.Type) *types.Type {
	part := func(name string, needed bool) types.Field {
		if !needed {
			return types.Column("no "+name, types.Of(types.Boolean))
		}
		return add.Fields[add.Index(name)]
	}
	hasFloats := slices.ContainsFunc(s.Columns, func(c protocol.ColumnRef) bool { return c.Type.Kind.IsFloat() })
	fields := []types.Field{part("partitionValues", true), part(statsField, len(s.Columns) > 0), part("path", len(s.touched) > 0), part("tags", hasFloats)}
	if parsed := s.parsedStats(file); parsed != nil {
		fields[siftedStats] = types.Column(parsedStatsField, parsed)
	}
	return types.StructOf(types.Column("add", types.StructOf(fields...)))
}

// parsedStats returns the parts of a file's parsed statistics that are about the sieve's columns, or nil if it lacks any.
func (s *sifter) parsedStats(file *parquetio.File) *types.Type {
	stats := types.StructOf(types.Column("numRecords", types.Of(types.Long)))
	for _, c := range s.Columns {
		for _, section := range []string{"minValues", "maxValues", "nullCount"} {
			path := append([]string{section}, c.Path...)
			t := file.FieldType(append([]string{"add", parsedStatsField}, path...)...)
			if t == nil || t.Kind.IsNested() {
				return nil
			}
			stats = protocol.MergeSchemas(stats, nestedIn(path, t))
		}
	}
	if len(s.Columns) == 0 {
		return nil
	}
	return stats
}

func nestedIn(path []string, t *types.Type) *types.Type {
	for _, name := range slices.Backward(path) {
		t = types.StructOf(types.Column(name, t))
	}
	return t
}

// siftedAtOnce keeps the entries that are made for the sieve within the processor's cache.
const siftedAtOnce = 4096

// sift returns those of a batch's rows that are adds and pass, counted from first.
func (s *sifter) sift(adds *columnar.View, first, count int) (passed []uint32, counts Sifted, err error) {
	entries, texts, places := make([]protocol.Add, siftedAtOnce), make([]string, siftedAtOnce), make([]uint32, siftedAtOnce)
	files, partitions, tags := make([]*protocol.Add, 0, siftedAtOnce), sharedMaps{}, sharedMaps{}
	var json []byte
	for row := 0; row < count; {
		for files, json = files[:0], json[:0]; row < count && len(files) < siftedAtOnce; row++ {
			if !adds.Valid.At(row) {
				continue
			}
			if path := adds.Children[siftedPath]; len(s.touched) > 0 && s.touched[(&protocol.Add{Path: path.Value(row).Text}).Key().Path] {
				passed = append(passed, uint32(first+row))
				continue
			}
			i := len(files)
			entries[i], places[i] = protocol.Add{PartitionValues: partitions.at(adds.Children[siftedPartition], row), Tags: tags.at(adds.Children[siftedTags], row)}, uint32(first+row)
			if stats := adds.Children[siftedStats]; stats.Valid.At(row) && stats.Type.Kind == types.Struct {
				start := len(json)
				json = appendStats(json, stats, row)
				texts[i], entries[i].Stats = columnar.AsString(json[start:]), &texts[i]
			} else if stats.Valid.At(row) {
				texts[i], entries[i].Stats = stats.Value(row).Text, &texts[i]
			}
			files = append(files, &entries[i])
		}
		kept, byPartition, err := s.Keep(files)
		if err != nil {
			return nil, counts, err
		}
		counts.Dropped, counts.ByPartition = counts.Dropped+len(files)-len(kept), counts.ByPartition+byPartition
		for i, file := range files {
			if len(kept) > 0 && kept[0] == file {
				passed, kept = append(passed, places[i]), kept[1:]
			}
		}
	}
	return passed, counts, nil
}

// sharedMaps makes one Go map for all the rows of a batch that have the same entries.
type sharedMaps struct {
	known map[string]map[string]*string
	key   []byte
}

func (s *sharedMaps) at(column *columnar.View, row int) map[string]*string {
	if !column.Valid.At(row) {
		return nil
	}
	s.key = column.AppendKey(s.key[:0], row, columnar.Identical)
	entries := s.known[string(s.key)]
	if entries != nil {
		return entries
	}
	if entries = map[string]*string{}; s.known == nil {
		s.known = map[string]map[string]*string{}
	}
	for at, end := column.Span(row); at < end; at++ {
		if name, value := column.Children[0].Value(at), column.Children[1].Value(at); value.Valid {
			entries[name.Text] = &value.Text
		}
	}
	s.known[string(s.key)] = entries
	return entries
}
