package types

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tarn/tarn/internal/errs"
)

// MaxCharLength is the longest CHAR. Every value is padded to its length, so that alone decides how much memory a batch takes.
const MaxCharLength = 8000

// lengthsKey holds a column's type as it was declared, since the schema itself has only STRING for CHAR and VARCHAR.
const lengthsKey = "__CHAR_VARCHAR_TYPE_STRING"

// HasLengths reports whether t, or a type inside it, is a CHAR or VARCHAR.
func (t *Type) HasLengths() bool {
	return t.Length > 0 || slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Type.HasLengths() })
}

// HasChars reports whether t, or a type inside it, is a CHAR.
func (t *Type) HasChars() bool {
	return t.Padded || slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Type.HasChars() })
}

// Pad returns text with the spaces that it lacks, if t is a CHAR.
func (t *Type) Pad(text string) string {
	if !t.Padded {
		return text
	}
	return text + strings.Repeat(" ", max(0, t.Length-utf8.RuneCountInString(text)))
}

func checkCharLengths(schema *Type) (err error) {
	schema.Walk(func(path []string, f Field) {
		if f.Type.Padded && f.Type.Length > MaxCharLength {
			err = errs.New(errs.ErrUnsupported, "column %s is a %s, and Tarn pads to at most %d characters", QuotePath(path), f.Type, MaxCharLength)
		}
	})
	return err
}

func (t *Type) lengthName() string {
	if t.Padded {
		return fmt.Sprintf("char(%d)", t.Length)
	}
	return fmt.Sprintf("varchar(%d)", t.Length)
}

// recordLengths returns a schema with its columns' lengths in their metadata.
func recordLengths(schema *Type) *Type {
	if schema.Kind != Struct || !schema.HasLengths() {
		return schema
	}
	fields := slices.Clone(schema.Fields)
	for i, f := range fields {
		if f.Type.HasLengths() {
			fields[i] = f.With(lengthsKey, f.Type.declaration())
		}
	}
	return StructOf(fields...)
}

func (t *Type) declaration() string {
	if t.Length > 0 {
		return t.lengthName()
	}
	if !t.Kind.IsContainer() {
		return strings.ToLower(t.String())
	}
	parts := make([]string, len(t.Fields))
	for i, f := range t.Fields {
		if parts[i] = f.Type.declaration(); t.Kind == Struct {
			parts[i] = QuoteName(f.Name) + ":" + parts[i]
		}
	}
	return map[Kind]string{Struct: "struct", Array: "array", Map: "map"}[t.Kind] + "<" + strings.Join(parts, ",") + ">"
}

// takeLengths moves a field's lengths from its metadata into its type. A
// declaration that does not fit stays where it is, for UnknownLengths to find.
func takeLengths(f Field) Field {
	if declared, ok := f.Text(lengthsKey); ok {
		if t, rest := withLengths(f.Type, declared); t != nil && rest == "" {
			f = f.Without(lengthsKey)
			f.Type = t
		}
	}
	return f
}

// UnknownLengths reports whether the field has CHAR or VARCHAR parts whose lengths cannot be told.
func (f Field) UnknownLengths() bool { return f.Metadata[lengthsKey] != nil }

// withLengths reads one type from a declaration, which must have t's shape. It returns nil if it has not.
func withLengths(t *Type, declared string) (_ *Type, rest string) {
	end := strings.IndexAny(declared+",", "<>(,")
	name, rest := strings.ToLower(strings.TrimSpace(declared[:end])), declared[end:]
	if parameters, after, closed := strings.Cut(rest, ")"); closed && strings.HasPrefix(rest, "(") {
		if name != "char" && name != "varchar" {
			return t, after
		}
		length, err := strconv.Atoi(parameters[1:])
		if err != nil || length < 1 || t.Kind != String {
			return nil, ""
		}
		return &Type{Kind: String, Length: length, Padded: name == "char"}, after
	}
	if !strings.HasPrefix(rest, "<") {
		return t, rest
	}
	fields := slices.Clone(t.Fields)
	for next := 0; !strings.HasPrefix(rest, ">"); next++ {
		if rest == "" || !t.Kind.IsContainer() {
			return nil, ""
		}
		if rest = rest[1:]; t.Kind == Struct {
			name, after, _ := cutName(rest, ":")
			next, rest = t.Index(name), strings.TrimPrefix(after, ":")
		}
		if next < 0 || next >= len(fields) {
			return nil, ""
		}
		if fields[next].Type, rest = withLengths(fields[next].Type, rest); fields[next].Type == nil {
			return nil, ""
		}
	}
	return &Type{Kind: t.Kind, Fields: fields}, rest[1:]
}
