package txn

import (
	"context"
	"strconv"
	"time"

	"github.com/tarn/tarn/internal/deltalog"
)

// A vacuum commits before it deletes anything. The commit names its cutoff: files that were older, and that no version needed then, may be gone.
const (
	VacuumOperation = "VACUUM"
	CutoffParameter = "cutoffMillis"
)

// checkVacuums refuses if one has run since t.base with a retention so short that it may have taken the change's own files.
func (t *Txn) checkVacuums(ctx context.Context, newest *deltalog.Snapshot) error {
	for winner, err := range t.Log.CommitsAfter(ctx, t.base, newest) {
		if err != nil {
			return err
		}
		info := winner.Info()
		// A file's time may lag the clock, or be cut to a second.
		if cutoff, err := strconv.ParseInt(info.OperationParameters[CutoffParameter], 10, 64); err == nil && info.Operation == VacuumOperation && t.Begun.Add(-time.Second).UnixMilli() <= cutoff {
			return conflict("the vacuum at version %d may have deleted files that this operation was about to commit", winner.Version)
		}
	}
	return nil
}
