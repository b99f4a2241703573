//go:build !cgo

package duckdb

import (
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/sql/engine"
)

// Open fails, since DuckDB is written in C++.
func Open(Options) (engine.Engine, error) {
	return nil, errs.New(errs.ErrUnsupported, "queries run on DuckDB, which this program lacks because it was built without cgo")
}
