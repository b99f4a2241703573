package write

import (
	"fmt"
	"slices"
	"time"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/expr"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// checkReads refuses a change to what a constraint or generated column reads.
func checkReads(before, after *protocol.Definition, zone *time.Location) error {
	for _, c := range protocol.ChangedTypes(before.Schema, after.Schema) {
		if err := CheckUnused(before, c.Path, zone); err != nil {
			return fmt.Errorf("the type of column %s cannot change: %w", types.QuotePath(c.Path), err)
		}
	}
	var err error
	before.Schema.Walk(func(path []string, f types.Field) {
		now, gone := after.Schema.Along(path)
		if err != nil || gone != nil {
			return
		}
		// Structs compare and hash by position, and a CHAR compares padded.
		t := now[len(now)-1].Type
		if t.Padded == f.Type.Padded && slices.Equal(t.Names(), f.Type.Names()) {
			return
		}
		if err = checkUnread(before, zone, func(read []string) bool { return protocol.HasPrefix(path, read) }); err != nil {
			err = fmt.Errorf("column %s cannot change from %s to %s: %w", types.QuotePath(path), f.Type, t, err)
		}
	})
	return err
}

// CheckUnused refuses if a constraint or generated column reads a field, a part of it, or something that it is part of.
func CheckUnused(table *protocol.Definition, path []string, zone *time.Location) error {
	return checkUnread(table, zone, func(read []string) bool { return protocol.HasPrefix(read, path) || protocol.HasPrefix(path, read) })
}

func checkUnread(table *protocol.Definition, zone *time.Location, matters func(read []string) bool) error {
	r, err := NewRules(table, zone, nil)
	if err != nil {
		return err
	}
	reads := func(e *expr.Expr) bool {
		return slices.ContainsFunc(e.Refs(), func(ref protocol.ColumnRef) bool { return matters(ref.Path) })
	}
	for _, c := range r.checks {
		if reads(c.condition) {
			return errs.New(errs.ErrConstraint, "%s (%s) depends on it", c.description, c.condition)
		}
	}
	for _, g := range r.generated {
		if reads(g.value) {
			return errs.New(errs.ErrConstraint, "the generated column %s (%s) depends on it", types.QuoteName(table.Schema.Fields[g.column].Name), g.value)
		}
	}
	return nil
}
