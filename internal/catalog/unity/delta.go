package unity

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/catalog/remote"
	"github.com/tarn/tarn/internal/env"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/protocol"
)

// The endpoints of the Delta API, as a server advertises them.
const (
	createStaging      = "POST /v1/catalogs/{catalog}/schemas/{schema}/staging-tables"
	createTable        = "POST /v1/catalogs/{catalog}/schemas/{schema}/tables"
	loadTable          = "GET /v1/catalogs/{catalog}/schemas/{schema}/tables/{table}"
	updateTable        = "POST /v1/catalogs/{catalog}/schemas/{schema}/tables/{table}"
	tableCredentials   = "GET /v1/catalogs/{catalog}/schemas/{schema}/tables/{table}/credentials"
	reportMetrics      = "POST /v1/catalogs/{catalog}/schemas/{schema}/tables/{table}/metrics"
	stagingCredentials = "GET /v1/staging-tables/{table_id}/credentials"
)

// needs refuses a purpose unless the server has these endpoints.
func (u *unity) needs(ctx context.Context, purpose string, endpoints ...string) error {
	if u.endpoints.Load() == nil {
		var config struct {
			Endpoints []string `json:"endpoints"`
		}
		err := u.Call(ctx, remote.Request{Method: http.MethodGet, Path: "/delta/v1/config", Query: url.Values{"catalog": {u.name}, "protocol-versions": {"1.0"}}}, &config)
		if r, is := errors.AsType[*remote.Refusal](err); err != nil && (!is || r.Status != http.StatusNotFound) {
			return err
		}
		u.endpoints.Store(&config.Endpoints)
	}
	for _, endpoint := range endpoints {
		if !slices.Contains(*u.endpoints.Load(), endpoint) {
			return errs.New(errs.ErrUnsupported, "%s needs Unity Catalog's Delta API, and this server does not offer %s", purpose, endpoint)
		}
	}
	return nil
}

// deltaRequest fills an endpoint in for a table.
func (u *unity) deltaRequest(endpoint string, e catalog.Entry, body object) remote.Request {
	method, path, _ := strings.Cut(endpoint, " ")
	names := strings.NewReplacer("{catalog}", url.PathEscape(u.name), "{schema}", url.PathEscape(e.Schema), "{table}", url.PathEscape(e.Table), "{table_id}", url.PathEscape(e.ID))
	return remote.Request{Method: method, Path: "/delta" + names.Replace(path), Body: body}
}

// updateRequest applies all of its updates or none, and only to the table with this id.
func (u *unity) updateRequest(e catalog.Entry, id string, updates ...object) remote.Request {
	return u.deltaRequest(updateTable, e, object{"requirements": []object{{"type": "assert-table-uuid", "uuid": id}}, "updates": updates})
}

// layoutUpdates tell the catalog of the columns and the comment where they differ from those before, which may be nil.
func layoutUpdates(before, after *protocol.Definition) (updates []object, _ error) {
	if before == nil || before.Metadata.SchemaString != after.Metadata.SchemaString {
		columns, err := apiType(jsontext.Value(after.Metadata.SchemaString))
		if err != nil {
			return nil, err
		}
		updates = append(updates, object{"action": "set-columns", "columns": columns})
	}
	if before == nil || !slices.Equal(before.Metadata.PartitionColumns, after.Metadata.PartitionColumns) {
		updates = append(updates, object{"action": "set-partition-columns", "partition-columns": after.Metadata.PartitionColumns})
	}
	if before == nil || commentOf(before) != commentOf(after) {
		updates = append(updates, object{"action": "set-table-comment", "comment": commentOf(after)})
	}
	return updates, nil
}

// mirrored returns the updates that keep the catalog's copy of the definition in step with a commit.
func mirrored(p *env.Proposal) ([]object, error) {
	updates, err := layoutUpdates(p.Before, p.After)
	if err != nil {
		return nil, err
	}
	if p.Before.Protocol.String() != p.After.Protocol.String() {
		updates = append(updates, object{"action": "set-protocol", "protocol": apiProtocol(p.After.Protocol)})
	}
	set, removed := ownProperties(p.After), ownProperties(p.Before)
	for key, old := range removed {
		if value, stays := set[key]; stays {
			if delete(removed, key); value == old {
				delete(set, key)
			}
		}
	}
	if len(set) > 0 {
		updates = append(updates, object{"action": "set-properties", "updates": set})
	}
	if len(removed) > 0 {
		updates = append(updates, object{"action": "remove-properties", "removals": slices.Sorted(maps.Keys(removed))})
	}
	domains, gone, err := apiDomains(p.Actions)
	if len(domains) > 0 {
		updates = append(updates, object{"action": "set-domain-metadata", "updates": domains})
	}
	if len(gone) > 0 {
		updates = append(updates, object{"action": "remove-domain-metadata", "domains": gone})
	}
	return updates, err
}

// derived are the properties that the server works out, and must not be sent.
var derived = []string{
	"delta.minReaderVersion", "delta.minWriterVersion", "delta.clusteringColumns", "clusteringColumns",
	"delta.rowTracking.rowIdHighWaterMark", "delta.lastUpdateVersion", "delta.lastCommitTimestamp",
}

func ownProperties(d *protocol.Definition) map[string]string {
	properties := maps.Clone(d.Metadata.Configuration)
	maps.DeleteFunc(properties, func(key, _ string) bool {
		return slices.Contains(derived, key) || strings.HasPrefix(key, "delta.feature.")
	})
	return properties
}

func apiProtocol(p *protocol.Protocol) object {
	return object{
		"min-reader-version": p.MinReaderVersion, "min-writer-version": p.MinWriterVersion,
		"reader-features": p.ReaderFeatures, "writer-features": p.WriterFeatures,
	}
}

// apiDomains returns what a commit does to the two domains that the catalog keeps a copy of.
func apiDomains(actions []protocol.Action) (set object, removed []string, err error) {
	set = object{}
	for _, action := range actions {
		switch domain := action.DomainMetadata; {
		case err != nil, domain == nil, domain.Domain != protocol.ClusteringDomain && domain.Domain != protocol.RowTrackingDomain:
		case domain.Removed:
			removed = append(removed, domain.Domain)
		case domain.Domain == protocol.ClusteringDomain:
			var paths [][]string
			paths, err = protocol.ClusteringColumns(domain)
			set[domain.Domain] = object{"clusteringColumns": paths}
		default:
			var highest int64
			highest, err = protocol.HighestRowID(domain)
			set[domain.Domain] = object{"rowIdHighWaterMark": highest}
		}
	}
	return set, removed, err
}
