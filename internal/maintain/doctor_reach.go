package maintain

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
)

// checkTimeTravel goes back until a commit has removed a file that is gone.
func (e *examination) checkTimeTravel(ctx context.Context) error {
	e.EarliestVersion = e.survey.Earliest
	reason := "the log before it has been cleaned up"
walk:
	for commit, err := range e.survey.Backward(ctx, time.Time{}) {
		if err != nil {
			return err
		}
		if commit.Version <= e.EarliestVersion {
			break
		}
		for _, action := range commit.Actions {
			if action.Remove == nil {
				continue
			}
			missing, err := e.firstMissing(ctx, e.present, action.Remove.Path, action.Remove.DeletionVector)
			if err != nil && !errors.Is(err, errs.ErrUnsupported) {
				return err
			}
			if missing != "" {
				e.EarliestVersion, reason = commit.Version, "files of the version before are gone"
				break walk
			}
		}
	}
	if e.EarliestVersion == 0 {
		e.find("time_travel", Note, "", "time travel reaches back to version 0")
	} else {
		e.find("time_travel", Note, "", "time travel reaches back to version %d; %s", e.EarliestVersion, reason)
	}
	return nil
}

func (e *examination) checkFeed(ctx context.Context) error {
	if e.EarliestChanges = -1; !e.s.ChangeFeed() || len(e.survey.Entries) == 0 {
		e.find("change_feed", Note, "", "there is no change feed")
		return nil
	}
	first, changes, err := e.Log.Feed(ctx)
	if err != nil {
		return err
	}
	for _, c := range slices.Backward(changes) {
		for _, vector := range []*protocol.DeletionVector{c.File.DeletionVector, c.Within} {
			if c.Version < first {
				break
			}
			missing, err := e.firstMissing(ctx, e.present, c.File.Path, vector)
			if err != nil && !errors.Is(err, errs.ErrUnsupported) {
				return err
			}
			if missing != "" {
				first = c.Version + 1
			}
		}
	}
	e.EarliestChanges = first
	e.find("change_feed", Note, "", "the change feed can be read from version %d on", first)
	return nil
}
