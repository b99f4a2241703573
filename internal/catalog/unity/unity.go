// Package unity is the client of Unity Catalog. Names and external tables use its general
// API, which every server has. Managed tables use its Delta API, which ratifies their commits.
package unity

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/catalog/remote"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
	"github.com/tarn/tarn/storage"
)

const apiRoot = "/api/2.1/unity-catalog"

// object is a request's JSON.
type object = map[string]any

func init() { catalog.Register(catalog.Unity, open) }

type unity struct {
	*remote.Client
	// name is the catalog's on the server.
	name string
	// endpoints are those of the Delta API, once the server has been asked.
	endpoints atomic.Pointer[[]string]
}

func open(s catalog.Settings) (catalog.Catalog, error) {
	c, err := remote.NewClient(s, strings.TrimSuffix(s.URL, apiRoot)+apiRoot)
	if err != nil {
		return nil, err
	}
	return &unity{Client: c, name: cmp.Or(s.Catalog, s.Name)}, nil
}

func (u *unity) fullName(parts ...string) string {
	return url.PathEscape(u.name + "." + strings.Join(parts, "."))
}

// page is one of either listing.
type page struct {
	Schemas []struct {
		Name string `json:"name"`
	} `json:"schemas"`
	Tables []tableInfo `json:"tables"`
	Next   string      `json:"next_page_token"`
}

// list joins the pages. An empty one need not be the last.
func (u *unity) list(ctx context.Context, path string, query url.Values) (all page, _ error) {
	query.Set("catalog_name", u.name)
	query.Set("max_results", "0") // the server's own size; without any, some answer in one slow piece
	for seen := map[string]bool{}; ; {
		var p page
		if err := u.Call(ctx, remote.Request{Method: http.MethodGet, Path: path, Query: query}, &p); err != nil {
			return page{}, u.missing(err)
		}
		if all.Schemas, all.Tables = append(all.Schemas, p.Schemas...), append(all.Tables, p.Tables...); p.Next == "" {
			return all, nil
		}
		if seen[p.Next] {
			return page{}, errors.New("the server gives the same page of its listing again")
		}
		seen[p.Next] = true
		query.Set("page_token", p.Next)
	}
}

func (u *unity) Schemas(ctx context.Context) (names []string, _ error) {
	all, err := u.list(ctx, "/schemas", url.Values{})
	for _, schema := range all.Schemas {
		names = append(names, schema.Name)
	}
	return names, err
}

func (u *unity) CreateSchema(ctx context.Context, schema, location, comment string) error {
	body := object{"name": schema, "catalog_name": u.name}
	if root := cmp.Or(location, u.Settings.Warehouse); root != "" { // the server makes a folder for each schema within it
		body["storage_root"] = toURL(root)
	}
	if comment != "" {
		body["comment"] = comment
	}
	err := u.Call(ctx, remote.Request{Method: http.MethodPost, Path: "/schemas", Body: body, Once: true}, nil)
	if isTaken(err) {
		return catalog.ErrSchemaExists
	}
	if remote.IsUnclear(err) {
		return errs.New(errs.ErrOutcomeUnknown, "it is unknown whether the schema was created (%s); CREATE SCHEMA IF NOT EXISTS makes sure", err.Error())
	}
	return u.missing(err)
}

func (u *unity) DropSchema(ctx context.Context, schema string) error {
	return u.missing(u.Call(ctx, remote.Request{Method: http.MethodDelete, Path: "/schemas/" + u.fullName(schema), Once: true}, nil))
}

func (u *unity) Tables(ctx context.Context, schema string) (entries []catalog.Entry, _ error) {
	all, err := u.list(ctx, "/tables", url.Values{"schema_name": {schema}})
	for _, info := range all.Tables {
		entries = append(entries, info.entry(schema))
	}
	return entries, err
}

// tableInfo is a table in the general API.
type tableInfo struct {
	Name       string            `json:"name"`
	ID         string            `json:"table_id"`
	Type       string            `json:"table_type"`
	Format     string            `json:"data_source_format"`
	Location   string            `json:"storage_location"`
	Comment    string            `json:"comment"`
	Columns    []columnInfo      `json:"columns"`
	Properties map[string]string `json:"properties"`
}

func (t *tableInfo) entry(schema string) catalog.Entry {
	e := catalog.Entry{Schema: schema, Table: t.Name, ID: t.ID, Location: fromURL(t.Location), Managed: t.Type == "MANAGED"}
	if !e.Managed && t.Type != "EXTERNAL" {
		e.Foreign = cmp.Or(t.Type, "UNKNOWN")
	} else if t.Format != "DELTA" {
		e.Foreign = cmp.Or(t.Format, "UNKNOWN")
	}
	return e
}

// ratified reports whether the catalog holds its commits. Older managed tables commit as external ones do.
func (t *tableInfo) ratified() bool {
	return t.Type == "MANAGED" && t.Properties["delta.feature.catalogManaged"] != ""
}

func (u *unity) describe(ctx context.Context, schema, table string) (info tableInfo, _ error) {
	err := u.Call(ctx, remote.Request{Method: http.MethodGet, Path: "/tables/" + u.fullName(schema, table)}, &info)
	return info, u.missing(err)
}

func (u *unity) Table(ctx context.Context, schema, table string) (catalog.Entry, error) {
	info, err := u.describe(ctx, schema, table)
	if err != nil {
		return catalog.Entry{}, err
	}
	e := info.entry(schema)
	switch {
	case e.Foreign != "" || e.Location == "":
	case info.ratified():
		e.Store, err = u.openManaged(ctx, e)
	case storage.IsRemote(e.Location):
		e.Store, err = newFiles(e.Location, u.byID(e.ID))
	}
	return e, err
}

func (u *unity) Place(ctx context.Context, schema, table, location string) (catalog.Entry, error) {
	e := catalog.Entry{Schema: schema, Table: table, Location: location, Managed: location == ""}
	err := u.missing(u.Call(ctx, remote.Request{Method: http.MethodGet, Path: "/schemas/" + u.fullName(schema)}, nil))
	switch {
	case err != nil:
	case e.Managed:
		e.Store, err = u.newManaged(ctx, e)
	case storage.IsRemote(location):
		e.Store, err = newFiles(location, u.byLocation(e))
	}
	return e, err
}

// Register leaves a managed table to its first commit, which must be written before the catalog lists it.
func (u *unity) Register(ctx context.Context, e catalog.Entry, d *protocol.Definition) error {
	if e.Managed {
		return nil
	}
	columns, err := columnInfos(d)
	if err != nil {
		return err
	}
	body := object{
		"name": e.Table, "catalog_name": u.name, "schema_name": e.Schema, "table_type": "EXTERNAL", "data_source_format": "DELTA",
		"storage_location": toURL(e.Location), "columns": columns,
	}
	if comment := commentOf(d); comment != "" {
		body["comment"] = comment
	}
	if err = u.Call(ctx, remote.Request{Method: http.MethodPost, Path: "/tables", Body: body}, nil); isTaken(err) {
		return catalog.ErrTableExists
	}
	return u.missing(err)
}

func (u *unity) Update(ctx context.Context, e catalog.Entry, d *protocol.Definition) error {
	if _, told := e.Store.(env.Owner); told { // together with the commit
		return nil
	}
	info, err := u.describe(ctx, e.Schema, e.Table)
	if err != nil || info.shows(d) {
		return err
	}
	if !catalog.SamePlace(fromURL(info.Location), e.Location) {
		return errors.New("its name has gone to another table")
	}
	updates, err := layoutUpdates(nil, d)
	if err == nil {
		err = u.needs(ctx, "changing a table's columns", updateTable)
	}
	if err != nil {
		return err
	}
	return u.missing(u.Call(ctx, u.updateRequest(e, info.ID, updates...), nil))
}

func (u *unity) Drop(ctx context.Context, e catalog.Entry) error {
	return u.missing(u.Call(ctx, remote.Request{Method: http.MethodDelete, Path: "/tables/" + u.fullName(e.Schema, e.Table), Once: true}, nil))
}

// toURL returns a location as the server wants it.
func toURL(location string) string {
	if storage.IsRemote(location) {
		return strings.Replace(location, "s3a://", "s3://", 1)
	}
	return "file://" + protocol.EncodePath(location)
}

// fromURL is the inverse. What it cannot read it leaves for the store to refuse.
func fromURL(location string) string {
	if path, err := env.LocalPath(location); err == nil {
		location = path
	}
	return strings.TrimRight(location, "/")
}

var errReplaced = errs.New(errs.ErrNotFound, "the table has been dropped from its catalog since it was opened")
