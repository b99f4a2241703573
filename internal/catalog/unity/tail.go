package unity

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
)

const (
	stagedDir     = protocol.LogFolder + "/_staged_commits/"
	versionDigits = 20
)

// commit is a staged file, as the catalog is told of it and tells of it.
type commit struct {
	Version   int64  `json:"version"`
	Timestamp int64  `json:"timestamp"`
	File      string `json:"file-name"`
	Size      int64  `json:"file-size"`
	Modified  int64  `json:"file-modification-timestamp"`
}

// tail is the end of the log, as the catalog once had it. It is immutable.
type tail struct {
	// latest is -1 while no table is known.
	latest int64
	// commits lead up to latest without a gap. All before them are published.
	commits []commit
}

func (t tail) find(version int64) *commit {
	if i := int64(len(t.commits)) - 1 - (t.latest - version); i >= 0 && version <= t.latest {
		return &t.commits[i]
	}
	return nil
}

// loadedTable is the Delta API's answer about a table.
type loadedTable struct {
	Metadata struct {
		ID string `json:"table-uuid"`
	} `json:"metadata"`
	Commits []commit          `json:"commits"`
	Latest  *int64            `json:"latest-table-version"`
	Allowed []env.Maintenance `json:"allowed-maintenance-operations"`
}

func (m *managed) known() tail {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.tail
}

// adopt takes in an answer, unless a later one has overtaken it.
func (m *managed) adopt(answer *loadedTable) error {
	if !strings.EqualFold(answer.Metadata.ID, m.home.Load().ID) {
		return errReplaced
	}
	if answer.Latest == nil || *answer.Latest < 0 {
		return errs.New(errs.ErrCorrupt, "the catalog does not give the table's latest version")
	}
	t := tail{*answer.Latest, answer.Commits}
	slices.SortFunc(t.commits, func(a, b commit) int { return cmp.Compare(a.Version, b.Version) })
	for i, c := range t.commits {
		if due := t.latest - int64(len(t.commits)-1-i); c.Version != due {
			return errs.New(errs.ErrCorrupt, "the catalog's commits do not lead up to its latest version, %d, without a gap", t.latest)
		}
		if version, _ := versionOf(c.File); version != c.Version || strings.ContainsAny(c.File, `/\`) {
			return errs.New(errs.ErrCorrupt, "the catalog names %q for version %d, which is no staged commit of that version", c.File, c.Version)
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if t.latest > m.tail.latest || t.latest == m.tail.latest && len(t.commits) < len(m.tail.commits) {
		m.tail = t
	}
	return nil
}

// load returns a tail that is no older than the call.
func (m *managed) load(ctx context.Context) (tail, error) {
	if !m.proposed.Load() {
		return m.known(), nil
	}
	before := m.loads.Load()
	if err := m.loading.Take(ctx); err != nil {
		return tail{}, err
	}
	defer m.loading.Release()
	if m.loaded > before {
		return m.known(), nil
	}
	var answer loadedTable
	number, staged := m.loads.Add(1), m.isStaged()
	err := m.u.missing(m.u.Call(ctx, m.u.deltaRequest(loadTable, m.name, nil), &answer))
	if err == nil {
		err = m.adopt(&answer)
	}
	if errors.Is(err, catalog.ErrNoTable) || errors.Is(err, catalog.ErrNoSchema) || errors.Is(err, errReplaced) {
		if err = errReplaced; staged {
			err = nil
		}
	}
	if err == nil {
		m.mu.Lock()
		m.loaded, m.allowed = number, answer.Allowed
		m.mu.Unlock()
	}
	return m.known(), err
}
