package unity_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/catalog/catalogtest"
	"github.com/tarn/tarn/internal/catalog/unity/unitytest"
	"github.com/tarn/tarn/internal/errs"
	. "github.com/tarn/tarn/internal/testkit"
)

func TestTheSuite(t *testing.T) {
	catalogtest.Run(startBare(t, unitytest.Options{}, "").Lake, t.TempDir())
}

func (l lake) post(path, body string) {
	answer := Must(http.Post(l.URL+unitytest.Root+path, "application/json", strings.NewReader(body)))
	defer answer.Body.Close()
	Equal(l.T, answer.StatusCode, http.StatusOK)
}

func (l lake) get(path string, target any) {
	answer := Must(http.Get(l.URL + unitytest.Root + path))
	defer answer.Body.Close()
	Check(json.NewDecoder(answer.Body).Decode(target))
}

func TestListingsArePagedAndNameWhatIsForeign(t *testing.T) {
	l, schema := start(t, unitytest.Options{}), catalog.Name{Catalog: "c", Schema: "s"}
	for i, kind := range []string{"EXTERNAL DELTA", "EXTERNAL CSV", "VIEW ", "MANAGED DELTA", "MANAGED ICEBERG"} {
		kind, format, _ := strings.Cut(kind, " ")
		l.post("/schemas", fmt.Sprintf(`{"name": "s%d", "catalog_name": "main"}`, i))
		l.post("/tables", fmt.Sprintf(`{"name": "t%d", "catalog_name": "main", "schema_name": "s", "table_type": %q, "data_source_format": %q,
			"columns": [], "storage_location": "file:///a%%20b/"}`, i, kind, format))
	}
	Equal(t, Must(l.Catalogs().Schemas(t.Context(), "c")), []string{"s", "s0", "s1", "s2", "s3", "s4"})
	var got []string
	for _, e := range Must(l.Catalogs().Tables(t.Context(), schema)) {
		got = append(got, e.Table+e.Location+":"+e.Foreign)
	}
	Equal(t, got, []string{"t0/a b:", "t1/a b:CSV", "t2/a b:VIEW", "t3/a b:", "t4/a b:ICEBERG"})
	_, err := l.Open("s.t2")
	WantError(t, err, errs.ErrUnsupported, "VIEW")

	l.on("GET", answering(http.StatusOK, `{"next_page_token": "again"}`))
	_, err = l.Catalogs().Tables(t.Context(), schema)
	WantError(t, err, nil, "same page")
}

func TestTheCatalogHasTheColumnsOfAnExternalTable(t *testing.T) {
	l := start(t, unitytest.Options{})
	table := Must(l.Target("s.t", t.TempDir()))
	made := Must(table.Create(t.Context(), "id BIGINT NOT NULL COMMENT 'key', d DECIMAL(5,2), m MAP<STRING, ARRAY<STRUCT<`A b`: INT>>>, day DATE", &tarn.CreateOptions{PartitionBy: []string{"day", "id"}}))
	Equal(t, len(made.Warnings), 1) // for the space in a name
	var info struct {
		Comment string
		Columns []map[string]any
	}
	shown := func(keys ...string) (lines []string) {
		info.Columns = nil
		l.get("/tables/main.s.t", &info)
		for _, c := range info.Columns {
			var values []string
			for _, key := range keys {
				values = append(values, fmt.Sprint(c[key]))
			}
			lines = append(lines, strings.Join(values, " "))
		}
		return lines
	}
	Equal(t, shown("name", "type_name", "type_text", "type_precision", "type_scale", "nullable", "partition_index", "comment"), []string{
		"id LONG bigint 0 0 false 1 key", "d DECIMAL decimal(5,2) 5 2 true <nil> <nil>",
		"m MAP map<string,array<struct<`A b`:int>>> 0 0 true <nil> <nil>", "day DATE date 0 0 true 0 <nil>",
	})
	Equal(t, shown("type_json")[0], `{"name":"id","type":"long","nullable":false,"metadata":{"comment":"key"}}`)

	Equal(t, Must(table.Alter(t.Context(), tarn.AddColumn("more", "INT"), tarn.CommentTable("sales"))).Warnings, nil)
	Equal(t, shown("name", "partition_index"), []string{"id 1", "d <nil>", "m <nil>", "day 0", "more <nil>"})
	Equal(t, info.Comment, "sales")
}

func TestAServerWithoutTheDeltaAPI(t *testing.T) {
	l := start(t, unitytest.Options{NoDeltaAPI: true})
	_, err := l.Target("s.t", "")
	WantError(t, err, errs.ErrUnsupported, "without a LOCATION", "Delta API")
	Equal(t, Must(l.Append(Must(l.Target("s.t", t.TempDir())), 1)).Warnings, nil)
	altered := Must(l.table().Alter(t.Context(), tarn.AddColumn("more", "INT")))
	Equal(t, altered.Committed && strings.Contains(altered.Warnings[0], "changing a table's columns needs"), true)
	l.Has("s.t", "1|null")

	l.post("/tables", `{"name": "m", "catalog_name": "main", "schema_name": "s", "table_type": "MANAGED", "data_source_format": "DELTA",
		"columns": [], "storage_location": "file:///m", "properties": {"delta.feature.catalogManaged": "supported"}}`)
	_, err = l.Open("s.m")
	WantError(t, err, errs.ErrUnsupported, "catalogManaged", "Delta API")
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	l := start(t, unitytest.Options{})
	open := func(settings string) error {
		_, err := catalogtest.Declare(t, "type: unity, "+settings).Target("s.t", "")
		return err
	}
	WantError(t, open("url: '"+l.URL+"'"), errs.ErrInvalid, "no catalog c", "setting catalog")
	WantError(t, open("catalog: main, url: '"+l.URL+"/wrong'"), nil, "/wrong/api/2.1", "HTTP 404")
	Check(open("catalog: main, url: '" + l.URL + unitytest.Root + "/'"))
	_, err := l.Target("other.t", "")
	WantError(t, err, catalog.ErrNoSchema)

	l.on("GET", answering(http.StatusNotFound, `{"error_code": "NOT_FOUND", "message": "Table not found: main.s.t"}`))
	_, err = l.Open("s.t")
	WantError(t, err, catalog.ErrNoTable)
	l.on("GET", answering(http.StatusOK, "<html>Sign in</html>"))
	_, err = l.Open("s.t")
	WantError(t, err, nil, "not the JSON")
}

func (l lake) listSchemas(c *catalog.Catalogs) error {
	_, err := c.Schemas(l.T.Context(), "c")
	return err
}

func keepsSecret(t *testing.T, err error, parts ...string) {
	t.Helper()
	if WantError(t, err, nil, parts...); strings.Contains(err.Error(), "hush") {
		t.Fatalf("the error %q shows a secret", err)
	}
}

func TestTokens(t *testing.T) {
	try := func(settings string) error {
		l := startBare(t, unitytest.Options{Admits: func(token string) bool { return token == "hush-right" }}, settings)
		return l.listSchemas(l.Catalogs())
	}
	Check(try(`token: "hush-right\n"`))
	keepsSecret(t, try("token: hush-wrong"), "UNAUTHENTICATED", "check the catalog's token")
	keepsSecret(t, try(""), "UNAUTHENTICATED")
	keepsSecret(t, try(`token: "hush\nhush"`), "line break")
	keepsSecret(t, try("credential: 'id:hush'"), "token_url")
	keepsSecret(t, try("credential: 'id:hush', token: hush"), "keep one")
}

func TestATokenFollowsNoRedirect(t *testing.T) {
	l := startBare(t, unitytest.Options{}, "token: hush")
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it was followed") }))
	defer other.Close()
	l.on("GET", func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		http.Redirect(w, r, other.URL, http.StatusFound)
	})
	keepsSecret(t, l.listSchemas(l.Catalogs()), "HTTP 302")
}

func TestACredentialIsExchangedAndRenewed(t *testing.T) {
	var issued, oldestValid, life atomic.Int64
	life.Store(3600)
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if id, secret, _ := r.BasicAuth(); id != "app" || secret != "hush%3A%2B" || r.FormValue("grant_type") != "client_credentials" || r.FormValue("scope") != "all-apis" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error": "invalid_client", "error_description": "%s is wrong"}`, secret)
			return
		}
		fmt.Fprintf(w, `{"access_token": "hush%d", "expires_in": %d}`, issued.Add(1), life.Load())
	}))
	defer issuer.Close()
	options := unitytest.Options{Admits: func(token string) bool { return token >= fmt.Sprint("hush", oldestValid.Load()) }}
	l := startBare(t, options, "credential: 'app:hush:+', scope: all-apis, token_url: '"+issuer.URL+"'")
	c := l.Catalogs()
	listsWith := func(tokens int64) {
		t.Helper()
		Check(l.listSchemas(c))
		Equal(t, issued.Load(), tokens)
	}
	listsWith(1)
	listsWith(1)
	oldestValid.Store(2)
	life.Store(1)
	listsWith(2)
	time.Sleep(time.Second)
	listsWith(3)
	oldestValid.Store(9)
	keepsSecret(t, l.listSchemas(c), "UNAUTHENTICATED")

	l = startBare(t, options, "credential: 'app:hush/', token_url: '"+issuer.URL+"'")
	keepsSecret(t, l.listSchemas(l.Catalogs()), "getting a token", "invalid_client")
}

func TestAPassingFailureIsTriedAgain(t *testing.T) {
	l := start(t, unitytest.Options{})
	l.inTurn("GET", answering(http.StatusServiceUnavailable, ""), losingReply, answering(http.StatusTooManyRequests, ""))
	Equal(t, Must(l.Catalogs().Schemas(t.Context(), "c")), []string{"s"})

	// A second try would report that the schema is missing.
	l.inTurn("DELETE", losingReply)
	Check(l.Catalogs().DropSchema(t.Context(), catalog.Name{Catalog: "c", Schema: "s"}, false))
	Equal(t, len(Must(l.Catalogs().Schemas(t.Context(), "c"))), 0)

	l.inTurn("POST", losingReply)
	WantError(t, l.Catalogs().CreateSchema(t.Context(), catalog.Name{Catalog: "c", Schema: "s"}, "", ""), errs.ErrOutcomeUnknown, "no answer from")
}

func TestADropIsDoneOrNotOrUnknown(t *testing.T) {
	l, _ := withTable(t)
	drop := func() error {
		_, err := l.Catalogs().DropTable(t.Context(), l.Name("s.t"))
		return err
	}
	l.inTurn("DELETE", losingRequest)
	err := drop()
	WantError(t, err, nil, "no answer from")
	Equal(t, errors.Is(err, errs.ErrOutcomeUnknown), false)
	l.Has("s.t", "0")

	l.inTurn("DELETE", losingReply)
	Check(drop())

	Must(l.Append(Must(l.Target("s.t", "")), 1))
	l.cutOffAt("DELETE")
	WantError(t, drop(), errs.ErrOutcomeUnknown, "whether it was dropped")
}

func TestACascadeThatFailsSaysWhatItHasDropped(t *testing.T) {
	l, _ := withTable(t)
	Must(l.Append(Must(l.Target("s.a", "")), 1))
	l.on("DELETE "+unitytest.Root+"/tables/main.s.t", refusing(http.StatusForbidden, "PermissionDeniedException"))
	WantError(t, l.Catalogs().DropSchema(t.Context(), catalog.Name{Catalog: "c", Schema: "s"}, true), nil, "its table t", "dropped before that: a")
	l.Has("s.t", "0")
}

// inTurn has each interceptor take one of the requests with a text, and lets the rest pass.
func (l lake) inTurn(part string, turns ...unitytest.Interceptor) {
	var seen atomic.Int64
	l.on(part, func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if i := int(seen.Add(1)) - 1; i < len(turns) {
			turns[i](w, r, serve)
		} else {
			serve(w, r)
		}
	})
}
