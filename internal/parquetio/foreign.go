package parquetio

import (
	"fmt"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// CheckPortable refuses a file that could not be a table's as it is, because other engines would fail on one of its columns.
func (f *File) CheckPortable() error {
	for _, leaf := range f.leaves {
		m, err := leaf.meaning()
		if err == nil && (m.unsigned || m.nanosPerUnit == 1) {
			err = errs.New(errs.ErrUnsupported, "a table's files cannot hold unsigned integers, or times in nanoseconds")
		}
		if err != nil {
			return fmt.Errorf("column %q: %w", strings.Join(leaf.path, "."), err)
		}
	}
	return nil
}

// HasUnusualColumn reports whether one has nanoseconds, UUIDs or half floats, which Spark does not read.
func (f *File) HasUnusualColumn() bool {
	for _, leaf := range f.leaves {
		switch annotation(leaf.element).(type) {
		case *format.UUIDType, *format.Float16Type:
			return true
		}
		if m, err := leaf.meaning(); err != nil || m.nanosPerUnit == 1 {
			return true
		}
	}
	return false
}

// FooterStats returns what the footer proves about the last of the fields on a path, in all the row groups.
func (f *File) FooterStats(path []types.Field) protocol.ColumnStats {
	t := path[len(path)-1].Type
	stats, bounded, first := protocol.ColumnStats{Path: protocol.StoredPath(path), Type: t}, true, true
	for group := range f.Groups() {
		r := f.Range(group, path...)
		switch nulls := f.nullsIn(group, path); {
		case r.AllNull && stats.Nulls >= 0:
			stats.Nulls += f.GroupRows(group)
		case nulls < 0 || stats.Nulls < 0:
			stats.Nulls = -1
		default:
			stats.Nulls += nulls
		}
		if r.AllNull || f.GroupRows(group) == 0 {
			continue
		}
		if bounded = bounded && r.Min.Valid && r.Max.Valid && !r.NaNAboveMax; bounded && (first || types.Compare(t.Kind, r.Min, stats.Min) < 0) {
			stats.Min = r.Min
		}
		if bounded && (first || types.Compare(t.Kind, r.Max, stats.Max) > 0) {
			stats.Max = r.Max
		}
		first = false
	}
	if !bounded {
		stats.Min, stats.Max = types.Value{}, types.Value{}
	}
	return stats
}

// nullsIn returns -1 if the footer does not tell.
func (f *File) nullsIn(group int, path []types.Field) int64 {
	n := f.root
	for _, field := range path {
		if n, _ = n.find(field); n == nil {
			return -1
		}
	}
	if !n.isLeaf() || n.rep > 0 {
		return -1
	}
	if n.def == 0 {
		return 0
	}
	if nulls := f.footer.RowGroups[group].Columns[n.column].Meta.Statistics.NullCount; nulls.Valid {
		return max(-1, nulls.V)
	}
	return -1
}

// HoldsPlainly reports whether the file has a flat column under just its name and type, in a form on which all readers agree.
func (f *File) HoldsPlainly(column types.Field) bool {
	n := f.root.child(column.Name)
	if n == nil || n.name != column.Name || !n.isLeaf() || n.rep > 0 || column.Type.Padded || column.Type.Kind == types.Void {
		return false
	}
	switch annotation(n.element).(type) {
	case *format.EnumType, *format.JsonType, *format.UUIDType, *format.BsonType:
		return false
	}
	m, err := n.meaning()
	isTime := column.Type.Kind == types.Timestamp || column.Type.Kind == types.TimestampNTZ
	return err == nil && m.typ.Equal(column.Type) && !m.unsigned && (!isTime || m.nanosPerUnit == 1000) && (!column.Type.Kind.IsTemporal() || !f.julianDates)
}

// Identified returns the file's schema with each field's id, or 0, in a mapping. A column that other engines could fail on or misread is VOID.
func (f *File) Identified() *types.Type { return f.root.identified() }

func (n *node) identified() *types.Type {
	if n.isLeaf() {
		if m, err := n.meaning(); err == nil && !m.unsigned && (m.nanosPerUnit == 0 || m.nanosPerUnit == 1000) {
			return m.typ
		}
		return types.Of(types.Void)
	}
	t := &types.Type{Kind: n.kind, Fields: make([]types.Field, len(n.children))}
	for i, child := range n.children {
		name := child.name
		if n.kind != types.Struct {
			name = map[types.Kind][]string{types.Array: {"element"}, types.Map: {"key", "value"}}[n.kind][i]
		}
		t.Fields[i] = types.Field{Name: name, Type: child.identified(), Nullable: true, Mapping: &types.Mapping{Name: name, ID: child.element.FieldID}}
	}
	return t
}

// HasLegacyCalendar reports whether Spark has written early dates or times as Julian ones.
func (f *File) HasLegacyCalendar() bool { return f.julianDates || f.julianInt96 }
