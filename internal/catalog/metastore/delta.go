package metastore

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
)

const (
	externalType, managedType = "EXTERNAL_TABLE", "MANAGED_TABLE"

	// Spark and Trino know a format by providerKey, and Athena and Iceberg by formatKey.
	providerKey, formatKey = "spark.sql.sources.provider", "table_type"
	// Without externalKey, Hive makes a table managed whatever its type. With purgeKey, its files go when it is dropped even so.
	externalKey, purgeKey = "EXTERNAL", "external.table.purge"
	sparkSchemaKey        = "spark.sql.sources.schema"
	// pathKey, of the serde, is where Spark looks. It leaves a placeholder as an external table's location.
	pathKey = "path"
)

// format returns a word in lower case. A Delta table with UniForm is marked as Iceberg too.
func (t *Table) format() string {
	if strings.HasSuffix(t.Type, "_VIEW") {
		return "view"
	}
	return strings.ToLower(cmp.Or(t.Parameters[providerKey], t.Parameters[formatKey], t.Parameters["classification"], "hive"))
}

// path returns where the files are. One without a scheme is in the file system by which the server has completed the location.
func (t *Table) path() string {
	for key, path := range t.SerdeParameters {
		isCompleted := strings.HasPrefix(path, "/") && strings.HasSuffix(t.Location, strings.TrimRight(path, "/"))
		if strings.EqualFold(key, pathKey) && path != "" && !isCompleted {
			return path
		}
	}
	return t.Location
}

func (t *Table) isSet(key string) bool { return strings.EqualFold(t.Parameters[key], "true") }

func (t *Table) entry(schema string) (e catalog.Entry, err error) {
	e = catalog.Entry{Schema: schema, Table: t.Name}
	if e.Location, err = fromHadoop(t.path()); t.format() != "delta" {
		e.Foreign = t.format()
		return e, nil
	}
	// Hive would delete the entry's location, so files that are elsewhere are not the catalog's.
	ownsFiles := t.Type == managedType && !t.isSet(externalKey) || t.isSet(purgeKey)
	e.Purged = ownsFiles && !t.IsLink && samePlace(t.path(), t.Location)
	return e, err
}

// Register writes the entry that delta-spark would. It is external even if its files are the catalog's, since
// newer servers keep the managed type for Hive's transactional tables. The file formats are ones that fail on
// Parquet, so that an engine that does not know Delta cannot read the folder as if all its rows were current.
func (c *Catalog) Register(ctx context.Context, e catalog.Entry, d *protocol.Definition) error {
	t := &Table{
		Name: e.Table, Type: externalType, Location: toHadoop(e.Location),
		Parameters:      map[string]string{externalKey: "TRUE", providerKey: "delta", formatKey: "delta", "spark.sql.partitionProvider": "catalog"},
		InputFormat:     "org.apache.hadoop.mapred.SequenceFileInputFormat",
		OutputFormat:    "org.apache.hadoop.hive.ql.io.HiveSequenceFileOutputFormat",
		Serde:           lazySerde,
		SerdeParameters: map[string]string{pathKey: toHadoop(e.Location), "serialization.format": "1"},
	}
	if e.Purged {
		t.Parameters[purgeKey] = "TRUE"
	}
	t.show(d)
	return c.client.Create(ctx, e.Schema, t)
}

const lazySerde = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"

// show copies a table's columns and comment to its entry. Spark's own copy is left empty, which sends it to the log.
func (t *Table) show(d *protocol.Definition) {
	t.Columns, t.Comment = columnsOf(d.Schema, t.PartitionKeys), ""
	if d.Metadata.Description != nil {
		t.Comment = oneLine(*d.Metadata.Description, longestComment)
	}
	maps.DeleteFunc(t.Parameters, func(key, _ string) bool { return strings.HasPrefix(key, sparkSchemaKey) })
	t.Parameters[sparkSchemaKey+".numParts"], t.Parameters[sparkSchemaKey+".part.0"] = "1", `{"type":"struct","fields":[]}`
}

// Update writes nothing if the entry is up to date.
func (c *Catalog) Update(ctx context.Context, e catalog.Entry, d *protocol.Definition) error {
	return untilWon(ctx, func() error {
		return c.client.Alter(ctx, e.Schema, e.Table, func(t *Table) (bool, error) {
			if t.format() != "delta" || !samePlace(t.path(), toHadoop(e.Location)) {
				return false, errs.New(errs.ErrExists, "its name has been given to another table")
			}
			columns, comment, parameters := t.Columns, t.Comment, maps.Clone(t.Parameters)
			t.show(d)
			return !slices.Equal(columns, t.Columns) || comment != t.Comment || !maps.Equal(parameters, t.Parameters), nil
		})
	})
}
