package unity

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/catalog/remote"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/objectstore"
	"github.com/tarn/tarn/storage"
)

// managed is the store of a catalog-managed table.
//
// It belongs to one id for good. If it fails to create its table, it never turns to a
// rival's of that name, since the files and journals that it has written are not there.
type managed struct {
	u *unity
	// name has just the schema and the table.
	name catalog.Entry
	// home is nil until the catalog has given a new table a folder.
	home atomic.Pointer[home]

	// loading lets many who need the catalog's state share a request, and loads counts those that have begun.
	loading remote.Lock
	loads   atomic.Int64
	loaded  int64 // the last that succeeded

	mu   sync.Mutex
	tail tail
	// allowed is the maintenance that the last load permitted.
	allowed []env.Maintenance

	// creating guards creation, and the choice of a home.
	creating remote.Lock
	creation creation
	// proposed says that the catalog may have the table.
	proposed atomic.Bool
}

// home is a table's id and folder.
type home struct {
	catalog.Entry
	*files
	// url is the location as the catalog spells it, which is how it finds a reserved folder again.
	url string
}

var _ interface {
	env.Owner
	storage.Remote
	storage.Syncer
} = (*managed)(nil)

func (u *unity) managed(e catalog.Entry) *managed {
	return &managed{u: u, name: catalog.Entry{Schema: e.Schema, Table: e.Table}, loading: remote.NewLock(), creating: remote.NewLock(), tail: tail{latest: -1}}
}

func (u *unity) openManaged(ctx context.Context, e catalog.Entry) (storage.Store, error) {
	m := u.managed(e)
	m.proposed.Store(true)
	if err := m.settle(e.ID, e.Location); err != nil {
		return nil, err
	}
	return m, u.needs(ctx, "a table with the feature catalogManaged", loadTable, tableCredentials)
}

func (u *unity) newManaged(ctx context.Context, e catalog.Entry) (storage.Store, error) {
	return u.managed(e), u.needs(ctx, "a new table without a LOCATION", createStaging, stagingCredentials, createTable, loadTable, tableCredentials)
}

func (m *managed) settle(id, url string) error {
	e := m.name
	e.ID, e.Location = id, fromURL(url)
	files, err := newFiles(e.Location, func(ctx context.Context, operation string) (objectstore.Grant, time.Time, error) {
		if m.isStaged() {
			return m.u.vendManaged(ctx, stagingCredentials, e, operation)
		}
		return m.u.vendManaged(ctx, tableCredentials, e, operation)
	})
	if err == nil {
		m.home.Store(&home{e, files, url})
	}
	return err
}

// isStaged reports whether this store has reserved a folder, and has not yet heard that the table exists.
func (m *managed) isStaged() bool { return m.creation.staged.Load() && m.known().latest < 0 }

func (m *managed) Permits(ctx context.Context, kind env.Maintenance) (bool, error) {
	_, err := m.load(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	return err == nil && slices.Contains(m.allowed, kind), err
}

func (m *managed) Walk(ctx context.Context, visit func(storage.Info) error) error {
	if h := m.home.Load(); h != nil {
		return h.Walk(ctx, visit)
	}
	return nil
}

func (m *managed) Create(ctx context.Context, name string) (storage.Upload, error) {
	h, err := m.writable(ctx, name)
	if err != nil {
		return nil, err
	}
	return h.Create(ctx, name)
}

func (m *managed) PutIfAbsent(ctx context.Context, name string, data []byte) error {
	h, err := m.writable(ctx, name)
	if err != nil {
		return notWritten(err)
	}
	return h.PutIfAbsent(ctx, name, data)
}

func (m *managed) Delete(ctx context.Context, names ...string) error {
	if h := m.home.Load(); h != nil {
		return h.Delete(ctx, names...)
	}
	return nil
}

func (m *managed) CheckCommits(ctx context.Context) error {
	if h := m.home.Load(); h != nil {
		return h.CheckCommits(ctx)
	}
	return nil
}

func (m *managed) Sync(ctx context.Context, dir string) error {
	if h := m.home.Load(); h != nil {
		return h.Sync(ctx, dir)
	}
	return nil
}
