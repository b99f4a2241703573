package deltalog

import (
	"context"
	"slices"
	"strconv"

	"github.com/tarn/tarn/internal/columnar"
	"github.com/tarn/tarn/internal/parquetio"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// A checkpoint may hold its adds' statistics as structs, as well as or instead of as JSON.
const (
	statsField            = "stats"
	parsedStatsField      = "stats_parsed"
	parsedPartitionsField = "partitionValues_parsed"
)

// readStructStats gives statistics to some adds, by their places among the chosen rows, if it has them as structs.
func (g rowGroup) readStructStats(ctx context.Context, chosen parquetio.Selection, adds map[int]*protocol.Add) error {
	t := g.file.FieldType("add", parsedStatsField)
	if t == nil || t.Kind != types.Struct {
		return nil
	}
	schema, first := types.StructOf(types.Column("add", types.StructOf(types.Column(parsedStatsField, t)))), 0
	return g.rows(ctx, schema, chosen).Each(func(b columnar.Batch) error {
		stats := b.View(schema).Children[0].Children[0]
		for row := range b.Rows {
			if add := adds[first+row]; add != nil && stats.Valid.At(row) {
				add.Stats = new(string(appendStats(nil, stats, row)))
			}
		}
		first += b.Rows
		return nil
	})
}

// appendStats writes a struct as JSON, without the cells that are null or that JSON statistics have no form for.
func appendStats(out []byte, stats *columnar.View, row int) []byte {
	out = append(out, '{')
	for i, cell := range stats.Children {
		switch name, k := stats.Type.Fields[i].Name, cell.Type.Kind; {
		case !cell.Valid.At(row):
		case k == types.Struct:
			out = appendStats(protocol.AppendMember(out, name), cell, row)
		case k.IsInteger():
			out = strconv.AppendInt(protocol.AppendMember(out, name), cell.Value(row).Int, 10)
		case !k.IsNested():
			if value := protocol.EncodeCell(cell.Value(row), cell.Type); value != nil {
				out = append(protocol.AppendMember(out, name), value...)
			}
		}
	}
	return append(out, '}')
}

// withStatsForms gives a checkpoint's adds their statistics in the forms that the table asks for.
func (s *Snapshot) withStatsForms(rows columnar.Stream) (columnar.Stream, error) {
	asJSON, asStruct := s.CheckpointStats()
	clustering, err := s.Clustering()
	if err != nil || asJSON && !asStruct {
		return rows, err
	}
	column := rows.Schema.Index("add")
	plain := rows.Schema.Fields[column].Type
	kept := slices.DeleteFunc(plain.All(), func(i int) bool { return !asJSON && plain.Fields[i].Name == statsField })
	add, parsed := plain.Select(kept), types.StructOf()
	if asStruct {
		parsed.Fields = append(parsed.Fields, types.Column(parsedStatsField, s.StatsSchema(clustering)))
	}
	if partitions := s.PartitionSchema(); asStruct && len(partitions.Fields) > 0 {
		stored := partitions.AsNullable().MapFields(func(f types.Field) types.Field { return types.Column(f.StoredName(), f.Type) })
		parsed.Fields = append(parsed.Fields, types.Column(parsedPartitionsField, stored))
	}
	add.Fields = append(add.Fields, parsed.Fields...)
	return rows.Map(rows.Schema.Replace([]string{"add"}, add), func(b columnar.Batch) (columnar.Batch, error) {
		adds := b.Columns[column]
		more, err := s.parseAdds(columnar.ViewOf(plain, adds), b.Rows, parsed)
		if err != nil {
			return b, err
		}
		children := append(columnar.Batch{Columns: columnar.Children(adds)}.Select(kept).Columns, more.Columns...)
		b.Columns[column] = columnar.FromChildren(add, b.Rows, nil, children, columnar.ValidityOf(adds))
		return b, nil
	}), nil
}

// parseAdds returns the statistics and partition values of some adds, as far as the schema has columns for them.
func (s *Snapshot) parseAdds(adds *columnar.View, rows int, schema *types.Type) (columnar.Batch, error) {
	out := columnar.NewBuilder(schema)
	stats, partitions := adds.Children[adds.Type.Index(statsField)], adds.Children[adds.Type.Index("partitionValues")]
	for row := range rows {
		if len(out.Children) > 0 && stats.Valid.At(row) {
			appendCells(out.Children[0], protocol.ParseCells(stats.Value(row).Text))
		}
		if len(out.Children) > 1 && partitions.Valid.At(row) {
			if err := s.appendPartition(out.Children[1], partitions, row); err != nil {
				return columnar.Batch{}, err
			}
		}
		out.EndNested()
	}
	parsed, err := out.Finish()
	return columnar.Batch{Rows: rows, Columns: columnar.Children(parsed)}, err
}

func appendCells(b *columnar.Builder, cells protocol.Cells) {
	for i, f := range b.Type.Fields {
		if child := b.Children[i]; f.Type.Kind == types.Struct {
			appendCells(child, cells.Within(f.Name))
		} else {
			child.Append(cells.Value(f.Name, f.Type))
		}
	}
	b.EndNested()
}

func (s *Snapshot) appendPartition(b *columnar.Builder, partitions *columnar.View, row int) error {
	values := protocol.PartitionValues{}
	for at, end := partitions.Span(row); at < end; at++ {
		values[partitions.Children[0].Value(at).Text] = new(partitions.Children[1].Value(at).Text)
	}
	for i, column := range b.Type.Fields {
		v, err := values.Get(column, s.log.env.Zone)
		if err != nil {
			return err
		}
		b.Children[i].Append(v)
	}
	b.EndNested()
	return nil
}
