// Package types is Delta's type system: its JSON, DDL and Arrow forms, and single values.
package types

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tarn/tarn/internal/errs"
)

// Kind is a type without its parameters. The numeric kinds are in widening order.
type Kind uint8

// The kinds.
const (
	Void Kind = iota
	Boolean
	Byte
	Short
	Integer
	Long
	Decimal
	Float
	Double
	String
	Binary
	Date
	Timestamp
	TimestampNTZ
	Struct
	Array
	Map
	// Variant holds any JSON-like value. It is laid out as a struct of two binary fields, and is opaque otherwise.
	Variant
)

const (
	// MaxPrecision is the most digits that a decimal has.
	MaxPrecision = 38
	// MaxDepth is how deeply types may nest.
	MaxDepth = 100
)

// IsInteger reports whether k is one of the four integer kinds.
func (k Kind) IsInteger() bool { return k >= Byte && k <= Long }

// IsFloat reports whether k is Float or Double.
func (k Kind) IsFloat() bool { return k == Float || k == Double }

// IsNumeric reports whether k is an integer, a decimal or a float.
func (k Kind) IsNumeric() bool { return k >= Byte && k <= Double }

// IsText reports whether values of k are runs of bytes.
func (k Kind) IsText() bool { return k == String || k == Binary }

// IsTemporal reports whether k is a date or either timestamp.
func (k Kind) IsTemporal() bool { return k >= Date && k <= TimestampNTZ }

// IsNested reports whether k has fields.
func (k Kind) IsNested() bool { return k >= Struct }

// HasRowFields reports whether k is laid out as fields that each have a value for every row.
func (k Kind) HasRowFields() bool { return k == Struct || k == Variant }

// IsContainer reports whether k is a struct, array or map, whose parts have names and types of their own.
func (k Kind) IsContainer() bool { return k >= Struct && k <= Map }

// Type is a Delta type. A schema is a Type of kind Struct. Types are immutable.
type Type struct {
	Kind             Kind
	Precision, Scale int
	// Length, if not 0, is the most characters of a String that was declared as a VARCHAR or, if Padded, a CHAR.
	Length int
	Padded bool
	// Fields are a struct's fields, an array's one "element", or a map's "key" and "value".
	Fields []Field
}

// Field is a column, or a part of a nested one.
type Field struct {
	Name     string
	Type     *Type
	Nullable bool
	Metadata map[string]jsontext.Value
	// Mapping is set only in the schema by which a table with column mapping reads and writes its files.
	Mapping *Mapping
}

// Mapping is what identifies a field in a table's files and log, whatever it is called.
type Mapping struct {
	Name string
	ID   int32
	// ByID says that files are searched for the id, and not for the name.
	ByID bool
}

// StoredName returns the field's name in files and in the log.
func (f Field) StoredName() string {
	if f.Mapping != nil {
		return f.Mapping.Name
	}
	return f.Name
}

var primitives = func() (all [Variant + 1]*Type) {
	for k := range Struct {
		all[k] = &Type{Kind: k}
	}
	all[Variant] = &Type{Kind: Variant, Fields: []Field{{Name: "metadata", Type: all[Binary]}, {Name: "value", Type: all[Binary]}}}
	return all
}()

// Of returns the type of a kind that has no parameters.
func Of(k Kind) *Type { return primitives[k] }

// DecimalOf returns a decimal type, whose parameters must be valid.
func DecimalOf(precision, scale int) *Type {
	return &Type{Kind: Decimal, Precision: precision, Scale: scale}
}

// NewDecimal returns a decimal type, or an error if Delta has none like it.
func NewDecimal(precision, scale int) (*Type, error) {
	if precision < 1 || precision > MaxPrecision || scale < 0 || scale > precision {
		return nil, errs.New(errs.ErrUnsupported, "there is no DECIMAL(%d,%d): precision is 1 to %d, and scale is 0 to the precision", precision, scale, MaxPrecision)
	}
	return DecimalOf(precision, scale), nil
}

// StructOf returns a struct type.
func StructOf(fields ...Field) *Type { return &Type{Kind: Struct, Fields: fields} }

// ArrayOf returns an array type.
func ArrayOf(element *Type, containsNull bool) *Type {
	return &Type{Kind: Array, Fields: []Field{{Name: "element", Type: element, Nullable: containsNull}}}
}

// MapOf returns a map type.
func MapOf(key, value *Type, valueContainsNull bool) *Type {
	return &Type{Kind: Map, Fields: []Field{{Name: "key", Type: key}, {Name: "value", Type: value, Nullable: valueContainsNull}}}
}

// Column returns a nullable field.
func Column(name string, t *Type) Field { return Field{Name: name, Type: t, Nullable: true} }

// Index returns the position of the field with this name in any letter case, or -1.
func (t *Type) Index(name string) int {
	return slices.IndexFunc(t.Fields, func(f Field) bool { return strings.EqualFold(f.Name, name) })
}

// Find is Index with an error that suggests a name.
func (t *Type) Find(name string) (int, error) {
	i := t.Index(name)
	if i < 0 {
		return i, errs.New(errs.ErrSchema, "unknown column %q%s", name, errs.Suggest(name, t.Names()))
	}
	return i, nil
}

// FindAll finds each name, and refuses repeats.
func (t *Type) FindAll(names []string) ([]int, error) {
	found := make([]int, 0, len(names))
	for _, name := range names {
		i, err := t.Find(name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(found, i) {
			return nil, errs.New(errs.ErrInvalid, "column %q is listed twice", name)
		}
		found = append(found, i)
	}
	return found, nil
}

// Names returns the fields' names.
func (t *Type) Names() []string {
	names := make([]string, len(t.Fields))
	for i, f := range t.Fields {
		names[i] = f.Name
	}
	return names
}

// Select returns the struct of the fields at these positions.
func (t *Type) Select(positions []int) *Type {
	fields := make([]Field, len(positions))
	for i, p := range positions {
		fields[i] = t.Fields[p]
	}
	return StructOf(fields...)
}

// Equal reports whether two types have the same shape, names and nullability. Metadata is ignored.
func (t *Type) Equal(u *Type) bool {
	return t == u || t.Kind == u.Kind && t.Precision == u.Precision && t.Scale == u.Scale &&
		slices.EqualFunc(t.Fields, u.Fields, func(a, b Field) bool {
			return a.Name == b.Name && a.Nullable == b.Nullable && a.Type.Equal(b.Type)
		})
}

// AsNullable returns t with nulls allowed wherever they can be.
func (t *Type) AsNullable() *Type {
	if !t.Kind.IsContainer() {
		return t
	}
	fields := slices.Clone(t.Fields)
	for i, f := range fields {
		fields[i].Type, fields[i].Nullable = f.Type.AsNullable(), t.Kind != Map || i > 0
	}
	return &Type{Kind: t.Kind, Fields: fields}
}

// Walk visits every field at every depth, parents first, with its path of names.
// The path is only valid during the call.
func (t *Type) Walk(visit func(path []string, f Field)) { t.walk(nil, visit) }

func (t *Type) walk(parent []string, visit func([]string, Field)) {
	if t.Kind == Variant {
		return
	}
	for _, f := range t.Fields {
		path := append(slices.Clip(parent), f.Name)
		visit(path, f)
		f.Type.walk(path, visit)
	}
}

// Contains reports whether t, or a type inside it, is of kind k.
func (t *Type) Contains(k Kind) bool {
	return t.Kind == k || slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Type.Contains(k) })
}

// CheckNames refuses fields without a name, and names that differ only in letter case.
func (t *Type) CheckNames() error {
	seen := make(map[string]string, len(t.Fields))
	for i, f := range t.Fields {
		if f.Name == "" {
			return errs.New(errs.ErrSchema, "column %d has no name", i+1)
		}
		folded := strings.ToLower(f.Name)
		if other, ok := seen[folded]; ok {
			return errs.New(errs.ErrSchema, "columns %q and %q have the same name; Delta ignores letter case", other, f.Name)
		}
		seen[folded] = f.Name
		if err := f.Type.CheckNames(); err != nil {
			return fmt.Errorf("in column %q: %w", f.Name, err)
		}
	}
	return nil
}

// All returns the position of every field.
func (t *Type) All() []int {
	positions := make([]int, len(t.Fields))
	for i := range positions {
		positions[i] = i
	}
	return positions
}

// Tuple returns the schema of rows whose columns are known only by their positions.
func Tuple(columns ...*Type) *Type {
	fields := make([]Field, len(columns))
	for i, t := range columns {
		fields[i] = Column(strconv.Itoa(i), t)
	}
	return StructOf(fields...)
}

// Parts returns the types of t's fields.
func (t *Type) Parts() []*Type {
	parts := make([]*Type, len(t.Fields))
	for i, f := range t.Fields {
		parts[i] = f.Type
	}
	return parts
}
