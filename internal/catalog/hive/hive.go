// Package hive is the client of a Hive Metastore, from 2.3 to 4. It calls only methods that all of those have.
package hive

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"os"
	"os/user"
	"slices"
	"strings"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/catalog/metastore"
	"github.com/tarn/tarn/internal/errs"
)

func init() { catalog.Register(catalog.Hive, open) }

type client struct {
	addresses []string
	user      string
}

func open(s catalog.Settings) (catalog.Catalog, error) {
	c := &client{user: cmp.Or(s.User, os.Getenv("HADOOP_USER_NAME"))}
	if c.user == "" {
		current, err := user.Current()
		if err != nil {
			return nil, errs.New(errs.ErrInvalid, "it needs the setting user, since the system names none: %w", err)
		}
		c.user = current.Username
	}
	for address := range strings.SplitSeq(s.URL, ",") {
		u, err := url.Parse(strings.TrimSpace(address))
		if err != nil || u.Hostname() == "" {
			return nil, errs.New(errs.ErrInvalid, "its url is like thrift://host:9083, or several such with commas between them")
		}
		c.addresses = append(c.addresses, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "9083")))
	}
	return metastore.New(c, s.Warehouse)
}

// The fields of a Database.
const databaseName, databaseComment, databaseLocation, databaseParameters, databaseOwner, databaseOwnerType = 1, 2, 3, 4, 6, 7

func (c *client) Schemas(ctx context.Context) ([]string, error) {
	answer, err := c.call(ctx, "get_all_databases", record{}, nil)
	return items[string](answer, 0), err
}

func (c *client) SchemaLocation(ctx context.Context, schema string) (string, error) {
	answer, err := c.call(ctx, "get_database", record{1: schema}, throws{1: catalog.ErrNoSchema})
	return field[string](field[record](answer, 0), databaseLocation), err
}

func (c *client) CreateSchema(ctx context.Context, schema, location, comment string) error {
	const aUser = int32(1)
	database := record{databaseName: schema, databaseComment: comment, databaseParameters: mapOf(nil), databaseOwner: c.user, databaseOwnerType: aUser}
	if location != "" {
		database[databaseLocation] = location
	}
	_, err := c.call(ctx, "create_database", record{1: database}, throws{1: catalog.ErrSchemaExists})
	return err
}

const deleteData, cascade = false, false

func (c *client) DropSchema(ctx context.Context, schema string) error {
	_, err := c.call(ctx, "drop_database", record{1: schema, 2: deleteData, 3: cascade}, throws{1: catalog.ErrNoSchema})
	return err
}

func (c *client) Drop(ctx context.Context, schema, table string) error {
	_, err := c.call(ctx, "drop_table", record{1: schema, 2: table, 3: deleteData}, throws{1: catalog.ErrNoTable})
	return err
}

// capabilities claims Hive's insert-only tables, of which a server otherwise refuses even to tell. Tarn only lists them.
var capabilities = record{1: listOf(thrift.I32, int32(2))}

func (c *client) Tables(ctx context.Context, schema string) (tables []*metastore.Table, _ error) {
	s, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	// To get_all_tables, a missing schema is an empty one.
	if _, err := s.call(ctx, "get_database", record{1: schema}, throws{1: catalog.ErrNoSchema}); err != nil {
		return nil, err
	}
	names, err := s.call(ctx, "get_all_tables", record{1: schema}, nil)
	if err != nil {
		return nil, err
	}
	const atOnce = 100
	for batch := range slices.Chunk(items[string](names, 0), atOnce) {
		request := record{1: schema, 2: listOf(thrift.STRING, batch...), 3: capabilities}
		answer, err := s.call(ctx, "get_table_objects_by_name_req", record{1: request}, throws{3: catalog.ErrNoSchema})
		if err != nil {
			return nil, err
		}
		for _, entry := range items[record](field[record](answer, 0), 1) {
			tables = append(tables, tableOf(entry))
		}
	}
	return tables, nil
}

func (c *client) Table(ctx context.Context, schema, table string) (*metastore.Table, error) {
	s, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	entry, err := s.entry(ctx, schema, table)
	return tableOf(entry), err
}

func (s *session) entry(ctx context.Context, schema, table string) (record, error) {
	answer, err := s.call(ctx, "get_table_req", record{1: record{1: schema, 2: table, 3: capabilities}}, throws{2: catalog.ErrNoTable})
	return field[record](field[record](answer, 0), 1), err
}

func (c *client) Create(ctx context.Context, schema string, t *metastore.Table) error {
	// Versions differ in how create_table tells of a missing schema.
	if _, err := c.SchemaLocation(ctx, schema); err != nil {
		return err
	}
	_, err := c.call(ctx, "create_table", record{1: newEntry(schema, c.user, t)}, throws{1: catalog.ErrTableExists})
	return err
}
