package deltalog

import (
	"slices"

	"github.com/tarn/tarn/internal/protocol"
)

// changedRows returns a commit's change files or, if it has none, what its removes and adds amount to, deletions first.
func changedRows(commit *Commit) []ChangedRows {
	var recorded, deleted, inserted []ChangedRows
	removed := map[string]int{}
	for _, action := range commit.Actions {
		if c := action.ChangeFile; c != nil {
			recorded = append(recorded, ChangedRows{File: &protocol.Add{Path: c.Path, PartitionValues: c.PartitionValues}})
		}
		if r := action.Remove; r != nil && r.DataChange {
			removed[r.Key().Path] = len(deleted)
			deleted = append(deleted, ChangedRows{File: &protocol.Add{Path: r.Path, PartitionValues: r.PartitionValues, DeletionVector: r.DeletionVector}, Kind: protocol.Deleted})
		}
	}
	if recorded != nil || onlyCopiedRows(commit.Info()) {
		return recorded
	}
	for _, action := range commit.Actions {
		if action.Add == nil || !action.Add.DataChange {
			continue
		}
		now := ChangedRows{File: new(*action.Add), Kind: protocol.Inserted}
		i, stays := removed[action.Add.Key().Path]
		if stays { // each side is the rows that only the other's vector lists
			old := &deleted[i]
			now.Within, old.Within, old.File.PartitionValues = old.File.DeletionVector, now.File.DeletionVector, now.File.PartitionValues
			if old.Within == nil {
				old.File = nil
			}
		}
		if delete(removed, action.Add.Key().Path); !stays || now.Within != nil {
			inserted = append(inserted, now)
		}
	}
	return append(slices.DeleteFunc(deleted, func(r ChangedRows) bool { return r.File == nil }), inserted...)
}

// onlyCopiedRows recognises a MERGE of Spark's that rewrote files without changing a row, and so wrote no change file.
func onlyCopiedRows(info *protocol.CommitInfo) bool {
	m := info.OperationMetrics
	return info.Operation == "MERGE" && m["numTargetRowsInserted"] == "0" && m["numTargetRowsUpdated"] == "0" && m["numTargetRowsDeleted"] == "0"
}
