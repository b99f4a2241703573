package unity_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/catalog/catalogtest"
	_ "github.com/tarn/tarn/internal/catalog/unity"
	"github.com/tarn/tarn/internal/catalog/unity/unitytest"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/storage"
)

// lake is a catalog c, which its server calls main.
type lake struct {
	catalogtest.Lake
	*unitytest.Server
}

func startBare(t *testing.T, o unitytest.Options, settings string) lake {
	if o.Catalog = "main"; o.Open == nil {
		o.Storage = "file://" + t.TempDir()
		o.Open = func(url string) (storage.Store, error) { return storage.Local(strings.TrimPrefix(url, "file://")) }
	}
	server := unitytest.Start(t, o)
	return lake{catalogtest.Declare(t, fmt.Sprintf("type: unity, catalog: main, url: '%s', %s", server.URL, settings)), server}
}

// start returns one with the schema s.
func start(t *testing.T, o unitytest.Options) lake {
	l := startBare(t, o, "")
	Check(l.Catalogs().CreateSchema(t.Context(), catalog.Name{Catalog: "c", Schema: "s"}, "", ""))
	return l
}

// withTable returns one with the managed table s.t, which has the id 0 in version 0.
func withTable(t *testing.T) (lake, *catalog.Table) {
	l := start(t, unitytest.Options{})
	Must(l.Append(Must(l.Target("s.t", "")), 0))
	return l, l.table()
}

func (l lake) table() *catalog.Table { return Must(l.Open("s.t")) }

// inLog returns the files of s.t's log that match a pattern.
func (l lake) inLog(pattern string) []string {
	return Must(filepath.Glob(filepath.Join(l.table().Entry.Location, "_delta_log", pattern)))
}

func (l lake) commitFile(version int) string {
	return filepath.Join(l.table().Entry.Location, "_delta_log", fmt.Sprintf("%020d.json", version))
}

// on intercepts the requests whose method, path or body has a text.
func (l lake) on(part string, intercept unitytest.Interceptor) {
	l.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		body, _ := io.ReadAll(r.Body) // the client may have gone
		if r.Body = io.NopCloser(bytes.NewReader(body)); strings.Contains(r.Method+" "+r.URL.Path+" "+string(body), part) {
			intercept(w, r, serve)
		} else {
			serve(w, r)
		}
	})
}

// What the requests for a commit, for a report of publishing and for a new managed table hold.
const (
	commits   = "add-commit"
	reports   = "set-latest-backfilled-version"
	creations = "last-commit-timestamp-ms"
	loads     = "GET " + unitytest.Root + "/delta/v1/catalogs/"
)

func answering(status int, body string) unitytest.Interceptor {
	return func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func refusing(status int, kind string) unitytest.Interceptor {
	return answering(status, fmt.Sprintf(`{"error": {"type": %q, "message": "as the test wants", "code": %d}}`, kind, status))
}

func losingRequest(http.ResponseWriter, *http.Request, http.HandlerFunc) { panic(http.ErrAbortHandler) }

func losingReply(_ http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
	serve(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// leaveUnpublished appends ids as writers would that are killed right after their commits are ratified.
func (l lake) leaveUnpublished(ids ...int64) {
	l.on(reports, refusing(http.StatusForbidden, "PermissionDeniedException"))
	var versions []int64
	for _, id := range ids {
		result := Must(l.Append(l.table(), id))
		Equal(l.T, len(result.Warnings), 1)
		versions = append(versions, result.Version)
	}
	for _, version := range versions {
		Check(os.Remove(l.commitFile(int(version))))
	}
	l.Intercept(nil)
}

func (l lake) latest() *tarn.Snapshot { return Must(l.table().Latest(l.T.Context())) }
