package types

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tarn/tarn/internal/errs"
)

var jsonNames = []string{
	Void: "void", Boolean: "boolean", Byte: "byte", Short: "short", Integer: "integer", Long: "long",
	Decimal: "decimal", Float: "float", Double: "double", String: "string", Binary: "binary", Date: "date",
	Timestamp: "timestamp", TimestampNTZ: "timestamp_ntz", Variant: "variant",
}

type jsonField struct {
	Name     string                    `json:"name"`
	Type     *Type                     `json:"type"`
	Nullable bool                      `json:"nullable"`
	Metadata map[string]jsontext.Value `json:"metadata"`
}

type jsonNested struct {
	Type              string      `json:"type"`
	Fields            []jsonField `json:"fields,omitzero"`
	ElementType       *Type       `json:"elementType,omitzero"`
	ContainsNull      *bool       `json:"containsNull,omitzero"`
	KeyType           *Type       `json:"keyType,omitzero"`
	ValueType         *Type       `json:"valueType,omitzero"`
	ValueContainsNull *bool       `json:"valueContainsNull,omitzero"`
}

// ParseSchema reads the schemaString of a metaData action.
func ParseSchema(text string) (*Type, error) {
	var schema Type
	err := json.Unmarshal([]byte(text), &schema)
	if unsupported, ok := errors.AsType[*json.SemanticError](err); ok && errors.Is(err, errs.ErrUnsupported) {
		return nil, unsupported.Err
	}
	if err != nil {
		return nil, errs.New(errs.ErrCorrupt, "the table's schema is damaged: %w", err)
	}
	if schema.Kind != Struct {
		return nil, errs.New(errs.ErrCorrupt, "the table's schema is %s, not a struct", &schema)
	}
	if err := checkCharLengths(&schema); err != nil {
		return nil, err
	}
	return &schema, nil
}

// JSON returns the type as the log spells it.
func (t *Type) JSON() (string, error) {
	text, err := json.Marshal(recordLengths(t), json.Deterministic(true))
	return string(text), err
}

// MarshalJSONTo implements json.MarshalerTo.
func (t *Type) MarshalJSONTo(out *jsontext.Encoder) error {
	var nested jsonNested
	switch t.Kind {
	case Decimal:
		return out.WriteToken(jsontext.String(fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)))
	case Struct:
		nested = jsonNested{Type: "struct", Fields: make([]jsonField, len(t.Fields))}
		for i, f := range t.Fields {
			nested.Fields[i] = jsonField{f.Name, f.Type, f.Nullable, f.Metadata}
		}
	case Array:
		nested = jsonNested{Type: "array", ElementType: t.Fields[0].Type, ContainsNull: &t.Fields[0].Nullable}
	case Map:
		nested = jsonNested{Type: "map", KeyType: t.Fields[0].Type, ValueType: t.Fields[1].Type, ValueContainsNull: &t.Fields[1].Nullable}
	default:
		return out.WriteToken(jsontext.String(jsonNames[t.Kind]))
	}
	return json.MarshalEncode(out, nested)
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (t *Type) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if in.StackDepth() > 3*MaxDepth { // a struct level is three JSON levels
		return errs.New(errs.ErrUnsupported, "types nest more than %d deep", MaxDepth)
	}
	var (
		parsed *Type
		err    error
	)
	if in.PeekKind() == '"' {
		var name string
		if err = json.UnmarshalDecode(in, &name); err == nil {
			parsed, err = parsePrimitive(name)
		}
	} else {
		var nested jsonNested
		if err = json.UnmarshalDecode(in, &nested); err == nil {
			parsed, err = nested.toType()
		}
	}
	if err == nil {
		*t = *parsed
	}
	return err
}

func parsePrimitive(name string) (*Type, error) {
	if name == "decimal" {
		return DecimalOf(10, 0), nil
	}
	var precision, scale int
	if _, err := fmt.Sscanf(strings.ReplaceAll(name, " ", ""), "decimal(%d,%d)", &precision, &scale); err == nil {
		return NewDecimal(precision, scale)
	}
	if k := slices.Index(jsonNames, name); k >= 0 && name != "" {
		return Of(Kind(k)), nil
	}
	return nil, errs.New(errs.ErrUnsupported, "the table has a column of type %q, which Tarn does not support", name)
}

func (n jsonNested) toType() (*Type, error) {
	nullable := func(flag *bool) bool { return flag == nil || *flag }
	switch {
	case n.Type == "variant":
		return Of(Variant), nil
	case n.Type == "struct":
		fields := make([]Field, len(n.Fields))
		for i, f := range n.Fields {
			if f.Type == nil {
				return nil, fmt.Errorf("column %q has no type", f.Name)
			}
			fields[i] = takeLengths(Field{Name: f.Name, Type: f.Type, Nullable: f.Nullable, Metadata: f.Metadata})
		}
		return StructOf(fields...), nil
	case n.Type == "array" && n.ElementType != nil:
		return ArrayOf(n.ElementType, nullable(n.ContainsNull)), nil
	case n.Type == "map" && n.KeyType != nil && n.ValueType != nil:
		return MapOf(n.KeyType, n.ValueType, nullable(n.ValueContainsNull)), nil
	}
	return nil, fmt.Errorf("type %q is incomplete or unknown", n.Type)
}
