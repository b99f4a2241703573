// Package azure keeps tables in Azure Blob Storage and ADLS Gen2. Importing it registers the
// schemes abfss, abfs, az, wasbs and wasb, with credentials from the environment.
package azure

import (
	"net/url"
	"os"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"

	"github.com/tarn/tarn/internal/objectstore"
	"github.com/tarn/tarn/storage"
)

const unsafeVariable = "TARN_AZURE_ALLOW_UNSAFE_WRITES"

func init() { storage.Register(open, "abfss", "abfs", "az", "wasbs", "wasb") }

// New returns the store of a folder in a container. The client is one for the account's blob
// endpoint, even if it has a hierarchical namespace. Tarn's retries replace the client's.
func New(client *azblob.Client, container, folder string) storage.Store {
	return newStore(client, container, storage.Location{Scheme: "az", Host: container, Path: strings.Trim(folder, "/")})
}

func open(l storage.Location) (storage.Store, error) {
	container, host := l.User, l.Host
	if container == "" {
		container, host = l.Host, ""
	}
	if !containerName.MatchString(container) {
		return nil, errNoContainer
	}
	account, err := accountAt(strings.ToLower(host))
	if err != nil {
		return nil, err
	}
	client, err := account.sharedClient()
	if err != nil {
		return nil, err
	}
	return newStore(client, container, l), nil
}

func newStore(client *azblob.Client, container string, folder storage.Location) storage.Store {
	return storeOf(&bucket{client: client.ServiceClient().NewContainerClient(container)}, client, folder)
}

func storeOf(b *bucket, client *azblob.Client, folder storage.Location) storage.Store {
	endpoint, err := url.Parse(client.URL())
	return objectstore.New(b, folder, objectstore.Traits{
		DeleteBatch: 256, DeletesAtOnce: 2, MostParts: 50_000,
		Doubted: err != nil || !azureHost.MatchString(endpoint.Host),
		Unsafe:  os.Getenv(unsafeVariable) == "true", OptIn: "set " + unsafeVariable + "=true",
	})
}
