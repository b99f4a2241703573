package metastore

import (
	"context"
	"errors"
	"regexp"
	"strconv"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/storage"
)

// ownPointer matches the metadata files that Tarn writes. Iceberg's catalogs name theirs like 00001-UUID.metadata.json.
var ownPointer = regexp.MustCompile(`^(.*)/(metadata/v(\d{1,18})\.metadata\.json)$`)

// SetIceberg never moves the pointer back, so a slow sync cannot undo a later one.
func (c *Catalog) SetIceberg(ctx context.Context, schema, table string, to catalog.IcebergTable) error {
	location, err := fromHadoop(to.Location)
	if err != nil {
		return err
	}
	if _, _, isOwn := parsePointer(to.MetadataLocation, location); !isOwn {
		return errs.New(errs.ErrInvalid, "%s is not a metadata file of Tarn's in %s", env.Redact(to.MetadataLocation), location)
	}
	return untilWon(ctx, func() error {
		err := c.client.Alter(ctx, schema, table, func(t *Table) (bool, error) { return t.advance(ctx, location, to) })
		if !errors.Is(err, catalog.ErrNoTable) {
			return err
		}
		t := &Table{
			Name: table, Type: externalType, Location: toHadoop(location), Parameters: map[string]string{externalKey: "TRUE", formatKey: "ICEBERG"},
			InputFormat: "org.apache.hadoop.mapred.FileInputFormat", OutputFormat: "org.apache.hadoop.mapred.FileOutputFormat", Serde: lazySerde,
		}
		t.pointAt(to)
		if err = c.client.Create(ctx, schema, t); err == nil {
			return nil
		}
		if _, findErr := c.client.Table(ctx, schema, table); findErr == nil { // Hive may report a lost race as its database's error
			return errs.New(errs.ErrConflict, "another writer has made the entry meanwhile")
		}
		return err
	})
}

// parsePointer returns a metadata file's name within a table's location, and its number.
func parsePointer(pointer, location string) (name string, number int64, isOwn bool) {
	parts := ownPointer.FindStringSubmatch(pointer)
	if parts == nil || !samePlace(parts[1], toHadoop(location)) {
		return "", 0, false
	}
	number, _ = strconv.ParseInt(parts[3], 10, 64) // it has too few digits to fail
	return parts[2], number, true
}

func (t *Table) advance(ctx context.Context, location string, to catalog.IcebergTable) (changed bool, _ error) {
	current := t.Parameters[Pointer]
	name, number, isOwn := parsePointer(current, location)
	switch _, wanted, _ := parsePointer(to.MetadataLocation, location); {
	case t.format() != "iceberg":
		return false, errs.New(errs.ErrExists, "the name is taken, and not by an Iceberg table, but by one of the kind %s", t.format())
	case !samePlace(t.Location, toHadoop(location)):
		return false, errs.New(errs.ErrExists, "the name is taken by the Iceberg table at %s", env.Redact(t.Location))
	case !isOwn:
		return false, errs.New(errs.ErrExists, "another engine has committed to the Iceberg table, whose metadata is now %q; registering it again would lose that commit", env.Redact(current))
	case number == wanted && t.Parameters["uuid"] == to.UUID:
		return false, nil
	case number > wanted:
		store, err := catalog.OpenStore(location)
		if err == nil {
			_, err = store.Stat(ctx, name)
		}
		if !errors.Is(err, storage.ErrNotFound) { // or else the metadata has been deleted, and begun anew
			return false, err
		}
	}
	t.Parameters["previous_metadata_location"] = current
	t.pointAt(to)
	return true, nil
}

func (t *Table) pointAt(to catalog.IcebergTable) {
	t.Parameters[Pointer], t.Parameters["uuid"] = to.MetadataLocation, to.UUID
	t.Columns = columnsOf(to.Columns, t.PartitionKeys)
}
