package web

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/inside"
	"github.com/tarn/tarn/internal/protocol"
)

const commitsPerPage = 50

type commitRow struct {
	Version, Previous          int64
	Time                       time.Time
	Operation, Details, Engine string
	// The counts are nil if they cannot be known. The shares are of the largest on the page.
	Added, Updated, Removed                *int64
	AddedShare, UpdatedShare, RemovedShare float64
}

type historyData struct {
	Commits []commitRow
	// Older and Newer are the last versions of the neighbouring pages, or -1.
	Older, Newer int64
}

// history reads just one page's commits, by their numbers.
func history(ctx context.Context, v visit) (any, error) {
	last, err := v.number("until", v.Latest)
	if err != nil {
		return nil, err
	}
	last = min(last, v.Latest)
	_, latest := inside.Snapshot(v.latest)
	first := max(0, last-commitsPerPage+1)
	commits, times, err := latest.Span(ctx, first, last)
	if err != nil {
		return nil, err
	}
	d := &historyData{Older: -1, Newer: -1}
	if len(commits) > 0 && commits[0].Version == first {
		d.Older = first - 1
	}
	if last < v.Latest {
		d.Newer = min(v.Latest, last+commitsPerPage)
	}
	counter, most := rowCounter{log: inside.Table(v.table).Log}, int64(0)
	for i, c := range commits {
		info := c.Info()
		row := commitRow{Version: c.Version, Previous: c.Version - 1, Time: times[i], Operation: info.Operation, Details: info.Details(), Engine: info.EngineInfo}
		if err := counter.count(ctx, c, &row); err != nil {
			return nil, err
		}
		d.Commits, most = append(d.Commits, row), max(most, orZero(row.Added)+orZero(row.Updated)+orZero(row.Removed))
	}
	for i := range d.Commits {
		row := &d.Commits[i]
		row.AddedShare, row.UpdatedShare, row.RemovedShare = share(orZero(row.Added), most), share(orZero(row.Updated), most), share(orZero(row.Removed), most)
	}
	if len(commits) > 0 && d.Older < 0 {
		d.Commits[0].Previous = -1
	}
	slices.Reverse(d.Commits)
	return d, nil
}

func orZero(n *int64) int64 {
	if n == nil {
		return 0
	}
	return *n
}

// rowCounter is given commits in order. It takes the counts that they record, and otherwise those of their files' statistics.
type rowCounter struct {
	log *deltalog.Log
	// live is nil until a commit removes a file without saying how many rows go. It then follows the commits.
	live map[protocol.FileKey]*protocol.Add
}

func (r *rowCounter) count(ctx context.Context, c *deltalog.Commit, row *commitRow) error {
	defer r.follow(c)
	row.Added, row.Updated, row.Removed = c.Info().Rows()
	switch op := c.Info().Operation; {
	case row.Added != nil && row.Removed != nil, (op == "UPDATE" || op == "DELETE") && (row.Updated != nil || row.Removed != nil):
		row.Added, row.Updated, row.Removed = new(orZero(row.Added)), new(orZero(row.Updated)), new(orZero(row.Removed))
		return nil
	case r.live == nil && slices.ContainsFunc(c.Actions, func(a protocol.Action) bool { return a.Remove != nil && a.Remove.DataChange }):
		if err := r.load(ctx, c.Version-1); err != nil {
			return err
		}
	}
	if added, removed, known := r.byFiles(c); known {
		if recorded := row.Added; recorded != nil && *recorded < added && added-*recorded <= removed { // the others were only copied
			added, removed = *recorded, removed-(added-*recorded)
		}
		row.Added, row.Updated, row.Removed = &added, new(int64), &removed
	}
	return nil
}

func (r *rowCounter) byFiles(c *deltalog.Commit) (added, removed int64, known bool) {
	gains := map[string]int64{} // by path, since a file may only change its deletion vector
	for _, a := range c.Actions {
		file, sign := a.Add, int64(1)
		switch {
		case a.Remove != nil && a.Remove.DataChange:
			file, sign = r.live[a.Remove.Key()], -1
		case a.Add == nil || !a.Add.DataChange:
			continue
		}
		if file == nil || file.LiveRows() < 0 {
			return 0, 0, false
		}
		gains[file.Key().Path] += sign * file.LiveRows()
	}
	for _, gain := range gains {
		added, removed = added+max(0, gain), removed+max(0, -gain)
	}
	return added, removed, true
}

func (r *rowCounter) load(ctx context.Context, version int64) error {
	r.live = map[protocol.FileKey]*protocol.Add{}
	before, err := r.log.At(ctx, version)
	if errors.Is(err, errs.ErrNotFound) { // it has been cleaned up
		return nil
	}
	if err != nil {
		return err
	}
	files, err := before.Files(ctx)
	for _, file := range files {
		r.live[file.Key()] = file
	}
	return err
}

func (r *rowCounter) follow(c *deltalog.Commit) {
	for _, a := range c.Actions {
		if a.Add != nil && r.live != nil {
			r.live[a.Add.Key()] = a.Add
		}
	}
}
