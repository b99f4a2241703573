package deltalog

import (
	"context"
	"iter"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/parquetio"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/structs"
	"github.com/tarn/tarn/storage"
)

// WriteCheckpoint writes a snapshot's checkpoint, and points the hint at it.
func (l *Log) WriteCheckpoint(ctx context.Context, s *Snapshot) error {
	if err := s.CheckWrite(); err != nil {
		return err
	}
	if err := l.env.Publish(ctx, s.Version); err != nil {
		return err
	}
	state, err := s.state(ctx, nil)
	if err != nil {
		return err
	}
	state = &fileState{live: state.live, tombstones: unexpired(state.tombstones, s.TombstoneRetention())}
	var written hint
	if s.V2Checkpoints() {
		written, err = l.writeWithSidecar(ctx, s, state)
	} else {
		written, err = l.writeActions(ctx, s, checkpointName(s.Version), slices.Concat(headerKinds, fileKinds), s.headerActions(), state)
	}
	if err != nil {
		return err
	}
	// Later snapshots start from here, so the commits before need not stay in memory.
	rebased := *s
	rebased.hinted, rebased.files = s.Version, &lazyFiles{}
	rebased.files.loaded.Store(state)
	l.remember(&rebased)
	written.AddFiles = int64(len(state.live))
	return l.advanceHint(ctx, written)
}

// EnsureCheckpoint is WriteCheckpoint, unless the version has a whole one, which readers may be using.
func (l *Log) EnsureCheckpoint(ctx context.Context, s *Snapshot) error {
	found, err := l.list(ctx, s.Version)
	if err != nil {
		return err
	}
	for _, c := range found.checkpoints {
		if c.version == s.Version {
			if err := l.checkWhole(ctx, c); !isDamage(err) {
				return err
			}
		}
	}
	return l.WriteCheckpoint(ctx, s)
}

func (l *Log) checkWhole(ctx context.Context, c checkpoint) error {
	_, err := l.readCheckpointHeader(ctx, c)
	if err == nil {
		_, err = l.readCheckpointFiles(ctx, c, nil)
	}
	return err
}

func unexpired(tombstones []*protocol.Remove, retention time.Duration) []*protocol.Remove {
	cutoff := time.Now().Add(-retention).UnixMilli()
	return slices.DeleteFunc(slices.Clone(tombstones), func(r *protocol.Remove) bool {
		return r.DeletionTimestamp == nil || *r.DeletionTimestamp < cutoff
	})
}

var (
	headerKinds = []string{"protocol", "metaData", "txn", "domainMetadata"}
	fileKinds   = []string{"add", "remove"}
)

// writeWithSidecar gives a V2 checkpoint the classic name, under which older readers find its protocol and refuse clearly.
func (l *Log) writeWithSidecar(ctx context.Context, s *Snapshot, state *fileState) (hint, error) {
	name := versionPrefix(s.Version) + ".checkpoint." + uuid.NewString() + ".parquet"
	files, err := l.writeActions(ctx, s, sidecarDir+"/"+name, fileKinds, nil, state)
	if err != nil {
		return hint{}, err
	}
	actions := append(s.headerActions(),
		protocol.Action{CheckpointMetadata: &protocol.CheckpointMetadata{Version: s.Version, Tags: map[string]string{addCountTag: strconv.Itoa(len(state.live))}}},
		protocol.Action{Sidecar: &protocol.Sidecar{Path: name, SizeInBytes: files.SizeInBytes, ModificationTime: time.Now().UnixMilli()}})
	written, err := l.writeActions(ctx, s, checkpointName(s.Version), slices.Concat(headerKinds, fileKinds, []string{"checkpointMetadata", "sidecar"}), actions, &fileState{})
	written.Size, written.SizeInBytes = written.Size+files.Size, written.SizeInBytes+files.SizeInBytes
	return written, err
}

func (l *Log) writeActions(ctx context.Context, s *Snapshot, name string, kinds []string, header []protocol.Action, state *fileState) (hint, error) {
	rows, err := checkpointRows(header, state)
	if err != nil {
		return hint{}, err
	}
	columns, err := rows.Schema.FindAll(kinds)
	if err != nil {
		return hint{}, err
	}
	rows = rows.Map(rows.Schema.Select(columns), func(b columnar.Batch) (columnar.Batch, error) { return b.Select(columns), nil })
	if rows, err = s.withStatsForms(rows); err != nil {
		return hint{}, err
	}
	layout, err := parquetio.NewLayout(rows.Schema, s.Codec())
	if err != nil {
		return hint{}, err
	}
	upload, err := l.env.Store.Create(ctx, name)
	if err != nil {
		return hint{}, err
	}
	w := layout.NewWriter(upload)
	if err = w.WriteAll(l.env.Pool, rows); err == nil {
		err = w.Close()
	}
	if err != nil {
		upload.Abort()
		return hint{}, err
	}
	return hint{Version: s.Version, Size: w.Rows(), SizeInBytes: w.Size()}, upload.Commit()
}

// advanceHint never points the hint at an older checkpoint than one that exists.
func (l *Log) advanceHint(ctx context.Context, h hint) error {
	if hinted := l.hintedVersion(ctx); hinted > h.Version {
		if found, err := l.list(ctx, hinted); err != nil || len(found.checkpoints) > 0 {
			return err
		}
	}
	data, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return storage.Put(ctx, l.env.Store, hintName, append(data, '\n'))
}

func orEmpty[M ~map[string]V, V any](m M) M {
	if m == nil {
		return M{}
	}
	return m
}

// headerActions returns the state besides files, with no required collection left null.
func (s *Snapshot) headerActions() []protocol.Action {
	metadata := *s.Metadata
	metadata.Configuration, metadata.Format.Options = orEmpty(metadata.Configuration), orEmpty(metadata.Format.Options)
	metadata.PartitionColumns = append([]string{}, metadata.PartitionColumns...)
	header := []protocol.Action{{Protocol: s.Protocol}, {Metadata: &metadata}}
	for _, app := range slices.Sorted(maps.Keys(s.txns)) {
		header = append(header, protocol.Action{Txn: s.txns[app]})
	}
	for _, domain := range slices.Sorted(maps.Keys(s.domains)) {
		header = append(header, protocol.Action{DomainMetadata: s.domains[domain]})
	}
	return header
}

func checkpointRows(header []protocol.Action, state *fileState) (columnar.Stream, error) {
	actions, err := structs.Encode(headerAndAdds(header, state))
	if err != nil {
		return actions, err
	}
	// Tombstones are most of a busy table's rows, and far quicker to encode without the other kinds of action.
	type removal struct{ Remove *protocol.Remove }
	removals, err := structs.Encode(func(yield func(removal) bool) {
		var remove protocol.Remove
		for _, file := range state.tombstones {
			remove = *file
			if remove.DataChange = false; !yield(removal{&remove}) {
				return
			}
		}
	})
	schema := actions.Schema
	return columnar.Produce(schema, func(emit func(columnar.Batch) error) error {
		if err := actions.Each(emit); err != nil {
			return err
		}
		return removals.Each(func(b columnar.Batch) error {
			b = b.Spread([]int{schema.Index("remove")}, len(schema.Fields))
			for i, f := range schema.Fields {
				if b.Columns[i] == nil {
					b.Columns[i] = columnar.Nulls(f.Type, b.Rows)
				}
			}
			return emit(b)
		})
	}), err
}

func headerAndAdds(header []protocol.Action, state *fileState) iter.Seq[protocol.Action] {
	return func(yield func(protocol.Action) bool) {
		for _, action := range header {
			if !yield(action) {
				return
			}
		}
		for _, file := range state.live {
			add := *file
			add.DataChange, add.PartitionValues = false, orEmpty(add.PartitionValues)
			if !yield(protocol.Action{Add: &add}) {
				return
			}
		}
	}
}
