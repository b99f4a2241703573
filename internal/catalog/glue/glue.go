// Package glue is the client of the AWS Glue Data Catalog. The SDK finds the credentials and signs the
// requests. Its own client of Glue, with hundreds of other calls, is too large to build and link for nine.
package glue

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"
	"github.com/go-json-experiment/json"

	"github.com/tarn/tarn/internal/catalog"
	"github.com/tarn/tarn/internal/catalog/metastore"
	"github.com/tarn/tarn/internal/catalog/remote"
	"github.com/tarn/tarn/internal/errs"
	"github.com/tarn/tarn/internal/objectstore"
)

func init() { catalog.Register(catalog.Glue, open) }

type client struct {
	aws  aws.Config
	url  string
	http *http.Client
	// id is "" for the catalog of the caller's own account.
	id string
}

func open(s catalog.Settings) (catalog.Catalog, error) {
	c, err := config.LoadDefaultConfig(context.Background(), config.WithRegion(s.Region), config.WithSharedConfigProfile(s.Profile), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, errs.New(errs.ErrInvalid, "the AWS configuration: %w", err)
	}
	if c.Region == "" { // each has a catalog of its own, so a guess would report tables as missing
		return nil, errs.New(errs.ErrInvalid, "it needs a region, as a setting or in AWS_REGION")
	}
	own := "https://glue." + c.Region + ".amazonaws.com" + map[bool]string{true: ".cn"}[strings.HasPrefix(c.Region, "cn-")]
	url := cmp.Or(s.URL, os.Getenv("AWS_ENDPOINT_URL_GLUE"), aws.ToString(c.BaseEndpoint), os.Getenv("AWS_ENDPOINT"), own)
	web := objectstore.NewHTTPClient()
	web.Timeout, web.CheckRedirect = time.Minute, func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return metastore.New(&client{aws: c, url: strings.TrimSuffix(url, "/") + "/", http: web, id: s.Catalog}, s.Warehouse)
}

type object = map[string]any

// refusal is Glue's answer.
type refusal struct {
	Code    string `json:"__type"`
	Message string `json:"message,case:ignore"`
	status  int
}

func (r *refusal) Error() string {
	// A signature's refusal goes on to quote the request, with its session token.
	message, _, _ := strings.Cut(r.Message, "\n")
	return fmt.Sprintf("refused by Glue: %s: %s", r.Code, message)
}

// call tries again while a failure may pass. It leaves out the request's members that are "".
func (c *client) call(ctx context.Context, operation string, request object, answer any) error {
	const attempts = 4
	request["CatalogId"] = c.id
	maps.DeleteFunc(request, func(_ string, value any) bool { return value == "" })
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	credentials, err := c.credentials(ctx)
	if err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		err = c.send(ctx, credentials, operation, body, answer)
		r, isRefusal := errors.AsType[*refusal](err)
		mayPass := err != nil && (!isRefusal || r.status >= http.StatusInternalServerError || r.status == http.StatusTooManyRequests || strings.HasPrefix(r.Code, "Throttling"))
		if !mayPass || attempt == attempts || !remote.Sleep(ctx, remote.FirstPause<<attempt) {
			return err
		}
	}
}

// credentials keeps what their source answers from passing for Glue's answer, or showing a secret.
func (c *client) credentials(ctx context.Context) (aws.Credentials, error) {
	credentials, err := c.aws.Credentials.Retrieve(ctx)
	if err == nil || ctx.Err() != nil {
		return credentials, ctx.Err()
	}
	reason := errs.WithoutProcessOutput(err)
	return credentials, fmt.Errorf("there are no AWS credentials (%s); give the catalog a profile, or set AWS_ACCESS_KEY_ID", reason)
}

func (c *client) send(ctx context.Context, credentials aws.Credentials, operation string, body []byte, answer any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return objectstore.WithoutURL(err)
	}
	request.Header.Set("Content-Type", "application/x-amz-json-1.1")
	request.Header.Set("X-Amz-Target", "AWSGlue."+operation)
	sum := sha256.Sum256(body)
	if err := signer.NewSigner().SignHTTP(ctx, credentials, request, hex.EncodeToString(sum[:]), "glue", c.aws.Region, time.Now()); err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(io.LimitReader(response.Body, 64<<20))
	}
	switch {
	case err != nil:
		return fmt.Errorf("no answer from %s: %w", request.URL.Host, objectstore.WithoutURL(err))
	case response.StatusCode != http.StatusOK:
		r := &refusal{status: response.StatusCode}
		_ = json.Unmarshal(body, r) // a proxy's page says no more than its status
		// The code may have a namespace before it, and a link after.
		code, _, _ := strings.Cut(cmp.Or(response.Header.Get("X-Amzn-Errortype"), r.Code, response.Status), ":")
		r.Code = code[strings.LastIndexByte(code, '#')+1:]
		return r
	case answer == nil:
		return nil
	}
	return json.Unmarshal(body, answer)
}

// classify takes what it means for a call that an entity is missing, and that one exists.
func classify(err, missing, taken error) error {
	r, isRefusal := errors.AsType[*refusal](err)
	if !isRefusal {
		return err
	}
	overtaken := errs.New(errs.ErrConflict, "another writer has changed the entry meanwhile")
	meanings := map[string]error{"EntityNotFoundException": missing, "AlreadyExistsException": taken, "ConcurrentModificationException": overtaken, "VersionMismatchException": overtaken}
	return cmp.Or(meanings[r.Code], err)
}
