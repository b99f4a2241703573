package s3

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/tarn/tarn/internal/objectstore"
	"github.com/tarn/tarn/storage"
)

func init() {
	objectstore.GrantedOpeners["s3"], objectstore.GrantedOpeners["s3a"] = openGranted, openGranted
}

// openGranted takes only the endpoint and the region from the environment.
func openGranted(folder storage.Location, grants objectstore.Grants) (storage.Store, error) {
	if folder.Host == "" || folder.User != "" || strings.Contains(folder.Host, ":") {
		return nil, errors.New("an S3 URL looks like s3://bucket/path")
	}
	own, err := fromEnvironment()
	if err != nil {
		return nil, fmt.Errorf("the AWS configuration: %w", err)
	}
	client := s3.New(own.client.Options(), func(o *s3.Options) {
		o.Credentials = aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
			grant, err := grants.ForRequest(ctx)
			return aws.Credentials{AccessKeyID: grant.KeyID, SecretAccessKey: grant.Secret, SessionToken: grant.Token}, err
		})
	})
	return newStore(&service{client: client, isAmazon: own.isAmazon}, folder, !own.isAmazon, isSet(unsafeVariable), "set "+unsafeVariable+"=true"), nil
}
