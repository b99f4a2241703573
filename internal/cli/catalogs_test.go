package cli

import "testing"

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
