package diff

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/deltalog"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/scan"
	"github.com/tarn/tarn/internal/types"
	"github.com/tarn/tarn/internal/write"
)

// Version is one side of a comparison.
type Version struct {
	Env      *env.Env
	Snapshot *deltalog.Snapshot
}

// Options choose what to compare.
type Options struct {
	Key     []string
	Columns []string
	Where   string
	Args    []any
}

// side is the rows of a version that the other may lack.
type side struct {
	scanner scan.Scanner
	files   []*protocol.Add
	filter  *expr.Expr
}

func sidesOf(ctx context.Context, from, to Version, o Options) (sides [2]side, err error) {
	tables := [2]*protocol.Definition{from.Snapshot.Definition, to.Snapshot.Definition}
	// A file means the same in both versions only if one definition can read them both.
	shared := from.Env == to.Env && tables[0].Metadata.ID == tables[1].Metadata.ID
	switch {
	case shared && tables[1].ReadsRowsOf(tables[0]):
		tables[0] = tables[1]
	case shared && tables[0].ReadsRowsOf(tables[1]):
		tables[1] = tables[0]
	default:
		shared = false
	}
	now, holders := time.Now(), map[protocol.FileKey]int{}
	for i, v := range []Version{from, to} {
		s := &sides[i]
		if s.scanner = (scan.Scanner{Env: v.Env, Table: tables[i]}); o.Where != "" || len(o.Args) > 0 {
			if s.filter, err = expr.Condition(o.Where, tables[i].Schema, expr.Env{Zone: from.Env.Zone, Args: o.Args, Now: now}); err != nil {
				return sides, fmt.Errorf("version %d: %w", v.Snapshot.Version, err)
			}
		}
		files, err := v.Snapshot.Files(ctx)
		if err != nil {
			return sides, err
		}
		pruned, err := s.scanner.Prune(files, s.filter)
		if err != nil {
			return sides, err
		}
		s.files = slices.Clone(pruned.Files)
		for _, file := range s.files {
			holders[file.Key()]++
		}
	}
	for i := 0; shared && i < len(sides); i++ {
		sides[i].files = slices.DeleteFunc(sides[i].files, func(file *protocol.Add) bool { return holders[file.Key()] == len(sides) })
	}
	return sides, nil
}

// comparedSchema returns the columns to compare, in types that hold the values of both sides.
func comparedSchema(sides [2]side, o Options) (*types.Type, error) {
	old, newer := sides[0].scanner.Table.Schema, sides[1].scanner.Table.Schema
	schema := protocol.MergeSchemas(newer, old).Bare().AsNullable()
	for _, c := range protocol.ChangedTypes(old, schema) {
		if c.To.WidensTo(c.From) {
			schema = schema.Replace(c.Path, c.From)
		}
	}
	if len(o.Columns) > 0 {
		chosen := func(name string) bool {
			return slices.ContainsFunc(o.Columns, func(c string) bool { return strings.EqualFold(c, name) })
		}
		columns, err := schema.FindAll(append(slices.DeleteFunc(slices.Clone(o.Key), chosen), o.Columns...))
		if err != nil {
			return nil, err
		}
		schema = schema.Select(columns)
	}
	for _, s := range sides {
		if _, err := s.conform(columnar.StreamOf(s.scanner.Table.Schema.Select(s.columnsIn(schema))), schema); err != nil {
			return nil, fmt.Errorf("the versions have different types, so choose other columns: %w", err)
		}
	}
	return schema, nil
}

func (s side) columnsIn(schema *types.Type) []int {
	own := s.scanner.Table.Schema
	return slices.DeleteFunc(own.All(), func(c int) bool { return schema.Index(own.Fields[c].Name) < 0 })
}

func (s side) conform(rows columnar.Stream, schema *types.Type) (columnar.Stream, error) {
	return write.Convert(rows, schema, s.scanner.Env.Zone)
}
