package azure

import (
	"net/http"
	"strings"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"

	"github.com/tarn/tarn/internal/objectstore"
	"github.com/tarn/tarn/storage"
)

func init() {
	objectstore.GrantedOpeners["abfss"], objectstore.GrantedOpeners["abfs"] = openGranted, openGranted
}

var grantedTransport = sync.OnceValue(objectstore.NewHTTPClient)

// openGranted takes only an endpoint from the environment.
func openGranted(l storage.Location, grants objectstore.Grants) (storage.Store, error) {
	if !containerName.MatchString(l.User) {
		return nil, errNoContainer
	}
	account, err := accountAt(strings.ToLower(l.Host))
	if err != nil {
		return nil, err
	}
	client, err := azblob.NewClientWithNoCredential(strings.TrimRight(account.endpoint, "/")+"/", &azblob.ClientOptions{
		ClientOptions: policy.ClientOptions{Transport: grantedTransport(), PerRetryPolicies: []policy.Policy{signer{grants}}},
	})
	if err != nil {
		return nil, err
	}
	b := &bucket{client: client.ServiceClient().NewContainerClient(l.User)}
	b.noBatches.Store(true) // a batch goes to the container, which a folder's signature does not cover
	return storeOf(b, client, l), nil
}

// signer adds the current signature to each request.
type signer struct{ grants objectstore.Grants }

func (s signer) Do(request *policy.Request) (*http.Response, error) {
	grant, err := s.grants.ForRequest(request.Raw().Context())
	if err != nil {
		return nil, err
	}
	url := request.Raw().URL
	url.RawQuery = strings.TrimPrefix(url.RawQuery+"&"+strings.TrimPrefix(grant.Token, "?"), "&")
	return request.Next()
}
