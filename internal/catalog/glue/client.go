package glue

import (
	"context"
	"errors"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/catalog/metastore"
	"github.com/tarn/tarn/internal/errs"
)

// listing is a page of databases or of tables.
type listing struct {
	DatabaseList []struct{ Name string }
	TableList    []*entry
	NextToken    string
}

// list joins pages until one has no token for the next.
func (c *client) list(ctx context.Context, operation, schema string) (all listing, _ error) {
	for seen := map[string]bool{}; !seen[all.NextToken]; {
		var page listing
		err := c.call(ctx, operation, object{"DatabaseName": schema, "NextToken": all.NextToken}, &page)
		seen[all.NextToken] = true
		all = listing{append(all.DatabaseList, page.DatabaseList...), append(all.TableList, page.TableList...), page.NextToken}
		if err != nil || page.NextToken == "" {
			return all, err
		}
	}
	return all, errors.New("the pages of Glue's listing go round in a circle")
}

func (c *client) Schemas(ctx context.Context) (names []string, _ error) {
	all, err := c.list(ctx, "GetDatabases", "")
	for _, database := range all.DatabaseList {
		names = append(names, database.Name)
	}
	return names, classify(err, nil, nil)
}

func (c *client) SchemaLocation(ctx context.Context, schema string) (string, error) {
	var answer struct {
		Database struct {
			Location string `json:"LocationUri"`
		}
	}
	err := c.call(ctx, "GetDatabase", object{"Name": schema}, &answer)
	return answer.Database.Location, classify(err, catalog.ErrNoSchema, nil)
}

func (c *client) CreateSchema(ctx context.Context, schema, location, comment string) error {
	database := struct {
		Name        string
		Location    string `json:"LocationUri,omitzero"`
		Description string `json:",omitzero"`
	}{schema, location, comment}
	return classify(c.call(ctx, "CreateDatabase", object{"DatabaseInput": database}, nil), nil, catalog.ErrSchemaExists)
}

// DropSchema looks last of all, since Glue drops a database together with its tables.
func (c *client) DropSchema(ctx context.Context, schema string) error {
	tables, err := c.Tables(ctx, schema)
	if err != nil {
		return err
	}
	if len(tables) > 0 {
		return errs.New(errs.ErrInvalid, "the table %s has been made in it meanwhile", tables[0].Name)
	}
	return classify(c.call(ctx, "DeleteDatabase", object{"Name": schema}, nil), catalog.ErrNoSchema, nil)
}

func (c *client) Drop(ctx context.Context, schema, table string) error {
	return classify(c.call(ctx, "DeleteTable", object{"DatabaseName": schema, "Name": table}, nil), catalog.ErrNoTable, nil)
}

func (c *client) Tables(ctx context.Context, schema string) (tables []*metastore.Table, _ error) {
	all, err := c.list(ctx, "GetTables", schema)
	for _, e := range all.TableList {
		if e != nil {
			tables = append(tables, e.table())
		}
	}
	return tables, classify(err, catalog.ErrNoSchema, nil)
}

func (c *client) entry(ctx context.Context, schema, table string) (*entry, error) {
	var answer struct{ Table *entry }
	err := c.call(ctx, "GetTable", object{"DatabaseName": schema, "Name": table}, &answer)
	if err == nil && answer.Table == nil {
		err = errors.New("the answer of Glue has no table")
	}
	return answer.Table, classify(err, catalog.ErrNoTable, nil)
}

func (c *client) Table(ctx context.Context, schema, table string) (*metastore.Table, error) {
	e, err := c.entry(ctx, schema, table)
	if err != nil {
		return nil, err
	}
	return e.table(), nil
}

func (c *client) Create(ctx context.Context, schema string, t *metastore.Table) error {
	return classify(c.call(ctx, "CreateTable", object{"DatabaseName": schema, "TableInput": newInput(t)}, nil), catalog.ErrNoSchema, catalog.ErrTableExists)
}

// Alter writes only over the version that it has read. It archives none, since an account may keep only so many.
func (c *client) Alter(ctx context.Context, schema, table string, edit func(*metastore.Table) (bool, error)) error {
	e, err := c.entry(ctx, schema, table)
	if err != nil {
		return err
	}
	t := e.table()
	if changed, err := edit(t); !changed || err != nil {
		return err
	}
	request := object{"DatabaseName": schema, "TableInput": e.edited(t), "VersionId": e.VersionID, "SkipArchive": true}
	return classify(c.call(ctx, "UpdateTable", request, nil), catalog.ErrNoTable, nil)
}
