package rest_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/catalog/rest"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/iceberg"
	"github.com/tarn/tarn/internal/iceberg/format"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/internal/types"
)

// synced returns a table after some syncs.
func synced(times int64) *format.Metadata {
	m := &format.Metadata{
		FormatVersion: 2, UUID: "u", Location: "s3://b/t", Schemas: []format.Schema{{Type: types.StructOf()}}, Specs: []format.Spec{{}},
		Properties: map[string]string{"tarn.delta-table-id": "d", iceberg.GenerationKey: "g"},
	}
	for n := range times {
		m.SetSnapshots(append(m.Snapshots, format.Snapshot{ID: 10 + n, Sequence: 1 + n, Summary: map[string]string{iceberg.VersionKey: fmt.Sprint(n)}}))
	}
	return m
}

var action = regexp.MustCompile(`"action":"([a-z-]+)"`)

// register returns the actions that a server with an entry is sent.
func register(t *testing.T, entry, next *format.Metadata) (actions []string, _ error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, match := range action.FindAllStringSubmatch(string(Must(io.ReadAll(r.Body))), -1) {
			actions = append(actions, match[1])
		}
		Must(fmt.Fprintf(w, `{"metadata":%s}`, format.Text(entry)))
	}))
	c := Must(rest.Open(catalog.Settings{Name: "c", URL: server.URL}))
	err := c.Register(t.Context(), catalog.Name{Catalog: "c", Schema: "s", Table: "t"}, &iceberg.Version{Number: 9, Metadata: next})
	server.Close()
	return actions, err
}

func TestACatalogIsSentOnlyWhatItLacks(t *testing.T) {
	for syncs, want := range map[int64]string{1: "", 2: "", 4: "set-current-schema set-properties add-snapshot add-snapshot set-snapshot-ref"} {
		Equal(t, strings.Join(Must(register(t, synced(2), synced(syncs))), " "), want)
	}
}

func TestAnEntryThatAnotherEngineHasChangedIsRefused(t *testing.T) {
	for name, change := range map[string]func(m *format.Metadata){
		"rows": func(m *format.Metadata) { m.SetSnapshots(append(m.Snapshots, format.Snapshot{ID: 99, Sequence: 3})) },
		"staged": func(m *format.Metadata) {
			m.Snapshots, m.LastSequence = append(m.Snapshots, format.Snapshot{ID: 99, Sequence: 3}), 3
		},
		"rollback": func(m *format.Metadata) { m.SnapshotID = 10 },
		"tag":      func(m *format.Metadata) { m.Refs["old"] = format.Ref{SnapshotID: 10, Type: "tag"} },
		"spec":     func(m *format.Metadata) { m.Specs = append(m.Specs, format.Spec{ID: 1}) },
		"schema": func(m *format.Metadata) {
			m.Schemas, m.SchemaID = append(m.Schemas, format.Schema{ID: 1, Type: types.StructOf()}), 1
		},
	} {
		t.Run(name, func(t *testing.T) {
			entry, afresh := synced(2), synced(1)
			change(entry)
			afresh.Properties[iceberg.GenerationKey] = "h"
			for _, next := range []*format.Metadata{synced(2), synced(3), afresh} {
				_, err := register(t, entry, next)
				WantError(t, err, errs.ErrExists, "another engine")
			}
		})
	}
}
