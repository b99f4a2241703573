package unity

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/tarn/tarn/internal/catalog/remote"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

const (
	uniformKey = "delta.universalFormat.enabledFormats"
	// A commit is proposed so often to a catalog that is busy with a rival's, or wants its backlog published.
	proposals = 6
	// metricsTimeout bounds what a commit waits for a report that it does not need.
	metricsTimeout = 2 * time.Second
)

// notWritten adds the mark, and nothing to the text.
func notWritten(err error) error { return errs.New(storage.ErrNotWritten, "%w", err) }

func (m *managed) Propose(ctx context.Context, p *env.Proposal) error {
	if p.After.Property(uniformKey) != "" {
		return notWritten(errs.New(errs.ErrUnsupported, "Tarn cannot write to a table with both the feature catalogManaged and the property %s", uniformKey))
	}
	if p.Version == 0 {
		return m.create(ctx, p)
	}
	h := m.home.Load()
	updates, err := mirrored(p)
	if err == nil {
		err = m.u.needs(ctx, "writing to a table with the feature catalogManaged", updateTable)
	}
	var staged commit
	if err == nil {
		staged, err = h.stage(ctx, p)
	}
	if err != nil { // nobody reads a staged file that the catalog has not heard of
		return notWritten(err)
	}
	err = m.ratify(ctx, p.Version, m.u.updateRequest(m.name, h.ID, append(updates, object{"action": "add-commit", "commit": staged})...))
	if err == nil {
		m.report(ctx, p)
	}
	return err
}

func (h *home) stage(ctx context.Context, p *env.Proposal) (commit, error) {
	c := commit{Version: p.Version, Timestamp: timestampOf(p), File: fmt.Sprintf("%020d.%s.json", p.Version, uuid.NewString()), Size: int64(len(p.Data))}
	if err := h.putOwn(ctx, stagedDir+c.File, p.Data); err != nil {
		return c, err
	}
	info, err := h.Stat(ctx, stagedDir+c.File)
	c.Modified = info.ModTime.UnixMilli()
	return c, err
}

// putOwn stores a file whose name nobody else uses. If that is taken, it is by a request of ours whose answer was lost.
func (h *home) putOwn(ctx context.Context, name string, data []byte) error {
	if err := h.PutIfAbsent(ctx, name, data); !errors.Is(err, storage.ErrExists) {
		return err
	}
	return nil
}

func timestampOf(p *env.Proposal) int64 { return *p.Actions[0].CommitInfo.InCommitTimestamp }

// ratify sends one staged file's request, which the catalog accepts at most once however often it comes.
// The caller reads the version back after any error but storage.ErrNotWritten.
func (m *managed) ratify(ctx context.Context, version int64, r remote.Request) error {
	for attempt := 1; ; attempt++ {
		var answer loadedTable
		err := m.u.Call(ctx, r, &answer)
		switch code := remote.CodeOf(err); {
		case err == nil:
			_ = m.adopt(&answer) // the commit stands, and the next look at the catalog reports what is amiss
			return nil
		case code == versionTaken:
			return errs.New(storage.ErrExists, "%w", err)
		case remote.IsUnclear(err):
			return err
		case code != requirementFailed && code != backlogFull || attempt == proposals:
			return notWritten(m.u.missing(err))
		}
		t, failure := m.load(ctx) // which tells a table that has been replaced from one that is busy
		switch {
		case failure != nil:
		case t.latest >= version:
			return errs.New(storage.ErrExists, "%w", err)
		case remote.CodeOf(err) == backlogFull:
			failure = m.Publish(ctx, t.latest)
		case !remote.Sleep(ctx, remote.FirstPause):
			failure = ctx.Err()
		}
		if failure != nil {
			return notWritten(failure)
		}
	}
}

// Publish takes in those of other writers, who may have been killed before they could.
func (m *managed) Publish(ctx context.Context, version int64) (err error) {
	t := m.known()
	if t.latest < version {
		if t, err = m.load(ctx); err != nil {
			return err
		}
	}
	h, published := m.home.Load(), int64(-1)
	for _, c := range t.commits {
		if c.Version > version {
			break
		}
		if err := m.publish(ctx, h, c); err != nil {
			return fmt.Errorf("publishing version %d: %w", c.Version, err)
		}
		published = c.Version
	}
	if published < 0 {
		return nil
	}
	// The catalog now forgets these commits, so their copies must be durable.
	var answer loadedTable
	if err = h.Sync(ctx, protocol.LogFolder); err == nil {
		err = m.u.Call(ctx, m.u.updateRequest(m.name, h.ID, object{"action": "set-latest-backfilled-version", "latest-published-version": published}), &answer)
	}
	if remote.CodeOf(err) == requirementFailed { // the table is busy, and whoever commits next reports these too
		return nil
	}
	if err != nil {
		return fmt.Errorf("telling the catalog that version %d is published: %w", published, err)
	}
	return m.adopt(&answer)
}

func (m *managed) publish(ctx context.Context, h *home, c commit) error {
	name := deltalog.CommitName(c.Version)
	data, _, err := storage.ReadAll(ctx, m, name)
	if err != nil {
		return err
	}
	if int64(len(data)) != c.Size {
		return errs.New(errs.ErrCorrupt, "%s has %d bytes, and the catalog has ratified %d", stagedDir+c.File, len(data), c.Size)
	}
	if err := h.PutIfAbsent(ctx, name, data); !errors.Is(err, storage.ErrExists) {
		return err
	}
	// Once the catalog forgets the commit, whatever is there would take its place.
	there, _, err := storage.ReadAll(ctx, h, name)
	if err == nil && !bytes.Equal(bytes.TrimSpace(there), bytes.TrimSpace(data)) {
		return errs.New(errs.ErrCorrupt, "%s is not the commit that the catalog has ratified; something has written to the table by its path, so remove that file", name)
	}
	return err
}

// report gives the catalog the figures by which it plans maintenance. The commit stands without them.
func (m *managed) report(ctx context.Context, p *env.Proposal) {
	ctx, cancel := context.WithTimeout(ctx, metricsTimeout)
	defer cancel()
	figures := map[string]int64{}
	for _, action := range p.Actions {
		if action.Add != nil {
			figures["num-files-added"]++
			figures["num-bytes-added"] += action.Add.Size
		} else if action.Remove != nil && action.Remove.Size != nil {
			figures["num-files-removed"]++
			figures["num-bytes-removed"] += *action.Remove.Size
		}
	}
	if len(figures) > 0 && m.u.needs(ctx, "", reportMetrics) == nil {
		r := m.u.deltaRequest(reportMetrics, m.name, object{"table-id": m.home.Load().ID, "report": object{"commit-report": figures}})
		r.Once = true
		_ = m.u.Call(ctx, r, nil)
	}
}
