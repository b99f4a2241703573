package s3

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tarn/tarn/internal/objectstore"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/storage"
)

func TestEachRequestHasTheCurrentGrant(t *testing.T) {
	var used []string
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		used = append(used, regexp.MustCompile(`Credential=\w+`).FindString(r.Header.Get("Authorization"))+" "+r.Header.Get("X-Amz-Security-Token"))
	}))
	defer server.Close()
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": server.URL, "AWS_ACCESS_KEY_ID": "own", "AWS_SECRET_ACCESS_KEY": "own", "AWS_PROFILE": "",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	var grant objectstore.Grant
	var failure error
	store := Must(objectstore.GrantedOpeners["s3"](Must(storage.ParseLocation("s3://bucket/t")), func(context.Context) (objectstore.Grant, error) { return grant, failure }))
	for i := range 2 {
		grant = objectstore.Grant{KeyID: fmt.Sprint("id", i), Secret: "secret", Token: fmt.Sprint("token", i)}
		Must(store.Stat(t.Context(), "a"))
	}
	failure = errors.New("the catalog is down")
	_, err := store.Stat(t.Context(), "a")
	WantError(t, err, nil, "the catalog is down")
	Equal(t, strings.Contains(err.Error(), "AWS_PROFILE"), false)
	Equal(t, used, []string{"Credential=id0 token0", "Credential=id1 token1"})
}
