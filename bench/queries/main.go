//go:build cgo

// Command queries is the Go side of the TPC-H benchmark. It prints JSON.
//
//	queries reference       the 22 queries and their answers at scale 1, which DuckDB carries
//	queries tarn FOLDER     their seconds and rows on the Delta tables in a folder
//	queries duckdb FOLDER   their seconds for the same DuckDB alone, on each table's Parquet files
package main

import (
	"database/sql"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	duck "github.com/duckdb/duckdb-go-bindings"
	"github.com/go-json-experiment/json"

	_ "github.com/tarn/tarn/sqldriver"
)

var tables = strings.Fields("customer lineitem nation orders part partsupp region supplier")

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func fetch(db *sql.DB, query string) (all [][]string) {
	rows := must(db.Query(query))
	defer rows.Close()
	cells := make([]any, len(must(rows.Columns())))
	for rows.Next() {
		row := make([]string, len(cells))
		for i := range row {
			cells[i] = &row[i]
		}
		all = append(all, must(row, rows.Scan(cells...)))
	}
	return must(all, rows.Err())
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func bareDuckDB(folder string) func(string) [][]string {
	var db duck.Database
	var connection duck.Connection
	if duck.Open("", &db) != duck.StateSuccess || duck.Connect(db, &connection) != duck.StateSuccess {
		log.Fatal("DuckDB does not start")
	}
	run := func(query string) [][]string {
		var result duck.Result
		defer duck.DestroyResult(&result)
		if duck.Query(connection, query, &result) != duck.StateSuccess {
			log.Fatal(duck.ResultError(&result))
		}
		return nil
	}
	for _, table := range tables {
		run(fmt.Sprintf("CREATE VIEW %s AS FROM read_parquet(%s)", table, quote(filepath.Join(folder, table, "*.parquet"))))
	}
	return run
}

func main() {
	db := must(sql.Open("tarn", ""))
	db.SetMaxOpenConns(1) // names belong to a connection
	queries := fetch(db, "SELECT query, answer FROM tpch_queries() JOIN tpch_answers() USING (query_nr) WHERE scale_factor = 1 ORDER BY query_nr")
	run := func(query string) [][]string { return fetch(db, query) }
	switch os.Args[1] {
	case "reference":
		must(os.Stdout.Write(must(json.Marshal(queries))))
		return
	case "duckdb":
		run = bareDuckDB(os.Args[2])
	default:
		for _, table := range tables {
			must(db.Exec("CREATE TABLE "+table+" LOCATION ?", filepath.Join(os.Args[2], table)))
		}
	}
	seconds, answers := make([]float64, len(queries)), make([][][]string, len(queries))
	for range 2 { // the first pass warms up
		for i, query := range queries {
			start := time.Now()
			answers[i] = run(query[0])
			seconds[i] = time.Since(start).Seconds()
		}
	}
	must(os.Stdout.Write(must(json.Marshal(map[string]any{"seconds": seconds, "answers": answers}))))
}
