package glue_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/tarn/tarn"
	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/catalog/catalogtest"
	_ "github.com/tarn/tarn/internal/catalog/glue"
	"github.com/tarn/tarn/internal/errs"
	. "github.com/tarn/tarn/internal/testkit"
)

type object = map[string]any

// serve declares a catalog whose answers are scripted. One with a __type is a refusal.
func serve(t *testing.T, settings string, answer func(operation string, request object) string) catalogtest.Lake {
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "not-a-secret", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_PROFILE": "", "AWS_REGION": "", "AWS_DEFAULT_REGION": "",
	} {
		t.Setenv(name, value)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request object
		Check(json.NewDecoder(r.Body).Decode(&request))
		body := answer(strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AWSGlue."), request)
		if strings.Contains(body, "__type") {
			w.WriteHeader(http.StatusBadRequest)
		}
		Must(io.WriteString(w, body))
	}))
	t.Cleanup(server.Close)
	return catalogtest.Declare(t, "type: glue, url: '"+server.URL+"', "+settings)
}

func TestListingsFollowEveryPage(t *testing.T) {
	last := ""
	lake := serve(t, "region: eu-west-1, catalog_id: '012345678901'", func(operation string, request object) string {
		if request["CatalogId"] != "012345678901" {
			t.Errorf("%s: %v", operation, request)
		}
		list := map[string]string{"GetDatabases": "DatabaseList", "GetTables": "TableList"}[operation]
		page := map[any]string{nil: `[{"Name": "a"}], "NextToken": "1"`, "1": `[], "NextToken": "2"`, "2": `[{"Name": "b"}], "NextToken": "` + last + `"`}
		return fmt.Sprintf(`{%q: %s}`, list, page[request["NextToken"]])
	})
	Equal(t, Must(lake.Catalogs().Schemas(t.Context(), "c")), []string{"a", "b"})
	tables := Must(lake.Catalogs().Tables(t.Context(), lake.Name("s.t")))
	Equal(t, []any{len(tables), tables[0].Table, tables[1].Table}, []any{2, "a", "b"})
	last = "1"
	_, err := lake.Catalogs().Schemas(t.Context(), "c")
	WantError(t, err, nil, "circle")
}

func TestAnUpdateIsOfTheVersionThatWasRead(t *testing.T) {
	version, pointer, rivals := 1, "v1", []string{"v2"}
	var written object
	lake := serve(t, "region: eu-west-1", func(operation string, request object) string {
		if operation == "GetTable" {
			return fmt.Sprintf(`{"Table": {"Name": "t", "VersionId": "%d", "Owner": "ann", "Description": "hers",
				"StorageDescriptor": {"Location": "s3://b/t", "Columns": [{"Name": "a", "Type": "int", "Parameters": {"pii": "yes"}}]},
				"Parameters": {"table_type": "ICEBERG", "team": "x", "metadata_location": "s3://b/t/metadata/%s.metadata.json"}}}`, version, pointer)
		}
		if len(rivals) > 0 {
			version, pointer, rivals = version+1, rivals[0], rivals[1:]
		}
		if id, given := request["VersionId"]; given && id != fmt.Sprint(version) {
			return `{"__type": "ConcurrentModificationException"}`
		}
		written = request["TableInput"].(object)
		return "{}"
	})
	Check(lake.SetIceberg("s.t", "s3://b/t", 3, "a BIGINT"))
	parameters := written["Parameters"].(object)
	Equal(t, []any{parameters["previous_metadata_location"], parameters["metadata_location"], parameters["team"], written["Owner"], written["Description"]},
		[]any{"s3://b/t/metadata/v2.metadata.json", "s3://b/t/metadata/v3.metadata.json", "x", "ann", "hers"})
	Equal(t, written["StorageDescriptor"].(object)["Columns"], any([]any{object{"Name": "a", "Type": "bigint", "Parameters": object{"pii": "yes"}}}))

	written, rivals = nil, []string{"00004-9c1f"}
	WantError(t, lake.SetIceberg("s.t", "s3://b/t", 4, "a BIGINT"), errs.ErrExists, "another engine")
	Equal(t, written, nil)
}

func TestRefusalsNameTheCauseAndNoSecret(t *testing.T) {
	refuse := func(string, object) string {
		return `{"__type": "InvalidSignatureException", "message": "It does not match.\n\nx-amz-security-token:hunter2"}`
	}
	_, err := serve(t, "region: eu-west-1", refuse).Open("s.t")
	Equal(t, err.Error(), "c.s.t: refused by Glue: InvalidSignatureException: It does not match.")
	_, err = serve(t, "", refuse).Open("s.t")
	WantError(t, err, errs.ErrInvalid, "needs a region")

	lake, file := serve(t, "region: eu-west-1, profile: broken", refuse), t.TempDir()+"/config"
	_, err = lake.Open("s.t")
	WantError(t, err, errs.ErrInvalid, "broken")
	Check(os.WriteFile(file, []byte("[profile broken]\ncredential_process = echo hunter2\n"), 0o666))
	t.Setenv("AWS_CONFIG_FILE", file)
	_, err = lake.Open("s.t")
	WantError(t, err, nil, "no AWS credentials")
	Equal(t, strings.Contains(err.Error(), "hunter2"), false)
}

// GetTable answers for a resource link with its target's properties, and DeleteTable deletes only the link.
func TestDroppingAResourceLinkLeavesItsTargetsFiles(t *testing.T) {
	dir := t.TempDir()
	lake := serve(t, "region: eu-west-1", func(string, object) string {
		return fmt.Sprintf(`{"Table": {"Name": "link", "TargetTable": {"DatabaseName": "theirs", "Name": "t"}, "StorageDescriptor": {"Location": %q},
			"Parameters": {"table_type": "delta", "external.table.purge": "TRUE"}}}`, dir)
	})
	Must(lake.Append(&catalog.Table{Table: Must(tarn.NewTable(dir, nil))}, 1))
	Equal(t, Must(lake.Catalogs().DropTable(t.Context(), lake.Name("s.link"))).Purged, false)
	Equal(t, lake.Rows(Must(tarn.Open(t.Context(), dir, nil))), []string{"1"})
}

// DeleteDatabase takes the database's tables with it.
func TestASchemaThatHasGainedATableIsNotDropped(t *testing.T) {
	listings := []string{`[]`, `[{"Name": "late"}]`}
	lake := serve(t, "region: eu-west-1", func(operation string, _ object) string {
		if operation != "GetTables" {
			t.Errorf("it calls %s", operation)
		}
		listing := listings[0]
		listings = listings[len(listings)-1:]
		return `{"TableList": ` + listing + `}`
	})
	WantError(t, lake.Catalogs().DropSchema(t.Context(), lake.Name("s.t"), true), errs.ErrInvalid, "late")
}
