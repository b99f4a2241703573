package unity

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/internal/types"
)

// columnInfo is a column in the general API. Engines read its JSON, and people its text.
type columnInfo struct {
	Name      string `json:"name"`
	Text      string `json:"type_text"`
	JSON      string `json:"type_json"`
	TypeName  string `json:"type_name"`
	Precision int    `json:"type_precision"`
	Scale     int    `json:"type_scale"`
	Position  int    `json:"position"`
	Comment   string `json:"comment,omitzero"`
	Nullable  bool   `json:"nullable"`
	Partition *int   `json:"partition_index,omitzero"`
}

var typeNames = map[types.Kind]string{
	types.Void: "NULL", types.Boolean: "BOOLEAN", types.Byte: "BYTE", types.Short: "SHORT", types.Integer: "INT", types.Long: "LONG",
	types.Decimal: "DECIMAL", types.Float: "FLOAT", types.Double: "DOUBLE", types.String: "STRING", types.Binary: "BINARY",
	types.Date: "DATE", types.Timestamp: "TIMESTAMP", types.TimestampNTZ: "TIMESTAMP_NTZ",
	types.Struct: "STRUCT", types.Array: "ARRAY", types.Map: "MAP", types.Variant: "VARIANT",
}

func columnInfos(d *protocol.Definition) (columns []columnInfo, _ error) {
	var schema struct {
		Fields []jsontext.Value `json:"fields"`
	}
	if err := json.Unmarshal([]byte(d.Metadata.SchemaString), &schema); err != nil {
		return nil, fmt.Errorf("the schema cannot be sent: %w", err)
	}
	for i, f := range d.Schema.Fields {
		c := columnInfo{Name: f.Name, Text: typeText(f.Type), JSON: string(schema.Fields[i]), TypeName: typeNames[f.Type.Kind], Position: i, Nullable: f.Nullable}
		if c.Comment, _ = f.Text(protocol.CommentKey); f.Type.Kind == types.Decimal {
			c.Precision, c.Scale = f.Type.Precision, f.Type.Scale
		}
		if at := slices.Index(d.PartitionColumns, i); at >= 0 {
			c.Partition = &at
		}
		columns = append(columns, c)
	}
	return columns, nil
}

// typeText spells a type as Spark does in catalogs.
func typeText(t *types.Type) string {
	var parts []string
	for _, f := range t.Fields {
		if t.Kind == types.Struct {
			parts = append(parts, types.QuoteName(f.Name)+":"+typeText(f.Type))
		} else {
			parts = append(parts, typeText(f.Type))
		}
	}
	if t.Kind.IsContainer() {
		return strings.ToLower(typeNames[t.Kind]) + "<" + strings.Join(parts, ",") + ">"
	}
	return strings.ToLower(t.String())
}

func commentOf(d *protocol.Definition) string { return *cmp.Or(d.Metadata.Description, new("")) }

// shows reports whether the catalog has a table's columns and comment as they are.
func (t *tableInfo) shows(d *protocol.Definition) bool {
	columns, err := columnInfos(d)
	slices.SortFunc(t.Columns, func(a, b columnInfo) int { return a.Position - b.Position })
	return err == nil && t.Comment == commentOf(d) && slices.EqualFunc(t.Columns, columns, func(a, b columnInfo) bool {
		return a.JSON == b.JSON && *cmp.Or(a.Partition, new(-1)) == *cmp.Or(b.Partition, new(-1))
	})
}

// apiKeys are those that the Delta API spells otherwise than the log.
var apiKeys = map[string]string{
	"elementType": "element-type", "containsNull": "contains-null",
	"keyType": "key-type", "valueType": "value-type", "valueContainsNull": "value-contains-null",
}

// apiType returns a type or a field of the log's schema as the Delta API has it. Metadata passes untouched.
func apiType(logged jsontext.Value) (any, error) {
	if logged.Kind() == '[' {
		var fields []jsontext.Value
		err := json.Unmarshal(logged, &fields)
		converted := make([]any, len(fields))
		for i := 0; i < len(fields) && err == nil; i++ {
			converted[i], err = apiType(fields[i])
		}
		return converted, err
	}
	if logged.Kind() != '{' {
		return logged, nil
	}
	var members map[string]jsontext.Value
	err := json.Unmarshal(logged, &members)
	converted := object{}
	if members["name"] != nil {
		converted["metadata"] = object{} // which the API requires, and some logs leave out
	}
	for key, value := range members {
		if key == "metadata" && value.Kind() == '{' {
			converted[key] = value
		} else if key != "metadata" && err == nil {
			converted[cmp.Or(apiKeys[key], key)], err = apiType(value)
		}
	}
	return converted, err
}
