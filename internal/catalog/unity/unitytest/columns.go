package unitytest

import (
	"encoding/json"
	"slices"
	"strings"
)

type column struct {
	Name      string `json:"name"`
	Text      string `json:"type_text"`
	JSON      string `json:"type_json"`
	TypeName  string `json:"type_name,omitempty"`
	Precision int    `json:"type_precision"`
	Scale     int    `json:"type_scale"`
	Position  int    `json:"position"`
	Comment   string `json:"comment,omitempty"`
	Nullable  bool   `json:"nullable"`
	Partition *int   `json:"partition_index,omitempty"`
}

var typeNames = strings.Fields(`BOOLEAN BYTE SHORT INT LONG FLOAT DOUBLE DATE TIMESTAMP TIMESTAMP_NTZ STRING BINARY DECIMAL
	INTERVAL ARRAY STRUCT MAP VARIANT CHAR NULL USER_DEFINED_TYPE TABLE_TYPE`)

// members gives, for each kind of object in a schema, its keys in the Delta API and in the log. A field has no kind.
var members = map[any][][2]string{
	"struct": {{"type", "type"}, {"fields", "fields"}},
	"array":  {{"type", "type"}, {"element-type", "elementType"}, {"contains-null", "containsNull"}},
	"map":    {{"type", "type"}, {"key-type", "keyType"}, {"value-type", "valueType"}, {"value-contains-null", "valueContainsNull"}},
	nil:      {{"name", "name"}, {"type", "type"}, {"nullable", "nullable"}, {"metadata", "metadata"}},
}

// The positions in members.
const inAPI, inLog = 0, 1

// respell takes a part of a schema from one spelling to the other. It clears ok unless that has just the keys that it should.
func respell(value any, from int, ok *bool) any {
	switch v := value.(type) {
	case []any:
		items := []any{}
		for _, item := range v {
			items = append(items, respell(item, from, ok))
		}
		return items
	case object:
		keys, converted := members[nil], object{}
		if kind, _ := v["type"].(string); v["name"] == nil {
			keys = members[kind]
		}
		for _, key := range keys {
			if converted[key[1-from]] = v[key[from]]; key[from] != "metadata" {
				converted[key[1-from]] = respell(v[key[from]], from, ok)
			}
			*ok = *ok && v[key[from]] != nil
		}
		*ok = *ok && len(v) == len(keys)
		return converted
	}
	return value
}

func (t *table) setColumns(columns object) *failure {
	ok := columns["type"] == "struct"
	fields, _ := respell(columns, inAPI, &ok).(object)["fields"].([]any)
	if !ok || len(fields) == 0 {
		return invalid("the columns %v are no DeltaStructType", columns)
	}
	partitions := t.partitions()
	t.Columns = nil
	for i, field := range fields {
		text, _ := json.Marshal(field) // it came from JSON
		f, _ := field.(object)
		name, _ := f["name"].(string)
		t.Columns = append(t.Columns, column{Name: name, JSON: string(text), Position: i, Nullable: f["nullable"] == true})
	}
	_ = t.setPartitions(partitions) // a later update may replace those that are gone
	return nil
}

func (t *table) setPartitions(names []string) *failure {
	t.Columns = slices.Clone(t.Columns)
	for i, c := range t.Columns {
		if t.Columns[i].Partition = nil; slices.Contains(names, c.Name) {
			t.Columns[i].Partition = new(slices.Index(names, c.Name))
		}
	}
	if len(t.partitions()) != len(names) {
		return invalid("the partition columns %v are not all columns", names)
	}
	return nil
}

func (t *table) partitions() []string {
	columns, names := slices.DeleteFunc(slices.Clone(t.Columns), func(c column) bool { return c.Partition == nil }), []string{}
	slices.SortFunc(columns, func(a, b column) int { return *a.Partition - *b.Partition })
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return names
}

// schema returns the columns as the log would have them.
func (t *table) schema() object {
	fields := make([]any, len(t.Columns))
	for i, c := range t.Columns {
		_ = json.Unmarshal([]byte(c.JSON), &fields[i]) // it was checked on the way in
	}
	return object{"type": "struct", "fields": fields}
}
