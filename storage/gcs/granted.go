package gcs

import (
	"errors"
	"net/http"

	"github.com/tarn/tarn/internal/objectstore"
	"github.com/tarn/tarn/storage"
)

func init() { objectstore.GrantedOpeners["gs"] = openGranted }

func openGranted(l storage.Location, grants objectstore.Grants) (storage.Store, error) {
	if l.User != "" || !bucketName.MatchString(l.Host) {
		return nil, errors.New("the URL names no bucket")
	}
	return newStore(&http.Client{Transport: bearer{grants}}, emulator(), l), nil
}

// bearer is an authorizer whose tokens come from a catalog.
type bearer struct{ grants objectstore.Grants }

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Response == nil { // the token must not follow a redirect
		grant, err := b.grants.ForRequest(request.Context())
		if err != nil {
			if request.Body != nil {
				_ = request.Body.Close()
			}
			return nil, err
		}
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+grant.Token)
	}
	return anonymousClient().Transport.RoundTrip(request)
}
