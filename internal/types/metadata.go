package types

import (
	"maps"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Lookup parses an entry of the field's metadata, and reports whether it is there and of the target's type.
func (f Field) Lookup(key string, target any) bool {
	raw := f.Metadata[key]
	return raw != nil && raw.Kind() != 'n' && json.Unmarshal(raw, target) == nil
}

// Text returns an entry of the field's metadata that is a string.
func (f Field) Text(key string) (text string, ok bool) {
	ok = f.Lookup(key, &text)
	return text, ok
}

// With returns the field with an entry set in its metadata.
func (f Field) With(key string, value any) Field {
	metadata := make(map[string]jsontext.Value, len(f.Metadata)+1)
	maps.Copy(metadata, f.Metadata)
	// Only text that is not UTF-8 could fail here, and Type.JSON refuses that.
	metadata[key], _ = json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	f.Metadata = metadata
	return f
}

// Without returns the field without some entries of its metadata.
func (f Field) Without(keys ...string) Field {
	f.Metadata = maps.Clone(f.Metadata)
	for _, key := range keys {
		delete(f.Metadata, key)
	}
	return f
}
