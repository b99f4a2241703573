package unity

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/catalog/remote"
	"github.com/tarn/tarn/internal/objectstore"
)

// The operations that credentials are for.
const (
	read      = "READ"
	readWrite = "READ_WRITE"
)

// vendor asks the catalog for a table's credentials.
type vendor func(ctx context.Context, operation string) (objectstore.Grant, time.Time, error)

var errNoGrant = errors.New("the answer has none for the table's location")

func expiry(millis int64) time.Time {
	if millis <= 0 {
		return time.Time{}
	}
	return time.UnixMilli(millis)
}

// vend asks the general API.
func (u *unity) vend(ctx context.Context, path string, body object) (objectstore.Grant, time.Time, error) {
	var answer struct {
		AWS struct {
			KeyID  string `json:"access_key_id"`
			Secret string `json:"secret_access_key"`
			Token  string `json:"session_token"`
		} `json:"aws_temp_credentials"`
		Azure struct {
			Token string `json:"sas_token"`
		} `json:"azure_user_delegation_sas"`
		Google struct {
			Token string `json:"oauth_token"`
		} `json:"gcp_oauth_token"`
		Expires int64 `json:"expiration_time"`
	}
	err := u.Call(ctx, remote.Request{Method: http.MethodPost, Path: path, Body: body}, &answer)
	grant := objectstore.Grant{KeyID: answer.AWS.KeyID, Secret: answer.AWS.Secret, Token: cmp.Or(answer.AWS.Token, answer.Azure.Token, answer.Google.Token)}
	return grant, expiry(answer.Expires), err
}

func (u *unity) byID(id string) vendor {
	return func(ctx context.Context, operation string) (objectstore.Grant, time.Time, error) {
		return u.vend(ctx, "/temporary-table-credentials", object{"table_id": id, "operation": operation})
	}
}

// byLocation is for an external table that is yet to be listed. Once it is, its own privileges count and no longer the location's.
func (u *unity) byLocation(e catalog.Entry) vendor {
	return func(ctx context.Context, operation string) (objectstore.Grant, time.Time, error) {
		info, err := u.describe(ctx, e.Schema, e.Table)
		switch {
		case err == nil && catalog.SamePlace(fromURL(info.Location), e.Location):
			return u.byID(info.ID)(ctx, operation)
		case err != nil && !errors.Is(err, catalog.ErrNoTable):
			return objectstore.Grant{}, time.Time{}, err
		}
		return u.vend(ctx, "/temporary-path-credentials", object{"url": toURL(e.Location), "operation": "PATH_CREATE_TABLE"})
	}
}

// vendManaged asks an endpoint of the Delta API, and takes the credentials with the longest prefix of the location.
func (u *unity) vendManaged(ctx context.Context, endpoint string, e catalog.Entry, operation string) (grant objectstore.Grant, expires time.Time, _ error) {
	var answer struct {
		Credentials []struct {
			Prefix  string            `json:"prefix"`
			Config  map[string]string `json:"config"`
			Expires int64             `json:"expiration-time-ms"`
		} `json:"storage-credentials"`
	}
	r := u.deltaRequest(endpoint, e, nil)
	if endpoint == tableCredentials {
		r.Query = url.Values{"operation": {operation}}
	}
	err := u.Call(ctx, r, &answer)
	longest := -1
	for _, c := range answer.Credentials {
		if len(c.Prefix) > longest && strings.HasPrefix(e.Location+"/", c.Prefix) {
			longest, expires = len(c.Prefix), expiry(c.Expires)
			grant = objectstore.Grant{
				KeyID: c.Config["s3.access-key-id"], Secret: c.Config["s3.secret-access-key"],
				Token: cmp.Or(c.Config["s3.session-token"], c.Config["azure.sas-token"], c.Config["gcs.oauth-token"]),
			}
		}
	}
	return grant, expires, err
}
