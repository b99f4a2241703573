package gcs

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tarn/tarn/internal/objectstore"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/storage"
)

func TestEachRequestHasTheCurrentGrant(t *testing.T) {
	var used []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		used = append(used, r.Header.Get("Authorization"))
		fmt.Fprint(w, "{}")
	}))
	defer server.Close()
	t.Setenv("STORAGE_EMULATOR_HOST", server.URL)
	var grant objectstore.Grant
	var failure error
	store := Must(objectstore.GrantedOpeners["gs"](Must(storage.ParseLocation("gs://bucket/t")), func(context.Context) (objectstore.Grant, error) { return grant, failure }))
	for _, grant.Token = range []string{"1", "2"} {
		Must(store.Stat(t.Context(), "a"))
	}
	failure = errors.New("the catalog is down")
	_, err := store.Stat(t.Context(), "a")
	WantError(t, err, nil, "the catalog is down")
	Equal(t, used, []string{"Bearer 1", "Bearer 2"})
}
