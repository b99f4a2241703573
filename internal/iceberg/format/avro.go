package format

import (
	"bytes"
	"cmp"
	"compress/flate"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

type object = map[string]any

func required(id int32, name string, t any) object {
	return object{"field-id": id, "name": name, "type": t}
}

func optional(id int32, name string, t any) object {
	return object{"field-id": id, "name": name, "type": []any{"null", t}, "default": nil}
}

func record(name string, fields ...object) object {
	return object{"type": "record", "name": name, "fields": fields}
}

func listOf(elementID int32, t any) object {
	return object{"type": "array", "element-id": elementID, "items": t}
}

// byColumn is a map from columns' ids, which Avro holds as a list.
func byColumn(keyID int32, t string) object {
	pair := record(fmt.Sprintf("k%d_v%d", keyID, keyID+1), required(keyID, "key", "int"), required(keyID+1, "value", t))
	return object{"type": "array", "logicalType": "map", "items": pair}
}

func entrySchema(version int, p *Partitioning, logical bool) object {
	partition := make([]object, len(p.Fields))
	for i, f := range p.Fields {
		partition[i] = required(f.ID, p.keys[i], []any{"null", avroType(p.types[i], f.ID, logical)})
	}
	file := []object{
		required(134, "content", "int"), required(100, "file_path", "string"), required(101, "file_format", "string"),
		required(102, "partition", record("r102", partition...)), required(103, "record_count", "long"), required(104, "file_size_in_bytes", "long"),
		optional(109, "value_counts", byColumn(119, "long")), optional(110, "null_value_counts", byColumn(121, "long")),
		optional(125, "lower_bounds", byColumn(126, "bytes")), optional(128, "upper_bounds", byColumn(129, "bytes")),
	}
	if version >= 3 {
		file = append(file, optional(142, "first_row_id", "long"), optional(143, "referenced_data_file", "string"),
			optional(144, "content_offset", "long"), optional(145, "content_size_in_bytes", "long"))
	}
	return record("manifest_entry", required(0, "status", "int"), optional(1, "snapshot_id", "long"), optional(3, "sequence_number", "long"),
		optional(4, "file_sequence_number", "long"), required(2, "data_file", record("r2", file...)))
}

func manifestSchema(version int) object {
	summary := record("r508", required(509, "contains_null", "boolean"), optional(518, "contains_nan", "boolean"),
		optional(510, "lower_bound", "bytes"), optional(511, "upper_bound", "bytes"))
	fields := []object{
		required(500, "manifest_path", "string"), required(501, "manifest_length", "long"), required(502, "partition_spec_id", "int"),
		required(517, "content", "int"), required(515, "sequence_number", "long"), required(516, "min_sequence_number", "long"),
		required(503, "added_snapshot_id", "long"), required(504, "added_files_count", "int"), required(505, "existing_files_count", "int"),
		required(506, "deleted_files_count", "int"), required(512, "added_rows_count", "long"), required(513, "existing_rows_count", "long"),
		required(514, "deleted_rows_count", "long"), optional(507, "partitions", listOf(508, summary)),
	}
	if version >= 3 {
		fields = append(fields, optional(520, "first_row_id", "long"))
	}
	return record("manifest_file", fields...)
}

// Text returns the JSON of a part of the metadata, which is the same for equal ones.
func Text(part any) string {
	text, _ := json.Marshal(part, json.Deterministic(true)) // names have come from JSON, and so are UTF-8
	return string(text)
}

// encodeAll encodes by one schema, and declares another that has the same encoding.
func encodeAll[T any](items []T, schema, declared object, header map[string]string) ([]byte, error) {
	parsed, err := avro.Parse(Text(schema))
	if err != nil {
		return nil, err
	}
	metadata := map[string][]byte{}
	for key, value := range header {
		metadata[key] = []byte(value)
	}
	var out bytes.Buffer
	w, err := ocf.NewWriter(&out, parsed, ocf.WithSchema(Text(declared)), ocf.WithMetadata(metadata), ocf.WithCodec(ocf.DeflateCodec(flate.BestSpeed)))
	if err != nil {
		return nil, err
	}
	for i := 0; err == nil && i < len(items); i++ {
		err = w.Encode(&items[i])
	}
	err = cmp.Or(err, w.Close())
	return out.Bytes(), err
}

func decodeAll[T any](data []byte, schema object) (items []T, err error) {
	parsed, err := avro.Parse(Text(schema))
	if err != nil {
		return nil, err
	}
	r, err := ocf.NewReader(bytes.NewReader(data), ocf.WithReaderSchema(parsed))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	for {
		var item T
		if err := r.Decode(&item); errors.Is(err, io.EOF) {
			return items, nil
		} else if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
}
