package unitytest

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/uuid"
)

type schema struct {
	Name        string `json:"name"`
	Catalog     string `json:"catalog_name"`
	Comment     string `json:"comment,omitempty"`
	StorageRoot string `json:"storage_root,omitempty"`
	tables      map[string]*table
}

type table struct {
	Name       string            `json:"name"`
	Catalog    string            `json:"catalog_name"`
	Schema     string            `json:"schema_name"`
	Type       string            `json:"table_type"`
	Format     string            `json:"data_source_format,omitempty"`
	Columns    []column          `json:"columns"`
	Location   string            `json:"storage_location,omitempty"`
	Comment    string            `json:"comment,omitempty"`
	Properties map[string]string `json:"properties"`
	ID         string            `json:"table_id,omitempty"`
	Created    int64             `json:"created_at"`
	Updated    int64             `json:"updated_at"`

	latest, timestamp int64
	commits           []commit // oldest first
}

var (
	noCatalog = &failure{http.StatusNotFound, "CATALOG_NOT_FOUND", "NoSuchCatalogException", "Catalog not found"}
	noSchema  = &failure{http.StatusNotFound, "SCHEMA_NOT_FOUND", "NoSuchSchemaException", "Schema not found"}
	noTable   = &failure{http.StatusNotFound, "TABLE_NOT_FOUND", "NoSuchTableException", "Table not found"}
	denied    = &failure{http.StatusForbidden, "PERMISSION_DENIED", "PermissionDeniedException", "Access denied."}
)

func (s *Server) generalRoutes() map[string]handler {
	return map[string]handler{
		"POST /schemas": s.createSchema, "GET /schemas": s.listSchemas, "GET /schemas/{full}": s.getSchema, "DELETE /schemas/{full}": s.deleteSchema,
		"POST /tables": s.createExternal, "GET /tables": s.listTables, "GET /tables/{full}": s.getTable, "DELETE /tables/{full}": s.deleteTable,
		"POST /temporary-table-credentials": s.vendByID, "POST /temporary-path-credentials": s.vendByPath,
	}
}

func (s *Server) schema(catalog, name string) (*schema, *failure) {
	if catalog != s.Catalog {
		return nil, noCatalog
	}
	if s.schemas[name] == nil {
		return nil, noSchema
	}
	return s.schemas[name], nil
}

// names returns the catalog, schema and table in a request's path.
func names(r *http.Request) (catalog, schema, table string) {
	if full := r.PathValue("full"); full != "" {
		parts := append(strings.SplitN(full, ".", 3), "", "")
		return parts[0], parts[1], parts[2]
	}
	return r.PathValue("catalog"), r.PathValue("schema"), r.PathValue("table")
}

func (s *Server) schemaOf(r *http.Request) (*schema, *failure) {
	catalog, name, _ := names(r)
	return s.schema(catalog, name)
}

func (s *Server) tableOf(r *http.Request) (*table, *failure) {
	in, f := s.schemaOf(r)
	if f != nil {
		return nil, f
	}
	if _, _, name := names(r); in.tables[name] != nil {
		return in.tables[name], nil
	}
	return nil, noTable
}

func (s *Server) getSchema(r *http.Request) (any, *failure) { return s.schemaOf(r) }
func (s *Server) getTable(r *http.Request) (any, *failure)  { return s.tableOf(r) }

func (s *Server) createSchema(r *http.Request) (any, *failure) {
	made := &schema{tables: map[string]*table{}}
	if f := decode(r, made, "name", "catalog_name"); f != nil {
		return nil, f
	}
	if _, f := s.schema(made.Catalog, made.Name); f != noSchema {
		return nil, cmp.Or(f, &failure{http.StatusBadRequest, "SCHEMA_ALREADY_EXISTS", "", "Schema already exists"})
	}
	s.schemas[made.Name] = made
	return made, nil
}

func (s *Server) deleteSchema(r *http.Request) (any, *failure) {
	found, f := s.schemaOf(r)
	if f != nil {
		return nil, f
	}
	if len(found.tables) > 0 {
		return nil, &failure{http.StatusBadRequest, "FAILED_PRECONDITION", "", "Cannot delete schema with tables"}
	}
	delete(s.schemas, found.Name)
	return object{}, nil
}

// paged gives two at a time, with an empty page after each, as the description allows.
func paged[T any](r *http.Request, key string, all map[string]T) object {
	after, isGap := strings.CutPrefix(r.FormValue("page_token"), "gap+/")
	if isGap {
		return object{key: []T{}, "next_page_token": after}
	}
	page, items := object{}, []T{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if name > after && len(items) < 2 {
			items, page["next_page_token"] = append(items, all[name]), "gap+/"+name
		}
	}
	if page[key] = items; len(items) < 2 {
		page["next_page_token"] = nil
	}
	return page
}

func (s *Server) listSchemas(r *http.Request) (any, *failure) {
	if r.FormValue("catalog_name") != s.Catalog {
		return nil, noCatalog
	}
	return paged(r, "schemas", s.schemas), nil
}

func (s *Server) listTables(r *http.Request) (any, *failure) {
	in, f := s.schema(r.FormValue("catalog_name"), r.FormValue("schema_name"))
	if f != nil {
		return nil, f
	}
	return paged(r, "tables", in.tables), nil
}

func (s *Server) createExternal(r *http.Request) (any, *failure) {
	made := &table{Properties: map[string]string{}}
	if f := decode(r, made, "name", "catalog_name", "schema_name", "table_type", "columns"); f != nil {
		return nil, f
	}
	in, f := s.schema(made.Catalog, made.Schema)
	if f != nil {
		return nil, f
	}
	if at, err := url.Parse(made.Location); made.Type == "EXTERNAL" && (err != nil || at.Scheme == "" || strings.Contains(made.Location, " ")) {
		return nil, invalid("Unsupported path: %s", made.Location)
	}
	for i, c := range made.Columns {
		if c.Position != i || !slices.Contains(typeNames, c.TypeName) || c.Text == "" || !json.Valid([]byte(c.JSON)) {
			return nil, invalid("the column %+v is incomplete", c)
		}
	}
	if in.tables[made.Name] != nil {
		return nil, &failure{http.StatusBadRequest, "TABLE_ALREADY_EXISTS", "", "Table already exists"}
	}
	made.ID, in.tables[made.Name] = uuid.NewString(), made
	return made, nil
}

func (s *Server) deleteTable(r *http.Request) (any, *failure) {
	found, f := s.tableOf(r)
	if f == nil {
		delete(s.schemas[found.Schema].tables, found.Name)
	}
	return object{}, f
}

func (s *Server) grant(location, operation string) (Grant, *failure) {
	if operation != "READ" && operation != "READ_WRITE" {
		return Grant{}, invalid("Unknown operation %q", operation)
	}
	if s.Vend == nil {
		return Grant{}, nil
	}
	if g, allowed := s.Vend(location, operation); allowed {
		return g, nil
	}
	return Grant{}, denied
}

func (s *Server) vend(location, operation string) (any, *failure) {
	g, f := s.grant(location, operation)
	if g == (Grant{}) {
		return object{"url": location}, f
	}
	keys := object{"access_key_id": g.KeyID, "secret_access_key": g.Secret, "session_token": g.Token}
	return object{"url": location, "aws_temp_credentials": keys, "expiration_time": g.Expires.UnixMilli()}, f
}

func (s *Server) find(matches func(*table) bool) *table {
	for _, in := range s.schemas {
		for _, t := range in.tables {
			if matches(t) {
				return t
			}
		}
	}
	return nil
}

func (s *Server) vendByID(r *http.Request) (any, *failure) {
	var body struct {
		ID        string `json:"table_id"`
		Operation string `json:"operation"`
	}
	if f := decode(r, &body, "table_id", "operation"); f != nil {
		return nil, f
	}
	if t := s.find(func(t *table) bool { return t.ID == body.ID }); t != nil {
		return s.vend(t.Location, body.Operation)
	}
	return nil, noTable
}

// vendByPath serves only the creation of a table, so that a client cannot get round a table's own privileges.
func (s *Server) vendByPath(r *http.Request) (any, *failure) {
	var body struct {
		URL       string `json:"url"`
		Operation string `json:"operation"`
	}
	if f := decode(r, &body, "url", "operation"); f != nil {
		return nil, f
	}
	if body.Operation != "PATH_CREATE_TABLE" || s.find(func(t *table) bool { return t.Location == body.URL }) != nil {
		return nil, denied
	}
	return s.vend(body.URL, "READ_WRITE")
}
