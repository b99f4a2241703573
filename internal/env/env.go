// Package env holds what every operation on one table shares.
package env

import (
	"time"

	"github.com/tarn/tarn/internal/parallel"
	"github.com/tarn/tarn/storage"
)

// DefaultMemory is the budget of an operation that is given none.
const DefaultMemory = 512 << 20

// LeastMemory is the smallest budget.
const LeastMemory = 16 << 20

// Env is a table's store, and the resources that an operation on it may use.
type Env struct {
	Store storage.Store
	// Root is the absolute path of a local table, which may name files elsewhere on this machine, as a shallow clone does.
	Root string
	Pool *parallel.Pool
	// Memory is the budget in bytes. Buffers take well under half of it in all,
	// because the garbage collector lets the heap grow to twice what is live.
	Memory  int64
	TempDir string
	Zone    *time.Location
}
