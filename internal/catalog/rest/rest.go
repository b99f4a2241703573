// Package rest commits Iceberg tables to a catalog that speaks Iceberg's REST protocol.
package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/catalog/remote"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/iceberg"
	"github.com/tarn/tarn/internal/iceberg/format"
)

type object = map[string]any

// Catalog is a server's.
type Catalog struct{ client *remote.Client }

// Open makes no request.
func Open(s catalog.Settings) (Catalog, error) {
	s.TokenURL, s.Scope = cmp.Or(s.TokenURL, s.URL+"/v1/oauth/tokens"), cmp.Or(s.Scope, "catalog")
	client, err := remote.NewClient(s, s.URL+"/v1")
	return Catalog{client}, err
}

// Register has the catalog show a version, under a name that is free or is that table's already.
func (c Catalog) Register(ctx context.Context, name catalog.Name, v *iceberg.Version) error {
	var config struct {
		Defaults  map[string]string `json:"defaults"`
		Overrides map[string]string `json:"overrides"`
	}
	request := remote.Request{Method: http.MethodGet, Path: "/config"}
	if warehouse := c.client.Settings.Warehouse; warehouse != "" {
		request.Query = url.Values{"warehouse": {warehouse}}
	}
	if err := c.client.Call(ctx, request, &config); err != nil {
		return err
	}
	t := table{client: c.client, name: name, namespaces: "/namespaces"}
	if prefix := cmp.Or(config.Overrides["prefix"], config.Defaults["prefix"]); prefix != "" {
		t.namespaces = "/" + prefix + t.namespaces // it comes escaped
	}
	t.namespace = t.namespaces + "/" + url.PathEscape(name.Schema)
	t.path = t.namespace + "/tables/" + url.PathEscape(name.Table)
	// A conflict may be with another sync, or with a request of our own whose answer was lost.
	const attempts = 5
	for attempt := 1; ; attempt++ {
		if err := t.show(ctx, v); statusOf(err) != http.StatusConflict || attempt == attempts {
			return err
		}
	}
}

func statusOf(err error) int {
	if refusal, is := errors.AsType[*remote.Refusal](err); is {
		return refusal.Status
	}
	return 0
}

type table struct {
	client                      *remote.Client
	name                        catalog.Name
	namespaces, namespace, path string
}

func (t table) post(ctx context.Context, path string, body object) error {
	return t.client.Call(ctx, remote.Request{Method: http.MethodPost, Path: path, Body: body}, nil)
}

func (t table) show(ctx context.Context, v *iceberg.Version) error {
	var loaded struct {
		Metadata jsontext.Value `json:"metadata"`
		Location string         `json:"metadata-location"`
	}
	err := t.client.Call(ctx, remote.Request{Method: http.MethodGet, Path: t.path}, &loaded)
	if statusOf(err) == http.StatusNotFound {
		return t.create(ctx, v)
	}
	if err != nil {
		return err
	}
	m, err := format.ParseMetadata(loaded.Metadata)
	switch {
	case err != nil || m.Location != v.Location:
		return errs.New(errs.ErrExists, "the name is taken by another table")
	case !isAsSynced(m):
		return errAnothers
	case m.Properties[iceberg.GenerationKey] != v.Properties[iceberg.GenerationKey]:
		return t.replace(ctx, v, loaded.Location)
	case m.LastSequence >= v.LastSequence:
		return nil
	case !leadsTo(m, v.Metadata):
		return errAnothers
	}
	return t.post(ctx, t.path, object{
		"requirements": []object{{"type": "assert-table-uuid", "uuid": v.UUID}, {"type": "assert-ref-snapshot-id", "ref": format.MainBranch, "snapshot-id": m.SnapshotID}},
		"updates":      updates(m, v.Metadata),
	})
}

var errAnothers = errs.New(errs.ErrExists, "another engine has changed the Iceberg table; registering it again would lose that change")

// isAsSynced reports whether an entry shows its newest snapshot, which is a sync's, with nothing changed since.
func isAsSynced(m *format.Metadata) bool {
	s := m.Current()
	return (&iceberg.Version{Metadata: m}).DeltaVersion() >= 0 && s.Sequence == m.LastSequence && s.SchemaID == m.SchemaID && len(m.Specs) == 1 && len(m.Refs) <= 1
}

// leadsTo reports whether a later version has all the schemas of the catalog's.
func leadsTo(from, to *format.Metadata) bool {
	return !slices.ContainsFunc(from.Schemas, func(s format.Schema) bool {
		return !slices.ContainsFunc(to.Schemas, func(other format.Schema) bool { return format.Text(s) == format.Text(other) })
	})
}

func (t table) create(ctx context.Context, v *iceberg.Version) error {
	err := t.client.Call(ctx, remote.Request{Method: http.MethodGet, Path: t.namespace}, nil)
	if statusOf(err) == http.StatusNotFound {
		err = t.post(ctx, t.namespaces, object{"namespace": []string{t.name.Schema}})
	}
	if err != nil {
		return err
	}
	return t.register(ctx, v.URL())
}

func (t table) register(ctx context.Context, metadata string) error {
	return t.post(ctx, t.namespace+"/register", object{"name": t.name.Table, "metadata-location": metadata})
}

// replace is for a change that no update can say. A server that cannot overwrite an entry is without one for a moment.
func (t table) replace(ctx context.Context, v *iceberg.Version, before string) error {
	err := t.post(ctx, t.namespace+"/register", object{"name": t.name.Table, "metadata-location": v.URL(), "overwrite": true})
	if !slices.Contains([]int{http.StatusConflict, http.StatusBadRequest, http.StatusNotAcceptable}, statusOf(err)) {
		return err
	}
	if err := t.client.Call(ctx, remote.Request{Method: http.MethodDelete, Path: t.path, Query: url.Values{"purgeRequested": {"false"}}, Once: true}, nil); err != nil {
		return fmt.Errorf("replacing its entry: %w", err)
	}
	if err = t.register(ctx, v.URL()); err != nil && t.register(context.WithoutCancel(ctx), before) != nil {
		return fmt.Errorf("its entry may be missing until a sync succeeds: %w", err)
	}
	return err
}

// updates lead from the catalog's metadata to a later version.
func updates(from, to *format.Metadata) (all []object) {
	for _, s := range to.Schemas {
		if !slices.ContainsFunc(from.Schemas, func(other format.Schema) bool { return other.ID == s.ID }) {
			all = append(all, object{"action": "add-schema", "schema": s, "last-column-id": to.LastColumnID})
		}
	}
	all = append(all, object{"action": "set-current-schema", "schema-id": to.SchemaID}, object{"action": "set-properties", "updates": to.Properties})
	upgrades := from.FormatVersion < to.FormatVersion
	for _, s := range to.Snapshots {
		if s.Sequence <= from.LastSequence {
			continue
		}
		if upgrades && s.FirstRowID != nil {
			all, upgrades = append(all, object{"action": "upgrade-format-version", "format-version": to.FormatVersion}), false
		}
		all = append(all, object{"action": "add-snapshot", "snapshot": s})
	}
	all = append(all, object{"action": "set-snapshot-ref", "ref-name": format.MainBranch, "type": "branch", "snapshot-id": to.SnapshotID})
	var expired []int64
	for _, s := range from.Snapshots {
		if s.Sequence < to.Snapshots[0].Sequence {
			expired = append(expired, s.ID)
		}
	}
	if expired != nil {
		all = append(all, object{"action": "remove-snapshots", "snapshot-ids": expired})
	}
	return all
}
