package azure

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tarn/tarn/internal/objectstore"
	. "github.com/tarn/tarn/internal/testkit"
	"github.com/tarn/tarn/storage"
)

func TestEachRequestHasTheCurrentGrant(t *testing.T) {
	used := make(chan string, 9)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		used <- r.Method + " " + r.URL.RawQuery + r.Header.Get("Authorization")
		w.WriteHeader(http.StatusAccepted)
	}))
	defer server.Close()
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", "AccountName=lake;AccountKey=b3du;BlobEndpoint="+server.URL+"/lake")
	var grant objectstore.Grant
	var failure error
	open := func(url string) (storage.Store, error) {
		return objectstore.GrantedOpeners["abfss"](Must(storage.ParseLocation(url)), func(context.Context) (objectstore.Grant, error) { return grant, failure })
	}
	store := Must(open("abfss://data@lake.dfs.core.windows.net/t"))
	for _, grant.Token = range []string{"sig=1%2B", "?sig=2"} {
		Check(store.Delete(t.Context(), "a", "b"))
		want := "DELETE " + strings.TrimPrefix(grant.Token, "?")
		Equal(t, []string{<-used, <-used}, []string{want, want})
	}
	failure = errors.New("the catalog is down")
	WantError(t, store.Delete(t.Context(), "a"), nil, "the catalog is down")
	Equal(t, len(used), 0)
	_, err := open("abfss://data@example.test/t")
	WantError(t, err, nil, "not a host of Azure Storage")
}
