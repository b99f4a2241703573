package s3

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/objectstore"
)

// plainFailures keeps the status that a source of credentials answers from passing for the bucket's.
type plainFailures struct{ aws.CredentialsProvider }

func (p plainFailures) Retrieve(ctx context.Context) (aws.Credentials, error) {
	credentials, err := p.CredentialsProvider.Retrieve(ctx)
	if _, explained := err.(*objectstore.Error); err != nil && !explained && ctx.Err() == nil { //nolint:errorlint // only a catalog's grants fail so
		reason := errs.WithoutProcessOutput(err)
		err = &objectstore.Error{Message: "there are no AWS credentials (" + reason + "); set AWS_PROFILE or AWS_ACCESS_KEY_ID, or AWS_SKIP_SIGNATURE=true for a public bucket"}
	}
	return credentials, err
}

// classify returns a refusal as an objectstore.Error.
func (b *bucket) classify(err error) error {
	if own, ok := errors.AsType[*objectstore.Error](err); ok {
		return own
	}
	if unsent, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		return unsent.Err
	}
	answer, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || answer.HTTPStatusCode() < http.StatusMultipleChoices {
		return err
	}
	refusal, header := &objectstore.Error{Status: answer.HTTPStatusCode()}, answer.Response.Header
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		refusal.Code, refusal.Message = api.ErrorCode(), api.ErrorMessage()
	}
	if seconds, err := strconv.Atoi(header.Get("Retry-After")); err == nil {
		refusal.RetryAfter = time.Duration(seconds) * time.Second
	}
	switch region := header.Get("X-Amz-Bucket-Region"); {
	case refusal.Status == http.StatusNotFound:
		refusal.NoBucket = refusal.Code != "NoSuchKey" && refusal.Code != "NotFound"
	case refusal.Status == http.StatusConflict: // another write of the key is under way, and may yet fail
		refusal.Again = true
	case refusal.Code == "RequestTimeout": // the body came too slowly
		refusal.Again = true
	case region != "" && (refusal.Status == http.StatusMovedPermanently || refusal.Status == http.StatusBadRequest):
		refusal.Again = !strings.Contains(answer.Response.Request.Header.Get("Authorization"), "/"+region+"/")
		b.regions.Store(b.name, region)
	}
	return refusal
}

// firstRefusal looks at the keys that a batch has failed to delete, though its status is 200.
func firstRefusal(failures []types.Error) error {
	for _, failure := range failures {
		refusal := &objectstore.Error{Status: http.StatusBadRequest, Code: aws.ToString(failure.Code), Message: aws.ToString(failure.Key) + ": " + aws.ToString(failure.Message)}
		switch refusal.Code {
		case "NoSuchKey":
			continue
		case "AccessDenied":
			refusal.Status = http.StatusForbidden
		case "InternalError", "SlowDown", "ServiceUnavailable":
			refusal.Status = http.StatusServiceUnavailable
		}
		return refusal
	}
	return nil
}
