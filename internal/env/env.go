// Package env holds what every operation on one table shares.
package env

import (
	"path/filepath"
	"time"

	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/storage"
)

// DefaultMemory is the budget of an operation that is given none.
const DefaultMemory = 512 << 20

// LeastMemory is the smallest budget.
const LeastMemory = 16 << 20

// Requests is how many small calls of a remote store are made at once.
const Requests = 64

// Env is a table's store, and the resources that an operation on it may use.
type Env struct {
	Store storage.Store
	// Root is the absolute path of a local table, and URL that of a remote one. With the caller's own store there may be neither.
	Root, URL string
	// Remote says that the store's calls cross a network.
	Remote bool
	// located says that the store was found by its location, as those of files elsewhere can be.
	located bool
	// Pool is for work that computes, and IO for work that mostly waits for the store.
	Pool, IO *parallel.Pool
	// Memory is the budget in bytes. Buffers take well under half of it in all,
	// because the garbage collector lets the heap grow to twice what is live.
	Memory  int64
	TempDir string
	Zone    *time.Location
	// Entry is nil unless the table was opened by name.
	Entry *Entry
	// Elsewhere, if set, decides on a folder outside the table in which its log names a file, and opens it.
	Elsewhere func(folder string) (storage.Store, error)
}

// Locate gives an Env that has its Pool the store of a location, unless it has one already.
func (e *Env) Locate(location string) (err error) {
	if url, err := storage.ParseLocation(location); err == nil {
		e.URL = url.String()
	}
	switch e.located = e.Store == nil; {
	case e.Store != nil:
	case storage.IsRemote(location):
		e.Store, err = OpenStore(location)
	default:
		if e.Root, err = LocalPath(location); err == nil {
			e.Root, err = filepath.Abs(e.Root)
		}
		if err == nil {
			e.Store, err = storage.Local(e.Root)
		}
	}
	e.IO = e.Pool
	if _, e.Remote = e.Store.(storage.Remote); e.Remote {
		e.IO = parallel.NewPool(Requests)
	}
	return err
}

// Together makes some calls of the store: at once if it is remote, and otherwise in order, up to the first error.
func (e *Env) Together(calls ...func() error) error {
	width := 1
	if e.Remote {
		width = len(calls)
	}
	return parallel.NewPool(width).Each(len(calls), func(i int) error { return calls[i]() })
}

// FetchLimit is how many bytes one reader may fetch ahead from a remote store.
func FetchLimit(memory int64) int64 { return memory / 8 }
