package env

import (
	"context"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

// Owner is the store of a catalog-managed table. Its log shows just the commits that the
// catalog has ratified, under their published names whether or not they are published yet.
type Owner interface {
	storage.Store
	// Required returns the properties, features among them, that a new table must have.
	Required(ctx context.Context) (map[string]string, error)
	// Propose takes the place of PutIfAbsent for a commit, and its errors mean the same.
	Propose(ctx context.Context, p *Proposal) error
	// Publish copies the ratified commits up to a version into the log, in order.
	Publish(ctx context.Context, version int64) error
	// Permits asks the catalog.
	Permits(ctx context.Context, kind Maintenance) (bool, error)
}

// Maintenance is a kind that a catalog-managed table's catalog must permit. Checkpoints and checksums need no leave.
type Maintenance string

// The kinds, by Unity Catalog's names.
const (
	Reorganizing Maintenance = "DATA_REORGANIZATION"
	CleaningData Maintenance = "DATA_CLEANUP"
	CleaningLog  Maintenance = "METADATA_CLEANUP"
)

// Proposal is a commit that a catalog is asked to ratify.
type Proposal struct {
	Version int64
	// Before is nil for version 0.
	Before, After *protocol.Definition
	// Actions start with the commitInfo, which has an in-commit timestamp. Data is their encoding.
	Actions []protocol.Action
	Data    []byte
}

// Owner returns nil unless the table was opened through a catalog that manages it.
func (e *Env) Owner() Owner {
	owner, _ := e.Store.(Owner)
	return owner
}

// Permits reports whether maintenance may be done, as it always may unless a catalog manages the table.
func (e *Env) Permits(ctx context.Context, kind Maintenance) (bool, error) {
	if e.Owner() == nil {
		return true, nil
	}
	return e.Owner().Permits(ctx, kind)
}

// CheckPermits is Permits for an operation that a user has asked for.
func (e *Env) CheckPermits(ctx context.Context, kind Maintenance, operation string) error {
	if permits, err := e.Permits(ctx, kind); permits || err != nil {
		return err
	}
	return errs.New(errs.ErrUnsupported, "the table has the feature catalogManaged, and its catalog does not permit %s (%s)", operation, kind)
}

// NewProperties returns the properties of a new table, given the user's.
func (e *Env) NewProperties(ctx context.Context, given map[string]string) (map[string]string, error) {
	if e.Owner() == nil {
		return given, nil
	}
	required, err := e.Owner().Required(ctx)
	if err != nil {
		return nil, err
	}
	return protocol.WithRequired(given, required)
}

// Publish makes sure that a version's commit is in the log's folder, as it always is unless a catalog manages the table.
func (e *Env) Publish(ctx context.Context, version int64) error {
	if e.Owner() == nil {
		return nil
	}
	return e.Owner().Publish(ctx, version)
}
