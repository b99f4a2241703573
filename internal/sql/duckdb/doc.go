// Package duckdb runs queries on an embedded DuckDB. Rows cross as vectors, which are copied whole.
package duckdb

// Options are the engine's resources. Zero ones are DuckDB's defaults.
type Options struct {
	Threads int
	Memory  int64
	TempDir string
}
