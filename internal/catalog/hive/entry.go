package hive

import (
	"maps"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/tarn/tarn/internal/catalog/metastore"
)

// The fields of a Table, its StorageDescriptor, that one's SerDeInfo, and a FieldSchema.
const (
	tableName, tableSchema, tableOwner, tableCreated, tableStorage, tablePartitionKeys, tableParameters, tableType = 1, 2, 3, 4, 7, 8, 9, 12

	storageColumns, storageLocation, storageInput, storageOutput, storageBuckets, storageSerde, storageParameters = 1, 2, 3, 4, 6, 7, 10

	serdeClass, serdeParameters = 2, 3

	columnName, columnType, columnComment = 1, 2, 3
)

const commentKey = "comment"

func tableOf(entry record) *metastore.Table {
	storage := field[record](entry, tableStorage)
	serde := field[record](storage, storageSerde)
	t := &metastore.Table{
		Name: field[string](entry, tableName), Type: field[string](entry, tableType), Parameters: entry.texts(tableParameters),
		Location: field[string](storage, storageLocation), InputFormat: field[string](storage, storageInput), OutputFormat: field[string](storage, storageOutput),
		Serde: field[string](serde, serdeClass), SerdeParameters: serde.texts(serdeParameters),
	}
	t.Comment = t.Parameters[commentKey]
	delete(t.Parameters, commentKey)
	for _, c := range items[record](storage, storageColumns) {
		t.Columns = append(t.Columns, metastore.Column{Name: field[string](c, columnName), Type: field[string](c, columnType), Comment: field[string](c, columnComment)})
	}
	for _, key := range items[record](entry, tablePartitionKeys) {
		t.PartitionKeys = append(t.PartitionKeys, field[string](key, columnName))
	}
	return t
}

func newEntry(schema, owner string, t *metastore.Table) record {
	const noBuckets = int32(-1)
	entry := record{
		tableName: t.Name, tableSchema: schema, tableOwner: owner, tableCreated: int32(time.Now().Unix()), tableType: t.Type,
		tablePartitionKeys: listOf[record](thrift.STRUCT),
		tableStorage: record{
			storageLocation: t.Location, storageInput: t.InputFormat, storageOutput: t.OutputFormat, storageBuckets: noBuckets, storageParameters: mapOf(nil),
			storageSerde: record{serdeClass: t.Serde, serdeParameters: mapOf(t.SerdeParameters)},
		},
	}
	apply(entry, t)
	return entry
}

// apply gives an entry the parameters, the columns and the comment of a table.
func apply(entry record, t *metastore.Table) {
	parameters := maps.Clone(t.Parameters)
	if t.Comment != "" {
		parameters[commentKey] = t.Comment
	}
	var columns []record
	for _, c := range t.Columns {
		column := record{columnName: c.Name, columnType: c.Type}
		if c.Comment != "" {
			column[columnComment] = c.Comment
		}
		columns = append(columns, column)
	}
	storage := record{}
	maps.Copy(storage, field[record](entry, tableStorage))
	storage[storageColumns] = listOf(thrift.STRUCT, columns...)
	entry[tableStorage], entry[tableParameters] = storage, mapOf(parameters)
}
