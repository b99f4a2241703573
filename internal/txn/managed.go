package txn

import (
	"context"

	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/protocol"
)

// checkOwner refuses a change that would make a table catalog-managed without a catalog, or break the rules of one that is.
func (t *Txn) checkOwner() error {
	switch {
	case t.Env.Owner() != nil:
		return t.Definition.CheckManaged(definitionOf(t.Read))
	case t.Definition.Protocol.CatalogManaged():
		return protocol.ErrNeedsCatalog
	}
	return nil
}

// put claims a version: from the table's catalog if that manages it, and otherwise from the store.
func (t *Txn) put(ctx context.Context, commit *deltalog.Commit, data []byte) error {
	if owner := t.Env.Owner(); owner != nil {
		return owner.Propose(ctx, &env.Proposal{Version: commit.Version, Before: definitionOf(t.base), After: t.Definition, Actions: commit.Actions, Data: data})
	}
	return t.Env.Store.PutIfAbsent(ctx, deltalog.CommitName(commit.Version), data)
}

func definitionOf(s *deltalog.Snapshot) *protocol.Definition {
	if s == nil {
		return nil
	}
	return s.Definition
}
