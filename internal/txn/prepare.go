package txn

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
)

func (t *Txn) nextVersion() int64 {
	if t.base == nil {
		return 0
	}
	return t.base.Version + 1
}

// prepare makes the commit that would follow t.base. Its time and row ids hold for this attempt only.
func (t *Txn) prepare(ctx context.Context) (*deltalog.Commit, error) {
	if err := t.checkIceberg(ctx); err != nil {
		return nil, err
	}
	now := time.Now().UnixMilli()
	info := &protocol.CommitInfo{
		Timestamp: now, Operation: t.Operation, OperationParameters: t.Parameters, OperationMetrics: t.Metrics,
		IsolationLevel: "Serializable", IsBlindAppend: new(t.Reads == nil), EngineInfo: "Tarn", TxnID: t.id,
	}
	if t.Rearranges {
		info.IsolationLevel = "SnapshotIsolation"
	}
	if t.Read != nil {
		info.ReadVersion = new(t.Read.Version) // a pointer into the snapshot would keep it, and so all earlier ones
	}
	if t.Definition.TracksRows() {
		info.Tags = protocol.LooseTexts{"delta.rowTracking.preserved": "true"}
	}
	metadata, err := t.stamp(ctx, info)
	if err != nil {
		return nil, err
	}
	commit := &deltalog.Commit{Version: t.nextVersion(), Actions: []protocol.Action{{CommitInfo: info}}}
	add := func(action protocol.Action) { commit.Actions = append(commit.Actions, action) }
	if t.base == nil || t.Definition.Protocol != t.base.Protocol {
		add(protocol.Action{Protocol: t.Definition.Protocol})
	}
	if t.base == nil || metadata != t.base.Metadata {
		add(protocol.Action{Metadata: metadata})
	}
	positions := t.Positions
	if t.Once != nil {
		positions = append([]protocol.Txn{*t.Once}, positions...)
	}
	for _, position := range positions {
		if _, reached := Reached(t.base, &position); !reached {
			position.LastUpdated = &now
			add(protocol.Action{Txn: &position})
		}
	}
	domains, err := t.domains()
	if err != nil {
		return nil, err
	}
	for _, domain := range domains {
		add(protocol.Action{DomainMetadata: domain})
	}
	for _, file := range t.Removes {
		remove := file.Removal(now)
		remove.DataChange = !t.Rearranges
		add(protocol.Action{Remove: remove})
	}
	for _, file := range slices.Concat(t.Restated, t.Adds) {
		if t.Rearranges {
			file.DataChange = false
		}
		add(protocol.Action{Add: file})
	}
	for _, file := range t.ChangeFiles {
		add(protocol.Action{ChangeFile: file})
	}
	return commit, t.assignRowIDs(commit)
}

// domains returns those that the commit sets. A table that takes up clustering must list its columns, even if there are none.
func (t *Txn) domains() ([]*protocol.DomainMetadata, error) {
	starts := t.Definition.Protocol.Has(protocol.Clustering) && (t.base == nil || !t.base.Protocol.Has(protocol.Clustering))
	if !starts || slices.ContainsFunc(t.Domains, func(d *protocol.DomainMetadata) bool { return d.Domain == protocol.ClusteringDomain }) {
		return t.Domains, nil
	}
	none, err := protocol.RecordClusteringColumns(nil)
	return append(slices.Clip(t.Domains), none), err
}

// stamp gives a commit its own time if the table wants that, and returns the metadata that goes with it.
func (t *Txn) stamp(ctx context.Context, info *protocol.CommitInfo) (*protocol.Metadata, error) {
	metadata := t.Definition.Metadata
	if !t.Definition.InCommitTimestamps() {
		return metadata, nil
	}
	if info.InCommitTimestamp = &info.Timestamp; t.base == nil {
		return metadata, nil
	}
	previous, err := t.base.CommitMillis(ctx)
	if info.Timestamp = max(info.Timestamp, previous+1); !t.base.InCommitTimestamps() {
		metadata = metadata.StartingTimestamps(t.nextVersion(), info.Timestamp)
	}
	return metadata, err
}

// assignRowIDs gives the next ids to the rows of each of a commit's files that has none.
func (t *Txn) assignRowIDs(commit *deltalog.Commit) error {
	if !t.Definition.AssignsRowIDs() {
		return nil
	}
	before, err := protocol.HighestRowID(t.base.Domain(protocol.RowTrackingDomain))
	if err != nil {
		return err
	}
	// A clone or a restore brings ids of its own, and the highest of those.
	isMark := func(a protocol.Action) bool {
		return a.DomainMetadata != nil && a.DomainMetadata.Domain == protocol.RowTrackingDomain
	}
	highest := before
	if i := slices.IndexFunc(commit.Actions, isMark); i >= 0 {
		brought, err := protocol.HighestRowID(commit.Actions[i].DomainMetadata)
		if err != nil {
			return err
		}
		highest, commit.Actions = max(before, brought), slices.DeleteFunc(commit.Actions, isMark)
	}
	for i, action := range commit.Actions {
		if action.Add == nil || action.Add.BaseRowID != nil && action.Add.DefaultRowCommitVersion != nil {
			continue
		}
		file, rows := *action.Add, action.Add.Rows()
		if file.BaseRowID == nil {
			if rows < 0 || highest >= math.MaxInt64-rows {
				return errs.New(errs.ErrCorrupt, "the rows of %s cannot be given ids: their number is unknown, or the ids have run out", file.Key().Path)
			}
			file.BaseRowID, highest = new(highest+1), highest+rows
		}
		file.DefaultRowCommitVersion, commit.Actions[i].Add = new(commit.Version), &file
	}
	if highest > before {
		commit.Actions = append(commit.Actions, protocol.Action{DomainMetadata: protocol.RecordHighestRowID(highest)})
	}
	return nil
}
