package protocol

import (
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tarn/tarn/internal/literal"
	"github.com/tarn/tarn/internal/types"
)

// StatsSchema returns the struct in which a checkpoint can hold a file's statistics.
func (d *Definition) StatsSchema(clustering [][]string) *types.Type {
	long, bounds, nulls := types.Of(types.Long), types.StructOf(), types.StructOf()
	for _, c := range d.IndexedColumns(clustering) {
		if nulls = withLeaf(nulls, c.Path, long); !c.Type.Kind.IsNested() && c.Type.Kind != types.Binary && c.Type.Kind != types.Boolean {
			bounds = withLeaf(bounds, c.Path, c.Type.Bare())
		}
	}
	return types.StructOf(slices.DeleteFunc([]types.Field{
		types.Column("numRecords", long), types.Column("minValues", bounds), types.Column("maxValues", bounds),
		types.Column("nullCount", nulls), types.Column("tightBounds", types.Of(types.Boolean)),
	}, func(f types.Field) bool { return f.Type.Kind == types.Struct && len(f.Type.Fields) == 0 })...)
}

// withLeaf adds a field that follows all those that a struct has.
func withLeaf(t *types.Type, path []string, leaf *types.Type) *types.Type {
	fields, inner := t.Fields, types.StructOf()
	if len(path) == 1 {
		return types.StructOf(append(fields, types.Column(path[0], leaf))...)
	}
	if last := len(fields) - 1; last >= 0 && fields[last].Name == path[0] {
		fields, inner = fields[:last], fields[last].Type
	}
	return types.StructOf(append(fields, types.Column(path[0], withLeaf(inner, path[1:], leaf)))...)
}

// Cells is one object of a file's statistics.
type Cells map[string]jsontext.Value

// ParseCells returns no cells for text that is no JSON object.
func ParseCells(text string) (cells Cells) {
	if json.Unmarshal([]byte(text), &cells, lenient) != nil {
		return nil
	}
	return cells
}

// Within returns the object under a name.
func (c Cells) Within(name string) Cells { return ParseCells(string(c[name])) }

// Value returns the cell under a name, or NULL unless it is exactly a value of the type.
func (c Cells) Value(name string, t *types.Type) types.Value {
	text := string(c[name])
	if kind := c[name].Kind(); kind == '"' && json.Unmarshal(c[name], &text) != nil || kind == 0 || kind == 'n' || kind == '{' || kind == '[' {
		return types.Value{}
	}
	if m, _ := literal.ParseMoment(text); t.Kind == types.Timestamp && m.Zone == nil { // it is in its writer's zone, which is unknown
		return types.Value{}
	}
	if v, ok := literal.Parse(text, t, time.UTC); ok {
		return v
	}
	return types.Value{}
}

// EncodeCell returns a statistic as JSON, or nil if it has no safe form there.
func EncodeCell(v types.Value, t *types.Type) []byte {
	switch day := literal.FloorDiv(v.Int, literal.MicrosPerDay); {
	case !v.Valid, t.Kind == types.Binary, !utf8.ValidString(v.Text), math.IsInf(v.Float, 0), math.IsNaN(v.Float):
		return nil
	case t.Kind == types.String:
		return appendString(nil, v.Text)
	case t.Kind.IsFloat(): // a float's exact value as a double reads back rightly at either width
		return literal.AppendFloat(nil, v.Float, 64)
	case !t.Kind.IsTemporal():
		return literal.Append(nil, v, t, time.UTC)
	case t.Kind == types.Date && v.Int >= firstBoundDay && v.Int <= lastBoundDay:
		return appendString(nil, string(literal.AppendDate(nil, v.Int)))
	case t.Kind == types.Date || day < firstBoundDay || day > lastBoundDay:
		return nil
	case t.Kind == types.Timestamp:
		return appendString(nil, string(literal.AppendWall(nil, v.Int, 'T', 3))+"Z")
	default:
		return appendString(nil, string(literal.AppendWall(nil, v.Int, 'T', 3)))
	}
}

// AppendMember starts a member of the JSON object that is open.
func AppendMember(out []byte, name string) []byte {
	if out[len(out)-1] != '{' {
		out = append(out, ',')
	}
	return append(appendString(out, name), ':')
}
