package iceberg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/iceberg/format"
)

// The Iceberg table's properties. VersionKey is in each snapshot's summary too.
const (
	VersionKey = "delta-version"
	tableKey   = "tarn.delta-table-id"
	copyKey    = "tarn.copy"
	// numberKey shows another engine's change of the metadata, which keeps the properties under a new number.
	numberKey = "tarn.metadata-version"
	// commitKey tells the synced commit from another of its version, such as after the log is restored from a backup.
	commitKey = "tarn.delta-commit"
	// GenerationKey changes when the metadata starts afresh, because Iceberg cannot follow a change of the Delta table.
	GenerationKey = "tarn.generation"
	// versionWithVectors is the first of Iceberg's that has deletion vectors.
	usualVersion, versionWithVectors = 2, 3
	// mostSnapshots keeps the metadata small under frequent commits.
	mostSnapshots = 100
)

// Pair is a Delta table and its Iceberg one.
type Pair struct {
	Env *env.Env
	Log *deltalog.Log
	// CopyTo, if set, is where an independent Iceberg table is. Otherwise that shares the Delta table's folder and files.
	CopyTo *env.Env
}

// Folder returns the Iceberg table's.
func (p Pair) Folder() Folder {
	if p.CopyTo != nil {
		return Folder{p.CopyTo}
	}
	return Folder{p.Env}
}

// Synced is the outcome of a sync.
type Synced struct {
	*Version
	// Changed is false if the Iceberg table was up to date.
	Changed bool
	// Restarted says that the earlier snapshots have been dropped.
	Restarted                  bool
	FilesAdded, FilesRemoved   int
	VectorsAdded, BytesWritten int64
}

// DeltaVersion returns the one that the current snapshot shows, or -1 if Tarn has not made that.
func (v *Version) DeltaVersion() int64 {
	version, err := strconv.ParseInt(v.Current().Summary[VersionKey], 10, 64)
	if err != nil || v.Properties[tableKey] == "" {
		return -1
	}
	return version
}

// Hook syncs after each commit of a table that asks for that.
func (p Pair) Hook(ctx context.Context, s *deltalog.Snapshot) error {
	if !s.WantsIceberg() {
		return nil
	}
	synced, err := p.Sync(ctx)
	if err == nil {
		err = p.Folder().UpdateCatalogs(ctx, synced.Version)
	}
	if err != nil {
		return fmt.Errorf("syncing Iceberg, which the next commit tries again: %s", err.Error())
	}
	return nil
}

// Sync brings the Iceberg table up to the newest Delta version.
func (p Pair) Sync(ctx context.Context) (synced Synced, err error) {
	folder := p.Folder()
	if p.CopyTo != nil && (p.CopyTo.Root != "" || p.CopyTo.URL != "") && folder.contains(p.Env) {
		return synced, errs.New(errs.ErrInvalid, "a copy needs a folder of its own, apart from the Delta table's")
	}
	err = untilPublished(func() error {
		base, err := folder.Current(ctx)
		if err != nil {
			return err
		}
		s, err := p.Log.Latest(ctx)
		if err != nil {
			return err
		}
		if err := p.checkOurs(ctx, base, s); err != nil {
			return err
		}
		if p.follows(base, s) && base.DeltaVersion() == s.Version && p.continues(ctx, base) {
			if synced = (Synced{Version: base}); folder.hinted(ctx) == base.Number {
				return nil
			}
			return folder.hint(ctx, base.Number)
		}
		if synced, err = p.advance(ctx, base, s); base != nil {
			return folder.unlessOvertaken(ctx, base.Number, err)
		}
		return err
	})
	if err == nil && p.CopyTo != nil {
		err = folder.sweepCopy(ctx, time.Now().Add(-p.Log.Known().TombstoneRetention()))
	}
	return synced, err
}

func (p Pair) advance(ctx context.Context, base *Version, s *deltalog.Snapshot) (Synced, error) {
	r := &revision{Pair: p, folder: p.Folder(), delta: s}
	err := p.Log.Sync(ctx) // so that no crash takes back what Iceberg shows
	if err == nil {
		err = r.define(base)
	}
	if err == nil {
		err = r.writeSnapshot(ctx)
	}
	if err != nil {
		r.folder.DeleteLeftovers(ctx, r.written)
		return Synced{}, err
	}
	r.Properties[commitKey] = p.commitMark(ctx, s.Version)
	r.Properties[format.NameMappingKey] = format.Text(r.columns.mapping.Fields)
	expired := time.Now().Add(-s.TombstoneRetention()).UnixMilli()
	snapshots := append(slices.Clone(r.Snapshots[max(0, len(r.Snapshots)+1-mostSnapshots):]), r.snapshot)
	for len(snapshots) > 1 && snapshots[1].Millis < expired { // another engine's vacuum may have taken its files
		snapshots = snapshots[1:]
	}
	r.SetSnapshots(snapshots)
	if err = r.folder.publish(ctx, r.Version); errors.Is(err, errLost) && !errors.Is(err, errBuried) {
		r.folder.DeleteLeftovers(ctx, r.written)
	}
	r.Changed = true
	return r.Synced, err
}

// define prepares the next version, without its snapshot.
func (r *revision) define(base *Version) (err error) {
	specOf := func() format.Spec { return format.SpecOf(r.columns.schema.Select(r.delta.PartitionColumns)) }
	if r.follows(base, r.delta) {
		mapping, err := base.NameMapping()
		if err != nil {
			return damaged(versionName(base.Number), err)
		}
		if r.columns, err = newColumns(r.delta.Definition, mapping, r.CopyTo != nil); err != nil {
			return err
		}
		if r.columns.evolves(base.Metadata, specOf()) {
			r.base, r.Version = base, &Version{base.Number + 1, new(*base.Metadata)}
			r.Properties, r.earlier = maps.Clone(base.Properties), format.ByID(base.Schema().Type)
		}
	}
	if r.base == nil {
		if r.columns, err = newColumns(r.delta.Definition, &format.MappedField{}, r.CopyTo != nil); err != nil {
			return err
		}
		if err := r.restart(base, specOf()); err != nil {
			return err
		}
	}
	r.setSchema()
	r.Properties[VersionKey] = strconv.FormatInt(r.delta.Version, 10)
	r.snapshot = format.Snapshot{ID: 1 + rand.Int64N(1<<62), Sequence: r.LastSequence + 1, Millis: max(time.Now().UnixMilli(), r.UpdatedMillis), SchemaID: r.SchemaID}
	if r.base != nil {
		r.snapshot.ParentID = &r.base.SnapshotID
	}
	r.partitioning, err = r.Partitioning(r.SpecID)
	return err
}

func (r *revision) restart(base *Version, spec format.Spec) error {
	location, err := r.folder.location()
	r.Version = &Version{1, &format.Metadata{
		FormatVersion: usualVersion, UUID: uuid.NewString(), Location: location, Specs: []format.Spec{spec}, SortOrders: []format.SortOrder{{}},
		LastPartitionID: format.FirstPartitionID + int32(len(spec.Fields)) - 1,
		Properties:      map[string]string{tableKey: r.delta.Metadata.ID, GenerationKey: uuid.NewString()},
	}}
	if r.CopyTo != nil {
		r.Properties[copyKey] = "true"
	} else {
		r.Properties["gc.enabled"] = "false" // or Iceberg's own clean-up could delete the Delta table's files
	}
	if r.Restarted = base != nil; r.Restarted {
		r.Number, r.LastSequence, r.UpdatedMillis = base.Number+1, base.LastSequence, base.UpdatedMillis
		if r.follows(base, r.delta) {
			r.UUID, r.Location = base.UUID, base.Location
		}
	}
	return err
}

// setSchema uses an earlier schema again if it is the same, as a catalog would.
func (r *revision) setSchema() {
	r.SchemaID = slices.IndexFunc(r.Schemas, func(s format.Schema) bool {
		return format.Text(s) == format.Text(format.Schema{ID: s.ID, Type: r.columns.schema})
	})
	if r.SchemaID < 0 {
		r.SchemaID, r.Schemas = len(r.Schemas), append(slices.Clip(r.Schemas), format.Schema{ID: len(r.Schemas), Type: r.columns.schema})
	}
	for id := range format.ByID(r.columns.schema) {
		r.LastColumnID = max(r.LastColumnID, id)
	}
}
