// Package glue is the client of the AWS Glue Data Catalog.
package glue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/catalog/metastore"
	"github.com/tarn/tarn/internal/errs"
)

func init() { catalog.Register(catalog.Glue, open) }

func open(s catalog.Settings) (catalog.Catalog, error) {
	c, err := config.LoadDefaultConfig(context.Background(), config.WithRegion(s.Region), config.WithSharedConfigProfile(s.Profile),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(time.Minute)), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, errs.New(errs.ErrInvalid, "the AWS configuration: %w", err)
	}
	if c.Region == "" { // each has a catalog of its own, so a guess would report tables as missing
		return nil, errs.New(errs.ErrInvalid, "it needs a region, as a setting or in AWS_REGION")
	}
	api := glue.NewFromConfig(c, func(o *glue.Options) {
		o.BaseEndpoint = orNil(cmp.Or(s.URL, aws.ToString(o.BaseEndpoint), os.Getenv("AWS_ENDPOINT")))
		o.Credentials = plainCredentials{o.Credentials}
	})
	return metastore.New(&client{api: api, id: orNil(s.Catalog)}, s.Warehouse)
}

func orNil(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// plainCredentials keeps what a source of credentials answers from passing for Glue's answer, or showing a secret.
type plainCredentials struct{ aws.CredentialsProvider }

type noCredentials string

func (reason noCredentials) Error() string {
	return "there are no AWS credentials (" + string(reason) + "); give the catalog a profile, or set AWS_ACCESS_KEY_ID"
}

func (p plainCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := p.CredentialsProvider.Retrieve(ctx)
	if err != nil && ctx.Err() == nil {
		reason := err.Error()
		if before, _, quotes := strings.Cut(reason, "process output:"); quotes { // what follows is the keys themselves
			reason = before + "process output"
		}
		err = noCredentials(reason)
	}
	return credentials, err
}

// classify takes what it means for a call that an entity is missing, and that one exists.
func classify(err, missing, taken error) error {
	if reason, ok := errors.AsType[noCredentials](err); ok {
		return reason
	}
	refusal, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return err
	}
	var meaning error
	switch refusal.ErrorCode() {
	case "EntityNotFoundException":
		meaning = missing
	case "AlreadyExistsException":
		meaning = taken
	case "ConcurrentModificationException", "VersionMismatchException":
		meaning = errs.New(errs.ErrConflict, "another writer has changed the entry meanwhile")
	}
	// A signature's refusal goes on to quote the request, with its session token.
	message, _, _ := strings.Cut(refusal.ErrorMessage(), "\n")
	return cmp.Or(meaning, fmt.Errorf("refused by Glue: %s: %s", refusal.ErrorCode(), message))
}
