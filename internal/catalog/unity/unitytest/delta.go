package unitytest

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"github.com/google/uuid"
)

const idKey = "io.unitycatalog.tableId"

// The contract of managed tables.
var (
	requiredProtocol = tableProtocol{3, 7,
		[]string{"catalogManaged", "v2Checkpoint", "vacuumProtocolCheck", "deletionVectors"},
		[]string{"catalogManaged", "v2Checkpoint", "vacuumProtocolCheck", "deletionVectors", "inCommitTimestamp"},
	}
	requiredProperties = map[string]string{
		"delta.enableDeletionVectors": "true", "delta.checkpointPolicy": "v2", "delta.enableInCommitTimestamps": "true",
		"delta.checkpoint.writeStatsAsStruct": "true", "delta.checkpoint.writeStatsAsJson": "true",
	}
	taken = &failure{http.StatusConflict, "", "AlreadyExistsException", "Table already exists"}
)

func (s *Server) deltaRoutes() map[string]handler {
	const in = " /v1/catalogs/{catalog}/schemas/{schema}"
	return map[string]handler{
		"POST" + in + "/staging-tables": s.createStaging, "POST" + in + "/tables": s.createManaged,
		"GET" + in + "/tables/{table}": s.load, "POST" + in + "/tables/{table}": s.update,
		"GET" + in + "/tables/{table}/credentials": s.tableCredentials, "POST" + in + "/tables/{table}/metrics": s.metrics,
		"GET /v1/staging-tables/{table_id}/credentials": s.stagingCredentials,
	}
}

func (s *Server) config(r *http.Request) (any, *failure) {
	if r.FormValue("catalog") == "" || r.FormValue("protocol-versions") != "1.0" {
		return nil, invalid("a catalog and the protocol version 1.0 are required")
	}
	return object{"endpoints": s.endpoints, "protocol-version": "1.0"}, nil
}

func (s *Server) createStaging(r *http.Request) (any, *failure) {
	var body struct{ Name string }
	in, f := s.schemaOf(r)
	if f = cmp.Or(f, decode(r, &body, "name")); f != nil {
		return nil, f
	}
	if in.tables[body.Name] != nil {
		return nil, taken
	}
	t := &table{Catalog: in.Catalog, Schema: in.Name, Type: "MANAGED", Format: "DELTA", ID: uuid.NewString()}
	t.Location, s.staged[t.ID] = cmp.Or(in.StorageRoot, s.Storage)+"/__unitystorage/tables/"+t.ID, t
	answer, f := s.credentials(t, "READ_WRITE")
	properties := maps.Clone(requiredProperties)
	properties[idKey] = t.ID
	maps.Copy(answer, object{"table-id": t.ID, "table-type": t.Type, "location": t.Location, "required-protocol": requiredProtocol, "required-properties": properties})
	return answer, f
}

func (s *Server) createManaged(r *http.Request) (any, *failure) {
	var body struct {
		Name, Location, Comment string
		Type                    string `json:"table-type"`
		Columns                 object
		Partitions              []string `json:"partition-columns"`
		Protocol                tableProtocol
		Properties              map[string]string
		Domains                 json.RawMessage `json:"domain-metadata"`
		Timestamp               int64           `json:"last-commit-timestamp-ms"`
	}
	in, f := s.schemaOf(r)
	if f = cmp.Or(f, decode(r, &body, "name", "location", "table-type", "columns", "protocol", "properties", "last-commit-timestamp-ms")); f != nil {
		return nil, f
	}
	staged := s.staged[body.Properties[idKey]]
	if staged == nil || staged.Location != body.Location || body.Type != "MANAGED" {
		return nil, invalid("no open staging table has this id and location")
	}
	if in.tables[body.Name] != nil {
		return nil, taken
	}
	t := *staged
	t.Name, t.Comment, t.Properties = body.Name, body.Comment, map[string]string{}
	f = cmp.Or(t.setColumns(body.Columns), t.setPartitions(body.Partitions), t.setProperties(body.Properties), t.setProtocol(body.Protocol), t.setDomains(body.Domains))
	if f == nil {
		f = s.checkCommit(&t, nil, published(0), commit{Timestamp: body.Timestamp})
	}
	if f != nil {
		return nil, f
	}
	delete(s.staged, t.ID)
	t.timestamp, in.tables[t.Name] = body.Timestamp, &t
	return s.loaded(&t), nil
}

func (s *Server) load(r *http.Request) (any, *failure) {
	t, f := s.tableOf(r)
	if f != nil {
		return nil, f
	}
	return s.loaded(t), nil
}

func (s *Server) loaded(t *table) object {
	properties := map[string]string{}
	maps.Copy(properties, t.Properties)
	answer := object{"metadata": object{
		"etag": "etag", "table-type": t.Type, "table-uuid": t.ID, "location": t.Location, "created-time": 1, "updated-time": 1,
		"columns": respell(t.schema(), inLog, new(true)), "partition-columns": t.partitions(), "properties": properties,
	}}
	if newestFirst := append([]commit{}, t.commits...); t.Type == "MANAGED" {
		slices.Reverse(newestFirst)
		answer["commits"], answer["latest-table-version"] = newestFirst, t.latest
	}
	if s.Maintenance != nil {
		answer["allowed-maintenance-operations"] = s.Maintenance
	}
	return answer
}

func (s *Server) credentials(t *table, operation string) (object, *failure) {
	g, f := s.grant(t.Location, operation)
	if g == (Grant{}) {
		return object{"storage-credentials": []object{}}, f
	}
	config := object{"s3.access-key-id": g.KeyID, "s3.secret-access-key": g.Secret, "s3.session-token": g.Token}
	own := object{"prefix": t.Location + "/", "operation": operation, "config": config, "expiration-time-ms": g.Expires.UnixMilli()}
	other := object{"prefix": t.Location + "/elsewhere/", "operation": operation, "config": object{"s3.access-key-id": "other"}, "expiration-time-ms": 1}
	return object{"storage-credentials": []object{own, other}}, f
}

func (s *Server) tableCredentials(r *http.Request) (any, *failure) {
	t, f := s.tableOf(r)
	if f != nil {
		return nil, f
	}
	return s.credentials(t, r.FormValue("operation"))
}

func (s *Server) stagingCredentials(r *http.Request) (any, *failure) {
	if t := s.staged[r.PathValue("table_id")]; t != nil {
		return s.credentials(t, "READ_WRITE")
	}
	return nil, noTable
}

func (s *Server) metrics(r *http.Request) (any, *failure) {
	var body struct {
		ID     string `json:"table-id"`
		Report struct {
			Commit struct {
				FilesAdded   int64 `json:"num-files-added"`
				BytesAdded   int64 `json:"num-bytes-added"`
				FilesRemoved int64 `json:"num-files-removed"`
				BytesRemoved int64 `json:"num-bytes-removed"`
			} `json:"commit-report"`
		}
	}
	if f := decode(r, &body, "table-id"); f != nil {
		return nil, s.broken("%s", f.reason)
	}
	t, f := s.tableOf(r)
	if f == nil && t.ID != body.ID {
		f = invalid("the id is another table's")
	}
	return nil, f
}
