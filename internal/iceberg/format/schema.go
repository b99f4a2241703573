// Package format is the content of Iceberg's metadata files, in the versions 2 and 3. It does no I/O.
//
// A schema is a types.Type in which every field, a list's element too, has its id in a Mapping.
package format

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/types"
)

// Schema is one of a table's.
type Schema struct {
	ID   int
	Type *types.Type
}

var primitiveNames = map[types.Kind]string{
	types.Boolean: "boolean", types.Integer: "int", types.Long: "long", types.Float: "float", types.Double: "double",
	types.String: "string", types.Binary: "binary", types.Date: "date", types.Timestamp: "timestamptz", types.TimestampNTZ: "timestamp",
}

// Primitive returns the type that holds a Delta type's values, or nil if there is none.
func Primitive(t *types.Type) *types.Type {
	switch {
	case t.Kind == types.Byte, t.Kind == types.Short:
		return types.Of(types.Integer)
	case t.Kind == types.Decimal:
		return t
	case primitiveNames[t.Kind] != "":
		return types.Of(t.Kind)
	}
	return nil
}

// Promotes reports whether a column of one type can be read as another. Containers need only be of one kind.
func Promotes(from, to *types.Type) bool {
	if from.Kind == to.Kind {
		return from.Scale == to.Scale && from.Precision <= to.Precision
	}
	return from.Kind == types.Integer && to.Kind == types.Long || from.Kind == types.Float && to.Kind == types.Double
}

const commentKey = "comment"

type fieldJSON struct {
	ID       int32          `json:"id"`
	Name     string         `json:"name"`
	Required bool           `json:"required"`
	Type     jsontext.Value `json:"type"`
	Doc      string         `json:"doc,omitzero"`
}

func typeJSON(t *types.Type) any {
	switch t.Kind {
	case types.Decimal:
		return fmt.Sprintf("decimal(%d, %d)", t.Precision, t.Scale)
	case types.Struct:
		fields := make([]map[string]any, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = map[string]any{"id": f.Mapping.ID, "name": f.Name, "required": !f.Nullable, "type": typeJSON(f.Type)}
			if comment, _ := f.Text(commentKey); comment != "" {
				fields[i]["doc"] = comment
			}
		}
		return map[string]any{"type": "struct", "fields": fields}
	case types.Array, types.Map:
		members := map[string]any{"type": map[types.Kind]string{types.Array: "list", types.Map: "map"}[t.Kind]}
		for _, f := range t.Fields {
			if members[f.Name], members[f.Name+"-id"] = typeJSON(f.Type), f.Mapping.ID; f.Name != "key" {
				members[f.Name+"-required"] = !f.Nullable
			}
		}
		return members
	}
	return primitiveNames[t.Kind]
}

// MarshalJSON gives equal schemas the same text.
func (s Schema) MarshalJSON() ([]byte, error) {
	members := typeJSON(s.Type).(map[string]any)
	members["schema-id"] = s.ID
	return json.Marshal(members, json.Deterministic(true))
}

// UnmarshalJSON refuses the types that Delta lacks.
func (s *Schema) UnmarshalJSON(text []byte) (err error) {
	var numbered struct {
		ID int `json:"schema-id"`
	}
	if err = json.Unmarshal(text, &numbered); err == nil {
		s.ID = numbered.ID
		s.Type, err = parseType(text, 0)
	}
	if err == nil && s.Type.Kind != types.Struct {
		err = errors.New("a schema is no struct")
	}
	return err
}

func parseType(text jsontext.Value, depth int) (*types.Type, error) {
	var name string
	if json.Unmarshal(text, &name) == nil {
		return parsePrimitive(name)
	}
	var nested struct {
		Type            string         `json:"type"`
		Fields          []fieldJSON    `json:"fields"`
		Element         jsontext.Value `json:"element"`
		ElementID       int32          `json:"element-id"`
		ElementRequired bool           `json:"element-required"`
		Key             jsontext.Value `json:"key"`
		KeyID           int32          `json:"key-id"`
		Value           jsontext.Value `json:"value"`
		ValueID         int32          `json:"value-id"`
		ValueRequired   bool           `json:"value-required"`
	}
	if err := json.Unmarshal(text, &nested); err != nil {
		return nil, err
	}
	t := &types.Type{Kind: types.Struct}
	switch {
	case depth > types.MaxDepth:
		return nil, errs.New(errs.ErrUnsupported, "types nest more than %d deep", types.MaxDepth)
	case nested.Type == "list":
		t.Kind, nested.Fields = types.Array, []fieldJSON{{ID: nested.ElementID, Name: "element", Required: nested.ElementRequired, Type: nested.Element}}
	case nested.Type == "map":
		t.Kind, nested.Fields = types.Map, []fieldJSON{{ID: nested.KeyID, Name: "key", Required: true, Type: nested.Key}, {ID: nested.ValueID, Name: "value", Required: nested.ValueRequired, Type: nested.Value}}
	}
	for _, f := range nested.Fields {
		inner, err := parseType(f.Type, depth+1)
		if err != nil {
			return nil, err
		}
		field := types.Field{Name: f.Name, Type: inner, Nullable: !f.Required, Mapping: &types.Mapping{Name: f.Name, ID: f.ID}}
		if f.Doc != "" {
			field = field.With(commentKey, f.Doc)
		}
		t.Fields = append(t.Fields, field)
	}
	return t, nil
}

func parsePrimitive(name string) (*types.Type, error) {
	for kind, known := range primitiveNames {
		if name == known {
			return types.Of(kind), nil
		}
	}
	var precision, scale int
	if _, err := fmt.Sscanf(name, "decimal(%d,%d)", &precision, &scale); err != nil {
		return nil, errs.New(errs.ErrUnsupported, "Delta has no type like Iceberg's %q", name)
	}
	return types.NewDecimal(precision, scale)
}

// ByID returns all of a schema's fields, at any depth.
func ByID(schema *types.Type) map[int32]types.Field {
	fields := map[int32]types.Field{}
	schema.Walk(func(_ []string, f types.Field) { fields[f.Mapping.ID] = f })
	return fields
}
