package deltalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/parquetio"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/structs"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/storage"
)

var allActions = sync.OnceValues(func() (*types.Type, error) { return structs.TypeOf(reflect.TypeFor[protocol.Action]()) })

// actionSchema returns the columns that a checkpoint has for some kinds of action.
func actionSchema(kinds ...string) (*types.Type, error) {
	schema, err := allActions()
	if err != nil {
		return nil, err
	}
	columns, err := schema.FindAll(kinds)
	return schema.Select(columns), err
}

func (c checkpoint) String() string { return protocol.LogFolder + "/" + c.parts[0].Name }

// readCheckpointHeader returns the snapshot of a checkpoint, with its definition and files still to be made.
func (l *Log) readCheckpointHeader(ctx context.Context, c checkpoint) (*Snapshot, error) {
	s := l.emptySnapshot()
	s.Version, s.base = c.version, &fileSource{checkpoint: c, state: &lazyFiles{}}
	var copied [2]bool
	var v2 *protocol.CheckpointMetadata
	err := l.readCheckpoint(ctx, c, append([]string{"checkpointMetadata"}, headerKinds...), chooseActions, func(action protocol.Action) {
		s.apply(&action, &copied)
		v2 = cmp.Or(v2, action.CheckpointMetadata)
	})
	switch {
	case err != nil:
	case s.protocol == nil || s.metadata == nil:
		err = errs.New(errs.ErrCorrupt, "the checkpoint %s has no protocol or no metadata", c)
	case v2 == nil && uuidName.MatchString(c.parts[0].Name[len(versionPrefix(0)):]), v2 != nil && v2.Version != c.version:
		err = errs.New(errs.ErrCorrupt, "the checkpoint %s does not say that it is of version %d", c, c.version)
	}
	return s, err
}

// addCountTag is where a V2 checkpoint may say how many files are live.
const addCountTag = "numOfAddFiles"

// readCheckpointFiles reads all the files or, given a sifter, the adds that pass it.
func (l *Log) readCheckpointFiles(ctx context.Context, c checkpoint, sifter *sifter) (*fileState, error) {
	kinds, choose := fileKinds, chooser(nil)
	if sifter != nil {
		kinds, choose = []string{"add"}, sifter.choose
	}
	state, shared := &fileState{}, sharedPartitions{}
	var sidecars []string
	var promised string
	visit := func(action protocol.Action) {
		if add := action.Add; add != nil {
			add.PartitionValues = shared.share(add.PartitionValues)
			state.live = append(state.live, add)
		}
		if remove := action.Remove; remove != nil {
			remove.PartitionValues = shared.share(remove.PartitionValues)
			state.tombstones = append(state.tombstones, remove)
		}
		if action.Sidecar != nil {
			sidecars = append(sidecars, sidecarName(action.Sidecar))
		}
		if action.CheckpointMetadata != nil {
			promised = action.CheckpointMetadata.Tags[addCountTag]
		}
	}
	if err := l.readCheckpoint(ctx, c, append([]string{"sidecar", "checkpointMetadata"}, kinds...), choose, visit); err != nil {
		return nil, err
	}
	slices.Sort(sidecars)
	var files []logFile
	for _, name := range slices.Compact(sidecars) {
		files = append(files, logFile{name: name})
	}
	name, err := l.eachFile(ctx, files, func(f *logFile) error { return l.readCheckpointFile(ctx, f, kinds, choose, visit) })
	if errors.Is(err, storage.ErrNotFound) {
		err = errs.New(errs.ErrCorrupt, "it is missing")
	}
	if err != nil {
		return nil, fmt.Errorf("the sidecar %s of the checkpoint %s: %w", name, c, err)
	}
	found := len(state.live)
	if sifter != nil {
		found += sifter.Dropped
	}
	if count, err := strconv.Atoi(promised); err == nil && count != found {
		return nil, errs.New(errs.ErrCorrupt, "the checkpoint %s has %d files, but says that it has %d", c, found, count)
	}
	return state, nil
}

// sidecarName is in the one folder, however the sidecar is spelt.
func sidecarName(s *protocol.Sidecar) string {
	return sidecarDir + "/" + path.Base(protocol.DecodePath(s.Path))
}

// sharedPartitions lets all the files of a partition hold one map.
type sharedPartitions map[string]protocol.PartitionValues

func (s sharedPartitions) share(values protocol.PartitionValues) protocol.PartitionValues {
	if values == nil {
		return nil
	}
	var key strings.Builder
	for _, column := range slices.Sorted(maps.Keys(values)) {
		if fmt.Fprintf(&key, "%q", column); values[column] != nil {
			fmt.Fprintf(&key, "=%q", *values[column])
		}
	}
	if s[key.String()] == nil {
		s[key.String()] = values
	}
	return s[key.String()]
}

// readCheckpoint visits each action of the named kinds, and maybe others.
func (l *Log) readCheckpoint(ctx context.Context, c checkpoint, kinds []string, choose chooser, visit func(protocol.Action)) error {
	var files []logFile
	for _, part := range c.parts {
		files = append(files, logFile{name: protocol.LogFolder + "/" + part.Name, listed: &part})
	}
	if name, err := l.eachFile(ctx, files, func(f *logFile) error { return l.readCheckpointFile(ctx, f, kinds, choose, visit) }); err != nil {
		return fmt.Errorf("the checkpoint %s: %w", name, err)
	}
	return nil
}

func (l *Log) readCheckpointFile(ctx context.Context, f *logFile, kinds []string, choose chooser, visit func(protocol.Action)) error {
	if strings.HasSuffix(f.name, ".json") {
		actions, _, err := l.readActions(ctx, f.name)
		for _, action := range actions {
			visit(action)
		}
		return err
	}
	file, err := parquetio.Open(f.content, f.size)
	if err != nil {
		return err
	}
	file.CutInt96, file.FetchLimit = true, f.fetchLimit
	schema, err := actionSchema(kinds...)
	for group := 0; err == nil && group < file.Groups(); group++ {
		// The first field of every action is a required one.
		g := rowGroup{l, file, group}
		present := types.StructOf(slices.DeleteFunc(slices.Clone(schema.Fields), func(kind types.Field) bool { return file.Range(group, kind, kind.Type.Fields[0]).AllNull })...)
		var chosen parquetio.Selection
		if len(present.Fields) == 0 {
			continue
		}
		if choose != nil {
			var rows []uint32
			rows, err = choose(ctx, g, present)
			chosen = parquetio.Listed{Positions: rows}
		}
		if err == nil {
			err = g.readActions(ctx, present, chosen, visit)
		}
	}
	return err
}

// rowGroup is one of a checkpoint's.
type rowGroup struct {
	log   *Log
	file  *parquetio.File
	index int
}

// rows streams the chosen rows, or all if the selection is nil.
func (g rowGroup) rows(ctx context.Context, schema *types.Type, chosen parquetio.Selection) columnar.Stream {
	return columnar.Produce(schema, func(emit func(columnar.Batch) error) error {
		return g.file.ReadRows(ctx, g.log.env.Pool, g.index, schema, chosen, func(b columnar.Batch, _ int64, _ columnar.Runs) error { return emit(b) })
	})
}

// chooser returns the rows of a group that are worth reading whole, in order, given the kinds of action that are wanted.
type chooser func(ctx context.Context, g rowGroup, kinds *types.Type) ([]uint32, error)

// chooseActions finds the few rows that have a wanted action, by one field of each.
func chooseActions(ctx context.Context, g rowGroup, kinds *types.Type) (rows []uint32, err error) {
	probe, first := types.StructOf(), 0
	for _, kind := range kinds.Fields {
		probe.Fields = append(probe.Fields, types.Column(kind.Name, kind.Type.Select([]int{0})))
	}
	if len(probe.Fields) == 0 {
		return nil, nil
	}
	err = g.rows(ctx, probe, nil).Recycling().Each(func(b columnar.Batch) error {
		for _, column := range b.Columns {
			if columnar.NullCount(column) == b.Rows {
				continue
			}
			for row, present := range columnar.ValidityOf(column).Filled(b.Rows) {
				if present {
					rows = append(rows, uint32(first+row))
				}
			}
		}
		first += b.Rows
		return nil
	})
	slices.Sort(rows)
	return slices.Compact(rows), err
}

func (g rowGroup) readActions(ctx context.Context, schema *types.Type, chosen parquetio.Selection, visit func(protocol.Action)) error {
	withoutStats, row := map[int]*protocol.Add{}, 0
	err := structs.Decode(g.rows(ctx, schema, chosen), structs.NullIsZero, func(action protocol.Action) error {
		if err := action.Validate(); err != nil {
			return errs.New(errs.ErrCorrupt, "%w", err)
		}
		if action.Add != nil && action.Add.Stats == nil {
			withoutStats[row] = action.Add
		}
		row++
		visit(action)
		return nil
	})
	if err != nil || len(withoutStats) == 0 {
		return err
	}
	return g.readStructStats(ctx, chosen, withoutStats)
}
