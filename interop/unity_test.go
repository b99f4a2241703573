//go:build interop

package interop_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/tarn/tarn/internal/catalog/unity/unitytest"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/storage"
	"github.com/tarn/tarn/storage/s3"
)

// Neither Unity Catalog's server nor its connector for Spark can be installed from the registries that these tests
// use. So the server is a stand-in, the catalog's own Python client judges both it and Tarn's requests, and
// delta-rs is the engine that shares tables by name.

// startUnity declares the catalog main to this test's commands, with the schema s. It vends MinIO's temporary credentials for a folder there.
func startUnity(t *testing.T, folder string) *unitytest.Server {
	if testing.Short() {
		t.Skip("the short run does not install Unity Catalog's client")
	}
	options := unitytest.Options{Catalog: "main", Storage: folder, Open: func(url string) (storage.Store, error) {
		if key, isS3 := strings.CutPrefix(url, "s3://"+s3Bucket); isS3 {
			return s3.New(minio(), s3Bucket, key, nil), nil
		}
		return storage.Local(strings.TrimPrefix(url, "file://"))
	}}
	if storage.IsRemote(folder) {
		options.Vend = vendOnMinIO
	}
	server := unitytest.Start(t, options)
	t.Setenv("TARN_CONFIG", saveFile(t, "tarn.yml", fmt.Appendf(nil, "catalogs: {main: {type: unity, url: '%s'}}", server.URL)))
	return server
}

// vendOnMinIO limits the credentials to the folder and the operation, as the real server does.
func vendOnMinIO(url, operation string) (unitytest.Grant, bool) {
	actions, own := []string{"s3:GetObject"}, minio().Options()
	if operation == "READ_WRITE" {
		actions = append(actions, "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload")
	}
	key := strings.TrimPrefix(url, "s3://"+s3Bucket+"/")
	policy := Must(json.Marshal(args{"Version": "2012-10-17", "Statement": []args{
		{"Effect": "Allow", "Action": actions, "Resource": "arn:aws:s3:::" + s3Bucket + "/" + key + "/*"},
		{"Effect": "Allow", "Action": "s3:ListBucket", "Resource": "arn:aws:s3:::" + s3Bucket, "Condition": args{"StringLike": args{"s3:prefix": key + "/*"}}},
	}}))
	issuer := sts.New(sts.Options{BaseEndpoint: own.BaseEndpoint, Region: own.Region, Credentials: own.Credentials})
	c := Must(issuer.AssumeRole(context.Background(), &sts.AssumeRoleInput{RoleArn: new("arn:minio:iam:::role/any"), RoleSessionName: new("tarn"), Policy: new(string(policy))})).Credentials
	return unitytest.Grant{KeyID: *c.AccessKeyId, Secret: *c.SecretAccessKey, Token: *c.SessionToken, Expires: *c.Expiration}, true
}

func unityClient(t *testing.T, arguments ...string) []string {
	t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), tools+"/unity-client/bin/python", append([]string{"unity_client.py"}, arguments...)...)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s", arguments, err, &stderr)
	}
	return strings.Split(string(out), "\n")
}

// recordUnity returns what saves the server's traffic to a file.
func recordUnity(t *testing.T, server *unitytest.Server) (save func() string) {
	var mu sync.Mutex
	var traffic []args
	server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		request, answer := Must(io.ReadAll(r.Body)), httptest.NewRecorder()
		r.Body = io.NopCloser(bytes.NewReader(request))
		serve(answer, r)
		mu.Lock()
		defer mu.Unlock()
		traffic = append(traffic, args{
			"Endpoint": r.Method + " " + strings.TrimPrefix(r.URL.Path, unitytest.Root), "Request": string(request), "Status": answer.Code, "Answer": answer.Body.String(),
		})
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w) // the client may have gone
	})
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		return saveFile(t, "traffic.json", Must(json.Marshal(traffic)))
	}
}

func TestUnityWithVendedCredentialsByItsClientsModels(t *testing.T) {
	folder := onS3(t)
	save := recordUnity(t, startUnity(t, folder))
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong") // so that only the catalog's can work
	tarn(t, "sql", "CREATE SCHEMA main.s COMMENT 'sales'")
	for table, location := range map[string]string{"main.s.managed": "", "main.s.external": "LOCATION '" + folder + "/external'"} {
		tarn(t, "sql", strings.NewReplacer("$T", table, "$L", location).Replace(`
			CREATE TABLE $T (id BIGINT NOT NULL COMMENT 'key', d DECIMAL(5,2)) CLUSTER BY (id) $L COMMENT 'rows' TBLPROPERTIES ('delta.enableRowTracking' = 'true', 'a' = 'b');
			INSERT INTO $T VALUES (1, 1.5), (2, 2.5), (3, 3.5);
			DELETE FROM $T WHERE id = 2;
			ALTER TABLE $T ADD COLUMNS (m MAP<STRING, ARRAY<STRUCT<x: INT>>>);
			ALTER TABLE $T SET TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true');
			ALTER TABLE $T UNSET TBLPROPERTIES ('a');
			COMMENT ON TABLE $T IS 'other rows';
			ALTER TABLE $T CLUSTER BY NONE`))
		tarn(t, "checkpoint", table)
		tarn(t, "merge", table, saveFile(t, "rows.csv", []byte("id,d\n3,0\n4,4\n")), "--key", "id")
		Equal(t, string(tarn(t, "sql", "SELECT id, d FROM "+table+" ORDER BY id")), "id,d\n1,1.50\n3,0.00\n4,4.00\n")
		tarn(t, "doctor", table, "--deep")
	}
	tarn(t, "sql", "CREATE TABLE main.s.parts (a INT, b INT) PARTITIONED BY (a); CREATE OR REPLACE TABLE main.s.parts (a INT, b INT) PARTITIONED BY (b)")
	tarn(t, "sql", "SHOW SCHEMAS IN main; DROP SCHEMA main.s CASCADE")
	unityClient(t, "judge", save())
}

func TestUnitySharesExternalTables(t *testing.T) {
	api, dir := startUnity(t, "file://"+t.TempDir()).URL+unitytest.Root, t.TempDir()
	tarn(t, "sql", "CREATE SCHEMA main.s; CREATE TABLE main.s.ours LOCATION '"+dir+"/ours' AS SELECT 1L AS id, array(named_struct('x', 1.5)) AS a")
	found := unityClient(t, "find", api, "main.s.ours")
	spark(t, fmt.Sprintf("CREATE TABLE delta.`%s/typed` (%s) USING delta", dir, found[1]), fmt.Sprintf("INSERT INTO delta.`%s/typed` SELECT * FROM delta.`%s`", dir, found[0]))
	sameRows(t, "Spark", sparkRows(t, "SELECT * FROM delta.`"+dir+"/typed`"), Must(ReadLines(tarnRows(t, "main.s.ours"))))

	spark(t, "CREATE TABLE delta.`"+dir+"/theirs` USING delta AS SELECT 7L AS id")
	unityClient(t, "register", api, "main.s.theirs", "file://"+dir+"/theirs")
	tarn(t, "sql", "INSERT INTO main.s.theirs VALUES (8)")
	sameRows(t, "Tarn", tarnRows(t, "main.s.theirs"), []string{"7", "8"})
}

func TestUnityManagedLogIsOneThatSparkReads(t *testing.T) {
	api := startUnity(t, "file://"+t.TempDir()).URL + unitytest.Root
	tarn(t, "sql", "CREATE SCHEMA main.s; CREATE TABLE main.s.t AS SELECT id FROM range(4); DELETE FROM main.s.t WHERE id = 2; INSERT INTO main.s.t VALUES (9)")
	folder := strings.TrimPrefix(unityClient(t, "find", api, "main.s.t")[0], "file://")
	if problem := sparkServer.try("sql", args{"statements": []string{"SELECT * FROM delta.`" + folder + "`"}}); !strings.Contains(problem, "CATALOG_MANAGED") {
		t.Errorf("Spark does not refuse it by its path as catalog-managed: %s", problem)
	}
	// Without its connector, Spark can read only a copy that lacks the feature.
	plain := filepath.Join(t.TempDir(), "plain")
	Check(os.CopyFS(plain, os.DirFS(folder)))
	for _, name := range Must(filepath.Glob(plain + "/_delta_log/0*")) {
		Check(os.WriteFile(name, bytes.ReplaceAll(Must(os.ReadFile(name)), []byte(`"catalogManaged",`), nil), 0o666))
	}
	sameRows(t, "Spark", sparkRows(t, "SELECT * FROM delta.`"+plain+"`"), []string{"0", "1", "3", "9"})
}

func TestUnityTablesAreSharedWithDeltaRsByName(t *testing.T) {
	server := startUnity(t, "file://"+t.TempDir())
	options := args{"unity_workspace_url": server.URL, "unity_access_token": "token", "unity_allow_http_url": "true"}
	agree := func(table string, want ...string) {
		t.Helper()
		sameRows(t, "delta-rs", peerRows(t, "read", args{"table": "uc://" + table, "storage_options": options}), want)
		sameRows(t, "Tarn", tarnRows(t, table), want)
	}
	tarn(t, "sql", "CREATE SCHEMA main.s")
	for table, location := range map[string]string{"main.s.managed": "", "main.s.external": "LOCATION '" + t.TempDir() + "'"} {
		tarn(t, "sql", "CREATE TABLE "+table+" "+location+" AS SELECT id FROM range(3); DELETE FROM "+table+" WHERE id = 1")
		agree(table, "0", "2")
		tarn(t, "checkpoint", table)
		tarn(t, "sql", "INSERT INTO "+table+" VALUES (3)")
		agree(table, "0", "2", "3")
	}

	// A commit that is ratified and not published.
	server.Intercept(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		body := Must(io.ReadAll(r.Body))
		if r.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte("set-latest-backfilled-version")) {
			w.WriteHeader(http.StatusForbidden)
		} else {
			serve(w, r)
		}
	})
	tarn(t, "sql", "INSERT INTO main.s.managed VALUES (4)")
	server.Intercept(nil)
	Check(os.Remove(Must(filepath.Glob(strings.TrimPrefix(server.Storage, "file://") + "/*/*/*/_delta_log/*3.json"))[0]))
	agree("main.s.managed", "0", "2", "3", "4")

	rows := saveFile(t, "rows.arrow", tarn(t, "sql", "SELECT 5L AS id", "--format", "arrow"))
	peer(t, "write", args{"table": "uc://main.s.external", "rows": rows, "mode": "append", "storage_options": options})
	agree("main.s.external", "0", "2", "3", "5")
	peer(t, "write", args{"table": "uc://main.s.managed", "rows": rows, "mode": "append", "storage_options": options})
	agree("main.s.managed", "0", "2", "3", "4", "5")
	tarn(t, "sql", "UPDATE main.s.managed SET id = 6 WHERE id = 5")
	agree("main.s.managed", "0", "2", "3", "4", "6")
}
