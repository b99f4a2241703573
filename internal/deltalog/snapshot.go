package deltalog

import (
	"maps"
	"slices"
	"time"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

// Snapshot is a table at one version. It never changes, and is safe for
// concurrent use. Its list of files is read only when someone asks for it.
type Snapshot struct {
	Version int64
	*protocol.Definition
	header

	log    *Log
	file   storage.Info         // the version's commit; empty if only its checkpoint is left
	info   *protocol.CommitInfo // of that commit; nil if it has not been read
	listed time.Time            // when a listing last vouched for this line of snapshots
	hinted int64                // what _last_checkpoint said before that listing
	// The files are those of base, changed by the commits of tail.
	base  *fileSource
	tail  *link
	files *lazyFiles
}

// header is the state besides files. Its maps are shared between snapshots, and copied to be changed.
type header struct {
	protocol *protocol.Protocol
	metadata *protocol.Metadata
	txns     map[string]*protocol.Txn
	domains  map[string]*protocol.DomainMetadata
}

// link is a list of commits, newest first, that later snapshots extend without copying.
type link struct {
	commit   *Commit
	previous *link
}

// since returns the commits from a version on, oldest first.
func (k *link) since(version int64) []*Commit {
	var commits []*Commit
	for ; k != nil && k.commit.Version >= version; k = k.previous {
		commits = append(commits, k.commit)
	}
	slices.Reverse(commits)
	return commits
}

func (l *Log) emptySnapshot() *Snapshot {
	return &Snapshot{Version: -1, log: l, listed: time.Now(), base: &fileSource{}, files: &lazyFiles{}}
}

// Domain returns the table's metadata of this name, or nil. A nil snapshot has none.
func (s *Snapshot) Domain(name string) *protocol.DomainMetadata {
	if s == nil {
		return nil
	}
	return s.domains[name]
}

// Domains returns the names of the table's domains.
func (s *Snapshot) Domains() []string { return slices.Sorted(maps.Keys(s.domains)) }

// Apps returns those that have recorded a version.
func (s *Snapshot) Apps() []string { return slices.Sorted(maps.Keys(s.txns)) }

// Clustering returns the stored paths of the columns that the table is clustered by. A nil snapshot has none.
func (s *Snapshot) Clustering() ([][]string, error) {
	return protocol.ClusteringColumns(s.Domain(protocol.ClusteringDomain))
}

// TxnVersion returns the version that an application last recorded.
func (s *Snapshot) TxnVersion(app string) (int64, bool) {
	if txn, ok := s.txns[app]; ok {
		return txn.Version, true
	}
	return 0, false
}

// apply takes in an action. copied notes which of the two maps are already its own.
func (h *header) apply(action *protocol.Action, copied *[2]bool) {
	if action.Protocol != nil {
		h.protocol = action.Protocol
	}
	if action.Metadata != nil {
		h.metadata = action.Metadata
	}
	if txn := action.Txn; txn != nil {
		h.txns = copyOnce(h.txns, &copied[0])
		h.txns[txn.AppID] = txn
	}
	if domain := action.DomainMetadata; domain != nil {
		h.domains = copyOnce(h.domains, &copied[1])
		if h.domains[domain.Domain] = domain; domain.Removed {
			delete(h.domains, domain.Domain)
		}
	}
}

func copyOnce[V any](m map[string]V, copied *bool) map[string]V {
	if *copied {
		return m
	}
	fresh := make(map[string]V, len(m)+1)
	maps.Copy(fresh, m)
	*copied = true
	return fresh
}

// after returns the snapshot that follows some commits.
func (s *Snapshot) after(commits ...*Commit) (_ *Snapshot, err error) {
	next := *s
	next.files = &lazyFiles{}
	if state := s.files.loaded.Load(); state != nil {
		next.base, next.tail = &fileSource{checkpoint: s.base.checkpoint, state: s.files}, nil
	}
	var copied [2]bool
	for _, commit := range commits {
		for i := range commit.Actions {
			next.apply(&commit.Actions[i], &copied)
		}
		next.Version, next.file, next.tail = commit.Version, commit.File, &link{commit, next.tail}
		if next.info = commit.Info(); commit.compacted {
			next.info = nil
		}
	}
	if next.protocol == nil || next.metadata == nil {
		return nil, errs.New(errs.ErrCorrupt, "the log has no protocol or no metadata at version %d", next.Version)
	}
	if d := next.Definition; d == nil || d.Protocol != next.protocol || d.Metadata != next.metadata {
		if next.protocol.CatalogManaged() && s.log.env.Owner() == nil {
			return nil, protocol.ErrNeedsCatalog
		}
		if next.Definition, err = protocol.Define(next.protocol, next.metadata); err != nil {
			return nil, err
		}
	}
	return &next, nil
}
