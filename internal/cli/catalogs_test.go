package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/tarn/tarn/internal/testkit"
)

func TestIngestGoesOnByNameWhereItStoppedByPath(t *testing.T) {
	t.Parallel()
	in := newIntake(t, 1, "--key", "id")
	in.Send(0, `{"id": 1, "n": 1}`, `{"id": 2, "n": 2}`)
	in.drain()
	config := "--config=" + saved(t, "catalogs: {lake: {path: "+t.TempDir()+"}}")
	in.tarn("sql", config, "CREATE TABLE lake.s.t LOCATION '"+in.table+"'")
	in.Send(0, `{"id": 1, "n": 3}`, `not JSON`)
	in.tarn("ingest", config, in.URL, "lake.s.t", "--key", "id", "--once")
	in.has(`{"id":1,"n":3}`, `{"id":2,"n":2}`)
	want := "tableName,isTemporary,location\n"
	for _, suffix := range []string{"", "_cdc_state", "_quarantine"} {
		want += "t" + suffix + ",false," + in.table + suffix + "\n"
	}
	if got := in.tarn("sql", config, "SHOW TABLES IN lake.s"); got != want {
		t.Error(got)
	}
}

func TestUseTakesASchemaAsItsServerSpellsIt(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		Must(io.WriteString(w, `{"schemas": [{"name": "Sales"}, {"name": "Shop"}, {"name": "shop"}], "tables": [{"name": "of_`+r.FormValue("schema_name")+`"}]}`))
	}))
	defer server.Close()
	config := "--config=" + saved(t, "catalogs: {c: {type: unity, url: '"+server.URL+"'}}")
	for typed, want := range map[string]string{"sales": "Sales", "shop": "shop", "Shop": "Shop"} {
		var out strings.Builder
		Equal(t, console{stdout: &out, stderr: io.Discard}.run(t.Context(), []string{"sql", config, "USE c." + typed + "; SHOW TABLES"}), 0)
		Equal(t, out.String(), "tableName,isTemporary,location\nof_"+want+",false,\n")
	}
}
