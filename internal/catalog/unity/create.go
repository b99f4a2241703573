package unity

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tarn/tarn/internal/catalog/remote"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

// creation is how far a new table has got. The catalog reserves a folder, version 0 is written there, and then the table gets its name.
type creation struct {
	staged   atomic.Bool
	required map[string]string
	// request is set once version 0 is written. Only it can ever create the table.
	request *remote.Request
	// doubt says that it may have been accepted.
	doubt bool
	// failed ends the attempt, since the writer then deletes the files that version 0 names.
	failed error
}

var errLostName = errs.New(errs.ErrConflict, "another writer created the table first; nothing was committed, and it is safe to run this again")

// writable returns the table's home, which it may first reserve, for a file that is not a commit.
func (m *managed) writable(ctx context.Context, name string) (*home, error) {
	if commitVersion(name) >= 0 {
		return nil, protocol.ErrNeedsCatalog
	}
	if m.home.Load() == nil {
		if _, err := m.Required(ctx); err != nil {
			return nil, err
		}
	}
	return m.home.Load(), nil
}

func (m *managed) Required(ctx context.Context) (map[string]string, error) {
	if err := m.creating.Take(ctx); err != nil {
		return nil, err
	}
	defer m.creating.Release()
	if m.home.Load() != nil {
		return m.creation.required, m.creation.failed
	}
	var answer struct {
		ID       string `json:"table-id"`
		Location string `json:"location"`
		Protocol struct {
			Readers []string `json:"reader-features"`
			Writers []string `json:"writer-features"`
		} `json:"required-protocol"`
		Properties map[string]string `json:"required-properties"`
	}
	switch err := m.u.Call(ctx, m.u.deltaRequest(createStaging, m.name, object{"name": m.name.Table}), &answer); {
	case isTaken(err):
		return nil, errLostName
	case err != nil:
		return nil, fmt.Errorf("reserving a place in the catalog: %w", m.u.missing(err))
	case answer.ID == "" || answer.Location == "":
		return nil, errors.New("the catalog has given the new table no id or no location")
	}
	required := map[string]string{}
	maps.Copy(required, answer.Properties)
	maps.DeleteFunc(required, func(_, value string) bool { return value == "" }) // null leaves the value to the writer
	for _, feature := range slices.Concat(answer.Protocol.Readers, answer.Protocol.Writers) {
		maps.Copy(required, protocol.FeatureProperty(feature))
	}
	m.creation.required = required
	m.creation.staged.Store(true)
	return required, m.settle(answer.ID, answer.Location)
}

// create is Propose for version 0.
func (m *managed) create(ctx context.Context, p *env.Proposal) error {
	if err := m.creating.Take(ctx); err != nil {
		return notWritten(err)
	}
	defer m.creating.Release()
	c, h := &m.creation, m.home.Load()
	switch {
	case c.failed != nil:
		return notWritten(c.failed)
	case !m.isStaged():
		return storage.ErrExists
	}
	first := c.request == nil
	if first {
		r, err := m.createRequest(h, p)
		if err == nil {
			err = h.putOwn(ctx, deltalog.CommitName(0), p.Data)
		}
		if c.failed = err; err != nil {
			return notWritten(err)
		}
		c.request = &r
	}
	m.proposed.Store(true)
	var answer loadedTable
	err := m.u.Call(ctx, *c.request, &answer)
	c.doubt = c.doubt || err == nil || remote.IsUnclear(err)
	if err == nil {
		err = m.adopt(&answer)
	}
	if err != nil && c.doubt { // a second request is refused if the first was accepted
		t, loadErr := m.load(ctx)
		if loadErr == nil && t.latest >= 0 {
			err = nil
		}
	}
	switch {
	case err == nil && first:
		return nil
	case err == nil: // version 0 is an earlier proposal's, and reading it back tells whose
		return storage.ErrExists
	case c.doubt:
		return err
	case isTaken(err):
		c.failed = errLostName
	default:
		c.failed = fmt.Errorf("adding it to the catalog: %w", m.u.missing(err))
	}
	return notWritten(c.failed)
}

func (m *managed) createRequest(h *home, p *env.Proposal) (remote.Request, error) {
	columns, err := apiType(jsontext.Value(p.After.Metadata.SchemaString))
	domains, _, domainsErr := apiDomains(p.Actions)
	body := object{
		"name": h.Table, "location": h.url, "table-type": "MANAGED", "columns": columns,
		"partition-columns": p.After.Metadata.PartitionColumns, "protocol": apiProtocol(p.After.Protocol),
		"properties": ownProperties(p.After), "last-commit-timestamp-ms": timestampOf(p),
	}
	if len(domains) > 0 {
		body["domain-metadata"] = domains
	}
	if comment := commentOf(p.After); comment != "" {
		body["comment"] = comment
	}
	return m.u.deltaRequest(createTable, m.name, body), errors.Join(err, domainsErr)
}
