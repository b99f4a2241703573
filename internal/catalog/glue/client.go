package glue

import (
	"context"
	"errors"
	"maps"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/aws-sdk-go-v2/service/glue/types"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/catalog/metastore"
	"github.com/tarn/tarn/internal/errs"
)

type client struct {
	api *glue.Client
	// id is nil for the catalog of the caller's own account.
	id *string
}

// eachPage calls for pages until one has no token for the next.
func eachPage(page func(token *string) (next *string, err error)) (err error) {
	seen := map[string]bool{}
	for token := (*string)(nil); ; seen[*token] = true {
		if token, err = page(token); err != nil || aws.ToString(token) == "" {
			return err
		}
		if seen[*token] {
			return errors.New("the pages of Glue's listing go round in a circle")
		}
	}
}

func (c *client) Schemas(ctx context.Context) (names []string, _ error) {
	err := eachPage(func(token *string) (*string, error) {
		page, err := c.api.GetDatabases(ctx, &glue.GetDatabasesInput{CatalogId: c.id, NextToken: token})
		if err != nil {
			return nil, err
		}
		for _, database := range page.DatabaseList {
			names = append(names, aws.ToString(database.Name))
		}
		return page.NextToken, nil
	})
	return names, classify(err, nil, nil)
}

func (c *client) SchemaLocation(ctx context.Context, schema string) (string, error) {
	answer, err := c.api.GetDatabase(ctx, &glue.GetDatabaseInput{CatalogId: c.id, Name: &schema})
	if err != nil || answer.Database == nil {
		return "", classify(err, catalog.ErrNoSchema, nil)
	}
	return aws.ToString(answer.Database.LocationUri), nil
}

func (c *client) CreateSchema(ctx context.Context, schema, location, comment string) error {
	database := &types.DatabaseInput{Name: &schema, LocationUri: orNil(location), Description: orNil(comment)}
	_, err := c.api.CreateDatabase(ctx, &glue.CreateDatabaseInput{CatalogId: c.id, DatabaseInput: database})
	return classify(err, nil, catalog.ErrSchemaExists)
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
	_, err = c.api.DeleteDatabase(ctx, &glue.DeleteDatabaseInput{CatalogId: c.id, Name: &schema})
	return classify(err, catalog.ErrNoSchema, nil)
}

func (c *client) Drop(ctx context.Context, schema, table string) error {
	_, err := c.api.DeleteTable(ctx, &glue.DeleteTableInput{CatalogId: c.id, DatabaseName: &schema, Name: &table})
	return classify(err, catalog.ErrNoTable, nil)
}

func (c *client) Tables(ctx context.Context, schema string) (tables []*metastore.Table, _ error) {
	err := eachPage(func(token *string) (*string, error) {
		page, err := c.api.GetTables(ctx, &glue.GetTablesInput{CatalogId: c.id, DatabaseName: &schema, NextToken: token})
		if err != nil {
			return nil, err
		}
		for _, entry := range page.TableList {
			tables = append(tables, tableOf(&entry))
		}
		return page.NextToken, nil
	})
	return tables, classify(err, catalog.ErrNoSchema, nil)
}

func (c *client) entry(ctx context.Context, schema, table string) (*types.Table, error) {
	answer, err := c.api.GetTable(ctx, &glue.GetTableInput{CatalogId: c.id, DatabaseName: &schema, Name: &table})
	if err == nil && answer.Table == nil {
		err = errors.New("the answer of Glue has no table")
	}
	if err != nil {
		return nil, classify(err, catalog.ErrNoTable, nil)
	}
	return answer.Table, nil
}

func (c *client) Table(ctx context.Context, schema, table string) (*metastore.Table, error) {
	entry, err := c.entry(ctx, schema, table)
	if err != nil {
		return nil, err
	}
	return tableOf(entry), nil
}

func (c *client) Create(ctx context.Context, schema string, t *metastore.Table) error {
	entry := &types.Table{Name: &t.Name, TableType: &t.Type, StorageDescriptor: &types.StorageDescriptor{
		Location: &t.Location, InputFormat: &t.InputFormat, OutputFormat: &t.OutputFormat, NumberOfBuckets: -1,
		SerdeInfo: &types.SerDeInfo{SerializationLibrary: &t.Serde, Parameters: t.SerdeParameters},
	}}
	_, err := c.api.CreateTable(ctx, &glue.CreateTableInput{CatalogId: c.id, DatabaseName: &schema, TableInput: edited(entry, t)})
	return classify(err, catalog.ErrNoSchema, catalog.ErrTableExists)
}

// Alter writes only over the version that it has read. It archives none, since an account may keep only so many.
func (c *client) Alter(ctx context.Context, schema, table string, edit func(*metastore.Table) (bool, error)) error {
	entry, err := c.entry(ctx, schema, table)
	if err != nil {
		return err
	}
	t := tableOf(entry)
	if changed, err := edit(t); !changed || err != nil {
		return err
	}
	_, err = c.api.UpdateTable(ctx, &glue.UpdateTableInput{
		CatalogId: c.id, DatabaseName: &schema, TableInput: edited(entry, t), VersionId: entry.VersionId, SkipArchive: new(true),
	})
	return classify(err, catalog.ErrNoTable, nil)
}

func tableOf(entry *types.Table) *metastore.Table {
	t := &metastore.Table{Name: aws.ToString(entry.Name), Type: aws.ToString(entry.TableType), Comment: aws.ToString(entry.Description), Parameters: map[string]string{}}
	t.IsLink = entry.TargetTable != nil
	maps.Copy(t.Parameters, entry.Parameters)
	for _, key := range entry.PartitionKeys {
		t.PartitionKeys = append(t.PartitionKeys, aws.ToString(key.Name))
	}
	if storage := entry.StorageDescriptor; storage != nil {
		t.Location, t.InputFormat, t.OutputFormat = aws.ToString(storage.Location), aws.ToString(storage.InputFormat), aws.ToString(storage.OutputFormat)
		for _, c := range storage.Columns {
			t.Columns = append(t.Columns, metastore.Column{Name: aws.ToString(c.Name), Type: aws.ToString(c.Type), Comment: aws.ToString(c.Comment)})
		}
		if serde := storage.SerdeInfo; serde != nil {
			t.Serde, t.SerdeParameters = aws.ToString(serde.SerializationLibrary), serde.Parameters
		}
	}
	return t
}

// edited returns an entry with the parameters, the columns and the comment of a table. An update clears whatever it leaves out.
func edited(entry *types.Table, t *metastore.Table) *types.TableInput {
	var storage types.StorageDescriptor
	if entry.StorageDescriptor != nil {
		storage = *entry.StorageDescriptor
	}
	parametersOf := map[string]map[string]string{}
	for _, c := range storage.Columns {
		parametersOf[aws.ToString(c.Name)] = c.Parameters
	}
	storage.Columns = nil
	for _, c := range t.Columns {
		storage.Columns = append(storage.Columns, types.Column{Name: &c.Name, Type: &c.Type, Comment: orNil(c.Comment), Parameters: parametersOf[c.Name]})
	}
	return &types.TableInput{
		Name: entry.Name, TableType: entry.TableType, Owner: entry.Owner, Retention: entry.Retention, PartitionKeys: entry.PartitionKeys,
		LastAccessTime: entry.LastAccessTime, LastAnalyzedTime: entry.LastAnalyzedTime,
		Description: orNil(t.Comment), Parameters: t.Parameters, StorageDescriptor: &storage,
	}
}
