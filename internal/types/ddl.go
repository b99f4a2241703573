package types

import (
	"fmt"
	"strings"

	"github.com/tarn/tarn/internal/errs"
)

var sqlNames = [...]string{
	Void: "VOID", Boolean: "BOOLEAN", Byte: "TINYINT", Short: "SMALLINT", Integer: "INT", Long: "BIGINT",
	Float: "FLOAT", Double: "DOUBLE", String: "STRING", Binary: "BINARY", Date: "DATE",
	Timestamp: "TIMESTAMP", TimestampNTZ: "TIMESTAMP_NTZ", Variant: "VARIANT",
}

// String returns the type in Spark's DDL.
func (t *Type) String() string {
	if t.Length > 0 {
		return strings.ToUpper(t.lengthName())
	}
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case Array:
		return fmt.Sprintf("ARRAY<%s>", t.Fields[0].Type)
	case Map:
		return fmt.Sprintf("MAP<%s, %s>", t.Fields[0].Type, t.Fields[1].Type)
	case Struct:
		parts := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			parts[i] = QuoteName(f.Name) + ": " + f.Type.String()
			if !f.Nullable {
				parts[i] += " NOT NULL"
			}
		}
		return "STRUCT<" + strings.Join(parts, ", ") + ">"
	default:
		return sqlNames[t.Kind]
	}
}

// QuoteName returns a name as SQL spells it: in backticks unless it is a plain word.
func QuoteName(name string) string {
	plain := name != "" && (name[0] < '0' || name[0] > '9') && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	})
	if plain {
		return name
	}
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

// QuotePath returns a nested field's path as SQL spells it.
func QuotePath(path []string) string {
	parts := make([]string, len(path))
	for i, name := range path {
		parts[i] = QuoteName(name)
	}
	return strings.Join(parts, ".")
}

// ParsePaths is the inverse of QuotePath for paths between commas. Names without dots, commas or backticks need no quotes.
func ParsePaths(text string) (paths [][]string, err error) {
	var path []string
	for rest := text; ; {
		var name string
		var ok bool
		if name, rest, ok = cutName(rest, ".,"); !ok {
			return nil, errs.New(errs.ErrInvalid, "%q is not a column's name, such as city, address.city or `a.b`", text)
		}
		if path = append(path, name); !strings.HasPrefix(rest, ".") {
			paths, path = append(paths, path), nil
		}
		if rest == "" {
			return paths, nil
		}
		rest = rest[1:]
	}
}

// cutName reads a name, which may be in backticks, up to one of some separators or the end.
func cutName(s, separators string) (name, rest string, ok bool) {
	if s = strings.TrimSpace(s); !strings.HasPrefix(s, "`") {
		end := strings.IndexAny(s+separators[:1], separators)
		name = strings.TrimSpace(s[:end])
		return name, s[end:], name != ""
	}
	for rest = s; strings.HasPrefix(rest, "`"); {
		var part string
		if part, rest, ok = strings.Cut(rest[1:], "`"); !ok {
			return "", "", false
		}
		name += "`" + part
	}
	rest = strings.TrimSpace(rest)
	return name[1:], rest, rest == "" || strings.Contains(separators, rest[:1])
}

// ParsePath is ParsePaths for just one.
func ParsePath(column string) ([]string, error) {
	paths, err := ParsePaths(column)
	if err == nil && len(paths) > 1 {
		return nil, errs.New(errs.ErrInvalid, "%q names several columns; a name with a comma goes in `backticks`", column)
	}
	if err != nil {
		return nil, err
	}
	return paths[0], nil
}
