package deltalog

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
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

var checkpointSchema = sync.OnceValues(func() (*types.Type, error) { return structs.TypeOf(reflect.TypeFor[protocol.Action]()) })

// readCheckpointHeader returns the snapshot of a checkpoint, with its definition and files still to be made.
func (l *Log) readCheckpointHeader(ctx context.Context, c checkpoint) (*Snapshot, error) {
	s := l.emptySnapshot()
	s.Version, s.base = c.version, &fileSource{checkpoint: c, state: &lazyFiles{}}
	var copied [2]bool
	err := l.readCheckpoint(ctx, c, []string{"protocol", "metaData", "txn", "domainMetadata"}, func(action protocol.Action) {
		s.apply(&action, &copied)
	})
	if err == nil && (s.protocol == nil || s.metadata == nil) {
		err = errs.New(errs.ErrCorrupt, "the checkpoint %s/%s has no protocol or no metadata", logDir, c.parts[0].Name)
	}
	return s, err
}

func (l *Log) readCheckpointFiles(ctx context.Context, c checkpoint) (*fileState, error) {
	state, shared := &fileState{}, sharedPartitions{}
	err := l.readCheckpoint(ctx, c, []string{"add", "remove"}, func(action protocol.Action) {
		if add := action.Add; add != nil {
			add.PartitionValues = shared.share(add.PartitionValues)
			state.live = append(state.live, add)
		}
		if remove := action.Remove; remove != nil {
			remove.PartitionValues = shared.share(remove.PartitionValues)
			state.tombstones = append(state.tombstones, remove)
		}
	})
	return state, err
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

// readCheckpoint visits each row with only the named kinds of action.
func (l *Log) readCheckpoint(ctx context.Context, c checkpoint, kinds []string, visit func(protocol.Action)) error {
	schema, err := checkpointSchema()
	if err != nil {
		return err
	}
	columns, err := schema.FindAll(kinds)
	if err != nil {
		return err
	}
	for _, part := range c.parts {
		if err := l.readCheckpointPart(ctx, part, schema.Select(columns), visit); err != nil {
			return fmt.Errorf("the checkpoint %s/%s: %w", logDir, part.Name, err)
		}
	}
	return nil
}

func (l *Log) readCheckpointPart(ctx context.Context, part storage.Info, schema *types.Type, visit func(protocol.Action)) error {
	object, err := l.env.Store.Open(ctx, logDir+"/"+part.Name)
	if err != nil {
		return err
	}
	defer object.Close()
	if !sameFile(object.Info(), part) { // the table may have been deleted and made again
		return errs.New(errs.ErrCorrupt, "it has been replaced since the table was opened")
	}
	file, err := parquetio.Open(object, object.Info().Size)
	if err != nil {
		return err
	}
	rows := columnar.Produce(schema, func(emit func(columnar.Batch) error) error {
		for group := range file.Groups() {
			// The first field of every action is a required one.
			holdsAny := slices.ContainsFunc(schema.Fields, func(kind types.Field) bool {
				first := kind.Type.Fields[0]
				return !file.Range(group, protocol.ColumnRef{Path: []string{kind.Name, first.Name}, Type: first.Type}).AllNull
			})
			if holdsAny {
				if err := file.ReadGroup(ctx, l.env.Pool, group, schema, emit); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return structs.Decode(rows, structs.NullIsZero, func(action protocol.Action) error {
		if err := action.Validate(); err != nil {
			return errs.New(errs.ErrCorrupt, "%w", err)
		}
		visit(action)
		return nil
	})
}
